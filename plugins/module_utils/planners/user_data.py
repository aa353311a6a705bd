"""The literal placeholders in user data. Nothing else in it is ever interpreted."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..core.capabilities import Capabilities
from ..core.errors import CloudError, suggest

API_ADDRESS = "__SLIPWAY_API_ADDRESS__"
API_PRIVATE_ADDRESS = "__SLIPWAY_API_PRIVATE_ADDRESS__"
MEMBER_NAME = "__SLIPWAY_MEMBER_NAME__"
_KNOWN = (API_ADDRESS, API_PRIVATE_ADDRESS, MEMBER_NAME)
_LONGEST_VALUE = 63


def problems(template: str, subject: str, can: Capabilities) -> Iterator[CloudError]:
    words = re.findall(r"__SLIPWAY_[A-Z_]+?__", template)
    for word in sorted(set(words) - set(_KNOWN)):
        yield CloudError(subject, f"its user data has the unknown placeholder {word}", suggest(word, _KNOWN))
    size = len(template.encode()) + sum(_LONGEST_VALUE - len(word) for word in words)
    if size > can.max_user_data:
        cause = f"its user data takes {size} bytes, and {can.cloud} allows {can.max_user_data}"
        yield CloudError(subject, cause, "Shorten it, or have it download the rest")
