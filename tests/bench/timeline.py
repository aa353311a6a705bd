"""Where a run's time went, as the proxy saw it."""

import re

IDS = re.compile(r"/(?:[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{32})")


def timeline(requests, began):
    """A line for each kind of request: when the first and the last were sent."""
    times_by_kind = {}
    for request in requests:
        kind = f"{request.method} {request.service} {IDS.sub('/*', request.path)}"
        times_by_kind.setdefault(kind, []).append(request.time - began)
    for kind, times in times_by_kind.items():
        yield f"{times[0]:6.1f} {times[-1]:6.1f} {len(times):4} x {kind}"
