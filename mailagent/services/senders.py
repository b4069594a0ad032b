"""List bulk senders with how their mail is treated, and file all of one sender's mail."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from copy import replace
from datetime import UTC, datetime
from difflib import get_close_matches
from itertools import batched
from typing import NamedTuple

from msgspec import Struct

from mailagent.domain.batches import Batch, BatchSource
from mailagent.domain.decision import ReasonCode
from mailagent.domain.folders import FolderRole
from mailagent.domain.message import Flags, HeaderSignal, Message
from mailagent.errors import MailagentError, NotFoundError
from mailagent.parsing.unsubscribe import get_link_host
from mailagent.services.connection import MailboxConnection
from mailagent.services.fetch import fetch_messages
from mailagent.services.filing.batches import find_requested_batch, move_in_batch, repeat_batch
from mailagent.services.filing.bulk_policy import BLOCKING_FLAGS, find_kept_messages
from mailagent.services.review.queue import list_destinations
from mailagent.services.training.pipeline import learn_from_mailbox
from mailagent.store import contents
from mailagent.store.database import Store
from mailagent.store.folders import find_destination
from mailagent.store.senders import ReceivedMessage, iterate_received_messages
from mailagent.store.suggestions import load_unsorted_copies
lazy from mailagent.model.suggestions.addresses import analyze_address
lazy from mailagent.model.suggestions.authorship import MIN_AUTOMATION_SCORE
lazy from mailagent.model.suggestions.profile import score_automation

DEFAULT_MESSAGE_LIMIT = 10_000
"""Providers block clients that download too much in one day."""
MAX_MESSAGE_LIMIT = 1_000_000
MIN_LIST_SENDER_COUNT = 3
"""With fewer senders and no posting address, a List-Id is that of a newsletter, whose address is the better name."""
_STEP_SIZE = 250
_UNCHOSEN_FOLDER = "/"
"""The name of no folder, for asking the policy before the user has chosen one."""
_NO_REPLY_ADDRESS = re.compile(r"\b(?:no|do[._-]?not)[._-]?reply[^@]*@")


class UnsubscribeLink(Struct):
    """An https or mailto URL for the user to open. `host` is its host, or the domain of its address."""

    url: str
    host: str


class Sender(Struct):
    sender: str
    """An address, or the id of a mailing list."""
    name: str
    count: int
    read_share: float
    deleted_unread_share: float
    movable_count: int
    """The messages in the inbox or an archive that filing the sender would move."""
    latest_at: datetime
    latest_subject: str
    unsubscribe: list[UnsubscribeLink]


class SenderList(Struct):
    senders: list[Sender]
    message_count: int
    """The number of messages that were examined."""
    remaining_count: int
    """The number of messages that have yet to be downloaded. The next request continues with them."""
    destinations: list[str]
    """The folders that mail may be filed into."""


class _Mail(NamedTuple):
    state: ReceivedMessage
    message: Message


def list_senders(
    connection: MailboxConnection, message_limit: int = DEFAULT_MESSAGE_LIMIT, download_limit: int | None = None
) -> SenderList:
    """List the bulk senders of the newest `message_limit` messages, by volume. `download_limit` caps downloads."""
    groups, remaining_count = _load_groups(connection, message_limit, download_limit)
    with connection.context.store.read() as transaction:
        unsorted_ids = load_unsorted_copies(transaction).keys()
    bulk_groups = {key: mail for key, mail in groups.items() if _is_bulk_sender(mail)}
    movable_ids = {item.state.row_id for mail in bulk_groups.values() for item in _select_movable(mail, unsorted_ids)}
    # While mail remains to be downloaded, every count is provisional.
    if not remaining_count:
        kept = find_kept_messages(connection, dict.fromkeys(movable_ids, _UNCHOSEN_FOLDER))
        # The user may yet choose the folder that a rule names.
        movable_ids -= {row_id for row_id, reason_code in kept.items() if reason_code is not ReasonCode.RULE_FILES}
    senders = [_build_sender(key, mail, movable_ids) for key, mail in bulk_groups.items()]
    senders.sort(key=lambda sender: (-sender.count, sender.sender))
    destinations = sorted(list_destinations(connection.context), key=str.casefold)
    return SenderList(senders, sum(map(len, groups.values())), remaining_count, destinations)


def file_sender(
    connection: MailboxConnection,
    sender: str,
    folder_name: str,
    message_limit: int = DEFAULT_MESSAGE_LIMIT,
    request_id: str | None = None,
) -> Batch:
    """Move the mail of `sender` from the inbox and the archive to `folder_name` as one batch, and learn from it.

    Mail that the user has placed, or that a rule or the safety policy keeps, is recorded as skipped.
    """
    store = connection.context.store
    if request_id and (batch_id := find_requested_batch(store, request_id, BatchSource.SENDERS)):
        return repeat_batch(connection, batch_id)
    # The policy needs the latest sent mail and drags.
    learn_from_mailbox(connection)
    groups, _ = _load_groups(connection, message_limit, None)
    if not (mail := groups.get(sender.strip().lower())):
        hint = "".join(f'; did you mean "{match}"?' for match in get_close_matches(sender.lower(), groups, n=1))
        raise NotFoundError(f'there is no mail from "{sender}"{hint}')
    if not _is_bulk_sender(mail):
        raise MailagentError(f'"{sender}" is not a bulk sender, so its mail may be personal; use `mailagent review`')
    with store.read() as transaction:
        folder_name = find_destination(transaction, folder_name).name
        unsorted_ids = load_unsorted_copies(transaction).keys()
    candidates = {item.state.row_id: folder_name for item in _select_movable(mail, unsorted_ids)}
    kept = find_kept_messages(connection, candidates)
    for state, message in mail:
        if _is_in_inbox_or_archive(state) and state.row_id not in candidates:
            kept[state.row_id] = _get_exclusion_code(state, message, unsorted_ids)
    if not (targets := {row_id: folder_name for row_id in candidates if row_id not in kept}):
        detail = f"; {len(kept):,} stayed: flagged, moved by you, or kept by a rule or the safety policy" * bool(kept)
        raise MailagentError(f'no mail from "{sender}" is left to file in the inbox or the archive{detail}')
    return move_in_batch(connection, BatchSource.SENDERS, targets, request_id, kept)


def _load_groups(
    connection: MailboxConnection, message_limit: int, download_limit: int | None
) -> tuple[dict[str, list[_Mail]], int]:
    """Return the mail of each sender, newest first, and the number of downloads beyond `download_limit`."""
    store = connection.context.store
    states, groups = _read_groups(store, message_limit)
    missing_ids = [state.row_id for state in states if not state.is_stored]
    # One current message is enough to identify a bulk sender and its links.
    newest_states = (next((item.state for item in mail if item.state.is_on_server), None) for mail in groups.values())
    missing_ids += [state.row_id for state in newest_states if state and state.is_outdated]
    download_ids = missing_ids[:download_limit]
    for row_ids in connection.monitor.track_batches("Reading mail", download_ids, _STEP_SIZE):
        with connection.lock() as session:
            fetch_messages(session, row_ids, use_store=False)
    if download_ids:
        _, groups = _read_groups(store, message_limit)
    return groups, len(missing_ids) - len(download_ids)


def _read_groups(store: Store, message_limit: int) -> tuple[list[ReceivedMessage], dict[str, list[_Mail]]]:
    mail = []
    with store.read() as transaction:
        states = list(iterate_received_messages(transaction, message_limit))
        for step in batched(states, _STEP_SIZE, strict=False):
            stored = contents.load_messages(transaction, [state.row_id for state in step])
            # The text is not needed, and would take most of the memory.
            mail += [_Mail(state, replace(stored[state.row_id], text="")) for state in step if state.row_id in stored]
    pairs = {(_get_list_key(item.message), item.message.sender) for item in mail}
    sender_counts = Counter(list_key for list_key, _ in pairs if list_key)
    groups = defaultdict[str, list[_Mail]](list)
    for item in mail:
        list_key = _get_list_key(item.message)
        is_post = item.message.list_address or sender_counts[list_key] >= MIN_LIST_SENDER_COUNT
        if key := list_key if is_post else item.message.sender:
            groups[key].append(item)
    return states, groups


def _get_list_key(message: Message) -> str:
    return message.list_id or message.list_address


def _is_bulk_sender(mail: Sequence[_Mail]) -> bool:
    """Return whether a third of `mail` is bulk mail. A shop's receipts often lack the headers of its promotions."""
    messages = [item.message for item in mail if not item.state.is_outdated] or [item.message for item in mail]
    return 3 * sum(map(_is_bulk_message, messages)) >= len(messages)


