"""The fault proxy: it stands in front of a local cloud, records every exchange and applies the faults of faults.py.

    proxy.add(faults.server_error(503), method="GET", path="/servers", times=2)

Each upstream gets a port of its own, and its address is replaced in every reply, so that a client that follows a
catalog, a version document or a `next` link stays behind the proxy.
"""

import http.client
import ipaddress
import json
import random
import re
import selectors
import socket
import struct
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

HOST = "127.0.0.1"
UPSTREAM_TIMEOUT_SECONDS = 300
# The proxy frames each message itself, and must be able to read the bodies.
NOT_PASSED_ON = {"accept-encoding", "connection", "content-length", "host", "keep-alive", "transfer-encoding"}


class Reset(Exception):
    """Raised by a fault: reset the client's connection."""


class Hang(Exception):
    """Raised by a fault: say nothing until the client gives up."""


@dataclass
class Exchange:
    """A request, and what became of it."""

    service: str
    method: str
    path: str
    query: str
    headers: dict = field(repr=False)  # with names in lower case
    body: bytes = field(repr=False)
    time: float = field(default_factory=time.monotonic, repr=False)
    status: int | None = None  # None while the client has had no reply
    forwarded: bool = False  # whether it reached the cloud

    @property
    def is_login(self):
        return self.method == "POST" and self.path.rstrip("/").endswith("/v3/auth/tokens")

    @property
    def is_write(self):
        return self.method not in ("GET", "HEAD", "OPTIONS") and not self.is_login

    @property
    def target(self):
        return f"{self.path}?{self.query}" if self.query else self.path

    def json(self):
        return json.loads(self.body)


@dataclass(frozen=True)
class Reply:
    status: int
    headers: tuple = ()
    body: bytes = b""


@dataclass
class Recording:
    requests: list = field(default_factory=list)

    @property
    def writes(self):
        return [request for request in self.requests if request.is_write]

    @property
    def logins(self):
        return [request for request in self.requests if request.is_login]


@dataclass(eq=False)
class Rule:
    """A fault, and the requests that it strikes."""

    fault: Callable
    dice: random.Random
    method: str | None = None  # a regular expression for the whole method
    path: str | None = None  # a regular expression, searched for in the path with its query
    service: str | None = None
    is_write: bool | None = None
    skip: int = 0  # matching requests to let by first
    times: int | None = None
    probability: float = 1.0
    matched: int = 0
    fired: int = 0

    def strikes(self, request):
        if not (
            (self.method is None or re.fullmatch(self.method, request.method))
            and (self.path is None or re.search(self.path, request.target))
            and self.service in (None, request.service)
            and self.is_write in (None, request.is_write)
        ):
            return False
        self.matched += 1
        if self.matched <= self.skip or self.fired == self.times or self.dice.random() >= self.probability:
            return False
        self.fired += 1
        return True


def loopback_address(url):
    parts = urlsplit(url)
    with suppress(ValueError):
        if parts.scheme == "http" and parts.port and ipaddress.IPv4Address(parts.hostname).is_loopback:
            return f"{parts.hostname}:{parts.port}"
    raise ValueError(f"The proxy only fronts local clouds, as http://127.0.0.1:PORT; got {url!r}")


def exchange_over(connection, method, target, headers, body):
    """Send a request upstream, and return the reply's status, headers and body."""
    try:
        connection.request(method, target, body or None, headers)
        response = connection.getresponse()
        return response.status, response.getheaders(), response.read()
    except (OSError, http.client.HTTPException) as error:
        raise Reset from error


