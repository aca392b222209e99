"""Where jobs run: in processes on this machine, or on a cluster."""

import logging
import pickle
import threading
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any

from auf_bench.errors import InputError
from auf_bench.parallel.process import Failure, Handler, Job, Pool, WorkerProcess
from auf_bench.resources import available_cores

_MOST_DEFAULT_WORKERS = 8  # a number whose memory any machine has

_JOBS_IN_FLIGHT = 2000


@dataclass(frozen=True)
class Workers:
    """The options `--jobs` and `--scheduler`. The default is a local worker for each core."""

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"--jobs must be at least 1, got {self.jobs}.")
        if self.jobs is not None and self.scheduler is not None:
            raise InputError("--jobs counts local workers, and --scheduler has its own. Keep one.")

    def pool(self, say: Callable[[str], None]) -> AbstractContextManager[Pool]:
        if self.scheduler is None:
            return nullcontext(self._run_locally)
        return cluster_pool(self.scheduler, say)

    def _run_locally(
        self, handler: Handler, jobs: Sequence[Job]
    ) -> Generator[tuple[Job, Any], None, None]:
        """Each worker starts with a run of adjacent jobs, which can then share what they load."""
        n = min(self.jobs or min(available_cores(), _MOST_DEFAULT_WORKERS), len(jobs) or 1)
        queues = [deque(jobs[len(jobs) * i // n : len(jobs) * (i + 1) // n]) for i in range(n)]
        running: dict[Future[Any], tuple[Job, WorkerProcess, deque[Job]]] = {}

        def submit(process: WorkerProcess, queue: deque[Job]) -> None:
            if (job := next_job(queue, queues)) is None:
                process.close()
            else:
                running[threads.submit(process.run, job)] = job, process, queue

        pickled = pickle.dumps(handler)
        with ThreadPoolExecutor(n) as threads, ExitStack() as stack:
            for queue in queues:
                submit(stack.enter_context(closing(WorkerProcess(pickled))), queue)
            while running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    job, process, queue = running.pop(future)
                    submit(process, queue)
                    yield job, future.result()


def next_job(own: deque[Job], queues: Sequence[deque[Job]]) -> Job | None:
    """Work stealing: a worker whose queue is empty takes the later half of the longest one."""
    if not own:
        longest = max(queues, key=len)
        own.extendleft([longest.pop() for _ in range((len(longest) + 1) // 2)])
    return own.popleft() if own else None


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
