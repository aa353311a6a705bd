"""Cinder's volumes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from ...engine.adapter import raise_if_failed, state_of
from ...engine.http_client import Json, Request
from ...model import marks
from ...model.errors import About, CloudError
from ...model.resources import Status, Volume, VolumeType
from ..replies import UNKNOWN_HOLDER
from .base import OpenStackAdapter, without_empty
from .client import VersionedRequest
from .fields import metadata_of

SERVER_LIST = "compute/servers/detail"
ROOT_TYPE_VERSION = "2.67"  # the first that takes a volume type for the root disk
_PATH = "block-storage/volumes"
_ZONES = "block-storage/os-availability-zone"
_STATUSES = {"available": Status.ACTIVE, "in-use": Status.ACTIVE, "deleting": Status.DELETING} | dict.fromkeys(
    ("creating", "downloading", "reserved", "attaching", "detaching", "extending"), Status.BUSY
)


class Volumes(OpenStackAdapter[Volume]):
    kind = Volume
    deletes_slowly = True
    missing_from_poll = ("is_deleted_with_server",)

    def list_all(self) -> list[Volume]:
        volumes = self.poll("")
        root_disks = self._root_disks(volumes)
        return [
            replace(volume, is_deleted_with_server=(volume.server_id, volume.id) in root_disks) for volume in volumes
        ]

    def poll(self, cluster: str) -> list[Volume]:
        """Return Cinder's list alone, without asking Nova which volumes are root disks."""
        items = self.client.items(f"{_PATH}/detail", "volumes")
        return [_model(item) for item in items if not self.client.is_foreign(item)]

    def create(self, wanted: Volume) -> Volume:
        def find_created() -> Json | None:
            return next(({"volume": volume.raw} for volume in self.list_all() if volume.mark == wanted.mark), None)

        body = without_empty(
            name=wanted.name,
            size=wanted.size_gb,
            volume_type=wanted.type,
            metadata={marks.PREFIX: wanted.mark.token} if wanted.mark else None,
            # Many clouds have one storage zone for all their compute zones.
            availability_zone=wanted.zone if wanted.zone and wanted.zone in self._zones() else None,
        )
        return replace(_model(self.client.create(_PATH, {"volume": body}, find_created)["volume"]), status=Status.BUSY)

    def update(self, before: Volume, after: Volume) -> Volume:
        if after.size_gb != before.size_gb:
            extend = {"os-extend": {"new_size": after.size_gb}}
            self._change(after, f"{_PATH}/{after.id}/action", extend, lambda now: now.size_gb >= after.size_gb)
        if after.server_id and after.server_id != before.server_id:
            path = f"compute/servers/{after.server_id}/os-volume_attachments"
            attach = {"volumeAttachment": {"volumeId": after.id}}
            self._change(after, path, attach, lambda now: now.server_id == after.server_id)
        return after

    def delete(self, to_delete: Volume) -> None:
        """Delete the volume. If it has snapshots, fail at once and name them.

        Cinder refuses a busy volume and a volume with snapshots in the same words, but only a busy one is worth a
        retry.
        """
        path = f"{_PATH}/{to_delete.id}"
        if self.client.call(Request("DELETE", path), tolerate=(400, 404)).status != 400:
            return
        snapshots = self.client.items("block-storage/snapshots", "snapshots", volume_id=to_delete.id)
        own = [item for item in snapshots if item.get("volume_id") == to_delete.id and item.get("status") != "deleting"]
        if own:
            kept = [f"{item.get('name') or 'unnamed'} ({item['id']})" for item in own]
            cause = f"it has snapshots, which slipway never deletes: {', '.join(kept)}"
            raise CloudError(About(to_delete, with_id=True), cause, "Delete them, or keep the volume")
        self.client.delete(path)

    def wait_deleted(self, volume: Volume) -> None:
        stuck = "error_deleting"
        if self.watch(volume, lambda now: state_of(now) if now and now.state != stuck else None):
            raise CloudError(
                About(volume, with_id=True), f"it ended in {stuck}", "Ask the cloud's operator to reset it"
            )

    def _root_disks(self, volumes: list[Volume]) -> set[tuple[str, str]]:
        """Return (server id, volume id) for each bootable volume that Nova deletes together with its server."""
        attached = [volume for volume in volumes if volume.server_id]
        bootable = {(volume.server_id, volume.id) for volume in attached if volume.raw.get("bootable") != "false"}
        if not bootable:
            return set()
        servers = self.runtime.list_cache.get(SERVER_LIST, lambda: self.client.items(SERVER_LIST, "servers"))
        return bootable & {(server["id"], volume_id) for server in servers for volume_id in deleted_with(server)}

    def _change(self, volume: Volume, path: str, body: Json, done: Callable[[Volume], bool]) -> None:
        """Send a request that extends or attaches the volume, and wait until `done` is true for it."""

        def find_created() -> list[Volume]:
            return [now for now in self.find_by_id(volume.id) if now.is_busy or done(now)]

        def waiting_for(now: Volume | None) -> str | None:
            if now is None or now.status is Status.ERROR:
                return None
            return state_of(now) if now.is_busy or not done(now) else None

        self.client.create(path, body, find_created)
        now = self.watch(volume, waiting_for)
        raise_if_failed(now or volume)

    def _zones(self) -> list[str]:
        def read() -> list[str]:
            zones = self.client.get(_ZONES).get("availabilityZoneInfo") or ()
            return [zone["zoneName"] for zone in zones if zone.get("zoneName")]

        return self.runtime.list_cache.catalogue(_ZONES, read)


