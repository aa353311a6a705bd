"""The container images on the mirror. They are made here, because upstream's registries may be out of reach."""

import re
import shutil
from pathlib import Path

from tests.sandbox.boot.image.cache import run, scratch, step
from tests.sandbox.boot.image.downloads import KUBERNETES, KUBERNETES_VERSIONS, debian_programs
from tests.sandbox.boot.image.registry import layer, publish

WEB_IMAGE = "mirror.test:5000/web:1"
WEB = "trap exit TERM; hostname >/tmp/index.html; httpd -f -p 8080 -h /tmp & wait"
# The health check of `kubeadm upgrade` runs pause with -v, and expects it to end.
PAUSE = "[ x$1 != x-v ] || exit 0; trap exit TERM; sleep 2147483647 & wait"
# CoreDNS 1.8 does not know the cache's "disable" lines in kubeadm's Corefile.
COREDNS = "grep -vw disable $1 >/dev/shm/Corefile; exec coredns -conf /dev/shm/Corefile"
# etcd 3.5 has older names for two options of 3.6.
ETCD = """#!/bin/sh
for option; do
    shift
    case $option in
    --feature-gates=InitialCorruptCheck=true) option=--experimental-initial-corrupt-check=true ;;
    --watch-progress-notify-interval=*) option=--experimental-${option#--} ;;
    esac
    set -- "$@" "$option"
done
exec etcd-3.5 "$@"
"""
BASE_FILES = (
    "bin/busybox bin/ip sbin/bridge usr/sbin/xtables-nft-multi usr/sbin/nft usr/sbin/conntrack "
    "usr/lib/x86_64-linux-gnu/xtables/*.so lib/x86_64-linux-gnu/libdl.so.2 lib/x86_64-linux-gnu/libpthread.so.0 "
    "lib/x86_64-linux-gnu/libresolv.so.2 lib/x86_64-linux-gnu/librt.so.1"
)


@step(debian_programs)
def base_layer(output: Path, programs: Path) -> None:
    """The first layer of every image: a shell, the network programs, and their libraries."""
    root = scratch()
    names = {f"/{file.relative_to(programs)}" for pattern in BASE_FILES.split() for file in programs.glob(pattern)}
    for name in sorted(names):
        libraries = run("chroot", programs, "/lib64/ld-linux-x86-64.so.2", "--list", name)
        names.update(re.findall(r"(/\S+) \(0x", libraries))
    # tar follows the links inside the chroot, where absolute ones lead to the right file.
    archive = scratch() / "files.tar"
    run("sh", "-c", 'exec "$@" >"$0"', archive, "chroot", programs, "/bin/busybox", "tar", "-ch", *sorted(names))
    run("tar", "-xf", archive, "-C", root)
    for name in run("chroot", root, "/bin/busybox", "--list").split():
        if not (root / "bin" / name).exists():
            (root / "bin" / name).symlink_to("busybox")
    for name in (f"{family}{action}" for family in ("iptables", "ip6tables") for action in ("", "-save", "-restore")):
        (root / "usr/sbin" / name).symlink_to("xtables-nft-multi")
    (root / "tmp").mkdir()
    (root / "tmp").chmod(0o1777)
    shutil.move(layer(root), output / "layer.tar")


def programs_layer(files: dict[str, Path]) -> Path:
    root = scratch()
    (root / "usr/local/bin").mkdir(parents=True)
    for name, file in files.items():
        # A hard link would change the file's status, and then tar fails in another step that is reading the file.
        shutil.copy(file, root / "usr/local/bin" / name)
    return layer(root)


def kubernetes_images(output: Path, version: str, programs: Path, base: Path, etcd: Path, coredns: Path) -> None:
    """The images have the names and tags that this kubeadm asks for, whatever the version of etcd or CoreDNS is."""
    wrapper = scratch() / "etcd"
    wrapper.write_text(ETCD)
    wrapper.chmod(0o755)
    etcd_tools = {name: etcd / name for name in ("etcdctl", "etcdutl")}
    special = {
        "pause": (["sh", "-c", PAUSE, "pause"], {}),
        "etcd": (["etcd"], {"etcd": wrapper, "etcd-3.5": etcd / "etcd", **etcd_tools}),
        "coredns/coredns": (["sh", "-c", COREDNS], {"coredns": coredns / "coredns"}),
    }
    listing = run("unshare", "--net", programs / "kubeadm", "config", "images", "list", "--kubernetes-version", version)
    for image in listing.replace("registry.k8s.io/", "").split():
        name = image.partition(":")[0]
        entrypoint, files = special.get(name, ([name], {name: programs / name}))
        layers = [base / "layer.tar", *([programs_layer(files)] if files else [])]
        # With another imageRepository, kubeadm asks for coredns instead of coredns/coredns.
        for alias in sorted({image, image.rpartition("/")[2]}):
            publish(output, alias, entrypoint, *layers)


@step(base_layer, KUBERNETES[KUBERNETES_VERSIONS[-1]])
def lab_images(output: Path, base: Path, programs: Path) -> None:
    publish(output, WEB_IMAGE.partition("/")[2], ["sh", "-c", WEB], base / "layer.tar")
    kubectl = programs_layer({"kubectl": programs / "kubectl"})
    publish(output, "slipway-lab/pod-network:1", ["sh"], base / "layer.tar", kubectl)
