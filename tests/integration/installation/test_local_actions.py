"""The actions on the control node read their options and the results of node_info. They contact nothing."""

import json

import yaml

from ansible_collections.slipway.cloud.plugins.module_utils.installation.host.setup import fingerprint
from tests.support.commands import Command
from tests.unit.installation.test_kubeadm_plan import API, BLANK, SPEC, address, serving

SECRET = "do-not-show-this"
GROUP = {"name": "cp", "role": "control_plane", "size": "small", "image": "debian"}
FILE = {
    **{"slipway_cluster": "shop", "slipway_provider": "digitalocean", "slipway_groups": [GROUP]},
    **{"slipway_kubernetes": {"version": "1.34.3"}, "slipway_backup_password": SECRET},
}


def server(name):
    found = {"id": f"id of {name}", "name": f"shop-{name}", "role": "control_plane", "status": "active"}
    return {**found, "private_ip": address(name), "provider_id": None, "volumes": []}


def cluster(*names):
    groups = [{"name": "cp", "role": "control_plane", "members": list(map(server, names))}]
    return {"cluster": "shop", "provider": "digitalocean", "api": API, "instance_groups": groups, "unmatched": []}


def node(name, **variables):
    return {"slipway_id": f"id of {name}", "kubernetes_cluster_host": "localhost", **variables}


def examined():
    """shop-cp-1 serves the cluster, whose etcd still has the members of two lost servers."""
    info = serving(nodes=["shop-cp-1"], etcd=["shop-cp-1"], dead=["shop-cp-2", "shop-cp-3"])
    more = {"installed_as": "shop-cp-1", "host_checksum": fingerprint(SPEC, True, []), "required_mounts": []}
    return {**info, **more, "versions": {}, "upgrade": {}}


