"""A throwaway project folder, and the command line run in it."""

import io
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, Popen
from types import SimpleNamespace
from unittest.mock import patch

import pandas as pd
import psutil
import pytest

from auf_bench.cli.main import main
from auf_bench.experiments.runner.results import load_results

# Setting a to v succeeds with probability v, and leaving it alone with probability 1/4.
TOY = """\
variables:
  x: uniform(0, 1)
  a: uniform(0, 0.5)
  y: a - uniform(0, 1)
context: [x]
actions: {a: {min: 0, max: 1}}
goal: [y >= 0]
"""

PLUGINS = '''\
import os, re, signal, subprocess, sys, time, warnings
from pathlib import Path

import numpy as np
import pandas as pd

from auf_bench import Decisions
from shared_level import LEVEL


class Fixed:
    """Sets a to one value, and logs each fit: who ran it, and on which rows."""

    def __init__(self, value=LEVEL, log="fits.log"):
        self.value, self.log = value, log

    def fit(self, task, rows, rng):
        with open(self.log, "a") as file:
            print(type(self).__name__, os.getpid(), rows["y"].sum(), file=file)
        # Cells are so quick that one worker could take them all before a second has started.
        while Path("meet").exists() and len(set(Path(self.log).read_text().split()[1::3])) < 2:
            time.sleep(0.02)
        self.act(task, rows, rng)
        return self

    def act(self, task, rows, rng):
        pass

    def decide(self, contexts):
        n = len(contexts)
        return Decisions(
            pd.DataFrame({"a": np.full(n, self.value)}),
            estimate=np.full(n, 0.5),
            low=np.full(n, 0.3),
            high=np.full(n, 0.7),
        )


class Random(Fixed):
    def act(self, task, rows, rng):
        self.value = (rng.random() + np.random.rand() + rows["a"].mean()) / 3


class Vandal(Fixed):
    def act(self, task, rows, rng):
        print("chatter")
        warnings.warn(f"only {rng.integers(1000)} rows were any good")
        rows.loc[:, "y"] = 0.0
        task.actions.clear()

    def decide(self, contexts):
        contexts.loc[:, "x"] = np.nan
        return super().decide(contexts)


class Raises(Fixed):
    def act(self, task, rows, rng):
        if not Path("mended").exists():
            raise ZeroDivisionError("no luck")


class Exits(Fixed):
    def act(self, task, rows, rng):
        sys.exit(3)


class Hangs(Fixed):
    def act(self, task, rows, rng):
        if not Path("mended").exists():
            subprocess.Popen(["sleep", "600"])
            Path("hanging").touch()
            re.match("(a+)+b", "a" * 99)


class Dies(Fixed):
    def act(self, task, rows, rng):
        os.kill(os.getpid(), signal.SIGKILL)


class DiesOnce(Fixed):
    def act(self, task, rows, rng):
        if not Path("died").exists():
            Path("died").touch()
            os._exit(1)


class Waits(Random):
    """Stays in its cell for as long as the file `hold` is beside the log."""

    def act(self, task, rows, rng):
        while Path(self.log).with_name("hold").exists():
            time.sleep(0.02)
        super().act(task, rows, rng)


class Hungry(Fixed):
    def act(self, task, rows, rng):
        np.ones(int(self.value * 25_000_000))
'''


@dataclass
class Project:
    folder: Path

    def __post_init__(self):
        self.write_files()

    def write_files(self):
        self.write("toy.yaml", TOY)
        self.write("mine.py", PLUGINS)
        self.write("shared_level.py", "LEVEL = 0.5\n")

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def spec(self, methods, **keys):
        sizes = {"seeds": 2, "n_train": 20, "contexts": 3, "draws": 2000}
        keys = {"benchmarks": "[toy.yaml]", "methods": methods, **sizes, **keys}
        self.write("e.yaml", "".join(f"{key}: {value}\n" for key, value in keys.items()))

    def cli(self, *arguments, draw=False):
        """Run the command in this process. Drawing the report is slow, and has its own tests."""
        from auf_bench.api import reports

        blank = SimpleNamespace(table=pd.DataFrame(), figures="", page="", caveats=())
        with (
            chdir(self.folder),
            patch.object(sys, "argv", ["auf-bench", *arguments]),
            patch.object(reports, "report", reports.report if draw else lambda folder: blank),
            redirect_stdout(io.StringIO()) as out,
            redirect_stderr(io.StringIO()) as err,
            pytest.raises(SystemExit) as stop,
        ):
            main()
        return SimpleNamespace(status=stop.value.code, out=out.getvalue(), err=err.getvalue())

    def run(self, *arguments, out="out", **options):
        jobs = [] if {"--jobs", "--scheduler"} & set(arguments) else ["--jobs", "1"]
        return self.cli("run", "e.yaml", "--out", out, *jobs, *arguments, **options)

    def start(self):
        """Begin a run in a process of its own."""
        command = [sys.executable, "-m", "auf_bench", "run", "e.yaml", "--out", "out", "-j", "1"]
        return Popen(command, cwd=self.folder, stdout=PIPE, stderr=PIPE, text=True)

    def results(self, out="out"):
        return load_results(self.folder / out)

    def scores(self, out="out"):
        return self.results(out).cells.drop(columns=["fit_seconds", "decide_seconds"])

    def fits(self):
        """(class, process id, sum of y) for every fit so far."""
        log = self.folder / "fits.log"
        return [line.split() for line in log.read_text().splitlines()] if log.exists() else []

    def saved(self):
        return sorted((self.folder / "out" / "cells").glob("[!.]*.json"))

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 300  # only so that a fault cannot hang the suite
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def wait_until_gone(self, processes):
        def is_gone(process):
            try:
                return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        self.wait_until(lambda: all(map(is_gone, processes)))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    return lambda: Project(tmp_path_factory.mktemp("project"))
