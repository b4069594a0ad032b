"""Watch one account. One connection waits for new mail; the other files it and polls for drags."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from mailagent.auth.errors import is_resolved_by_login
from mailagent.backends.pollable_event import PollableEvent
from mailagent.backends.registry import open_mailbox
from mailagent.daemon.admission import AdmissionController
from mailagent.daemon.backoff import Backoff
from mailagent.daemon.threads import compute_stall_seconds
from mailagent.errors import StoppedError
from mailagent.services.connection import MailboxConnection
from mailagent.services.context import AccountContext
from mailagent.services.cycle import run_cycle
from mailagent.services.filing.new_mail import file_new_mail, get_seconds_until_due
from mailagent.services.maintenance.config_warnings import log_keyword_warnings
from mailagent.services.maintenance.corruption import quarantine_if_corrupt
from mailagent.services.maintenance.health import record_error
from mailagent.services.progress import ProgressMonitor
from mailagent.services.sync.mailbox import sync_inbox
from mailagent.services.training.worker_pool import WorkerPool
from mailagent.store.properties import LAST_SEQUENCE

log = logging.getLogger(__name__)

IDLE_TASK = "watching"
IDLE_TIMEOUT_SECONDS = 60
"""Servers and routers drop an idle connection long before the 29 minutes of RFC 2177."""
DEBOUNCE_SECONDS = 0.15
"""The filters of a mail client react to the same event, and two concurrent moves would create a duplicate."""
LOGIN_POLL_SECONDS = 1
FOLLOW_UP_POLL_SECONDS = 5
"""The poll interval after new labels. If that poll finds no more, the background jobs start."""


class Watcher:
    def __init__(
        self,
        context: AccountContext,
        workers: WorkerPool,
        admission: AdmissionController,
        trigger_jobs: Callable[[AccountContext], None],
        on_error: Callable[[Watcher, Exception, float], None],
        poll_phase: float = 0.0,
    ) -> None:
        """`poll_phase` is the fraction of `poll_seconds` by which the polls are offset from those of other accounts."""
        self.context = context
        self.account_name = context.account.name
        self.task = "starting"
        self.last_error: Exception | None = None
        self.has_succeeded = False
        self._workers = workers
        self._admission = admission
        self._trigger_jobs = trigger_jobs
        self._on_error = on_error
        self._stop_event = PollableEvent()
        self._wake_event = threading.Event()
        self._connected_event = threading.Event()
        self._busy_since: float | None = None
        self._poll_origin = time.monotonic() + poll_phase * context.account.poll_seconds
        self._next_poll_at = 0.0
        self._label_sequence = 0
        self._has_pending_jobs = True
        self.threads = [
            threading.Thread(target=target, name=f"{context.account.name} {target.__name__}", daemon=True)
            for target in (self._run_work_loop, self._run_idle_loop)
        ]

    @property
    def is_connected(self) -> bool:
        return self._connected_event.is_set()

    def get_stall_seconds(self) -> float:
        """Return the seconds since the last progress. Waiting for mail or for a retry counts as 0."""
        return compute_stall_seconds(self.threads, self._busy_since)

    def start(self) -> None:
        log_keyword_warnings(self.context.account)
        for thread in self.threads:
            thread.start()

    def stop(self) -> None:
        self._stop_event.set()
        self._wake_event.set()

    def _run_work_loop(self) -> None:
        backoff = Backoff()
        monitor = ProgressMonitor(self._record_progress, self._stop_event)
        with closing(MailboxConnection(self.context, monitor)) as connection, suppress(StoppedError):
            while not self._stop_event.is_set():
                self._busy_since = time.monotonic()
                try:
                    with self._admission.admit_thread(self._stop_event), quarantine_if_corrupt(self.context):
                        timeout_seconds = self._run_iteration(connection)
                        self._record_success()
                except StoppedError:
                    raise
                except Exception as error:
                    connection.close()
                    self._handle_error(error, backoff.compute_delay(error))
                    continue
                backoff.reset()
                self.task, self._busy_since = IDLE_TASK, None
                if self._wake_event.wait(timeout_seconds):
                    self._stop_event.wait(DEBOUNCE_SECONDS)

    def _run_iteration(self, connection: MailboxConnection) -> float:
        """Run a full cycle if a poll is due, else only file new mail. Return the seconds until the next iteration."""
        self._wake_event.clear()
        if time.monotonic() >= self._next_poll_at:
            results = run_cycle(connection, self._workers, self._schedule_next_poll)
        else:
            with connection.lock() as session:
                sync_inbox(session)
            results = file_new_mail(connection)
        for result in results:
            if self.context.dry_run and result.decision.filed:
                name, folder = self.account_name, result.decision.folder
                log.info("%s: would file message %d into %r", name, result.row_id, folder)
        return min(self._next_poll_at - time.monotonic(), get_seconds_until_due(self.context) or float("inf"))

    def _schedule_next_poll(self) -> None:
        """Start the background jobs once a poll finds no new labels, which also come from commands and the page."""
        interval, sequence = self.context.account.poll_seconds, self.context.store.get_property(LAST_SEQUENCE)
        delay_seconds = interval - (time.monotonic() - self._poll_origin) % interval
        if self._label_sequence != sequence:
            self._label_sequence, self._has_pending_jobs = sequence, True
            delay_seconds = min(interval, FOLLOW_UP_POLL_SECONDS)
        elif self._has_pending_jobs:
            self._has_pending_jobs = False
            self._trigger_jobs(self.context)
        self._next_poll_at = time.monotonic() + delay_seconds

    def _record_success(self) -> None:
        if not self._connected_event.is_set():
            record_error(self.context.store, None)
            log.info("%s: watching", self.account_name)
            self.last_error, self.has_succeeded = None, True
            self._connected_event.set()

    def _handle_error(self, error: Exception, retry_seconds: float) -> None:
        self._connected_event.clear()
        record_error(self.context.store, error)
        # Force a full cycle, which recovers pending moves first.
        self._next_poll_at = 0.0
        self.last_error, self.task, self._busy_since = error, "waiting to try again", None
        self._on_error(self, error, retry_seconds)
        deadline = time.monotonic() + retry_seconds
        while (remaining_seconds := deadline - time.monotonic()) > 0 and not is_resolved_by_login(error):
            if self._stop_event.wait(min(remaining_seconds, LOGIN_POLL_SECONDS)):
                break

    def _record_progress(self, task: str, done_count: int, total_count: int) -> None:
        self.task = f"{task} ({done_count} of {total_count})" if total_count else task
        self._busy_since = time.monotonic()

    def _run_idle_loop(self) -> None:
        backoff = Backoff()
        with closing(open_mailbox(self.context.account)) as connection:
            while not self._stop_event.is_set():
                # While the other connection fails, this one would only add failed logins.
                if not self._connected_event.wait(0.5):
                    continue
                started_at = time.monotonic()
                try:
                    if connection.wait_for_change(IDLE_TIMEOUT_SECONDS, self._stop_event):
                        self._wake_event.set()
                except Exception as error:
                    log.debug("%s: waiting for mail failed: %s", self.account_name, error)
                    connection.close()
                    self._wake_event.set()
                    self._stop_event.wait(backoff.compute_delay(error))
                else:
                    if time.monotonic() - started_at > 1:
                        backoff.reset()
