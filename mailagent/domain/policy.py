"""The policy that overrides the model: the user's rules, and the mail that must stay in the inbox."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Protocol

from msgspec import Struct

from mailagent.domain.decision import Candidate, Decision, DecisionSource, ReasonCode
from mailagent.domain.folders import INBOX_ID
from mailagent.domain.labels import FolderClass
from mailagent.domain.message import HeaderSignal, Message
from mailagent.domain.prediction import PastMessage, Prediction
from mailagent.domain.rules import Rule, find_matching_rule
from mailagent.domain.tokenizer import TokenizedMessage
from mailagent.domain.urgency.detection import detect_urgency

_COMPARED_MESSAGE_COUNT = 20
_SIMILARITY_MARGIN = 1.5
"""The factor by which one similarity must exceed another to distinguish two kinds of mail."""


class KeepAction(Protocol):
    def matches_message(self, folders: Iterable[str], importance: float | None) -> bool: ...


class Policy(Struct, frozen=True):
    """An account's policy settings."""

    rules: Sequence[Rule] = ()
    destinations: Mapping[str, FolderClass] = {}
    """The folders that rules may file into, by case-folded name."""
    keep_actions: Sequence[KeepAction] = ()
    keep_replies: bool = True
    keep_urgent_mail: bool = True


DEFAULT_POLICY = Policy()


def apply_policy(
    prediction: Prediction,
    message: Message,
    policy: Policy = DEFAULT_POLICY,
    importance: float | None = None,
    recent_sent_ids: Collection[str] = (),
) -> Decision:
    """Return the final decision on `message`.

    `importance` is its score, for keep actions. `recent_sent_ids` are the Message-IDs of sent mail that the model has
    not learned yet.
    """
    decision = prediction.decision
    if message.spam:
        return decision.keep_in_inbox(ReasonCode.SPAM)
    if rule := find_matching_rule(policy.rules, message):
        decision = _apply_rule(rule, decision, policy.destinations)
        if not decision.filed:
            return decision
    if _is_dmarc_failure_unusual(message, prediction, decision.folder_id, rule):
        return decision.keep_in_inbox(ReasonCode.DMARC_FAILURE)
    if rule:
        return decision
    if reason_code := _find_reason_to_keep(prediction, message, policy, recent_sent_ids):
        return decision.keep_in_inbox(reason_code)
    if decision.filed and any(
        action.matches_message([decision.folder or ""], importance) for action in policy.keep_actions
    ):
        return decision.keep_in_inbox(ReasonCode.ACTION_KEEPS)
    return decision


def _find_reason_to_keep(
    prediction: Prediction, message: Message, policy: Policy, recent_sent_ids: Collection[str]
) -> ReasonCode | None:
    """Return why `message` needs the user's attention, or None. A rule overrides each of these reasons."""
    if policy.keep_replies and _is_reply_to_user(message, [*prediction.sent_references, *recent_sent_ids]):
        return ReasonCode.REPLY_TO_USER
    if message.is_text_unreadable:
        return ReasonCode.UNREADABLE
    history = [past for past in prediction.sender_history if not past.tokens.hashed_features]
    routine_mail = [past for past in history if past.folder_id != INBOX_ID]
    if policy.keep_urgent_mail and (urgency := detect_urgency(message, prediction.tokens, routine_mail)):
        return ReasonCode(urgency)
    if len(routine_mail) < len(history) and _is_like_returned_mail(prediction.tokens, history, routine_mail):
        return ReasonCode.RETURNED_BY_USER
    return None


def is_personal_reply(message: Message) -> bool:
    """Return whether a person wrote `message` in reply to another message."""
    return bool(message.references) and HeaderSignal.AUTOMATIC not in message.signals


def _apply_rule(rule: Rule, model_decision: Decision, destinations: Mapping[str, FolderClass]) -> Decision:
    if rule.folder is None:
        reason = f"your rule keeps mail whose {rule.describe()}"
        return Decision(ReasonCode.RULE_KEEPS, reason, (Candidate("INBOX", 1.0),), INBOX_ID, DecisionSource.RULE)
    reason = f"your rule files mail whose {rule.describe()}"
    is_new_folder = model_decision.filed and model_decision.folder_id is None  # Only a suggestion names one.
    if is_new_folder and rule.folder.casefold() == (model_decision.folder or "").casefold():
        return Decision(ReasonCode.RULE_FILES, reason, model_decision.candidates, None, DecisionSource.RULE)
    if not (target := destinations.get(rule.folder.casefold())):
        reason = f'your rule names "{rule.folder}", which is missing or cannot be filed into'
        return model_decision.keep_in_inbox(ReasonCode.NOT_A_DESTINATION, reason)
    return Decision(ReasonCode.RULE_FILES, reason, (Candidate(target.name, 1.0),), target.id, DecisionSource.RULE)


def _is_reply_to_user(message: Message, sent_ids: Collection[str]) -> bool:
    """On a mailing list only the parent counts, which is the last reference (RFC 5322, section 3.6.4)."""
    references = message.references[-1:] if message.list_id else message.references
    return is_personal_reply(message) and any(reference in sent_ids for reference in references)


def _is_dmarc_failure_unusual(
    message: Message, prediction: Prediction, folder_id: int | None, rule: Rule | None
) -> bool:
    """Return whether `message` fails DMARC although such failures are not normal for its list or its sender."""
    if HeaderSignal.DMARC_FAILED not in message.signals:
        return False
    signals = [past.signals for past in prediction.sender_history if past.folder_id != INBOX_ID]
    # A List-Id can be forged too, so it counts only for the folder that holds the list's mail.
    list_signals = [past.signals for past in prediction.list_history if past.folder_id == folder_id]
    if any(HeaderSignal.DMARC_FAILED in signal for signal in list_signals):
        return False
    failure_count = sum(HeaderSignal.DMARC_FAILED in signal for signal in signals)
    pass_count = sum(HeaderSignal.DMARC_PASSED in signal for signal in signals)
    if list_signals or (rule and rule.list):
        return pass_count > failure_count
    return failure_count <= pass_count


def _is_like_returned_mail(
    tokens: TokenizedMessage, history: Sequence[PastMessage], routine_mail: Sequence[PastMessage]
) -> bool:
    """Return whether `tokens` resembles a message in `history` that the user moved back to the inbox.

    If that message was typical of `routine_mail`, all of the sender's mail resembles it. A later move of the sender's
    mail into a folder overrides it, except for mail that is clearly closer to the returned message.
    """
    words = _get_words(tokens)
    routine_words = [_get_words(past.tokens) for past in routine_mail[:_COMPARED_MESSAGE_COUNT]]

    def measure_typicality(other_words: set[str]) -> float:
        return fmean([_measure_similarity(other_words, routine) for routine in routine_words] or [0])

    typicality, later_move_similarity = measure_typicality(words), 0.0
    for past in history:
        if not past.is_user_move:
            continue
        past_words = _get_words(past.tokens)
        similarity = _measure_similarity(words, past_words)
        if past.folder_id != INBOX_ID:
            later_move_similarity = max(later_move_similarity, similarity)
        elif similarity >= _SIMILARITY_MARGIN * later_move_similarity and (
            similarity >= typicality or _SIMILARITY_MARGIN * measure_typicality(past_words) >= typicality
        ):
            return True
    return False


def _get_words(tokens: TokenizedMessage) -> set[str]:
    return set((tokens.subject + tokens.body).split())


def _measure_similarity(first: set[str], second: set[str]) -> float:
    """Return the Jaccard index of two sets."""
    return len(first & second) / (len(first | second) or 1)
