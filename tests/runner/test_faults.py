"""Methods, workers, disks and runs that fail."""

import errno
import os
import signal
from unittest.mock import patch

import psutil
import pytest

import auf_bench
from auf_bench.parallel.process import Failure


def test_failed_cells_are_shown_and_recorded_but_not_saved(project):
    project.spec(
        "[mine:Raises, mine:Exits, {name: mine:Fixed, label: far, params: {value: 2}}, "
        "{name: mine:Fixed, label: nan, params: {value: null}}, mine:Dies, mine:DiesOnce]",
        seeds=1,
    )
    project.edit("mine.py", "np.full(n, self.value)", "np.full(n, self.value, float)")
    result = project.run()
    assert result.status == 1
    assert "failed: mine:Raises on toy, n_train 20, seed 0: ZeroDivisionError" in result.err
    assert "1 computed, 0 reused, 5 failed" in result.err
    cells = project.results().cells
    assert cells["status"].tolist() == ["failed"] * 5 + ["ok"]
    reasons = ["no luck (at mine.py:", "SystemExit", "its bounds", "not a number", "signal 9", ""]
    assert all(reason in error for reason, error in zip(reasons, cells["error"], strict=True))
    assert cells["success"].isna().tolist() == [True] * 5 + [False]
    assert cells[["no_action", "oracle"]].notna().all(axis=None)
    assert "1 saved, 5 to run" in project.run("--dry-run").out


def test_a_hanging_method_costs_only_its_own_cell(project):
    project.spec("[mine:Hangs]", seeds=1, time_limit=0.5)
    before = psutil.Process().children(recursive=True)
    assert project.run().status == 1
    assert "time limit of 0.5 s" in project.results().cells["error"][0]
    assert psutil.Process().children(recursive=True) == before


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_leaves_no_process_and_resumes(project, stop, status):
    project.spec("[mine:Fixed, mine:Hangs]", seeds=1)
    # A shell's background job ignores SIGINT, and would pass that on.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with project.start() as run:
        try:
            project.wait_until(lambda: (project.folder / "hanging").exists() or run.poll())
            family = psutil.Process(run.pid).children(recursive=True)
            assert "sleep" in [process.name() for process in family]
            second = project.run()
            assert (second.status, "another run is writing" in second.err) == (2, True)
            run.send_signal(stop)
            assert run.wait() == status
        finally:
            run.kill()
            signal.signal(signal.SIGINT, previous)
        project.wait_until_gone(family)
        assert "Traceback" not in run.stderr.read()
    assert "has not finished" in project.cli("report", "out", draw=True).err
    project.write("mended", "")
    assert "1 computed, 1 reused" in project.run().err
    assert [name for name, _, _ in project.fits()] == ["Fixed", "Hangs", "Hangs"]


def test_a_full_disk_stops_the_run_and_keeps_what_was_saved(project):
    project.spec("[mine:Fixed]", seeds=3)
    full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with patch("os.fsync", side_effect=[None] * 3 + [full] * 9):
        result = project.run()
    assert result.status == 2
    assert "No space left on device. Free some space" in result.err
    assert not list((project.folder / "out").rglob(".partial-*"))
    assert "1 saved, 2 to run" in project.run("--dry-run").out


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_gets_a_warning(project, every_job_fails, code):
    project.spec("[no-action]", seeds=1)
    project.write("out/.lock", "")  # as a killed run leaves it
    with patch("fcntl.flock", side_effect=OSError(code, os.strerror(code))):
        result = project.run()
    assert "the file system of out has no locks" in result.err
    assert len(project.results().cells) == 1
    assert (project.folder / "out" / ".lock").read_text() == ""


@pytest.fixture
def every_job_fails(monkeypatch):
    monkeypatch.setattr(
        "auf_bench.parallel.process.WorkerProcess.run", lambda self, job: Failure("broke")
    )


def test_a_failed_oracle_fails_its_cells_and_the_report_is_still_drawn(project, every_job_fails):
    project.spec("[no-action]", seeds=1)
    result = project.run(draw=True)
    assert (result.status, "failed" in result.out) == (1, True)
    assert project.results().cells["error"].tolist() == ["the oracle failed: broke"]
    assert project.results().decisions.empty


def test_a_study_with_a_failed_part_presents_nothing(project, every_job_fails):
    project.write("e.yaml", "study: graphs\nbenchmarks: [bank]\n")
    result = project.run()
    assert (result.status, result.out) == (1, "")
    assert "failed: graphs on benchmark bank: broke" in result.err
    assert not (project.folder / "out" / "study.csv").exists()
    with pytest.raises(RuntimeError, match="1 of the study's parts failed"):
        auf_bench.run(project.folder / "e.yaml", project.folder / "out")
