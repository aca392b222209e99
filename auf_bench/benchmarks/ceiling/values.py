"""The value of playing on from a stage, fitted to states in which it was worked out."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeRegressor

from auf_bench.arrays import Array

_LAYERS, _ITERATIONS = (32, 32), 400
_REPEATS = 2  # with no state met only once, the Good-Turing estimate of the unmet ones is 0


@dataclass(frozen=True)
class FittedValue:
    """A table where the states are few enough to have all been met, and otherwise a network."""

    levels: list[Array | None]  # of each feature that is text
    predict: Callable[[Array], Array]
    is_table: bool

    @classmethod
    def fit(cls, state: Sequence[Array], value: Array, rng: np.random.Generator) -> "FittedValue":
        levels = [None if part.dtype.kind in "fb" else np.unique(part) for part in state]
        features = _features(state, levels, value.shape)
        if np.unique(features, axis=0, return_counts=True)[1].min() >= _REPEATS:
            return cls(
                levels, DecisionTreeRegressor(random_state=0).fit(features, value).predict, True
            )
        return cls(levels, _network(features, value, rng), False)

    def __call__(self, state: Sequence[Array]) -> Array:
        shape = np.broadcast_shapes((1, 1, 1), *(part.shape for part in state))
        return self.predict(_features(state, self.levels, shape)).reshape(shape)


def _features(state: Sequence[Array], levels: list[Array | None], shape: tuple[int, ...]) -> Array:
    columns = [np.zeros(())]
    for part, own in zip(state, levels, strict=True):
        columns += [part] if own is None else [part == level for level in own]
    features = np.empty((len(columns), *shape), np.float32)
    for row, column in zip(features, columns, strict=True):
        row[...] = column
    return np.nan_to_num(features.reshape(len(columns), -1).T, copy=False)


def _network(features: Array, value: Array, rng: np.random.Generator) -> Callable[[Array], Array]:
    """Inputs and values are held to the range that was met, as beyond it nothing is known."""
    centre, spread = features.mean(axis=0), features.std(axis=0)
    spread, size = np.where(spread > 0, spread, 1), value.std() or 1.0
    seed = int(rng.integers(2**31))
    model = MLPRegressor(
        hidden_layer_sizes=_LAYERS,
        activation="tanh",
        solver="lbfgs",
        alpha=0.01,
        max_iter=_ITERATIONS,
        tol=1e-7,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit((features - centre) / spread, ((value - value.mean()) / size).astype(np.float32))
    layers = [
        (w.astype(np.float32), b.astype(np.float32))
        for w, b in zip(model.coefs_, model.intercepts_, strict=True)
    ]
    box, ends = (features.min(axis=0), features.max(axis=0)), (value.min(), value.max())

    def predict(points: Array) -> Array:
        hidden = (points.clip(*box) - centre) / spread
        for weights, bias in layers[:-1]:
            hidden = np.tanh(hidden @ weights + bias)
        found = (hidden @ layers[-1][0] + layers[-1][1])[:, 0]
        return np.asarray((value.mean() + size * found.astype(float)).clip(*ends))

    return predict
