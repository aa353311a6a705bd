"""The API's lists, and the base classes of Scaleway's adapters.

Every mark except that of a DNS record is in tags, and is sent with the create call.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, TypeVar

from ...engine.adapter import Adapter
from ...engine.http_client import Json, tolerating
from ...engine.runtime import Runtime
from ...model import marks
from ...model.errors import CloudError
from ...model.marks import Mark
from ...model.resources import Resource
from .client import ZONES_WITH_FEWER_PRODUCTS, ScalewayClient
from .sdk import Operation

R = TypeVar("R", bound=Resource)

GB = 10**9
# Scaleway publishes no limit for a tag. The longest tags in its recorded traffic have about this length.
_TAG_LENGTH = 100


@dataclass(frozen=True)
class Endpoint:
    """The SDK's method that lists one kind of resource, and the form of the replies."""

    list_method: Callable[[ScalewayClient], Operation]
    key: str  # of the list in a reply
    wrapper: str = ""  # the Instance API wraps a single resource
    is_zonal: bool = True
    # The zones that may not offer this product. In any other zone, that error is an outage and not an empty list.
    optional_zones: tuple[str, ...] = ()
    skipped_zones: tuple[str, ...] = ()  # they are not read, because we never create this kind there
    arguments: tuple[tuple[str, Any], ...] = ()  # those that the method demands


SERVERS = Endpoint(lambda client: client.instance.list_servers, "servers", "server")
SERVER_IPS = Endpoint(lambda client: client.instance.list_ips, "ips", "ip")
SECURITY_GROUPS = Endpoint(lambda client: client.instance.list_security_groups, "security_groups", "security_group")
PLACEMENT_GROUPS = Endpoint(lambda client: client.instance.list_placement_groups, "placement_groups", "placement_group")
VOLUMES = Endpoint(lambda client: client.block.list_volumes, "volumes", arguments=(("include_deleted", False),))
BALANCERS = Endpoint(lambda client: client.lb.list_lbs, "lbs", optional_zones=ZONES_WITH_FEWER_PRODUCTS)
BALANCER_IPS = Endpoint(lambda client: client.lb.list_i_ps, "ips", optional_zones=BALANCERS.optional_zones)
VPCS = Endpoint(lambda client: client.vpc.list_vp_cs, "vpcs", is_zonal=False)
NETWORKS = Endpoint(lambda client: client.vpc.list_private_networks, "private_networks", is_zonal=False)
PRIVATE_IPS = Endpoint(lambda client: client.ipam.list_i_ps, "ips", is_zonal=False)


class ScalewayAdapter(Adapter[R]):
    def __init__(self, runtime: Runtime, client: ScalewayClient) -> None:
        super().__init__(runtime)
        self.client = client

    def items(self, endpoint: Endpoint, cluster: str = "", **filters: str) -> list[Json]:
        """Return the project's items in all zones of the region, through the list cache."""
        read = partial(self.read_items, endpoint, cluster=cluster, **filters)

        def read_all() -> list[Json]:
            return self.client.in_all_zones(read, endpoint.optional_zones) if endpoint.is_zonal else read()

        return self.runtime.list_cache.get(endpoint, read_all, {"cluster": cluster, **filters})

    def read_items(self, endpoint: Endpoint, zone: str = "", cluster: str = "", **filters: str) -> list[Json]:
        """Read the project's items in one zone, or in the region if the kind is not zonal.

        With `cluster`, filter by the cluster's selector. Never send a second tag, because the APIs differ in whether
        several tags mean all of them or any of them.
        """
        if zone in endpoint.skipped_zones:
            return []
        arguments = {**dict(endpoint.arguments), **self._place(endpoint, zone), **filters}
        tags = [marks.selector(cluster)] if cluster else None
        return self.client.own_items(endpoint.list_method(self.client), endpoint.key, tags=tags, **arguments)

    def is_any_gateway_recorded(self) -> bool:
        """Return whether the mark of any network says that we may have created a gateway for it."""
        return any(marks.GATEWAY in mark.attributes for mark in map(read_mark, self.items(NETWORKS)) if mark)

    def read_server(self, zone: str, server_id: str) -> Json | None:
        """Read one server, or return None if it does not exist."""
        with tolerating(404):
            return unwrapped(SERVERS, self.client.instance.get_server(zone=zone, server_id=server_id), zone)
        return None

    def create_marked(
        self,
        endpoint: Endpoint,
        wanted: Resource,
        create: Operation,
        arguments: Json,
        is_not_deleting: Callable[[Json], bool] = bool,
        is_new: Callable[[Json], bool] = bool,
    ) -> Json:
        """Create a resource with its mark and tags, and return its item.

        After a lost reply or a conflict, the items with the same mark are searched. `is_not_deleting` excludes an item
        that is being deleted, and `is_new` excludes one that this call cannot have created.
        """
        mark, place = wanted.mark, self._place(endpoint, wanted.zone)
        tags = [*sorted(wanted.tags), *mark_tags(mark)]
        arguments = {**place, **self.client.project_field(create), "tags": tags, **arguments}

        def with_same_mark() -> list[Json]:
            listed = self.read_items(endpoint, wanted.zone, mark.cluster) if mark else []
            return [{**item, **place} for item in listed if read_mark(item) == mark and is_not_deleting(item)]

        return self.client.create_once(
            lambda: unwrapped(endpoint, create(**arguments), wanted.zone),
            lambda: next(filter(is_new, with_same_mark()), None),
            find_conflict=with_same_mark,
        )

    def _place(self, endpoint: Endpoint, zone: str) -> Json:
        return {"zone": zone} if endpoint.is_zonal else {"region": self.client.location.region}


