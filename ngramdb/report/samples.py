"""A chart that compares one value with the distributions of several samples."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ngramdb.arrays import Floats
from ngramdb.report.chart import Chart, ChartFigure
from ngramdb.report.labels import format_tick, truncate_label
from ngramdb.report.style import PALETTE, TEXT_COLOR

_MAX_STRIP_POINTS = 150
_BIN_COUNT = 50
_INVERSE_GOLDEN_RATIO = 0.618034  # Its multiples modulo 1 give an even, deterministic jitter.


def make_samples_chart(
    title: str,
    notes: Sequence[str],
    samples: Sequence[tuple[str, ArrayLike]],
    value: float,
    value_label: str = "this text",
    axis_label: str = "score",
) -> Chart:
    """Return a chart with a row for each (label, values) of `samples`, and a line at `value`.

    A small sample is drawn as a strip plot, and a large one as a histogram.
    """
    labels = [label for label, _ in samples]
    sorted_samples = [np.sort(np.asarray(values, dtype=float)) for _, values in samples]
    finite_samples = [values[np.isfinite(values)] for values in sorted_samples]
    bin_edges = np.histogram_bin_edges(np.concatenate([[value], *finite_samples]), _BIN_COUNT)

    def draw(figure: ChartFigure) -> None:
        axes = figure.subplots()
        for row, (values, color) in enumerate(zip(finite_samples, cycle(PALETTE))):
            label = f"{labels[row]} ({len(values):,})"
            figure.add_row_label(axes, row, label, font_size=12, max_width=260, pad=10)
            if len(values) <= _MAX_STRIP_POINTS:
                _draw_strip(axes, row, values, color)
            else:
                _draw_histogram(axes, row, values, bin_edges, color)
        _draw_value_line(axes, value, value_label)
        margin = (bin_edges[-1] - bin_edges[0]) / 30
        axes.set(xlim=(bin_edges[0] - margin, bin_edges[-1] + margin), xlabel=axis_label)
        axes.set(ylim=(len(samples) - 0.5, -0.5), yticks=[])
        axes.xaxis.set_major_formatter(format_tick)
        axes.grid(axis="x")

    return Chart(title=title, notes=notes, height=62 * len(samples) + 66, draw=draw)


def _draw_strip(axes: Axes, row: int, values: Floats, color: str) -> None:
    jitter = (np.arange(len(values)) * _INVERSE_GOLDEN_RATIO + 0.5) % 1 - 0.5
    axes.plot(values, row + 0.6 * jitter, "o", color=color, alpha=0.75, markeredgewidth=0)


def _draw_histogram(axes: Axes, row: int, values: Floats, bin_edges: Floats, color: str) -> None:
    counts, _ = np.histogram(values, bin_edges)
    # Outliers matter most to the reader, so a non-empty bin has a minimum height.
    heights = np.maximum(0.8 * counts / counts.max(), np.where(counts > 0, 0.03, 0))
    baseline = row + 0.4
    axes.stairs(baseline - heights, bin_edges, baseline=baseline, fill=True, color=color)


def _draw_value_line(axes: Axes, value: float, label: str) -> None:
    axes.axvline(value, color=TEXT_COLOR, linewidth=2)
    axes.annotate(
        truncate_label(label, font_size=12, max_width=240),
        xy=(value, 1),
        xytext=(0, 5),
        xycoords=axes.get_xaxis_transform(),
        textcoords="offset points",
        horizontalalignment="center",
        size=12,
    )
