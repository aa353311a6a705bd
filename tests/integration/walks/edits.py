"""Random edits of a cluster file. Each returns what it did in words, or None if it does not apply to this file."""

import copy

from tests.integration.production import examples
from tests.support.cloud import ADMIN_RANGE, PUBLIC_KEY

OTHER_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
RANGES = (ADMIN_RANGE, "192.0.2.0/24", "192.0.2.7/32")
RULES = (
    {"ports": [80, 443], "cidrs": ["0.0.0.0/0"]},
    {"ports": ["8000-8100"], "cidrs": ["192.0.2.0/24", ADMIN_RANGE]},
    {"ports": [22], "cidrs": ["192.0.2.0/24"]},
    {"protocol": "udp", "ports": [53], "cidrs": ["192.0.2.0/24"]},
    {"protocol": "icmp", "cidrs": ["0.0.0.0/0"]},
)
FROM_GROUPS = ({"ports": [5432], "groups": ["workers"]}, {"ports": [9100], "groups": ["cp"], "cidrs": [ADMIN_RANGE]})
ZONES = {"scaleway": ("fr-par-1", "fr-par-2")}
MORE_GROUPS = {"web": "worker", "batch": "worker", "jump": "bastion"}


class Edits:
    """A walk counts each refusal of these files as a fault, except those that README.md lists."""

    def __init__(self, cloud, dice, file):
        self.cloud, self.dice, self.file = cloud, dice, file
        self.groups = file["slipway_groups"]
        self.volume_sizes = {}  # by group and name; a volume outlives its entry in the file, and cannot shrink
        # Then every node is private, so the network has our gateway from the start.
        self.is_private = self.groups[0].get("public_ip") is False
        self._ingresses = {}  # by the number of their certificate

    def _group(self):
        return self.dice.choice(self.groups)

    def _some(self, items, least=0):
        return self.dice.sample(items, self.dice.randint(least, min(2, len(items))))

    def _set(self, section, where, key, value):
        """An empty value takes the key out."""
        if value in ([], None):
            section.pop(key, None)
            return f"remove {where}.{key}"
        section[key] = value
        return f"set {where}.{key} to {value!r}"

    def _set_in_group(self, key, value):
        group = self._group()
        return self._set(group, group["name"], key, value)

    def count(self):
        group = self._group()
        # A roll refuses the only control-plane server if it has volumes.
        choices = {"control_plane": (3,) if "volumes" in group else (1, 3), "bastion": (0, 1)}
        return self._set(group, group["name"], "count", self.dice.choice(choices.get(group["role"], (0, 1, 2, 3))))

    def add_or_remove_group(self):
        name = self.dice.choice(sorted(MORE_GROUPS))
        if present := [group for group in self.groups if group["name"] == name]:
            if name in self._named_groups():
                return None
            self.groups.remove(present[0])
            return f"remove the group {name}"
        private = {"public_ip": False} if self.is_private and MORE_GROUPS[name] == "worker" else {}
        self.groups.append(self.cloud.group(name, MORE_GROUPS[name], **private))
        return f"add the group {self.groups[-1]}"

    def _named_groups(self):
        """The groups that another entry of the file names, and that therefore must stay in it."""
        names = [entry["group"] for entry in self.file.get("slipway_floating_ips", ())]
        return names + [
            name for one in self.file.get("slipway_load_balancers", ()) for name in one["targets"]["groups"]
        ]

    def _worker_groups(self):
        return [group for group in self.groups if group["role"] == "worker"]

    def has_had_volumes(self, name):
        return any(group == name for group, _volume in self.volume_sizes)

    def volumes(self):
        group = self._group()
        if group["role"] == "control_plane" and group["count"] == 1:
            return None
        if len(group.get("zones", ())) == 1:  # a member in the other zone could not take its volume along
            return None
        volumes = []
        for name in self._some(["data", "logs"]):
            size = self.volume_sizes.get((group["name"], name), 1) + self.dice.randint(0, 1)
            self.volume_sizes[group["name"], name] = size
            volumes.append({"name": name, "size_gb": size})
        return self._set(group, group["name"], "volumes", volumes)

    def zones(self):
        if self.cloud.provider not in ZONES:
            return None
        group, offered = self._group(), ZONES[self.cloud.provider]
        zones = self._some(offered)
        if zones and self.has_had_volumes(group["name"]):  # a volume cannot leave its zone
            zones = list(offered)
        return self._set(group, group["name"], "zones", zones)

    def rules(self):
        from_groups = () if self.cloud.provider == "scaleway" else FROM_GROUPS
        return self._set_in_group("rules", self._some(RULES + from_groups))

    def trust_members(self):
        if self.cloud.provider == "scaleway":
            return None
        group = self.dice.choice(self.groups[1:])
        return self._set(group, group["name"], "trust_members", self.dice.choice([None, False, False]))

    def ingress(self):
        """Add, change or remove a load balancer. One that leaves the file is pruned."""
        if "slipway_load_balancers" in self.file and self.dice.random() < 0.25:
            return self._set(self.file, "the file", "slipway_load_balancers", None)
        if (number := self.dice.randint(1, 2)) not in self._ingresses:
            self._ingresses[number] = examples.ingress(self.cloud, folder=f"certificate-{number}")
        entry = copy.deepcopy(self._ingresses[number])
        entry["targets"]["groups"] = [group["name"] for group in self._some(self._worker_groups(), least=1)]
        plain, secure = entry["listeners"]
        if self.dice.random() < 0.5:
            del plain["redirect_to_https"]
        if self.dice.random() < 0.5:
            del secure["idle_timeout"]
        if self.dice.random() < 0.3:
            plain["sticky_sessions"] = secure["sticky_sessions"] = True
        if self.dice.random() < 0.3:
            del entry["dns_name"], entry["dns_zone"]
        entry["listeners"] = self.dice.choice([[plain, secure], [plain, secure], [secure], [{"port": 8080}]])
        return self._set(self.file, "the file", "slipway_load_balancers", [entry])

    def _can_hold_a_floating_ip(self, group):
        """On OpenStack, the floating IP is the server's only public address. Elsewhere it is a second one."""
        is_openstack = self.cloud.provider == "openstack"
        return group.get("public_ip", not is_openstack) != is_openstack

    def floating_ip(self):
        names = [group["name"] for group in self._worker_groups() if self._can_hold_a_floating_ip(group)]
        name = self.dice.choice([None, *names, *names])
        return self._set(self.file, "the file", "slipway_floating_ips", name and [{"name": "mail", "group": name}])

    def tags(self):
        return self._set_in_group("tags", self._some(["blue", "green", "team:web"]))

    def image(self):
        return self._set_in_group("image", self.dice.choice([self.cloud.image, self.cloud.other_image]))

    def size(self):
        return self._set_in_group("size", self.dice.choice([self.cloud.size, self.cloud.other_size]))

    def user_data(self):
        return self._set_in_group(
            "user_data", self.dice.choice([None, "#cloud-config\nfqdn: __SLIPWAY_MEMBER_NAME__\n"])
        )

    def ssh_user(self):
        return self._set_in_group("ssh_user", self.dice.choice([None, "deploy", "ubuntu"]))

    def public_ip(self):
        group = self._group()
        may_be_private = self.cloud.provider == "openstack" or "existing" in self.file["slipway_network"]
        has_floating_ip = any(entry["group"] == group["name"] for entry in self.file.get("slipway_floating_ips", ()))
        if group["role"] == "bastion" or has_floating_ip or not may_be_private:
            return None
        return self._set(group, group["name"], "public_ip", self.dice.choice([None, True, False]))

    def api_ranges(self):
        return self._set(self.file["slipway_api"], "slipway_api", "allowed_cidrs", self._some(RANGES))

    def ssh_ranges(self):
        return self._set(self.file["slipway_ssh"], "slipway_ssh", "allowed_cidrs", self._some(RANGES))

    def pod_ranges(self):
        ranges = self._some(["10.244.0.0/16", "10.42.0.0/16"])
        return self._set(self.file["slipway_network"], "slipway_network", "pod_cidrs", ranges)

    def ssh_key(self):
        return self._set(
            self.file["slipway_ssh"], "slipway_ssh", "public_key", self.dice.choice([PUBLIC_KEY, OTHER_KEY])
        )

    def dns_name(self):
        label, api = self.dice.choice([None, "api", "k8s"]), self.file["slipway_api"]
        self._set(api, "slipway_api", "dns_zone", label and self.cloud.dns_zone)
        return self._set(api, "slipway_api", "dns_name", label and f"{label}.{self.cloud.dns_zone}")

    def choices(self):
        often = [
            self.count,
            self.add_or_remove_group,
            self.volumes,
            self.zones,
            self.image,
            self.ingress,
            self.floating_ip,
        ]
        rest = [self.rules, self.tags, self.size, self.user_data, self.ssh_user, self.public_ip, self.dns_name]
        return [
            *often,
            *often,
            *rest,
            self.api_ranges,
            self.ssh_ranges,
            self.pod_ranges,
            self.ssh_key,
            self.trust_members,
        ]
