"""The work of the modules that manage one resource each."""

from __future__ import annotations

from ..core.account import Account
from ..core.model import DnsRecord, Firewall, FloatingIP, Port, Server
from ..core.placeholders import known
from ..core.plan import Plan
from ..inputs.options import BalancerOptions, DnsRecordOptions, FirewallOptions, FloatingIPOptions, NetworkOptions
from ..planners import site
from ..planners.dns import plan_dns
from ..planners.firewall import plan_firewall
from ..planners.floating_ip import find_address, find_target, plan_floating_ip
from ..planners.load_balancer import find_balancer, plan_load_balancer
from ..planners.network import plan_network
from ..planners.removal import Removal
from . import reports
from .job import Job


def network(job: Job) -> None:
    want = job.options(NetworkOptions)

    def plan_absent(account: Account) -> Plan:
        removal = Removal(Plan(), account, want.cluster)
        removal.network()
        return removal.plan

    job.result["network"] = None
    if want.state == "absent":
        job.converge(plan_absent)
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

    job.converge(plan_absent if want.state == "absent" else lambda account: plan_firewall(account, want))
    job.result["firewalls"] = job.ask(lambda account: reports.firewalls(account, want.cluster))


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
