"""Rank the candidate folders of a message, and decide whether to file it or to abstain."""

from collections.abc import Sequence
from copy import replace
from functools import cached_property

from mailagent.domain.decision import Candidate, Decision, DecisionSource, ReasonCode, describe_reason
from mailagent.domain.folders import INBOX_ID
from mailagent.domain.message import HeaderSignal, Message
from mailagent.model.abstention.budget import (
    compute_initial_threshold,
    compute_old_mail_threshold,
    compute_risk,
    compute_threshold,
)
from mailagent.model.abstention.calibration import Calibration, fit_calibration
from mailagent.model.abstention.prediction_log import LoggedPrediction
from mailagent.model.ensemble.scorer import Ranking, Scorer
from mailagent.model.features.base import EncodedMessage
from mailagent.model.features.group_history import compute_other_share
from mailagent.model.features.token_statistics import MAX_CANDIDATE_COUNT
from mailagent.model.group_keys import LIST, SENDER, hash_group_key
from mailagent.model.state import ModelState
from mailagent.model.timeline import MIN_AGE_SECONDS, Period, Timeline

MIN_PREDICTION_COUNT = 12
MIN_BULK_DRAG_COUNT = 2
_CONFLICT_WEIGHT = 0.5
"""The share of old mail's probability that is lost if all of the sender's mail of that period is in other folders."""


