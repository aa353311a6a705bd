"""python -m tests.live PROVIDER: the contract, on the account that the environment's credentials lead to."""

import argparse
import signal
import sys
import tempfile
import traceback
from contextlib import ExitStack
from pathlib import Path

from tests.live import contract
from tests.live.accounts import ACCOUNTS, READ_ERRORS, Unusable
from tests.live.life_cycle import LifeCycle, read_example, say
from tests.live.own import Failed
from tests.live.with_kubernetes import POD_IMAGE, UPGRADE_FROM, WithKubernetes

INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def options():
    parser = argparse.ArgumentParser(prog="python -m tests.live", description=__doc__)
    parser.add_argument("provider", choices=ACCOUNTS)
    parser.add_argument("--region", help="by default that of examples/PROVIDER.yml; on OpenStack, of your credentials")
    parser.add_argument("--size", help="of all servers; by default one from the example")
    parser.add_argument("--image", help="by default the example's")
    parser.add_argument("--external", help="OpenStack's external network, if it has several")
    parser.add_argument("--dns-zone", help="one of the account's, in which to make and remove a few records")
    parser.add_argument("--only", default="", help="instead of everything, the tests that match, as with pytest -k")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    group = parser.add_argument_group("Kubernetes")
    group.add_argument("--kubernetes", action="store_true", help="instead of the contract, test a Kubernetes cluster")
    group.add_argument("--allowed-cidr", default="", help="the range from which this machine reaches the servers")
    group.add_argument("--settings", help="a YAML file with more keys for slipway_kubernetes")
    group.add_argument("--upgrade-from", help=f"the version that is installed first; by default {UPGRADE_FROM}")
    group.add_argument("--pod-image", help=f"an image with busybox; by default {POD_IMAGE}")
    given = parser.parse_args()
    if given.kubernetes and (given.only or given.dns_zone):
        parser.error("ONLY and DNS_ZONE are for the tests without Kubernetes. Leave them out, or KUBERNETES=1.")
    if not given.kubernetes and (given.allowed_cidr or given.settings or given.upgrade_from or given.pod_image):
        parser.error("ALLOWED_CIDR, SETTINGS, UPGRADE_FROM and POD_IMAGE need KUBERNETES=1.")
    example = read_example(given.provider)
    given.region = given.region or (None if given.provider == "openstack" else example["slipway_region"])
    role = "control_plane" if given.kubernetes else "worker"  # a worker's size can be too small for kubeadm
    model = next(one for one in example["slipway_groups"] if one["role"] == role)
    given.size, given.image = given.size or model["size"], given.image or model["image"]
    return given


def is_agreed():
    try:
        return input("Type yes to go on: ").strip().lower() == "yes"
    except EOFError:
        return False


def on_interrupts(handler):
    for number in INTERRUPTS:
        signal.signal(number, handler)


def interrupt_once(_number, _frame):
    on_interrupts(signal.SIG_IGN)
    raise KeyboardInterrupt


def problem_of(step):
    """What went wrong, or None."""
    try:
        step()
    except KeyboardInterrupt:
        return "Interrupted"
    except (Failed, AssertionError, *READ_ERRORS) as error:
        return str(error)
    except Exception:
        return traceback.format_exc()
    return None


def announce(life, given):
    cloud = life.cloud
    say(f"Planning the cluster {life.name} on {cloud.provider} {cloud.region or ''}".rstrip())
    say("\n".join(life.plan()))
    if given.kubernetes:
        say("\n".join(life.announcement()))
    else:
        most = " and ".join(f"{count} {what}" for what, count in contract.MOST.items())
        work = "runs" if given.only else "builds the above with one more worker, removes it, and runs"
        say(f"At your cost, this {work}")
        say(f"the contract's tests. Each builds up to {most} like those above, and removes them.")
    if cloud.dns_zone:
        say(f"One makes and removes records in {cloud.dns_zone}.")
    say(f"Names begin with {cloud.prefix}. If this process is killed, audit.yml shows how to remove its clusters.")


def live(life, given):
    def exercise():
        if not given.only:
            life.exercise()
        if not given.kubernetes:
            contract.check(life.cloud, given.only)

    try:
        problems = [problem_of(exercise)]
        if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # a module that is interrupted only fails its test
            problems = ["Interrupted"]
        on_interrupts(signal.SIG_IGN)
    except KeyboardInterrupt:
        problems = ["Interrupted"]
    say("Removing whatever is left. This cannot be interrupted")
    problems.append(problem_of(life.cloud.restore))
    say("The teardown did not end well." if problems[-1] else "The account holds what it held before.")
    return [problem for problem in problems if problem]


def main():
    given = options()
    on_interrupts(interrupt_once)
    with tempfile.TemporaryDirectory(prefix="slipway-live-") as folder, ExitStack() as cleanup:
        try:
            cloud = ACCOUNTS[given.provider](Path(folder), cleanup, given)
            life = WithKubernetes(cloud, given) if given.kubernetes else LifeCycle(cloud)
            announce(life, given)
            if not given.yes and not is_agreed():
                sys.exit("\nNothing was created. Answer yes, or give YES=1.")
        except (Unusable, Failed, *READ_ERRORS) as error:
            sys.exit(f"{error}\nNothing was created. REGION, SIZE, IMAGE and EXTERNAL choose what is used.")
        except KeyboardInterrupt:
            sys.exit("\nNothing was created.")
        if problems := live(life, given):
            sys.exit("\n".join(f"FAILED: {problem}" for problem in problems))
    say("PASSED")


if __name__ == "__main__":
    main()
