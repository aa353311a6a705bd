"""What a test may change, before or while the simulator runs."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Settings:
    #: How long each transitional state lasts. Even at 0, the reply to a write shows it.
    transition_seconds: float = 0.3
    #: Longer pages are cut to this size, silently.
    max_page_size: int = 100

    #: Requests served in each window of `rate_window_seconds`; the rest get an empty 429. None is no limit.
    rate_limit: int | None = None
    rate_window_seconds: float = 1.0
    #: The next N requests get that 429 whatever the limit.
    throttled_requests: int = 0
    #: APIs that the key has no rights on, by the first part of their path: {"iam", "lb"}.
    denied_apis: set[str] = field(default_factory=set)

    #: The most that the organization may hold, by kind: server, volume, flexible_ip, security_group,
    #: placement_group, lb, lb_ip, vpc, private_network, ssh_key, gateway. A kind that is left out has no quota.
    quotas: dict[str, int] = field(default_factory=dict)
    #: Server and load balancer types that cannot be had: "PRO2-S" everywhere, or "fr-par-2/PRO2-S" in one zone.
    out_of_stock: set[str] = field(default_factory=set)

    #: The next N power-ons are accepted, and fall back from `starting` to `stopped`.
    failing_server_starts: int = 0
    #: The next N new load balancers end in `error`.
    failing_load_balancers: int = 0
    #: The next N certificates from Let's Encrypt end in `error`.
    failing_certificates: int = 0
    #: Name or id -> the state that this balancer cannot leave until the entry is removed: `to_create`, `creating`,
    #: `migrating` or `to_delete` once it gets there, or `pending`, which takes hold of a ready one at once.
    stuck_load_balancers: dict[str, str] = field(default_factory=dict)
    #: After its last member left, a private network is "still in use" for this long, and for this many deletions.
    network_in_use_seconds: float = 0.0
    network_in_use_refusals: int = 0

    #: Unverified: whether several tags in an Instance list must all match, or any one.
    instance_tags_match_all: bool = True
    #: Unverified: whether a project refuses a public key that it already holds.
    refuse_duplicate_ssh_keys: bool = True
    #: Unverified: whether a deleted server leaves its private interfaces, which can exist without a server
    #: (scaleway/docs-content, pages/instances/how-to/use-private-network-interfaces.mdx).
    interfaces_outlive_servers: bool = False
    #: Unverified: the most characters in a tag. None is no limit.
    max_tag_length: int | None = None
    #: Whether a `ready` balancer also refuses changes while its instance is still applying the previous one.
    busy_after_each_change: bool = False

    #: The account's domains, each with a root DNS zone in the default project. Read once, at the start.
    domains: tuple[str, ...] = ("example.com",)
