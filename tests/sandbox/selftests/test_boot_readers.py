"""The boot lab's readers, against resources that are made through each cloud's API. No server boots here."""

import base64

import pytest

from tests.integration.production import examples
from tests.sandbox.boot.description import (
    ANYWHERE,
    INTERNET,
    MIRROR_ADDRESS,
    Firewall,
    HealthCheck,
    Listener,
    Rule,
    Volume,
)
from tests.sandbox.boot.readers import digitalocean as digitalocean_reader
from tests.sandbox.boot.readers import openstack as openstack_reader
from tests.sandbox.boot.readers import scaleway as scaleway_reader
from tests.support import flows
from tests.support.cloud import PUBLIC_KEY, wait_until

KEY = " ".join(PUBLIC_KEY.split()[:2])
OFFICE = "198.51.100.0/24"
NOBODY_ELSE = Rule(ANYWHERE, accept=False)


def found(read, kind, item_id, condition=lambda item: True):
    """Wait until the reader describes this resource, and return it."""

    def look():
        return next((item for item in getattr(read(), kind) if item.id == str(item_id) and condition(item)), None)

    return wait_until(look, f"{item_id} among the {kind}", 60)


def shape(host):
    return [(each.name, each.network, each.addresses, bool(each.gateway)) for each in host.interfaces]


def test_digitalocean(digitalocean, subtests):
    api, region = digitalocean.api, digitalocean.region

    def read():
        return digitalocean_reader.read(digitalocean.simulator)

    vpc = api.post("/vpcs", {"name": "net", "region": region, "ip_range": "10.6.0.0/24"})["vpc"]["id"]
    key = api.post("/account/keys", {"name": "key", "public_key": KEY})["ssh_key"]["id"]
    volume = api.post("/volumes", {"name": "data", "size_gigabytes": 2, "region": region})["volume"]["id"]
    options = {"ssh_keys": [key], "user_data": "#!/bin/sh", "tags": ["web"], "volumes": [volume]}
    web = digitalocean.create_foreign_server("web", vpc, **options)
    private = digitalocean.create_foreign_server("private", vpc, public_networking=False)

    with subtests.test("servers and volumes"):
        server = found(read, "servers", web["id"])
        assert (server.name, server.user, server.keys, server.user_data) == ("web", "root", (KEY,), b"#!/bin/sh")
        assert shape(server) == [
            ("eth0", INTERNET, (f"{web['public_ip']}/32",), True),
            ("eth1", vpc, ("10.6.0.2/24",), False),
        ]
        assert shape(found(read, "servers", private["id"])) == [("eth0", vpc, ("10.6.0.3/24",), False)]
        assert read().volumes == (Volume(volume, 2 * 2**30, "scsi-0DO_Volume_data", web["id"]),)

    with subtests.test("firewalls add up, on both interfaces of the droplets that they select"):
        inbound = {"protocol": "tcp", "ports": "80-90", "sources": {"tags": ["web"], "addresses": [OFFICE, "::/0"]}}
        outbound = {"protocol": "udp", "ports": "all", "destinations": {"droplet_ids": [int(private["id"])]}}
        api.post("/firewalls", {"name": "in", "tags": ["web"], "inbound_rules": [inbound]})
        api.post("/firewalls", {"name": "out", "droplet_ids": [int(web["id"])], "outbound_rules": [outbound]})
        expected = Firewall(
            inbound=(Rule((OFFICE, "10.6.0.2", web["public_ip"]), "tcp", (80, 90)),),
            outbound=(Rule(("10.6.0.3",), "udp"),),
        )
        assert [[each.firewall for each in server.interfaces] for server in read().servers] == [[expected] * 2, [None]]

    with subtests.test("a load balancer"):
        body = {
            "name": "front",
            "region": region,
            "vpc_uuid": vpc,
            "tag": "web",
            "forwarding_rules": [
                {"entry_protocol": "tcp", "entry_port": 80, "target_protocol": "tcp", "target_port": 8080}
            ],
            "health_check": {"protocol": "http", "port": 8081, "path": "/ready"},
            "firewall": {"allow": [f"cidr:{OFFICE}"], "deny": ["ip:198.51.100.7"]},
        }
        balancer = found(read, "balancers", api.post("/load_balancers", body)["load_balancer"]["id"])
        assert balancer.addresses == (digitalocean.balancer("front")["address"],)
        assert shape(balancer)[0] == ("private", vpc, ("10.6.0.4/24",), False)
        clients = (Rule(("198.51.100.7",), accept=False), Rule((OFFICE,)), NOBODY_ELSE)
        check = HealthCheck("http", 10_000, 5000, rise=3, fall=5, port=8081, path="/ready")
        assert balancer.listeners == (Listener(80, (("10.6.0.2", 8080),), check, 60_000, clients),)

    with subtests.test("a NAT gateway is the default route of a private droplet"):
        address = digitalocean.create_gateway(vpc)
        (router,) = read().routers
        assert [interface.network for interface in router.interfaces] == [INTERNET, vpc]
        assert router.snat == address
        assert router.interfaces[1].ips == (found(read, "servers", private["id"]).interfaces[0].gateway,)

    with subtests.test("power"):
        api.post(f"/droplets/{web['id']}/actions", {"type": "reboot"})
        assert found(read, "servers", web["id"], lambda server: server.restarts == 1).running
        api.post(f"/droplets/{web['id']}/actions", {"type": "power_off"})
        found(read, "servers", web["id"], lambda server: not server.running)


