"""What the module node_configuration is asked to do, and how it hands that to kubeadm."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..kubeadm.programs import ServerError, output_of

_SHORTEST_SECRET = 6  # hiding a shorter value, such as "true", would make messages unreadable


@dataclass(frozen=True, repr=False)
class Request:
    """The filter node_request builds it. It can hold secrets."""

    name: str
    is_control_plane: bool = False
    changes: Sequence[str] = ()  # the settings that differ on this node
    uploads: Sequence[str] = ()  # those that this node also stores in the cluster's ConfigMaps
    renewals: Sequence[str] = ()  # kinds of certificates
    checksums: Mapping[str, str] = field(default_factory=dict)
    documents: Sequence[Mapping[str, Any]] = ()  # as for kubeadm init
    certificate_settings: Mapping[str, Any] = field(default_factory=dict)  # keys of the ClusterConfiguration
    containerd: str = ""  # config.toml, with PAUSE_IMAGE in place of that image
    registry_files: Sequence[str] = ()
    override_values: Sequence[str] = ()

    @classmethod
    def read(cls, text: str) -> Request:
        try:
            return cls(**json.loads(text))
        except (ValueError, TypeError):
            raise ServerError("request: it is not the result of the filter slipway.cloud.node_request.") from None

    def document(self, kind: str) -> Mapping[str, Any]:
        return next(document for document in self.documents if document["kind"] == kind)

    @property
    def secrets(self) -> list[str]:
        return sorted((text for text in self.override_values if len(text) >= _SHORTEST_SECRET), key=len, reverse=True)


PAUSE_IMAGE = "the pause image"


def kubeadm(*arguments: str) -> str:
    return output_of(["kubeadm", *arguments], direct=True)


def value_at(document: Any, path: str) -> Any:
    for key in path.split("."):
        document = document.get(key) if isinstance(document, Mapping) else None
    return document
