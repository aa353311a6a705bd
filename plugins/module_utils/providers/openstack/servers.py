"""Nova's servers."""

from __future__ import annotations

import base64
import threading
from dataclasses import replace
from urllib.parse import quote

from ...engine.adapter import state_of
from ...engine.http_client import ApiError, Json, tolerating
from ...engine.runtime import Runtime
from ...model import marks
from ...model.errors import About, CloudError
from ...model.marks import Mark, Part
from ...model.resources import Launch, Server, Status, Volume
from .. import replies
from .base import OpenStackAdapter, without_empty
from .client import NOVA_VERSION, OpenStackClient
from .fields import metadata_of
from .networks import visible_ports
from .sdk_calls import id_of, is_accepted, nova
from .ssh_keys import of_another_user
from .volumes import ROOT_TYPE_VERSION, SERVER_LIST, Volumes, deleted_with

_STATUSES = {
    "ACTIVE": Status.ACTIVE,
    "MIGRATING": Status.ACTIVE,
    "PASSWORD": Status.ACTIVE,
    "SHUTOFF": Status.STOPPED,
    "ERROR": Status.ERROR,
    "DELETED": Status.DELETING,
    "SOFT_DELETED": Status.DELETING,
    **dict.fromkeys(("BUILD", "REBOOT", "HARD_REBOOT", "REBUILD", "RESIZE", "REVERT_RESIZE"), Status.BUSY),
}
# Nova itself forces a shutdown after a minute, unless the image asks for longer.
_SHUTDOWN_SECONDS = 180
_SOFT_DELETED = "SOFT_DELETED"
_ADDRESS_KEY = f"{marks.PREFIX}-address"  # in the metadata: the address that the server was created with
# The remedies for refusals of a new server. Nova gives them no code.
_REMEDIES = {
    "zero disk": "Set root_volume_gb, or choose a size with a disk",
    "availability zone. Server is in": (
        "This cloud attaches a volume only within its zone. List only zones that Cinder has too, and keep the zone of "
        "each existing volume"
    ),
}
_LAUNCHED = "OS-SRV-USG:launched_at"


