"""Make what a cloud holds comparable: over time (`stable`), and between two runs (`anonymous`)."""

import json
import re
from contextlib import suppress
from ipaddress import ip_network

ARBITRARY = re.compile(
    r"""(?P<id>\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{32}\b)
    |(?P<time>\b\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00)?)
    |(?P<mac>\b[0-9a-f]{2}(?::[0-9a-f]{2}){5}\b)
    |(?P<address>\b\d{1,3}(?P<dot>[-._])\d{1,3}(?P=dot)\d{1,3}(?P=dot)\d{1,3}\b(?=(?P<length>/\d+)?))
    |(?P<escaped_address>\b\d{1,3}(?:_2e\d{1,3}){3}\b)
    |(?P<address6>\b[0-9a-f]{4}(?::[0-9a-f]{0,4}){3,7})
    |(?P<number>\b\d{5,}\b)""",
    re.VERBOSE | re.IGNORECASE,
)


def canonical(value):
    return json.dumps(value, sort_keys=True)


def stable(value, without):
    """A copy without the keys named, at any depth, and with every list in order."""
    if isinstance(value, dict):
        return {key: stable(item, without) for key, item in value.items() if key not in without}
    if isinstance(value, list):
        return sorted((stable(item, without) for item in value), key=canonical)
    return value


def is_range(match):
    with suppress(ValueError):  # raised for 10.0.0.5/24, which is a host's address
        return bool(match["length"]) and ip_network(match[0] + match["length"]).num_addresses > 1
    return False


def anonymous(value, labels):
    """A copy in which each id, address and time is its label, or else a placeholder. Address ranges stay."""

    def label(match):
        kept = match.lastgroup == "number" or is_range(match)
        return labels.get(match[0], match[0] if kept else f"<{match.lastgroup}>")

    if isinstance(value, dict):
        # A pool is a range too, though a server may have drawn its first address.
        pools = {key: value[key] for key in value.keys() & {"allocation_pools"}}
        return {anonymous(key, labels): anonymous(item, labels) for key, item in value.items()} | pools
    if isinstance(value, list):
        return sorted((anonymous(item, labels) for item in value), key=canonical)
    return ARBITRARY.sub(label, value) if isinstance(value, str) else value
