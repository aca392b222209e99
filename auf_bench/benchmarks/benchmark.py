"""A benchmark: a task together with the true mechanisms, from which rows can be drawn."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.benchmarks.series import series, snapshots
from auf_bench.errors import InputError, KeyPath, unknown, within
from auf_bench.models.forward import Mechanism, forward
from auf_bench.problem.actions import Discrete, Interval
from auf_bench.problem.expressions import Expression, Texts
from auf_bench.problem.goal import Level
from auf_bench.problem.graph import ancestors, descendants
from auf_bench.problem.rounds import in_round
from auf_bench.problem.stages import check_causes
from auf_bench.problem.task import Task

_BLOCK_ROWS = 65_536
_TRIAL_ROWS = 256


class Equation(Mechanism, Protocol):
    """A true mechanism, in raw units with text as text. Its noise is (noise_size, ...) uniforms."""

    @property
    def noise_size(self) -> int: ...

    def texts(self, variables: Mapping[str, Texts]) -> Texts:
        """The texts that it can give (None for a number), given those of its parents."""
        ...


@dataclass(frozen=True)
class Benchmark:
    """`mechanisms` lists parents first, hidden variables included. With rounds they are those of
    one round, and a `prev(x)` has its value at the start.

    `digest` names all that results depend on. Random numbers derive from `stream`, which baselines
    and the values of `parameters` do not change. `draws` is the default for an experiment.
    """

    task: Task
    mechanisms: dict[str, Equation]
    texts: dict[str, Texts]
    digest: str
    description: str = ""
    stream: str = ""
    parameters: dict[str, float] = field(default_factory=dict)
    draws: int | None = None

    def __post_init__(self) -> None:
        self._check_context()
        if self.task.later:  # `mutual` may hide a true edge from the task's own check
            check_causes(self.task, {name: m.parents for name, m in self.mechanisms.items()})
        self._check_levels()
        self._check_formulas()
        self._check_trial(self.cases(_TRIAL_ROWS, np.random.default_rng(0)))

    @property
    def noise_size(self) -> int:
        return sum(mechanism.noise_size for mechanism in self.mechanisms.values())

    @property
    def hidden_confounders(self) -> tuple[str, ...]:
        """Hidden causes of an action that also reach an outcome by another path."""
        dag = {name: mechanism.parents for name, mechanism in self.mechanisms.items()}
        found = []
        for name in (name for name in dag if name not in self.task.variables):
            affected = descendants(dag, [name])
            if any(
                not affected.isdisjoint(altered)
                and name in ancestors(dag, self.task.outcomes, cut=altered)
                for stage in self.task.stages
                for altered in stage.alter
            ):
                found.append(name)
        return tuple(found)

    def split_noise(self, uniforms: Array) -> dict[str, Array]:
        """Share (noise_size, ...) uniform numbers out among the variables."""
        edges = np.cumsum([mechanism.noise_size for mechanism in self.mechanisms.values()])[:-1]
        return dict(zip(self.mechanisms, np.split(uniforms, edges), strict=True))

    def by_round(self, uniforms: Array) -> dict[str, Array]:
        """Share (rounds, noise_size, ...) uniforms out among the variables of `task.unrolled`."""
        if not self.task.rounds:
            return self.split_noise(uniforms[0])
        noise = dict.fromkeys(self.task.goal.names, uniforms[0, :0])
        for number, of_round in enumerate(uniforms, 1):
            for name, own in self.split_noise(of_round).items():
                noise.setdefault(in_round(name, number), own)
        return noise

    def sample(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        """n observational rows of the visible variables. Fewer rows are a prefix of more.

        With rounds they are one series, in order.
        """
        if self.task.lags:
            return self._table(series(self._simulate, self.task.lags, (n, self.noise_size), rng))
        sizes = [min(_BLOCK_ROWS, n - start) for start in range(0, max(n, 1), _BLOCK_ROWS)]
        return self._table([self._simulate({}, rng.random((k, self.noise_size))) for k in sizes])

    def cases(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        """As `sample`, but the rows are independent of each other even with rounds."""
        if self.task.lags:
            return self._table(snapshots(self._simulate, self.task.lags, (n, self.noise_size), rng))
        return self.sample(n, rng)

    def _table(self, blocks: list[dict[str, Array]]) -> pd.DataFrame:
        columns = {
            name: np.concatenate([b.pop(name) for b in blocks]) for name in self.task.variables
        }
        return pd.DataFrame(columns, copy=False)

    def _simulate(self, known: Values, uniforms: Array) -> dict[str, Array]:
        noise, values = self.split_noise(uniforms.T), dict(known)
        hint = " Rounds begin from `start`, or 0, and must not grow for ever." * bool(
            self.task.lags
        )
        for name, mechanism in self.mechanisms.items():
            with within("variables", name):
                values = forward({name: mechanism}, values, noise)
                if self.texts[name] is None and not np.isfinite(values[name]).all():
                    raise InputError(
                        f"{name} is not always a finite number. Look for a log or square root of "
                        "a negative value, a division by zero, or a draw's impossible parameter."
                        + hint
                    )
        # Adding 0 turns the -0 that rounding leaves into 0.
        values = {n: v if self.texts[n] is not None else v + 0.0 for n, v in values.items()}
        return {name: np.broadcast_to(values[name], len(uniforms)) for name in self.task.variables}

    def _check_context(self) -> None:
        for name in self.task.context:
            for parent in self.mechanisms[name].parents:
                if parent not in self.task.context:
                    raise InputError(
                        f"{name} is context, but its parent {parent} is not. Add {parent} to the "
                        f"context, or write {parent} as a function of {name}.",
                        at=("variables", name),
                    )

    def _check_levels(self) -> None:
        for side in self.task.goal.constraints:
            with within("goal", side.line):
                for term in side.weights:
                    self._check_level(term.name, term.level)
        for name, action in self.task.actions.items():
            with within("actions", name):
                for level in action.values if isinstance(action, Discrete) else [None]:
                    self._check_level(name, level)
                if isinstance(action, Interval):
                    action.low.texts(self.texts)
                    action.high.texts(self.texts)
                if name in self.task.baselines:
                    for level in self.task.baselines[name].texts(self.texts) or [None]:
                        self._check_level(name, level)

    def _check_formulas(self) -> None:
        tests = [(("goal", c.line), c.expression) for c in self.task.goal.conditions]
        tests += [(("constraints", i), rule) for i, rule in enumerate(self.task.constraints)]
        for at, formula in [*tests, *self._amounts.items()]:
            with within(*at):
                if formula.texts(self.texts) is not None:
                    raise InputError(f"{formula.text!r} is text, and has to be a number.")

    @property
    def _amounts(self) -> dict[KeyPath, Expression]:
        objective = self.task.objective
        found: dict[KeyPath, Expression] = {(k,): rule for k, rule in objective.quantities.items()}
        return found | {("actions", name, "cost"): rule for name, rule in objective.costs.items()}

    def _check_level(self, name: str, level: Level | None) -> None:
        texts = self.texts[name]
        if texts is None and isinstance(level, str):
            raise InputError(f"{name} is a number, but {level!r} is text.")
        if texts is not None and not isinstance(level, str):
            raise InputError(
                f'{name} is text, not a number. Use its levels, such as "{min(texts)}".'
            )
        if texts is not None and level not in texts:
            raise InputError(unknown(f"level of {name}", level, sorted(texts)))

    def _check_trial(self, rows: pd.DataFrame) -> None:
        """Faults that show only in values are met here, at loading, rather than in every cell."""
        for part in self.task.parts:
            for option in part.options:
                part.box(option.free, rows)
        past = {name: rows[name].to_numpy() for name in self.task.variables}
        for at, amount in self._amounts.items():
            if at[0] != "actions" and not np.isfinite(amount(past)).all():
                raise InputError(
                    f"{amount.text!r} is not always a finite number. Look for a log of a negative "
                    "value, or a division by zero.",
                    at,
                )
        for name in sorted(self.task.goal.equalities):
            if rows[name].is_unique:
                raise InputError(
                    f"{name} is continuous, so it never equals a given number. Give a range.",
                    at=("goal",),
                )
