"""Decides how a volume is formatted and mounted. It does no I/O."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# With nofail, a missing disk does not stop the boot. The services that need it name it in RequiresMountsFor.
OPTIONS = "defaults,nofail,x-systemd.device-timeout=60s"
_MOUNTED_AS_THEY_ARE = ("ext4", "xfs")
SMALLEST_GROWTH = 128 * 2**20  # ext4 may leave less than one block group unused


class VolumeError(Exception):
    """An error that reads "Volume 'name': cause. Remedy.", as the errors of the other modules do."""

    def __init__(self, volume: Volume, cause: str, remedy: str) -> None:
        super().__init__(f"Volume {volume.name!r}: {cause}. {remedy}.")


@dataclass(frozen=True)
class Volume:
    name: str
    device: str
    mount: str


@dataclass(frozen=True)
class Disk:
    """What a volume's device holds."""

    signature: Mapping[str, str]  # what `blkid --probe` found, such as TYPE, UUID and PTTYPE
    has_data: bool = False  # whether the places where a signature would be hold anything but zeros
    format_was_started: bool = False  # by us, on this server, and not finished
    unused_bytes: int = 0  # behind the end of an ext4 file system
    mounted_at: tuple[str, ...] = ()


@dataclass(frozen=True)
class MountPoint:
    mounted_source: str | None = None  # what is mounted exactly here
    content: str | None = None  # one file or mount below it, which a new mount would hide


@dataclass(frozen=True)
class FstabEntry:
    source: str
    mount: str
    kind: str
    options: str

    def line(self) -> str:
        return f"{_escaped(self.source)} {_escaped(self.mount)} {self.kind} {self.options} 0 0"


@dataclass(frozen=True)
class Steps:
    format: bool = False
    fstab: str | None = None  # the new text of the whole file
    mount: bool = False
    grow: bool = False

    def lines(self, volume: Volume) -> list[str]:
        steps = (
            (self.format, f"format {volume.device} with ext4"),
            (self.fstab, "write its line in /etc/fstab"),
            (self.mount, f"mount it at {volume.mount}"),
            (self.grow, "grow its file system"),
        )
        return [f"Volume {volume.name}: {words}" for is_needed, words in steps if is_needed]


def in_order(volumes: Sequence[Volume]) -> list[Volume]:
    """Check the volumes together, and return each mount point before those inside it."""
    for volume in volumes:
        for what, path in (("device", volume.device), ("mount", volume.mount)):
            if not (re.fullmatch(r"(/(?!\.\.?(/|$))[^/]+)+", path) and path.isprintable()):
                raise VolumeError(volume, f"its {what} {path!r} is not an absolute path below /", "Correct it")
            if sum(getattr(other, what) == path for other in volumes) > 1:
                raise VolumeError(volume, f"another volume has the {what} {path} too", "Give each volume its own")
    return sorted(volumes, key=lambda volume: volume.mount.split("/"))


def other_name(name: str, present: Sequence[str]) -> str | None:
    """Return the one link in /dev/disk/by-id that stands for the same disk as a missing link named virtio-SERIAL.

    An image can ask for a SCSI bus instead, and a hypervisor can keep more than 20 characters of the serial number.
    """
    serial = name.removeprefix("virtio-")
    if serial == name or len(serial) < 20:
        return None
    starts = (name, f"scsi-0QEMU_QEMU_HARDDISK_{serial}")
    found = [link for link in present if link.startswith(starts) and not re.search(r"-part[0-9]+$", link)]
    return found[0] if len(found) == 1 else None


