"""A run's jobs, and how a worker process carries one out."""

import pickle
import random
import sys
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from auf_bench.errors import InputError
from auf_bench.experiments.runner.code import Code, SentModules, digest, is_installed
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.parallel.process import Failure, Job

_LONGEST_REASON = 600

# A finished job's result, as plain data.
Record = dict[str, Any]
Outcome = Record | Failure


class ScenarioName(NamedTuple):
    digest: str
    seed: int
    contexts: int
    draws: int


@dataclass(frozen=True)
class KeyedJob(Job):
    """One unit of saved work: a cell, a seed's oracle, or a part of a study.

    Given the scenario (if any) and the arguments, `prepare` does what is not timed and returns a
    callable that does the rest.
    """

    key: str  # names everything that the record depends on
    subject: str  # the method's label or the study's name, for messages
    place: str  # which of the subject's jobs this is, for messages
    prepare: Callable[..., Callable[[], Record]]
    arguments: dict[str, Any]
    code: str  # a fingerprint, among the worker's `code`
    scenario: ScenarioName | None = None


class Worker:
    """The handler of a run's jobs. It holds all that they share, so needs no file of the run.

    `benchmarks` are pickled, by digest. `folders` are where plug-ins were found on this machine.
    """

    def __init__(
        self, code: Sequence[Code], benchmarks: dict[str, bytes], folders: Sequence[Path] = ()
    ) -> None:
        self.code = {entry.fingerprint: entry for entry in code}
        self._sent = {name: file for entry in code for name, file in entry.local.items()}
        self._benchmarks, self._folders = benchmarks, folders
        self._latest: dict[ScenarioName, Scenario] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Runs once, in the worker process."""
        vars(self).update(state)
        self._checked = cache(self._check)
        if self._sent:
            sys.meta_path.insert(0, SentModules(self._sent))
            sys.path.extend(map(str, self._folders))

    def __call__(self, job: KeyedJob, start_clock: Callable[[], None]) -> Outcome:
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("default")
                for category in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
                    warnings.simplefilter("ignore", category)
                scenario = [self._scenario(job.scenario)] if job.scenario else []
                work = job.prepare(*scenario, **job.arguments)
                caught.clear()
                with self._checked(job.code, len(sys.modules)).limit(limits=1):
                    start_clock()
                    _seed_globals(job)
                    record = work()
            self._checked(job.code, len(sys.modules))
        except BaseException as error:  # a plug-in may raise anything, and call sys.exit
            return Failure(_reason(error))
        texts = [*record.get("warnings", ()), *(str(warning.message) for warning in caught)]
        return {**record, "warnings": list(dict.fromkeys(map(_one_line, texts)))}

    def _scenario(self, name: ScenarioName) -> Scenario:
        if name not in self._latest:
            benchmark = pickle.loads(self._benchmarks[name.digest])
            self._latest = {name: Scenario(benchmark, name.seed, name.contexts, name.draws)}
        return self._latest[name]

    def _check(self, fingerprint: str, modules_loaded: int) -> ThreadpoolController:
        """Any import may have loaded an edited file, or a library with a thread pool of its own."""
        self.code[fingerprint].require_installed()
        return ThreadpoolController()


@dataclass(frozen=True)
class RunPlan:
    """`cells` has the keys that each cell (or part) needs, its own first. Cells may share jobs.

    `tables` turns the jobs' outcomes, by key, into the tables to save, by file name.
    """

    manifest: dict[str, Any]
    jobs: list[KeyedJob]
    worker: Worker
    cells: Sequence[tuple[str, ...]]
    tables: Callable[[Mapping[str, Outcome]], dict[str, pd.DataFrame]]


def _seed_globals(job: KeyedJob) -> None:
    """A plug-in that ignores its `rng` still gives the same result on any worker."""
    seed = int(digest([job.scenario, job.arguments.get("n_train")])[:8], 16)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def _reason(error: BaseException) -> str:
    if isinstance(error, InputError):
        return _one_line(error)
    frames = traceback.extract_tb(error.__traceback__)
    # The deepest line outside the libraries is the one that its author can mend.
    frame = ([f for f in frames[1:] if not is_installed(Path(f.filename))] or frames)[-1]
    text = _one_line(f"{type(error).__name__}: {error}")
    return f"{text} (at {Path(frame.filename).name}:{frame.lineno})"


def _one_line(text: object) -> str:
    printable = "".join(c if c.isprintable() else " " for c in str(text)[:_LONGEST_REASON])
    return " ".join(printable.split())
