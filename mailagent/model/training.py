"""Prequential training: each example is predicted before it is learned, as it would have been on arrival."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

from mailagent.domain.folders import INBOX_ID
from mailagent.domain.labels import STAY_KINDS, UNCORRECTED_KINDS, LabelKind, TrainingExample
from mailagent.model.abstention.calibration import MIN_STAY_CONFIDENCE
from mailagent.model.abstention.prediction_log import LoggedPrediction
from mailagent.model.buffer import BufferedExample, FeatureMatrix
from mailagent.model.ensemble.scorer import Ranking
from mailagent.model.features.base import EncodedMessage
from mailagent.model.group_keys import SENDER, THREAD, hash_group_key
from mailagent.model.predictor import Predictor
from mailagent.model.state import ModelState
from mailagent.model.timeline import MIN_AGE_SECONDS

_WEIGHTS = {LabelKind.IMPLICIT: 0.9, LabelKind.UNREAD: 0.5}
"""An uncorrected filing may be an error that the user overlooked. Every other label has the weight 1."""
_HIGH_CONFIDENCE = 0.8
_HARD_NEGATIVE_COUNT = 3
_UNRELIABLE_DAYS = 7


@dataclass(frozen=True, slots=True)
class PrequentialResult:
    """The prediction for an example from before it was learned."""

    example: TrainingExample
    encoded: EncodedMessage
    feature_matrix: FeatureMatrix | None = None
    best_folder_id: int = 0
    prediction: LoggedPrediction | None = None
    """For filed mail, it is about the folder that the mail was filed into."""


def learn_examples(state: ModelState, predictor: Predictor, examples: Sequence[TrainingExample]) -> None:
    distinct = {example.row_id: example for example in examples}.values()
    pending = [example for example in distinct if not _mark_filing_read(state, example)]
    while pending:
        # A small model learns in small batches. Otherwise it would log only the predictions of an untrained model.
        batch_size = 1 + len(state.buffer) // 8
        batch, pending = pending[:batch_size], pending[batch_size:]
        relabeled_ids = {example.row_id for example in batch if _is_relabel(state, example)}
        unlearn_examples(state, [example.row_id for example in batch])
        for result in predict_before_update(state, predictor, batch):
            example = result.example
            state.threads.add(example.message, result.encoded.group_keys[THREAD])
            state.sent_messages.add(example.message, example.kind is LabelKind.SENT)
            if example.kind in STAY_KINDS:
                _learn_stay_example(state, result)
            elif example.kind is not LabelKind.SENT:
                _learn_folder_example(state, result, example.row_id in relabeled_ids)


def unlearn_examples(state: ModelState, row_ids: Iterable[int]) -> None:
    for row_id in row_ids:
        state.features.evict(row_id, unlearn=True)
        state.prediction_log.remove(row_id)
        state.stay_model.unlearn(row_id)


def predict_before_update(
    state: ModelState, predictor: Predictor, examples: Sequence[TrainingExample]
) -> list[PrequentialResult]:
    batch = state.encode_batch(
        [(item.hashed or item.message, item.labeled_at or item.received_at) for item in examples]
    )
    is_received = [example.kind is not LabelKind.SENT for example in examples]
    rankings = iter(predictor.rank_candidates(list(compress(batch, is_received))))
    return [
        _build_result(state, predictor, example, encoded, next(rankings) if is_ranked else None)
        for example, encoded, is_ranked in zip(examples, batch, is_received, strict=True)
    ]


def _build_result(
    state: ModelState, predictor: Predictor, example: TrainingExample, encoded: EncodedMessage, ranking: Ranking | None
) -> PrequentialResult:
    if ranking is None:
        return PrequentialResult(example, encoded)
    matrix = state.features.pack_features(tuple(map(state.classes.get_index, ranking.folder_ids)), ranking.values)
    best_folder_id, _ = ranking.get_best()
    folder_id = example.filed_folder_id or best_folder_id
    prediction = LoggedPrediction(
        state.populations.example_count,
        example.folder_id,
        folder_id,
        ranking.get_probability(folder_id),
        weight=float(_is_scored(example, predictor, encoded) and not predictor.is_keyword_match(folder_id, encoded)),
        kind=example.kind,
        was_filed=example.filed_folder_id is not None,
        residual=state.prediction_log.get_residual(folder_id),
        stay_features=state.stay_model.extract_features(encoded, 0),
    )
    return PrequentialResult(example, encoded, matrix, best_folder_id, prediction)


def _is_scored(example: TrainingExample, predictor: Predictor, encoded: EncodedMessage) -> bool:
    """Return whether the label of `example` measures the model's precision on new mail. A rule's filing does not."""
    if example.filed_folder_id is None:
        is_old_move = example.labeled_at is not None and predictor.find_period(encoded, example.message)
        return example.kind not in UNCORRECTED_KINDS and not is_old_move
    return (example.labeled_at or example.filed_at or 0) - example.received_at < MIN_AGE_SECONDS


def _mark_filing_read(state: ModelState, example: TrainingExample) -> bool:
    """If `example` only says that a learned filing has now been read, record that and return True."""
    buffered = state.buffer.get_example(example.row_id)
    if example.kind is not LabelKind.IMPLICIT or not buffered:
        return False
    if state.classes.get_folder_id(buffered.class_index) != example.folder_id:
        return False
    buffered.weight = _WEIGHTS[example.kind]
    if prediction := state.prediction_log.predictions.get(example.row_id):
        prediction.kind = example.kind
    return True


def _is_relabel(state: ModelState, example: TrainingExample) -> bool:
    """Return whether `example` replaces an explicit label with another folder."""
    previous = state.buffer.get_example(example.row_id)
    if previous is None or previous.weight < 1:
        return False
    return state.classes.get_folder_id(previous.class_index) != example.folder_id


def _is_unreliable(state: ModelState, result: PrequentialResult) -> bool:
    """Return whether `result` is an uncorrected filing that the model or a recent correction contradicts."""
    example = result.example
    if example.kind not in UNCORRECTED_KINDS:
        return False
    if result.feature_matrix and result.best_folder_id != example.folder_id:
        return True
    latest = next(iter(state.features.get_group_history(result.encoded.group_keys[SENDER])), None)
    if latest is None or not latest.contradicts_prediction:
        return False
    is_recent = result.encoded.day - latest.day < _UNRELIABLE_DAYS
    return is_recent and state.classes.get_folder_id(latest.class_index) != example.folder_id


def _learn_folder_example(state: ModelState, result: PrequentialResult, is_relabel: bool) -> None:
    example, encoded, prediction = result.example, result.encoded, result.prediction
    example_number = state.populations.count_example()
    is_correction = is_relabel or example.kind is LabelKind.CORRECTION
    is_user_move = is_correction or (example.kind is LabelKind.EXPLICIT and example.labeled_at is not None)
    if prediction:
        prediction.example_number, prediction.weight = example_number, prediction.weight * (not is_relabel)
        prediction.is_user_move, prediction.is_correction = is_user_move, is_correction
        state.prediction_log.add(example.row_id, prediction)
    if _is_unreliable(state, result):
        return
    state.backlog_detector.record_sorted(example)
    state.stay_model.learn(example.row_id, encoded, _hash_message_id(example), example.folder_id == INBOX_ID)

    is_confident_error = bool(prediction and not prediction.is_correct and prediction.confidence >= _HIGH_CONFIDENCE)
    buffered = BufferedExample(
        example.row_id,
        state.ensure_class_index(example.folder_id),
        state.clock.advance(example.labeled_at or example.received_at),
        _WEIGHTS.get(example.kind, 1.0),
        encoded.tokens,
        encoded.group_keys,
        result.feature_matrix,
        is_user_move,
        contradicts_prediction=is_correction or (is_user_move and is_confident_error),
        signals=(example.hashed or example.message).signals,
        sent_at=min(example.message.date or example.received_at, example.received_at),
    )
    state.features.learn(buffered, encoded.vector)


def _learn_stay_example(state: ModelState, result: PrequentialResult) -> None:
    example, prediction = result.example, result.prediction
    is_destination = prediction and state.classes.is_destination(prediction.predicted_folder_id)
    confidence = prediction.confidence if prediction and is_destination else 0
    if example.kind is LabelKind.KEPT_IN_INBOX:
        backlog_ids = state.backlog_detector.record_kept(example, confidence >= _HIGH_CONFIDENCE)
        unlearn_examples(state, backlog_ids)
        if example.row_id in backlog_ids:
            return
    state.stay_model.learn(example.row_id, result.encoded, _hash_message_id(example), is_stay=True)
    for neighbor in state.features.find_nearest(result.encoded, _HARD_NEGATIVE_COUNT):
        if state.classes.get_folder_id(neighbor.class_index) != INBOX_ID:
            state.stay_model.learn_hard_negative(state.features.vectorize(neighbor.tokens))
    if prediction and confidence >= MIN_STAY_CONFIDENCE:
        state.prediction_log.add(example.row_id, prediction)


def _hash_message_id(example: TrainingExample) -> int:
    return hash_group_key(example.message.message_id)
