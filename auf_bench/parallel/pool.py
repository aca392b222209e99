"""Where jobs run: in processes on this machine, or on a cluster."""

import pickle
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass
from typing import Any

from auf_bench.errors import InputError
from auf_bench.parallel.cluster import cluster_pool
from auf_bench.parallel.jobs import Handler, Job, Pool
from auf_bench.parallel.process import WorkerProcess
from auf_bench.resources import available_cores

_MOST_DEFAULT_WORKERS = 8  # a number whose memory any machine has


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
