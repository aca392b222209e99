"""Marking a part of the fit that is put off until it is needed."""

from functools import cached_property
from typing import TypeVar

_Value = TypeVar("_Value")


class lazy_fit(cached_property[_Value]):
    """A cached property that a model file keeps, since working it out means fitting."""
