"""The guide's commands, as written."""

import re
import shlex
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[2]


def blocks(language):
    guide = (ROOT / "docs" / "guide.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", guide, re.DOTALL)


def test_guide(cli):
    (task,) = blocks("yaml")
    assert task == (ROOT / "data" / "examples" / "loan-task.yaml").read_text(encoding="utf-8")
    Path("data").symlink_to(ROOT / "data")
    lines = "".join(blocks("sh")).replace("\\\n", "").splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("auf-bench")]
    assert [command[0] for command in commands] == ["sample", "sample", "recommend", "score"]
    for command in commands:
        result = cli(*command)
        assert result.status == 0, result.err
    scores = {k: float(v) for k, v in re.findall(r"(?m)^(.+): +(-?\d\.\d+)", result.out)}
    assert scores["This plan"] > scores["Doing nothing"] + 0.15
    assert scores["Regret"] < 0.03
    assert abs(scores["Claimed"] - scores["This plan"]) < 0.06
    assert "unavailable" not in next(Path().rglob("plan.html")).read_text(encoding="utf-8")

    names = {}
    exec(*blocks("python"), names)
    saved = pd.read_csv(next(Path().rglob("plan.csv")))
    pd.testing.assert_frame_equal(names["plan"], saved, check_dtype=False)
