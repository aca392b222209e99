"""`consistency`: the error of J against N, and the probit's gap against η.

The paper bounds the first by sqrt λ_x + sqrt λ_h + (N λ_x)^-1/2 + (N λ_h³)^-1/2, whose slowest
terms are N^-1/8 under its schedules, and the second by sqrt(ln η) / η.
"""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from pydantic import Field, PositiveFloat, model_validator

from auf_bench.arrays import Array
from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.display.style import INK, PAGE_WIDTH, new_figure, plain, save_figure
from auf_bench.display.table import NOTHING
from auf_bench.errors import InputError, within
from auf_bench.experiments.reports import charts
from auf_bench.experiments.reports.charts import draw_band
from auf_bench.experiments.reports.result_tables import mean_texts
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.experiments.specs.schema import Contexts, Draws, Seeds
from auf_bench.experiments.studies.base import Part, Study
from auf_bench.experiments.studies.settings import CmeParams, Etas, Sizes, benchmark_part
from auf_bench.methods.cme.estimator import probit_weights
from auf_bench.methods.cme.method import Cme
from auf_bench.models.region import Region
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.problem.choices import action_table
from auf_bench.specs.task_schema import Name, Schema
from auf_bench.tables.encoding import Column, Encoding

_ERROR, _GAP = "error of J", "probit gap"
_Decay = Annotated[float, Field(ge=0, le=1)]


class RidgeDecay(Schema):
    """Each ridge is the one in `params` times N to the power of minus its decay."""

    params: CmeParams = Field(default_factory=dict)
    decay_h: _Decay = 0.0
    decay_x: _Decay = 0.0

    @model_validator(mode="after")
    def _keeps_the_target(self) -> Self:
        for key in ("eta", "standardize"):
            if key in self.params:
                raise InputError(
                    "every schedule estimates one target, in raw units at the study's `eta`. "
                    "Remove this.",
                    at=("params", key),
                )
        return self

    def method(self, n: int, eta: float) -> Cme:
        base = Cme(**self.params, eta=eta, standardize=False)
        ridge_h, ridge_x = base.ridge_h * n**-self.decay_h, base.ridge_x * n**-self.decay_x
        return base.model_copy(update={"ridge_h": ridge_h, "ridge_x": ridge_x})


class Consistency(Study):
    schedules: Annotated[dict[Name, RidgeDecay], Field(min_length=1)]
    n_train: Sizes
    etas: Etas
    benchmark: Name = "bank"
    eta: PositiveFloat = 20.0
    seeds: Seeds = Field(default_factory=lambda: list(range(8)))
    probes: Contexts = 32
    draws: Annotated[Draws, Field(le=2**22)] = 2**16

    @model_validator(mode="after")
    def _has_a_rate(self) -> Self:
        if self.etas[0] <= 1:
            raise InputError("the rate sqrt(ln η) / η needs η above 1. Raise this.", ("etas", 0))
        return self

    def parts(self) -> list[Part]:
        with within("benchmark"):
            benchmark = benchmark_part(self.benchmark, self.n_train[-1])
        return [benchmark | {"seed": seed} for seed in self.seeds]

    def compute(self, part: Part) -> pd.DataFrame:
        scenario = Scenario(load_benchmark(self.benchmark), int(part["seed"]), self.probes)
        task, name = scenario.benchmark.task, Path(self.benchmark).stem
        probes = Probes.draw(scenario)
        chance, means = probes.truth(self.n_train[-1], [self.eta, *self.etas], self.draws)
        found: list[tuple[str, str, float, float]] = []
        for (label, schedule), n in product(self.schedules.items(), self.n_train):
            method = schedule.method(n, self.eta)
            policy = method.fit(task, scenario.rows(n), scenario.method_rng(n))
            errors = policy.estimate(scenario.contexts, probes.actions) - means[0]
            found.append((_ERROR, label, n, np.sqrt(np.mean(errors**2))))
        for eta, mean in zip(self.etas, means[1:], strict=True):
            found.append((_GAP, name, eta, np.abs(mean - chance).mean()))
        found += [(_GAP, "density with a jump", e, gap_at_a_jump(e)) for e in self.etas]
        rows = pd.DataFrame(found, columns=["quantity", "curve", "at", "value"])
        return rows.assign(seed=scenario.seed)

    def present(self, rows: pd.DataFrame, figures: Path) -> pd.DataFrame:
        sizes, etas = np.array(self.n_train, dtype=float), np.array(self.etas)
        stated = {
            _ERROR: (sizes, sizes**-0.125, "N^(-1/8)", "$N^{-1/8}$"),
            _GAP: (etas, np.sqrt(np.log(etas)) / etas, "√(ln η) / η", r"$\sqrt{\ln\eta}\,/\,\eta$"),
        }
        figure, panels = new_figure(2, size=(PAGE_WIDTH, 3.9))
        (left, right), tables = panels, []
        for axes, (quantity, (at, rate, text, formula)) in zip(panels, stated.items(), strict=True):
            measured = rows[rows["quantity"] == quantity]
            _draw_curves(axes, measured, at, rate, formula)
            bound = pd.DataFrame({"curve": f"stated rate, {text}", "at": at, "value": rate})
            table = pd.concat([_summary(measured), _summary(bound.assign(seed=0), values=False)])
            tables.append(table.reset_index().assign(quantity=quantity))
        left.set(xlabel="training rows, N", ylabel="root mean square of J − E w")
        left.set_title(f"(a) Error of J on {plain(Path(self.benchmark).stem, 24)}")
        right.set(title="(b) Gap of the probit", xlabel="sharpness, η", ylabel="|P(goal) − E w|")
        save_figure(figure, figures / "consistency")
        columns = ["quantity", "curve", "first", "last", "slope", "slope, upper half"]
        return pd.concat(tables, ignore_index=True)[columns].fillna("")


