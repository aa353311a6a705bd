"""Brings the members that stay back to their group's settings: tags, power, floating IP and volumes."""

from __future__ import annotations

from dataclasses import replace

from ...cluster import membership
from ...cluster.membership import Member
from ...engine.diff import differences
from ...model.resources import FloatingIP, Status
from ...options.groups import GroupSpec
from ..floating_ip_members.holders import followed_group
from ..tags import tagged
from .changes import GroupChanges
from .checks import check_network
from .member.address import repair_address
from .member.context import MemberContext
from .member.volumes import repair_volumes


def repair_members(context: MemberContext, changes: GroupChanges) -> None:
    """Repair the members that stay. Possible copies and servers in an error state are left alone."""
    spec, possible_copies = changes.group.spec, changes.group.copies.ids
    certain = [member for member in changes.staying if member.server.id not in possible_copies]
    members = [member for member in certain if member.server.status is not Status.ERROR]
    if changes.creates_servers or context.want.reset_omitted:
        check_network(context, spec, certain, changes.creates_servers)
    addresses = membership.floating_ips(context.state, [member.server for member in members])
    for member in members:
        _repair_server(context, spec, member)
        repair_address(context, spec, member, _lasting(context, addresses.get(member.server.id)))
        repair_volumes(context, spec, member)


def _lasting(context: MemberContext, ip: FloatingIP | None) -> FloatingIP | None:
    """Return the floating IP, unless it may move to another member and the server has room for one of its own."""
    may_move = ip is not None and followed_group(ip, context.cluster)
    return None if may_move and context.capabilities.floating_ips_per_server > 1 else ip


def _repair_server(context: MemberContext, spec: GroupSpec, member: Member) -> None:
    server, mark, user = member.server, member.mark, context.ssh_user(spec)
    if user or context.want.reset_omitted:
        mark = mark.with_attributes(user=user or "")
    if context.want.reset_omitted or context.want.direct is not None or spec.public_ip is not None:
        mark = mark.with_attributes(direct=context.direct_attribute(spec))
    after = tagged(replace(server, mark=mark), spec.tags)
    reasons = differences(server, after)
    if mark.attributes.get("user") != member.mark.attributes.get("user"):
        reasons.append(f"the inventory logs in as {user or 'the default user'} from now on")
    if membership.is_direct(after) != membership.is_direct(server):
        reasons.append(f"its fixed address is {'now' if membership.is_direct(after) else 'no longer'} its public one")
    if not reasons and after.mark and after.mark.attributes != member.mark.attributes:
        reasons.append("update its ownership tags")
    if server.status is Status.STOPPED:
        after = replace(after, status=Status.ACTIVE)
        reasons.append("start it, because it is stopped")
    if reasons:
        context.plan.update(server, after, "; ".join(reasons))
