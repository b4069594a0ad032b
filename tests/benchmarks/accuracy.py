"""The day-by-day replay: our figures, the peers', and what each part adds.

    python -m tests.benchmarks.accuracy MAILBOXES [headline] [peers] [words] [parts] [settings]

MAILBOXES has one subdirectory of mbox files for each person.
"""

from tests.benchmarks.mailboxes import Mailboxes, compute_means, print_heading, print_row, run_sections

from tests.benchmarks.mailboxes import evaluate_model  # isort: skip

import sys
import time
from collections import Counter
from copy import replace
from functools import partial
from unittest.mock import patch

from mailagent.domain.settings import ModelSettings
from mailagent.domain.tokenizer import tokenize_message
from mailagent.evaluation.metrics import compute_metrics
from mailagent.evaluation.replay import evolve_underperforming_trees
from mailagent.model.classifier import FolderClassifier
from mailagent.model.ensemble.population import ACCOUNT_POPULATION_ID
from mailagent.model.feature_set import ABLATIONS
from mailagent.model.features import pipeline
from tests.benchmarks.peers import PEERS, replay_peer

METRIC_NAMES = ("accuracy", "coverage_at_95", "filed", "precision")


def measure_headline(mailboxes):
    print_heading("Mailbox", "Folders", "Decided", *METRIC_NAMES, "misfiled", "CPU seconds")
    metrics_list = []
    for name, corpus in mailboxes.corpora.items():
        model, began = mailboxes.build_model(name), time.process_time()
        metrics_list.append(evaluate_model(model, corpus))
        figures = compute_means(metrics_list[-1:], *METRIC_NAMES, "misfiled")
        print_row(
            name, len(corpus.folder_classes), metrics_list[-1].messages, *figures, round(time.process_time() - began)
        )
    print_row("mean", "", "", *compute_means(metrics_list, *METRIC_NAMES, "misfiled"), "")


def print_pairs(label, metrics_list):
    """Accuracy and coverage for each mailbox, and their means."""
    groups = [*([item] for item in metrics_list), metrics_list]
    print_row(label, *["{:.3f} / {:.3f}".format(*compute_means(group, *METRIC_NAMES[:2])) for group in groups])


def measure_peers(mailboxes):
    print_heading("Method", *mailboxes.corpora, "mean")
    for label, peer in PEERS.items():
        print_pairs(
            label,
            [
                compute_metrics(replay_peer(peer, corpus), corpus.folder_classes)
                for corpus in mailboxes.corpora.values()
            ],
        )


def measure_words(mailboxes):
    print_heading("Word trees alone", *mailboxes.corpora, "mean")
    for label, commonest in (("without the 30 commonest words", 0), ("and the mailbox's 1,000 commonest", 1000)):
        metrics_list = []
        for corpus in mailboxes.corpora.values():
            history = corpus.examples[: len(corpus.examples) * 3 // 10]
            counts = Counter(word for item in history for word in tokenize_message(item.message, False).body.split())
            excluded = frozenset(word for word, _ in counts.most_common(commonest))
            model = FolderClassifier(ModelSettings(), feature_set=replace(ABLATIONS["words"], excluded_words=excluded))
            metrics_list.append(evaluate_model(model, corpus))
        print_pairs(label, metrics_list)


def filter_tasks(model, is_included):
    """Return `model` with its evolution restricted to the folder ids for which `is_included` is true."""
    plan = model.plan_evolution

    def plan_filtered(folders):
        job = plan(folders)
        return replace(job, tasks=[task for task in job.tasks if is_included(task.population.folder_id)])

    model.plan_evolution = plan_filtered
    return model


def measure_variant(mailboxes, label, make_model, after_day=evolve_underperforming_trees):
    metrics_list = [
        evaluate_model(make_model(name), corpus, after_batch=after_day) for name, corpus in mailboxes.corpora.items()
    ]
    print_row(label, *compute_means(metrics_list, *METRIC_NAMES[:3]), min(item.precision for item in metrics_list))


def measure_parts(mailboxes):
    print_heading("Taken out", *METRIC_NAMES[:3], "lowest precision")
    measure_variant(
        mailboxes,
        "folder trees",
        lambda name: filter_tasks(mailboxes.build_model(name), lambda folder: folder == ACCOUNT_POPULATION_ID),
    )
    measure_variant(mailboxes, "top-up", mailboxes.build_model, lambda model: None)
    measure_variant(
        mailboxes,
        "all evolution on the account",
        lambda name: filter_tasks(mailboxes.build_model(name), lambda folder: False),
    )
    with patch.object(pipeline, "CAPACITY", 1000):
        measure_variant(mailboxes, "the memory of all but 1,000 messages", mailboxes.build_model)


def measure_settings(mailboxes):
    print_heading("Setting", *METRIC_NAMES[:3], "lowest precision")
    others = {"fitness": "least_squares", "replacement": "steady_state", "stemming": not ModelSettings().stemming}
    for key, value in (others | {"precision": 0.98}).items():
        measure_variant(
            mailboxes, f"{key} = {value}", partial(mailboxes.build_model, settings=ModelSettings(**{key: value}))
        )


if __name__ == "__main__":
    run_sections(
        (measure_headline, measure_peers, measure_words, measure_parts, measure_settings),
        Mailboxes(sys.argv[1]),
    )
