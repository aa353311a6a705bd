"""What the fault proxy can do to a request.

A fault is a function (request, proceed) -> Reply. `proceed()` passes the request to the later rules and the cloud.
"""

import json
import threading
import time
from dataclasses import replace
from http import HTTPStatus

from tests.sandbox.proxy import Hang, Reply, Reset


def latency(seconds):
    def fault(_request, proceed):
        time.sleep(seconds)
        return proceed()

    return fault


def reply(status, body=b"", headers=None):
    """Answer in the cloud's place. A dict or a list goes out as JSON."""
    headers = headers or {}
    if isinstance(body, dict | list):
        body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
    canned = Reply(status, tuple(headers.items()), body.encode() if isinstance(body, str) else body)
    return lambda _request, _proceed: canned


def rate_limit(retry_after=None):
    return reply(429, headers={} if retry_after is None else {"Retry-After": str(retry_after)})


def server_error(status=503):
    """An error page, as a gateway in front of the API would send it."""
    page = f"<html><body><h1>{status} {HTTPStatus(status).phrase}</h1></body></html>"
    return reply(status, page, {"Content-Type": "text/html"})


def reset():
    def fault(_request, _proceed):
        raise Reset

    return fault


def hang():
    def fault(_request, _proceed):
        raise Hang

    return fault


def lose_reply(instead=None):
    """Carry the request out, then reset the connection, or apply another fault such as server_error(502)."""
    instead = instead or reset()

    def fault(request, proceed):
        real = proceed()
        return instead(request, lambda: real)

    return fault


def expire_token():
    """Refuse from now on the first token seen. A new login brings a token that works; a fixed API key stays refused."""
    refuse = reply(401, {"error": {"code": 401, "title": "Unauthorized", "message": "The token has expired."}})
    first = {}

    def fault(request, proceed):
        token = request.headers.get("x-auth-token") or request.headers.get("authorization")
        expired = token and not request.is_login and first.setdefault("token", token) == token
        return refuse(request, proceed) if expired else proceed()

    return fault


def stale_list(repeats=1):
    """Keep the first good reply to each GET, and answer the next `repeats` identical requests with it."""
    kept = {}

    def fault(request, proceed):
        if request.method != "GET":
            return proceed()
        key = (request.service, request.target)
        if old := next(kept.get(key, iter(())), None):
            return old
        fresh = proceed()
        if fresh.status == 200:
            kept.setdefault(key, (fresh for _turn in range(repeats)))
        return fresh

    return fault


def rewrite(edit):
    """Pass a successful reply's JSON to `edit`, which changes it in place or returns another document."""

    def fault(_request, proceed):
        real = proceed()
        if real.status >= 300 or not real.body:
            return real
        document = json.loads(real.body)
        edited = edit(document)
        return replace(real, body=json.dumps(document if edited is None else edited).encode())

    return fault


def call(*, before=None, after=None):
    """Call a function with the request, for example to change the cloud behind the client's back."""

    def fault(request, proceed):
        if before:
            before(request)
        real = proceed()
        if after:
            after(request)
        return real

    return fault


class Crash:
    """Call `kill` at the Nth write, before or after the cloud carries it out. No later request reaches the cloud.

    Add it without limits, and re-arm with `proxy.clear()`. A client that cannot be killed, such as a module run in
    this process, ends soonest with `refusal=reply(418)`.
    """

    def __init__(self, at_write, kill=None, *, after=False, refusal=None):
        self._remaining = at_write
        self._kill = kill
        self._after = after
        self._refusal = refusal or reset()
        self._lock = threading.Lock()
        self._killed = threading.Event()
        self.request = None  # the fatal one

    @property
    def happened(self):
        return self._remaining == 0

    def __call__(self, request, proceed):
        with self._lock:
            late = self.happened
            if request.is_write and not late:
                self._remaining -= 1
            fatal = self.happened and not late
        if late:
            self._killed.wait()  # the client must not get to react to a refusal before it dies
        elif fatal:
            self.request = request
            self._strike(proceed)
        else:
            return proceed()
        return self._refusal(request, None)

    def _strike(self, proceed):
        try:
            if self._after:
                proceed()
        finally:
            try:
                if self._kill:
                    self._kill()
            finally:
                self._killed.set()
