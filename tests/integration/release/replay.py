"""Turn a run's requests into steps that can be stored, and send those steps to a local cloud again.

A step is {"request": "METHOD path", "body": ..., "save": {name: where in the reply}}. A value that the cloud chose is
written as <name> in later steps. Where a mark holds it in another form, that is <sha256 of name> or <escaped name>.
"""

import hashlib
import json
import re
from contextlib import contextmanager
from urllib.parse import unquote

import requests

from tests.support.cloud import wait_until

CHOSEN = re.compile(
    r"""(?P<id>(?<![0-9a-f])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32})(?![0-9a-f]))
    |(?P<address>\b\d{1,3}(?:\.\d{1,3}){3}\b)
    |(?P<number>\b\d{4,}\b)""",
    re.VERBOSE,
)
NAME = re.compile(r"<(sha256 of |escaped |)((?:id|address|number)\d+|project)>")
FORMS = {
    "": str,
    "sha256 of ": lambda text: hashlib.sha256(text.encode()).hexdigest()[:8],
    "escaped ": lambda text: text.replace(".", "_2e"),
}
HEADERS = ("openstack-api-version",)
BUSY = (400, 409, 412, 422)  # what the clouds answer while a resource is not ready for the next step
PATIENCE_SECONDS = 120
ADDRESS_FIELDS = ("address", "ip", "ip_address", "floating_ip_address", "vip_address")
TELLING_FIELDS = ("name", "type", "id", "label")


def _given(cloud):
    return {"project": cloud.project_id} if hasattr(cloud, "project_id") else {}


@contextmanager
def capturing(cloud):
    """Yields a list that fills with (request, reply as JSON), in the order in which the replies came."""
    exchanges = []

    def capture(request, proceed):
        reply = proceed()
        if reply.status < 300 and not request.is_login:
            exchanges.append((request, json.loads(reply.body) if reply.body.startswith(b"{") else {}))
        return reply

    rule = cloud.proxy.add(capture)
    yield exchanges
    cloud.proxy.remove(rule)


