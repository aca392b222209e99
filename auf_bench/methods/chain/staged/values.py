"""A value function: what a state leads to, as a regression on states that were worked out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from auf_bench.arrays import Array

# An array of prospects is (n, 1 + FUNCTIONS, 3). Its last axis is that of `Means`: the chance, the
# quantity and the cost from here on. First come their estimates, and then how far they lie from
# those under each of FUNCTIONS draws of the mechanisms from their posterior.
FUNCTIONS = 32

_WIDTHS = (32, 16)
_ITERATIONS = 300
_DECAY = 2e-3  # on the squared weights, beside the summed loss: keeps it smooth between states
_RIDGE = 1e-5
_FARTHEST = 8.0  # in standard deviations of the states, beyond which an input is cut off

Layers = list[tuple[Array, Array]]


@dataclass(frozen=True)
class ValueFunction:
    """A perceptron with tanh units. The chance is the logistic of its first output.

    The deviations are linear in its hidden units, by `heads` (3, FUNCTIONS, units + 1). Those of
    the chance p are in units of √(p (1 - p)), so that they vanish where p is certain.
    """

    centre: Array
    scale: Array
    layers: Layers
    offsets: Array  # of the three outputs, as are `spreads`, which are 0 for a constant
    spreads: Array
    heads: Array

    @classmethod
    def fit(
        cls, columns: Sequence[Array], prospects: Array, rng: np.random.Generator
    ) -> "ValueFunction":
        """To states whose features are `columns`, each (n, 1, 1)."""
        points = np.hstack([np.zeros((len(prospects), 1)), *(c[:, 0] for c in columns)])
        centre, scale = points.mean(axis=0), points.std(axis=0)
        scale[scale <= 1e-12 * np.abs(centre)] = np.inf
        inputs, copies, counts = np.unique(
            ((points - centre) / scale).clip(-_FARTHEST, _FARTHEST).astype(np.float32),
            axis=0,
            return_inverse=True,
            return_counts=True,
        )
        targets = np.zeros((len(inputs), *prospects.shape[1:]))
        np.add.at(targets, copies.ravel(), prospects / counts[copies.ravel(), None, None])
        offsets, spreads = targets[:, 0].mean(axis=0), targets[:, 0].std(axis=0)
        if spreads[0]:
            offsets[0], spreads[0] = 0, 1
        scaled = (targets[:, 0] - offsets) / np.where(spreads, spreads, 1)
        layers = _trained(inputs.T, scaled.T, counts, spreads > 0, rng)
        units, outputs = _forward(layers, inputs.T)
        design, heads = np.vstack([*units, np.ones(len(inputs))]).astype(float), []
        for part, size in enumerate((_size(expit(outputs[0])), 1.0, 1.0)):
            weighted = design * size * counts
            gram = weighted @ (design * size).T + _RIDGE * counts.sum() * np.eye(len(design))
            heads.append(np.linalg.solve(gram, weighted @ targets[:, 1:, part]).T)
        return cls(centre[1:], scale[1:], layers, offsets, spreads, np.array(heads, np.float32))

    def __call__(self, columns: Sequence[Array], by_function: bool = False) -> list[Array]:
        """The three means at states whose features broadcast to (n, K, draws).

        With `by_function` the second axis is that of the posterior's draws, and each has its own.
        """
        least = (1, FUNCTIONS if by_function else 1, 1)
        shape = n, k, draws = np.broadcast_shapes(least, *(column.shape for column in columns))
        inputs = np.zeros((n, len(columns) + 1, k, draws), dtype=np.float32)
        for i, column in enumerate(columns):
            inputs[:, i + 1] = ((column - self.centre[i]) / self.scale[i]).clip(
                -_FARTHEST, _FARTHEST
            )
        # Each episode has matrix products of its own, so its result does not depend on the batch.
        units, outputs = _forward(self.layers, inputs.reshape(n, -1, k * draws))
        means = [np.full((1, 1, 1), offset) for offset in self.offsets]
        for part in np.flatnonzero(self.spreads):
            output = outputs[:, part].reshape(shape).astype(float)
            means[part] = means[part] + self.spreads[part] * output if part else expit(output)
        for part in np.flatnonzero(self.heads.any(axis=(1, 2))) if by_function else ():
            heads = np.split(self.heads[part], np.cumsum(_WIDTHS), axis=1)
            deviation = heads[-1] + sum(
                np.einsum("nukd,ku->nkd", layer.reshape(n, -1, k, draws), head)
                for layer, head in zip(units, heads, strict=False)
            )
            means[part] = means[part] + deviation * (1.0 if part else _size(means[0]))
        return means


def _size(chance: Array) -> Array:
    return np.asarray(np.sqrt(np.maximum(chance * (1 - chance), 0)))


def _forward(layers: Layers, inputs: Array) -> tuple[list[Array], Array]:
    """Each hidden layer's units, and the outputs, for inputs (..., features, points)."""
    units = [inputs]
    for weights, bias in layers[:-1]:
        units.append(sums := weights @ units[-1])
        sums += bias
        np.tanh(sums, out=sums)
    return units[1:], layers[-1][0] @ units[-1] + layers[-1][1]


def _trained(
    inputs: Array, targets: Array, counts: Array, is_varying: Array, rng: np.random.Generator
) -> Layers:
    """By L-BFGS, on the cross-entropy of the first output and the squared errors of the others."""
    sizes = [len(inputs), *_WIDTHS, len(targets)]
    shapes = [(after, before + 1) for before, after in pairwise(sizes)]
    edges = np.cumsum([rows * columns for rows, columns in shapes])[:-1]
    inputs, targets = np.ascontiguousarray(inputs), targets.astype(np.float32, order="C")
    shares = (is_varying[:, None] * counts / counts.sum()).astype(np.float32)
    decay = _DECAY / counts.sum()

    def layers_of(flat: Array) -> Layers:
        parts = map(np.reshape, np.split(flat.astype(np.float32), edges), shapes)
        return [(part[:, :-1].copy(), part[:, -1:].copy()) for part in parts]

    def loss(flat: Array) -> tuple[float, Array]:
        layers = layers_of(flat)
        units, outputs = _forward(layers, inputs)
        errors = outputs - targets
        losses, logits = errors**2 / 2, outputs[0]
        losses[0] = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - targets[0] * logits
        errors[0] = (1 + np.tanh(logits / 2)) / 2 - targets[0]
        slope, slopes = errors * shares, list[Array]()
        for (weights, _), below in zip(layers[::-1], [inputs, *units][::-1], strict=True):
            slopes.insert(0, np.column_stack([slope @ below.T, slope.sum(axis=1)]).ravel())
            if below is not inputs:
                slope = (weights.T @ slope) * (1 - below * below)
        total = float((losses * shares).sum(dtype=float)) + decay * (flat @ flat) / 2
        return total, np.concatenate(slopes) + decay * flat

    start = np.concatenate([rng.standard_normal(r * c) / np.sqrt(c) for r, c in shapes])
    options = {"maxiter": _ITERATIONS, "ftol": 0.0, "gtol": 1e-7}
    return layers_of(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
