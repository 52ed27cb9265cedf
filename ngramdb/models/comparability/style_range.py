"""How far a text lies from an author, and from the cohort, on the store's most frequent tokens.

A text or an author is a vector of the square roots of those tokens' rates. Two vectors differ by
sampling noise, which follows from the lengths, by the variance between one author's documents, and
by the variance between authors. Each distance is divided by its expected value, so that 1 is
typical for every length, language and store.
"""

from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, Integers, rank_descending, sample_evenly
from ngramdb.index.dataset import TrainingSet
from ngramdb.models.comparability.sample import KnownSample

FREQUENT_TOKEN_COUNT = 150  # rarer ones depend on the topic
NEIGHBOR_COUNT = 3
# An author with less than this share of the median author's text is near everything, within noise.
_MIN_NEIGHBOR_SIZE = 1 / 8
_MAX_COMPARED_AUTHORS = 1000  # an author's neighbors are searched among this many
_AUTHOR_BATCH_SIZE = 1000
# The most isolated authors do not count toward the typical distance between neighbors.
_TYPICAL_QUANTILE = 0.8
# Variances are about proportional to the root of a token's rate. This factor is typical of one
# author's documents, and is the prior for a store with few, with the weight of this many.
_PRIOR_WITHIN_FACTOR = 0.001
_PRIOR_DOCUMENT_COUNT = 2
_MIN_WITHIN_FACTOR = 0.0001
_PRIOR_AUTHOR_COUNT = 5  # the weight of the proportional model in the variance between authors
# E[(√count − √λ)²] of a Poisson count with mean λ. It is 2λ for a small λ, and tends to 1/4.
_POISSON_MEANS = (0, 0.03, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30)
_POISSON_ERRORS = (
    *(0, 0.05, 0.139, 0.231, 0.298, 0.384, 0.436, 0.454, 0.443, 0.411, 0.35, 0.29, 0.263, 0.254),
)


class StyleStatistics(NamedTuple):
    """The authors' vectors and the variances. An array is per token unless it says otherwise."""

    mean_rates: Floats
    within_variances: Floats
    between_variances: Floats
    neighbor_variances: Floats  # the squared difference of neighboring authors, without noise
    author_vectors: Array  # (n_authors, n_tokens)
    author_variances: Array  # (n_authors, n_tokens): the uncertainty of each vector
    author_isolations: Floats  # (n_authors,): see `StyleRange.compute_isolations`
    neighbor_authors: Integers  # those with enough text to count as a neighbor


class StyleRange:
    """Measures texts against `statistics`."""

    def __init__(self, statistics: StyleStatistics) -> None:
        self.statistics = statistics
        self._center = statistics.author_vectors.mean(axis=0, dtype=float)
        self._directions = statistics.author_vectors - self._center
        self._squared_directions = self._directions**2
        self._author_variances = statistics.author_variances.astype(float)

    def compute_range_ratios(self, rates: Floats, token_counts: Floats) -> Floats:
        """Return each text's distance to each author, over that of a text of the author's own.

        `rates` has shape (n_texts, n_tokens), and the result (n_texts, n_authors).
        """
        variances = self.statistics.within_variances + _compute_noise(
            self.statistics.mean_rates, token_counts
        )
        return self._divide_distances(np.sqrt(rates), 1 / variances, variances)

    def compute_similarities(self, rates: Floats, token_counts: Floats) -> Floats:
        """Return how far each text deviates from the mean author in each author's direction."""
        scales = 1 / self._compute_total_variances(token_counts)
        # The root of a small count is too low on average.
        noise = _compute_noise(self.statistics.mean_rates, token_counts)
        deviations = (
            np.sqrt(rates) - self._center + noise / (2 * np.sqrt(self.statistics.mean_rates))
        )
        norms = np.sqrt(scales @ self._squared_directions.T)
        return np.asarray((scales * deviations) @ self._directions.T / np.maximum(norms, 1e-9))

    def compute_isolations(
        self, rates: Floats, token_counts: Floats, excluded_authors: Integers
    ) -> Floats:
        """Return each text's distance to its nearest authors, over that of a typical stranger.

        A typical stranger is as near to their neighbors as the store's authors are to theirs.
        `excluded_authors` has one author for each text, who does not count as a neighbor.
        """
        variances = self._compute_total_variances(token_counts)
        expected = (
            variances - self.statistics.between_variances + self.statistics.neighbor_variances
        )
        ratios = self._divide_distances(np.sqrt(rates), 1 / variances, expected)
        ratios[np.arange(len(ratios)), excluded_authors] = np.inf
        ratios = ratios[:, self.statistics.neighbor_authors]
        count = min(NEIGHBOR_COUNT, ratios.shape[1] - 1)
        return np.asarray(np.partition(ratios, count - 1, axis=1)[:, :count].mean(axis=1))

    def _compute_total_variances(self, token_counts: Floats) -> Floats:
        noise = _compute_noise(self.statistics.mean_rates, token_counts)
        return self.statistics.between_variances + self.statistics.within_variances + noise

    def _divide_distances(self, vectors: Floats, weights: Floats, variances: Floats) -> Floats:
        """Return the distances to the authors, over what `variances` and their own predict."""
        distances = _compute_distances(
            vectors - self._center, self._directions, self._squared_directions, weights
        )
        expected = (weights * variances).sum(axis=1, keepdims=True)
        return np.asarray(distances / (expected + weights @ self._author_variances.T))


