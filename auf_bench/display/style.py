"""The look that every figure shares, and how figures are saved."""

import base64
import io
import math
import os
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from auf_bench.atomic import replacing

# Okabe and Ito's colours, which stay apart under colour blindness, then three of Paul Tol's.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PINK, SKY, GREY, INK = "#CC79A7", "#56B4E9", "#8A8A8A", "#222222"
PALETTE = (BLUE, RED, GREEN, ORANGE, PINK, SKY, "#332288", "#999933", "#882255")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")

PAGE_WIDTH = 7.2  # inches: both columns of a paper
DPI = 160

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "#555555",
    "axes.linewidth": 0.7,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9.5,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "figure.labelsize": 8.5,
    "figure.titlesize": 10.5,
    "font.size": 8.5,
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.6,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.title_fontsize": 7.5,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "savefig.dpi": DPI,
    "text.parse_math": True,
    "text.usetex": False,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw in the house style, leaving the caller's matplotlib settings as they were.

    Use it as `with styled():` or `@styled()`, so that titles and legends follow the style too.
    """
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


@styled()
def new_figure(
    panels: int = 1,
    columns: int | None = None,
    size: tuple[float, float] | None = None,
    **subplot_options: Any,
) -> tuple[Figure, list[Axes]]:
    """A figure and its panels, row by row. `size` is the whole figure's, in inches.

    Other keywords, such as `sharey` and `width_ratios`, go to `Figure.subplots`.
    """
    columns = columns or columns_for(panels)
    rows = math.ceil(panels / columns)
    size = size or (min(PAGE_WIDTH, 1.2 + 3 * columns), 0.8 + 1.9 * rows)
    figure = Figure(figsize=size, dpi=DPI, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **subplot_options).flat)
    for index in range(panels, len(axes)):
        axes[index].remove()
        axes[index - columns].tick_params(labelbottom=True)
    return figure, axes[:panels]


def columns_for(panels: int) -> int:
    """How many panels go side by side."""
    return 2 if panels == 4 else min(panels, 3 if panels <= 9 else 4)


def plain(text: object, limit: int | None = None) -> str:
    """Text that matplotlib shows as written, cut in the middle to fit `limit` letters."""
    shown = "".join(c if c.isprintable() or c == "\n" else " " for c in str(text))
    if limit and room_for(shown) > limit:
        limit = int(limit * len(shown) / room_for(shown))
        shown = f"{shown[: limit // 2]}…{shown[len(shown) - (limit - 1) // 2 :]}"
    # A legend drops a label that starts with an underscore.
    return "\u200b" * shown.startswith("_") + shown.replace("$", r"\$")


def room_for(text: str) -> float:
    """How many letters of average width would fill the same space."""
    return len(text) + sum(
        0.8 if c in "MW@%" or c >= "\u2e80" else 0.25 * c.isupper() for c in text
    )


@styled()
def save_figure(figure: Figure, path_without_suffix: Path) -> None:
    """Write a PNG and a PDF, each atomically and with no date in it."""
    folder, name = path_without_suffix.parent, path_without_suffix.name
    # Laid out once: with an engine in place, every save would draw the figure twice.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    mark = _mark(name)
    metadata = {"png": {"Software": mark}, "pdf": {"CreationDate": None, "Creator": mark}}
    for kind, entries in metadata.items():
        with replacing(folder / f"{name}.{kind}") as scratch:
            figure.savefig(scratch, format=kind, metadata=entries)


def saved_figures(folder: Path) -> list[Path]:
    """The files that `save_figure` wrote there. A renamed copy is the user's own."""
    files = sorted(path for path in folder.glob("*.p??") if path.is_file())
    return [path for path in files if _mark(path.stem).encode() in path.read_bytes()]


def _mark(name: str) -> str:
    return f"auf-bench figure {zlib.crc32(os.fsencode(name)):08x}"


@styled()
def data_uri(figure: Figure | Path) -> str:
    """A figure, or a saved PNG file, as the `src` of an image in a self-contained page."""
    buffer = io.BytesIO()
    if isinstance(figure, Path):
        buffer.write(figure.read_bytes())
    else:
        figure.savefig(buffer, format="png")
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
