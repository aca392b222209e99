"""The pool alone, with a handler that knows nothing of experiments."""

from collections import deque
from importlib import import_module

from auf_bench.parallel.pool import Workers, next_job
from auf_bench.parallel.process import Failure

HANDLER = """\
import os, time
from dataclasses import dataclass

from auf_bench.parallel.process import Job


@dataclass(frozen=True)
class Steps(Job):
    untimed: str
    timed: str


def handle(job, start_clock):
    eval(job.untimed)
    start_clock()
    return eval(job.timed)
"""


def test_each_job_gets_its_result_or_its_failure(project, monkeypatch):
    project.write("plain_handler.py", HANDLER)
    monkeypatch.syspath_prepend(project.folder)
    module = import_module("plain_handler")
    expected = {
        module.Steps("time.sleep(1.5)", "6 * 7", time_limit=1): 42,
        module.Steps("0", "time.sleep(600)", time_limit=0.2): Failure(
            "no answer within the time limit of 0.2 s. If it needs longer, raise `time_limit`."
        ),
        module.Steps("0", "None"): None,
        module.Steps("0", "os._exit(0)"): Failure(
            "the worker died twice on this, with exit status 0."
        ),
        module.Steps("0", "os.environ['VECLIB_MAXIMUM_THREADS']"): "1",
    }
    with Workers(2).pool(print) as pool:
        assert dict(pool(module.handle, list(expected))) == expected
        assert list(pool(module.handle, [])) == []


def test_an_idle_worker_takes_the_later_half_of_the_longest_queue():
    queues = [deque("abcde"), deque("x"), idle := deque()]
    assert next_job(idle, queues) == "c"
    assert list(map("".join, queues)) == ["ab", "x", "de"]
    assert [next_job(idle, queues) for _ in range(6)] == ["d", "e", "b", "a", "x", None]
