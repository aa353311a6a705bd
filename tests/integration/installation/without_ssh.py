"""Runs playbooks on a simulator's servers, which do not boot. A script takes the place of ssh, so nothing connects."""


def without_ssh(cloud):
    """The variables with which no server answers. Each attempt adds a line to ssh.log in the cloud's folder."""
    script = cloud.folder / "ssh"
    refusal = "ssh: connect to host port 22: Connection timed out"
    script.write_text(f"#!/bin/sh\necho tried >>{script}.log\necho '{refusal}' >&2\nexit 255\n")
    script.chmod(0o755)
    return {"ansible_ssh_executable": str(script), "operation_wait_seconds": 0}


def has_tried_ssh(cloud):
    return (cloud.folder / "ssh.log").exists()


def installed_file(cloud, **keys):
    """A file with slipway_kubernetes. After flows.provision, the cloud records that Kubernetes is installed."""
    groups = [cloud.group("cp", "control_plane", size=cloud.other_size), cloud.group()]
    kubernetes = {"version": "1.34.3", "kubeconfig_file": str(cloud.folder / "config")}
    return cloud.cluster_file(**{"groups": groups, "kubernetes": kubernetes, **keys})
