"""The collection as users get it: installed by ansible-galaxy outside the checkout, beside only one SDK."""

import json
import sys
from importlib.metadata import version

from tests.packaging import tools

SDKS = {"openstack": "openstacksdk", "digitalocean": "python-digitalocean", "scaleway": "scaleway"}
SEPARATE = "SLIPWAY_SEPARATE_PROCESS"


def programs(provider, *packages, ansible=None, python=sys.executable):
    """The `bin` folder of a Python that has Ansible, the cloud's SDK and these packages of requirements.txt."""
    ansible = ansible or f"ansible-core=={version('ansible-core')}"
    return tools.environment(ansible, *map(tools.requirement, (SDKS[provider], *packages)), python=python)


def repository(folder):
    """Commit a copy of the checkout in this folder, and return its URL for ansible-galaxy."""
    git = ("git", "-C", tools.copy_checkout(folder), "-c", "user.name=test", "-c", "user.email=test@example.org")
    for words in (("init",), ("add", "--all"), ("commit", "--message", "Test")):
        tools.run(*git, *words)
    return f"git+file://{folder}"


class Installed:
    """An empty folder into which ansible-galaxy has put the collection."""

    def __init__(self, folder, source, cloud, bin_folder=None, separate=True, launcher=()):
        """With `separate`, Ansible packs each module for a process of its own, which shows what it fails to ship.

        `launcher` is a command that runs each playbook's command.
        """
        self.folder, self.launcher = folder / "elsewhere", launcher
        self.bin = bin_folder or programs(cloud.provider)
        self.env = tools.using(self.bin, **cloud.env, HOME=str(self.folder))
        for name in [name for name in self.env if name.startswith(("ANSIBLE_", "PYTHON"))]:
            del self.env[name]
        if separate:
            self.env[SEPARATE] = "1"
        self.folder.mkdir()
        tools.run(self.bin / "ansible-galaxy", "collection", "install", source, cwd=self.folder, env=self.env)

    def playbook(self, name, file):
        (self.folder / "cluster.json").write_text(json.dumps(file))
        command = (self.bin / "ansible-playbook", f"slipway.cloud.{name}", "-e", "@cluster.json")
        return tools.attempt(*self.launcher, *command, cwd=self.folder, env=self.env)

    def succeeds(self, name, file):
        done = self.playbook(name, file)
        assert done.returncode == 0, done.stdout
        assert "[DEPRECATION WARNING]" not in done.stdout
        return done.stdout
