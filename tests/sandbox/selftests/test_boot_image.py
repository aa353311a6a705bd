"""The boot lab's cache, its check of the machine, and its mirror. Nothing here builds the real image."""

import hashlib
import io
import os
import subprocess
import tarfile
import threading

import pytest
import requests
import yaml

from tests.sandbox.boot import image
from tests.sandbox.boot.image import cache, machine
from tests.sandbox.boot.image.cache import ImageError, Step
from tests.sandbox.boot.mirror.server import Mirror

GREETING = "hello"


def greet(output, name):
    (output / "text").write_text(f"{GREETING} {name}")


def copy(output, source, *_others):
    (output / "text").write_text((source / "text").read_text())


def fail_half_way(output, _source):
    (output / "text").touch()
    cache.run("sh", "-c", "echo no such package >&2; exit 3")


@pytest.fixture
def build(tmp_path, monkeypatch, capsys):
    """Return a function that builds one step in an empty cache, and returns the names of the steps that it built."""
    monkeypatch.setattr(cache, "CACHE", tmp_path)

    def run(step):
        cache.build({"result": step}, prepare=lambda needs_build: None)
        return sorted(line.split()[1] for line in capsys.readouterr().err.splitlines() if line.startswith("Built"))

    return run


def test_only_a_changed_step_and_those_after_it_are_built_again(build, tmp_path):
    def steps(first):
        return Step(copy, (Step(greet, (first,)), Step(greet, ("b",))))

    assert build(steps("a")) == ["copy", "greet-a", "greet-b"]
    assert build(steps("a")) == []
    assert build(steps("c")) == ["copy", "greet-c"]
    assert (tmp_path / "result/text").read_text() == "hello c"
    assert (steps("a").folder / "text").read_text() == "hello a"


def test_a_constant_that_a_recipe_uses_is_part_of_it(build, tmp_path, monkeypatch):
    build(Step(greet, ("a",)))
    monkeypatch.setitem(globals(), "GREETING", "goodbye")
    assert build(Step(greet, ("a",))) == ["greet-a"]
    assert (tmp_path / "result/text").read_text() == "goodbye a"


def test_an_unfinished_step_is_not_kept_but_a_finished_one_is(build, tmp_path):
    with pytest.raises(ImageError, match=r"(?s)status 3.*no such package"):
        build(Step(fail_half_way, (Step(greet, ("a",)),)))
    assert list((tmp_path / "steps").iterdir()) == [Step(greet, ("a",)).folder]
    assert not (tmp_path / "result").exists()


def test_an_old_step_is_removed_unless_a_process_uses_it(build, tmp_path):
    used, unused = Step(greet, ("used",)), Step(greet, ("unused",))
    build(Step(copy, (used, unused)))
    for mark in (tmp_path / "used").iterdir():
        os.utime(mark, (0, 0))
    with subprocess.Popen(["cat", "-", used.folder / "text"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL):
        build(Step(greet, ("new",)))
    assert (used.folder.exists(), unused.folder.exists()) == (True, False)


def test_a_machine_that_cannot_boot_servers_gets_all_the_reasons_and_is_not_changed(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(image, "tools", Step(greet, ("a",)))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(machine, "system", lambda: ("ubuntu", "24.04"))
    monkeypatch.setattr(machine.platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(machine, "CGROUPS", ("missing",))
    monkeypatch.setattr(machine, "free_gib", lambda: 1)
    monkeypatch.setenv("PATH", str(tmp_path))
    reasons = ("needs root", "is ubuntu 24.04", "is aarch64", "hybrid cgroup", "Install micromamba", "are 1 GiB")
    with pytest.raises(ImageError, match="(?s)" + ".*".join(reasons)):
        image.ensure()
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(scope="module")
def get(tmp_path_factory):
    files = tmp_path_factory.mktemp("mirror") / "files"
    (files / "helm").mkdir(parents=True)
    (files / "helm/helm-linux-amd64.tar.gz").write_text("helm")
    (files / "helm/helm-linux-amd64.tar.gz.sha256").write_text("digest")
    (files.parent / "outside").touch()
    with Mirror(("127.0.0.1", 0), files) as mirror:
        threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
        yield lambda path: requests.get(f"http://127.0.0.1:{mirror.server_address[1]}/{path}", timeout=30)
        mirror.shutdown()


def test_the_mirror_answers_for_any_version_of_helm(get):
    assert get("helm/helm-v4.9.9-linux-amd64.tar.gz").text == "helm"
    assert get("helm/helm-v4.9.9-linux-amd64.tar.gz.sha256").text == "digest  helm-v4.9.9-linux-amd64.tar.gz\n"


@pytest.mark.parametrize("name", ["flannel", "cilium", "hello"])
def test_a_chart_has_the_version_that_was_asked_for_and_matches_its_checksum(get, name):
    chart = get(f"charts/{name}-7.8.9.tgz").content
    assert get(f"charts/{name}-7.8.9.tgz.sha256").text == hashlib.sha256(chart).hexdigest()
    with tarfile.open(fileobj=io.BytesIO(chart)) as archive:
        assert yaml.safe_load(archive.extractfile(f"{name}/Chart.yaml"))["version"] == "7.8.9"


@pytest.mark.parametrize(
    "path", ["helm/helm-v4.2.0-linux-arm64.tar.gz", "charts/other-1.0.0.tgz", "helm", "..%2Foutside"]
)
def test_the_mirror_has_nothing_else(get, path):
    assert get(path).status_code == 404
