"""The options that say how to reach a cloud. Every module has them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, make_dataclass
from typing import Any

from ..providers import registry
from . import values
from .sections import key

DEFAULT_TIMEOUT = 1200


def _mapping(file_format: str) -> Callable[[Any], dict[str, Any]]:
    def read(value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            cause = f"it is {values.kind_of(value)}, where keys are expected"
            raise values.Invalid(cause, f"Give it as in {file_format}")
        return dict(value)

    return read


def _token(value: Any) -> str:
    token = values.secret_text(value).strip()
    if not (token.isascii() and token.isprintable()):
        raise values.Invalid("it holds characters that are not valid in a token", "Copy it again")
    return token


def _certificate(value: Any) -> str:
    is_pem = isinstance(value, str) and "-----BEGIN" in value
    return str(value).strip() if is_pem else values.text(value)


def _credential_fields() -> list[tuple[str, Any, Any]]:
    """Return a dataclass field for each credential option that the providers declare."""
    found: list[tuple[str, Any, Any]] = []
    for option in registry.CREDENTIAL_OPTIONS:
        read: Callable[[Any], Any]
        if option.name == "ca_cert":
            read = _certificate
        elif option.mapping_format:
            read = _mapping(option.mapping_format)
        else:
            read = _token if option.is_secret else values.text
        found.append((option.name, Any, key(read, secret=option.is_secret)))
    return found


_CredentialFields: Any = make_dataclass("_CredentialFields", _credential_fields(), frozen=True)


@dataclass(frozen=True)
class Credentials(_CredentialFields):  # type: ignore[misc]
    """Has one attribute for each of `registry.CREDENTIAL_OPTIONS`. It is None if the option was not given.

    Each provider reads its own options, falls back to its usual environment variables, and ignores the other options.
    """


@dataclass(frozen=True)
class Connection(Credentials):
    """The credentials, together with the provider and the region to use them for."""

    provider: str = key(values.provider, "", required=True)
    region: str | None = key(values.text)
    timeout: int = key(values.seconds, DEFAULT_TIMEOUT)
