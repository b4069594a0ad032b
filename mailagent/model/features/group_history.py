"""Features of the recent labels of a message's thread, sender, list and other groups."""

import numpy as np

from mailagent.model.buffer import MAX_CLASS_COUNT, BufferedExample, ExampleBuffer
from mailagent.model.features.base import EncodedMessage, FeatureExtractor, FeatureRows
from mailagent.model.group_keys import GROUP_NAMES
from mailagent.model.snapshot import CustomSection, Sections
from mailagent.model.timeline import Neighbors
from mailagent.model.vectorizer import SparseVector

HISTORY_LENGTH = 12
_RANK_DECAY = 0.75
_HALF_WEIGHT_DAYS = 20.0
_PRIOR_VOTE = 0.5
_DECAY = 0.97
_STATISTICS = ("share", "novelty")


class GroupHistoryFeatures(FeatureExtractor):
    """For each group, the class's share of the latest messages, and the novelty if that share is 0.

    Novelty is high for a class that rarely gets new keys: mail from an unknown sender seldom belongs in a folder
    that has had only one sender.
    """

    feature_names = tuple(f"{name}_{statistic}" for statistic in _STATISTICS for name in GROUP_NAMES)

    @staticmethod
    def list_feature_names(group_name: str) -> list[str]:
        return [f"{group_name}_{statistic}" for statistic in _STATISTICS]

    def __init__(self, buffer: ExampleBuffer) -> None:
        super().__init__(buffer)
        self._slots_by_key: dict[int, list[int]] = {}
        """The slot indexes of the latest examples with each group key, newest first."""
        # For each class and group: decayed counts of examples whose key was new to the class, and of the others.
        self._counts = np.zeros((MAX_CLASS_COUNT, 2, len(GROUP_NAMES)), np.float32)
        self._novelties = np.zeros((MAX_CLASS_COUNT, len(GROUP_NAMES)), np.float32)

    def extract_features(self, encoded: EncodedMessage, class_indexes: list[int]) -> FeatureRows:
        novelties = self._novelties.take(class_indexes, 0).T.tolist()
        shares = [self._compute_shares(group_key, encoded.day, class_indexes) for group_key in encoded.group_keys]
        for group_index, row in enumerate(shares):
            for index, share in enumerate(row):
                if share:
                    novelties[group_index][index] = 0.0
        return [*shares, *novelties]

    def learn(self, example: BufferedExample, vector: SparseVector) -> None:
        is_known = np.array(
            [
                example.class_index in [previous.class_index for previous in self.get_history(group_key)]
                for group_key in example.group_keys
            ]
        )
        novel_counts, known_counts = self._counts[example.class_index] = self._counts[example.class_index] * _DECAY + (
            ~is_known,
            is_known,
        )
        self._novelties[example.class_index] = np.log1p(known_counts / (novel_counts + 1)) / 2
        for group_key in filter(None, example.group_keys):
            self._slots_by_key[group_key] = [
                example.slot_index,
                *self._slots_by_key.get(group_key, ())[: HISTORY_LENGTH - 1],
            ]

    def evict(self, example: BufferedExample) -> None:
        for group_key in example.group_keys:
            if example.slot_index in (slots := self._slots_by_key.get(group_key, [])):
                slots.remove(example.slot_index)
                if not slots:
                    del self._slots_by_key[group_key]

    def get_sections(self) -> Sections:
        return {
            "group_history": CustomSection(self._slots_by_key, dict[int, list[int]], self._slots_by_key.update),
            "group_counts": self._counts,
            "group_novelties": self._novelties,
        }

    def get_history(self, group_key: int) -> list[BufferedExample]:
        """Return the latest examples with `group_key`, newest first."""
        return list(filter(None, map(self.buffer.slots.__getitem__, self._slots_by_key.get(group_key, ()))))

    def _compute_shares(self, group_key: int, day: float, class_indexes: list[int]) -> list[float]:
        slots, rank_weight, total = self.buffer.slots, 1.0, _PRIOR_VOTE
        if group_key not in self._slots_by_key:
            return [0.0] * len(class_indexes)
        votes: dict[int, float] = {}
        for slot_index in self._slots_by_key[group_key]:
            if (example := slots[slot_index]) is not None:
                vote = example.weight * rank_weight / (1.0 + abs(day - example.day) / _HALF_WEIGHT_DAYS)
                votes[example.class_index] = votes.get(example.class_index, 0.0) + vote
                total += vote
                rank_weight *= _RANK_DECAY
        return [votes.get(class_index, 0.0) / total for class_index in class_indexes]


def compute_other_share(neighbors: Neighbors, class_index: int) -> float:
    """Return the share of `neighbors` that is not in `class_index`, weighted as in the features."""
    distances = neighbors.distances[:HISTORY_LENGTH]
    votes = _RANK_DECAY ** np.arange(len(distances)) / (1 + distances / _HALF_WEIGHT_DAYS)
    return float(votes @ (neighbors.class_indexes[:HISTORY_LENGTH] != class_index) / (votes.sum() + _PRIOR_VOTE))
