"""Plans A and AAAA records in an existing DNS zone. A record that is not ours is never overwritten."""

from __future__ import annotations

from dataclasses import replace

from ..cluster import api, membership
from ..cluster.id_names import describe_address
from ..engine.placeholders import is_placeholder
from ..engine.plan import Plan
from ..engine.queries import dns_records_in
from ..engine.state import CloudState
from ..model.capabilities import Feature
from ..model.errors import CloudError, PrerequisiteMissing
from ..model.marks import Mark, Part
from ..model.resources import DnsRecord
from ..options.modules.dns_record import DnsRecordOptions

DEFAULT_TTL = 300


def plan_dns(state: CloudState, want: DnsRecordOptions) -> Plan:
    """Plan the dns_record module. With the api option, it also deletes the API's records under any other name."""
    plan = Plan()
    if want.api is not None and (want.state == "present" or not want.name):
        _remove_former_api_names(plan, state, want)
        if not want.name:
            return plan
    name, zone = _checked_name_and_zone(state, want)
    records = [record for record in state.read(dns_records_in(zone)) if record.name == name]
    ours = [record for record in records if record.belongs_to(want.cluster)]
    if want.state == "absent":
        for record in ours:
            plan.delete(record, "state is absent")
        return plan

    subject = f"DNS record {name!r}"
    addresses = _addresses(plan, state, want, ours)
    # Once the name is ours, its owner may add the other IP version by hand, such as an AAAA record beside our A record.
    conflicting = {"CNAME", *map(_record_type, addresses)} if ours else {"CNAME", "A", "AAAA"}
    for record in records:
        if record not in ours and record.type in conflicting:
            cause = f"it already has a record that is not this cluster's ({record.type} {record.value})"
            plan.refuse(subject, cause, "Delete that record, or choose another name")
    if addresses:
        _point_to(plan, state, want, ours, addresses)
    else:  # only a task that does not wait gets here
        remedy = "Run again later, or with wait: true"
        plan.errors.append(PrerequisiteMissing(subject, "the API's address is not known yet", remedy))
    return plan


def _record_type(address: str) -> str:
    return "AAAA" if membership.is_ipv6(address) else "A"


def _checked_name_and_zone(state: CloudState, want: DnsRecordOptions) -> tuple[str, str]:
    subject = f"DNS record {want.name!r}"
    if not state.capabilities.has(Feature.DNS):
        raise state.capabilities.unsupported_error(Feature.DNS, subject)
    if not want.name or not want.zone:
        raise CloudError("DNS record", "it needs a name and a zone", "Give both")
    if not f".{want.name}".endswith(f".{want.zone}"):
        raise CloudError(subject, f"it is not in the zone {want.zone}", "Give the full name, ending in the zone")
    return want.name, want.zone


def _point_to(
    plan: Plan, state: CloudState, want: DnsRecordOptions, ours: list[DnsRecord], addresses: tuple[str, ...]
) -> None:
    """Leave one record for each address. Records are reused or deleted last, so that the name always resolves."""
    unused = [record for record in ours if record.value not in addresses]
    for address in addresses:
        record_type = _record_type(address)
        matching = [record for record in ours if record.value == address]
        reusable = [record for record in unused if record.type == record_type]
        if matching:
            _update(plan, state, matching[0], address, want.ttl)
            unused += matching[1:]
        elif reusable:
            _update(plan, state, reusable[0], address, want.ttl)
            unused.remove(reusable[0])
        else:
            _create(plan, state, want, record_type, address)

    earlier_changes = list(plan.changes)
    for record in unused:
        plan.delete(record, f"{record.value} is no longer wanted", earlier_changes)


def _create(plan: Plan, state: CloudState, want: DnsRecordOptions, record_type: str, address: str) -> None:
    wanted = DnsRecord(
        name=want.name or "",
        mark=Mark(want.cluster, Part.DNS_RECORD if want.api is None else Part.API_DNS_RECORD),
        dns_zone=want.zone or "",
        type=record_type,
        value=address,
        ttl=want.ttl or DEFAULT_TTL,
    )
    plan.create(wanted, f"{record_type} record for {describe_address(state, address)}")


def _update(plan: Plan, state: CloudState, have: DnsRecord, address: str, ttl: int | None) -> None:
    after = replace(have, value=address, ttl=ttl or have.ttl)
    if after == have:
        return
    reason = f"{have.type} record for {describe_address(state, address)}, ttl {after.ttl}"
    if is_placeholder(address) and after.ttl == have.ttl:
        # A cloud often gives a new resource the private address that its predecessor has just freed.
        reason += f", unless the cloud assigns {have.value} again"
    plan.update(have, after, reason)


def _addresses(plan: Plan, state: CloudState, want: DnsRecordOptions, ours: list[DnsRecord]) -> tuple[str, ...]:
    """Return the addresses for the name: the given ones, the API's, or those that it already has."""
    if want.addresses:
        return want.addresses
    if want.api is None and ours:
        return tuple(dict.fromkeys(record.value for record in ours))
    if want.api is None:
        raise CloudError(
            f"DNS record {want.name!r}",
            "it has no address to point to",
            "Give addresses, or set api: {} to point to the cluster's API",
        )
    if want.api.load_balancer:
        plan.wait_if_busy(api.api_balancer(state, want.cluster))
    endpoint = api.endpoint(state, want.cluster, want.api)
    if not endpoint.address and not plan.busy:
        raise PrerequisiteMissing(f"Cluster {want.cluster!r}", "it has no API address yet", "Provision it first")
    return tuple(filter(None, (endpoint.address, *endpoint.more)))


def _remove_former_api_names(plan: Plan, state: CloudState, want: DnsRecordOptions) -> None:
    for record in state.owned_by(DnsRecord, want.cluster, Part.API_DNS_RECORD):
        if record.name != want.name:
            plan.delete(record, "it is no longer the API's DNS name")
