"""A sum of trees of depth 3, evaluated without walking them.

A tree has eight leaves, so the leaves that one feature's value leaves reachable fit in a byte.
ANDing the bytes of all features leaves the bit of the leaf that is reached (QuickScorer, Lucchese
et al. 2015). Eight trees share a 64-bit word. Leaves are integers, so a sum is exact in any order.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from auf_bench.arrays import Array
from auf_bench.models.plain import Number, Plain

DEPTH, SPLITS, LEAVES = 3, 7, 8
LARGEST_LEAF = 32_767
MAX_TREES = 2000

# Split i has the children 2i + 1 and 2i + 2. These are the leaves under each of the two.
_LEFT = np.array([0x0F, 0x03, 0x30, 0x01, 0x04, 0x10, 0x40], dtype=np.uint8)
_RIGHT = np.array([0xF0, 0x0C, 0xC0, 0x02, 0x08, 0x20, 0x80], dtype=np.uint8)
_TREES_PER_WORD = 8

# For each feature, the axes along which its values vary, as bits.
_Layout = tuple[int, ...]


class Tree(Plain):
    """A point goes left at split i if its feature `features[i]` is at most `cuts[i]`."""

    features: Annotated[
        list[Annotated[int, Field(ge=0)]], Field(min_length=SPLITS, max_length=SPLITS)
    ]
    cuts: Annotated[list[Number], Field(min_length=SPLITS, max_length=SPLITS)]
    leaves: Annotated[
        list[Annotated[int, Field(ge=-LARGEST_LEAF, le=LARGEST_LEAF)]],
        Field(min_length=LEAVES, max_length=LEAVES),
    ]

    def reachable(self, feature: int, cuts: Array) -> Array:
        """The leaves that stay possible for a value in each of the bins between `cuts`."""
        tops = np.append(cuts, np.inf)[:, None]
        excluded = np.where(tops <= self.cuts, _RIGHT, _LEFT)[:, np.equal(self.features, feature)]
        return np.asarray(~np.bitwise_or.reduce(excluded, axis=1))


class Forest(Plain):
    """intercept + step × the sum of the leaves reached."""

    kind: Literal["forest"]
    intercept: Number
    step: Number
    trees: Annotated[list[Tree], Field(max_length=MAX_TREES)]

    def fits(self, width: int) -> bool:
        """Whether it can be evaluated on this many features."""
        return all(max(tree.features) < width for tree in self.trees)

    def __call__(self, features: Sequence[Array]) -> Array:
        """Features broadcast, and each tree is evaluated only along the axes of those it uses."""
        bins = {f: np.searchsorted(cuts, features[f]) for f, cuts in self._cuts.items()}
        layout = tuple(
            sum(1 << axis for axis, size in enumerate(reversed(np.shape(x))) if size != 1)
            for x in features
        )
        if layout not in self._plans:
            self._plans[layout] = self._plan(layout)
        total = sum(word.total(bins) for word in self._plans[layout])
        return np.asarray(self.intercept + self.step * total)

    @cached_property
    def _cuts(self) -> dict[int, Array]:
        found = defaultdict(list)
        for tree in self.trees:
            for feature, cut in zip(tree.features, tree.cuts, strict=True):
                found[feature].append(cut)
        return {feature: np.unique(cuts) for feature, cuts in found.items()}

    @cached_property
    def _plans(self) -> dict[_Layout, list["_Word"]]:
        return {}

    def _plan(self, layout: _Layout) -> list["_Word"]:
        groups = defaultdict(list)
        for tree in self.trees:
            groups[reduce(int.__or__, (layout[f] for f in tree.features))].append(tree)
        return [
            _Word.of(trees[start : start + _TREES_PER_WORD], self._cuts, layout)
            for _, trees in sorted(groups.items())
            for start in range(0, len(trees), _TREES_PER_WORD)
        ]


@dataclass(frozen=True)
class _Word:
    """Up to eight trees: a word for each bin of each feature, and a value for each tree's byte."""

    reachable: dict[int, Array]  # the features that vary least come first
    values: Array

    @classmethod
    def of(cls, trees: list[Tree], cuts: dict[int, Array], layout: _Layout) -> "_Word":
        reachable = {}
        for feature in sorted({f for tree in trees for f in tree.features}, key=layout.__getitem__):
            table = np.zeros((len(cuts[feature]) + 1, _TREES_PER_WORD), dtype=np.uint8)
            for place, tree in enumerate(trees):
                table[:, place] = tree.reachable(feature, cuts[feature])
            reachable[feature] = table.view(np.uint64)[:, 0]
        values = np.zeros((len(trees), 256), dtype=np.int32)
        values[:, 1 << np.arange(LEAVES)] = [tree.leaves for tree in trees]
        return cls(reachable, values)

    def total(self, bins: dict[int, Array]) -> Array:
        # The indices are in range by construction, and "wrap" skips NumPy's slower check.
        parts = (table.take(bins[f], mode="wrap") for f, table in self.reachable.items())
        words = reduce(np.bitwise_and, parts)
        reached = np.ravel(words).view(np.uint8).reshape(-1, _TREES_PER_WORD)
        total = np.zeros(len(reached), dtype=np.int32)
        for place, values in enumerate(self.values):
            total += values.take(reached[:, place], mode="wrap")
        return total.reshape(np.shape(words))
