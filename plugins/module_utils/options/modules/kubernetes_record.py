"""The options of the kubernetes_record module."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..sections import key


@dataclass(frozen=True)
class RecordOptions:
    cluster: str = key(values.cluster_name, "", required=True)
    state: str = key(values.choice("present", "absent"), "present")
