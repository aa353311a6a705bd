"""A cache of build steps. Each step fills one folder, whose name holds a digest of the step's recipe and inputs."""

import fcntl
import hashlib
import inspect
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import CodeType
from typing import Any

# Read on import, because the tests change HOME later.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "slipway/boot"
KEEP_UNUSED_SECONDS = 24 * 3600
# Child processes inherit the lock. So after a build was killed, the next one waits until they have ended too.
_held_locks: list[int] = []


class ImageError(Exception):
    """The image cannot be built. The message is for the user."""


def run(*command: object, **options: Any) -> str:
    """Run a command and return its output."""
    argv = [str(word) for word in command]
    done = subprocess.run(argv, capture_output=True, text=True, check=False, pass_fds=_held_locks, **options)
    if done.returncode:
        log = "\n".join((done.stdout + done.stderr).splitlines()[-30:])
        raise ImageError(f"This command failed with status {done.returncode}: {shlex.join(argv)}\n{log}")
    return done.stdout


def scratch() -> Path:
    """Return a new folder that is removed when the build ends."""
    folder = Path(tempfile.mkdtemp(dir=CACHE / "work"))
    folder.chmod(0o755)
    return folder


def names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def describe(value: object, seen: set[object]) -> Iterator[str]:
    """Yield the source of a recipe, and the functions, constants and files beside it that it uses."""
    if inspect.isfunction(value):
        package = value.__module__.rpartition(".")[0]
        seen.add(value)
        yield inspect.getsource(value)
        for name in sorted(names_in(value.__code__) & value.__globals__.keys()):
            used = value.__globals__[name]
            is_ours = inspect.isfunction(used) and used.__module__.startswith(package) and used.__module__ != __name__
            if not inspect.isfunction(used) or (is_ours and used not in seen):
                yield from describe(used, seen)
    elif isinstance(value, Path) and value != CACHE:
        for file in sorted(path for path in value.rglob("*") if path.is_file()):
            yield f"{file.relative_to(value)} {file.read_text()}"
    elif isinstance(value, str | int | tuple | list | dict):
        yield repr(value)


@dataclass(frozen=True)
class Step:
    """`recipe(output, *arguments)` fills the folder `output`. It gets the folder of each argument that is a step."""

    recipe: Callable[..., None]
    arguments: tuple["Step | str", ...] = ()

    @property
    def name(self) -> str:
        return "-".join([self.recipe.__name__, *(value for value in self.arguments if isinstance(value, str))])

    @cached_property
    def folder(self) -> Path:
        inputs = [value.folder.name if isinstance(value, Step) else value for value in self.arguments]
        digest = hashlib.sha256(repr([inputs, *describe(self.recipe, set())]).encode()).hexdigest()
        return CACHE / "steps" / f"{self.name}-{digest[:12]}"

    @property
    def needs(self) -> list["Step"]:
        return [value for value in self.arguments if isinstance(value, Step)]


def step(*arguments: Step | str) -> Callable[[Callable[..., None]], Step]:
    return lambda recipe: Step(recipe, arguments)


def in_order(steps: list[Step]) -> list[Step]:
    """Return the steps and all that they need. Each comes after those that it needs."""
    return list(dict.fromkeys(earlier for last in steps for earlier in (*in_order(last.needs), last)))


def make(wanted: Step, earlier: list[Future[None]]) -> None:
    for future in earlier:
        future.result()
    started, output = time.monotonic(), scratch()
    wanted.recipe(output, *(value.folder if isinstance(value, Step) else value for value in wanted.arguments))
    output.rename(wanted.folder)  # so a folder in steps/ is always complete
    print(f"Built {wanted.name} in {time.monotonic() - started:.0f} s.", file=sys.stderr, flush=True)


@contextmanager
def locked() -> Iterator[None]:
    CACHE.mkdir(parents=True, exist_ok=True)
    CACHE.chmod(0o700)  # the image holds setuid programs
    with (CACHE / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another build of the boot lab's image.", file=sys.stderr, flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        _held_locks.append(lock.fileno())
        umask = os.umask(0o022)
        try:
            yield
        finally:
            os.umask(umask)
            _held_locks.clear()


def empty_work_folder() -> None:
    # Builds mount only in their own mount namespaces, so this cannot reach into a mounted file system.
    run("rm", "-rf", "--one-file-system", CACHE / "work")
    (CACHE / "work").mkdir()


def paths_in_use() -> str:
    """Return the root folder, the mounts and the command line of every process, as one text."""
    texts = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            texts.append((process / "cmdline").read_text(errors="replace"))
            texts.append((process / "mountinfo").read_text(errors="replace"))
            texts.append(os.readlink(process / "root"))
    return "\n".join(texts)


def remove_unused() -> None:
    """Remove the folders of older recipes, unless they were asked for recently or a running lab uses them."""
    old = [mark for mark in (CACHE / "used").iterdir() if time.time() - mark.stat().st_mtime > KEEP_UNUSED_SECONDS]
    in_use = paths_in_use() if old else ""
    for mark in old:
        if mark.name not in in_use:
            with suppress(FileNotFoundError):
                (CACHE / "steps" / mark.name).rename(CACHE / "work" / mark.name)
            mark.unlink()


def build(results: Mapping[str, Step], prepare: Callable[[bool], None]) -> None:
    """Build the missing steps side by side, and link each result's name in the cache to its folder.

    `prepare` runs first, under the lock. It is told whether anything will be built.
    """
    steps = in_order(list(results.values()))
    with locked():
        for name in ("steps", "used"):
            (CACHE / name).mkdir(exist_ok=True)
        empty_work_folder()
        for wanted in steps:
            (CACHE / "used" / wanted.folder.name).touch()
        missing = [wanted for wanted in steps if not wanted.folder.exists()]
        if missing:
            print(f"Building the boot lab's image in {CACHE}. This can take minutes.", file=sys.stderr, flush=True)
        prepare(bool(missing))
        futures: dict[Step, Future[None]] = {}
        with ThreadPoolExecutor(len(steps)) as pool:
            for wanted in missing:
                futures[wanted] = pool.submit(make, wanted, [futures[need] for need in wanted.needs if need in futures])
        for future in futures.values():
            future.result()
        for name, result in results.items():
            link = CACHE / "work" / name
            link.symlink_to(result.folder.relative_to(CACHE))
            link.replace(CACHE / name)
        remove_unused()
        empty_work_folder()
