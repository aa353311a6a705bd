"""What python-digitalocean would lose or leak if it were used as it comes."""

import logging
import os
import threading
from contextlib import contextmanager

import pytest
from werkzeug.serving import make_server

from ansible_collections.slipway.cloud.plugins.module_utils.engine.http_client import ApiError, Request, Retry
from ansible_collections.slipway.cloud.plugins.module_utils.engine.runtime import Runtime
from ansible_collections.slipway.cloud.plugins.module_utils.options.connection import Connection
from ansible_collections.slipway.cloud.plugins.module_utils.providers.digitalocean.client import DigitalOceanClient
from tests.sandbox import certificates, faults
from tests.support.cloud import only

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


@pytest.fixture
def cloud(digitalocean):
    return digitalocean


def connect(cloud, **options):
    options = {"api_token": cloud.simulator.settings.token, "api_url": cloud.proxy.url, **options}
    return DigitalOceanClient(Connection(**options), Runtime(60), cloud.region)


@contextmanager
def served_with_tls(cloud, certificate):
    context = (str(certificate.file), str(certificate.key_file))
    server = make_server("127.0.0.1", 0, cloud.simulator, threaded=True, ssl_context=context)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"https://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


def test_ca_cert_holds_for_every_method_and_for_no_other_client(cloud, tmp_path, monkeypatch):
    certificate = certificates.issue(tmp_path, "api")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificates.issue(tmp_path, "other").file))
    environment = dict(os.environ)
    cloud.create_foreign_network("first")
    with served_with_tls(cloud, certificate) as url:
        client = connect(cloud, api_url=url, ca_cert=str(certificate.file))
        vpc_id = client.post("vpcs", "vpc", {"name": "a", "region": cloud.region})["id"]
        client.write("PUT", f"vpcs/{vpc_id}", {"name": "b"})
        client.write("PATCH", f"vpcs/{vpc_id}", {"description": "patched"})
        assert only(client.items("vpcs"), name="b")["description"] == "patched"
        client.sdk.vpc(vpc_id).destroy()

        for method in METHODS:
            with pytest.raises(ApiError, match="certificate could not be verified"):
                connect(cloud, api_url=url).call(Request(method, "vpcs"))
    assert [vpc["name"] for vpc in cloud.list("network")] == ["first"]
    assert dict(os.environ) == environment


def test_every_method_has_a_timeout(cloud):
    cloud.proxy.add(faults.hang())
    for method in METHODS:
        with pytest.raises(ApiError, match="Timeout") as caught:
            connect(cloud).send(Request(method, "vpcs"), 0.05)
        assert caught.value.retry is Retry.CHECK_FIRST


def test_no_log_gets_user_data_or_the_token_and_the_sdks_own_log_stays_on(cloud, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "digitalocean")
    cloud.module("network", cluster="shop")
    cloud.module("instance_group", cluster="shop", groups=[cloud.group(count=1, user_data="#!/bin/sh\necho hunter2")])
    assert "hunter2" in cloud.user_data(only(cloud.servers()))
    assert "POST /v2/droplets" in caplog.text  # from urllib3
    assert "hunter2" not in caplog.text
    assert cloud.simulator.settings.token not in caplog.text
    assert logging.getLogger("digitalocean.baseapi").isEnabledFor(logging.DEBUG)


@pytest.mark.simulator(max_page_size=1)
def test_a_later_page_that_fails_is_retried_or_fails_the_list(cloud):
    for name in ("a", "b", "c"):
        cloud.api.post("/tags", {"name": name})
    cloud.proxy.add(faults.rate_limit(), path="[?&]page=2", times=1)
    assert [tag["name"] for tag in connect(cloud).items("tags")] == ["a", "b", "c"]
    cloud.proxy.add(faults.reply(403, {"message": "no"}), path="[?&]page=3")
    with pytest.raises(ApiError, match="HTTP 403"):
        connect(cloud).items("tags")


@pytest.mark.simulator(max_page_size=1)
def test_the_link_to_a_next_page_is_never_followed(cloud):
    for name in ("a", "b"):
        cloud.api.post("/tags", {"name": name})
    with cloud.recording() as seen:
        assert len(connect(cloud).get("tags")["tags"]) == 1
    assert len(seen.requests) == 1


def test_a_method_of_a_class_is_retried_and_keeps_the_status(cloud):
    cloud.api.post("/tags", {"name": "a"})
    tag = connect(cloud).sdk.tag("a")
    rule = cloud.proxy.add(faults.server_error(502), times=1)
    tag.delete()
    assert (rule.fired, cloud.list("tag")) == (1, [])
    with pytest.raises(ApiError) as caught:
        tag.delete()
    assert (caught.value.status, caught.value.code) == (404, "not_found")


@pytest.mark.parametrize("path", ["/vpcs$", "/keys$", "/volumes$", "/droplets$"])
def test_an_empty_reply_to_a_create_is_explained_and_the_next_run_doubles_nothing(cloud, path):
    def build(run):
        result = run("network", cluster="shop") if path == "/vpcs$" else cloud.module("network", cluster="shop")
        group = cloud.group(count=1, volumes=[{"name": "data", "size_gb": 1}])
        options = {"cluster": "shop", "groups": [group], "ssh_public_key": cloud.public_key}
        return result if result.get("failed") else run("instance_group", **options)

    cloud.proxy.add(faults.lose_reply(faults.reply(202)), method="POST", path=path, times=1)
    assert "its reply holds no" in build(cloud.module_fails)["msg"]
    build(cloud.module)
    assert [len(cloud.list(kind)) for kind in ("network", "ssh_key", "volume", "server")] == [2, 1, 1, 1]
