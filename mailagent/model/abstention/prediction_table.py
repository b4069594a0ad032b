"""The prediction log as arrays, for the calibration."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mailagent.domain.folders import INBOX_ID
from mailagent.domain.labels import LabelKind
from mailagent.gp.arrays import Floats, Integers
from mailagent.model.abstention.prediction_log import LoggedPrediction
from mailagent.model.abstention.stay_model import StayFeatures

_BURST_LENGTH = 50
_HALF_LIFE = 500
_KIND_CODES = {kind: code for code, kind in enumerate(LabelKind)}


class PredictionTable:
    """Each array has a row for each of `predictions`, which are oldest first."""

    def __init__(self, predictions: Sequence[LoggedPrediction]) -> None:
        def read_column(name: str, dtype: type) -> NDArray[Any]:
            return np.fromiter(map(attrgetter(name), predictions), dtype, len(predictions))

        self.confidences, self.residuals = read_column("confidence", float), read_column("residual", float)
        stay_values = np.fromiter(chain.from_iterable(map(attrgetter("stay_features"), predictions)), float)
        self.stay_features = stay_values.reshape(-1, len(StayFeatures._fields))
        self._kind_codes = np.fromiter(map(_KIND_CODES.__getitem__, map(attrgetter("kind"), predictions)), int)
        folder_ids, predicted_ids = read_column("folder_id", int), read_column("predicted_folder_id", int)
        self.is_correct, self.is_stay = folder_ids == predicted_ids, folder_ids == INBOX_ID
        self.was_filed = read_column("was_filed", bool)
        self.is_corrected = self.was_filed & ~self.is_correct
        self.age_weights: Floats = 0.5 ** (np.arange(len(predictions))[::-1] / _HALF_LIFE)
        self.burst_weights = _discount_bursts(folder_ids, predicted_ids)

    def match_kind(self, kind: LabelKind) -> NDArray[np.bool]:
        return np.asarray(self._kind_codes == _KIND_CODES[kind])


def _discount_bursts(folder_ids: Integers, predicted_ids: Integers) -> Floats:
    """Return a weight for each prediction. Repeats of one error within a short time are not independent evidence."""
    weights, indexes = np.ones(len(folder_ids)), (folder_ids != predicted_ids).nonzero()[0]
    _, pairs = np.unique(folder_ids[indexes] << 32 | predicted_ids[indexes], return_inverse=True)
    # Errors of one pair of folders are adjacent in `keys`, and in order of time.
    stride = len(weights) + _BURST_LENGTH
    keys = np.sort(pairs * stride + indexes)
    repeat_counts = np.arange(len(keys)) - keys.searchsorted(keys - _BURST_LENGTH, "right")
    weights[keys % stride] = 1 / np.maximum(repeat_counts - 1, 1)
    return weights
