"""Connections during a quarantine, the cache of compiled statements, and SQLite's limit on parameters."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select

from mailagent.store.database import Store
from mailagent.store.locations import load_copies
from mailagent.store.properties import IS_PAUSED
from mailagent.store.schema import PROPERTIES


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "home")) as store:
        yield store


def test_the_version_follows_the_new_database_if_a_thread_reads_it_during_a_quarantine(store, monkeypatch):
    store.get_version()
    rename, futures = Path.rename, []

    def read_version_and_rename(path, destination):
        futures.append(executor.submit(store.get_version))
        wait(futures, timeout=0.2)
        return rename(path, destination)

    monkeypatch.setattr(Path, "rename", read_version_and_rename)
    with ThreadPoolExecutor() as executor:
        store.quarantine_database()
    version = store.get_version()
    store.set_property(IS_PAUSED, True)

    assert [future.exception() for future in futures] == [None]
    assert store.get_version() != version


def test_load_copies_accepts_more_row_ids_than_the_parameter_limit(store):
    with store.read() as transaction:
        transaction.connection.driver_connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 32766)
        assert load_copies(transaction, range(40_000)) == {}


def test_accounts_share_compiled_statements_but_not_their_parameters(store, tmp_path):
    compiled_statements, values = set(), []
    with closing(Store(tmp_path / "work")) as other_store:
        for name, account_store in (("a", store), ("b", other_store)):
            with account_store.write() as transaction:
                transaction.execute(PROPERTIES.insert().values(name=name, value=name))
                result = transaction.execute(select(PROPERTIES.c.value).where(PROPERTIES.c.name == name))
                compiled_statements.add(result.context.compiled)
                values.append(result.scalar())
    assert (len(compiled_statements), values) == (1, ["a", "b"])
