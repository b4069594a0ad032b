"""The interface and the input of feature extractors."""

from typing import ClassVar

from msgspec import Struct

from mailagent.domain.tokenizer import TokenizedMessage
from mailagent.gp.arrays import Floats, Integers
from mailagent.model.buffer import BufferedExample, ExampleBuffer
from mailagent.model.snapshot import Sections
from mailagent.model.timeline import Period
from mailagent.model.vectorizer import SparseVector

FeatureRows = list[list[float]]
"""Lists, because for a few classes the overhead of a NumPy call exceeds the arithmetic."""


class EncodedMessage(Struct, frozen=True):
    """A message, encoded once for all extractors."""

    tokens: TokenizedMessage
    vector: SparseVector
    postings: Integers
    """For each feature of the vector, the slots of the latest messages that had it."""
    scores: Floats
    """The linear score of every class."""
    group_keys: tuple[int, ...]
    day: float
    period: Period | None = None
    """Set only for a decision on old mail."""


class FeatureExtractor:
    """Computes features of a message relative to each candidate class. Extraction has no side effect."""

    feature_names: ClassVar[tuple[str, ...]]
    opposing_names: ClassVar[tuple[str, ...]] = ()
    """The features whose high values count against the class. An explanation does not cite them."""

    def __init__(self, buffer: ExampleBuffer) -> None:
        self.buffer = buffer

    def extract_features(self, encoded: EncodedMessage, class_indexes: list[int]) -> FeatureRows:
        """Return a row for each of `feature_names`, with a value for each of `class_indexes`."""
        raise NotImplementedError

    def learn(self, example: BufferedExample, vector: SparseVector) -> None:
        """Update the state after `example` was added to the buffer."""

    def evict(self, example: BufferedExample) -> None:
        """Update the state after `example` was removed from the buffer."""

    def drop_text(self, example: BufferedExample) -> None:
        """Update the state after the words of `example` were replaced with hashes."""

    def get_sections(self) -> Sections:
        """Return the state that a snapshot must store because the buffer cannot restore it quickly."""
        return {}
