"""Scaleway's DNS records. The mark is in a record's comment. It names the region, because a zone serves all regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import quote

from ...engine.http_client import ApiError, Json
from ...engine.runtime import in_parallel
from ...model import marks
from ...model.errors import CloudError, suggest
from ...model.resources import DnsRecord
from .base import ScalewayAdapter

_ZONES = "/domain/v2beta1/dns-zones"
_NO_PERMISSION = "The API key may not read DNS zones, so no DNS record of the cluster was looked for."


class DnsRecords(ScalewayAdapter[DnsRecord]):
    kind = DnsRecord

    def list_all(self) -> Sequence[DnsRecord]:
        try:
            zones = self._zones()
        except ApiError as error:
            if error.status != 403:
                raise
            if _NO_PERMISSION not in self.runtime.warnings:
                self.runtime.warnings.append(_NO_PERMISSION)
            return []
        return [record for records in in_parallel(self._records, zones) for record in records]

    def search(self, term: str) -> Sequence[DnsRecord]:
        """Return the records of the zone with this name."""
        # The API answers 403 for an unknown zone, as for a missing permission; the list tells them apart.
        zones = self._zones()
        if term not in zones:
            raise CloudError(f"DNS zone {term!r}", "this project does not have it", suggest(term, zones))
        return self._records(term)

    def create(self, wanted: DnsRecord) -> DnsRecord:
        return self._write(wanted, {"add": {"records": [self._body(wanted)]}})

    def update(self, before: DnsRecord, after: DnsRecord) -> DnsRecord:
        return self._write(after, {"set": {"id": before.id, "records": [self._body(after)]}})

    def delete(self, to_delete: DnsRecord) -> None:
        self.client.write(
            "PATCH", _path(to_delete.dns_zone), _changes({"delete": {"id": to_delete.id}}), tolerate=(404,)
        )

    def _zones(self) -> list[str]:
        zones = self.client.own_items(_ZONES, "dns_zones")
        return [f"{zone.get('subdomain') or ''}.{zone['domain']}".lstrip(".") for zone in zones]

    def _records(self, zone: str) -> list[DnsRecord]:
        items = self.client.items(_path(zone), "records")
        return [self._record(item, zone) for item in items]

    def _write(self, wanted: DnsRecord, change: Json) -> DnsRecord:
        """Send one change to the zone, and return the record that it wrote."""

        def written(items: Sequence[Json]) -> DnsRecord | None:
            records = (self._record(item, wanted.dns_zone) for item in items)
            return next((record for record in records if replace(record, id=wanted.id) == wanted), None)

        def find_created() -> Json | None:
            items = self.client.items(_path(wanted.dns_zone), "records")
            return {"records": items} if written(items) else None

        reply = self.client.create(_path(wanted.dns_zone), _changes(change), find_created, method="PATCH")
        return written(reply.get("records") or ()) or wanted

    def _body(self, record: DnsRecord) -> Json:
        return {
            "name": record.name.removesuffix(record.dns_zone).rstrip("."),
            "type": record.type,
            "data": record.value,
            "ttl": record.ttl,
            "comment": replace(record.mark, scope=self.client.location.region).token if record.mark else None,
        }

    def _record(self, item: Json, zone: str) -> DnsRecord:
        return DnsRecord(
            id=item["id"],
            name=f"{item.get('name') or ''}.{zone}".lstrip(".").lower(),
            mark=marks.read_text(item.get("comment"), self.client.location.region),
            description=item.get("comment") or "",
            raw=item,
            dns_zone=zone,
            type=item["type"],
            value=item.get("data") or "",
            ttl=item.get("ttl") or 0,
        )


def _path(zone: str) -> str:
    return f"{_ZONES}/{quote(zone, safe='')}/records"


def _changes(change: Json) -> Json:
    return {"changes": [change], "disallow_new_zone_creation": True, "return_all_records": False}
