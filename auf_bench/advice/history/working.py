"""The working regression whose residuals show whether rows share luck, or drift."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata

from auf_bench.advice.basis import SAMPLE_ROWS, Featuriser
from auf_bench.arrays import Array
from auf_bench.problem.graph import descendants
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset


class Sharing(NamedTuple):
    """The residuals' intraclass correlation ρ and design effect, and how many standard errors the
    analysis of variance puts ρ above zero."""

    correlation: float
    effect: float
    clearness: float


@dataclass(frozen=True)
class Working:
    """Outcomes on what came before them, for the sample `rows` of a history.

    `targets` (n, t) are the normal scores of the outcomes' terms, so that no wild value decides.
    `span` is an orthonormal basis of the features.
    """

    rows: Array
    targets: Array
    span: Array
    actions: Array  # (n, ·): the linear features of the actions
    others: Array  # and those of the context and the confounders

    @classmethod
    def fit(cls, task: Task, data: Dataset, usable: Array, without: str | None = None) -> "Working":
        """The residuals keep what the variable `without` would explain."""
        rows = np.flatnonzero(usable & data.decided(task))[:SAMPLE_ROWS]
        frame, after = data.frame.iloc[rows], descendants(task.dag(), task.actions)
        before = [
            n for n in task.variables if n not in (*after, *task.actions, *task.outcomes, without)
        ]
        basis = Featuriser.fit(task, frame, names := [*task.actions, *before])
        actions = basis.linear(frame, task.actions)
        # Powers of the ranks follow a skewed input where a quadratic in its value cannot.
        ranks = 2 * frame[list(basis.widths)].rank(pct=True).to_numpy() - 1
        level, curved = np.ones((len(rows), 1)), basis.curved(frame, names, task.actions)
        features = [level, curved, ranks, ranks**2, ranks**3]
        design = np.hstack(features)[:, : max(len(rows) // 4, 1)]
        values = {name: frame[name].to_numpy() for name in task.outcomes}
        terms = [term.of(values) for term in task.goal.terms]
        for name in (name for name in task.outcomes if name not in task.goal.outcomes):
            codes, levels = pd.factorize(values[name])
            is_number = values[name].dtype.kind == "f"
            terms += [values[name]] if is_number else [codes == i for i in range(len(levels))]
        if not (recorded := data.has(task.outcomes)[rows]).all():
            terms.append(recorded)  # blanks are among the rows only if they count as misses
        ranks = rankdata(terms, axis=1).T
        targets = ndtri((ranks - 0.5) / len(rows))
        return cls(rows, targets, orthonormal(design), actions, basis.linear(frame, before))

    def unexplained(self, matrix: Array) -> Array:
        return np.asarray(matrix - self.span @ (self.span.T @ matrix))

    def sharing(self, groups: Array) -> Sharing:
        """By one-way analysis of variance, for the goal's term of highest ρ."""
        groups, sizes = np.unique(groups[self.rows], return_inverse=True, return_counts=True)[1:]
        n, count = len(groups), len(sizes)
        if count < 2 or n - count < 2:
            return Sharing(0.0, 1.0, 0.0)
        residuals = self.unexplained(self.targets)
        sums = np.array([np.bincount(groups, column) for column in residuals.T])
        between = (sums**2 / sizes).sum(axis=1)
        within = np.maximum((residuals**2).sum(axis=0) - between, 1e-9 * n)
        # The regression has used up degrees of freedom on each side.
        used = sum((np.bincount(groups, column) ** 2 / sizes).sum() for column in self.span.T)
        freedom = max(count - used, 1.0), max(n - count - (self.span.shape[1] - used), 1.0)
        ratio = float((between / freedom[0] / (within / freedom[1])).max())
        size = (n - sizes @ sizes / n) / (count - 1)
        correlation = max((ratio - 1) / (ratio - 1 + size), 0.0)
        # Fisher's z: half the log of an F ratio has the variance (1/d₁ + 1/d₂) / 2.
        clearness = np.log(max(ratio, 1e-9)) / np.sqrt(2 / freedom[0] + 2 / freedom[1])
        return Sharing(correlation, 1 + (sizes @ sizes / n - 1) * correlation, float(clearness))


def orthonormal(matrix: Array, size: float | None = None) -> Array:
    """A basis of the columns, without directions that are rounding error beside `size`."""
    sizes, axes = np.linalg.eigh(matrix.T @ matrix)
    kept = sizes > 1e-9 * (size or sizes.max(initial=0))
    return np.asarray(matrix @ (axes[:, kept] / np.sqrt(sizes[kept])))
