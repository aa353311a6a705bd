"""Describes the names by which Kubernetes knows a cloud's server, and by which a server knows its volumes."""

from __future__ import annotations

from abc import ABC, abstractmethod

from .resources import Server, Volume

BY_ID = "/dev/disk/by-id"


class ServerIds(ABC):
    """Forms these names for one cloud, without a request. Each provider has a subclass in its server_ids.py."""

    @abstractmethod
    def provider_id(self, server: Server) -> str:
        """Return the `spec.providerID` that the cloud-controller-manager expects on the server's Node."""

    @abstractmethod
    def device(self, volume: Volume) -> str:
        """Return the path of an attached volume on its server. Unlike /dev/sdb, it stays the same after a reboot."""

    @abstractmethod
    def shows_volumes(self, server: Server) -> bool:
        """Return whether the server, as the cloud listed it, has a volume besides its root disk."""

    def shows_any_volume(self, server: Server) -> bool:
        """Return the same as `shows_volumes`, but count a root disk too if the list of servers shows it as a volume."""
        return self.shows_volumes(server)
