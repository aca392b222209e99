"""Basis functions that factor over their inputs: products of two inputs, and Gaussian bumps.

Because they factor, a weighted sum over (context, candidate, draw) is a matrix product of one
table for the inputs that vary with the draw and one for those that do not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from auf_bench.arrays import Array

ONE = -1  # in a product, stands for the constant 1
_SMALLEST_EXPONENT = -40.0  # keeps subnormal numbers, which are slow, out of the products


@dataclass(frozen=True)
class Features:
    """x[i] * x[j] for each row of `pairs`, then exp(-sum precision * (x - centre)² / 2)."""

    pairs: Array  # (P, 2) input numbers, or ONE
    centres: Array  # (B, d)
    precisions: Array  # (B, d); zero where a bump ignores an input
    _tables: dict[tuple[int, ...], tuple[Array, Array]] = field(
        default_factory=dict, repr=False, compare=False
    )

    @classmethod
    def products(cls, pairs: Sequence[tuple[int, int]], d: int) -> "Features":
        return cls(np.array(pairs, dtype=int).reshape(-1, 2), np.empty((0, d)), np.empty((0, d)))

    @classmethod
    def bumps(cls, centres: Array, precisions: Array) -> "Features":
        return cls(np.empty((0, 2), dtype=int), centres, np.broadcast_to(precisions, centres.shape))

    @classmethod
    def joined(cls, parts: Sequence["Features"]) -> "Features":
        """All of `parts`, in order, provided that those of products come before those of bumps."""
        return cls(
            np.vstack([part.pairs for part in parts]),
            np.vstack([part.centres for part in parts]),
            np.vstack([part.precisions for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.pairs) + len(self.centres)

    @property
    def inputs(self) -> tuple[int, ...]:
        """The inputs that any feature depends on."""
        used = {*self.pairs.ravel().tolist(), *np.flatnonzero(self.precisions.any(axis=0)).tolist()}
        return tuple(sorted(used - {ONE}))

    def matrix(self, points: Array) -> Array:
        """(features, n) for points (d, n)."""
        inputs = self.inputs
        return self.factor(inputs, points[list(inputs)]).astype(float)

    def factor(self, inputs: tuple[int, ...], values: Array) -> Array:
        """(..., features, n): each feature's factor in `inputs`, given as (..., len(inputs), n)."""
        slots, exponents = self._table(inputs)
        *lead, d, n = values.shape
        powers = np.ones((*lead, 2 * d + 1, n), dtype=np.float32)
        powers[..., :d, :] = values
        result = np.empty((*lead, len(self), n), dtype=np.float32)
        products, bumps = result[..., : len(slots), :], result[..., len(slots) :, :]
        np.multiply(powers[..., slots[:, 0], :], powers[..., slots[:, 1], :], out=products)
        if len(exponents):
            np.square(powers[..., :d, :], out=powers[..., d:-1, :])
            np.matmul(exponents, powers, out=bumps)
            np.exp(bumps.clip(_SMALLEST_EXPONENT, 0, out=bumps), out=bumps)
        return result

    def touching(self, inputs: tuple[int, ...]) -> Array:
        """Which features depend on any of `inputs`."""
        bumps = self.precisions[:, list(inputs)].any(axis=1)
        return np.concatenate([np.isin(self.pairs, inputs).any(axis=1), bumps])

    def select(self, mask: Array) -> "Features":
        products, bumps = np.split(mask, [len(self.pairs)])
        return Features(self.pairs[products], self.centres[bumps], self.precisions[bumps])

    def _table(self, inputs: tuple[int, ...]) -> tuple[Array, Array]:
        """Where each product finds its two values, and each exponent's weights on (x, x², 1)."""
        if inputs not in self._tables:
            slot = np.full(self.centres.shape[1] + 1, ONE)
            slot[list(inputs)] = np.arange(len(inputs))
            centres, precisions = self.centres[:, list(inputs)], self.precisions[:, list(inputs)]
            constant = -0.5 * (precisions * centres**2).sum(axis=1)
            exponents = np.column_stack([precisions * centres, -0.5 * precisions, constant])
            self._tables[inputs] = slot[self.pairs], exponents.astype(np.float32)
        return self._tables[inputs]


@dataclass(frozen=True)
class _Group:
    """Some features (by `index`) that are evaluated together, with their weights (k, d, m)."""

    index: Array
    weights: Array


class WeightedSum:
    """sum_m weights[k, d, m] * feature_m(inputs[c, k, d]), in which any axis may have length 1.

    Each context has matrix products of its own, so its result does not depend on the batch.
    """

    def __init__(self, features: Features, weights: Array) -> None:
        self.features = features
        self.inputs = features.inputs
        self.weights = weights.astype(np.float32)
        self._plans: dict[tuple[int, ...], tuple[dict[int, _Group], _Group, Features]] = {}

    def __call__(self, inputs: Sequence[Array]) -> Array:
        if not self.inputs:
            return np.asarray(self.weights.sum(axis=2)[None])
        noisy = tuple(i for i in self.inputs if inputs[i].shape[2] > 1)
        steady = tuple(i for i in self.inputs if i not in noisy)
        linear, rest, features = self._plan(noisy)
        table = self.features.factor(steady, stacked(inputs, steady)[..., 0].mT).mT
        by_draw = self.weights.shape[1] > 1
        total: Array = np.zeros((), dtype=np.float32)
        for i, group in linear.items():
            part = table[..., group.index]
            part = (
                part @ group.weights[0].T
                if by_draw
                else (part[..., None, :] @ group.weights.mT)[..., 0]
            )
            total = total + (part if i == ONE else part * inputs[i])
        if not len(features):
            return total
        table, varying = table[..., rest.index], features.factor(noisy, stacked(inputs, noisy))
        if by_draw:
            varying *= rest.weights[0].T
        else:
            table = table * rest.weights[:, 0]
        if varying.shape[1] == 1:
            return np.asarray(total + table @ varying[:, 0])
        return np.asarray(total + (table[..., None, :] @ varying)[..., 0, :])

    def _plan(self, noisy: tuple[int, ...]) -> tuple[dict[int, _Group], _Group, Features]:
        """Features whose noisy factor is just 1, or just one input, are summed before that factor
        is applied. Only the rest are ever formed for every draw."""
        if noisy not in self._plans:
            features = self.features
            masks = {ONE: ~features.touching(noisy)}
            is_linear = np.isin(features.pairs, noisy).sum(axis=1) == 1
            for i in noisy:
                mask = is_linear & (features.pairs == i).any(axis=1)
                if mask.sum() > 4:
                    masks[i] = np.pad(mask, (0, len(features.centres)))
            rest = ~np.any(list(masks.values()), axis=0)
            linear = {i: self._group(mask) for i, mask in masks.items()}
            self._plans[noisy] = linear, self._group(rest), features.select(rest)
        return self._plans[noisy]

    def _group(self, mask: Array) -> _Group:
        # Stored feature by feature, which is how the products read them.
        return _Group(np.flatnonzero(mask), self.weights.mT[:, mask].copy().mT)


def stacked(inputs: Sequence[Array], which: tuple[int, ...]) -> Array:
    """Some inputs, broadcast against each other, as one array (c, k, len(which), d)."""
    c, k, d = np.broadcast_shapes((1, 1, 1), *(inputs[i].shape for i in which))
    result = np.empty((c, k, len(which), d), dtype=np.float32)
    for slot, i in enumerate(which):
        result[:, :, slot] = inputs[i]
    return result
