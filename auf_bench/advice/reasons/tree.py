"""A shallow policy tree: tests on the context that lead each row to one of K choices.

It maximises Σᵢ value[i, choice(i)] - penalty × leaves (Athey and Wager, 2021). Each test is chosen
with the best tests after it in view, so the search is exact to depth 2.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array


@dataclass(frozen=True)
class Fork:
    """Rows that pass the test go to `yes`. A leaf is the number of a choice."""

    test: int
    yes: "Fork | int"
    no: "Fork | int"


def grow(passes: Array, values: Array, depth: int, penalty: float) -> tuple[Fork | int, float]:
    """The tree and its penalised value, for outcomes of tests (n, tests) and values (n, K)."""
    totals = values.sum(axis=0)
    leaf = int(totals.argmax()), float(totals.max() - penalty)
    useful = np.flatnonzero(passes.any(axis=0) & ~passes.all(axis=0))
    if not (depth and len(useful)) or values.max(axis=1).sum() - totals.max() <= penalty:
        return leaf
    marks = passes[:, useful].astype(float)
    yes = marks.T @ values
    worth = [side.max(axis=1) for side in (yes, totals - yes)]
    if depth > 1:
        both = np.stack([(marks.T * column) @ marks for column in values.T], axis=-1)
        for index, (side, part) in enumerate(((yes, both), (totals - yes, yes - both))):
            split = part.max(axis=2) + (side[:, None] - part).max(axis=2)
            worth[index] = np.maximum(worth[index], split.max(axis=1) - penalty)
    test = int(useful[np.argmax(worth[0] + worth[1])])
    (left, first), (right, second) = (
        grow(passes[rows], values[rows], depth - 1, penalty)
        for rows in (passes[:, test], ~passes[:, test])
    )
    return (Fork(test, left, right), first + second) if first + second > leaf[1] else leaf


def leaves(tree: Fork | int) -> Iterator[tuple[dict[int, bool], int]]:
    """Each leaf's path, as the outcomes of its tests, and its choice."""
    if not isinstance(tree, Fork):
        yield {}, tree
        return
    for outcome, branch in ((True, tree.yes), (False, tree.no)):
        yield from (({tree.test: outcome} | path, choice) for path, choice in leaves(branch))


def choices(tree: Fork | int, passes: Array) -> Array:
    if not isinstance(tree, Fork):
        return np.full(len(passes), tree)
    return np.where(passes[:, tree.test], choices(tree.yes, passes), choices(tree.no, passes))
