"""The one way to send a request: bounded, timed, retried, and never repeating a create blindly."""

from __future__ import annotations

import random
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from typing import Any, Protocol

from ..model.errors import CloudError
from .deadline import Deadline
from .list_cache import ListCache
from .progress import Progress

Json = dict[str, Any]

MAX_IN_FLIGHT = 8
REQUEST_SECONDS = 60.0
_MAX_BACKOFF_SECONDS = 15.0
# An endpoint that has never answered is more likely misspelt than down.
_TRIES_WITHOUT_ANY_ANSWER = 5
# A create can take a moment to show in lists.
_SEARCHES_FOR_A_LOST_CREATE = 3


class Retry(Enum):
    NEVER = auto()
    SAFE = auto()  # refused without effect, and worth asking again: throttled, busy, still in use
    CHECK_FIRST = auto()  # it may or may not have been carried out


class ApiError(CloudError):
    def __init__(
        self,
        subject: str,
        cause: str,
        remedy: str = "",
        *,
        method: str = "",
        status: int = 0,
        code: str = "",
        retry: Retry = Retry.NEVER,
        retry_after: float = 0.0,
    ) -> None:
        super().__init__(subject, cause, remedy)
        self.method = method  # of the request that the cloud refused; empty if no reply came
        self.status, self.code, self.retry, self.retry_after = status, code, retry, retry_after


class Response(Protocol):
    """The part of a `requests` response that is used here."""

    @property
    def status_code(self) -> int: ...
    @property
    def content(self) -> bytes: ...
    @property
    def headers(self) -> Mapping[str, str]: ...
    def json(self) -> Any: ...


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    params: Mapping[str, Any] = field(default_factory=dict)
    body: Any = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


@dataclass(frozen=True)
class Reply:
    status: int
    body: Any  # parsed JSON; None when there is none
    headers: Mapping[str, str] = field(default_factory=dict)


