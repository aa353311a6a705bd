"""DigitalOcean's droplets."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace

from ...engine.adapter import require_mark, state_of
from ...engine.http_client import ApiError, Json, tolerating
from ...engine.runtime import Runtime
from ...model import marks
from ...model.errors import About, CloudError
from ...model.resources import Server, Status
from .base import DigitalOceanAdapter, addresses
from .client import PAGE_SIZE, DigitalOceanClient
from .tags import Tags, cluster_tag, member_mark, member_tags

SHUTDOWN_SECONDS = 60
# How often the actions are read while a droplet is new.
_FAILURE_CHECK_SECONDS = 20
_STATUSES = {"new": Status.BUSY, "active": Status.ACTIVE, "off": Status.STOPPED, "archive": Status.DELETING}


class Droplets(DigitalOceanAdapter[Server]):
    kind = Server
    filters_by_cluster = True
    deletes_slowly = True
    missing_from_poll = ("launch",)
    batch_size = 10
    stuck_remedy = "Look at its history in the control panel, then run again"

    def __init__(self, runtime: Runtime, client: DigitalOceanClient, tags: Tags) -> None:
        super().__init__(runtime, client, tags)
        self._failed: dict[int, int] = {}  # the id of the failed create action, by droplet
        self._next_failure_check = 0.0
        self._deleted: set[str] = set()  # the droplets that this task has deleted
        self._has_gpus: dict[str, bool] = {}  # by cluster
        self._tags_in_use: dict[str, set[str]] = {}  # by cluster, at its latest poll

    def list_all(self) -> list[Server]:
        return self._servers(self.droplets())

    def list_cluster(self, cluster: str) -> list[Server]:
        return self._servers(self._members(cluster))

    def poll(self, cluster: str) -> list[Server]:
        """Return the cluster's droplets. Those with a GPU are not requested if the cluster is known to have none."""
        if not cluster:
            return self.list_all()
        droplets = self._members(cluster, with_gpus=self._has_gpus.get(cluster, True))
        self._tags_in_use[cluster] = {tag for droplet in droplets for tag in droplet.get("tags") or ()}
        return self._servers(droplets)

    def batch_key(self, wanted: Server) -> Hashable:
        """Return the create call's body. A droplet with a volume has a body of its own, so it is created alone."""
        return json.dumps(self._body(wanted))

    def create_many(self, wanted: Sequence[Server]) -> list[Server]:
        body, cluster = self._body(wanted[0]), require_mark(wanted[0]).cluster
        self.tags.record_created(cluster, wanted[0].tags)
        self.tags.keep(body["tags"])
        self._postpone_failure_check()
        if body["size"].startswith("gpu-"):
            self._has_gpus[cluster] = True

        created: dict[str, Json] = {}  # by name
        # If the reply was lost, only some droplets of the batch may have been created.
        while missing := [server for server in wanted if server.name not in created]:
            droplets = self._send_create(missing, body, cluster)
            created |= {item["name"]: item for item in droplets}
            if not any(server.name in created for server in missing):
                raise CloudError(
                    wanted[0].label, "the cloud's reply does not list the droplets that were requested", "Run again"
                )
        return [replace(self._server(created[server.name]), launch=server.launch) for server in wanted]

    def update(self, before: Server, after: Server) -> Server:
        if before.tags != after.tags or self._mark_tags(before) != self._mark_tags(after):
            self._retag(before, after)
        droplet = self.client.sdk.droplet(before.id)
        if after.status is Status.STOPPED and before.status is not Status.STOPPED:
            if not self._shut_down(before):
                self._power(before, droplet.power_off, Status.STOPPED)
        elif after.status is Status.ACTIVE and before.status is Status.STOPPED:
            self._power(before, droplet.power_on, Status.ACTIVE)
        return after if after.status is before.status else replace(after, state="")

    def delete(self, to_delete: Server) -> None:
        if to_delete.status is Status.ACTIVE or (to_delete.status is Status.BUSY and to_delete.has_run):
            self._shut_down(to_delete)
        self._deleted.add(to_delete.id)
        with tolerating(404):
            self.client.sdk.droplet(to_delete.id).destroy()

    def wait_deleted(self, server: Server) -> None:
        """Wait until the droplet is deleted, and then delete the tags that only it had."""
        super().wait_deleted(server)
        if server.mark:
            carried = {*self._mark_tags(server), *((server.raw or {}).get("tags") or ())}
            self.tags.delete_unused(server.mark.cluster, carried - self._tags_in_use.get(server.mark.cluster, set()))

    def _members(self, cluster: str, with_gpus: bool = True) -> list[Json]:
        """Return the cluster's droplets. A list by tag may hide those with a GPU, so they need a second request."""
        tag = cluster_tag(cluster, self.region)
        found = [item for item in self.client.items("droplets", tag_name=tag) if tag in (item.get("tags") or ())]
        if with_gpus:
            gpus = [
                item for item in self.client.cached_items("droplets", type="gpus") if tag in (item.get("tags") or ())
            ]
            self._has_gpus[cluster] = self._has_gpus.get(cluster, False) or bool(gpus)
            found += gpus
        return self.in_region(list({item["id"]: item for item in found}.values()))

    def _send_create(self, servers: Sequence[Server], body: Json, cluster: str) -> list[Json]:
        """Create these servers in one call, and return the droplets that are known to exist afterwards."""
        names = [server.name for server in servers]
        name_field: Json = {"names": names} if len(names) > 1 else {"name": names[0]}

        def create() -> list[Json]:
            reply = self.client.write("POST", "droplets", body | name_field) or {}
            return list(reply.get("droplets") or [self.client.written(reply, "droplet", "droplets")])

        return self.client.create_once(create, lambda: self._find_created(servers, cluster, body["vpc_uuid"]) or None)

    def _find_created(self, servers: Sequence[Server], cluster: str, vpc_id: str) -> list[Json]:
        """Return the droplets that a create call has made, if its reply was lost."""
        name_by_mark = {server.mark: server.name for server in servers}
        found = []
        for name in name_by_mark.values():
            found += self._still_untagged(name, vpc_id)
        found += [item for item in self._members(cluster) if member_mark(item, self.region) in name_by_mark]
        return [item for item in found if str(item["id"]) not in self._deleted]

    def _still_untagged(self, name: str, vpc_id: str) -> list[Json]:
        """Return the new droplets with this name that have no tags yet. The API adds the tags after creating them."""
        named = [item for item in self.in_region(self.client.items("droplets", name=name)) if item["name"] == name]
        new = [item for item in named if item["status"] == "new" and not item.get("tags")]
        return [item for item in new if item.get("vpc_uuid") in (None, "", vpc_id)]

    def _mark_tags(self, server: Server) -> list[str]:
        return member_tags(server.mark, self.region) if server.mark else []

    def _body(self, wanted: Server) -> Json:
        launch = wanted.launch
        if launch is None:
            raise ValueError(f"{wanted.label} has no size and image to be created from")
        optional = {
            "ssh_keys": [int(launch.key_id)] if launch.key_id else [],
            "volumes": list(launch.volume_ids),
            "user_data": launch.user_data,
        }
        return {
            "region": self.region,
            "size": launch.size_id,
            "image": int(launch.image_id) if launch.image_id.isdecimal() else launch.image_id,
            "vpc_uuid": launch.subnet_id,
            "tags": [*self._mark_tags(wanted), *sorted(wanted.tags)],
            **{key: value for key, value in optional.items() if value},
            **({} if launch.public else {"public_networking": False}),
        }

    def _retag(self, before: Server, after: Server) -> None:
        """Change the droplet's tags.

        The mark records which tags we set. So its new tokens are added first, and its old tokens are removed last.
        """
        carried = [tag for tag in (before.raw or {}).get("tags") or self._mark_tags(before) if marks.is_token(tag)]
        cluster, tokens = require_mark(after).cluster, self._mark_tags(after)
        dropped = [*sorted(before.tags - after.tags), *(tag for tag in carried if tag not in tokens)]
        self.tags.record_created(cluster, after.tags - before.tags)
        new_tokens = [tag for tag in tokens if tag not in carried]
        for tag in [*new_tokens, *sorted(after.tags - before.tags)]:
            if (spelling := self.tags.create(tag)) != tag:
                raise CloudError(
                    About(before), f"the account spells the tag {tag!r} as {spelling!r}", "Use the same spelling"
                )
            self.client.sdk.tag(tag).add_droplets([before.id])
        for tag in dropped:
            with tolerating(404):
                self.client.sdk.tag(tag).remove_droplets([before.id])
        self.tags.delete_unused(cluster, dropped)

    def _shut_down(self, server: Server) -> bool:
        """Ask the operating system to shut down, and return whether it did so in time.

        The action completes even if the operating system ignores it, so the droplet's status is watched.
        """
        try:
            if self._power(server, self.client.sdk.droplet(server.id).shutdown, Status.STOPPED, SHUTDOWN_SECONDS):
                return True
        except ApiError as error:
            if error.status != 422:
                raise
        self.runtime.warnings.append(f"{server.name} did not shut down within {SHUTDOWN_SECONDS} s and was forced off.")
        return False

    def _power(self, server: Server, start: Callable[[], Json], goal: Status, max_wait: float | None = None) -> bool:
        """Start a power action, and return whether the droplet reached the status `goal` within `max_wait`."""
        try:
            start()
        except ApiError as error:
            # The action is refused if an earlier attempt, or someone else, has already done it.
            if error.status not in (404, 422):
                raise
            found = self.client.item(f"droplets/{server.id}", "droplet")
            if _STATUSES.get(found["status"] if found else "off") is not goal:
                raise
            return True

        def waiting_for(now: Server | None) -> str | None:
            return state_of(now) if now and now.status is not goal else None

        return waiting_for(self.watch(server, waiting_for, max_wait)) is None

    def _postpone_failure_check(self) -> None:
        self._next_failure_check = time.monotonic() + _FAILURE_CHECK_SECONDS * self.runtime.deadline.pace

    def _check_for_failures(self, new: set[int]) -> None:
        """Find out which new droplets have failed. A failed droplet keeps the status "new"; only its action shows it.

        The account's latest actions cover most droplets in one request.
        """
        self._postpone_failure_check()
        creations: dict[int, Json] = {}
        with tolerating(404):
            creations = _creations(self.client.get("actions", per_page=PAGE_SIZE).get("actions") or ())
        for droplet_id in new - creations.keys():
            with tolerating(404):
                creations |= _creations(self.client.items(f"droplets/{droplet_id}/actions", "actions"))
        self._failed |= {key: action["id"] for key, action in creations.items() if action.get("status") == "errored"}

    def _servers(self, droplets: Sequence[Json]) -> list[Server]:
        new = {item["id"] for item in droplets if item["status"] == "new"} - self._failed.keys()
        if new and time.monotonic() >= self._next_failure_check:
            self._check_for_failures(new)
        # A reserved IP shows as one more public address, in no stated order.
        ambiguous = any(len(addresses(item, "public")) > 1 for item in droplets)
        reserved = {item["ip"] for item in self.client.cached_items("reserved_ips")} if ambiguous else set()
        return [self._server(item, reserved) for item in droplets]

    def _server(self, droplet: Json, reserved: Collection[str] = ()) -> Server:
        state, image, private = droplet["status"], droplet.get("image") or {}, self.private_addresses(droplet)
        status = _STATUSES.get(state, Status.BUSY)
        if state == "new" and droplet["id"] in self._failed:
            status, state = Status.ERROR, f"error (its create action {self._failed[droplet['id']]} errored)"
        elif droplet.get("locked") and status is not Status.DELETING:
            status, state = Status.BUSY, f"{state} and locked"
        return Server(
            id=str(droplet["id"]),
            name=droplet["name"],
            mark=member_mark(droplet, self.region),
            status=status,
            state=state,
            tags=marks.plain_tags(droplet.get("tags") or ()),
            size=droplet.get("size_slug") or "",
            image=image.get("slug") or image.get("name") or "",
            private_ip=next(iter(private), ""),
            private_ips=tuple(private),
            public_ip=next((address for address in addresses(droplet, "public") if address not in reserved), ""),
            created=droplet.get("created_at") or "",
            has_run=droplet["status"] != "new",
            raw=droplet,
        )


def _creations(actions: Sequence[Json]) -> dict[int, Json]:
    creations = (item for item in actions if (item.get("type"), item.get("resource_type")) == ("create", "droplet"))
    return {item["resource_id"]: item for item in creations if item.get("id") and item.get("resource_id")}
