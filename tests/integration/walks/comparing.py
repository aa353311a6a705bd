"""An account in a form that is equal for a cluster with a history and for a new cluster from the same file."""

import difflib
import json
import re
from collections import Counter

from tests.support import shapes

HISTORY = {
    "last_detached_at",  # a time that only a volume which has changed its server has
    "operating_status",  # Octavia's first value depends on the call that made the member, and the lab never updates it
}
# A successor gets a new number, and a scale-down leaves gaps.
MEMBER_NUMBER = re.compile(r"(\bshop-[a-z]+-|:index:)\d+")
# Where a group does not divide evenly, either zone may have the extra member. The walk checks the zones by itself.
IN_A_MEMBERS_ZONE = ("server", "floating_ip", "volume", "private_ip", "placement_group")
# It records the volumes that a server was created with. The volumes that it has today are compared by themselves.
VOLUMES_FINGERPRINT = re.compile(r":disks:[0-9a-f]{8}")
PROJECT_DIGEST = re.compile(r"__scope__[0-9a-f]{8}")  # in the name of a key pair on OpenStack
# Members share these, so their number depends on the members' zones and fingerprints.
SHARED_BY_MEMBERS = ("placement_group", "tag")


def _without(value, ids):
    """Without these resources, and without the references to them."""

    def is_kept(item):
        return (item.get("id") if isinstance(item, dict) else item) in ids

    if isinstance(value, dict):
        return {key: _without(item, ids) for key, item in value.items() if isinstance(item, list) or not is_kept(item)}
    if isinstance(value, list):
        return [_without(item, ids) for item in value if isinstance(item, list) or not is_kept(item)]
    return value


def admitted(firewall):
    """A DigitalOcean firewall's inbound rules, however they are divided among its entries."""
    return sorted(
        {
            f"{rule['protocol']} {rule['ports']} from {field} {source}"
            for rule in firewall["inbound_rules"]
            for field, sources in rule["sources"].items()
            for source in sources
        }
    )


def comparable(cloud, kept=()):
    """{kind: [every field of each resource]}, apart from the resources with the ids in `kept`."""
    cloud.wait_for_balancers()
    account = _without(shapes.stable(cloud.snapshot(), cloud.arbitrary | HISTORY), set(kept))
    labels = {
        key: f"<{kind} {shapes.anonymous(item.get('name') or '', {})}>"
        for kind, items in account.items()
        for key, item in items.items()
    }
    labels |= {one["address"]: f"<address of {one['name']}>" for one in cloud.balancers() if one["address"]}
    for server in cloud.servers():
        labels |= {server[key]: f"<{key} of {server['name']}>" for key in ("private_ip", "public_ip")}
    account = {kind: list(items.values()) for kind, items in account.items() if items}
    if cloud.provider == "scaleway":
        for server in account.get("server", ()):
            server["volumes"] = list(server["volumes"].values())  # their order is that of attaching
        for group in account.get("security_group", ()):
            del group["servers"]  # there is one in each zone, and each server names its own
        zoned = [kind for kind in IN_A_MEMBERS_ZONE if kind in account]
        account |= {kind: shapes.stable(account[kind], {"zone", "zonal"}) for kind in zoned}
    if cloud.provider == "digitalocean":
        for firewall in account.get("firewall", ()):
            firewall["inbound_rules"] = admitted(firewall)
    text = MEMBER_NUMBER.sub(r"\1N", json.dumps(shapes.anonymous(account, labels)))
    text = PROJECT_DIGEST.sub("__scope__X", VOLUMES_FINGERPRINT.sub(":disks:X", text))
    account = shapes.stable(json.loads(text), ())
    for kind in account.keys() & SHARED_BY_MEMBERS:
        account[kind] = list({shapes.canonical(item): item for item in account[kind]}.values())
    return account


def differences(found, expected):
    """The resources that only one of two accounts has, as a diff. It is empty if they are equal."""
    lines = []
    for kind in sorted({*found, *expected}):
        ours, theirs = (
            Counter(json.dumps(item, indent=1, sort_keys=True) for item in account.get(kind, ()))
            for account in (found, expected)
        )
        sides = ("\n".join(sorted(side.elements())).splitlines() for side in (theirs - ours, ours - theirs))
        lines += difflib.unified_diff(*sides, f"{kind} in a new cluster", f"{kind} after the walk", lineterm="", n=2)
    return "\n".join(lines)
