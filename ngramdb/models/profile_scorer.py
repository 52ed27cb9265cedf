"""The learned profile scorer, which needs only a join on the n-gram table and no fit to the store.

    score(text, author) = Σ u(text, g) · (w(g, author) + z(g, author)) / √(tokens in the text)

The sum is over the token 1-grams and 2-grams g that the text and the store have in common. u, w
and z are small networks with two outputs each, the same for every store and language. w is 0 where
the author lacks g. The chance term z depends only on g's rarity and the author's amount of text,
so it is summed over a histogram, and the cost is that of the join.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from ngramdb.arrays import (
    Array,
    Floats,
    Integers,
    compute_indptr,
    compute_weighted_moments,
    concatenate_ranges,
    match_sorted,
)
from ngramdb.index.dataset import TrainingSet
from ngramdb.mlp import load_network
from ngramdb.models.profile_features import (
    BIN_COUNT,
    AuthorSizes,
    ProfileFeatures,
    compute_chance_features,
    compute_profile_features,
)
from ngramdb.progress import split_into_batches
from ngramdb.text.sampling import compute_window_spans
from ngramdb.text.token_ngrams import TokenNgrams, count_token_ngrams, locate_token_ngrams

TEXT_NETWORK = "profile_text"
AUTHOR_NETWORK = "profile_author"
CHANCE_NETWORK = "profile_chance"
CHANNEL_COUNT = 2
# Scores are divided by (variance + 1) to this power. At 0.5, strong evidence would count no more
# than weak evidence; at 0, long texts would dominate the training.
VARIANCE_EXPONENT = 0.35
_MAX_BATCH_CHARACTERS = 4_200_000  # scoring takes about 25 bytes for each
_MAX_ROWS_WITHOUT_SCIPY = 8  # importing scipy takes longer than the product for one text
_MIN_DENSE_AUTHOR_SHARE = 0.25  # an n-gram of this many authors is faster in a dense product


class LocatedEvidence(NamedTuple):
    """The n-gram occurrences of some texts: for each text its 1-grams, and then its 2-grams."""

    token_counts: Integers  # (n_texts,)
    entries: Integers  # (n_occurrences,): equal for the occurrences of one n-gram in one text
    starts: Integers
    ends: Integers
    values: Floats  # (n_occurrences, n_selected): what they together add to an author's score


class ProfileScorer:
    """Scores each window of a text against the authors of `training_set`."""

    def __init__(self, training_set: TrainingSet, weights_directory: Path) -> None:
        self._training_set = training_set
        self._weights_directory = weights_directory
        self.sizes = AuthorSizes(training_set.token_totals, np.bincount(training_set.labels))

    def join(self, texts: Sequence[str]) -> tuple[TokenNgrams, ProfileFeatures]:
        """Return the n-grams of `texts`, and the features of those that the store has."""
        ngrams = count_token_ngrams(texts)
        table_rows = self._training_set.join_token_counts(ngrams.decode_ngrams())
        return ngrams, compute_profile_features(ngrams, table_rows, self.sizes)

    def score_segments(self, windows: Sequence[str], window_to_segment: Integers) -> Floats:
        """Return the mean score of each segment's windows, of shape (n_segments, n_authors)."""
        window_counts = np.bincount(window_to_segment)
        sums = np.zeros((len(window_counts), len(self.sizes.token_counts)))
        start = 0
        for batch in split_into_batches(windows, len, _MAX_BATCH_CHARACTERS):
            segments = window_to_segment[start : start + len(batch)]
            sums[segments[0] : segments[-1] + 1] += self._sum_scores(batch, segments - segments[0])
            start += len(batch)
        return sums / window_counts[:, None]

    def _sum_scores(self, windows: Sequence[str], window_to_row: Integers) -> Floats:
        """Return the sum of the scores of each row's `windows`, of shape (n_rows, n_authors)."""
        features = self.join(windows)[1]
        text_values, author_values = self._compute_factors(features)
        rows = window_to_row[features.entry_texts]
        shape = int(window_to_row[-1]) + 1, len(self.sizes.token_counts)
        multiply = _multiply_sparse if shape[0] > _MAX_ROWS_WITHOUT_SCIPY else _multiply_by_row
        scores = multiply(features, rows, text_values, author_values, shape)
        cells = rows * BIN_COUNT + features.ngram_bins[features.text_entry_ngrams]
        for channel in range(CHANNEL_COUNT):
            histogram = np.bincount(cells, text_values[:, channel], shape[0] * BIN_COUNT)
            scores += histogram.reshape(-1, BIN_COUNT) @ self._chance_values[:, :, channel]
        return scores

    def explain(
        self, text: str, window_weights: Floats, author: int, runner_up: int
    ) -> tuple[Integers, Integers, Floats]:
        """Return the start, end and share of the margin of each n-gram occurrence in `text`.

        The shares sum to the difference of the two authors' scores, averaged by `window_weights`.
        """
        spans = compute_window_spans(len(text))
        windows = [text[start:end] for start, end in spans]
        ngrams, features = self.join(windows)
        text_values, author_values = self._compute_factors(features)
        chance_margins = self._chance_values[:, author] - self._chance_values[:, runner_up]
        margins = chance_margins[features.ngram_bins]
        for label, sign in (author, 1), (runner_up, -1):
            is_selected = features.entry_authors == label
            margins[features.author_entry_ngrams[is_selected]] += sign * author_values[is_selected]

        entry_values = np.zeros(len(ngrams.counts))
        products = (text_values * margins[features.text_entry_ngrams]).sum(axis=1)
        entry_values[features.text_entries] = products * window_weights[features.entry_texts]
        entries, starts, ends = locate_token_ngrams(windows, ngrams)
        offsets = np.array([start for start, _ in spans])[ngrams.text_indices[entries]]
        return starts + offsets, ends + offsets, (entry_values / ngrams.counts)[entries]

    def locate_evidence(self, texts: Sequence[str], authors: Integers) -> LocatedEvidence:
        """Return what each text's n-grams add to some `authors`' scores, beyond the average.

        `authors` has shape (n_texts, n_selected).
        """
        ngrams, features = self.join(texts)
        text_values, author_values = self._compute_factors(features)
        author_count = len(self.sizes.token_counts)
        entry_ngrams = features.text_entry_ngrams
        entry_bins = features.ngram_bins[entry_ngrams]
        sums = np.column_stack(
            [np.bincount(features.author_entry_ngrams, column) for column in author_values.T]
        )
        averages = sums[entry_ngrams] / author_count + self._chance_values.mean(axis=1)[entry_bins]
        author_keys = features.author_entry_ngrams * author_count + features.entry_authors
        entry_values = np.zeros((len(ngrams.counts), authors.shape[1]))
        for column, entry_authors in enumerate(authors[features.entry_texts].T):
            margins = self._chance_values[entry_bins, entry_authors] - averages
            rows, matches = match_sorted(entry_ngrams * author_count + entry_authors, author_keys)
            margins[rows] += author_values[matches]
            entry_values[features.text_entries, column] = (text_values * margins).sum(axis=1)
        entries, starts, ends = locate_token_ngrams(texts, ngrams)
        return LocatedEvidence(ngrams.token_counts, entries, starts, ends, entry_values[entries])

    def _compute_factors(self, features: ProfileFeatures) -> tuple[Floats, Floats]:
        """Return u over the root of the length for each text entry, and w for each author entry.

        Both have a column for each channel.
        """
        text_values = load_network(TEXT_NETWORK, self._weights_directory).predict_joined(
            features.text_features, features.ngram_features, features.text_entry_ngrams
        )
        text_values /= np.exp(features.text_features["log_length"] / 2)[:, None]
        author_values = load_network(AUTHOR_NETWORK, self._weights_directory).predict_joined(
            features.author_features, features.ngram_features, features.author_entry_ngrams
        )
        return text_values, author_values

    @cached_property
    def _chance_values(self) -> Floats:
        """The values of z, of shape (BIN_COUNT, n_authors, CHANNEL_COUNT)."""
        # It depends on an author's size alone, and many authors of a large store share one.
        _, authors, inverse = np.unique(
            self.sizes.token_counts, return_index=True, return_inverse=True
        )
        features = {
            name: np.broadcast_to(values, (BIN_COUNT, len(inverse)))[:, authors]
            for name, values in compute_chance_features(self.sizes).items()
        }
        return load_network(CHANCE_NETWORK, self._weights_directory).predict(features)[:, inverse]


