"""Start or stop a local cloud: python -m tests.sandbox start PROVIDER [--boot | --profile NAME] | stop."""

import argparse
import fcntl
import importlib
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.sandbox.boot.sandbox import Sandbox
from tests.sandbox.credentials import PROVIDERS, write_env
from tests.sandbox.dns_zone import add_dns_zone
from tests.sandbox.lab import Lab, LabError
from tests.support import profiles

ROOT = Path(__file__).resolve().parents[2]
START_TIMEOUT_SECONDS = 60


def serve(folder, provider, profile):
    """Run a simulator, or a profile's proxy, until it is told to stop.

    The lock on the pid file shows that the pid is still ours.
    """
    with (folder / "simulator.pid").open("w") as pid_file, ExitStack() as cleanup:
        fcntl.flock(pid_file, fcntl.LOCK_EX)
        print(os.getpid(), file=pid_file, flush=True)
        variables = open_account(folder, profile, cleanup) if profile else open_simulator(provider, cleanup)
        write_env(folder, provider, variables)
        signal.pause()


def open_simulator(provider, cleanup):
    """Serve a simulator, and return the variables that lead to it."""
    from tests.sandbox.serving import Served

    simulator = importlib.import_module(f"tests.sandbox.{provider}").Simulator()
    variables = simulator.environment(cleanup.enter_context(Served(simulator)).url)
    add_dns_zone(provider, variables)
    return variables


def open_account(folder, name, cleanup):
    """Put an account of the running lab behind a profile's proxy. Write its cluster file, and return its variables."""
    from tests.support.openstack import OpenStack

    cloud, profile = OpenStack(folder, cleanup, Lab(folder / "openstack")), profiles.load(name)
    profile.apply(cloud)
    (folder / "cluster.yml").write_text(yaml.safe_dump(profile.cluster_file(cloud), sort_keys=False))
    # The SDK would otherwise read the user's own files, whose settings are for real clouds.
    no_clouds = folder / "no-clouds.yaml"
    no_clouds.write_text("clouds: {}\n")
    return {**cloud.env, "OS_CLIENT_CONFIG_FILE": no_clouds, "OS_CLIENT_SECURE_FILE": no_clouds}


def start_simulator(folder, provider, profile=None):
    log = folder / "simulator.log"
    command = [sys.executable, "-m", "tests.sandbox", "--folder", folder, "serve", provider]
    command += ["--profile", profile] if profile else []
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while not (folder / "env").exists():
        if process.poll() is not None or time.monotonic() > deadline:
            process.kill()
            sys.exit(f"The {profile or provider} simulator did not start:\n{log.read_text()}")
        time.sleep(0.05)


def stop_simulator(pid_path):
    with pid_path.open() as pid_file:
        try:
            fcntl.flock(pid_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.kill(int(pid_file.read()), signal.SIGTERM)
            fcntl.flock(pid_file, fcntl.LOCK_EX)
    pid_path.unlink()


def start(folder, provider, boot, profile):
    stop(folder)
    if provider == "openstack":
        print("Starting OpenStack, which takes a minute or two.", flush=True)
    if boot:
        sandbox = Sandbox(folder).start(provider)
        example = sandbox.command("ansible-playbook", "provision.yml", "-e", f"@{sandbox.cluster_file}")
        print(f"The local {provider} cloud is running, and its servers boot. To use it: {shlex.join(example)}")
        return
    folder.mkdir(parents=True, exist_ok=True)
    if provider == "openstack":
        lab = Lab(folder / "openstack")
        lab.start()
        if profile:
            start_simulator(folder, provider, profile)
        else:
            write_env(folder, provider, lab.variables())
    else:
        start_simulator(folder, provider)
    print(f"The local {provider} cloud is running. To use it: . {shlex.quote(str(folder / 'env'))}")
    if profile:
        example = shlex.join(["ansible-playbook", "provision.yml", "-e", f"@{folder / 'cluster.yml'}"])
        print(f"It has the profile {profile}. To build a cluster that works there: {example}")


def stop(folder):
    Sandbox(folder).stop()
    (folder / "env").unlink(missing_ok=True)
    if (folder / "simulator.pid").exists():
        stop_simulator(folder / "simulator.pid")
    if (folder / "openstack").exists():
        Lab(folder / "openstack").stop()


def console(folder, server, words):
    sys.exit(subprocess.call(Sandbox(folder).console_command(server, *(words or ["bash"]))))


def strays(folder):
    for address, port in Sandbox(folder).strays():
        print(f"{address}:{port}")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.sandbox", description="Start or stop a local cloud.")
    parser.add_argument("--folder", type=Path, default=ROOT / ".sandbox", help="holds the state and the file `env`")
    commands = parser.add_subparsers(dest="command", required=True)
    starting = commands.add_parser("start", help="start an empty cloud")
    starting.add_argument("provider", choices=PROVIDERS)
    starting.add_argument("--boot", action="store_true", help="boot its servers in a sealed network; needs root")
    serving = commands.add_parser("serve", help="run a simulator, or a profile's proxy, in the foreground")
    serving.add_argument("provider", choices=PROVIDERS)
    for subparser in (starting, serving):
        subparser.add_argument(
            "--profile",
            type=lambda name: name.replace("_", "-"),
            choices=[name.replace("_", "-") for name in profiles.NAMES],
            help="make OpenStack behave like this kind of cloud",
        )
    commands.add_parser("stop", help="stop the cloud, if one is running")
    on_server = commands.add_parser("console", help="run a command as root on a server that has booted")
    on_server.add_argument("server", help="its name or its id")
    on_server.add_argument("words", nargs=argparse.REMAINDER, metavar="command")
    commands.add_parser("strays", help="list the unknown addresses that booted servers have sent packets to")
    options = vars(parser.parse_args())
    if options.get("profile") and (options["provider"] != "openstack" or options.get("boot")):
        parser.error("a profile needs the provider openstack, and its servers cannot boot")
    if options["command"] == "serve" and options["provider"] == "openstack" and not options["profile"]:
        parser.error("OpenStack has no simulator. Use start, or give --profile")
    command = {"start": start, "serve": serve, "stop": stop, "console": console, "strays": strays}[
        options.pop("command")
    ]
    try:
        command(options.pop("folder").resolve(), **options)
    except LabError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
