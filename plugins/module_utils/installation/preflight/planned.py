"""What the checks before an installation know: the cluster file, and the cloud as it will be after the plan."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from ...cluster import gateways, membership
from ...cluster.membership import Member
from ...engine.placeholders import is_placeholder
from ...model.errors import CloudError, some
from ...model.resources import Role, Subnet
from ...options.cluster_file import ClusterFile
from ...options.groups import GroupSpec
from ...options.kubernetes import KubernetesSpec
from ...resources.instance_group.member.context import MemberContext


class PlannedCluster:
    """A cluster on which Kubernetes is to be installed. `context` has the state after the plan's changes."""

    def __init__(self, context: MemberContext, file: ClusterFile, spec: KubernetesSpec, is_recorded: bool) -> None:
        self.file, self.spec, self.is_recorded = file, spec, is_recorded
        self.state, self.plan, self.context = context.state, context.plan, context
        groups = gateways.without_bastion_servers(self.state, file.cluster, file.groups)
        self.groups = [group.with_defaults() for group in groups if group.name and group.wanted_count]
        self.node_groups = [group for group in self.groups if group.role is not Role.BASTION]
        self.private_groups = [group for group in self.node_groups if not context.is_public(group)]

    @cached_property
    def subnet(self) -> Subnet | None:
        """None if the network could not be planned. The plan then has that error already."""
        with suppress(CloudError):
            return self.context.subnet
        return None

    @cached_property
    def members(self) -> list[Member]:
        return [member for member in membership.members(self.state, self.file.cluster) if member.is_counted]

    def gets_servers(self, group: GroupSpec) -> bool:
        """Return whether the group gets a new server. A group that could not be planned has no members at all."""
        members = [member for member in self.members if member.group == group.name]
        return not members or any(map(is_new, members))


def is_new(member: Member) -> bool:
    """Return whether the server is only planned, or has never booted."""
    return is_placeholder(member.server.id) or not member.server.has_run


def groups_subject(groups: Iterable[GroupSpec]) -> str:
    """Return the subject of an error about one or more groups."""
    names = [repr(group.name) for group in groups]
    return f"{'Group' if len(names) == 1 else 'Groups'} {some(names)}"
