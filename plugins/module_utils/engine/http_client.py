"""Sends every request to an API, with retries, a timeout and a limit on parallel requests.

A request that creates something is sent again only after a search has not found its result.
"""

from __future__ import annotations

import random
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any, Protocol, TypeVar

from ..model.errors import CloudError
from .deadline import Deadline
from .list_cache import ListCache
from .progress import Progress

Json = dict[str, Any]
T = TypeVar("T")

MAX_IN_FLIGHT = 8  # parallel requests of one client
REQUEST_SECONDS = 60.0
_OPTIONAL_REQUEST_SECONDS = 5.0
_MAX_BACKOFF_SECONDS = 15.0
# If a service has never answered, it is down or its URL is wrong, so the task does not wait for its whole timeout.
# It gives up after this many attempts or, if each attempt is slow, after two that took this long together.
_TRIES_WITHOUT_ANY_ANSWER = 5
_SECONDS_WITHOUT_ANY_ANSWER = 30.0
# A new resource can take a moment to appear in lists.
_SEARCHES_FOR_A_LOST_CREATE = 3


class Retry(Enum):
    """Whether a failed request may be sent again."""

    NEVER = auto()  # the cloud would refuse it again
    SAFE = auto()  # it had no effect, and may succeed later: a rate limit, or a resource that is busy
    CHECK_FIRST = auto()  # the cloud may or may not have carried it out


class ApiError(CloudError):
    """A request failed. Callers decide what to do by `status`, `code` and `retry`, never by the message."""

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
        self.status = status  # the HTTP status; 0 if no reply came
        self.code = code  # the API's own name for the error
        self.retry = retry
        self.retry_after = retry_after  # in seconds
        self.silent_service: str | None = None  # the service of the request, if it has never answered

    @property
    def means_unavailable(self) -> bool:
        """For the read of a whole list: whether its service is dead, too old, or closed to these credentials."""
        return self.silent_service is not None or self.status in (401, 403, 404, 406)


class Response(Protocol):
    """The part of a `requests` response that is used here."""

    @property
    def status_code(self) -> int: ...
    @property
    def content(self) -> bytes: ...
    @property
    def headers(self) -> Mapping[str, str]: ...
    def json(self) -> Any: ...


S = TypeVar("S", bound=Response)


@dataclass(frozen=True)
class Request:
    """One request. Its text shows only the method and the path, because the body can hold secrets."""

    method: str
    path: str
    params: Mapping[str, Any] = field(default_factory=dict)
    body: Any = field(default=None, repr=False)
    is_preparatory: bool = False  # a login or a discovery of versions, which an SDK needs for other requests

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


@dataclass(frozen=True)
class Reply:
    status: int
    body: Any  # parsed JSON; None when there is none
    headers: Mapping[str, str] = field(default_factory=dict)


class _ThreadState(threading.local):
    """What a thread is doing. An SDK's code lies between the client's methods, so no argument can carry this."""

    is_creating = False
    is_sending = False
    is_optional = False
    write = ""  # the latest request that was sent for `create_once`

    @contextmanager
    def doing(self, flag: str) -> Iterator[None]:
        before = getattr(self, flag)
        setattr(self, flag, True)
        try:
            yield
        finally:
            setattr(self, flag, before)


