"""Charts of an evaluation: the confusion matrix and the grid search."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.patches import Rectangle
from matplotlib.ticker import LogLocator, NullLocator, PercentFormatter

from ngramdb.evaluation.results import Evaluation, Grid
from ngramdb.report.chart import Chart, ChartFigure
from ngramdb.report.labels import estimate_text_width, format_tick, truncate_label
from ngramdb.report.style import BLUE, CHART_WIDTH, GRID_COLOR, ORANGE, TEXT_COLOR

_MAX_AUTHORS = 50
_MAX_LABEL_WIDTH = 150


class _Cell(NamedTuple):
    row: int
    column: int
    label: str
    intensity: float  # from 0 (white) to 1 (`color`)
    tooltip: str
    color: str = BLUE
    is_outlined: bool = False


def make_confusion_chart(result: Evaluation) -> Chart:
    """Return a heatmap of the confusion matrix, limited to the authors with the most errors."""
    lower, upper = result.interval
    notes = [
        f"Method {result.method}, {result.texts:,} texts: accuracy {result.accuracy:.1%}"
        f" (95% interval {lower:.1%} to {upper:.1%}), macro-F1 {result.macro_f1:.3f}.",
        "Blue is right and orange is wrong; a darker cell holds more of its row's texts.",
    ]
    matrix = np.array(result.confusion)
    row_totals = matrix.sum(axis=1)
    error_counts = row_totals + matrix.sum(axis=0) - 2 * matrix.diagonal()
    indices = np.sort(np.argsort(-error_counts, kind="stable")[:_MAX_AUTHORS])
    if len(indices) < len(matrix):
        notes.append(
            f"These are the {len(indices)} most confused of {len(result.by_author):,} authors."
        )
    authors = [result.authors[index] for index in indices]
    counts = matrix[np.ix_(indices, indices)]
    cells = [
        _Cell(
            row=row,
            column=column,
            label=str(counts[row, column]),
            intensity=0.1 + 0.9 * (counts[row, column] / row_totals[indices[row]]) ** 0.6,
            tooltip=f"{counts[row, column]} by {authors[row]}, closest to {authors[column]}",
            color=BLUE if row == column else ORANGE,
        )
        for row, column in np.argwhere(counts).tolist()
    ]
    return _make_heatmap(
        "Confusion matrix",
        notes,
        cells,
        row_labels=authors,
        column_labels=authors,
        xlabel="closest author",
        ylabel="true author",
    )


def make_grid_chart(result: Grid) -> Chart:
    """Return a heatmap of accuracy by n and profile size, or a curve if there is only one n."""
    best = result.best
    notes = [
        f"Tested on {result.texts:,} texts. The best, framed, is {best.accuracy:.1%} at"
        f" n = {best.n} and a profile size of {best.profile_size:,}.",
    ]
    if any(cell.short_profile for cell in result.cells):
        notes.append("* Some author has fewer n-grams than the profile size.")
    if len(result.sizes) == 1:
        return _make_accuracy_curve(result, notes)
    cells = [
        _Cell(
            row=result.profile_sizes.index(cell.profile_size),
            column=result.sizes.index(cell.n),
            label=f"{cell.accuracy:.1%}{'*' if cell.short_profile else ''}",
            # Squaring increases the contrast between the most accurate cells.
            intensity=(cell.accuracy / (best.accuracy or 1)) ** 2,
            tooltip=f"macro-F1 {cell.macro_f1:.3f}",
            is_outlined=cell == best,
        )
        for cell in result.cells
    ]
    return _make_heatmap(
        f"Accuracy of {result.method} by n and profile size",
        notes,
        cells,
        row_labels=[f"{size:,}" for size in result.profile_sizes],
        column_labels=[str(n) for n in result.sizes],
        xlabel=f"n, in {result.unit}s",
        ylabel="profile size",
    )


def _make_accuracy_curve(result: Grid, notes: Sequence[str]) -> Chart:
    """Return a line chart of accuracy by profile size, for a `result` with one n."""
    best = result.best
    cells = sorted(result.cells, key=lambda cell: cell.profile_size)
    sizes = [cell.profile_size for cell in cells]
    features = "words" if (result.unit, best.n) == ("word", 1) else f"{result.unit} {best.n}-grams"
    is_log_spaced = len(set(np.diff(sizes))) > 1 and sizes[-1] > 10 * sizes[0]

    def draw(figure: ChartFigure) -> None:
        axes = figure.subplots()
        axes.plot(sizes, [cell.accuracy for cell in cells], "o-", color=BLUE, markersize=5)
        axes.plot(best.profile_size, best.accuracy, "s", ms=13, mfc="none", mec=ORANGE, mew=2.5)
        for cell in cells:
            label = f"{cell.accuracy:.1%}" if cell == best else ""
            axes.annotate(
                f"{label}*" if cell.short_profile else label,
                xy=(cell.profile_size, cell.accuracy),
                xytext=(0, 11),
                textcoords="offset points",
                horizontalalignment="center",
                size=10,
            )
        if is_log_spaced:
            axes.set_xscale("log")
            axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter(format_tick)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(ylim=(-0.04, 1.08), xlabel=f"most frequent {features}", ylabel="accuracy")
        axes.grid(axis="y")

    title = f"Accuracy of {result.method} by the number of {features}"
    return Chart(title=title, notes=notes, height=320, draw=draw)


def _make_heatmap(
    title: str,
    notes: Sequence[str],
    cells: Sequence[_Cell],
    *,
    row_labels: Sequence[str],
    column_labels: Sequence[str],
    xlabel: str,
    ylabel: str,
) -> Chart:
    font_size = 12 if len(column_labels) <= 25 else 9.5
    row_labels = [truncate_label(label, font_size, _MAX_LABEL_WIDTH) for label in row_labels]
    column_labels = [truncate_label(label, font_size, _MAX_LABEL_WIDTH) for label in column_labels]
    row_label_width = max(estimate_text_width(label, font_size) for label in row_labels)
    column_label_width = max(estimate_text_width(label, font_size) for label in column_labels)
    cell_width = min((CHART_WIDTH - row_label_width - 36) / len(column_labels), 110)
    cell_height = max(min(cell_width, 32), font_size + 1)
    should_rotate = column_label_width > cell_width - 4

    def draw(figure: ChartFigure) -> None:
        axes = figure.subplots()
        axes.set(xlim=(-0.5, len(column_labels) - 0.5), ylim=(len(row_labels) - 0.5, -0.5))
        axes.set_aspect(cell_height / cell_width, anchor="NW")
        axes.set(xlabel=xlabel, ylabel=ylabel)
        _draw_tick_labels(axes, row_labels, column_labels, font_size, should_rotate)
        _draw_grid_lines(axes, len(row_labels), len(column_labels))
        _draw_cells(figure, axes, cells, cell_width, min(font_size, cell_height * 0.7))

    header_height = 34 + (column_label_width if should_rotate else font_size)
    height = header_height + max(cell_height * len(row_labels), 64)
    return Chart(title=title, notes=notes, height=height, draw=draw)


def _draw_tick_labels(
    axes: Axes,
    row_labels: Sequence[str],
    column_labels: Sequence[str],
    font_size: float,
    should_rotate: bool,
) -> None:
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.tick_params(length=0, pad=6, labelsize=font_size, labelcolor=TEXT_COLOR)
    axes.set_yticks(range(len(row_labels)), row_labels)
    text_kwargs: dict[str, Any] = {}
    if should_rotate:
        text_kwargs = {"rotation": 90, "rotation_mode": "anchor", "ha": "left", "va": "center"}
    axes.set_xticks(range(len(column_labels)), column_labels, **text_kwargs)


def _draw_grid_lines(axes: Axes, row_count: int, column_count: int) -> None:
    axes.spines[:].set_visible(False)
    style: dict[str, Any] = {"colors": GRID_COLOR, "linewidths": 0.6, "clip_on": False, "zorder": 0}
    axes.hlines(np.arange(row_count + 1) - 0.5, -0.5, column_count - 0.5, **style)
    axes.vlines(np.arange(column_count + 1) - 0.5, -0.5, row_count - 0.5, **style)


def _draw_cells(
    figure: ChartFigure, axes: Axes, cells: Sequence[_Cell], cell_width: float, max_font_size: float
) -> None:
    unit_square = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
    squares = PolyCollection(
        [unit_square + np.array([cell.column, cell.row]) for cell in cells],
        facecolors=[1 - cell.intensity * (1 - np.array(to_rgb(cell.color))) for cell in cells],
        linewidths=0,
    )
    figure.add_tooltips(axes.add_collection(squares), [cell.tooltip for cell in cells])
    for cell in cells:
        if cell.is_outlined:
            corner = (cell.column - 0.5, cell.row - 0.5)
            axes.add_patch(Rectangle(corner, 1, 1, fill=False, ec=ORANGE, lw=3, clip_on=False))
        label = axes.text(
            cell.column,
            cell.row,
            cell.label,
            size=min(max_font_size, (cell_width - 2) / estimate_text_width(cell.label, 1)),
            color="white" if cell.color == BLUE and cell.intensity > 0.72 else TEXT_COLOR,
            horizontalalignment="center",
            verticalalignment="center",
            in_layout=False,
        )
        figure.add_tooltips(label, [cell.tooltip])
