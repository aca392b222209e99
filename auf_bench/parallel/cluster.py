"""Running jobs on a dask.distributed cluster."""

import logging
import pickle
import threading
import weakref
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any

from auf_bench.errors import InputError
from auf_bench.parallel.jobs import Failure, Handler, Job, Pool
from auf_bench.parallel.process import WorkerProcess

_JOBS_IN_FLIGHT = 2000


@contextmanager
def cluster_pool(address: str, say: Callable[[str], None]) -> Iterator[Pool]:
    """The workers of the scheduler at `address`, which gives a lost worker's jobs to the others."""
    try:
        client = import_module("distributed").Client(address, set_as_default=False)
    except ImportError:
        raise InputError("--scheduler needs dask: pip install 'auf-bench[cluster]'.") from None
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(
            f"cannot reach a dask scheduler at {address!r}: {error}. Give the address that "
            "`dask scheduler` printed, such as tcp://127.0.0.1:8786."
        ) from None
    # dask logs a traceback when the scheduler goes away, which is reported in one line instead.
    logger = logging.getLogger("distributed.client")
    with ExitStack() as stack, client:
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        try:
            if not client.nthreads():
                say("The scheduler has no workers yet. The run will wait for them.")
            yield partial(_run_all, client)
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise ConnectionError("lost the dask scheduler. Run again to resume.") from None


def _run_all(
    client: Any, handler: Handler, jobs: Sequence[Job]
) -> Generator[tuple[Job, Any], None, None]:
    # Sent as a task, so that the scheduler can make it again if its worker is lost.
    shared = client.submit(_PickledHandler, pickle.dumps(handler), pure=False)
    waiting = enumerate(jobs)
    running: dict[Any, Job] = {}
    finished = import_module("distributed").as_completed(loop=client.loop)
    while True:
        for position, job in islice(waiting, _JOBS_IN_FLIGHT - len(running)):
            future = client.submit(_run, shared, pickle.dumps(job), pure=False, priority=-position)
            running[future] = job
            finished.add(future)
        if not running:
            return
        future = next(finished)
        try:
            outcome = future.result()
        except Exception as error:  # whatever the scheduler or the worker's own Python raised
            if future.cancelled() or client.status != "running":
                raise CancelledError from None
            outcome = Failure(f"the cluster could not run this: {type(error).__name__}: {error}")
        yield running.pop(future), outcome


@dataclass(frozen=True, eq=False)
class _PickledHandler:
    data: bytes


# On a dask worker, each thread's process for each handler. They end when dask drops the handler.
_PROCESSES = weakref.WeakKeyDictionary[_PickledHandler, dict[int, WorkerProcess]]()


def _run(handler: _PickledHandler, job: bytes) -> Any:
    """A dask thread cannot be stopped, so the job runs in a process that can."""
    processes = _PROCESSES.setdefault(handler, {})
    if (thread := threading.get_ident()) not in processes:
        processes[thread] = WorkerProcess(handler.data)
        weakref.finalize(handler, processes[thread].close)
    return processes[thread].run(pickle.loads(job))
