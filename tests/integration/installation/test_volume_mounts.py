"""Formats image files with the real blkid, mkfs and resize2fs. Only `mount`, which needs root, is replaced."""

import os
import resource
import shutil
import subprocess
import threading

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.on_server.volumes.disks import Disks
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.volumes.plan import Volume, VolumeError
from tests.sandbox.outside import unavailable
from tests.support.commands import run_module

MIB = 2**20


def real(*command, **options):
    program = shutil.which(command[0], path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    arguments = [program or unavailable(f"{command[0]} is missing"), *map(str, command[1:])]
    return subprocess.run(arguments, capture_output=True, text=True, check=False, **options)


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.disks = Disks(self.run, folder / "fstab", folder / "mountinfo", folder / "notes")
        self.disks.mountinfo.write_text("21 1 254:1 / / rw shared:1 - ext4 /dev/vda1 rw\n")
        self.instead = {}

    def run(self, command):
        if command[0] == "mount":
            with self.disks.mountinfo.open("a") as mounts:
                mounts.write(f"30 21 7:0 / {command[-1]} rw - ext4 /dev/loop0 rw\n")
            return 0, "", ""
        result = self.instead.pop(command[0], real)(*command)
        return result.returncode, result.stdout, result.stderr

    def volume(self, name="data", mount=None):
        with (self.folder / f"{name}.img").open("wb") as image:
            image.truncate(256 * MIB)
        return Volume(name, image.name, str(self.folder / (mount or name)))

    def ensure(self, *volumes, check_mode=False, timeout=0):
        done = []
        self.disks.ensure(volumes, timeout, check_mode, done)
        return [line.split(": ")[1].split()[0] for line in done]


@pytest.fixture
def server(tmp_path):
    return Server(tmp_path.resolve())


def probed(volume, tag):
    return real("blkid", "-p", "-o", "value", "-s", tag, volume.device).stdout.strip()


def put(volume, position, content):
    with open(volume.device, "r+b") as image:
        image.seek(position)
        image.write(content)


def written_at(volume):
    return os.stat(volume.device).st_mtime_ns


def test_a_blank_volume_is_formatted_once_and_keeps_its_data_on_the_next_server(server):
    volume = server.volume()
    assert server.ensure(volume, check_mode=True) == ["format", "write", "mount"]
    assert sorted(os.listdir(server.folder)) == ["data.img", "mountinfo"]
    assert not probed(volume, "TYPE")

    assert server.ensure(volume) == ["format", "write", "mount"]
    assert real("e2fsck", "-fn", volume.device).returncode == 0
    listed = real("findmnt", "--tab-file", server.disks.fstab, "-nro", "SOURCE,TARGET,FSTYPE").stdout.split()
    assert listed == [volume.device, volume.mount, "ext4"]
    before = written_at(volume)
    assert server.ensure(volume) == []

    (server.folder / "next").mkdir()
    assert Server(server.folder / "next").ensure(volume) == ["write", "mount"]
    assert written_at(volume) == before


def erase_the_beginning_of_ext4(volume):
    real("mkfs.ext4", "-q", "-b", "4096", volume.device)
    put(volume, 0, bytes(32 * MIB))


PARTITION = bytes([0, 0, 0, 0, 0x83, 0, 0, 0]) + (2048).to_bytes(4, "little") + (4096).to_bytes(4, "little")
CONTENTS = {
    "partitions": (lambda volume: put(volume, 446, PARTITION.ljust(64, b"\0") + b"\x55\xaa"), "a partition table"),
    "luks": (lambda volume: put(volume, 0, b"LUKS\xba\xbe\x00\x01"), "crypto_LUKS"),
    "swap": (lambda volume: real("mkswap", volume.device), "swap"),
    "ext2": (lambda volume: real("mkfs.ext2", "-q", volume.device), "ext2"),
    "data-at-the-beginning": (lambda volume: put(volume, 5 * MIB, b"x"), "data of an unknown kind"),
    "data-at-the-end": (lambda volume: put(volume, 256 * MIB - 1, b"x"), "data of an unknown kind"),
    "damaged-ext4": (erase_the_beginning_of_ext4, "data of an unknown kind"),
}


@pytest.mark.parametrize(("fill", "words"), CONTENTS.values(), ids=CONTENTS)
def test_other_content_is_refused_before_any_volume_is_written(server, fill, words):
    volumes = server.volume("blank"), server.volume("used")
    fill(volumes[1])
    before = list(map(written_at, volumes))
    with pytest.raises(VolumeError, match=f"Volume 'used': .* holds {words}"):
        server.ensure(*volumes)
    assert list(map(written_at, volumes)) == before
    assert not server.disks.fstab.exists()


@pytest.mark.parametrize(("status", "errors"), [(2, "error: Input/output error"), (4, ""), (8, "ambivalent"), (-9, "")])
def test_a_failed_probe_does_not_mean_blank(server, status, errors):
    volume = server.volume()
    server.instead["blkid"] = lambda *command: subprocess.CompletedProcess(command, status, "", errors)
    with pytest.raises(VolumeError, match="blkid cannot tell"):
        server.ensure(volume)
    assert not probed(volume, "TYPE")


def test_a_format_that_was_killed_is_finished_but_only_on_the_server_that_began_it(server):
    def killed_at_its_first_write_beyond_100_mib(*command):
        def limit():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (100 * MIB, 100 * MIB))

        result = real(*command, preexec_fn=limit)
        put(volume, MIB, b"part of an inode table")  # a real mkfs may still have had its writes in memory
        return result

    volume = server.volume()
    server.instead["mkfs.ext4"] = killed_at_its_first_write_beyond_100_mib
    with pytest.raises(VolumeError, match=r"mkfs\.ext4 .* failed"):
        server.ensure(volume)
    (server.folder / "other").mkdir()
    with pytest.raises(VolumeError, match="data of an unknown kind"):
        Server(server.folder / "other").ensure(volume)

    assert server.ensure(volume) == ["format", "write", "mount"]
    assert real("e2fsck", "-fn", volume.device).returncode == 0
    put(volume, 0, bytes(4096))
    with pytest.raises(VolumeError, match="data of an unknown kind"):
        server.ensure(volume)


