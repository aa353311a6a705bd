"""The tables of docs/clouds/support.md, from the capabilities. `make docs` rewrites them."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "clouds" / "support.md"
HEADING = "## Options\n"


def table(first, clouds, rows):
    lines = [[first, *(can.cloud for can in clouds)], ["---"] * (len(clouds) + 1)]
    lines += [[title, *map(cell, clouds)] for title, cell in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def per_driver(cell):
    def both(can):
        default = cell(can.balancer(None))
        others = [f"{driver}: {cell(one)}" for driver, one in can.balancers.items() if cell(one) != default]
        return "; ".join([default, *others])

    return both


def page():
    from ansible_collections.slipway.cloud.plugins.module_utils.model.capabilities import Feature
    from tests.unit.in_memory_cloud import CLOUDS

    def yes(value):
        return "yes" if value else "no"

    def option(feature):
        return lambda can: "yes" if can.has(feature) else f"**no**. {can.unsupported[feature]}"

    clouds = list(CLOUDS.values())
    options = [(f"`{feature.value}`", option(feature)) for feature in Feature]
    balancers = [
        ("Protocols", lambda one: ", ".join(one.protocols)),
        ("Algorithms", lambda one: ", ".join(one.algorithms)),
        ("Health checks", lambda one: ", ".join(one.checks)),
        ("`proxy_protocol`", lambda one: yes(one.proxy_protocol)),
        ("`allowed_cidrs`", lambda one: yes(one.filters_clients)),
        ("`lets_encrypt`", lambda one: yes(one.lets_encrypt)),
        ("`redirect_to_https`", lambda one: "only on port 80" if one.redirects_only_port_80 else yes(one.redirects)),
        ("`idle_timeout`, in seconds", lambda one: "{} to {}".format(*one.idle_seconds) if one.idle_seconds else "no"),
        ("`sticky_sessions`", lambda one: ", ".join(one.sticky_protocols) or "no"),
        ("Addresses as targets", lambda one: yes(not one.targets_servers)),
        ("Settings for each listener", lambda one: yes(one.listeners_differ)),
        ("`size` changes in place", lambda one: yes(one.resizes)),
    ]
    limits = [
        ("`cidr`", lambda can: "/{} to /{}".format(*can.prefix_lengths)),
        ("Default `cidr`", lambda can: can.default_cidr or "the cloud's choice"),
        ("User data, in bytes", lambda can: f"{can.max_user_data:,}"),
    ]
    return (
        f"{PAGE.read_text().partition(HEADING)[0]}{HEADING}\n{table('Option', clouds, options)}"
        f"\n## Load balancers\n\n{table('Feature', clouds, [(title, per_driver(cell)) for title, cell in balancers])}"
        f"\n## Limits\n\n{table('Limit', clouds, limits)}"
    )


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "collections"))
    PAGE.write_text(page())
