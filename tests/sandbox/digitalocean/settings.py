"""What a test can adjust, when it makes the simulator or while that runs."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Fault:
    """Answer the next `times` matching requests with an error. `path` may hold `*`, as in `/v2/account/keys/*`."""

    method: str
    path: str
    status: int
    times: int = 1
    message: str = ""
    #: Carry the request out and lose only its reply.
    applied: bool = False


@dataclass(slots=True)
class Settings:
    token: str = "dop_v1_sandbox-token"
    #: The OpenAPI description that every request and reply is checked against.
    openapi: str | Path | None = None
    #: How long an asynchronous change takes. Even at 0, the reply that starts it shows it under way.
    transition_seconds: float = 0.3
    max_page_size: int = 200

    rate_limits: bool = True
    requests_per_minute: int = 250
    requests_per_hour: int = 5000
    key_lists_per_minute: int = 10
    #: The length of the rate limits' minute. Their hour is sixty of these.
    minute_seconds: float = 60

    droplet_limit: int = 100
    reserved_ip_limit: int = 25
    volume_limit: int = 100
    load_balancer_limit: int = 50
    #: Slugs of sizes that are still listed as available, yet cannot be had.
    sizes_out_of_stock: set[str] = field(default_factory=set)

    #: The next N droplets stay `new`, and their create action ends `errored`.
    failing_droplets: int = 0
    #: The next N load balancers end `errored`.
    failing_load_balancers: int = 0
    #: The next N load balancers stay `new`.
    stuck_load_balancers: int = 0
    #: The next N changes to a load balancer get the 403 of a busy one.
    busy_load_balancer_updates: int = 0
    #: The next N certificates from Let's Encrypt end in `error`.
    failing_certificates: int = 0
    #: The next N deletions of a certificate that is no longer used get the 403 of one that is.
    certificate_delete_refusals: int = 0
    #: Without the scopes `certificate:*`, each request for certificates gets 403.
    has_certificate_scopes: bool = True
    #: A `shutdown` action completes but the droplet stays on. `power_off` still works.
    ignore_shutdown: bool = False
    #: Actions take effect, but `/actions` never shows them. (digitalocean/terraform-provider-digitalocean, issue 1557)
    hides_actions: bool = False

    #: The next N VPCs without `ip_range` get the range that another create has just taken, and are refused.
    #: (digitalocean/terraform-provider-digitalocean, issue 551)
    vpc_range_races: int = 0
    #: How long a VPC refuses deletion after its last member has gone.
    vpc_linger_seconds: float = 0
    #: The same by count: the next N deletions of an empty VPC are refused.
    vpc_delete_refusals: int = 0
    #: The status of a refusal for real or lingering members: 403 or 409.
    vpc_refusal_status: int = 403

    # The sources disagree about these. The default is what the OpenAPI description says.
    #: A firewall rule's ports must be positive. (digitalocean/doctl, issue 247; digitalocean/api-v2, issue 171)
    refuses_port_zero: bool = False
    #: The most `droplet_ids` of a load balancer. The page "Load Balancers Limits" says 10.
    max_balancer_droplets: int | None = None
    #: A health check must have `healthy_threshold`, which Terraform always sends.
    requires_healthy_threshold: bool = False
    #: An internal load balancer takes no `firewall`. No source says whether it does.
    refuses_internal_firewall: bool = False

    faults: list[Fault] = field(default_factory=list)

    def take(self, counter):
        """Use up one of a "next N" setting, and tell whether one was left."""
        left = getattr(self, counter)
        setattr(self, counter, max(left - 1, 0))
        return left > 0
