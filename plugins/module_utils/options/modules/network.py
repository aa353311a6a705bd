"""The options of the network module."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..cluster_file import NetworkSpec
from ..sections import key


@dataclass(frozen=True)
class NetworkOptions(NetworkSpec):
    cluster: str = key(values.cluster_name, "", required=True)
    state: str = key(values.text, "present")
