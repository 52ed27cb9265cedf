"""Bootstrap support: how often a tree's branches and clusters recur with resampled features."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, Integers
from ngramdb.progress import track_progress
from ngramdb.similarity import linkage

ROUND_COUNT = 100
_ROUND_BATCH_COUNT = 10
# Features are resampled in blocks, whose Gram matrices are computed once for all rounds.
_BLOCK_COUNT = 50
# The cost is quadratic in the leaves, so a larger tree is resampled in batches of adjacent leaves.
_MAX_BATCH_SIZE = 1000
_MIN_BATCH_SIZE = 200
_JACCARD_THRESHOLD = 0.75  # above this, a cluster counts as recovered (Hennig 2007)


class Branch(NamedTuple):
    leaves: list[int]
    support: float


class BootstrapResult(NamedTuple):
    # (n_leaves,): the fraction of rounds that recover each leaf's cluster; NaN if it is untested.
    stability: Floats
    # (n_merges,): the fraction of rounds that have exactly each branch; NaN if it spans batches.
    support: Floats
    consensus: list[Branch]  # the branches of more than half of the rounds


class _BatchResult(NamedTuple):
    stability: Floats  # (batch_size,)
    branch_counts: Counter[int]  # the number of rounds, by branch hash
    consensus: list[Branch]  # leaves are indices into the batch


def bootstrap_tree(vectors: Array, tree: Floats, cluster_roots: Integers) -> BootstrapResult:
    """Resample the features of `vectors`, and measure the support of `tree` and its clusters.

    `cluster_roots` is the root node of each leaf's cluster, as `cut_tree` returns it.
    """
    leaf_count = len(vectors)
    rng = np.random.default_rng(0)
    block_probabilities = np.full(_BLOCK_COUNT, 1 / _BLOCK_COUNT)
    block_weights = rng.multinomial(_BLOCK_COUNT, block_probabilities, ROUND_COUNT).astype(
        np.float32
    )
    leaf_hashes = rng.integers(2**40, size=leaf_count)  # a branch's hash is the sum of its leaves'
    order, node_starts = linkage.compute_leaf_order(tree)
    batches = _split_leaves(order, cluster_roots)

    stability = np.zeros(leaf_count)
    batch_indices = np.zeros(leaf_count, int)
    branch_counts: Counter[int] = Counter()
    consensus = []
    for batch_index, batch in track_progress(enumerate(batches), "Resampling", len(batches)):
        trees = _iter_resampled_trees(vectors[batch], block_weights)
        result = _count_branches(trees, leaf_hashes[batch], cluster_roots[batch])
        batch_indices[batch] = batch_index
        stability[batch] = result.stability
        branch_counts.update(result.branch_counts)
        consensus += [
            Branch(leaves=batch[branch.leaves].tolist(), support=branch.support)
            for branch in result.consensus
            # The root of one of several batches is an artifact of the batching.
            if len(batches) == 1 or len(branch.leaves) < len(batch)
        ]

    is_outside_first_batch = batch_indices != batch_indices[order[node_starts[cluster_roots]]]
    stability[np.isin(cluster_roots, cluster_roots[is_outside_first_batch])] = np.nan

    starts = node_starts[leaf_count:]
    ends = starts + linkage.get_node_sizes(tree)[leaf_count:]
    branch_hashes = _sum_ranges(leaf_hashes[order], starts, ends).tolist()
    support = np.array([branch_counts[branch_hash] for branch_hash in branch_hashes]) / ROUND_COUNT
    support[batch_indices[order[starts]] != batch_indices[order[ends - 1]]] = np.nan
    return BootstrapResult(stability=stability, support=support, consensus=consensus)


def _count_branches(
    trees: Iterator[Floats], leaf_hashes: Integers, cluster_roots: Integers
) -> _BatchResult:
    """Count how many of one batch's resampled `trees` have each branch and each cluster."""
    leaf_count = len(leaf_hashes)
    membership = cluster_roots[:, None] == np.unique(cluster_roots)  # (n_leaves, n_clusters)
    cluster_sizes = membership.sum(axis=0)
    recovery_counts = np.zeros(leaf_count)
    branch_counts: Counter[int] = Counter()
    majority_leaves: dict[int, Integers] = {}
    for tree in trees:
        order, starts = linkage.compute_leaf_order(tree)
        sizes = linkage.get_node_sizes(tree)
        ends = starts + sizes
        branch_hashes = _sum_ranges(leaf_hashes[order], starts, ends)[leaf_count:].tolist()
        branch_counts.update(branch_hashes)
        for node, branch_hash in enumerate(branch_hashes, leaf_count):
            if branch_counts[branch_hash] == ROUND_COUNT // 2 + 1:
                majority_leaves[branch_hash] = order[starts[node] : ends[node]]
        intersections = _sum_ranges(membership[order], starts, ends)
        jaccard = intersections / (sizes[:, None] + cluster_sizes - intersections)
        recovery_counts += membership @ (jaccard.max(axis=0) > _JACCARD_THRESHOLD)
    if len(cluster_sizes) == 1:  # every tree's root recovers this cluster, so it is untested
        recovery_counts[:] = np.nan
    consensus = [
        Branch(leaves=leaves.tolist(), support=branch_counts[branch_hash] / ROUND_COUNT)
        for branch_hash, leaves in majority_leaves.items()
    ]
    return _BatchResult(
        stability=recovery_counts / ROUND_COUNT, branch_counts=branch_counts, consensus=consensus
    )


def _split_leaves(order: Integers, cluster_roots: Integers) -> list[Integers]:
    """Split the leaves in `order` into batches that keep each cluster whole if it fits."""
    if len(order) <= _MAX_BATCH_SIZE:
        return [order]
    batches: list[list[int]] = [[]]
    for _, leaves in groupby(order.tolist(), cluster_roots.__getitem__):
        if len(batches[-1]) >= _MIN_BATCH_SIZE:
            batches.append([])
        batches[-1] += leaves
    if len(batches) > 1 and len(batches[-1]) < _MIN_BATCH_SIZE:
        batches[-2:] = [batches[-2] + batches[-1]]
    return [
        chunk
        for batch in batches
        for chunk in np.array_split(batch, -(-len(batch) // _MAX_BATCH_SIZE))
    ]


def _iter_resampled_trees(vectors: Array, block_weights: Array) -> Iterator[Floats]:
    """Yield the tree of `vectors` for each row of `block_weights`: (n_rounds, n_blocks)."""
    rows, columns = np.triu_indices(len(vectors), 1)
    block_products = np.empty((_BLOCK_COUNT, len(rows)), np.float32)
    block_squared_norms = np.empty((_BLOCK_COUNT, len(vectors)), np.float32)
    for index in range(_BLOCK_COUNT):
        block = np.ascontiguousarray(vectors[:, index::_BLOCK_COUNT])
        gram_matrix = block @ block.T
        block_products[index] = gram_matrix[rows, columns]
        block_squared_norms[index] = gram_matrix.diagonal()
    for weights in np.array_split(block_weights, _ROUND_BATCH_COUNT):
        for products, norms in zip(
            weights @ block_products, np.sqrt(weights @ block_squared_norms) + 1e-9, strict=True
        ):
            yield linkage.link_distances((1 - products / norms[rows] / norms[columns]).clip(0))


def _sum_ranges(values: Array, starts: Integers, ends: Integers) -> Array:
    """Return the sum of `values[start:end]` along axis 0 for each start and end."""
    prefix_sums = np.concatenate([np.zeros_like(values[:1]), values]).cumsum(axis=0)
    range_sums: Array = prefix_sums[ends] - prefix_sums[starts]
    return range_sums
