"""All figures use Okabe and Ito's colours, each with a marker so that they read in grey."""

import base64
import contextlib
import io
import re
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

FORMATS = {"svg": "image/svg+xml", "pdf": "application/pdf", "png": "image/png"}
COLOURS = ["#555555", "#0072B2", "#009E73", "#D55E00", "#CC79A7", "#E69F00", "#56B4E9"]
GREY = "#888888"
MARKERS = "xs^ovDP*"
# This is viridis without its palest end, which is lost on white. Missing values are grey.
SCALE = ListedColormap(matplotlib.colormaps["viridis"](np.linspace(0.85, 0, 64))).with_extremes(
    bad=GREY
)
# A journal's single column is 86 mm wide.
COLUMN_WIDTH_IN = 3.4
COLUMN_STYLE: Any = {
    "font.size": 7,
    "axes.titlesize": 7,
    "figure.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1,
    "legend.frameon": False,
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.4,
    # A name with dollar signs in it must not be typeset as a formula.
    "text.parse_math": False,
    # Journals want text that can be edited.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "svg.hashsalt": "psychlab",
}
# Leaving out the date makes the same figure always give the same file.
METADATA_WITHOUT_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}

# matplotlib's settings belong to the whole process.
_style_lock = threading.RLock()


def style(number: int) -> dict[str, Any]:
    colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4, "markerfacecolor": "none"}


@contextlib.contextmanager
def journal_style() -> Iterator[None]:
    """A `column_figure` must be drawn and encoded inside this context."""
    with _style_lock, matplotlib.rc_context(COLUMN_STYLE), warnings.catch_warnings():
        # An SVG's viewer finds its own font for glyphs that matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def column_figure(height_in: float) -> Figure:
    return Figure(figsize=(COLUMN_WIDTH_IN, height_in), layout="constrained")


def wrap_label(name: str, width: int, lines: int = 2) -> str:
    # A learner's settings and a curriculum have no spaces to break at.
    spaced = name if len(name) <= width else re.sub(r"([:>])(?=\S)", r"\1 ", name)
    return textwrap.fill(spaced, width, max_lines=lines, placeholder="…")


def label_rows(axes: Axes, names: Sequence[str], width: int = 22, lines: int = 2) -> None:
    axes.set_yticks(range(len(names)), [wrap_label(name, width, lines) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)


def legend(figure: Figure, styles: dict[str, dict[str, Any]]) -> None:
    """Put a legend above a `column_figure`, with as many entries side by side as fit."""
    labels = [wrap_label(name, 44) for name in styles]
    longest = sorted(map(len, labels), reverse=True)
    column_count = max(n for n in (1, 2, 3) if n == 1 or sum(longest[:n]) + 7 * n <= 58)
    handles = [Line2D([], [], **each) for each in styles.values()]
    figure.legend(handles, labels, loc="outside upper center", ncols=column_count)


def encode(figure: Figure, format_name: str) -> bytes:
    encoded = io.BytesIO()
    figure.savefig(
        encoded, format=format_name, dpi=300, metadata=METADATA_WITHOUT_DATE.get(format_name)
    )
    # The layout takes longer than the drawing, and need not be repeated for each format.
    figure.set_layout_engine(None)
    return encoded.getvalue()


def data_url(content: bytes, media_type: str = FORMATS["svg"]) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
