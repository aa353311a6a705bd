"""Recognises text that Ansible would evaluate as a Jinja template."""

from __future__ import annotations

import re

# Matches only the first character of each opening, so that a substitution can change that character.
TEMPLATE_OPENING = re.compile(r"\{(?=[{%#])|^#(?=jinja2:)")


def is_template(text: str) -> bool:
    """Return whether Ansible would evaluate the text, if it came from a source that Ansible trusts."""
    return bool(TEMPLATE_OPENING.search(text))
