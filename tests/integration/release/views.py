"""What the collection reports about a cluster, without the ids and addresses that differ between two accounts."""

import re

from tests.integration.audit_and_inventory import listing
from tests.support import shapes


def audit(cloud):
    """Each cluster's resources, without the tags that only hold marks on DigitalOcean."""
    clusters = cloud.module("cluster_info")["clusters"]
    return {
        cluster["name"]: {
            "built_by": cluster["built_by"],
            "alive": cluster["alive"],
            "resources": shapes.anonymous(
                [
                    f"{one['kind']} {one['name']} (made by {one['made_by']})"
                    for one in cluster["resources"]
                    if one["kind"] != "note"
                ],
                {},
            ),
        }
        for cluster in clusters
    }


def inventory(cloud):
    groups, hosts = listing.listed(cloud, listing.source(cloud))
    labels = {one["address"]: f"<address of {one['name']}>" for one in cloud.balancers()}
    for server in cloud.servers():
        labels |= {server[key]: f"<{key} of {server['name']}>" for key in ("id", "private_ip", "public_ip")}
    for variables in hosts.values():
        # Release 0.1.0 used ProxyJump, which cannot be given a key. The user and the bastion must still be the same.
        if jump := re.search(
            r"ProxyCommand=.* -l (\S+) -W \S+ ([^\s']+)", variables.get("ansible_ssh_common_args", "")
        ):
            variables["ansible_ssh_common_args"] = f"-o ProxyJump={jump[1]}@{jump[2]}"
    hosts = shapes.anonymous(hosts, labels)
    first = next(iter(hosts.values()))
    shared = {key: value for key, value in first.items() if all(one.get(key) == value for one in hosts.values())}
    return {
        "groups": groups,
        "every host": shared,
        "hosts": {name: shapes.stable(one, shared) for name, one in hosts.items()},
    }
