"""The steps that the default and masked methods share: segments, typography and explanation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import (
    Array,
    Floats,
    Integers,
    compute_indptr,
    compute_weighted_moments,
    concatenate_ranges,
)
from ngramdb.index.inverted_index import Shard, hash_to_buckets, locate_ngrams
from ngramdb.models.base import Contributions, Scores, SegmentScores
from ngramdb.models.regression import ScoreCentering
from ngramdb.models.typography import TypographyFit
from ngramdb.text.features import FEATURE_SETS, TYPOGRAPHY

# The weights of character n-grams, token bigrams, token prefixes and masked trigrams.
LEXICAL_WEIGHTS = (10, 5, 5, 3)
# A long text's segments are scored separately, to test whether they agree. Up to this many, each
# is one window.
MAX_SEGMENTS = 64

# Typography separates authors, but also editions. So each of its standard deviations moves a score
# by this fraction of the lexical standard deviation, up to a limit.
_FUSION_WEIGHT = 0.5
_MAX_Z_SCORE = 3.0
# The variance of typography scores due to noise, which a small cohort may underestimate.
_NOISE_VARIANCE = 0.3
# The reliability weight of typography rises from 0 to 1 over this range of typography similarity.
# Otherwise a transcript or a bare text message would match whoever uses the least punctuation.
_RELIABLE_SIMILARITY_RANGE = (0.8, 1.0)


class Spans(NamedTuple):
    """Spans of a text, each with its contribution to a margin."""

    starts: Integers
    ends: Integers
    values: Floats


def split_into_segments(window_counts: Integers) -> tuple[Integers, Integers]:
    """Return the segment of each window, and the indptr of the texts' segments."""
    segment_counts = np.minimum(window_counts, MAX_SEGMENTS)
    indptr = compute_indptr(segment_counts)
    texts = np.repeat(np.arange(len(window_counts)), window_counts)
    window_offsets = concatenate_ranges(np.zeros_like(window_counts), window_counts)
    segment_offsets = window_offsets * segment_counts[texts] // window_counts[texts]
    return indptr[texts] + segment_offsets, indptr


def average_windows(window_arrays: dict[str, Array], shard: Shard) -> SegmentScores:
    """Return the mean over each segment of `window_arrays`, which have a row for each window."""
    window_to_segment, segment_indptr = split_into_segments(shard.window_counts)
    window_indptr = compute_indptr(np.bincount(window_to_segment))
    # Windows are averaged into segments in the same way as segments are into texts.
    segment_arrays = SegmentScores(arrays=window_arrays, indptr=window_indptr).average_by_text()
    return SegmentScores(arrays=segment_arrays, indptr=segment_indptr)


def compute_relative_scores(projections: Floats) -> Floats:
    """Divide the raw scores in `projections` by its last column, the mean similarity."""
    return np.asarray(projections[:, :-1] / np.maximum(projections[:, -1:], 1e-12))


def score_typography(fit: TypographyFit, shard: Shard) -> dict[str, Array]:
    """Return the arrays that `center_typography` reads, with a row for each segment of `shard`."""
    window_to_segment, _ = split_into_segments(shard.window_counts)
    scores, similarities = fit.score_segments(shard, window_to_segment)
    return {"typography": scores, "typography_similarity": similarities}


def center_typography(
    fit: TypographyFit, means: dict[str, Array], anchors: Integers
) -> tuple[Floats, Floats]:
    """Return the typography scores and similarity, both relative to the cohorts of `anchors`."""
    centering = ScoreCentering(mean_similarities=fit.mean_similarities, baselines=fit.baselines)
    similarity = means["typography_similarity"] / fit.mean_similarities[anchors, None]
    return centering.center(means["typography"], anchors), similarity


