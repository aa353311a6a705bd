"""The shell commands that move a snapshot between a server and the backup file."""

import os
import subprocess
import tempfile
import tracemalloc

from ansible_collections.slipway.cloud.plugins.module_utils.on_server.backup import unnamed_file
from ansible_collections.slipway.cloud.plugins.module_utils.operations.backup import file_format, transfer
from ansible_collections.slipway.cloud.plugins.module_utils.operations.backup.storage import BackupFile
from tests.unit.operations.backup.test_backup_file import PASSWORD, contents


class LocalServer:
    """Runs the real commands on a file without a name, which this process holds."""

    def __init__(self, file, taken):
        self.file, self.taken, self.steps = file, taken, []

    def run_module(self, _name, options):
        assert PASSWORD not in str(options)
        self.steps.append(options["step"])
        if options["step"] == "create":
            self.file.truncate(0)
        descriptor = self.file.fileno()
        return {"contents": self.taken, "handle": f"{os.getpid()}:{descriptor}:{os.fstat(descriptor).st_ino}"}

    def run_command(self, command, data=b""):
        return subprocess.run(["sh", "-c", command], input=data, capture_output=True, check=True).stdout.decode()


def test_a_snapshot_travels_both_ways_in_constant_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(file_format, "_MEMORY", 8192)
    size, stored = 2**20, BackupFile(tmp_path / "shop.backup", PASSWORD)
    monkeypatch.setattr(transfer, "_PIECE_BYTES", size)
    snapshot = os.urandom(24 * size + 32)
    with tempfile.TemporaryFile(dir=tmp_path, buffering=0) as file:
        file.write(snapshot)
        server = LocalServer(file, contents([snapshot]))
        tracemalloc.start()
        transfer.upload(server, stored, transfer.download(server, stored, "shop", "digitalocean").id, {})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        file.seek(0)
        assert file.read() == snapshot
    assert peak < 12 * size
    assert server.steps == ["snapshot", "release", "create", "unpack", "release"]


def test_a_handle_never_leads_to_another_file(tmp_path):
    with (tmp_path / "other").open("wb") as file:
        handle = f"{os.getpid()}:{file.fileno()}:{os.fstat(file.fileno()).st_ino}"
        done = subprocess.run(
            ["sh", "-c", unnamed_file.write_command(handle, 0)], input=b"x", capture_output=True, check=False
        )
        unnamed_file.release(handle)
    assert b"is gone" in done.stderr
    assert (tmp_path / "other").stat().st_mtime > 0 == (tmp_path / "other").stat().st_size
