"""The encrypted file: what is refused when it is read, what is never replaced, and how much memory it takes."""

import base64
import errno
import fcntl
import hashlib
import json
import os
import stat
from pathlib import Path

import pytest
from nacl import bindings, pwhash

from ansible_collections.slipway.cloud.plugins.module_utils.engine import packages
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.operations.backup import file_format
from ansible_collections.slipway.cloud.plugins.module_utils.operations.backup.storage import BackupFile
from ansible_collections.slipway.cloud.plugins.module_utils.operations.backup.summary import Backup
from ansible_collections.slipway.cloud.plugins.module_utils.options.cluster_file import ClusterFile

FORMAT_1 = Path(__file__).with_name("format-1.backup")  # never write this file again
PASSWORD = "the password of the fixture, with an ä"
SNAPSHOT = (b"the first piece, ", b"and the second piece")
KEY = "not a real key"


def contents(snapshot=SNAPSHOT, **changed):
    checksum = hashlib.sha256()
    for piece in snapshot:
        checksum.update(piece)
    return {
        **{"id": "0123456789abcdef", "cluster": "shop", "provider": "digitalocean", "created": 1790000000},
        **{"authority": "a", "nodes": ["shop-cp-1"], "pod_network": "flannel", "settings": {}},
        "files": {"pki/ca.key": base64.b64encode(KEY.encode()).decode()},
        "cluster_configuration": {
            "kubernetesVersion": "v1.34.3",
            "controlPlaneEndpoint": "10.6.0.5:6443",
            "networking": {"podSubnet": "10.244.0.0/16", "serviceSubnet": "10.96.0.0/16"},
        },
        "kubelet_configuration": {"kind": "KubeletConfiguration"},
        "snapshot": {"size": sum(map(len, snapshot)), "sha256": checksum.hexdigest(), "revision": 7},
        **changed,
    }


@pytest.fixture
def stored(tmp_path):
    path = tmp_path / "backups/shop.backup"
    path.parent.mkdir()
    path.write_bytes(FORMAT_1.read_bytes())
    return BackupFile(path, PASSWORD)


@pytest.fixture
def quick_hash(monkeypatch):
    monkeypatch.setattr(file_format, "_MEMORY", 8192)


def read(stored):
    with stored.opened() as reader:
        return reader.contents, b"".join(reader.snapshot())


def test_format_1_is_read(stored):
    assert read(stored) == (contents(), b"".join(SNAPSHOT))
    assert Backup.of(stored.path, read(stored)[0]).time == "2026-09-21 14:13:20 UTC"


def test_the_program_in_the_docs_reads_a_new_backup(stored, monkeypatch):
    stored.save(contents(id="new"), SNAPSHOT)
    page = Path(__file__).parents[4] / "docs/reference/backup-format.md"
    monkeypatch.chdir(stored.path.parent)
    monkeypatch.setattr("getpass.getpass", lambda: PASSWORD)
    exec(page.read_text().split("```python")[1].split("```")[0], {})
    assert json.loads(Path("contents.json").read_text()) == contents(id="new")
    assert Path("snapshot.db").read_bytes() == b"".join(SNAPSHOT)


def test_a_new_backup_is_private_and_shows_nothing(tmp_path):
    stored = BackupFile(tmp_path / "new/shop.backup", PASSWORD)
    stored.save(contents(), SNAPSHOT)
    written = stored.path.read_bytes()
    assert stat.S_IMODE(stored.path.stat().st_mode) == 0o600
    assert list(stored.path.parent.iterdir()) == [stored.path]
    assert SNAPSHOT[0] not in written
    assert b"ca.key" not in written
    assert json.loads(written.split(b"\n")[1])["argon2id"]["memory"] >= pwhash.argon2id.MEMLIMIT_INTERACTIVE


