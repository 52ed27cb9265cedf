"""A dendrogram, truncated to a maximum number of rows."""

from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from ngramdb.arrays import Floats
from ngramdb.report.chart import Chart, ChartFigure
from ngramdb.report.labels import format_tick
from ngramdb.report.style import (
    DARK_GRAY,
    Legend,
    Marker,
    assign_markers,
    describe_unmarked_groups,
    get_marker,
)

MAX_ROWS = 120


def make_dendrogram(
    title: str,
    notes: Sequence[str],
    linkage: ArrayLike,
    labels: Sequence[str],
    groups: Sequence[str | None] | None = None,
    *,
    questioned_indices: Collection[int] = (),
    support: Sequence[float] | None = None,
    group_order: Sequence[str] = (),
) -> Chart:
    """Return the dendrogram of a scipy `linkage`, of shape (n_leaves - 1, 4).

    Each leaf has a label and an optional group. The leaves at `questioned_indices` get a star.
    `support` has a proportion, or NaN, for each row of `linkage`. Charts with the same
    `group_order` give a group the same marker. With more than `MAX_ROWS` leaves, the subtrees
    that merge first are collapsed into one row each.
    """
    merges = np.asarray(linkage, dtype=float).reshape(-1, 4)
    questioned = set(questioned_indices)
    leaf_groups = [None] * len(labels) if groups is None else list(groups)
    markers = assign_markers(leaf_groups, group_order)
    leaves_by_node = _collapse_tree(merges)
    row_count = len(leaves_by_node)
    row_groups = [_find_common_group(leaves, leaf_groups) for leaves in leaves_by_node.values()]
    legend = _make_legend(markers, labels, leaf_groups, row_groups)
    notes = [*notes, *describe_unmarked_groups(leaf_groups, markers)]
    if row_count < len(labels):
        notes.append(
            f"The {len(labels):,} leaves are folded into {row_count} rows;"
            " a row that holds several groups is grey."
        )
    if questioned:
        notes.append("A star marks a questioned text.")
    row_height, font_size = _choose_row_height_and_font_size(row_count)
    x_min, x_max = _compute_distance_range(merges, row_count)

    def draw(figure: ChartFigure) -> None:
        axes = figure.subplots()
        for row, leaves in enumerate(leaves_by_node.values()):
            questioned_leaves = sorted(questioned.intersection(leaves))
            label = _format_row_label(leaves, questioned_leaves, labels)
            figure.add_row_label(axes, row, label, font_size=font_size, max_width=320, pad=10)
            marker = get_marker(markers, row_groups[row], is_questioned=bool(questioned_leaves))
            line_kwargs = marker.to_line_kwargs(font_size * 0.6)
            axes.plot(x_min, row, clip_on=False, in_layout=False, **line_kwargs)
        _draw_links(axes, merges, list(leaves_by_node), x_min, support)
        margin = (x_max - x_min) / 100
        axes.set(xlim=(x_min - margin, x_max + margin), ylim=(row_count - 0.3, -0.7), yticks=[])
        axes.set_xlabel("distance")
        axes.xaxis.set_major_formatter(format_tick)
        figure.add_legend(legend)

    height = row_count * row_height + legend.height + 56
    return Chart(title=title, notes=notes, height=height, draw=draw)


def _collapse_tree(merges: Floats) -> dict[int, list[int]]:
    """Return the leaves under each node that gets a row, from the top row to the bottom row."""
    leaf_count = len(merges) + 1
    children = merges[:, :2].astype(int).tolist()

    def expand_node(root: int, min_expanded_node: int) -> list[int]:
        # The traversal is iterative, because the depth can equal the number of leaves.
        frontier = []
        stack = [root]
        while stack:
            node = stack.pop()
            if node < min_expanded_node:
                frontier.append(node)
            else:
                stack += reversed(children[node - leaf_count])
        return frontier

    collapsed_merge_count = max(leaf_count - MAX_ROWS, 0)
    row_nodes = expand_node(2 * leaf_count - 2, leaf_count + collapsed_merge_count)
    return {node: expand_node(node, leaf_count) for node in row_nodes}


def _find_common_group(leaves: Sequence[int], leaf_groups: Sequence[str | None]) -> str | None:
    """Return the group of `leaves`, or None if they are in different groups."""
    groups = {leaf_groups[leaf] for leaf in leaves}
    return groups.pop() if len(groups) == 1 else None


def _make_legend(
    markers: dict[str, Marker],
    labels: Sequence[str],
    leaf_groups: Sequence[str | None],
    row_groups: Sequence[str | None],
) -> Legend:
    """Return the legend of `row_groups`, which is empty if every label starts with its group."""
    if all(label.startswith(group or "") for label, group in zip(labels, leaf_groups, strict=True)):
        return Legend({})
    return Legend({group: marker for group, marker in markers.items() if group in row_groups})


def _choose_row_height_and_font_size(row_count: int) -> tuple[int, int]:
    if row_count <= 30:
        return 19, 12
    return (14, 11) if row_count <= 70 else (12, 10)


def _compute_distance_range(merges: Floats, row_count: int) -> tuple[float, float]:
    """Return the x coordinates of the rows and of the root."""
    max_distance = merges[:, 2].max(initial=0) or 1
    min_distance = merges[len(merges) + 1 - row_count :, 2].min(initial=max_distance)
    if min_distance >= max_distance:
        return 0, max_distance
    # All distances between texts are large, so an axis from 0 would compress the merges.
    return max(min_distance - (max_distance - min_distance) / 8, 0), max_distance


def _format_row_label(
    leaves: Sequence[int], questioned_leaves: Sequence[int], labels: Sequence[str]
) -> str:
    """Return the labels of `questioned_leaves`, or else of the first leaf, and count the rest."""
    labeled_leaves = questioned_leaves or [min(leaves)]
    label = ", ".join(labels[leaf] for leaf in labeled_leaves)
    omitted_count = len(leaves) - len(labeled_leaves)
    return f"{label} and {omitted_count:,} more" if omitted_count else label


def _draw_links(
    axes: Axes,
    merges: Floats,
    row_nodes: Sequence[int],
    x_min: float,
    support: Sequence[float] | None,
) -> None:
    """Draw a U-shaped link, with its `support`, for each merge above `row_nodes`."""
    leaf_count = len(merges) + 1
    positions = {node: (x_min, float(row)) for row, node in enumerate(row_nodes)}
    links = []
    for index in range(leaf_count - len(row_nodes), len(merges)):
        x1, y1 = positions[int(merges[index, 0])]
        x2, y2 = positions[int(merges[index, 1])]
        x = merges[index, 2]
        y = (y1 + y2) / 2
        positions[leaf_count + index] = (x, y)
        links.append([(x1, y1), (x, y1), (x, y2), (x2, y2)])
        is_root = index == len(merges) - 1  # Every tree has the root, so its support is always 1.
        if support is not None and not is_root and not np.isnan(support[index]):
            axes.annotate(
                f"{support[index]:.0%}",
                xy=(x, y),
                xytext=(2, 2),
                textcoords="offset points",
                size=8,
                color=DARK_GRAY,
            )
    axes.add_collection(LineCollection(links, colors=DARK_GRAY, linewidths=1, zorder=1))