class Client(ABC):
    """The base class of every API client. A provider implements `send` and `explain`."""

    def __init__(self, deadline: Deadline, progress: Progress, list_cache: ListCache) -> None:
        self.deadline, self._progress, self.list_cache = deadline, progress, list_cache
        self._slots = threading.BoundedSemaphore(MAX_IN_FLIGHT)
        self._thread = _ThreadState()
        self._answering_services: set[str] = set()
        self.dead_services: set[str] = set()  # a request to each of them has given up without ever getting an answer
        self._throttled_until = 0.0

    @property
    def has_written(self) -> bool:
        """Whether an API has accepted a write of this task."""
        return self._progress.accepted_writes > 0

    @abstractmethod
    def send(self, request: Request, timeout: float) -> Response:
        """Send the request once, through the SDK. Raise `no_answer(...)` if no reply comes."""

    @abstractmethod
    def explain(self, request: Request, reply: Reply) -> ApiError:
        """Return the error for a refused request, with the cloud's own reason. See `error_from_reply`."""

    def service_of(self, request: Request) -> str:
        """Return the name of the service that gets the request, on a cloud where one can be down on its own."""
        return ""

    def is_answer(self, request: Request, status: int) -> bool:
        """Return whether a reply with this status shows that the service is running."""
        return True

    def note_answer(self, service: str) -> None:
        """Remember that the service is running, so that a later outage of it is waited for."""
        self._answering_services.add(service)

    def has_answered(self, service: str) -> bool:
        return service in self._answering_services

    def get(self, path: str, **params: Any) -> Any:
        """Send a GET with these query parameters, and return the body of the reply."""
        return self.call(Request("GET", path, params)).body

    def fetch(self, path: str) -> Json | None:
        """Return one resource, or None if it does not exist."""
        reply = self.call(Request("GET", path), tolerate=(404,))
        return None if reply.status == 404 else dict(reply.body)

    def write(self, method: str, path: str, body: Any = None, *, tolerate: Collection[int] = ()) -> Any:
        """Send an idempotent write, which is safe to repeat, and return the body of the reply."""
        return self.call(Request(method, path, body=body), tolerate=tolerate).body

    def delete(self, path: str, **params: Any) -> None:
        """Send a DELETE. It is not an error if the resource no longer exists."""
        self.call(Request("DELETE", path, params), tolerate=(404,))

    def create_once(
        self, create: Callable[[], T], find: Callable[[], T | None], *, find_conflict: Callable[[], Any] | None = None
    ) -> T:
        """Call `create`, whose one write must not be carried out twice, and return its result.

        If it is not known whether the cloud carried the write out, `find` searches for the result. It returns what
        `create` would have returned, or None.

        If the cloud refuses the write as busy, `find_conflict` tells whether another run has made the same write. That
        run's resource keeps the port, volume or address, so further attempts would only use up the timeout.
        """

        def attempt() -> T:
            with self._thread.doing("is_creating"):
                return create()

        return self._retry(attempt, "A request to create a resource", find, find_conflict)

    def without_retries(self) -> AbstractContextManager[None]:
        """In this block, this thread sends each request once and waits only briefly. Use it for optional reads."""
        return self._thread.doing("is_optional")

    def call(self, request: Request, *, tolerate: Collection[int] = ()) -> Reply:
        """Send the request with `send`, and return the reply. See `exchange`."""
        reply = _reply(self.exchange(request, partial(self.send, request), tolerate=tolerate))
        if reply.status < 300 and request.method == "GET" and not reply.body:
            raise unusable_reply(request, "the reply is not JSON" if reply.body is None else "the reply is empty")
        return reply

    def exchange(self, request: Request, send: Callable[[float], S], *, tolerate: Collection[int] = ()) -> S:
        """Call `send` with a timeout until the request succeeds, is refused finally, or the deadline passes.

        An SDK's transport calls this for each of the SDK's requests. A status in `tolerate` is returned like a success.
        """
        if self._thread.is_sending:  # the SDK needs this for a request that is under way, and which is retried itself
            return send(self._timeout)
        attempt = partial(self._attempt, request, send, tolerate)
        if self._thread.is_creating and request.method != "GET" and not request.is_preparatory:
            self._thread.write = str(request)
            return attempt()
        return attempt() if self._thread.is_optional else self._retry(attempt, str(request))

    def _retry(
        self,
        attempt: Callable[[], T],
        subject: str,
        find: Callable[[], T | None] | None = None,
        find_conflict: Callable[[], Any] | None = None,
    ) -> T:
        may_be_done = False  # whether an attempt so far may have been carried out
        situation = "not yet sent"
        attempts, remaining_at_start = 0, self.deadline.remaining
        while self.deadline.remaining:
            try:
                return attempt()
            except ApiError as failure:
                error = failure

            if find and self._thread.write:
                subject = self._thread.write
            may_be_done = may_be_done or error.retry is Retry.CHECK_FIRST
            if may_be_done:
                # Search after a refusal too. The earlier attempt may be its cause, for example by taking the name.
                if find and (found := self._find_created(find, error)) is not None:
                    return found
            elif self._has_conflict(find_conflict, error):
                cause = "another run has just made the same change"
                raise CloudError(subject, cause, "Wait until that run has ended, and then run again")

            is_slow = attempts > 0 and remaining_at_start - self.deadline.remaining >= _SECONDS_WITHOUT_ANY_ANSWER
            is_last = error.retry is Retry.NEVER or is_slow or attempts + 1 >= _TRIES_WITHOUT_ANY_ANSWER
            if error.silent_service is not None and is_last:
                self.dead_services.add(error.silent_service)
                raise error
            if error.retry is Retry.NEVER:
                raise error

            situation = f"the cloud still said '{error.cause}'"
            reason = f"HTTP {error.status}" if error.status else "no answer"
            self._progress.say("retry", f"retrying {subject}: {reason}")
            self.deadline.sleep(error.retry_after + self._backoff(attempts))
            attempts += 1
        raise self.deadline.timeout_error(subject, situation)

    @property
    def _timeout(self) -> float:
        longest = _OPTIONAL_REQUEST_SECONDS if self._thread.is_optional else REQUEST_SECONDS
        return min(longest, max(self.deadline.remaining, 1.0))

    def _attempt(self, request: Request, send: Callable[[float], S], tolerate: Collection[int]) -> S:
        """Send the request once, and raise an ApiError unless the reply is usable."""
        # Requests that hold all the slots may be waiting for a preparatory one.
        with nullcontext() if request.is_preparatory else self._slots:
            self._wait_for_rate_limit(request)
            try:
                with self._thread.doing("is_sending"):
                    response = send(self._timeout)
            except ApiError as error:
                self._note_silence(request, error)
                raise
            finally:
                if request.method != "GET":  # a write that failed may still have changed something
                    self.list_cache.invalidate()

        status = response.status_code
        if self.is_answer(request, status):
            self.note_answer(self.service_of(request))
        if status >= 300 and status not in tolerate:
            refusal = self.explain(request, _reply(response))
            self._note_silence(request, refusal)
            if status == 429:
                self._throttled_until = max(self._throttled_until, time.monotonic() + refusal.retry_after)
            raise refusal
        if status < 300 and request.method != "GET" and not request.is_preparatory:
            self._progress.accepted_writes += 1
        is_read = status < 300 and request.method == "GET" and not request.is_preparatory
        if is_read and not response.content.lstrip().startswith((b"{", b"[")):
            raise unusable_reply(request, "the reply is not JSON")
        return response

    def _note_silence(self, request: Request, error: ApiError) -> None:
        service = self.service_of(request)
        if not self.has_answered(service):
            error.silent_service = service

    def _wait_for_rate_limit(self, request: Request) -> None:
        """Wait until the latest Retry-After has passed. It holds for all threads of the task."""
        self.deadline.raise_if_cancelled()
        while (left := self._throttled_until - time.monotonic()) > 0:
            if not self.deadline.remaining:
                raise self.deadline.timeout_error(str(request), "it was still waiting for the cloud's rate limit")
            self.deadline.sleep(left)

    def _find_created(self, find: Callable[[], T | None], error: ApiError) -> T | None:
        """Return the result of a write whose reply was lost, or None if it cannot be found."""
        if error.retry is not Retry.CHECK_FIRST:  # the reply to an earlier attempt was lost, so lists have had time
            return self._search(find, pause=0)
        for number in range(1, _SEARCHES_FOR_A_LOST_CREATE + 1):
            if (found := self._search(find, pause=self._backoff(number))) is not None:
                return found
        return None

    def _has_conflict(self, find_conflict: Callable[[], Any] | None, error: ApiError) -> bool:
        is_busy = error.retry is Retry.SAFE and error.status != 429
        return is_busy and find_conflict is not None and bool(self._search(find_conflict, pause=0))

    def _search(self, find: Callable[[], T], pause: float) -> T:
        self.deadline.sleep(pause)
        self.list_cache.invalidate()
        return find()

    def _backoff(self, attempt: int) -> float:
        """Return a pause that doubles with each attempt. It is partly random, so that threads do not retry together."""
        longest = min(0.5 * 2.0 ** min(attempt, 10), _MAX_BACKOFF_SECONDS)
        return longest * random.uniform(0.5, 1) * self.deadline.pace


