"""The product of a query's kernel rows and a weight matrix, which gives the raw scores.

Let Q and X be the n-gram incidence matrices of the query windows and of the training groups. The
product Q Xᵀ W is cheapest in the dual form (Q Xᵀ) W for a few windows. For many it is cheapest in
the primal form Q (Xᵀ W), which gives each n-gram a weight for each author.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array  # Slow to import, and not needed for a single query.

from ngramdb.arrays import Array, Floats, Integers, compute_indptr, gather_slices, match_sorted
from ngramdb.index.inverted_index import InvertedIndex, Postings, Shard
from ngramdb.models.kernel import count_shared_ngrams
from ngramdb.models.window_groups import WindowGrouping
from ngramdb.progress import map_in_threads

# The primal form is faster from this many windows, plus this many for each column of weights.
# Its cost grows with the training windows, and that of the dual form mostly with their groups, so
# the second term is multiplied by the mean group size, up to a limit.
_MIN_PRIMAL_WINDOWS = 100
_PRIMAL_WINDOWS_PER_COLUMN = 2
_MAX_GROUP_SIZE_FACTOR = 5
_CELL_BATCH_SIZE = 500_000
_SIMD_WIDTH = 4  # scipy multiplies a multiple of this many columns up to a fifth faster.


class _NgramMatches(NamedTuple):
    """A batch of n-grams that occur both in the query and in one shard of the index."""

    query_indices: Integers  # (n_matches,): indices in the query's postings
    shard_indices: Integers  # (n_matches,): indices in `shard_postings`
    shard_postings: Postings
    window_weights: Array  # (n_shard_windows, n_columns)

    def compute_weights(self) -> Array:
        """Return the shard's part of Xᵀ W, of shape (n_matches, n_columns)."""
        incidence = _build_incidence_matrix(
            self.shard_postings,
            self.shard_indices,
            len(self.window_weights),
            self.window_weights.dtype,
        )
        return np.asarray(incidence @ self.window_weights)


def project_windows(
    query_shard: Shard,
    query_grouping: WindowGrouping,
    index: InvertedIndex,
    grouping: WindowGrouping,
    weights: Array,
) -> Floats:
    """Return each query window's kernel row times `weights`, of shape (n_windows, n_columns).

    `weights` has shape (n_groups, n_columns). `query_grouping` must have one group per window.
    The primal form has the precision of `weights`.
    """
    window_count = query_grouping.group_count
    column_count = weights.shape[1]
    group_size = min(grouping.window_counts.mean(), _MAX_GROUP_SIZE_FACTOR)
    windows_per_column = _PRIMAL_WINDOWS_PER_COLUMN * group_size
    use_primal = window_count >= _MIN_PRIMAL_WINDOWS + windows_per_column * column_count
    if use_primal:
        weights = np.pad(weights, [(0, 0), (0, -column_count % _SIMD_WIDTH)])
    projections = np.zeros((window_count, column_count))
    for set_id, query_scales in enumerate(query_grouping.scales):
        postings = query_shard.get_postings(set_id)
        if use_primal:
            matches = _iter_matches(postings, index, grouping, set_id, weights)
            products = _project_primal(postings, matches, window_count, weights.shape[1])
        else:
            overlaps = count_shared_ngrams(postings, query_grouping, index, grouping, set_id)
            products = (overlaps * grouping.scales[set_id].astype(float)) @ weights
        projections += query_scales[:, None] * products[:, :column_count]
    return projections


def compute_ngram_weights(
    query_postings: Postings,
    index: InvertedIndex,
    grouping: WindowGrouping,
    set_id: int,
    weights: Floats,
) -> Floats:
    """Return Xᵀ W for the n-grams of `query_postings`, of shape (n_ngrams, n_columns).

    A row is what the n-gram adds to a window's projection, before the window's scale is applied.
    """
    ngram_weights = np.zeros((len(query_postings.hashes), weights.shape[1]))
    for matches in _iter_matches(query_postings, index, grouping, set_id, weights):
        ngram_weights[matches.query_indices] += matches.compute_weights()
    return ngram_weights


def _project_primal(
    query_postings: Postings, batches: Iterator[_NgramMatches], window_count: int, column_count: int
) -> Floats:
    """Return Q (Xᵀ W) for one feature set, of shape (window_count, column_count)."""

    def project_batch(matches: _NgramMatches) -> Array:
        weights = matches.compute_weights()
        incidence = _build_incidence_matrix(
            query_postings, matches.query_indices, window_count, weights.dtype
        )
        return np.asarray(incidence.T @ weights)

    products = np.zeros((window_count, column_count))
    for batch_products in map_in_threads(project_batch, batches):
        products += batch_products
    return products


def _iter_matches(
    query_postings: Postings,
    index: InvertedIndex,
    grouping: WindowGrouping,
    set_id: int,
    weights: Array,
) -> Iterator[_NgramMatches]:
    """Yield the n-grams that `query_postings` shares with each shard of `index`, in batches."""
    # The extra row of zeros is for the windows that are in no group.
    group_weights = np.pad(weights * grouping.scales[set_id][:, None], [(0, 1), (0, 0)])
    batch_size = max(1, _CELL_BATCH_SIZE // max(weights.shape[1], 50))
    active_shards = index.iter_active_shards(grouping.window_to_group, grouping.group_count)
    for shard, window_to_group in active_shards:
        shard_postings = shard.get_postings(set_id, query_postings.hashes)
        window_weights = group_weights[window_to_group]
        query_indices, shard_indices = match_sorted(query_postings.hashes, shard_postings.hashes)
        for start in range(0, len(query_indices), batch_size):
            yield _NgramMatches(
                query_indices=query_indices[start : start + batch_size],
                shard_indices=shard_indices[start : start + batch_size],
                shard_postings=shard_postings,
                window_weights=window_weights,
            )


def _build_incidence_matrix(
    postings: Postings, ngram_indices: Integers, window_count: int, dtype: np.dtype
) -> csr_array:
    """Return which windows have each n-gram, of shape (len(ngram_indices), window_count)."""
    starts = postings.indptr[ngram_indices]
    lengths = postings.indptr[ngram_indices + 1] - starts
    windows = gather_slices(postings.windows, starts, lengths).astype(np.int32)
    indptr = compute_indptr(lengths).astype(np.int32)
    return csr_array(
        (np.ones(len(windows), dtype), windows, indptr), shape=(len(ngram_indices), window_count)
    )
