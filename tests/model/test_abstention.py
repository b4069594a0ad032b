"""The calibration and the error budget, on synthetic predictions whose true error rates are known."""

import random

import numpy as np
import pytest

from mailagent.domain.folders import INBOX_ID
from mailagent.domain.labels import LabelKind
from mailagent.model.abstention.budget import (
    compute_initial_threshold,
    compute_risk,
    compute_threshold,
    estimate_precision,
)
from mailagent.model.abstention.calibration import fit_calibration
from mailagent.model.abstention.prediction_log import LoggedPrediction, PredictionLog
from mailagent.model.abstention.stay_model import StayFeatures

FOLDER_ID = 2


def simulate_filing(get_overconfidence, precision=0.95, correction_rate=1.0, kind=LabelKind.IMPLICIT):
    """Return whether each filing of 2,400 messages was right, and the log. The user sees them in batches of 40."""
    generator, log, outcomes = random.Random(1), PredictionLog(), []
    for start in range(0, 2400, 40):
        calibration = fit_calibration(list(log))
        threshold = compute_threshold(calibration.error_probabilities[[item.was_filed for item in log]], precision)
        residual = log.get_residual(FOLDER_ID)
        for index in range(start, start + 40):
            error_probability = generator.random() ** 4 * 0.8
            is_wrong = generator.random() < error_probability * get_overconfidence(index)
            probabilities = calibration.compute_probabilities(1 - error_probability, residual, StayFeatures())
            prediction = LoggedPrediction(index, FOLDER_ID, FOLDER_ID, 1 - error_probability, residual=residual)
            prediction.was_filed = compute_risk(*probabilities) <= 1 - threshold
            if prediction.was_filed:
                outcomes.append(not is_wrong)
                prediction.kind = kind
            if is_wrong and (not prediction.was_filed or generator.random() < correction_rate):
                prediction.folder_id = generator.randrange(3, 60)
                prediction.kind = LabelKind.CORRECTION if prediction.was_filed else LabelKind.EXPLICIT
            log.add(index, prediction)
    return outcomes, log


@pytest.mark.parametrize("overconfidence", [0.5, 1, 3])
@pytest.mark.parametrize("precision", [0.9, 0.95, 0.98])
def test_the_precision_holds_whether_or_not_the_trees_are_calibrated(overconfidence, precision):
    outcomes, _ = simulate_filing(lambda _: overconfidence, precision)
    assert len(outcomes) > 700
    assert np.mean(outcomes) >= precision


@pytest.mark.parametrize("overconfidence", [1, 3])
def test_the_precision_holds_if_half_of_the_errors_are_overlooked(overconfidence):
    outcomes, log = simulate_filing(lambda _: overconfidence, correction_rate=0.5, kind=LabelKind.UNREAD)
    assert len(outcomes) > 800
    assert np.mean(outcomes) >= 0.95

    errors = fit_calibration(list(log)).error_probabilities[[item.was_filed for item in log]]
    estimate = estimate_precision(errors.tolist())
    assert estimate.value - 0.02 < np.mean(outcomes) < estimate.value + 0.02


def test_the_precision_holds_when_the_trees_deteriorate():
    outcomes, _ = simulate_filing(lambda index: 1 if index < 1200 else 8)
    assert np.mean(outcomes) >= 0.95


def test_filings_lower_the_threshold_and_a_burst_of_errors_raises_it():
    initial, earned, spent = (
        compute_threshold(np.array(errors), 0.95) for errors in ([], [0.0] * 200, [0.0] * 200 + [1.0] * 15)
    )
    assert earned < 0.85 < initial < 0.95 < spent


def test_a_short_history_needs_more_confidence_until_new_mail_is_labeled():
    assert compute_initial_threshold(60, 0, 0.95) > 0.98
    initial_budget_threshold = compute_threshold(np.array([]), 0.95)
    assert compute_initial_threshold(140, 100, 0.95) < initial_budget_threshold
    assert compute_initial_threshold(1500, 40, 0.95) < initial_budget_threshold
    assert compute_initial_threshold(3000, 0, 0.95) == pytest.approx(0.92)


def test_the_interval_narrows_with_more_filings():
    few, many = estimate_precision([0] * 19 + [1]), estimate_precision([0] * 1900 + [1] * 100)
    assert few.value == many.value == pytest.approx(0.95)
    assert few.low < 0.8 < 0.93 < many.low < 0.95 < many.high < few.high
    assert estimate_precision([]) is None


def test_a_deficit_lowers_the_risk_faster_than_a_surplus_raises_it():
    balanced, surplus, deficit = (
        1 - compute_threshold(np.array([0.0] * 200 + [1.0] * error_count), 0.95) for error_count in (10, 8, 12)
    )
    assert 1 < surplus / balanced < 1.2
    assert balanced / deficit > 2


def test_a_user_who_corrects_every_error_is_told_from_one_who_corrects_half():
    for correction_rate in (1, 0.5):
        outcomes, log = simulate_filing(lambda _: 1, correction_rate=correction_rate)
        errors = fit_calibration(list(log)).error_probabilities[[item.was_filed for item in log]]
        assert errors.sum() == pytest.approx(outcomes.count(False), rel=0.35)


def test_unread_filings_are_no_evidence_that_mail_is_sorted():
    def compute_sorted_probability(kind, filing_count):
        deleted = [LoggedPrediction(0, INBOX_ID, FOLDER_ID, 0.95, kind=LabelKind.DELETED)] * 40
        filings = [LoggedPrediction(0, FOLDER_ID, FOLDER_ID, 0.95, kind=kind, was_filed=True)] * filing_count
        return fit_calibration(filings + deleted).compute_probabilities(0.95, 0, StayFeatures())[1]

    without_filings = compute_sorted_probability(LabelKind.UNREAD, 0)
    assert compute_sorted_probability(LabelKind.UNREAD, 300) == pytest.approx(without_filings, abs=1e-4)
    assert compute_sorted_probability(LabelKind.IMPLICIT, 300) > without_filings + 0.002
