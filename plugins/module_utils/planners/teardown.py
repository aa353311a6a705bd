"""The whole of a teardown."""

from __future__ import annotations

from ..core.account import Account
from ..core.errors import CloudError
from ..core.plan import Plan
from ..inputs.cleanup_options import TeardownOptions
from .removal import Removal


def check_confirmation(want: TeardownOptions) -> None:
    if want.confirm != want.cluster:
        cause = f"the confirmation is {want.confirm!r}" if want.confirm else "its teardown is not confirmed"
        remedy = f"Repeat its name: -e slipway_confirm={want.cluster} (the option confirm, for the module)"
        raise CloudError(f"Cluster {want.cluster!r}", cause, remedy)


def plan_teardown(account: Account, want: TeardownOptions) -> Plan:
    plan = Plan()
    Removal(plan, account, want.cluster, want.keep).everything()
    return plan
