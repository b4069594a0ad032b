"""Recognize mail that needs action soon, from a sender whose routine mail is filed."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Protocol

from mailagent.domain.message import HeaderSignal, Message
from mailagent.domain.tokenizer import TokenizedMessage
from mailagent.domain.urgency.lexicon import Concept
from mailagent.domain.urgency.patterns import (
    SCANNED_CHARACTERS,
    TRIGGERS,
    ConceptPattern,
    is_list_reply,
    match_rules,
    scan_message,
)
from mailagent.domain.urgency.scanner import EVENTS, Sentence, scan_sentences
from mailagent.domain.urgency.security import has_security_wording
from mailagent.domain.urgency.sender_profile import MIN_EXAMPLE_COUNT, has_familiar_subject, is_boilerplate, is_outlier


class Urgency(StrEnum):
    """Why a message needs action soon. The values are public reason codes."""

    SECURITY = "security"
    PAYMENT_PROBLEM = "payment_problem"
    TRAVEL_CHANGE = "travel_change"
    MENTION = "mention"
    UNUSUAL_FOR_SENDER = "unusual_for_sender"


class SenderExample(Protocol):
    """An earlier message from the same sender that is in one of the user's folders."""

    @property
    def tokens(self) -> TokenizedMessage: ...

    @property
    def signals(self) -> HeaderSignal: ...


_WORDING_RULES = {
    Urgency.PAYMENT_PROBLEM: (
        ConceptPattern({Concept.PAYMENT_ALERT}),
        ConceptPattern({Concept.FAILED, Concept.PAYMENT}),
        ConceptPattern({Concept.FAILED, Concept.CARD}),
        ConceptPattern({Concept.BLOCKED, Concept.PAYMENT}),
        ConceptPattern({Concept.ACTION_REQUEST, Concept.PAYMENT}, is_subject_only=True),
    ),
    Urgency.TRAVEL_CHANGE: (
        ConceptPattern({Concept.TRAVEL_ALERT, Concept.TRAVEL}),
        ConceptPattern({Concept.TRAVEL_ALERT}, is_subject_only=True),
        ConceptPattern({Concept.CHANGE_NOUN, Concept.TRAVEL}, is_subject_only=True),
        ConceptPattern({Concept.ACTION_REQUEST, Concept.TRAVEL}, is_subject_only=True),
        *(ConceptPattern({event, Concept.TRAVEL}) for event in (Concept.CANCELLED, Concept.DELAYED, Concept.CHANGED)),
    ),
    Urgency.MENTION: (ConceptPattern({Concept.MENTION}),),
}
_BOILERPLATE_CONCEPTS = EVENTS | {Concept.SECRECY, Concept.OWNERSHIP_QUESTION, Concept.ANNOUNCEMENT}
_REPLY_PREFIX = re.compile(r"(?:re|fwd?|aw|wg) ?:", re.IGNORECASE)
_ISOLATED_CODE = re.compile(r"\n *[0-9]{3} ?[0-9]{3} *\n")
_HANDLE = re.compile(r"@(?<![^\s(]@)([\w.-]*\w)")
_WEAK_CUES = (EVENTS - {Concept.CHANGE_NOUN, Concept.ADDED}) | {Concept.SECRECY, Concept.AUTH_CODE, Concept.MINUTES}

# The `min_novelty` and `max_varied_share` of is_outlier, without and with other evidence.
_STRICT_THRESHOLDS = (0.7, 0.13)
_RELAXED_THRESHOLDS = (0.35, 0.26)


