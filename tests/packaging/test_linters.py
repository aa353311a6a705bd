"""The checks that Ansible's own tools and Galaxy make of a collection."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.packaging import tools
from tests.support.commands import BIN

LINTERS = ("ansible-core>=2.19", "ansible-lint~=26.11.0", "antsibull-docs~=2.28.0")
IMPORTER = ("ansible-core>=2.19", "galaxy-importer==0.4.44")  # it holds ansible-lint back, so it lives apart
PIP_VERSIONS = ("24_2", "25_2")  # ansible-test 2.19 pins the first, and later ones the second


def sanity(collection, skipped=()):
    """Run `ansible-test sanity`, which must pass with no ignore file."""
    # ansible-test keeps an environment for each check under the home folder.
    with tools.locked("ansible-test-home") as home:
        cache = home / ".ansible" / "test" / "cache"
        cache.mkdir(parents=True, exist_ok=True)
        for version in PIP_VERSIONS:
            shutil.copy(Path(__file__).with_name("get_pip.py"), cache / f"get_pip_{version}.py")
        (home / ".pip").mkdir(exist_ok=True)
        (home / ".pip" / "pip.conf").write_text(pip_settings())
        python = f"{sys.version_info.major}.{sys.version_info.minor}"
        command = (BIN / "ansible-test", "sanity", "--local", "--color", "no", "--python", python)
        command += tuple(f"--skip-test={name}" for name in skipped)
        environment = tools.using(BIN, HOME=str(home))
        tools.run(*command, "--prime-venvs", cwd=collection, env=environment)
        for packages in home.glob(".ansible/test/venv/*/*/*/lib/*/site-packages"):
            shutil.copy(Path(__file__).with_name("cached_compile.py"), packages)
            (packages / "cached_compile.pth").write_text("import cached_compile\n")  # Python runs this when it starts
        output = tools.run(*command, cwd=collection, env=environment)
    expected = {"import", "pep8", "pylint", "validate-modules"}.difference(skipped)
    assert expected <= set(re.findall(r'sanity test "(\S+)"', output))
    assert not list(collection.glob("tests/sanity/ignore-*"))


def pip_settings():
    """The user's index, which ansible-test's pip would not see, and no compiling of files that are never read."""
    listed = tools.run(sys.executable, "-m", "pip", "config", "list", env=tools.INSTALLER_ENVIRONMENT)
    found = dict(re.findall(r"^(?:global|:env:)\.(index-url|cert|proxy|trusted-host)='(.*)'$", listed, re.MULTILINE))
    return "".join(["[global]\ncompile = false\n", *(f"{name} = {value}\n" for name, value in found.items())])


def test_ansible_test_sanity_passes_on_what_is_shipped(tarball, tmp_path):
    sanity(tools.unpack(tarball, tmp_path), skipped=["pylint"])  # it takes minutes, and the next test runs it


@pytest.mark.soak
def test_ansible_test_sanity_passes_on_the_tests_too(tmp_path):
    collection = tools.copy_checkout(tmp_path / "ansible_collections" / "slipway" / "cloud")
    shutil.rmtree(collection / "collections")
    sanity(collection)


def test_ansible_lint_passes_at_the_production_profile(tmp_path):
    linters = tools.environment(*LINTERS)
    command = (linters / "ansible-lint", "--offline", "--strict", "--profile", "production")
    output = tools.run(*command, cwd=tools.copy_checkout(tmp_path), env=tools.using(linters))
    assert "Passed: 0 failure(s), 0 warning(s)" in output


def test_antsibull_finds_no_fault_in_the_documentation(tarball, tmp_path):
    linters = tools.environment(*LINTERS)
    command = (linters / "antsibull-docs", "lint-collection-docs", "--plugin-docs", "--validate-collection-refs=self")
    tools.run(*command, tools.unpack(tarball, tmp_path), env=tools.using(linters))


@pytest.mark.parametrize("with_ansible_lint", [False, pytest.param(True, marks=pytest.mark.soak)])
def test_galaxy_imports_the_tarball_without_a_warning(tarball, tmp_path, with_ansible_lint):
    importer = tools.environment(*IMPORTER)
    command = (importer / "python", "-m", "galaxy_importer.main", tarball)
    settings = tmp_path / "importer.cfg"
    settings.write_text(f"[galaxy-importer]\nRUN_ANSIBLE_LINT = {with_ansible_lint}\n")
    output = tools.run(*command, cwd=tmp_path, env=tools.using(importer, GALAXY_IMPORTER_CONFIG=str(settings)))
    assert not re.search("WARNING|ERROR", output), output
    assert json.loads((tmp_path / "importer_result.json").read_text())["metadata"]["name"] == "cloud"
