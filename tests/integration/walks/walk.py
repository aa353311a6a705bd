"""One seeded walk: a cluster that is edited and damaged at random, and is checked after every step."""

import copy
import json
import random
import re
from collections import Counter
from contextlib import contextmanager

from tests.integration.faults.life_cycle import assert_same
from tests.integration.production.examples import dns_addresses
from tests.integration.scale_and_roll.running_cluster import Cluster
from tests.integration.walks.by_hand import API, ByHand
from tests.integration.walks.comparing import comparable, differences
from tests.integration.walks.edits import ZONES, Edits
from tests.support import flows
from tests.support.leftovers import make_network
from tests.support.leftovers_flow import run_teardown

CIDR = "10.6.0.0/24"
SAME_ADDRESS = re.compile(r"unless the cloud assigns (\S+) again")
CONSENT = {"slipway_prune": True, "slipway_shrink_control_plane": True}
ROLL_EVERYTHING = {
    "roll_control_plane": True,
    "roll_without_drain": True,
    "etcd_handled": True,
    "roll_spread_zones": True,
}


def provision_as_planned(cloud, file):
    """Returns what was done. It may leave out only a DNS update whose planned condition did not come true."""
    planned = flows.plan(cloud, file)["plan"]
    done = flows.provision(cloud, file, as_planned=False)

    def was_not_needed(entry):
        condition = SAME_ADDRESS.search(entry["reason"])
        if not condition:
            return False
        return condition[1] == dns_addresses(cloud)[entry["name"].partition(".")[0]]

    assert flows.gist(done) == flows.gist(entry for entry in planned if not was_not_needed(entry))
    return done


