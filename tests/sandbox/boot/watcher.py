"""python -m tests.sandbox.boot.watcher FOLDER PROVIDER: run a local cloud, and keep the sealed network matching it."""

import fcntl
import importlib
import logging
import os
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from tests.sandbox.boot.description import Description
from tests.sandbox.boot.layout import Layout
from tests.sandbox.boot.world.processes import Cgroup
from tests.sandbox.boot.world.world import World
from tests.sandbox.credentials import write_env
from tests.sandbox.dns_zone import add_dns_zone
from tests.sandbox.lab import Lab, LabError

POLL_SECONDS = 0.2
RETRY_SECONDS = 1


def start_cloud(layout: Layout, provider: str) -> Callable[[], Description]:
    """Start the cloud on this namespace's own 127.0.0.1, and return the function that reads it."""
    reader = importlib.import_module(f"tests.sandbox.boot.readers.{provider}")
    if provider == "openstack":
        lab = Lab(layout.folder / "openstack")
        lab.start()
        write_env(layout.state, provider, lab.variables())
        return reader.Reader(lab.state).read

    from tests.sandbox.serving import Served

    simulator = reader.Simulator()
    variables = simulator.environment(Served(simulator).url)
    add_dns_zone(provider, variables)
    write_env(layout.state, provider, variables)
    return lambda: reader.read(simulator)


def watch(layout: Layout, world: World, read: Callable[[], Description]) -> None:
    last_error = ""
    while True:
        began = time.time_ns()
        try:
            world.match(read())
        except Exception as error:
            message = f"{error}\n" if isinstance(error, LabError) else traceback.format_exc()
            if message != last_error:
                logging.error(message)
                layout.watcher_error.write_text(last_error := message)
            time.sleep(RETRY_SECONDS)
            continue
        last_error = ""
        layout.watcher_error.unlink(missing_ok=True)
        os.utime(layout.matched, ns=(began, began))
        time.sleep(POLL_SECONDS)


def main(folder: str, provider: str) -> None:
    layout = Layout(Path(folder))
    if not (layout.namespace.exists() and layout.namespace.samefile("/proc/self/ns/net")):
        sys.exit("The watcher changes the network that it runs in. Start it with `make sandbox BOOT=1`.")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    os.umask(0o022)
    # The sandbox's cgroups are under those of the caller, so the caller's limits still hold.
    cgroup = Cgroup.of_this_process().child(layout.name).create()
    (cgroup.counted()[0] / "cgroup.procs").write_text(str(os.getpid()))
    with layout.watcher_lock.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        world = World(layout, cgroup)
        read = start_cloud(layout, provider)
        world.mirror.wait()
        layout.matched.touch()
        watch(layout, world, read)


if __name__ == "__main__":
    main(*sys.argv[1:])