def _is_bulk_message(message: Message) -> bool:
    is_notification = HeaderSignal.AUTOMATIC in message.signals and not message.references
    has_bulk_header = HeaderSignal.BULK in message.signals or _get_list_key(message)
    if has_bulk_header or is_notification or _NO_REPLY_ADDRESS.search(message.sender):
        return True
    # People send through email service providers too, so that needs further evidence, such as a role address.
    return (
        message.is_from_bulk_mailer
        and not message.references
        and score_automation(message, analyze_address(message.sender), has_footer=False) >= MIN_AUTOMATION_SCORE
    )


def _select_authentic(mail: Sequence[_Mail]) -> Iterator[_Mail]:
    """Yield `mail` without spam, and without DMARC failures if any of it passes."""
    has_pass = any(HeaderSignal.DMARC_PASSED in item.message.signals for item in mail)
    for item in mail:
        is_forged = has_pass and HeaderSignal.DMARC_FAILED in item.message.signals
        if not (is_forged or item.message.spam or item.state.flags & Flags.JUNK):
            yield item


def _select_movable(mail: Sequence[_Mail], unsorted_ids: Container[int]) -> list[_Mail]:
    return [
        item
        for item in _select_authentic(mail)
        if item.state.row_id in unsorted_ids and not item.state.flags & BLOCKING_FLAGS
    ]


