"""What the boot lab needs from the machine on which it runs."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from tests.sandbox.boot.image.cache import CACHE, run

# Each program, and the Debian package that has it. None of them is a daemon.
PROGRAMS = {
    "mmdebstrap": "mmdebstrap",
    "nft": "nftables",
    "ip": "iproute2",
    "sysctl": "procps",
    "curl": "curl",
    "ssh": "openssh-client",
}
CGROUPS = ("cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids", "systemd", "unified")
GIB_TO_BUILD, GIB_TO_RUN = 5, 8


def system() -> tuple[str, str]:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return platform.system(), ""
    return release.get("ID", "Linux"), release.get("VERSION_ID", "")


def can_make_namespaces() -> bool:
    # The first unshare needs the machine's real root, which root in a container usually is not.
    command = ["unshare", "--mount", "--net", "unshare", "--user", "--pid", "--cgroup", "--fork", "true"]
    return bool(shutil.which("unshare")) and subprocess.run(command, capture_output=True, check=False).returncode == 0


def free_gib() -> float:
    return shutil.disk_usage(next(folder for folder in (CACHE, *CACHE.parents) if os.path.exists(folder))).free / 2**30


def problems(*, needs_build: bool) -> list[str]:
    """Return one message for each thing that this machine lacks and that the lab cannot install."""
    found = []
    is_root = os.geteuid() == 0
    if not is_root:
        found.append("The lab needs root, because it creates namespaces and cgroups. Run the command as root.")
    if system() != ("debian", "12"):
        found.append(f"The lab needs Debian 12, and this system is {' '.join(system()).strip()}.")
    if platform.machine() != "x86_64":
        found.append(f"The lab needs an amd64 processor, and this one is {platform.machine()}.")
    if missing := [name for name in CGROUPS if not Path("/sys/fs/cgroup", name, "cgroup.procs").exists()]:
        found.append(
            f"The lab needs the hybrid cgroup layout, and /sys/fs/cgroup lacks {', '.join(missing)}. "
            "Boot the machine with the kernel option systemd.unified_cgroup_hierarchy=0."
        )
    elif is_root and not os.access("/sys/fs/cgroup/pids", os.W_OK):
        found.append("The lab creates cgroups, and /sys/fs/cgroup is read-only. Run it outside a container.")
    if is_root and not can_make_namespaces():
        found.append(
            "The lab creates user, mount, network, PID and cgroup namespaces, and this machine does not allow that. "
            "Run it outside a container, and check that the sysctl user.max_user_namespaces is not 0."
        )
    if needs_build and not shutil.which("micromamba"):
        found.append("The lab gets Kubernetes from conda-forge with micromamba. Install micromamba and put it on PATH.")
    if (free := free_gib()) < (needed := GIB_TO_RUN + GIB_TO_BUILD * needs_build):
        found.append(
            f"The lab needs {needed} GiB of free disk space in {CACHE}, and there are {free:.0f} GiB. "
            "Free some space, or set XDG_CACHE_HOME to a folder on another disk."
        )
    return found


def install_packages(needs_build: bool) -> None:
    """Install the missing programs. A build also needs fresh package lists."""
    missing = [package for program, package in PROGRAMS.items() if not shutil.which(program)]
    if missing or needs_build:
        # This may fail for a source that is not Debian's. If Debian's own are missing, the next command says so.
        subprocess.run(["apt-get", "-qq", "update"], stdout=subprocess.DEVNULL, check=False)
    if missing:
        print(f"Installing the Debian packages {', '.join(missing)}.", file=sys.stderr, flush=True)
        options = ["-qq", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=300"]
        run("apt-get", "install", *options, *missing, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})
