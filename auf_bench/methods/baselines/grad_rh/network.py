"""A network with one hidden ReLU layer, its hand-written gradients, and its training."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array
from auf_bench.numerics.batching import blocks

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8  # the defaults of Adam (Kingma and Ba, 2015)

# From outputs and targets (n, ...) to the summed loss and its gradient in the outputs.
Likelihood = Callable[[Array, Array], tuple[float, Array]]

_TRAINING_SHARE = 0.7  # as in the authors' code
_HIDDEN_AT_ONCE = 1 << 16


class Adam:
    """point -= rate m / (√v + ε) in place, for the gradient's bias-corrected moments m and v."""

    def __init__(self, point: Array, rate: float) -> None:
        self.point, self.rate = point, rate
        self._mean, self._square = np.zeros_like(point), np.zeros_like(point)
        self._steps = 0

    def step(self, gradient: Array) -> None:
        self._steps += 1
        self._mean += (1 - _BETA1) * (gradient - self._mean)
        self._square += (1 - _BETA2) * (gradient * gradient - self._square)
        size = np.sqrt(self._square / (1 - _BETA2**self._steps)) + _EPSILON
        self.point -= self.rate / (1 - _BETA1**self._steps) * self._mean / size


@dataclass(frozen=True)
class Training:
    """The size of a network and how it is trained. The defaults are those of the authors' code."""

    hidden: int = 256
    epochs: int = 1000
    patience: int = 20
    batch: int = 128
    rate: float = 1e-3


class Perceptron:
    """outputs = relu(inputs @ first + bias) @ second + offset, all views of `weights`."""

    def __init__(self, weights: Array, sizes: tuple[int, int, int]) -> None:
        inputs, hidden, outputs = self.sizes = sizes
        self.weights = weights
        edges = np.cumsum([inputs * hidden, hidden, hidden * outputs])
        first, self.bias, second, self.offset = np.split(weights, edges)
        self.first, self.second = first.reshape(inputs, hidden), second.reshape(hidden, outputs)

    @classmethod
    def random(cls, sizes: tuple[int, int, int], rng: np.random.Generator) -> "Perceptron":
        """Weights and biases uniform on ±1/sqrt(fan-in)."""
        inputs, hidden, outputs = sizes
        fan_in = np.repeat([inputs, hidden], [(inputs + 1) * hidden, (hidden + 1) * outputs])
        return cls((rng.uniform(-1, 1, len(fan_in)) / np.sqrt(fan_in)).astype(np.float32), sizes)

    def hidden(self, inputs: Array) -> Array:
        hidden: Array = np.dot(inputs, self.first)
        hidden += self.bias
        return _relu(hidden)

    def loss(self, inputs: Array, targets: Array, likelihood: Likelihood) -> float:
        """The mean loss."""
        total = 0.0
        for part in blocks(len(inputs), len(self.bias), _HIDDEN_AT_ONCE):
            outputs = self.hidden(inputs[part]) @ self.second + self.offset
            total += likelihood(outputs, targets[part])[0]
        return total / len(inputs)

    def gradient(self, inputs: Array, targets: Array, likelihood: Likelihood) -> Array:
        """The gradient of the mean loss, laid out like `weights`."""
        hidden = self.hidden(inputs)
        outer = likelihood(hidden @ self.second + self.offset, targets)[1] / len(inputs)
        inner = outer @ self.second.T
        inner *= hidden > 0
        parts = inputs.T @ inner, inner.sum(axis=0), hidden.T @ outer, outer.sum(axis=0)
        return np.concatenate([part.ravel() for part in parts])

    def evaluate(
        self, shared: Array, varying: Array, is_varying: Array, wanted: Array
    ) -> tuple[Array, Array]:
        """The outputs (C, D, outputs) and their slopes (C, D, outputs, wanted inputs).

        `shared` (C, 1, ·) holds the inputs that all draws of a context share, which cost only a
        bias, and `varying` (C, D, ·) the others. The two masks pick out inputs.
        """
        contexts, draws, _ = varying.shape
        _, width, n_outputs = self.sizes
        layer = np.empty((contexts, varying.shape[2] + 1, width), dtype=self.weights.dtype)
        layer[:, :-1] = self.first[is_varying]
        layer[:, -1:] = shared @ self.first[~is_varying] + self.bias
        inputs = np.concatenate([varying, np.ones((contexts, draws, 1), layer.dtype)], axis=2)
        paths = (self.second[:, :, None] * self.first[wanted].T[:, None]).reshape(width, -1)
        outputs = np.empty((contexts, draws, n_outputs), dtype=layer.dtype)
        slopes = np.empty((contexts, draws, paths.shape[1]), dtype=layer.dtype)
        for part in blocks(contexts, draws * width, _HIDDEN_AT_ONCE):
            hidden = inputs[part] @ layer[part]
            outputs[part] = _relu(hidden) @ self.second
            if wanted.any():
                slopes[part] = np.greater(hidden, 0, out=hidden) @ paths
        return outputs + self.offset, slopes.reshape(contexts, draws, n_outputs, wanted.sum())


def _relu(values: Array) -> Array:
    """In place. NumPy takes twice as long when the zero is a scalar."""
    return np.asarray(np.maximum(values, np.zeros(values.shape[-1], values.dtype), out=values))


def train(
    network: Perceptron,
    data: tuple[Array, Array],
    likelihood: Likelihood,
    schedule: Training,
    rng: np.random.Generator,
) -> Perceptron:
    """Adam on 70% of the (inputs, targets). Returns the weights that did best on the rest."""
    inputs, targets = data
    training, held = np.split(rng.permutation(len(inputs)), [int(_TRAINING_SHARE * len(inputs))])
    validation = inputs[held], targets[held]
    adam, best = Adam(network.weights, schedule.rate), network.weights.copy()
    lowest, best_epoch = np.inf, 0
    for epoch in range(schedule.epochs):
        rng.shuffle(training)
        for part in blocks(len(training), 1, schedule.batch):
            rows = training[part]
            adam.step(network.gradient(inputs[rows], targets[rows], likelihood))
        if (loss := network.loss(*validation, likelihood)) < lowest:
            lowest, best_epoch, best = loss, epoch, network.weights.copy()
        elif epoch - best_epoch >= schedule.patience:
            break
    return Perceptron(best, network.sizes)