def test_scaleway(scaleway, subtests):
    api, project = scaleway.api, scaleway.project_id
    instance, lb = (f"/{name}/v1/zones/{scaleway.zone}" for name in ("instance", "lb"))

    def read():
        return scaleway_reader.read(scaleway.simulator)

    body = {"name": "net", "project_id": project, "subnets": ["10.6.0.0/24"]}
    network = api.post(f"/vpc/v2/regions/{scaleway.region}/private-networks", body)["id"]
    web = scaleway.create_foreign_server("Web_1", network)["id"]
    path = f"{instance}/servers/{web}"

    with subtests.test("a server's keys and user data"):
        api.post("/iam/v1alpha1/ssh-keys", {"name": "key", "public_key": KEY, "project_id": project})
        api.patch(path, {"tags": ["web", "AUTHORIZED_KEY=ssh-ed25519_AAAA"]})
        api.session.patch(f"{api.url}{path}/user_data/cloud-init", data=b"#!/bin/sh").raise_for_status()
        server = found(read, "servers", web)
        assert (server.name, server.keys, server.user_data) == ("web-1", ("ssh-ed25519 AAAA", KEY), b"#!/bin/sh")
        assert shape(server) == [("ens5", network, ("10.6.0.2/24",), False)]

    with subtests.test("a group filters only the public interface"):
        body = {"name": "web", "project": project, "inbound_default_policy": "drop", "enable_default_security": False}
        group = api.post(f"{instance}/security_groups", body)["security_group"]["id"]
        rule = {"protocol": "TCP", "direction": "inbound", "action": "accept", "ip_range": OFFICE, "dest_port_from": 22}
        api.post(f"{instance}/security_groups/{group}/rules", rule)
        api.patch(path, {"security_group": {"id": group}})
        address = api.post(f"{instance}/ips", {"project": project, "server": web})["ip"]["address"]
        server = found(read, "servers", web)
        assert shape(server)[0] == ("ens2", INTERNET, (f"{address}/32",), True)
        expected = Firewall((Rule((OFFICE,), "tcp", (22, 22)), NOBODY_ELSE), (Rule(ANYWHERE),))
        assert [interface.firewall for interface in server.interfaces] == [expected, None]

    with subtests.test("a volume, but not the root disk"):
        body = {"name": "data", "project_id": project, "from_empty": {"size": 10**9}}
        volume = api.post(f"/block/v1/zones/{scaleway.zone}/volumes", body)["id"]
        wait_until(lambda: read() and not scaleway.simulator.has_transitions(), "the volume")
        api.post(f"{path}/attach-volume", {"volume_id": volume, "volume_type": "sbs_volume"})
        found(read, "volumes", volume, lambda volume: volume.server_id)
        assert read().volumes == (Volume(volume, 10**9, f"scsi-0SCW_sbs_volume-{volume}", web),)

    with subtests.test("a load balancer"):
        balancer = found(
            read, "balancers", api.post(f"{lb}/lbs", {"name": "a", "type": "lb-s", "project_id": project})["id"]
        )

        def add(path, body):
            reply = api.post(f"{lb}/{path}", body)
            wait_until(lambda: read() and not scaleway.simulator.has_transitions(), "the load balancer")
            return reply.get("id")

        add(f"lbs/{balancer.id}/attach-private-network", {"private_network_id": network})
        check = {"port": 8081, "check_delay": 3000, "check_timeout": 1000, "check_max_retries": 4}
        body = {"name": "b", "forward_protocol": "tcp", "forward_port": 8080, "server_ip": ["10.6.0.2"]}
        backend = add(f"lbs/{balancer.id}/backends", body | {"health_check": check})
        frontend = add(f"lbs/{balancer.id}/frontends", {"name": "f", "inbound_port": 80, "backend_id": backend})
        match = {"ip_subnet": ["0.0.0.0/1", "192.0.0.0/2"], "invert": True}
        add(f"frontends/{frontend}/acls", {"name": "c", "index": 0, "action": {"type": "deny"}, "match": match})
        balancer = found(read, "balancers", balancer.id)
        assert balancer.addresses == ("10.6.0.3", api.get(f"{lb}/ips")["ips"][0]["ip_address"])
        check, clients = HealthCheck("tcp", 3000, 1000, 2, 4, 8081), (Rule(("128.0.0.0/2",), accept=False),)
        assert balancer.listeners == (Listener(80, (("10.6.0.2", 8080),), check, 900_000, clients),)

    with subtests.test("a Public Gateway's route replaces that of the public interface"):
        address = scaleway.create_gateway(network)
        (router,) = read().routers
        assert (router.snat, shape(router)[1]) == (address, ("private1", network, ("10.6.0.4/24",), False))
        assert [interface.gateway for interface in found(read, "servers", web).interfaces] == [None, "10.6.0.4"]

    with subtests.test("power"):
        api.post(f"{path}/action", {"action": "reboot"})
        found(read, "servers", web, lambda server: server.running and server.restarts == 2)
        api.post(f"{path}/action", {"action": "poweroff"})
        found(read, "servers", web, lambda server: not server.running)


