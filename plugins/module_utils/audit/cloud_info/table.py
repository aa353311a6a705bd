"""The result of cloud_info as plain text, with one table for each section."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ...engine.progress import printable
from ...results.change_text import table
from .types import CloudReport, Offer, PricedOffer

_Row = Mapping[str, str]  # the cells by the heading of their column
_MOST_NUMBERED_ROWS = 10


def lines(report: CloudReport, sections: Iterable[str]) -> list[str]:
    """Return the lines for these sections, and then why any of them could not be listed."""
    unreadable = defaultdict(list)
    for entry in report["unreadable"]:
        unreadable[entry["reason"]].append(entry["section"])
    rows, text = _rows(report), []
    for section in sections:
        if not any(section in names for names in unreadable.values()):
            text += ["", *_section(section.replace("_", " ").capitalize(), rows[section])]
    for reason, names in unreadable.items():
        text += ["", f"! Not listed: {', '.join(names).replace('_', ' ')}. {reason}"]
    return [printable(line) for line in text]


def _section(title: str, rows: Sequence[_Row]) -> list[str]:
    if not rows:
        return [f"{title}: none."]
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    names = [row["NAME"] for row in rows]
    if len(rows) > _MOST_NUMBERED_ROWS and headings == ["NAME"] and names == [str(n + 1) for n in range(len(rows))]:
        return [f"{title}: any number from 1 to {len(rows)}."]
    return [f"{title}:", *table([headings, *([row[heading] for heading in headings] for row in rows)])]


def _rows(report: CloudReport) -> dict[str, list[_Row]]:
    def price(offer: PricedOffer, offers: Sequence[PricedOffer], digits: int = 2) -> str:
        if offer["monthly_price"] is not None:
            return f"{offer['monthly_price']:.{digits}f} {report['currency']}"
        return "not priced" if any(other["monthly_price"] is not None for other in offers) else ""

    sizes, balancers, volumes = report["sizes"], report["load_balancer_sizes"], report["volume_types"]
    return {
        "regions": [
            {
                "NAME": region["name"],
                "DESCRIPTION": region["description"] or "",
                "NOTE": "" if region["available"] else "closed to new resources",
            }
            for region in report["regions"]
        ],
        "zones": [{"NAME": zone["name"]} for zone in report["zones"]],
        "sizes": [
            _offer(
                size,
                {
                    "CORES": str(size["cores"]),
                    "MEMORY": f"{size['memory_gb']:g} GB",
                    "DISK": f"{size['disk_gb']} GB" if size["disk_gb"] else "root volume",
                    "ARCHITECTURE": size["architecture"] or "",
                    "PRICE A MONTH": price(size, sizes) or "not priced",
                    "NOTE": "" if size["available"] else "not available",
                },
            )
            for size in sizes
        ],
        "images": [
            _offer(image, {"SMALLEST DISK": f"{image['min_disk_gb']} GB" if image["min_disk_gb"] else ""})
            for image in report["images"]
        ],
        "external_networks": [_offer(network, {"ID": network["id"]}) for network in report["external_networks"]],
        "quotas": [
            {
                "NAME": quota["name"],
                "USED": "" if quota["used"] is None else str(quota["used"]),
                "LIMIT": str(quota["limit"]),
                "ZONE": quota["zone"] or "",
            }
            for quota in report["quotas"]
        ],
        "load_balancer_sizes": [_offer(size, {"PRICE A MONTH": price(size, balancers)}) for size in balancers],
        "volume_types": [_offer(kind, {"PRICE A MONTH FOR 1 GB": price(kind, volumes, 4)}) for kind in volumes],
    }


def _offer(offer: Offer, cells: _Row) -> _Row:
    return {
        "NAME": offer["name"],
        **cells,
        "ZONES": ", ".join(offer["zones"]),
        "DESCRIPTION": offer["description"] or "",
    }
