"""The look that all figures share, and saving one so that the same data gives the same bytes."""

import io
import threading
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from analysis.report.formats import Stamp

# From Okabe and Ito's palette. Shape or lightness repeats whatever a colour says.
BLUE, ORANGE, GREY, INK = "#0072B2", "#D55E00", "#D0D5D8", "#1C2B30"
WIDTH = 7.0  # Inches: the text width of a two-column paper.
FOOTER = 0.3
LONGEST_LABEL = 46
STYLE: Any = {
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # A dollar sign in a bot's name is a dollar sign.
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#8A969A",
    "axes.linewidth": 0.6,
    "axes.titlesize": 8.5,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#E6EAEB",
    "grid.linewidth": 0.6,
    "xtick.color": "#55666C",
    "xtick.labelsize": 7.5,
    "ytick.color": "#55666C",
    "ytick.labelsize": 7.5,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "evalsite",
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}
TIMELESS: Any = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}

_lock = threading.Lock()  # Matplotlib's settings are global, and a server draws in threads.


@dataclass
class Chart:
    name: str
    caption: str
    draw: Callable[[], Figure]
    stamp: Stamp
    _files: dict[str, bytes] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return "Figure: " + self.caption.split(". ")[0].removesuffix(".")

    @cached_property
    def _figure(self) -> Figure:
        """Setting a figure up takes as long as saving it, so all formats share one."""
        figure = self.draw()
        _sign(figure, self.stamp)
        return figure

    def render(self, file_format: str) -> bytes:
        if file_format not in self._files:
            output = io.BytesIO()
            with _styled():
                figure = self._figure
                metadata = TIMELESS.get(file_format)
                figure.savefig(output, format=file_format, metadata=metadata, dpi=200)
            self._files[file_format] = output.getvalue()
        return self._files[file_format]


def _sign(figure: Figure, stamp: Stamp) -> None:
    text = str(stamp).replace(" Origin:", "\nOrigin:")
    widest = max(map(inches, text.splitlines()))
    size = min(5.5, 8 * (figure.get_figwidth() - 0.1) / widest)
    figure.text(0.005, 0.04 / figure.get_figheight(), text, size=size, color="#55666C")


@contextmanager
def _styled() -> Iterator[None]:
    with _lock, mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # An SVG's viewer has more fonts.
        yield


def panels(
    rows: int,
    columns: int,
    height: float,
    margins: Sequence[float],
    gap: float,
    width: float = WIDTH,
    **options: Any,
) -> tuple[Figure, list[Axes]]:
    """A grid of panels `height` inches tall. Margins are left, top and bottom, in inches.

    Placed by hand because Matplotlib's own layout takes seconds for a few dozen panels.
    """
    left, top, bottom = margins
    total = top + rows * height + (rows - 1) * gap + bottom + FOOTER
    figure = Figure(figsize=(width, total))
    grid = {
        "left": left / width,
        "right": 1 - 0.15 / width,
        "top": 1 - top / total,
        "bottom": (bottom + FOOTER) / total,
        "hspace": gap / height,
        "wspace": 0.16,
    }
    axes = figure.subplots(rows, columns, squeeze=False, gridspec_kw=grid, **options)
    return figure, list(axes.flat)


def plot_intervals(panel: Axes, series: Mapping[str, pd.DataFrame], size: float) -> None:
    """One series, or two in pairs. Each has a row of a value and its two ends for each place."""
    looks = [(BLUE, "o", BLUE, size), (ORANGE, "D", "w", 0.8 * size)]
    for i, (label, frame) in enumerate(series.items()):
        colour, marker, fill, points = looks[i]
        value, low, high = frame.to_numpy(dtype=float).T
        y = np.arange(len(frame)) + 0.34 * (i - (len(series) - 1) / 2)
        panel.hlines(y, low, high, colour, linewidth=1.2 if size > 4 else 1)
        panel.plot(value, y, marker, color=colour, mfc=fill, ms=points, label=label)


def label_rows(panel: Axes, labels: Sequence[str], axis: str) -> None:
    """Gives a plot of intervals a striped row for each label, and a key if it has two series."""
    for place in range(1, len(labels), 2):
        panel.axhspan(place - 0.5, place + 0.5, color="#F4F6F5", linewidth=0, zorder=0)
    panel.set(ylim=(len(labels) - 0.5, -0.5), xlabel=shorten(axis))
    panel.set_yticks(range(len(labels)), labels, color=INK)
    panel.tick_params(axis="y", length=0, labelsize=8)
    panel.spines["left"].set_visible(False)
    panel.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    panel.grid(axis="x")
    if len(panel.get_legend_handles_labels()[1]) > 1:
        panel.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)


@lru_cache(maxsize=4096)
def inches(text: str, points: float = 8) -> float:
    """The width of a line of text. Chinese and Japanese characters are as wide as they are tall."""
    narrow = "".join(c for c in text if unicodedata.east_asian_width(c) not in "WF")
    font = FontProperties(family="DejaVu Sans", size=points)
    width = text_to_path.get_text_width_height_descent(narrow, font, ismath=False)[0]
    return (width + points * (len(text) - len(narrow))) / 72


def fitted(text: str, width: float, points: float) -> str:
    """The text in one line or two, each at most `width` inches wide."""
    for limit in range(min(len(text), 2 * LONGEST_LABEL), 3, -1):
        label = shorten(text, limit)
        if inches(label, points) <= width:
            return label
        middle = len(label) / 2
        # A break after punctuation is best, and otherwise one near the middle.
        cuts = sorted(range(1, len(label)), key=lambda i: (label[i - 1].isalnum(), abs(i - middle)))
        for cut in (cuts[0], round(middle)):
            if max(inches(label[:cut], points), inches(label[cut:], points)) <= width:
                return f"{label[:cut].rstrip()}\n{label[cut:]}"
    return shorten(text, 4)


def shorten(label: str, limit: int = LONGEST_LABEL) -> str:
    """Cut in the middle, since names of related bots differ at the end."""
    label = "".join(filter(str.isprintable, label))
    if len(label) <= limit:
        return label
    return f"{label[: limit // 2 - 1]}…{label[-(limit // 2) :]}"
