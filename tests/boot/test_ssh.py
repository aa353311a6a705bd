"""SSH to servers that boot, without Kubernetes: the key, the bastion, host keys and the wait."""

import shutil

import pytest

from tests.integration.audit_and_inventory import listing

NEW_HOST_KEYS = ("sh", "-c", "rm /etc/ssh/ssh_host_* && ssh-keygen -A && systemctl restart ssh")


def cluster_file(cloud, *groups):
    """A file whose private key has a path that a shell or ssh could misread."""
    groups = [cloud.group("cp", "control_plane"), *groups]
    file = cloud.cluster_file(kubernetes=None, groups=groups, wait_for_ssh=True)
    key = shutil.copy(file["slipway_ssh"]["private_key_file"], cloud.folder / """100% "my" it's $HOME key""")
    file["slipway_ssh"]["private_key_file"] = str(key)
    file["slipway_inventory_file"] = str(cloud.folder / "hosts.yml")
    return file


def disconnect(cloud):
    """End the shared connections, as their time limit would. A host key is checked only on a new connection."""
    script = 'for socket in "$ANSIBLE_SSH_CONTROL_PATH_DIR"/*; do ssh -S "$socket" -O exit server; done'
    cloud.sandbox.run("sh", "-c", script, check=False)


def failures(run):
    assert run.rc != 0, run.output
    return {task["host"]: task["result"]["msg"] for task in run.tasks if task["result"].get("ready") is False}


def test_a_changed_host_key_and_a_failed_cloud_init_are_explained(boot):
    cloud = boot("digitalocean")
    broken = cloud.group("broken", user_data="#!/bin/sh\nset -x\n: hunter2\necho No such package\nexit 1\n")
    file = cluster_file(cloud, broken)
    run = cloud.playbook("provision", file)
    [(host, message)] = failures(run).items()
    assert (host, "cloud-init failed" in message, "No such package" in message) == ("shop-broken-1", True, True)
    assert "hunter2" not in run.output

    cloud.console("shop-cp-1", *NEW_HOST_KEYS)
    disconnect(cloud)
    message = failures(cloud.playbook("provision", file))["shop-cp-1"]
    assert "The host key of the server has changed" in message
    assert f"-R slipway-digitalocean-{cloud.server('shop-cp-1')['id']}" in message


@pytest.mark.soak
def test_private_servers_are_reached_through_a_bastion_and_known_by_their_ids(boot, subtests):
    cloud = boot("openstack")
    file = cluster_file(cloud, cloud.group("jump", "bastion"))
    file["slipway_groups"][0]["public_ip"] = False
    user = file["slipway_ssh"].pop("user")
    cloud.playbook("provision", file).succeeded()
    first = cloud.server("shop-cp-1")
    assert not first["public_ip"]

    def ansible(inventory, *arguments):
        return cloud.start("ansible", "-i", str(inventory), "shop-cp-1", *arguments).wait()

    with subtests.test("the plugin, with --private-key and the image's user"):
        disconnect(cloud)
        key = shutil.copy(file["slipway_ssh"]["private_key_file"], cloud.folder / "my key")
        source = listing.source(cloud, cluster="shop")
        assert ansible(source, "-m", "raw", "-a", "id -un", f"--private-key={key}").result["stdout"].strip() == user

    with subtests.test("the inventory file, with the private interface from the facts"):
        disconnect(cloud)
        show = "[{hosts: server, tasks: [debug: {var: slipway_private_interface}]}]"
        (cloud.folder / "show.yml").write_text(show)
        run = cloud.playbook(cloud.folder / "show.yml", {}, args=("-i", file["slipway_inventory_file"])).succeeded()
        assert run.result["slipway_private_interface"] == "ens3"

    with subtests.test("a replacement at the same address, while the earlier connection is still open"):
        cloud.delete_server("shop-cp-1")
        cloud.playbook("provision", file).succeeded()
        second = cloud.server("shop-cp-1")
        assert (second["private_ip"], second["id"] != first["id"]) == (first["private_ip"], True)

    with subtests.test("a changed host key behind the bastion"):
        cloud.console("shop-cp-1", *NEW_HOST_KEYS)
        disconnect(cloud)
        [(host, message)] = failures(cloud.playbook("provision", file)).items()
        assert (host, f"-R slipway-openstack-{second['id']}" in message) == ("shop-cp-1", True)

    with subtests.test("a changed host key on the bastion"):
        cloud.console("shop-jump-1", *NEW_HOST_KEYS)
        disconnect(cloud)
        bastion, message = cloud.server("shop-jump-1"), failures(cloud.playbook("provision", file))["shop-cp-1"]
        assert f"The host key of the bastion {bastion['public_ip']} has changed" in message
        assert f"-R slipway-openstack-{bastion['id']}" in message
