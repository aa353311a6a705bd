"""What a checkout offers to its users: read from its documentation and files, and seen in real results."""

import json
import re

import yaml

from tests.integration.release.recordings import ANY
from tests.support import flows, leftovers
from tests.support.cloud import ADMIN_RANGE, only

COLLECTION = "slipway.cloud"
TYPES = {bool: "bool", int: "number", float: "number", str: "str", list: "list", dict: "dict", type(None): ANY}
RESULT_VARIABLES = ("provision_result", "roll_result", "audit_result", "teardown_result")
# What the playbooks pass between their own tasks, and what Ansible only displays.
NOT_FOR_USERS = {"steps", "options", "cluster_file", "invocation", "diff", "warnings"}
# The details of these options of the inventory plugin depend on the version of ansible-core.
FROM_ANSIBLE = re.compile("cache.*|compose|groups|keyed_groups|leading_separator|strict|use_extra_vars")


def _options(options):
    return {name: _option(option) for name, option in sorted((options or {}).items())}


def _option(option):
    found = {"type": option.get("type", "str")}
    found |= {key: option[key] for key in ("elements", "default", "aliases") if option.get(key) is not None}
    found |= {"choices": list(option["choices"])} if "choices" in option else {}
    found |= {"env": [one["name"] for one in option["env"]]} if "env" in option else {}
    found |= {"required": True} if option.get("required") else {}
    inner = option.get("suboptions") or option.get("options")
    return found | ({"options": _options(inner)} if inner else {})


def new_limits(released, today, path=""):
    """The additions to a set of options that would change or stop a call which worked in the release."""
    for name, option in today.items():
        limits = ("required", "choices", "default") if name in released else ("required",)
        before = released.get(name, {})
        yield from (f"{path}/{name} now has {key}" for key in limits if key in option and key not in before)
        if "options" in before:
            yield from new_limits(before["options"], option.get("options", {}), f"{path}/{name}")


def _variables(schema, section):
    """The cluster file's keys at every depth."""
    for name, key in section["properties"].items():
        yield name
        for form in key["anyOf"]:
            inner = schema["definitions"].get(form.get("$ref", "").rpartition("/")[2], {})
            if "properties" in inner:
                yield from (f"{name}.{path}" for path in _variables(schema, inner))


def declared(cloud, checkout):
    """Modules, plugins and roles with their options, and the names of playbooks, variables and make targets."""
    output = cloud.start("ansible-doc", "--metadata-dump", "--no-fail-on-errors", COLLECTION).wait().succeeded().output
    dump = json.JSONDecoder().raw_decode(output, output.index("{\n"))[0]["all"]
    plugins = {
        f"{kind} {name.removeprefix(COLLECTION + '.')}": plugin
        for kind, found in dump.items()
        for name, plugin in found.items()
        if name.startswith(f"{COLLECTION}.")
    }
    options = {name: _options(plugin["doc"].get("options")) for name, plugin in plugins.items() if "doc" in plugin}
    inventory = options["inventory cluster"]
    inventory |= {name: {} for name in inventory if FROM_ANSIBLE.fullmatch(name)}
    for name, role in plugins.items():
        options |= {f"{name} {key}": _options(entry["options"]) for key, entry in role.get("entry_points", {}).items()}
    schema = json.loads((checkout / "schema" / "cluster-file.json").read_text())
    makefile = (checkout / "Makefile").read_text()
    return {
        "options": options,
        "roles": sorted(path.name for path in (checkout / "roles").iterdir()),
        "playbooks": sorted(str(path.relative_to(checkout)) for path in _playbooks(checkout)),
        "action groups": yaml.safe_load((checkout / "meta" / "runtime.yml").read_text())["action_groups"],
        "variables": sorted(set(_variables(schema, schema))),
        "make targets": re.findall(r"^([a-z][a-z-]*):", makefile, re.MULTILINE),
        "make variables": sorted(set(re.findall(r"^(\w+) \?=", makefile, re.MULTILINE))),
    }


def _playbooks(checkout):
    yield from (checkout / "playbooks").glob("*.yml")
    yield from (path for path in checkout.glob("*.yml") if (checkout / "playbooks" / path.name).exists())


def keys_of(result):
    """{path: type} of each key at every depth. The type is "any" where the result has only null."""
    found = {}
    for path, value in _nodes(result, ""):
        if found.get(path, ANY) == ANY:
            found[path] = TYPES[type(value)]
    return dict(sorted(found.items()))


