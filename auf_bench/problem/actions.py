"""What may be done: each action's range, and the ways of combining actions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.errors import InputError, within
from auf_bench.problem.expressions import Expression
from auf_bench.problem.goal import Level

MAX_OPTIONS = 4096


@dataclass(frozen=True)
class Interval:
    """A continuous action. Either bound may depend on the context.

    With a `step`, it takes only `low` plus whole multiples of that.
    """

    low: Expression
    high: Expression
    step: float | None = None

    @property
    def parents(self) -> tuple[str, ...]:
        return (*self.low.parents, *self.high.parents)

    def limits(self, contexts: Values, n: int) -> tuple[Array, Array]:
        """The bounds for each of n contexts, unchecked: they may be reversed or NaN."""
        texts = {
            name: frozenset[str]() if contexts[name].dtype.kind in "OUT" else None
            for name in self.parents
        }
        if any(bound.texts(texts) is not None for bound in (self.low, self.high)):
            raise InputError("a bound must be a number, got text.")
        low, high = (np.broadcast_to(bound(contexts), n) for bound in (self.low, self.high))
        return low.astype(float), high.astype(float)


@dataclass(frozen=True)
class Discrete:
    """An action that takes one of a few values: all numbers, or all text."""

    values: tuple[Level, ...]


Action = Interval | Discrete


@dataclass(frozen=True)
class Option:
    """One allowed set with its discrete actions fixed, which leaves a box to search."""

    altered: tuple[str, ...]
    fixed: dict[str, Level]

    @property
    def free(self) -> tuple[str, ...]:
        return tuple(name for name in self.altered if name not in self.fixed)


LEAVE_ALONE = Option((), {})


def enumerate_options(
    actions: Mapping[str, Action], allowed_sets: Sequence[tuple[str, ...]]
) -> tuple[Option, ...]:
    """Every allowed set with every combination of its discrete values, in the listed order."""
    options: list[Option] = []
    for altered in allowed_sets:
        levels = {n: a.values for n in altered if isinstance(a := actions[n], Discrete)}
        if len(options) + math.prod(map(len, levels.values())) > MAX_OPTIONS:
            raise InputError(
                f"the discrete actions and allowed sets give over {MAX_OPTIONS:,} combinations. "
                "List fewer values, or give a numeric action a min and a max."
            )
        options += [
            Option(altered, dict(zip(levels, values, strict=True)))
            for values in product(*levels.values())
        ]
    return tuple(options)


def box(
    actions: Mapping[str, Action], names: Sequence[str], contexts: Values, n: int
) -> tuple[Array, Array]:
    """The checked bounds of the continuous actions `names`, each of shape (n, len(names))."""
    low, high = np.empty((2, n, len(names)))
    for j, name in enumerate(names):
        action = actions[name]
        assert isinstance(action, Interval)
        with within("actions", name):
            low[:, j], high[:, j] = action.limits(contexts, n)
            if (bad := ~(np.isfinite(high[:, j] - low[:, j]) & (low[:, j] <= high[:, j]))).any():
                row = int(bad.argmax())
                raise InputError(
                    f"the bounds of {name} must be finite with min <= max, got min "
                    f"{low[row, j]:g} and max {high[row, j]:g}. Correct or swap them."
                )
    return low, high
