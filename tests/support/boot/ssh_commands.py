"""Counts the SSH commands on each server, with programs that take the place of ssh, sftp and scp in PATH."""

import shlex
import shutil
import tempfile
from collections import Counter
from pathlib import Path

# A jump through a bastion (-W) and a request to ssh's own control connection (-O) run no command on a server.
_SSH = """\
counts=yes
while getopts :B:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w: option; do
    case $option in W | O) counts= ;; esac
done
[ -z "$counts" ] || echo "${{!OPTIND#*@}}" >>{log}
exec {ssh} "$@"
"""


class SshCommands:
    """Give a command the variable PATH=`path`. A transfer of a file counts as a command."""

    def __init__(self, cloud):
        folder = Path(tempfile.mkdtemp(dir=cloud.folder))
        self._log = folder / "log"
        self._log.touch()
        self.path = f"{folder}:{cloud.sandbox.variables()['PATH']}"
        scripts = {"ssh": _SSH.format(log=shlex.quote(str(self._log)), ssh=shutil.which("ssh"))}
        for name in ("sftp", "scp"):
            scripts[name] = f'exec {shutil.which(name)} -S {shlex.quote(str(folder / "ssh"))} "$@"\n'
        for name, script in scripts.items():
            (folder / name).write_text(f"#!/bin/bash\n{script}")
            (folder / name).chmod(0o755)

    def counts(self):
        """Return the number of commands for each address. A failed attempt to connect counts too."""
        return Counter(self._log.read_text().split())
