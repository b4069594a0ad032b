import os
import shutil
import tempfile
from contextlib import ExitStack, closing
from functools import cache, partial

import pytest

from mailagent.backends.registry import open_mailbox
from tests.support.accounts import create_account
from tests.support.dovecot import Dovecot, MailServer
from tests.support.proxy import Proxy

MEMORY_DIRECTORY = "/dev/shm"
MIN_MEMORY_DIRECTORY_BYTES = 4 << 30

# As in the entry point, which in-process tests bypass. Additional BLAS and OpenMP threads would only busy-wait.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    """Keep temporary files in memory if there is room, because databases, Maildirs and Cyrus call fsync often."""
    status = os.statvfs(MEMORY_DIRECTORY) if os.access(MEMORY_DIRECTORY, os.W_OK) else None
    if not status or status.f_bavail * status.f_frsize < MIN_MEMORY_DIRECTORY_BYTES:
        return
    MailServer.parent_directory = MEMORY_DIRECTORY
    # Some tests run scripts from tmp_path. Workers inherit `basetemp`, and --basetemp keeps the files for debugging.
    if not config.option.basetemp and not status.f_flag & os.ST_NOEXEC:
        config.option.basetemp = tempfile.mkdtemp(prefix="pytest-", dir=MEMORY_DIRECTORY)
        config.add_cleanup(partial(shutil.rmtree, config.option.basetemp, ignore_errors=True))


@pytest.fixture(scope="session")
def get_server():
    """get_server(type, *settings): a server that starts on first use, and that tests with the same settings share."""
    with ExitStack() as servers:
        yield cache(lambda server_type, *settings: servers.enter_context(server_type(*settings)))


@pytest.fixture(scope="session")
def dovecot(get_server):
    return partial(get_server, Dovecot)


@pytest.fixture
def make_account(get_server, tmp_path_factory):
    """make_account(kind, *extra server settings): an account with an empty INBOX, Sent and Trash."""
    with ExitStack() as cleanup:

        def create_test_account(kind="dovecot", *settings):
            account = create_account(
                kind, tmp_path_factory.mktemp("account"), lambda *variant: get_server(*variant, *settings)
            )
            cleanup.callback(account.mail_client.close)
            return account

        yield create_test_account


@pytest.fixture(params=["maildir", "dovecot"])
def account(request, make_account):
    """For other kinds: @pytest.mark.parametrize("account", KINDS, indirect=True)."""
    return make_account(request.param)


@pytest.fixture
def make_harness(tmp_path_factory):
    """make_harness(account, **settings): an untrained AccountHarness."""
    from tests.support.account_harness import AccountHarness

    with ExitStack() as cleanup:

        def create_harness(account, **settings):
            harness = AccountHarness(account, tmp_path_factory.mktemp("harness"), **settings)
            cleanup.callback(harness.restart)
            return harness

        yield create_harness


@pytest.fixture
def harness(account, make_harness):
    return make_harness(account)


@pytest.fixture
def proxied():
    """proxied(account): the same account behind a new proxy, which is its `proxy` attribute."""
    with ExitStack() as cleanup:
        yield lambda account: account.with_proxy(cleanup.enter_context(closing(Proxy(account.server))))


@pytest.fixture
def connect():
    """connect(account, **settings): its mailbox, which is closed after the test."""
    with ExitStack() as cleanup:
        yield lambda account, **settings: cleanup.enter_context(closing(open_mailbox(account.to_config(**settings))))
