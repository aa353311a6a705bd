"""The L7 policies with which a listener redirects to HTTPS.

Octavia redirects only to a fixed host. So the first host has a policy for every request, and each other host has an
earlier policy for the requests that name it. The policies are told from other people's by their names.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...engine.http_client import Json, tolerating
from .. import replies
from .client import OpenStackClient
from .fields import item_of

_PATH = "load-balancer/lbaas/l7policies"
_FOR_ONE_HOST, _FOR_ANY_HOST = "slipway-redirect", "slipway-redirect-default"
_SCHEME = "https://"


def read_policies(client: OpenStackClient, listener: Json) -> list[Json]:
    """Return our policies of a listener."""
    if listener["protocol"] != "HTTP" or listener.get("l7policies") == []:
        return []
    return _listed(client, listener["id"])


def hosts_of(policies: Sequence[Json]) -> tuple[str, ...]:
    """Return `Listener.redirect_hosts`. A policy that has failed, or has no rule yet, redirects nothing."""
    working = list(filter(_works, policies))
    first = next((_host(policy) for policy in working if policy["name"] == _FOR_ANY_HOST), "")
    return (first, *sorted(_host(policy) for policy in working if policy["name"] == _FOR_ONE_HOST)) if working else ()


def bodies_with_rules(hosts: Sequence[str]) -> list[Json]:
    """Return the policies with their rules, for the call that creates the load balancer."""
    wanted = [*((_FOR_ONE_HOST, host) for host in hosts[1:]), *((_FOR_ANY_HOST, host) for host in hosts[:1])]
    return [
        {**_policy_body(name, host), "position": position, "rules": [_rule_body(name, host)]}
        for position, (name, host) in enumerate(wanted, 1)
    ]


@dataclass
class RedirectUpdater:
    """Changes the policies of one listener. A listener that redirects does so during the whole change."""

    client: OpenStackClient
    listener_id: str
    before_write: Callable[[], None]

    def converge(self, present: Sequence[Json], hosts: Sequence[str]) -> None:
        hosts = [host for host in hosts if host]
        wanted = {(_FOR_ONE_HOST, host) for host in hosts[1:]} | ({(_FOR_ANY_HOST, "")} if hosts else set())
        kept = {_key(policy): policy for policy in present if _works(policy) and _key(policy) in wanted}
        for policy in sorted(present, key=lambda policy: policy["name"]):  # the one for any host comes last
            if policy not in kept.values():
                self.before_write()
                with tolerating(404):
                    self.client.load_balancer.delete_l7_policy(policy["id"])
        if not hosts:
            return
        last = kept.get((_FOR_ANY_HOST, "")) or self._create(_FOR_ANY_HOST, hosts[0])
        for host in hosts[1:]:
            if (_FOR_ONE_HOST, host) not in kept:
                self.before_write()  # the last policy moves when an earlier deletion or creation ends
                position = item_of(self.client.load_balancer.get_l7_policy(last["id"])).get("position") or 1
                self._create(_FOR_ONE_HOST, host, position=position)
        if _host(last) != hosts[0]:
            self.before_write()
            self.client.load_balancer.update_l7_policy(last["id"], **_policy_body(_FOR_ANY_HOST, hosts[0]))

    def _create(self, name: str, host: str, **more: int) -> Json:
        octavia, body = self.client.load_balancer, _policy_body(name, host)

        def find_policy() -> Json | None:
            policies = _listed(self.client, self.listener_id)
            return next((policy for policy in policies if (policy["name"], _host(policy)) == (name, host)), None)

        self.before_write()
        policy = self.client.create_once(
            lambda: item_of(octavia.create_l7_policy(listener_id=self.listener_id, **body, **more)), find_policy
        )
        replies.require([policy], ["id"], _PATH)
        self.before_write()
        self.client.create_once(
            lambda: item_of(octavia.create_l7_rule(policy["id"], **_rule_body(name, host))),
            lambda: next(map(item_of, octavia.l7_rules(policy["id"])), None),
        )
        return {**body, "id": policy["id"]}


def _listed(client: OpenStackClient, listener_id: str) -> list[Json]:
    # Octavia can be set to ignore filters, so each policy is checked.
    return [
        policy
        for policy in client.items(_PATH, "l7policies", project_id=client.project, listener_id=listener_id)
        if policy.get("listener_id") == listener_id and policy.get("name") in (_FOR_ONE_HOST, _FOR_ANY_HOST)
    ]


def _works(policy: Json) -> bool:
    return bool(policy.get("rules") and _host(policy)) and policy.get("provisioning_status") != "ERROR"


def _key(policy: Json) -> tuple[str, str]:
    return policy["name"], _host(policy) if policy["name"] == _FOR_ONE_HOST else ""


def _host(policy: Json) -> str:
    return str(policy.get("redirect_prefix") or "").removeprefix(_SCHEME)


def _policy_body(name: str, host: str) -> Json:
    return {"name": name, "action": "REDIRECT_PREFIX", "redirect_prefix": _SCHEME + host, "redirect_http_code": 301}


def _rule_body(name: str, host: str) -> Json:
    if name == _FOR_ONE_HOST:
        return {"type": "HOST_NAME", "compare_type": "EQUAL_TO", "value": host}
    return {"type": "PATH", "compare_type": "STARTS_WITH", "value": "/"}
