"""The callback through which long work reports how far it has come."""

from collections.abc import Callable

# Takes a description, the steps done and the steps in all.
Progress = Callable[[str, int, int], None]


def silent(description: str, done: int, total: int) -> None:
    """The progress callback that shows nothing."""
