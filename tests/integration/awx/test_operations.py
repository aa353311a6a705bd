"""The templates for a cluster that runs: what they publish, and where a backup may be written."""

import json

import pytest

from tests.integration.awx.test_jobs import pasted
from tests.integration.installation.without_ssh import installed_file, without_ssh
from tests.support import flows

PASSWORD = "{{ do-not-show-this }}"
KUBECONFIG = "do-not-show-this-either"


def pasted_file(cloud, **keys):
    file = installed_file(cloud, **keys)
    del file["slipway_kubernetes"]["kubeconfig_file"]  # a pasted path must be inside the project
    return pasted(file)


def test_the_status_of_an_unreachable_cluster_is_published_without_a_secret(awx, digitalocean):
    cloud = digitalocean
    token = awx.attach_cloud(cloud)
    awx.attach("Slipway backup password", password=PASSWORD)
    flows.provision(cloud, installed_file(cloud))
    groups = [cloud.group("cp", "control_plane", size=cloud.other_size), cloud.group(count=2, user_data="# hunter2")]
    answers = pasted_file(cloud, groups=groups) | without_ssh(cloud) | {"slipway_kubeconfig": f"users: {KUBECONFIG}\n"}
    with cloud.recording() as seen:
        job = awx.launch("Slipway status", answers)
    assert (job.status, seen.writes) == ("failed", []), job.output
    status = job.artifacts["report_status"]["shop"]["status"]
    assert (status["healthy"], status["matches_file"], status["api_reachable"]) == (False, False, None)
    assert [(one["level"], one["playbook"]) for one in status["findings"]] == [
        *[("problem", None)] * 2,
        ("difference", "provision"),
        ("difference", "roll"),
    ]
    assert "it has 2 problems" in job.output
    shown = json.dumps(vars(job))
    assert [secret for secret in (token, "do-not-show-this", "hunter2") if secret in shown] == []


@pytest.mark.soak
def test_a_backup_inside_the_container_is_refused(awx, digitalocean):
    awx.attach_cloud(digitalocean)
    awx.attach("Slipway backup password", password=PASSWORD)
    answers = pasted_file(digitalocean) | without_ssh(digitalocean) | {"slipway_backup_file": "/no-volume/shop.backup"}
    with digitalocean.recording() as seen:
        job = awx.launch("Slipway backup", answers, meta={"awx_job_id": 7})
    assert (job.status, seen.requests) == ("failed", [])
    assert "would be deleted when the job ends" in " ".join(job.output.split())
