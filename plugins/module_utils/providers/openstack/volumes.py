"""Cinder's volumes."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from ...engine.adapter import raise_if_failed, state_of
from ...engine.http_client import ApiError, Json, tolerating
from ...model import marks
from ...model.errors import About, CloudError
from ...model.resources import Status, Volume, VolumeType
from ..replies import UNKNOWN_HOLDER
from .base import OpenStackAdapter, without_empty
from .client import OpenStackClient, VersionedRequest
from .fields import metadata_of
from .sdk_calls import cinder, id_of, is_accepted, listed, nova

with suppress(ImportError):  # the registry reports it
    from openstack.utils import maximum_supported_microversion

SERVER_LIST = "compute/servers/detail"
ROOT_TYPE_VERSION = "2.67"  # the first that takes a volume type for the root disk
_GROW_ATTACHED_VERSION = "3.42"  # the first that extends a volume while it is attached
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

    def find_by_id(self, resource_id: str) -> list[Volume]:
        # A Cinder that states no microversion may still have them, and then the request itself decides.
        usable = maximum_supported_microversion(self.client.block_storage, _GROW_ATTACHED_VERSION)
        grows = usable in (None, _GROW_ATTACHED_VERSION)
        return [replace(volume, grows_while_attached=grows) for volume in super().find_by_id(resource_id)]

    def poll(self, cluster: str) -> list[Volume]:
        """Return Cinder's list alone, without asking Nova which volumes are root disks."""
        # This is a raw call, because the list can be long, and each of the SDK's objects costs 1 to 2 ms.
        items = self.client.items("block-storage/volumes/detail", "volumes")
        return [_model(item) for item in items if not self.client.is_foreign(item)]

    def create(self, wanted: Volume) -> Volume:
        body = without_empty(
            name=wanted.name,
            size=wanted.size_gb,
            volume_type=wanted.type,
            metadata={marks.PREFIX: wanted.mark.token} if wanted.mark else None,
            # Many clouds have one storage zone for all their compute zones.
            availability_zone=wanted.zone if wanted.zone and wanted.zone in storage_zones(self.client) else None,
        )

        def create() -> str:
            return id_of(cinder(self.client).create_volume(**body))

        def find_created() -> str | None:
            return next((volume.id for volume in self.poll("") if volume.mark == wanted.mark), None)

        return replace(wanted, id=self.client.create_once(create, find_created), status=Status.BUSY)

    def update(self, before: Volume, after: Volume) -> Volume:
        def attach() -> None:
            nova(self.client).create_volume_attachment(after.server_id, after.id)

        if after.size_gb != before.size_gb:
            self._change(after, lambda: self._extend(before, after.size_gb), lambda now: now.size_gb >= after.size_gb)
        if after.server_id and after.server_id != before.server_id:
            self._change(after, attach, lambda now: now.server_id == after.server_id)
        return after

    def delete(self, to_delete: Volume) -> None:
        """Delete the volume. If it has snapshots, fail at once and name them.

        Cinder refuses a busy volume and a volume with snapshots in the same words, but only a busy one is worth a
        retry.
        """
        storage = cinder(self.client)
        with tolerating(404):
            if is_accepted(self.client, lambda: storage.delete_volume(to_delete.id), refusals=(400,)):
                return
            snapshots = storage.snapshots(details=False, volume_id=to_delete.id)
            own = [found for found in snapshots if found.volume_id == to_delete.id and found.status != "deleting"]
            if not own:
                storage.delete_volume(to_delete.id)
                return
            kept = [f"{found.name or 'unnamed'} ({found.id})" for found in own]
            cause = f"it has snapshots, which slipway never deletes: {', '.join(kept)}"
            raise CloudError(About(to_delete, with_id=True), cause, "Delete them, or keep the volume")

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

    def _extend(self, volume: Volume, size_gb: int) -> None:
        storage = cinder(self.client, _GROW_ATTACHED_VERSION) if volume.server_id else cinder(self.client)
        try:
            storage.extend_volume(volume.id, size_gb)
        except ApiError as error:
            if error.status != 406:
                raise
            cause = "it is attached, and this cloud's Cinder is too old to grow an attached volume (microversion 3.42)"
            remedy = (
                f"Set size_gb back to {volume.size_gb}, or run roll.yml, which grows it while its server is replaced"
            )
            raise CloudError(About(volume), cause, remedy) from None

    def _change(self, volume: Volume, write: Callable[[], None], done: Callable[[Volume], bool]) -> None:
        """Send a request that extends or attaches the volume, and wait until `done` is true for it."""

        def create() -> Volume:
            try:
                write()
            except ApiError as error:
                # Nova may have attached it since the plan, for a server that an earlier run requested.
                if error.status != 400 or not any(now.id == volume.id and done(now) for now in self.poll("")):
                    raise
            return volume

        def find_created() -> Volume | None:
            return next((now for now in self.poll("") if now.id == volume.id and (now.is_busy or done(now))), None)

        def waiting_for(now: Volume | None) -> str | None:
            if now is None or now.status is Status.ERROR:
                return None
            return state_of(now) if now.is_busy or not done(now) else None

        self.client.create_once(create, find_created)
        now = self.watch(volume, waiting_for)
        raise_if_failed(now or volume)


class VolumeTypes(OpenStackAdapter[VolumeType]):
    kind = VolumeType

    def list_all(self) -> list[VolumeType]:
        def read() -> list[VolumeType]:
            items = listed(cinder(self.client).types, "block-storage/types", "volume_types", "id")
            return [VolumeType(name=item.get("name") or item["id"], id=item["id"]) for item in items]

        return self.runtime.list_cache.catalogue(VolumeType, read)

    def search(self, term: str) -> list[VolumeType]:
        """Return the types for a root disk, after a small read has shown that Nova knows the microversion for that."""
        # This is a raw call, because the SDK's list would go on to the next page.
        # pylint: disable-next=redundant-keyword-arg
        request = VersionedRequest("GET", "compute/flavors", {"limit": 1}, microversion=ROOT_TYPE_VERSION)
        if self.client.call(request, tolerate=(406,)).status == 406:
            cause = "it needs Nova's microversion 2.67 (Stein), and this cloud's Nova is older"
            raise CloudError("root_volume_type", cause, "Leave it out, and the root disk gets the default type")
        return self.list_all()


def storage_zones(client: OpenStackClient) -> list[str]:
    """Return the names of Cinder's zones, or none if the cloud does not show them."""

    def read() -> list[str]:
        with tolerating(403, 404):
            return [zone.name for zone in cinder(client).availability_zones() if zone.name]
        return []

    return client.list_cache.catalogue("storage zones", read)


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
        image_id=(item.get("volume_image_metadata") or {}).get("image_id") or "",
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
