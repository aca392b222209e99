"""Any text in a form that pdflatex prints with its default fonts and no package."""

import re
import unicodedata
from functools import cache

from auf_bench.display.table import one_line

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_MATH = {
    **dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True)),
    **{"±": "pm", "×": "times", "≤": "le", "≥": "ge", "≈": "approx", "→": "to", "√": "surd"},
}
_SIGNS = {
    **{sign: rf"\{sign}" for sign in "#$%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "[*'"},  # options of the \\ before it, or a ligature
    **{sign: rf"\ensuremath{{\{name}}}" for sign, name in _MATH.items()},
    **{sign: sign for sign in "ßæÆøØœŒłŁ²³½°·…‘’“”–—"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "−": r"\ensuremath{-}",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0308\u030a\u030c\u0327", "`'^~=\"rvc", strict=True)
)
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
    return sum(map(_sign_breadth, text))


def _breakable(word: str) -> str:
    return "".join(rf"{_sign(sign)}\penalty{900 if sign.isalnum() else 50}{{}}" for sign in word)


@cache
def _sign(sign: str) -> str:
    """A character that the fonts lack is shown by its code point."""
    if sign in _SIGNS or sign.isascii():
        return _SIGNS.get(sign, sign)
    parts = unicodedata.normalize("NFD", sign)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return rf"\{_ACCENTS[mark]}{{{letter}}}"
    return f"{{[U+{ord(sign):04X}]}}"


@cache
def _sign_breadth(sign: str) -> float:
    if _sign(sign).startswith("{[U+"):
        return breadth(_sign(sign)[1:-1])
    return _BREADTHS.get(sign, 1.0 if sign.isascii() else 1.65)
