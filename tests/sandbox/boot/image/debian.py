"""Root file systems made of Debian's packages, from the sources that the machine's own apt uses."""

from pathlib import Path

from tests.sandbox.boot.image.cache import ImageError, run


def bootstrap(root: Path, variant: str, packages: str, suite: str = "bookworm") -> None:
    """Install packages in `root`. The variant `extract` only unpacks them and what they depend on."""
    line = "deb $(REPO_URI) $(RELEASE) main"
    sources = run("apt-get", "indextargets", "--format", line, "Origin: Debian", "Created-By: Packages")
    if not sources:
        raise ImageError("apt has no package list from Debian. Check that `apt-get update` works on this machine.")
    proxies = [line for line in run("apt-config", "dump").splitlines() if line.lower().startswith("acquire::http")]
    run(
        *("unshare", "--mount", "mmdebstrap", "--mode=root", "--format=directory", f"--variant={variant}"),
        f"--include={packages}",
        *(f"--aptopt={option}" for option in ('Acquire::Retries "3";', *proxies)),
        "--dpkgopt=force-unsafe-io",
        *(f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in ("doc", "man", "locale")),
        *(suite, root, "-"),
        input="".join(sorted(set(sources.replace(" bookworm", f" {suite}").splitlines(keepends=True)))),
    )
