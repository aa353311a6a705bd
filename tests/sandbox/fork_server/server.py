"""Import Ansible, the collection and one SDK, then fork a process for each command that client.py sends."""

import atexit
import gc
import importlib
import importlib.util
import marshal
import os
import signal
import socket
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[3]
ENTRY_POINTS = {
    "ansible": "ansible.cli.adhoc",
    "ansible-inventory": "ansible.cli.inventory",
    "ansible-playbook": "ansible.cli.playbook",
}
BUILT_IN_PLUGINS = {  # those that nearly every run loads
    "action": ("assert", "debug", "fail", "include_vars", "normal", "set_fact", "set_stats", "validate_argument_spec"),
    "become": ("sudo",),
    "cache": ("memory",),
    "callback": ("default", "junit", "minimal"),
    "connection": ("local", "ssh"),
    "inventory": ("auto", "host_list", "ini", "script", "toml", "yaml"),
    "shell": ("sh",),
    "strategy": ("free", "linear"),
}
LIBRARIES = ("kubernetes.client", "kubernetes.config", "multiprocessing.popen_fork", "multiprocessing.synchronize")


def preload():
    """Do the work that is the same for all commands with these environment variables."""
    gc.disable()
    for name in (*ENTRY_POINTS.values(), *LIBRARIES):
        importlib.import_module(name)

    import ansible.cli
    from ansible.plugins import loader
    from ansible.utils.path import cleanup_tmp_file

    atexit.unregister(cleanup_tmp_file)  # or the first command would delete the temporary folder of all
    loader.init_plugin_loader()
    ansible.cli.init_plugin_loader = lambda _paths: None  # a second call would print a warning
    for kind, names in BUILT_IN_PLUGINS.items():
        for name in names:
            getattr(loader, f"{kind}_loader").get(name, class_only=True)
    loader.vars_loader.get("host_group_vars")

    spec = importlib.util.spec_from_file_location("quick_start", ROOT / "tests/support/callbacks/quick_start.py")
    quick_start = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(quick_start)
    quick_start.prepare()
    for folder in ("modules", "action", "filter"):
        quick_start.import_folder(folder)
    gc.collect()


def run_command(arguments, environment, folder, streams):
    """Turn this process into the command. It never returns."""
    from ansible import constants

    status = 1
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        sys.argv = arguments
        constants.DEFAULT_LOCAL_TMP = tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP)
        sys.modules[ENTRY_POINTS[Path(arguments[0]).name]].main()
    except SystemExit as stop:
        status = int(stop.code or 0)
    except BaseException:
        traceback.print_exc()
    finally:
        # Python's usual way to end also frees every object, which is slow in a forked process.
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def kill_when_client_ends(connection, command):
    with suppress(OSError):
        connection.recv(1)
    with suppress(psutil.NoSuchProcess):
        command.suspend()
        for process in [*command.children(recursive=True), command]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def supervise(connection):
    """Run the client's command in a child process, and send back its exit status."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _byte, streams, _flags, _address = socket.recv_fds(connection, 1, 3)
    with connection.makefile("rb") as request:
        arguments, environment, folder = marshal.load(request)
    if not (pid := os.fork()):
        connection.close()
        run_command(arguments, environment, folder, streams)
    for stream in streams:
        os.close(stream)
    threading.Thread(target=kill_when_client_ends, args=(connection, psutil.Process(pid)), daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    connection.sendall(b"%d" % (status if status >= 0 else 128 - status))


def serve(listener):
    """Accept commands until the socket's file is deleted or pytest ends."""
    path, pytest = listener.getsockname(), int(os.environ["QUICK_START_OWNER"])
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener.settimeout(2)
    while os.path.exists(path) and psutil.pid_exists(pytest):
        try:
            connection, _address = listener.accept()
        except TimeoutError:
            continue
        if not os.fork():
            try:
                listener.close()
                supervise(connection)
            except Exception:
                traceback.print_exc()
            finally:
                sys.stderr.flush()
                os._exit(0)
        connection.close()


if __name__ == "__main__":
    if os.fork():  # a test that kills its command with all descendants must not reach the server
        os._exit(0)
    preload()
    serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
