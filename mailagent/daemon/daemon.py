"""Run the watchers, the scheduler and the servers of one configuration, and report their health."""

import logging
from collections import Counter
from contextlib import ExitStack

from mailagent.config import Config
from mailagent.daemon.admission import AdmissionController
from mailagent.daemon.health import HealthState
from mailagent.daemon.scheduler import Scheduler
from mailagent.daemon.threads import join_threads
from mailagent.daemon.watcher import IDLE_TASK, Watcher
from mailagent.errors import LoginRefusedError, MailagentError, StoreError
from mailagent.services.context import open_account
from mailagent.services.maintenance.health import describe_error, has_ever_connected, log_error
from mailagent.services.training.worker_pool import WorkerPool

# A server that is not configured is never imported, which keeps the idle daemon small.
lazy from mailagent.daemon.listener.server import Listener, run_listener
lazy from mailagent.daemon.metrics import serve_metrics
lazy from mailagent.web.server import serve_web

log = logging.getLogger(__name__)

STALL_TIMEOUT_SECONDS = 600
"""Longer than every network and lock timeout, so only a permanently blocked thread exceeds it."""
MAX_STATUS_LINE_ACCOUNTS = 3


class Daemon:
    """A context manager that runs the daemon. Use it from one thread, which holds the accounts' daemon locks."""

    def __init__(self, config: Config, dry_run: bool = False, account_name: str | None = None) -> None:
        self.config = config
        accounts = [config.get_account(account_name)] if account_name else config.accounts.values()
        self.contexts = [open_account(account, config.state_dir, dry_run) for account in accounts]
        workers, admission = WorkerPool(config.workers), AdmissionController()
        self._scheduler = Scheduler(workers)
        # If all accounts polled at once, a filing would have to share the interpreter with all of them.
        self.watchers = [
            Watcher(
                context,
                workers,
                admission,
                self._scheduler.trigger_jobs,
                self._handle_error,
                index / len(self.contexts),
            )
            for index, context in enumerate(self.contexts)
        ]
        self.fatal_error: Exception | None = None
        """Set if every account fails at startup, and no failure looks transient."""
        self._active_watchers: list[Watcher] = []
        """The watchers whose daemon lock is held."""
        self._listener: Listener | None = None
        self._locks = ExitStack()
        self._exit_stack = ExitStack()

    def __enter__(self) -> Daemon:
        with ExitStack() as stack:
            stack.enter_context(self._locks)
            # Also the contexts without a daemon lock, because the web server uses them.
            for context in self.contexts:
                stack.callback(context.close)
            lock_errors = [error for watcher in self.watchers if (error := self._acquire_lock(watcher))]
            if not self._active_watchers:
                raise lock_errors[0]
            self._scheduler.start()
            stack.callback(self._scheduler.stop)
            self._start_servers(stack)
            stack.callback(self._stop_watchers)
            for watcher in self.watchers:
                if watcher in self._active_watchers:
                    watcher.start()
                else:
                    log.error("%s: %s; continuing with the other accounts", watcher.account_name, watcher.last_error)
            self._exit_stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()

    def retry_inactive_accounts(self) -> None:
        """Start the accounts that were locked by another process, or whose state directory was unusable."""
        for watcher in self.watchers:
            if watcher not in self._active_watchers and not self._acquire_lock(watcher, timeout_seconds=0):
                if self._listener:
                    self._listener.add_account(watcher.context)
                watcher.start()

    def find_stalled_accounts(self) -> list[str]:
        """Return the accounts with a blocked thread. An outage does not count, because a restart would not fix it."""
        durations = [(watcher.account_name, watcher.get_stall_seconds()) for watcher in self._active_watchers]
        if self._listener:
            durations += self._listener.get_stall_seconds().items()
        return sorted({name for name, seconds in durations if seconds > STALL_TIMEOUT_SECONDS})

    def get_health_states(self) -> dict[str, HealthState]:
        stalled_names = self.find_stalled_accounts()

        def get_state(watcher: Watcher) -> HealthState:
            if watcher.account_name in stalled_names:
                return HealthState.STALLED
            if self._get_error(watcher):
                return HealthState.FAILING
            return HealthState.HEALTHY if watcher.is_connected else HealthState.STARTING

        return {watcher.account_name: get_state(watcher) for watcher in self.watchers}

    def format_status_line(self) -> str:
        """Describe the only account, or count the accounts by state and describe the first failing or busy ones."""
        if len(self.watchers) == 1:
            return self._format_status(self.watchers[0])
        counts = ", ".join(f"{count} {state}" for state, count in Counter(self.get_health_states().values()).items())
        watchers = [watcher for watcher in self.watchers if self._get_error(watcher) or watcher.task != IDLE_TASK]
        watchers.sort(key=lambda watcher: not self._get_error(watcher))
        return "; ".join([f"accounts: {counts}", *map(self._format_status, watchers[:MAX_STATUS_LINE_ACCOUNTS])])

    def _get_error(self, watcher: Watcher) -> Exception | None:
        return watcher.last_error or (self._listener.get_error(watcher.account_name) if self._listener else None)

    def _format_status(self, watcher: Watcher) -> str:
        error = self._get_error(watcher)
        return f"{watcher.account_name}: {describe_error(error) if error else watcher.task}"

    def _acquire_lock(self, watcher: Watcher, timeout_seconds: float = 0.5) -> MailagentError | None:
        """Acquire the daemon lock of `watcher` and schedule its background jobs. Return the error if that fails."""
        try:
            self._locks.enter_context(watcher.context.store.lock_daemon(timeout_seconds))
        except MailagentError as error:
            watcher.last_error = error
            return error
        self._scheduler.add_account(watcher.context)
        self._active_watchers.append(watcher)
        watcher.last_error = None
        return None

    def _start_servers(self, stack: ExitStack) -> None:
        config = self.config
        if config.metrics:
            stack.enter_context(serve_metrics(config.metrics.address, self.watchers, self.get_health_states))
        if config.listener:
            contexts = [watcher.context for watcher in self._active_watchers]
            self._listener = stack.enter_context(run_listener(config.listener, config.accounts.values(), contexts))
        if config.web:
            stack.enter_context(serve_web(config, self.contexts))

    def _handle_error(self, watcher: Watcher, error: Exception, retry_seconds: float) -> None:
        # With a listener the daemon keeps running, so that the mail server gets a temporary failure.
        if not self.config.listener and all(map(_has_fatal_error, self._active_watchers)):
            self.fatal_error = error
        else:
            log_error(error, f"%s: %s; trying again in {retry_seconds:.0f} s", watcher.account_name)

    def _stop_watchers(self) -> None:
        for watcher in self._active_watchers:
            watcher.stop()
        join_threads(thread for watcher in self._active_watchers for thread in watcher.threads)


def _has_fatal_error(watcher: Watcher) -> bool:
    """Return whether `watcher` has failed since startup with an error that a retry is unlikely to resolve."""
    if watcher.has_succeeded or not isinstance(watcher.last_error, MailagentError):
        return False
    if isinstance(watcher.last_error, LoginRefusedError | StoreError):
        return True
    try:
        return not has_ever_connected(watcher.context.store)
    except StoreError:
        return True
