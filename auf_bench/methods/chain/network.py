"""The conditionals that one set of altered actions needs, fitted once and shared between sets."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from auf_bench.arrays import Array
from auf_bench.methods.chain.conditionals.conditional import Conditional, Residual, Sampler
from auf_bench.methods.chain.conditionals.fitting import NoiseModel, Sample, fit_conditional
from auf_bench.methods.chain.history import History
from auf_bench.methods.chain.regression.inputs import Input
from auf_bench.methods.chain.regression.model import Style
from auf_bench.methods.chain.simulation import Network, residual_name
from auf_bench.numerics.batching import blocks
from auf_bench.problem.graph import Dag, ancestors, descendants

_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Learner:
    """Fits conditionals on demand, and remembers them."""

    history: History
    style: Style
    noise: NoiseModel
    shared_noise: bool
    _fitted: dict[object, Conditional] = field(default_factory=dict)

    def network(self, altered: Sequence[str], seed: int) -> Network:
        """What leads from the context and `altered` to the outcomes."""
        history, task = self.history, self.history.task
        dag = task.dag(altered, history.order)
        known = {*task.context, *altered}
        wanted = (ancestors(dag, task.outcomes, known) | set(task.outcomes)) - known
        table, conditionals = dict(history.table), dict[str, Conditional]()
        for name in (name for name in dag if name in wanted):
            extras = self._extras(name, dag, conditionals, table)
            inputs = [(n, False) for n in history.order if n in dag[name]]
            inputs += [(n, True) for n in dict.fromkeys(extras) if n not in dag[name]]
            # A residual's name says too little: it also depends on what its outcome was given.
            sources = [id(c) for n, c in conditionals.items() if residual_name(n) in extras]
            if (key := (name, *inputs, *sources)) not in self._fitted:
                self._fitted[key] = self._fit(name, inputs, table)
            conditionals[name] = self._fitted[key]
        return Network(history, conditionals, seed)

    def _extras(
        self, name: str, dag: Dag, earlier: dict[str, Conditional], table: dict[str, Array]
    ) -> list[str]:
        """Inputs beyond the graph that cannot do harm, and are used if the data call for them.

        Whatever comes before all actions may go together, whatever the graph says. And an
        outcome may share noise with an earlier one.
        """
        task, extras = self.history.task, list[str]()
        after = descendants(dag, task.actions) | set(task.actions)
        if name not in after:
            before = {*task.context, *earlier} - after
            extras += [other for other in self.history.order if other in before]
        if name in task.outcomes and self.shared_noise:
            for other in (other for other in earlier if other in task.outcomes):
                if earlier[other].atoms:
                    extras += [*earlier[other].parents, other]
                else:
                    extras.append(key := residual_name(other))
                    if key not in table:
                        table[key] = _residuals(other, earlier[other], table)
        return extras

    def _fit(
        self, name: str, inputs: list[tuple[str, bool]], table: dict[str, Array]
    ) -> Conditional:
        history = self.history
        items = tuple(
            Input(n, history.levels(n) if n in history.table else None, optional)
            for n, optional in inputs
        )
        sample = Sample(items, table, table[name])
        return fit_conditional(sample, history.levels(name) is not None, self.style, self.noise)


def _residuals(name: str, conditional: Conditional, table: dict[str, Array]) -> Array:
    mechanism = Residual(name, Sampler(conditional, (1, 1), np.random.default_rng(0)))
    parts = (
        mechanism({n: table[n][None, None, part] for n in mechanism.parents}, np.empty(0)).ravel()
        for part in blocks(len(table[name]), 1, _BLOCK_ROWS)
    )
    return np.concatenate(list(parts))
