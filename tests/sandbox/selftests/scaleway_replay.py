"""Play recorded Scaleway exchanges against the simulator and name every difference."""

import json
import re

from werkzeug.test import Client

from tests.sandbox.certificates import self_signed
from tests.sandbox.scaleway import Simulator

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)")
STEP = 1 / 8
TRANSITIONAL = {"attaching", "creating", "detaching", "pending", "starting", "stopping", "syncing"}
TRANSITIONAL |= {"to_create", "to_delete", "unknown", "updating", "allocating", "configuring", "created", "deleting"}
# The cloud picks these values, so only their types can agree.
CHOSEN = re.compile(
    r"(^|\.)(address|ip_address|gateway|mac_address|reverse|fingerprint|subnet|task\.description|task\.id|location\.\w+_id"
    r"|compatible_commercial_types\[\])$"
)
# The recordings use one placeholder for projects, organizations and the publisher of images.
PLACEHOLDER = re.compile(r"(organization(_id)?|image\.project)$")


class Account:
    """A simulator whose clock moves only when told, and a client for it. A transition takes one second."""

    def __init__(self, **settings):
        self.now = 0.0
        self.simulator = Simulator(clock=lambda: self.now, **{"transition_seconds": 1, **settings})
        self.settings = self.simulator.settings
        self.project = self.simulator.project_id
        self.token = self.simulator.environment("")["SCW_SECRET_KEY"]
        self._client = Client(self.simulator)

    def send(self, method, url, body=None):
        data = body if isinstance(body, str) else json.dumps(body or {})
        return self._client.open(url, method=method, data=data, headers={"X-Auth-Token": self.token})

    def ok(self, method, url, body=None):
        reply = self.send(method, url, body)
        assert reply.status_code < 300, reply.text
        return content(reply)

    def settle(self):
        self.now += 10


def content(reply):
    return reply.json if reply.is_json else reply.text or None


def load(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def kind_of(value):
    return "number" if type(value) in (int, float) else type(value).__name__


def compare(recorded, actual, ids, path="", values=True):
    """Yield (difference, simulator's value). `ids` maps recorded ids to the simulator's, and learns new pairs."""
    if kind_of(recorded) != kind_of(actual):
        yield f"{path}: {kind_of(actual)} for {kind_of(recorded)}", actual
    elif isinstance(recorded, dict):
        for key in sorted(recorded.keys() | actual.keys(), key=lambda key: (key != "id", key)):
            inner = f"{path}.{key}".lstrip(".")
            if key in recorded and key in actual:
                yield from compare(recorded[key], actual[key], ids, inner, values)
            else:
                yield f"{inner}: {'added' if key in actual else 'missing'}", None
    elif isinstance(recorded, list):
        if values and len(recorded) != len(actual):
            yield f"{path}: length", actual
        if path == "local_images":
            recorded, actual = (sorted(images, key=lambda image: image["arch"]) for images in (recorded, actual))
        for pair in zip(recorded, actual, strict=False):
            yield from compare(*pair, ids, f"{path}[]", values)
    elif values and not CHOSEN.search(path) and not same(recorded, actual, ids, path):
        states = path.endswith(("state", "status"))
        yield f"{path}: {actual} for {recorded}" if states else f"{path}: value", actual


def same(recorded, actual, ids, path):
    if not isinstance(recorded, str):
        return recorded == actual
    if TIME.fullmatch(recorded):
        return bool(TIME.fullmatch(actual)) and recorded.endswith("Z") == actual.endswith("Z")
    if UUID.fullmatch(recorded) and UUID.fullmatch(actual):
        return bool(PLACEHOLDER.search(path)) or ids.setdefault(recorded, actual) == actual
    return translate(recorded, ids) == actual


def translate(text, ids):
    return UUID.sub(lambda match: ids.get(match[0], match[0]), text)


def in_transition(value):
    if isinstance(value, dict):
        return any(map(in_transition, value.values()))
    if isinstance(value, list):
        return any(map(in_transition, value))
    return value in TRANSITIONAL


class Replay:
    def __init__(self, exchanges, rebuilt_requests):
        self.account = Account(domains=("scaleway-terraform.com",))
        self.exchanges, self.rebuilt_requests = exchanges, rebuilt_requests
        owners = re.findall(r'(?:project|project_id)(?:": "|=)(00000000-[0-9a-f-]{27})', json.dumps(exchanges))
        self.ids = dict.fromkeys(owners, self.account.project)

    def differences(self):
        """Yield (the exchange's index, a difference)."""
        for exchange in self.exchanges:
            for difference in self.play(exchange):
                yield exchange["index"], difference

    def play(self, exchange):
        if exchange["method"] != "GET":
            # Transitions then end in the order in which they began.
            self.account.now += STEP
        reply = self.send(exchange)
        if reply.status_code == 409 and exchange["status"] < 300:
            yield f"refused while {reply.json['resource']} is {reply.json['current_state']}"
            self.account.settle()
            reply = self.send(exchange)
        # Time passes only while the recording is ahead, so each recorded state must be met, and in its order.
        for _turn in range(int(2 / STEP)):
            if exchange["method"] != "GET" or not self.is_behind(exchange, reply):
                break
            self.account.now += STEP
            reply = self.send(exchange)
        yield from (difference for difference, _value in self.compare(exchange, reply, self.ids))

    def is_behind(self, exchange, reply):
        # A volume that is being detached shows `attached` at first.
        differences = self.compare(exchange, reply, dict(self.ids))
        return any(in_transition(value) or value in ("in_use", "attached") for _difference, value in differences)

    def send(self, exchange):
        body = self.rebuilt_requests[exchange["index"]] if exchange.get("request_lost") else exchange["request"]
        body = json.loads(translate(json.dumps(body), self.ids))
        if isinstance(body, dict) and body.get("custom_certificate"):  # the recording does not have the PEM text
            names = [exchange["response"]["common_name"], *exchange["response"]["subject_alternative_name"]]
            body["custom_certificate"] = {"certificate_chain": self_signed(names)}
        return self.account.send(exchange["method"], translate(exchange["url"], self.ids), body)

    def compare(self, exchange, reply, ids):
        recorded, actual, total = exchange["response"], content(reply), reply.headers.get("x-total-count")
        if reply.status_code != exchange["status"]:
            yield f"status {reply.status_code} for {exchange['status']}", actual
            return
        # What is on sale is the simulator's own invention: only its shape is compared.
        on_sale = "/products" in exchange["url"]
        if on_sale and "servers" in recorded:
            offers = list(recorded["servers"].values())
            ours = content(self.account.send("GET", exchange["url"].split("?")[0]))["servers"]["PRO2-XS"]
            recorded, actual = {"servers": offers}, {"servers": [ours] * len(offers)}
        expected = exchange["x_total_count"]
        if (total is None) != (expected is None) or (not on_sale and str(total) != str(expected)):
            yield f"x-total-count {total} for {expected}", None
        yield from compare(recorded, actual, ids, values=not on_sale)
