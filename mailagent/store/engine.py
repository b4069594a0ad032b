"""SQLite connections, configured so that a commit survives a power failure and a rollback is complete."""

import sqlite3
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Dialect, Engine, NullPool, Table, create_engine, event, insert
from sqlalchemy.exc import DBAPIError
from sqlalchemy.util import LRUCache

from mailagent.errors import DamagedStoreError, StoreError

BUSY_TIMEOUT_SECONDS = 30
_COMPILED_CACHE = LRUCache[Any, Any](1000)
"""Shared by all engines, so that each account does not compile and keep the same statements."""

type Transaction = Connection
"""The first argument of every query in this package. Other packages treat it as opaque."""


def open_engine(path: Path, foreign_keys: bool = True) -> Engine:
    """Return an engine for the database at `path`. With the execution option `writing`, BEGIN takes the write lock."""
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"isolation_level": None, "timeout": BUSY_TIMEOUT_SECONDS},
        hide_parameters=True,
        execution_options={"compiled_cache": _COMPILED_CACHE},
    )
    engine.dialect = _get_dialect()

    @event.listens_for(engine, "connect")
    def configure_connection(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute(f"PRAGMA foreign_keys = {int(foreign_keys)}")
        connection.execute("PRAGMA synchronous = FULL")
        # Expired text must not remain in free pages.
        connection.execute("PRAGMA secure_delete = ON")
        connection.create_function("contains_folded", 2, _contains_folded, deterministic=True)

    @event.listens_for(engine, "begin")
    def begin_transaction(connection: Connection) -> None:
        # Upgrading a read transaction fails at once after another connection's write, whatever the timeout.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")

    return engine


def replace_rows(transaction: Transaction, table: Table[Any], rows: Sequence[Mapping[str, object]]) -> None:
    """Insert `rows` into `table`, replacing any row with the same primary key."""
    if rows:
        transaction.execute(insert(table).prefix_with("OR REPLACE"), rows)


def execute_autocommit(path: Path, statement: str, *parameters: str) -> list[Any]:
    """Run a `statement` that SQLite allows only outside a transaction, and return its rows."""
    with (
        translate_errors(path),
        closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None)) as connection,
    ):
        return connection.execute(statement, parameters).fetchall()


def get_revision(path: Path) -> str | None:
    """Return the format of the database at `path`, or None if it is empty."""
    if not execute_autocommit(path, "SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'"):
        return None
    return next((row[0] for row in execute_autocommit(path, "SELECT version_num FROM alembic_version")), None)


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    """Convert driver errors to a StoreError that names `path`."""
    try:
        yield
    except (DBAPIError, sqlite3.Error) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        if getattr(cause, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedStoreError(f"the database {path} is damaged: {cause}") from error
        raise StoreError(f"cannot use the database {path}: {cause}") from error


@cache
def _get_dialect() -> Dialect:
    """Return the dialect of all engines. The keys of _COMPILED_CACHE include this object."""
    # The first connection initializes a dialect.
    with create_engine("sqlite://", poolclass=NullPool).connect() as connection:
        return connection.dialect


def _contains_folded(text: str, substring: str) -> bool:
    """Return whether `text` contains `substring`, ignoring case. SQLite's LIKE folds only ASCII."""
    return _fold_case(substring) in _fold_case(text)


def _fold_case(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
