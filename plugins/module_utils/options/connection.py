"""How to reach a cloud: the options that every module shares."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import values
from .sections import key

DEFAULT_TIMEOUT = 1200


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise values.Invalid(f"it is {values.kind_of(value)}, where keys are expected", "Give it as in clouds.yaml")
    return dict(value)


def _token(value: Any) -> str:
    token = values.secret_text(value).strip()
    if not (token.isascii() and token.isprintable()):
        raise values.Invalid("it holds characters that no token has", "Copy it again")
    return token


def _certificate(value: Any) -> str:
    is_pem = isinstance(value, str) and "-----BEGIN" in value
    return str(value).strip() if is_pem else values.text(value)


@dataclass(frozen=True)
class Credentials:
    """Each provider reads its own, falls back to its usual environment variables, and ignores the rest."""

    ca_cert: str | None = key(_certificate)
    cloud: str | None = key(values.text)
    auth: dict[str, Any] | None = key(_mapping, secret=True)
    api_token: str | None = key(_token, secret=True)
    profile: str | None = key(values.text)
    access_key: str | None = key(_token, secret=True)
    secret_key: str | None = key(_token, secret=True)
    project_id: str | None = key(values.text)
    api_url: str | None = key(values.text)


@dataclass(frozen=True)
class Connection(Credentials):
    provider: str = key(values.provider, "", required=True)
    region: str | None = key(values.text)
    timeout: int = key(values.integer(1, 86400), DEFAULT_TIMEOUT)
