"""The built-in `nhanes` generator against the aggregates of the real table."""

from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import Field

from auf_bench.benchmarks.derive.fidelity import LIMITS, Aggregates, Fidelity
from auf_bench.benchmarks.derive.storage import read_plain
from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.display.style import save_figure
from auf_bench.experiments.reports.validation_figure import draw_validation
from auf_bench.experiments.studies.base import Part, Study
from auf_bench.numerics.seeds import rng_for
from auf_bench.specs.builtin import locate

_PAIRS_LISTED = 3


class NhanesValidation(Study):
    rows: Annotated[int, Field(ge=100, le=10_000_000)] = 100_000
    seed: int = 0

    def parts(self) -> list[Part]:
        return [{"benchmark": "nhanes"}]

    def compute(self, part: Part) -> pd.DataFrame:
        path = locate("benchmark", "nhanes")
        benchmark = load_benchmark(path)
        real = read_plain(path.with_suffix(".aggregates.json"), Aggregates)
        sample = benchmark.sample(self.rows, rng_for("fidelity", self.seed))
        return Fidelity.of(real, benchmark.task, sample).rows

    def present(self, rows: pd.DataFrame, figures: Path) -> pd.DataFrame:
        fidelity = Fidelity(rows)
        save_figure(draw_validation(fidelity), figures / "nhanes-validation")
        goal, distances = fidelity.select("goal"), fidelity.select("distance")
        pairs = fidelity.worst("correlation").head(_PAIRS_LISTED)
        pairs["check"] = "rank correlation: " + pairs["variable"] + ", " + pairs["other"]
        distances["check"] = distances["other"] + " distance: " + distances["variable"]
        checks = pd.concat([goal.assign(check="goal rate"), pairs, distances], ignore_index=True)
        checks["limit"] = checks["measure"].map(LIMITS)
        checks["verdict"] = (checks["gap"] <= checks["limit"]).map({True: "met", False: "missed"})
        return checks[["check", "real", "generated", "gap", "limit", "verdict"]].round(3)