class Walk:
    def __init__(self, make_cloud, provider, seed):
        self.make_cloud, self.provider, self.seed = make_cloud, provider, seed
        self.dice, self.log = random.Random(seed), []
        self.network = {"existing": "office"} if self.dice.random() < 0.3 else {"cidr": CIDR}
        self.cloud = self._account()
        self.start = self.cloud.snapshot()
        self.file = self.cloud.cluster_file(workers=2, network=dict(self.network), api={"port": 6443}, **CONSENT)
        if self.dice.random() < 0.2:
            self.file["slipway_api"]["public"] = False
        if "cidr" in self.network and self.dice.random() < 0.35:
            for group in self.file["slipway_groups"]:
                group["public_ip"] = False
        self.edits = Edits(self.cloud, self.dice, self.file)
        self.actions = [*self.edits.choices(), *ByHand(self.cloud, self.dice).choices()]

    def _account(self):
        cloud = self.make_cloud(self.provider)
        cloud.provide_dns_zone()
        if "existing" in self.network:
            make_network(cloud, self.network["existing"], CIDR)
        return cloud

    @contextmanager
    def explained(self):
        """Adds to any failure what is needed to understand and repeat it."""
        try:
            yield
        except Exception as error:
            steps = "\n".join(self.log)
            error.add_note(f"\nSeed {self.seed} on {self.provider}:\n{steps}\nThe file: {json.dumps(self.file)}")
            raise

    def run(self, steps, roll_every):
        with self.explained():
            self.provision()
            for number in range(1, steps + 1):
                self.log.append(f"Step {number}")
                self.change(self.dice.randint(2, 3))
                self._keep_the_only_control_plane_address()
                self._keep_a_member_for_the_floating_ip()
                self._keep_the_floating_ips_zone()
                self.provision()
                if number % roll_every == 0:
                    self.roll()
                    self.compare_with_a_new_cluster()
            self.log.append("Last step")
            self.change(1)
            self.teardown()

    def change(self, how_many):
        while how_many:
            before = copy.deepcopy(self.file)
            action = self.dice.choice(self.actions)
            done = action()
            if done and (action.__self__ is not self.edits or self.file != before):
                self.log.append(f"  {done}")
                how_many -= 1

    def _keep_the_only_control_plane_address(self):
        """While there is no load balancer, that address may be the API's, so a run refuses to release it."""
        servers = [one for one in self.cloud.servers() if one["name"].startswith("shop-cp-")]
        floating = [ip["address"] for ip in self.cloud.floating_ips()]
        group = self.file["slipway_groups"][0]
        has_balancer = any(one["name"] == API for one in self.cloud.balancers())
        if len(servers) != 1 or servers[0]["public_ip"] not in floating or has_balancer:
            return
        if not group.get("public_ip", self.provider != "openstack"):
            group["public_ip"] = True
            self.log.append("  set cp.public_ip back to True")

    def _floating_ips_group(self):
        names = [entry["group"] for entry in self.file.get("slipway_floating_ips", ())]
        return next((group for group in self.file["slipway_groups"] if group["name"] in names), None)

    def _expect_refusal(self, words):
        self.log.append(f"  see that the plan is refused with {words!r}")
        assert words in flows.refused(self.cloud, "cluster_plan", cluster_file=self.file)

    def _keep_a_member_for_the_floating_ip(self):
        group = self._floating_ips_group()
        if group and group["count"] == 0:
            self._expect_refusal("has a count of 0")
            group["count"] = 1
            self.log.append(f"  set {group['name']}.count to 1")

    def _keep_the_floating_ips_zone(self):
        """On Scaleway, a floating IP cannot leave its zone. This follows the remedy of each refusal."""
        group = self._floating_ips_group()
        if not group or "zones" not in group:
            return
        held = [
            ip["zone"] for ip in self.cloud.list("floating_ip") if "slipway:v1:shop:address:name:mail" in ip["tags"]
        ]
        if held and held[0] not in group["zones"]:
            self._expect_refusal(f"add {held[0]} to the group's zones")
            group["zones"] = [*group["zones"], held[0]]
            self.log.append(f"  set {group['name']}.zones to {group['zones']}")
        elif not held and self._zones_of(group).keys() - set(group["zones"]):
            without = {key: value for key, value in self.file.items() if key != "slipway_floating_ips"}
            if self._stays_in_another_zone(group, without):
                self._expect_refusal("Take the entry out of the file")
                del self.file["slipway_floating_ips"]
                self.log.append("  remove the file.slipway_floating_ips")

    def _stays_in_another_zone(self, group, file):
        deleted = [entry["id"] for entry in flows.plan(self.cloud, file)["plan"] if entry["action"] == "delete"]
        servers = [one for one in self.cloud.servers() if one["name"].startswith(f"shop-{group['name']}-")]
        return any(one["zone"] not in group["zones"] and one["id"] not in deleted for one in servers)

    def _held(self):
        cloud = self.cloud
        # A root disk comes and goes with its server, without a line in the plan.
        volumes = [one for one in cloud.volumes() if one["name"].endswith(("-data", "-logs"))]
        lists = {"server": cloud.servers(), "load_balancer": cloud.balancers(), "volume": volumes}
        return {(kind, one["id"]): one["name"] for kind, items in lists.items() for one in items}

    def _check_run(self, run):
        """The flows compare a run's report with its plan. This compares the report with what the cloud shows."""
        before = self._held()
        done = run()
        after = self._held()
        seen = [("delete", key[0], name) for key, name in before.items() if key not in after]
        seen += [("create", key[0], name) for key, name in after.items() if key not in before]
        reported = [
            (action, kind, name)
            for action, kind, name in flows.gist(done)
            if action != "update"
            and (kind in ("server", "load_balancer") or (kind == "volume" and name.endswith(("-data", "-logs"))))
        ]
        assert sorted(seen) == reported, "The cloud does not show what the run reported."
        again = flows.plan(self.cloud, self.file)["plan"]
        assert again == [], f"Provisioning again would change something: {again}"

    def provision(self):
        self.log.append("  run provision.yml")
        self._check_run(lambda: provision_as_planned(self.cloud, self.file))

    def roll(self):
        self.log.append("  run roll.yml for every group")
        settings = {**ROLL_EVERYTHING, "roll_groups": [group["name"] for group in self.file["slipway_groups"]]}
        file = {key: value for key, value in self.file.items() if key not in CONSENT}
        cluster = Cluster(self.cloud, None, {**file, "slipway_kubeconfig": None})
        self._check_run(lambda: cluster.rolled(**settings))
        again = file | {f"slipway_{key}": value for key, value in settings.items()}
        assert flows.plan(self.cloud, again, "roll")["plan"] == [], "Rolling again would change something."

    def _zones_of(self, group):
        return Counter(one["zone"] for one in self.cloud.servers() if one["name"].startswith(f"shop-{group['name']}-"))

    def compare_with_a_new_cluster(self):
        self.log.append("  compare with a new cluster from the same file")
        file = copy.deepcopy(self.file)
        for group in file["slipway_groups"] if self.provider in ZONES else ():
            zones = self._zones_of(group)
            if "zones" in group:
                assert zones.keys() <= set(group["zones"]), f"Group {group['name']} is in the zones {zones}."
                counts = [zones[zone] for zone in group["zones"]]
                if not self.edits.has_had_volumes(group["name"]):
                    assert max(counts) - min(counts) <= 1, f"Group {group['name']} is uneven: {zones}."
            else:  # without the key, a group stays where it is
                firewalls = [one for one in self.cloud.list("security_group") if one["name"] == f"shop-{group['name']}"]
                group["zones"] = sorted(zones or {one["zone"] for one in firewalls})
        new = self._account()
        # On OpenStack, each account has its own DNS zone.
        flows.provision(new, json.loads(json.dumps(file).replace(self.cloud.dns_zone, new.dns_zone)))
        expected = json.loads(json.dumps(comparable(new)).replace(new.dns_zone, self.cloud.dns_zone))
        if self.provider == "openstack":
            new.purge()  # the lab has room for only so many servers
        kept = [entry["id"] for entry in flows.plan(self.cloud, self.file)["kept"]]
        if difference := differences(comparable(self.cloud, kept), expected):
            raise AssertionError(f"The account differs from a new cluster:\n{difference}")

    def teardown(self):
        self.log.append("  run teardown.yml")
        run_teardown(self.cloud)
        assert_same(self.cloud.snapshot(), self.start)
