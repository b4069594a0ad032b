"""The error budget: each filing earns `1 - precision` errors, and the balance sets the threshold."""

import math
from collections.abc import Sequence

from mailagent.domain.reports import PrecisionEstimate
from mailagent.gp.arrays import Floats
from mailagent.model.abstention.prediction_log import MAX_LENGTH

_RESERVE_COUNT = 3.0
"""The balance at which the threshold is neutral, in errors. It absorbs a burst."""
_HIDDEN_ERROR_MARGIN = 2.0
"""The reserve grows by this many standard deviations of the number of unseen errors."""
_MIN_RISK, _NEUTRAL_RISK, _MAX_RISK = 0.9, 2.8, 4.5
"""The error probability of the least certain filing, in multiples of `1 - precision`. Most filings have far less.

A filing below 1 earns more than it is expected to spend, so a lower minimum would only delay repaying a deficit.
"""
_BALANCE_SCALE, _DEFICIT_SCALE = 16.0, 2.0
"""In errors. The risk changes slowly while the precision holds, since a steady threshold files more for each error."""
_MIN_THRESHOLD = 0.5
_INITIAL_RISK, _MAX_HISTORY_RISK = 0.35, 1.25
_HISTORY_SCALE, _FEEDBACK_SCALE = 1000, 50
_STAY_COST = 5.0
"""Mail that belongs in the inbox is what matters most, so moving it is worse than choosing a wrong folder."""
_Z_SCORE = 1.96


def compute_risk(folder_probability: float, sorted_probability: float) -> float:
    """Return the expected cost of a filing, in errors, from the two probabilities of the calibration."""
    return (1 - folder_probability) * sorted_probability + _STAY_COST * (1 - sorted_probability)


def compute_threshold(filing_errors: Floats, precision: float) -> float:
    """Return the confidence from which mail is filed. `filing_errors` has each recent filing's error probability."""
    error_rate = 1 - precision
    balance = float((error_rate - filing_errors).sum())
    hidden_variance = float((filing_errors * (1 - filing_errors)).sum())
    reserve = _RESERVE_COUNT + _HIDDEN_ERROR_MARGIN * math.sqrt(hidden_variance)
    exponent = (balance - reserve) / _BALANCE_SCALE + min(balance, 0) / _DEFICIT_SCALE
    risk = min(max(_NEUTRAL_RISK * math.exp(exponent), _MIN_RISK), _MAX_RISK)
    return max(1 - error_rate * risk, _MIN_THRESHOLD)


def compute_initial_threshold(prediction_count: int, feedback_count: int, precision: float) -> float:
    """Return the minimum folder probability after `prediction_count` predictions, `feedback_count` on new mail.

    A short history has few of the kinds of mail that will arrive, so a calibration on it alone is overconfident.
    Even a long one leaves a margin, because the budget cannot react while a backlog is filed without feedback.
    """
    history_risk = min((prediction_count / _HISTORY_SCALE) ** 2, _MAX_HISTORY_RISK)
    risk = _INITIAL_RISK + history_risk + feedback_count / _FEEDBACK_SCALE
    return 1 - (1 - precision) * risk


def compute_old_mail_threshold(precision: float) -> float:
    """Return the minimum folder probability of old mail. The budget does not count it, so it cannot spend a surplus."""
    return compute_initial_threshold(MAX_LENGTH, 0, precision)


def estimate_precision(errors: Sequence[float]) -> PrecisionEstimate | None:
    """Return the precision of filings with the error probabilities `errors`, and its 95% Wilson score interval."""
    if not (count := len(errors)):
        return None
    value, z_squared = 1 - math.fsum(errors) / count, _Z_SCORE**2
    center = (count * value + z_squared / 2) / (count + z_squared)
    radius = _Z_SCORE * math.sqrt(count * value * (1 - value) + z_squared / 4) / (count + z_squared)
    return PrecisionEstimate(value, max(center - radius, 0), min(max(center + radius, value), 1))
