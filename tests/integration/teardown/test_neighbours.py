"""What teardown must not take from those who share the account, or must at least say."""

import json

import pytest

from tests.sandbox import faults
from tests.support.flows import provision, refused


@pytest.mark.parametrize("state", ["stopped", "absent"])
def test_services_that_answered_the_plan_must_answer_the_run(digitalocean, state):
    provision(digitalocean, digitalocean.cluster_file(workers=0))
    # The proxy stands in for an API server that no longer answers.
    digitalocean.proxy.add(faults.reset(), path="^/api/v1/")
    kubeconfig = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": digitalocean.env["DIGITALOCEAN_API_URL"]}}],
        "users": [{"name": "c", "user": {"token": "none"}}],
    }
    options = {"cluster": "shop", "confirm": "shop", "state": state, "kubeconfig": json.dumps(kubeconfig)}

    assert "its API server does not answer" in refused(
        digitalocean, "cluster_teardown", require_services=True, **options
    )
