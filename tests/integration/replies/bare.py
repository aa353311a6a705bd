"""Plant somebody else's resources with no more than each API demands."""

from tests.support.cloud import only, wait_until
from tests.support.leftovers import SCALEWAY_TAG, make_network, plant_balancer

DEAD_CLUSTER = "old"
POOL = {"name": "pool", "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"}


def plant_bare_resources(cloud):
    """Returns the ids of the dead cluster's load balancer and of a person's, and the network that both are on."""
    site = make_network(cloud, "theirs", "10.77.0.0/24")
    plant = {"openstack": _openstack, "digitalocean": _digitalocean, "scaleway": _scaleway}[cloud.provider]
    persons = plant(cloud, site)
    fields = {}
    if cloud.provider == "openstack":  # as cloud-provider-openstack makes it, where create-monitor is off by default
        pool = {**POOL, "members": [{"address": "10.77.0.200", "protocol_port": 30080}]}
        fields = {"listeners": [{"protocol": "TCP", "protocol_port": 80, "default_pool": pool}]}
    dead = plant_balancer(cloud, DEAD_CLUSTER, "web", site, public=False, **fields)
    cloud.wait_for_balancers()
    return dead.id, persons, site


def _openstack(cloud, site):
    neutron, nova, octavia = (cloud.http[name] for name in ("neutron", "nova", "octavia"))
    empty = neutron.post("/networks", {"network": {}})["network"]
    neutron.post("/ports", {"port": {"network_id": empty["id"]}})
    neutron.post("/ports", {"port": {"network_id": site.network_id, "fixed_ips": []}})
    neutron.post("/routers", {"router": {}})
    public = neutron.get("/networks", name="public")["networks"][0]["id"]
    neutron.post("/floatingips", {"floatingip": {"floating_network_id": public}})
    group = neutron.post("/security-groups", {"security_group": {}})["security_group"]
    for rule in group["security_group_rules"]:
        neutron.delete(f"/security-group-rules/{rule['id']}")
    cloud.http["cinder"].post("/volumes", {"volume": {"size": 1}})

    image = cloud.http["glance"].get("/images", name=cloud.image)["images"][0]["id"]
    disk = {"uuid": image, "source_type": "image", "destination_type": "volume", "volume_size": 20, "boot_index": 0}
    flavor = only(nova.get("/flavors")["flavors"], name=cloud.size)["id"]
    server = {"name": "bare", "flavorRef": flavor, "networks": "none", "block_device_mapping_v2": [disk]}
    nova.post("/servers", {"server": server})

    def balancer(**fields):
        body = {"loadbalancer": {"vip_subnet_id": site.subnet_id, **fields}}
        return octavia.post("/loadbalancers", body)["loadbalancer"]["id"]

    balancer()
    listeners = [
        {"protocol": "TCP", "protocol_port": 80},
        {"protocol": "TCP", "protocol_port": 81, "default_pool": POOL},
    ]
    persons = balancer(listeners=listeners, pools=[{**POOL, "name": "unused"}])
    wait_until(lambda: cloud.server("bare")["status"] == "active", "the server to start")
    return persons


def _digitalocean(cloud, site):
    cloud.create_foreign_server("bare", public_networking=False)
    cloud.api.post("/volumes", {"name": "bare", "size_gigabytes": 1, "region": cloud.region})
    cloud.api.post("/reserved_ips", {"region": cloud.region})
    cloud.api.post("/tags", {"name": "bare"})
    cloud.api.post(
        "/firewalls",
        {
            "name": "bare",
            "outbound_rules": [{"protocol": "icmp", "ports": "0", "destinations": {"addresses": ["0.0.0.0/0"]}}],
        },
    )
    rule = {"entry_protocol": "tcp", "entry_port": 80, "target_protocol": "tcp", "target_port": 80}
    body = {"name": "bare", "region": cloud.region, "forwarding_rules": [rule], "vpc_uuid": site.network_id}
    persons = cloud.api.post("/load_balancers", {**body, "droplet_ids": []})["load_balancer"]["id"]
    cloud.wait_for_actions()
    return persons


def _scaleway(cloud, site):
    instance, balancers = (f"/{api}/v1/zones/{cloud.zone}" for api in ("instance", "lb"))
    owner = {"project_id": cloud.project_id}
    cloud.create_foreign_server("bare")
    cloud.api.post(f"{instance}/ips", {"project": cloud.project_id})
    cloud.api.post(f"{instance}/security_groups", {"project": cloud.project_id, "name": "bare"})
    cloud.api.post(f"{balancers}/ips", owner)
    volume = {**owner, "name": "bare", "perf_iops": 5000, "from_empty": {"size": 10**9}}
    cloud.api.post(f"/block/v1/zones/{cloud.zone}/volumes", volume)
    cloud.api.post(f"/ipam/v1/regions/{cloud.region}/ips", {**owner, "source": {"private_network_id": site.network_id}})
    body = {**owner, "name": "bare", "type": "LB-S", "assign_flexible_ip": False}
    cloud.api.post(f"{balancers}/lbs", {**body, "name": "renamed", "tags": [SCALEWAY_TAG]})
    return cloud.api.post(f"{balancers}/lbs", body)["id"]
