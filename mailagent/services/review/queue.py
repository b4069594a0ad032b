"""The review queue: the inbox mail that was not filed, ranked by the current model."""

from collections.abc import Sequence
from copy import replace
from functools import reduce
from itertools import batched
from operator import or_

from msgspec import Struct

from mailagent.domain.decision import Outcome
from mailagent.domain.folders import INBOX, INBOX_ID
from mailagent.domain.lifecycle import MessageRecord, MessageState
from mailagent.domain.message import Flags
from mailagent.domain.records import DecisionRecord
from mailagent.errors import NotFoundError
from mailagent.services.classification import ClassifiedMessage
from mailagent.services.connection import MailboxConnection
from mailagent.services.context import AccountContext
from mailagent.services.filing.backlog import preview_messages
from mailagent.services.filing.bulk_policy import BLOCKING_FLAGS, find_kept_messages
from mailagent.services.review.grouping import (
    ReviewEntry,
    ReviewGroup,
    find_similar_ids,
    get_group_folder,
    group_entries,
    is_protected,
    select_choices,
)
from mailagent.services.training.examples import is_destination
from mailagent.store import contents, decisions, inbox, locations, messages
from mailagent.store.folders import load_folders

DEFAULT_LIMIT = 500
MAX_LIMIT = 5000
PREVIEW_LENGTH = 160
_STEP_SIZE = 500


class SimilarMail(Struct):
    """The messages `ids` are like the one that the user has put in `folder`."""

    folder: str
    ids: list[int]


class ReviewQueue(Struct):
    total: int
    """The number of messages to review, including those beyond the limit."""
    groups: list[ReviewGroup]
    """Those that teach the model most come first."""
    destinations: list[str]
    """The folders that mail may be filed into."""
    similar: SimilarMail | None


def build_queue(connection: MailboxConnection, limit: int = DEFAULT_LIMIT, like_id: int | None = None) -> ReviewQueue:
    """Return the newest `limit` messages to review, and those of them that are like the answered message `like_id`."""
    context = connection.context
    with context.store.read() as transaction:
        row_ids = inbox.find_review_ids(transaction)
    destinations = list_destinations(context)
    results = []
    for step_ids in connection.monitor.track_batches("Ranking", row_ids[:limit], _STEP_SIZE):
        with connection.lock() as session:
            results += preview_messages(session, step_ids)
    entries = [
        entry
        for step in batched(results, _STEP_SIZE, strict=False)
        for entry in _build_entries(context, step, destinations)
    ]
    # The policy has judged only the model's decisions, and not these less certain moves.
    targets = {entry.id: name for entry in entries if not entry.filed and (name := get_group_folder(entry)) != INBOX}
    kept = find_kept_messages(connection, targets)
    entries = [replace(entry, is_protected=True) if entry.id in kept else entry for entry in entries]
    similar = _find_similar_mail(connection, like_id, entries, results) if like_id else None
    return ReviewQueue(len(row_ids), group_entries(entries), sorted(destinations, key=str.casefold), similar)


def list_destinations(context: AccountContext) -> list[str]:
    """Return the names of the folders that mail may be filed into, largest first."""
    with context.store.read() as transaction:
        folders = [folder for folder in load_folders(transaction).values() if is_destination(folder, context.account)]
        counts = locations.count_all_copies(transaction)
    return [folder.name for folder in sorted(folders, key=lambda folder: -counts[folder.id])]


def build_entry(
    result: ClassifiedMessage, destinations: Sequence[str], stay_reason: str, is_user_marked: bool, is_sortable: bool
) -> ReviewEntry:
    message, decision = result.message, result.decision
    return ReviewEntry.from_decision(
        decision,
        id=result.row_id,
        filed=decision.filed and is_sortable,
        sender=message.sender,
        subject=message.subject,
        preview=" ".join(message.text[: 4 * PREVIEW_LENGTH].split())[:PREVIEW_LENGTH],
        choices=select_choices(decision, destinations),
        stay_reason=stay_reason,
        is_protected=is_user_marked or is_protected(decision),
    )


def _build_entries(
    context: AccountContext, results: Sequence[ClassifiedMessage], destinations: Sequence[str]
) -> list[ReviewEntry]:
    row_ids = [result.row_id for result in results]
    with context.store.read() as transaction:
        records = messages.load_records(transaction, row_ids)
        copies = locations.load_copies(transaction, row_ids)
        earlier = {record.row_id: record for record in decisions.load_decisions(transaction, row_ids)}
    entries = []
    for result in results:
        record = records[result.row_id]
        flags = Flags(reduce(or_, (copy.flags for copy in copies[result.row_id]), 0))
        reason = _get_stay_reason(result, record, flags, earlier.get(result.row_id))
        is_user_marked = bool(flags & BLOCKING_FLAGS) or record.state is MessageState.RESCUED
        is_sortable = record.state is not MessageState.USER_PLACED
        entries.append(build_entry(result, destinations, reason, is_user_marked, is_sortable))
    return entries


def _get_stay_reason(
    result: ClassifiedMessage, record: MessageRecord, flags: Flags, earlier: DecisionRecord | None
) -> str:
    if flags & BLOCKING_FLAGS:
        return "it is flagged" if flags & Flags.FLAGGED else "it is marked as junk"
    if record.state is MessageState.RESCUED:
        return "it appears to have been rescued from Junk"
    if not result.decision.filed:
        return result.decision.reason
    if record.outcome is Outcome.UNDONE:
        return "its filing was undone"
    if earlier and not earlier.decision.filed:
        return f"when it arrived, {earlier.decision.reason}"
    if record.state is MessageState.PENDING:
        return "it is new, and has not been filed yet"
    if flags & Flags.NOT_JUNK and not flags & Flags.SEEN:
        return "it was marked as not junk, or already in the inbox, when mailagent first saw it"
    return "it was read, or already in the inbox, when mailagent first saw it"


def _find_similar_mail(
    connection: MailboxConnection, row_id: int, entries: Sequence[ReviewEntry], results: Sequence[ClassifiedMessage]
) -> SimilarMail | None:
    context = connection.context
    with context.store.read() as transaction:
        if not (record := messages.load_records(transaction, [row_id]).get(row_id)):
            raise NotFoundError(f"there is no message {row_id}")
        example = contents.load_messages(transaction, [row_id]).get(row_id)
        folder = load_folders(transaction)[record.current_folder_id or INBOX_ID]
    is_answered = all(entry.id != row_id for entry in entries)
    if not (example and is_answered and (folder.id == INBOX_ID or is_destination(folder, context.account))):
        return None
    similar_ids = find_similar_ids(example, folder.name, entries, {result.row_id: result.message for result in results})
    if folder.id != INBOX_ID:
        kept = find_kept_messages(connection, dict.fromkeys(similar_ids, folder.name))
        similar_ids = [similar_id for similar_id in similar_ids if similar_id not in kept]
    return SimilarMail(folder.name, similar_ids) if similar_ids else None
