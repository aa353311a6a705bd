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
    """Plants clusters, and writes down for each what a teardown must remove as it does."""

    def __init__(self, provider, dice):
        self.world, self.dice, self.provider = World(provider), dice, provider
        self.shared = self.world.network()
        self.stranger = self.world.server(self.shared)
        self.spared = set()
        if provider == "openstack":
            self.world.route(self.shared, self.stranger)

    def cluster(self, name, delete_data):
        world, dice = self.world, self.dice
        before, self.spared = world.contents(), set()
        subnet = world.network(name) if dice.random() < 0.6 else self.shared
        servers = [world.server(subnet, name, role) for role in ("control-plane", "worker", "worker")]
        api = world.balancer(subnet, servers[:1], name)
        if self.provider != "digitalocean":
            world.address(api, name)
        exact = dice.random() < 0.6
        for _turn in range(dice.randrange(4)):
            self._balancer(name, exact, subnet, servers)
        if self.provider == "openstack":
            for server in servers[: dice.randrange(4)]:
                world.route(subnet, server)
            self._security_group(name if exact else "kubernetes", exact or subnet is not self.shared, servers)
        for _turn in range(dice.randrange(3)):
            named = dice.random() < 0.7
            volume = self._volume(name if named else "", dice.choice(["", servers[1].id]))
            self.spared |= set() if named and delete_data else {volume.id}
        return world.contents() - before - self.spared

    def _balancer(self, cluster, exact, subnet, servers):
        """On the cluster's own network all must go, or they would block it."""
        world, dice, is_home = self.world, self.dice, subnet is not self.shared
        flaw = None if is_home else dice.choice([None, None, "adopted", "shared"])
        nodes = dice.choice([[], servers[1:], servers])
        uid, before = str(uuid.UUID(int=dice.getrandbits(128))), world.contents()
        if self.provider == "openstack":
            known_as = cluster if exact else dice.choice(["kubernetes", "cluster.local"])
            name, text = f"kube_service_{known_as}_default_web", f"service default/web from cluster {known_as}"
            tags = {name, *([f"kube_service_{known_as}x_default_web"] if flaw == "shared" else [])}
            fields = {"name": name, "tags": frozenset(tags), "description": f"Kubernetes external {text}"}
            is_proven = is_home or exact
        else:
            nodes = [*nodes, self.stranger] if flaw == "shared" else nodes
            fields = {"name": f"a{uid.replace('-', '')}"[:32]}
            if self.provider == "scaleway":
                fields = {"name": f"{cluster}_{uid}" if exact else uid, "tags": frozenset([SCALEWAY_TAG])}
            is_proven = is_home or bool(nodes) or (exact and self.provider == "scaleway")
            # Without a backend of the cluster's own, nothing would be shared.
            nodes = [servers[1], *nodes] if flaw == "shared" else nodes
        balancer = world.balancer(subnet, nodes, **fields | ({"name": "mine"} if flaw == "adopted" else {}))
        if self.provider == "openstack" and dice.random() < 0.7:
            world.address(balancer, description=f"Floating IP for {balancer.description}")
        elif self.provider != "digitalocean":
            self.spared.add(world.address(balancer).id)
        if flaw or not is_proven:
            self.spared |= world.contents() - before

    def _security_group(self, known_as, is_proven, servers):
        text = f"Security Group for default/web Service LoadBalancer in cluster {known_as}"
        group = self.world.add(resources.Firewall, name=f"lb-sg-{uuid.UUID(int=1)}-default-web", description=text)
        for port in self.world.all(resources.Port):
            if port.device_id in {server.id for server in servers}:
                self.world.resources[port.id] = replace(port, firewall_ids=frozenset([group.id]))
        self.spared |= set() if is_proven else {group.id}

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


def carry_out(world, plan, dice, limit):
    done, waiting = set(), list(plan.changes)
    while waiting and len(done) < limit:
        change = dice.choice([change for change in waiting if done.issuperset(change.needs)])
        world.apply(change)
        waiting.remove(change)
        done.add(change)


@pytest.mark.parametrize("provider", CAPABILITIES)
def test_teardown_removes_exactly_the_target(provider):
    for seed in range(1000):
        dice = random.Random(seed)
        generator, delete_data = Generator(provider, dice), dice.random() < 0.5
        doomed = {name: generator.cluster(name, delete_data) for name in dice.sample(NAMES, 3)}
        target, world = dice.choice(list(doomed)), generator.world
        want, before = TeardownOptions(cluster=target, delete_data_volumes=delete_data), world.contents()

        for limit in (dice.randrange(20), 1000):  # the first run dies part of the way
            plan = plan_teardown(world.account(), want, power_off=False)
            assert (plan.errors, plan.blockers) == ([], []), seed
            carry_out(world, plan, dice, limit)

        assert before - world.contents() == doomed[target], seed
        again = plan_teardown(world.account(), want)
        assert (again.changes, again.errors) == ([], []), seed
