"""Where one booting sandbox keeps its files, and what its namespace and cgroups are called."""

import hashlib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def digest(*parts: str) -> str:
    """Return a short name that fits the 15 characters of a network interface."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


class Layout:
    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder).resolve()
        #: It follows from the folder, so that a sandbox can be stopped even after its files were deleted.
        self.name = f"slipway-{digest(str(self.folder))[:8]}"
        self.namespace = Path("/run/netns", self.name)
        self.run = self.folder / "run"
        self.cluster_file = self.folder / "cluster.yml"
        self.state = self.folder / "boot"
        #: It shows that `state` belongs to a sandbox, and so may be deleted.
        self.mark = self.state / ".sandbox"
        self.key = self.state / "id_ed25519"
        self.env = self.state / "env"
        self.servers = self.state / "servers"
        self.volumes = self.state / "volumes"
        #: The programs of the tools' root file system see this folder as /run.
        self.configuration = self.state / "configuration"
        self.logs = self.state / "logs"
        self.watcher_log = self.logs / "watcher.log"
        #: The watcher locks this file for as long as it lives.
        self.watcher_lock = self.state / "watcher.lock"
        #: This file exists while the watcher cannot follow the cloud, and says why.
        self.watcher_error = self.state / "watcher.error"
        #: The time of this file is when the watcher last read the cloud and then made everything match.
        self.matched = self.state / "matched"
