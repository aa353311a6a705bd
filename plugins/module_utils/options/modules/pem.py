"""Reads an option that holds PEM text, or the path of a file with that text."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Any

from .. import values


@dataclass(frozen=True)
class Pem:
    """The text, or why it could not be read. Only a run that needs the text reports that, so a deletion still works."""

    text: str = field(default="", repr=False)
    problem: tuple[str, str] | None = None  # the cause and the remedy


def read_pem(value: Any) -> Pem:
    """Read PEM text or a path. The value may be a private key, so a message quotes it only if it looks like a path."""
    given = values.secret_text(value).strip()
    if "-----BEGIN" in given:
        return Pem(given)
    is_encoded = "-----END" in given or re.fullmatch(r"[A-Za-z0-9+/=\s]{60,}", given)
    if is_encoded and not os.path.exists(given):
        remedy = "Give the text with its lines -----BEGIN and -----END. If all of it is in base64, decode it first"
        return Pem(problem=("it is neither PEM text nor the path of a file", remedy))
    try:
        return Pem(values.file_content(given))
    except values.Invalid as error:
        return Pem(problem=(error.cause, error.remedy))
