"""Check exchanges against DigitalOcean's OpenAPI description, remembering what has passed."""

import functools
import json
from pathlib import Path

from jsonschema.validators import extend
from jsonschema_path import SchemaPath
from openapi_core import V30RequestValidator, V30ResponseValidator
from openapi_core.templating.paths.finders import APICallPathFinder
from openapi_core.testing import MockRequest, MockResponse
from openapi_core.validation.schemas.factories import SchemaValidatorsFactory
from openapi_schema_validator import OAS30ReadValidator, OAS30WriteValidator

HOST = "https://api.digitalocean.com"  # Only a name to match the description's `servers`; never contacted.
# openapi-core rejects both an id and a fingerprint here, because the description calls them read-only.
UNCHECKABLE_PARAMETER = "ssh_key_identifier"


class _PathFinder(APICallPathFinder):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.find = functools.lru_cache(maxsize=4096)(self.find)


class _ResponseValidator(V30ResponseValidator):
    """Validates each value of a described header once. Every reply repeats the same three."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self._passed_headers = {}

    def _get_header(self, headers, name, header):
        with header.open() as description:
            key = (id(description), name, headers.get(name))
        if key not in self._passed_headers:
            self._passed_headers[key] = super()._get_header(headers, name, header)
        return self._passed_headers[key]


def _remembering(validator_class):
    """Validate a value against a named schema once: lists repeat their items, and items their region and size."""
    follow, passed = validator_class.VALIDATORS["$ref"], set()

    def follow_once(validator, reference, instance, schema):
        key = hash((reference, repr(instance)))
        if key not in passed:
            errors = list(follow(validator, reference, instance, schema))
            if not errors:
                passed.add(key)
            yield from errors

    return SchemaValidatorsFactory(extend(validator_class, {"$ref": follow_once}))


def _explain(error):
    """The innermost causes, which name the field."""
    while error.__cause__ and not hasattr(error, "schema_errors"):
        error = error.__cause__
    causes = [leaf for cause in getattr(error, "schema_errors", ()) for leaf in cause.context or [cause]]
    return "; ".join(f"{cause.json_path}: {cause.message[-200:]}" for cause in causes[:5]) or str(error)


class Description:
    def __init__(self, path):
        spec = SchemaPath.from_dict(json.loads(Path(path).read_text()), resolved_cache_maxsize=20_000)
        self._requests, self._replies = (
            validator(spec, schema_validators_factory=_remembering(schemas), path_finder_cls=_PathFinder)
            for validator, schemas in [
                (V30RequestValidator, OAS30WriteValidator),
                (_ResponseValidator, OAS30ReadValidator),
            ]
        )
        self._passed = set()

    def problems(self, request, response):
        data, status, reply = request.get_data(), response.status_code, response.get_data()
        asked = MockRequest(
            HOST,
            request.method,
            request.path,
            args=request.args,
            headers={"Authorization": "Bearer checked-by-the-simulator"},
            data=data,
            content_type=request.content_type or "",
        )
        answered = MockResponse(reply, status, dict(response.headers), response.content_type or "")
        problems = self._once(
            ("request", request.method, request.full_path, asked.content_type, data),
            lambda: self._requests.iter_errors(asked),
        )
        if request.url_rule:
            problems += self._once(
                ("reply", request.method, request.url_rule.rule, status, reply),
                lambda: self._replies.iter_errors(asked, answered),
            )
        return problems

    def _once(self, exchange, errors):
        if hash(exchange) in self._passed:
            return []
        problems = [
            f"{exchange[0]}: {_explain(error)}"
            for error in errors()
            if getattr(error, "name", None) != UNCHECKABLE_PARAMETER
        ]
        if not problems:
            self._passed.add(hash(exchange))
        return problems


load = functools.cache(Description)
