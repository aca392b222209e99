"""Numbers as people write them: decimal commas, thousands, percent and currency signs.

Cells are grouped by shape, which is their text with every digit written as 9. A column has few
shapes, so the grammar runs on those and the cells themselves are only converted in bulk.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auf_bench.arrays import Array
from auf_bench.tables.cells import Cells, fold

NOT_AVAILABLE = frozenset(["na", "n/a", "#n/a", "nan", "null", "<na>", "n.a.", "n.a", "\\n"])
_BLANKS = NOT_AVAILABLE | {"", "none", "-", "--", "–", "—", ".", "?"}
_CODES = "usd|eur|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|pln|brl|kr|zł|kč"
_CURRENCY = rf"(?:(?:us|[acr])?\$|[€£¥₹₩₽₺₪₫฿]|{_CODES})"
_GRAMMAR = re.compile(
    rf"""'?(?P<open>\()?\ ?(?P<sign>[-+])?\ ?(?:(?P<before>{_CURRENCY})\ ?(?P<inner>[-+(])?)?
    (?P<body>9(?:[9.,'’\ ]*9)?[.,]?|[.,]9+)(?P<exponent>e[-+]?9+)?
    \ ?(?P<percent>%)?\ ?(?P<after>{_CURRENCY})?(?P<close>\))?(?P<trailing>-)?""",
    re.VERBOSE,
)
_BODIES = {
    mark: re.compile(rf"(?:9*|9{{1,3}}([{other}'’ ])(?:(?:999\1)*|(?:99\1)+)999)(?:[{mark}]9*)?")
    for mark, other in (".,", ",.")
}
_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_MINUS = str.maketrans("−–", "--")
_MOST_SHAPES = 20_000


@dataclass(frozen=True)
class Shape:
    """How a number is written. `marks` are the decimal marks under which it is well formed."""

    marks: str
    has_mark: bool
    negative: bool
    percent: bool
    currency: str
    exponent: bool

    @classmethod
    def parse(cls, text: str) -> "Shape | None":
        found = _GRAMMAR.fullmatch(fold(text).translate(_MINUS)) if len(text) < 400 else None
        if found is None or text.count("(") != text.count(")") or text.count("9") == 0:
            return None
        signs = [sign for sign in found.group("open", "sign", "inner", "trailing") if sign]
        marks = "".join(mark for mark, body in _BODIES.items() if body.fullmatch(found["body"]))
        if len(signs) > 1 or not marks or fold(text).count("9") != text.count("9"):
            return None
        return cls(
            marks,
            has_mark="." in found["body"] or "," in found["body"],
            negative=signs not in ([], ["+"]),
            percent=bool(found["percent"]),
            currency=found["before"] or found["after"] or "",
            exponent=bool(found["exponent"]),
        )


class Numerals:
    """A column looked at as numbers, before its decimal mark is settled."""

    def __init__(self, cells: Cells, codes: Iterable[str] = ()) -> None:
        self.cells = cells
        text = cells.text
        if words := pa.array(list(codes), pa.large_string()):
            text = pc.if_else(pc.is_in(text, words), "", text)
        if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
            wide = pc.match_substring_regex(text, "[０-９]")
            text = (
                pc.if_else(wide, pc.utf8_normalize(text, "NFKC"), text)
                if pc.any(wide).as_py()
                else text
            )
        encoded = _nines(text).dictionary_encode()
        self._text, self._index = text, np.asarray(encoded.indices)
        self._written: list[str] = encoded.dictionary.to_pylist()
        # Free text has as many shapes as rows, and its first ones are enough to show that.
        self._shapes = [Shape.parse(shape) for shape in self._written[:_MOST_SHAPES]]
        self._shapes += [None] * (len(self._written) - len(self._shapes))

    def where(self, test: Callable[[Shape], object]) -> Array:
        """The rows whose text is a number with a shape that passes `test`."""
        passed = [shape is not None and bool(test(shape)) for shape in self._shapes]
        return np.asarray(np.array(passed, dtype=bool)[self._index])

    def needing(self, mark: str) -> Array:
        """The rows that are numbers under this decimal mark alone."""
        return self.where(lambda shape: shape.marks == mark)

    @cached_property
    def is_number(self) -> Array:
        return np.asarray(self.where(lambda _: True) | ~np.isnan(self.cells.numbers))

    @cached_property
    def is_text(self) -> Array:
        """The rows that hold neither a number nor a way of writing a blank."""
        blank = np.array([fold(shape) in _BLANKS for shape in self._written], dtype=bool)
        return np.asarray(~self.is_number & ~blank[self._index])

    @property
    def is_percent(self) -> Array:
        return np.asarray(self.where(lambda shape: shape.percent) | self.cells.percent)

    @property
    def currencies(self) -> list[str]:
        return list(dict.fromkeys(s.currency for s in self._shapes if s and s.currency))

    @cached_property
    def evidence(self) -> dict[str, int]:
        """Each decimal mark that cells need, the commoner first, with the first such row."""
        found = []
        for mark in ".,":
            rows = self.needing(mark)
            if not rows.any() and self.ambiguous.any():
                # No thousands are written with a leading zero, so 0.125 is a decimal.
                zero = pc.match_substring_regex(self._text, f"^[^0-9]*0[0-9]*[{mark}]")
                rows = self.ambiguous & np.asarray(zero)
            if rows.any():
                found.append((-int(rows.sum()), mark, int(rows.argmax())))
        return {mark: row for _, mark, row in sorted(found)}

    @cached_property
    def ambiguous(self) -> Array:
        """The rows such as 1.234, whose value depends on the decimal mark."""
        return self.where(lambda shape: shape.has_mark and len(shape.marks) == 2)

    def values(self, mark: str) -> Array:
        """The numbers, with 12% as 12, and NaN for anything that is not one under this mark."""
        valid = self.where(lambda shape: mark in shape.marks)
        values = self.cells.numbers.copy()
        if not valid.any():
            return values
        text = self._text.filter(valid)
        pairs = zip(self._written, self._shapes, strict=True)
        shapes = {written: s for written, s in pairs if s is not None and mark in s.marks}
        noise = set("".join(shapes)) - {"9", mark}
        if any(shape.exponent for shape in shapes.values()):
            if noise - set("eE+-") or any(written.endswith("-") for written in shapes):
                text = pc.replace_substring_regex(text, "[−–]", "-")
                pattern = f"([0-9][eE][-+]?[0-9])|[^0-9{mark}]"
                text = pc.replace_substring_regex(text, pattern, r"\1")
        else:
            for character in noise:
                text = pc.replace_substring(text, character, "")
        if mark == ",":
            text = pc.replace_substring(text, ",", ".")
        values[valid] = np.abs(np.asarray(text.cast(pa.float64())))
        values[valid & self.where(lambda shape: shape.negative)] *= -1
        return values


def _nines(text: Any) -> Any:
    """The text with every digit as 9, by one pass over its bytes."""
    _, offsets, data = text.buffers()
    data = pa.py_buffer(data.to_pybytes().translate(_NINES))
    return pa.Array.from_buffers(text.type, len(text), [None, offsets, data], offset=text.offset)
