"""Features of the class distribution of the latest messages that share each token."""

import numpy as np

from mailagent.model.features.base import EncodedMessage, FeatureExtractor, FeatureRows
from mailagent.model.features.inverted_index import POSTING_COUNT

# Each candidate gets one byte of a 64-bit counter and all other folders share the last, so one sum counts them all.
MAX_CANDIDATE_COUNT = 7
_OTHERS_COUNTER = 1 << 8 * MAX_CANDIDATE_COUNT
_COUNTER_ONES = np.ones(MAX_CANDIDATE_COUNT + 1, np.float32)
_POSTING_ONES = np.ones(POSTING_COUNT, np.int64)


class TokenStatisticsFeatures(FeatureExtractor):
    """Statistics of each token's share of postings in a class.

    A contract number that always had one label has a high purity, however small its linear weight is.
    """

    feature_names = ("token_purity", "token_coverage", "token_log_odds")

    def extract_features(self, encoded: EncodedMessage, class_indexes: list[int]) -> FeatureRows:
        buffer, candidate_count = self.buffer, len(class_indexes)
        counters = np.zeros(buffer.class_count + 1, np.int64)  # The last is for empty slots.
        counters[:-1] = _OTHERS_COUNTER
        for index, class_index in enumerate(class_indexes):
            counters[class_index] = 1 << 8 * index
        by_slot = counters.take(buffer.slot_classes[: len(buffer.slots)], mode="wrap")
        packed = (by_slot.take(encoded.postings, mode="clip") @ _POSTING_ONES).astype("<i8", copy=False)
        counts = packed.view(np.uint8).reshape(-1, len(_COUNTER_ONES)).T.astype(np.float32, order="C")
        class_counts, total_counts = counts[:candidate_count], _COUNTER_ONES.dot(counts)
        squares, weights = np.square(class_counts / (total_counts + 1.5)), np.square(encoded.vector.weights)
        priors = buffer.class_sizes.take(class_indexes)[:, None] / (len(buffer) + 1) + 0.04
        return [
            [total**0.25 for total in np.vecdot(squares, squares).tolist()],
            np.sign(class_counts).dot(weights).tolist(),
            [total / 2 for total in np.log((class_counts / priors + 0.5) / (total_counts + 0.5)).dot(weights).tolist()],
        ]
