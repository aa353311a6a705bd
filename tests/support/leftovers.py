"""Plant, over HTTP, what each cloud's controller and CSI driver would make. It shares no code with the collection."""

import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tests.support.cloud import only, wait_until

SCALEWAY_TAG = "managed-by-scaleway-cloud-controller-manager"


@dataclass(frozen=True)
class Site:
    """Where a cluster's controller puts its balancers. `nodes` are entries of cloud.servers()."""

    network_id: str
    subnet_id: str  # the network's id where the cloud has no subnets
    nodes: tuple = ()


@dataclass(frozen=True)
class Planted:
    id: str
    name: str
    uid: str  # its Service's
    address: str | None = None
    address_id: str | None = None


def marked(cloud, kind, cluster):
    """The API's own objects that show this cluster's mark."""
    spelt = re.sub(r"[^a-z0-9-]", lambda found: f"_{ord(found[0]):02x}", cluster)
    return [item for item in cloud.list(kind) if f"slipway:v1:{spelt}:" in json.dumps(item)]


def site_on(cloud, network, nodes=()):
    """`network` is one of the API's own objects."""
    return Site(network["id"], network["subnets"][0] if cloud.provider == "openstack" else network["id"], tuple(nodes))


def site_of(cloud, cluster):
    """A provisioned cluster's own network, and its workers or else all its servers."""
    ids = {server["id"] for server in marked(cloud, "server", cluster)}
    servers = [server for server in cloud.servers() if server["id"] in ids]
    workers = [server for server in servers if "-cp-" not in server["name"]]
    return site_on(cloud, only(marked(cloud, "network", cluster)), workers or servers)


def plant_service_balancers(cloud, cluster, count, site=None, **options):
    """For the Services web-0, web-1 and so on, each with its address."""
    site = site or site_of(cloud, cluster)
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(lambda n: plant_balancer(cloud, cluster, f"web-{n}", site, **options), range(count)))


def plant_balancer(cloud, cluster, service="web", site=None, *, exact=False, public=True, **fields):
    """With `exact`, DigitalOcean's and Scaleway's controllers are told the cluster's name. `fields` override theirs."""
    plant = {"openstack": _octavia, "digitalocean": _digitalocean, "scaleway": _scaleway}[cloud.provider]
    return plant(cloud, cluster, service, site or site_of(cloud, cluster), str(uuid.uuid4()), exact, public, fields)


def _octavia(cloud, cluster, service, site, uid, _exact, public, fields):
    octavia, name = cloud.http["octavia"], f"kube_service_{cluster}_default_{service}"
    text = f"Kubernetes external service default/{service} from cluster {cluster}"
    address_text = fields.pop("address_description", f"Floating IP for {text}")
    members = [{"address": node["private_ip"], "protocol_port": 30080} for node in site.nodes]
    pool = {"name": f"pool_0_{name}"[:255], "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN", "members": members}
    listener = {"name": f"listener_0_{name}"[:255], "protocol": "TCP", "protocol_port": 80, "default_pool": pool}
    body = {"name": name, "description": text, "tags": [name], "vip_subnet_id": site.subnet_id}
    body |= {"listeners": [listener]} if members else {}
    made = octavia.post("/loadbalancers", {"loadbalancer": {**body, **fields}})["loadbalancer"]
    ip = {}
    if public:
        neutron = cloud.http["neutron"]
        pool_id = neutron.get("/networks", name="public")["networks"][0]["id"]
        ip = {"floating_network_id": pool_id, "port_id": made["vip_port_id"], "description": address_text}
        ip = neutron.post("/floatingips", {"floatingip": ip})["floatingip"]
    path = f"/loadbalancers/{made['id']}"
    wait_until(lambda: octavia.get(path)["loadbalancer"]["provisioning_status"] == "ACTIVE", f"{name} to start")
    return Planted(made["id"], made["name"], uid, ip.get("floating_ip_address"), ip.get("id"))


