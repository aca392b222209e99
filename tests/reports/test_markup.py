import html
import re
import shutil
import subprocess

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from auf_bench.display.latex import latex_document, latex_text
from auf_bench.display.markdown import markdown_paragraph, markdown_table
from auf_bench.display.table import TextTable, amount, as_text, settings_text, share

RENDER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render
SIGNS = st.text("ab1 \\`*_{}[]()<>#+-.!|&;:~$/=\"'", min_size=1, max_size=12).map(str.strip)


def cells_of(markdown):
    cells = re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", RENDER(markdown))
    assert not any("<" in cell for cell in cells)
    return list(map(html.unescape, cells))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(SIGNS.filter(bool))
def test_markdown_renders_any_label_as_itself(label):
    table = TextTable("Title", pd.DataFrame([[label, "1"]], columns=["method", label]))
    assert cells_of(markdown_table(table)) == ["method", label, label, "1"]


@pytest.mark.parametrize("text", ["1. one", "- a", "# b", "> c", "![a](b)", "[a]: b", "<hr>"])
def test_a_paragraph_stays_a_paragraph(text):
    assert html.unescape(RENDER(markdown_paragraph(text))) == f"<p>{text}</p>\n"


def test_grid_labels_stay_readable_and_wide_tables_are_split():
    columns = ["method", *(f"b{index}" for index in range(7))]
    cells = pd.DataFrame([["cme[ridge_h=0.1]", *"1234567"]], columns=columns)
    text = markdown_table(TextTable("Title", cells))
    assert "| cme[ridge_h=0.1] | 1 | 2 | 3 | 4 |\n" in text
    assert text.endswith("| cme[ridge_h=0.1] | 5 | 6 | 7 |")


def test_latex_signs():
    assert latex_text(r"a_b & 5% $\x--é λ ǎ µ 漢 þ") == (
        r"a\_b \& 5\% \${\textbackslash}x-{}-\'e \ensuremath{\lambda} \v{a} {\textmu} "
        "{[U+6F22]} {[U+00FE]}"
    )


def typeset(folder, summary):
    """pdflatex's log for a bare article that inputs `summary`."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    (folder / "summary.tex").write_text(summary, encoding="utf-8")
    body = r"\begin{document}\input{summary}\end{document}"
    (folder / "paper.tex").write_text(rf"\documentclass{{article}}{body}")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "-draftmode", "paper"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout
    return (folder / "paper.log").read_bytes()


def test_latex_prints_every_character_without_a_package(tmp_path):
    signs = [f"a{chr(code)}b" for code in range(0x2400)]
    text = "\\par\n".join(rf"{latex_text(sign)} \textbf{{{latex_text(sign)}}}" for sign in signs)
    assert text.isascii()
    assert b"Missing character" not in typeset(tmp_path, text)


def test_latex_compiles_and_fits_the_page(tmp_path, hostile):
    labels = [*hostile, *(f"cme[ridge_h={index}, bandwidth_x=0.125]" for index in range(80))]
    columns = ["method", *hostile, *(f"benchmark-{index}" for index in range(7))]
    rows = [[label, *["−0.812 ± 0.013 [18/20]"] * (len(columns) - 1)] for label in labels]
    table = TextTable(hostile[1], pd.DataFrame(rows, columns=columns), bold=frozenset({(0, 1)}))
    assert b"Overfull" not in typeset(tmp_path, latex_document(hostile, [table]))


def test_six_benchmarks_make_one_latex_table():
    row = ["cme-tuned", *["0.812 ± 0.013"] * 6]
    text = latex_document([], [TextTable("Success", pd.DataFrame([row], columns=list("mabcdef")))])
    assert text.count(r"\begin{tabular}") == 1
    assert text.count(r".812\ensuremath{\pm}.013") == 6


def test_numbers_as_text():
    assert [share(-0.0001), share(-0.25, 0.01), share(0.1, signed=True)] == [
        "0.000",
        "−0.250 ± 0.010",
        "+0.100",
    ]
    assert list(map(amount, [0.01234, 12.34, 1234.5, 0])) == ["0.0123", "12.3", "1,234", "0"]
    frame = pd.DataFrame({"n": [100.0, None], "p": [0.5, 0.12345], "tiny": [1e-5, 0.1]})
    assert as_text(frame).to_numpy().tolist() == [["100", "0.500", "1e-05"], ["–", "0.123", "0.1"]]
    assert settings_text({"seeds": [3, 4, 5], "n": [1, 5, 6]}) == "{seeds: 3 to 5, n: [1, 5, 6]}"
