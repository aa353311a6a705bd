"""What a living cluster's Services add to the evidence, from a real API server."""

from dataclasses import replace

from tests.support.flows import provision, refused
from tests.support.leftovers import make_network, plant_balancer, site_of
from tests.support.leftovers_flow import ids, reasons, run_teardown

DIGITALOCEAN_ID = "kubernetes.digitalocean.com/load-balancer-id"
OCTAVIA = "loadbalancer.openstack.org/"


def register(kube, servers):
    for server in servers:
        node = {"metadata": {"name": server["name"]}, "spec": {"providerID": f"cloud://{server['id']}"}}
        kube.core.create_node(node)


def service(kube, name, annotations=None, **spec):
    """Returns its UID."""
    spec = {"type": "LoadBalancer", "ports": [{"port": 80}], **spec}
    body = {"metadata": {"name": name, "annotations": annotations or {}}, "spec": spec}
    return kube.core.create_namespaced_service("default", body).metadata.uid


def default_name(uid):
    return f"a{uid.replace('-', '')}"[:32]


def test_what_the_services_said_holds_after_the_api_server_is_gone(digitalocean, kube):
    shared = make_network(digitalocean, "shared", "10.77.0.0/24")
    provision(digitalocean, digitalocean.cluster_file(network={"existing": "shared"}))
    site = replace(shared, nodes=tuple(digitalocean.servers()))
    register(kube, site.nodes)
    idle = plant_balancer(digitalocean, "shop", site=shared, name=default_name(service(kube, "idle")))
    disowned = plant_balancer(digitalocean, "shop", site=site)
    service(kube, "old", {DIGITALOCEAN_ID: disowned.id, "service.kubernetes.io/do-loadbalancer-disown": "true"})

    first = run_teardown(digitalocean, kubeconfig=str(kube.kubeconfig), stop_after="power_off")
    second = run_teardown(digitalocean)

    assert idle.id in ids(first["plan"])
    assert (ids(digitalocean.balancers()), digitalocean.servers()) == ({disowned.id}, [])
    assert "an earlier run recorded" in reasons(second["kept"])[disowned.id]
    digitalocean.api.delete(f"/load_balancers/{disowned.id}")
    run_teardown(digitalocean)
    assert digitalocean.list("tag") == []


def test_services_tell_a_reserved_address_from_an_allocated_one(scaleway, kube):
    provision(scaleway, scaleway.cluster_file())
    site = site_of(scaleway, "shop")
    register(kube, scaleway.servers())
    plant_balancer(scaleway, "shop", site=site, name=service(kube, "plain"))
    asking = service(kube, "reserved", {"service.beta.kubernetes.io/scw-loadbalancer-ip-ids": "some-id"})
    reserved = plant_balancer(scaleway, "shop", site=site, name=asking)

    run_teardown(scaleway, kubeconfig=str(kube.kubeconfig))

    left = {kind: set(items) for kind, items in scaleway.snapshot().items()}
    assert left == {"load_balancer_ip": {reserved.address_id}}


def test_another_clusters_kubeconfig_condemns_nothing(digitalocean, kube):
    shared = make_network(digitalocean, "shared", "10.77.0.0/24")
    provision(digitalocean, digitalocean.cluster_file(workers=0))
    register(kube, [digitalocean.create_foreign_server("theirs", "shared")])
    theirs = plant_balancer(digitalocean, "other", site=shared, name=default_name(service(kube, "web")))

    result = digitalocean.module("lb_cleanup", cluster="shop", force=True, kubeconfig=str(kube.kubeconfig))

    assert theirs.id in ids(digitalocean.balancers())
    assert any("used only to keep" in warning for warning in result["warnings"])


def test_a_service_claims_a_default_name_and_keeps_its_address(openstack, kube):
    site = make_network(openstack, "shared", "10.71.0.0/24")
    planted = plant_balancer(openstack, "kubernetes", "web", site)
    service(kube, "web", {f"{OCTAVIA}load-balancer-id": planted.id, f"{OCTAVIA}keep-floatingip": "true"})
    options = {"cluster": "prod", "floating_ips": "release", "kubeconfig": str(kube.kubeconfig)}

    assert "its API server answers" in refused(openstack, "lb_cleanup", **options)
    result = openstack.module("lb_cleanup", force=True, **options)

    assert (ids(result["deleted"]), ids(openstack.floating_ips())) == ({planted.id}, {planted.address_id})
    assert (
        "default/web requests this address, or asks to keep it"
        in reasons(result["floating_ips"]["kept"])[planted.address_id]
    )
