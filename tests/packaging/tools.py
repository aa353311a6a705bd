"""Python environments beside the checkout's own, kept in the user's cache folder, and copies of the collection."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.commands import BIN, COMMAND_TIMEOUT_SECONDS, ROOT

# Read on import, before the tests hide the home folder: installers need its settings and caches.
INSTALLER_ENVIRONMENT = dict(os.environ)
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "slipway", "tools")


def attempt(*command, cwd=None, env=None):
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=COMMAND_TIMEOUT_SECONDS * 2,
        check=False,
    )


def run(*command, cwd=None, env=None):
    """The output of a command that must succeed."""
    done = attempt(*command, cwd=cwd, env=env)
    assert done.returncode == 0, done.stdout
    return done.stdout


def using(folder, **more):
    """The variables with which the programs in this `bin` folder come first."""
    # Nothing is compiled on installation, so what is imported must be allowed to cache its bytecode.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return {**inherited, "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "NO_COLOR": "1", **more}


@contextmanager
def locked(name):
    """A folder of the cache, for one process at a time."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield CACHE / name


def environment(*requirements, python=sys.executable):
    """The `bin` folder of a virtual environment that holds these packages and nothing else."""
    digest = hashlib.sha256(repr((requirements, os.path.realpath(python))).encode()).hexdigest()[:12]
    with locked(f"venv-{digest}") as folder:
        if not (folder / "installed").exists():
            run(python, "-m", "venv", "--clear", "--without-pip", folder)
            target = ("--python", folder / "bin" / "python")
            uv = shutil.which("uv", path=using(BIN)["PATH"])
            # uv is much faster, but only pip reads pip's configuration, which may name the only reachable index.
            if not uv or attempt(uv, "pip", "install", *target, *requirements, env=INSTALLER_ENVIRONMENT).returncode:
                run(sys.executable, "-m", "pip", *target, "install", *requirements, env=INSTALLER_ENVIRONMENT)
            (folder / "installed").write_text("\n".join(requirements) + "\n")
    return folder / "bin"


def requirement(package):
    """The line of requirements.txt for this package."""
    return next(line for line in (ROOT / "requirements.txt").read_text().splitlines() if line.startswith(package))


def copy_checkout(destination):
    """What a clone would hold if everything were committed."""
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if name and os.path.lexists(ROOT / name):
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, destination / name, follow_symlinks=False)
    return destination


def build(folder):
    """The tarball that Galaxy would be sent."""
    run(BIN / "ansible-galaxy", "collection", "build", "--output-path", folder, cwd=ROOT)
    return next(folder.glob("*.tar.gz"))


def unpack(tarball, folder):
    collection = folder / "ansible_collections" / "slipway" / "cloud"
    with tarfile.open(tarball) as archive:
        archive.extractall(collection)
    return collection
