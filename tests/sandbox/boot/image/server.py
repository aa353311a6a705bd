"""The disk that every server starts with, and the apt source from which it can install more."""

import hashlib
import os
import stat
from pathlib import Path

from tests.sandbox.boot.image.cache import run, scratch, step
from tests.sandbox.boot.image.debian import bootstrap

SHIFT = 1900000000  # root on a server is this user on the machine
FILES = Path(__file__).with_name("files")
INSTALLED = (
    "systemd systemd-sysv dbus cloud-init openssh-server python3 python3-apt sudo iproute2 curl ca-certificates "
    "e2fsprogs util-linux procps"
)
MIRRORED = "containerd iptables nftables conntrack ethtool socat kmod apparmor"
REMOVED = (
    "dev/* etc/ssh/ssh_host_* etc/hostname etc/resolv.conf etc/machine-id var/lib/dbus/machine-id "
    "etc/apt/sources.list.d/* etc/apt/apt.conf.d/99mmdebstrap"
)
# These need hardware, or rights over the whole machine.
MASKED = (
    "systemd-timesyncd.service console-getty.service getty@tty1.service sys-kernel-debug.mount "
    "sys-kernel-tracing.mount sys-kernel-config.mount systemd-journald-audit.socket e2scrub_reap.service"
)


@step()
def server_packages(root: Path) -> None:
    bootstrap(root, "minbase", INSTALLED)


def shift_owners(root: Path) -> None:
    for path in [root, *(Path(folder, name) for folder, dirs, files in os.walk(root) for name in dirs + files)]:
        status = path.lstat()
        if status.st_uid < SHIFT:  # a file with several names comes more than once
            os.lchown(path, status.st_uid + SHIFT, status.st_gid + SHIFT)
            if status.st_mode & (stat.S_ISUID | stat.S_ISGID):
                path.chmod(status.st_mode)  # chown has cleared these bits


@step(server_packages)
def server_image(root: Path, packages: Path) -> None:
    run("cp", "-a", f"{packages}/.", root)
    run("rm", "-rf", *(path for pattern in REMOVED.split() for path in root.glob(pattern)))
    run("chroot", root, "dpkg-divert", "--local", "--rename", "--divert", "/bin/mount.real", "/bin/mount")
    for file in FILES.rglob("*"):
        if file.is_file():
            target = root / file.relative_to(FILES)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(file.read_text())
            target.chmod(0o755 if file.read_text().startswith("#!") else 0o644)
    for name in ("etc/machine-id", "etc/resolv.conf"):
        (root / name).touch()
    (root / "var/lib/lab-volumes").mkdir()
    (root / "lab-dev").symlink_to("dev")  # see lab-fstab-generator
    for unit in (*MASKED.split(), *(timer.name for timer in root.glob("usr/lib/systemd/system/*.timer"))):
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
    shift_owners(root)


@step(server_packages)
def apt_source(output: Path, packages: Path) -> None:
    """A flat, unsigned apt source with what the image lacks of MIRRORED."""
    downloads, folder = scratch(), output / "srv/files/debian"
    folder.mkdir(parents=True)
    settings = {
        "APT::Sandbox::User": "root",
        "Debug::NoLocking": "1",
        "Dir::State::status": packages / "var/lib/dpkg/status",
        "Dir::Cache::archives": downloads,
        "Dir::Cache::pkgcache": "",
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    run("apt-get", "install", "-qq", "--download-only", "--no-install-recommends", *options, *MIRRORED.split())
    entries = []
    for download in sorted(downloads.glob("*.deb")):
        package = download.rename(folder / download.name.replace("%3a", "."))
        entries.append(
            f"{run('dpkg-deb', '--field', package)}Filename: ./{package.name}\nSize: {package.stat().st_size}\n"
            f"SHA256: {hashlib.sha256(package.read_bytes()).hexdigest()}\n"
        )
    (folder / "Packages").write_text("\n".join(entries))
