"""MSR's two rules for one option: as if nobody acted later, or with the next stage's best reply."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from auf_bench.arrays import Array
from auf_bench.decide.search import Optimum
from auf_bench.methods.baselines.msr.chance import Polytope, climb, shortfall
from auf_bench.methods.baselines.msr.standpoint import Course, Standpoint
from auf_bench.methods.baselines.programmes import Box
from auf_bench.numerics.ascent import cube_points
from auf_bench.numerics.batching import blocks
from auf_bench.problem.actions import LEAVE_ALONE, Option
from auf_bench.problem.feasible import Domain

_MOST_REPLIES = 32  # combinations of later options; stages beyond the next count while they fit
_STARTS = 16  # points of the box that are screened
_SCREEN_NODES, _CLIMB_NODES = 8, 32  # draws of the next reading; the final chance takes them all
_UNINFORMATIVE = 1e-9  # in standard deviations: a reading that moves no side


def options_at(now: Standpoint, stage: int) -> list[Option]:
    """Leaving the stage alone comes first, so that it wins a tie."""
    part = now.task.at(stage)
    options = now.model.design.encoding.seen(part.options)
    return [LEAVE_ALONE] * (part.offers_past_practice or not options) + options


def _committed(now: Standpoint, course: Course, box: Box) -> Optimum:
    """The best points if the whole course is fixed now."""
    goal, slack = now.goal(course)
    points = goal.best(slack, box)
    slack = goal.margins.remaining(slack, points)
    return Optimum(points, np.column_stack([goal.chance(slack), -shortfall(slack)]))


@dataclass(frozen=True)
class Greedy:
    now: Standpoint

    def best(self, domain: Domain) -> Optimum:
        course = self.now.course([domain.option])
        return _committed(self.now, course, (domain.low, domain.high))


@dataclass(frozen=True)
class _Reply:
    """Options for the later stages, whose continuous actions are chosen after the next reading."""

    goal: Polytope  # in those actions, and in the noise that is then left
    slack: Array  # (n, sides), expected now
    gains: Array  # (sides, k): of this stage's actions
    shifts: Array  # (nodes, sides): what each draw of the reading takes from the slack
    box: Box

    def chance(self, rows: Array, points: Array, nodes: int) -> Array:
        """The chance (len(rows), nodes) after the best reply to `points`."""
        shifts = self.shifts[:nodes]
        slack = (self.slack[rows] - np.einsum("nk,sk->ns", points, self.gains))[:, None] - shifts
        slack, each = slack.reshape(-1, shifts.shape[1]), np.repeat(rows, len(shifts))
        reply = self.goal.rough_best(slack, (self.box[0][each], self.box[1][each]))
        slack = self.goal.margins.remaining(slack, reply)
        return self.goal.chance(slack).reshape(len(rows), -1)


@dataclass(frozen=True)
class LookAhead:
    """The mean, over the next stage's readings, of the best chance that is then left.

    `normals` (nodes, dimensions) are the draws of those readings.
    """

    now: Standpoint
    normals: Array

    def best(self, domain: Domain) -> Optimum:
        now, box = self.now, (domain.low, domain.high)
        courses = [now.course([domain.option, *later]) for later in self._later_options()]
        replies, (n, k) = self._replies(domain.option, courses), domain.low.shape
        # A narrow goal can slip between the screened points, but not past the best fixed course.
        fixed = [_committed(now, c, now.box(c.free)) for c in courses]
        merits = np.stack([optimum.merit for optimum in fixed])
        winner = np.lexsort((merits[..., 1], merits[..., 0]), axis=0)[-1], np.arange(n)
        points = np.stack([optimum.points[:, :k] for optimum in fixed])[winner]
        if k:
            spread = box[0][:, None] + cube_points(_STARTS, k) * (box[1] - box[0])[:, None]
            starts = np.concatenate([points[:, None], spread], axis=1)
            rows = np.repeat(np.arange(n), _STARTS + 1)
            screened = _mean_best(replies, rows, starts.reshape(-1, k), _SCREEN_NODES)
            points = starts[np.arange(n), screened.reshape(n, -1).argmax(axis=1)]
            points = climb(lambda at, x: _mean_best(replies, at, x, _CLIMB_NODES), points, box)
        chance = _mean_best(replies, np.arange(n), points, len(self.normals))
        return Optimum(points, np.column_stack([chance, merits[winner][:, 1]]))

    def _later_options(self) -> list[tuple[Option, ...]]:
        now = self.now
        found: list[tuple[Option, ...]] = [()]
        for stage in range(now.stage + 1, len(now.task.stages) + 1):
            options = options_at(now, stage)
            if found[0] and len(found) * len(options) > _MOST_REPLIES:
                break
            found = [(*earlier, option) for earlier, option in product(found, options)]
        return found

    def _replies(self, option: Option, courses: list[Course]) -> list[_Reply]:
        now, k = self.now, len(option.free)
        goals = [now.goal(course, ahead=1) for course in courses]
        loadings = np.hstack(
            [
                self._loadings(option, course) / goal.margins.spread
                for course, (goal, _) in zip(courses, goals, strict=True)
            ]
        )
        # The first dimensions of the draws are the most even, so they take the main directions.
        _, sizes, axes = np.linalg.svd(loadings, full_matrices=False)
        main = (sizes[:, None] * axes)[sizes > _UNINFORMATIVE][: self.normals.shape[1]]
        shifts = self.normals[: None if len(main) else 1, : len(main)] @ main
        replies = []
        for course, (goal, slack), shift in zip(
            courses, goals, np.split(shifts, len(courses), axis=1), strict=True
        ):
            own, later = np.split(goal.margins.gains, [k], axis=1)
            goal = replace(goal, margins=replace(goal.margins, gains=later))
            replies.append(_Reply(goal, slack, own, shift, now.box(course.free[k:])))
        return replies

    def _loadings(self, option: Option, course: Course) -> Array:
        """(noises, sides): how each noise that the next reading reveals moves the sides."""
        now, model = self.now, self.now.model
        seen, seen_next = (now.task.seen(now.stage + step) for step in (0, 1))
        new = [name for name in seen_next if name not in seen and name not in course.altered]
        effects = model.effects(now.course([option]).altered, seen, new)
        slopes = model.response(course.altered, seen_next).slopes
        matrix = model.design.region.matrix
        if not new:
            return np.empty((0, len(matrix)))
        moves = np.sum([effects.columns[name] @ slopes[name] for name in new], axis=0)
        return np.asarray(effects.split(moves)[1] @ matrix.T)


def _mean_best(replies: list[_Reply], rows: Array, points: Array, nodes: int) -> Array:
    found = np.empty(len(rows))
    for part in blocks(len(rows), 4 * nodes):
        chances = [reply.chance(rows[part], points[part], nodes) for reply in replies]
        found[part] = np.max(chances, axis=0).mean(axis=1)
    return found
