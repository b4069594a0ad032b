"""What the model forgets, and what it must not."""

from copy import replace
from operator import gt

import pytest

from mailagent.domain.labels import FolderClass, LabelKind, TrainingExample
from mailagent.domain.message import Message
from mailagent.domain.settings import ModelSettings
from mailagent.model.classifier import FolderClassifier
from mailagent.model.features import pipeline
from tests.support.model_harness import FOLDER_IDS, START_TIME, ModelHarness


def test_unlearning_inbox_examples_reverses_their_effect():
    harness = ModelHarness()
    stay_model = harness.model._state.stay_model
    examples = [
        harness.make_example(
            Message(text=f"zebra quartz {index}", sender="a@b.example"), "INBOX", LabelKind.KEPT_IN_INBOX
        )
        for index in range(5)
    ]
    # They were archived. Untouched mail that is newer than all sorted mail would count as backlog.
    examples = [replace(example, labeled_at=harness.now) for example in examples]
    encoded = harness.model._state.encode_message(examples[0].message, harness.now)
    before = stay_model.extract_features(encoded, 0)
    harness.model.learn_many(examples)
    assert all(map(gt, stay_model.extract_features(encoded, 0)[:4], before[:4], strict=True))

    harness.model.unlearn([example.row_id for example in examples])

    assert stay_model.extract_features(encoded, 0) == pytest.approx(before, abs=1e-4)


def test_reorganizing_old_mail_does_not_lower_the_reported_precision():
    harness = ModelHarness()
    precision = harness.model.build_report().precision

    harness.relabel(
        [example for example in harness.history if example.folder_id == FOLDER_IDS["Travel"]][-15:], "Family"
    )

    assert harness.model.build_report().precision == pytest.approx(precision, abs=0.002)


def test_many_small_folders_do_not_evict_the_examples_of_a_larger_one(monkeypatch):
    monkeypatch.setattr(pipeline, "CAPACITY", 100)
    model = FolderClassifier(ModelSettings())
    model.set_folders([FolderClass(folder_id, f"Folder {folder_id}") for folder_id in range(2, 43)])
    folder_ids = [2] * 40 + list(range(3, 43)) * 5

    model.learn_many(
        [
            TrainingExample(row_id, Message(text=f"w{folder_id}"), START_TIME + row_id, folder_id)
            for row_id, folder_id in enumerate(folder_ids)
        ]
    )

    assert sorted(folder.examples for folder in model.build_report().folders) == [5] * 40 + [40]
    assert not any(folder.too_small for folder in model.build_report().folders)
