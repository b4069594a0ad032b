"""The buffered examples by date, to classify old mail by how mail was sorted when it was sent."""

import numpy as np
from msgspec import Struct

from mailagent.domain.units import SECONDS_PER_DAY
from mailagent.gp.arrays import Floats, Integers
from mailagent.model.buffer import ExampleBuffer
from mailagent.model.group_keys import SENDER

MIN_AGE_SECONDS = 14 * SECONDS_PER_DAY
"""Filing or moving older mail is backlog or reorganization, which does not measure the precision on new mail."""
_MIN_LATER_COUNT = 30
_NEIGHBOR_COUNT = 400


class Neighbors(Struct, frozen=True):
    """The examples that are nearest in time to a message, nearest first."""

    class_indexes: Integers
    distances: Floats
    """In days."""


class Period(Struct, frozen=True):
    """The examples from around the date of an old message: of any sender, and of its own."""

    any_sender: Neighbors
    same_sender: Neighbors


class Timeline:
    """It copies the dates in `buffer`, so it must be replaced when that changes."""

    def __init__(self, buffer: ExampleBuffer) -> None:
        examples = sorted((example for example in buffer if example.sent_at), key=lambda example: example.sent_at)
        self._times = np.array([example.sent_at for example in examples])
        self._classes = np.array([example.class_index for example in examples], int)
        self._senders = np.array([example.group_keys[SENDER] for example in examples], int)
        # Relative to many examples, so that a few wrong dates do not make all mail old.
        self._cutoff = examples[-_MIN_LATER_COUNT].sent_at - MIN_AGE_SECONDS if examples[_MIN_LATER_COUNT:] else 0
        self._horizon = next_evicted.sent_at if (next_evicted := buffer.select_eviction()) else 0

    def find_period(self, sent_at: float, sender_key: int) -> Period | None:
        """Return the examples from around `sent_at`, or None unless much sorted mail is weeks newer than that."""
        if not 0 < sent_at < self._cutoff:
            return None
        # Before the horizon, only the small folders still have their examples, which would make them seem active.
        index, count = int(self._times.searchsorted(sent_at)), _NEIGHBOR_COUNT if sent_at >= self._horizon else 0
        sender_indexes = (self._senders == sender_key).nonzero()[0] if sender_key else slice(0)
        return Period(
            self._sort_by_distance(slice(max(index - count, 0), index + count), sent_at),
            self._sort_by_distance(sender_indexes, sent_at),
        )

    def _sort_by_distance(self, indexes: slice | Integers, sent_at: float) -> Neighbors:
        distances = np.abs(self._times[indexes] - sent_at) / SECONDS_PER_DAY
        order = distances.argsort(stable=True)[:_NEIGHBOR_COUNT]
        return Neighbors(self._classes[indexes][order], distances[order])
