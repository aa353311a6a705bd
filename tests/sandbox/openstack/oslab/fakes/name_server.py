"""Designate's name server: it has every change at once, and no DNS message is ever sent."""

from typing import Any, NoReturn

from designate import dnsutils
from designate.context import DesignateContext
from designate.worker.tasks import zone


def serial_of(poll: zone.PollForZone) -> int:
    """The serial that the name server reports. 0 means that it has no such zone."""
    if poll.zone.action == "DELETE":
        return 0
    # A zone transfer would read the database. The task's copy of the zone still has the serial before the change.
    return poll.storage.get_zone(DesignateContext.get_admin_context(all_tenants=True), poll.zone.id).serial


def refuse(*_args: Any, **_kwargs: Any) -> NoReturn:
    raise OSError("The lab sends no DNS messages.")


def install() -> None:
    zone.PollForZone._get_serial = serial_of
    dnsutils.notify = lambda *_args, **_kwargs: None
    dnsutils.send_dns_message = dnsutils.do_axfr = refuse
