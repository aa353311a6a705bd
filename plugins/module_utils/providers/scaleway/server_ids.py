"""The provider ids of Scaleway's servers, and the device paths of its volumes."""

from __future__ import annotations

from ...model.resources import Server, Volume
from ...model.server_ids import BY_ID, ServerIds


class ScalewayServerIds(ServerIds):
    def provider_id(self, server: Server) -> str:
        return f"scaleway://instance/{server.zone}/{server.id}"

    def device(self, volume: Volume) -> str:
        return f"{BY_ID}/scsi-0SCW_sbs_volume-{volume.id}"

    def shows_volumes(self, server: Server) -> bool:
        return any(position != "0" for position in (server.raw or {}).get("volumes") or ())
