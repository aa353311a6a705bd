"""The examples that run on every cloud, changed only as their own comments say."""

import re
import shlex
import subprocess

import yaml

from tests.sandbox.dns_zone import DNS_ZONE
from tests.support.commands import ROOT

PORTABLE = ("production", "floating-ip")
INGRESS, INGRESS_NAME, API_NAME, NODE_PORT = "shop-ingress", "shop.example.com", "api.example.com", 30080


def _text(name, zone=DNS_ZONE):
    """The accounts of one OpenStack lab cannot share a DNS zone, so a test may give its own."""
    return (ROOT / "examples" / f"{name}.yml").read_text().replace(DNS_ZONE, zone)


def portable(name, provider, zone=DNS_ZONE):
    """The example with the names that the table in its comment gives for this cloud."""
    file = yaml.safe_load(_text(name, zone))
    region, size, image = re.search(rf"(?m)^# +{provider} +(\S+) +(\S+) +(\S+)$", _text(name)).groups()
    for group in file["slipway_groups"]:
        group |= {"size": size, "image": image}
    return file | {"slipway_provider": provider, "slipway_region": region}


def make_certificate(folder, zone):
    """Run the production example's openssl command in this folder. Return the listener's keys for the two files."""
    command = re.search(r"(?m)# +(openssl .*)\\\n +#(.*)$", _text("production", zone)).expand(r"\1\2")
    folder.mkdir(exist_ok=True)
    subprocess.run(shlex.split(command), cwd=folder, check=True, capture_output=True)
    return {"certificate": str(folder / "shop.crt"), "private_key": str(folder / "shop.key")}


def ingress(cloud, group="web", folder="."):
    """The production example's load balancer, with a new certificate in this subfolder of the test's folder."""
    (balancer,) = yaml.safe_load(_text("production", cloud.dns_zone))["slipway_load_balancers"]
    balancer["listeners"][1] |= make_certificate(cloud.folder / folder, cloud.dns_zone)
    return balancer | {"targets": {"groups": [group]}}


def production(cloud):
    """The production example for this account, which gets the DNS zone and the certificate that it needs."""
    file = portable("production", cloud.provider, cloud.provide_dns_zone())
    return file | {"slipway_load_balancers": [ingress(cloud)]}


def dns_addresses(cloud):
    """The address of each A record, by the first label of its name."""
    records = [record for record in cloud.resources().get("dns_record", ()) if record["type"] == "A"]
    addresses = {record["name"]: record["data"] for record in records}
    assert len(addresses) == len(records), records
    return addresses
