"""Running jobs on a dask.distributed cluster."""

import logging
import pickle
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from typing import Any

from auf_bench.errors import InputError
from auf_bench.experiments.runner.jobs import Failure, Finish, Job, Outcome, Workspace
from auf_bench.experiments.runner.sandbox import Sandbox

_JOBS_IN_FLIGHT = 2000


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`."""
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs dask: pip install 'auf-bench[cluster]'.") from None
    library: Any = distributed
    try:
        client = library.Client(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(
            f"cannot reach a dask scheduler at {address!r}: {error}. Give the address that "
            "`dask scheduler` printed, such as tcp://127.0.0.1:8786."
        ) from None
    # dask logs a traceback when the scheduler goes away, which is reported in one line instead.
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with client:
            try:
                yield client
            except Exception as error:
                if client.status == "running" and not isinstance(error, CancelledError):
                    raise
                raise ConnectionError(
                    "lost the dask scheduler. Finished cells are saved: run again to resume."
                ) from None
    finally:
        logger.setLevel(level)


def run_on_cluster(jobs: Sequence[Job], workspace: Workspace, finish: Finish, client: Any) -> None:
    """Run every job. The scheduler gives a lost worker's jobs to the others."""
    import distributed

    library: Any = distributed
    # Sent as a task, so that the scheduler can make it again if its worker is lost.
    station = client.submit(_Station, pickle.dumps(workspace), pure=False)
    waiting = iter(enumerate(jobs))
    flying: dict[Any, Job] = {}
    finished = library.as_completed(loop=client.loop)
    while True:
        for position, job in islice(waiting, _JOBS_IN_FLIGHT - len(flying)):
            future = client.submit(_run, station, pickle.dumps(job), pure=False, priority=-position)
            flying[future] = job
            finished.add(future)
        if not flying:
            return
        future = next(finished)
        finish(flying.pop(future), _outcome(future, client))


def _outcome(future: Any, client: Any) -> Outcome:
    try:
        outcome: Outcome = future.result()
    except Exception as error:  # whatever the scheduler or the worker's own Python raised
        if future.cancelled() or client.status != "running":
            raise CancelledError from None
        return Failure(f"the cluster could not run this: {type(error).__name__}: {error}")
    return outcome


class _Station:
    """A run's sandboxes on one dask worker. They close when dask lets go of it."""

    def __init__(self, workspace: bytes) -> None:
        self.workspace = workspace
        self.idle: list[Sandbox] = []
        weakref.finalize(self, _close_all, self.idle)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Station, (self.workspace,)


def _run(station: _Station, job: bytes) -> Outcome:
    """A dask thread cannot be stopped, so the job runs in a process that can."""
    try:
        sandbox = station.idle.pop()
    except IndexError:
        sandbox = Sandbox(station.workspace)
    try:
        return sandbox.run(pickle.loads(job))
    finally:
        station.idle.append(sandbox)


def _close_all(sandboxes: list[Sandbox]) -> None:
    for sandbox in sandboxes:
        sandbox.close()
