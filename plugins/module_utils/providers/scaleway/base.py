"""The API's endpoints, and the base classes of Scaleway's adapters.

Every mark except that of a DNS record is in tags, and is sent with the create call.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from ...engine.adapter import Adapter
from ...engine.http_client import Json
from ...engine.runtime import Runtime
from ...model import marks
from ...model.marks import Mark
from ...model.resources import Resource
from .client import ScalewayClient

R = TypeVar("R", bound=Resource)

GB = 10**9


@dataclass(frozen=True)
class Endpoint:
    """The API path of one kind of resource, and the form of its replies."""

    template: str
    key: str  # of the list in a reply
    wrapper: str = ""  # the Instance API wraps a single resource
    # The zones that may not offer this product. In any other zone, that error is an outage and not an empty list.
    optional_zones: tuple[str, ...] = ()

    @property
    def is_zonal(self) -> bool:
        return "{zone}" in self.template


SERVERS = Endpoint("/instance/v1/zones/{zone}/servers", "servers", "server")
SERVER_IPS = Endpoint("/instance/v1/zones/{zone}/ips", "ips", "ip")
SECURITY_GROUPS = Endpoint("/instance/v1/zones/{zone}/security_groups", "security_groups", "security_group")
PLACEMENT_GROUPS = Endpoint("/instance/v1/zones/{zone}/placement_groups", "placement_groups", "placement_group")
VOLUMES = Endpoint("/block/v1/zones/{zone}/volumes", "volumes")
BALANCERS = Endpoint("/lb/v1/zones/{zone}/lbs", "lbs", optional_zones=("fr-par-3", "nl-ams-3", "pl-waw-3"))
BALANCER_IPS = Endpoint("/lb/v1/zones/{zone}/ips", "ips", optional_zones=BALANCERS.optional_zones)
VPCS = Endpoint("/vpc/v2/regions/{region}/vpcs", "vpcs")
NETWORKS = Endpoint("/vpc/v2/regions/{region}/private-networks", "private_networks")
PRIVATE_IPS = Endpoint("/ipam/v1/regions/{region}/ips", "ips")


class ScalewayAdapter(Adapter[R]):
    def __init__(self, runtime: Runtime, client: ScalewayClient) -> None:
        super().__init__(runtime)
        self.client = client

    def path(self, endpoint: Endpoint, zone: str = "", resource_id: str = "") -> str:
        path = endpoint.template.format(zone=zone, region=self.client.location.region)
        return f"{path}/{resource_id}" if resource_id else path

    def items(self, endpoint: Endpoint, cluster: str = "", **params: str) -> list[Json]:
        """Return the project's items in all zones of the region, through the list cache.

        With `cluster`, filter by the cluster's selector. Never send a second tag, because the APIs differ in whether
        several tags mean all of them or any of them.
        """
        params |= {"tags": marks.selector(cluster)} if cluster else {}

        def read(zone: str = "") -> list[Json]:
            return self.client.own_items(self.path(endpoint, zone), endpoint.key, **params)

        def read_all() -> list[Json]:
            return self.client.in_all_zones(read, endpoint.optional_zones) if endpoint.is_zonal else read()

        return self.runtime.list_cache.get(endpoint, read_all, params)

    def item(self, endpoint: Endpoint, zone: str, resource_id: str) -> Json | None:
        """Read one item, or return None if it does not exist."""
        found = self.client.fetch(self.path(endpoint, zone, resource_id))
        return _unwrapped(endpoint, found) if found else None

    def post(
        self,
        endpoint: Endpoint,
        wanted: Resource,
        body: Json,
        is_not_deleting: Callable[[Json], bool] = bool,
        is_new: Callable[[Json], bool] = bool,
    ) -> Json:
        """Create a resource with its mark and tags, and return its item.

        After a lost reply or a conflict, the items with the same mark are searched. `is_not_deleting` excludes an item
        that is being deleted, and `is_new` excludes one that this call cannot have created.
        """
        path, mark = self.path(endpoint, wanted.zone), wanted.mark

        def with_same_mark() -> list[Json]:
            listed = self.client.own_items(path, endpoint.key, tags=marks.selector(mark.cluster)) if mark else []
            return [item for item in listed if read_mark(item) == mark and is_not_deleting(item)]

        def find_created() -> Json | None:
            found = next(filter(is_new, with_same_mark()), None)
            return {endpoint.wrapper: found} if found and endpoint.wrapper else found

        body = {**self.client.project_field(path), "tags": [*sorted(wanted.tags), *mark_tags(mark)], **body}
        return _unwrapped(endpoint, self.client.create(path, body, find_created, find_conflict=with_same_mark))

    def patch(self, endpoint: Endpoint, resource: Resource, body: Json) -> Json:
        return _unwrapped(endpoint, self.client.write("PATCH", self.path(endpoint, resource.zone, resource.id), body))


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

    def own_path(self, resource: Resource) -> str:
        return self.path(self.endpoint, resource.zone, resource.id)

    def delete(self, to_delete: R) -> None:
        self.client.delete(self.own_path(to_delete))


def _unwrapped(endpoint: Endpoint, body: Any) -> Json:
    return dict(body[endpoint.wrapper] if endpoint.wrapper else body)


def read_mark(item: Json) -> Mark | None:
    return marks.read(item.get("tags") or ())


def mark_tags(mark: Mark | None) -> list[str]:
    return [*mark.tokens, marks.selector(mark.cluster)] if mark else []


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
