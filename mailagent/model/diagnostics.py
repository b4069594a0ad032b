"""Reports on the account and its folders, computed from the prediction log."""

from collections import Counter
from itertools import compress, starmap

import numpy as np

from mailagent.domain.folders import INBOX_ID
from mailagent.domain.labels import STAY_KINDS, LabelKind
from mailagent.domain.reports import FolderReport, Report
from mailagent.model.abstention.budget import estimate_precision
from mailagent.model.abstention.prediction_log import LoggedPrediction
from mailagent.model.ensemble.population import ACCOUNT_POPULATION_ID, OVERDUE
from mailagent.model.predictor import Predictor
from mailagent.model.state import ModelState

MIN_EXAMPLE_COUNT = 5
_REPORT_WINDOW = 500
_MIN_FILING_COUNT = 30
_YOUNG_EXAMPLE_COUNT = 30
_ERROR_THRESHOLD = 1.0


def find_underperforming_folders(state: ModelState) -> list[int]:
    """Return the ids of the populations that are due for evolution, which may include ACCOUNT_POPULATION_ID."""
    evolved_counts = Counter({population.folder_id: population.example_count for population in state.populations})
    error_scores = {folder_id: _ERROR_THRESHOLD for folder_id, count in evolved_counts.items() if count == OVERDUE}
    for prediction in state.prediction_log:
        if not prediction.is_user_move and prediction.folder_id == prediction.predicted_folder_id:
            continue
        for folder_id, error_score in _compute_error_scores(prediction):
            if prediction.example_number > evolved_counts[folder_id] and folder_id in state.classes:
                error_scores[folder_id] = error_scores.get(folder_id, 0) + error_score * _get_sensitivity(
                    state, folder_id
                )
    due_ids = sorted(
        folder_id
        for folder_id, error_score in error_scores.items()
        if error_score >= _ERROR_THRESHOLD or not evolved_counts[folder_id]
    )
    # The trees that score every folder are due once the account has grown by a quarter, within limits.
    interval = min(max(evolved_counts[ACCOUNT_POPULATION_ID] // 4, 30), 300)
    return (
        [ACCOUNT_POPULATION_ID, *due_ids]
        if state.populations.example_count - evolved_counts[ACCOUNT_POPULATION_ID] >= interval
        else due_ids
    )


def _get_sensitivity(state: ModelState, folder_id: int) -> int:
    """Return the factor of a folder's error scores. A young folder, or one with a rule, is due after each error."""
    is_young = state.buffer.count_examples(state.classes.get_index(folder_id)) < _YOUNG_EXAMPLE_COUNT
    return 4 if is_young or state.populations.get(folder_id).split else 1


def _compute_error_scores(prediction: LoggedPrediction) -> list[tuple[int, float]]:
    """Return the error score per folder id. One correction makes both folders due, and other errors accumulate."""
    if prediction.kind in STAY_KINDS:
        return []
    if prediction.is_correction or not prediction.is_correct:
        error_score = _ERROR_THRESHOLD if prediction.is_correction else _ERROR_THRESHOLD / 4
        return [(prediction.folder_id, error_score), (prediction.predicted_folder_id, error_score)]
    is_doubtful = prediction.is_user_move and prediction.confidence < 0.8
    return [(prediction.folder_id, _ERROR_THRESHOLD / 8)] if is_doubtful else []


def build_report(state: ModelState, predictor: Predictor) -> Report:
    calibration, predictions = predictor.calibration, predictor.scored_predictions
    probabilities = zip(
        calibration.folder_probabilities.tolist(), calibration.sorted_probabilities.tolist(), strict=True
    )
    is_filed = np.fromiter(starmap(predictor.is_confident, probabilities), bool)
    is_filed &= np.array([state.classes.is_destination(item.predicted_folder_id) for item in predictions], bool)
    is_filed &= np.array([item.kind is not LabelKind.DELETED for item in predictions], bool)
    is_filed &= predictor.unready_reason is None
    was_filed = calibration.was_filed
    # Until there are enough real filings, the estimate includes those that would have been made.
    is_estimated = was_filed if was_filed.sum() >= _MIN_FILING_COUNT else was_filed | is_filed
    # Kept mail that is probably backlog has no label yet, so filing it would be neither right nor wrong.
    is_reported = np.array([item.kind is not LabelKind.KEPT_IN_INBOX for item in predictions], bool)
    is_reported |= calibration.error_probabilities > 0.5
    is_reported[:-_REPORT_WINDOW] = False
    recent, filed = list(compress(predictions, is_reported)), list(compress(predictions, is_reported & is_filed))
    return Report(
        threshold=None if predictor.unready_reason else predictor.get_threshold(),
        why_not=predictor.unready_reason,
        examples=len(state.buffer),
        recent=len(recent),
        filed=len(filed) / len(recent) if recent else None,
        precision=sum(prediction.is_correct for prediction in filed) / len(filed) if filed else None,
        estimated_precision=estimate_precision(calibration.error_probabilities[is_estimated].tolist()),
        generation=state.populations.get(ACCOUNT_POPULATION_ID).generation,
        folders=tuple(_build_folder_reports(state, recent, filed)),
    )


def _build_folder_reports(
    state: ModelState, recent: list[LoggedPrediction], filed: list[LoggedPrediction]
) -> list[FolderReport]:
    classes = state.classes
    label_counts, filed_counts = (
        Counter(entry.folder_id for entry in recent),
        Counter(entry.predicted_folder_id for entry in filed),
    )
    pairs, filed_right = (
        Counter((entry.folder_id, entry.predicted_folder_id) for entry in recent),
        Counter(entry.predicted_folder_id for entry in filed if entry.is_correct),
    )
    sizes = {folder_id: state.buffer.count_examples(index) for folder_id, index in classes.iterate_indexes()}
    most_confused_names = {
        folder_id: classes.get_name(other_id) for folder_id, other_id in _find_most_confused(recent, sizes).items()
    }
    return [
        FolderReport(
            id=folder_id,
            name=target.name,
            examples=sizes.get(folder_id, 0),
            recent=label_counts[folder_id],
            recent_right=pairs[folder_id, folder_id],
            filed=filed_counts[folder_id],
            filed_right=filed_right[folder_id],
            generation=state.populations.get(folder_id).generation,
            too_small=sizes.get(folder_id, 0) < MIN_EXAMPLE_COUNT and not target.keywords,
            too_alike=most_confused_names.get(folder_id),
        )
        for target in sorted(classes, key=lambda target: target.name.casefold())
        if (folder_id := target.id) != INBOX_ID and (target.is_destination or sizes.get(folder_id))
    ]


def _find_most_confused(recent: list[LoggedPrediction], sizes: dict[int, int]) -> dict[int, int]:
    """Map each folder id to another that is predicted for a third of its mail.

    A folder's first MIN_EXAMPLE_COUNT examples are excluded, because they could not be predicted.
    """
    scored_counts, pairs = Counter[int](), Counter[tuple[int, int]]()
    for prediction in reversed(recent):
        if scored_counts[prediction.folder_id] < sizes.get(prediction.folder_id, 0) - MIN_EXAMPLE_COUNT:
            scored_counts[prediction.folder_id] += 1
            pairs[prediction.folder_id, prediction.predicted_folder_id] += 1
    return {
        folder_id: predicted_folder_id
        for (folder_id, predicted_folder_id), count in reversed(pairs.most_common())
        if folder_id != predicted_folder_id and count >= max(3, scored_counts[folder_id] / 3)
    }