def _nodes(value, path):
    if path:
        yield path, value
    if isinstance(value, dict):
        for key in value.keys() - NOT_FOR_USERS:
            yield from _nodes(value[key], f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        for item in value:
            yield from _nodes(item, f"{path}[]")


def _file(cloud):
    cp = cloud.group("cp", "control_plane", volumes=[{"name": "etcd", "size_gb": 1}])
    workers = cloud.group(rules=[{"ports": [80], "cidrs": [ADMIN_RANGE]}])
    return cloud.cluster_file(
        groups=[cp, workers], api={"dns_name": f"api.{cloud.dns_zone}", "dns_zone": cloud.dns_zone}
    )


def defaults(cloud):
    """The value of each key that the cluster file leaves out."""
    groups = [cloud.group("cp", "control_plane"), {"name": "workers", "size": cloud.size, "image": cloud.image}]
    planned = cloud.module("cluster_plan", check=True, cluster_file=cloud.cluster_file(groups=groups, ssh=None))
    file, group = planned["cluster_file"], only(planned["instance_groups"], name="workers")
    built = {key: value for key, value in group.items() if key != "members"}
    return {**file, "slipway_groups": only(file["slipway_groups"], name="workers"), "the group as planned": built}


def returned(cloud):
    """The keys that each module really returns, over the life of a cluster."""
    results, file, shop = {}, _file(cloud), {"cluster": "shop"}

    def run(module, label="", **options):
        results[f"{module} {label}".strip()] = keys_of(cloud.module(module, **options))

    run("cluster_plan", "provision", check=True, cluster_file=file)
    run("network", **shop)
    flows.provision(cloud, file)
    groups = [file["slipway_groups"][0], cloud.group(count=2)]
    run("firewall", **shop, ssh_allowed_cidrs=["192.0.2.0/24"])
    run("instance_group", **shop, groups=groups)
    run("instance_group_info", **shop, groups=groups[:1])
    run("floating_ip", **shop, name="mail")
    run("load_balancer", **shop, name="shop-web", listeners=[{"port": 80}], targets={"role": "worker"})
    run("dns_record", **shop, name=f"www.{cloud.dns_zone}", zone=cloud.dns_zone, addresses=["192.0.2.80"])
    rolled = {
        "slipway_groups": [groups[0], groups[1] | {"image": cloud.other_image}],
        "slipway_roll_without_drain": True,
    }
    run("cluster_plan", "roll", check=True, cluster_file=file | rolled, goal="roll")
    leftovers.plant_balancer(cloud, "shop", exact=True)
    leftovers.plant_data_volume(cloud, "shop")
    leftovers.plant_data_volume(cloud, "gone")
    run("cluster_info")
    run("route_cleanup", **shop)
    run("lb_cleanup", **shop, force=True)
    run("volume_cleanup", **shop)
    run("volume_cleanup", "deleting", **shop, delete_data_volumes=True)
    run("cluster_plan", "teardown", check=True, cluster_file=file, goal="teardown")
    run("cluster_teardown", **shop, confirm="shop")
    return results


def role_results(cloud):
    """The roles' result variables, their artifacts, and the hosts that provision.yml adds to the running inventory."""
    file = _file(cloud) | {"slipway_confirm": "shop", "slipway_roll_without_drain": True}
    file["slipway_groups"][1]["image"] = "{{ worker_image }}"
    roles = [
        {
            "ansible.builtin.include_role": {"name": f"{COLLECTION}.{name}", "public": True},
            "vars": {"worker_image": image},
        }
        for name, image in (
            ("provision", cloud.image),
            ("inventory", cloud.image),
            ("roll", cloud.other_image),
            ("audit", cloud.other_image),
            ("teardown", cloud.other_image),
        )
    ]
    shown = {name: f"{{{{ {name} }}}}" for name in RESULT_VARIABLES}
    shown |= {"groups": "{{ groups }}", "host": "{{ hostvars['shop-cp-1'].keys() | list }}"}
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "vars": {**file, "worker_image": cloud.image, "ansible_python_interpreter": "{{ ansible_playbook_python }}"},
        "tasks": [*roles, {"ansible.builtin.debug": {"msg": shown}}],
    }
    playbook = cloud.folder / "life.yml"
    playbook.write_text(json.dumps([play]))
    run = cloud.playbook(playbook, {}).succeeded()
    found = run.result["msg"]
    host = sorted(name for name in found["host"] if not name.startswith(("ansible_", "inventory_", "group")))
    return {
        "variables": {name: keys_of(found[name]) for name in RESULT_VARIABLES},
        "artifacts": {name: keys_of(artifact) for name, artifact in sorted(run.stats.items())},
        "groups": found["groups"],
        "host variables": [name for name in host if name != "playbook_dir"],
    }
