"""A scatter plot of texts that are projected to two dimensions."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ngramdb.arrays import Floats
from ngramdb.report.chart import Chart, ChartFigure
from ngramdb.report.labels import estimate_text_width, truncate_label
from ngramdb.report.style import (
    CHART_WIDTH,
    DEFAULT_MARKER,
    FONT_SIZE,
    GRID_COLOR,
    Legend,
    Marker,
    assign_markers,
    describe_unmarked_groups,
    get_marker,
)

_HEIGHT = 520
_PADDING = 28
_MAX_LABELED_POINTS = 40  # With more points, the groups are labeled instead.


def make_scatter_chart(
    title: str,
    notes: Sequence[str],
    points: ArrayLike,
    labels: Sequence[str],
    groups: Sequence[str | None] | None = None,
    *,
    questioned_indices: Collection[int] = (),
) -> Chart:
    """Return a scatter plot of `points`, of shape (n_texts, 2).

    Each text has a label and an optional group. The texts at `questioned_indices` get a star.
    """
    positions = _scale_to_plot_area(np.asarray(points, dtype=float))
    questioned = set(questioned_indices)
    point_groups = [None] * len(labels) if groups is None else list(groups)
    markers = assign_markers(point_groups)
    legend = Legend(markers)
    notes = [*notes, *describe_unmarked_groups(point_groups, markers)]
    if questioned:
        notes.append("A star marks a questioned text.")
    indices_by_marker = _group_by_marker(point_groups, markers, questioned)
    annotations = _select_annotations(positions, labels, point_groups, markers, questioned)
    marker_size = _choose_marker_size(len(labels))

    def draw(figure: ChartFigure) -> None:
        axes = figure.subplots()
        for marker, indices in indices_by_marker.items():
            if marker.shape == "*":  # A star has a fixed size, and is drawn above the labels.
                line_kwargs = marker.to_line_kwargs()
                line_kwargs["zorder"] = 4
            else:
                line_kwargs = marker.to_line_kwargs(marker_size)
            (line,) = axes.plot(*positions[indices].T, linestyle="", **line_kwargs)
            figure.add_tooltips(line, [labels[index] for index in indices])
        background = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
        for label, x, y in _compute_label_positions(annotations):
            axes.text(x, y, label, ha="center", va="center", bbox=background, in_layout=False)
        axes.set(xlim=(0, CHART_WIDTH), ylim=(0, _HEIGHT), xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=GRID_COLOR)
        figure.add_legend(legend)

    return Chart(title=title, notes=notes, height=_HEIGHT + legend.height + 16, draw=draw)


def _scale_to_plot_area(points: Floats) -> Floats:
    """Return `points`, of shape (n_texts, 2), min-max scaled to the padded plot area."""
    minima = points.min(axis=0)
    maxima = points.max(axis=0)
    ranges = np.where(maxima > minima, maxima - minima, 1)
    scaled = (points - (minima + maxima) / 2) / ranges + 0.5
    positions: Floats = _PADDING + scaled * (CHART_WIDTH - 2 * _PADDING, _HEIGHT - 2 * _PADDING)
    return positions


def _choose_marker_size(point_count: int) -> float:
    if point_count <= 200:
        return 8
    return 5.5 if point_count <= 2000 else 3


def _group_by_marker(
    groups: Sequence[str | None], markers: dict[str, Marker], questioned: set[int]
) -> dict[Marker, list[int]]:
    """Return the point indices of each marker, in drawing order: gray first and stars last."""
    indices_by_marker: dict[Marker, list[int]] = {DEFAULT_MARKER: []}
    for index in sorted(range(len(groups)), key=questioned.__contains__):
        marker = get_marker(markers, groups[index], is_questioned=index in questioned)
        indices_by_marker.setdefault(marker, []).append(index)
    return indices_by_marker


def _select_annotations(
    positions: Floats,
    labels: Sequence[str],
    groups: Sequence[str | None],
    markers: dict[str, Marker],
    questioned: set[int],
) -> list[tuple[str, Floats]]:
    """Return (label, position) for the questioned texts, then for the other texts or the groups."""
    annotations = [(labels[index], positions[index]) for index in sorted(questioned)]
    if len(labels) <= _MAX_LABELED_POINTS:
        return annotations + [
            (label, positions[index])
            for index, label in enumerate(labels)
            if index not in questioned
        ]
    for name in markers:
        members = positions[[group == name for group in groups]]
        distances_to_median = np.abs(members - np.median(members, axis=0)).sum(axis=1)
        annotations.append((name, members[distances_to_median.argmin()]))
    return annotations


def _compute_label_positions(
    annotations: Sequence[tuple[str, Floats]],
) -> Iterator[tuple[str, float, float]]:
    """Yield (label, x, y) above or else below each point. Skip labels that overlap earlier ones."""
    occupied: list[tuple[float, float, float]] = []
    for full_label, (point_x, point_y) in annotations:
        label = truncate_label(full_label, FONT_SIZE, max_width=160)
        half_width = estimate_text_width(label, FONT_SIZE) / 2
        x = min(max(point_x, half_width + 4), CHART_WIDTH - half_width - 4)
        for y in (point_y + 13, point_y - 14):
            if all(
                abs(x - other_x) > half_width + other_half_width or abs(y - other_y) > 13
                for other_x, other_y, other_half_width in occupied
            ):
                occupied.append((x, y, half_width))
                yield label, x, y
                break
