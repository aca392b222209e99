"""Timing a fresh Python process on one thread. Imports nothing heavy, since a child's peak memory
starts from its parent's."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auf_bench.resources import ONE_THREAD

_RSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float  # of the largest process, libraries and data included
    output: str


@dataclass(frozen=True)
class Trial:
    """One method, fitted once and asked for a batch of decisions."""

    fit_seconds: float
    decide_seconds: float
    success: float
    peak_mb: float


def timed(arguments: list[str], folder: Path) -> Timing:
    """Run `python ARGUMENTS` in `folder`."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        command, environment = [sys.executable, *arguments], os.environ | ONE_THREAD
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=err)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if child.returncode:
            raise SystemExit(f"{' '.join(arguments)} failed:\n{err.read()}")
        return Timing(seconds, usage.ru_maxrss / _RSS_PER_MB, out.read())


def trial(
    folder: Path, method: str, benchmark: str, rows: int, contexts: int, **params: Any
) -> Trial:
    request = json.dumps([method, params, benchmark, rows, contexts])
    timing = timed(["-m", "auf_bench.speed.trial", request], folder)
    return Trial(**json.loads(timing.output), peak_mb=timing.peak_mb)


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"