class Predictor:
    """It caches the calibration, so it must be replaced when the prediction log or the trees change."""

    def __init__(self, state: ModelState, scorer: Scorer) -> None:
        self._state, self._scorer = state, scorer
        self._classes, self._precision = state.classes, state.settings.precision

    @cached_property
    def scored_predictions(self) -> list[LoggedPrediction]:
        return [prediction for prediction in self._state.prediction_log if prediction.weight]

    @cached_property
    def calibration(self) -> Calibration:
        return fit_calibration(self.scored_predictions)

    def get_threshold(self, is_old: bool = False) -> float:
        return max(self._budget_threshold, self._get_min_folder_probability(is_old))

    def is_confident(self, folder_probability: float, sorted_probability: float, is_old: bool = False) -> bool:
        """Return whether a message with these two probabilities of the calibration is filed."""
        risk = compute_risk(folder_probability, sorted_probability)
        return risk <= 1 - self._budget_threshold and folder_probability >= self._get_min_folder_probability(is_old)

    def _get_min_folder_probability(self, is_old: bool) -> float:
        return max(self._initial_threshold, compute_old_mail_threshold(self._precision) if is_old else 0)

    @cached_property
    def _initial_threshold(self) -> float:
        predictions = self.scored_predictions
        feedback_count = sum(prediction.was_filed or prediction.is_user_move for prediction in predictions)
        return compute_initial_threshold(len(predictions), feedback_count, self._precision)

    @cached_property
    def _budget_threshold(self) -> float:
        return compute_threshold(self.calibration.error_probabilities[self.calibration.was_filed], self._precision)

    @cached_property
    def unready_reason(self) -> str | None:
        """Why the account has too little sorted mail to be filed, or None."""
        if not self._classes.has_destination():
            return "there are no folders to file into: `mailagent suggest` proposes some"
        sorted_count = sum(prediction.folder_id != INBOX_ID for prediction in self._state.prediction_log)
        if (missing_count := MIN_PREDICTION_COUNT - max(sorted_count, len(self._state.buffer) - 1)) > 0:
            return f"there is too little sorted mail: drag about {missing_count} more into your folders"
        return None

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline(self._state.buffer)

    def find_period(self, encoded: EncodedMessage, message: Message) -> Period | None:
        """Return the examples from around the date of `message`, or None if it is not old."""
        sent_at = message.date
        # New mail does not need the timeline, which is rebuilt after every label.
        if sent_at is None or sent_at > (self._state.clock.latest_time or 0) - MIN_AGE_SECONDS:
            return None
        return self._timeline.find_period(sent_at, encoded.group_keys[SENDER])

    def add_period(self, encoded: EncodedMessage, message: Message) -> EncodedMessage:
        return replace(encoded, period=period) if (period := self.find_period(encoded, message)) else encoded

    def rank_candidates(self, batch: Sequence[EncodedMessage]) -> list[Ranking | None]:
        """Return the ranking for each message in `batch`, or None if no folder has an example or a matching keyword."""
        candidates = [(encoded, self._select_candidates(encoded)) for encoded in batch]
        ranked = [pair for pair in candidates if pair[1]]
        matrices, folder_ids = self._state.features.extract_features(ranked), self._classes.folder_ids
        inputs = [
            ([folder_ids[index] for index in indexes], matrix, encoded.tokens)
            for (encoded, indexes), matrix in zip(ranked, matrices, strict=True)
        ]
        rankings = iter(self._scorer.rank_batch(inputs))
        return [next(rankings) if indexes else None for _, indexes in candidates]

    def _select_candidates(self, encoded: EncodedMessage) -> list[int]:
        """Return the class indexes of the folders to rank for `encoded`."""
        keyword_matches = list(map(self._classes.get_index, self._scorer.find_keyword_matches(encoded.tokens)))
        class_indexes = self._state.features.select_candidates(encoded, keyword_matches)
        folder_ids = list(map(self._classes.get_folder_id, class_indexes))
        for folder_id in self._scorer.find_split_partners(folder_ids)[: MAX_CANDIDATE_COUNT - len(folder_ids)]:
            class_index = self._classes.find_index(folder_id)
            if class_index is not None and self._state.buffer.count_examples(class_index):
                class_indexes.append(class_index)
        return class_indexes

    def is_keyword_match(self, folder_id: int, encoded: EncodedMessage) -> bool:
        return folder_id in self._scorer.find_keyword_matches(encoded.tokens)

    def decide(self, message: Message, encoded: EncodedMessage, ranking: Ranking | None) -> Decision:
        if ranking is None:
            return Decision(ReasonCode.NO_THRESHOLD, self.unready_reason or describe_reason(ReasonCode.LOW_CONFIDENCE))
        folder_id, tree_probability = ranking.get_best()
        source = DecisionSource.KEYWORD if self.is_keyword_match(folder_id, encoded) else DecisionSource.MODEL
        if folder_id == INBOX_ID:
            code, confidence = ReasonCode.LIKE_INBOX_MAIL, tree_probability
        elif not self._classes.is_destination(folder_id):
            code, confidence = ReasonCode.NOT_A_DESTINATION, tree_probability
        elif source is DecisionSource.KEYWORD and tree_probability >= self._precision:
            # The user configured the keyword, so it needs no calibration.
            code, confidence = ReasonCode.CONFIDENT, tree_probability
        else:
            code, confidence = self._judge_first_candidate(message, encoded, ranking)
        # The other candidates share what the first leaves, and never overtake it.
        scale = min((1 - confidence) / (1 - tree_probability + 1e-12), 1)
        candidates = [Candidate(self._classes.get_name(folder_id), confidence)] + [
            Candidate(
                self._classes.get_name(ranking.folder_ids[index]), min(ranking.probabilities[index] * scale, confidence)
            )
            for index in ranking.order[1:3]
        ]
        return Decision(code, self._describe_reason(code, encoded), tuple(candidates), folder_id, source)

    def _judge_first_candidate(
        self, message: Message, encoded: EncodedMessage, ranking: Ranking
    ) -> tuple[ReasonCode, float]:
        """Return the reason code, and the calibrated probability that the message belongs in the first candidate."""
        state, (folder_id, tree_probability) = self._state, ranking.get_best()
        stay_features = state.stay_model.extract_features(encoded, hash_group_key(message.message_id))
        folder_probability, sorted_probability = self.calibration.compute_probabilities(
            tree_probability, state.prediction_log.get_residual(folder_id), stay_features
        )
        if is_old := encoded.period is not None:
            other_share = compute_other_share(encoded.period.same_sender, self._classes.get_index(folder_id))
            folder_probability *= 1 - _CONFLICT_WEIGHT * other_share
        confidence = folder_probability * sorted_probability
        if self._is_dragged_bulk_mail(message, encoded, folder_id) and self._precision >= self._budget_threshold:
            return ReasonCode.CONFIDENT, max(confidence, self._precision)
        if self.unready_reason:
            return ReasonCode.NO_THRESHOLD, confidence
        if self.is_confident(folder_probability, sorted_probability, is_old):
            return ReasonCode.CONFIDENT, confidence
        is_folder_sure = folder_probability >= self.get_threshold(is_old)
        return ReasonCode.LIKE_INBOX_MAIL if is_folder_sure else ReasonCode.LOW_CONFIDENCE, confidence

    def _is_dragged_bulk_mail(self, message: Message, encoded: EncodedMessage, folder_id: int) -> bool:
        """Return whether the user has dragged this list's or bulk sender's mail to `folder_id`, and nowhere else."""
        if not message.list_id and HeaderSignal.BULK not in message.signals:
            return False
        history = self._state.buffer.list_by_origin(encoded.group_keys[LIST] or encoded.group_keys[SENDER], 20)
        class_index = self._classes.get_index(folder_id)
        is_unanimous = all(example.class_index == class_index for example in history)
        return is_unanimous and sum(example.is_user_move for example in history) >= MIN_BULK_DRAG_COUNT

    def _describe_reason(self, code: ReasonCode, encoded: EncodedMessage) -> str:
        if code is ReasonCode.LOW_CONFIDENCE:
            return f"{describe_reason(code)}: filing needs {self.get_threshold(encoded.period is not None):.0%} or more"
        return self.unready_reason or "" if code is ReasonCode.NO_THRESHOLD else describe_reason(code)
