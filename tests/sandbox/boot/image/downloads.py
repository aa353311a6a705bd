"""Programs from conda-forge and Debian, and the mirror's files that are made of them."""

import hashlib
import os
import shutil
import threading
from pathlib import Path

from tests.sandbox.boot.image.cache import CACHE, Step, run, scratch, step
from tests.sandbox.boot.image.debian import bootstrap

KUBERNETES_VERSIONS = ("1.33.4", "1.34.3")
# The calls share one copy of conda-forge's index, and a second call would only wait for its lock.
ONE_MICROMAMBA = threading.Lock()


def conda(*packages: str) -> Path:
    """Install packages of conda-forge in a folder that is removed after the build, and return it."""
    prefix = scratch() / "environment"
    with ONE_MICROMAMBA:
        run(
            *("micromamba", "create", "--yes", "--quiet", "--no-deps", "--prefix", prefix),
            *("--override-channels", "--channel", "conda-forge", *packages),
            env={**os.environ, "MAMBA_ROOT_PREFIX": str(CACHE / "work/conda"), "CONDA_REGISTER_ENVS": "false"},
        )
    return prefix


def sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def pack(archive: Path, folder: Path, member: str) -> None:
    archive.parent.mkdir(parents=True, exist_ok=True)
    run("tar", "-cf", archive, "-I", "gzip -1", "--owner=0", "--group=0", "--mode=755", "-C", folder, member)
    archive.with_name(f"{archive.name}.sha256").write_text(sha256(archive))


def kubernetes_programs(output: Path, version: str) -> None:
    programs = conda(*(f"kubernetes-{part}={version}" for part in ("node", "server", "client"))) / "bin"
    for name in "kubeadm kubelet kubectl kube-apiserver kube-controller-manager kube-scheduler kube-proxy".split():  # noqa: SIM905
        shutil.move(programs / name, output)


KUBERNETES = {version: Step(kubernetes_programs, (version,)) for version in KUBERNETES_VERSIONS}


def kubernetes_files(output: Path, version: str, programs: Path) -> None:
    folder = output / f"srv/files/release/v{version}/bin/linux/amd64"
    folder.mkdir(parents=True)
    for name in ("kubeadm", "kubelet", "kubectl"):
        (folder / name).hardlink_to(programs / name)
        (folder / f"{name}.sha256").write_text(sha256(folder / name))
    (output / f"srv/files/release/stable-{version.rpartition('.')[0]}.txt").write_text(f"v{version}\n")


@step()
def helm(output: Path) -> None:
    folder = scratch()
    (folder / "linux-amd64").mkdir()
    shutil.move(conda("kubernetes-helm=4.2.0") / "bin/helm", folder / "linux-amd64")
    pack(output / "srv/files/helm/helm-linux-amd64.tar.gz", folder, "linux-amd64")


@step()
def cni_plugins(output: Path) -> None:
    pack(output / "srv/files/cni/cni-plugins-linux-amd64.tgz", conda("cni-plugins=1.3.0") / "lib/cni", ".")


@step()
def coredns(output: Path) -> None:
    shutil.move(conda("coredns=1.8.4") / "bin/coredns", output)


@step()
def etcd(output: Path) -> None:
    """Debian 13 has etcd 3.5. The 3.4 of Debian 12 and conda-forge lacks /livez and /readyz, which kubeadm probes."""
    root = scratch()
    bootstrap(root, "extract", "etcd-server etcd-client", "trixie")
    for name in ("etcd", "etcdctl", "etcdutl"):
        shutil.move(root / "usr/bin" / name, output)


@step()
def debian_programs(root: Path) -> None:
    """The lab's own daemons, and the programs of the container images."""
    daemons = "haproxy docker-registry dnsmasq-base base-passwd"
    bootstrap(root, "extract", f"{daemons} busybox iptables nftables conntrack iproute2")
