"""What each cloud's marks say, and what follows from that for the cluster `prod`."""

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model.addons import ClusterFacts
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import (
    Firewall,
    FloatingIP,
    LoadBalancer,
    Volume,
)
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.cleanup import (
    FloatingIPCleanup,
    LbCleanupOptions,
)
from ansible_collections.slipway.cloud.plugins.module_utils.teardown.ccm_resources import plan_lb_cleanup
from tests.support.leftovers import SCALEWAY_TAG
from tests.support.leftovers_world import CAPABILITIES, World

UID = "0a1b2c3d-1111-4222-8333-444455556666"
LEGACY = "a0a1b2c3d111142228333444455556666"[:32]
WEB, LONG = "kube_service_prod_default_web", "x" * 230
CUT = f"kube_service_{LONG}_default_webshop"[:255]
INGRESS = "kube_ingress_prod_default_shop.example"


def text(cluster, service="web"):
    return f"Kubernetes external service default/{service} from cluster {cluster}"


def ingress_text(cluster):
    return f"Kubernetes Ingress shop.example in namespace default from cluster {cluster}, version: 81"


@pytest.mark.parametrize(
    ("name", "description", "tags", "at_home", "elsewhere"),
    [
        pytest.param(WEB, text("prod"), [WEB], True, True, id="exact"),
        pytest.param(WEB, "", [""], True, True, id="octavia-without-tags"),
        pytest.param("kube_service_prod2_default_web", text("prod2"), [], False, False, id="longer-name"),
        pytest.param("kube_service_prod-2_default_web", "", [], False, False, id="dash"),
        pytest.param("kube_service_prod_eu_default_web", "", [], False, False, id="underscore"),
        pytest.param("kube_service_Prod_default_web", "", [], False, False, id="case"),
        pytest.param("kube_service_prod_web", "", [], False, False, id="one-part-short"),
        pytest.param(WEB, text("prod"), [WEB, "kube_service_prod_db_pg"], True, True, id="shared-within"),
        pytest.param(WEB, text("prod"), [WEB, "kube_service_test_db_pg"], False, False, id="shared-with-another"),
        pytest.param(WEB, text("prod"), [WEB, "kube_service_odd"], False, False, id="unreadable-tag"),
        pytest.param("mine", "", [WEB], False, False, id="adopted"),
        pytest.param("renamed", text("prod"), [WEB], False, False, id="renamed"),
        pytest.param(WEB, text("old"), [WEB], True, False, id="outdated-description"),
        pytest.param("kube_service_new_default_web", text("prod"), [], False, False, id="taken-over"),
        pytest.param(LEGACY, text("prod"), [], True, False, id="legacy-described"),
        pytest.param(LEGACY, "", [WEB], True, False, id="legacy-tagged"),
        pytest.param(LEGACY, text("prod2"), [], False, False, id="legacy-of-another"),
        pytest.param(LEGACY, "", [], False, False, id="legacy-silent"),
        pytest.param("kube_service_kubernetes_default_web", text("kubernetes"), [], True, False, id="default-name"),
        pytest.param("kube_service_cluster.local_default_web", "", [], True, False, id="kubesprays-name"),
        pytest.param(INGRESS, ingress_text("prod"), [], True, True, id="ingress"),
        pytest.param(INGRESS, ingress_text("prod2"), [], False, False, id="ingress-disagrees"),
    ],
)
def test_which_octavia_balancers_are_prods(name, description, tags, at_home, elsewhere):
    world = World("openstack")
    home, other = world.network("prod"), world.network()
    fields = {"name": name, "description": description, "tags": frozenset(tags)}
    near, far = world.balancer(home, **fields), world.balancer(other, **fields)

    plan = plan_lb_cleanup(world.account(), LbCleanupOptions(cluster="prod"))

    assert (near.id in plan.deletions, far.id in plan.deletions) == (at_home, elsewhere)


def test_a_name_that_was_cut_is_decided_by_its_description():
    world = World("openstack")
    home = world.network("prod")
    whole = world.balancer(home, name=CUT, description=text(LONG, "webshop"), tags=frozenset([CUT]))
    world.balancer(home, name=CUT, description="")

    plan = plan_lb_cleanup(world.account(), LbCleanupOptions(cluster="prod", kubernetes_name=LONG))

    assert set(plan.deletions) == {whole.id}


