"""Mail that is much older than the newest sorted mail, as `sort` and `review` find it."""

from copy import replace
from email.utils import formatdate
from itertools import starmap

import pytest

from mailagent.domain.decision import ReasonCode
from mailagent.domain.labels import LabelKind
from mailagent.domain.settings import ModelSettings
from mailagent.domain.units import SECONDS_PER_DAY
from mailagent.evaluation.replay import train_classifier
from mailagent.model.classifier import FolderClassifier
from mailagent.model.features import pipeline
from tests.support.model_harness import FOLDER_CLASSES, START_TIME, ModelHarness, generate_messages

OLD_TIME = START_TIME + 5 * SECONDS_PER_DAY


def set_date(message, timestamp):
    return replace(message, date_header=formatdate(timestamp))


def make_work_message(index):
    return replace(generate_messages("Work", 400)[index], sender="lead@office.example", sender_name="Lead")


def train_on_dated_mail(mail):
    """Return a harness that has learned the pairs of message and folder in `mail`, each dated at its arrival."""
    harness = ModelHarness(count_per_kind=0)
    for example in starmap(harness.make_example, mail):
        harness.history.append(replace(example, message=set_date(example.message, example.received_at)))
    train_classifier(harness.model, FOLDER_CLASSES, harness.history)
    return harness


@pytest.fixture(scope="module")
def moved_harness():
    """One sender's first 90 messages are in Travel, and the next 300 in Work."""
    return train_on_dated_mail((make_work_message(index), "Travel" if index < 90 else "Work") for index in range(390))


@pytest.fixture
def stable_harness():
    kinds = ("Work", "Travel", "Receipts", "Family")
    return train_on_dated_mail((generate_messages(kind)[index], kind) for index in range(10, 100) for kind in kinds)


def get_features(harness, message, folder_id):
    state, predictor = harness.model._state, harness.model._predictor
    encoded = predictor.add_period(state.encode_message(message, harness.now), message)
    (matrix,) = state.features.extract_features([(encoded, [state.classes.get_index(folder_id)])])
    return dict(zip(pipeline.FEATURE_NAMES, matrix[:, 0].tolist(), strict=True))


def test_a_folder_that_was_active_at_the_date_of_old_mail_is_not_idle(moved_harness):
    message, folder_id = make_work_message(399), moved_harness.history[0].folder_id

    old, new = (
        get_features(moved_harness, set_date(message, time), folder_id) for time in (OLD_TIME, moved_harness.now)
    )

    assert old["idle_days"] < 0.1 < 0.7 < new["idle_days"]
    assert new["rate_short"] < 0.01 < 0.99 < old["rate_short"]


def test_old_mail_stays_if_its_sender_went_to_another_folder_then(moved_harness):
    message = make_work_message(399)
    restored = FolderClassifier.from_snapshot(ModelSettings(), moved_harness.model.to_snapshot())

    assert moved_harness.predict_filed_folder(set_date(message, moved_harness.now)) == "Work"
    for model in (moved_harness.model, restored):
        assert model.decide(set_date(message, OLD_TIME), moved_harness.now).reason_code is ReasonCode.LOW_CONFIDENCE


@pytest.mark.parametrize("date_header", ["", "yesterday", "Thu, 01 Jan 1970 00:00:00 +0000", "1 Jan 2999 00:00 +0000"])
def test_mail_without_a_plausible_date_is_new(moved_harness, date_header):
    assert moved_harness.predict_filed_folder(replace(make_work_message(399), date_header=date_header)) == "Work"


def test_old_mail_is_filed_if_its_sender_always_went_to_one_folder(stable_harness):
    message = set_date(stable_harness.generate_message("Receipts"), OLD_TIME)

    assert stable_harness.predict_filed_folder(message) == "Receipts"


def test_only_moves_of_new_mail_calibrate_the_confidence(stable_harness):
    harness = stable_harness
    old, new = (harness.make_example(harness.generate_message("Work"), "Work") for _ in range(2))
    old, new = (
        replace(example, message=set_date(example.message, time), received_at=time, labeled_at=harness.now)
        for example, time in ((old, OLD_TIME), (new, harness.now))
    )

    harness.model.learn_many([old, new])

    predictions = harness.model._state.prediction_log.predictions
    assert (predictions[old.row_id].weight, predictions[new.row_id].weight) == (0, 1)
    assert harness.model.get_buffered_example(old.row_id)


def test_the_report_and_its_folders_count_the_same_filings():
    harness = ModelHarness(count_per_kind=0)
    for index in range(320):
        kind = ("Work", "Travel", "Receipts", "Family")[index % 4]
        label = ("INBOX", LabelKind.KEPT_IN_INBOX) if index % 7 == 0 else (kind,)
        harness.history.append(harness.make_example(harness.generate_message(kind), *label))
    train_classifier(harness.model, FOLDER_CLASSES, harness.history)

    report = harness.model.build_report()

    filed_count = sum(folder.filed for folder in report.folders)
    assert report.precision == pytest.approx(sum(folder.filed_right for folder in report.folders) / filed_count)
