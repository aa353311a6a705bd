"""The retry loop, against scripted replies and a clock that does not really sleep."""

import json
from dataclasses import dataclass, field

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.deadline import Cancelled
from ansible_collections.slipway.cloud.plugins.module_utils.engine.http_client import (
    ApiError,
    Client,
    Reply,
    Request,
    Retry,
    error_from_reply,
    no_answer,
)
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError, TimedOut


@dataclass
class Answer:
    status_code: int
    content: bytes = b'{"id": "from the reply"}'
    headers: dict = field(default_factory=dict)

    def json(self):
        return json.loads(self.content)


class SSLError(Exception):
    pass


OK, INVALID, BUSY, BROKEN = Answer(200), Answer(400), Answer(409), Answer(503)
SILENCE = ConnectionError("X-Auth-Token: secret")
FOUND = {"id": "from the list"}


def throttled(seconds):
    return Answer(429, headers={"Retry-After": seconds})


class Scripted(Client):
    """Gives the answers in order, and then repeats the last one. HTTP 409 means busy."""

    def __init__(self, runtime, answers):
        super().__init__(runtime.deadline, runtime.progress, runtime.list_cache)
        self.answers, self.timeouts = list(answers), []

    @property
    def sent(self):
        return len(self.timeouts)

    def send(self, request, timeout):
        answer = self.answers[min(self.sent, len(self.answers) - 1)]
        self.timeouts.append(timeout)
        if isinstance(answer, Exception):
            raise no_answer("https://cloud.invalid", answer)
        return answer

    def create(self, find, **options):
        return self.create_once(lambda: self.write("POST", "servers", {}), find, **options)

    def explain(self, request, reply):
        return error_from_reply(request, reply, "no", busy=reply.status == 409)


class Search:
    """A `find` or `find_conflict` that gives these results in order, and then finds nothing."""

    def __init__(self, *results):
        self.results, self.calls = list(results), 0

    def __call__(self):
        self.calls += 1
        return self.results.pop(0) if self.results else None


@pytest.mark.parametrize(
    ("status", "busy", "expected"),
    [
        *((status, False, Retry.NEVER) for status in (301, 400, 401, 403, 404, 409, 422, 501)),
        *((status, False, Retry.CHECK_FIRST) for status in (408, 500, 502, 503, 504)),
        (429, False, Retry.SAFE),
        (409, True, Retry.SAFE),
        (500, True, Retry.SAFE),
    ],
)
def test_the_status_decides_whether_to_retry(status, busy, expected):
    assert error_from_reply(Request("GET", "x"), Reply(status, None), "no", busy=busy).retry is expected


@pytest.mark.parametrize(
    ("answers", "sleeps"),
    [
        pytest.param([OK], [], id="no-retry"),
        pytest.param([BUSY, OK], [0.5], id="busy"),
        pytest.param([BROKEN, OK], [0.5], id="server-error"),
        pytest.param([SILENCE, OK], [0.5], id="no-answer"),
        pytest.param([BUSY] * 7 + [OK], [0.5, 1, 2, 4, 8, 15, 15], id="backoff-doubles-up-to-a-limit"),
        pytest.param([throttled("7"), OK], [7.5], id="retry-after"),
        pytest.param([throttled("Fri, 01 Jan 2027 00:00:00 GMT"), OK], [0.5], id="retry-after-as-a-date-is-ignored"),
        pytest.param([BROKEN] + [SILENCE] * 5 + [OK], [0.5, 1, 2, 4, 8, 15], id="silence-after-a-first-answer"),
    ],
)
def test_a_request_is_retried_until_it_succeeds(clock, answers, sleeps):
    client = Scripted(clock.runtime(), answers)
    assert client.get("servers") == {"id": "from the reply"}
    assert (client.sent, clock.sleeps) == (len(answers), sleeps)


