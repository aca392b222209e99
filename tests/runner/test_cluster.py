"""A real dask scheduler and two worker processes, on loopback."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from unittest.mock import patch

import psutil
import pytest

from auf_bench.api import experiments
from auf_bench.cli.progress import ProgressBar

dask = pytest.importorskip("dask")
pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(project, tmp_path_factory):
    """The address, the scheduler and the workers, which run in a folder with none of our files."""
    home = tmp_path_factory.mktemp("elsewhere")
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        file = home / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", file)
        project.wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", home]
        yield address, scheduler, [start("worker", address, *options) for _ in range(2)]


def test_a_cluster_gives_the_local_results_and_survives_faults(project, cluster):
    address, scheduler, workers = cluster
    log = project.folder / "fits.log"
    project.spec(f"[{{name: mine:Waits, params: {{log: '{log}'}}}}, cme]", seeds=8)
    assert project.run(out="local").status == 0
    log.unlink()
    project.write("hold", "")

    def kill_a_busy_worker():
        try:
            project.wait_until(lambda: len({process for _, process, _ in project.fits()}) == 2)
            family = psutil.Process(workers[0].pid).children(recursive=True)
            assert {str(p.pid) for p in family} & {process for _, process, _ in project.fits()}
            workers[0].kill()
            project.wait_until_gone(family)
        finally:
            (project.folder / "hold").unlink()

    def plan_then_remove_files(*arguments):
        planned = plan(*arguments)
        for name in ("toy.yaml", "mine.py", "shared_level.py"):
            (project.folder / name).unlink()
        return planned

    plan = experiments.Run
    with (
        ThreadPoolExecutor() as threads,
        patch.object(experiments, "Run", plan_then_remove_files),
    ):
        killer = threads.submit(kill_a_busy_worker)
        result = project.run("--scheduler", address)
        killer.result()
    assert "16 computed" in result.err
    assert len(project.fits()) >= 8 + 1
    assert project.scores().equals(project.scores("local"))
    assert project.results().decisions.equals(project.results("local").decisions)
    project.wait_until(lambda: not psutil.Process(workers[1].pid).children())

    project.write_files()
    project.spec("[mine:Hangs]", seeds=1, time_limit=0.5)
    result = project.run("--scheduler", address, out="hung")
    assert (result.status, "time limit of 0.5 s" in result.err) == (1, True)

    project.spec("[mine:Raises]", seeds=200)
    with patch.object(ProgressBar, "say", lambda self, message: scheduler.kill()):
        result = project.run("--scheduler", address, out="hung-up")
    assert result.status == 2
    assert result.err.splitlines()[-1].startswith("error: lost the dask scheduler")


def test_an_address_with_no_scheduler_is_bad_input(project):
    project.spec("[no-action]")
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        result = project.run("--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert (result.status, "cannot reach a dask scheduler" in result.err) == (2, True)
    assert not (project.folder / "out").exists()
