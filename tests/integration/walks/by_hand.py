"""Random changes in the cloud's console. Each returns what it did in words, or None if there was nothing to change."""

from tests.support.cloud import only, wait_until

API = "shop-api"
PORT, SOURCE = 9999, "192.0.2.128/25"


def delete_load_balancer(cloud, name, release_address=False):
    """`release_address` matters only on Scaleway."""
    cloud.wait_for_balancers()
    balancer = only(cloud.list("load_balancer"), name=name)
    if cloud.provider == "openstack":
        cloud.http["octavia"].delete(f"/loadbalancers/{balancer['id']}", cascade="true")
    elif cloud.provider == "digitalocean":
        cloud.api.delete(f"/load_balancers/{balancer['id']}")
    else:
        cloud.api.delete(
            f"/lb/v1/zones/{balancer['zone']}/lbs/{balancer['id']}", release_ip=str(release_address).lower()
        )
    wait_until(lambda: all(one["name"] != name for one in cloud.list("load_balancer")), "the load balancer to go")


def _by_name(items):
    return sorted(items, key=lambda item: (item["name"], item.get("zone") or ""))


class ByHand:
    def __init__(self, cloud, dice):
        self.cloud, self.dice = cloud, dice

    def _one_of(self, items):
        return self.dice.choice(items) if items else None

    def delete_server(self):
        if server := self._one_of(self.cloud.servers()):
            self.cloud.delete_server(server["name"])
        return server and f"delete the server {server['name']} by hand"

    def stop_server(self):
        cloud = self.cloud
        if not (server := self._one_of([one for one in cloud.servers() if one["status"] == "active"])):
            return None
        if cloud.provider == "openstack":
            cloud.http["nova"].post(f"/servers/{server['id']}/action", {"os-stop": None})
        elif cloud.provider == "digitalocean":
            cloud.wait_for_actions()
            cloud.api.post(f"/droplets/{server['id']}/actions", {"type": "power_off"})
        else:
            cloud.api.post(f"/instance/v1/zones/{server['zone']}/servers/{server['id']}/action", {"action": "poweroff"})
        wait_until(lambda: cloud.server(server["name"])["status"] == "stopped", "the server to stop")
        return f"stop the server {server['name']} by hand"

    def remove_backend(self):
        if not (balancer := self._one_of(self.cloud.balancers())):
            return None
        if server := self._one_of([one for one in self.cloud.servers() if one["private_ip"] in balancer["backends"]]):
            self.cloud.remove_backend(balancer["name"], server["private_ip"])
        return server and f"take {server['name']} out of the load balancer {balancer['name']} by hand"

    def delete_load_balancer(self):
        if not (balancer := self._one_of(self.cloud.balancers())):
            return None
        release = self.cloud.provider == "scaleway" and self.dice.random() < 0.5
        delete_load_balancer(self.cloud, balancer["name"], release)
        return f"delete the load balancer {balancer['name']}{' and its address' if release else ''} by hand"

    def delete_floating_ip(self):
        addresses = [ip["address"] for ip in self.cloud.floating_ips()]
        if server := self._one_of([one for one in self.cloud.servers() if one["public_ip"] in addresses]):
            self.cloud.delete_floating_ip(server["public_ip"])
        return server and f"release the public address of {server['name']} by hand"

    def add_rule(self):
        cloud = self.cloud
        kind = "firewall" if cloud.provider == "digitalocean" else "security_group"
        firewall = self._one_of(_by_name(one for one in cloud.list(kind) if "shop" in one["name"]))
        if SOURCE in str(firewall):
            return None
        if cloud.provider == "openstack":
            rule = {"direction": "ingress", "protocol": "tcp", "port_range_min": PORT, "port_range_max": PORT}
            rule |= {"remote_ip_prefix": SOURCE, "security_group_id": firewall["id"]}
            cloud.http["neutron"].post("/security-group-rules", {"security_group_rule": rule})
        elif cloud.provider == "digitalocean":
            rule = {"protocol": "tcp", "ports": str(PORT), "sources": {"addresses": [SOURCE]}}
            cloud.api.post(f"/firewalls/{firewall['id']}/rules", {"inbound_rules": [rule]})
        else:
            rule = {"action": "accept", "direction": "inbound", "protocol": "TCP", "ip_range": SOURCE}
            path = f"/instance/v1/zones/{firewall['zone']}/security_groups/{firewall['id']}/rules"
            cloud.api.post(path, {**rule, "dest_port_from": PORT})
        return f"add a rule to the firewall {firewall['name']} by hand"

    def delete_dns_record(self):
        cloud = self.cloud
        records = [one for one in cloud.resources().get("dns_record", ()) if one["type"] == "A"]
        if not (record := self._one_of(_by_name(records))):
            return None
        if cloud.provider == "openstack":
            zone, record_set = only(cloud.dns_zones())["id"], record["id"].partition("/")[0]
            cloud.http["designate"].delete(f"/zones/{zone}/recordsets/{record_set}")
        elif cloud.provider == "digitalocean":
            cloud.api.delete(f"/domains/{cloud.dns_zone}/records/{record['id']}")
        elif cloud.provider == "openstack":
            zone_id, set_id = cloud.dns_zones()[0]["id"], record["id"].partition("/")[0]
            cloud.http["designate"].delete(f"/zones/{zone_id}/recordsets/{set_id}")
        else:
            changes = [{"delete": {"id": record["id"]}}]
            cloud.api.patch(f"/domain/v2beta1/dns-zones/{cloud.dns_zone}/records", {"changes": changes})
        return f"delete the DNS record {record['name']} by hand"

    def choices(self):
        rest = [self.stop_server, self.remove_backend, self.delete_load_balancer, self.delete_floating_ip]
        return [self.delete_server, self.delete_server, *rest, self.add_rule, self.delete_dns_record]
