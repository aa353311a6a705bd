"""Writes files on the control node, such as an inventory or a saved plan."""

from __future__ import annotations

import os
import shutil
from functools import partial
from pathlib import Path

from ..model.errors import CloudError


def output_problem(key: str, given: str) -> CloudError | None:
    """Return an error if a file cannot be written at this path. It is called before the first change to the cloud."""
    try:
        path = Path(given).expanduser().resolve()
        if path.is_dir() or given.endswith("/"):
            return CloudError(key, f"{given!r} is a folder", "Give the path of a file in it")
        if path.exists() and not path.is_file():
            return CloudError(key, f"{given!r} is not an ordinary file", "Give another path")
        folder = next(parent for parent in path.parents if parent.exists())
    except (OSError, RuntimeError, ValueError) as error:
        return _cannot_write(key, given, error)
    if not folder.is_dir():
        return CloudError(key, f"{given!r} cannot be written, because {folder} is not a folder", "Give another path")
    if not os.access(folder, os.W_OK | os.X_OK):
        return CloudError(key, f"{given!r} cannot be written, because {folder} is read-only", "Give another path")
    return None


def write_output(key: str, given: str, text: str, check_mode: bool = False, mode: int | None = None) -> bool:
    """Replace the file atomically, with `mode` or else with the mode that it has. Return whether it changes."""
    try:
        path = Path(given).expanduser().resolve()
        if path.exists() and path.read_bytes() == text.encode() and mode in (None, path.stat().st_mode & 0o7777):
            return False
        if not check_mode:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Ansible ignores hidden files in an inventory directory.
            draft = path.with_name(f".{path.name}.{os.getpid()}")
            draft.unlink(missing_ok=True)
            with open(draft, "x", encoding="utf-8", opener=partial(os.open, mode=mode or 0o666)) as file:
                if mode is not None:
                    draft.chmod(mode)  # whatever the umask is
                elif path.exists():
                    shutil.copymode(path, draft)
                file.write(text)
            draft.replace(path)
    except (OSError, RuntimeError, ValueError) as error:
        raise _cannot_write(key, given, error) from None
    return True


def _cannot_write(key: str, given: str, error: Exception) -> CloudError:
    cause = getattr(error, "strerror", None) or error
    return CloudError(key, f"{given!r} cannot be written ({cause})", "Check the path")
