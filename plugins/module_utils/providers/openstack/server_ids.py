"""The provider ids of OpenStack's servers, and the device paths of its volumes."""

from __future__ import annotations

from ...model.resources import Server, Volume
from ...model.server_ids import BY_ID, ServerIds


class OpenStackServerIds(ServerIds):
    def provider_id(self, server: Server) -> str:
        return f"openstack:///{server.id}"

    def device(self, volume: Volume) -> str:
        """Return the path on the virtio bus, which is the default. It has room for 20 characters of the id.

        An image can ask for the SCSI bus instead. The name then begins with scsi-0QEMU_QEMU_HARDDISK_, and only the
        server itself shows that.
        """
        return f"{BY_ID}/virtio-{volume.id[:20]}"

    def shows_volumes(self, server: Server) -> bool:
        attached = (server.raw or {}).get("os-extended-volumes:volumes_attached") or ()
        return any(not volume.get("delete_on_termination") for volume in attached)

    def shows_any_volume(self, server: Server) -> bool:
        return bool((server.raw or {}).get("os-extended-volumes:volumes_attached"))
