"""At most so many requests for each key in each minute of the clock."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from storage.redis_store import RedisStore

_WINDOW_SECONDS = 60
# A process takes this share of the limit from Redis at a time, so few requests wait for Redis.
_SHARE_AT_A_TIME = 0.01


@dataclass(slots=True)
class _Allowance:
    taken: int = 0  # by all processes, as far as this one knows
    left: int = 0  # of what this one took


class RateLimit:
    """For one thread. Without Redis, each process counts for itself."""

    def __init__(self, per_minute: int, redis: "RedisStore | None") -> None:
        self.per_minute, self._redis = per_minute, redis
        self._portion = max(int(per_minute * _SHARE_AT_A_TIME), 1)
        self._window = 0
        self._allowances: dict[str, _Allowance] = {}

    def seconds_to_wait(self, key: str) -> int:
        """0 lets the request in, and counts it."""
        window, elapsed = divmod(int(time.time()), _WINDOW_SECONDS)
        if window != self._window:
            self._window, self._allowances = window, {}
        allowance = self._allowances.get(key) or self._allowances.setdefault(key, _Allowance())
        if not allowance.left and allowance.taken < self.per_minute:
            self._take_portion(key, allowance)
        if not allowance.left:
            return _WINDOW_SECONDS - elapsed
        allowance.left -= 1
        return 0

    def _take_portion(self, key: str, allowance: _Allowance) -> None:
        portion, name = self._portion, f"{key}:{self._window}"
        shared = self._redis.count(name, portion, 2 * _WINDOW_SECONDS) if self._redis else None
        allowance.taken = max(shared or 0, allowance.taken + portion)  # Redis may have forgotten
        allowance.left = max(portion - max(allowance.taken - self.per_minute, 0), 0)
