"""DigitalOcean's block volumes. The mark is in the description, so that no tag is left behind."""

from __future__ import annotations

from functools import partial

from ...engine.adapter import require_mark
from ...engine.http_client import Json, tolerating
from ...model import marks
from ...model.resources import Volume
from .base import DigitalOceanAdapter


class Volumes(DigitalOceanAdapter[Volume]):
    kind = Volume

    def list_all(self) -> list[Volume]:
        return [self._volume(item) for item in self.in_region(self.client.items("volumes", region=self.region))]

    def create(self, wanted: Volume) -> Volume:
        def find() -> Volume | None:
            named = self.in_region(self.client.items("volumes", region=self.region, name=wanted.name))
            return next((volume for volume in map(_volume, named) if volume.mark == wanted.mark), None)

        body = {
            "name": wanted.name,
            "region": self.region,
            "size_gigabytes": wanted.size_gb,
            "description": require_mark(wanted).token,
        }
        return self.client.create_once(lambda: _volume(self.client.post("volumes", "volume", body)), find)

    def update(self, before: Volume, after: Volume) -> Volume:
        volume = self.client.sdk.volume(before.id)

        def now() -> Volume:
            return self._volume(self.client.get(f"volumes/{before.id}")["volume"])

        if after.size_gb != before.size_gb:
            resize = partial(volume.resize, after.size_gb, self.region)
            self.run_action(before, resize, lambda: now().size_gb == after.size_gb)
        if before.server_id not in ("", after.server_id):
            detach = partial(volume.detach, int(before.server_id), self.region)
            self.run_action(before, detach, lambda: not now().server_id)
        if after.server_id not in ("", before.server_id):
            attach = partial(volume.attach, int(after.server_id), self.region)
            self.run_action(before, attach, lambda: now().server_id == after.server_id)
        return after

    def delete(self, to_delete: Volume) -> None:
        with tolerating(404):
            self.client.sdk.volume(to_delete.id).destroy()

    def _volume(self, item: Json) -> Volume:
        """Return the model of a volume. If the item does not list its droplets, find them in the list of droplets."""
        if item.get("droplet_ids") is None:
            holders = [droplet["id"] for droplet in self.droplets() if item["id"] in (droplet.get("volume_ids") or ())]
            item = {**item, "droplet_ids": holders}
        return _volume(item)


def _volume(item: Json) -> Volume:
    return Volume(
        id=item["id"],
        name=item.get("name") or "",
        mark=marks.read_text(item.get("description")),
        description=item.get("description") or "",
        tags=marks.plain_tags(item.get("tags") or ()),
        size_gb=item.get("size_gigabytes") or 0,
        server_id=str(next(iter(item.get("droplet_ids") or ()), "")),
        raw=item,
    )
