"""The tree stays easy to read: its folders are small, and imports in module_utils lead in one direction."""

import ast
import os
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MODULE_UTILS = ROOT / "plugins" / "module_utils"
# Each folder imports only from those after it.
LAYERS = (
    "operations",
    *("roll", "provision", "installation", "audit", "teardown", "run", "safety", "results", "resources", "cluster"),
    *("providers", "kubernetes", "options", "engine", "model", "on_server"),
)
# The one exception: the registry tells which providers and credential options exist.
EXCEPTIONS = {"options": "providers.registry"}
MOST_FILES = 16
# Ansible takes a module's name from its place, so these have one file for each module and cannot be split.
ONE_FILE_FOR_EACH_MODULE = ("plugins/modules", "plugins/action", "docs/reference/modules")
TOP_FOLDERS = (".ci", ".github", "awx", "docs", "examples", "meta", "playbooks", "plugins", "roles", "schema", "tests")


def imported_folders(file, exception):
    """Return the folders of module_utils that a file imports from, also inside functions."""
    package = ".".join(file.relative_to(ROOT).parent.parts)
    names = []
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    own_names = [name.partition("plugins.module_utils.")[2] for name in names]
    return {name.split(".")[0] for name in own_names if name and ".".join(name.split(".")[:2]) != exception}


def test_every_folder_of_module_utils_has_a_place_in_the_order():
    assert {file.relative_to(MODULE_UTILS).parts[0] for file in MODULE_UTILS.glob("*/**/*.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_from_those_after_it(layer):
    earlier = set(LAYERS[: LAYERS.index(layer)])
    files = (MODULE_UTILS / layer).rglob("*.py")
    imports = {str(file.relative_to(ROOT)): imported_folders(file, EXCEPTIONS.get(layer)) for file in files}
    assert any(imports.values())
    assert {file: folders & earlier for file, folders in imports.items() if folders & earlier} == {}


def test_no_folder_outside_providers_holds_too_many_files():
    counts = {}
    for top in TOP_FOLDERS:
        for folder, subfolders, files in os.walk(ROOT / top):
            subfolders[:] = [name for name in subfolders if name not in ("__pycache__", "providers")]
            counts[str(Path(folder).relative_to(ROOT))] = len(files)
    too_full = {folder: count for folder, count in counts.items() if count > MOST_FILES}
    assert too_full.keys() <= set(ONE_FILE_FOR_EACH_MODULE), too_full
