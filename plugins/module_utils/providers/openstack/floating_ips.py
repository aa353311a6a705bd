"""Neutron's floating IPs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

from ...engine.http_client import ApiError, Json, tolerating
from ...model import marks
from ...model.assignment import Assignment, is_assignment, other_words, read_assignment, words_of
from ...model.errors import About, CloudError
from ...model.resources import FloatingIP
from ..replies import require
from .base import RouterExtensionAdapter, without_empty

with suppress(ImportError):  # the registry reports it
    from openstack.network.v2.floating_ip import FloatingIP as SdkFloatingIP


class FloatingIPs(RouterExtensionAdapter[FloatingIP]):
    kind, noun = FloatingIP, "floatingip"

    def list_all(self) -> list[FloatingIP]:
        items = self.unless_extension_is_missing(self.own_items)
        # Without its port, a floating IP would look unused, and the router that it needs could be deleted.
        require((item for item in items if item.get("fixed_ip_address")), ["port_id"], "network/floatingips")
        return [self._model(item) for item in items]

    def create(self, wanted: FloatingIP) -> FloatingIP:
        """Allocate and attach the floating IP in one call, so that a failure leaves nothing behind."""
        body = without_empty(
            floating_network_id=wanted.network_id,
            subnet_id=wanted.subnet_id,
            port_id=wanted.target_id,
            fixed_ip_address=wanted.fixed_address,
        )
        description = _with_assignment(" ".join(wanted.mark.tokens if wanted.mark else ()), wanted.assignment)
        try:
            item = self.client.create_once(
                lambda: self.one_from_sdk(lambda: self.client.network.create_ip(description=description, **body)),
                lambda: next(iter(self.own_items(description=description)), None) if description else None,
            )
        except ApiError as error:
            if error.code != "FloatingIPPortAlreadyAssociated":
                raise
            return self._wait_for_existing(wanted, error)
        return self._model(item)

    def update(self, before: FloatingIP, after: FloatingIP) -> FloatingIP:
        self.retag(SdkFloatingIP, before, after)
        body: Json = {}
        if (after.target_id, after.fixed_address) != (before.target_id, before.fixed_address):
            body = {"port_id": after.target_id or None, **without_empty(fixed_ip_address=after.fixed_address)}
        description = before.description
        if before.mark and after.mark and before.mark.tokens != after.mark.tokens:
            others = [word for word in description.split() if word not in before.mark.tokens]
            description = body["description"] = " ".join([*after.mark.tokens, *others])
        if after.assignment != before.assignment:
            body["description"] = _with_assignment(description, after.assignment)
        if not body:
            return after
        return self._model(self.one_from_sdk(lambda: self.client.network.update_ip(after.id, **body)))

    def delete(self, to_delete: FloatingIP) -> None:
        with tolerating(404):
            self.client.network.delete_ip(to_delete.id)

    def _wait_for_existing(self, wanted: FloatingIP, error: CloudError) -> FloatingIP:
        """Return the floating IP that the port already has, but that the list did not show yet."""

        def on_port(listed: Sequence[FloatingIP]) -> list[FloatingIP]:
            return [
                ip
                for ip in listed
                if ip.target_id == wanted.target_id and wanted.fixed_address in ("", ip.fixed_address)
            ]

        listed = self.runtime.watcher.until(
            self.path, self.list_all, lambda now: None if on_port(now) else "not listed", About(wanted), max_wait=60
        )
        if not on_port(listed):
            raise error
        return on_port(listed)[0]

    def _model(self, item: Json) -> FloatingIP:
        common = self.common_fields(item)
        words = common["description"].split()
        if common["mark"]:
            common["mark"] = marks.read(other_words(words))
        return FloatingIP(
            **{**common, "name": item["floating_ip_address"]},
            address=item["floating_ip_address"],
            target_id=item.get("port_id") or "",
            fixed_address=item.get("fixed_ip_address") or "",
            network_id=item.get("floating_network_id") or "",
            assignment=read_assignment(words),
        )


def _with_assignment(description: str, assignment: Assignment | None) -> str:
    """Return the description with this assignment in place of any other. The user's own text stays as it is."""
    rest = re.sub(r" ?(\S+)", lambda found: "" if is_assignment(found[1]) else found[0], description)
    return " ".join(filter(None, [rest, *words_of(assignment)]))
