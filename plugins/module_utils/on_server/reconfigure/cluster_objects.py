"""Stores changed settings in the cluster's ConfigMaps, from which new nodes and upgrades take them."""

from __future__ import annotations

from ..kubeadm import local_api
from ..kubeadm.programs import ServerError, configuration_folder
from .request import Request, kubeadm, value_at

# The keys of the ClusterConfiguration that decide the image of each of kubeadm's addons.
_IMAGE_KEYS = {
    "daemonset/kube-proxy": ("imageRepository",),
    "deployment/coredns": ("imageRepository", "dns.imageRepository", "dns.imageTag"),
}
_ROLLOUT_SECONDS = 300


def kubectl(*arguments: str, stdin: str = "", server: str | None = None) -> str:
    """Run kubectl in kube-system, by default with this server's own API server."""
    return local_api.kubectl("-n", "kube-system", *arguments, stdin=stdin, server=server)


def with_new_images(request: Request) -> list[str]:
    """Return those of kubeadm's addons that get another image."""
    if "kubeadm" not in request.uploads:
        return []
    have, want = local_api.as_data(local_api.cluster_configuration()), request.document("ClusterConfiguration")

    def differs(key: str) -> bool:
        default = "registry.k8s.io" if key == "imageRepository" else None
        return bool((value_at(have, key) or default) != (value_at(want, key) or default))

    changed = [name for name, keys in _IMAGE_KEYS.items() if any(map(differs, keys))]
    return [name for name in changed if kubectl("get", name, "--ignore-not-found", "--output=name")]


def upload(request: Request) -> None:
    phases = {"kubelet" if key == "kubelet" else "kubeadm" for key in request.uploads if key != "kube_proxy"}
    with configuration_folder(request.documents) as (folder, option):
        for name in with_new_images(request):
            _set_image(name, kubeadm("config", "images", "list", option).split())
        kubeconfig = local_api.kubeconfig_option(folder)
        for phase in sorted(phases):
            kubeadm("init", "phase", "upload-config", phase, option, kubeconfig)


def _set_image(name: str, images: list[str]) -> None:
    """Kubernetes replaces the pods one at a time, and stops at the first that does not start."""
    container = name.partition("/")[2]
    earlier = kubectl("get", name, "--output=jsonpath={.spec.template.spec.containers[0].image}")
    kubectl("set", "image", name, f"{container}={next(image for image in images if f'/{container}:' in image)}")
    try:
        kubectl("rollout", "status", name, f"--timeout={_ROLLOUT_SECONDS}s")
    except ServerError:
        kubectl("set", "image", name, f"{container}={earlier}")
        raise ServerError(f"{container} does not start with its new image, and has the earlier one again.") from None