def test_the_file_system_grows_with_its_volume(server):
    volume = server.volume()
    server.ensure(volume)
    os.truncate(volume.device, 512 * MIB)
    assert (server.ensure(volume), server.ensure(volume)) == (["grow"], [])


def test_files_are_not_hidden_but_empty_folders_do_not_matter(server):
    outer, inner = server.volume("outer"), server.volume("inner", "outer/a/inner")
    (server.folder / "outer/a/b").mkdir(parents=True)
    (server.folder / "outer/a/b/.file").touch()
    with pytest.raises(VolumeError, match=r"would hide the file .*/outer/a/b/\.file"):
        server.ensure(inner, outer)
    (server.folder / "outer/a/b/.file").unlink()
    server.ensure(inner, outer)
    mounted = [line.split()[4] for line in server.disks.mountinfo.read_text().splitlines()]
    assert mounted == ["/", outer.mount, inner.mount]


def test_another_mount_is_not_hidden(server):
    server.ensure(server.volume("inner", "outer/inner"))
    with pytest.raises(VolumeError, match=r"would hide the mount .*/outer/inner"):
        server.ensure(server.volume("outer"))
    with pytest.raises(VolumeError, match="/dev/loop0 is mounted at"):
        server.ensure(server.volume("second", "outer/inner"))


def test_it_waits_for_the_device(server):
    image, link = server.volume(), server.folder / "by-id"
    threading.Timer(0.3, link.symlink_to, [image.device]).start()
    assert "mount" in server.ensure(Volume("data", str(link), image.mount), timeout=300)


def test_the_module_names_a_device_that_does_not_appear(tmp_path):
    volume = {"name": "data", "device": str(tmp_path / "missing"), "mount": str(tmp_path / "data")}
    result = run_module("volume_mounts", {"volumes": [volume], "timeout": 0}, {}, check=True)
    assert result["msg"].startswith(f"Volume 'data': its device {tmp_path}/missing has not appeared. Check in the")
