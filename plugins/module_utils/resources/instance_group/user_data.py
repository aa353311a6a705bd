"""Checks a group's user data. Only its placeholders are ever changed, and no message quotes it."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator

from ...model.capabilities import Capabilities
from ...model.errors import CloudError, suggest
from ...options.groups import GroupSpec

try:
    import yaml
except ImportError:  # then a cloud-config's syntax is not checked
    HAS_YAML = False
else:
    HAS_YAML = True

API_ADDRESS = "__SLIPWAY_API_ADDRESS__"
API_PRIVATE_ADDRESS = "__SLIPWAY_API_PRIVATE_ADDRESS__"
MEMBER_NAME = "__SLIPWAY_MEMBER_NAME__"
_KNOWN = (API_ADDRESS, API_PRIVATE_ADDRESS, MEMBER_NAME)
_LONGEST_VALUE = 63
# How the formats that cloud-init knows begin. Ignition's, which is JSON, and others' may begin in any way.
_HEADER = re.compile(
    r"#!|#cloud-|#include|#part-handler|## *template: *jinja|content-type:|mime-version:", re.IGNORECASE
)
_CLOUD_CONFIG_KEY = re.compile(
    r"^(runcmd|bootcmd|packages|package_update|write_files|ssh_authorized_keys):", re.MULTILINE
)
_FILE_NAME = re.compile(r"(~|\.{0,2})/\S+|[\w./-]+\.(ya?ml|sh|bash|cfg|conf|txt|j2|tpl|json|ign)")
_MAX_DEPTH = 100


def problems(template: str, subject: str, capabilities: Capabilities) -> Iterator[CloudError]:
    """Yield an error for each unknown placeholder, and one if the user data is too long for the cloud."""
    words = re.findall(r"__SLIPWAY_[A-Z_]+?__", template)
    for word in sorted(set(words) - set(_KNOWN)):
        yield CloudError(subject, f"its user data has the unknown placeholder {word}", suggest(word, _KNOWN))
    size = len(template.encode()) + sum(_LONGEST_VALUE - len(word) for word in words)
    if size > capabilities.max_user_data:
        cause = f"its user data takes {size} bytes, and {capabilities.cloud} allows {capabilities.max_user_data}"
        yield CloudError(subject, cause, "Shorten it, for example by downloading the rest at boot")


def warnings(group: GroupSpec) -> Iterator[str]:
    """Yield a warning for each mistake that would show only after the boot, as a server that was never set up."""
    text, key = group.user_data_text or "", "user_data_file" if group.user_data_file else "user_data"
    content = text.strip()
    if not content:
        if group.user_data_file:
            yield "its user_data_file is empty, so its servers get no user data."
    elif _HEADER.match(content):
        yield from (f"its {key} {warning}" for warning in _format_warnings(text))
    elif key == "user_data" and _FILE_NAME.fullmatch(content):
        yield (
            "its user_data looks like the name of a file, and the servers get that name instead of the file's content. "
            "To give them the content, use user_data_file."
        )
    elif _is_encoded(content):
        yield f"its {key} is encoded in base64, and reaches the servers like that. Give the plain text."
    elif _CLOUD_CONFIG_KEY.search(text) or re.match(r"#\s*cloud.?config", content, re.IGNORECASE):
        yield f"its {key} does not begin with the exact line #cloud-config, so cloud-init ignores it. Add that line."
    elif re.search(r"^(sudo|apt|apt-get|dnf|yum|curl|systemctl|echo|set|export) |^#!", text, re.MULTILINE):
        yield f"its {key} looks like a script, but cloud-init runs it only if its first line is like #!/bin/sh."


def _format_warnings(text: str) -> Iterator[str]:
    content = text.strip()
    is_script = content.startswith("#!")
    is_config = re.match(r"#cloud-config(\s|$)", content) is not None
    if is_script and "\r\n" in text:
        yield (
            "is a script with Windows line endings (CRLF). It fails on an image that does not convert them. "
            "Save it with Unix line endings (LF)."
        )
    if is_script and not text.startswith("#!"):
        yield "has spaces or an empty line before #!, so the script may not start. Remove them."
    if "\n" not in content and len(content.split()) > (3 if is_script else 1) and (is_script or is_config):
        yield "is all on one line, which makes it a comment. In YAML, write it as a block after | and not after >."
    if is_config and (line := _line_of_yaml_error(text)):
        yield f"is not valid YAML at its line {line}, so cloud-init ignores it. Correct it."


def _is_encoded(content: str) -> bool:
    try:
        decoded = base64.b64decode("".join(content.split()), validate=True)
    except ValueError:
        return False
    return _HEADER.match(decoded.decode(errors="replace")) is not None


def _line_of_yaml_error(text: str) -> int:
    """Return the line of the first YAML error, or 0. Only the syntax is read, so aliases are never expanded."""
    if not HAS_YAML:
        return 0
    depth = 0
    try:
        for event in yaml.parse(text, Loader=yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:
                break
    except yaml.YAMLError as error:
        position = getattr(error, "problem_mark", None)
        return position.line + 1 if position else 1
    return 0