def results(tmp_path, nodes, tasks, *options):
    """Run the tasks on localhost in a play that also has the nodes. Return their results."""
    inventory = {"all": {"hosts": {"localhost": {}}}, "kubernetes_nodes": {"hosts": nodes}}
    registered = [{**task, "register": f"result_{number}"} for number, task in enumerate(tasks)]
    listed = ", ".join(task["register"] for task in registered)
    save = {"ansible.builtin.copy": {"content": f"{{{{ [{listed}] | to_json }}}}", "dest": str(tmp_path / "results")}}
    block = {"block": [*registered, save], "when": "inventory_hostname == 'localhost'", "ignore_errors": True}
    play = {"hosts": "all", "connection": "local", "gather_facts": False, "tasks": [block]}
    play["vars"] = {"ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    (tmp_path / "hosts.json").write_text(json.dumps(inventory))
    (tmp_path / "play.yml").write_text(yaml.safe_dump([play]))
    command = ["ansible-playbook", "-vvv", "-i", tmp_path / "hosts.json", tmp_path / "play.yml", *options]
    run = Command(command, {}, tmp_path).wait()
    assert SECRET not in run.output
    return json.loads((tmp_path / "results").read_text())


PLAN = {"slipway.cloud.kubernetes_plan": {"cluster": cluster("cp-1"), "cluster_file": FILE, "recorded": True}}


def test_check_mode_lists_the_removal_of_an_etcd_member_only_once(tmp_path):
    leaving = [{"name": "shop-cp-2", "host": "", "member": "e2"}]
    plan = {**PLAN, "vars": {"provision_plan": {"kubernetes": {"leaving": leaving}}}}
    nodes = {"shop-cp-1": node("cp-1", kubernetes_node_info=examined())}
    checked, real = results(tmp_path, nodes, [{**plan, "check_mode": True}, plan])
    assert checked["lines"][1:] == ["- remove the etcd member of the lost server shop-cp-3"]
    assert (checked["changed"], checked["primary"]) == (True, "shop-cp-1")
    # If etcd still has the member in a real run, the installation removes it.
    assert [member["name"] for member in real["lost_etcd_members"]] == ["shop-cp-2", "shop-cp-3"]


def test_a_limit_must_have_every_node_of_the_cluster(tmp_path):
    nodes = {"shop-cp-1": node("cp-1"), "blog-cp-1": node("cp-9", kubernetes_cluster_host="blog")}
    [result] = results(tmp_path, nodes, [PLAN], "--limit", "localhost")
    assert result["msg"].startswith("--limit: it leaves out shop-cp-1, but")


def test_an_operation_says_why_each_server_was_not_examined(tmp_path):
    cloud = {**cluster("cp-1", "cp-2", "cp-3", "cp-4"), "goal": "backup", "saved_plan": {}, "protected": False}
    cloud["kubernetes"] = {"recorded": True, "other_servers": []}
    nodes = {
        "shop-cp-1": node("cp-1", slipway_status="stopped"),
        "shop-cp-2": node("cp-2", operation_wait={"problem": "shop-cp-2 refuses the key."}),
        "shop-cp-3": node("cp-3", kubernetes_node_info={"msg": "It has no Python."}),
    }
    options = {"cluster": cloud, "cluster_file": {**FILE, "slipway_backup_file": str(tmp_path / "shop.backup")}}
    tasks = [
        {"slipway.cloud.backup_plan": options},
        {"slipway.cloud.restore_plan": {**options, "backup": {}}},
    ]
    backup, restore = results(tmp_path, nodes, tasks)
    assert backup["msg"].startswith(
        "No backup was written: Server shop-cp-1 is stopped. shop-cp-2 refuses the key. Server shop-cp-3 was not "
        "examined. It has no Python. Server shop-cp-4 has no address that Ansible can reach."
    )
    assert restore["msg"].startswith("backup: it is not what the module backup_file returns")


def test_a_roll_plans_the_join_of_a_server_that_a_loop_has_examined(tmp_path):
    info = examined()
    info["cluster"]["etcd_members"] = members = info["cluster"]["etcd_members"][:1]
    info["etcd"] = {"members": members, "has_quorum": True, "alarms": []}
    old = {**server("cp-1"), "host": "shop-cp-1", "info": info, "problem": ""}
    found = {"cluster": "shop", "recorded": True, "servers": [old], "serving": ["shop-cp-1"], "primary": "shop-cp-1"}
    options = {
        "cluster": cluster("cp-1", "cp-2"),
        "cluster_file": FILE,
        "control_plane": {**found, "etcd": info["etcd"], "problem": "", "api_problem": ""},
        "new_servers": [{**BLANK, "ansible_loop_var": "item", "item": "shop-cp-2"}],
    }
    [result] = results(tmp_path, {"shop-cp-2": node("cp-2")}, [{"slipway.cloud.kubernetes_roll_plan": options}])
    assert (result["changed"], result["hosts"]["shop-cp-2"]["steps"]) == (False, ["prepare", "join_control_plane"])


def test_the_kubeconfig_is_written_once_and_its_key_is_not_printed(tmp_path):
    user = {"client-certificate-data": "certificate", "client-key-data": SECRET}
    admin_conf = {"clusters": [{"cluster": {"certificate-authority-data": "ca"}}], "users": [{"user": user}]}
    options = {"path": str(tmp_path / "kubeconfig"), "cluster": "shop", "endpoint": "https://127.0.0.1:6443"}
    options["admin_conf"] = json.dumps(admin_conf)
    tasks = [{"slipway.cloud.kubeconfig_file": given} for given in (options, options, {**options, "cluster": "blog"})]
    first, second, other = results(tmp_path, {}, tasks)
    assert (first["changed"], second["changed"], other["failed"]) == (True, False, True)
    assert other["msg"].endswith("so it is not replaced. Give another path, or move that file away.")
    assert yaml.safe_load((tmp_path / "kubeconfig").read_text())["users"] == [{"name": "shop", "user": user}]
