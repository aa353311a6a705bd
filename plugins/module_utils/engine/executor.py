"""Carries out a plan: each change as soon as those that it depends on are done, and independent ones side by side."""

from __future__ import annotations

from collections import ChainMap, Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from functools import partial

from ..model.errors import About, CloudError, Failures
from ..model.resources import Resource, Status
from . import placeholders
from .adapter import Cloud, raise_if_failed
from .plan import Action, AnyChange, Change

# Most threads only wait on a shared list; the HTTP client bounds the requests in flight.
MAX_THREADS = 128
_DONE = {Action.CREATE: "active", Action.UPDATE: "updated", Action.DELETE: "deleted"}


@dataclass
class Outcome:
    made: list[AnyChange] = field(default_factory=list)  # what the cloud took, in plan order, with real ids
    pending: list[AnyChange] = field(default_factory=list)  # those of them that were not seen to finish
    failures: list[CloudError] = field(default_factory=list)


def execute(changes: Sequence[AnyChange], cloud: Cloud, wait_for_all: bool = True) -> Outcome:
    """A failure stops only the changes that depend on it.

    Without `wait_for_all`, a change is waited for only when another lists it in its `needs`.
    """
    if changes:
        # An adapter that reads before it writes must see what other runs have done.
        cloud.runtime.list_cache.invalidate()
    return _Run(changes, cloud, wait_for_all).to_the_end()


def dependencies(changes: Sequence[AnyChange]) -> dict[AnyChange, set[AnyChange]]:
    """Return the changes that each change must wait for: its `needs`, and those that provide its placeholders.

    Raise an error if a change uses a placeholder that no earlier change provides.
    """
    provided_by: dict[str, AnyChange] = {}
    needs = {}
    errors = []
    for change in changes:
        used = change.placeholders_used
        if missing := used - provided_by.keys():
            cause = f"it needs {min(missing)}, which no earlier change in the plan provides"
            errors.append(CloudError(About(change.resource), cause, "This is a bug in slipway.cloud. Please report it"))
            continue
        needs[change] = {*change.needs, *(provided_by[value] for value in used)}
        for value in change.provides.values():
            provided_by.setdefault(value, change)
    if errors:
        raise Failures(errors)
    return needs


