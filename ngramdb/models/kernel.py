"""The set-overlap kernel between window groups.

For two windows with the n-gram sets S and T, it is the weighted mean over the feature sets of
|S ∩ T| / √(|S| |T|). For groups, the numerator and each square root are summed over their windows.
An entry depends only on its two groups, so adding a text leaves the stored entries valid.
"""

import numpy as np

from ngramdb.arrays import Array, Integers, compute_indptr, mark_run_starts
from ngramdb.index.inverted_index import InvertedIndex, Postings, Shard
from ngramdb.index.overlap import RowPostings, count_overlaps, count_self_overlaps
from ngramdb.models.window_groups import WindowGrouping
from ngramdb.progress import reserve_cpu_core, track_progress


@reserve_cpu_core()
def compute_kernel(index: InvertedIndex, grouping: WindowGrouping) -> Array:
    """Return the kernel among the window groups of `index`, of shape (n_groups, n_groups)."""
    group_count = grouping.group_count
    kernel = np.zeros((group_count, group_count), np.float32)
    for set_id, scales in track_progress(
        enumerate(grouping.scales), "Comparing", len(grouping.scales)
    ):
        active_shards = index.iter_active_shards(grouping.window_to_group, group_count)
        overlaps = count_self_overlaps(
            [
                RowPostings(shard.get_postings(set_id), window_to_group, group_count)
                for shard, window_to_group in active_shards
            ]
        )
        overlaps *= np.outer(scales, scales)
        kernel += overlaps
    return kernel


def compute_cross_kernel(
    query_shard: Shard,
    query_grouping: WindowGrouping,
    index: InvertedIndex,
    grouping: WindowGrouping,
) -> Array:
    """Return the kernel between `query_shard` and `index`, of shape (n_query_groups, n_groups)."""
    kernel = np.zeros((query_grouping.group_count, grouping.group_count), np.float32)
    for set_id, query_scales in enumerate(query_grouping.scales):
        query_postings = query_shard.get_postings(set_id)
        overlaps = count_shared_ngrams(query_postings, query_grouping, index, grouping, set_id)
        overlaps *= np.outer(query_scales, grouping.scales[set_id])
        kernel += overlaps
    return kernel


def count_shared_ngrams(
    query_postings: Postings,
    query_grouping: WindowGrouping,
    index: InvertedIndex,
    grouping: WindowGrouping,
    set_id: int,
) -> Array:
    """Return the overlap counts in one feature set, of shape (n_query_groups, n_groups)."""
    query_rows = query_grouping.window_to_group
    query_count = query_grouping.group_count
    group_count = grouping.group_count
    left = RowPostings(query_postings, query_rows, int(query_rows.max()) + 1)
    overlaps = np.zeros((query_count, group_count), np.float32)
    for shard, window_to_group in index.iter_active_shards(grouping.window_to_group, group_count):
        # A shard's groups are nearly contiguous, so only that range of columns is computed.
        start = window_to_group.min()
        end = window_to_group[window_to_group < group_count].max() + 1
        columns = np.minimum(window_to_group, end) - start
        postings = shard.get_postings(set_id, query_postings.hashes)
        right = RowPostings(postings, columns, int(columns.max()) + 1)
        overlaps[:, start:end] += count_overlaps(left, right)[:query_count, : end - start]
    return overlaps


def count_distinct_ngrams(
    index: InvertedIndex, set_id: int, window_to_row: Integers, row_count: int
) -> int:
    """Return a feature set's vocabulary size over the windows whose row is below `row_count`."""
    hashes_by_shard = []
    for shard, rows in index.iter_active_shards(window_to_row, row_count):
        hashes, indptr, windows = shard.get_postings(set_id)
        active_indptr = compute_indptr((rows < row_count).take(windows))[indptr]
        hashes_by_shard.append(hashes[np.diff(active_indptr) > 0])
    return int(mark_run_starts(np.sort(np.concatenate(hashes_by_shard))).sum())