class Client(ABC):
    """A provider supplies `send` and `explain`."""

    def __init__(self, deadline: Deadline, progress: Progress, list_cache: ListCache) -> None:
        self.deadline, self._progress, self.list_cache = deadline, progress, list_cache
        self._slots = threading.BoundedSemaphore(MAX_IN_FLIGHT)
        self._has_answered = False
        self._throttled_until = 0.0

    @abstractmethod
    def send(self, request: Request, timeout: float) -> Response:
        """One attempt, through the SDK. Raise `no_answer(...)` when no reply comes."""

    @abstractmethod
    def explain(self, request: Request, reply: Reply) -> ApiError:
        """The cloud's own reason for a refusal, and whether to ask again. See `error_from_reply`."""

    def get(self, path: str, **params: Any) -> Any:
        return self.call(Request("GET", path, params)).body

    def fetch(self, path: str) -> Json | None:
        """One resource, or None when it is gone."""
        reply = self.call(Request("GET", path), tolerate=(404,))
        return None if reply.status == 404 else dict(reply.body)

    def write(self, method: str, path: str, body: Any = None, *, tolerate: Collection[int] = ()) -> Any:
        """A write that does no harm when it is sent twice."""
        return self.call(Request(method, path, body=body), tolerate=tolerate).body

    def delete(self, path: str, **params: Any) -> None:
        self.call(Request("DELETE", path, params), tolerate=(404,))

    def create(
        self,
        path: str,
        body: Any,
        find_created: Callable[[], Any],
        method: str = "POST",
        *,
        find_conflict: Callable[[], Any] | None = None,
    ) -> Any:
        """A write that must not happen twice.

        When its outcome is unknown, `find_created` looks for its effect. It returns what the reply would have held, or
        None. When it is refused as busy, `find_conflict` tells whether another run has done the same. That run's
        resource keeps the port, volume or address, so asking again would only use up the timeout.
        """
        return self.call(Request(method, path, body=body), find_created=find_created, find_conflict=find_conflict).body

    def call(
        self,
        request: Request,
        *,
        tolerate: Collection[int] = (),
        find_created: Callable[[], Any] | None = None,
        find_conflict: Callable[[], Any] | None = None,
    ) -> Reply:
        unsure = False
        last: ApiError | None = None
        for attempt in count():
            if not self.deadline.remaining:
                break
            try:
                return self._attempt(request, tolerate)
            except ApiError as error:
                last = error
            unsure = unsure or last.retry is Retry.CHECK_FIRST
            # Any later refusal may be the earlier attempt's doing: a name that is now taken, say.
            if unsure and find_created and (found := self._look(find_created, last.retry is Retry.CHECK_FIRST)):
                return Reply(200, found)
            busy = last.retry is Retry.SAFE and last.status != 429
            if busy and not unsure and find_conflict and self._look(find_conflict, patiently=False):
                raise CloudError(
                    str(request), "another run has just done the same", "Run again when that one has ended"
                )
            unreachable = not self._has_answered and attempt + 1 >= _TRIES_WITHOUT_ANY_ANSWER
            if last.retry is Retry.NEVER or unreachable:
                raise last
            self._progress.say("retry", f"retrying {request}: {f'HTTP {last.status}' if last.status else 'no answer'}")
            self.deadline.sleep(last.retry_after + self._backoff(attempt))
        raise self.deadline.timeout_error(
            str(request), f"the cloud still said '{last.cause}'" if last else "not yet sent"
        )

    def _attempt(self, request: Request, tolerate: Collection[int]) -> Reply:
        with self._slots:
            self._wait_for_rate_limit(request)
            try:
                response = self.send(request, min(REQUEST_SECONDS, max(self.deadline.remaining, 1.0)))
            finally:
                if request.method != "GET":
                    self.list_cache.invalidate()
        self._has_answered = True
        try:
            body = response.json() if response.content else None
        except ValueError:
            body = None
        reply = Reply(response.status_code, body, response.headers)
        if reply.status >= 300 and reply.status not in tolerate:
            error = self.explain(request, reply)
            if reply.status == 429:
                self._throttled_until = max(self._throttled_until, time.monotonic() + error.retry_after)
            raise error
        if reply.status < 300 and request.method == "GET" and not body:
            cause = "the reply is not JSON" if body is None else "the reply is empty"
            raise ApiError(str(request), cause, "Check that the endpoint is the cloud's API")
        return reply

    def _wait_for_rate_limit(self, request: Request) -> None:
        """Retry-After speaks to the whole task, or each of its threads would have to be told in turn."""
        self.deadline.raise_if_cancelled()
        while (left := self._throttled_until - time.monotonic()) > 0:
            if not self.deadline.remaining:
                raise self.deadline.timeout_error(str(request), "it was still waiting for the cloud's rate limit")
            self.deadline.sleep(left)

    def _look(self, find_created: Callable[[], Any], patiently: bool) -> Any:
        for look in range(_SEARCHES_FOR_A_LOST_CREATE if patiently else 1):
            self.deadline.sleep(self._backoff(look + 1) if patiently else 0)
            self.list_cache.invalidate()
            if found := find_created():
                return found
        return None

    def _backoff(self, attempt: int) -> float:
        return min(0.5 * 2.0 ** min(attempt, 10), _MAX_BACKOFF_SECONDS) * random.uniform(0.5, 1) * self.deadline.pace


def no_answer(endpoint: str, error: Exception) -> ApiError:
    """Only the error's type is quoted: its text can hold headers."""
    kind = type(error).__name__
    if "SSL" in kind:
        return ApiError(endpoint, "its TLS certificate could not be verified", "Set ca_cert to the CA certificate")
    return ApiError(endpoint, f"no answer ({kind})", "Check the endpoint and the network", retry=Retry.CHECK_FIRST)


def error_from_reply(
    request: Request, reply: Reply, message: str, remedy: str = "", *, code: str = "", busy: bool = False
) -> ApiError:
    """An error whose verdict follows from the status, unless the provider knows that it means "busy"."""
    throttled = reply.status == 429
    unknown = reply.status == 408 or (reply.status >= 500 and reply.status != 501)
    retry = Retry.SAFE if busy or throttled else Retry.CHECK_FIRST if unknown else Retry.NEVER
    retry_after = reply.headers.get("Retry-After", "")
    return ApiError(
        str(request),
        f"{message or 'no reason given'} (HTTP {reply.status})",
        remedy,
        method=request.method,
        status=reply.status,
        code=code,
        retry=retry,
        retry_after=float(retry_after) if retry_after.isdecimal() else 0.0,
    )
