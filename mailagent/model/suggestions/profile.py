"""Reduce a message to the little that suggestions need, so that a whole mailbox fits in memory."""

import re

from msgspec import Struct

from mailagent.domain.message import HeaderSignal, Message
from mailagent.model.suggestions.addresses import Address, analyze_address
from mailagent.model.suggestions.kinds import KindScores, score_kinds
from mailagent.model.suggestions.terms import Cue, count_terms, join_words

_BODY_CHARACTERS = 1200
_FOOTER_CHARACTERS = 2500
_MANY_LINK_DOMAINS = 8
_REPLY_PREFIX = re.compile(
    r"\s*+(?:\[[^\]]*+\]\s*+)*+(?:re|fwd?|aw|wg|sv|vs|vb|tr|rv|res|enc|r|i|odp|pd|antw|ynt|ответ|回复|回覆|转发|返信|転送)"
    r"\s*+(?:\[\d+\])?[:：]",
    re.IGNORECASE,
)
_QUOTED_LINE = re.compile(r"^>.*", re.MULTILINE)
_NUMBER = re.compile(rb"[^ \d]*+\d[^ ]*+")
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")
_CALENDAR_TYPES = ("text/calendar", "application/ics")


class Profile(Struct, frozen=True, gc=False):
    row_id: int
    sender: str
    sender_name: str
    address: Address
    subject: str
    list_key: str
    """The List-Id, or else the list's posting address with a dot for its @, or an empty string."""
    has_list_address: bool
    is_bulk: bool
    """Whether a header marks it as sent to many."""
    is_reply: bool
    """Whether its subject marks a reply or a forward."""
    has_references: bool
    """Programs thread their notifications too, but rarely with a prefix."""
    is_invitation: bool
    automation_score: int
    """The sum of the evidence, in this message alone, that a program sent it."""
    subject_template: bytes
    """The subject's words, with a placeholder for each that has a digit."""
    body_words: bytes
    kind_scores: KindScores


def build_profile(row_id: int, message: Message) -> Profile:
    address = analyze_address(message.sender)
    text = _QUOTED_LINE.sub("", message.text) if ">" in message.text else message.text
    subject_words, body_words = join_words(message.subject), join_words(text[:_BODY_CHARACTERS])
    body_terms = count_terms(body_words)
    footer_terms = count_terms(join_words(text[_BODY_CHARACTERS:][-_FOOTER_CHARACTERS:]))
    footers = {footer for footer in (Cue.UNSUBSCRIBE, Cue.AUTOMATION) if footer in body_terms or footer in footer_terms}
    is_bulk = HeaderSignal.BULK in message.signals
    is_broadcast = is_bulk or Cue.UNSUBSCRIBE in footers
    return Profile(
        row_id,
        message.sender,
        message.sender_name,
        address,
        message.subject,
        list_key=message.list_id or message.list_address.replace("@", "."),
        has_list_address=bool(message.list_address),
        is_bulk=is_bulk,
        is_reply=bool(_REPLY_PREFIX.match(message.subject)),
        has_references=bool(message.references),
        is_invitation=any(attachment.media_type in _CALENDAR_TYPES for attachment in message.attachments),
        automation_score=score_automation(message, address, bool(footers)),
        subject_template=mask_numbers(subject_words),
        body_words=body_words,
        kind_scores=score_kinds(message, address, count_terms(subject_words), body_terms, is_broadcast),
    )


def mask_numbers(words: bytes) -> bytes:
    """Return `words` with a placeholder for each word that has a digit."""
    return _NUMBER.sub(b"#", words)


def compact_name(name: str) -> str:
    """Return `name` in lower case without spaces and punctuation, for comparison with a domain label."""
    return _NON_ALPHANUMERIC.sub("", name).casefold()


def score_automation(message: Message, address: Address, has_footer: bool) -> int:
    """Return the weighted evidence for a program as the author. Only what no person's mail has weighs 3 or more."""
    brand, name = compact_name(address.brand), compact_name(message.sender_name)
    evidence = (
        (4, HeaderSignal.BULK in message.signals),
        (4, address.is_no_reply),
        (3, bool(message.schema_types)),
        (2, HeaderSignal.AUTOMATIC in message.signals),
        (2, address.is_bulk_mailbox or address.is_generated),
        (2, has_footer),
        (1, message.is_from_bulk_mailer),
        (1, address.is_shared_mailbox and not address.is_bulk_mailbox),
        (1, address.has_mailing_subdomain),
        # A family's own domain is often the surname, so the display name must start with the brand.
        (1, bool(brand) and name.removeprefix("the").startswith(brand)),
        (1, len(message.link_domains) >= _MANY_LINK_DOMAINS),
        (-1, len(message.to) + len(message.cc) > 1),
        (-1, address.is_at_mailbox_provider),
    )
    return sum(weight for weight, is_present in evidence if is_present)
