"""Carrying a plan out: reuse what is saved, run the rest, and write the tables."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import pandas as pd

from auf_bench.experiments.runner.jobs import Failure, Finish, Job, Outcome, Workspace
from auf_bench.experiments.runner.manifest import write_manifest
from auf_bench.experiments.runner.plan import RunPlan
from auf_bench.experiments.runner.results import STUDY
from auf_bench.experiments.runner.store import Store
from auf_bench.tables.writer import write_table

Pool = Callable[[Sequence[Job], Workspace, Finish], None]


class Listener(Protocol):
    """Told of progress, and of what a user should know at once."""

    def __call__(self, description: str, done: int, total: int) -> None: ...

    def say(self, message: str) -> None: ...


def saved_outcomes(plan: RunPlan, store: Store) -> dict[str, Outcome]:
    records = ((job.key, store.load(job.key)) for job in plan.jobs)
    return {key: record for key, record in records if record is not None}


def count_ready(plan: RunPlan, outcomes: dict[str, Outcome]) -> int:
    """The number of cells that have every record they need."""
    return sum(all(isinstance(outcomes.get(key), dict) for key in keys) for keys in plan.cells)


def run_missing(
    plan: RunPlan, outcomes: dict[str, Outcome], store: Store, pool: Pool, listener: Listener
) -> None:
    """Complete `outcomes`. A record is saved before it is counted, and a failure never is."""
    lock = threading.Lock()
    warned: set[tuple[str, str]] = set()
    cells = Counter(own for own, *_ in plan.cells)
    done = sum(cells[key] for key in outcomes)

    def announce(job: Job, outcome: Outcome) -> None:
        if isinstance(outcome, Failure):
            listener.say(f"failed: {job.subject} on {job.place}: {outcome.reason}")
            return
        for warning in outcome["warnings"]:
            # The same warning with another seed's numbers in it is no news.
            kind = (job.subject, re.sub(r"-?\b\d[\d.,e+-]*", "", warning))
            if kind not in warned:
                warned.add(kind)
                listener.say(f"warning: {job.subject} on {job.place}: {warning}")

    def finish(job: Job, outcome: Outcome) -> None:
        nonlocal done
        if not isinstance(outcome, Failure):
            store.save(job.key, outcome)
        with lock:
            outcomes[job.key] = outcome
            done += cells[job.key]
            announce(job, outcome)
            listener(plan.manifest["name"], done, len(plan.cells))

    for job in plan.jobs:
        if job.key in outcomes:
            announce(job, outcomes[job.key])
    if missing := [job for job in plan.jobs if job.key not in outcomes]:
        listener(plan.manifest["name"], done, len(plan.cells))
        pool(missing, plan.workspace, finish)


def write_tables(folder: Path, plan: RunPlan, tables: dict[str, pd.DataFrame]) -> None:
    manifest = dict(plan.manifest)
    if STUDY in tables:  # a CSV file cannot say that 007 is text
        columns = tables[STUDY].items()
        manifest["text_columns"] = [
            n for n, c in columns if pd.api.types.infer_dtype(c) == "string"
        ]
    write_manifest(folder, manifest)
    for name, table in tables.items():
        write_table(table, folder / name)
