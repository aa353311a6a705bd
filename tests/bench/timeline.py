"""Where a run's time went, as the proxy saw it."""

import re

IDS = re.compile(r"/(?:[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{32})")


def timeline(requests, began):
    """A line for each kind of request: when the first and the last were sent. A login begins a new task."""
    tasks = []
    for request in requests:
        if request.is_login or not tasks:
            tasks.append({})
        kind = f"{request.method} {request.service} {IDS.sub('/*', request.path)}"
        tasks[-1].setdefault(kind, []).append(request.time - began)
    for task in tasks:
        yield ""
        for kind, times in task.items():
            yield f"{times[0]:6.1f} {times[-1]:6.1f} {len(times):4} x {kind}"
