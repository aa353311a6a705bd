"""A cloud is its folder, its entry in the registry, and the places that the formats of Ansible and AWX force."""

import ast
import re
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from ansible_collections.slipway.cloud.plugins.doc_fragments.common import ModuleDocFragment
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.options.connection import Connection
from ansible_collections.slipway.cloud.plugins.module_utils.providers import registry

ROOT = Path(__file__).parents[3]
PLUGINS = ROOT / "plugins"
FOLDERS = PLUGINS / "module_utils/providers"

each_provider = pytest.mark.parametrize("provider", registry.PROVIDERS, ids=registry.NAMES)


def test_every_folder_is_registered_under_its_name():
    assert sorted(registry.NAMES) == sorted({path.parent.name for path in FOLDERS.glob("*/*.py")})


def test_an_unknown_provider_is_an_error():
    with pytest.raises(CloudError, match=f"provider: 'other' is not known. Give {registry.NAMES_IN_WORDS}"):
        registry.connect(Connection(provider="other"), ExitStack())


@each_provider
def test_a_provider_reads_only_the_options_that_it_declares(provider):
    source = "".join(path.read_text() for path in (FOLDERS / provider.name).glob("*.py"))
    read = set(re.findall(r"(?<![\w.])connection\.(\w+)", source)) - {
        "ca_cert",
        "api_url",
        "provider",
        "region",
        "timeout",
    }
    assert read == {option.name for option in provider.credential_options}


def test_no_file_is_imported_by_a_computed_name():
    """Ansible packs only the files that import statements name, so such a file would be missing from a module."""
    computed = re.compile(r'\b(import_module|__import__)\((?!"(?!ansible)[a-z])')  # an SDK's fixed name is fine
    paths = (PLUGINS / "module_utils").rglob("*.py")
    assert [path.name for path in paths if computed.search(path.read_text())] == []


def code_of(path):
    """The file without its comments, docstrings and documentation blocks."""
    tree = ast.parse(path.read_text())
    for node in ast.walk(tree):
        is_block = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in (
            "DOCUMENTATION",
            "EXAMPLES",
            "RETURN",
        )
        if is_block or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            node.value = ast.Constant(None)
    return ast.unparse(tree)


def test_no_code_outside_providers_names_a_cloud_or_its_variables():
    names = re.compile(rf"(?i:{'|'.join(registry.NAMES)})|\b(?:{'|'.join(registry.VARIABLE_PREFIXES)})")
    assert names.search(code_of(FOLDERS / "registry.py"))
    paths = [
        path for path in PLUGINS.rglob("*.py") if FOLDERS not in path.parents and path.parent.name != "doc_fragments"
    ]
    found = {
        str(path.relative_to(PLUGINS)): names.findall(code_of(path)) for path in paths if names.search(path.read_text())
    }
    assert {path: words for path, words in found.items() if words} == {}


# The places that cannot be computed from the registry, because Ansible, AWX or pip reads them as plain data


def load(path):
    return yaml.load((ROOT / path).read_text(), yaml.BaseLoader)


def under_key(data, name):
    """Every value of a key of that name, at any depth."""
    if isinstance(data, dict):
        return [*([data[name]] if name in data else []), *under_key(list(data.values()), name)]
    return [value for item in data for value in under_key(item, name)] if isinstance(data, list) else []


def documented_options():
    return yaml.safe_load(ModuleDocFragment.CONNECTION)["options"]


def role_option(role):
    return under_key(load(f"roles/{role}/meta/argument_specs.yml"), "slipway_provider")


LISTS_OF_NAMES = {
    "plugins/doc_fragments/common.py": lambda: documented_options()["provider"],
    "roles/audit/meta/argument_specs.yml": lambda: role_option("audit"),
    "roles/provision/meta/argument_specs.yml": lambda: role_option("provision"),
    "roles/roll/meta/argument_specs.yml": lambda: role_option("roll"),
    "roles/teardown/meta/argument_specs.yml": lambda: role_option("teardown"),
    "playbooks/awx.yml": lambda: under_key(under_key(load("playbooks/awx.yml"), "provider"), "choices"),
    "awx/definitions/surveys.yml": lambda: under_key(load("awx/definitions/surveys.yml"), "choices"),
    "galaxy.yml": lambda: load("galaxy.yml")["tags"],
}


@pytest.mark.parametrize("place", LISTS_OF_NAMES)
def test_this_place_names_every_provider(place):
    words = re.findall(r"\w+", str(LISTS_OF_NAMES[place]()))
    assert [name for name in registry.NAMES if name not in words] == []


def test_the_doc_fragment_describes_exactly_the_credential_options():
    others = {"provider", "cluster", "region", "timeout", "approved_plan", "step", "earlier_resources"}
    documented = documented_options().keys() - others
    assert sorted(documented) == sorted(option.name for option in registry.CREDENTIAL_OPTIONS)


@each_provider
def test_awx_has_a_credential_type_that_sets_the_variables_of_the_provider(provider):
    kinds = load("awx/definitions/credential_types.yml")["awx_credential_types"]
    (kind,) = [kind for kind in kinds if kind["name"].lower() == f"slipway {provider.name}"]
    variables = kind["injectors"]["env"]
    assert [name for name in variables if not name.startswith(provider.variable_prefixes)] == []
    secrets = [f"{{{{ {field['id']} }}}}" for field in kind["inputs"]["fields"] if field.get("secret")]
    secret_variables = {name for name, template in variables.items() if template in secrets}
    assert secret_variables
    assert secret_variables <= set(provider.secret_variables)


@each_provider
def test_requirements_txt_installs_the_sdk(provider):
    assert provider.sdk_package in re.findall(r"^[\w-]+", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