class VolumeTypes(OpenStackAdapter[VolumeType]):
    kind = VolumeType

    def list_all(self) -> list[VolumeType]:
        path = "block-storage/types"
        items = self.runtime.list_cache.catalogue(path, lambda: self.client.items(path, "volume_types"))
        return [VolumeType(name=item.get("name") or item["id"], id=item["id"]) for item in items]

    def search(self, term: str) -> list[VolumeType]:
        """Return the types for a root disk, after a small read has shown that Nova knows the microversion for that."""
        request = VersionedRequest("GET", "compute/flavors", {"limit": 1}, microversion=ROOT_TYPE_VERSION)
        if self.client.call(request, tolerate=(406,)).status == 406:
            cause = "it needs Nova's microversion 2.67 (Stein), and this cloud's Nova is older"
            raise CloudError("root_volume_type", cause, "Leave it out, and the root disk gets the default type")
        return self.list_all()


def deleted_with(server: Json) -> list[str]:
    """Return the ids of the volumes that Nova deletes together with this server."""
    disks = server.get("os-extended-volumes:volumes_attached") or ()
    return [disk["id"] for disk in disks if disk.get("id") and disk.get("delete_on_termination")]


def _model(item: Json) -> Volume:
    state = item["status"]
    return Volume(
        name=item.get("name") or "",
        id=item["id"],
        mark=marks.read(metadata_of(item).values()),
        zone=item.get("availability_zone") or "",
        status=Status.ERROR if state.startswith("error") else _STATUSES.get(state, Status.PAUSED),
        state=state,
        description=item.get("description") or "",
        size_gb=item["size"],
        server_id=_server_id(item),
        type=item.get("volume_type") or "",
        has_held_data=not _failed_at_creation(item),
        raw=item,
    )


def _server_id(item: Json) -> str:
    """Return the id of the server that has the volume. An attachment to a host outside Nova names no server."""
    attachments = item.get("attachments")
    if attachments is None:
        return UNKNOWN_HOLDER if item["status"] == "in-use" else ""
    return next((attachment.get("server_id") or UNKNOWN_HOLDER for attachment in attachments), "")


def _failed_at_creation(item: Json) -> bool:
    """Return whether the volume has been in error since its first minutes, and so is empty.

    Cinder does not say why a volume is in error.
    """
    if item["status"] != "error" or item.get("attachments") or not (item.get("created_at") and item.get("updated_at")):
        return False
    created, updated = (datetime.fromisoformat(item[name]) for name in ("created_at", "updated_at"))
    return updated - created < timedelta(minutes=2)
