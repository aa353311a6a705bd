"""What a cluster's Nodes say of its members, and whether some can be spared. Pure.

The Kubernetes API is read only when an answer depends on it: a cluster that is being built has none yet.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from ..engine.state import CloudState
from ..kubernetes.match_nodes import NodeMatches
from ..kubernetes.model import ApiServer, Node
from ..model.errors import CloudError
from ..model.resources import Role, Status
from ..options.modules.instance_group import InstanceGroupOptions
from . import membership
from .membership import Member
from .nodes import match_cluster_nodes


class NodeHealth:
    def __init__(self, state: CloudState, want: InstanceGroupOptions) -> None:
        self.state, self.sees_nodes = state, bool(want.kubeconfig)
        self.all_members = membership.members(state, want.cluster)

    @cached_property
    def matches(self) -> NodeMatches:
        servers = [member.server for member in self.all_members]
        return match_cluster_nodes(self.state, servers) if self.sees_nodes else NodeMatches()

    def node(self, member: Member) -> Node | None:
        return self.matches.nodes.get(member.server.id) if self.expects_node(member) else None

    def expects_node(self, member: Member) -> bool:
        never_ran = member.server.status is Status.ERROR and not member.server.has_run
        return self.sees_nodes and member.role is not Role.BASTION and not never_ran

    def not_ready_reason(self, member: Member) -> str:
        """Why it is not Ready; empty if it is. Without a kubeconfig, running is all that can be asked."""
        server = member.server
        if server.status is not Status.ACTIVE:
            return f"is {server.state or server.status}"
        if not self.expects_node(member):
            return ""
        if node := self.node(member):
            return "" if node.ready else "is not Ready"
        has_same_name = server.id in self.matches.same_name
        return "has no Node" + (
            " (the Node with its name has the provider id of another server)" if has_same_name else ""
        )

    def removal_priority(self, member: Member) -> int:
        """Higher for one that should go sooner. A run that was cut short left its choice stopped or cordoned."""
        if member.server.status in (Status.ERROR, Status.STOPPED):
            return 3
        if self.not_ready_reason(member):
            return 2
        node = self.node(member)
        return int(node is not None and not node.schedulable)

    def kubeconfig_errors(self, leaving: Sequence[Member]) -> Iterator[CloudError]:
        """Reasons to fear that a drain would miss these members' pods, or hit those of strangers."""
        running = [member for member in leaving if self.expects_node(member) and member.server.status is Status.ACTIVE]
        if running and not self.matches.proven:
            yield self.matches.other_cluster_error()
            return
        for member in running:
            if node := self.matches.same_name.get(member.server.id):
                cause = (
                    f"its provider id {node.provider_id} is not that of the server of this name ({member.server.id})"
                )
                yield CloudError(node.label, cause, "Drain and delete that Node yourself, and run again")

    def control_plane_errors(self, leaving: Sequence[Member]) -> Iterator[CloudError]:
        going = [member for member in membership.control_plane(leaving) if member.server.has_run]
        if not going:
            return
        subject, ids = going[0].server.label, {member.server.id for member in leaving}
        for other in membership.control_plane(self.all_members):
            if (
                other.server.id not in ids
                and other.server.has_run
                and (not_ready_reason := self.not_ready_reason(other))
            ):
                cause = f"no control-plane server is removed while {other.server.name} {not_ready_reason}"
                yield CloudError(subject, cause, f"Fix or replace {other.server.name} first")
        for server in self.state.all(ApiServer) if self.sees_nodes else ():
            if server.failing:
                checks = ", ".join(server.failing)
                cause = f"no control-plane server is removed while the API server is not healthy ({checks})"
                yield CloudError(subject, cause, "Fix the API server, and run again")
