"""Rate limits over sliding windows."""

import math
from collections import deque

from .protocol import Refusal


class RateLimiter:
    def __init__(self, settings):
        self._settings = settings
        self._hour, self._minute, self._key_lists = deque(), deque(), deque()

    def admit(self, now, *, lists_keys):
        """Count one request, or refuse it. A refused one does not count."""
        settings, minute = self._settings, self._settings.minute_seconds
        if not settings.rate_limits:
            return
        windows = [
            (self._hour, settings.requests_per_hour, 60 * minute),
            (self._minute, settings.requests_per_minute, minute),
        ]
        if lists_keys:
            windows.append((self._key_lists, settings.key_lists_per_minute, minute))
        for times, limit, length in windows:
            while times and times[0] <= now - length:
                times.popleft()
            if len(times) >= limit:
                wait = math.ceil((times[0] if times else now) + length - now)
                raise Refusal(status=429, retry_after=None if times is self._hour else wait)
        for times, _limit, _length in windows:
            times.append(now)

    def headers(self, now):
        """These describe the hour alone, even when the minute is what ran out."""
        limit, oldest = self._settings.requests_per_hour, self._hour[0] if self._hour else now
        return {
            "ratelimit-limit": str(limit),
            "ratelimit-remaining": str(max(limit - len(self._hour), 0)),
            "ratelimit-reset": str(math.ceil(oldest + 60 * self._settings.minute_seconds)),
        }
