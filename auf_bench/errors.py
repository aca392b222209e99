"""The one error that means bad input, and the wording that its messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

KeyPath = tuple[str | int, ...]

# As many as a task can have, so that a list of valid names is whole.
_MOST_NAMES_LISTED = 1000


class InputError(ValueError):
    """Input that cannot be used. The message says what was found and what to do.

    `at` is the path of keys to the value at fault; the file's reader turns it into a line.
    """

    def __init__(self, message: str, at: KeyPath = ()) -> None:
        super().__init__(message)
        self.at = at


@contextmanager
def within(*keys: str | int) -> Iterator[None]:
    """Place any InputError raised in the block under these keys."""
    try:
        yield
    except InputError as error:
        error.at = (*keys, *error.at)
        raise


def listed(names: Iterable[object], most: int = _MOST_NAMES_LISTED) -> str:
    """Join names with commas, cutting the list short after `most`."""
    texts = [str(name) for name in names]
    extra = len(texts) - most
    return ", ".join(texts[:most]) + (f" and {extra} more" if extra > 0 else "")


def unknown(kind: str, name: object, valid: Iterable[object]) -> str:
    """Say that `name` is no known `kind`, with the nearest valid name and the choices."""
    choices = [str(choice) for choice in valid]
    folded = {choice.casefold(): choice for choice in choices}
    message = f"unknown {kind} {str(name)!r}."
    if nearest := get_close_matches(str(name).casefold()[:200], folded, n=1, cutoff=0.5):
        message += f" Did you mean {folded[nearest[0]]!r}?"
    return f"{message} Choose from: {listed(choices)}." if choices else f"{message} Remove it."
