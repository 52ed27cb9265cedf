"""Intermediate results that several fits share, with the time that each fit would take alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple


@dataclass(eq=False)
class Timer:
    """The time of a computation. `dependencies` are the timers of the cached results it read."""

    exclusive_seconds: float = 0.0
    dependencies: set[Timer] = field(default_factory=set)

    @property
    def total_seconds(self) -> float:
        """The time including each dependency once, whichever computation ran it."""
        return sum(timer.exclusive_seconds for timer in (self, *self.dependencies))


class _Entry(NamedTuple):
    key: object
    value: Any
    timer: Timer


class WorkCache:
    """Holds the latest result in each named slot, which bounds its memory. It is not thread-safe.

    It is disabled except inside `enable`, so a single fit retains nothing.
    """

    def __init__(self) -> None:
        self.is_enabled = False
        self._entries: dict[str, _Entry] = {}
        self._running_timers: list[Timer] = []

    @contextmanager
    def enable(self) -> Iterator[None]:
        """Cache results until the context exits, and then drop them."""
        self.is_enabled = True
        try:
            yield
        finally:
            self.is_enabled = False
            self._entries.clear()

    @contextmanager
    def measure_time(self, timer: Timer) -> Iterator[None]:
        """Add the elapsed time, and the cached results read in the context, to `timer`."""
        self._running_timers.append(timer)
        start_time = perf_counter()
        try:
            yield
        finally:
            elapsed = perf_counter() - start_time
            self._running_timers.pop()
            timer.exclusive_seconds += elapsed
            if self._running_timers:
                self._running_timers[-1].exclusive_seconds -= elapsed
            self._record_dependency(timer)

    def get_or_compute[T](
        self,
        slot: str,
        key: object,
        compute: Callable[[], T],
        is_usable: Callable[[T], bool] = lambda _: True,
    ) -> T:
        """Return the value in `slot` if it has `key` and `is_usable`, or else cache `compute()`."""
        if not self.is_enabled:
            return compute()
        entry = self._entries.pop(slot, None)
        if entry and entry.key == key and is_usable(entry.value):
            self._record_dependency(entry.timer)
        else:
            del entry  # Otherwise two values would be in memory at once.
            timer = Timer()
            with self.measure_time(timer):
                entry = _Entry(key=key, value=compute(), timer=timer)
        self._entries[slot] = entry
        value: T = entry.value
        return value

    def _record_dependency(self, timer: Timer) -> None:
        if self._running_timers:
            self._running_timers[-1].dependencies |= {timer, *timer.dependencies}
