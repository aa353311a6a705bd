"""What a cluster could lose, and who can reach it, read from the cloud without the collection's code."""

from ipaddress import ip_network

EVERYONE = "0.0.0.0/0"


def valuables(cloud):
    """The ids of all servers, disks, public addresses and load balancers."""
    return {one["id"] for read in (cloud.servers, cloud.volumes, cloud.floating_ips, cloud.balancers) for one in read()}


def api_clients(cloud):
    """The ranges that the API's load balancer admits."""
    (balancer,) = (one for one in cloud.list("load_balancer") if one["name"].endswith("-api"))
    if cloud.provider == "openstack":
        listeners = [one for one in cloud.list("listener") if {"id": one["id"]} in balancer["listeners"]]
        ranges = [cidr for listener in listeners for cidr in listener["allowed_cidrs"] or [EVERYONE]]
    elif cloud.provider == "digitalocean":
        ranges = [entry.partition(":")[2] for entry in (balancer.get("firewall") or {}).get("allow") or ()]
    else:
        frontends = {one["id"] for one in cloud.list("frontend") if one["parent"] == balancer["id"]}
        rules = [one for one in cloud.list("acl") if one["parent"] in frontends]
        allowed = [cidr for one in rules if one["action"]["type"] == "allow" for cidr in one["match"]["ip_subnet"]]
        ranges = allowed if any(one["action"]["type"] == "deny" for one in rules) else []
    return {str(ip_network(cidr)) for cidr in ranges or [EVERYONE]}


def ssh_clients(cloud):
    """The ranges from which any firewall admits TCP port 22."""
    if cloud.provider == "openstack":
        rules = [
            (rule["protocol"], rule["port_range_min"], rule["port_range_max"], rule["remote_ip_prefix"] or EVERYONE)
            for group in cloud.list("security_group")
            for rule in group["security_group_rules"]
            if rule["direction"] == "ingress" and not rule["remote_group_id"]
        ]
    elif cloud.provider == "digitalocean":
        rules = [
            (rule["protocol"], int(rule["ports"].split("-")[0]), int(rule["ports"].split("-")[-1]), cidr)
            for firewall in cloud.list("firewall")
            for rule in firewall["inbound_rules"] or ()
            for cidr in rule["sources"].get("addresses", ())
        ]
    else:
        rules = [
            (rule["protocol"].lower(), rule["dest_port_from"], rule["dest_port_to"], rule["ip_range"])
            for rule in cloud.list("security_group_rule")
            if (rule["direction"], rule["action"]) == ("inbound", "accept")
        ]
    return {
        str(ip_network(cidr))
        for protocol, first, last, cidr in rules
        if protocol in ("tcp", "any", None) and (not first or first <= 22 <= (last or first))
    }
