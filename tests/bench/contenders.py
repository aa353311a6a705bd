"""Who is measured: the commands with which each builds, rechecks and removes the same 13-server cluster."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.cloud import PUBLIC_KEY
from tests.support.commands import BIN, ROOT

HERE = Path(__file__).parent
CLUSTER = "peer"  # as in peer/vars.yml and floor.py
NAMES = ("ours", "floor", "peer", "peer-async")


@dataclass(frozen=True)
class Contender:
    folder: Path
    provision: list
    unchanged: list
    teardown: list
    ad_hoc: list | None = None


def contender(name, scratch, scale):
    if name == "ours":
        return _ours(scratch, scale)
    if name == "floor":
        return Contender(HERE, *([sys.executable, "floor.py", verb] for verb in ("create", "observe", "teardown")))
    return _peer(scratch, "-async" if name == "peer-async" else "")


def _ours(scratch, scale):
    groups = [("cp", "control_plane", 3, "m1.medium"), ("worker", "worker", 13 * scale - 3, "m1.large")]
    file = {
        "slipway_cluster": CLUSTER,
        "slipway_provider": "openstack",
        "slipway_network": {"cidr": "10.6.0.0/24" if scale == 1 else "10.6.0.0/20"},
        "slipway_ssh": {"public_key": PUBLIC_KEY, "allowed_cidrs": ["0.0.0.0/0"]},
        "slipway_groups": [
            {"name": name, "role": role, "count": count, "size": size, "image": "ubuntu"}
            for name, role, count, size in groups
        ],
    }
    (scratch / "cluster.json").write_text(json.dumps(file))
    play = [BIN / "ansible-playbook", "-e", f"@{scratch / 'cluster.json'}"]
    options = f"provider=openstack cluster={CLUSTER} server={CLUSTER}-worker-1"
    return Contender(
        ROOT,
        [*play, "provision.yml"],
        [*play, "provision.yml"],
        [*play, "teardown.yml", "-e", f"slipway_confirm={CLUSTER}"],
        [BIN / "ansible", "localhost", "-m", "slipway.cloud.floating_ip", "-a", options],
    )


def _peer(scratch, suffix):
    commands = _peer_venv() / "bin"
    (scratch / "key.pub").write_text(PUBLIC_KEY)
    play = [commands / "ansible-playbook", "-e", f"ssh_public_key_file={scratch / 'key.pub'}"]
    options = f"cloud=demo server={CLUSTER}-worker-1 network=public"
    ad_hoc = [commands / "ansible", "localhost", "-m", "openstack.cloud.floating_ip", "-a", options]
    create = [*play, f"create{suffix}.yml"]
    return Contender(HERE / "peer", create, create, [*play, f"destroy{suffix}.yml"], None if suffix else ad_hoc)


def _peer_venv():
    """Its own, since it needs an older SDK. With bytecode, as pip would leave it."""
    venv = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "slipway", "peer")
    wanted, installed = HERE / "peer" / "requirements.txt", venv / "installed.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        print("Installing the peer into", venv, flush=True)
        python = venv / "bin" / "python"
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-compile", "-r", wanted], check=True)
        subprocess.run([python, "-m", "compileall", "-qq", "-x", "ansible_collections", venv / "lib"], check=False)
        installed.write_text(wanted.read_text())
    return venv
