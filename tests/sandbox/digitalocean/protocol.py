"""What all operations share: refusals, request bodies and pages."""

import math
import re
from urllib.parse import urlencode

from flask import request

DEFAULT_PAGE_SIZE = 20
NO_CONTENT = "", 204
ERRORS = {
    400: ("bad_request", "error parsing request body"),
    401: ("unauthorized", "Unable to authenticate you."),
    403: ("forbidden", "You do not have access for the attempted action."),
    404: ("not_found", "The resource you requested could not be found."),
    405: ("method_not_allowed", "The method is not allowed for this resource."),
    409: ("conflict", "The request conflicts with the state of the resource."),
    422: ("unprocessable_entity", "The request could not be processed."),
    429: ("too_many_requests", "API rate limit exceeded."),
    500: ("server_error", "Unexpected server-side error"),
    503: ("service_unavailable", "Service is temporarily unavailable."),
}


class Refusal(Exception):
    """A well-formed request that the account's state does not allow."""

    def __init__(self, message="", status=422, retry_after=None):
        self.id, usual_message = ERRORS.get(status, ERRORS[500])
        self.message, self.status, self.retry_after = message or usual_message, status, retry_after


class Invalid(Refusal):
    """A request that no account would accept. It also counts as a violation."""


def find(collection, key):
    if key not in collection:
        raise Refusal(status=404)
    return collection[key]


def public(resource):
    """Keys that start with an underscore are the simulator's own."""
    return {key: value for key, value in resource.items() if key[0] != "_"}


def body(shape, *required):
    """The request's JSON object, checked against `shape` and without its nulls."""
    sent = request.get_json(silent=True)
    if not isinstance(sent, dict):
        raise Invalid(status=400)
    return require(_checked(sent, shape, "body"), *required)


def require(fields, *names):
    for name in names:
        if fields.get(name, "") == "":
            raise Invalid(f"{name} is required")
    return fields


def _checked(value, shape, where):
    """A shape is a dict of shapes, a list of one, a set or range of values, a pattern, or one or more types."""
    if isinstance(shape, dict) and isinstance(value, dict):
        if unknown := sorted(value.keys() - shape.keys()):
            raise Invalid(f"unknown field {unknown[0]} in {where}")
        return {key: _checked(item, shape[key], key) for key, item in value.items() if item is not None}
    if isinstance(shape, list) and isinstance(value, list):
        return [_checked(item, shape[0], where) for item in value]
    match shape:
        case set():
            fits = isinstance(value, str) and value in shape
        case range():
            fits = value.__class__ is int and value in shape
        case re.Pattern():
            fits = isinstance(value, str) and shape.fullmatch(value)
        case tuple():
            fits = type(value) in shape
        case _:
            fits = value.__class__ is shape
    if not fits:
        raise Invalid(f"{where} is invalid")
    return value


def url(path):
    return f"{request.host_url}v2/{path}"


def _positive_argument(name, default):
    text = request.args.get(name, str(default))
    if not text.isdecimal() or int(text) < 1:
        raise Invalid(f"{name} must be a positive integer", 400)
    return int(text)


def page(cloud, key, items, show=public):
    """One page of a list. Only its own items are rendered."""
    items = list(items)
    number = _positive_argument("page", 1)
    size = min(_positive_argument("per_page", DEFAULT_PAGE_SIZE), cloud.settings.max_page_size)
    last = math.ceil(len(items) / size)
    targets = {"first": 1, "prev": number - 1} if number > 1 else {}
    if number < last:
        targets |= {"next": number + 1, "last": last}
    links = {
        name: f"{request.base_url}?{urlencode(request.args.to_dict() | {'page': target, 'per_page': size})}"
        for name, target in targets.items()
    }
    return {
        key: [show(item) for item in items[(number - 1) * size : number * size]],
        "links": {"pages": links} if links else {},
        "meta": {"total": len(items)},
    }