@pytest.mark.soak_on("openstack")
def test_an_https_listener_a_redirect_and_a_dns_name(cloud):
    cloud.provide_dns_zone()
    entry = examples.ingress(cloud, "cp")
    for listener in entry["listeners"]:
        listener["sticky_sessions"] = True
    api = {"load_balancer": False}
    flows.provision(cloud, cloud.cluster_file(workers=0, api=api, load_balancers=[entry]))
    if cloud.provider == "openstack":
        described = openstack_reader.Reader(cloud.lab.state).read()
    else:
        described = {"digitalocean": digitalocean_reader, "scaleway": scaleway_reader}[cloud.provider].read(
            cloud.simulator
        )
    balancer = cloud.balancer(examples.INGRESS)
    (listeners,) = (each.listeners for each in described.balancers if each.id == balancer["id"])
    plain, secure = sorted(listeners, key=lambda listener: listener.port)

    assert (plain.http, plain.certificate, secure.http, secure.redirects) == (True, "", True, ())
    assert plain.redirects[-1].location in ("https://{{host}}{{uri}}", f"https://{entry['dns_name']}{{{{uri}}}}")
    assert (cloud.folder / "shop.crt").read_text().strip() in secure.certificate
    assert "PRIVATE KEY" in secure.certificate
    assert (secure.idle_ms, bool(secure.sticky_cookie)) == (300_000, True)
    assert (entry["dns_name"], balancer["address"]) in described.records


