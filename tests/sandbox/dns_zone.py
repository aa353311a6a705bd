"""The DNS zone that every sandbox has, and that examples/production.yml uses."""

import requests

DNS_ZONE = "example.com"


def add_dns_zone(provider, variables):
    """Create the zone in the simulator to which the variables lead. Scaleway's starts with it."""
    if provider != "digitalocean":
        return
    with requests.Session() as session:
        session.trust_env = False
        session.headers["Authorization"] = f"Bearer {variables['DIGITALOCEAN_ACCESS_TOKEN']}"
        url = f"{variables['DIGITALOCEAN_API_URL']}/v2/domains"
        session.post(url, json={"name": DNS_ZONE}, timeout=60).raise_for_status()
