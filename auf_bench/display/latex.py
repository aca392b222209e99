"""Tables as LaTeX that pdflatex prints with no package, split and wrapped to fit a page."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from pylatexenc.latexencode import unicode_to_latex

from auf_bench.display.table import TextTable, one_line

_HEADER = r"""% Made by auf-bench, for \input. It needs no package, and uses booktabs if loaded.
\providecommand{\toprule}{\hline}
\providecommand{\midrule}{\hline}
\providecommand{\bottomrule}{\hline}
"""

# Widths are in digits of \footnotesize, which are half an em each.
_PAGE_WIDTH, _PADDING = 82, 1.42
_WIDEST_CELL, _WIDEST_HEADING = 30, 12
_PAGE_LINES = 46
_LONGEST_TEXT = 400  # characters: more would not leave a row room on a page

# The signs left to pylatexenc. Half of those that it knows need a package or another font.
_ENCODED = re.compile(r"(?![¸«»ÐÞðþ])[ -~¡-ÿıŁłŒœΑ-ΡΣ-Ωα-ω–—‘’“”…‰€™←→−√∞≈≠≤≥]")
# It leaves these to be misprinted, joined in a ligature or read as options of the \\ before them.
_SIGNS = {"|": r"\textbar{}", '"': r"\texttt{\char34}", "`": r"\`{}"}
_SIGNS |= {sign: f"{{{sign}}}" for sign in "[*'"}
_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_MARKS, "`'^~=u.\"rHvc", strict=True))
# In digits' widths. Other ASCII signs are about as wide as a digit.
_BREADTHS = {
    **dict.fromkeys("abcdeghknopqsuvxyz", 1.1),
    **dict.fromkeys(" .,:;-_fijlrt()[]", 0.72),
    **dict.fromkeys("ABCDEFGHIJKLNOPQRSTUVXYZmw+=<>&#%@", 1.65),
    **dict.fromkeys("MW…—", 2.1),
}


def latex_document(paragraphs: list[str], tables: list[TextTable]) -> str:
    return "\n".join([_HEADER, *map(_table, tables), *map(_note, paragraphs)])


def _table(table: TextTable) -> str:
    rows = [[_compact(cell) for cell in row] for row in [table.header, *table.rows]]
    widths = _widths(rows)
    tabulars = [
        _tabular(table, {row: rows[row] for row in page}, {c: widths[c] for c in columns})
        for columns in table.blocks(_PAGE_WIDTH, [width + _PADDING for width in widths])
        for page in _pages(rows, widths)
    ]
    return "\n".join([*tabulars, _note(table.note)])


def _widths(rows: list[list[str]]) -> list[float]:
    """The room for each column. The first takes what a narrow table leaves over."""
    wanted = [
        max(min(breadth(heading), _WIDEST_HEADING), *map(breadth, ["0", *body]))
        for heading, *body in zip(*rows, strict=True)
    ]
    rest = [min(width, _WIDEST_CELL) for width in wanted[1:]]
    spare = _PAGE_WIDTH - sum(rest) - _PADDING * len(wanted) - 0.1
    return [min(wanted[0], max(spare, _WIDEST_CELL)), *rest]


def _compact(cell: str) -> str:
    """Write 0.812 ± 0.013 as .812±.013, as papers do, so that six benchmarks fit a page."""
    if re.match(r"[+−]?\d\.\d{3} ± \d", cell):
        return re.sub(r"(?<![\d.])0(?=\.)", "", cell.replace(" ± ", "±"))
    return cell if len(cell) <= _LONGEST_TEXT else f"{cell[:_LONGEST_TEXT]}…"


def _tabular(table: TextTable, rows: dict[int, list[str]], widths: dict[int, float]) -> str:
    def cell(row: int, column: int) -> str:
        wraps = breadth(rows[row][column]) > widths[column]
        text = latex_text(rows[row][column], wraps)
        if (row - 1, column) in table.bold:
            text = rf"{{\fontseries{{b}}\selectfont {text}}}"  # bold, but no wider
        if not wraps:
            return text
        side = "raggedleft" if column in table.numeric else "raggedright"
        box = rf"\parbox[{'t' if row else 'b'}]{{{widths[column] / 2:.1f}em}}"
        return rf"{box}{{\{side}\strut {text}\strut}}"

    heading, *body = (" & ".join(cell(row, c) for c in widths) + r" \\" for row in rows)
    alignment = "".join("r" if column in table.numeric else "l" for column in widths)
    lines = [
        r"\begin{center}\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\textbf{{{latex_text(table.title, breadth(table.title) > 60)}}}\\*[2pt]",
        rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        *(r"\toprule", heading, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{center}",
    ]
    return "\n".join(lines)


def _note(text: str) -> str:
    words = " ".join(latex_text(word, breadth(word) > _WIDEST_CELL) for word in text.split())
    return rf"{{\footnotesize\raggedright\noindent {words}\par}}" + "\n" if words else ""


def _pages(rows: list[list[str]], widths: list[float]) -> Iterator[list[int]]:
    """The numbers of the rows, a page at a time, each page led by the heading."""
    heights = [max(map(_lines, row, widths)) for row in rows]
    page, used = [0], heights[0]
    for row in range(1, len(rows)):
        if len(page) > 1 and used + heights[row] > _PAGE_LINES:
            yield page
            page, used = [0], heights[0]
        page.append(row)
        used += heights[row]
    yield page


def _lines(text: str, width: float) -> float:
    return 1 if breadth(text) <= width else 1 + breadth(text) // (0.7 * width)


def latex_text(text: object, breakable: bool = False) -> str:
    """`breakable` lets a line end after any sign, so that no label can overflow its column."""
    shown = unicodedata.normalize("NFC", one_line(text))
    if not breakable:
        return re.sub("-(?=-)", "-{}", "".join(map(_sign, shown)))
    words = [_breakable(word) if len(word) > 5 else latex_text(word) for word in shown.split()]
    return " ".join(words)


def breadth(text: str) -> float:
    """About how many digits would take the same room."""
    shown = "".join(_sign(sign)[1:-1] if _sign(sign).startswith("{[U+") else sign for sign in text)
    return sum(_BREADTHS.get(sign, 1.0 if sign.isascii() else 1.65) for sign in shown)


def _breakable(word: str) -> str:
    return "".join(rf"{_sign(sign)}\penalty{900 if sign.isalnum() else 50}{{}}" for sign in word)


@cache
def _sign(sign: str) -> str:
    """A character that the fonts lack is shown by its code point."""
    if _ENCODED.match(sign):
        return _SIGNS.get(sign) or str(unicode_to_latex(sign, unknown_char_warning=False))
    parts = unicodedata.normalize("NFD", sign)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return rf"\{_ACCENTS[mark]}{{{letter}}}"
    return f"{{[U+{ord(sign):04X}]}}"
