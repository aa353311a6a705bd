"""Stands in for the get-pip.py that ansible-test would download, so that a package index is all that it needs."""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

pins = [word for word in sys.argv if "==" in word]
# Each of a dozen environments gets the same pip, so it is installed and compiled once, and then copied.
installed = Path.home() / "pip" / "-".join([sys.implementation.cache_tag, *pins])
if not installed.exists():
    installed.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=installed.parent) as scratch:
        venv.create(scratch, with_pip=True)
        target = Path(scratch, "target")
        subprocess.check_call([f"{scratch}/bin/python", "-m", "pip", "install", "--compile", "--target", target, *pins])
        target.rename(installed)
shutil.copytree(installed, sysconfig.get_path("purelib"), dirs_exist_ok=True)
