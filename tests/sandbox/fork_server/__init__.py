"""Start Ansible's commands from a process that has already imported Ansible, the collection and the SDK.

Imports take most of a short run. A test's PATH therefore begins with stand-ins for Ansible's commands. Each runs
client.py, which asks server.py to fork a process for the command. See docs/dev/testing.md.
"""

import shlex
import sys
from pathlib import Path

PROGRAMS = ("ansible", "ansible-inventory", "ansible-playbook")


def install(folder):
    """Write the stand-ins into a new folder. The servers keep their sockets there, and end when it is deleted."""
    folder.mkdir()
    client = Path(__file__).with_name("client.py")
    for program in PROGRAMS:
        command = shlex.join([sys.executable, "-IS", str(client), str(folder), program])
        (folder / program).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / program).chmod(0o755)