def _is_in_inbox_or_archive(state: ReceivedMessage) -> bool:
    return state.is_on_server and state.role in (FolderRole.INBOX, FolderRole.ARCHIVE)


def _get_exclusion_code(state: ReceivedMessage, message: Message, unsorted_ids: Container[int]) -> ReasonCode:
    """Return why `_select_movable` omits a message that is in the inbox or an archive."""
    if state.row_id not in unsorted_ids or state.flags & BLOCKING_FLAGS:
        return ReasonCode.HANDLED_BY_USER
    return ReasonCode.SPAM if message.spam else ReasonCode.DMARC_FAILURE


def _build_sender(key: str, mail: Sequence[_Mail], movable_ids: Container[int]) -> Sender:
    states, (latest_state, latest) = [item.state for item in mail], mail[0]
    unread = [state for state in states if not state.flags & Flags.SEEN]
    deleted_unread_count = sum(not state.is_on_server or state.role is FolderRole.TRASH for state in unread)
    urls = next(filter(None, (item.message.unsubscribe_links for item in _select_authentic(mail))), ())
    return Sender(
        sender=key,
        name=latest.sender_name if key == latest.sender else "",
        count=len(mail),
        read_share=1 - len(unread) / len(mail),
        deleted_unread_share=deleted_unread_count / len(mail),
        movable_count=sum(state.row_id in movable_ids for state in states),
        latest_at=datetime.fromtimestamp(int(max(latest_state.received_at, 0)), UTC),
        latest_subject=latest.subject,
        unsubscribe=[UnsubscribeLink(url, host) for url in urls if (host := get_link_host(url))],
    )
