"""Episodes at one stage, and what the linear model expects of any course of action from there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auf_bench.arrays import Array
from auf_bench.methods.baselines.linear_policy import margins_under
from auf_bench.methods.baselines.msr.chance import Polytope
from auf_bench.methods.baselines.programmes import Box
from auf_bench.models.linear import LinearGaussian
from auf_bench.problem.actions import Interval, Option
from auf_bench.problem.task import Task


@dataclass(frozen=True)
class Course:
    """An option for this stage and for some that follow. Any stage after those is left alone."""

    altered: tuple[str, ...]  # all that is set in the whole episode, baselines included
    free: tuple[str, ...]
    known: dict[str, Array]  # encoded: all that is seen or set, but for the `free`


@dataclass(frozen=True)
class Standpoint:
    """`n` episodes in which the same actions were set. `values` has those and the seen, raw."""

    model: LinearGaussian
    uniforms: Array
    stage: int
    values: dict[str, Array]
    done: tuple[str, ...]
    n: int

    @property
    def task(self) -> Task:
        return self.model.design.task

    @cached_property
    def _known(self) -> dict[str, Array]:
        columns = self.model.design.encoding.columns
        return {name: columns[name].encode(value) for name, value in self.values.items()}

    @cached_property
    def _foreseen(self) -> dict[str, Array]:
        """`values`, and a forecast of whatever else a later bound or baseline names."""
        names = {name for rule in self.task.formulas for name in rule.parents}
        return {n: self._forecast(n) for n in names - self.values.keys()} | self.values

    def _forecast(self, name: str) -> Array:
        """The mean, or the likeliest level, if nothing more is altered."""
        design = self.model.design
        effects = self.model.effects(self.done, self.task.seen(self.stage), [name])
        column, mean = design.encoding.columns[name], np.zeros((self.n, design.width(name)))
        for given, slopes in effects.split(effects.columns[name])[0].items():
            mean += design.features(given, self._known[given]) @ slopes
        if column.levels is None:
            return np.asarray(column.mean + column.scale * mean[:, 0])
        return np.asarray(np.array(column.levels)[(mean + design.shares[name]).argmax(axis=1)])

    def course(self, options: Sequence[Option]) -> Course:
        task, encoding = self.task, self.model.design.encoding
        free, known = tuple(name for option in options for name in option.free), dict(self._known)
        for name in task.baselines.keys() - {*self.done, *free}:
            baseline = np.broadcast_to(task.baselines[name](self._foreseen), self.n)
            known[name] = encoding.columns[name].encode(baseline)
        for option in options:
            known |= {name: np.full(self.n, v) for name, v in encoding.fixed(option).items()}
        altered = [*self.done, *(name for option in options for name in option.altered)]
        return Course(task.intervened(altered), free, known)

    def box(self, free: Sequence[str]) -> Box:
        low, high = np.empty((2, self.n, len(free)))
        for j, name in enumerate(free):
            action = self.task.actions[name]
            assert isinstance(action, Interval)
            low[:, j], high[:, j] = np.nan_to_num(action.limits(self._foreseen, self.n))
        return low, np.maximum(low, high)

    def left_alone(self) -> Array:
        """The chance if nothing more is altered."""
        goal, slack = self.goal(self.course([]))
        return goal.chance(slack)

    def goal(self, course: Course, ahead: int = 0) -> tuple[Polytope, Array]:
        """The goal, and its slack where the free actions are zero.

        The noise is what is still unknown `ahead` stages from now. The slack is what is expected.
        """
        response = self.model.response(course.altered, self.task.seen(self.stage))
        margins, slack = margins_under(response, course.free, course.known, self.n)
        if ahead:
            later = self.model.response(course.altered, self.task.seen(self.stage + ahead))
            spread, margins = margins.spread, margins_under(later, (), {}, 1)[0]
            gains = response.design.region.matrix @ response.effect(course.free)
            margins = replace(margins, gains=gains / margins.spread[:, None])
            slack = slack * spread / margins.spread
        return Polytope(margins, self.uniforms), slack
