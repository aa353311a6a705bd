"""Neutron's networks, subnets and routers."""

from __future__ import annotations

from dataclasses import replace

from ...engine.http_client import Json, Request
from ...model.resources import Network, Route, Router, RouterInterface, Subnet
from .base import NeutronAdapter, OpenStackAdapter, without_empty
from .client import OpenStackClient

ROUTER_INTERFACES = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)


def usable_networks(client: OpenStackClient) -> list[Json]:
    """Return the networks that the project can use. An administrator's list also has those of all other projects."""
    networks = client.items("network/networks", "networks")
    return [
        item
        for item in networks
        if not client.is_admin or client.owns(item) or item.get("shared") or item.get("router:external")
    ]


def fixed_ips(port: Json) -> list[tuple[str, str]]:
    """Return a port's pairs of subnet id and address, IPv4 first. A port may have none."""
    found = [(item.get("subnet_id") or "", item.get("ip_address") or "") for item in port.get("fixed_ips") or ()]
    return sorted(found, key=lambda pair: ":" in pair[1])


class Networks(NeutronAdapter[Network]):
    kind, noun = Network, "network"

    def list_all(self) -> list[Network]:
        return [self._model(item) for item in usable_networks(self.client)]

    def create(self, wanted: Network) -> Network:
        return self._model(self.post(wanted.mark, without_empty(name=wanted.name, mtu=wanted.mtu)))

    def update(self, before: Network, after: Network) -> Network:
        return self._model(self.put(after.id, {"mtu": after.mtu}))

    def _model(self, item: Json) -> Network:
        return Network(**self.common_fields(item), mtu=item.get("mtu") or 0, external=bool(item.get("router:external")))


class Subnets(NeutronAdapter[Subnet]):
    kind, noun = Subnet, "subnet"

    def list_all(self) -> list[Subnet]:
        usable = {item["id"] for item in usable_networks(self.client)} if self.client.is_admin else None
        return [self._model(item) for item in self.items() if usable is None or item["network_id"] in usable]

    def create(self, wanted: Subnet) -> Subnet:
        body = {"name": wanted.name, "network_id": wanted.network_id, "cidr": wanted.cidr, "ip_version": 4}
        return self._model(self.post(wanted.mark, {**body, "dns_nameservers": list(wanted.dns_servers)}))

    def update(self, before: Subnet, after: Subnet) -> Subnet:
        return self._model(self.put(after.id, {"dns_nameservers": list(after.dns_servers)}))

    def _model(self, item: Json) -> Subnet:
        return Subnet(
            **self.common_fields(item),
            network_id=item["network_id"],
            cidr=item["cidr"],
            dns_servers=tuple(item.get("dns_nameservers") or ()),
            has_dhcp=item.get("enable_dhcp") is not False,
            foreign=not self.client.owns(item),
        )


class Routers(NeutronAdapter[Router]):
    kind, noun = Router, "router"

    def list_all(self) -> list[Router]:
        return [self._model(item) for item in self.own_items()]

    def create(self, wanted: Router) -> Router:
        body = {"name": wanted.name, "external_gateway_info": {"network_id": wanted.external_id}}
        return self._model(self.post(wanted.mark, body))

    def update(self, before: Router, after: Router) -> Router:
        if after.routes != before.routes:
            self._remove_routes(after.id, before.routes - after.routes)
        if after.external_id == before.external_id:
            return after
        return self._model(self.put(after.id, {"external_gateway_info": {"network_id": after.external_id}}))

    def _remove_routes(self, router_id: str, routes: frozenset[Route]) -> None:
        """Remove routes, atomically if Neutron can, so that a route that someone else adds meanwhile is kept."""
        path = f"{self.path}/{router_id}"
        to_delete = [{"destination": route.destination, "nexthop": route.next_hop} for route in routes]
        request = Request("PUT", f"{path}/remove_extraroutes", body={"router": {"routes": to_delete}})
        if self.client.call(request, tolerate=(404,)).status != 404:
            return
        # Either this Neutron lacks the call, or the router does not exist. Read just before the write, so that others
        # have little time to change the routes in between.
        now = self.client.fetch(path)
        present = (now["router"].get("routes") or []) if now else []
        rest = [route for route in present if route not in to_delete]
        if rest != present:
            self.client.write("PUT", path, {"router": {"routes": rest}}, tolerate=(404,))

    def _model(self, item: Json) -> Router:
        gateway = item.get("external_gateway_info") or {}
        addresses = [fixed_ip.get("ip_address") for fixed_ip in gateway.get("external_fixed_ips") or ()]
        routes = [(route.get("destination"), route.get("nexthop")) for route in item.get("routes") or ()]
        return Router(
            **self.common_fields(item),
            external_id=gateway.get("network_id") or "",
            addresses=tuple(filter(None, addresses)),
            routes=frozenset(Route(*route) for route in routes if all(route)),
            translates=gateway.get("enable_snat") is not False,
        )


class RouterInterfaces(OpenStackAdapter[RouterInterface]):
    """The connections of routers to subnets. The id is `port/subnet`, because one port can serve several subnets."""

    kind = RouterInterface

    def list_all(self) -> list[RouterInterface]:
        return [
            RouterInterface(name="", id=f"{port['id']}/{subnet}", router_id=port["device_id"], subnet_id=subnet)
            for port in self.client.items("network/ports", "ports", device_owner=ROUTER_INTERFACES)
            if port.get("device_owner") in ROUTER_INTERFACES and port.get("device_id")
            for subnet, _address in fixed_ips(port)
        ]

    def create(self, wanted: RouterInterface) -> RouterInterface:
        def find_created() -> Json | None:
            links = [link for link in self.list_all() if replace(link, id="", name=wanted.name) == wanted]
            return {"port_id": links[0].id.partition("/")[0]} if links else None

        path = f"network/routers/{wanted.router_id}/add_router_interface"
        made = self.client.create(path, {"subnet_id": wanted.subnet_id}, find_created, method="PUT")
        return replace(wanted, id=f"{made['port_id']}/{wanted.subnet_id}")

    def delete(self, to_delete: RouterInterface) -> None:
        path = f"network/routers/{to_delete.router_id}/remove_router_interface"
        self.client.write("PUT", path, {"subnet_id": to_delete.subnet_id}, tolerate=(404,))