def _digitalocean(cloud, cluster, _service, site, uid, exact, _public, fields):
    body = {
        "name": f"a{uid.replace('-', '')}"[:32],
        "region": cloud.region,
        "type": "REGIONAL_NETWORK",
        "vpc_uuid": site.network_id,
        "forwarding_rules": [{"entry_protocol": "tcp", "entry_port": 80, "target_protocol": "tcp", "target_port": 80}],
        "droplet_ids": [int(node["id"]) for node in site.nodes],
        **({"tags": [f"k8s:{cluster.replace('.', ':')}"]} if exact else {}),
    }
    made = cloud.api.post("/load_balancers", {**body, **fields})["load_balancer"]
    path = f"/load_balancers/{made['id']}"
    address = wait_until(lambda: cloud.api.get(path)["load_balancer"]["ip"], "the load balancer to start")
    return Planted(made["id"], made["name"], uid, address)


def _scaleway(cloud, cluster, service, site, uid, exact, public, fields):
    root = f"/lb/v1/zones/{fields.pop('zone', cloud.zone)}"
    body = {
        "project_id": cloud.project_id,
        "name": f"{cluster}_{uid}" if exact else uid,
        "description": f"kubernetes service {service}",
        "tags": [f"cluster={cluster}", SCALEWAY_TAG] if exact else [SCALEWAY_TAG],
        "type": "LB-S",
        "assign_flexible_ip": public,
    }
    made = cloud.api.post(f"{root}/lbs", {**body, **fields})
    path = f"{root}/lbs/{made['id']}"
    wait_until(lambda: cloud.api.get(path)["status"] == "ready", "the load balancer to start")
    cloud.api.post(f"{path}/attach-private-network", {"private_network_id": site.network_id})
    check = {"port": 30080, "check_delay": 5000, "check_timeout": 5000, "check_max_retries": 5, "tcp_config": {}}
    backend = {"name": f"{uid}_tcp_30080", "forward_protocol": "tcp", "forward_port": 30080, "health_check": check}
    backend = cloud.api.post(f"{path}/backends", {**backend, "server_ip": [node["private_ip"] for node in site.nodes]})
    cloud.api.post(f"{path}/frontends", {"name": f"{uid}_tcp_80", "inbound_port": 80, "backend_id": backend["id"]})
    wait_until(
        lambda: all(one["status"] == "ready" for one in cloud.api.get(f"{path}/private-networks")["private_network"]),
        "the load balancer to join its network",
    )
    ip = next(iter(made["ip"]), {})
    return Planted(made["id"], made["name"], uid, ip.get("ip_address"), ip.get("id"))


def plant_data_volume(cloud, cluster, server=None):
    """A PersistentVolume's disk; for the cluster None, from a driver that was told no name. Returns its id."""
    name = f"pvc-{uuid.uuid4()}"
    if cloud.provider == "openstack":
        metadata = {"cinder.csi.openstack.org/cluster": cluster or "kubernetes"}
        body = {"name": name, "size": 1, "description": "Created by OpenStack Cinder CSI driver", "metadata": metadata}
        key = cloud.http["cinder"].post("/volumes", {"volume": body})["volume"]["id"]
        wait_until(lambda: only(cloud.list("volume"), id=key)["status"] == "available", "the volume")
        if server:
            attachment = {"volumeAttachment": {"volumeId": key}}
            cloud.http["nova"].post(f"/servers/{server['id']}/os-volume_attachments", attachment)
            wait_until(lambda: only(cloud.list("volume"), id=key)["status"] == "in-use", "the volume to attach")
    elif cloud.provider == "digitalocean":
        body = {"name": name, "size_gigabytes": 1, "region": cloud.region}
        body |= {"description": "Created by DigitalOcean CSI driver"}
        body |= {"tags": [f"k8s:{cluster.replace('.', ':')}"]} if cluster else {}
        key = cloud.api.post("/volumes", body)["volume"]["id"]
        if server:
            cloud.wait_for_actions()
            action = {"type": "attach", "droplet_id": int(server["id"]), "region": cloud.region}
            cloud.api.post(f"/volumes/{key}/actions", action)
            cloud.wait_for_actions()
    else:
        zone = server["zone"] if server else cloud.zone
        body = {"name": f"{cluster}_{name}" if cluster else name, "project_id": cloud.project_id, "perf_iops": 5000}
        key = cloud.api.post(f"/block/v1/zones/{zone}/volumes", {**body, "from_empty": {"size": 10**9}})["id"]
        wait_until(lambda: only(cloud.list("volume"), id=key)["status"] == "available", "the volume")
        if server:
            attachment = {"volume_id": key, "volume_type": "sbs_volume"}
            path = f"/instance/v1/zones/{zone}/servers/{server['id']}"
            cloud.api.post(f"{path}/attach-volume", attachment)
            # A snapshot taken meanwhile would differ from a later one.
            wait_until(lambda: "attaching" not in json.dumps([cloud.api.get(path), cloud.list("volume")]), "the disk")
    if server:
        wait_until(lambda: only(cloud.volumes(), id=key)["attached_to"] == server["id"], "the volume to attach")
    return key


