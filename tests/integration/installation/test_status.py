"""What status.yml does if no server can be reached. A script takes the place of ssh, so nothing connects."""

from tests.support import flows

KUBERNETES = {"version": "1.34.3"}


def without_ssh(cloud):
    script = cloud.folder / "ssh"
    script.write_text("#!/bin/sh\necho 'ssh: connect to host port 22: Connection timed out' >&2\nexit 255\n")
    script.chmod(0o755)
    return {"ansible_ssh_executable": str(script), "operation_wait_seconds": 0}


def test_a_cluster_that_cannot_be_reached_is_reported(digitalocean):
    cloud = digitalocean
    flows.provision(cloud, cloud.cluster_file())
    file = cloud.cluster_file(kubernetes=KUBERNETES, backup_password="do-not-show-this", backup_file="shop.backup")
    with cloud.recording() as seen:
        run = cloud.playbook("status", file | without_ssh(cloud))
    assert (seen.writes, run.rc) == ([], 0)
    assert "cannot be reached with SSH" in run.output
