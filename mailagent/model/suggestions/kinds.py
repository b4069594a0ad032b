"""Score one message for each kind, from its structured data, sender, wording and number formats."""

import re
from collections import Counter
from functools import lru_cache

from mailagent.domain.message import HeaderSignal, Message
from mailagent.domain.suggestions import MailKind
from mailagent.model.suggestions import lexicon
from mailagent.model.suggestions.addresses import Address
from mailagent.model.suggestions.terms import Cue, TermCategory, count_terms, join_words

SCORED_KINDS = tuple(lexicon.KIND_TERMS)
CAMPAIGN_KINDS = (MailKind.NEWSLETTERS, MailKind.PROMOTIONS)
SCHEMA_TYPE_SCORE = 20.0
"""Exceeds the sum of all other evidence."""
type KindScores = tuple[float, ...]
"""One score for each of SCORED_KINDS."""

_TRANSACTIONAL_KINDS = (MailKind.RECEIPTS, MailKind.SHIPPING, MailKind.TRAVEL, MailKind.FINANCE)
_BROADCAST_DISCOUNT = 0.6
"""The factor on transactional evidence in mail with an unsubscribe link, which often only writes about the topic."""
_NOTIFICATION_DISCOUNT = 0.7
_ARTICLE_LENGTH = 2500
_SCANNED_CHARACTERS = 1500

# A pattern that scans the body starts with a literal or a character class, which `re` finds many times faster than
# a word boundary or an alternation.
_INITIAL = r"[A-Z](?<!\w.)"
"""A capital letter that starts a word."""
_CURRENCY = r"(?:[$€£¥￥₹₩₽₺₪₫฿円元원]|(?i:zł|kč|kr\b|руб|lei\b|ft\b)|(?:USD|EUR|GBP|CHF|SEK|NOK|DKK|PLN|TL|Rp)\b)"
_MAX_CURRENCY_PREFIX_LENGTH = len("USD ")
_CURRENCY_PREFIX = re.compile(rf"{_CURRENCY}\s?\d\Z")
_NUMBER_AND_CURRENCY = re.compile(rf"\d\d*+(\s?{_CURRENCY})?")
_PERCENTAGE = re.compile(r"[%％](?:(?<=\d[05].)|(?<=\d[05]\s.)|(?<=%)\d[05]\b)")
_REFERENCE_NUMBER = re.compile(r"\d{5}")
_TRACKING_NUMBERS = (
    re.compile(rf"{_INITIAL}(?:[A-Z]\d{{9}}[A-Z]{{2}}|(?<=J)J?D\d{{10,20}})\b"),  # UPU S10 and DHL
    re.compile(r"\d(?<!\w.)(?:(?<=1)Z[0-9A-Z]{16}|\d{17,21})\b"),  # UPS, and the numeric codes of other carriers
)
_AIRPORT_PAIRS = (
    re.compile(rf"{_INITIAL}[A-Z]{{2}}\)?\s?(?:[-–→>✈]|->)\s?\(?[A-Z]{{3}}\b"),
    re.compile(r"\([A-Z]{3}\).{1,60}\([A-Z]{3}\)"),
)
_IBAN = re.compile(rf"{_INITIAL}[A-Z]\d\d(?: ?[0-9A-Z*]{{4}}){{3}}")


def score_kinds(
    message: Message,
    address: Address,
    subject_terms: Counter[TermCategory],
    body_terms: Counter[TermCategory],
    is_broadcast: bool,
) -> KindScores:
    """Return the scores of `message`, which `is_broadcast` if it offers to unsubscribe."""
    is_broadcast = is_broadcast and not _is_transaction_subject(message.subject, subject_terms)
    sender_terms = _count_sender_terms(message.sender_name, message.sender)
    scores = {
        kind: (1.5 + 0.5 * min(subject_terms[kind], 3) if subject_terms[kind] else 0)
        + 0.5 * min(body_terms[kind], 5)
        + 1.5 * (kind in sender_terms)
        for kind in SCORED_KINDS
    }
    # Any kind of mail can be an alert or a reminder, so such words mostly count against campaigns.
    notification_score = scores[MailKind.NOTIFICATIONS]
    scores[MailKind.NOTIFICATIONS] -= _NOTIFICATION_DISCOUNT * notification_score
    for kind in CAMPAIGN_KINDS:
        scores[kind] -= _NOTIFICATION_DISCOUNT * notification_score
    # "Your order has shipped" names both, and is about the shipment.
    if subject_terms[MailKind.SHIPPING] and subject_terms[MailKind.RECEIPTS]:
        scores[MailKind.SHIPPING] += 2.5
    if brand_kind := lexicon.BRAND_KINDS.get(address.brand):
        scores[brand_kind] += 5 if brand_kind is MailKind.SOCIAL else 2.5
    for kind, score in _score_number_formats(message, is_broadcast):
        scores[kind] += score
    if is_broadcast:
        for kind in _TRANSACTIONAL_KINDS:
            scores[kind] *= _BROADCAST_DISCOUNT
    for kind, score in _score_structure(message, is_broadcast):
        scores[kind] += score
    declared_kinds = set(filter(None, map(lexicon.SCHEMA_TYPE_KINDS.get, message.schema_types)))
    # A ParcelDelivery contains its Order.
    for kind in declared_kinds - ({MailKind.RECEIPTS} if len(declared_kinds) > 1 else set()):
        scores[kind] += SCHEMA_TYPE_SCORE
    return tuple(scores.values())


