"""Opens and replaces the backup file on the control node. Nothing that is not encrypted is ever written there."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from ...model.errors import CloudError, Failures
from ...options.cluster_file import PREFIX, ClusterFile
from ...options.output_files import output_problem
from . import file_format

FILE_KEY, PASSWORD_KEY = f"{PREFIX}backup_file", f"{PREFIX}backup_password"


@dataclass(frozen=True)
class BackupFile:
    path: Path
    password: str = field(repr=False)

    @classmethod
    def named_in(cls, file: ClusterFile) -> BackupFile:
        problems = []
        if not file.backup_file:
            problems.append(CloudError(FILE_KEY, "it is required", "Give the path of the backup on the control node"))
        if not (file.backup_password or "").strip():
            problems.append(CloudError(PASSWORD_KEY, "it is required", "Give it, for example from Ansible Vault"))
        if problems:
            raise Failures(problems)
        file_format.require_library()
        return cls(Path(os.path.realpath(os.path.expanduser(str(file.backup_file)))), str(file.backup_password))

    @property
    def subject(self) -> str:
        return f"Backup file {self.path}"

    @contextmanager
    def opened(self) -> Iterator[file_format.Reader]:
        if not self.path.is_file():
            raise CloudError(FILE_KEY, f"there is no file {self.path}", "Check the path")
        with self._reporting("read"), self.path.open("rb") as file:
            yield file_format.Reader(file, self.password, self.subject)

    def replaced_backup(self, cluster: str, provider: str, authority: str | None) -> dict[str, Any] | None:
        """Return the contents of the backup that a new one would replace. Raise an error if the file must be kept."""
        if problem := output_problem(FILE_KEY, str(self.path)):
            raise problem
        if not self.path.exists() or not self.path.stat().st_size:
            return None
        remedy = f"It is not replaced. Give another path in {FILE_KEY}, or move that file away"
        try:
            with self.opened() as reader:
                found = reader.contents
        except CloudError as error:
            # A mistyped password must not replace a good backup with one that nobody can open.
            raise CloudError(self.subject, f"it exists, and {error.cause}", remedy) from None
        if (found["cluster"], found["provider"]) != (cluster, provider):
            cause = f"it is the backup of cluster {found['cluster']} on {found['provider']}"
            raise CloudError(self.subject, cause, remedy)
        if found["authority"] != authority:
            cause = f"it is the backup of another cluster named {cluster}, which has another certificate authority"
            raise CloudError(self.subject, cause, remedy)
        return found

    def save(self, contents: Mapping[str, Any], snapshot: Iterable[bytes]) -> None:
        """Write a draft, and read it back. Only a draft that is whole replaces the file."""
        with self._reporting("written"), self._draft() as (path, file):
            self.replaced_backup(contents["cluster"], contents["provider"], contents["authority"])
            file_format.write(file, self.password, contents, snapshot)
            file.flush()
            os.fsync(file.fileno())
            with BackupFile(path, self.password).opened() as reader:
                reader.verify()
            path.replace(self.path)
        with suppress(OSError):  # some network shares cannot do this, and the new backup is already in place
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    @contextmanager
    def _draft(self) -> Iterator[tuple[Path, IO[bytes]]]:
        """The draft always has the same name, so that the next run replaces one that a killed run has left."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        path = self.path.with_name(f".{self.path.name}.partial")
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600), "wb") as file:
            if not (_is_locked(file) and _is_at(file, path)):
                raise CloudError(self.subject, "another run is writing it", "Wait until that run has ended")
            try:
                file.truncate()
                yield path, file
            finally:
                if _is_at(file, path):
                    path.unlink()

    @contextmanager
    def _reporting(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = f"it cannot be {verb} ({error.strerror or error})"
            raise CloudError(self.subject, cause, "Check the disk and the permissions") from None


def _is_locked(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _is_at(file: IO[bytes], path: Path) -> bool:
    return path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat())
