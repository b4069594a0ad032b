"""Whole mailboxes with simulated users, and harder mailboxes made from them.

    python -m tests.benchmarks.whole_mailboxes SORTED UNSORTED [users] [young] [strict] [harder] [backlog] [sort]

Each argument has a subdirectory of mbox files for each person. UNSORTED has their INBOX, Sent and Trash.
Every mailbox is scored with pretrained trees that never saw it.
"""

from tests.benchmarks.mailboxes import Mailboxes, compute_means, print_heading, print_row, run_sections

from tests.benchmarks.mailboxes import evaluate_model  # isort: skip

import sys
from collections import Counter
from copy import replace
from itertools import chain
from pathlib import Path
from random import Random

from mailagent.domain.folders import INBOX_ID
from mailagent.domain.labels import FolderClass, LabelKind
from mailagent.domain.settings import ModelSettings
from mailagent.evaluation.corpus import build_corpus, is_sorted
from mailagent.evaluation.metrics import compute_metrics
from mailagent.evaluation.replay import ReplayResult, train_classifier
from mailagent.evaluation.user import USER_PROFILES
from mailagent.formats.corpus import read_mailbox

NEW_FOLDER_ID = 10_000


def print_run(label, mailboxes, corpora, user, precision=0.95, history_size=None):
    results = [
        evaluate_model(mailboxes.build_model(name, ModelSettings(precision)), corpus, USER_PROFILES[user], history_size)
        for name, corpus in corpora.items()
    ]
    moved_shares = [
        sum(getattr(metrics, f"{kind}_moved") for metrics in results)
        / max(sum(getattr(metrics, kind) for metrics in results), 1)
        for kind in ("kept", "deleted")
    ]
    pairs = [f"{metrics.recall:.2f} / {metrics.precision:.3f}" for metrics in results]
    print_row(label, *pairs, *compute_means(results, "recall"), *moved_shares)


def print_run_heading(title, corpora):
    print_heading(title, *corpora, "Mean recall", "Kept moved", "Deleted moved")


def measure_users(mailboxes, corpora):
    print_run_heading("User", corpora)
    for user in USER_PROFILES:
        print_run(user, mailboxes, corpora, user)


def measure_young(mailboxes, corpora):
    print_run_heading("History", corpora)
    for history_size, user in ((30, "careful"), (30, "phone"), (100, "phone"), (300, "careful")):
        print_run(f"{history_size}, {user}", mailboxes, corpora, user, history_size=history_size)


def measure_strict(mailboxes, corpora):
    print_run_heading("precision = 0.98", corpora)
    for user in ("careful", "phone"):
        print_run(user, mailboxes, corpora, user, precision=0.98)


def rank_folders(examples):
    return [folder_id for folder_id, _ in Counter(item.folder_id for item in examples if is_sorted(item)).most_common()]


def drop_largest_folders(examples):
    largest_ids = rank_folders(examples)[:2]
    return [example for example in examples if example.folder_id not in largest_ids]


