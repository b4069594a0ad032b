"""Calibrate the trees' probabilities on the prediction log, with two logistic regressions.

One gives the probability that a message belongs in any folder, and the other that it is then the predicted one.
An uncorrected filing may be an error that the user overlooked, so both are fitted by expectation-maximization.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mailagent.domain.labels import LabelKind
from mailagent.gp.arrays import Floats
from mailagent.model.abstention.prediction_log import CORRECTION_RATES, LoggedPrediction
from mailagent.model.abstention.prediction_table import PredictionTable
from mailagent.model.abstention.stay_model import StayFeatures


class _GaussianPrior(NamedTuple):
    means: Floats
    precisions: Floats


MIN_STAY_CONFIDENCE = 0.5
"""Below this probability from the trees a message is not filed anyway, so it does not calibrate staying."""
# The coefficients are the bias, the trees' log-odds, then the residual or StayFeatures.
_FOLDER_PRIOR = _GaussianPrior(np.array([0.1, 0.94, 0.39]), np.array([7.5, 120, 30]))
_SORTED_PRIOR = _GaussianPrior(np.array([1.6, 0.29, -1.9, -0.7, -0.6, -1.6, 1.9]), np.array([7.5, 120, *[7.5] * 5]))
_CORRECTION_PRIOR_COUNT = 0.5
_DELETED_WEIGHT = 0.25
"""Filing mail that the user would delete is a smaller harm than filing mail that they would keep."""
_MAX_ITERATION_COUNT, _TOLERANCE = 8, 0.01
_MAX_LOG_ODDS = 8
_SORT_RATE_WINDOW, _SORT_RATE_QUANTILE = 100, 0.1


@dataclass(frozen=True, slots=True)
class Calibration:
    folder_coefficients: list[float]
    sorted_coefficients: list[float]
    sort_rate: float
    """The share of the mail that belongs in a folder which the user does sort. The rest is backlog."""
    folder_probabilities: Floats
    sorted_probabilities: Floats
    """These two have the results of `compute_probabilities` for each logged prediction."""
    error_probabilities: Floats
    """For each logged prediction, the probability that it was wrong, given its label."""
    was_filed: NDArray[np.bool]

    def compute_probabilities(self, confidence: float, residual: float, stay: StayFeatures) -> tuple[float, float]:
        """Return the probabilities that the folder is right if the message has any, and that it has any."""
        log_odds = float(_compute_log_odds(confidence))
        folder_score = sum(map(mul, self.folder_coefficients, (1, log_odds, residual), strict=True))
        sorted_score = sum(map(mul, self.sorted_coefficients, (1, log_odds, *stay), strict=True))
        folder_probability, sorted_probability = _sigmoid(np.array((folder_score, sorted_score))).tolist()
        return folder_probability, min(sorted_probability / self.sort_rate, 1)


def fit_calibration(predictions: Sequence[LoggedPrediction]) -> Calibration:
    """Return the calibration for `predictions`, oldest first."""
    table = PredictionTable(predictions)
    shared_inputs = (np.ones(len(predictions)), _compute_log_odds(table.confidences))
    folder_inputs = np.column_stack((*shared_inputs, table.residuals))
    sorted_inputs = np.column_stack((*shared_inputs, table.stay_features))
    weights = table.age_weights * table.burst_weights
    # The user has not seen an unread filing, so it does not show that they would have sorted it.
    sorted_weights = weights * ((table.confidences >= MIN_STAY_CONFIDENCE) & ~table.match_kind(LabelKind.UNREAD))
    correct_targets = table.is_correct.astype(float)
    sorted_targets = np.where(table.match_kind(LabelKind.DELETED), 1 - _DELETED_WEIGHT, ~table.is_stay)

    uncorrected = {kind: mask for kind in CORRECTION_RATES if (mask := table.match_kind(kind)).any()}
    counts = {kind: float(table.age_weights @ mask) for kind, mask in uncorrected.items()}
    corrected_count = float(table.age_weights @ table.is_corrected)
    rates, folder_coefficients, sorted_coefficients = dict(CORRECTION_RATES), _FOLDER_PRIOR.means, _SORTED_PRIOR.means
    parameters = np.array(np.inf)
    for _ in range(_MAX_ITERATION_COUNT):
        folder_probabilities = _sigmoid(folder_inputs @ folder_coefficients)
        sorted_probabilities = _sigmoid(sorted_inputs @ sorted_coefficients)
        for kind, mask in uncorrected.items():
            right, miss_rate = (folder_probabilities * sorted_probabilities)[mask], 1 - rates[kind]
            evidence = right + (1 - right) * miss_rate
            correct_targets[mask] = right / evidence
            sorted_targets[mask] = 1 - (1 - sorted_probabilities[mask]) * miss_rate / evidence
            hidden_count = float(table.age_weights[mask] @ (1 - correct_targets[mask]))
            # A corrected filing has been read, so the corrections are shared out by the number of uncorrected ones.
            rates[kind] = _estimate_correction_rate(
                kind, corrected_count * counts[kind] / sum(counts.values()), hidden_count
            )
        folder_weights = weights * sorted_targets * ~table.is_stay
        folder_targets = correct_targets / np.maximum(sorted_targets, 1e-9)
        folder_coefficients = _take_newton_step(
            folder_inputs, folder_targets, folder_weights, folder_coefficients, _FOLDER_PRIOR
        )
        sorted_coefficients = _take_newton_step(
            sorted_inputs, sorted_targets, sorted_weights, sorted_coefficients, _SORTED_PRIOR
        )
        previous, parameters = parameters, np.array([*folder_coefficients, *sorted_coefficients, *rates.values()])
        if np.abs(parameters - previous).max() < _TOLERANCE:
            break

    sort_rate = _estimate_sort_rate(table, sorted_probabilities)
    adjusted_probabilities = np.minimum(sorted_probabilities / sort_rate, 1)
    # Filing kept mail is no error if it was backlog.
    preference_probabilities = (1 - adjusted_probabilities) / np.maximum(1 - sorted_probabilities, 1e-9)
    return Calibration(
        folder_coefficients.tolist(),
        sorted_coefficients.tolist(),
        sort_rate,
        folder_probabilities,
        adjusted_probabilities,
        np.where(table.match_kind(LabelKind.KEPT_IN_INBOX), preference_probabilities, 1 - correct_targets),
        table.was_filed,
    )


def _estimate_correction_rate(kind: LabelKind, corrected_count: float, hidden_count: float) -> float:
    """Return the share of errors that the user corrects. It is capped, because an overestimate hides errors."""
    prior_rate, total_count = CORRECTION_RATES[kind], corrected_count + hidden_count + _CORRECTION_PRIOR_COUNT
    return min((corrected_count + _CORRECTION_PRIOR_COUNT * prior_rate) / total_count, prior_rate)


def _estimate_sort_rate(table: PredictionTable, sorted_probabilities: Floats) -> float:
    """Return the probability of being sorted that nearly all sorted mail reaches, as in positive-unlabeled learning.

    The result approaches 1 as the mail that stays is less likely to be backlog.
    """
    is_confident = table.confidences >= MIN_STAY_CONFIDENCE
    recent = sorted_probabilities[is_confident & table.match_kind(LabelKind.EXPLICIT) & ~table.is_stay]
    if not len(recent):
        return 1.0
    # Deleting mail, or moving it back to the inbox, is a preference and no backlog.
    stay_weights = table.age_weights * (is_confident & table.is_stay)
    kept_share = float(stay_weights @ table.match_kind(LabelKind.KEPT_IN_INBOX)) / (float(stay_weights.sum()) + 1e-9)
    backlog_probability = kept_share**2 / (1 + float(table.age_weights @ (table.is_corrected & table.is_stay)))
    backlog_share = 1 - float(np.quantile(recent[-_SORT_RATE_WINDOW:], _SORT_RATE_QUANTILE))
    return max(1 - backlog_share * backlog_probability, 1e-3)


def _take_newton_step(
    inputs: Floats, targets: Floats, weights: Floats, coefficients: Floats, prior: _GaussianPrior
) -> Floats:
    probabilities = _sigmoid(inputs @ coefficients)
    gradient = inputs.T @ (weights * (targets - probabilities)) - prior.precisions * (coefficients - prior.means)
    hessian = (inputs.T * (weights * probabilities * (1 - probabilities))) @ inputs + np.diag(prior.precisions)
    step = np.linalg.solve(hessian, gradient)
    return np.asarray(coefficients + step / max(1, np.abs(step).max()))


def _compute_log_odds(probabilities: Floats | float) -> Floats:
    return np.minimum(np.log((probabilities + 1e-4) / (1 - probabilities + 1e-4)), _MAX_LOG_ODDS)


def _sigmoid(scores: Floats | float) -> Floats:
    return np.asarray(1 / (1 + np.exp(-scores)))
