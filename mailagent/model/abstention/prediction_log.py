"""Recent predictions, each made before its message was learned, with the label that followed."""

from collections.abc import Iterator

from msgspec import Struct

from mailagent.domain.folders import INBOX_ID
from mailagent.domain.labels import LabelKind
from mailagent.model.abstention.stay_model import StayFeatures

MAX_LENGTH = 3000
CORRECTION_RATES = {LabelKind.IMPLICIT: 0.9, LabelKind.UNREAD: 0.5}
"""The prior probability that the user corrects a wrong filing, if they have read it and if they have not."""
_RESIDUAL_DECAY = 0.93


class LoggedPrediction(Struct, array_like=True, gc=False):
    example_number: int
    folder_id: int
    """The label: INBOX_ID for mail that was kept or deleted."""
    predicted_folder_id: int
    confidence: float
    """The probability from the trees, before calibration."""
    weight: float = 1.0
    """0 if the label does not measure the precision on new mail."""
    is_user_move: bool = False
    is_correction: bool = False
    """Whether the move corrected a filing or an earlier label."""
    kind: LabelKind = LabelKind.EXPLICIT
    was_filed: bool = False
    residual: float = 0.0
    """The result of `PredictionLog.get_residual` at the time."""
    stay_features: StayFeatures = StayFeatures()

    @property
    def is_correct(self) -> bool:
        return self.folder_id == self.predicted_folder_id


class _ResidualSum(Struct, array_like=True):
    """Decayed sums of the log-likelihood's gradient and curvature."""

    gradient: float = 0.0
    curvature: float = 0.0

    def add(self, outcome: float, probability: float) -> None:
        self.gradient = self.gradient * _RESIDUAL_DECAY + outcome - probability
        self.curvature = self.curvature * _RESIDUAL_DECAY + probability * (1 - probability)


class PredictionLog(Struct):
    predictions: dict[int, LoggedPrediction] = {}
    """By row id, oldest first."""
    folder_residuals: dict[int, _ResidualSum] = {}

    def __iter__(self) -> Iterator[LoggedPrediction]:
        return iter(self.predictions.values())

    def __len__(self) -> int:
        return len(self.predictions)

    def add(self, row_id: int, prediction: LoggedPrediction) -> None:
        self.predictions[row_id] = prediction
        if len(self.predictions) > MAX_LENGTH:
            del self.predictions[next(iter(self.predictions))]
        if prediction.weight and prediction.folder_id != INBOX_ID:
            probability, outcome = prediction.confidence, float(prediction.is_correct)
            if correction_rate := CORRECTION_RATES.get(prediction.kind):
                outcome = probability / (probability + (1 - probability) * (1 - correction_rate))
            folder_residual = self.folder_residuals.setdefault(prediction.predicted_folder_id, _ResidualSum())
            folder_residual.add(outcome, probability)

    def get_residual(self, folder_id: int) -> float:
        """Return how much more often recent predictions of `folder_id` were right than expected, in log-odds."""
        residual = self.folder_residuals.get(folder_id)
        return residual.gradient / (residual.curvature + 1) if residual else 0.0

    def remove(self, row_id: int) -> None:
        self.predictions.pop(row_id, None)

    def remove_folder(self, folder_id: int) -> None:
        self.folder_residuals.pop(folder_id, None)
        self.predictions = {
            row_id: entry
            for row_id, entry in self.predictions.items()
            if folder_id not in (entry.folder_id, entry.predicted_folder_id)
        }