def _is_transaction_subject(subject: str, terms: Counter[TermCategory]) -> bool:
    """Return whether `subject`, which has `terms`, reports a transaction. Such mail may have an unsubscribe link."""
    if terms[MailKind.PROMOTIONS] or terms[MailKind.NEWSLETTERS] or _PERCENTAGE.search(subject):
        return False
    # Travel and finance are common topics of newsletters, so their terms alone do not suffice.
    is_confirmation = terms[Cue.CONFIRMATION] or _REFERENCE_NUMBER.search(subject)
    kinds = _TRANSACTIONAL_KINDS if is_confirmation else (MailKind.RECEIPTS, MailKind.SHIPPING)
    return any(terms[kind] for kind in kinds)


@lru_cache(maxsize=4096)
def _count_sender_terms(name: str, address: str) -> Counter[TermCategory]:
    return count_terms(join_words(f"{name} {address.rpartition('.')[0]}"))


def _score_number_formats(message: Message, is_broadcast: bool) -> list[tuple[MailKind, float]]:
    """Return the evidence that is the same in every language."""
    subject = message.subject
    text = f"{subject}\n{message.text[:_SCANNED_CHARACTERS]}"
    amount_count = _count_amounts(text)
    has_pdf = any(attachment.name.lower().endswith(".pdf") for attachment in message.attachments)
    has_reference = bool(amount_count and _REFERENCE_NUMBER.search(subject))
    return [
        (MailKind.RECEIPTS, 0 if is_broadcast else 0.75 * min(amount_count, 2)),
        (MailKind.RECEIPTS, 1.0 * has_reference + 0.5 * has_pdf),
        (MailKind.FINANCE, 0.75 * bool(amount_count) + 1.0 * bool(_IBAN.search(text))),
        (MailKind.SHIPPING, 2.5 * any(pattern.search(text) for pattern in _TRACKING_NUMBERS)),
        (MailKind.TRAVEL, 2.5 * any(pattern.search(text) for pattern in _AIRPORT_PAIRS)),
        (MailKind.PROMOTIONS, 2.0 * bool(_PERCENTAGE.search(subject)) + 0.75 * bool(_PERCENTAGE.search(text))),
        (MailKind.PROMOTIONS, 0.5 * min(amount_count, 3) + bool(_count_amounts(subject)) if is_broadcast else 0),
    ]


def _count_amounts(text: str) -> int:
    """Return how many runs of digits in `text` have a currency before or after them."""
    return sum(
        bool(
            number[1] or _CURRENCY_PREFIX.search(text, number.start() - _MAX_CURRENCY_PREFIX_LENGTH, number.start() + 1)
        )
        for number in _NUMBER_AND_CURRENCY.finditer(text)
    )


def _score_structure(message: Message, is_broadcast: bool) -> list[tuple[MailKind, float]]:
    """Return the priors, which decide if there is no other evidence."""
    is_event = HeaderSignal.AUTOMATIC in message.signals or bool(message.references)
    return [
        (MailKind.NEWSLETTERS, 2.0 * is_broadcast + 1.5 * (message.length >= _ARTICLE_LENGTH)),
        (MailKind.PROMOTIONS, 1.5 * is_broadcast),
        (MailKind.SOCIAL, 0.75),
        (MailKind.NOTIFICATIONS, 1.25 + 0.5 * is_event + 2.0 * bool(message.references)),
    ]