def select_frequent_tokens(sample: KnownSample) -> Integers:
    """Return the ids of the tokens that are frequent in many excerpts of `sample`."""
    excerpts = np.repeat(np.arange(len(sample.texts)), sample.token_counts)
    keys, counts = np.unique(excerpts * len(sample.tokens) + sample.token_ids, return_counts=True)
    excerpts, token_ids = np.divmod(keys, len(sample.tokens))
    scores = np.bincount(token_ids, np.sqrt(counts * sample.token_counts[excerpts]), minlength=1)
    ranking = rank_descending(scores.round().astype(np.int64))
    # A store without any token gets the empty one, so that no vector is empty.
    return ranking[: np.clip(np.count_nonzero(scores), 1, FREQUENT_TOKEN_COUNT)]


def fit_style_statistics(
    training_set: TrainingSet, sample: KnownSample, token_ids: Integers, author_counts: Floats
) -> StyleStatistics:
    """Fit the variances of the `token_ids` of `sample`, whose `author_counts` are given."""
    totals = np.maximum(training_set.token_totals, 1).astype(float)
    rates = author_counts / totals[:, None]
    mean_rates = np.maximum(rates.mean(axis=0), 1e-9)
    vectors = np.sqrt(rates)
    lengths = np.array([max(document.characters, 1) for document in training_set.documents], float)
    labels = training_set.labels
    # 1 / n for an author with n documents of equal length.
    concentrations = np.bincount(labels, lengths**2) / np.bincount(labels, lengths) ** 2
    within = _estimate_within_variances(
        sample, token_ids, mean_rates, vectors, totals, concentrations
    )
    author_variances = _compute_noise(mean_rates, totals) + concentrations[:, None] * within
    # The lower median leaves at least two authors.
    neighbors = np.flatnonzero(
        totals >= _MIN_NEIGHBOR_SIZE * np.sort(totals)[(len(totals) - 1) // 2]
    )
    between = _shrink_variances(
        vectors[neighbors].var(axis=0) * len(neighbors) / max(len(neighbors) - 1, 1),
        np.sqrt(mean_rates),
        weight=len(neighbors) / (len(neighbors) + _PRIOR_AUTHOR_COUNT),
    )
    neighbor_variances, isolations = _compare_authors(
        vectors, author_variances, between + within, neighbors
    )
    return StyleStatistics(
        mean_rates=mean_rates,
        within_variances=within,
        between_variances=between,
        neighbor_variances=neighbor_variances,
        author_vectors=vectors.astype(np.float32),
        author_variances=author_variances.astype(np.float32),
        author_isolations=isolations,
        neighbor_authors=neighbors,
    )


def _estimate_within_variances(
    sample: KnownSample,
    token_ids: Integers,
    mean_rates: Floats,
    author_vectors: Floats,
    author_totals: Floats,
    concentrations: Floats,
) -> Floats:
    """Return each token's variance between the documents of one author, without sampling noise."""
    columns = np.full(len(sample.tokens), len(token_ids))
    columns[token_ids] = np.arange(len(token_ids))
    counts = np.zeros((len(sample.texts), len(token_ids) + 1))
    excerpts = np.repeat(np.arange(len(counts)), sample.token_counts)
    np.add.at(counts, (excerpts, columns[sample.token_ids]), 1)
    lengths = np.maximum(sample.token_counts, 1).astype(float)
    totals = author_totals[sample.labels]
    residuals = (np.sqrt(counts[:, :-1] / lengths[:, None]) - author_vectors[sample.labels]) ** 2

    # An excerpt is part of its author's vector, which reduces both kinds of difference.
    noise = _compute_noise(mean_rates, lengths)
    residuals -= noise * (1 - 2 * lengths / totals)[:, None] + _compute_noise(mean_rates, totals)
    factors = (1 - 2 * sample.document_shares + concentrations[sample.labels])[:, None]
    prior = _PRIOR_WITHIN_FACTOR * np.sqrt(mean_rates)
    weights = (noise + 2 * prior) ** -2
    prior_weights = _PRIOR_DOCUMENT_COUNT * weights.mean(axis=0)
    variances = ((weights * factors * residuals).sum(axis=0) + prior_weights * prior) / (
        (weights * factors**2).sum(axis=0) + prior_weights
    )
    shrunk = _shrink_variances(variances, prior, weight=0.5)
    return np.asarray(np.maximum(shrunk, _MIN_WITHIN_FACTOR * np.sqrt(mean_rates)))


def _compare_authors(
    vectors: Floats, author_variances: Floats, total_variances: Floats, neighbor_authors: Integers
) -> tuple[Floats, Floats]:
    """Return the `neighbor_variances` and the `author_isolations` of `StyleStatistics`."""
    neighbor_count = min(NEIGHBOR_COUNT, len(neighbor_authors) - 1)
    if not neighbor_count:
        return total_variances, np.ones(1)
    weights = 1 / total_variances[None]
    others = neighbor_authors[sample_evenly(len(neighbor_authors), _MAX_COMPARED_AUTHORS)]
    neighbors = np.empty((len(vectors), neighbor_count), np.int64)
    for start in range(0, len(vectors), _AUTHOR_BATCH_SIZE):
        authors = np.arange(start, min(start + _AUTHOR_BATCH_SIZE, len(vectors)))
        distances = _compute_distances(
            vectors[authors], vectors[others], vectors[others] ** 2, weights
        )
        distances -= weights @ author_variances[others].T
        distances[authors[:, None] == others] = np.inf
        nearest = np.argpartition(distances.round(9), neighbor_count - 1, axis=1)
        neighbors[authors] = others[nearest[:, :neighbor_count]]

    differences = np.mean([(vectors - vectors[column]) ** 2 for column in neighbors.T], axis=0)
    noise = author_variances + np.mean([author_variances[column] for column in neighbors.T], axis=0)
    excess_differences = (differences - noise)[neighbor_authors]
    excesses = (excess_differences * weights).mean(axis=1).round(9)
    is_typical = excesses <= np.quantile(excesses, _TYPICAL_QUANTILE)
    typical_differences = excess_differences[is_typical].mean(axis=0)
    variances = _shrink_variances(typical_differences, total_variances, weight=0.5)
    author_weights = 1 / (total_variances + author_variances)
    expected = ((variances + noise) * author_weights).sum(axis=1)
    return variances, (differences * author_weights).sum(axis=1) / np.maximum(expected, 1e-12)


def _shrink_variances(variances: Floats, shape: Floats, weight: float) -> Floats:
    """Return `variances` with `weight`, and their best multiple of `shape` with the remainder."""
    model = max((variances / shape).mean(), 0) * shape
    return np.asarray(np.maximum(weight * variances, 0) + (1 - weight) * model)


def _compute_noise(mean_rates: Floats, token_counts: Floats) -> Floats:
    """Return the squared sampling error of each root of a rate, of shape (n_texts, n_tokens)."""
    lengths = np.maximum(token_counts, 1)[:, None]
    return np.asarray(np.interp(lengths * mean_rates, _POISSON_MEANS, _POISSON_ERRORS) / lengths)


def _compute_distances(
    vectors: Floats, others: Floats, squared_others: Floats, weights: Floats
) -> Floats:
    """Return Σ weight · difference² for each of `vectors` and each of `others`."""
    weighted = weights * vectors
    squares = (weighted * vectors).sum(axis=1, keepdims=True)
    return np.asarray(np.maximum(squares - 2 * weighted @ others.T + weights @ squared_others.T, 0))
