"""python -m tests.live PROVIDER: a cluster's life on the account that the environment's credentials lead to."""

import argparse
import signal
import sys
import tempfile
import traceback
from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.live.accounts import ACCOUNTS, READ_ERRORS, Unusable
from tests.live.life_cycle import Failed, LifeCycle, say
from tests.support.commands import ROOT

INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def options():
    parser = argparse.ArgumentParser(prog="python -m tests.live", description=__doc__)
    parser.add_argument("provider", choices=ACCOUNTS)
    parser.add_argument("--region", help="by default that of examples/PROVIDER.yml; on OpenStack, of your credentials")
    parser.add_argument("--size", help="of all servers; by default that of the example's workers")
    parser.add_argument("--image", help="by default that of the example's workers")
    parser.add_argument("--external", help="OpenStack's external network, if it has several")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    given = parser.parse_args()
    example = yaml.safe_load((ROOT / "examples" / f"{given.provider}.yml").read_text())
    given.region = given.region or (None if given.provider == "openstack" else example["slipway_region"])
    given.size = given.size or example["slipway_groups"][-1]["size"]
    given.image = given.image or example["slipway_groups"][-1]["image"]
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


def live(life):
    try:
        problems = [problem_of(life.exercise)]
        on_interrupts(signal.SIG_IGN)
    except KeyboardInterrupt:
        problems = ["Interrupted"]
    problems.append(problem_of(life.tear_down))
    say("The teardown did not end well." if problems[-1] else "The account holds what it held before.")
    return [problem for problem in problems if problem]


def main():
    given = options()
    on_interrupts(interrupt_once)
    with tempfile.TemporaryDirectory(prefix="slipway-live-") as folder, ExitStack() as cleanup:
        try:
            cloud = ACCOUNTS[given.provider](Path(folder), cleanup, given.region, given.size, given.image)
            life = LifeCycle(cloud, given.external)
            say(f"Planning the cluster {life.name} on {given.provider} {cloud.region or ''}".rstrip())
            say("\n".join(life.plan()))
            say("This creates the above and two more workers, at your cost, and then removes them all.")
            say(f"If this process is killed, remove them with: {life.removal_command}")
            if not given.yes and not is_agreed():
                sys.exit("\nNothing was created. Answer yes, or give YES=1.")
        except (Unusable, Failed, *READ_ERRORS) as error:
            sys.exit(f"{error}\nNothing was created. REGION, SIZE, IMAGE and EXTERNAL choose what is used.")
        except KeyboardInterrupt:
            sys.exit("\nNothing was created.")
        if problems := live(life):
            sys.exit("\n".join(f"FAILED: {problem}" for problem in problems))
    say("PASSED")


if __name__ == "__main__":
    main()
