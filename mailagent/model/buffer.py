"""The bounded buffer of labeled messages, and the clock that dates them."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from msgspec import Struct

from mailagent.domain.message import HeaderSignal
from mailagent.domain.tokenizer import TokenizedMessage
from mailagent.domain.units import SECONDS_PER_DAY
from mailagent.model.group_keys import LIST, SENDER
from mailagent.model.snapshot import CustomSection, Sections

MAX_CLASS_COUNT = 1 << 14
MAX_ENTRY_COUNT = 30_000
MIN_FOLDER_SIZE = 50
"""The capacity is exceeded, up to MAX_ENTRY_COUNT, rather than reduce a folder below this many entries."""
MAX_GAP_DAYS = 4.0
_MAX_BACKDATED_COUNT = 10


class FeatureMatrix(Struct, frozen=True, array_like=True):
    """A message's features from before it was learned. Trees are evolved on these."""

    class_indexes: tuple[int, ...]
    values: bytes
    """A float16 matrix with a row per feature, or one row in an ablation, and a column per class index."""


class WeightUpdate(Struct, frozen=True, array_like=True, gc=False):
    """A message's update of the linear weights, as the bytes of arrays, so that it can be reversed."""

    class_indexes: bytes
    steps: bytes
    weights: bytes


class BufferedExample(Struct, array_like=True, gc=False):
    row_id: int
    class_index: int
    day: float
    weight: float
    tokens: TokenizedMessage
    group_keys: tuple[int, ...]
    feature_matrix: FeatureMatrix | None = None
    is_user_move: bool = False
    """Whether the user was seen to move it there."""
    contradicts_prediction: bool = False
    """Whether the move contradicted a confident prediction or the user's own earlier label."""
    weight_update: WeightUpdate | None = None
    slot_index: int = 0
    signals: HeaderSignal = HeaderSignal.NONE
    sent_at: float = 0.0
    """The Unix time of the message itself, or 0 if it is unknown. `day` is the time of its label."""


class EventClock(Struct):
    """A clock in days that skips idle gaps, so that a period without labels does not age the folders."""

    day: float = 0.0
    latest_time: float | None = None
    backdated_count: int = 0
    """Consecutive examples older than `latest_time`. Many indicate that it was a wrong date in the future."""

    def get_day(self, timestamp: float) -> float:
        return (
            self.day
            if self.latest_time is None
            else self.day + min((timestamp - self.latest_time) / SECONDS_PER_DAY, MAX_GAP_DAYS)
        )

    def advance(self, timestamp: float) -> float:
        day = self.get_day(timestamp)
        self.backdated_count = self.backdated_count + 1 if day < self.day - MAX_GAP_DAYS else 0
        if day >= self.day or self.backdated_count >= _MAX_BACKDATED_COUNT:
            self.day, self.latest_time = max(day, self.day), timestamp
        return day


class ExampleBuffer:
    """Examples occupy numbered slots, which extractors use as array indexes. Slot 0 stays empty."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.examples: dict[int, BufferedExample] = {}
        """By row id, in insertion order."""
        self.slots: list[BufferedExample | None] = [None]
        self.examples_by_class: list[dict[int, BufferedExample]] = []
        """For each class, its examples by row id, oldest first."""
        self.slot_classes = np.full(MAX_ENTRY_COUNT + 1, -1)
        self._by_origin: dict[int, dict[int, BufferedExample]] = {}
        """For each sender and each list, its examples by row id, oldest first."""
        self.class_sizes = np.zeros(MAX_CLASS_COUNT, np.float32)
        self._free_slots: dict[int, None] = {}

    def __iter__(self) -> Iterator[BufferedExample]:
        return iter(self.examples.values())

    def __len__(self) -> int:
        return len(self.examples)

    def get_example(self, row_id: int) -> BufferedExample | None:
        return self.examples.get(row_id)

    def list_row_ids(self, class_index: int) -> list[int]:
        return list(self.examples_by_class[class_index])

    def count_examples(self, class_index: int) -> int:
        return len(self.examples_by_class[class_index])

    def list_by_origin(self, group_key: int, max_count: int) -> list[BufferedExample]:
        """Return the newest `max_count` examples of the sender or list `group_key`, newest first."""
        return list(islice(reversed(self._by_origin.get(group_key, {}).values()), max_count))

    def get_sections(self) -> Sections:
        return {"buffer": CustomSection(list(self), list[BufferedExample], self._restore)}

    def _restore(self, examples: list[BufferedExample]) -> None:
        for example in examples:
            self.add(example)

    @property
    def class_count(self) -> int:
        return len(self.examples_by_class)

    def reserve_classes(self, class_count: int) -> None:
        self.examples_by_class += [{} for _ in range(class_count - self.class_count)]

    def add(self, example: BufferedExample) -> None:
        """Insert `example`. One that was loaded from a snapshot keeps its `slot_index`."""
        slot_index = example.slot_index = example.slot_index or min(self._free_slots, default=len(self.slots))
        while len(self.slots) <= slot_index:
            self._free_slots[len(self.slots)] = None
            self.slots.append(None)
        del self._free_slots[slot_index]
        self.reserve_classes(example.class_index + 1)
        self.slots[slot_index] = self.examples[example.row_id] = self.examples_by_class[example.class_index][
            example.row_id
        ] = example
        self.slot_classes[slot_index] = example.class_index
        self.class_sizes[example.class_index] += 1
        for origin in filter(None, (example.group_keys[SENDER], example.group_keys[LIST])):
            self._by_origin.setdefault(origin, {})[example.row_id] = example

    def remove(self, example: BufferedExample) -> None:
        del self.examples[example.row_id], self.examples_by_class[example.class_index][example.row_id]
        self.slots[example.slot_index], self.slot_classes[example.slot_index] = None, -1
        self.class_sizes[example.class_index] -= 1
        self._free_slots[example.slot_index] = None
        for origin in filter(None, (example.group_keys[SENDER], example.group_keys[LIST])):
            del self._by_origin[origin][example.row_id]
            if not self._by_origin[origin]:
                del self._by_origin[origin]

    def select_eviction(self) -> BufferedExample | None:
        """Return the oldest example of the largest class if the buffer is full, so that small classes keep theirs."""
        if len(self) < self.capacity:
            return None
        largest_class = self.examples_by_class[self.class_sizes[: self.class_count].argmax()]
        return (
            next(iter(largest_class.values()))
            if len(largest_class) > MIN_FOLDER_SIZE or len(self) >= MAX_ENTRY_COUNT
            else None
        )
