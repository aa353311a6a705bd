"""Teardown removes exactly one cluster from generated accounts, in any order that its plan allows, crash or not."""

import random
import uuid
from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model import resources
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.cleanup import TeardownOptions
from ansible_collections.slipway.cloud.plugins.module_utils.teardown.plan import plan_teardown
from tests.support.leftovers import SCALEWAY_TAG
from tests.support.leftovers_world import CAPABILITIES, World

NAMES = ["prod", "prod2", "prod-2", "prod_eu", "prod.eu", "prod-eu", "pro", "eu_prod", "prod_default"]


class Generator:
    """Creates random clusters. For each one, it returns the ids that a teardown must delete."""

    def __init__(self, provider, rng):
        self.world, self.rng, self.provider = World(provider), rng, provider
        self.shared = self.world.network()
        self.other_server = self.world.server(self.shared)
        self.to_keep = set()
        if provider == "openstack":
            self.world.route(self.shared, self.other_server)

    def cluster(self, name, delete_data):
        world, rng = self.world, self.rng
        before, self.to_keep = world.contents(), set()
        subnet = world.network(name) if rng.random() < 0.6 else self.shared
        servers = [world.server(subnet, name, role) for role in ("control-plane", "worker", "worker")]
        api = world.balancer(subnet, servers[:1], name)
        if self.provider != "digitalocean":
            world.address(api, name)
        exact = rng.random() < 0.6
        for _number in range(rng.randrange(4)):
            self._balancer(name, exact, subnet, servers)
        if self.provider == "openstack":
            for server in servers[: rng.randrange(4)]:
                world.route(subnet, server)
            self._security_group(name if exact else "kubernetes", exact or subnet is not self.shared, servers)
        for _number in range(rng.randrange(3)):
            named = rng.random() < 0.7
            volume = self._volume(name if named else "", rng.choice(["", servers[1].id]))
            self.to_keep |= set() if named and delete_data else {volume.id}
        return world.contents() - before - self.to_keep

    def _balancer(self, cluster, exact, subnet, servers):
        """Add a CCM's load balancer. One on the cluster's own network must be deleted, or it blocks the network."""
        world, rng, is_own_network = self.world, self.rng, subnet is not self.shared
        flaw = None if is_own_network else rng.choice([None, None, "adopted", "shared"])
        nodes = rng.choice([[], servers[1:], servers])
        uid, before = str(uuid.UUID(int=rng.getrandbits(128))), world.contents()
        if self.provider == "openstack":
            known_as = cluster if exact else rng.choice(["kubernetes", "cluster.local"])
            name, text = f"kube_service_{known_as}_default_web", f"service default/web from cluster {known_as}"
            tags = {name, *([f"kube_service_{known_as}x_default_web"] if flaw == "shared" else [])}
            fields = {"name": name, "tags": frozenset(tags), "description": f"Kubernetes external {text}"}
            is_proven = is_own_network or exact
        else:
            nodes = [*nodes, self.other_server] if flaw == "shared" else nodes
            fields = {"name": f"a{uid.replace('-', '')}"[:32]}
            if self.provider == "scaleway":
                fields = {"name": f"{cluster}_{uid}" if exact else uid, "tags": frozenset([SCALEWAY_TAG])}
            is_proven = is_own_network or bool(nodes) or (exact and self.provider == "scaleway")
            # Without a backend of the cluster's own, nothing would be shared.
            nodes = [servers[1], *nodes] if flaw == "shared" else nodes
        balancer = world.balancer(subnet, nodes, **fields | ({"name": "mine"} if flaw == "adopted" else {}))
        if self.provider == "openstack" and rng.random() < 0.7:
            world.address(balancer, description=f"Floating IP for {balancer.description}")
        elif self.provider != "digitalocean":
            self.to_keep.add(world.address(balancer).id)
        if flaw or not is_proven:
            self.to_keep |= world.contents() - before

    def _security_group(self, known_as, is_proven, servers):
        text = f"Security Group for default/web Service LoadBalancer in cluster {known_as}"
        group = self.world.add(resources.Firewall, name=f"lb-sg-{uuid.UUID(int=1)}-default-web", description=text)
        for port in self.world.all(resources.Port):
            if port.device_id in {server.id for server in servers}:
                self.world.resources[port.id] = replace(port, firewall_ids=frozenset([group.id]))
        self.to_keep |= set() if is_proven else {group.id}

    def _volume(self, cluster, server_id):
        fields = {
            "openstack": {
                "description": "Created by OpenStack Cinder CSI driver",
                "raw": {"metadata": {"cinder.csi.openstack.org/cluster": cluster or "kubernetes"}},
            },
            "digitalocean": {
                "description": "Created by DigitalOcean CSI driver",
                "tags": frozenset([f"k8s:{cluster.replace('.', ':')}"] if cluster else []),
            },
            "scaleway": {"name": f"{cluster}{'_' * bool(cluster)}pvc-{uuid.UUID(int=2)}"},
        }[self.provider]
        return self.world.add(resources.Volume, size_gb=1, server_id=server_id, **fields)


def carry_out(world, plan, rng, limit):
    done, waiting = set(), list(plan.changes)
    while waiting and len(done) < limit:
        change = rng.choice([change for change in waiting if done.issuperset(change.needs)])
        world.apply(change)
        waiting.remove(change)
        done.add(change)


@pytest.mark.parametrize("provider", CAPABILITIES)
def test_teardown_removes_exactly_the_target(provider):
    for seed in range(1000):
        rng = random.Random(seed)
        generator, delete_data = Generator(provider, rng), rng.random() < 0.5
        to_delete = {name: generator.cluster(name, delete_data) for name in rng.sample(NAMES, 3)}
        target, world = rng.choice(list(to_delete)), generator.world
        want, before = TeardownOptions(cluster=target, delete_data_volumes=delete_data), world.contents()

        for limit in (rng.randrange(20), 1000):  # the first run dies part of the way
            plan = plan_teardown(world.account(), want, power_off=False)
            assert (plan.errors, plan.blockers) == ([], []), seed
            carry_out(world, plan, rng, limit)

        assert before - world.contents() == to_delete[target], seed
        again = plan_teardown(world.account(), want)
        assert (again.changes, again.errors) == ([], []), seed
