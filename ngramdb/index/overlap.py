"""The number of n-grams that each row of one index shares with each row of another.

It is a product of sparse matrices. An n-gram with a long posting list goes through a dense
product, and the others are counted pair by pair. Both are exact, so the split changes no count.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import (
    Array,
    Integers,
    concatenate_ranges,
    find_run_indptr,
    gather_slices,
    match_sorted,
)
from ngramdb.index.inverted_index import Postings
from ngramdb.progress import run_concurrently

# Relative costs of a pair counted singly, a cell of the dense product and an entry of its factors.
_PAIR_COST = 400
_CELL_COST = 1
_ENTRY_COST = 600
_DENSE_BLOCK_SIZE = 2048  # n-grams
_MERGED_POSTINGS = 3_000_000  # at a time, which bounds the memory


class RowPostings(NamedTuple):
    """Postings, with the row of the result that each window is added to."""

    postings: Postings
    window_to_row: Array
    row_count: int


class _PostingLists(NamedTuple):
    """The posting list of n-gram i is `windows[starts[i] : starts[i] + lengths[i]]`."""

    starts: Integers
    lengths: Integers
    windows: Array
    row_count: int
    window_to_row: Array | None = None  # None if the windows are the rows

    @classmethod
    def from_postings(cls, source: RowPostings, ngram_indices: Integers) -> _PostingLists:
        _, indptr, windows = source.postings
        return cls(
            starts=indptr[ngram_indices],
            lengths=indptr[ngram_indices + 1] - indptr[ngram_indices],
            windows=windows,
            row_count=source.row_count,
            window_to_row=source.window_to_row,
        )

    def select(self, indices: Array) -> _PostingLists:
        return self._replace(starts=self.starts[indices], lengths=self.lengths[indices])

    def gather_rows(self) -> Array:
        """Return the row of each posting, list after list."""
        windows = gather_slices(self.windows, self.starts, self.lengths)
        if self.window_to_row is None:
            return windows
        rows: Array = self.window_to_row.astype("u2").take(windows)
        return rows

    def count_rows(self, indices: Integers) -> Array:
        """Return how often each row occurs in the lists at `indices`."""
        windows = gather_slices(self.windows, self.starts[indices], self.lengths[indices])
        if self.window_to_row is None:
            return np.bincount(windows, minlength=self.row_count)
        window_counts = np.bincount(windows, minlength=len(self.window_to_row))
        return np.bincount(self.window_to_row, window_counts, self.row_count)

    def to_dense(self) -> Array:
        """Return the counts as a matrix of shape (n_ngrams, row_count)."""
        cells = np.repeat(np.arange(len(self.starts)) * self.row_count, self.lengths)
        cells += self.gather_rows()
        matrix = np.zeros(len(self.starts) * self.row_count, np.float32)
        np.add.at(matrix, cells, np.float32(1))
        return matrix.reshape(-1, self.row_count)


def count_overlaps(left: RowPostings, right: RowPostings) -> Array:
    """Return the shared n-grams, summed over pairs of windows, of shape (left rows, right rows)."""
    left_indices, right_indices = match_sorted(left.postings.hashes, right.postings.hashes)
    left_lists = _PostingLists.from_postings(left, left_indices)
    right_lists = _PostingLists.from_postings(right, right_indices)
    is_dense = _is_dense(left_lists, right_lists)
    counts = np.zeros((left.row_count, right.row_count), np.float32)

    sparse_lists = left_lists.select(~is_dense)
    list_indices = np.repeat(np.flatnonzero(~is_dense), sparse_lists.lengths)
    _add_pairs(counts, sparse_lists.gather_rows(), list_indices, right_lists)
    for block in _split_into_blocks(is_dense):
        counts += left_lists.select(block).to_dense().T @ right_lists.select(block).to_dense()
    return counts


def count_self_overlaps(shards: Sequence[RowPostings]) -> Array:
    """Return `count_overlaps` of `shards` with themselves, at half the cost.

    Windows in a row of `row_count` or above are skipped.
    """
    row_count = shards[0].row_count
    half_counts, counts = np.zeros((2, row_count, row_count), np.float32)
    part_count = 1 + sum(len(shard.postings.windows) for shard in shards) // _MERGED_POSTINGS
    hash_bounds = [(2**48 * part // part_count << 16) for part in range(part_count)] + [2**64 - 1]
    for low, high in pairwise(hash_bounds):
        _, indptr, rows = _merge_postings(shards, np.uint64(low), np.uint64(high))
        lists = _PostingLists(indptr[:-1], np.diff(indptr), rows, row_count)
        is_dense = _is_dense(lists, lists)
        dense_blocks = [lists.select(block) for block in _split_into_blocks(is_dense)]
        run_concurrently(
            partial(_add_sparse_half, half_counts, lists.select(~is_dense)),
            partial(_add_dense_products, counts, dense_blocks),
        )
    counts += half_counts
    counts += half_counts.T
    return counts


def _add_sparse_half(counts: Array, lists: _PostingLists) -> None:
    """Add 1 for each posting and each later one of its list, and 1/2 on the diagonal."""
    entries = concatenate_ranges(lists.starts, lists.lengths - 1)
    tail_lengths = np.repeat(lists.starts + lists.lengths - 1, lists.lengths - 1) - entries
    tails = lists._replace(starts=entries + 1, lengths=tail_lengths)
    _add_pairs(counts, lists.windows.take(entries), np.arange(len(entries)), tails)
    row_totals = np.bincount(lists.gather_rows(), minlength=len(counts))
    counts[np.diag_indices(len(counts))] += row_totals / 2


def _add_dense_products(counts: Array, blocks: list[_PostingLists]) -> None:
    for block in blocks:
        matrix = block.to_dense()
        counts += matrix.T @ matrix


def _merge_postings(shards: Sequence[RowPostings], low: np.uint64, high: np.uint64) -> Postings:
    """Return the postings with hashes from `low` up to `high`, with rows in place of windows."""
    parts = []
    for (hashes, indptr, windows), window_to_row, row_count in shards:
        first, end = hashes.searchsorted([low, high])
        rows = window_to_row.astype("u2").take(windows[indptr[first] : indptr[end]])
        is_complete = window_to_row.max() < row_count
        if len(shards) == 1 and is_complete:
            return Postings(hashes[first:end], indptr[first : end + 1] - indptr[first], rows)
        keys = np.repeat(hashes[first:end], np.diff(indptr[first : end + 1]))
        keys |= rows
        parts.append(keys if is_complete else keys[rows < row_count])
    keys = np.concatenate(parts)
    keys.sort()
    return Postings.from_keys(keys)


def _is_dense(left: _PostingLists, right: _PostingLists) -> Array:
    """Return a mask of the n-grams that are cheaper in the dense product than pair by pair."""
    sparse_costs = left.lengths * right.lengths * _PAIR_COST
    product_cost = left.row_count * right.row_count * _CELL_COST
    return sparse_costs > product_cost + (left.lengths + right.lengths) * _ENTRY_COST


def _split_into_blocks(is_dense: Array) -> list[Integers]:
    indices = np.flatnonzero(is_dense)
    starts = range(0, len(indices), _DENSE_BLOCK_SIZE)
    return [indices[start : start + _DENSE_BLOCK_SIZE] for start in starts]


def _add_pairs(counts: Array, rows: Array, list_indices: Integers, lists: _PostingLists) -> None:
    """For each i, add 1 to row `rows[i]` in each column of the list `list_indices[i]`."""
    order = np.argsort(rows, kind="stable")  # a radix sort, for 16-bit rows
    rows = rows[order]
    list_indices = list_indices[order]
    for first, end in pairwise(find_run_indptr(rows).tolist()):
        counts[rows[first]] += lists.count_rows(list_indices[first:end])
