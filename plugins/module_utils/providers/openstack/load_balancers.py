"""Octavia's load balancers."""

from __future__ import annotations

from dataclasses import replace

from ...engine.adapter import state_of
from ...engine.http_client import ApiError, Json, tolerating
from ...engine.runtime import in_parallel
from ...model import marks
from ...model.errors import CloudError
from ...model.resources import NO_CHECKS_TAG, Listener, LoadBalancer, Status
from .. import replies
from . import listeners
from .base import OpenStackAdapter, without_empty
from .ccm import added_for_services
from .fields import item_of
from .listeners import LBAAS, NOT_IMPLEMENTED, OVN, ListenerParts, has_failed, ids_of

_PATH = f"{LBAAS}/loadbalancers"
_STATUSES = {"ACTIVE": Status.ACTIVE, "ERROR": Status.ERROR, "PENDING_DELETE": Status.DELETING}


class LoadBalancers(OpenStackAdapter[LoadBalancer]):
    kind = LoadBalancer
    deletes_slowly = True
    missing_from_poll = ("listeners", "service_listeners", "backend_subnets")
    stuck_remedy = (
        "Run again later. If it stays PENDING, ask the cloud's operator to reset it to ERROR, so that it can be deleted"
    )

    def list_all(self) -> list[LoadBalancer]:
        return _models(self.runtime.list_cache.get(_PATH, self._read_list))

    def find_by_id(self, resource_id: str) -> list[LoadBalancer]:
        """Return the load balancer from the cached list, together with its listeners.

        If the id is not in that list, the list is read again. Teardown uses this to ask whether a load balancer has
        been created in the meantime.
        """
        cached = [item for item in self.runtime.list_cache.loaded_items(_PATH) if item["id"] == resource_id]
        listed = _models(cached or self._read_list())
        return [self._with_details(balancer) for balancer in listed if balancer.id == resource_id]

    def create(self, wanted: LoadBalancer) -> LoadBalancer:
        """Create the load balancer with its listeners, pools, monitors and members, in one call where that works."""
        if wanted.driver != OVN or not wanted.listeners:
            return self._create(wanted)
        # Before 2023, the OVN driver accepted such a call but left the children PENDING_CREATE for ever. No reply shows
        # a driver's age. OVN boots nothing, so the waits are short.
        empty = self.wait_ready(self._create(replace(wanted, listeners=())))
        return self.update(empty, replace(empty, listeners=wanted.listeners, backend_subnets=wanted.backend_subnets))

    def update(self, before: LoadBalancer, after: LoadBalancer) -> LoadBalancer:
        """Update the tags and the listeners. Octavia accepts one change at a time, so each write waits for the last."""
        wrote = False

        def before_write() -> None:
            nonlocal wrote
            if wrote:
                self.wait_ready(after)
            wrote = True

        def set_tags(balancer: LoadBalancer) -> None:
            before_write()
            self.client.load_balancer.update_load_balancer(balancer.id, tags=_tags(balancer))

        if _tags(before) != _tags(after):
            set_tags(after)
        updater = listeners.ListenerUpdater(self.client, after, before_write)
        updater.converge(before.listeners, before.unused_parts)
        if updater.lacks_monitors:
            unchecked = tuple(replace(listener, health_check=None) for listener in after.listeners)
            after = replace(after, listeners=unchecked, tags=after.tags | {NO_CHECKS_TAG}, has_health_checks=False)
            set_tags(after)
        written = (replace(one, idle_timeout=one.idle_timeout or updater.default_timeout) for one in after.listeners)
        return replace(after, listeners=tuple(written), status=Status.BUSY)

    def delete(self, to_delete: LoadBalancer) -> None:
        """Delete the load balancer with all its children. If it is busy, wait first, because Octavia would refuse."""
        now: LoadBalancer | None = to_delete
        if to_delete.status is Status.BUSY:
            now = self.watch(to_delete, lambda now: state_of(now) if now and now.status is Status.BUSY else None)
        if now and now.status is not Status.DELETING:
            with tolerating(404):
                self.client.load_balancer.delete_load_balancer(to_delete.id, cascade=True)

    def _create(self, wanted: LoadBalancer) -> LoadBalancer:
        body = without_empty(
            name=wanted.name,
            description=wanted.mark.token if wanted.mark else "",
            tags=_tags(wanted),
            vip_subnet_id=wanted.subnet_id,
            vip_address=wanted.private_address,
            flavor_id=wanted.size,
            provider=wanted.driver,
            availability_zone=wanted.zone,
            listeners=[listeners.body_with_children(self.client, wanted, listener) for listener in wanted.listeners],
        )

        def find() -> Json | None:
            return next((balancer.raw for balancer in self.list_all() if balancer.mark == wanted.mark), None)

        octavia = self.client.load_balancer
        try:
            made = self.client.create_once(lambda: item_of(octavia.create_load_balancer(**body)), find)
        except ApiError as error:
            if error.status != NOT_IMPLEMENTED or wanted.driver:
                raise
            # The cloud hides its list of drivers, or its default driver is one that this code does not know.
            remedy = "Name the cloud's driver, such as ovn, in driver (slipway_api.driver in a cluster file)"
            raise CloudError(wanted.label, error.cause, remedy) from None
        replies.require([made], ("id", "provisioning_status"), _PATH)
        return replace(_model(made), listeners=wanted.listeners, backend_subnets=wanted.backend_subnets)

    def _read_list(self) -> list[Json]:
        # A raw list, because it can be long and is polled, and the SDK's objects are slow to build.
        return self.client.own_items(_PATH, "loadbalancers")

    def _children(self, balancer: LoadBalancer, key: str) -> list[Json]:
        """Return the load balancer's listeners or pools.

        Octavia can be set to ignore filters. So a child must name this load balancer, or this load balancer must list
        it.
        """
        if balancer.raw.get(key) == []:
            return []
        items = listeners.children(self.client, balancer.id, key)
        listed = ids_of(balancer.raw, key)
        return [item for item in items if balancer.id in ids_of(item, "loadbalancers") or item["id"] in listed]

    def _with_details(self, balancer: LoadBalancer) -> LoadBalancer:
        items, pools = in_parallel(lambda key: self._children(balancer, key), ["listeners", "pools"])
        working = [item for item in items if not has_failed(item)]
        working_pools = {pool["id"]: pool for pool in pools if not has_failed(pool)}

        def read_listener(item: Json) -> Listener:
            pool = working_pools.get(_pool_id(item, pools))
            return listeners.to_listener(ListenerParts.read(self.client, item, pool))

        found = sorted(in_parallel(read_listener, working), key=lambda listener: (listener.port, listener.protocol))
        of_services = _parts_of_services(balancer, items, pools)
        own = tuple(listener for listener in found if listener.raw.listener["id"] not in of_services)
        unused = [("listeners", item["id"]) for item in items if has_failed(item)]
        unused += [("pools", pool["id"]) for pool in pools if has_failed(pool) or _is_unused(pool, working)]
        paths = tuple(f"{key}/{part_id}" for key, part_id in unused if part_id not in of_services)
        members = [member for listener in own for member in listener.raw.members if member.get("subnet_id")]
        return replace(
            balancer,
            listeners=own,
            service_listeners=tuple(listener for listener in found if listener.raw.listener["id"] in of_services),
            backend_subnets=tuple((member["address"], member["subnet_id"]) for member in members),
            drifted=bool(paths),
            unused_parts=paths,
        )


