"""What the recorder builds with a release. A recording holds its own copy, so an edit here changes no earlier one."""

from tests.support.cloud import ADMIN_RANGE

JOIN = "#cloud-config\nruncmd:\n  - echo __SLIPWAY_MEMBER_NAME__ joins __SLIPWAY_API_ADDRESS__\n"


def _api_name(cloud, label):
    has_dns = cloud.provider != "openstack"
    return {"dns_name": f"{label}.{cloud.dns_zone}", "dns_zone": cloud.dns_zone} if has_dns else {}


def full(cloud):
    """Every kind of resource and every fingerprint, and what the single modules add to a cluster."""
    cp = {"volumes": [{"name": "etcd", "size_gb": 2}, {"name": "logs", "size_gb": 1}], "user_data": "#cloud-config\n"}
    workers = {"tags": ["blue", "team:web"], "user_data": JOIN, "public_ip": True, "ssh_user": "deploy"}
    workers["rules"] = [
        {"ports": [443, "8000-8100"], "cidrs": ["192.0.2.0/24"]},
        {"protocol": "icmp", "cidrs": ["0.0.0.0/0"]},
    ]
    if cloud.provider != "digitalocean":
        cp["root_volume_gb"] = 20
    if cloud.provider == "scaleway":
        workers["zones"] = ["fr-par-1", "fr-par-2"]
    file = cloud.cluster_file(
        groups=[
            cloud.group("cp", "control_plane", **cp),
            cloud.group("workers", count=2, **workers),
            cloud.group("jump", "bastion"),
        ],
        network={"cidr": "10.6.0.0/24", "pod_cidrs": ["10.244.0.0/16"]},
        api={"allowed_cidrs": [ADMIN_RANGE], **_api_name(cloud, "api")},
        ssh={"public_key": cloud.public_key, "user": "ubuntu", "allowed_cidrs": [ADMIN_RANGE]},
    )
    web = {"name": "shop-web", "listeners": [{"port": 80, "target_port": 30080}], "targets": {"groups": ["workers"]}}
    if cloud.provider != "digitalocean":
        web["tags"] = ["web"]
    mail = {"cluster": "shop", "name": "mail"} | ({"server": "shop-cp-1"} if cloud.provider == "digitalocean" else {})
    calls = [("load_balancer", {"cluster": "shop", **web}), ("floating_ip", mail)]
    if cloud.provider != "openstack":
        record = {"name": f"www.{cloud.dns_zone}", "zone": cloud.dns_zone, "addresses": ["192.0.2.80", "2001:db8::80"]}
        calls.append(("dns_record", {"cluster": "shop", **record}))
    return {"before": [], "file": file, "after": calls}


def dotted(cloud):
    """Names that get a digest: a dot in the cluster's name, and a dash in a group's name."""
    groups = [cloud.group("cp", "control_plane"), cloud.group("big-pool", volumes=[{"name": "data", "size_gb": 1}])]
    file = cloud.cluster_file(
        "shop.eu", groups=groups, network={"cidr": "10.7.0.0/24"}, api=_api_name(cloud, "api.eu") or None
    )
    return {"before": [], "file": file, "after": []}


def shared_network(cloud):
    """A cluster without a load balancer on another cluster's network, and resources that belong to no cluster."""
    groups = [cloud.group("cp", "control_plane", public_ip=True), cloud.group("workers", public_ip=False)]
    network = "office"
    file = cloud.cluster_file("edge", groups=groups, network={"existing": network}, api={"load_balancer": False})
    private = {"name": "inner", "network": network, "public": False, "listeners": [{"port": 5432}]}
    # Without a name, an address is marked with a digest of its target.
    target = "edge-cp-1" if cloud.provider == "digitalocean" else "spare-box-1"
    spare = cloud.group("box", public_ip=cloud.provider == "digitalocean")
    calls = [
        ("load_balancer", private),
        ("instance_group", {"cluster": "spare", "network": network, "groups": [spare]}),
        ("floating_ip", {"server": target}),
    ]
    return {"before": [("network", {"cluster": network, "cidr": "10.8.0.0/24"})], "file": file, "after": calls}


SCENARIOS = {"full": full, "dotted": dotted, "shared_network": shared_network}
