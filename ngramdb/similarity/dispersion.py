"""Overdispersion: how much the rates of frequent tokens vary between texts, relative to noise.

Similarity is relative to a collection, so some pairs are always similar and others dissimilar.
Dispersion has an absolute scale, and so distinguishes a collection by one author from one by many.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats
from ngramdb.text.token_sequences import TokenSequence

_VOCABULARY_SIZE = 60  # small enough to exclude topic words
_SMOOTHING = 0.1  # this fraction of the expected distance is added to both terms, to avoid log(0)

# The columns of `RateStatistics.sums`.
_TEXT_COUNT = 0
_SQUARED_NORM = 1
_NOISE_VARIANCE = 2
_ROOT_RATES = slice(3, None)  # the square root of each token's rate


class RateStatistics(NamedTuple):
    """Additive sufficient statistics of the token rates in one or more sets of texts."""

    sums: Floats  # (n_sets, 3 + n_tokens), or (3 + n_tokens,) for a single set

    @classmethod
    def from_counts(cls, counts: Array) -> RateStatistics:
        """Return one set for each row of `counts`, whose column 0 counts all other tokens."""
        lengths = np.maximum(counts.sum(axis=1), 1)
        # The Anscombe transform gives a count the variance 1/4, whatever its mean.
        root_rates = np.sqrt((counts[:, 1:] + 3 / 8) / lengths[:, None])
        noise_variances = max(root_rates.shape[1], 1) / 4 / lengths
        squared_norms = (root_rates**2).sum(axis=1)
        text_counts = np.ones(len(counts))
        return cls(np.column_stack([text_counts, squared_norms, noise_variances, root_rates]))

    def select(self, rows: Array | list[int] | slice) -> RateStatistics:
        return RateStatistics(self.sums[rows])

    def merge(self) -> RateStatistics:
        """Return the statistics of the union of all sets."""
        return RateStatistics(self.sums.sum(axis=0))

    def compute_dispersion_between(self, other: RateStatistics) -> Floats:
        """Return the log dispersion over all pairs of a text in `self` and a text in `other`."""
        means = self._compute_means()
        other_means = other._compute_means()
        squared_distances = (
            means[..., _SQUARED_NORM]
            + other_means[..., _SQUARED_NORM]
            - 2 * (means * other_means)[..., _ROOT_RATES].sum(axis=-1)
        )
        noise_variances = means[..., _NOISE_VARIANCE] + other_means[..., _NOISE_VARIANCE]
        return _compute_log_ratio(squared_distances, noise_variances)

    def compute_dispersion_within(self) -> Floats:
        """Return the log dispersion over all pairs within each set of two or more texts."""
        text_counts = self.sums[..., _TEXT_COUNT]
        means = self._compute_means()
        variances = means[..., _SQUARED_NORM] - (means[..., _ROOT_RATES] ** 2).sum(axis=-1)
        unbiased_variances = variances * text_counts / np.maximum(text_counts - 1, 1)
        return _compute_log_ratio(unbiased_variances, means[..., _NOISE_VARIANCE])

    def _compute_means(self) -> Floats:
        return self.sums / self.sums[..., _TEXT_COUNT, None]


def compute_rate_statistics(texts: Sequence[TokenSequence]) -> tuple[RateStatistics, float]:
    """Return one set for each of `texts`, and the mean log dispersion between a text's halves."""
    vocabulary = rank_frequent_tokens(texts)[:_VOCABULARY_SIZE]
    column_map = np.zeros(len(texts[0].lexicon.hashes), np.int8)
    column_map[vocabulary] = np.arange(1, len(vocabulary) + 1)
    half_counts = np.array(  # (n_texts, 2, n_tokens + 1)
        [
            [
                np.bincount(column_map[half], minlength=len(vocabulary) + 1)
                for half in np.array_split(text.token_ids, 2)
            ]
            for text in texts
        ]
    )
    first_halves = RateStatistics.from_counts(half_counts[:, 0])
    second_halves = RateStatistics.from_counts(half_counts[:, 1])
    within_text_dispersion = float(first_halves.compute_dispersion_between(second_halves).mean())
    return RateStatistics.from_counts(half_counts.sum(axis=1)), within_text_dispersion


def rank_frequent_tokens(texts: Sequence[TokenSequence]) -> Array:
    """Return the tokens of `texts` by document frequency, then total count, then hash."""
    hashes = texts[0].lexicon.hashes
    document_frequencies = np.zeros(len(hashes), np.int64)
    total_counts = np.zeros(len(hashes), np.int64)
    for text in texts:
        tokens, counts = np.unique(text.token_ids, return_counts=True)
        document_frequencies[tokens] += 1
        total_counts[tokens] += counts
    tokens = np.flatnonzero(total_counts)
    order = np.lexsort((hashes[tokens], -total_counts[tokens], -document_frequencies[tokens]))
    return tokens[order]


def _compute_log_ratio(observed: Floats, expected: Floats) -> Floats:
    log_ratio: Floats = np.log((observed / expected + _SMOOTHING) / (1 + _SMOOTHING))
    return log_ratio