def _parts_of_services(balancer: LoadBalancer, items: list[Json], pools: list[Json]) -> set[str]:
    """Return the ids of the listeners and pools that Services have added to the load balancer."""
    added = added_for_services(balancer, items)
    ids = {part["id"] for part in (*added, *added_for_services(balancer, pools))}
    return ids | {_pool_id(item, pools) for item in added}


def _pool_id(listener: Json, pools: list[Json]) -> str:
    """Return the id of the listener's default pool, or "".

    A pool that an L7 policy sends to also names the listener. So pools are searched only if it has no such policy.
    """
    if listener.get("default_pool_id") or listener.get("l7policies"):
        return listener.get("default_pool_id") or ""
    return next((pool["id"] for pool in pools if listener["id"] in ids_of(pool, "listeners")), "")


def _is_unused(pool: Json, users: list[Json]) -> bool:
    """Return whether none of these listeners uses the pool.

    An update deletes an unused pool. So a pool that does not say which listeners use it counts as used.
    """
    if pool.get("listeners") is None:
        return False
    return not any(
        item.get("default_pool_id") == pool["id"] or item["id"] in ids_of(pool, "listeners") for item in users
    )


def _tags(balancer: LoadBalancer) -> list[str]:
    """Return the tags to set, with the mark.

    The description has the mark too, in case someone replaces the tags. An adopted load balancer keeps its own
    description, so its mark is only in the tags.
    """
    return [*(balancer.mark.tokens if balancer.mark else ()), *sorted(balancer.tags)]


def _models(items: list[Json]) -> list[LoadBalancer]:
    return [_model(item) for item in items if item["provisioning_status"] != "DELETED"]


def _model(item: Json) -> LoadBalancer:
    tags, description = item.get("tags") or [], item.get("description") or ""
    return LoadBalancer(
        name=item.get("name") or "",
        id=item["id"],
        mark=marks.read([*tags, *description.split()]),
        zone=item.get("availability_zone") or "",
        status=_STATUSES.get(item["provisioning_status"], Status.BUSY),
        state=item["provisioning_status"],
        tags=marks.plain_tags(tags),
        description=description,
        subnet_id=item.get("vip_subnet_id") or "",
        private_address=item.get("vip_address") or "",
        port_id=item.get("vip_port_id") or "",
        size=item.get("flavor_id") or "",
        driver=item.get("provider") or "",
        has_health_checks=NO_CHECKS_TAG not in tags,
        raw=item,
    )
