"""Our tags as resources of their own, so that teardown finds those that a run left behind."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from ...engine.runtime import Task
from ...model.resources import Note
from .base import DigitalOceanAdapter, mark_of
from .client import DigitalOceanClient
from .dns_records import ZONE_PART, DnsRecords
from .tags import RECEIPT_PART, Tags, firewall_tags, spell


class Notes(DigitalOceanAdapter[Note]):
    kind = Note

    def __init__(self, task: Task, client: DigitalOceanClient, tags: Tags, dns: DnsRecords) -> None:
        super().__init__(task, client, tags)
        self._dns = dns

    def list_all(self) -> list[Note]:
        ours = self.tags.ours()
        users = self._users() if any(mark.part in ("member", "facts") for mark in ours.values()) else {}
        notes = []
        for name, mark in ours.items():
            ids = {*users.get(name, ()), *filter(None, [mark.facts.get("id")])}
            if mark.part == ZONE_PART:
                records = self._dns.readable(mark.name)
                if records is None:  # it stays, to lead a run with a better token to them
                    continue
                ids = {one.id for one in records if one.mark and one.mark.cluster == mark.cluster}
            notes.append(Note(id=name, name=name, mark=mark, marks=frozenset(ids)))
        return notes

    def find(self, term: str) -> list[Note]:
        """The tags of this cluster's members that nothing carries or names any more."""
        return [Note(id=name, name=name, mark=mark) for name, mark in self.tags.idle(term).items()]

    def create(self, wanted: Note) -> Note:
        mark = mark_of(wanted)
        return replace(wanted, id=self.tags.create(spell(mark, self.region, mark.facts)))

    def delete(self, doomed: Note) -> None:
        if doomed.mark and doomed.mark.part == ZONE_PART:
            self._dns.sweep(doomed.mark.cluster, doomed.mark.name)
        elif doomed.mark and doomed.mark.part == RECEIPT_PART:
            self.tags.redeem(doomed.mark)
        else:
            self.tags.delete(doomed.id)

    def _users(self) -> dict[str, set[str]]:
        users = defaultdict(set)
        for droplet in self.droplets():
            for tag in droplet.get("tags") or ():
                users[tag].add(str(droplet["id"]))
        for firewall in self.client.shared("firewalls"):
            for tag in firewall_tags(firewall):
                users[tag].add(firewall["id"])
        return users
