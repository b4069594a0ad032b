"""One account's folder classifier. It is the only interface to the model's state."""

from collections.abc import Iterable, Sequence
from copy import replace
from itertools import compress
from typing import Self

from mailagent.domain.decision import Decision
from mailagent.domain.folders import INBOX_ID
from mailagent.domain.labels import FolderClass, HashedExample, TrainingExample
from mailagent.domain.message import HeaderSignal, Message
from mailagent.domain.policy import apply_policy
from mailagent.domain.prediction import PastMessage, Prediction
from mailagent.domain.reports import Report
from mailagent.domain.settings import ModelSettings
from mailagent.gp.interpreter import Forest
from mailagent.gp.tree import Tree
from mailagent.model import training
from mailagent.model.abstention.stay_model import StayModel
from mailagent.model.buffer import BufferedExample
from mailagent.model.diagnostics import build_report, find_underperforming_folders
from mailagent.model.ensemble.job import Job, plan_job
from mailagent.model.ensemble.population import ACCOUNT_POPULATION_ID, VERSION, Population, build_keyword_tree
from mailagent.model.ensemble.pretrained import build_forest, get_account_trees, load_pretrained_trees
from mailagent.model.ensemble.scorer import Scorer
from mailagent.model.explanation import explain_prediction
from mailagent.model.feature_set import ALL_FEATURES, FeatureSet
from mailagent.model.group_keys import LIST, SENDER
from mailagent.model.predictor import Predictor
from mailagent.model.state import ModelState

HISTORY_LENGTH = 60


