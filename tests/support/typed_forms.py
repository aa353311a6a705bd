"""A clean cluster file, and the other ways in which people type it. A path's parts are keys and positions."""

from copy import deepcopy

from tests.support.cloud import PUBLIC_KEY

KEY = PUBLIC_KEY.rpartition(" ")[0]
CLEAN = {
    "slipway_cluster": "shop",
    "slipway_provider": "digitalocean",
    "slipway_region": "fra1",
    "slipway_network": {"cidr": "10.6.0.0/24"},
    "slipway_api": {"port": 6443, "allowed_cidrs": ["198.51.100.0/24", "203.0.113.7/32"], "dns_name": "a.example.org"},
    "slipway_ssh": {"public_key": KEY, "allowed_cidrs": ["203.0.113.7/32"]},
    "slipway_groups": [
        {
            "name": "cp",
            "role": "control_plane",
            "count": 3,
            "size": "s-2vcpu-2gb",
            "image": "129211873",
            "volumes": [{"name": "etcd", "size_gb": 10}],
        },
        {
            "name": "workers",
            "role": "worker",
            "rules": [{"protocol": "tcp", "ports": ["80", "8000-8100"], "cidrs": ["0.0.0.0/0"]}],
        },
    ],
    "slipway_prune": True,
    "slipway_roll_groups": ["cp", "workers"],
    "slipway_max_surge": "25%",
}

SAME = [
    ("provider", "DigitalOcean"),
    ("provider", "digital_ocean"),
    ("provider", " Digital Ocean\n"),
    ("cluster", "shop\r\n"),
    ("region", " fra1 "),
    ("network.cidr", "10.6.0.0/255.255.255.0"),
    ("network.mtu", None),
    ("network.pod_cidrs", ""),
    ("network.pod_cidrs", []),
    ("api.port", "6443"),
    ("api.port", 6443.0),
    ("api.port", None),
    ("api.public", "Yes"),
    ("api.public", " "),
    ("api.dns_name", "A.Example.org."),
    ("api.allowed_cidrs", "198.51.100.0/24,203.0.113.7"),
    ("api.allowed_cidrs", "198.51.100.0/24, 203.0.113.7/32, "),
    ("api.allowed_cidrs", "198.51.100.0/24\r\n203.0.113.7\r\n"),
    ("api.allowed_cidrs", '["198.51.100.0/24", "203.0.113.7"]'),
    ("api.allowed_cidrs", ["198.51.100.0/24", None, "203.0.113.7", "203.0.113.7/32"]),
    ("ssh.allowed_cidrs", "203.0.113.7/32"),
    ("ssh.allowed_cidrs", "203.0.113.7"),
    ("ssh.public_key", f"{KEY}\n"),
    ("ssh.public_key", f"{KEY} copied from id.pub\r\n"),
    ("groups.0.count", "3"),
    ("groups.0.count", " 3 "),
    ("groups.0.role", "master"),
    ("groups.0.role", "control-plane"),
    ("groups.0.role", "ControlPlane"),
    ("groups.0.image", 129211873),
    ("groups.0.volumes", {"name": "etcd", "size_gb": "10"}),
    ("groups.1.role", "node"),
    ("groups.1.volumes", None),
    ("groups.1.user_data", ""),
    ("groups.1.rules.0.protocol", "TCP"),
    ("groups.1.rules.0.protocol", None),
    ("groups.1.rules.0.ports", [80, "8000 - 8100"]),
    ("groups.1.rules.0.ports", "80, 8000-8100"),
    ("groups.1.rules.0.cidrs", "0.0.0.0/0"),
    ("groups", [*CLEAN["slipway_groups"], None]),
    ("credentials", None),
    ("credentials", {}),
    ("prune", "true"),
    ("prune", "ON"),
    ("prune", 1),
    ("delete_data_volumes", "False"),
    ("roll_groups", "[cp, workers]"),
    ("roll_groups", "- cp\n- workers\n"),
    ("keep", "[]"),
    ("max_surge", "25 %"),
]

MISSPELT = [  # the path, and the remedy
    ("grups", "slipway_groups"),
    ("Prune", "slipway_prune"),
    ("api_port", "slipway_api: {port: ...}"),
    ("network.cdir", "cidr"),
    ("api.allowed_cidr", "allowed_cidrs"),
    ("ssh.publickey", "public_key"),
    ("credentials.token", "api_token"),
    ("groups.0.cuont", "count"),
    ("groups.0.volumes.0.size", "size_gb"),
    ("groups.1.rules.0.port", "ports"),
]


def changed(path, value):
    file = holder = deepcopy(CLEAN)
    *way, last = (int(part) if part.isdigit() else part for part in f"slipway_{path}".split("."))
    for part in way:
        holder = holder[part] if isinstance(part, int) else holder.setdefault(part, {})
    holder[last] = value
    return file
