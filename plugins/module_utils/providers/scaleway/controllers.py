"""Makes the releases of Scaleway's cloud-controller-manager, from a manifest, and of its CSI driver, from a chart."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...model import addons
from ...model.addons import ControllerRequest, Controllers, Edit, Program, Release, Upstream
from ...model.errors import CloudError
from ...options.kubernetes import merged
from ..manifest_values import with_values
from .ccm import ScalewayCcm

_NAME, _SECRET = "scaleway-cloud-controller-manager", "scaleway-secret"
_VERSIONS = {31: "v0.31.0", 32: "v0.32.0", 33: "v0.33.0", 34: "v0.34.3", 35: "v0.35.4"}
# The manifest is the same in all these versions. It names the image `latest`, which an edit replaces.
_CONTROLLER = Upstream(
    _NAME,
    f"https://raw.githubusercontent.com/scaleway/{_NAME}/{{version}}/examples/k8s-scaleway-ccm-latest.yml",
    dict.fromkeys(_VERSIONS.values(), "d0d2bd1589085e110e7d8b76699c80f34291d97a98b458b97c7a1572d14503d3"),
)
_CSI = Upstream(
    "scaleway-csi",
    "https://github.com/scaleway/helm-charts/releases/download/scaleway-csi-{version}/scaleway-csi-{version}.tgz",
    {"0.2.1": "3625a94c60e773a097dcbf9c91439e4f230449e15eb6b1d9c90f23343764c15b"},
    "https://helm.scw.cloud/index.yaml",
)
# The environment variable for each key of the credentials.
_VARIABLES = {
    "access_key": "SCW_ACCESS_KEY",
    "secret_key": "SCW_SECRET_KEY",
    "project_id": "SCW_DEFAULT_PROJECT_ID",
    "api_url": "SCW_API_URL",
}


class ScalewayControllers(Controllers):
    """Both programs read their environment variables from the Secret kube-system/scaleway-secret."""

    controller = Program(name=_NAME, versions=_VERSIONS, takes_chart_values=False)
    csi = Program(name=_CSI.name, versions=dict.fromkeys(_VERSIONS, "0.2.1"))
    credential_keys = tuple(_VARIABLES)

    def credential_problems(self, credentials: Mapping[str, Any], path: str) -> Iterator[CloudError]:
        return addons.missing_credentials(credentials, ("access_key", "secret_key", "project_id"), path)

    def controller_release(self, request: ControllerRequest) -> Release:
        region = request.cluster.region
        if not region:
            raise CloudError(f"Addon {_NAME}", "the cluster's region is not known", "Give the cluster's region")
        variables = {_VARIABLES[name]: value for name, value in request.credentials.items()}
        login = addons.secret(_SECRET, {**variables, "SCW_DEFAULT_REGION": region, "SCW_DEFAULT_ZONE": f"{region}-1"})
        edit = Edit(
            kind="Deployment",
            container=_NAME,
            image=f"docker.io/scaleway/{_NAME}:{request.version}",
            env=ScalewayCcm().settings(request.cluster)["controller"],
            pod={"tolerations": addons.CONTROLLER_TOLERATIONS, "priorityClassName": "system-cluster-critical"},
            annotations=addons.restart_on_change(login),
        )
        return Release(
            name=self.controller.name,
            version=request.version,
            manifests=(_CONTROLLER.at(request.version),),
            edits=(with_values(edit, request.values),),
            objects=(login,),
            controller_selector=f"app={_NAME}",
        )

    def csi_release(self, request: ControllerRequest, controller: Release) -> Release:
        ours = {
            "controller": {
                "scaleway": {"existingSecretName": _SECRET},
                "tolerations": addons.CONTROL_PLANE_TOLERATIONS,
                "podAnnotations": addons.restart_on_change(*controller.objects),
            },
            "node": {"tolerations": addons.EVERY_TAINT},
        }
        # The chart has no value for the prefix that puts the cluster's name on its volumes.
        flags = tuple(f"{flag}={value}" for flag, value in ScalewayCcm().settings(request.cluster)["csi"].items())
        return Release(
            name=self.csi.name,
            version=request.version,
            chart=_CSI.at(request.version),
            values=merged(ours, request.values),
            edits=(Edit(kind="Deployment", container="scaleway-csi-plugin", args=flags),),
        )
