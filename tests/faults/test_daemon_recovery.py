"""The daemon recovers from outages, clock jumps and failed workers."""

import os
import signal
import time
from pathlib import Path

import pytest

from mailagent.backends.imap import session
from mailagent.daemon import watcher
from mailagent.daemon.backoff import Backoff
from mailagent.daemon.daemon import Daemon
from mailagent.errors import LoginRefusedError, MailboxError
from mailagent.services import classification
from mailagent.services.reports.status import get_account_status
from mailagent.services.training.worker_pool import WorkerError, WorkerPool
from tests.support.processes import list_worker_pids
from tests.support.proxy import refuse
from tests.support.waiting import wait_until

on_maildir = pytest.mark.parametrize("account", ["maildir"], indirect=True)


@pytest.fixture
def proxied_harness(make_account, proxied, make_harness):
    """The poll interval is so long that only IDLE can find new mail."""
    return make_harness(proxied(make_account()), poll_seconds=3600).train(each=12)


def assert_still_files(harness):
    raw = harness.mail_client.deliver(harness.make_confident_message("Work"))
    wait_until(lambda: harness.find_folders(raw) == ["Work"])


def test_filing_resumes_after_a_server_restart(make_account, make_harness):
    harness = make_harness(make_account("dovecot", "# a server of its own"), poll_seconds=3600).train(each=12)
    with Daemon(harness.config):
        assert_still_files(harness)
        harness.account.server.stop()
        wait_until(lambda: not get_account_status(harness.context).is_healthy)

        harness.account.server.start()
        assert_still_files(harness)
        wait_until(lambda: get_account_status(harness.context).is_healthy)


def test_an_unresponsive_idle_times_out_and_new_mail_is_filed(proxied_harness, monkeypatch):
    monkeypatch.setattr(watcher, "IDLE_TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(session, "RESPONSE_TIMEOUT_SECONDS", 2)
    with Daemon(proxied_harness.config):
        wait_until(lambda: proxied_harness.account.proxy.find_commands("IDLE"))
        proxied_harness.account.proxy.freeze()
        assert_still_files(proxied_harness)


def test_mail_that_arrives_during_a_suspend_is_filed(proxied_harness):
    with proxied_harness.run_daemon() as process:
        wait_until(lambda: proxied_harness.account.proxy.find_commands("IDLE"))
        process.send_signal(signal.SIGSTOP)
        proxied_harness.account.proxy.drop()
        raw = proxied_harness.mail_client.deliver(proxied_harness.make_confident_message("Work"))

        process.send_signal(signal.SIGCONT)
        wait_until(lambda: proxied_harness.find_folders(raw) == ["Work"])


def test_an_outage_causes_no_busy_loop(proxied_harness):
    proxy = proxied_harness.account.proxy
    with Daemon(proxied_harness.config):
        wait_until(lambda: proxy.find_commands("IDLE"))
        proxy.greeting = "* BYE too busy"
        proxy.reset()
        proxy.drop()
        wait_until(lambda: proxy.connection_count)
        time.sleep(3)
        assert proxy.connection_count <= 8


def test_a_refused_login_is_not_retried_immediately(proxied_harness):
    proxy = proxied_harness.account.proxy
    with Daemon(proxied_harness.config) as daemon:
        wait_until(lambda: proxy.find_commands("IDLE"))
        refusals = proxy.on("LOGIN|AUTHENTICATE", refuse("NO [AUTHENTICATIONFAILED] Authentication failed."))
        proxy.drop()
        wait_until(lambda: not get_account_status(proxied_harness.context).is_healthy)
        time.sleep(2)
        assert refusals.match_count <= 2
        assert daemon.fatal_error is None


def test_backoff_doubles_up_to_a_limit_and_obeys_retry_after():
    outage, login = Backoff(), Backoff()
    delays = [outage.compute_delay(MailboxError("down")) for _ in range(12)]
    assert delays[0] < 1 < delays[2] < delays[4] < delays[6] < 120 <= delays[-1] <= 150
    assert sum(login.compute_delay(LoginRefusedError("no")) for _ in range(4)) > 3600
    assert Backoff().compute_delay(MailboxError("throttled", retry_after=900)) == 900


@on_maildir
@pytest.mark.parametrize("jump", [-3e7, 3e7])
def test_a_clock_jump_delays_no_mail_and_changes_no_label(harness, jump):
    harness.train(each=12).configure(delay_seconds=60)
    labels = harness.get_labels()
    raw = harness.mail_client.deliver(harness.make_confident_message("Work"))
    harness.run()

    harness.clock_offset_seconds = jump
    harness.run()

    assert (harness.find_folders(raw), harness.get_labels()) == (["Work"], labels)


@on_maildir
def test_a_classification_error_blocks_no_other_message(harness, monkeypatch):
    harness.train(each=12)
    failing, succeeding = (
        harness.mail_client.deliver(harness.make_confident_message(kind)) for kind in ("Travel", "Work")
    )
    apply_policy = classification.apply_policy

    def fail_on_travel(prediction, *arguments):
        if prediction.decision.folder == "Travel":
            raise ZeroDivisionError
        return apply_policy(prediction, *arguments)

    monkeypatch.setattr(classification, "apply_policy", fail_on_travel)
    harness.run()

    assert (harness.find_folders(failing), harness.find_folders(succeeding)) == (["INBOX"], ["Work"])


def test_a_worker_crash_fails_only_its_job():
    workers = WorkerPool(1)
    with pytest.raises(WorkerError):
        workers.run("os:_exit", 1, lambda: None)
    assert workers.run("builtins:abs", -3, lambda: None) == 3


@on_maildir
def test_a_killed_worker_is_replaced_and_sigterm_ends_an_evolution(harness):
    harness.fill_folders(each=12)
    with harness.run_daemon() as process:
        (worker,) = wait_until(lambda: list_worker_pids(process.pid))
        os.kill(worker, signal.SIGKILL)
        # Until then, the next worker found could be one of the first training.
        wait_until(lambda: "watching" in harness.log, 90)

        harness.mail_client.create_folder("Choir")
        for _ in range(5):
            harness.deliver("Choir", "Choir")
        harness.configure(poll_seconds=0.2)
        process.send_signal(signal.SIGHUP)
        (worker,) = wait_until(lambda: list_worker_pids(process.pid))
        # An evolution that would never end by itself.
        os.kill(worker, signal.SIGSTOP)

    assert not Path(f"/proc/{worker}").exists()
    harness.run()
    assert harness.get_generations()["Choir"] == 1