class FolderClassifier:
    """Not thread-safe. `pretrained_trees` replaces the shipped trees."""

    def __init__(
        self, settings: ModelSettings, pretrained_trees: Sequence[Tree] = (), feature_set: FeatureSet = ALL_FEATURES
    ) -> None:
        self._pretrained_trees = tuple(pretrained_trees or feature_set.initial_trees or load_pretrained_trees())
        self._state = ModelState(settings, feature_set)
        self._compiled_forest: tuple[Population, Forest] | None = None
        self._rebuild_predictor()

    @classmethod
    def from_snapshot(cls, settings: ModelSettings, snapshot: bytes) -> Self:
        """Raise ValueError if `snapshot` is empty, corrupt or from another version."""
        classifier = cls(settings)
        classifier._state.load_snapshot(snapshot)
        classifier._rebuild_predictor()
        return classifier

    def to_snapshot(self) -> bytes:
        return self._state.to_snapshot()

    def set_folders(self, folder_classes: Sequence[FolderClass]) -> None:
        """Set the folders. One that is omitted from `folder_classes` keeps its examples, but is not filed into."""
        self._state.classes.set_folders(folder_classes)
        self._state.update_class_names()
        self._rebuild_predictor()

    def learn_many(self, examples: Sequence[TrainingExample], sorted_until: float = 0) -> None:
        """Learn `examples`. Each replaces any earlier example with its row id.

        `sorted_until` is the arrival time of the newest message that the user has sorted, even if it is learned later.
        """
        detector = self._state.backlog_detector
        detector.sorted_until = max(detector.sorted_until, sorted_until)
        training.learn_examples(self._state, self._predictor, examples)
        self._predictor: Predictor = Predictor(self._state, self._scorer)

    def unlearn(self, row_ids: Iterable[int]) -> None:
        training.unlearn_examples(self._state, row_ids)
        self.drop_unknown_words()

    def drop_text(self, row_ids: Iterable[int]) -> None:
        """Remove the words of the examples `row_ids`. Their weight updates and hashed features remain."""
        for row_id in row_ids:
            self._state.features.drop_text(row_id)
        self.drop_unknown_words()

    def drop_unknown_words(self) -> None:
        """Remove the trees that have a word which is in no buffered example."""
        self._state.populations.drop_unknown_words(example.tokens for example in self._state.buffer)
        self._rebuild_predictor()

    def forget_folder(self, folder_id: int) -> None:
        state = self._state
        if (class_index := state.classes.remove_index(folder_id)) is not None:
            self.unlearn(state.buffer.list_row_ids(class_index))
        if folder_id == INBOX_ID:
            state.stay_model = StayModel()
        state.prediction_log.remove_folder(folder_id)
        state.populations.remove(folder_id)
        state.update_class_names()
        self._rebuild_predictor()

    def predict_batch(
        self,
        messages: Sequence[Message],
        now: float,
        explain: bool = False,
        proposals: Sequence[Decision | None] = (),
    ) -> list[Prediction]:
        """Return the prediction for each of `messages` at the time `now`. `explain` adds the evidence.

        A decision in `proposals` is used for the message with the same index, for which no folder is ranked.
        Each stage runs on all messages before the next, which keeps its code and tables in the CPU's caches.
        """
        state, proposals = self._state, proposals or [None] * len(messages)
        # If the system clock was set back, the buffered examples must not appear to be old.
        now = max(now, state.clock.latest_time or now)
        batch = state.encode_batch([(message, now) for message in messages])
        batch = list(map(self._predictor.add_period, batch, messages, strict=True))
        rankings = iter(self._predictor.rank_candidates(list(compress(batch, [not item for item in proposals]))))
        predictions = []
        for message, encoded, proposal in zip(messages, batch, proposals, strict=True):
            ranking = None if proposal else next(rankings)
            decision = proposal or self._predictor.decide(message, encoded, ranking)
            if explain and ranking:
                decision = replace(decision, evidence=tuple(explain_prediction(state, self._scorer, encoded, ranking)))
            list_key = encoded.group_keys[LIST] if HeaderSignal.DMARC_FAILED in message.signals else 0
            histories = self._get_history(encoded.group_keys[SENDER]), self._get_history(list_key)
            sent_references = state.sent_messages.find_references(message)
            predictions.append(Prediction(decision, encoded.tokens, *histories, sent_references))
        return predictions

    def predict(self, message: Message, now: float, explain: bool = False) -> Prediction:
        return self.predict_batch([message], now, explain)[0]

    def decide_batch(self, messages: Sequence[Message], now: float) -> list[Decision]:
        """Return the decision on each of `messages` under the default policy."""
        return list(map(apply_policy, self.predict_batch(messages, now), messages, strict=True))

    def decide(self, message: Message, now: float) -> Decision:
        return self.decide_batch([message], now)[0]

    def hash_example(self, message: Message) -> HashedExample | None:
        """Return what is learned in place of `message` once its text has expired."""
        encoded = self._state.encode_message(message, 0)
        features = self._state.features.hash_common_features(encoded.tokens)
        return HashedExample(features, encoded.group_keys, message.signals) if features else None

    def get_buffered_example(self, row_id: int) -> BufferedExample | None:
        return self._state.buffer.get_example(row_id)

    def build_unlearned_example(self, example: TrainingExample, class_index: int) -> BufferedExample:
        """Return `example` with its current features and the label `class_index`, without learning it."""
        (result,) = training.predict_before_update(self._state, self._predictor, [example])
        day, tokens = result.encoded.day, result.encoded.tokens
        return BufferedExample(example.row_id, class_index, day, 1.0, tokens, (), result.feature_matrix)

    def build_report(self) -> Report:
        return build_report(self._state, self._predictor)

    def get_populations(self) -> dict[int, Population]:
        return {population.folder_id: population for population in self._state.populations}

    def get_population(self, folder_id: int) -> Population:
        return self._state.populations.get(folder_id)

    def find_underperforming_folders(self) -> list[int]:
        """Return the ids of the populations that are due for evolution, which may include ACCOUNT_POPULATION_ID."""
        return find_underperforming_folders(self._state)

    def plan_evolution(self, folder_ids: Sequence[int] | None) -> Job:
        """Return the job that evolves the populations `folder_ids`, or all populations if it is None."""
        state = self._state
        if folder_ids is None:
            folder_ids = [ACCOUNT_POPULATION_ID, *dict(state.classes.iterate_indexes())]
        return plan_job(state, self._pretrained_trees, folder_ids)

    def select_current_populations(self, job: Job, populations: Sequence[Population]) -> list[Population]:
        """Return the `populations` from `job`, except those of folders that were forgotten since it was planned."""
        find_index, pairs = self._state.classes.find_index, zip(job.tasks, populations, strict=True)
        return [population for task, population in pairs if task.class_index == find_index(population.folder_id)]

    def set_populations(self, populations: Iterable[Population]) -> None:
        """Store `populations`, except those of forgotten folders or of another version."""
        state = self._state
        for population in populations:
            is_known = population.folder_id == ACCOUNT_POPULATION_ID or population.folder_id in state.classes
            if is_known and population.version == VERSION:
                # A rebuilt model may have learned fewer examples than the population has seen.
                example_count = min(population.example_count, state.populations.example_count)
                state.populations.put(replace(population, example_count=example_count))
        self._rebuild_predictor()

    def _get_history(self, group_key: int) -> list[PastMessage]:
        folder_ids = self._state.classes.folder_ids
        return [
            PastMessage(folder_ids[example.class_index], example.tokens, example.signals, example.is_user_move)
            for example in self._state.buffer.list_by_origin(group_key, HISTORY_LENGTH)
        ]

    def _get_forest(self) -> Forest:
        """Return the compiled trees of the account population, which changes less often than the others."""
        population = self.get_population(ACCOUNT_POPULATION_ID)
        if not self._compiled_forest or self._compiled_forest[0] != population:
            self._compiled_forest = population, build_forest(get_account_trees(self._pretrained_trees, population))
        return self._compiled_forest[1]

    def _rebuild_predictor(self) -> None:
        """Update the keyword trees, and compile the current trees."""
        state = self._state
        for folder in state.classes:
            tree, population = (
                build_keyword_tree(folder.keywords, state.settings.stemming),
                self.get_population(folder.id),
            )
            if (folder.keywords, tree) != (population.keywords, population.keyword_tree):
                state.ensure_class_index(folder.id)
                state.populations.put(replace(population, keywords=folder.keywords, keyword_tree=tree))
        self._scorer = Scorer(self._get_forest(), state.populations)
        self._predictor = Predictor(state, self._scorer)
