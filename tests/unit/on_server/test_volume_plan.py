"""When a volume is formatted, mounted or refused."""

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.on_server.volumes.plan import (
    OPTIONS,
    Disk,
    MountPoint,
    Steps,
    Volume,
    VolumeError,
    in_order,
    other_name,
    plan,
)

DEVICE = "/dev/disk/by-id/virtio-1"
DATA = Volume("data", DEVICE, "/data")
EXT4 = {"TYPE": "ext4", "UUID": "u-1"}
ROOT = "# the image's own\nLABEL=root / ext4 defaults 0 1\n"
OURS = f"{DEVICE} /data ext4 {OPTIONS} 0 0\n"
FREE, MOUNTED = MountPoint(), Disk(EXT4, mounted_at=("/data",))


@pytest.mark.parametrize(
    ("disk", "fstab", "expected"),
    [
        pytest.param(Disk({}), ROOT, Steps(True, ROOT + OURS, True), id="formats-a-blank-disk"),
        pytest.param(Disk({}, True, True), ROOT, Steps(True, ROOT + OURS, True), id="finishes-its-own-format"),
        pytest.param(Disk(EXT4, format_was_started=True), OURS, Steps(mount=True), id="never-formats-twice"),
        pytest.param(Disk({"TYPE": "xfs"}), "", Steps(False, OURS.replace("ext4", "xfs"), True), id="keeps-xfs"),
        pytest.param(MOUNTED, ROOT + OURS, Steps(), id="second-run-changes-nothing"),
        pytest.param(MOUNTED, ROOT.strip(), Steps(fstab=ROOT + OURS), id="makes-a-mount-by-hand-last"),
        pytest.param(MOUNTED, 'UUID="u-1" /data/ ext4 noatime', Steps(), id="keeps-the-users-own-line"),
        pytest.param(Disk(EXT4), OURS.replace("-1", "-0"), Steps(False, OURS, True), id="follows-a-new-volume"),
        pytest.param(Disk(EXT4), OURS.replace("/data", "/old"), Steps(False, OURS, True), id="follows-a-new-path"),
        pytest.param(
            Disk(EXT4), "a /data/a nfs", Steps(False, f"{OURS}a /data/a nfs\n", True), id="comes-before-inner-mounts"
        ),
        pytest.param(Disk(EXT4, unused_bytes=2**30), OURS, Steps(mount=True, grow=True), id="grows"),
        pytest.param(Disk(EXT4, unused_bytes=2**20), OURS, Steps(mount=True), id="leaves-a-small-rest"),
    ],
)
def test_plan(disk, fstab, expected):
    assert plan(DATA, disk, MountPoint("/dev/vdb") if disk.mounted_at else FREE, fstab) == expected


@pytest.mark.parametrize(
    ("disk", "point", "fstab", "words"),
    [
        (Disk({"PTTYPE": "gpt"}), FREE, "", r"holds a partition table \(gpt\)"),
        (Disk({**EXT4, "PTTYPE": "dos"}), FREE, "", "holds a partition table"),
        (Disk({"TYPE": "LVM2_member"}), FREE, "", "holds LVM2_member"),
        (Disk({"TYPE": "crypto_LUKS"}, format_was_started=True), FREE, "", "holds crypto_LUKS"),
        (Disk({}, has_data=True), FREE, "", "holds data of an unknown kind"),
        (Disk({}), MountPoint(content="the file /data/a"), "", "would hide the file /data/a"),
        (Disk({}), MountPoint("/dev/vdc"), OURS, "/dev/vdc is mounted at /data, and it is not"),
        (Disk(EXT4, mounted_at=("/mnt",)), FREE, "", "is mounted at /mnt, and not at /data"),
        (Disk(EXT4), FREE, "UUID=other /data ext4 defaults", "already mounts UUID=other at /data"),
        (Disk(EXT4), FREE, f"{DEVICE} /mnt ext4 defaults", "already mounts .* at /mnt"),
    ],
)
def test_refusals(disk, point, fstab, words):
    with pytest.raises(VolumeError, match=f"Volume 'data': .*{words}"):
        plan(DATA, disk, point, fstab)


@pytest.mark.parametrize(("disk", "may_be_new"), [(Disk({}, has_data=True), True), (Disk({"PTTYPE": "gpt"}), False)])
def test_only_unknown_data_may_be_a_new_encrypted_volume(disk, may_be_new):
    with pytest.raises(VolumeError, match=f"`sudo mkfs.ext4 -m 0 {DEVICE}`") as refusal:
        plan(DATA, disk, FREE, "")
    assert ("A new volume of a type that the cloud encrypts" in str(refusal.value)) is may_be_new


def test_a_space_in_the_path_is_escaped_and_read_again():
    volume = Volume("data", DEVICE, "/my data")
    fstab = plan(volume, Disk(EXT4), FREE, "").fstab
    assert fstab.split()[1] == r"/my\040data"
    assert plan(volume, Disk(EXT4), FREE, fstab).fstab is None


def test_a_mount_comes_before_those_inside_it():
    volumes = [Volume(path, f"/dev{path}", path) for path in ("/a/b/c", "/a-b", "/a", "/a/b")]
    assert [volume.mount for volume in in_order(volumes)] == ["/a", "/a/b", "/a/b/c", "/a-b"]


@pytest.mark.parametrize("mount", ["", "/", "data", "/a/../b", "/a//b", "/a\nb", "/data"])
def test_a_wrong_or_repeated_mount_is_refused(mount):
    with pytest.raises(VolumeError):
        in_order([DATA, Volume("other", "/dev/other", mount)])


SERIAL = "0b7c3f1e-52a4-4c1d-9"
SCSI = f"scsi-0QEMU_QEMU_HARDDISK_{SERIAL}abc-0123456789ab"


@pytest.mark.parametrize(
    ("name", "present", "expected"),
    [
        (f"virtio-{SERIAL}", [SCSI, f"{SCSI}-part1", "virtio-other"], SCSI),
        (f"virtio-{SERIAL}", [f"virtio-{SERIAL}abc"], f"virtio-{SERIAL}abc"),
        (f"virtio-{SERIAL}", [SCSI, f"virtio-{SERIAL}abc"], None),
        ("virtio-0b", [SCSI], None),
        ("scsi-0DO_Volume_shop-cp-1-data", ["scsi-0DO_Volume_shop-cp-1-data2"], None),
    ],
)
def test_a_disk_on_another_bus_is_found_only_by_its_whole_serial_number(name, present, expected):
    assert other_name(name, present) == expected
