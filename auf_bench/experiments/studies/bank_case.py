"""`bank-case`: the nested against the single estimator, for one borrower of the bank benchmark."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from pydantic import Field

from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.benchmarks.oracle import best_actions
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.display.style import BLUE, GREEN, GREY, INK, PAGE_WIDTH, RED, new_figure, save_figure
from auf_bench.experiments.reports.charts import draw_band
from auf_bench.experiments.reports.result_tables import mean_texts
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.experiments.specs.schema import Draws, Rows, Seeds
from auf_bench.experiments.studies.base import Part, Study
from auf_bench.experiments.studies.settings import CmeParams, benchmark_part
from auf_bench.methods.cme.method import Cme, CmeSingle
from auf_bench.specs.task_schema import Schema

_RATE, _OUTCOMES = "A2", ("Y1", "Y2")
_RATES = np.linspace(0, 1, 51)
_POINTS_SHOWN = 600  # of each choice's outcomes, shared out among the seeds
_COLOURS = {"no action": GREY, "nested": BLUE, "single": RED}


class Borrower(Schema):
    """The default is the mean of each context variable."""

    X1: Annotated[float, Field(ge=0, le=1)] = 0.5
    X2: Annotated[float, Field(ge=0, le=1)] = 0.5


class BankCase(Study):
    context: Borrower = Borrower()
    seeds: Seeds = Field(default_factory=lambda: list(range(20)))
    n_train: Rows = 1000
    draws: Annotated[Draws, Field(le=200_000)] = 20_000
    params: CmeParams = Field(default_factory=dict)

    def parts(self) -> list[Part]:
        bank = benchmark_part("bank", self.n_train)
        return [bank | {"seed": seed} for seed in self.seeds]

    def compute(self, part: Part) -> pd.DataFrame:
        scenario = Scenario(load_benchmark("bank"), int(part["seed"]))
        bank, context = scenario.benchmark, pd.DataFrame([self.context.model_dump()])
        worlds = Worlds.draw(bank, context, self.draws, scenario.rng("worlds"))
        truth = worlds.success(np.array([0]), {_RATE: _RATES[None]})[0]
        found = [_rows("curve", "truth", rate=_RATES, success=truth)]
        found += self._choice(worlds, "no action", np.nan)
        n, shared = self.n_train, {k: v for k, v in self.params.items() if k != "adjust_for"}
        for name, method in (("nested", Cme(**self.params)), ("single", CmeSingle(**shared))):
            policy = method.fit(bank.task, scenario.rows(n), scenario.method_rng(n))
            curve = policy.estimate(context.loc[[0] * len(_RATES)], pd.DataFrame({_RATE: _RATES}))
            found.append(_rows("curve", name, rate=_RATES, estimate=curve))
            decision = policy.decide(context)
            assert decision.estimate is not None
            found += self._choice(worlds, name, decision.actions[_RATE][0], decision.estimate[0])
        best, _ = best_actions(bank, context, scenario.rng("oracle"))
        found += self._choice(worlds, "oracle", best[_RATE][0])[:1]
        return pd.concat(found, ignore_index=True).assign(seed=scenario.seed)

    def _choice(
        self, worlds: Worlds, name: str, rate: float, estimate: float = np.nan
    ) -> list[pd.DataFrame]:
        """A choice with its true success, and the first few outcomes that follow from it."""
        actions = {} if np.isnan(rate) else {_RATE: np.array([[rate]])}
        outcomes = worlds.simulate(np.array([0]), actions)
        success = worlds.benchmark.task.goal.holds(outcomes).mean()
        shown = max(1, _POINTS_SHOWN // len(self.seeds))
        return [
            _rows("choice", name, rate=[rate], estimate=estimate, success=success),
            _rows("outcome", name, **{y: outcomes[y][0, 0, :shown] for y in _OUTCOMES}),
        ]

    def present(self, rows: pd.DataFrame, figures: Path) -> pd.DataFrame:
        figure, (before, curves, after) = new_figure(3, size=(PAGE_WIDTH, 3.0))
        after.sharex(before)
        after.sharey(before)
        _draw_outcomes(before, rows, ["no action"], "(a) No action")
        _draw_curves(curves, rows)
        _draw_outcomes(after, rows, ["single", "nested"], "(c) Under each choice")
        figure.suptitle(
            f"Credit score {self.context.X1:g}, debt to income {self.context.X2:g}; "
            f"N = {self.n_train:,}; seeds: {len(self.seeds)}",
            size=8.5,
        )
        save_figure(figure, figures / "bank-case")
        choices = rows[rows["kind"] == "choice"]
        columns = {"interest rate": "rate", "J": "estimate", "true success": "success"}
        table = {title: mean_texts(choices, "choice", value) for title, value in columns.items()}
        return pd.DataFrame(table, choices["choice"].drop_duplicates()).fillna("").reset_index()


def _rows(kind: str, choice: str, **columns: Any) -> pd.DataFrame:
    return pd.DataFrame({"kind": kind, "choice": choice, **columns})


def _select(rows: pd.DataFrame, kind: str, choice: str) -> pd.DataFrame:
    return rows[(rows["kind"] == kind) & (rows["choice"] == choice)]


def _draw_outcomes(axes: Axes, rows: pd.DataFrame, names: list[str], title: str) -> None:
    for name in names:
        shown, success = _select(rows, "outcome", name), _select(rows, "choice", name)["success"]
        label = f"{name}: {success.mean():.1%} in goal"
        axes.scatter(shown["Y1"], shown["Y2"], s=4, c=_COLOURS[name], lw=0, alpha=0.7, label=label)
    axes.set(title=title, xlabel="repayment, Y1", ylabel="return, Y2")
    _legend(axes, markerscale=2.5, handletextpad=0.1)
    goal = load_benchmark("bank").task.goal
    least = {t.name: side.bound / w for side in goal.constraints for t, w in side.weights.items()}
    corner = least["Y1"], least["Y2"]
    # As a plain artist, the shade runs off the panel without widening its limits.
    axes.add_artist(Rectangle(corner, 10, 10, fc=(GREEN, 0.12), ec=GREEN, lw=0.8, zorder=0))
    axes.text(0.97, 0.97, "goal", color=GREEN, ha="right", va="top", transform=axes.transAxes)


def _draw_curves(axes: Axes, rows: pd.DataFrame) -> None:
    truth = _select(rows, "curve", "truth").groupby("rate")["success"].mean()
    axes.plot(truth, color=INK, ls="--", lw=1.1, label="true success")
    for name in ("nested", "single"):
        curve = _select(rows, "curve", name)
        draw_band(axes, curve, "rate", "estimate", color=_COLOURS[name], label=f"J, {name}")
        chosen = _select(rows, "choice", name)["rate"]
        where = axes.get_xaxis_transform()
        axes.vlines(chosen, 0, 0.05, color=_COLOURS[name], lw=0.6, transform=where)
    axes.set(title="(b) Estimates and truth", xlabel="interest rate, A2", xlim=(0, 1))
    axes.set(ylabel="J, or chance of success", ylim=(0, None))
    _legend(axes, ncols=2, columnspacing=0.8, handlelength=1.5, handletextpad=0.4)


def _legend(axes: Axes, **look: Any) -> None:
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), borderpad=0, **look)
