"""A profile distance between many texts and authors, at several profile sizes in one pass.

A smaller profile is a prefix of a larger one, so a common n-gram counts from the first size at
which both profiles contain it. The texts are indexed and the authors are iterated, because the
posting lists of texts are long, and long contiguous runs are fast to copy.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from ngramdb.arrays import Array, Floats, Integers, compute_indptr, rank_descending
from ngramdb.evaluation.metrics import NO_AUTHOR
from ngramdb.models.distance_formulas import Formula, JoinStatistics, compute_deltas, score_matches

_MAX_COUNT_CUTOFF = 4  # A higher cutoff drops too few n-grams to pay for its pass.


class RankedProfile(NamedTuple):
    """A profile by descending count, with ties in byte order. Both shapes are (n_entries,)."""

    ngram_ids: Array
    frequencies: Floats

    @classmethod
    def from_counts(cls, ngram_ids: Array, counts: Array, size: int) -> Self:
        """Select the top `size` of a text's ascending `ngram_ids`. `counts` may have zeros."""
        total = counts.sum()
        # Most n-grams of a long text occur once or twice, and are dropped before the ranking.
        min_count = 1
        while min_count < _MAX_COUNT_CUTOFF and np.count_nonzero(counts > min_count) >= size:
            min_count += 1
        if counts.min(initial=min_count) < min_count:
            indices = np.flatnonzero(counts >= min_count)
            ngram_ids = ngram_ids.take(indices)
            counts = counts.take(indices)
        order = rank_descending(counts)[:size]
        return cls(ngram_ids=ngram_ids.take(order), frequencies=counts.take(order) / total)


def find_closest_profiles(
    formula: Formula,
    authors: Sequence[RankedProfile],
    texts: Sequence[RankedProfile],
    sizes: list[int],
) -> Integers:
    """Return each text's closest author at the ascending `sizes`, of shape (n_texts, n_sizes).

    A text without n-grams gets `NO_AUTHOR`.
    """
    text_lengths = np.array([len(text.ngram_ids) for text in texts], np.int64)
    y_pred = np.full((len(sizes), len(texts)), NO_AUTHOR)
    if not text_lengths.any():
        return y_pred.T
    postings, row_by_id = _index_texts(authors, texts, sizes)
    size_column = np.array(sizes)[:, None]
    best_scores = np.full(y_pred.shape, -np.inf)
    for label, author in enumerate(authors):
        matches = postings[row_by_id.take(author.ngram_ids)]
        scores = _sum_matches(formula, matches, author.frequencies, sizes)
        scores += formula(
            JoinStatistics(
                delta_sum=0,
                common_count=0,
                author_length=np.minimum(size_column, len(author.ngram_ids)),
                text_length=np.minimum(size_column, text_lengths),
            )
        )
        y_pred[scores > best_scores] = label
        np.maximum(best_scores, scores, out=best_scores)
    y_pred[:, text_lengths == 0] = NO_AUTHOR
    return y_pred.T


def _index_texts(
    authors: Sequence[RankedProfile], texts: Sequence[RankedProfile], sizes: list[int]
) -> tuple[csr_array, Array]:
    """Return the frequencies in `texts` of the n-grams of `authors`, and each n-gram ID's row.

    The matrix has shape (n_ngrams, n_sizes * n_texts). An entry's column is
    size index * n_texts + text index, for the first size at which the text's profile has it.
    """
    author_ids = np.concatenate([author.ngram_ids for author in authors])
    is_used = np.zeros(int(author_ids.max(initial=0)) + 2, bool)  # The last is for higher IDs.
    is_used[author_ids] = True
    used_ids = np.flatnonzero(is_used)
    row_by_id = np.zeros(len(is_used), np.int32)
    row_by_id[used_ids] = np.arange(len(used_ids))
    rows = []
    frequencies = []
    size_boundaries = np.array([0, *sizes])
    size_offsets = []
    for text in texts:
        ranks = is_used.take(text.ngram_ids, mode="clip").nonzero()[0]
        rows.append(row_by_id.take(text.ngram_ids.take(ranks)))
        frequencies.append(text.frequencies.take(ranks))
        size_offsets.append(ranks.searchsorted(size_boundaries))
    indptr = compute_indptr(np.diff(size_offsets, axis=1).ravel()).astype(np.int32)
    shape = (len(texts) * len(sizes), len(used_ids))
    by_text = csr_array((np.concatenate(frequencies), np.concatenate(rows), indptr), shape=shape)
    postings = by_text.T.tocsr()
    size_major_columns = np.arange(shape[0], dtype=np.int32).reshape(len(sizes), len(texts)).T
    postings.indices = size_major_columns.ravel().take(postings.indices)
    return postings, row_by_id


def _sum_matches(
    formula: Formula, matches: csr_array, author_frequencies: Floats, sizes: list[int]
) -> Floats:
    """Return what the common n-grams add to one author's scores, of shape (n_sizes, n_texts).

    `matches` has the row of `_index_texts` for each entry of the author's ranked profile.
    """
    column_count = matches.shape[1]
    posting_counts = np.diff(matches.indptr)
    sums = np.empty((len(sizes), column_count // len(sizes)))
    column_sums = np.zeros(column_count)  # These accumulate over the author's entries.
    boundaries = np.minimum([0, *sizes], len(author_frequencies)).tolist()
    for size_index, (start, end) in enumerate(pairwise(boundaries)):
        entries = slice(matches.indptr[start], matches.indptr[end])
        frequencies = author_frequencies[start:end].repeat(posting_counts[start:end])
        increments = score_matches(formula, compute_deltas(matches.data[entries], frequencies))
        column_sums += np.bincount(
            matches.indices[entries], weights=increments, minlength=column_count
        )
        column_sums.reshape(sums.shape)[: size_index + 1].sum(axis=0, out=sums[size_index])
    return sums