@pytest.mark.parametrize(
    ("answers", "sent", "message"),
    [
        pytest.param([INVALID], 1, "GET servers: no (HTTP 400)", id="refused"),
        pytest.param([BUSY, INVALID], 2, "GET servers: no (HTTP 400)", id="refused-after-busy"),
        pytest.param([SILENCE], 5, "no answer (ConnectionError)", id="endpoint-never-answers"),
        pytest.param([SSLError("secret")], 1, "TLS certificate could not be verified", id="untrusted-certificate"),
        pytest.param([Answer(200, b"<html>")], 1, "the reply is not JSON", id="not-json"),
        pytest.param([Answer(200, b"{}")], 1, "the reply is empty", id="empty"),
    ],
)
def test_a_request_fails_before_the_deadline(clock, answers, sent, message):
    client = Scripted(clock.runtime(), answers)
    with pytest.raises(ApiError) as raised:
        client.get("servers")
    assert client.sent == sent
    assert message in str(raised.value)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("timeout", "answers", "timeouts", "message"),
    [
        pytest.param(0, [OK], [], "not yet sent", id="passed-already"),
        pytest.param(4, [BUSY], [4, 3.5, 2.5, 1], "no (HTTP 409)", id="always-busy"),
        pytest.param(90, [throttled("3600")], [60], "no (HTTP 429)", id="retry-after-is-past-the-deadline"),
    ],
)
def test_the_deadline_ends_the_retries_and_limits_each_request(clock, timeout, answers, timeouts, message):
    client = Scripted(clock.runtime(timeout), answers)
    with pytest.raises(TimedOut) as raised:
        client.get("servers")
    assert (client.timeouts, sum(clock.sleeps)) == (timeouts, timeout)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("answers", "found", "result", "sent", "searches"),
    [
        pytest.param([OK], [], "from the reply", 1, 0, id="no-search-after-success"),
        pytest.param([BUSY, OK], [], "from the reply", 2, 0, id="no-search-after-a-refusal"),
        pytest.param([SILENCE], [FOUND], "from the list", 1, 1, id="reply-lost"),
        pytest.param([BROKEN], [FOUND], "from the list", 1, 1, id="server-error-after-creating"),
        pytest.param([SILENCE], [None, None, FOUND], "from the list", 1, 3, id="listed-late"),
        pytest.param([SILENCE, OK], [], "from the reply", 2, 3, id="request-lost"),
        pytest.param([SILENCE, INVALID], [None] * 3 + [FOUND], "from the list", 2, 4, id="name-taken-by-first-attempt"),
        pytest.param([SILENCE, BUSY], [None] * 3 + [FOUND], "from the list", 2, 4, id="busy-with-first-attempt"),
    ],
)
def test_a_create_is_sent_again_only_if_it_was_not_found(clock, answers, found, result, sent, searches):
    client, search = Scripted(clock.runtime(), answers), Search(*found)
    assert client.create(search) == {"id": result}
    assert (client.sent, search.calls) == (sent, searches)


def test_an_answer_from_one_service_does_not_make_the_client_wait_for_another(clock):
    client = Scripted(clock.runtime(), [OK, SILENCE])
    client.service_of = lambda request: request.path
    client.get("identity")
    with pytest.raises(ApiError) as raised:
        client.get("volumes")
    assert (client.sent, client.dead_services, raised.value.means_unavailable) == (6, {"volumes"}, True)
    with pytest.raises(TimedOut):
        client.get("identity")


def test_a_service_that_hangs_gets_two_attempts(clock):
    client = Scripted(clock.runtime(), [SILENCE])
    send = client.send
    client.send = lambda request, timeout: client.deadline.sleep(timeout) or send(request, timeout)
    with pytest.raises(ApiError, match="no answer"):
        client.get("volumes")
    assert client.sent == 2


def test_a_lost_create_that_is_then_refused_and_not_found_fails(clock):
    with pytest.raises(ApiError, match="HTTP 400"):
        Scripted(clock.runtime(), [SILENCE, INVALID]).create(Search())


def test_each_search_for_a_lost_create_reads_the_list_again(clock):
    client, read = Scripted(clock.runtime(), [SILENCE, OK]), Search([], [FOUND])
    assert client.create(lambda: client.list_cache.get("servers", read) or None) == [FOUND]


@pytest.mark.parametrize(
    ("answers", "conflicts", "searches"),
    [
        pytest.param([BUSY, OK], [None], 1, id="busy-for-another-reason"),
        pytest.param([throttled("1"), OK], [FOUND], 0, id="throttled"),
        pytest.param([SILENCE, BUSY, OK], [FOUND], 0, id="our-own-first-attempt-may-be-the-cause"),
    ],
)
def test_a_refusal_that_is_no_conflict_is_retried(clock, answers, conflicts, searches):
    client, conflict = Scripted(clock.runtime(), answers), Search(*conflicts)
    client.create(Search(), find_conflict=conflict)
    assert (client.sent, conflict.calls) == (len(answers), searches)


def test_a_conflict_with_another_run_fails_at_once(clock):
    client = Scripted(clock.runtime(), [BUSY])
    with pytest.raises(CloudError, match="another run"):
        client.create(Search(), find_conflict=Search(FOUND))
    assert (client.sent, clock.sleeps) == (1, [])


def test_retry_after_also_holds_back_the_next_request(clock, monkeypatch):
    client = Scripted(clock.runtime(), [throttled("30"), OK])

    def stop_this_thread(_seconds):
        raise Cancelled

    with monkeypatch.context() as patch:
        patch.setattr(client.deadline, "sleep", stop_this_thread)
        with pytest.raises(Cancelled):
            client.get("servers")
    client.get("volumes")
    assert clock.sleeps == [30]


def test_what_is_already_deleted_is_not_an_error(clock):
    client = Scripted(clock.runtime(), [Answer(404)])
    client.delete("servers/1")
    assert (client.fetch("servers/1"), client.sent) == (None, 2)


def test_a_cancelled_task_sends_nothing(clock):
    client = Scripted(clock.runtime(), [OK])
    client.deadline.cancel()
    with pytest.raises(Cancelled):
        client.get("servers")
    assert client.sent == 0


@pytest.mark.parametrize(
    ("method", "answer", "reads"), [("GET", INVALID, 1), ("PUT", INVALID, 2), ("PUT", SSLError(), 2)]
)
def test_even_a_failed_write_invalidates_the_cached_lists(clock, method, answer, reads):
    client, read = Scripted(clock.runtime(), [answer]), Search([], [])
    client.list_cache.get("servers", read)
    with pytest.raises(ApiError):
        client.call(Request(method, "servers/1"))
    client.list_cache.get("servers", read)
    assert read.calls == reads
