"""A command's few lines of results on standard output."""

from collections.abc import Mapping


def print_summary(lines: Mapping[str, str]) -> None:
    """Print each line after its heading, in two columns."""
    width = max(map(len, lines)) + 2
    for heading, text in lines.items():
        print(f"{heading + ':':<{width}}{text}")
