"""Start or stop a local cloud: python -m tests.sandbox start PROVIDER | stop."""

import argparse
import fcntl
import importlib
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.sandbox.credentials import PREFIXES, PROVIDERS
from tests.sandbox.lab import Lab, LabError

ROOT = Path(__file__).resolve().parents[2]
START_TIMEOUT_SECONDS = 60


def write_env(folder, provider, variables):
    """Write the file to source. It first drops the shell's own credentials, so that none leads to the real cloud."""
    lines = [
        f"for name in $(env | grep -Eo '^({'|'.join(PREFIXES[provider])})[A-Za-z0-9_]*'); do unset \"$name\"; done",
        "unset name",
        f'export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"',
        'export no_proxy="127.0.0.1${no_proxy:+,$no_proxy}"',
        *(f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()),
        f"export SLIPWAY_PROVIDER={provider}",
    ]
    draft = folder / "env.draft"
    draft.write_text("\n".join(lines) + "\n")
    draft.replace(folder / "env")


def serve(folder, provider):
    """Run a simulator until it is told to stop. The lock on the pid file shows that the pid is still ours."""
    from tests.sandbox.serving import Served

    simulator = importlib.import_module(f"tests.sandbox.{provider}").Simulator()
    with (folder / "simulator.pid").open("w") as pid_file, Served(simulator) as served:
        fcntl.flock(pid_file, fcntl.LOCK_EX)
        print(os.getpid(), file=pid_file, flush=True)
        write_env(folder, provider, simulator.environment(served.url))
        signal.pause()


def start_simulator(folder, provider):
    log = folder / "simulator.log"
    command = [sys.executable, "-m", "tests.sandbox", "--folder", folder, "serve", provider]
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while not (folder / "env").exists():
        if process.poll() is not None or time.monotonic() > deadline:
            process.kill()
            sys.exit(f"The {provider} simulator did not start:\n{log.read_text()}")
        time.sleep(0.05)


def stop_simulator(pid_path):
    with pid_path.open() as pid_file:
        try:
            fcntl.flock(pid_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.kill(int(pid_file.read()), signal.SIGTERM)
            fcntl.flock(pid_file, fcntl.LOCK_EX)
    pid_path.unlink()


def start(folder, provider):
    stop(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if provider == "openstack":
        lab = Lab(folder / "openstack")
        print("Starting OpenStack, which takes a minute or two.", flush=True)
        lab.start()
        write_env(folder, provider, {"OS_CLIENT_CONFIG_FILE": lab.clouds_file, "OS_CLOUD": "demo"})
    else:
        start_simulator(folder, provider)
    print(f"The local {provider} cloud is running. To use it: . {shlex.quote(str(folder / 'env'))}")


def stop(folder):
    (folder / "env").unlink(missing_ok=True)
    if (folder / "simulator.pid").exists():
        stop_simulator(folder / "simulator.pid")
    if (folder / "openstack").exists():
        Lab(folder / "openstack").stop()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.sandbox", description="Start or stop a local cloud.")
    parser.add_argument("--folder", type=Path, default=ROOT / ".sandbox", help="holds the state and the file `env`")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("start", help="start an empty cloud").add_argument("provider", choices=PROVIDERS)
    commands.add_parser("serve", help="run a simulator in the foreground").add_argument(
        "provider", choices=[provider for provider in PROVIDERS if provider != "openstack"]
    )
    commands.add_parser("stop", help="stop the cloud, if one is running")
    options = vars(parser.parse_args())
    command = {"start": start, "serve": serve, "stop": stop}[options.pop("command")]
    try:
        command(options.pop("folder").resolve(), **options)
    except LabError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
