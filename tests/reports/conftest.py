import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

from auf_bench.experiments.runner.results import CELL_COLUMNS, CELL_NAMES, DECISION_COLUMNS
from auf_bench.tables.writer import write_table

ORACLE, NO_ACTION = 0.9, 0.2


def write_run(folder, methods, benchmarks=("one", "two"), seeds=4, sizes=(1000,), **options):
    """Make up a results folder. `methods` maps a label to its entry, with a `level` of success.

    A level may be a function of (benchmark, n_train, seed). Options: `failed` and `missing`
    (predicates of a cell's names), `noise`, `contexts`, `digests`, `hidden`, and keys of the spec.
    """
    rng = np.random.default_rng(0)
    entries = {
        label: {"label": label, "name": "cme", "params": {}, "per_benchmark": {}}
        | {"max_n_train": None}
        | (entry if isinstance(entry, dict) else {"level": entry})
        for label, entry in methods.items()
    }
    failed, missing = (options.pop(key, lambda *_: False) for key in ("failed", "missing"))
    noise, contexts = options.pop("noise", 0.02), options.pop("contexts", 3)
    digests, hidden = options.pop("digests", {}), options.pop("hidden", {})
    cells, decisions = [], []
    for names in product(benchmarks, entries, sizes, range(seeds)):
        benchmark, label, size, seed = names
        entry = entries[label]
        if size > (entry["max_n_train"] or size) or missing(*names):
            continue
        cell = dict(zip(CELL_NAMES, names, strict=True))
        cell |= {"no_action": NO_ACTION, "oracle": ORACLE}
        if failed(*names):
            cells.append(cell | {"status": "failed", "error": "ValueError: <b>no</b>"})
            continue
        level = (
            entry["level"](benchmark, size, seed) if callable(entry["level"]) else entry["level"]
        )
        chances = np.clip(level + noise * rng.normal(size=contexts), 0, 1)
        for context, chance in enumerate(chances):
            claims = entry["claims"](chance) if "claims" in entry else {}
            decisions.append(cell | {"context": context, "success": chance} | claims)
        cell |= {"status": "ok", "success": chances.mean(), "regret": ORACLE - chances.mean()}
        cell |= {"fit_seconds": size * 1e-4, "decide_seconds": 0.02}
        cells.append(cell | entry.get("extra", {}))
    keys = ("label", "name", "params", "per_benchmark", "max_n_train")
    spec = {
        "description": "",
        "benchmarks": [
            {"name": name, "digest": digests.get(name, "own"), "seeds": list(range(seeds))}
            | {"hidden_confounders": hidden.get(name, []), "contexts": contexts, "draws": 2000}
            for name in benchmarks
        ],
        "methods": [{key: entry[key] for key in keys} for entry in entries.values()],
        "n_train": list(sizes),
        "figures": [],
        "published": {},
    }
    write_table(pd.DataFrame(cells, columns=CELL_COLUMNS), folder / "results.csv")
    write_table(pd.DataFrame(decisions, columns=DECISION_COLUMNS), folder / "decisions.csv")
    manifest = {"format_version": 1, "name": "made-up", "spec": spec | options}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.fixture
def made_up(tmp_path):
    return lambda methods, name="run", **options: write_run(tmp_path / name, methods, **options)


@pytest.fixture(scope="session")
def hostile():
    """Labels that mean something in HTML, Markdown, LaTeX, matplotlib or a spreadsheet."""
    return [
        "<script>alert(1)</script>",
        r"$\frac{a$ & 50% #1_^~",
        "=HYPERLINK(1)",
        "[x](http://e.test) | *y* `z`",
        r"*\input{nothing}--''",
        "_λ é 漢 &amp; {{ 7*7 }}",
        "NA",
        "007",
        "W" * 150,
    ]
