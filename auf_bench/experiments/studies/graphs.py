"""`graphs`: each benchmark's causal graph, as methods are shown it."""

import json
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.display.graph_figure import draw_roles, roles, timing
from auf_bench.display.style import save_figure
from auf_bench.errors import listed
from auf_bench.experiments.studies.base import Part, Study
from auf_bench.experiments.studies.settings import benchmark_parts
from auf_bench.problem.graph import Graph
from auf_bench.specs.builtin import built_in
from auf_bench.specs.task_schema import Names


class Graphs(Study):
    benchmarks: Annotated[Names, Field(min_length=1)] = Field(
        default_factory=lambda: list(built_in("benchmark"))
    )

    def parts(self) -> list[Part]:
        return benchmark_parts(self.benchmarks)

    def compute(self, part: Part) -> pd.DataFrame:
        """One row, with the names in JSON, so that the figure needs no benchmark file."""
        benchmark = load_benchmark(reference := str(part["benchmark"]))
        task = benchmark.task
        adjusted = [n for p in task.parts for s in p.allowed_sets for n in p.adjustment_set(s)]
        quantities = task.objective.quantities
        content: dict[str, Any] = {
            "parents": task.graph.parents,
            "blocks": task.graph.blocks,
            "roles": roles(task),
            "timing": timing(task),
            "adjusted": list(dict.fromkeys(adjusted)),
            "hidden": [name for name in benchmark.mechanisms if name not in task.variables],
            "goal": [*task.goal.lines, *(f"{key} {rule.text}" for key, rule in quantities.items())],
        }
        content["goal"] += [f"on the mean of {task.rounds} rounds"] * bool(task.rounds)
        row = {key: json.dumps(value, ensure_ascii=False) for key, value in content.items()}
        return pd.DataFrame([{"benchmark": Path(reference).stem, **row}])

    def present(self, rows: pd.DataFrame, figures: Path) -> pd.DataFrame:
        table = []
        for name, row in rows.set_index("benchmark").map(json.loads).iterrows():
            parents = {child: tuple(names) for child, names in row["parents"].items()}
            graph = Graph(parents, tuple(map(tuple, row["blocks"])))
            save_figure(
                draw_roles(graph, row["roles"], row.get("timing", {})), figures / f"graph-{name}"
            )
            table.append(
                {
                    "benchmark": str(name),
                    "variables": len(parents),
                    "edges": sum(map(len, parents.values())),
                    "actions": listed(n for n, role in row["roles"].items() if role == "action"),
                    "adjusted for": listed(row["adjusted"]),
                    "hidden": listed(row["hidden"]),
                    "goal": "; ".join(row["goal"]),
                }
            )
        return pd.DataFrame(table)
