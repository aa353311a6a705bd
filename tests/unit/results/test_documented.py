"""Each module's RETURN block says the same as the type that its function returns."""

import re
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest
import yaml

from ansible_collections.slipway.cloud.plugins.module_utils.results.types import (
    CommonResult,
    GroupInfo,
    InventoryCluster,
    NetworkInfo,
)
from tests.support.commands import ROOT, import_plugin

# The other modules are only the documentation of an action plugin.
MODULES = sorted(path.stem for path in ROOT.glob("plugins/modules/*.py") if "run_module(" in path.read_text())
DOCUMENTED_BY_ANSIBLE = {"changed", "diff"}
# A description may leave the keys of these types to the module that lists them.
DESCRIBED_BY = {GroupInfo: "M(slipway.cloud.instance_group_info)", NetworkInfo: "M(slipway.cloud.network)"}
DESCRIBED_BY[InventoryCluster] = "M(slipway.cloud.add_members)"  # it only passes from one module to the other


def documented(name):
    return yaml.safe_load(import_plugin(name).RETURN)


def alternatives(kind):
    is_union = get_origin(kind) in (Union, UnionType)
    return [option for option in (get_args(kind) if is_union else [kind]) if option is not NoneType]


def returned(name):
    """Return the type of each key of a module's result. cluster_plan has one form for each goal."""
    keys = get_type_hints(CommonResult)
    if name.endswith("_info"):
        del keys["plan"], keys["kept"]
    forms = alternatives(get_type_hints(getattr(import_plugin(name), name))["return"])
    own_keys = {}
    for form in forms:
        for key, kind in get_type_hints(form).items():
            own_keys[key] = kind if is_typeddict(kind) else own_keys.get(key, kind)
    return {key: kind for key, kind in (keys | own_keys).items() if key not in DOCUMENTED_BY_ANSIBLE}


def ansible_type(kind):
    if get_origin(kind) is Literal:
        return "str"
    return "dict" if is_typeddict(kind) else (get_origin(kind) or kind).__name__


def item_type(kind):
    """Return the type without None, or the type of its items if it is a list."""
    [kind] = alternatives(kind)
    return get_args(kind)[0] if get_origin(kind) is list else kind


def keys_at_any_depth(kind):
    kind = item_type(kind)
    for key, inner in get_type_hints(kind).items() if is_typeddict(kind) else ():
        yield key
        yield from keys_at_any_depth(inner)


def differences(types, entries, all_types, path=""):
    yield from (f"{path}{key} is not documented" for key in types.keys() - entries.keys())
    yield from (f"{path}{key} is documented but not returned" for key in entries.keys() - types.keys())
    for key in types.keys() & entries.keys():
        [kind], entry, item = alternatives(types[key]), entries[key], item_type(types[key])
        expected = (ansible_type(kind), ansible_type(item) if get_origin(kind) is list else None)
        if (entry["type"], entry.get("elements")) != expected:
            yield f"{path}{key} should have the type and the elements {expected}"
        elif "contains" in entry:
            yield from differences(get_type_hints(item), entry["contains"], all_types, f"{path}{key}.")
        else:
            for missing in keys_not_described(item, str(entry["description"]), all_types):
                yield f"the description of {path}{key} does not name C({missing})"


def keys_not_described(kind, description, all_types):
    if kind in DESCRIBED_BY and DESCRIBED_BY[kind] in description:
        return set()
    if reference := re.search(r"the same keys as RV\((.*?)\)", description):
        first, *rest = reference[1].split("[].")
        other = item_type(all_types[first])
        for key in rest:
            other = item_type(get_type_hints(other)[key])
        if other is kind:
            return set()
    return set(keys_at_any_depth(kind)) - set(re.findall(r"C\((\w+)\)", description))


@pytest.mark.parametrize("name", MODULES)
def test_the_documentation_has_every_key_with_its_type_and_no_other_key(name):
    types, entries = returned(name), documented(name)
    if name == "instance_group":  # it never fills in a member's Node, so it does not describe one
        node = entries["instance_groups"]["contains"]["members"]["contains"]["node"]
        assert "always null" in str(node["description"])
        entries["instance_groups"] = documented("instance_group_info")["instance_groups"]
    assert sorted(differences(types, entries, types)) == []


# RETURN cannot use a documentation fragment, so these entries are repeated.
@pytest.mark.parametrize(
    ("key", "exceptions"),
    [
        ("place", ()),
        ("plan", ("cluster_plan",)),
        ("kept", ("lb_cleanup", "route_cleanup", "volume_cleanup")),
    ],
)
def test_a_shared_key_is_documented_in_the_same_words_everywhere(key, exceptions):
    entries = {name: documented(name).get(key) for name in MODULES if name not in exceptions}
    expected = documented("network")[key]["description"]
    assert [name for name, entry in entries.items() if entry and entry["description"] != expected] == []


def test_both_group_modules_document_a_group_in_the_same_words():
    groups = [documented(name)["instance_groups"]["contains"] for name in ("instance_group", "instance_group_info")]
    for group in groups:
        del group["members"]["contains"]["node"]["description"]
    assert groups[0] == groups[1]
