"""python -m tests.live PROVIDER: the contract, on the account that the environment's credentials lead to."""

import argparse
import signal
import sys
import tempfile
import traceback
from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.live import contract
from tests.live.accounts import ACCOUNTS, READ_ERRORS, Unusable
from tests.live.life_cycle import LifeCycle, say
from tests.live.own import Failed
from tests.support.commands import ROOT

INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def options():
    parser = argparse.ArgumentParser(prog="python -m tests.live", description=__doc__)
    parser.add_argument("provider", choices=ACCOUNTS)
    parser.add_argument("--region", help="by default that of examples/PROVIDER.yml; on OpenStack, of your credentials")
    parser.add_argument("--size", help="of all servers; by default that of the example's workers")
    parser.add_argument("--image", help="by default that of the example's workers")
    parser.add_argument("--external", help="OpenStack's external network, if it has several")
    parser.add_argument("--dns-zone", help="one of the account's, in which to make and remove a few records")
    parser.add_argument("--only", default="", help="instead of everything, the tests that match, as with pytest -k")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    given = parser.parse_args()
    example = yaml.safe_load((ROOT / "examples" / f"{given.provider}.yml").read_text())
    given.region = given.region or (None if given.provider == "openstack" else example["slipway_region"])
    workers = next(group for group in example["slipway_groups"] if group["role"] == "worker")
    given.size, given.image = given.size or workers["size"], given.image or workers["image"]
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


def announce(life, only):
    cloud = life.cloud
    say(f"Planning the cluster {life.name} on {cloud.provider} {cloud.region or ''}".rstrip())
    say("\n".join(life.plan()))
    most = " and ".join(f"{count} {what}" for what, count in contract.MOST.items())
    say("At your cost, this " + ("runs" if only else "builds the above with one more worker, removes it, and runs"))
    say(f"the contract's tests. Each builds up to {most} like those above, and removes them.")
    if cloud.dns_zone:
        say(f"One makes and removes records in {cloud.dns_zone}.")
    say(f"Names begin with {cloud.prefix}. If this process is killed, audit.yml shows how to remove its clusters.")


def live(life, only):
    def exercise():
        if not only:
            life.exercise()
        contract.check(life.cloud, only)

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
            life = LifeCycle(ACCOUNTS[given.provider](Path(folder), cleanup, given))
            announce(life, given.only)
            if not given.yes and not is_agreed():
                sys.exit("\nNothing was created. Answer yes, or give YES=1.")
        except (Unusable, Failed, *READ_ERRORS) as error:
            sys.exit(f"{error}\nNothing was created. REGION, SIZE, IMAGE and EXTERNAL choose what is used.")
        except KeyboardInterrupt:
            sys.exit("\nNothing was created.")
        if problems := live(life, given.only):
            sys.exit("\n".join(f"FAILED: {problem}" for problem in problems))
    say("PASSED")


if __name__ == "__main__":
    main()
