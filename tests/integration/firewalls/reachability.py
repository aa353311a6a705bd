"""Works out from a cloud's own firewalls whether a TCP connection to a server would pass."""

from ipaddress import ip_address, ip_network

from tests.support.cloud import only


class Reachability:
    """The firewalls as they are now. A source is the name of a server or a load balancer, or an address."""

    def __init__(self, cloud):
        self._is_openstack = cloud.provider == "openstack"
        self._addresses = {server["name"]: server["private_ip"] for server in cloud.servers()}
        self._balancers = {balancer["name"]: balancer["id"] for balancer in cloud.balancers()}
        self._firewalls = cloud.list("security_group" if self._is_openstack else "firewall")
        self._holders = cloud.list("port" if self._is_openstack else "server")

    def allows(self, source, server, port):
        check = self._security_groups_allow if self._is_openstack else self._firewalls_allow
        return check(source, server, port)

    def _labels(self, name):
        """The security groups or the tags of a server."""
        if name not in self._addresses:
            return set()
        return set(only(self._holders, name=name)["security_groups" if self._is_openstack else "tags"])

    def _is_in(self, source, cidr):
        if source in self._balancers:  # it connects from some address of the subnet
            return all(self._is_in(server, cidr) for server in self._addresses)
        return ip_address(self._addresses.get(source, source)) in ip_network(cidr)

    def _security_groups_allow(self, source, server, port):
        groups = [group for group in self._firewalls if group["id"] in self._labels(server)]
        return any(
            rule["remote_group_id"] in self._labels(source)
            if rule["remote_group_id"]
            else self._is_in(source, rule["remote_ip_prefix"] or "0.0.0.0/0")
            for group in groups
            for rule in group["security_group_rules"]
            if (rule["direction"], rule["ethertype"]) == ("ingress", "IPv4") and rule["protocol"] in (None, "tcp")
            if (rule["port_range_min"] or 1) <= port <= (rule["port_range_max"] or 65535)
        )

    def _firewalls_allow(self, source, server, port):
        def has_port(text):
            first, _dash, last = text.partition("-")
            return text == "0" or int(first) <= port <= int(last or first)

        return any(
            self._labels(source) & set(rule["sources"].get("tags", ()))
            or self._balancers.get(source) in rule["sources"].get("load_balancer_uids", ())
            or any(self._is_in(source, cidr) for cidr in rule["sources"].get("addresses", ()))
            for firewall in self._firewalls
            if self._labels(server) & set(firewall["tags"])
            for rule in firewall["inbound_rules"]
            if rule["protocol"] == "tcp" and has_port(rule["ports"])
        )
