"""Carrying a plan out: reuse what is saved, run the rest, and write the tables."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

import pandas as pd

from auf_bench.experiments.runner.code import importing_from
from auf_bench.experiments.runner.folder import check_folder, load_record, save_record, write_tables
from auf_bench.experiments.runner.jobs import Outcome
from auf_bench.experiments.runner.plan import plan_run
from auf_bench.experiments.specs.source import read_source
from auf_bench.parallel.process import Failure, Pool
from auf_bench.progress import Progress
from auf_bench.specs.builtin import built_in

PathLike = str | os.PathLike[str]


class Run:
    """An experiment or a study, checked, with what its folder has saved. A part counts as a cell.

    Each override is `dotted.key=YAML`. Constructing a run writes nothing.
    """

    def __init__(
        self,
        spec: PathLike,
        out: PathLike | None = None,
        overrides: Sequence[str] = (),
        replace: bool = False,
    ) -> None:
        source = read_source(spec if isinstance(spec, str) else Path(spec), overrides)
        name = source.path.stem
        # A built-in spec names no files, so any path in it came from the command line.
        home = Path() if spec in built_in("experiment") else source.path.parent
        folders = [home.resolve(), Path.cwd()]
        with source.locating(), importing_from(folders):
            self.plan = plan_run(name, source.data, home, folders)
        self.folder = Path("results", "runs", name) if out is None else Path(out).expanduser()
        self.replace = replace
        check_folder(self.folder, self.plan.manifest, replace)
        self._outcomes: dict[str, Outcome] = {
            job.key: record
            for job in self.plan.jobs
            if (record := load_record(self.folder, job.key))
        }
        self.cells = len(self.plan.cells)
        self.saved = self.cells - self.unfinished
        self.tables: dict[str, pd.DataFrame] = {}

    @property
    def unfinished(self) -> int:
        """The number of cells that lack a record. After `complete`, these have failed."""
        done = {key for key, outcome in self._outcomes.items() if isinstance(outcome, dict)}
        return sum(not done.issuperset(keys) for keys in self.plan.cells)

    def complete(self, pool: Pool, progress: Progress, say: Callable[[str], None]) -> None:
        """Run what is missing and write the tables. A failure is never saved."""
        plan, outcomes = self.plan, self._outcomes
        saved = [(job, outcomes[job.key]) for job in plan.jobs if job.key in outcomes]
        missing = [job for job in plan.jobs if job.key not in outcomes]
        cells = Counter(own for own, *_ in plan.cells)
        done = sum(cells[key] for key in outcomes)
        warned: set[tuple[str, str]] = set()
        progress(plan.manifest["name"], done, self.cells)
        with closing(pool(plan.worker, missing)) as finished:
            for job, outcome in chain(saved, finished):
                if job.key not in outcomes:
                    if not isinstance(outcome, Failure):
                        save_record(self.folder, job.key, outcome)
                    outcomes[job.key] = outcome
                    progress(plan.manifest["name"], done := done + cells[job.key], self.cells)
                if isinstance(outcome, Failure):
                    say(f"failed: {job.subject} on {job.place}: {outcome.reason}")
                    continue
                for warning in outcome["warnings"]:
                    # The same warning with another seed's numbers in it is no news.
                    kind = (job.subject, re.sub(r"-?\b\d[\d.,e+-]*", "", warning))
                    if kind not in warned:
                        warned.add(kind)
                        say(f"warning: {job.subject} on {job.place}: {warning}")
        self.tables = plan.tables(outcomes)
        if self.tables:
            write_tables(self.folder, plan.manifest, self.tables)
