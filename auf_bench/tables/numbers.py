"""Numbers as people write them: decimal commas, thousands, percent and currency signs.

Cells are grouped by shape, which is their text with every digit written as 9. A column has few
shapes, so the grammar runs on those and the cells themselves are only converted in bulk.
"""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auf_bench.arrays import Array
from auf_bench.tables.cells import NOTHING, UNKNOWN, Cells, visible

_CODES = "usd|eur|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|pln|brl|kr|zł|kč"
_CURRENCY = rf"(?:(?:us|[acr])?\$|[€£¥₹₩₽₺₪₫฿]|{_CODES})"
_BLANK = "|".join(re.escape(word.replace("0", "9")) for word in UNKNOWN | NOTHING)
_NINES, _SIGNS = bytes.maketrans(b"012345678", b"9" * 9), str.maketrans("−–％￥", "--%¥")
_MOST_SHAPES = 20_000  # free text has as many shapes as rows, and these are enough to show that


def _grammar(mark: str, other: str) -> str:
    grouped = "|".join(rf"9{{1,3}}(([{g}]999)*|([{g}]99)+)[{g}]999" for g in f"{other}'’ ")
    body = rf"((9+|{grouped})([{mark}]9*)?|[{mark}]9+)(e[-+]?9+)? ?%? ?{_CURRENCY}?"
    sign = f"({_CURRENCY} ?)?"
    return rf"'?([-+]? ?{sign}{body}|{sign}([-+]{body}|{body}-|\({body}\))|\( ?{sign}{body}\))"


_NUMBER = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Numerals:
    """A column looked at as numbers, before its decimal mark is settled."""

    def __init__(self, cells: Cells, codes: Iterable[str] = ()) -> None:
        self.cells = cells
        text = pc.if_else(pc.is_in(cells.text, pa.array(codes, pa.large_string())), "", cells.text)
        if pc.any(wide := pc.match_substring_regex(text, "[０-９]")).as_py():
            text = pc.if_else(wide, pc.utf8_normalize(text, "NFKC"), text)
        _, offsets, data = text.buffers()
        buffers = [None, offsets, pa.py_buffer(data.to_pybytes().translate(_NINES))]
        shapes = pa.Array.from_buffers(text.type, len(text), buffers).dictionary_encode()
        self._text, self._at = text, np.minimum(shapes.indices, _MOST_SHAPES)
        written = [*shapes.dictionary[:_MOST_SHAPES].to_pylist(), "text"]
        self._shapes = [visible(shape).casefold().translate(_SIGNS) for shape in written]
        self._valid = {mark: self.where(grammar) for mark, grammar in _NUMBER.items()}
        self.is_number = self._valid["."] | self._valid[","] | ~np.isnan(cells.numbers)
        self.is_text = ~self.is_number & ~self.where(_BLANK)
        self.is_percent = self.where(".*%.*")
        self.currencies = list(dict.fromkeys(re.findall(_CURRENCY, " ".join(self._shapes))))
        # Such as 1.234, whose value depends on the decimal mark.
        self.ambiguous = self._valid["."] & self._valid[","] & self.where(".*9[.,]9.*")

    def where(self, pattern: str) -> Array:
        """The rows whose whole shape matches."""
        return np.asarray(np.take([bool(re.fullmatch(pattern, s)) for s in self._shapes], self._at))

    def evidence(self) -> dict[str, int]:
        """Each decimal mark that cells need, the commoner first, with the first such row."""
        needs = {mark: self._valid[mark] & ~self._valid[other] for mark, other in (".,", ",.")}
        for mark in needs if self.ambiguous.any() else ():  # no thousands start with 0, as 0.125
            zero = pc.match_substring_regex(self._text, f"^[^0-9]*0[0-9]*[{mark}]")
            needs[mark] |= self.ambiguous & np.asarray(zero)
        marks = sorted(needs, key=lambda mark: -needs[mark].sum())
        return {mark: int(needs[mark].argmax()) for mark in marks if needs[mark].any()}

    def values(self, mark: str) -> Array:
        """The numbers, with 12% as 12, and NaN for anything that is not one under this mark."""
        values, text = self.cells.numbers.copy(), self._text.filter(valid := self._valid[mark])
        if not pc.all(pc.match_substring_regex(text, f"^-?[0-9{mark}]+$")).as_py():
            noise = f"([0-9{mark}][eE][-+]?[0-9])|[^0-9{mark}]"
            text = pc.replace_substring_regex(text, "[−–]", "-")
            text = pc.replace_substring_regex(text, noise, r"\1")
        values[valid] = np.abs(pc.replace_substring(text, ",", ".").cast(pa.float64()))
        values[valid & self.where("[^9]*[-(].*|.*-")] *= -1
        return values
