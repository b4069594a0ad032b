"""Admission control for the accounts' threads.

A thread that waits for the GIL wakes every 5 ms. So if all accounts work at once, the CPU time grows with the square
of their number, and none finishes early.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import ne
from typing import NamedTuple

from mailagent.errors import StoppedError

MAX_ACTIVE_COUNT = 4
LEASE_SECONDS = 2
"""Work that takes longer, such as training, no longer counts as active."""
SAMPLE_SECONDS = 0.02
_BUSY_CPU_SHARE = 0.2


def _get_thread_clock_id() -> int:
    """Return the id of the calling thread's CPU clock. macOS has only that of the process."""
    if hasattr(time, "pthread_getcpuclockid"):
        return time.pthread_getcpuclockid(threading.get_ident())
    return time.CLOCK_PROCESS_CPUTIME_ID


def _read_clock(clock_id: int) -> int | None:
    """Return the nanoseconds of `clock_id`, or None if its thread has ended."""
    try:
        return time.clock_gettime_ns(clock_id)
    except OSError:
        return None


def _sample_contention(clock_ids: Sequence[int]) -> bool:
    """Return whether the CPU is busy for SAMPLE_SECONDS, and MAX_ACTIVE_COUNT threads of `clock_ids` compete for it.

    The clock of a thread that waits for the GIL advances, and that of one that waits for a server does not.
    """
    initial_cpu_seconds, initial_times = time.process_time(), list(map(_read_clock, clock_ids))
    time.sleep(SAMPLE_SECONDS)
    cpu_share = (time.process_time() - initial_cpu_seconds) / SAMPLE_SECONDS
    running_count = sum(map(ne, initial_times, map(_read_clock, clock_ids), strict=True))
    return cpu_share >= _BUSY_CPU_SHARE and running_count >= MAX_ACTIVE_COUNT


class _Lease(NamedTuple):
    deadline: float
    clock_id: int


class AdmissionController:
    """Queues new work while MAX_ACTIVE_COUNT threads use the CPU. Work that waits for a server delays no other."""

    def __init__(self, sample_contention: Callable[[Sequence[int]], bool] = _sample_contention) -> None:
        self._sample_contention = sample_contention
        self._queue_lock = threading.Lock()
        self._leases: dict[int, _Lease] = {}
        """By thread id."""

    @contextmanager
    def admit_thread(self, stop_event: threading.Event) -> Iterator[None]:
        """Wait for a lease, and hold it during the block. Raise StoppedError if `stop_event` is set first."""
        with self._queue_lock:
            while len(clock_ids := self._list_active_clock_ids()) >= MAX_ACTIVE_COUNT and not stop_event.is_set():
                if not self._sample_contention(clock_ids):
                    break
            if stop_event.is_set():
                raise StoppedError
            self._leases[threading.get_ident()] = _Lease(time.monotonic() + LEASE_SECONDS, _get_thread_clock_id())
        try:
            yield
        finally:
            del self._leases[threading.get_ident()]

    def _list_active_clock_ids(self) -> list[int]:
        now = time.monotonic()
        return [lease.clock_id for lease in self._leases.copy().values() if lease.deadline > now]
