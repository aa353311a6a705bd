"""The root file system of the lab's own daemons. Its /srv holds the mirror's files and images."""

import shutil
from pathlib import Path

from tests.sandbox.boot.image import containers, downloads, server
from tests.sandbox.boot.image.cache import Step, run, step

MIRROR = (
    server.apt_source,
    downloads.cni_plugins,
    containers.lab_images,
    downloads.helm,
    *(Step(downloads.kubernetes_files, release) for release in downloads.KUBERNETES.items()),
    *(
        Step(containers.kubernetes_images, (*release, containers.base_layer, downloads.etcd, downloads.coredns))
        for release in downloads.KUBERNETES.items()
    ),
)


@step(downloads.debian_programs, *MIRROR)
def tools(root: Path, *parts: Path) -> None:
    for part in parts:
        run("cp", "--archive", "--link", "--remove-destination", f"{part}/.", root)
    for name in ("passwd", "group"):
        shutil.copy(root / f"usr/share/base-passwd/{name}.master", root / "etc" / name)
    (root / "etc/resolv.conf").unlink(missing_ok=True)
    (root / "run").mkdir(exist_ok=True)
