"""Nova's servers."""

from __future__ import annotations

import base64
from dataclasses import replace
from urllib.parse import quote

from ...engine.adapter import state_of
from ...engine.http_client import Json
from ...engine.runtime import Runtime
from ...model import marks
from ...model.errors import About, CloudError
from ...model.marks import Mark
from ...model.resources import Launch, Server, Status, Volume
from .. import replies
from .base import OpenStackAdapter, without_empty
from .client import OpenStackClient, VersionedRequest
from .fields import metadata_of
from .volumes import ROOT_TYPE_VERSION, SERVER_LIST, Volumes, deleted_with

_STATUSES = {
    "ACTIVE": Status.ACTIVE,
    "MIGRATING": Status.ACTIVE,
    "PASSWORD": Status.ACTIVE,
    "SHUTOFF": Status.STOPPED,
    "ERROR": Status.ERROR,
    "DELETED": Status.DELETING,
    **dict.fromkeys(("BUILD", "REBOOT", "HARD_REBOOT", "REBUILD", "RESIZE", "REVERT_RESIZE"), Status.BUSY),
}
# Nova itself forces a shutdown after a minute, unless the image asks for longer.
_SHUTDOWN_SECONDS = 180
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

    def list_all(self) -> list[Server]:
        return self._list()

    def list_cluster(self, cluster: str) -> list[Server]:
        return self._list(tags=marks.selector(cluster))

    def create(self, wanted: Server) -> Server:
        if wanted.launch is None or wanted.mark is None:
            raise CloudError(About(wanted), "it has no size and image to be created from")
        launch, cluster = wanted.launch, wanted.mark.cluster
        body = without_empty(
            name=wanted.name,
            flavorRef=launch.size_id,
            imageRef="" if launch.root_volume_gb else launch.image_id,
            networks=[{"port": launch.port_id}],
            key_name=launch.key_id,
            availability_zone=wanted.zone,
            user_data=base64.b64encode(launch.user_data.encode()).decode(),
            config_drive=launch.config_drive,
            metadata=metadata(wanted.mark),
            tags=[marks.selector(cluster), *sorted(wanted.tags)],
            block_device_mapping_v2=_disks(launch),
        )
        hints = {"os:scheduler_hints": {"group": launch.placement_id}} if launch.placement_id else {}

        def find_created() -> Json | None:
            existing = (server for server in self.list_cluster(cluster) if server.status is not Status.DELETING)
            found = [server for server in existing if server.mark == wanted.mark]
            return {"server": {"id": found[0].id}} if found else None

        version = ROOT_TYPE_VERSION if launch.root_volume_type else None
        request = VersionedRequest("POST", "compute/servers", body={"server": body, **hints}, microversion=version)
        made = self.client.create_once(lambda: self.client.call(request).body, find_created, find_conflict=find_created)
        return replace(wanted, id=made["server"]["id"], status=Status.BUSY)

    def update(self, before: Server, after: Server) -> Server:
        path = f"compute/servers/{after.id}"
        # Change one tag at a time, so that tags that others add meanwhile are kept. The mark records which tags are
        # ours, so it changes last.
        for tag in sorted(after.tags - before.tags):
            self.client.write("PUT", f"{path}/tags/{quote(tag, safe='')}")
        for tag in sorted(before.tags - after.tags):
            self.client.delete(f"{path}/tags/{quote(tag, safe='')}")
        if after.mark and before.mark and after.mark.tokens != before.mark.tokens:
            self.client.write("POST", f"{path}/metadata", {"metadata": metadata(after.mark)})
            for key in metadata(before.mark).keys() - metadata(after.mark).keys():
                self.client.delete(f"{path}/metadata/{key}")
        if after.status is not before.status:
            self._start_or_stop(after)
        return after

    def delete(self, to_delete: Server) -> None:
        self.client.delete(f"compute/servers/{to_delete.id}")

    def wait_deleted(self, server: Server) -> None:
        """Wait for the server, and for its root volume, which Cinder deletes a little later."""
        super().wait_deleted(server)
        for volume_id in deleted_with(server.raw or {}):
            self._volumes.wait_deleted(Volume(name=f"root disk of {server.name}", id=volume_id, size_gb=0))

    def _start_or_stop(self, server: Server) -> None:
        stopping = server.status is Status.STOPPED
        # 409 means that the server already has that status, or is changing to it.
        action = {"os-stop" if stopping else "os-start": None}
        self.client.write(
            "POST", f"compute/servers/{server.id}/action", action, tolerate=(404, 409) if stopping else (409,)
        )
        ends = (server.status, Status.ERROR)
        now = self.watch(
            server,
            lambda now: state_of(now) if now and now.status not in ends else None,
            _SHUTDOWN_SECONDS if stopping else None,
        )
        if not stopping and (now is None or now.status is not Status.ACTIVE):
            raise CloudError(About(server), f"it did not start ({state_of(now) if now else 'it is gone'})", "Run again")

    def _list(self, **params: str) -> list[Server]:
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
        return [_model(item) for item in items]


def metadata(mark: Mark) -> dict[str, str]:
    """Return the metadata that holds a mark. Its keys are slipway, slipway-1, slipway-2 and so on."""
    return {f"{marks.PREFIX}{f'-{number}' if number else ''}": token for number, token in enumerate(mark.tokens)}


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
