"""`cme-chain` under several graphs at once: their weighted mean, and errors that span them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.estimates import Estimates, Outlook
from auf_bench.methods.chain.network import Learner
from auf_bench.methods.chain.policy import ChainPolicy
from auf_bench.methods.chain.structure.graphs import plausible_graphs
from auf_bench.methods.chain.uncertainty import Errors
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.decisions import Z90
from auf_bench.problem.graph import Dag, Graph
from auf_bench.problem.objective import Means, Measure

_COVERED = 0.1  # a 90% interval has to reach the answer of any graph with this weight


@dataclass(frozen=True)
class GraphAverage(Estimates):
    """The inherited fields are those of the likeliest graph, which is the first of `parts`."""

    parts: tuple[Estimates, ...]
    weights: tuple[float, ...]

    def means(self, altered: tuple[str, ...], draws: int, known: Values, n: int) -> Means:
        found = [part.means(altered, draws, known, n) for part in self.parts]
        return Means(*map(self._averaged, zip(*found, strict=True)))

    def outlook(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Outlook:
        found = [part.outlook(contexts, actions) for part in self.parts]
        means = Means(*map(self._averaged, zip(*(own.means for own in found), strict=True)))
        errors = {measure: self._spanning(found, measure) for measure in self.stacks}
        return Outlook(means, errors, np.min([own.n_rows for own in found], axis=0))

    def _averaged(self, values: Sequence[Array]) -> Array:
        return np.asarray(sum(w * own for w, own in zip(self.weights, values, strict=True)))

    def _spanning(self, found: list[Outlook], measure: Measure) -> Errors:
        """The graphs' own errors, which are drawn alike, and each graph as one more expert."""
        parts = zip(*(own.errors[measure].parts for own in found), strict=True)
        errors = Errors(*map(self._averaged, parts))
        values = [getattr(own.means, measure) for own in found]
        reach = np.sqrt(np.minimum(np.divide(self.weights, _COVERED), 1)) / Z90
        apart = (values - self._averaged(values)).T * reach
        return replace(errors, experts=np.hstack([errors.experts, apart]))


@dataclass(frozen=True)
class LearntPolicy(ChainPolicy):
    estimates: GraphAverage

    @property
    def learnt_graphs(self) -> list[tuple[Dag, float]]:
        tasks = (part.learner.history.task for part in self.estimates.parts)
        return [(t.graph.parents, w) for t, w in zip(tasks, self.estimates.weights, strict=True)]


def learn_graph(learner: Learner, fit: Callable[[Learner], Estimates]) -> LearntPolicy:
    """`fit` under each plausible graph. A mechanism that two of them share is fitted once."""
    history = learner.history
    graphs = plausible_graphs(history, rng_for(learner.seed, "graph"))
    tasks = [replace(history.task, graph=Graph(graph.parents)) for graph in graphs]
    parts = tuple(
        fit(replace(learner, history=replace(history, task=task), _networks={})) for task in tasks
    )
    first, weights = parts[0], tuple(graph.weight for graph in graphs)
    return LearntPolicy(GraphAverage(first.learner, first.stacks, first.caution, parts, weights))
