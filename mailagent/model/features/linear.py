"""An online linear score for each folder."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mailagent.gp.arrays import Floats, Integers
from mailagent.model.buffer import MAX_CLASS_COUNT, BufferedExample, ExampleBuffer, WeightUpdate
from mailagent.model.features.base import EncodedMessage, FeatureExtractor, FeatureRows
from mailagent.model.snapshot import Sections
from mailagent.model.vectorizer import HASH_BITS, SparseVector

LEARNING_RATE = 0.85
MIN_MARGIN_ERROR = 0.02
_BUCKET_COUNT = 1 << HASH_BITS - 1
_SIGNS = np.array([-1, 1] * 3, np.float32)
"""By the top bit of the hash, in each of the three fields."""


class LinearFeatures(FeatureExtractor):
    """Each example corrects part of the margin error: its class's score below 1, or another's above 0.

    All weights share one array of fixed size. A feature's weights for the classes are contiguous from its hash, and
    one more bit of the hash gives their sign, so that collisions cancel on average.
    """

    feature_names = ("linear", "linear_best_other")
    opposing_names = ("linear_best_other",)

    def __init__(self, buffer: ExampleBuffer) -> None:
        super().__init__(buffer)
        self._weights = np.zeros(_BUCKET_COUNT + MAX_CLASS_COUNT, np.float32)
        self._rows = sliding_window_view(self._weights, MAX_CLASS_COUNT)

    def extract_features(self, encoded: EncodedMessage, class_indexes: list[int]) -> FeatureRows:
        scores = list(map(encoded.scores.item, class_indexes))
        *_, second, best = sorted([0, 0, *scores])
        return [scores, [second if score == best else best for score in scores]]

    def compute_scores(self, vector: SparseVector) -> Floats:
        """Return the score of every class for `vector`."""
        buckets, weights = _hash_with_sign(vector.features, vector.weights)
        scores: Floats = weights.dot(self._rows[buckets, : self.buffer.class_count])
        return scores

    def compute_contributions(self, vector: SparseVector, class_index: int) -> Floats:
        """Return the term that each feature of `vector` adds to the score of `class_index`."""
        buckets, weights = _hash_with_sign(vector.features, vector.weights)
        return weights * self._weights[buckets + class_index]

    def learn(self, example: BufferedExample, vector: SparseVector) -> None:
        scores = self.compute_scores(vector)
        margin_errors = np.minimum(-scores, 0)
        margin_errors[example.class_index] = max(1 - scores[example.class_index], 0)
        class_indexes = (np.abs(margin_errors) > MIN_MARGIN_ERROR).nonzero()[0]
        steps = LEARNING_RATE * example.weight * margin_errors[class_indexes]
        example.weight_update = WeightUpdate(
            class_indexes.astype(np.uint16).tobytes(),
            steps.astype(np.float16).tobytes(),
            vector.weights.astype(np.float16).tobytes(),
        )
        self._apply_update(example.weight_update, vector.features, 1)

    def unlearn(self, example: BufferedExample, features: Integers) -> None:
        if example.weight_update:
            self._apply_update(example.weight_update, features, -1)

    def get_sections(self) -> Sections:
        return {"linear_weights": self._weights}

    def _apply_update(self, weight_update: WeightUpdate, features: Integers, sign: int) -> None:
        buckets, weights = _hash_with_sign(
            features, sign * np.frombuffer(weight_update.weights, np.float16).astype(np.float32)
        )
        deltas = weights[:, None] * np.frombuffer(weight_update.steps, np.float16).astype(np.float32)
        np.add.at(
            self._weights,
            (buckets[:, None] + np.frombuffer(weight_update.class_indexes, np.uint16)).ravel(),
            deltas.ravel(),
        )


def _hash_with_sign(features: Integers, weights: Floats) -> tuple[Integers, Floats]:
    return features & (_BUCKET_COUNT - 1), weights * _SIGNS.take(features >> HASH_BITS - 1)
