"""The daemon releases idle models, and loads them again for new mail."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing

import pytest

from mailagent.config import Config
from mailagent.daemon import model_limiter, scheduler
from mailagent.daemon.daemon import Daemon
from mailagent.errors import StoppedError
from mailagent.services.context import open_account
from mailagent.services.training.jobs import train_account
from mailagent.services.training.worker_pool import WorkerPool
from tests.support.waiting import wait_until


@pytest.fixture
def harness(make_account, make_harness):
    return make_harness(make_account("maildir")).train(each=20)


def test_polls_do_not_load_a_released_model_and_new_mail_does(harness, monkeypatch):
    monkeypatch.setattr(model_limiter, "IDLE_MODEL_SECONDS", 0.2)
    monkeypatch.setattr(scheduler, "RELEASE_INTERVAL_SECONDS", 0.05)
    harness.configure(poll_seconds=0.02)

    with Daemon(harness.config) as daemon:
        models = daemon.contexts[0].models
        for kind in ("Work", "Travel"):
            raw = harness.mail_client.deliver(harness.make_confident_message(kind))
            wait_until(lambda raw=raw, kind=kind: harness.find_folders(raw) == [kind])
            wait_until(lambda: models.get_idle_seconds() is None)


@pytest.fixture
def limited_models(harness, monkeypatch):
    """The ModelManager of four accounts, of which two may be loaded."""
    monkeypatch.setattr(model_limiter, "MAX_MODEL_COUNT", 2)
    monkeypatch.setattr(model_limiter, "MIN_IDLE_MODEL_SECONDS", 0)
    limiter = model_limiter.ModelLimiter(lambda: None)
    with ExitStack() as stack:
        account, state_directory = harness.context.account, harness.config.state_dir
        contexts = [stack.enter_context(closing(open_account(account, state_directory))) for _ in range(4)]
        for context in contexts:
            limiter.add_account(context)
        yield [context.models for context in contexts]


def list_loaded_indexes(managers):
    return [index for index, models in enumerate(managers) if models.get_idle_seconds() is not None]


def test_loading_a_model_evicts_the_least_recently_used_one(limited_models):
    for index in (0, 1, 2, 1, 3):
        limited_models[index].refresh()

    assert list_loaded_indexes(limited_models) == [1, 3]


def test_a_load_waits_while_the_other_models_are_in_use(limited_models):
    with ThreadPoolExecutor() as executor, limited_models[0].lock_classifier():
        with limited_models[1].lock_classifier():
            future = executor.submit(limited_models[2].refresh)
            assert not wait([future], 0.3).done
        future.result(30)

        assert list_loaded_indexes(limited_models) == [0, 2]


def test_a_load_exceeds_the_limit_after_the_timeout(limited_models, monkeypatch):
    monkeypatch.setattr(model_limiter, "MAX_WAIT_SECONDS", 0.05)
    with ThreadPoolExecutor() as executor, limited_models[0].lock_classifier(), limited_models[1].lock_classifier():
        executor.submit(limited_models[2].refresh).result(30)

    assert list_loaded_indexes(limited_models) == [0, 1, 2]


def test_a_first_training_waits_while_every_training_slot_is_taken(make_account, make_harness):
    harness, workers = make_harness(make_account("maildir")).fill_folders(each=2), WorkerPool(1)

    def stop_if_waiting(task, *_):
        assert task != "Learning"
        if task.startswith("Waiting"):
            raise StoppedError

    with (
        workers.reserve_training(pytest.fail),
        workers.reserve_training(pytest.fail),
        harness.connect(stop_if_waiting) as connection,
        pytest.raises(StoppedError),
    ):
        train_account(connection, workers)


def test_the_polls_of_accounts_are_spread_over_the_interval(tmp_path):
    accounts = {name: {"maildir": name, "poll_seconds": 4000} for name in "abcd"}
    daemon = Daemon(Config.parse({"state_dir": tmp_path, "accounts": accounts}))
    for watcher in daemon.watchers:
        with closing(watcher.context):
            watcher._has_pending_jobs = False
            watcher._schedule_next_poll()
    delays = [round(watcher._next_poll_at - time.monotonic(), -3) for watcher in daemon.watchers]
    assert delays == [4000, 1000, 2000, 3000]


def test_the_open_file_limit_is_raised_to_the_hard_limit():
    script = (
        "from mailagent.daemon.resources import configure_process, resource\n"
        "resource.setrlimit(resource.RLIMIT_NOFILE, (64, 256))\n"
        "configure_process()\n"
        "print(*resource.getrlimit(resource.RLIMIT_NOFILE))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["256", "256"]
