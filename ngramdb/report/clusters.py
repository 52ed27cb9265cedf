"""Charts of a clustering: its dendrogram or its scatter plot."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ngramdb.arrays import sample_evenly
from ngramdb.errors import OptionError
from ngramdb.report.chart import Chart
from ngramdb.report.dendrogram import MAX_ROWS, make_dendrogram
from ngramdb.report.scatter import make_scatter_chart
from ngramdb.similarity.bootstrap import ROUND_COUNT
from ngramdb.similarity.clustering import Clustering
from ngramdb.similarity.overview import MAX_POINTS, project_to_2d


def make_cluster_chart(result: Clustering, as_map: bool | None = None) -> Chart:
    """Return a scatter plot of `result` if `as_map`, and otherwise its dendrogram.

    If `as_map` is None, the dendrogram is used when it has a row for every text.
    """
    leaves = result.leaves
    if len(leaves) < 2:
        raise OptionError(f"a chart needs at least two distinct texts, got {len(leaves)}")
    notes = []
    questioned_indices = set()
    if any(leaf.author for leaf in leaves):
        groups = [leaf.author for leaf in leaves]
        questioned_indices = {index for index, author in enumerate(groups) if author is None}
        notes.append("A known text has its author's mark.")
    else:
        sizes = Counter(leaf.group for leaf in leaves)
        groups = [f"group {leaf.group}" if sizes[leaf.group] > 1 else None for leaf in leaves]
        if None in groups:
            notes.append("A text that is alone in its group is grey.")
    if len(leaves) < len(result):
        notes.append("Copies and texts without words are left out.")
    if as_map is None:
        as_map = len(leaves) > MAX_ROWS
    make_chart = _make_cluster_scatter_chart if as_map else _make_cluster_dendrogram
    return make_chart(result, notes, groups, questioned_indices)


def _make_cluster_dendrogram(
    result: Clustering,
    notes: Sequence[str],
    groups: Sequence[str | None],
    questioned_indices: set[int],
) -> Chart:
    notes = [
        *notes,
        "The further left two texts join, the more alike they are.",
        f"A branch that most of {ROUND_COUNT} resamplings of the features have shows their share.",
    ]
    return make_dendrogram(
        "Tree of the texts",
        notes,
        result.linkage,
        labels=[str(leaf.label) for leaf in result.leaves],
        groups=groups,
        questioned_indices=questioned_indices,
        support=np.where(result.support > 0.5, result.support, np.nan).tolist(),
    )


def _make_cluster_scatter_chart(
    result: Clustering,
    notes: Sequence[str],
    groups: Sequence[str | None],
    questioned_indices: set[int],
) -> Chart:
    leaves = result.leaves
    # The questioned texts are the first leaves, and get up to half of the points.
    sample_indices = np.union1d(
        sample_evenly(len(leaves), MAX_POINTS),
        sample_evenly(len(questioned_indices), MAX_POINTS // 2),
    ).tolist()
    sample_groups = [groups[index] for index in sample_indices]
    points, projection = project_to_2d(result.vectors[sample_indices], len(set(sample_groups)))
    notes = [
        *notes,
        f"Each mark is a text, placed by {projection}.",
        "Near marks are alike. The axes have no unit, and long distances mean little.",
    ]
    if len(points) < len(leaves):
        notes.append(f"This is an even sample of {len(points):,} of the {len(leaves):,} texts.")
    return make_scatter_chart(
        "Map of the texts",
        notes,
        points,
        labels=[str(leaves[index].label) for index in sample_indices],
        groups=sample_groups,
        questioned_indices=[
            point_index
            for point_index, leaf_index in enumerate(sample_indices)
            if leaf_index in questioned_indices
        ],
    )
