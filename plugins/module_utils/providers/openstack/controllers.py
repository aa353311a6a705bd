"""Makes the releases of OpenStack's cloud-controller-manager and the Cinder CSI driver from upstream's charts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...model import addons
from ...model.addons import ControllerRequest, Controllers, Program, Release, Upstream
from ...model.errors import CloudError
from ...options.kubernetes import merged
from .ccm import balancer_settings


def _chart(name: str, checksums: Mapping[str, str]) -> Upstream:
    releases = "https://github.com/kubernetes/cloud-provider-openstack/releases/download"
    index = "https://kubernetes.github.io/cloud-provider-openstack/index.yaml"
    return Upstream(name, f"{releases}/{name}-{{version}}/{name}-{{version}}.tgz", checksums, index)


_CONTROLLER = _chart(
    "openstack-cloud-controller-manager",
    {
        "2.31.3": "214236f4f964b3b4c368b2b6cdd0c916eaadba74dc5668caa50bb00678a752fe",
        "2.32.0": "99fe60e79df237564ac1a03d88bac688a9b8728ef21199c54cd487704bcd61a8",
        "2.33.1": "8e3723ed55e49bb8723eeddde586e6778c400ee9de546ede05c7dddf3caf60df",
        "2.34.2": "412781f2d334f033dd92c2ecb9795471c853018daf2067141285c4d15a29e518",
        "2.35.0": "d15c048a7fc843ad30fc3e91a089026ecd43eac12abd26a81fe37a1bfaea73fd",
    },
)
_CSI = _chart(
    "openstack-cinder-csi",
    {
        "2.31.7": "7321d7ae1a4cb3d14086cf1ff698d5cf51f565d9e7eb9d4565a937a9812e9c83",
        "2.32.2": "34acfa269dfaf9701e55a63becaf8b12d159e5b1c4f3a4936d655261b48fbe93",
        "2.33.1": "07ea4fcc079a9283c2e3e5707c0e5a0d596277ed9f58667d0415176592e94940",
        "2.34.3": "367f83412a0c7990a36df47cb5b650e88f5cb0774ebbcf81634cef088112a9a6",
        "2.35.0": "f32351c3efabec9bf1d99024b2f4e03b44d830725d22ef5604afbe36c0746a0c",
    },
)

# The name in cloud.conf of each key of `auth`.
_LOGIN_KEYS = {
    "auth_url": "auth-url",
    "application_credential_id": "application-credential-id",
    "application_credential_name": "application-credential-name",
    "application_credential_secret": "application-credential-secret",
    "username": "username",
    "user_id": "user-id",
    "password": "password",
    "user_domain_id": "user-domain-id",
    "user_domain_name": "user-domain-name",
    "domain_id": "domain-id",
    "domain_name": "domain-name",
    "project_id": "tenant-id",
    "project_name": "tenant-name",
    "tenant_id": "tenant-id",
    "tenant_name": "tenant-name",
    "project_domain_id": "tenant-domain-id",
    "project_domain_name": "tenant-domain-name",
    "trust_id": "trust-id",
}
_CONFIG_SECRET, _CA_SECRET, _CA_FOLDER = "cloud-config", "cloud-ca-cert", "/etc/cloud-ca-cert"


class OpenStackControllers(Controllers):
    """Both programs read cloud.conf from the Secret kube-system/cloud-config, which the controller's chart makes."""

    controller = Program(
        name=_CONTROLLER.name, versions={31: "2.31.3", 32: "2.32.0", 33: "2.33.1", 34: "2.34.2", 35: "2.35.0"}
    )
    csi = Program(name=_CSI.name, versions={31: "2.31.7", 32: "2.32.2", 33: "2.33.1", 34: "2.34.3", 35: "2.35.0"})
    credential_keys = ("auth", "ca_cert")

    def credential_problems(self, credentials: Mapping[str, Any], path: str) -> Iterator[CloudError]:
        if not credentials.get("auth"):
            yield from addons.missing_credentials(credentials, ("auth",), path)
            return
        auth, path = _given(credentials["auth"]), f"{path}.auth"
        if auth.keys() - _LOGIN_KEYS.keys():
            cause = "a token expires" if "token" in auth else "it has a key that the cloud's controller cannot use"
            yield CloudError(path, cause, f"Use only these keys: {', '.join(_LOGIN_KEYS)}")
        needs: list[tuple[str, ...]] = [("auth_url",), ("application_credential_secret", "password")]
        if "application_credential_secret" in auth:
            needs.append(("application_credential_id", "application_credential_name"))
        elif "password" in auth:
            needs.append(("project_id", "project_name", "tenant_id", "tenant_name", "trust_id"))
        if "password" in auth or ("application_credential_name" in auth and "application_credential_id" not in auth):
            needs.append(("username", "user_id"))
            if "username" in auth and "user_id" not in auth:
                needs.append(("user_domain_name", "user_domain_id", "domain_name", "domain_id"))
        for choices in needs:
            if auth.keys().isdisjoint(choices):
                yield CloudError(path, f"the cloud's controller needs {' or '.join(choices)}", "Add it")

    def controller_release(self, request: ControllerRequest) -> Release:
        cluster, ca_cert = request.cluster, request.credentials.get("ca_cert")
        login = {_LOGIN_KEYS[name]: str(value) for name, value in _given(request.credentials["auth"]).items()}
        objects = (addons.secret(_CA_SECRET, {"ca.crt": ca_cert}),) if ca_cert else ()
        ours = {
            "cluster": {"name": cluster.name},
            "cloudConfig": {
                "global": _given({**login, "region": cluster.region, "ca-file": ca_cert and f"{_CA_FOLDER}/ca.crt"}),
                "loadBalancer": _given(balancer_settings(replace(cluster, balancer_driver=_driver(request)))),
            },
            "secret": {"name": _CONFIG_SECRET},
            # The pod network uses a tunnel, so no routes are needed.
            "enabledControllers": ["cloud-node", "cloud-node-lifecycle", "service"],
            "tolerations": addons.EVERY_TAINT,
            "priorityClassName": "system-node-critical",
            # These lists replace the chart's own, which would give the controller the cluster's private keys.
            "extraVolumes": _ca_volumes(request),
            "extraVolumeMounts": _ca_mounts(request),
        }
        if objects:  # the chart itself restarts the pods when cloud.conf changes
            ours["commonAnnotations"] = addons.restart_on_change(*objects)
        return Release(
            name=self.controller.name,
            version=request.version,
            chart=_CONTROLLER.at(request.version),
            values=merged(ours, request.values),
            objects=objects,
            controller_selector=f"release={self.controller.name}",
        )

    def csi_release(self, request: ControllerRequest, controller: Release) -> Release:
        restart = addons.restart_on_change(controller.values.get("cloudConfig"), *controller.objects)
        # The chart reads cloud.conf from the first folder since version 2.33, and from the second one before that.
        folders = ("/etc/config", "/etc/kubernetes")
        config_mounts = [{"name": "cloud-config", "mountPath": folder, "readOnly": True} for folder in folders]
        ours = {
            "clusterID": request.cluster.name,
            "secret": {"enabled": True, "name": _CONFIG_SECRET},
            "storageClass": {"delete": {"isDefault": True}},
            "priorityClassName": "system-node-critical",
            "commonAnnotations": restart,
            "csi": {
                "plugin": {
                    "volumes": _ca_volumes(request),
                    "volumeMounts": [*config_mounts, *_ca_mounts(request)],
                    "controllerPlugin": {"tolerations": addons.CONTROL_PLANE_TOLERATIONS},
                }
            },
        }
        return Release(
            name=self.csi.name,
            version=request.version,
            chart=_CSI.at(request.version),
            values=merged(ours, request.values),
        )


def _given(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value not in (None, "")}


def _driver(request: ControllerRequest) -> str:
    """Return Octavia's driver for Services: the one in the user's values, or else that of the API's load balancer."""
    found: Any = request.values
    for name in ("cloudConfig", "loadBalancer", "lb-provider"):
        found = found.get(name) if isinstance(found, Mapping) else None
    return str(found or request.cluster.balancer_driver)


def _ca_volumes(request: ControllerRequest) -> list[dict[str, Any]]:
    return [{"name": _CA_SECRET, "secret": {"secretName": _CA_SECRET}}] if "ca_cert" in request.credentials else []


def _ca_mounts(request: ControllerRequest) -> list[dict[str, Any]]:
    return [{"name": volume["name"], "mountPath": _CA_FOLDER, "readOnly": True} for volume in _ca_volumes(request)]