class EndpointAdapter(ScalewayAdapter[R]):
    """The base class for a kind that has exactly one endpoint."""

    endpoint: ClassVar[Endpoint]

    def to_resources(self, items: Sequence[Json], cluster: str = "") -> list[R]:
        """Return the models of the items. `cluster` is the one that the list was filtered by, if any."""
        raise NotImplementedError

    def list_all(self) -> Sequence[R]:
        return self.to_resources(self.items(self.endpoint))

    def list_cluster(self, cluster: str) -> Sequence[R]:
        return self.to_resources(self.items(self.endpoint, cluster), cluster)

    def delete(self, to_delete: R) -> None:
        with tolerating(404):
            self.send_delete(to_delete)

    def send_delete(self, to_delete: R) -> None:
        raise NotImplementedError


def unwrapped(endpoint: Endpoint, body: Json, zone: str) -> Json:
    """Return the one item in a reply, with its zone."""
    item = body.get(endpoint.wrapper) if endpoint.wrapper else body
    if not item or not item.get("id"):
        subject = f"A reply about one of the {endpoint.key.replace('_', ' ')}"
        raise CloudError(subject, "it came without its id", "Run again. If this happens again, ask Scaleway's support")
    return {**item, "zone": zone} if endpoint.is_zonal else item


def read_mark(item: Json) -> Mark | None:
    return marks.read(item.get("tags") or ())


def mark_tags(mark: Mark | None) -> list[str]:
    return [*mark.tokens_within(_TAG_LENGTH), marks.selector(mark.cluster)] if mark else []


def common_fields(item: Json) -> Json:
    """Return the fields of `Resource` for an item."""
    return {
        "id": item["id"],
        "name": item.get("name") or "",
        "mark": read_mark(item),
        "zone": item.get("zone") or "",
        "tags": marks.plain_tags(item.get("tags") or ()),
        "description": item.get("description") or "",
        "raw": item,
    }


def retagged(present: Iterable[str], before: Resource, after: Resource) -> list[str]:
    """Return the present tags with the planned change applied. Tags that the plan does not mention keep their order."""
    tags = list(present)
    if before.mark or after.mark:  # remove the old mark; the new one is added below
        plain = marks.plain_tags(tags)
        tags = [tag for tag in tags if tag in plain]
    removed = before.tags - after.tags
    kept = [tag for tag in tags if tag not in removed]
    return list(dict.fromkeys([*kept, *sorted(after.tags), *mark_tags(after.mark)]))


def tags_differ(before: Resource, after: Resource) -> bool:
    """Return whether a change needs a write of the tags, which include the mark."""
    return (before.tags, mark_tags(before.mark)) != (after.tags, mark_tags(after.mark))
