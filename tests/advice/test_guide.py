"""The guides' commands, as written."""

import re
import shlex
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[2]


def blocks(language, name="guide"):
    guide = (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", guide, re.DOTALL)


def followed(cli, name, smaller=()):
    """What each command of a guide printed, with some of its numbers made `smaller`."""
    Path("data").symlink_to(ROOT / "data")
    printed = {}
    for line in "".join(blocks("sh", name)).replace("\\\n", "").splitlines():
        result = cli(
            *(command := [dict(smaller).get(word, word) for word in shlex.split(line)[1:]])
        )
        assert result.status == 0, result.err
        printed[command[0]] = result.out
    return printed


def figures(text):
    return {k: float(v) for k, v in re.findall(r"(?m)^(.+?): +([-+]?\d+\.\d+)", text)}


def test_guide(cli):
    (task,) = blocks("yaml")
    assert task == (ROOT / "data" / "examples" / "loan-task.yaml").read_text(encoding="utf-8")
    printed = followed(cli, "guide")
    assert list(printed) == ["sample", "recommend", "score"]
    scores = figures(printed["score"])
    assert scores["This plan"] > scores["Doing nothing"] + 0.15
    assert scores["Regret"] < 0.03
    assert abs(scores["Claimed"] - scores["This plan"]) < 0.06
    assert "unavailable" not in next(Path().rglob("plan.html")).read_text(encoding="utf-8")

    names = {}
    exec(*blocks("python"), names)
    saved = pd.read_csv(next(Path().rglob("plan.csv")))
    pd.testing.assert_frame_equal(names["plan"], saved, check_dtype=False)


def test_guide_to_a_budget(cli):
    (task,) = blocks("yaml", "guide-budget")
    assert task == (ROOT / "data" / "examples" / "incentive-task.yaml").read_text(encoding="utf-8")
    printed = followed(cli, "guide-budget", {"3000": "600", "6000": "1200"})
    assert list(printed) == ["sample", "fit", "recommend", "evaluate", "score"]
    scores = figures(printed["score"])
    assert scores["This plan"] > scores["Doing nothing"] + 0.15
    assert "What more or less money" in next(Path().rglob("plan.html")).read_text(encoding="utf-8")

    names = {}
    exec(*blocks("python", "guide-budget"), names)
    saved = pd.read_csv(next(Path().rglob("plan.csv")))
    pd.testing.assert_frame_equal(names["plan"], saved, check_dtype=False)
    assert saved["cost"].sum() == 1000
