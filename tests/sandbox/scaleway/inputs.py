"""Read and check a request's body.

A kind is a type, a tuple of choices, a range, a one-item list (a list of that kind) or a function that raises
ValueError. A spec maps each field to its kind, which makes it required, or to `optional(kind, default)`.
"""

import copy
import json
import re
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple

from flask import request

from . import errors
from .state import ORGANIZATION, OTHER_PROJECT, PROJECT, cloud, instance_dates, timestamp

PORT = range(1, 65536)
COUNT = range(2**31)


class optional(NamedTuple):
    kind: Any
    default: Any = None


def matching(pattern):
    def check_text(value):
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise ValueError(f"must match {pattern}")
        return value

    return check_text


UUID = matching(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
NAME = matching(r".{1,255}")


def tag(value):
    limit = cloud.settings.max_tag_length
    if len(convert(value, str)) > (limit or len(value)):
        raise ValueError(f"must not be longer than {limit} characters")
    return value


TAGS = optional([tag], [])


def address(value):
    return str(ip_address(convert(value, str)))


def address_or_range(value):
    ip_network(convert(value, str))
    return value


def convert(value, kind):
    if isinstance(kind, list):
        return [convert(item, kind[0]) for item in convert(value, list)]
    if isinstance(kind, type):
        if value.__class__ is not kind:  # a bool is no int
            raise ValueError(f"must be of type {kind.__name__}")
    elif isinstance(kind, range):
        if convert(value, int) not in kind:
            raise ValueError(f"must be between {kind[0]} and {kind[-1]}")
    elif isinstance(kind, tuple):
        if value not in kind:
            raise ValueError(f"must be one of {', '.join(kind)}")
    else:
        return kind(value)
    return value


def check(name, value, kind):
    try:
        return convert(value, kind)
    except ValueError as error:
        raise errors.invalid(name, str(error)) from None


def body():
    try:
        return convert(json.loads(request.get_data() or b"{}"), dict)
    except ValueError:
        raise errors.invalid("body", "must be a JSON object", "format") from None


def read(spec, source=None):
    """Every field of the spec. Null counts as left out."""
    source = body() if source is None else source
    values = {}
    for name, kind in spec.items():
        if source.get(name) is not None:
            values[name] = check(name, source[name], kind.kind if isinstance(kind, optional) else kind)
        elif isinstance(kind, optional):
            values[name] = copy.copy(kind.default)
        else:
            raise errors.invalid(name, "is required", "required")
    return values


def given(spec):
    """Only those fields of the spec that were sent, as a PATCH needs them."""
    source = body()
    return read({name: kind for name, kind in spec.items() if source.get(name) is not None}, source)


def update(row, changes):
    row.update(changes)
    if "updated_at" in row:
        row["updated_at"] = timestamp()
    if "modification_date" in row:
        row["modification_date"] = instance_dates()["modification_date"]
    return row


def known_project(name, value):
    if check(name, value, UUID) not in (PROJECT, OTHER_PROJECT):
        raise errors.denied("read" if request.method == "GET" else "write", "project")
    return value


def project(name="project_id"):
    """The project that a new resource goes to."""
    source = body()
    if source.get(name) is None and source.get(name.replace("project", "organization")) == ORGANIZATION:
        return PROJECT
    return known_project(name, read({name: UUID}, source)[name])