class Proxy:
    """Fronts one URL, or a dict of them by service. `url` leads to the first, `urls` to each.

    With `direct`, the upstream is a server of serving.py in this process, and is called without a second connection.
    """

    def __init__(self, upstreams, seed=0, direct=None):
        upstreams = {"api": upstreams} if isinstance(upstreams, str) else upstreams
        self.upstreams = {service: loopback_address(url) for service, url in upstreams.items()}
        self.seed = seed
        self._direct = direct
        self._everything = Recording()
        self.exchanges = self._everything.requests
        self._recordings = [self._everything]
        self._rules = []
        self._clients = set()
        self._in_flight = 0
        self._lock = threading.Condition()

        listeners = {service: socket.create_server((HOST, 0), backlog=256) for service in upstreams}
        fronts = {service: f"{HOST}:{listener.getsockname()[1]}" for service, listener in listeners.items()}
        self.urls = {service: f"http://{front}" for service, front in fronts.items()}
        self.url = next(iter(self.urls.values()))
        self._fronts = {self.upstreams[service].encode(): front.encode() for service, front in fronts.items()}
        self._addresses = re.compile(b"(?:%s)(?![0-9])" % b"|".join(map(re.escape, self._fronts)))
        self._stop_signal, stopped = socket.socketpair()
        self._acceptor = threading.Thread(target=self._accept, args=(listeners, stopped), daemon=True)
        self._acceptor.start()

    def add(self, fault, **limits):
        """Apply a fault to the requests within the limits, which are Rule's fields. Earlier rules wrap later ones."""
        with self._lock:
            rule = Rule(fault, random.Random(f"{self.seed}/{len(self._rules)}"), **limits)
            self._rules.append(rule)
        return rule

    def remove(self, rule):
        with self._lock:
            self._rules.remove(rule)

    def clear(self):
        """Let the requests under way finish, then drop every rule. This also re-arms the proxy after a crash."""
        with self._lock:
            if not self._lock.wait_for(lambda: not self._in_flight, UPSTREAM_TIMEOUT_SECONDS):
                raise TimeoutError(f"{self._in_flight} requests never finished")
            self._rules.clear()

    @contextmanager
    def recording(self):
        recording = Recording()
        with self._lock:
            self._recordings.append(recording)
        try:
            yield recording
        finally:
            with self._lock:
                self._recordings = [other for other in self._recordings if other is not recording]

    @property
    def open_connections(self):
        return len(self._clients)

    def stop(self):
        self._stop_signal.close()
        self._acceptor.join()
        with self._lock:
            for client in self._clients:
                with suppress(OSError):
                    client.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_details):
        self.stop()

    def _accept(self, listeners, stopped):
        with stopped, selectors.DefaultSelector() as selector:
            selector.register(stopped, selectors.EVENT_READ)
            for service, listener in listeners.items():
                selector.register(listener, selectors.EVENT_READ, service)
            while (ready := selector.select()[0][0]).fileobj is not stopped:
                client, _address = ready.fileobj.accept()
                with self._lock:
                    self._clients.add(client)
                threading.Thread(target=self._serve, args=(client, ready.data), daemon=True).start()
        for listener in listeners.values():
            listener.close()

    def _serve(self, client, service):
        upstream = http.client.HTTPConnection(self.upstreams[service], timeout=UPSTREAM_TIMEOUT_SECONDS)
        try:
            with suppress(ConnectionError):  # a client may leave at any time
                Connection(client, service, partial(self._answer, upstream))
        finally:
            with self._lock:
                self._clients.discard(client)
            upstream.close()
            client.close()

    def _answer(self, upstream, request):
        with self._lock:
            for recording in self._recordings:
                recording.requests.append(request)
            rules = list(self._rules)
            self._in_flight += 1

        def apply(remaining):
            # A rule is asked only when the request gets as far as it, so that `times` counts real strikes.
            for index, rule in enumerate(remaining):
                with self._lock:
                    strikes = rule.strikes(request)
                if strikes:
                    return rule.fault(request, partial(apply, remaining[index + 1 :]))
            return self._forward(upstream, request)

        try:
            reply = apply(rules)
            request.status = reply.status
            return reply
        finally:
            with self._lock:
                self._in_flight -= 1
                self._lock.notify_all()

    def _forward(self, upstream, request):
        headers = {name: value for name, value in request.headers.items() if name not in NOT_PASSED_ON}
        request.forwarded = True
        send = self._direct.call if self._direct else partial(exchange_over, upstream)
        status, headers, body = send(request.method, request.target, headers, request.body)
        headers = tuple(
            (name, self._readdress(value.encode("latin-1")).decode("latin-1"))
            for name, value in headers
            if name.lower() not in NOT_PASSED_ON
        )
        return Reply(status, headers, self._readdress(body))

    def _readdress(self, text):
        return self._addresses.sub(lambda match: self._fronts[match[0]], text)


class Connection(BaseHTTPRequestHandler):
    """One client's connection, kept alive over its requests."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, client, service, answer):
        self.service, self.answer = service, answer
        super().__init__(client, (HOST, 0), None)

    def relay(self):
        path, _separator, query = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Exchange(self.service, self.command, path, query, headers, self.read_body())
        try:
            self.send(self.answer(request))
        except Reset:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
        except Hang:
            self.rfile.read()
            self.close_connection = True

    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def read_body(self):
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.read_exactly(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            body += self.read_exactly(size + 2)[:-2]
        self.rfile.readline()
        return body

    def read_exactly(self, size):
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionAbortedError("the client left in the middle of a request")
        return data

    def send(self, reply):
        lines = [f"HTTP/1.1 {reply.status} {http.client.responses.get(reply.status, '')}"]
        lines += [f"{name}: {value}" for name, value in (*reply.headers, ("Content-Length", len(reply.body)))]
        head = "\r\n".join([*lines, "", ""]).encode("latin-1")
        self.wfile.write(head if self.command == "HEAD" else head + reply.body)

    def log_message(self, *_details):
        pass
