"""Reads the commands and the shown output of a page of the manual, and runs those commands.

A `console` block is run, and blocks in other languages are not. A `text` block shows a part of the output of the
`console` block before it. The comment above it, `<!-- Output from: WORDS -->`, says which part: it starts at the last
line that begins with these words, and ends before Ansible's next PLAY or TASK line.
"""

import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.commands import ROOT, Command

_BLOCK = re.compile(r"^(?:<!-- Output from: ([^\n]*) -->\n+)?```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_BANNER = re.compile(r"^(?:PLAY|TASK) .* \*+$", re.MULTILINE)
_END_OF_COMMANDS = "-- end of the block --"
_ID = re.compile(r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{32,}\b")
# An address range comes from the cluster file, so it has to match.
_ADDRESS = re.compile(r"\b\d+\.\d+\.\d+\.\d+\b(?!/\d)")


@dataclass(frozen=True)
class ShownOutput:
    commands: int  # the index of the `console` block before it
    first_words: str
    text: str
    span: tuple[int, int]  # where the text is in the page


def blocks(page, language):
    """Return the content of the page's code blocks in this language."""
    return [found[3] for found in _BLOCK.finditer(page) if found[2] == language]


def shown_outputs(page):
    outputs, commands = [], -1
    for found in _BLOCK.finditer(page):
        if found[2] == "console":
            commands += 1
        elif found[2] == "text":
            assert found[1], f"This block needs the comment `Output from`:\n{found[3]}"
            outputs.append(ShownOutput(commands, found[1], found[3], found.span(3)))
    return outputs


def excerpt(output, first_words):
    """Return the output from the last line that begins with these words until Ansible's next PLAY or TASK line."""
    start = output.rfind(f"\n{first_words}")
    assert start >= 0, f"No line begins with {first_words!r} in:\n{output}"
    return _BANNER.split(output[start:])[0].strip() + "\n"


def comparable(text):
    """Return the lines with ids and addresses masked. The padding after an address depends on its length."""
    return [re.sub("ADDRESS +", "ADDRESS ", _ADDRESS.sub("ADDRESS", _ID.sub("ID", line))) for line in text.splitlines()]


def with_outputs(page, outputs):
    """Return the page with these texts in its output blocks."""
    for shown, text in reversed(list(zip(shown_outputs(page), outputs, strict=True))):
        page = page[: shown.span[0]] + text + page[shown.span[1] :]
    return page


def make_checkout(folder):
    """Fill a folder so that it works like a checkout in which `make` has already installed the Python packages."""
    folder.mkdir()
    for path in ROOT.iterdir():
        if path.name not in ("tests", "cluster.yml") and not path.name.startswith("."):
            (folder / path.name).symlink_to(path)
    # The sandbox keeps its state beside its own source. With a link, it would stop a sandbox that the user has started.
    shutil.copytree(ROOT / "tests" / "sandbox", folder / "tests" / "sandbox")
    (folder / "tests" / "support").symlink_to(ROOT / "tests" / "support")
    shutil.copy(ROOT / "tests" / "__init__.py", folder / "tests")
    (folder / ".venv").mkdir()
    for path in Path(sys.prefix).iterdir():
        if path.name != "installed":
            (folder / ".venv" / path.name).symlink_to(path)
    (folder / ".venv" / "installed").touch()


def run(commands, folder):
    """Run the blocks of commands in one shell, in a temporary checkout. Return the output of each block."""
    checkout = folder / "checkout"
    make_checkout(checkout)
    script = f"cd {shlex.quote(str(checkout))}\n" + "".join(f"{block}echo '{_END_OF_COMMANDS}'\n" for block in commands)
    # SLIPWAY_PACE stays at 1. Faster polling would reach the sandbox's rate limit, and then wait for a minute.
    environment = {
        "ANSIBLE_CONFIG": str(checkout / "ansible.cfg"),
        "MAKEFLAGS": "",
        "QUICK_START_PROVIDER": "digitalocean",
    }
    try:
        output = Command(["bash", "-ec", script], environment, folder).wait().succeeded().output
    finally:
        Command(["make", "-C", checkout, "sandbox-stop"], environment, folder).wait()
    return output.replace(str(checkout), "/path/to/checkout").split(f"{_END_OF_COMMANDS}\n")
