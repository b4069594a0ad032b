"""Queries on the copies of messages in folders."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import batched
from typing import Any

from sqlalchemy import ColumnElement, bindparam, delete, func, insert, select, update

from mailagent.domain.message import Flags
from mailagent.domain.records import MessageCopy
from mailagent.store.engine import Transaction
from mailagent.store.schema import LOCATIONS, MESSAGES

_PARAMETER_BATCH_SIZE = 5000
"""SQLite allows 32,766 parameters in a statement by default."""

IS_LIVE = LOCATIONS.c.flags.bitwise_and(int(Flags.DELETED)) == 0
"""Some clients move a message by copying it and flagging the original, which they never expunge."""
COPY_COLUMNS: tuple[Any, ...] = (LOCATIONS.c.folder_id, LOCATIONS.c.uid, LOCATIONS.c.message_row_id, LOCATIONS.c.flags)


def load_copies(transaction: Transaction, row_ids: Collection[int]) -> defaultdict[int, list[MessageCopy]]:
    """Return the copies of each message in `row_ids`."""
    copies = defaultdict(list)
    for batch in batched(set(row_ids), _PARAMETER_BATCH_SIZE, strict=False):
        for row in transaction.execute(select(*COPY_COLUMNS).where(LOCATIONS.c.message_row_id.in_(batch))):
            copy = MessageCopy(*row)
            copies[copy.row_id].append(copy)
    return copies


def load_flags(transaction: Transaction, folder_id: int, uids: Iterable[str] | None = None) -> dict[str, int]:
    """Return the flags by UID of all copies in `folder_id`, or of those among `uids`."""
    query = select(LOCATIONS.c.uid, LOCATIONS.c.flags)
    rows = (row for condition in _match_uids(folder_id, uids) for row in transaction.execute(query.where(condition)))
    return dict(rows)


def load_row_ids(transaction: Transaction, folder_id: int, uids: Iterable[str] | None = None) -> dict[str, int]:
    """Return the message's row id by UID for all copies in `folder_id`, or for those among `uids`."""
    query = select(LOCATIONS.c.uid, LOCATIONS.c.message_row_id)
    rows = (row for condition in _match_uids(folder_id, uids) for row in transaction.execute(query.where(condition)))
    return {uid: row_id for uid, row_id in rows if row_id}


def count_copies(transaction: Transaction, folder_id: int) -> int:
    return transaction.scalar(select(func.count()).where(LOCATIONS.c.folder_id == folder_id)) or 0


def count_all_copies(transaction: Transaction) -> Counter[int]:
    """Return the number of copies by folder id."""
    query = select(LOCATIONS.c.folder_id, func.count()).group_by(LOCATIONS.c.folder_id)
    return Counter(dict(transaction.execute(query).all()))


def count_by_folder(transaction: Transaction, fingerprints: Collection[str]) -> Counter[int]:
    """Return how many copies of the messages with `fingerprints` each folder has."""
    query = select(LOCATIONS.c.folder_id).join(MESSAGES).where(MESSAGES.c.fingerprint.in_(fingerprints))
    return Counter(transaction.scalars(query))


def find_flagged_ids(transaction: Transaction, flag: Flags) -> set[int]:
    """Return the row ids of the messages that have a copy with `flag`."""
    query = select(LOCATIONS.c.message_row_id).where(LOCATIONS.c.flags.bitwise_and(int(flag)) != 0)
    return set(filter(None, transaction.scalars(query)))


def add_copies(
    transaction: Transaction, folder_id: int, flags_by_uid: Mapping[str, int], row_ids_by_uid: Mapping[str, int]
) -> None:
    """Add a copy for each UID in `flags_by_uid`. One without a row id is a message whose header is unavailable."""
    rows = [
        {"folder_id": folder_id, "uid": uid, "message_row_id": row_ids_by_uid.get(uid), "flags": flags}
        for uid, flags in flags_by_uid.items()
    ]
    # On Gmail, a message that already had the target label keeps its UID there.
    transaction.execute(insert(LOCATIONS).prefix_with("OR IGNORE"), rows)
    mark_dirty(transaction, folder_id, flags_by_uid)


def update_flags(transaction: Transaction, folder_id: int, flags_by_uid: Mapping[str, int]) -> None:
    if flags_by_uid:
        statement = update(LOCATIONS).where(LOCATIONS.c.folder_id == folder_id, LOCATIONS.c.uid == bindparam("key"))
        transaction.execute(statement, [{"key": uid, "flags": flags} for uid, flags in flags_by_uid.items()])
        mark_dirty(transaction, folder_id, flags_by_uid)


def delete_copies(transaction: Transaction, folder_id: int, uids: Collection[str] | None = None) -> None:
    """Delete all copies in `folder_id`, or those among `uids`."""
    mark_dirty(transaction, folder_id, uids)
    for condition in _match_uids(folder_id, uids):
        transaction.execute(delete(LOCATIONS).where(condition))


def mark_dirty(transaction: Transaction, folder_id: int, uids: Iterable[str] | None = None) -> None:
    """Queue the messages in `folder_id`, or those among `uids`, for reconciliation."""
    for condition in _match_uids(folder_id, uids):
        row_ids = select(LOCATIONS.c.message_row_id).where(condition)
        transaction.execute(update(MESSAGES).where(MESSAGES.c.id.in_(row_ids)).values(is_dirty=True))


def _match_uids(folder_id: int, uids: Iterable[str] | None) -> list[ColumnElement[bool]]:
    """Return conditions that together match `uids`, each within SQLite's limit on parameters."""
    is_in_folder = LOCATIONS.c.folder_id == folder_id
    if uids is None:
        return [is_in_folder]
    return [is_in_folder & LOCATIONS.c.uid.in_(batch) for batch in batched(uids, _PARAMETER_BATCH_SIZE, strict=False)]
