"""Have a fork server run one of Ansible's commands: client.py FOLDER PROGRAM ARGUMENT...

This starts once for every command, so it imports as little as it can.
"""

import fcntl
import marshal
import os
import socket
import sys
import zlib

# Ansible, Python and the SDKs read these variables on import, so each combination of values needs its own server.
READ_ON_IMPORT = ("ANSIBLE_", "PYTHON", "LANG", "LC_", "LD_", "TMPDIR", "KUBECONFIG", "QUICK_START_PROVIDER")
# ansible-runner gives every job another value, and the cache plugin reads it only when the job runs.
READ_LATER = ("ANSIBLE_CACHE_PLUGIN_CONNECTION",)


def server_name():
    """Return a name that is the same for all commands that can share a server."""
    names = sorted(name for name in os.environ if name.startswith(READ_ON_IMPORT) and name not in READ_LATER)
    settings = [(name, os.environ[name]) for name in names]
    if "ANSIBLE_CONFIG" not in os.environ or os.environ.get("QUICK_START_PROVIDER") == "openstack":
        # The search paths for ansible.cfg and clouds.yaml are fixed on import.
        settings.append((os.getcwd(), os.environ.get("HOME"), os.environ.get("XDG_CONFIG_HOME")))
    return f"{zlib.crc32(repr(settings).encode()):08x}"


def start_server(path):
    """Start a server on a socket that already listens, so that clients can connect while it imports."""
    import subprocess

    server = os.path.join(os.path.dirname(__file__), "server.py")
    with socket.socket(socket.AF_UNIX) as listener, open(f"{path}.log", "w") as log:
        listener.bind(path)
        listener.listen()
        command = [sys.executable, "-P", server, str(listener.fileno())]
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        subprocess.run(command, pass_fds=[listener.fileno()], start_new_session=True, check=True, **streams)


def run_on_server(path, arguments):
    """Return the command's exit status."""
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(path):
            start_server(path)
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(path)
            socket.send_fds(connection, [b"."], [0, 1, 2])
            connection.sendall(marshal.dumps((arguments, dict(os.environ), os.getcwd())))
            return int(connection.recv(16))
    except (OSError, ValueError):
        with open(f"{path}.log") as log:
            return f"The fork server failed:\n{log.read()}"


def main():
    folder, program, *arguments = sys.argv[1:]
    arguments.insert(0, os.path.join(os.path.dirname(sys.executable), program))
    if "PYTHONPATH" in os.environ:  # the test changes what can be imported
        os.execv(arguments[0], arguments)
    sys.exit(run_on_server(os.path.join(folder, server_name()), arguments))


if __name__ == "__main__":
    main()