class Servers(OpenStackAdapter[Server]):
    """Nova's servers. The mark is in the metadata, because a tag holds only 60 characters."""

    kind = Server
    filters_by_cluster = deletes_slowly = True
    # Nova shows no image for a server that boots from a volume, may hide the zone, and shows addresses late.
    missing_from_poll = ("launch", "size", "image", "zone", "private_ip")

    def __init__(self, runtime: Runtime, client: OpenStackClient, volumes: Volumes) -> None:
        super().__init__(runtime, client)
        self._volumes = volumes
        self._deletes_at_once = False  # true once a deletion has shown that this Nova has no soft delete
        self._soft_delete_lock = threading.Lock()

    def list_all(self) -> list[Server]:
        return self._list()

    def list_cluster(self, cluster: str) -> list[Server]:
        return self._list(tags=marks.selector(cluster))

    def find_by_id(self, resource_id: str) -> list[Server]:
        """Return the server, even if it is soft-deleted."""
        # This is a raw call, so that the item has the same form as in the list.
        item = (self.client.fetch(f"compute/servers/{resource_id}") or {}).get("server")
        if not item or item.get("status") == "DELETED" or self.client.is_foreign(item):
            return []
        replies.require([item], ["id", "status"], f"compute/servers/{resource_id}")
        return [self._with_own_address(_model(item))]

    def create(self, wanted: Server) -> Server:
        if wanted.launch is None or wanted.mark is None:
            raise CloudError(About(wanted), "it has no size and image to be created from")
        launch, cluster = wanted.launch, wanted.mark.cluster
        body = without_empty(
            name=wanted.name,
            flavor_id=launch.size_id,
            image_id="" if launch.root_volume_gb else launch.image_id,
            networks=[{"port": launch.port_id}],
            key_name=launch.key_id,
            availability_zone=wanted.zone,
            user_data=base64.b64encode(launch.user_data.encode()).decode(),
            config_drive=launch.config_drive,
            metadata=metadata(wanted.mark) | without_empty(**{_ADDRESS_KEY: wanted.private_ip}),
            tags=[marks.selector(cluster), *sorted(wanted.tags)],
            block_device_mapping=_disks(launch),
            scheduler_hints=without_empty(group=launch.placement_id),
        )

        def create() -> str:
            compute = nova(self.client, ROOT_TYPE_VERSION if launch.root_volume_type else NOVA_VERSION)
            return id_of(compute.create_server(**body))

        def find_created() -> str | None:
            existing = (server for server in self.list_cluster(cluster) if server.status is not Status.DELETING)
            return next((server.id for server in existing if server.mark == wanted.mark), None)

        try:
            server_id = self.client.create_once(create, find_created, find_conflict=find_created)
        except ApiError as error:
            if remedy := next((remedy for words, remedy in _REMEDIES.items() if words in error.cause), None):
                raise CloudError(error.subject, error.cause, remedy) from None
            raise
        return replace(wanted, id=server_id, status=Status.BUSY)

    def update(self, before: Server, after: Server) -> Server:
        try:
            self._update_tags_and_mark(before, after)
        except ApiError as error:
            if error.status == 409 and before.protection:
                raise _locked(before) from None
            raise
        if after.status is not before.status:
            self._start_or_stop(after)
        return after

    def _update_tags_and_mark(self, before: Server, after: Server) -> None:
        # Change one tag at a time, so that tags that others add meanwhile are kept. The mark records which tags are
        # ours, so it changes last.
        compute = nova(self.client)
        for tag in sorted(after.tags - before.tags):
            compute.add_tag_to_server(after.id, quote(tag, safe=""))  # the SDK puts it in the path as it is
        for tag in sorted(before.tags - after.tags):
            with tolerating(404):
                compute.remove_tag_from_server(after.id, quote(tag, safe=""))
        if after.mark and before.mark and after.mark.tokens != before.mark.tokens:
            compute.set_server_metadata(after.id, **metadata(after.mark))
            for key in metadata(before.mark).keys() - metadata(after.mark).keys():
                with tolerating(404):
                    compute.delete_server_metadata(after.id, [key])

    def delete(self, to_delete: Server) -> None:
        with tolerating(404):
            nova(self.client).delete_server(to_delete.id)

    def wait_deleted(self, server: Server) -> None:
        """Wait for the server, and for its root volume, which Cinder deletes a little later."""
        if not server.is_soft_deleted:
            super().wait_deleted(server)
        if server.is_soft_deleted or self._is_soft_deleted(server):
            self._force_delete(server)
        for volume_id in deleted_with(server.raw or {}):
            self._volumes.wait_deleted(Volume(name=f"root disk of {server.name}", id=volume_id, size_gb=0))

    def _is_soft_deleted(self, server: Server) -> bool:
        """Return whether a server that has left the list still exists, and so keeps its port and its volumes.

        Soft delete is a setting of the whole cloud, so one read is enough where it is off. Nova never soft-deletes a
        server that has not run, and a failed one proves nothing either.
        """
        with self._soft_delete_lock:
            if self._deletes_at_once:
                return False
            found = self.find_by_id(server.id)
            self._deletes_at_once = not found and server.has_run and server.status is not Status.ERROR
        return any(now.is_soft_deleted for now in found)

    def _force_delete(self, server: Server) -> None:
        try:
            with tolerating(404):
                nova(self.client).delete_server(server.id, force=True)
        except ApiError as error:
            if error.status != 403:
                raise
            cause = "Nova keeps it as soft-deleted, with its port and volumes, and does not allow forceDelete"
            remedy = "Run again once Nova has reclaimed it, or ask the cloud's operator to delete it"
            raise CloudError(About(server, with_id=True), cause, remedy) from None
        self.runtime.watcher.until(
            key=(_SOFT_DELETED, server.id),
            read=lambda: self.find_by_id(server.id),
            waiting_for=lambda found: state_of(found[0]) if found else None,
            subject=About(server, with_id=True),
        )

    def _start_or_stop(self, server: Server) -> None:
        stopping = server.status is Status.STOPPED
        compute = nova(self.client)
        action = compute.stop_server if stopping else compute.start_server
        # 409 means that the server already has that status or is changing to it, unless it is locked.
        refusals = (404, 409) if stopping else (409,)
        if not is_accepted(self.client, lambda: action(server.id), refusals) and server.protection:
            raise _locked(server)
        ends = (server.status, Status.ERROR)
        now = self.watch(
            server,
            lambda now: state_of(now) if now and now.status not in ends else None,
            _SHUTDOWN_SECONDS if stopping else None,
        )
        if not stopping and (now is None or now.status is not Status.ACTIVE):
            raise CloudError(About(server), f"it did not start ({state_of(now) if now else 'it is gone'})", "Run again")

    def _list(self, **params: str) -> list[Server]:
        # This is a raw call, because the list can be long, and each of the SDK's objects costs 1 to 2 ms.
        items = self.runtime.list_cache.get(
            SERVER_LIST, lambda: self.client.items(SERVER_LIST, "servers", **params), params
        )
        # While a cell is down, its servers are listed without their marks, and would seem to be missing.
        if any(item["status"] == "UNKNOWN" and "metadata" not in item for item in items):
            raise CloudError("Nova", "part of it is down, so its list of servers is incomplete", "Run again later")
        items = [item for item in items if not self.client.is_foreign(item)]
        # A member without its mark would seem to be missing, and would be built again.
        members = [item for item in items if any(map(marks.is_selector, item.get("tags") or ()))]
        replies.require(members, ["metadata"], SERVER_LIST)
        servers = [replace(_model(item), other_users_key=of_another_user(self.client, item)) for item in items]
        return [self._with_own_address(server) for server in servers]

    def _with_own_address(self, server: Server) -> Server:
        """Return a member with the address that we gave it as its private_ip, whatever others have added since.

        Nova's order of addresses means nothing. A server from release 0.1.0 has no record of its address, so its port
        decides.
        """
        if server.mark is None or sum(":" not in address for address in server.private_ips) < 2:
            return server
        own = [metadata_of(server.raw).get(_ADDRESS_KEY, "")]
        if own[0] not in server.private_ips:
            mark = replace(server.mark, part=Part.PORT)
            ports = [port for port in visible_ports(self.client) if port.get("device_id") == server.id]
            ports = [port for port in ports if marks.read_text(port.get("description")) == mark]
            own = [entry.get("ip_address") for port in ports for entry in port.get("fixed_ips") or ()]
        usable = (address for address in own if address in server.private_ips and ":" not in address)
        return replace(server, private_ip=next(usable, server.private_ip))


