"""Sparse count matrices, with a row for each text or author and a column for each feature."""

from itertools import pairwise

import numpy as np

# scipy takes 0.1 s to import, so the default method must not call the functions in this module.
lazy from scipy.sparse import csr_array

from ngramdb.arrays import Array, Integers, compute_indptr, find_run_indptr, mark_run_starts
from ngramdb.text.trie import TrieLevel


def build_count_matrix(rows: Array, columns: Array, shape: tuple[int, int]) -> csr_array:
    """Return a matrix of `shape` that counts the (row, column) pairs in `rows` and `columns`.

    On the 7 million byte 6-grams of C50 this takes 0.08 s, and scipy's `coo_array.tocsr` 0.32 s.
    """
    column_bits = shape[1].bit_length()
    dtype = np.int32 if shape[0] << column_bits < 2**31 else np.int64  # int32 sorts faster.
    keys: Array = rows.astype(dtype)
    keys <<= column_bits
    keys |= columns
    keys.sort()
    run_indptr = find_run_indptr(keys)
    keys = keys.take(run_indptr[:-1])
    indptr = keys.searchsorted(np.arange(shape[0] + 1, dtype=dtype) << column_bits)
    keys &= (1 << column_bits) - 1
    counts = np.diff(run_indptr).astype(np.int32)
    return csr_array(
        (counts, keys.astype(np.int32, copy=False), indptr.astype(np.int32)), shape=shape
    )


def count_by_text(level: TrieLevel, text_indptr: Integers | None = None) -> csr_array:
    """Return the counts of the n-grams in the compact `level`, of shape (n_rows, n_ngrams).

    Row i sums the texts `text_indptr[i] : text_indptr[i + 1]`. By default each text has a row.
    """
    indptr = compute_indptr(level.sequence.count_per_text(level.starts))
    if text_indptr is not None:
        indptr = indptr[text_indptr]
    ids = level.ids[indptr[0] : indptr[-1]].astype(np.int32)
    indptr -= indptr[0]
    for start, end in pairwise(indptr.tolist()):
        ids[start:end].sort()
    is_run_start = mark_run_starts(ids)
    is_run_start[indptr[indptr < len(ids)]] = True
    run_starts = np.flatnonzero(is_run_start)
    counts = np.empty(len(run_starts), np.int32)
    np.subtract(run_starts[1:], run_starts[:-1], out=counts[:-1], casting="unsafe")
    counts[-1:] = len(ids) - run_starts[-1:]
    return csr_array(
        (counts, ids.take(run_starts), run_starts.searchsorted(indptr).astype(np.int32)),
        shape=(len(indptr) - 1, level.id_count),
    )


def get_row(matrix: csr_array, row: int) -> tuple[Array, Array]:
    """Return the sorted column indices and the values of `row`. `matrix[row]` would copy them."""
    entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[entries], matrix.data[entries]


def sum_rows_by_group(matrix: csr_array, groups: Integers, group_count: int) -> csr_array:
    """Sum the rows of `matrix` by their label in `groups`, into shape (group_count, n_columns)."""
    membership = build_count_matrix(groups, np.arange(len(groups)), (group_count, len(groups)))
    return (membership @ matrix).sorted_indices()


def compute_relative_frequencies(matrix: csr_array, lengths: Array) -> csr_array:
    """Divide each row of `matrix` by its text length in `lengths`, of shape (n_rows,)."""
    frequencies = matrix.data / np.repeat(lengths, np.diff(matrix.indptr))
    return csr_array((frequencies, matrix.indices, matrix.indptr), shape=matrix.shape)
