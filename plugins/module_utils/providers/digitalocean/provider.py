"""DigitalOcean, through python-digitalocean."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...engine.adapter import Adapter, Cloud
from ...engine.runtime import Task
from ...model.errors import CloudError
from ...options.connection import Connection
from .capabilities import CAPABILITIES
from .catalogue import BalancerSizes, Images, Prices, Quotas, Sizes, check_region
from .client import DigitalOceanClient
from .dns_records import DnsRecords
from .firewalls import Firewalls
from .floating_ips import ReservedIPs
from .load_balancers import Balancers
from .marker_tags import Notes
from .networks import Members, Vpcs
from .place import locator
from .servers import Droplets
from .ssh_keys import SshKeys
from .tags import Tags
from .volumes import Volumes

_ADAPTERS = (
    *(Vpcs, Members, Firewalls, SshKeys, Droplets, Volumes, ReservedIPs, Balancers),
    *(Sizes, BalancerSizes, Images, Quotas, Prices),
)


def connect(connection: Connection, task: Task) -> Cloud:
    if not connection.region:
        raise CloudError("region", "DigitalOcean needs one", "Give it, such as fra1 or nyc3")
    client = DigitalOceanClient(connection, task, connection.region)
    check_region(client, task.warnings)
    tags = Tags(client)
    dns = DnsRecords(task, client, tags)
    adapters: list[Adapter[Any]] = [dns, Notes(task, client, tags, dns)]
    adapters += [adapter(task, client, tags) for adapter in _ADAPTERS]
    can = replace(CAPABILITIES, region=client.region, numbers_in_names=True)
    return Cloud.of(can, task, locator(connection, client), adapters)