def file_system(volume: Volume, disk: Disk) -> str | None:
    """Return the type of the file system to mount, or None if the disk must be formatted. Refuse any other content."""
    kind, table = disk.signature.get("TYPE"), disk.signature.get("PTTYPE")
    if kind in _MOUNTED_AS_THEY_ARE and not table:
        return kind
    other_case = ""
    if table:
        content = f"a partition table ({table})"
    elif disk.signature:
        content = kind or "an unknown signature"
    elif disk.has_data and not disk.format_was_started:
        content = "data of an unknown kind"
        # Zeros decrypt to random bytes, which nothing can tell from data that someone has encrypted.
        other_case = (
            "A new volume of a type that the cloud encrypts also looks like this, because it reads as random bytes. "
            "If you are sure that the volume is new, erase it, and then run the playbook again. "
        )
    else:
        return None
    cause = f"{volume.device} holds {content}. Only a blank volume is formatted, and only ext4 and xfs are mounted"
    remedy = (
        f"{other_case}To keep the data, remove the volume's mount and mount it yourself. "
        f"To erase the data, run this on the server: `sudo mkfs.ext4 -m 0 {shlex.quote(volume.device)}`"
    )
    raise VolumeError(volume, cause, remedy)


def plan(volume: Volume, disk: Disk, point: MountPoint, fstab: str) -> Steps:
    """Return the steps that mount the volume now and at every boot, or refuse."""
    kind = file_system(volume, disk)
    is_mounted = volume.mount in disk.mounted_at
    if not is_mounted:
        if point.mounted_source:
            cause = f"{point.mounted_source} is mounted at {volume.mount}, and it is not {volume.device}"
            raise VolumeError(volume, cause, "Unmount it, or choose another mount")
        if disk.mounted_at:
            cause = f"{volume.device} is mounted at {disk.mounted_at[0]}, and not at {volume.mount}"
            raise VolumeError(volume, cause, "Stop what uses it and unmount it, or set the mount to that path")
        if point.content:
            cause = f"mounting it at {volume.mount} would hide {point.content}"
            raise VolumeError(volume, cause, "Move the files away, choose another mount, or replace the server")
    new_fstab = _with_entry(volume, disk, kind or "ext4", fstab)
    return Steps(
        format=kind is None,
        fstab=None if new_fstab == fstab else new_fstab,
        mount=not is_mounted,
        grow=kind == "ext4" and disk.unused_bytes >= SMALLEST_GROWTH,
    )


def _with_entry(volume: Volume, disk: Disk, kind: str, fstab: str) -> str:
    """Return fstab with an entry for the volume. Only our own entries are replaced, and their options show which."""
    wanted = FstabEntry(volume.device, volume.mount, kind, OPTIONS)
    names = {volume.device, *(f"{tag}={disk.signature[tag]}" for tag in ("UUID", "LABEL") if tag in disk.signature)}
    kept, is_listed = [], False
    for line in fstab.splitlines():
        entry = fstab_entry(line)
        if entry and (entry.mount == volume.mount or entry.source == volume.device):
            is_ours = entry.options == OPTIONS and entry.source.startswith("/")
            if entry == wanted or (not is_ours and entry.mount == volume.mount and entry.source in names):
                is_listed = True
            elif is_ours:
                continue
            else:
                cause = f"/etc/fstab already mounts {entry.source} at {entry.mount}"
                raise VolumeError(volume, cause, "Remove that line, or remove the volume's mount")
        kept.append(line)
    if not is_listed:
        # `mount --all` follows the order of the lines.
        inner = (n for n, entry in enumerate(map(fstab_entry, kept)) if entry and is_below(entry.mount, volume.mount))
        kept.insert(next(inner, len(kept)), wanted.line())
    return fstab if kept == fstab.splitlines() else "".join(f"{line}\n" for line in kept)


def is_below(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/")


def fstab_entry(line: str) -> FstabEntry | None:
    fields = [unescaped(field) for field in line.split()]
    if len(fields) < 3 or fields[0].startswith("#"):
        return None
    options = fields[3] if len(fields) > 3 else "defaults"
    return FstabEntry(fields[0].replace('"', ""), fields[1].rstrip("/") or "/", fields[2], options)


def unescaped(field: str) -> str:
    """Read a field of fstab or mountinfo, where a space is written as an octal number."""
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), field)


def _escaped(field: str) -> str:
    return field.replace("\\", r"\134").replace(" ", r"\040")
