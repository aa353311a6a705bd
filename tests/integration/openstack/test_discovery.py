"""The services are found however the catalog and clouds.yaml name them."""

import copy
import os
import re
import socket
from contextlib import ExitStack
from dataclasses import replace
from unittest import mock

import pytest
import yaml

from ansible_collections.slipway.cloud.plugins.module_utils.engine.queries import Query, with_id
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Port, RouterInterface, Server, SshKey
from ansible_collections.slipway.cloud.plugins.module_utils.options.connection import Connection
from ansible_collections.slipway.cloud.plugins.module_utils.options.sections import read_options
from ansible_collections.slipway.cloud.plugins.module_utils.providers import registry
from ansible_collections.slipway.cloud.plugins.module_utils.providers.openstack.sdk_errors import without_sdk_errors
from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import only
from tests.support.profiles import _catalog

SERVICES = {
    "compute": "nova",
    "network": "neutron",
    "load-balancer": "octavia",
    "block-storage": "cinder",
    "image": "glance",
}


def assert_everything_is_reached(cloud, **keys):
    """Plan a cluster that needs all five services. Return the requests."""
    groups = [cloud.group("cp", "control_plane", volumes=[{"name": "etcd", "size_gb": 1}])]
    file = cloud.cluster_file(groups=groups, **keys)
    with cloud.recording() as seen:
        planned = cloud.module("cluster_plan", check=True, cluster_file=file, region=file.get("slipway_region"))
    assert {"server", "volume", "load_balancer", "placement_group"} <= {change["kind"] for change in planned["plan"]}
    assert [
        request.path for request in seen.requests if request.path.startswith("/v2/") and request.service == "nova"
    ] == []
    return seen.requests


def use_clouds_yaml(cloud, **settings):
    path = cloud.folder / "clouds.yaml"
    path.write_text(yaml.safe_dump({"clouds": {"mine": {"auth": cloud.auth, **settings}}}))
    cloud.env = {"OS_CLIENT_CONFIG_FILE": str(path), "OS_CLOUD": "mine", "SLIPWAY_PACE": "0.05"}


def urls(cloud, paths):
    return {
        service: cloud.proxy.urls[name] + path.format(project=cloud.project_id)
        for (service, name), path in zip(SERVICES.items(), paths, strict=True)
    }


PATHS = [
    pytest.param(("", "", "", "", ""), id="unversioned"),
    pytest.param(("/v2.1/{project}", "/v2.0", "/v2.0", "/v3/{project}", "/v2"), id="versioned", marks=pytest.mark.soak),
    pytest.param(("/v2/{project}", "/v2.0/", "/v2", "/v3/", "/v2/"), id="legacy-and-slashes"),
]


@pytest.mark.parametrize("paths", PATHS)
def test_the_urls_of_the_catalog(openstack, paths):
    for service, url in urls(openstack, paths).items():
        _catalog.move(openstack, service, lambda _old, url=url: url, {"block-storage": "volumev3"}.get(service))
    assert_everything_is_reached(openstack)


@pytest.mark.parametrize("paths", PATHS)
def test_endpoint_overrides_replace_the_catalog(openstack, paths):
    for service in SERVICES:
        _catalog.kill(openstack, service)
    overrides = {
        f"{service.replace('-', '_')}_endpoint_override": url for service, url in urls(openstack, paths).items()
    }
    use_clouds_yaml(openstack, **overrides)
    assert_everything_is_reached(openstack)


def test_the_settings_of_one_service(openstack):
    def change(catalog):
        only(catalog, type="block-storage")["type"] = "volumev3"
        for endpoint in only(catalog, type="load-balancer")["endpoints"]:
            endpoint |= {"region": "Other", "region_id": "Other"}
        image = only(catalog, type="image")
        image["endpoints"] = [{**image["endpoints"][0], "interface": "internal"}]

    _catalog.edit(openstack, change)
    settings = {"load_balancer_region_name": "Other", "image_interface": "internal", "volume_service_type": "volumev3"}
    use_clouds_yaml(openstack, **settings, compute_api_version="2.1", volume_api_version="3")
    requests = assert_everything_is_reached(openstack)
    assert only(map(vars, requests), path="/v2.1/servers/detail")["headers"]["openstack-api-version"] == "compute 2.52"


