"""Grad-Rh's generators: a network for each variable, and the gradient back through the graph.

Values are float32 features (contexts, draws, width), with length 1 along what they share. Each
variable's noise is (draws,) standard normal.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.special import log_softmax, ndtr, softmax

from auf_bench.arrays import Array, Values
from auf_bench.methods.baselines.grad_rh.network import Perceptron, Training, train
from auf_bench.models.design import Design
from auf_bench.numerics.batching import blocks
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.graph import ancestors

_LOG_SCALE_LIMIT = 5.0  # our bound on |ln σ|, so that the likelihood stays finite


class Gaussian:
    """v = f1 + exp(5 tanh(f2 / 5)) z."""

    def likelihood(self, outputs: Array, targets: Array) -> tuple[float, Array]:
        squashed = np.tanh(outputs[:, 1] / _LOG_SCALE_LIMIT)
        precision = np.exp(-_LOG_SCALE_LIMIT * squashed)
        z = (targets - outputs[:, 0]) * precision
        gradient = np.column_stack([-z * precision, (1 - z * z) * (1 - squashed * squashed)])
        return float((z * z / 2 + _LOG_SCALE_LIMIT * squashed).sum()), gradient

    def draw(self, outputs: Array, slopes: Array, noise: Array) -> tuple[Array, Array]:
        squashed = np.tanh(outputs[..., 1:] / _LOG_SCALE_LIMIT)
        spread = np.exp(_LOG_SCALE_LIMIT * squashed) * noise[:, None]
        rate = (spread * (1 - squashed * squashed))[..., None]
        return outputs[..., :1] + spread, slopes[:, :, :1] + rate * slopes[:, :, 1:]


@dataclass(frozen=True)
class Softmax:
    """A category. A draw is one level, and it passes on the slopes of the probabilities."""

    features: Array  # of each level

    def likelihood(self, outputs: Array, targets: Array) -> tuple[float, Array]:
        logs = log_softmax(outputs, axis=1)
        observed = np.arange(len(targets)), targets.astype(int)
        gradient = np.exp(logs)
        gradient[observed] -= 1
        return -float(logs[observed].sum()), gradient

    def draw(self, outputs: Array, slopes: Array, noise: Array) -> tuple[Array, Array]:
        chances = softmax(outputs, axis=-1)
        level = (chances.cumsum(axis=-1)[..., :-1] < ndtr(noise)[:, None]).sum(axis=-1)
        mean = (chances[..., None] * slopes).sum(axis=2, keepdims=True)
        return self.features[level], chances[..., None] * (slopes - mean)


@dataclass(frozen=True)
class NetworkMechanism:
    """A variable given its parents, which have these `widths`."""

    widths: dict[str, int]
    network: Perceptron
    head: Gaussian | Softmax

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(self.widths)

    def __call__(self, values: Values, noise: Array, /) -> Array:
        return self.with_slopes(values, noise, ())[0]

    def with_slopes(
        self, values: Values, noise: Array, moving: Collection[str]
    ) -> tuple[Array, dict[str, Array]]:
        """The values, and their slopes (C, D, width, parent's width) in each moving parent."""
        contexts, draws, _ = np.max([values[name].shape for name in self.widths], axis=0)
        varying = [name for name in self.widths if values[name].shape[1] > 1]
        shared = [name for name in self.widths if name not in varying]
        wanted = [name for name in self.widths if name in moving]
        outputs, slopes = self.network.evaluate(
            self._joined(values, shared, (contexts, 1)),
            self._joined(values, varying, (contexts, draws)),
            self._mask(varying),
            self._mask(wanted),
        )
        drawn, slopes = self.head.draw(outputs, slopes, noise)
        edges = np.cumsum([self.widths[name] for name in wanted], dtype=int)
        return drawn, dict(zip(wanted, np.split(slopes, edges, axis=-1), strict=False))

    def _mask(self, names: list[str]) -> Array:
        return np.repeat([name in names for name in self.widths], list(self.widths.values()))

    def _joined(self, values: Values, names: list[str], shape: tuple[int, int]) -> Array:
        parts = [np.broadcast_to(values[name], (*shape, self.widths[name])) for name in names]
        return np.concatenate([np.empty((*shape, 0), self.network.weights.dtype), *parts], axis=2)


@dataclass(frozen=True)
class Resampled:
    """A variable without parents: the noise picks one of its observed values by rank."""

    design: Design
    name: str
    ranked: Array
    parents: tuple[str, ...] = ()

    def __call__(self, values: Values, noise: Array, /) -> Array:
        ranks = (ndtr(noise.astype(float)) * len(self.ranked)).astype(int)
        picked = self.ranked[np.minimum(ranks, len(self.ranked) - 1)]
        return self.design.features(self.name, picked)[None].astype(np.float32)


@dataclass(frozen=True)
class Generator:
    """Trains each mechanism once, when it is first needed, on a seed of its own."""

    design: Design
    schedule: Training
    seed: int
    _fitted: dict[tuple[str, ...], NetworkMechanism | Resampled] = field(default_factory=dict)

    def mechanisms(self, altered: tuple[str, ...]) -> dict[str, NetworkMechanism | Resampled]:
        """What has to be simulated to get the outcomes, parents first."""
        task, table = self.design.task, self.design.table
        varied = {name for name, values in table.items() if values.min() < values.max()}
        dag = {
            name: tuple(p for p in parents if {name, p} <= varied)
            for name, parents in task.dag(altered).items()
        }
        given, found = {*task.context, *altered}, {}
        wanted = (ancestors(dag, task.outcomes, given) | set(task.outcomes)) - given
        for name in (name for name in dag if name in wanted):
            if (key := (name, *dag[name])) not in self._fitted:
                self._fitted[key] = self._fit(name, dag[name])
            found[name] = self._fitted[key]
        return found

    def _fit(self, name: str, parents: tuple[str, ...]) -> NetworkMechanism | Resampled:
        design, targets = self.design, self.design.table[name]
        if not parents:
            return Resampled(design, name, np.sort(targets))
        head: Gaussian | Softmax
        if name in design.shares:
            n_outputs = design.width(name)
            head = Softmax(design.features(name, np.arange(n_outputs)).astype(np.float32))
        else:
            n_outputs, head, targets = 2, Gaussian(), design.features(name, targets)[:, 0]
        widths = {parent: design.width(parent) for parent in parents}
        inputs = np.empty((design.n_rows, sum(widths.values())), dtype=np.float32)
        for rows in blocks(*inputs.shape):
            inputs[rows] = design.stacked(parents, rows)
        rng = rng_for(self.seed, *map(design.task.variables.index, (name, *parents)))
        network = Perceptron.random((inputs.shape[1], self.schedule.hidden, n_outputs), rng)
        data = inputs, targets.astype(np.float32)
        trained = train(network, data, head.likelihood, self.schedule, rng)
        return NetworkMechanism(widths, trained, head)


def differentiate(
    mechanisms: Mapping[str, NetworkMechanism], known: Values, noise: Values, free: Collection[str]
) -> tuple[dict[str, Array], Callable[[Values], dict[str, Array]]]:
    """Simulate the descendants of `free`. Also returns the way back from gradients in any values
    to each draw's gradients in `free`, which leaves out a variable that has no effect.
    """
    values, tape, moving = dict(known), {}, {*free, *mechanisms}
    for name, mechanism in mechanisms.items():
        values[name], tape[name] = mechanism.with_slopes(values, noise[name], moving)

    def back(seeds: Values) -> dict[str, Array]:
        gradients = dict(seeds)
        for name in reversed(tape):
            for parent, slopes in tape[name].items():
                passed = (gradients[name][..., None] * slopes).sum(axis=2)
                gradients[parent] = gradients.get(parent, 0) + passed
        return {name: gradients[name] for name in free if name in gradients}

    return values, back
