"""A and AAAA records in a zone that exists. A record that is not ours is never overwritten."""

from __future__ import annotations

from dataclasses import replace

from ..cluster import api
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
    plan = Plan()
    if want.api is not None and (want.state == "present" or not want.name):
        _remove_former_api_names(plan, state, want)
        if not want.name:
            return plan
    name, zone = want.name, want.zone
    subject = f"DNS record {name!r}"
    if not state.capabilities.has(Feature.DNS):
        raise state.capabilities.unsupported_error(Feature.DNS, subject)
    if not name or not zone:
        raise CloudError("DNS record", "it needs a name and a zone", "Give both")
    if not f".{name}".endswith(f".{zone}"):
        raise CloudError(subject, f"it is not in the zone {zone}", "Give the full name, ending in the zone")
    here = [record for record in state.read(dns_records_in(zone)) if record.name == name]
    ours = [record for record in here if record.belongs_to(want.cluster)]
    if want.state == "absent":
        for record in ours:
            plan.delete(record, "state is absent")
        return plan
    for other in here:
        if other not in ours and other.type in ("A", "AAAA", "CNAME"):
            cause = f"it already has a record that is not this cluster's ({other.type} {other.value})"
            plan.refuse(subject, cause, "Delete that record, or choose another name")
    addresses = _addresses(plan, state, want, ours)
    if not addresses:  # seen only by a task that does not wait
        remedy = "Run again later, or with wait: true"
        plan.errors.append(PrerequisiteMissing(subject, "the API's address is not known yet", remedy))
        return plan
    spare = [record for record in ours if record.value not in addresses]
    mark = Mark(want.cluster, Part.DNS_RECORD if want.api is None else Part.API_DNS_RECORD)
    for address in addresses:
        kind = "AAAA" if ":" in address and not is_placeholder(address) else "A"
        same = [record for record in ours if record.value == address]
        have = next(iter(same or [record for record in spare if record.type == kind]), None)
        if have is None:
            wanted = DnsRecord(
                name=name, mark=mark, dns_zone=zone, type=kind, value=address, ttl=want.ttl or DEFAULT_TTL
            )
            plan.create(wanted, f"{kind} record for {describe_address(state, address)}")
            continue
        spare = [record for record in spare if record is not have] + same[1:]
        after = replace(have, value=address, ttl=want.ttl or have.ttl)
        if after != have:
            # A cloud often gives a new resource the private address that its predecessor has just freed.
            may_be_needless = is_placeholder(address) and after.ttl == have.ttl
            unless = f", unless the cloud assigns {have.value} again" if may_be_needless else ""
            plan.update(have, after, f"{kind} record for {describe_address(state, address)}, ttl {after.ttl}{unless}")
    made = list(plan.changes)
    for record in spare:
        plan.delete(record, f"{record.value} is no longer wanted", made)
    return plan


def _addresses(plan: Plan, state: CloudState, want: DnsRecordOptions, ours: list[DnsRecord]) -> tuple[str, ...]:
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