LAST_MESSAGE = 4 + bindings.crypto_secretstream_xchacha20poly1305_ABYTES


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        pytest.param(lambda data: b"", "not a backup", id="empty"),
        pytest.param(lambda data: data[:40], "header is damaged", id="cut-in-the-header"),
        pytest.param(lambda data: data[:-LAST_MESSAGE], "cut short", id="cut-between-messages"),
        pytest.param(lambda data: data + b"x", "it is damaged", id="longer"),
        pytest.param(lambda data: data.replace(b'"shop"', b'"shoe"'), "beginning of the file is damaged", id="renamed"),
        pytest.param(lambda data: data.replace(b'"version": 1', b'"version": 2'), "has format 2", id="later-format"),
        pytest.param(lambda data: data.replace(b"67108864", b"67108864000"), "header is damaged", id="huge-hash"),
    ],
)
def test_a_changed_file_is_refused(stored, change, expected):
    stored.path.write_bytes(change(stored.path.read_bytes()))
    with pytest.raises(CloudError, match=expected):
        read(stored)


def test_every_changed_byte_and_every_cut_is_refused(tmp_path, quick_hash):
    stored = BackupFile(tmp_path / "shop.backup", PASSWORD)
    stored.save(contents(), SNAPSHOT)
    data = stored.path.read_bytes()
    for position in range(len(data)):
        for changed in (data[:position], data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]):
            stored.path.write_bytes(changed)
            with pytest.raises(CloudError):
                read(stored)


def failing_snapshot():
    yield SNAPSHOT[0]
    raise CloudError("Server shop-cp-1", "the connection was lost")


@pytest.mark.parametrize(
    ("password", "changed", "snapshot", "expected"),
    [
        pytest.param(PASSWORD, {}, failing_snapshot(), "connection was lost", id="failed-transfer"),
        pytest.param(PASSWORD, {}, SNAPSHOT[:1], "it is damaged", id="short-snapshot"),
        pytest.param("a typo", {}, SNAPSHOT, "password is wrong.*not replaced", id="other-password"),
        pytest.param(PASSWORD, {"cluster": "blog"}, SNAPSHOT, "backup of cluster shop", id="other-name"),
        pytest.param(PASSWORD, {"authority": "b"}, SNAPSHOT, "another certificate authority", id="other-authority"),
    ],
)
def test_a_good_backup_is_kept(stored, password, changed, snapshot, expected):
    with pytest.raises(CloudError, match=expected):
        BackupFile(stored.path, password).save(contents(**changed), snapshot)
    assert stored.path.read_bytes() == FORMAT_1.read_bytes()
    assert list(stored.path.parent.iterdir()) == [stored.path]


def test_a_share_that_cannot_sync_a_folder_takes_a_backup(stored, monkeypatch):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", fsync)
    stored.save(contents(id="new"), SNAPSHOT)
    assert read(stored)[0]["id"] == "new"


def test_another_file_is_kept(stored):
    stored.path.write_text("slipway_cluster: shop\n")
    with pytest.raises(CloudError, match=r"not a backup.*not replaced"):
        stored.save(contents(), SNAPSHOT)


def test_a_draft_is_replaced_unless_its_run_is_still_writing(stored):
    with stored.path.with_name(".shop.backup.partial").open("wb") as draft:
        draft.write(bytes(100_000))
        fcntl.flock(draft, fcntl.LOCK_EX)
        with pytest.raises(CloudError, match="another run is writing"):
            stored.save(contents(), SNAPSHOT)
    stored.save(contents(), SNAPSHOT)
    assert list(stored.path.parent.iterdir()) == [stored.path]


def test_missing_keys_and_a_missing_library_are_named(monkeypatch):
    with pytest.raises(CloudError, match=r"(?s)slipway_backup_file: it is required.*slipway_backup_password"):
        BackupFile.named_in(ClusterFile())
    monkeypatch.setattr(packages, "find_spec", lambda _name: None)
    with pytest.raises(CloudError, match="pip install pynacl"):
        BackupFile.named_in(ClusterFile(backup_file="shop.backup", backup_password=PASSWORD))