def split_in_time(examples):
    """The three largest folders each continue in a new folder, at different times."""
    starts = {folder_id: len(examples) * (5 + rank) // 10 for rank, folder_id in enumerate(rank_folders(examples)[:3])}
    return [
        replace(item, folder_id=NEW_FOLDER_ID + item.folder_id)
        if item.row_id >= starts.get(item.folder_id, len(examples))
        else item
        for item in examples
    ]


def move_old_senders(examples):
    """The eight most frequent senders each get a new folder, at different times."""
    senders = Counter(item.message.sender for item in examples if is_sorted(item)).most_common(8)
    ranks = {sender: rank for rank, (sender, _) in enumerate(senders)}

    def move_example(item):
        rank = ranks.get(item.message.sender)
        is_moved = rank is not None and is_sorted(item) and item.row_id >= len(examples) * (8 + rank) // 20
        return replace(item, folder_id=NEW_FOLDER_ID + rank) if is_moved else item

    return list(map(move_example, examples))


def double_daily_volume(examples):
    return [replace(item, received_at=item.received_at / 2) for item in examples]


def keep_some_folders(examples):
    """Every fourth folder by size, from the second, stays in the inbox."""
    kept_ids = rank_folders(examples)[1::4]
    return [mark_kept(item) if item.folder_id in kept_ids else item for item in examples]


def leave_half_of_history_unsorted(examples):
    return [
        mark_kept(item)
        if is_sorted(item) and item.row_id < len(examples) / 3 and Random(item.row_id).random() < 0.5
        else item
        for item in examples
    ]


def mark_kept(example):
    return replace(example, folder_id=INBOX_ID, kind=LabelKind.KEPT_IN_INBOX)


def transform_corpus(corpus, transform):
    """Return `corpus` with its examples changed by `transform`, and with the folders that this adds."""
    examples = transform(corpus.examples)
    new_ids = {example.folder_id for example in examples if example.folder_id >= NEW_FOLDER_ID}
    new_classes = [FolderClass(folder_id, str(folder_id)) for folder_id in sorted(new_ids)]
    return replace(corpus, folder_classes=corpus.folder_classes + new_classes, examples=examples)


def print_variants(mailboxes, corpora, transforms):
    print_run_heading("Variant", corpora)
    for transform in transforms:
        variants = {name: transform_corpus(corpus, transform) for name, corpus in corpora.items()}
        for user in ("careful", "phone"):
            print_run(f"{transform.__name__.replace('_', ' ')}, {user}", mailboxes, variants, user)


def measure_harder(mailboxes, corpora):
    print_variants(mailboxes, corpora, (drop_largest_folders, split_in_time, move_old_senders, double_daily_volume))


def measure_backlog(mailboxes, corpora):
    print_variants(mailboxes, corpora, (keep_some_folders, leave_half_of_history_unsorted))


def select_random_fifth(examples):
    return Random(1).sample(examples, len(examples) // 5)


def select_every_fifth_hundred(examples):
    return [item for index, item in enumerate(examples[:-200]) if index // 100 % 5 == 2]


def select_newest_tenth_of_each_folder(examples):
    by_folder = ([item for item in examples if item.folder_id == folder_id] for folder_id in rank_folders(examples))
    return [item for mail in by_folder for item in mail[len(mail) - len(mail) // 10 :]]


def measure_sort(mailboxes, corpora):
    """Some of the sorted mail is in the inbox at the first training, and is then decided on without feedback."""
    print_heading("Backlog", *corpora)
    for select_backlog in (select_random_fifth, select_every_fifth_hundred, select_newest_tenth_of_each_folder):
        cells = []
        for name, corpus in mailboxes.corpora.items():
            model, backlog = mailboxes.build_model(name), select_backlog(corpus.examples)
            backlog_ids = {item.row_id for item in backlog}
            history = [mark_kept(item) if item.row_id in backlog_ids else item for item in corpus.examples]
            train_classifier(model, corpus.folder_classes, history)
            decisions = model.decide_batch([item.message for item in backlog], history[-1].received_at)
            metrics = compute_metrics(list(map(ReplayResult, backlog, decisions, strict=True)), corpus.folder_classes)
            cells.append(f"{metrics.recall:.2f} / {metrics.precision:.3f}")
        print_row(select_backlog.__name__.removeprefix("select_").replace("_", " "), *cells)


def load_whole_corpora(roots):
    """Return each person's corpus, from their subdirectory in each of `roots`."""
    return {
        path.name: build_corpus(chain.from_iterable(read_mailbox(root / path.name) for root in roots))
        for path in sorted(roots[0].iterdir())
        if path.is_dir()
    }


def main(roots):
    mailboxes, corpora = Mailboxes(roots[0]), load_whole_corpora(roots)
    run_sections(
        (measure_users, measure_young, measure_strict, measure_harder, measure_backlog, measure_sort),
        mailboxes,
        corpora,
    )


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:3]])
