"""The environment variables that could lead a client to a real cloud, and those that lead it to a local one."""

import shlex
import sys
from pathlib import Path

PREFIXES = {
    "openstack": ("OS_",),
    "digitalocean": ("DIGITALOCEAN_", "DO_API_", "DO_ACCESS_"),
    "scaleway": ("SCW_",),
}
PROVIDERS = tuple(PREFIXES)


def write_env(folder, provider, variables):
    """Write the file to source. It first drops the shell's own credentials, so that none leads to the real cloud."""
    lines = [
        f"for name in $(env | grep -Eo '^({'|'.join(PREFIXES[provider])})[A-Za-z0-9_]*'); do unset \"$name\"; done",
        "unset name",
        f'export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"',
        'export no_proxy="127.0.0.1${no_proxy:+,$no_proxy}"',
        *(f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()),
        f"export SLIPWAY_PROVIDER={provider}",
    ]
    draft = folder / "env.draft"
    draft.write_text("\n".join(lines) + "\n")
    draft.replace(folder / "env")
