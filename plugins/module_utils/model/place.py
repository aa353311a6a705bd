"""Where a task acts: the cloud, the region, and the project or account."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Place:
    """The provider, region and project that a connection leads to. A saved plan is valid for one place only."""

    provider: str
    region: str
    account_id: str  # empty where the credentials may not read it
    account_name: str = field(default="", compare=False)
    account_word: str = field(default="project", compare=False)  # what this cloud calls it

    def __str__(self) -> str:
        account = f"{self.account_name} ({self.account_id})" if self.account_name else self.account_id
        region = f", region {self.region}" if self.region else ""
        return f"{self.provider}{region}, {self.account_word} {account or 'unknown'}"

    def heading(self, cluster: str) -> str:
        """Return the first line of a plan or a report."""
        return f"Cluster {cluster} on {self}" if cluster else f"On {self}"


@dataclass(frozen=True)
class Locator:
    """Tells which place a connection leads to, and which options did not choose it.

    The place is read on demand, because that costs a request on some clouds.
    """

    read_place: Callable[[], Place]
    # The options that would have chosen the account or the region, had they been given. The environment or a
    # configuration file chose instead. A key inside an option is written like auth.project_name.
    defaulted_options: frozenset[str]
