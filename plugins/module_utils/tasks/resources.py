"""The work of the modules that manage one resource each."""

from __future__ import annotations

from ..core.account import Account
from ..core.errors import CloudError
from ..core.model import DnsRecord, Firewall, FloatingIP, Port, Server
from ..core.placeholders import known
from ..core.plan import Plan
from ..inputs.empty_keys import EmptyKey
from ..inputs.options import (
    BalancerOptions,
    DnsRecordOptions,
    FirewallOptions,
    FloatingIPOptions,
    NetworkOptions,
    ProtectionOptions,
)
from ..planners import protection, site
from ..planners.dns import plan_dns
from ..planners.firewall import plan_firewall
from ..planners.floating_ip import find_address, find_target, plan_floating_ip
from ..planners.load_balancer import find_balancer, plan_load_balancer
from ..planners.network import plan_network
from ..planners.removal import Removal
from . import reports
from .job import Job
from .missing_cluster import other_clusters, warn_if_no_cluster


def network(job: Job) -> None:
    want = job.options(NetworkOptions)

    def plan_absent(account: Account) -> Plan:
        removal = Removal(Plan(), account, want.cluster)
        removal.network()
        return removal.plan

    job.result["network"] = None
    if want.state == "absent":
        job.declare(is_removal=True)
        if not job.converge(plan_absent).changes:
            warn_if_no_cluster(job, want.cluster)
        return
    job.converge(lambda account: plan_network(account, want))
    job.result["network"] = job.ask(lambda account: reports.network(account, want))


def firewall(job: Job) -> None:
    want = job.options(FirewallOptions)

    def plan_absent(account: Account) -> Plan:
        account.expect(Firewall, Port if account.can.ports else Server)
        removal = Removal(Plan(), account, want.cluster)
        removal.firewalls()
        return removal.plan

    job.declare(is_removal=want.state == "absent", network=want.network, subnet=want.subnet)
    if want.api:
        job.declare(api_port=want.api.port)
        if job.params["api"].get("allowed_cidrs") == []:  # it looks like nobody, and admits everyone
            job.declare(empty_keys=(*job.request.empty_keys, EmptyKey("api.allowed_cidrs", "api.allowed_cidrs")))
    plan = job.converge(plan_absent if want.state == "absent" else lambda account: plan_firewall(account, want))
    if want.state == "absent" and not plan.changes:
        warn_if_no_cluster(job, want.cluster)
    job.result["firewalls"] = job.ask(lambda account: reports.firewalls(account, want.cluster))


def cluster_protection(job: Job) -> None:
    want = job.options(ProtectionOptions)
    if not job.ask(lambda account: protection.exists(account, want.cluster)):
        raise CloudError(f"Cluster {want.cluster!r}", f"it does not exist on {job.place}", other_clusters(job))
    job.converge(lambda account: protection.plan_protection(account, want))
    job.result["protected"] = want.protected


def floating_ip(job: Job) -> None:
    want = job.options(FloatingIPOptions)
    plan = job.converge(lambda account: plan_floating_ip(account, want))

    def report(account: Account) -> reports.Report | None:
        # A detached address is no longer found by its target.
        changed = account.by_id(FloatingIP, plan.changes[0].resource.id) if plan.changes else None
        ip = changed or find_address(account, want, find_target(account, want))
        return reports.floating_ip(account, ip) if ip else None

    job.result["floating_ip"] = job.ask(report)


def load_balancer(job: Job) -> None:
    want = job.options(BalancerOptions)
    job.declare(network=want.network, subnet=want.subnet)
    job.converge(lambda account: plan_load_balancer(account, want))

    def report(account: Account) -> reports.Report | None:
        found = find_balancer(account, want) if want.state == "present" else None
        return next((reports.load_balancer(account, one) for one in account.in_full([found] if found else [])), None)

    job.result["load_balancer"] = job.ask(report)


def dns_record(job: Job) -> None:
    want = job.options(DnsRecordOptions)
    job.converge(lambda account: plan_dns(account, want))

    def report(account: Account) -> reports.Report | None:
        records = account.find(DnsRecord, want.zone) if want.zone else []
        ours = [one for one in records if one.name == want.name and site.belongs(one, want.cluster)]
        addresses = sorted(filter(None, (known(one.value) for one in ours)))
        return {"name": want.name, "zone": want.zone, "addresses": addresses, "ttl": ours[0].ttl} if ours else None

    job.result["dns_record"] = job.ask(report)
