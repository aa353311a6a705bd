"""Write the rules of nftables. These functions do no I/O."""

from collections.abc import Iterable
from ipaddress import collapse_addresses, ip_network

from tests.sandbox.boot.description import (
    INTERNET,
    MIRROR_ADDRESS,
    PUBLIC_RANGES,
    Firewall,
    Interface,
    Router,
    Rule,
)
from tests.sandbox.boot.layout import digest

PRIVATE_RANGES = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")


def bridge_name(network: str) -> str:
    return f"n{digest(network)}"


def port_name(host_id: str, interface: Interface) -> str:
    return f"p{digest(host_id, interface.name)}"


def mac_address(interface: Interface) -> str:
    """It follows from the IP address, so that a new server at an old address meets no stale ARP entry."""
    return "02:" + bytes.fromhex(digest(interface.network, interface.ips[0])[:10]).hex(":")


def _set(cidrs: Iterable[str]) -> str:
    return f"{{ {', '.join(map(str, collapse_addresses(ip_network(cidr, strict=False) for cidr in cidrs)))} }}"


def _chain(name: str, lines: Iterable[str]) -> str:
    return "\n".join([f"chain {name} {{", *(f"    {line}" for line in lines), "}\n"])


def _filter(firewall: Firewall, rules: tuple[Rule, ...], peer: str) -> list[str]:
    lines = ["ct state established,related return"] if firewall.stateful else []
    for rule in rules:
        if rule.peers:
            protocol = f" ip protocol {rule.protocol}" if rule.protocol else ""
            ports = f" th dport {rule.ports[0]}-{rule.ports[1]}" if rule.ports else ""
            lines.append(f"ip {peer} {_set(rule.peers)}{protocol}{ports} {'return' if rule.accept else 'drop'}")
    return [*lines, "counter drop"]


def switch(ports: dict[str, Interface]) -> str:
    """Return the port security and the firewalls of all ports. An unknown port can neither send nor receive.

    Not every kernel tracks connections in the bridge family. So the firewalls are in the ip family, which sees
    a packet's MAC addresses but not its ports.
    """
    sources, outbound, inbound, chains = [], [], [], []
    for port, interface in ports.items():
        mac, allowed = mac_address(interface), _set(interface.ips + interface.other_sources)
        sources.append(f'iifname "{port}" ether saddr {mac} ip saddr {allowed} accept')
        if firewall := interface.firewall:
            outbound.append(f"ether saddr {mac} jump from_{port}")
            inbound.append(f"ether daddr {mac} jump to_{port}")
            chains.append(_chain(f"from_{port}", _filter(firewall, firewall.outbound, "daddr")))
            chains.append(_chain(f"to_{port}", _filter(firewall, firewall.inbound, "saddr")))
        inbound.append(f"ether daddr {mac} accept")
    # Networks may have equal ranges, so each has its own zone of connections.
    bridges = {bridge_name(interface.network) for interface in ports.values()}
    zones = [f'iifname "{bridge}" ct zone set {int(bridge[-4:], 16)}' for bridge in sorted(bridges)]
    return "".join(
        [
            "flush ruleset\ntable bridge lab {\n",
            _chain(
                "port_security",
                ["type filter hook prerouting priority -300", "ether type arp accept", *sources, "counter drop"],
            ),
            "}\ntable ip lab {\n",
            *chains,
            _chain("zones", ["type filter hook prerouting priority -300", *zones]),
            _chain("firewalls", ["type filter hook forward priority 0", *outbound, *inbound, "counter drop"]),
            "}\n",
        ]
    )


def router(router: Router) -> str:
    """As in Neutron, a packet from the inside to a floating IP gets a public source address too."""
    incoming = [f"ip daddr {public} dnat to {private}" for public, private in router.floating_ips]
    outgoing = []
    for outside in (interface.name for interface in router.interfaces if interface.network == INTERNET):
        for leaving in (f'oifname "{outside}"', f'iifname != "{outside}" ct status dnat'):
            outgoing += [f"{leaving} ip saddr {private} snat to {public}" for public, private in router.floating_ips]
            outgoing += [f"{leaving} snat to {router.snat}"] if router.snat else []
    return "".join(
        [
            "flush ruleset\ntable ip lab {\n",
            _chain("incoming", ["type nat hook prerouting priority -100", *incoming]),
            _chain("outgoing", ["type nat hook postrouting priority 100", *outgoing]),
            "}\n",
        ]
    )


def internet() -> str:
    """Answer DNS at every public address, and note and drop other packets for addresses that nobody has."""
    unknown = f"ip daddr != {_set(PUBLIC_RANGES)} ip daddr < 224.0.0.0 fib daddr type != local"
    dns = f"{unknown} ip daddr != {_set(PRIVATE_RANGES)} meta l4proto {{ tcp, udp }} th dport 53"
    return "".join(
        [
            "table ip lab {\nset strays { type ipv4_addr . inet_service; flags dynamic; size 1000; }\n",
            _chain("resolvers", ["type nat hook prerouting priority -100", f"{dns} dnat to {MIRROR_ADDRESS}"]),
            _chain(
                "nowhere",
                [
                    "type filter hook prerouting priority 0",
                    f"{unknown} add @strays {{ ip daddr . th dport }}",
                    f"{unknown} counter drop",
                ],
            ),
            "}\n",
        ]
    )
