"""A value function: what a state leads to, as a regression on states that were worked out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from auf_bench.arrays import Array

FUNCTIONS = 32  # draws of the mechanisms from their posterior

_WIDTHS = (32, 16)
_ITERATIONS = 250
_DECAY = 0.03  # on the squared weights, beside the summed loss: keeps it smooth between states
_RIDGE = 1e-4  # for each state, beside units of size 1
_OVERHANG = 0.1  # of the states' range, within which the trend at its end still holds
_FARTHEST = 8.0  # in standard deviations of the states, beyond which an input is cut off

Layers = list[tuple[Array, Array]]


@dataclass(frozen=True)
class ValueFunction:
    """A perceptron with tanh units. The chance is the logistic of its first output, times the
    highest chance that it was fitted to: no state promises more than the best that was worked out.

    The deviations are linear in its hidden units, by `heads` (3, FUNCTIONS, units + 1). Those of
    the chance p are in units of √(p (1 - p)), so that they vanish where p is certain.
    """

    centre: Array
    scale: Array
    ends: Array  # (2, features): the range of the states that it was fitted to
    layers: Layers
    offsets: Array  # of the three outputs, as are `spreads`, which are 0 for a constant
    spreads: Array
    heads: Array | None = None

    @classmethod
    def fit(
        cls,
        points: Array,
        means: Array,
        counts: Array,
        start: "ValueFunction | np.random.Generator",
    ) -> "ValueFunction":
        """To states with the features `points` (n, d), which lead to `means` (n, 3)."""
        centre, scale = points.mean(axis=0), points.std(axis=0)
        scale[np.ptp(points, axis=0) == 0] = np.inf
        if isinstance(start, ValueFunction):
            centre, scale, layers = start.centre, start.scale, start.layers
        else:
            sizes = pairwise([len(centre), *_WIDTHS, means.shape[1]])
            drawn = (start.standard_normal((b, a + 1)) / np.sqrt(a + 1) for a, b in sizes)
            layers = [(weights[:, :-1], weights[:, -1:]) for weights in drawn]
        offsets, spreads = means.mean(axis=0), means.std(axis=0) * (np.ptp(means, axis=0) > 0)
        if spreads[0]:
            offsets[0], spreads[0] = 0, means[:, 0].max()
        first = cls(
            centre,
            scale,
            np.array([points.min(axis=0), points.max(axis=0)]),
            layers,
            offsets,
            spreads,
        )
        inputs = first._inputs(points.T[:, None, None], (1, 1, len(points)))[0]
        targets = ((means - offsets) / np.where(spreads, spreads, 1)).T
        return replace(
            first, layers=_trained(layers, inputs, targets, (spreads > 0)[:, None] * counts)
        )

    def at(self, points: Array) -> Array:
        """(n, 3) at `points` (n, d)."""
        means = self(list(points.T[:, None, None]))
        return np.column_stack([np.broadcast_to(mean[0, 0], len(points)) for mean in means])

    def with_deviations(self, points: Array, deviations: Array) -> "ValueFunction":
        """By ridge regression on `deviations` (n, FUNCTIONS, 3)."""
        inputs = self._inputs(points.T[:, None, None], (1, 1, len(points)))[0]
        units, outputs = _forward(self.layers, inputs)
        design, heads = np.vstack([*units, np.ones(len(points))]), []
        for part, size in enumerate(
            (_size(self.offsets[0] + self.spreads[0] * expit(outputs[0])), 1.0, 1.0)
        ):
            sized = design * size
            gram = sized @ sized.T + _RIDGE * len(points) * np.eye(len(design))
            heads.append(np.linalg.solve(gram, sized @ deviations[..., part]).T)
        return replace(self, heads=np.array(heads, np.float32))

    def __call__(self, columns: Sequence[Array], by_function: bool = False) -> list[Array]:
        """The three means at states whose features broadcast to (n, K, draws).

        With `by_function` the second axis is that of the posterior's draws, and each has its own.
        """
        least = (1, FUNCTIONS if by_function else 1, 1)
        shape = n, k, draws = np.broadcast_shapes(least, *(column.shape for column in columns))
        # Each episode has matrix products of its own, so its result does not depend on the batch.
        units, outputs = _forward(self.layers, self._inputs(columns, shape))
        means = [np.full((1, 1, 1), offset) for offset in self.offsets]
        for part in np.flatnonzero(self.spreads):
            output = outputs[:, part].reshape(shape).astype(float)
            means[part] = means[part] + self.spreads[part] * (output if part else expit(output))
        if self.heads is None or not by_function:
            return means
        for part in np.flatnonzero(self.heads.any(axis=(1, 2))):
            heads = np.split(self.heads[part], np.cumsum(_WIDTHS), axis=1)
            deviation = heads[-1] + sum(
                np.einsum("nukd,ku->nkd", layer.reshape(n, -1, k, draws), head)
                for layer, head in zip(units, heads, strict=False)
            )
            means[part] = means[part] + deviation * (1.0 if part else _size(means[0]))
        return means

    def is_beyond(self, columns: Sequence[Array]) -> Array:
        """Whether states lie well outside the range of those that it was fitted to."""
        (low, high), found = self.ends, np.full((1, 1, 1), False)
        for column, middle, span in zip(columns, (low + high) / 2, high - low, strict=True):
            found = found | (np.abs(column - middle) > span * (0.5 + _OVERHANG))
        return found

    def _inputs(self, columns: Iterable[Array], shape: tuple[int, ...]) -> Array:
        """(n, features, K × draws), standardised."""
        inputs = np.empty((shape[0], len(self.centre), *shape[1:]), dtype=np.float32)
        for i, column in enumerate(columns):
            inputs[:, i] = ((column - self.centre[i]) / self.scale[i]).clip(-_FARTHEST, _FARTHEST)
        return inputs.reshape(shape[0], len(self.centre), shape[1] * shape[2])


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


def _trained(start: Layers, inputs: Array, targets: Array, counts: Array) -> Layers:
    """By L-BFGS, on the cross-entropy of the first output and the squared errors of the others.

    `targets` and their `counts` are (outputs, n).
    """
    joined = [np.hstack(layer) for layer in start]
    shapes, edges = [part.shape for part in joined], np.cumsum([part.size for part in joined])[:-1]
    targets, total = targets.astype(np.float32, order="C"), max(counts.sum(axis=1).max(), 1)
    shares, decay = (counts / total).astype(np.float32), _DECAY / total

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
        value = float((losses * shares).sum(dtype=float)) + decay * (flat @ flat) / 2
        return value, np.concatenate(slopes) + decay * flat

    flat = np.concatenate([part.ravel() for part in joined]).astype(float)
    options = {"maxiter": _ITERATIONS, "ftol": 0.0, "gtol": 1e-7}
    return layers_of(minimize(loss, flat, jac=True, method="L-BFGS-B", options=options).x)
