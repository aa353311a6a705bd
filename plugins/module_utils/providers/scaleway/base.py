"""What Scaleway's adapters share. Every mark but a DNS record's is in tags, and travels in the create call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from ...engine.adapter import Adapter
from ...engine.http import Json
from ...engine.runtime import Runtime
from ...model import marks
from ...model.marks import Mark
from ...model.resources import Resource
from .client import ScalewayClient

R = TypeVar("R", bound=Resource)

GB = 10**9


@dataclass(frozen=True)
class Endpoint:
    """Where the API keeps one kind."""

    template: str
    key: str  # of the list in a reply
    wrapper: str = ""  # the Instance API wraps a single resource
    # The zones that may not offer it. Anywhere else "no such service" is an outage, and no proof of an empty list.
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
        """The project's, in the whole region. Only one tag is ever sent, as several may mean all or any."""
        params |= {"tags": marks.selector(cluster)} if cluster else {}

        def read(zone: str = "") -> list[Json]:
            return self.client.own_items(self.path(endpoint, zone), endpoint.key, **params)

        def read_all() -> list[Json]:
            return self.client.in_all_zones(read, endpoint.optional_zones) if endpoint.is_zonal else read()

        return self.runtime.list_cache.get(endpoint, read_all, params)

    def item(self, endpoint: Endpoint, zone: str, resource_id: str) -> Json | None:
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
        """Create a resource with its mark."""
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
    """A kind that is one collection of the API."""

    endpoint: ClassVar[Endpoint]

    def to_resources(self, items: Sequence[Json], cluster: str = "") -> list[R]:
        """The items as resources. `cluster` is the one that the list was narrowed to."""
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
    """The present tags with the change made. Those that the plan says nothing about stay."""
    dropped, present = before.tags - after.tags, list(present)
    kept = marks.plain_tags(present) if after.mark or before.mark else set(present)
    ordered = [*(tag for tag in present if tag in kept and tag not in dropped), *sorted(after.tags)]
    return list(dict.fromkeys([*ordered, *mark_tags(after.mark)]))


def tags_differ(before: Resource, after: Resource) -> bool:
    return (before.tags, mark_tags(before.mark)) != (after.tags, mark_tags(after.mark))