def detect_urgency(
    message: Message, tokens: TokenizedMessage, sender_examples: Sequence[SenderExample]
) -> Urgency | None:
    """Return why `message`, whose words are `tokens`, needs action soon, or None.

    `sender_examples` are the filed messages of the same sender, newest first.
    """
    if HeaderSignal.MENTION in message.signals or _has_recipient_handle(message):
        return Urgency.MENTION
    if is_list_reply(message):
        return Urgency.MENTION if Concept.MENTION in scan_sentences(message.subject, "")[0].concepts else None
    sentences = scan_message(message)
    past_messages = [example.tokens for example in sender_examples if not example.tokens.hashed_features]
    can_be_outlier = len(past_messages) >= MIN_EXAMPLE_COUNT and not _is_conversation(message)
    if not can_be_outlier and all(sentence.concepts.isdisjoint(TRIGGERS) for sentence in sentences):
        return None
    # A warning that the sender prints in much of its filed mail says nothing about this message.
    sentences[1:] = [
        sentence
        for sentence in sentences[1:]
        if sentence.concepts.isdisjoint(_BOILERPLATE_CONCEPTS) or not is_boilerplate(sentence.text, past_messages)
    ]
    concepts = set[Concept]().union(*(sentence.concepts for sentence in sentences))
    if not concepts.isdisjoint(TRIGGERS):
        if has_security_wording(message, sentences):
            return Urgency.SECURITY
        for urgency, rules in _WORDING_RULES.items():
            if match_rules(rules, message, sentences):
                return urgency
    if not can_be_outlier:
        return None
    thresholds = _select_thresholds(message, sentences, concepts, sender_examples)
    # A known template may carry free text, such as a comment or a product name.
    if not thresholds or (thresholds is _STRICT_THRESHOLDS and has_familiar_subject(tokens, past_messages)):
        return None
    return Urgency.UNUSUAL_FOR_SENDER if is_outlier(tokens, past_messages, *thresholds) else None


def _is_conversation(message: Message) -> bool:
    """Return whether `message` is a reply or a forward, or has several recipients, unlike a service's notification."""
    return bool(message.references or len(message.to + message.cc) > 1 or _REPLY_PREFIX.match(message.subject))


def _has_recipient_handle(message: Message) -> bool:
    """Return whether an unquoted line of `message` has @name, where name is the local part of its only recipient."""
    if len(message.to) != 1 or "@" not in message.text:
        return False
    name = message.to[0].partition("@")[0]
    return any(
        match[1].lower() == name and not message.text.startswith(">", message.text.rfind("\n", 0, match.start()) + 1)
        for match in _HANDLE.finditer(message.text, 0, SCANNED_CHARACTERS)
    )


def _select_thresholds(
    message: Message, sentences: Sequence[Sentence], concepts: set[Concept], examples: Sequence[SenderExample]
) -> tuple[float, float] | None:
    """Return the outlier thresholds for `message`, or None if it is an announcement or a confirmation.

    `sentences` and `concepts` come from `message`, and `examples` are its sender's filed messages.
    """
    recent_signals = [example.signals for example in examples[:MIN_EXAMPLE_COUNT]]
    is_bulk = HeaderSignal.BULK in message.signals
    if not is_bulk and all(HeaderSignal.BULK in signals for signals in recent_signals):
        return _RELAXED_THRESHOLDS
    if HeaderSignal.HIGH_PRIORITY in message.signals and not any(
        HeaderSignal.HIGH_PRIORITY in signals for signals in recent_signals
    ):
        return _RELAXED_THRESHOLDS
    if Concept.ANNOUNCEMENT in sentences[0].concepts:
        return None
    if not concepts.isdisjoint(_WEAK_CUES) or _ISOLATED_CODE.search(message.text, 0, SCANNED_CHARACTERS):
        return _RELAXED_THRESHOLDS
    opening_concepts = set[Concept]().union(*(sentence.concepts for sentence in sentences[:2]))
    if Concept.ANNOUNCEMENT in concepts or Concept.CONFIRMATION in opening_concepts or message.list_id:
        return None
    # An example without any signal may have been stored before signals existed.
    if is_bulk and all(signals and HeaderSignal.BULK not in signals for signals in recent_signals):
        return None
    return _STRICT_THRESHOLDS
