"""Any text in a form that pdflatex prints with its default fonts and no package."""

import re
import unicodedata
from functools import cache

from pylatexenc.latexencode import unicode_to_latex

from auf_bench.display.table import one_line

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
