"""The components of a classifier's learned state."""

from collections.abc import Sequence

from mailagent.domain.folders import INBOX_ID
from mailagent.domain.labels import HashedExample
from mailagent.domain.message import Message
from mailagent.domain.settings import ModelSettings
from mailagent.domain.tokenizer import TokenizedMessage, tokenize_message
from mailagent.model.abstention.backlog import BacklogDetector
from mailagent.model.abstention.prediction_log import PredictionLog
from mailagent.model.abstention.stay_model import StayModel
from mailagent.model.buffer import EventClock
from mailagent.model.class_index import ClassIndex
from mailagent.model.ensemble.population import PopulationSet
from mailagent.model.feature_set import FeatureSet
from mailagent.model.features.base import EncodedMessage
from mailagent.model.features.pipeline import FEATURE_NAMES, FeaturePipeline
from mailagent.model.group_keys import compute_group_keys
from mailagent.model.sent_messages import SentMessages
from mailagent.model.snapshot import CustomSection, Sections, encode_snapshot, load_snapshot
from mailagent.model.threads import Threads
from mailagent.model.vectorizer import make_hashed_tokens

SNAPSHOT_VERSION = 3


class ModelState:
    def __init__(self, settings: ModelSettings, feature_set: FeatureSet) -> None:
        self.settings, self.feature_set = settings, feature_set
        self.classes = ClassIndex()
        self.clock = EventClock()
        self.threads = Threads()
        self.sent_messages = SentMessages()
        self.populations = PopulationSet()
        self.prediction_log = PredictionLog()
        self.stay_model = StayModel()
        self.backlog_detector = BacklogDetector()
        self.features = FeaturePipeline(feature_set)
        self.buffer = self.features.buffer

    def encode_batch(self, batch: Sequence[tuple[Message | HashedExample, float]]) -> list[EncodedMessage]:
        """Encode each message of `batch` at the Unix time beside it."""
        return self.features.encode_batch(
            [(*self._tokenize_message(message), self.clock.get_day(timestamp)) for message, timestamp in batch]
        )

    def encode_message(self, message: Message, timestamp: float) -> EncodedMessage:
        return self.encode_batch([(message, timestamp)])[0]

    def _tokenize_message(self, message: Message | HashedExample) -> tuple[TokenizedMessage, tuple[int, ...]]:
        """Return the tokens and the group keys of `message`."""
        if isinstance(message, HashedExample):
            return make_hashed_tokens(message.features), message.group_keys
        tokens = tokenize_message(message, self.settings.stemming)
        return tokens, compute_group_keys(message, tokens, self.threads.find_thread_key(message))

    def ensure_class_index(self, folder_id: int) -> int:
        """Return the class index of `folder_id`, assigning one if it has none."""
        if folder_id not in self.classes:
            self.classes.assign_index(folder_id)
            self.update_class_names()
        return self.classes.get_index(folder_id)

    def update_class_names(self) -> None:
        """Pass the current classes to the feature extractors."""
        classes = self.classes
        self.buffer.reserve_classes(classes.count_indexes())
        indexes = classes.iterate_indexes()
        names = {index: classes.get_name(folder_id) for folder_id, index in indexes if folder_id != INBOX_ID}
        self.features.set_class_names(names, self.settings.stemming)

    def to_snapshot(self) -> bytes:
        return encode_snapshot(self._get_sections())

    def load_snapshot(self, snapshot: bytes) -> None:
        """Load `snapshot` into this empty state. Raise ValueError if it is corrupt or incompatible."""
        load_snapshot(snapshot, self._get_sections())
        self.update_class_names()

    def _get_sections(self) -> Sections:
        header = [SNAPSHOT_VERSION, self.settings.stemming, list(FEATURE_NAMES)]

        def validate_header(stored_header: object) -> None:
            if stored_header != header:
                raise ValueError("the snapshot was made by another version, or with other settings")

        return {
            "header": CustomSection(header, list, validate_header),
            "classes": self.classes,
            "clock": self.clock,
            "threads": self.threads,
            "sent_messages": self.sent_messages,
            "populations": self.populations,
            "prediction_log": self.prediction_log,
            "backlog_detector": self.backlog_detector,
            **self.stay_model.get_sections(),
            **self.features.get_sections(),
        }