@contextmanager
def tolerating(*statuses: int) -> Iterator[None]:
    """Leave the block without an error if the cloud refuses a request with one of these HTTP statuses."""
    try:
        yield
    except ApiError as error:
        if error.status not in statuses:
            raise


def _reply(response: Response) -> Reply:
    return Reply(response.status_code, _json_body(response), response.headers)


def unusable_reply(request: Request, cause: str) -> ApiError:
    """Return the error for a successful reply that does not look like one of the cloud's API."""
    return ApiError(str(request), cause, "Check that the endpoint is the cloud's API")


def _json_body(response: Response) -> Any:
    try:
        return response.json() if response.content else None
    except ValueError:
        return None


def no_answer(endpoint: str, error: Exception) -> ApiError:
    """Return the error for a request that got no reply.

    It names only the type of the exception, because the exception's text can hold the request's headers.
    """
    kind = type(error).__name__
    if "SSL" in kind:
        return ApiError(endpoint, "its TLS certificate could not be verified", "Set ca_cert to the CA certificate")
    return ApiError(endpoint, f"no answer ({kind})", "Check the endpoint and the network", retry=Retry.CHECK_FIRST)


def error_from_reply(
    request: Request, reply: Reply, message: str, remedy: str = "", *, code: str = "", busy: bool = False
) -> ApiError:
    """Return the error for a refused request. Its HTTP status decides whether it is retried.

    A provider passes `busy` if it knows that the refusal is temporary, whatever the status.
    """
    if busy or reply.status == 429:
        retry = Retry.SAFE
    elif reply.status == 408 or (reply.status >= 500 and reply.status != 501):
        retry = Retry.CHECK_FIRST
    else:
        retry = Retry.NEVER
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
