"""DigitalOcean, through python-digitalocean."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...core.cloud import Adapter, Cloud, Task
from ...core.errors import CloudError
from ...inputs.connection import Connection
from .balancers import Balancers
from .capabilities import CAPABILITIES
from .catalogue import BalancerSizes, Images, Prices, Quotas, Sizes, check_region
from .client import DigitalOceanClient
from .dns import DnsRecords
from .droplets import Droplets
from .firewalls import Firewalls
from .keys import SshKeys
from .networks import Members, Vpcs
from .notes import Notes
from .place import locator
from .reserved_ips import ReservedIPs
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
