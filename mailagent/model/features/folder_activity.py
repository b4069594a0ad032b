"""Features of each folder's size and message rate, and of the amount of training data."""

import math

import numpy as np

from mailagent.model.buffer import MAX_CLASS_COUNT, BufferedExample, ExampleBuffer
from mailagent.model.features.base import EncodedMessage, FeatureExtractor, FeatureRows
from mailagent.model.snapshot import Sections
from mailagent.model.vectorizer import SparseVector

_DECAY_RATES = np.array([1 / 4, 1 / 30, 1 / 200])


class FolderActivityFeatures(FeatureExtractor):
    feature_names = ("rate_short", "rate_medium", "rate_long", "idle_days", "size", "known_token_share", "cold_start")

    def __init__(self, buffer: ExampleBuffer) -> None:
        super().__init__(buffer)
        # For each class: its share of recent mail at each decay rate, then the day of its latest message.
        self._state = np.zeros((len(_DECAY_RATES) + 1, MAX_CLASS_COUNT))

    def extract_features(self, encoded: EncodedMessage, class_indexes: list[int]) -> FeatureRows:
        *rates, latest_days = self._state.take(class_indexes, 1).tolist()
        idle_days = [abs(encoded.day - day) for day in latest_days]
        if encoded.period:
            # A folder is active if it is so now, or was when the message was sent.
            classes, distances = encoded.period.any_sender.class_indexes, encoded.period.any_sender.distances
            is_match = classes[:, None] == class_indexes
            weights = _DECAY_RATES[:, None] * (1 - _DECAY_RATES[:, None]) ** np.arange(len(classes))
            rates = np.maximum(rates, weights @ is_match).tolist()
            nearest_days = np.where(is_match, distances[:, None], np.inf).min(0, initial=np.inf)
            idle_days = np.minimum(idle_days, nearest_days).tolist()
        return [
            *[list(map(math.sqrt, row)) for row in rates],
            [math.log1p(days) / 5 for days in idle_days],
            [math.log1p(self.buffer.count_examples(class_index)) / 5 for class_index in class_indexes],
            [encoded.vector.known_token_share] * len(class_indexes),
            [50 / (50 + len(self.buffer))] * len(class_indexes),
        ]

    def learn(self, example: BufferedExample, vector: SparseVector) -> None:
        self._state[:3, : self.buffer.class_count] *= 1 - _DECAY_RATES[:, None]
        self._state[:3, example.class_index] += _DECAY_RATES
        self._state[3, example.class_index] = max(self._state[3, example.class_index], example.day)

    def get_sections(self) -> Sections:
        return {"folder_activity": self._state}
