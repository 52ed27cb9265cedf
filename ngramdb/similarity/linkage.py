"""Average-linkage trees, as scipy linkage matrices of shape (n_leaves - 1, 4).

A node's height is 1 - similarity. The leaves are nodes 0 to n_leaves - 1, and merge i creates node
n_leaves + i, so there are n_nodes = 2 * n_leaves - 1.
"""

from collections.abc import Iterator

import numpy as np
lazy from scipy.cluster.hierarchy import DisjointSet, linkage

from ngramdb.arrays import Array, Floats, Integers, compute_indptr
from ngramdb.progress import track_progress
from ngramdb.similarity.vectorizer import ROW_BATCH_SIZE, iter_similarities

# scipy holds two float64 copies of the distances: 3.2 GB for 20,000 texts, against 0.8 GB in place.
_MAX_SCIPY_LEAVES = 5000

type _Merge = tuple[float, int, int]  # the height, and one leaf of each of the two clusters


def compute_average_linkage(vectors: Array) -> Floats:
    """Return the tree of the unit `vectors`, of shape (n_leaves, n_features)."""
    leaf_count = len(vectors)
    indptr = compute_indptr(np.arange(leaf_count)[::-1])
    distances = np.empty(indptr[-1], np.float32)
    batch_starts = range(0, leaf_count, ROW_BATCH_SIZE)
    for start in track_progress(batch_starts, "Comparing", len(batch_starts)):
        remaining = vectors[start:]  # earlier rows have been compared with these already
        for offset, similarities in enumerate(
            iter_similarities(remaining[:ROW_BATCH_SIZE], remaining)
        ):
            row = start + offset
            distances[indptr[row] : indptr[row + 1]] = 1 - similarities[offset + 1 :]
    if leaf_count <= _MAX_SCIPY_LEAVES:
        return link_distances(distances)
    return _build_linkage_matrix(_run_nearest_neighbor_chain(distances, indptr))


def link_distances(distances: Array) -> Floats:
    """Return the tree of the condensed distance matrix `distances`."""
    tree: Floats = linkage(distances, "average") if len(distances) else np.zeros((0, 4))
    return tree


def iter_merges(tree: Floats) -> Iterator[tuple[int, int, int]]:
    """Yield (node, left child, right child) for each merge of `tree`, from the lowest up."""
    for node, (left, right) in enumerate(tree[:, :2].astype(int).tolist(), len(tree) + 1):
        yield node, left, right


def get_node_sizes(tree: Floats) -> Integers:
    """Return the number of leaves under each node of `tree`, of shape (n_nodes,)."""
    return np.concatenate([np.ones(len(tree) + 1), tree[:, 3]]).astype(np.int64)


def get_parent_values(tree: Floats, merge_values: Floats) -> Floats:
    """Return each node's parent's entry in `merge_values`, or 0 for the root: (n_nodes,)."""
    parent_values = np.zeros(2 * len(tree) + 1)
    parent_values[tree[:, :2].astype(int)] = merge_values[:, None]
    return parent_values


def sum_over_subtrees(tree: Floats, leaf_values: Array) -> Array:
    """Return the sum of `leaf_values` under each node of `tree`, of shape (n_nodes, ...)."""
    sums = np.concatenate([leaf_values, leaf_values[1:]])
    for node, left, right in iter_merges(tree):
        sums[node] = sums[left] + sums[right]
    return sums


def average_over_leaf_pairs(tree: Floats, merge_values: Floats) -> Floats:
    """Return each node's mean over its pairs of leaves, of shape (n_nodes,).

    A pair has the entry in `merge_values` of the merge that joins it. A leaf's mean is 0.
    """
    sizes = get_node_sizes(tree)
    sums = np.zeros(len(sizes))
    for (node, left, right), value in zip(iter_merges(tree), merge_values, strict=True):
        sums[node] = sums[left] + sums[right] + value * sizes[left] * sizes[right]
    return sums / np.maximum(sizes * (sizes - 1) / 2, 1)


def compute_leaf_order(tree: Floats) -> tuple[Integers, Integers]:
    """Return the leaves of `tree` from left to right, and each node's start in that order."""
    sizes = get_node_sizes(tree).tolist()
    starts = [0] * len(sizes)
    for node, left, right in reversed(list(iter_merges(tree))):
        starts[left] = starts[node]
        starts[right] = starts[node] + sizes[left]
    return np.argsort(starts[: len(tree) + 1]), np.array(starts)


def cut_tree(tree: Floats, cluster_count: int) -> Integers:
    """Cut `tree` into `cluster_count` clusters, and return the root node of each leaf's cluster."""
    leaf_count = len(tree) + 1
    roots = np.arange(2 * leaf_count - 1)
    for node, left, right in reversed(list(iter_merges(tree))[: leaf_count - cluster_count]):
        roots[left] = roots[node]
        roots[right] = roots[node]
    return roots[:leaf_count]


def _run_nearest_neighbor_chain(distances: Array, indptr: Integers) -> list[_Merge]:
    """Return the unsorted merges of the nearest-neighbor chain algorithm (Murtagh 1983).

    The condensed matrix `distances`, whose rows start at `indptr`, is updated in place. A merged
    cluster takes the row of its last leaf.
    """
    leaf_count = len(indptr) - 1
    sizes = np.ones(leaf_count)
    row_offsets = indptr[:-1] - np.arange(leaf_count) - 1
    active = np.arange(leaf_count)
    chain = [0]
    merges = []

    def get_condensed_indices(row: int, columns: Integers) -> Integers:
        return np.where(columns < row, row_offsets[columns] + row, row_offsets[row] + columns)

    while len(active) > 1:
        chain = chain or [int(active[0])]
        others = active[active != chain[-1]]
        tip_distances = distances.take(get_condensed_indices(chain[-1], others))
        if len(chain) == 1 or tip_distances.min() < tip_distances[others.searchsorted(chain[-2])]:
            chain.append(int(others[tip_distances.argmin()]))
            continue
        source, target = sorted((chain.pop(), chain.pop()))
        merges.append((float(tip_distances.min()), source, target))
        active = active[active != source]
        others = active[active != target]
        source_indices = get_condensed_indices(source, others)
        target_indices = get_condensed_indices(target, others)
        sizes[target] += sizes[source]
        weight = sizes[source] / sizes[target]
        differences = distances[source_indices] - distances[target_indices]
        distances[target_indices] += differences * weight
    return merges


def _build_linkage_matrix(merges: list[_Merge]) -> Floats:
    """Sort `merges` by height, and number their nodes as scipy does."""
    leaf_count = len(merges) + 1
    clusters = DisjointSet(range(leaf_count))
    node_by_representative = list(range(leaf_count))
    rows = []
    for node, (height, source, target) in enumerate(sorted(merges), leaf_count):
        children = sorted(node_by_representative[clusters[leaf]] for leaf in (source, target))
        clusters.merge(source, target)
        node_by_representative[clusters[source]] = node
        rows.append([*children, height, clusters.subset_size(source)])
    return np.array(rows)
