"""Stands in for the get-pip.py that ansible-test would download, so that a package index is all that it needs."""

import ensurepip
import subprocess
import sys
from pathlib import Path

pins = [word for word in sys.argv if "==" in word]
# Running pip from Python's own wheel saves installing it twice in each of ansible-test's environments.
wheel = next(Path(ensurepip.__file__).with_name("_bundled").glob("pip-*.whl"), None)
if wheel is None:
    subprocess.check_call([sys.executable, "-m", "ensurepip"])
pip = [str(wheel / "pip")] if wheel else ["-m", "pip"]
subprocess.check_call([sys.executable, *pip, "install", "--no-compile", *pins])