class _Run:
    """Only the calling thread touches this state; workers get and return values."""

    def __init__(self, changes: Sequence[AnyChange], cloud: Cloud, wait_for_all: bool) -> None:
        self.changes, self.cloud = changes, cloud
        self.waiting = dependencies(changes)
        self.awaited = set(changes) if wait_for_all else {need for change in changes for need in change.needs}
        self.provided_by = {value: change for change in reversed(changes) for value in change.provides.values()}
        self.answers: dict[str, str] = {}
        self.made: dict[AnyChange, AnyChange] = {}
        self.done: set[AnyChange] = set()
        self.unfinished: set[AnyChange] = set()
        self.failures: list[CloudError] = []
        self.running: dict[Future[Sequence[Resource | None]], tuple[Sequence[AnyChange], bool]] = {}
        self.threads = ThreadPoolExecutor(MAX_THREADS)

    def to_the_end(self) -> Outcome:
        try:
            self._start_what_is_ready()
            while self.running:
                for future in wait(self.running, timeout=1, return_when=FIRST_COMPLETED).done:
                    self._collect(future)
                self._start_what_is_ready()
                self._tell_progress()
        except BaseException:
            self.cloud.runtime.deadline.cancel()
            raise
        finally:
            self.threads.shutdown(wait=False, cancel_futures=True)
        made = [change for change in self.changes if change in self.made]
        pending = [self.made[change] for change in made if change in self.unfinished]
        return Outcome([self.made[change] for change in made], pending, self.failures)

    def _start_what_is_ready(self) -> None:
        ready = [change for change, needs in self.waiting.items() if needs <= self.done]
        for change in ready:
            del self.waiting[change]
        ready = [change for change in ready if self._can_be_filled(change)]
        for batch in self._batches(ready):
            self._submit(partial(self._write, [self._filled(change) for change in batch]), batch, is_write=True)

    def _can_be_filled(self, change: AnyChange) -> bool:
        """Return whether every placeholder in the change has a value. Otherwise record the change as failed."""
        unfilled = self._filled(change).placeholders_used
        if unfilled:
            cause = f"could not {change.action} it, because the cloud did not report {min(unfilled)}"
            self.failures.append(CloudError(About(change.resource), cause, "Run again"))
        return not unfilled

    def _filled(self, change: AnyChange) -> AnyChange:
        """Return the change with real values for its placeholders. Those that it provides itself are left empty."""
        own = dict.fromkeys(change.provides.values(), "")
        before, after = placeholders.filled((change.before, change.after), ChainMap(own, self.answers))
        return Change(before, after, change.reason)

    def _batches(self, ready: Sequence[AnyChange]) -> Iterator[Sequence[AnyChange]]:
        alike: dict[tuple[type[Resource], Hashable], list[AnyChange]] = defaultdict(list)
        for change in ready:
            adapter = self.cloud.adapters[type(change.resource)]
            if change.action is Action.CREATE and adapter.batch_size > 1:
                alike[adapter.kind, adapter.batch_key(self._filled(change).resource)].append(change)
            else:
                yield [change]
        for (kind, _key), changes in alike.items():
            size = self.cloud.adapters[kind].batch_size
            yield from (changes[start : start + size] for start in range(0, len(changes), size))

    def _submit(
        self, work: Callable[[], Sequence[Resource | None]], changes: Sequence[AnyChange], is_write: bool
    ) -> None:
        self.running[self.threads.submit(work)] = (changes, is_write)

    def _write(self, batch: Sequence[AnyChange]) -> Sequence[Resource | None]:
        first = batch[0]
        adapter = self.cloud.adapters[type(first.resource)]
        if first.action is Action.CREATE:
            return adapter.create_many([change.resource for change in batch])
        if first.action is Action.UPDATE:
            return [adapter.update(first.before, first.after)]
        if first.resource.status is not Status.DELETING:
            adapter.delete(first.before)
        return [None]

    def _finish(self, change: AnyChange) -> Sequence[Resource | None]:
        adapter = self.cloud.adapters[type(change.resource)]
        if change.after is None:
            adapter.wait_deleted(change.before)
            return [None]
        ready = adapter.wait_ready(raise_if_failed(change.after))
        return [adapter.with_written_fields(ready, change.after)]

    def _collect(self, future: Future[Sequence[Resource | None]]) -> None:
        changes, is_write = self.running.pop(future)
        try:
            results = future.result()
        except CloudError as error:
            self.failures.append(_attributed(error, changes) if is_write else error)
            return
        for change, result in zip(changes, results, strict=True):
            # Under the name that the plan gave it, also where the cloud keeps none.
            named = replace(result, name=change.resource.name) if result else None
            made = self.made[change] = replace(self._filled(change), after=named)
            goes_on = is_write and self._goes_on(made)
            (self.unfinished.add if goes_on else self.unfinished.discard)(change)
            if goes_on and change in self.awaited:
                self._submit(partial(self._finish, made), [change], is_write=False)
                continue
            for name, value in change.provides.items():
                if self.provided_by[value] is change:
                    self.answers[value] = getattr(result, name)
            self.done.add(change)

    def _goes_on(self, made: AnyChange) -> bool:
        if made.after is None:
            return self.cloud.adapters[type(made.resource)].deletes_slowly
        return made.after.status in (Status.BUSY, Status.ERROR)

    def _tell_progress(self) -> None:
        total = Counter(map(_topic, self.changes))
        done = Counter(map(_topic, self.done))
        busy = {_topic(change) for changes, _is_write in self.running.values() for change in changes}
        counts = [f"{topic[0]}: {done[topic]}/{total[topic]} {topic[1]}" for topic in busy if total[topic] > 1]
        if counts:
            self.cloud.runtime.progress.say("counts", ", ".join(sorted(counts)))


def _topic(change: AnyChange) -> tuple[str, str]:
    resource = change.resource
    group = resource.mark.group if resource.mark and resource.kind == "server" else ""
    return group or f"{resource.kind.replace('_', ' ')}s", _DONE[change.action]


def _attributed(error: CloudError, changes: Sequence[AnyChange]) -> CloudError:
    """Return the error of a failed write, with the name of the resource in front unless it has that already."""
    first = changes[0].resource
    if error.resource is not None and _is_same(error.resource, first):
        return error
    subject = str(About(first, with_id=placeholders.known(first.id) is not None))
    if len(changes) > 1:
        subject += f" and {len(changes) - 1} more"
    return CloudError(subject, f"could not {changes[0].action} it: {error.subject}: {error.cause}", error.remedy)


def _is_same(found: Resource, planned: Resource) -> bool:
    """A resource that is being created has no id in the plan, so its name counts too."""
    return found.kind == planned.kind and (found.id == planned.id or found.name == planned.name)
