"""Progress and warnings on standard error."""

import sys
import time
from contextlib import ExitStack

from rich import progress
from rich.console import Console

_SECONDS_BETWEEN_LINES = 15


class ProgressBar(ExitStack):
    """A context manager that is also a `(description, done, total)` callback.

    In a terminal it draws a bar. In a log it writes a plain line now and then, so that short
    work writes nothing.
    """

    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            speed_estimate_period=600,
        )
        self._task: progress.TaskID | None = None
        self._position = (0, 0)
        self._last_line = time.monotonic()

    def __call__(self, description: str, done: int, total: int) -> None:
        if self._console.is_interactive:
            self._draw(description, done, total)
        elif time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self.say(f"{description}: {done:,} of {total:,}")

    def say(self, message: str) -> None:
        """Write a line above the bar."""
        if self._task is None:
            print(message, file=sys.stderr, flush=True)
        else:
            self._console.print(message, soft_wrap=True)

    def _draw(self, description: str, done: int, total: int) -> None:
        if self._task is None:
            self._task = self._bar.add_task(description, total=total, completed=done)
            self.enter_context(self._bar)
        elif done < self._position[0] or total != self._position[1]:
            self._bar.reset(self._task, total=total, completed=done)
        self._position = (done, total)
        self._bar.update(self._task, description=description, completed=done)
