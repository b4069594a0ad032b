"""Evidence that a message belongs in no folder, from the mail that the user keeps in the inbox or deletes."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from mailagent.gp.arrays import Floats
from mailagent.model.features.base import EncodedMessage
from mailagent.model.group_keys import DOMAIN, SENDER
from mailagent.model.snapshot import CustomSection, Sections
from mailagent.model.vectorizer import SparseVector

_BUCKET_COUNT = 1 << 19
_LEARNING_RATE = 0.85
MAX_EXAMPLE_COUNT = 3000
_GROUP_DECAYS = [0.8**age for age in range(12)]
_ACCOUNT_DECAYS = [0.98**age for age in range(150)]


class StayFeatures(NamedTuple):
    """The defaults are those of an account in which no mail stays."""

    linear_score: float = 0.0
    log_rate: float = -2.6
    domain_share: float = 0.0
    sender_share: float = 0.0
    sender_sorted: float = 0.0
    """The log count of the sender's recently sorted mail. `sender_share` is 0 for an unknown sender too."""


class StayExample(Struct, array_like=True, gc=False):
    is_stay: bool
    message_id_hash: int
    group_keys: tuple[int, int]
    """The domain and the sender."""
    step: float = 0.0
    """The message's contribution to its own linear score."""
    buckets: bytes = b""
    deltas: bytes = b""
    """With `buckets`, the weight update of a message that stays, so that it can be reversed."""


class _RecentMail(NamedTuple):
    log_rate: float
    sorted_counts: dict[int, float]
    """By sender key."""


class StayModel:
    """An online linear model, and the recent share of mail that stayed: overall, by domain and by sender."""

    def __init__(self) -> None:
        self._weights: Floats = np.zeros(_BUCKET_COUNT, np.float32)
        self._examples: dict[int, StayExample] = {}
        """By row id, oldest first."""
        self._by_group: dict[int, dict[int, StayExample]] = {}
        self._by_message_id: dict[int, StayExample] = {}
        self._recent: _RecentMail | None = None

    def get_sections(self) -> Sections:
        examples = CustomSection(self._examples, dict[int, StayExample], self._restore)
        return {"stay_examples": examples, "stay_weights": self._weights}

    def extract_features(self, encoded: EncodedMessage, message_id_hash: int) -> StayFeatures:
        """Return the features of `encoded`. If it has been learned, as a backlog has, its own label is left out."""
        own_example = self._by_message_id.get(message_id_hash)
        recent = self._recent = self._recent or self._summarize_recent_mail()
        shares = []
        for group_index in (DOMAIN, SENDER):
            history = reversed(self._by_group.get(encoded.group_keys[group_index], {}).values())
            stay_count, total_count = _count_stays((item for item in history if item is not own_example), _GROUP_DECAYS)
            shares.append(stay_count / (total_count + 1))
        score = self._compute_score(encoded.vector) - (own_example.step if own_example else 0)
        sender_sorted = math.log1p(recent.sorted_counts.get(encoded.group_keys[SENDER], 0)) / 3
        return StayFeatures._make((score, recent.log_rate, *shares, sender_sorted))

    def learn(self, row_id: int, encoded: EncodedMessage, message_id_hash: int, is_stay: bool) -> None:
        vector, score = encoded.vector, self._compute_score(encoded.vector)
        step = _LEARNING_RATE * (max(1 - score, 0) if is_stay else min(-score, 0))
        buckets, deltas = vector.features & (_BUCKET_COUNT - 1), (step * vector.weights).astype("<f2")
        self._weights[buckets] += deltas
        example = StayExample(is_stay, message_id_hash, (encoded.group_keys[DOMAIN], encoded.group_keys[SENDER]))
        if is_stay:
            example.step, example.buckets, example.deltas = step, buckets.astype("<i4").tobytes(), deltas.tobytes()
        self._add(row_id, example)
        if len(self._examples) > MAX_EXAMPLE_COUNT:
            self._remove(next(iter(self._examples)))

    def learn_hard_negative(self, vector: SparseVector) -> None:
        """Learn again the `vector` of sorted mail that resembles mail which stayed, to cancel their shared features."""
        self._weights[vector.features & (_BUCKET_COUNT - 1)] -= (
            _LEARNING_RATE * max(self._compute_score(vector), 0) * vector.weights
        )

    def unlearn(self, row_id: int) -> None:
        if row_id in self._examples:
            example = self._remove(row_id)
            self._weights[np.frombuffer(example.buckets, "<i4")] -= np.frombuffer(example.deltas, "<f2")

    def _summarize_recent_mail(self) -> _RecentMail:
        stay_count, total_count = _count_stays(reversed(self._examples.values()), _ACCOUNT_DECAYS)
        sorted_counts: dict[int, float] = {}
        for example, decay in zip(reversed(self._examples.values()), _ACCOUNT_DECAYS, strict=False):
            _, sender_key = example.group_keys
            if sender_key and not example.is_stay:
                sorted_counts[sender_key] = sorted_counts.get(sender_key, 0) + decay
        return _RecentMail(math.log((stay_count + 0.02) / (total_count + 4)) / 3, sorted_counts)

    def _compute_score(self, vector: SparseVector) -> float:
        return float(self._weights.take(vector.features & (_BUCKET_COUNT - 1)).dot(vector.weights))

    def _restore(self, examples: dict[int, StayExample]) -> None:
        for row_id, example in examples.items():
            self._add(row_id, example)

    def _add(self, row_id: int, example: StayExample) -> None:
        self._examples[row_id], self._recent = example, None
        for group_key in filter(None, example.group_keys):
            self._by_group.setdefault(group_key, {})[row_id] = example
        if example.message_id_hash:
            self._by_message_id[example.message_id_hash] = example

    def _remove(self, row_id: int) -> StayExample:
        example, self._recent = self._examples.pop(row_id), None
        for group_key in filter(None, example.group_keys):
            del self._by_group[group_key][row_id]
            if not self._by_group[group_key]:
                del self._by_group[group_key]
        self._by_message_id.pop(example.message_id_hash, None)
        return example


def _count_stays(newest_first: Iterable[StayExample], decays: list[float]) -> tuple[float, float]:
    """Return the weighted number of examples that stayed, and of all examples."""
    stay_count = total_count = 0.0
    for example, decay in zip(newest_first, decays, strict=False):
        stay_count += decay * example.is_stay
        total_count += decay
    return stay_count, total_count
