"""Evolve a word rule that separates a folder from the one that it is confused with.

When the user splits a folder by topic, senders and threads point to both halves, and the older mail contradicts the
new labels. So the rule is evolved on the two folders' mail since the change, and is trusted by its Bayes factor.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import replace
from operator import itemgetter

import numpy as np

from mailagent.domain.settings import ModelSettings
from mailagent.gp.arrays import Floats
from mailagent.gp.interpreter import Forest, evaluate_tree
from mailagent.gp.objective import compute_softmax
from mailagent.gp.search import SearchConfig, run_search
from mailagent.gp.tree import ZERO_TREE, Node, Tree, split_weight
from mailagent.model.buffer import BufferedExample
from mailagent.model.ensemble.job import Task, build_dataset
from mailagent.model.ensemble.population import Branch, Population, Split
from mailagent.model.ensemble.rule_terminals import TerminalSelector
from mailagent.model.group_keys import THREAD

_OPERATORS = tuple(map(Node, ("and", "and", "or", "or", "not")))
_POPULATION_SIZE, _GENERATION_COUNT, _MAX_NODE_COUNT = 24, 5, 9
_MIN_POSITIVE_COUNT, _MIN_SETTLED_COUNT = 2, 6
_MIN_STABLE_COUNT, _BURST_WINDOW, _STABLE_SEARCH_INTERVAL = 20, 5, 8
_MAJORITY_PRIOR, _MINORITY_PRIOR = 3.0, 0.15
"""The Beta prior of a branch: nearly all of its mail is in one folder."""
_SMOOTHINGS = np.array([[0.02], [0.1], [0.25], [0.5], [0.75], [1.0]])
_THREAD_EXPONENT = 0.5
_MIN_WEIGHT = 0.6
"""A less probable rule would seldom change a first choice, but would distort the probabilities."""
_MAX_ERROR_SHARE = 0.6
"""A rule is the best of many, so it must clearly beat the error count of the shared trees."""
_MIN_SEARCH_FITNESS = -9.0
"""If no single word reaches this, no combination is searched for."""
_UNMATCHED_PENALTY = 1.0


class SplitObjective:
    """The log Bayes factor of a rule, against the best mixture of the shared trees and a constant share."""

    def __init__(self, is_positive: Floats, weights: Floats, base_shares: Floats) -> None:
        counts = np.stack((weights * is_positive, weights * (1 - is_positive)), 1)
        constant_share = (counts[:, 0].sum() + 0.5) / (weights.sum() + 1)
        shares = (1 - _SMOOTHINGS) * base_shares + _SMOOTHINGS * constant_share
        likelihoods = weights * np.log(np.where(is_positive, shares, 1 - shares))
        self._columns = np.column_stack((counts, likelihoods[likelihoods.sum(1).argmax()], likelihoods[0]))
        self._totals: list[float] = self._columns.sum(0).tolist()
        self._null_likelihood = self._totals[2]
        self.shape: tuple[int, ...] = weights.shape

    def evaluate_output(self, output: Floats) -> tuple[float, float]:
        """Return the log Bayes factor of the Boolean `output`, and 1 as its weight."""
        return self.fit_branches(output)[0], 1.0

    def fit_branches(self, output: Floats) -> tuple[float, Branch, Branch]:
        """Return the log Bayes factor of `output`, and the branches for mail that matches it and that does not."""
        matched: list[float] = (output @ self._columns).tolist()
        positives, negatives, base_likelihood, unsmoothed_likelihood = (
            total - part for total, part in zip(self._totals, matched, strict=True)
        )
        matched_likelihood = _compute_marginal_likelihood(matched[0], matched[1], _MAJORITY_PRIOR, _MINORITY_PRIOR)
        unmatched_likelihood = _compute_marginal_likelihood(positives, negatives, _MINORITY_PRIOR, _MAJORITY_PRIOR)
        # The folder may have other mail too, so the shared trees may be better for mail that does not match.
        either_likelihood = float(np.logaddexp(unmatched_likelihood, base_likelihood))
        # Mail that does not match is left to the shared trees until they are shown to be worse on it.
        prior_count = _MAJORITY_PRIOR + _MINORITY_PRIOR
        return (
            matched_likelihood + either_likelihood - self._null_likelihood,
            Branch((matched[0] + _MAJORITY_PRIOR) / (matched[0] + matched[1] + prior_count), 1.0),
            Branch(
                (positives + _MINORITY_PRIOR) / (positives + negatives + prior_count),
                max(math.tanh((unmatched_likelihood - unsmoothed_likelihood - _UNMATCHED_PENALTY) / 2), 0),
            ),
        )


def evolve_rule(task: Task, population: Population, forest: Forest, settings: ModelSettings) -> Population:
    """Return `population` with the best rule for the examples of `task`. `forest` has the shared trees."""
    no_rule = replace(population, champion=ZERO_TREE, split=None)
    is_positive = np.array([example.class_index == task.class_index for example in task.examples], np.float32)
    if not task.source or is_positive.sum() < _MIN_POSITIVE_COUNT or is_positive.all():
        return no_rule
    source_folder_id, source_index = task.source
    dataset = build_dataset(task.examples)
    probabilities = compute_softmax(dataset.compute_scores(forest))
    own, other = (
        (probabilities * (dataset.class_indexes == index)).sum(0) for index in (task.class_index, source_index)
    )
    base_shares = (own + 1e-6) / (own + other + 2e-6)
    if _is_recently_error_free(is_positive, base_shares) or _is_search_deferred(population, is_positive, base_shares):
        return no_rule
    messages = [example.tokens for example in task.examples]
    weights = dataset.weights * _discount_threads(task.examples)
    selector = TerminalSelector(messages, is_positive, weights)

    seed_trees = [tree for tree in population.trees if all(map(_is_rule_node, split_weight(tree.nodes)[0]))]

    def build_search(start: int) -> tuple[float, int, SplitObjective, SearchConfig]:
        objective = SplitObjective(is_positive[start:], weights[start:], base_shares[start:])
        search = SearchConfig(
            selector.select_words(_mask_from(start, len(messages)), 2),
            lambda node: selector.read_terminal(node)[start:],
            objective,
            settings.replacement,
            _POPULATION_SIZE,
            _GENERATION_COUNT,
            selector.compute_description_length,
            _MAX_NODE_COUNT,
            operators=_OPERATORS,
            constant_share=0,
        )
        expressions = [
            *((node,) for node in search.terminals),
            *(split_weight(tree.nodes)[0] for tree in seed_trees[:1]),
        ]
        fitness = max((search.evaluate_expression(nodes)[0] for nodes in expressions), default=-math.inf)
        return fitness, start, objective, search

    fitness, start, objective, search = max(
        map(build_search, _find_change_points(is_positive, base_shares)), key=itemgetter(0)
    )
    if fitness < _MIN_SEARCH_FITNESS:
        return no_rule
    known_terminals = [node for tree in seed_trees[:1] for node in tree.nodes if node.words]
    seeds = selector.select_seeds(_mask_from(start, len(messages)), known_terminals)
    seeds += [split_weight(tree.nodes)[0] for tree in seed_trees]
    seeds.sort(key=lambda nodes: -search.evaluate_expression(nodes)[0])
    terminals = list(dict.fromkeys(node for nodes in seeds for node in nodes if node.words))
    trees = run_search(replace(search, terminals=terminals), list(map(Tree, seeds)))
    nodes, _ = split_weight(trees[0].nodes)
    matches = evaluate_tree(nodes, search.read_terminal)
    _, *branches = objective.fit_branches(matches)
    weight = 1 / (1 + math.exp(-max(trees[0].fitness, -50)))
    rule_error_count, base_error_count = (
        weights[start:] @ (abs(is_positive[start:] - shares) >= 0.5) for shares in (matches, base_shares[start:])
    )
    if weight < _MIN_WEIGHT or rule_error_count > _MAX_ERROR_SHARE * base_error_count:
        return replace(no_rule, trees=tuple(trees[:8]))
    matched, unmatched = (Branch(round(branch.share, 4), round(branch.weight * weight, 4)) for branch in branches)
    champion, split = Tree(nodes, trees[0].fitness), Split(source_folder_id, matched, unmatched)
    return replace(population, trees=tuple(trees[:8]), champion=champion, split=split)


def _is_recently_error_free(is_positive: Floats, base_shares: Floats) -> bool:
    """Return whether the shared trees have made no error since the newer half of the folder's messages began."""
    positive_indexes = is_positive.nonzero()[0]
    start = positive_indexes[len(positive_indexes) // 2]
    return len(positive_indexes) >= _MIN_SETTLED_COUNT and bool((abs(is_positive - base_shares)[start:] < 0.5).all())


def _is_search_deferred(population: Population, is_positive: Floats, base_shares: Floats) -> bool:
    """Return whether to skip this generation. Without a burst of errors, a few messages rarely change the result."""
    is_missed = base_shares[is_positive > 0] < 0.5
    is_stable = len(is_missed) >= _MIN_STABLE_COUNT and is_missed[-_BURST_WINDOW:].mean() < 0.5
    return bool(is_stable) and not population.split and population.generation % _STABLE_SEARCH_INTERVAL != 1


def _discount_threads(examples: Sequence[BufferedExample]) -> Floats:
    """Return a weight for each example. Those of one thread share their words, so they are not independent evidence."""
    keys = [(example.class_index, example.group_keys[THREAD] or -example.row_id) for example in examples]
    sizes = Counter(keys)
    return np.array([sizes[key] ** -_THREAD_EXPONENT for key in keys], np.float32)


def _mask_from(start: int, length: int) -> Floats:
    return (np.arange(length) >= start).astype(np.float32)


def _find_change_points(is_positive: Floats, base_shares: Floats) -> Iterator[int]:
    """Yield where the rule may have started: always, at the folder's first message, or where the errors increased."""
    errors = (is_positive * (base_shares < 0.5)).astype(float)
    # The maximum of the cumulative sum of (mean - value) is the likeliest start of a higher error rate.
    increase = int(np.concatenate(([0], np.cumsum(errors.mean() - errors)[:-1])).argmax())
    yield from sorted({0, int(is_positive.argmax()), increase})


def _is_rule_node(node: Node) -> bool:
    return node in _OPERATORS or (bool(node.words) and node.name not in ("frequency", "distance"))


def _compute_marginal_likelihood(positives: float, negatives: float, alpha: float, beta: float) -> float:
    """Return the log-likelihood of the counts under a Beta(`alpha`, `beta`) prior."""
    return _compute_log_beta(max(positives, 0) + alpha, max(negatives, 0) + beta) - _compute_log_beta(alpha, beta)


def _compute_log_beta(alpha: float, beta: float) -> float:
    return math.lgamma(alpha) + math.lgamma(beta) - math.lgamma(alpha + beta)
