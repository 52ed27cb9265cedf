"""Ridge regression on typography features.

There are few features, so the regression is solved in the primal, in time linear in the amount of
text. A window's vector has log₂(count) + 1 for each hash bucket, and is scaled to unit length.
The regression needs only sums over the windows, and a large shard caches them as its summary.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, Integers, compute_indptr, sum_rows_by_label
from ngramdb.index.inverted_index import InvertedIndex, Shard, hash_to_buckets
from ngramdb.models.kernel_inverse import choose_dtype
from ngramdb.models.regression import ScoreCentering, build_nuisance_covariates
from ngramdb.text.features import BUCKET_COUNT, TYPOGRAPHY

RIDGE_PENALTY = 0.5
_NUISANCE_PENALTY = 0.1
_WINDOW_BATCH_SIZE = 4096
# A summary takes 2 MB, and reading it is faster than summing over this many windows.
_MIN_SUMMARIZED_WINDOWS = 1000


class TypographyFit(NamedTuple):
    """The coefficients of the typography regression."""

    # (BUCKET_COUNT, n_authors + 1): the coefficients, and then the mean window's vector.
    projection_weights: Array
    # The fields of `ScoreCentering`.
    mean_similarities: Floats
    baselines: Floats

    def score_segments(self, shard: Shard, window_to_segment: Integers) -> tuple[Floats, Floats]:
        """Return each segment's mean of its windows' relative scores, and of their similarities.

        The shapes are (n_segments, n_authors) and (n_segments, 1). A relative score is a raw score
        divided by the window's mean similarity.
        """
        window_counts = np.bincount(window_to_segment)[:, None]
        scores = np.zeros((len(window_counts), self.projection_weights.shape[1] - 1))
        similarities = np.zeros(window_counts.shape)
        windows = np.arange(len(window_to_segment))
        for batch, vectors in _iter_window_vectors(shard, windows, np.float64):
            window_similarities = vectors @ self.projection_weights[:, -1:]
            vectors /= np.maximum(window_similarities, 1e-12)
            # The vectors are summed first, so that no array has a row of authors for each window.
            segments, starts = np.unique(window_to_segment[batch], return_index=True)
            scores[segments] += np.add.reduceat(vectors, starts) @ self.projection_weights[:, :-1]
            similarities[segments] += np.add.reduceat(window_similarities, starts)
        return scores / window_counts, similarities / window_counts


class _SufficientStatistics(NamedTuple):
    """Products of the window vectors X, restricted to the buckets that occur."""

    buckets: Integers  # (n_buckets,)
    gram_matrix: Floats  # (n_buckets, n_buckets): XᵀX
    covariate_products: Floats  # (n_covariates, n_buckets): FᵀX
    author_sums: Floats  # (n_authors, n_buckets): YᵀX


class _WindowSums(NamedTuple):
    """Sums over some window vectors X of one shard."""

    gram_triangle: Array  # the lower triangle of XᵀX, row after row
    length_moments: Floats  # (3, BUCKET_COUNT): the sums of X times log(length) to the 0, 1 and 2
    class_sums: Array  # (n_classes, BUCKET_COUNT): the sum of each class of windows


def fit_typography(
    index: InvertedIndex, labels: Integers, window_lengths: Floats, cohort_weights: Array
) -> TypographyFit:
    """Fit the regression to the windows of `index`.

    `labels` has each window's author, or n_authors to exclude it. It and `window_lengths` have
    shape (n_windows,), and `cohort_weights` has shape (n_cohorts, n_authors).
    """
    author_count = cohort_weights.shape[1]
    is_active = labels < author_count
    covariates = np.zeros((len(labels), 3))
    covariates[is_active] = build_nuisance_covariates(window_lengths[is_active])
    statistics = _accumulate_statistics(index, labels, np.log(window_lengths), author_count)
    coef = _solve_primal(statistics, labels, covariates)

    author_means = statistics.author_sums / np.bincount(labels)[:author_count, None]
    mean_vector = author_means.mean(axis=0)
    projection_weights = np.zeros((BUCKET_COUNT, author_count + 1))
    projection_weights[statistics.buckets] = np.column_stack([coef, mean_vector])
    # Averaging over each cohort first keeps this linear in the number of authors.
    centering = ScoreCentering.from_author_means(
        np.maximum(author_means @ mean_vector, 1e-6), author_means, cohort_weights
    )
    return TypographyFit(
        projection_weights=projection_weights,
        mean_similarities=centering.mean_similarities,
        baselines=centering.baselines @ coef,
    )


def _accumulate_statistics(
    index: InvertedIndex, labels: Integers, log_lengths: Floats, author_count: int
) -> _SufficientStatistics:
    """Sum the products over the windows whose label is below `author_count`."""
    is_active = labels < author_count
    dtype = choose_dtype(int(is_active.sum()))
    gram_triangle = np.zeros(BUCKET_COUNT * (BUCKET_COUNT + 1) // 2)
    length_moments = np.zeros((3, BUCKET_COUNT))
    author_sums = np.zeros((author_count + 1, BUCKET_COUNT))
    for (_, shard), (start, end) in zip(index.shards, pairwise(index.indptr), strict=True):
        if is_active[start:end].any():
            class_labels, sums = _sum_active_windows(
                shard, labels[start:end], is_active[start:end], log_lengths[start:end], dtype
            )
            gram_triangle += sums.gram_triangle
            length_moments += sums.length_moments
            np.add.at(author_sums, class_labels, sums.class_sums.astype(float))

    buckets, gram_matrix = _unpack_gram_matrix(gram_triangle)
    # The covariates are powers of the centered log length, which the binomial theorem expands.
    mean = log_lengths[is_active].mean()
    centering = np.array([[1, 0, 0], [-mean, 1, 0], [mean**2, -2 * mean, 1]])
    return _SufficientStatistics(
        buckets=buckets,
        gram_matrix=gram_matrix,
        covariate_products=centering @ length_moments[:, buckets],
        author_sums=author_sums[:author_count, buckets],
    )


def _unpack_gram_matrix(gram_triangle: Floats) -> tuple[Integers, Floats]:
    """Return the buckets that occur, and their Gram matrix, of shape (n_buckets, n_buckets)."""
    indptr = compute_indptr(np.arange(1, BUCKET_COUNT + 1))
    buckets = np.flatnonzero(gram_triangle[indptr[1:] - 1])
    gram_matrix = np.empty((len(buckets), len(buckets)))
    for end, offset in enumerate(indptr[buckets].tolist(), 1):
        row = gram_triangle[offset:].take(buckets[:end])
        gram_matrix[end - 1, :end] = row
        gram_matrix[:end, end - 1] = row
    return buckets, gram_matrix


def _sum_active_windows(
    shard: Shard, labels: Integers, is_active: Array, log_lengths: Floats, dtype: type[np.floating]
) -> tuple[Integers, _WindowSums]:
    """Return the label of each class of windows, and the sums over the active windows.

    The array parameters have shape (n_windows,). If most windows are active, as in a fold, the
    others are subtracted from the shard's summary.
    """
    active_windows = np.flatnonzero(is_active)
    is_large = len(active_windows) >= max(_MIN_SUMMARIZED_WINDOWS, len(labels) / 2)
    if is_large and (summary := shard.get_summary()):
        classes, all_log_lengths, *totals = summary
        class_labels = np.full(classes.max() + 1, labels.max())
        class_labels[classes[is_active]] = labels[is_active]
        # The summary is outdated if a document has moved to another author.
        if np.array_equal(class_labels[classes[is_active]], labels[is_active]):
            if is_active.all():
                return class_labels, _WindowSums(*totals)
            excess = _sum_windows(
                shard, np.flatnonzero(~is_active), classes, all_log_lengths, dtype
            )
            return class_labels, _WindowSums(*map(np.subtract, totals, excess, strict=True))
    class_labels, classes = np.unique(labels, return_inverse=True)
    sums = _sum_windows(shard, active_windows, classes, log_lengths, dtype)
    if is_large and is_active.all():
        shard.set_summary([classes, log_lengths, *sums])
    return class_labels, sums


def _sum_windows(
    shard: Shard,
    windows: Integers,
    classes: Integers,
    log_lengths: Floats,
    dtype: type[np.floating],
) -> _WindowSums:
    """Return the sums over `windows`. `classes` and `log_lengths` cover all windows of `shard`."""
    gram_matrix = np.zeros((BUCKET_COUNT, BUCKET_COUNT), dtype)
    length_moments = np.zeros((3, BUCKET_COUNT))
    class_sums = np.zeros((classes.max() + 1, BUCKET_COUNT), dtype)
    for batch, vectors in _iter_window_vectors(shard, windows, dtype):
        gram_matrix += vectors.T @ vectors
        # These are in double precision, because centering them cancels their leading digits.
        powers = np.vander(log_lengths[batch], 3, increasing=True)
        length_moments += np.einsum("ik,ij->kj", powers, vectors)
        batch_sums = sum_rows_by_label(vectors, classes[batch], np.ones(len(batch)))
        class_sums[: len(batch_sums)] += batch_sums
    return _WindowSums(
        gram_triangle=gram_matrix[np.tri(BUCKET_COUNT, dtype=bool)],
        length_moments=length_moments,
        class_sums=class_sums,
    )


def _solve_primal(
    statistics: _SufficientStatistics, labels: Integers, covariates: Floats
) -> Floats:
    """Return the scaled coefficients, of shape (n_buckets, n_authors).

    The nuisance `covariates`, of shape (n_windows, n_covariates), are partialled out first.
    The Gram matrix of `statistics` is overwritten.
    """
    author_count = len(statistics.author_sums)
    covariate_coef = np.linalg.solve(
        covariates.T @ covariates + _NUISANCE_PENALTY * np.eye(covariates.shape[1]),
        statistics.covariate_products,
    )
    matrix = statistics.gram_matrix
    matrix -= statistics.covariate_products.T @ covariate_coef
    matrix[np.diag_indices(len(matrix))] += RIDGE_PENALTY
    covariate_sums = np.column_stack(
        [np.bincount(labels, weights=column)[:author_count] for column in covariates.T]
    )
    targets = (statistics.author_sums - covariate_sums @ covariate_coef).T
    coef = np.linalg.solve(matrix.T, targets)  # It is symmetric, and LAPACK reads by columns.

    window_count = np.count_nonzero(labels < author_count)
    score_squares = (coef * (targets - RIDGE_PENALTY * coef)).sum(axis=0)
    score_stds = np.sqrt(np.maximum(score_squares, 0) / window_count)
    return np.asarray(coef / (np.sqrt(np.linalg.norm(coef, axis=0) * score_stds) + 1e-12))


def _iter_window_vectors(
    shard: Shard, windows: Integers, dtype: type[np.floating]
) -> Iterator[tuple[Integers, Floats]]:
    """Yield batches of `windows` with their vectors, of shape (batch_size, BUCKET_COUNT)."""
    hashes, indptr, posting_windows = shard.get_postings(TYPOGRAPHY)
    buckets = np.repeat(hash_to_buckets(hashes), np.diff(indptr))
    for start in range(0, len(windows), _WINDOW_BATCH_SIZE):
        batch = windows[start : start + _WINDOW_BATCH_SIZE]
        # An extra last row collects the windows outside the batch.
        row_offsets = np.full(shard.sizes.shape[1], len(batch) * BUCKET_COUNT)
        row_offsets[batch] = np.arange(len(batch)) * BUCKET_COUNT
        counts = np.zeros((len(batch) + 1) * BUCKET_COUNT, dtype)
        np.add.at(counts, row_offsets[posting_windows] + buckets, dtype(1))
        vectors = counts.reshape(-1, BUCKET_COUNT)[:-1]
        vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1)[:, None]
        yield batch, vectors
