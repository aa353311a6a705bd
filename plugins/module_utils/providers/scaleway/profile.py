"""Finds the credentials, the project and the region.

The order is that of Scaleway's CLI: the options, the SCW_ variables, the profile, and the top level of the config file.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Any

from ...model.errors import CloudError, RegionMissing, UnknownRegion, suggest
from ...model.resources import UUID
from ...options import bounded_yaml
from ...options.connection import Connection

try:
    import yaml
    from scaleway_core.client import Client as SdkClient
    from scaleway_core.profile import Profile
    from scaleway_core.profile.env import ENV_KEY_SCW_PROFILE, ENV_VARIABLES_TO_PROFILE
except ImportError:  # the registry reports it
    pass

# No API lists the zones, and the SDK's own table lacks some.
ZONE_COUNTS = {"fr-par": 3, "nl-ams": 3, "pl-waw": 3, "it-mil": 3}
_TRUE = ("1", "t", "true")


@dataclass(frozen=True)
class Location:
    """The region, its zones, and the zone for resources whose zone the user does not give."""

    region: str
    zones: tuple[str, ...]
    default_zone: str


def is_uuid(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(UUID, value, re.IGNORECASE) is not None


def load(connection: Connection) -> SdkClient:
    """Return the SDK's client with the credentials and the project.

    Its repr holds the secret key, and so can the errors of the SDK and of the YAML parser. Never quote any of them.
    """
    client = _from_file(connection.profile or os.environ.get(ENV_KEY_SCW_PROFILE))
    variables = {field: os.environ.get(name, "").strip() for name, field in ENV_VARIABLES_TO_PROFILE.items()}
    options = {
        "access_key": connection.access_key,
        "secret_key": connection.secret_key,
        "default_project_id": connection.project_id,
        "api_url": connection.api_url,
    }
    for field, value in (*variables.items(), *options.items()):
        if value:
            setattr(client, field, value)
    if insecure := os.environ.get("SCW_INSECURE"):
        client.api_allow_insecure = insecure.lower() in _TRUE
    client.api_url = str(client.api_url).rstrip("/")
    _check(client)
    return client


def location_of(client: SdkClient, given: str | None) -> Location:
    """Return the location for the option `region`, which can name a region or a zone."""
    name = str(given or client.default_region or client.default_zone or "")
    if not name:
        raise RegionMissing("none is given", "Give one such as fr-par or fr-par-2, or set SCW_DEFAULT_REGION", "fr-par")
    for region, count in ZONE_COUNTS.items():
        zones = tuple(f"{region}-{number}" for number in range(1, count + 1))
        if name == region or name in zones:
            default_zone = next(zone for zone in (name, client.default_zone, *zones) if zone in zones)
            return Location(region, zones, default_zone)
    known = [*ZONE_COUNTS, *(f"{region}-{n + 1}" for region, count in ZONE_COUNTS.items() for n in range(count))]
    raise UnknownRegion(name, "Scaleway has no such region or zone", known)


def _from_file(name: str | None) -> SdkClient:
    """Return the SDK's client with the settings of this profile, or of the active one."""
    path = Profile.get_default_config_file_path()
    if not os.path.exists(path) and os.path.exists(other := re.sub(r"\.yaml$", ".yml", path)):
        path = other
    subject = f"Scaleway's config file {path}"
    config = _read_config(path, subject)
    profiles = (config.get("profiles") or {}) if isinstance(config, dict) else None
    if not isinstance(profiles, dict):
        raise CloudError(subject, "it does not hold settings and profiles by name", "Fix it, or run: scw init")
    name = str(name or config.get("active_profile") or "default")
    chosen = {} if name == "default" else profiles.get(name)
    if not isinstance(chosen, dict):
        raise CloudError(f"Profile {name!r}", f"it is not in {path}", suggest(name, map(str, profiles)))
    client = SdkClient.from_config_file(path, name) if config else SdkClient()
    client.api_allow_insecure = chosen.get("insecure", config.get("insecure")) is True
    return client


def _read_config(path: str, subject: str) -> Any:
    try:
        with open(path, encoding="utf-8") as file:
            text = file.read()
        bounded_yaml.check_text(text)
        return yaml.safe_load(text) or {}
    except bounded_yaml.TooLarge as error:
        raise CloudError(subject, error.cause, error.remedy) from None
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise CloudError(subject, f"it cannot be read ({error.strerror})", "Check SCW_CONFIG_PATH") from None
    except (yaml.YAMLError, ValueError) as error:
        position = getattr(error, "problem_mark", None)
        raise CloudError(
            subject, f"it is not YAML{f' at line {position.line + 1}' if position else ''}", "Fix it"
        ) from None


def _check(client: SdkClient) -> None:
    """Raise an error if a setting is missing or malformed. The access key is never sent, so it is not needed."""
    for subject, value, option, variable in (
        ("Scaleway's secret key", client.secret_key, "secret_key", "SCW_SECRET_KEY"),
        ("Scaleway's project", client.default_project_id, "project_id", "SCW_DEFAULT_PROJECT_ID"),
    ):
        if not is_uuid(value):
            cause = "it is not a UUID" if value else "none is given"
            raise CloudError(subject, cause, f"Give {option}, set {variable}, or choose a profile that has it")
    if not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", client.api_url):
        raise CloudError("api_url", "it is not a plain http or https URL", "Check api_url and SCW_API_URL")
