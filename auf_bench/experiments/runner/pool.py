"""Running jobs on this machine."""

import os
import pickle
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from auf_bench.experiments.runner.jobs import Finish, Job, Workspace
from auf_bench.experiments.runner.sandbox import Sandbox

_MOST_DEFAULT_WORKERS = 8


def default_workers() -> int:
    """One per core that this process may use, up to a number whose memory any machine has."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_DEFAULT_WORKERS)


def run_locally(jobs: Sequence[Job], workspace: Workspace, finish: Finish, workers: int) -> None:
    """Run every job, calling `finish` from a worker's thread before it takes its next one."""
    shared = pickle.dumps(workspace)
    sandboxes = [Sandbox(shared) for _ in range(min(workers, len(jobs)))]
    dealer = _Dealer(jobs)

    def work(sandbox: Sandbox) -> None:
        for job in dealer.hand():
            outcome = sandbox.run(job)
            if isinstance(outcome, dict) or not sandbox.is_closed:
                finish(job, outcome)
            if sandbox.is_closed:
                return
        sandbox.close()

    with ThreadPoolExecutor(len(sandboxes)) as threads:
        try:
            for lane in as_completed([threads.submit(work, sandbox) for sandbox in sandboxes]):
                lane.result()
        finally:
            for sandbox in sandboxes:
                sandbox.close()


class _Dealer:
    """Gives a worker all the jobs of one scenario, so that its data are drawn once.

    When no scenario is left, an idle worker joins the one with the most jobs waiting.
    """

    def __init__(self, jobs: Sequence[Job]) -> None:
        groups: dict[object, deque[Job]] = {}
        for job in jobs:
            groups.setdefault(job.scenario, deque()).append(job)
        self._untouched = deque(groups.values())
        self._begun: list[deque[Job]] = []
        self._lock = threading.Lock()

    def hand(self) -> Iterator[Job]:
        group: deque[Job] = deque()
        while True:
            with self._lock:
                if not (group := group or self._next_group()):
                    return
                job = group.popleft()
            yield job

    def _next_group(self) -> deque[Job]:
        self._begun = [group for group in self._begun if group]
        if self._untouched:
            self._begun.append(self._untouched.popleft())
            return self._begun[-1]
        return max(self._begun, key=len, default=deque())
