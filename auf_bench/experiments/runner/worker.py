"""A worker process: reads the workspace and then jobs from standard input, and answers each."""

import os
import pickle
import pkgutil
import random
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from auf_bench.errors import InputError
from auf_bench.experiments.runner.code import Module, digest, library_version
from auf_bench.experiments.runner.jobs import Failure, Job, Outcome, ScenarioName, Workspace
from auf_bench.experiments.runner.plugins import SentModules
from auf_bench.experiments.runner.scenario import Scenario

_LONGEST_REASON = 600


class Worker:
    """Runs jobs in turn, and keeps the latest scenario for the next one."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._benchmark = lru_cache(1)(lambda name: pickle.loads(workspace.benchmarks[name]))
        self._scenario = lru_cache(1)(self._new_scenario)
        self._thread_pools = cache(self._check_code)
        self._checked = set(workspace.modules)
        sys.meta_path.insert(0, SentModules(workspace.modules))
        sys.path.extend(map(str, workspace.folders))

    def run(self, job: Job, on_start: Callable[[], None]) -> Outcome:
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("default")
                for category in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
                    warnings.simplefilter("ignore", category)
                scenario = [self._scenario(job.scenario)] if job.scenario else []
                work = pkgutil.resolve_name(job.function)(*scenario, **job.arguments)
                caught.clear()
                with self._thread_pools(job.code).limit(limits=1):
                    on_start()
                    _seed_globals(job)
                    record = work()
        except BaseException as error:  # a plug-in may raise anything, and call sys.exit
            return Failure(_reason(error))
        texts = [*record.get("warnings", ()), *(str(warning.message) for warning in caught)]
        return {**record, "warnings": list(dict.fromkeys(map(_one_line, texts)))}

    def _new_scenario(self, name: ScenarioName) -> Scenario:
        return Scenario(self._benchmark(name.digest), name.seed, name.contexts, name.draws)

    def _check_code(self, fingerprint: str) -> ThreadpoolController:
        """Refuse to save other code's result under this code's key. Finds its thread pools too."""
        code = self._workspace.code[fingerprint]
        for name, version in code.libraries.items():
            if library_version(name) != version:
                raise InputError(
                    f"the worker has {name} {library_version(name)} and the run has {version}. "
                    "Install the same versions on both."
                )
        for name in code.modules.keys() - self._checked:
            if (module := Module.find(name)) is None or digest(module.source) != code.modules[name]:
                raise InputError(
                    f"the worker's {name} differs from the one with which the run began. Run "
                    "again; on a cluster, install the same code everywhere."
                )
            self._checked.add(name)
        return ThreadpoolController()


def _seed_globals(job: Job) -> None:
    """A plug-in that ignores its `rng` still gives the same result on any worker."""
    seed = int(digest([job.scenario, job.arguments.get("n_train")])[:8], 16)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def _reason(error: BaseException) -> str:
    if isinstance(error, InputError):
        return _one_line(str(error))
    frames = traceback.extract_tb(error.__traceback__)
    # The deepest line outside the libraries is the one that its author can mend.
    own = [frame for frame in frames[1:] if not Module(Path(frame.filename), b"").is_installed]
    frame = (own or frames)[-1]
    text = _one_line(f"{type(error).__name__}: {error}")
    return f"{text} (at {Path(frame.filename).name}:{frame.lineno})"


def _one_line(text: object) -> str:
    printable = "".join(c if c.isprintable() else " " for c in str(text)[:_LONGEST_REASON])
    return " ".join(printable.split())


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A method that prints, or reads its input, must not touch the messages.
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    if hasattr(os, "register_at_fork"):  # a child that kept the pipe would hide this one's death
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, replies.fileno()))

    def reply(message: Outcome | None) -> None:
        pickle.dump(message, replies)
        replies.flush()

    try:
        worker = Worker(pickle.load(requests))
        while True:
            reply(worker.run(pickle.load(requests), on_start=lambda: reply(None)))
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        os._exit(0)  # the run is over


if __name__ == "__main__":
    main()