def standardize_scores(scores: Floats, cohort_weights: Array) -> tuple[Floats, Floats]:
    """Return `scores` centered on each text's cohort and rescaled, and each row's scale."""
    means, stds = compute_weighted_moments(scores, cohort_weights)
    scales: Floats = (stds**2 + 1) ** -VARIANCE_EXPONENT
    return (scores - means) * scales, scales


def _multiply_by_row(
    features: ProfileFeatures,
    rows: Integers,
    text_values: Floats,
    author_values: Floats,
    shape: tuple[int, int],
) -> Floats:
    """Return Σ u · w, of `shape` (n_rows, n_authors). `rows` has each text entry's row."""
    indptr = compute_indptr(np.bincount(features.author_entry_ngrams))
    scores = np.zeros(shape)
    for row in range(shape[0]):
        is_in_row = rows == row
        ngrams, inverse = np.unique(features.text_entry_ngrams[is_in_row], return_inverse=True)
        lengths = indptr[ngrams + 1] - indptr[ngrams]
        entries = concatenate_ranges(indptr[ngrams], lengths)
        for channel in range(CHANNEL_COUNT):
            sums = np.bincount(inverse, text_values[is_in_row, channel], len(ngrams))
            products = np.repeat(sums, lengths) * author_values[entries, channel]
            scores[row] += np.bincount(features.entry_authors[entries], products, shape[1])
    return scores


def _multiply_sparse(
    features: ProfileFeatures,
    rows: Integers,
    text_values: Floats,
    author_values: Floats,
    shape: tuple[int, int],
) -> Floats:
    """Return the same as `_multiply_by_row`, faster for many rows."""
    row_indptr = compute_indptr(np.bincount(rows, minlength=shape[0]))
    author_frequencies = np.bincount(features.author_entry_ngrams)
    ngram_indptr = compute_indptr(author_frequencies)
    is_dense = author_frequencies >= _MIN_DENSE_AUTHOR_SHARE * shape[1]
    dense_ngrams = np.flatnonzero(is_dense)
    sparse_ngrams = np.flatnonzero(~is_dense)
    scores = np.zeros(shape)
    for channel in range(CHANNEL_COUNT):
        left = csr_array(
            (text_values[:, channel], features.text_entry_ngrams, row_indptr),
            shape=(shape[0], len(is_dense)),
        )
        right = csr_array(
            (author_values[:, channel], features.entry_authors, ngram_indptr),
            shape=(len(is_dense), shape[1]),
        )
        scores += left[:, dense_ngrams] @ right[dense_ngrams].toarray()
        scores += (left[:, sparse_ngrams] @ right[sparse_ngrams]).toarray()
    return scores
