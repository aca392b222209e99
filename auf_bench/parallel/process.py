"""A worker process seen from outside: it can hang or die, and it never outlives its owner."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from subprocess import PIPE
from typing import IO, Any, cast

from auf_bench.resources import ONE_THREAD

# Allowed beyond a job's time limit for starting, importing and loading data.
_PREPARATION_SECONDS = 600.0
# The guard leads the worker's process group, and kills the group when its input closes. That
# happens however the owner ends, SIGKILL included, and reaches a worker that is stuck in compiled
# code as well as any processes that it started.
_GUARD = ["/bin/sh", "-c", "trap '' HUP; read line; kill -s KILL 0"]
# A new interpreter: multiprocessing would run the caller's script a second time.
_WORKER = [sys.executable, "-P", "-u", "-m", "auf_bench.parallel.child"]


@dataclass(frozen=True, kw_only=True)
class Job:
    """What a pool knows of a job. A subclass adds what its handler needs."""

    time_limit: float | None = None
    needs_new_process: bool = False


@dataclass(frozen=True)
class Failure:
    """Why a job gave no result."""

    reason: str


# `handler(job, start_clock)` returns a job's result, and calls `start_clock()` where the time limit
# begins. Each worker gets one copy, which can keep what jobs share. Raising ends the worker.
Handler = Callable[[Any, Callable[[], None]], Any]

# Yields each job with its result or Failure as it ends. Closing the generator stops the rest.
Pool = Callable[[Handler, Sequence[Job]], Generator[tuple[Any, Any], None, None]]


class WorkerProcess:
    """Runs one job at a time through a pickled handler, in a process that is replaced if lost."""

    def __init__(self, handler: bytes) -> None:
        self._handler = handler
        self._running: list[subprocess.Popen[bytes]] = []  # the guard, if any, and the worker
        self._lock = threading.Lock()
        self._is_closed = self._is_late = False

    def run(self, job: Job) -> Any:
        """A job whose process dies gets a second try, since the cause may lie outside it."""
        for _ in range(2):
            with self._lock:
                if self._is_closed:
                    return Failure("the run was stopped.")
                request = pickle.dumps(job) if self._running else self._handler + pickle.dumps(job)
                self._running = self._running or _start()
                child, self._is_late = self._running[-1], False
            try:
                outcome = self._ask(child, request, job.time_limit)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                ending = _ending(child)
                self._kill()
                if not self._is_late:
                    continue
                return Failure(
                    f"no answer within the time limit of {job.time_limit:g} s. If it needs longer, "
                    "raise `time_limit`."
                )
            if job.needs_new_process:
                self._kill()
            return outcome
        return Failure(f"the worker died twice on this, {ending}.")

    def close(self) -> None:
        """Stop at once. Any thread may call this."""
        self._is_closed = True
        self._kill()

    def _ask(self, child: "subprocess.Popen[bytes]", request: bytes, limit: float | None) -> Any:
        requests, replies = cast(tuple[IO[bytes], IO[bytes]], (child.stdin, child.stdout))
        requests.write(request)
        requests.flush()
        seconds, is_result = limit and limit + _PREPARATION_SECONDS, False
        while not is_result:  # any other reply starts the clock
            timer = threading.Timer(seconds or threading.TIMEOUT_MAX, self._time_out)
            timer.start()
            try:
                is_result, reply = pickle.load(replies)
            finally:
                timer.cancel()
                timer.join()
            seconds = limit
        return reply

    def _time_out(self) -> None:
        self._is_late = True
        self._kill()

    def _kill(self) -> None:
        with self._lock:
            if self._running and os.name == "posix":
                # The guard has not been waited for, so its id still names this group alone.
                with suppress(OSError):
                    os.killpg(self._running[0].pid, signal.SIGKILL)
            while self._running:
                with suppress(OSError), self._running.pop() as process:  # closes its pipes
                    process.kill()


def _start() -> "list[subprocess.Popen[bytes]]":
    environment = {
        **os.environ,
        **ONE_THREAD,
        "PYTHONHASHSEED": "0",  # the order of a set must not depend on the worker
        "PYTHONPATH": os.pathsep.join(str(entry or os.curdir) for entry in sys.path),
    }
    guards = [subprocess.Popen(_GUARD, stdin=PIPE, process_group=0)] if os.name == "posix" else []
    group = guards[0].pid if guards else None
    child = subprocess.Popen(_WORKER, stdin=PIPE, stdout=PIPE, env=environment, process_group=group)
    return [*guards, child]


def _ending(child: "subprocess.Popen[bytes]") -> str:
    with suppress(subprocess.TimeoutExpired):
        child.wait(5)
    if (status := child.returncode or 0) >= 0:
        return f"with exit status {status}"
    hint = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
    return f"from signal {-status} ({signal.strsignal(-status)}){hint}"
