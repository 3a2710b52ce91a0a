"""Rates and delays."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterable

WINDOW_S = 10


class Meter:
    """Counts something, such as bytes, and gives its recent rate. Threads may share it."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._seconds: deque[list[int]] = deque(maxlen=WINDOW_S + 1)
        self._lock = threading.Lock()

    def add(self, amount: int) -> None:
        with self._lock:
            second = int(time.monotonic() - self._started)
            if not self._seconds or self._seconds[-1][0] != second:
                self._seconds.append([second, 0])
            self._seconds[-1][1] += amount

    @property
    def per_second(self) -> float:
        with self._lock:
            now = time.monotonic() - self._started
            since = max(0, int(now) - WINDOW_S)
            return round(sum(amount for second, amount in self._seconds if second >= since) / max(now - since, 1), 2)


def percentiles_ms(delays_s: Iterable[float]) -> dict[str, float | None]:
    """By nearest rank. None where there are no delays, or where that rank's is infinite."""
    ordered = sorted(delays_s) or [math.inf]
    ranked = {f"p{share}_ms": ordered[math.ceil(share * len(ordered) / 100) - 1] for share in (50, 99)}
    return {name: round(1000 * delay, 1) if math.isfinite(delay) else None for name, delay in ranked.items()}
