"""The forward pass through a graph, shared by simulators and by methods that simulate."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeVar

from auf_bench.arrays import Array, Values
from auf_bench.problem.graph import ancestors
from auf_bench.problem.rounds import in_round, means
from auf_bench.problem.task import Task


class Mechanism(Protocol):
    """How one variable follows from its parents and its noise.

    Noise is drawn apart from evaluation, so that rival actions can be compared on the same draws.
    """

    @property
    def parents(self) -> tuple[str, ...]: ...

    def __call__(self, values: Values, noise: Array, /) -> Array:
        """The variable's values. Parents and noise broadcast against each other."""
        ...


M = TypeVar("M", bound=Mechanism)


def forward(mechanisms: Mapping[str, Mechanism], known: Values, noise: Values) -> dict[str, Array]:
    """Evaluate, parents first, every mechanism whose variable is not already in `known`.

    Knowing an action's value is what altering it means: its mechanism is skipped. With contexts
    as (C, 1, 1), candidate actions as (C, K, 1) and noise as (D,), whatever the actions do not
    affect is computed once for all K candidates.
    """
    values = dict(known)
    for name, mechanism in mechanisms.items():
        if name not in values:
            values[name] = mechanism(values, noise[name])
    return values


def needed(
    mechanisms: Mapping[str, M], targets: Iterable[str], known: Iterable[str]
) -> dict[str, M]:
    """The mechanisms that have to run to get `targets` once `known` is given."""
    cut, wanted = set(known), set(targets)
    dag = {name: mechanism.parents for name, mechanism in mechanisms.items()}
    keep = (ancestors(dag, wanted, cut) | wanted) - cut
    return {name: mechanism for name, mechanism in mechanisms.items() if name in keep}


@dataclass(frozen=True)
class InRound:
    """One round's mechanism, reading its parents' copies in round `number`."""

    mechanism: Mechanism
    number: int

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(in_round(name, self.number) for name in self.mechanism.parents)

    def __call__(self, values: Values, noise: Array, /) -> Array:
        own = {name: values[in_round(name, self.number)] for name in self.mechanism.parents}
        return self.mechanism(own, noise)


def unrolled(task: Task, mechanisms: Mapping[str, Mechanism]) -> dict[str, Mechanism]:
    """The mechanisms of `task.unrolled`, from those of one round. The means take no noise."""
    if task.rounds is None:
        return dict(mechanisms)
    copies: dict[str, Mechanism] = {}
    for number in range(1, task.rounds + 1):
        for name, mechanism in mechanisms.items():
            copies.setdefault(in_round(name, number), InRound(mechanism, number))
    return copies | means(task)
