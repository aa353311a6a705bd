"""Two more life cycles, with the resources of a production cluster.

They are two because on Scaleway the servers behind a gateway cannot have a floating IP.
"""

from tests.integration.faults.life_cycle import Life
from tests.integration.production import examples
from tests.support import flows


class _EditedLife(Life):
    """The steps provision `file` with different arguments. The API has no load balancer, which `Life` covers."""

    def _provision(self, **changes):
        return flows.provision(self.cloud, self.file(**changes), as_planned=False)

    def _file(self, groups, **keys):
        keys |= {"network": {"cidr": "10.6.0.0/24"}, "timeout": self.timeout}
        return self.cloud.cluster_file(groups=groups, **keys)

    def plant_leftover(self):
        """`Life` covers what Kubernetes leaves."""


class IngressLife(_EditedLife):
    """Private servers behind a gateway, and an HTTPS load balancer with a DNS name."""

    steps = ("provision", "replace_certificate", "scale_down", "prune", "teardown")

    def __init__(self, cloud, timeout=300):
        super().__init__(cloud, timeout)
        self.first, self.renewed = (examples.ingress(cloud, folder=name) for name in ("first", "renewed"))

    def file(self, web=2, ingress="first", prune=False):  # pylint: disable=arguments-renamed
        cloud = self.cloud
        groups = [cloud.group("cp", "control_plane", public_ip=False), cloud.group("web", count=web, public_ip=False)]
        groups += [cloud.group("jump", "bastion")] * (cloud.provider == "scaleway")  # the gateway's own
        balancers = ingress and [getattr(self, ingress)]
        api = {"load_balancer": False, "public": False}
        return self._file(groups, api=api, load_balancers=balancers, prune=prune)

    def replace_certificate(self):
        return self._provision(ingress="renewed")

    def scale_down(self):
        return self._provision(ingress="renewed", web=1)

    def prune(self):
        return self._provision(ingress=None, web=1, prune=True)


class FloatingIPLife(_EditedLife):
    """Floating IPs that follow their groups, and rules that name a group and a load balancer."""

    steps = ("provision", "move_address", "scale_down", "prune", "teardown")

    def __init__(self, cloud, timeout=300):
        super().__init__(cloud, timeout)
        self.ingress = examples.ingress(cloud)

    def file(self, mail=2, holder="web", prune=False):  # pylint: disable=arguments-renamed
        cloud = self.cloud
        web, servers = cloud.group("web"), cloud.group("mail", count=mail)
        if cloud.provider != "scaleway":
            rules = [{"ports": [25], "groups": ["web"]}, {"ports": [587], "load_balancers": ["shop-ingress"]}]
            servers |= {"trust_members": False, "rules": rules}
        # The teardown finds a load balancer with a certificate and a DNS record, which IngressLife has pruned by then.
        return self._file(
            [cloud.group("cp", "control_plane", public_ip=True), web, servers],
            api={"load_balancer": False},
            load_balancers=[self.ingress],
            floating_ips=holder and [{"name": "mail", "group": holder}],
            prune=prune,
        )

    def move_address(self):
        return self._provision(holder="mail")

    def scale_down(self):
        return self._provision(holder="mail", mail=1)

    def prune(self):
        return self._provision(holder=None, mail=1, prune=True)


LIVES = {"basic": Life, "ingress": IngressLife, "floating_ip": FloatingIPLife}
