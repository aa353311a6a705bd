"""The provider ids of DigitalOcean's servers, and the device paths of its volumes."""

from __future__ import annotations

from ...model.resources import Server, Volume
from ...model.server_ids import BY_ID, ServerIds


class DigitalOceanServerIds(ServerIds):
    def provider_id(self, server: Server) -> str:
        return f"digitalocean://{server.id}"

    def device(self, volume: Volume) -> str:
        return f"{BY_ID}/scsi-0DO_Volume_{volume.name}"

    def shows_volumes(self, server: Server) -> bool:
        return bool((server.raw or {}).get("volume_ids"))