def compute_typography_term(
    lexical_scores: Floats,
    typography_scores: Floats,
    cohort_weights: Array,
    typography_similarity: Floats,
    weight: float = _FUSION_WEIGHT,
) -> Floats:
    """Return the term to add to `lexical_scores`, of shape (n_texts, n_authors).

    `typography_similarity` has shape (n_texts, 1).
    """
    reliability = np.interp(typography_similarity, _RELIABLE_SIMILARITY_RANGE, (0, 1))
    mean, std = compute_weighted_moments(typography_scores, cohort_weights)
    cohort_size = cohort_weights.sum(axis=1, keepdims=True)
    z_scores = (typography_scores - mean) / np.sqrt(std**2 + _NOISE_VARIANCE / cohort_size)
    clipped_z_scores = np.clip(z_scores, -_MAX_Z_SCORE, _MAX_Z_SCORE)
    _, lexical_std = compute_weighted_moments(lexical_scores, cohort_weights)
    return np.asarray(weight * reliability * lexical_std * clipped_z_scores)


def count_repeats(keys: Array, windows: Integers) -> Integers:
    """Return how often each occurrence's key occurs in its window, of shape (n_occurrences,).

    The low 16 bits of `keys` must be zero.
    """
    pairs = keys.astype(np.uint64) | windows.astype(np.uint64)
    _, inverse, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    return counts[inverse]


def select_margin_weights(projection_weights: Floats, author: int, runner_up: int) -> Floats:
    """Return two columns of weights: for the margin, and for the mean similarity."""
    margin_weights = projection_weights[:, author] - projection_weights[:, runner_up]
    return np.column_stack([margin_weights, projection_weights[:, -1]])


def build_contributions(
    text: str,
    scores: Scores,
    typography_fit: TypographyFit,
    lexical_spans: Sequence[Spans],
    author: int,
    runner_up: int,
) -> Contributions:
    """Decompose the margin of `author` over `runner_up` in the `scores` of `text`.

    `lexical_spans` add up to the lexical part of that margin, and typography gets the rest.
    """
    margin, lexical_margin, typography_margin = (
        values[0, author] - values[0, runner_up]
        for values in (scores.values, scores.components["lexical"], scores.components["typography"])
    )
    # The fusion term is not a sum over n-grams, so the typography margin is split and rescaled.
    scale = (margin - lexical_margin) / typography_margin if abs(typography_margin) > 1e-9 else 0
    [(ngrams, windows)] = locate_ngrams([text], [FEATURE_SETS[TYPOGRAPHY]])
    buckets = hash_to_buckets(ngrams.hashes)
    terms = _compute_typography_terms(typography_fit, buckets, windows, author, runner_up)
    typography = Spans(ngrams.starts, ngrams.ends, center_terms(terms, typography_margin) * scale)
    starts, ends, values = map(np.concatenate, zip(*lexical_spans, typography, strict=True))
    return Contributions(
        baseline=margin - values.sum(),
        starts=starts,
        ends=ends,
        values=values,
        absent_features={},
        typography_count=len(terms),
    )


def _compute_typography_terms(
    fit: TypographyFit, buckets: Integers, windows: Integers, author: int, runner_up: int
) -> Floats:
    """Return each occurrence's part of the margin and of the similarity: (n_occurrences, 2)."""
    counts = count_repeats(buckets << 16, windows)
    occurrence_values = (np.floor(np.log2(counts)) + 1) / counts
    weights = select_margin_weights(fit.projection_weights, author, runner_up)
    terms: Floats = weights[buckets] * occurrence_values[:, None]
    terms[:, 0] *= fit.mean_similarities[-1] / max(terms[:, 1].sum(), 1e-12)
    return terms


def center_terms(terms: Floats, margin: float) -> Floats:
    """Return the raw contributions in `terms` minus an average text's, so they sum to `margin`.

    An average text's score comes from common n-grams, so the difference is distributed in
    proportion to each occurrence's contribution to the mean similarity.
    """
    values, weights = terms.T
    if not weights.any():
        weights = np.ones(len(values))
    return np.asarray(values + (margin - values.sum()) * weights / max(weights.sum(), 1e-300))
