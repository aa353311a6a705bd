"""From the command to Ready nodes: ours and the floor, in turn on one local OpenStack whose servers boot."""

import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.bench.contenders import HERE
from tests.sandbox.boot.sandbox import Sandbox
from tests.sandbox.lab import LabError
from tests.support.boot.accounts import BootedOpenStack
from tests.support.boot.ssh_commands import SshCommands
from tests.support.commands import BIN, ROOT
from tests.support.openstack import OpenStack

PHASES = ("Ready nodes", "Ready nodes, unchanged")
NAMES = ("ours", "floor")


def _pinned_versions():
    """The collection's own versions, so that the floor downloads the same files."""
    sys.path.append(str(ROOT / "collections"))
    from ansible_collections.slipway.cloud.plugins.module_utils.installation.addons.pod_networks import VERSIONS
    from ansible_collections.slipway.cloud.plugins.module_utils.options import kubernetes

    programs = {"cni_plugins_version": kubernetes.CNI_PLUGINS_VERSION, "helm_version": kubernetes.HELM_VERSION}
    return programs | {"pod_network_version": VERSIONS["flannel"]}


def _turn(sandbox, name, measure, repeats):
    """One contender's turn, in a project of its own. Yields each phase with its measurement."""
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        cloud = BootedOpenStack(scratch, cleanup, sandbox)
        file = scratch / "cluster.json"
        file.write_text(json.dumps(cloud.cluster_file(kubernetes=_pinned_versions())))
        if name == "ours":
            create = unchanged = [BIN / "ansible-playbook", "provision.yml", "-e", f"@{file}"]
        else:
            floor = [sys.executable, HERE / "floor_kubernetes.py"]
            create, unchanged = [*floor, "create", file], [*floor, "observe", file]

        def run(command):
            ssh = SshCommands(cloud)
            sample = measure(cloud, cloud.as_operator(*command, PATH=ssh.path))
            return sample | {"ssh_commands": max(ssh.counts().values())}

        yield PHASES[0], run(create)
        assert cloud.ready_nodes() == ["shop-cp-1", "shop-workers-1", "shop-workers-2"]
        for _repeat in range(repeats):
            yield PHASES[1], run(unchanged)
        OpenStack.purge(cloud)
        sandbox.settle()


def samples(turns, measure, repeats):
    """Yield the name, the phase and the measurement of each run. On a machine that cannot boot servers, say why."""
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder)) as sandbox:
        try:
            sandbox.start("openstack")
        except LabError as error:
            print(f'The phase "{PHASES[0]}" is left out. {error}', flush=True)
            return
        for name in turns:
            for phase, sample in _turn(sandbox, name, measure, repeats):
                yield name, phase, sample
