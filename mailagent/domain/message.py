"""The parsed form of a message. The store serializes it as JSON, so fields are only ever added."""

from datetime import UTC
from email.utils import parsedate_to_datetime
from enum import IntFlag

from msgspec import Struct


class HeaderSignal(IntFlag):
    """Properties of the header that the safety policy reads. The values are stored."""

    NONE = 0
    AUTOMATIC = 1
    """A program wrote the message, such as a vacation responder (RFC 3834)."""
    DMARC_FAILED = 2
    DMARC_PASSED = 4
    """Never set together with DMARC_FAILED, so a result that the sender wrote cannot cancel a failure."""
    MENTION = 8
    """A code host states that it sent the notification because the recipient was mentioned."""
    HIGH_PRIORITY = 16
    BULK = 32
    """The message has a List-Unsubscribe that is not an alias forwarder's, or a Precedence of bulk or list."""


class Attachment(Struct, frozen=True):
    name: str
    media_type: str


class Message(Struct, frozen=True, omit_defaults=True):
    """The allow-listed headers and the body. Other headers could leak the folder label into the features.

    Addresses, the list and domains are in lower case.
    """

    subject: str = ""
    sender: str = ""
    sender_name: str = ""
    to: tuple[str, ...] = ()
    cc: tuple[str, ...] = ()
    delivered_to: tuple[str, ...] = ()
    list_id: str = ""
    message_id: str = ""
    references: tuple[str, ...] = ()
    link_domains: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    text: str = ""
    """The body without markup or signature, truncated to TEXT_LIMIT."""
    length: int = 0
    """Number of characters in the body before truncation."""
    date_header: str = ""
    header_matches: tuple[tuple[str, bool], ...] = ()
    """Each `header` condition of the account's rules, and whether it holds. The fields' values are not kept."""
    spam: bool = False
    """Whether a spam filter has tagged the message."""
    signals: HeaderSignal = HeaderSignal.NONE
    is_text_unreadable: bool = False
    """Whether the body has text that could not be extracted."""
    schema_types: tuple[str, ...] = ()
    """The schema.org types in the HTML, such as Order."""
    list_address: str = ""
    """The mailing list's posting address. Some lists have one but no List-Id."""
    is_from_bulk_mailer: bool = False
    unsubscribe_links: tuple[str, ...] = ()
    """At most one https and one mailto URL from List-Unsubscribe. They are displayed, and never fetched."""

    @property
    def date(self) -> float | None:
        """Return `date_header` as Unix time, or None if it is invalid."""
        try:
            sent_at = parsedate_to_datetime(self.date_header)
            return (sent_at if sent_at.tzinfo else sent_at.replace(tzinfo=UTC)).timestamp()
        except ValueError, OverflowError, IndexError:
            return None


class Flags(IntFlag):
    """The IMAP flags and keywords of a message. The values are stored."""

    NONE = 0
    SEEN = 1
    ANSWERED = 2
    FLAGGED = 4
    DELETED = 8
    JUNK = 16
    NOT_JUNK = 32
    """The user or the mail client's filter has marked the message as not junk."""


class MessageLocation(Struct, frozen=True):
    folder: str
    uid_validity: str
    uid: str
