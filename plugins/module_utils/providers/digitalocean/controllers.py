"""Makes the releases of DigitalOcean's cloud-controller-manager and CSI driver from upstream's manifests."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...model import addons
from ...model.addons import ControllerRequest, Controllers, Edit, Program, Release, Upstream
from ...model.errors import CloudError
from ..manifest_values import with_values
from .ccm import DigitalOceanCcm

_FILES = "https://raw.githubusercontent.com/digitalocean"
_NAME = "digitalocean-cloud-controller-manager"
_CONTROLLER = Upstream(
    _NAME,
    f"{_FILES}/{_NAME}/{{version}}/releases/{_NAME}/{{version}}.yml",
    {
        "v0.1.57": "b5170a20d1356b04f91baf23c5b21efecd54c149a64a5af0fe2aba6077c16b70",
        "v0.1.59": "4d9223b6663f09b38589d67bb8dd113d61024701b17b3f501ef72dc5bf03272a",
        "v0.1.63": "b0aa67e9dcc1d6c26de41636fd32b3ca323e6ce9fbce611ed5c4fddde85f8d23",
        "v0.1.64": "d58053712d733037a71b45c105d19982cbdab76b0a8adae41255873e60097137",
        "v0.1.66": "1ddf289e85df8e4dd4258fe854711eaf9a089a8025d147a2f6972b369fa6ba32",
        "v0.1.68": "7b35a90b045d4af4b6b0502c30ad561f2eef5bf0d27a24d9f8a286e6b4055866",
    },
)
_CSI_FOLDER = f"{_FILES}/csi-digitalocean/{{version}}/deploy/kubernetes/releases/csi-digitalocean-{{version}}"
_CSI_CRDS = Upstream(
    "csi-digitalocean-crds",
    f"{_CSI_FOLDER}/crds.yaml",
    {
        "v4.12.0": "68be80400f0a25de6ec18ff4a265dac2786e1394c0fb3925b610a0a2f01b4efe",
        "v4.13.0": "68be80400f0a25de6ec18ff4a265dac2786e1394c0fb3925b610a0a2f01b4efe",
        "v4.14.0": "68be80400f0a25de6ec18ff4a265dac2786e1394c0fb3925b610a0a2f01b4efe",
        "v4.15.0": "68be80400f0a25de6ec18ff4a265dac2786e1394c0fb3925b610a0a2f01b4efe",
        "v4.16.0": "68be80400f0a25de6ec18ff4a265dac2786e1394c0fb3925b610a0a2f01b4efe",
    },
)
_CSI_DRIVER = Upstream(
    "csi-digitalocean-driver",
    f"{_CSI_FOLDER}/driver.yaml",
    {
        "v4.12.0": "b239e7b2e3da0090c6b91d76482e7e630025273df31991edc33ddcf6c53b5f34",
        "v4.13.0": "32e297f660949952f48242c0bef83987dd0b4e717c772e3901c7e03e930519f2",
        "v4.14.0": "cc92b4ad2b7a8c085c1b132cc18ca64838d8ae1b0958ae385ef7478084c1e580",
        "v4.15.0": "2d0d229c4c84c341eae78fc4905195cb44dead033379282874ef67f8667dfd57",
        "v4.16.0": "0d0aff7b4a6b207d38d4c46417b4bd3647905ab07a191fdcddce01cc172aae44",
    },
)
_CSI_SNAPSHOT_CONTROLLER = Upstream(
    "csi-digitalocean-snapshot-controller",
    f"{_CSI_FOLDER}/snapshot-controller.yaml",
    {
        "v4.12.0": "b4a742511c2fdbad0d8cdc8f2a382b58fd6b47d7063cc6ba105f78d45fd62582",
        "v4.13.0": "b4a742511c2fdbad0d8cdc8f2a382b58fd6b47d7063cc6ba105f78d45fd62582",
        "v4.14.0": "8ef376f77409dd54fb05a714bd194c30a9a202964144ec0285870dbc6c6d9080",
        "v4.15.0": "8ef376f77409dd54fb05a714bd194c30a9a202964144ec0285870dbc6c6d9080",
        "v4.16.0": "c05ab3640a70cc253a4f43cf300d6014b52e7f02d9e15a79dada66dbaa7cf361",
    },
)


class DigitalOceanControllers(Controllers):
    """Both programs read the token from the Secret kube-system/digitalocean."""

    controller = Program(
        name=_NAME,
        versions={31: "v0.1.57", 32: "v0.1.59", 33: "v0.1.63", 34: "v0.1.64", 35: "v0.1.66"},
        takes_chart_values=False,
        oldest_for_private_nodes="v0.1.68",
    )
    csi = Program(
        name="csi-digitalocean",
        versions={31: "v4.12.0", 32: "v4.13.0", 33: "v4.14.0", 34: "v4.15.0", 35: "v4.16.0"},
        takes_chart_values=False,
    )
    credential_keys = ("api_token", "api_url")

    def credential_problems(self, credentials: Mapping[str, Any], path: str) -> Iterator[CloudError]:
        return addons.missing_credentials(credentials, ("api_token",), path)

    def controller_release(self, request: ControllerRequest) -> Release:
        token = addons.secret("digitalocean", {"access-token": request.credentials["api_token"]})
        edit = Edit(
            kind="Deployment",
            container=_NAME,
            env={
                **DigitalOceanCcm().settings(request.cluster)["controller"],
                "DO_OVERRIDE_URL": _api_url(request),
            },
            pod={"tolerations": addons.CONTROLLER_TOLERATIONS},
            annotations=addons.restart_on_change(token),
        )
        return Release(
            name=self.controller.name,
            version=request.version,
            manifests=(_CONTROLLER.at(request.version),),
            edits=(with_values(edit, request.values),),
            objects=(token,),
            controller_selector=f"app={_NAME}",
        )

    def csi_release(self, request: ControllerRequest, controller: Release) -> Release:
        flags = DigitalOceanCcm().settings(request.cluster)["csi"]
        on_controller = Edit(
            kind="StatefulSet",
            container="csi-do-plugin",
            env={"DIGITALOCEAN_API_URL": _api_url(request)},
            args=tuple(f"{flag}={value}" for flag, value in flags.items()),
            pod={"tolerations": addons.CONTROL_PLANE_TOLERATIONS},
            annotations=addons.restart_on_change(*controller.objects),
        )
        on_nodes = Edit(kind="DaemonSet", container="csi-do-plugin", pod={"tolerations": addons.EVERY_TAINT})
        return Release(
            name=self.csi.name,
            version=request.version,
            manifests=tuple(file.at(request.version) for file in (_CSI_CRDS, _CSI_DRIVER, _CSI_SNAPSHOT_CONTROLLER)),
            edits=(
                with_values(on_controller, request.values),
                with_values(on_nodes, {"image": request.values.get("image")}),
            ),
        )


def _api_url(request: ControllerRequest) -> str:
    """Return the API's URL if it is not the usual one. The programs add v2/ to it."""
    given = request.credentials.get("api_url")
    return given.rstrip("/").removesuffix("/v2") + "/" if given else ""