def _leaves(value, path=()):
    """(path, value). A list item is found again by a field that tells it apart, since lists come in any order."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            fields = [key for key in TELLING_FIELDS if len(value) > 1 and isinstance(item, dict) and item.get(key)]
            unique = [{key: item[key]} for key in fields if [one.get(key) for one in value].count(item[key]) == 1]
            yield from _leaves(item, (*path, next(iter(unique), index)))
    else:
        yield path, value


def _chosen_in(reply):
    """{text: path} of the ids and addresses in a reply."""
    found = {}
    for path, value in _leaves(reply):
        text = str(value).partition("/")[0]
        is_own_filter = any(isinstance(part, dict) and value in part.values() for part in path)
        if (match := CHOSEN.fullmatch(text)) and not is_own_filter:
            fields = {"address": ADDRESS_FIELDS, "number": ("id",)}.get(match.lastgroup)
            if fields is None or path[-1] in fields:
                found.setdefault(text, path)
    return found


class _Steps:
    def __init__(self, cloud):
        self.names = {value: name for name, value in _given(cloud).items()}
        self.sources = {}  # text: the step and the path of the reply that first showed it
        self.ours = set()  # what a request held before any reply did, so that the cloud did not choose it
        self.steps = []

    def add(self, request, reply):
        step = {"request": request, "save": {}}
        self.steps.append(step)
        sent = unquote(request.target) + request.body.decode()
        self.ours |= {match[0] for match in CHOSEN.finditer(sent)} - self.sources.keys() - self.names.keys()
        if request.is_write:
            self._write_down(step)
        for text, path in _chosen_in(reply).items():
            if text not in self.ours:
                self.sources.setdefault(text, (step, path))

    def _write_down(self, step):
        request = step["request"]
        if isinstance(request, str):
            return
        step["request"] = f"{request.method} {self._templated(request.target)}"
        if request.service != "api":
            step["service"] = request.service
        if headers := {name: request.headers[name] for name in HEADERS if name in request.headers}:
            step["headers"] = headers
        if "json" not in request.headers.get("content-type", "") or request.body[:1] not in (b"", b"{"):
            step |= {"text": self._templated(request.body.decode())} if request.body else {}
        elif request.body:
            step["body"] = self._templated(request.json())

    def _name(self, text):
        if text not in self.names and text in self.sources:
            step, path = self.sources[text]
            self.names[text] = name = f"{CHOSEN.fullmatch(text).lastgroup}{len(self.names) + 1}"
            self._write_down(step)
            step["save"][name] = self._templated(list(path))
        return self.names.get(text)

    def _templated(self, value):
        if isinstance(value, dict):
            return {key: self._templated(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._templated(item) for item in value]
        if isinstance(value, int) and (name := self._name(str(value))):
            return {"<integer>": f"<{name}>"}
        if not isinstance(value, str):
            return value
        for text in [*self.names, *self.sources]:
            for form, convert in FORMS.items():
                pattern = rf"{re.escape(convert(text))}\b"
                if convert(text) != text and convert(text) in value and re.search(pattern, value):
                    value = re.sub(pattern, f"<{form}{self._name(text)}>", value)
        return CHOSEN.sub(lambda match: f"<{name}>" if (name := self._name(match[0])) else match[0], value)


def steps_of(cloud, exchanges):
    """The writes, and those reads that showed a value which a later write needs."""
    steps = _Steps(cloud)
    for request, reply in exchanges:
        steps.add(request, reply)
    order = ("service", "request", "headers", "body", "text", "save")
    needed = [step for step in steps.steps if isinstance(step["request"], str)]
    return [{key: step[key] for key in order if key in step and (key != "save" or step[key])} for step in needed]


def _filled(value, values):
    if isinstance(value, dict):
        if "<integer>" in value:
            return int(_filled(value["<integer>"], values))
        return {key: _filled(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, values) for item in value]
    if isinstance(value, str):
        return NAME.sub(lambda match: FORMS[match[1]](values[match[2]]), value)
    return value


def _found(reply, path):
    """None while the cloud does not show it yet."""
    try:
        for part in path:
            is_filter = isinstance(part, dict)
            reply = next(one for one in reply if part.items() <= one.items()) if is_filter else reply[part]
    except (LookupError, StopIteration, TypeError):
        return None
    return reply and str(reply).partition("/")[0]


def _send(cloud, step):
    """Straight to the cloud, without the proxy and without any code of the collection."""
    service = step.get("service", "api")
    session = (cloud.api if service == "api" else cloud.http[service]).session
    method, target = step["request"].split(" ", 1)
    content = {"json": step.get("body")}
    headers = dict(step.get("headers", {}))
    if "text" in step:
        content, headers["Content-Type"] = {"data": step["text"].encode()}, "text/plain"
    url = f"http://{cloud.proxy.upstreams[service]}{target}"
    return session.request(method, url, headers=headers, timeout=PATIENCE_SECONDS, **content)


def _carry_out(cloud, step):
    """The values that the step saves."""
    waiting_for, saved = {"step": step}, {}

    def is_done():
        response = _send(cloud, step)
        waiting_for["last reply"] = f"{response.status_code} {response.text[:500]}"
        if response.status_code in BUSY:
            return False
        if not response.ok:
            raise requests.HTTPError(waiting_for, response=response)
        saved.update({name: _found(response.json(), path) for name, path in step.get("save", {}).items()})
        assert all(saved.values()) or step["request"].startswith("GET "), waiting_for
        return all(saved.values())

    wait_until(is_done, waiting_for, PATIENCE_SECONDS)
    return saved


def replay(cloud, steps):
    """Returns once the cloud has finished."""
    values = _given(cloud)
    for step in steps:
        values |= _carry_out(cloud, _filled(step, values))
    wait_until(lambda: all(one["status"] == "active" for one in cloud.servers()), "the servers to start")
    cloud.wait_for_balancers()
    if cloud.provider == "digitalocean":
        cloud.wait_for_actions()
