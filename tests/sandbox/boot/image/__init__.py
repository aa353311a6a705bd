"""Builds and caches the servers' image, the lab's own programs, and the contents of the mirror. See README.md."""

from dataclasses import dataclass
from pathlib import Path

from tests.sandbox.boot.image import cache, machine
from tests.sandbox.boot.image.cache import CACHE, ImageError
from tests.sandbox.boot.image.containers import WEB_IMAGE
from tests.sandbox.boot.image.downloads import KUBERNETES_VERSIONS
from tests.sandbox.boot.image.server import SHIFT, server_image
from tests.sandbox.boot.image.tools import tools

__all__ = ["CACHE", "KUBERNETES_VERSIONS", "SHIFT", "WEB_IMAGE", "Build", "ImageError", "current", "ensure"]


@dataclass(frozen=True)
class Build:
    """The folders of one build. A later build gets other folders, so a running lab can keep using these."""

    image: Path
    tools: Path

    @property
    def files(self) -> Path:
        return self.tools / "srv/files"

    def program(self, name: str, version: str = KUBERNETES_VERSIONS[-1]) -> Path:
        """Return the path of kubeadm, kubelet or kubectl."""
        return self.files / f"release/v{version}/bin/linux/amd64" / name


def current() -> Build:
    """Return the folders that this checkout's recipes lead to. They exist after `ensure`."""
    return Build(server_image.folder, tools.folder)


def ensure() -> Build:
    """Check the machine, install the packages that it lacks, and build what is not in the cache."""
    steps = {"image": server_image, "tools": tools}
    if problems := machine.problems(needs_build=not all(step.folder.exists() for step in steps.values())):
        raise ImageError("\n- ".join(["This machine cannot boot the lab's servers.", *problems]))
    cache.build(steps, prepare=machine.install_packages)
    return current()
