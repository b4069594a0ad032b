"""Evolved rules, on synthetic notes in which only words tell a new folder from the one that it splits."""

import random
from copy import replace
from email.utils import formatdate
from functools import cache

import pytest

from mailagent.domain.message import Message
from mailagent.domain.settings import ModelSettings
from mailagent.evaluation.corpus import build_corpus
from mailagent.evaluation.replay import replay_corpus
from mailagent.gp.render import format_tree
from mailagent.model.classifier import FolderClassifier

WORDS = ("alpha", "beta", "gamma", "delta", "kappa", "sigma")
RULES = {
    "word": lambda message, words: "alpha" in words,
    "and not": lambda message, words: "alpha" in words and "beta" not in words,
    "or": lambda message, words: "alpha" in words or "gamma" in message.subject,
    "subject": lambda message, words: "alpha" in message.subject,
    "pair": lambda message, words: "kappa sigma" in message.text,
    "near": lambda message, words: (
        {"kappa", "sigma"} <= {*words} and abs(words.index("kappa") - words.index("sigma")) < 4
    ),
    "sender and word": lambda message, words: message.sender == "s0@example.org" and "alpha" in words,
    "chance": lambda message, words: hash((message.length, 1)) % 4 == 0,
}


@cache
def generate_notes():
    generator, notes = random.Random(0), []
    for index in range(400):
        words = [f"w{generator.randrange(400)}" for _ in range(25)]
        for word in WORDS[:4]:
            if generator.random() < 0.35:
                words.insert(generator.randrange(25), word)
        position, distance = generator.randrange(5), generator.choice((1, 2, 3, 9, 14, 19))
        if generator.random() < 0.8:
            words[position], words[position + distance] = "kappa", "sigma"
        subject = f"n{index} {generator.choice(('alpha', 'gamma', 'memo', 'memo', 'note'))}"
        date = formatdate(1e9 + index * 21_600)
        sender = f"s{generator.randrange(2)}@example.org"
        notes.append(Message(subject=subject, sender=sender, text=" ".join(words), length=index, date_header=date))
    return notes


def replay_split(rule_name, **options):
    """Return the model, the new folder's id, and the number of its errors among the last 150 notes."""

    def get_folder(index, note):
        return "New" if index >= 140 and RULES[rule_name](note, f"{note.text} {note.subject}".split()) else "Old"

    corpus = build_corpus((get_folder(index, note), note) for index, note in enumerate(generate_notes()))
    model = FolderClassifier(ModelSettings())
    results = list(replay_corpus(model, corpus, **options))[-150:]
    error_count = sum(example.folder_id != decision.folder_id for example, decision in results)
    return model, corpus.folder_classes[1].id, error_count


@pytest.mark.parametrize("rule_name", [name for name in RULES if name != "chance"])
def test_the_rule_of_a_split_is_found(rule_name):
    model, folder_id, error_count = replay_split(rule_name)
    assert error_count <= 3
    assert len(model.get_population(folder_id).champion.nodes) <= 4


def test_the_gain_comes_from_evolution():
    assert replay_split("and not", after_batch=lambda model: None)[2] >= 10


def test_no_rule_is_adopted_for_a_split_by_chance():
    model, folder_id, _ = replay_split("chance")
    assert model.get_population(folder_id).generation > 5
    assert model.get_population(folder_id).split is None


def test_a_rule_can_use_a_common_word():
    notes = [replace(note, subject=note.subject.replace("alpha", "about")) for note in generate_notes()]
    corpus = build_corpus(
        ("New" if index >= 140 and "about" in note.subject else "Old", note) for index, note in enumerate(notes)
    )
    model = FolderClassifier(ModelSettings())
    list(replay_corpus(model, corpus))
    assert model.get_population(corpus.folder_classes[1].id).champion.list_words() == ["about"]


def test_a_rule_is_explained_stored_and_forgotten():
    model, folder_id, _ = replay_split("subject")
    note = replace(generate_notes()[0], subject="alpha")
    assert format_tree(model.get_population(folder_id).champion) == 'subject has "alpha"'
    assert model.predict(note, 2e9, explain=True).decision.evidence[0].endswith('matches: subject has "alpha"')
    assert FolderClassifier.from_snapshot(ModelSettings(), model.to_snapshot()).decide(note, 2e9) == model.decide(
        note, 2e9
    )

    model.forget_folder(folder_id)
    assert model.decide(note, 2e9).folder == "Old"
