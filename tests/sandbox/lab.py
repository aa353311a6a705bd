"""Start and stop the OpenStack lab of the folder `openstack`."""

import os
import random
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

HOST = "127.0.0.1"
SCRIPTS = Path(__file__).with_name("openstack")
# In the order of their ports. The last two start at their first request.
SERVICES = ("keystone", "neutron", "octavia", "nova", "placement", "glance", "cinder", "designate", "barbican")
# Taken on import, since the tests later move HOME, and packages are cached under the real one.
ENVIRONMENT = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"}


class LabError(Exception):
    pass


def free_ports():
    """The first of enough free ports in a row, below those that the kernel hands out by itself."""
    for first in random.SystemRandom().sample(range(22000, 32000, 10), 100):
        try:
            with ExitStack() as stack:
                for offset in range(len(SERVICES)):
                    stack.enter_context(socket.socket()).bind((HOST, first + offset))
        except OSError:
            continue
        return first
    raise LabError("Found no free ports for the OpenStack lab. Set OSLAB_PORT to the first of nine.")


class Lab:
    def __init__(self, state):
        self.state = Path(state).resolve()
        self.clouds_file = self.state / "clouds.yaml"
        self._environment = {**ENVIRONMENT, "OSLAB_STATE": str(self.state)}

    def install(self):
        if subprocess.call(["bash", SCRIPTS / "up.sh", "--install-only"], env=self._environment):
            raise LabError("The packages of the OpenStack lab could not be installed.")

    def variables(self):
        return {"OS_CLIENT_CONFIG_FILE": self.clouds_file, "OS_CLOUD": "demo"}

    def start(self, output=None):
        environment = {"OSLAB_PORT": str(free_ports()), **self._environment}
        if subprocess.call(["bash", SCRIPTS / "up.sh"], env=environment, stdout=output, stderr=output):
            raise LabError("The OpenStack lab did not start.")

    def stop(self):
        subprocess.run(["bash", SCRIPTS / "down.sh"], env=self._environment, check=True)

    @contextmanager
    def stopped_afterwards(self):
        """Stop the lab when the block ends, even if this process is killed: a watcher waits for a pipe to close."""
        command = ["bash", "-c", 'read -r; exec bash "$0"', SCRIPTS / "down.sh"]
        with subprocess.Popen(command, env=self._environment, stdin=subprocess.PIPE, start_new_session=True):
            yield self

    def auth(self, cloud):
        return yaml.safe_load(self.clouds_file.read_text())["clouds"][cloud]["auth"]

    def urls(self):
        first = int(self.auth("admin")["auth_url"].removesuffix("/v3").rpartition(":")[2])
        return {service: f"http://{HOST}:{first + offset}" for offset, service in enumerate(SERVICES)}
