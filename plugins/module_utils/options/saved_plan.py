"""Reads and writes a plan that is saved for approval.

The format is stored data, so later releases must still read it. docs/reference/saved-plan.md describes it.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..model.errors import CloudError
from ..model.place import Place
from . import values

FORMAT, VERSION = "slipway.cloud/plan", 1
MAX_BYTES = 16 * 2**20
DELETE, OPEN, REPLACE = "delete", "open", "replace"
_SAVE_AGAIN = "Save one with --check and slipway_save_plan"


@dataclass(frozen=True)
class DangerousChange:
    """One dangerous change that a plan lists. A deletion is matched by id, and newly allowed access by name."""

    action: str  # DELETE, OPEN or REPLACE
    kind: str
    name: str
    id: str = ""
    service: str = ""
    source: str = ""

    def as_data(self) -> dict[str, str]:
        return {key: str(value) for key, value in asdict(self).items() if value or key == "name"}


@dataclass(frozen=True)
class SavedPlan:
    """The dangerous changes that are approved for one cluster in one account and region."""

    goal: str
    cluster: str
    place: Place
    dangerous: tuple[DangerousChange, ...]
    kept_ids: tuple[str, ...] = ()
    new_load_balancers: tuple[str, ...] = ()  # the names of those that the plan creates
    # True only between the tasks of one run, and never in a file.
    is_from_this_run: bool = False
    # Whether a teardown may also delete what the CCM and the CSI driver have created since the plan.
    allows_new_leftovers: bool = False

    def as_data(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "format": FORMAT,
            "version": VERSION,
            "goal": self.goal,
            "cluster": self.cluster,
            "provider": self.place.provider,
            "region": self.place.region,
            "account": self.place.account_id,
            "dangerous": [listed_change.as_data() for listed_change in self.dangerous],
        }
        if self.is_from_this_run:
            data["this_run"] = {
                "allows_new_leftovers": self.allows_new_leftovers,
                "kept_ids": list(self.kept_ids),
                "new_load_balancers": list(self.new_load_balancers),
            }
        return data


def read_saved_plan(key: str, given: Any) -> SavedPlan | None:
    """Read a saved plan from a path, JSON text or a mapping. Return None if the value is empty.

    No message quotes the content, because the path may name another file by mistake.
    """
    if values.is_empty(given):
        return None
    data = _parsed(key, given) if isinstance(given, str) else given
    if not isinstance(data, Mapping) or data.get("format") != FORMAT:
        raise CloudError(key, "it is not a saved plan", _SAVE_AGAIN)
    if data.get("version") != VERSION:
        cause = f"the plan has version {values.shown(data.get('version'))}, and this release reads version {VERSION}"
        raise CloudError(key, cause, "Upgrade slipway.cloud, or save the plan again with this release")
    try:
        this_run = data.get("this_run") or {}
        return SavedPlan(
            goal=str(data["goal"]),
            cluster=str(data["cluster"]),
            place=Place(str(data["provider"]), str(data["region"]), str(data["account"])),
            dangerous=tuple(map(_dangerous_change, data["dangerous"])),
            kept_ids=tuple(map(str, this_run.get("kept_ids", ()))),
            new_load_balancers=tuple(map(str, this_run.get("new_load_balancers", ()))),
            is_from_this_run=bool(this_run),
            allows_new_leftovers=this_run.get("allows_new_leftovers") is True,
        )
    except (KeyError, TypeError, AttributeError):
        raise CloudError(key, "a part of the saved plan is missing or damaged", _SAVE_AGAIN) from None


def overwrite_problem(key: str, path: str) -> CloudError | None:
    """Return an error if the path holds a file that is not a saved plan, such as a cluster file named by mistake."""
    if not Path(path).expanduser().is_file():
        return None
    content = _file_content(key, path)
    if content.strip() and FORMAT.encode() not in content:
        return CloudError(key, f"{path!r} exists and is not a saved plan", "Give another path, or delete that file")
    return None


def _dangerous_change(entry: Mapping[str, Any]) -> DangerousChange:
    required = (str(entry[key]) for key in ("action", "kind", "name"))
    return DangerousChange(*required, *(str(entry.get(key, "")) for key in ("id", "service", "source")))


def _parsed(key: str, given: str) -> Any:
    text = given.removeprefix("\ufeff").strip()
    content: str | bytes = text if text.startswith(("{", "[")) or "\n" in text else _file_content(key, text)
    if len(content) > MAX_BYTES:
        raise CloudError(key, f"it is larger than {MAX_BYTES // 2**20} MB, so it is not a saved plan", _SAVE_AGAIN)
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        raise CloudError(key, "it is not JSON, or it was cut short", _SAVE_AGAIN) from None


def _file_content(key: str, path: str) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except (OSError, ValueError, RuntimeError) as error:
        cause = f"the file {values.shown(path)} cannot be read ({getattr(error, 'strerror', None) or error})"
        raise CloudError(key, cause, "Check the path") from None