def test_a_default_name_on_our_network_does_not_take_a_lodgers_balancer():
    world = World("openstack")
    home = world.network("prod")
    lodger = world.server(home)
    theirs = world.balancer(home, [lodger], name="kube_service_kubernetes_default_a")
    ours = world.balancer(home, name="kube_service_kubernetes_default_b")

    plan = plan_lb_cleanup(world.account(), LbCleanupOptions(cluster="prod", force=True))

    assert (set(plan.deletions), [kept.resource.id for kept in plan.kept]) == ({ours.id}, [theirs.id])


@pytest.mark.parametrize(
    ("description", "released_by"),
    [
        (f"Floating IP for {text('prod')}", {"release", "release_all"}),
        (f"Floating IP for {text('prod2')}", {"release_all"}),
        (f"Floating IP for {text('prod')} - do not delete", {"release_all"}),
        ("Floating IP for Kubernetes ingress shop in namespace default from cluster prod", {"release_all"}),
        ("", {"release_all"}),
    ],
)
@pytest.mark.parametrize("mode", FloatingIPCleanup)
def test_which_addresses_are_released(description, released_by, mode):
    world = World("openstack")
    home = world.network("prod")
    attached = world.address(world.balancer(home, name=WEB), description=description)
    detached = world.address(None, description=description)

    plan = plan_lb_cleanup(world.account(), LbCleanupOptions(cluster="prod", floating_ips=mode))

    assert (attached.id in plan.deletions) == (mode in released_by)
    assert (attached.id in {kept.resource.id for kept in plan.kept}) == (mode not in released_by)
    assert detached.id not in plan.deletions


@pytest.mark.parametrize(
    ("provider", "resource", "cluster"),
    [
        ("openstack", LoadBalancer(name="kube_service_a_b_c_default_web"), "a_b_c"),
        ("openstack", LoadBalancer(name="kube_service_kubernetes_default_web"), None),
        ("openstack", FloatingIP(name="", description=f"Floating IP for {text('a.b')}"), "a.b"),
        (
            "openstack",
            Firewall(name="lb-sg-mine", description="Security Group for a/b Service LoadBalancer in cluster c"),
            None,
        ),
        (
            "openstack",
            Volume(name="clone", size_gb=1, raw={"metadata": {"cinder.csi.openstack.org/cluster": "a"}}),
            None,
        ),
        ("digitalocean", LoadBalancer(name=LEGACY), None),
        ("digitalocean", LoadBalancer(name=LEGACY, raw={"tags": ["k8s:shop:eu"]}), "shop.eu"),
        ("digitalocean", Volume(name="mine", size_gb=1, tags=frozenset(["k8s:shop"])), None),
        ("scaleway", LoadBalancer(name=f"prod_eu_{UID}", tags=frozenset([SCALEWAY_TAG])), "prod_eu"),
        ("scaleway", LoadBalancer(name=UID, tags=frozenset([SCALEWAY_TAG, "cluster=prod"])), "prod"),
        ("scaleway", LoadBalancer(name=f"prod_{UID}"), None),
        ("scaleway", LoadBalancer(name="renamed", tags=frozenset([SCALEWAY_TAG, "cluster=prod"])), None),
        ("scaleway", Volume(name=f"prod-2_pvc-{UID}", size_gb=1), "prod-2"),
        ("scaleway", Volume(name=f"pvc-{UID}", size_gb=1), None),
    ],
)
def test_which_cluster_a_resource_names(provider, resource, cluster):
    assert CAPABILITIES[provider].ccm.cluster_of(resource) == cluster


@pytest.mark.parametrize("cluster", ["shop", "shop.eu", "shop_eu", "shop-2"])
def test_the_settings_that_we_recommend_are_read_back(cluster):
    evidence = CAPABILITIES["digitalocean"].ccm
    tag = evidence.settings(ClusterFacts(name=cluster))["csi"]["--do-tag"]
    volume = Volume(name="", size_gb=1, description="Created by DigitalOcean CSI driver", tags=frozenset([tag]))
    assert evidence.cluster_of(volume) == cluster

    evidence = CAPABILITIES["scaleway"].ccm
    prefix = evidence.settings(ClusterFacts(name=cluster))["controller"]["SCW_CCM_PREFIX"]
    assert evidence.cluster_of(LoadBalancer(name=prefix + UID, tags=frozenset([SCALEWAY_TAG]))) == cluster
