"""Values, actions and gains as a person would say them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

NOTHING = "doing nothing"
_MOST_NAMED = 3


def number(value: float, digits: int = 4) -> str:
    """To some significant digits, but never in powers of ten at everyday sizes."""
    return f"{value:,.0f}" if 10**digits - 1 < abs(value) < 1e15 else f"{value:z.{digits}g}"


def level(value: Any, digits: int = 4) -> str:
    return value if isinstance(value, str) else number(value, digits)


def joined(parts: Sequence[str], last: str = "and", most: int = _MOST_NAMED) -> str:
    parts = [*parts[: most - 1], f"{len(parts) - most + 1} more"] if len(parts) > most else parts
    return f" {last} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def contrast(actions: Mapping[str, Any], planned: Mapping[str, Any]) -> str:
    """The actions that differ from the planned ones."""
    differing = [n for n, value in actions.items() if pd.notna(value) and value != planned[n]]
    if not differing:
        left = [n for n, value in actions.items() if pd.isna(value) and pd.notna(planned[n])]
        return f"leaving {joined(left)} alone"
    return joined([f"{name} = {level(actions[name])}" for name in differing])


def amount(gain: float, is_chance: bool) -> str:
    """Two digits are what the quick estimates bear."""
    if not is_chance:
        return number(float(f"{gain:.2g}"), 2)
    points = np.round(100 * gain, 0 if gain >= 0.0095 else 1 if gain >= 0.00095 else 2)
    return f"{points:g} point{'s' * int(points != 1)}"