def metadata(mark: Mark) -> dict[str, str]:
    """Return the metadata that holds a mark. Its keys are slipway, slipway-1, slipway-2 and so on."""
    return {f"{marks.PREFIX}{f'-{number}' if number else ''}": token for number, token in enumerate(mark.tokens)}


def _locked(server: Server) -> CloudError:
    return CloudError(About(server), "it is locked, so Nova refuses to change it", "Unlock it, and run again")


def _disks(launch: Launch) -> list[Json]:
    """Return the block device mapping. It is empty for a server that boots from its local disk and has no volumes."""
    image = {"uuid": launch.image_id, "source_type": "image", "boot_index": 0, "delete_on_termination": True}
    data = [
        {"uuid": volume_id, "source_type": "volume", "destination_type": "volume", "boot_index": -1}
        for volume_id in launch.volume_ids
    ]
    if launch.root_volume_gb:
        root = without_empty(volume_size=launch.root_volume_gb, volume_type=launch.root_volume_type)
        return [{**image, "destination_type": "volume", **root}, *data]
    return [{**image, "destination_type": "local"}, *data] if data else []


def _model(item: Json) -> Server:
    activity = item.get("OS-EXT-STS:task_state") or ""
    status = _STATUSES.get(item["status"], Status.PAUSED)
    if activity in ("deleting", "soft-deleting"):
        status = Status.DELETING
    elif activity.startswith("powering"):
        status = Status.BUSY
    fault = (item.get("fault") or {}).get("message") if status is Status.ERROR else None
    detail = fault.strip() if fault else activity
    fixed, drive = _fixed_addresses(item), item.get("config_drive")
    return Server(
        name=item.get("name") or "",
        id=item["id"],
        mark=marks.read(metadata_of(item).values()),
        zone=item.get("OS-EXT-AZ:availability_zone") or "",
        status=status,
        state=f"{item['status']} ({detail})" if detail else item["status"],
        tags=marks.plain_tags(item.get("tags") or ()),
        size=(item.get("flavor") or {}).get("original_name") or "",
        image=(item.get("image") or {}).get("id") or "",
        private_ip=next(iter(fixed), ""),
        private_ips=tuple(fixed),
        created=item.get("created") or "",
        has_run=_has_run(item),
        has_config_drive=None if drive is None else str(drive).lower() in ("true", "1"),
        boots_from_size_without_disk=(item.get("flavor") or {}).get("disk") == 0 and bool(item.get("image")),
        protection="locked" if item.get("locked") else "",
        is_soft_deleted=item["status"] == _SOFT_DELETED,
        raw=item,
    )


def _fixed_addresses(item: Json) -> list[str]:
    """Return the server's addresses without its floating IPs, IPv4 first."""
    entries = [entry for network in (item.get("addresses") or {}).values() for entry in network or ()]
    fixed = [entry["addr"] for entry in entries if entry.get("addr") and entry.get("OS-EXT-IPS:type") != "floating"]
    return sorted(fixed, key=lambda address: ":" in address)


def _has_run(item: Json) -> bool:
    """Return whether the server may have booted.

    A failed server that never booted is replaced without confirmation. So this is false only if the launch time is
    null, or if the server is still being built. A launch time that is absent proves nothing.
    """
    if item.get(_LAUNCHED) or item["status"] in ("ACTIVE", "SHUTOFF"):
        return True
    return _LAUNCHED not in item and item["status"] != "BUILD"
