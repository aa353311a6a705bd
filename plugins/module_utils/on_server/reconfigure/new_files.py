"""Lets kubeadm produce a node's new files in memory, checks them, and compares them with those that the node has."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..kubeadm import local_api, static_pods
from ..kubeadm.programs import ServerError, as_documents, configuration_folder, dry_run
from ..kubeadm.progress import CONTAINERD_CONFIG, KUBELET_FOLDER
from . import certificate_files, fixed_keys, x509
from .certificate_files import PKI
from .request import PAUSE_IMAGE, Request, kubeadm

KUBELET_CONFIG, KUBELET_FLAGS = KUBELET_FOLDER / "config.yaml", KUBELET_FOLDER / "kubeadm-flags.env"
_WITH_NAMES = {"apiserver": "apiserver", "etcd-server": "etcd/server", "etcd-peer": "etcd/peer"}  # by kubeadm's phase
_IMAGE_TAG = re.compile(r"^( *image: \S+):([^:/\s]+)$", re.MULTILINE)
_BAD_FLAG = re.compile(r".*(unknown flag|invalid argument|not defined|invalid (boolean )?value).*")


@dataclass(repr=False)
class NewFiles:
    """Only what differs from the node's present files."""

    manifests: dict[str, str] = field(default_factory=dict)  # by the static pod's name
    kubelet: dict[Path, str] = field(default_factory=dict)
    certificates: dict[Path, str] = field(default_factory=dict)
    restarts_containerd: bool = False


def produce(request: Request) -> NewFiles:
    """Return the new files, or raise the reason why the settings cannot be applied. This changes nothing."""
    new = NewFiles()
    if not request.changes:
        return new
    with configuration_folder(request.documents) as (folder, option):
        try:
            kubeadm("config", "validate", option)
        except ServerError as error:
            cause = re.sub(r"\n?To see the stack trace.*", "", str(error)).removeprefix("kubeadm failed: ")
            raise ServerError(f"kubeadm refuses the overrides in slipway_kubernetes: {cause}") from None
        if "kubeadm" in request.changes:
            cluster = request.document("ClusterConfiguration")
            _refuse(fixed_keys.in_kubeadm(local_api.as_data(local_api.cluster_configuration()), cluster))
            new.manifests = dict(_manifests(request))
        if {"kubeadm", "api_names"} & set(request.changes):
            new.certificates = dict(_certificates(request, folder))
        if "kubelet" in request.changes:
            new.kubelet = _kubelet_files(request, folder)
        if "host" in request.changes:
            images = kubeadm("config", "images", "list", option).split()
            want = request.containerd.replace(PAUSE_IMAGE, next(image for image in images if "/pause:" in image))
            have = CONTAINERD_CONFIG.read_text(encoding="utf-8")
            _refuse(fixed_keys.in_containerd(have, want))
            new.restarts_containerd = have != want
    return new


def _refuse(keys: list[str]) -> None:
    if keys:
        listed = ", ".join(f"slipway_kubernetes.{key}" for key in keys)
        raise ServerError(f"{listed} cannot be changed on running nodes. Put the earlier value back.")


def _manifests(request: Request) -> Iterator[tuple[str, str]]:
    rendered = static_pods.render(as_documents([request.document("ClusterConfiguration")])[4:], request.name)
    for name, text in rendered.items():
        have = static_pods.manifest(name) or ""
        if (want := with_present_version(have, text)) != have:
            _refuse(fixed_keys.in_manifest(name, have, want))
            _check_flags(name, want)
            yield name, want


def with_present_version(have: str, rendered: str) -> str:
    """Return the new manifest with the tag of the present image. Only an upgrade changes a version."""
    tag = _IMAGE_TAG.search(have)
    return _IMAGE_TAG.sub(rf"\1:{tag[2]}", rendered) if tag else rendered


def _check_flags(name: str, manifest: str) -> None:
    """kubeadm does not know the programs' flags. Each program reads its flags before it prints its help."""
    flags = local_api.as_data(manifest)["spec"]["containers"][0]["command"][1:]
    for process in static_pods.running_containers(name)[:1]:
        with suppress(OSError, subprocess.TimeoutExpired):  # then the restart shows whether the flags work
            argv = [f"/proc/{process}/exe", *flags, "--help"]
            done = subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=60, check=False)
            if done.returncode and (found := _BAD_FLAG.search(done.stderr)):
                raise ServerError(f"{name} refuses its extraArgs in slipway_kubernetes.kubeadm: {found[0]}")


def _certificates(request: Request, folder: Path) -> Iterator[tuple[Path, str]]:
    """Yield each certificate whose names change, and its key."""
    pki = folder / "pki"
    (pki / "etcd").mkdir(parents=True)
    for name in ("ca.crt", "ca.key", "etcd/ca.crt", "etcd/ca.key"):
        (pki / name).symlink_to(PKI / name)
    cluster = {**request.document("ClusterConfiguration"), "certificatesDir": str(pki)}
    with configuration_folder([request.document("InitConfiguration"), cluster]) as (_folder, option):
        for phase, name in _WITH_NAMES.items():
            have = certificate_files.read(PKI / f"{name}.crt")
            if have:
                kubeadm("init", "phase", "certs", phase, option)
                want = x509.parse((pki / f"{name}.crt").read_text())
                if want and want.names != have.names:
                    yield from ((PKI / file, (pki / file).read_text()) for file in (f"{name}.key", f"{name}.crt"))


def kubelet_configuration(request: Request, folder: Path) -> str:
    """A worker has the authority's certificate without its key, which kubeadm refuses. So it gets an empty folder."""
    cluster, empty = request.document("ClusterConfiguration"), str(folder / "no-certificates")
    documents = [{**item, "certificatesDir": empty} if item is cluster else item for item in request.documents]
    with configuration_folder(documents) as (_folder, option):
        dry_run(folder, "kubelet-start", option)
    config = next(folder.rglob(KUBELET_CONFIG.name)).read_text(encoding="utf-8")
    return config.replace(empty, str(cluster.get("certificatesDir") or PKI))


def _kubelet_files(request: Request, folder: Path) -> dict[Path, str]:
    config = kubelet_configuration(request, folder)
    _refuse(fixed_keys.in_kubelet(KUBELET_CONFIG.read_text(encoding="utf-8"), config))
    given = request.document("InitConfiguration")["nodeRegistration"]["kubeletExtraArgs"]
    resolv_conf = next((flag["value"] for flag in given if flag["name"] == "resolv-conf"), None)
    files = {KUBELET_CONFIG: config, KUBELET_FLAGS: with_resolv_conf(KUBELET_FLAGS.read_text(), resolv_conf)}
    return {path: text for path, text in files.items() if text != path.read_text(encoding="utf-8")}


def with_resolv_conf(flags: str, path: str | None) -> str:
    """The flag would win over the override resolvConf, so it goes when that comes. All other flags stay."""
    if not path:
        return re.sub(r' ?--resolv-conf=[^\s"]*', "", flags)
    return flags if "--resolv-conf=" in flags else flags.replace('="', f'="--resolv-conf={path} ', 1)