@dataclass(frozen=True)
class Probes:
    """The points at which J is judged: a scenario's contexts, each with a random allowed action."""

    scenario: Scenario
    actions: pd.DataFrame

    @classmethod
    def draw(cls, scenario: Scenario) -> "Probes":
        task, rng = scenario.benchmark.task, scenario.rng("probes")
        points = [rng.uniform(*task.box(o.free, scenario.contexts)) for o in task.options]
        chosen = rng.integers(len(points), size=scenario.n_contexts)
        return cls(scenario, action_table(task, task.options, points, chosen))

    def truth(self, n_train: int, etas: list[float], draws: int) -> tuple[Array, Array]:
        """P(goal) of shape (probes,) and E w of shape (etas, probes), on the same even draws."""
        benchmark, rows = self.scenario.benchmark, self.scenario.rows(n_train)
        task = benchmark.task
        encoding = Encoding.fit(task, rows)
        region = Region.fit(task.goal, encoding, rows)
        uniforms = even_uniforms(draws, benchmark.noise_size, self.scenario.rng("truth"))
        contexts = self.scenario.contexts
        found = []
        for index, (_, action) in enumerate(self.actions.iterrows()):
            worlds = Worlds.of(benchmark, contexts.iloc[[index]], uniforms.T[:, None])
            altered = {str(name): np.array([[value]]) for name, value in action.dropna().items()}
            outcomes = {y: v[0, 0] for y, v in worlds.simulate(np.array([0]), altered).items()}
            encoded = {y: encoding.columns[y].encode(v) for y, v in outcomes.items()}
            means = [probit_weights(region, encoded, eta, False).mean() for eta in etas]
            found.append([task.goal.holds(outcomes).mean(), *means])
        table = np.array(found).T
        return table[0], table[1:]


def gap_at_a_jump(eta: float) -> float:
    """1 - ∫ Φ(η y) dy over [0, 1]: the gap for a uniform y and the goal y >= 0."""
    region = Region({"y": Column()}, -np.ones((1, 1)), np.zeros(1), np.ones(1))
    cells = 100 * int(eta + 100)  # of the midpoint rule: 100 or more on the probit's scale, 1 / η
    midpoints = (np.arange(cells) + 0.5) / cells
    return float(1 - probit_weights(region, {"y": midpoints}, eta, False).mean())


def log_slope(curve: pd.DataFrame) -> float:
    """The least-squares slope of ln `value` on ln `at`, or NaN if a value is zero."""
    if (curve["value"] <= 0).any():
        return np.nan
    return float(np.polyfit(np.log(curve["at"]), np.log(curve["value"]), 1)[0])


def _summary(rows: pd.DataFrame, values: bool = True) -> pd.DataFrame:
    """For each curve, its two ends and its slopes, which are fitted seed by seed."""
    at, curves = np.unique(rows["at"]), rows["curve"].drop_duplicates()
    table = {}
    for title, start in (("slope", at[0]), ("slope, upper half", at[(len(at) - 1) // 2])):
        later = rows[rows["at"] >= start].groupby(["curve", "seed"], sort=False)
        fitted = later.apply(log_slope).reset_index(name="value")
        table[title] = mean_texts(fitted, "curve", "value").reindex(curves, fill_value=NOTHING)
    for title, end in (("first", at[0]), ("last", at[-1])) if values else ():
        means = rows[rows["at"] == end].groupby("curve", sort=False)["value"].mean()
        table[title] = means.map(lambda mean, end=end: f"{mean:.3g} at {end:,.10g}")
    return pd.DataFrame(table)


def _draw_curves(axes: Axes, rows: pd.DataFrame, at: Array, rate: Array, formula: str) -> None:
    curves = rows.groupby("curve", sort=False)
    for (label, curve), look in zip(curves, charts.free_looks(), strict=False):
        slope = np.mean([log_slope(one) for _, one in curve.groupby("seed")])
        trend = "reaches zero" if np.isnan(slope) else f"slope {slope:z.2f}".replace("-", "−")
        draw_band(axes, curve, "at", "value", ms=3, label=f"{plain(label, 40)} ({trend})", **look)
    # A rate has no constant, so it is drawn just above the start of the highest curve.
    start = 1.25 * rows[rows["at"] == at[0]].groupby("curve")["value"].mean().max()
    axes.plot(at, start * rate / rate[0], color=INK, ls="--", lw=1, label=f"stated rate, {formula}")
    axes.set(xscale="log", yscale="log")
    charts.value_axis(axes, at)
    charts.log_ticks(axes)
    axes.grid(axis="y")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), borderpad=0)
