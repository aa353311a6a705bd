"""Keeps copies of the files that a change replaces, until the node works with the new ones.

The copies are on the disk, so the next run can put them back after a loss of power.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from ..files import write_file
from ..kubeadm.progress import OWN_FOLDER

FOLDER = OWN_FOLDER / "earlier-files"
_INDEX = FOLDER / "index.json"


def exist() -> bool:
    """Return whether a change was begun here, and was neither finished nor undone."""
    return _INDEX.exists()


def keep(paths: Iterable[Path]) -> None:
    """Copy these files. A path that does not exist now is deleted when the files are put back."""
    discard()
    FOLDER.mkdir(mode=0o700)
    names = list(dict.fromkeys(map(str, paths)))
    for number, name in enumerate(names):
        if os.path.exists(name):
            _copy(Path(name), FOLDER / str(number))
    write_file(_INDEX, json.dumps(names))


def kept() -> dict[Path, Path]:
    """Return the copy of each path. The copy is missing if the path was."""
    return {Path(name): FOLDER / str(number) for number, name in enumerate(json.loads(_INDEX.read_text()))}


def changed() -> list[Path]:
    return [path for path, copy in kept().items() if _content(path) != _content(copy)]


def put_back(paths: Iterable[Path]) -> None:
    copies = kept()
    for path in paths:
        if copies[path].exists():
            _copy(copies[path], path)
        else:
            path.unlink(missing_ok=True)


def discard() -> None:
    _INDEX.unlink(missing_ok=True)
    shutil.rmtree(FOLDER, ignore_errors=True)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _copy(source: Path, target: Path) -> None:
    write_file(target, source.read_bytes().decode(errors="surrogateescape"), source.stat().st_mode & 0o777)
