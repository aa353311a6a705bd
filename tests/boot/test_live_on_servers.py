"""`make live KUBERNETES=1`, on a simulator whose servers boot."""

import pytest
import yaml

from tests.sandbox.boot.description import OPERATOR_RANGE
from tests.sandbox.boot.image import KUBERNETES_VERSIONS, WEB_IMAGE

pytestmark = pytest.mark.soak


def test_make_live_passes_with_kubernetes_and_leaves_nothing(boot):
    cloud = boot("digitalocean")
    settings = cloud.folder / "settings.yml"
    settings.write_text(yaml.safe_dump({"slipway_kubernetes": cloud.cluster_file()["slipway_kubernetes"]}))
    variables = {
        "PROVIDER": cloud.provider,
        "KUBERNETES": 1,
        "ALLOWED_CIDR": OPERATOR_RANGE,
        "SETTINGS": settings,
        "UPGRADE_FROM": KUBERNETES_VERSIONS[0],
        "POD_IMAGE": WEB_IMAGE,
        "YES": 1,
    }
    # With --old-file, make installs no packages, which the sealed network could not download.
    make = ("make", "--no-print-directory", "--old-file=.venv/installed", "live")

    output = cloud.start(*make, *(f"{name}={value}" for name, value in variables.items())).wait(3600).succeeded().output

    for step in (f"Upgrading to Kubernetes {KUBERNETES_VERSIONS[-1]}", "Restoring", "Tearing down"):
        assert f"\n{step}\n" in output
    assert output.endswith("The account holds what it held before.\nPASSED\n")
    assert cloud.snapshot() == {}
    assert not cloud.kubeconfig.exists()  # it keeps its own kubeconfig, whatever SETTINGS says
