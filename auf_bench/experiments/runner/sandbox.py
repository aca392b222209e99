"""A worker process seen from outside: it can hang or die, and it never outlives its owner."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

from auf_bench.experiments.runner.jobs import Failure, Job, Outcome

# Starting, importing and drawing the rows are not charged to a cell's time limit.
_PREPARATION_SECONDS = 600.0
_THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS"),
)


class Sandbox:
    """Runs one job at a time in a process of its own, which is replaced when it is lost.

    The process is a new interpreter, so the caller's script is never imported a second time.
    """

    def __init__(self, workspace: bytes) -> None:
        self._workspace = workspace
        self._process: _Process | None = None
        self._lock = threading.Lock()
        self.is_closed = False

    def run(self, job: Job) -> Outcome:
        """A job whose process dies gets a second try, since the cause may lie outside it."""
        for _ in range(2):
            with self._lock:
                if self.is_closed:
                    return Failure("the run was stopped.")
                process = self._process = self._process or _Process(self._workspace)
            try:
                outcome = process.run(job)
            except Empty:
                self._discard()
                return Failure(
                    f"no answer within the time limit of {job.time_limit:g} s. If it needs longer, "
                    "raise `time_limit`."
                )
            except (EOFError, OSError):
                ending = process.ending()
                self._discard()
                continue
            if job.needs_new_process:
                self._discard()
            return outcome
        return Failure(f"the worker died twice on this, {ending}.")

    def close(self) -> None:
        """Stop at once. Any thread may call this."""
        self.is_closed = True
        self._discard()

    def _discard(self) -> None:
        with self._lock:
            if self._process is not None:
                self._process.kill()
            self._process = None


class _Process:
    def __init__(self, workspace: bytes) -> None:
        self._unsent = workspace
        self._guard = _start_guard()
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "auf_bench.experiments.runner.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_environment(),
            process_group=self._guard.pid if self._guard else None,
        )
        self._replies: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._listen, args=(self._child.stdout,), daemon=True).start()

    def run(self, job: Job) -> Outcome:
        """Raises Empty when time runs out, and EOFError or OSError if the process is gone."""
        assert self._child.stdin is not None
        try:
            self._child.stdin.write(self._unsent + pickle.dumps(job))
            self._child.stdin.flush()
        except ValueError:  # closed by another thread
            raise EOFError from None
        self._unsent = b""
        reply = self._replies.get(timeout=job.time_limit and job.time_limit + _PREPARATION_SECONDS)
        if reply is None:  # the timed work has begun
            reply = self._replies.get(timeout=job.time_limit)
        if reply is EOFError:
            raise EOFError
        outcome: Outcome = reply
        return outcome

    def ending(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
        if (status := self._child.returncode or 0) >= 0:
            return f"with exit status {status}"
        hint = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
        return f"from signal {-status} ({signal.strsignal(-status)}){hint}"

    def kill(self) -> None:
        self._child.kill()
        if self._guard is not None:
            # The guard has not been waited for, so its id still names this group alone.
            with suppress(OSError):
                os.killpg(self._guard.pid, signal.SIGKILL)
        for process in filter(None, (self._child, self._guard)):
            assert process.stdin is not None
            with suppress(OSError):
                process.stdin.close()
            process.wait()

    def _listen(self, stream: IO[bytes]) -> None:
        with stream, suppress(Exception):
            while True:
                self._replies.put(pickle.load(stream))
        self._replies.put(EOFError)


def _start_guard() -> "subprocess.Popen[bytes] | None":
    """Start a new process group, whose leader kills it all when this process's pipe to it closes.

    That happens however this process ends, SIGKILL included, and reaches a worker that is stuck in
    compiled code as well as any processes that it started.
    """
    if os.name != "posix":
        return None
    script = "trap '' HUP; read line; kill -s KILL 0"
    return subprocess.Popen(["/bin/sh", "-c", script], stdin=subprocess.PIPE, process_group=0)


def _environment() -> dict[str, str]:
    return {
        **os.environ,
        **dict.fromkeys(_THREAD_VARIABLES, "1"),
        "PYTHONHASHSEED": "0",  # the order of a set must not depend on the worker
        "PYTHONPATH": os.pathsep.join(str(entry or os.curdir) for entry in sys.path),
    }
