"""Evaluate trees: one at a time, or many at once on a matrix of terminal values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from mailagent.gp.arrays import Floats
from mailagent.gp.operators import OPERATORS
from mailagent.gp.tree import CONSTANT, Node, Tree, split_weight


def evaluate_tree(nodes: Sequence[Node], read_terminal: Callable[[Node], Any]) -> Any:
    """Return the value of the expression `nodes`: a scalar or an array, as `read_terminal` returns."""
    stack: list[Any] = []
    for node in reversed(nodes):
        if operator := OPERATORS.get(node.name):
            stack.append(operator.apply(*[stack.pop() for _ in range(operator.arity)]))
        else:
            stack.append(node.number if node.name == CONSTANT else read_terminal(node))
    return stack[0]


# Height, root and children. Equal subtrees are equal tuples, so each is evaluated once.
type _Subtree = tuple[int, Node, tuple[_Subtree, ...]]


class Forest:
    """A weighted sum of trees. All nodes with the same operator and height are evaluated in one NumPy call."""

    def __init__(self, trees: Sequence[Tree], terminal_indexes: Mapping[str, int]) -> None:
        """`terminal_indexes` maps each terminal name to its row in the input. Other terminals raise ValueError."""
        self._terminal_count = len(terminal_indexes)
        self.trees = tuple(trees)
        subtrees: dict[_Subtree, None] = {}
        roots = [
            (_collect_subtrees(iter(nodes), subtrees), weight)
            for nodes, weight in (split_weight(tree.nodes) for tree in trees)
        ]
        rows = {
            subtree: terminal_indexes[subtree[1].name] for subtree in subtrees if subtree[1].name in terminal_indexes
        }
        self._register_count = self._terminal_count
        self._constants = np.zeros((0, 1), np.float32)
        self._steps = []
        for (height, name), step_subtrees in groupby(sorted(subtrees, key=_get_step_key), _get_step_key):
            if name in terminal_indexes:
                continue
            group = list(step_subtrees)
            target = slice(self._register_count, self._register_count + len(group))
            rows.update(zip(group, range(target.start, target.stop), strict=True))
            self._register_count = target.stop
            if height:
                arguments = np.array([[rows[child] for child in children] for _, _, children in group]).T.copy()
                self._steps.append((OPERATORS[name].apply, arguments, target))
            elif name != CONSTANT:
                raise ValueError(f"terminal {name!r} is not in the terminal set")
            else:
                self._constants = np.array([[node.number] for _, node, _ in group], np.float32)
        self._roots = [rows[root] for root, _ in roots]
        self._weights = np.zeros(self._register_count, np.float32)
        for root, weight in roots:
            self._weights[rows[root]] += weight
        self._double_weights = self._weights.astype(float)

    def score(self, values: Floats) -> Floats:
        """Return the sum for each column of `values`, which has one row per terminal."""
        scores: Floats = self._weights @ self._compute_registers(values)
        return scores

    def score_reproducibly(self, values: Floats) -> Floats:
        """Return `score` summed in double precision, so that a column's rounding does not depend on the others."""
        scores: Floats = self._double_weights.dot(self._compute_registers(values).astype(float))
        return scores.astype(np.float32)

    def compute_outputs(self, values: Floats) -> Floats:
        """Return one row of unweighted outputs per tree."""
        return self._compute_registers(values)[self._roots]

    def _compute_registers(self, values: Floats) -> Floats:
        registers = np.empty((self._register_count, values.shape[1]), np.float32)
        registers[: self._terminal_count] = values
        registers[self._terminal_count : self._terminal_count + len(self._constants)] = self._constants
        for apply, arguments, target in self._steps:
            registers[target] = apply(*registers.take(arguments, 0))
        return registers


def _collect_subtrees(nodes: Iterator[Node], subtrees: dict[_Subtree, None]) -> _Subtree:
    node = next(nodes)
    children = tuple(_collect_subtrees(nodes, subtrees) for _ in range(node.arity))
    subtree = (1 + max((child[0] for child in children), default=-1), node, children)
    subtrees[subtree] = None
    return subtree


def _get_step_key(subtree: _Subtree) -> tuple[int, str]:
    return subtree[0], subtree[1].name
