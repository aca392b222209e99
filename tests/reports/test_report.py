import html
import json
import re
import shutil

import pandas as pd
import pytest

from auf_bench.api.reports import report
from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.experiments.reports.spec import FIGURES, NEEDS
from auf_bench.tables.writer import unescape_cell


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def edit_spec(folder, **changes):
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["spec"] |= changes
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_the_page_is_self_contained_and_labels_stay_text(made_up, hostile, cli):
    methods = {label: {"level": 0.5, "extra": {"warnings": "<i>care</i>"}} for label in hostile}
    failed = lambda *cell: cell[1:] == ("NA", 1000, 0)  # noqa: E731
    hidden = {hostile[0]: ["<u>h</u>"]}
    options = {"failed": failed, "hidden": hidden, "description": "<img src=x>"}
    folder = made_up(methods, benchmarks=hostile[:2], **options)
    status, out, err = cli("report", folder)
    assert status == 0
    assert all(label in out for label in hostile)
    assert "hides a confounder of an action (<u>h</u>)" in err
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert not re.search(r"<(script|i|b|u|link)\b", page)
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    text = html.unescape(page)
    for wanted in [*hostile, "<i>care</i>", "ValueError: <b>no</b>", "hides a confounder", "[3/4]"]:
        assert wanted in text
    saved = pd.read_csv(folder / "summary.csv", dtype=str, keep_default_na=False)["method"]
    assert not saved.str.startswith("=").any()
    assert list(map(unescape_cell, saved[: len(hostile)])) == hostile
    for name in ("summary.md", "summary.tex"):
        assert "hides a confounder" in (folder / name).read_text(encoding="utf-8")


def test_our_stale_files_go_and_the_users_stay(made_up):
    digests = {"bank": load_benchmark("bank").digest}
    extras = {"figures": ["regret"], "published": {"a": "cme"}, "digests": digests}
    folder = made_up({"a": 0.5}, benchmarks=["bank"], **extras)
    first = report(folder)
    assert pd.read_csv(folder / "published.csv")["verdict"].tolist() == ["above"]
    assert "**above**" in (folder / "published.md").read_text(encoding="utf-8")
    assert "Published against measured" in first.page.read_text(encoding="utf-8")
    shutil.copy(first.figures / "regret.png", first.figures / "for-the-talk.png")
    (first.figures / "notes.pdf").write_text("mine")
    kept = [first.figures / "results.pdf", folder / "summary.tex", folder / "summary.csv"]
    before = [path.read_bytes() for path in kept]
    edit_spec(folder, figures=[], published={})
    report(folder)
    assert names(first.figures) == ["for-the-talk.png", "notes.pdf", "results.pdf", "results.png"]
    assert not list(folder.glob("published.*"))
    assert [path.read_bytes() for path in kept] == before


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize(("fate", "word"), [("failed", "failed"), ("missing", "missing")])
def test_a_run_without_one_result_still_gets_every_figure_it_can(made_up, fate, word):
    methods = {
        f"m{i}": {"level": 0.5, "params": {"ridge_h": i, "ridge_x": 1, "rank": 5}} for i in (1, 2)
    }
    figures = list(FIGURES) if fate == "failed" else []
    made = report(made_up(methods, benchmarks=["one"], figures=figures, **{fate: lambda *_: True}))
    assert made.table["success"].tolist() == [word, word]
    if figures:
        assert {"regret.png", "ridge-grid.png", "scalability.png"} < set(names(made.figures))
        assert (
            f"The figure calibration is not drawn: it needs {NEEDS['calibration']}." in made.caveats
        )


def test_a_study_is_presented_from_its_saved_rows(tmp_path, cli):
    settings = ["--set", "seeds=2", "--set", "n_train=100", "--set", "draws=200"]
    assert cli("run", "bank-case", "--out", tmp_path, "--jobs", 1, *settings)[0] == 0
    shutil.rmtree(tmp_path / "figures")
    made = report(tmp_path)
    assert made.table.set_index("choice").loc["nested", "published success"] == "0.875"
    assert names(made.figures) == ["bank-case.pdf", "bank-case.png"]
    assert made.page.read_text(encoding="utf-8").count("data:image/png") == 1
    assert "nested" in (tmp_path / "summary.tex").read_text(encoding="utf-8")
    status, _, err = cli("check", tmp_path, "--against", tmp_path)
    assert (status, "this is a study" in err) == (2, True)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "there is no results.csv here"),
        (lambda folder: (folder / "manifest.json").unlink(), "there is no manifest.json here"),
        (lambda folder: edit_spec(folder, methods=3), "manifest.json: methods: must be a list"),
        (lambda folder: edit_spec(folder, figures=["regrets"]), "Did you mean 'regret'?"),
    ],
)
def test_a_folder_that_cannot_be_reported_gets_a_message(made_up, cli, damage, message):
    damage(folder := made_up({"a": 0.5}))
    status, out, err = cli("report", folder)
    assert (status, out) == (2, "")
    assert message in err
