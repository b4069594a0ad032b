import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mailagent.daemon import admission
from mailagent.daemon.admission import MAX_ACTIVE_COUNT, AdmissionController
from mailagent.errors import StoppedError
from tests.support.waiting import wait_until

THREAD_COUNT = MAX_ACTIVE_COUNT + 3


class BlockedWork:
    """THREAD_COUNT threads that request admission, and then block until `finish_event` is set."""

    def __init__(self, executor, sample_contention):
        self.admitted_indexes, self.sample_count = [], 0
        self.finish_event, self.stop_event = threading.Event(), threading.Event()
        self._sample_contention, self._controller = sample_contention, AdmissionController(self._count_sample)
        self.futures = [executor.submit(self._run_thread, index) for index in range(THREAD_COUNT)]

    def wait_for_queue(self):
        wait_until(lambda: self.sample_count > THREAD_COUNT and len(self.admitted_indexes) >= MAX_ACTIVE_COUNT)

    def _count_sample(self, clock_ids):
        self.sample_count += 1
        self.stop_event.wait(0.005)
        return self._sample_contention(clock_ids)

    def _run_thread(self, index):
        with self._controller.admit_thread(self.stop_event):
            self.admitted_indexes.append(index)
            self.finish_event.wait()


@pytest.fixture
def start_work(monkeypatch):
    started = []

    def create_work(sample_contention=lambda _: True, lease_seconds=3600):
        monkeypatch.setattr(admission, "LEASE_SECONDS", lease_seconds)
        started.append(BlockedWork(executor, sample_contention))
        return started[-1]

    with ThreadPoolExecutor(THREAD_COUNT) as executor:
        yield create_work
        for work in started:
            work.finish_event.set()


def test_work_queues_while_the_cpu_is_busy_and_runs_when_a_lease_is_released(start_work):
    work = start_work()
    work.wait_for_queue()
    assert len(work.admitted_indexes) == MAX_ACTIVE_COUNT

    work.finish_event.set()

    assert [future.result(30) for future in work.futures] == [None] * THREAD_COUNT


def test_work_whose_lease_has_expired_does_not_block_other_accounts(start_work):
    work = start_work(lease_seconds=0.05)

    wait_until(lambda: len(work.admitted_indexes) == THREAD_COUNT)

    assert not any(future.done() for future in work.futures)


def test_blocked_work_does_not_block_other_accounts_while_another_thread_uses_the_cpu(start_work, monkeypatch):
    monkeypatch.setattr(admission, "_BUSY_CPU_SHARE", 0)
    work = start_work(admission._sample_contention)

    wait_until(lambda: len(work.admitted_indexes) == THREAD_COUNT)

    assert not any(future.done() for future in work.futures)


def test_running_threads_are_contention_only_while_the_cpu_is_busy(monkeypatch):
    clock_ids = [admission._get_thread_clock_id()] * MAX_ACTIVE_COUNT
    monkeypatch.setattr(admission, "_BUSY_CPU_SHARE", 0)
    wait_until(lambda: admission._sample_contention(clock_ids))

    monkeypatch.setattr(admission, "_BUSY_CPU_SHARE", float("inf"))

    assert not admission._sample_contention(clock_ids)


def test_a_stop_cancels_the_queued_work(start_work):
    work = start_work()
    work.wait_for_queue()

    work.stop_event.set()
    work.finish_event.set()

    stopped_count = sum(isinstance(future.exception(30), StoppedError) for future in work.futures)
    assert stopped_count == THREAD_COUNT - MAX_ACTIVE_COUNT
