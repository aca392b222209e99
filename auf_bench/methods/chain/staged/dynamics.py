"""The fitted mechanisms of one round, and passes through them from whatever is known."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.conditionals.conditional import (
    NOISE_SIZE,
    Residual,
    Sampler,
    Window,
)
from auf_bench.methods.chain.history import History
from auf_bench.methods.chain.network import Learner
from auf_bench.methods.chain.propensity import Propensity
from auf_bench.methods.chain.simulation import Network, residual_name
from auf_bench.methods.chain.units import Decoder, decoded
from auf_bench.models.forward import Mechanism, needed
from auf_bench.numerics.seeds import rng_for
from auf_bench.numerics.sobol import centred_uniforms
from auf_bench.problem.graph import Dag, ancestors
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset

Layout = tuple[int, int]  # posterior draws along the (candidate, draw) axes; (1, 1) is the mean
Branch = tuple[dict[str, Array], Array]  # simulated values, and each draw's weight

_MOST_BRANCHES = 8  # combinations of discrete values that are taken in turn; the rest are drawn


def staged_history(task: Task, data: Dataset) -> History:
    """`prev(x)` is encoded as x is, so that a simulated x passes into the next round as it is."""
    history = History.of(task, data)
    columns = history.encoding.columns
    history = replace(
        history,
        encoding=replace(
            history.encoding, columns=columns | {lag: columns[x] for lag, x in task.lags.items()}
        ),
        widths=history.widths | {lag: history.widths.get(x, 0.0) for lag, x in task.lags.items()},
    )
    lags = {lag: values.ravel() for lag, values in history.known(data.frame, task.lags).items()}
    return replace(history, table=history.table | lags)


def _in_time_order(task: Task, order: Sequence[str]) -> Dag:
    """The graph with all that leads to a stage's readings ahead of that stage's actions.

    A mechanism may take inputs from any variable before it, which thus never lies in its future.
    """
    dag, due = task.dag((), order), dict[str, int]()
    for step, names in enumerate(names for s in task.stages for names in (s.see, s.actions)):
        due = dict.fromkeys([*names, *ancestors(dag, names)], step) | due
    return dict(sorted(dag.items(), key=lambda item: due.get(item[0], np.inf)))


@dataclass(frozen=True)
class _Derived:
    """A propensity as a mechanism without noise."""

    propensity: Propensity

    @property
    def parents(self) -> tuple[str, ...]:
        return self.propensity.parents

    def __call__(self, values: Values, noise: Array, /) -> Array:
        return self.propensity(values)


@dataclass(frozen=True)
class Pass:
    """Mechanisms in order, with their noise. Each value of those in `split` is taken in turn."""

    steps: Mapping[str, Mechanism]
    noise: Values
    split: Collection[str] = ()

    def branches(
        self,
        known: Values,
        weight: Array,
        window: Callable[[str, Values], Window | None] = lambda name, values: None,
    ) -> Iterator[Branch]:
        """A variable with a `window` is drawn inside it, and weighted by the chance of that."""
        values = dict(known)
        for place, (name, step) in enumerate(self.steps.items()):
            if not isinstance(step, Sampler):
                values[name] = step(values, weight)
                continue
            mixture, inside = step.given(values), window(name, values)
            mixture = mixture.within(inside) if inside else mixture
            if name in self.split:
                parts = mixture.parts(self.noise[name][0])
                rest = replace(self, steps=dict(list(self.steps.items())[place + 1 :]))
                for value, mass in zip(parts, mixture.masses, strict=True):
                    yield from rest.branches(values | {name: value}, weight * mass, window)
                return
            weight = weight * mixture.mass if inside else weight
            if name in self.noise:
                values[name] = mixture.draw(self.noise[name])
        yield values, weight

    def drawn(self, known: Values) -> dict[str, Array]:
        """The values of a pass that splits nothing."""
        return next(self.branches(known, np.ones(())))[0]


@dataclass(frozen=True)
class Dynamics:
    """Every variable that bears on the objective or is seen, given its parents.

    With `caution`, each draw of noise has its own draw of the mechanisms from their posterior.
    """

    network: Network
    caution: bool
    _steps: dict[Layout, dict[str, Mechanism]] = field(default_factory=dict, compare=False)
    _passes: dict[object, list[Pass]] = field(default_factory=dict, compare=False)

    @classmethod
    def fit(cls, learner: Learner, caution: bool) -> "Dynamics":
        history, task = learner.history, learner.history.task
        order = sorted(history.order, key=lambda name: name not in task.actions)
        # Later rounds' contexts have to be simulated, and that of a single round never is.
        roots = task.lags.keys() if task.rounds else task.context
        targets = {*task.objective.names, *task.seen(len(task.stages)), *task.actions}
        dag = _in_time_order(task, order)
        return cls(learner.between(dag, roots, targets | set(task.lags.values())), caution)

    @property
    def history(self) -> History:
        return self.network.history

    @property
    def task(self) -> Task:
        return self.history.task

    @cached_property
    def lags(self) -> dict[str, str]:
        return self.task.lags

    @cached_property
    def decoders(self) -> dict[str, Decoder]:
        return {name: self.history.decoder(name) for name in self.history.encoding.columns}

    def raw(self, values: Values, names: Iterable[str]) -> dict[str, Array]:
        return decoded(self.decoders, values, names)

    def steps(self, layout: Layout = (1, 1)) -> dict[str, Mechanism]:
        """The mechanisms in order, among them those of propensities and residuals."""
        if layout not in self._steps:
            network, steps = self.network, dict[str, Mechanism]()
            for name, conditional in network.conditionals.items():
                for item in (item for item in conditional.inputs if item.is_propensity):
                    steps.setdefault(item.name, _Derived(network.propensities[item.name]))
                rng = rng_for(network.seed, self.history.order.index(name))
                steps[name] = sampler = Sampler(conditional, layout, rng)
                if not conditional.atoms:
                    steps[residual_name(name)] = Residual(name, sampler)
            self._steps[layout] = steps
        return self._steps[layout]

    def route(self, targets: Iterable[str], known: Iterable[str]) -> tuple[str, ...]:
        """What has to be simulated, in order, to get from `known` to `targets`."""
        steps = self.steps()
        roots = {parent for step in steps.values() for parent in step.parents} - steps.keys()
        return tuple(needed(steps, targets, {*known, *roots}))

    def passes(
        self, routes: tuple[tuple[str, ...], ...], draws: int, layout: Layout, stream: int
    ) -> list[Pass]:
        """Consecutive passes, on one set of evenly spread noise for each `stream`.

        Its first dimension is left for the draws from a belief.
        """
        if (key := (routes, draws, layout, stream)) not in self._passes:
            steps, conditionals = self.steps(layout), self.network.conditionals
            noisy = [(i, n) for i, route in enumerate(routes) for n in route if n in conditionals]
            split, branches = set[tuple[int, str]](), 1
            for index, name in reversed(noisy):
                count = conditionals[name].parts
                if conditionals[name].gates and branches * count <= _MOST_BRANCHES:
                    split, branches = split | {(index, name)}, branches * count
            uniforms = self.uniforms(draws, 1 + NOISE_SIZE * len(noisy), stream)[1:]
            noise = {place: uniforms[i :: len(noisy)] for i, place in enumerate(noisy)}
            self._passes[key] = [
                Pass(
                    {name: steps[name] for name in route},
                    {name: values for (i, name), values in noise.items() if i == index},
                    {name for i, name in split if i == index},
                )
                for index, route in enumerate(routes)
            ]
        return self._passes[key]

    def uniforms(self, draws: int, dimensions: int, stream: int) -> Array:
        """(dimensions, draws), in the order in which the first dimension rises."""
        points = centred_uniforms(draws, dimensions, rng_for(self.network.seed, "noise", stream))
        return np.asarray(points[np.argsort(points[:, 0])].T)

    def sampled(
        self, targets: Iterable[str], known: Values, n: int, rng: np.random.Generator
    ) -> dict[str, Array]:
        """One random draw of `targets` in each of n episodes."""
        steps = {name: self.steps()[name] for name in self.route(targets, known)}
        return Pass(steps, {name: rng.random((NOISE_SIZE, n, 1, 1)) for name in steps}).drawn(known)
