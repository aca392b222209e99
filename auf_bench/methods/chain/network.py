"""The conditionals that one set of altered actions needs, fitted once and shared between sets."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from auf_bench.arrays import Array
from auf_bench.methods.chain.conditionals.body import NoiseModel
from auf_bench.methods.chain.conditionals.conditional import Conditional, Residual, Sampler
from auf_bench.methods.chain.conditionals.fitting import Form
from auf_bench.methods.chain.conditionals.sample import Sample
from auf_bench.methods.chain.history import History
from auf_bench.methods.chain.propensity import Propensity, propensities
from auf_bench.methods.chain.regression.inputs import Input
from auf_bench.methods.chain.regression.model import Style
from auf_bench.methods.chain.simulation import Network, residual_name
from auf_bench.numerics.batching import blocks
from auf_bench.problem.graph import Dag, ancestors, descendants

_FEWEST_ROWS = 10
_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Learner:
    """Fits conditionals on demand, and remembers them.

    `deciders` are the context, the actions and their causes, as far as they bear on the outcomes
    directly. Given those, the history is as good as a trial.
    """

    history: History
    style: Style
    noise: NoiseModel
    shared_noise: bool
    seed: int
    _fitted: dict[object, Conditional] = field(default_factory=dict)
    _forms: dict[object, Form] = field(default_factory=dict, compare=False)
    _networks: dict[object, Network] = field(default_factory=dict)
    _propensities: dict[object, dict[str, Propensity]] = field(default_factory=dict)
    _columns: dict[str, Array] = field(default_factory=dict)

    @cached_property
    def before(self) -> set[str]:
        """The context, the actions and all their causes."""
        task = self.history.task
        return {*task.context, *task.actions, *ancestors(self._dag(()), task.actions)}

    @cached_property
    def deciders(self) -> tuple[str, ...]:
        names = self.history.task.objective.names
        reached = (ancestors(self._dag(()), names, self.before) | set(names)) & self.before
        return tuple(name for name in self.history.order if name in reached)

    def network(self, given: Collection[str], without: int | None = None) -> Network:
        """What leads from the context and `given` to the outcomes.

        What follows the actions is learnt `without` the rows of that fold.
        """
        if (key := (frozenset(given), without)) not in self._networks:
            if without is not None:
                self.network(given)
            self._networks[key] = self._network(given, without)
        return self._networks[key]

    def _dag(self, given: Collection[str]) -> Dag:
        task, order = self.history.task, self.history.order
        altered = [name for name in order if name in task.actions and name in given]
        return task.dag(altered, sorted(order, key=lambda name: name not in task.actions))

    def _network(self, given: Collection[str], without: int | None) -> Network:
        task = self.history.task
        targets = {*task.outcomes, *self.deciders, *task.objective.cost_names(task.charged(given))}
        return self.between(self._dag(given), task.context, targets, given, without)

    def between(
        self,
        dag: Dag,
        context: Collection[str],
        targets: set[str],
        given: Collection[str] = (),
        without: int | None = None,
    ) -> Network:
        """What leads from `context` and `given` to `targets`, in the order of `dag`."""
        history, task, known = self.history, self.history.task, {*context, *given}
        wanted = (ancestors(dag, targets, known) | targets) - known
        table, conditionals = dict(history.table), dict[str, Conditional]()
        derived, keys = dict[str, Propensity](), dict[str, object]()
        traded = task.objective.traded & task.actions.keys()
        for name in (name for name in dag if name in wanted):
            parents = [n for n in history.order if n in dag[name]]
            extras = self._extras(name, dag, context, conditionals, table)
            own = {} if name in task.actions else self._propensities_for(parents)
            inputs = [
                Input(n, history.levels(n), is_action=n in task.actions, is_traded=n in traded)
                for n in parents
            ]
            inputs += [
                Input(n, history.levels(n) if n in history.table else None, True)
                for n in dict.fromkeys(extras)
                if n not in parents
            ]
            inputs += [Input(n, optional=True, is_propensity=True) for n in own]
            # A residual's name says too little: it also depends on what its outcome was given.
            sources = [key for n, key in keys.items() if residual_name(n) in extras]
            fold = None if name in self.before else without
            keys[name] = key = (name, fold, *inputs, *sources)
            if key not in self._fitted:
                self._fitted[key] = self._fit(name, inputs, table | self._columns, fold)
            conditionals[name], derived = self._fitted[key], derived | own
        return Network(history, conditionals, derived, self.seed)

    def _propensities_for(self, parents: list[str]) -> dict[str, Propensity]:
        actions = [name for name in parents if name in self.history.task.actions]
        causes = tuple(name for name in parents if name not in actions and name in self.before)
        found: dict[str, Propensity] = {}
        for action in actions if causes and self.style.nonlinear else ():
            if (key := (action, causes)) not in self._propensities:
                self._propensities[key] = fitted = propensities(self.history, *key, self.style)
                self._columns.update({n: p.column(self.history) for n, p in fitted.items()})
            found |= self._propensities[key]
        return found

    def _extras(
        self,
        name: str,
        dag: Dag,
        context: Collection[str],
        earlier: dict[str, Conditional],
        table: dict[str, Array],
    ) -> list[str]:
        """Inputs beyond the graph that cannot do harm, and are used if the data call for them.

        Whatever comes before all actions may go together, whatever the graph says. And an
        outcome may share noise with an earlier one, or anything with a reading between stages,
        whose other causes then tell what it says.
        """
        task, extras = self.history.task, list[str]()
        after = descendants(dag, task.actions) | set(task.actions)
        if name not in after:
            before = {*context, *earlier} - after
            extras += [other for other in self.history.order if other in before]
        readings = {n for stage in task.later for n in stage.see} if self.shared_noise else set()
        for reading in (other for other in earlier if other in readings):
            extras += [*dag[reading], reading]
        if name in task.outcomes and self.shared_noise:
            for other in (other for other in earlier if other in task.outcomes):
                if earlier[other].atoms:
                    extras += [*(n for n in earlier[other].parents if n in table), other]
                else:
                    extras.append(key := residual_name(other))
                    if key not in table:
                        table[key] = _residuals(other, earlier[other], table | self._columns)
        return extras

    def _fit(
        self, name: str, inputs: list[Input], table: dict[str, Array], without: int | None
    ) -> Conditional:
        """A long history's form is chosen once, without the one fold that is tested, since a pilot
        leaves rows out anyway. In a short one, each fold's is chosen afresh."""
        data, key = self.history.data, (name, *inputs)
        # An imputed outcome would only echo the imputation, which is the cruder model.
        usable = np.flatnonzero(data.has({name} & set(self.history.task.outcomes)))
        rows = usable[data.folds[usable] != without]
        if len(rows) < _FEWEST_ROWS:  # one time or group holds nearly all that was recorded
            rows = usable
        if without is not None and key not in self._forms:  # a saved model leaves the forms out
            self._fit(name, inputs, table, None)
        is_shared, whole = data.tested == 1, self._forms.get(key)
        if is_shared and whole and without is not None:
            return replace(whole, sample=replace(whole.sample, table=table)).fitted(rows)
        chosen_on = (
            usable[data.folds[usable] > 0] if is_shared and name not in self.before else rows
        )
        sample = Sample(tuple(inputs), table, table[name], self.history.sampling, chosen_on)
        like = None if without is None else whole
        is_category = self.history.levels(name) is not None
        # An action that every plan sets is simulated only to tell what past practice achieves.
        is_always_set = all(name in altered for altered in self.history.task.allowed_sets)
        style = replace(self.style, flexible=frozenset()) if is_always_set else self.style
        form = Form.choose(sample, usable, is_category, style, self.noise, like)
        if without is None:
            self._forms[key] = form
        return form.fitted(rows)


def _residuals(name: str, conditional: Conditional, table: dict[str, Array]) -> Array:
    mechanism = Residual(name, Sampler(conditional, (1, 1), np.random.default_rng(0)))
    parts = (
        mechanism({n: table[n][None, None, part] for n in mechanism.parents}, np.empty(0)).ravel()
        for part in blocks(len(table[name]), 1, _BLOCK_ROWS)
    )
    return np.concatenate(list(parts))
