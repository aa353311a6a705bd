"""Finds out which services a region has, and corrects the URLs with which openstacksdk would not reach them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from ...model.errors import CloudError

# Nova's /v2 ignores microversions. The same service has had /v2.1 beside it since Kilo.
_LEGACY_NOVA = re.compile(r"/v2(\.0)?(?=(/[^/]+)?$)")
_TRAILING_VERSION = re.compile(r"/v2(\.0)?$")


def prepare(config: Any, region: str, services: Iterable[str]) -> frozenset[str]:
    """Point the SDK's configuration at the region's endpoints, and return the services that have one.

    This reads only the catalog of the login, and sends no request.
    """
    if region and not config.get_region_name():
        config.config["region_name"] = region  # the SDK would take each service's first endpoint, in any region
    present = set()
    for service in filter(lambda service: _is_enabled(config, service), services):
        override = config.get_endpoint(service)
        url = override or config.get_endpoint_from_catalog(
            config.get_service_type(service), config.get_interface(service), config.get_region_name(service)
        )
        if not url:
            continue
        present.add(service)
        if corrected := _corrected(service, url, is_override=bool(override)):
            config.set_service_value("endpoint_override", service, corrected)
        if service == "image" and override and _TRAILING_VERSION.search(override.rstrip("/")):
            # Glance has no version document at this URL, so the SDK would not find the version itself.
            config.set_service_value("api_version", service, "2")
    return frozenset(present)


def _is_enabled(config: Any, service: str) -> bool:
    key = f"has_{service.replace('-', '_')}"
    value = config.config.get(key, True)
    if str(value).lower() not in ("true", "false"):
        raise CloudError(f"{key} in clouds.yaml", f"{value!r} is neither true nor false", "Set it to one of them")
    config.config[key] = str(value).lower() == "true"  # the SDK accepts no text, but an OS_ variable is always text
    return bool(config.config[key])


def _corrected(service: str, url: str, is_override: bool) -> str | None:
    """Return the URL to use instead of this one, or None if the SDK needs no help."""
    bare = url.rstrip("/")
    if service == "compute" and _LEGACY_NOVA.search(bare):
        return _LEGACY_NOVA.sub("/v2.1", bare)
    if service in ("network", "load-balancer"):
        # The SDK adds /v2.0 to a URL of the catalog unless it ends in exactly that, and never adds it to an override.
        if not _TRAILING_VERSION.search(bare):
            return f"{bare}/v2.0" if is_override else None
        if not is_override and not url.endswith("/v2.0"):
            return bare
    return None