def plant_security_groups(openstack, cluster, services, nodes=()):
    """What `manage-security-groups` makes for each Service and puts on the nodes' ports. Returns their ids."""
    neutron, ids = openstack.http["neutron"], []
    for service in services:
        group = {
            "name": f"lb-sg-{uuid.uuid4()}-default-{service}",
            "description": f"Security Group for default/{service} Service LoadBalancer in cluster {cluster}",
        }
        ids.append(neutron.post("/security-groups", {"security_group": group})["security_group"]["id"])
    for port in openstack.list("port"):
        if port["device_id"] in {node["id"] for node in nodes}:
            neutron.put(f"/ports/{port['id']}", {"port": {"security_groups": [*port["security_groups"], *ids]}})
    return ids


def plant_routes(openstack, router_id, next_hops, first=0):
    """One pod range for each next hop."""
    routes = [
        {"destination": f"fd00:{number:x}::/64" if ":" in hop else f"10.244.{number}.0/24", "nexthop": hop}
        for number, hop in enumerate(next_hops, first)
    ]
    openstack.http["neutron"].put(f"/routers/{router_id}/add_extraroutes", {"router": {"routes": routes}})
    return routes


def make_network(cloud, name, cidr):
    """A person's network, as a Site. On OpenStack it is behind the router named `foreign`."""
    if cloud.provider == "digitalocean":
        if not any(vpc["default"] for vpc in cloud.list("network")):
            cloud.api.post("/vpcs", {"name": "default", "region": cloud.region})
        return site_on(cloud, cloud.api.post("/vpcs", {"name": name, "region": cloud.region, "ip_range": cidr})["vpc"])
    if cloud.provider == "scaleway":
        body = {"name": name, "project_id": cloud.project_id, "subnets": [cidr]}
        return site_on(cloud, cloud.api.post(f"/vpc/v2/regions/{cloud.region}/private-networks", body))
    neutron = cloud.http["neutron"]
    if not (routers := [router for router in cloud.list("router") if router["name"] == "foreign"]):
        gateway = {"network_id": neutron.get("/networks", name="public")["networks"][0]["id"]}
        routers = [
            neutron.post("/routers", {"router": {"name": "foreign", "external_gateway_info": gateway}})["router"]
        ]
    network = neutron.post("/networks", {"network": {"name": name}})["network"]
    subnet = {"name": name, "network_id": network["id"], "cidr": cidr, "ip_version": 4}
    subnet = neutron.post("/subnets", {"subnet": subnet})["subnet"]
    neutron.put(f"/routers/{routers[0]['id']}/add_router_interface", {"subnet_id": subnet["id"]})
    return Site(network["id"], subnet["id"])
