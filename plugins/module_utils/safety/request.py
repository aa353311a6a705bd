"""Holds what the check for dangerous changes needs to know about the user's request."""

from __future__ import annotations

from dataclasses import dataclass

from ..options.cluster_file import ApiSpec
from ..options.empty_keys import EmptyKey
from ..options.modules.instance_group import InstanceGroupOptions
from ..options.saved_plan import SavedPlan


@dataclass(frozen=True)
class UserRequest:
    """What the user asked for. A module fills it in with `ModuleRun.update_request`."""

    cluster: str = ""
    goal: str = ""  # the playbook, if this run plans all of its steps at once
    empty_keys: tuple[EmptyKey, ...] = ()
    approved: SavedPlan | None = None
    keep: tuple[str, ...] = ()
    kubernetes_name: str | None = None

    # How to recognise the API, and the cluster's own addresses.
    api_port: int = ApiSpec.port
    network: str | None = None
    subnet: str | None = None

    groups: InstanceGroupOptions | None = None  # for a run that scales, prunes or rolls groups
    is_roll: bool = False
    is_removal: bool = False  # teardown, or a module that does a part of it
    # What the cluster file says. None leaves the protection as the cloud records it.
    protected: bool | None = None
    prefix: str = ""  # slipway_ for a cluster file, whose keys are otherwise named like the modules' options

    def key(self, name: str) -> str:
        """Return the name of an option as the user writes it."""
        return self.prefix + name