def test_without_a_region_every_service_is_taken_from_that_of_the_network(openstack):
    def add_region(catalog):
        endpoints = only(catalog, type="compute")["endpoints"]
        elsewhere = {"region": "Other", "region_id": "Other", "url": f"{openstack.proxy.urls['placement']}/v2.1"}
        endpoints[:0] = [endpoint | elsewhere for endpoint in copy.deepcopy(endpoints)]

    _catalog.edit(openstack, add_region)
    assert_everything_is_reached(openstack, region=None)


@pytest.mark.filterwarnings("ignore::openstack.warnings.UnsupportedServiceVersion")
@pytest.mark.parametrize("version", ["3", "2.999"])
def test_a_version_that_the_cloud_lacks_names_the_service(openstack, version):
    use_clouds_yaml(openstack, compute_api_version=version)
    assert "The compute service: " in flows.refused(openstack, "cluster_info")


def test_a_nova_that_is_too_old_is_refused_before_any_write(openstack):
    message = "Version 2.52 is not supported by the API. Minimum is 2.1 and maximum is 2.42."
    openstack.proxy.add(faults.reply(406, {"computeFault": {"message": message}}), service="nova", path="/v2.1/.")
    refusal = flows.refused(openstack, "cluster_plan", cluster_file=openstack.cluster_file())
    assert "needs Nova's microversion 2.52" in refusal


@pytest.fixture
def connected(openstack):
    with mock.patch.dict(os.environ, openstack.env), ExitStack() as cleanup:
        yield registry.connect(read_options(Connection, {"provider": "openstack"}), cleanup)


@pytest.fixture
def servers(connected):
    """The adapter for servers, whose client has the SDK's proxies."""
    connected.read(Query(Server))
    return connected.adapters[Server]


def test_key_pairs_are_listed_without_asking_for_novas_versions(openstack, connected, servers):
    with openstack.recording() as seen:
        connected.read(Query(SshKey))
    assert [request.path for request in seen.requests] == ["/v2.1/os-keypairs"]


def test_ports_are_listed_once_but_a_port_that_is_read_by_its_id_is_current(openstack, connected):
    neutron = openstack.http["neutron"]
    network = neutron.post("/networks", {"network": {"name": "a"}})["network"]["id"]
    port = neutron.post("/ports", {"port": {"network_id": network}})["port"]["id"]
    with openstack.recording() as seen:
        assert connected.read(Query(RouterInterface)) == []
        assert port in [listed.id for listed in connected.read(Query(Port))]
    assert sum(request.path.endswith("/ports") for request in seen.requests) == 1
    assert [found.id for found in connected.read(with_id(Port, port))] == [port]
    neutron.delete(f"/ports/{port}")
    assert connected.read(with_id(Port, port)) == []


def test_the_sdk_takes_no_host_from_a_link_and_survives_an_expired_token(openstack, servers):
    client = servers.client
    for name in "ab":
        openstack.http["neutron"].post("/networks", {"network": {"name": name}})
    expiry = openstack.proxy.add(faults.expire_token(), path="/(flavors|networks|images)")

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        wrong = b"127.0.0.1:%d/behind/a/proxy" % closed.getsockname()[1]

        def wrong_links(request, proceed):
            real = proceed()
            return replace(real, body=re.sub(rb"127\.0\.0\.1:\d+", wrong, real.body))

        openstack.proxy.add(wrong_links, path="/(flavors|networks|images)")
        with openstack.recording() as seen:
            assert {"m1.small", "m1.large"} <= {flavor.name for flavor in client.compute.flavors(limit=1)}
            assert {"a", "b", "public"} <= {network.name for network in client.network.networks(limit=1)}
            assert {"ubuntu", "ubuntu-next"} <= {image.name for image in client.image.images(limit=1)}
    assert (len(seen.logins), expiry.fired > 6) == (1, True)


def test_an_empty_reply_does_not_become_an_object_of_the_sdk(openstack, servers):
    openstack.proxy.add(faults.reply(200, {}), path="/networks/")
    with pytest.raises(CloudError, match="the reply is empty"):
        servers.client.network.get_network("any")


@pytest.mark.parametrize("body", [{"something": "else"}, b"{not JSON"], ids=["no-list", "not-json"])
def test_no_exception_of_the_sdk_leaves_an_adapter(openstack, servers, body):
    openstack.proxy.add(faults.reply(200, body), path="/flavors")
    servers.list_all = lambda: list(servers.client.compute.flavors())
    with pytest.raises(CloudError, match="openstacksdk could not"):
        without_sdk_errors(servers).list_all()

    servers.list_all = lambda: {}["a fault of ours"]
    with pytest.raises(KeyError):
        without_sdk_errors(servers).list_all()