def test_openstack(openstack, subtests):
    api, neutron = openstack.api, openstack.http["neutron"]
    read = openstack_reader.Reader(openstack.lab.state).read
    network = api.network.create_network(name="net").id
    subnet = api.network.create_subnet(network_id=network, cidr="10.6.0.0/24", ip_version=4).id
    public = api.network.find_network(openstack.external, ignore_missing=False).id
    router = api.network.create_router(external_gateway_info={"network_id": public})
    api.network.add_interface_to_router(router, subnet=subnet)
    group = api.network.create_security_group(name="web").id
    rule = {"security_group_id": group, "direction": "ingress", "protocol": "tcp"}
    api.network.create_security_group_rule(**rule, port_range_min=22, port_range_max=22, remote_ip_prefix=OFFICE)
    api.network.create_security_group_rule(**rule, remote_group_id=group)
    port = api.network.create_port(
        network_id=network,
        fixed_ips=[{"ip_address": "10.6.0.5"}],
        security_group_ids=[group],
        allowed_address_pairs=[{"ip_address": "10.244.0.0/16"}],
    ).id
    api.compute.create_keypair(name="key", public_key=KEY)
    web = api.compute.create_server(
        name="web",
        flavor_id=api.compute.find_flavor(openstack.size, ignore_missing=False).id,
        image_id=api.image.find_image(openstack.image, ignore_missing=False).id,
        networks=[{"port": port}],
        key_name="key",
        user_data=base64.b64encode(b"#!/bin/sh").decode(),
    ).id

    with subtests.test("a server, its port security and its resolvers"):
        server = found(read, "servers", web, lambda server: server.running)
        assert (server.name, server.user, server.keys, server.user_data) == ("web", "ubuntu", (KEY,), b"#!/bin/sh")
        assert shape(server) == [("ens3", network, ("10.6.0.5/24",), True)]
        assert server.interfaces[0].other_sources == ("10.244.0.0/16",)
        inbound = (Rule((OFFICE,), "tcp", (22, 22)), Rule(("10.6.0.5", "10.244.0.0/16"), "tcp"))
        assert server.interfaces[0].firewall == Firewall(inbound, (Rule(ANYWHERE),))
        assert server.resolvers == (MIRROR_ADDRESS,)
        neutron.put(f"/subnets/{subnet}", {"subnet": {"dns_nameservers": ["198.51.100.54", "198.51.100.53"]}})
        assert found(read, "servers", web).resolvers == ("198.51.100.54", "198.51.100.53")

    with subtests.test("a router translates addresses unless SNAT is off"):
        address = api.network.create_ip(floating_network_id=public, port_id=port).floating_ip_address
        described = found(read, "routers", router.id)
        assert described.snat == router.external_gateway_info["external_fixed_ips"][0]["ip_address"]
        assert described.floating_ips == ((address, "10.6.0.5"),)
        addresses = {interface.network: interface.ips for interface in described.interfaces}
        assert addresses == {INTERNET: (described.snat, address), network: ("10.6.0.1",)}
        gateway = {"network_id": public, "enable_snat": False}
        openstack.admin_http["neutron"].put(f"/routers/{router.id}", {"router": {"external_gateway_info": gateway}})
        assert found(read, "routers", router.id).snat is None

    with subtests.test("a volume"):
        volume = api.block_storage.wait_for_status(api.block_storage.create_volume(size=1), interval=0.2).id
        assert found(read, "volumes", volume).server_id is None
        api.compute.create_volume_attachment(web, volume)
        attached = found(read, "volumes", volume, lambda volume: volume.server_id)
        assert attached == Volume(volume, 2**30, f"virtio-{volume[:20]}", web)

    with subtests.test("a load balancer listens on its VIP, and has an address of its own"):
        pool = {"name": "pool", "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"}
        pool["members"] = [{"address": "10.6.0.5", "protocol_port": 8080}]
        pool["healthmonitor"] = {"type": "TCP", "delay": 5, "timeout": 2, "max_retries": 2, "max_retries_down": 4}
        listener = {"protocol": "TCP", "protocol_port": 80, "allowed_cidrs": [OFFICE], "default_pool": pool}
        body = {"vip_subnet_id": subnet, "listeners": [listener]}
        made = openstack.http["octavia"].post("/loadbalancers", {"loadbalancer": body})["loadbalancer"]
        openstack.wait_for_balancers()
        balancer = found(read, "balancers", made["id"])
        (interface,) = balancer.interfaces
        assert balancer.addresses == interface.ips[1:] == (made["vip_address"],)
        assert Rule((OFFICE,), "tcp", (80, 80)) in interface.firewall.inbound
        check = HealthCheck("tcp", 5000, 2000, rise=2, fall=4, statuses="200")
        assert balancer.listeners == (
            Listener(80, (("10.6.0.5", 8080),), check, 50_000, (Rule((OFFICE,)), NOBODY_ELSE)),
        )

    with subtests.test("power"):
        api.compute.stop_server(web)
        found(read, "servers", web, lambda server: not server.running and server.restarts == 1)
