"""A pasted cluster file cannot reach the job's stored secrets, or the files outside the project."""

from unittest import mock

import yaml

from tests.support import flows
from tests.unit.plugin_utils.test_pasted import paste


def own_credentials(cloud):
    if cloud.provider == "digitalocean":
        return {"api_url": cloud.proxy.url, "api_token": cloud.env["DIGITALOCEAN_ACCESS_TOKEN"]}
    if cloud.provider == "scaleway":
        return {"api_url": cloud.proxy.url, "secret_key": cloud.env["SCW_SECRET_KEY"], "project_id": cloud.project_id}
    return {"auth": cloud.auth}


def test_a_pasted_endpoint_gets_its_own_secret_and_no_stored_one(cloud):
    stored = "0123abcd-0123-4567-89ab-0123456789ab"
    names = ("DIGITALOCEAN_ACCESS_TOKEN", "SCW_SECRET_KEY", "OS_PASSWORD", "OS_APPLICATION_CREDENTIAL_SECRET")
    file = paste(cloud.cluster_file(credentials=own_credentials(cloud)))
    with mock.patch.dict(cloud.env, dict.fromkeys(names, stored)), cloud.recording() as seen:
        assert ("create", "server", "shop-cp-1") in flows.gist(flows.plan(cloud, file)["plan"])
    assert stored not in repr([(request.headers, request.body) for request in seen.requests])


def test_a_job_does_not_send_its_credential_to_a_pasted_endpoint(awx, digitalocean, make_cloud):
    other = make_cloud("digitalocean")
    awx.attach_cloud(digitalocean)
    text = yaml.safe_dump(digitalocean.cluster_file(credentials={"api_url": other.proxy.url}))
    with other.recording() as seen:
        job = awx.launch("Slipway plan", {"slipway_cluster_file": text})
    assert (job.status, seen.requests) == ("failed", [])
    assert "a stored secret is never sent to a pasted endpoint" in " ".join(job.output.split())
