"""The speed benchmark measures what it says. No test here depends on how fast anything is."""

import pytest

from auf_bench.speed.process import timed, trial


def test_peak_memory_is_the_childs(tmp_path):
    grow = "data = bytearray(b'x') * 900_000_000; print('done')"
    timing = timed(["-c", grow], tmp_path)
    assert timing.output == "done\n"
    assert timing.peak_mb > 900


def test_a_failed_command_is_not_timed(tmp_path):
    with pytest.raises(SystemExit, match="ZeroDivisionError"):
        timed(["-c", "1 / 0"], tmp_path)


def test_a_trial_scores_its_decisions(tmp_path):
    assert trial(tmp_path, "care", "lin-syn1", 500, 20).success == pytest.approx(0.95, abs=0.02)
