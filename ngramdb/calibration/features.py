"""The named features of a text and an author that a calibration network takes, for any method.

Most are scale-free, so that they transfer from one kind of text to another. The names are recorded
in the weight files.
"""

import numpy as np

from ngramdb.arrays import Array, Floats, Integers, compute_weighted_moments
from ngramdb.models.base import Scores
from ngramdb.models.comparability.checks import Comparability

type CalibrationFeatures = dict[str, Array]  # each broadcasts to (n_texts, n_authors)

# The scores of a small cohort can agree by accident, so its variance is shrunk toward 1 with the
# weight of this many more authors.
_PRIOR_COHORT_SIZE = 2
_MIN_RATIO = 0.01  # keeps the logarithm finite
_SPELLING_UNIT = 10  # agreements are resolved linearly up to this, and logarithmically beyond


def compute_calibration_features(
    scores: Scores,
    comparability: Comparability,
    word_counts: Array,
    text_counts: Array,
    author_character_counts: Integers,
) -> CalibrationFeatures:
    """Return the calibration features of `scores`.

    `word_counts` and `text_counts`, of shape (n_texts,), give the words and the pooled texts behind
    each row. `author_character_counts`, of shape (n_authors,), gives each author's amount of text.
    """
    cohort_weights = _compute_cohort_weights(scores)
    features: CalibrationFeatures = {}
    components = {
        "score": scores.values,
        "frequent": comparability.similarities,
        **scores.components,
    }
    for name, values in components.items():
        features |= _compute_cohort_features(name, values, cohort_weights)
    if scores.diagnostics:
        # arcsinh resolves both a difference of a few hundredths and one of a half.
        log_similarities = scores.diagnostics.log_in_domain_similarity[:, None]
        features["scaled_in_domain_similarity"] = np.arcsinh(20 * log_similarities)

    rows = np.arange(len(scores.values))
    top_authors = comparability.top_authors
    log_author_characters = np.log(np.maximum(author_character_counts, 1))[None]
    log_cohort_characters, _ = compute_weighted_moments(
        np.broadcast_to(log_author_characters, scores.values.shape), cohort_weights + 1e-9
    )
    return {
        **features,
        "score": np.arcsinh(scores.values),
        "top_z_score": features["score_z_score"][rows, top_authors, None],
        "top_margin": features["score_margin"][rows, top_authors, None],
        "log_cohort_size": np.log1p(cohort_weights.sum(axis=1, keepdims=True)),
        "log_word_count": np.log1p(word_counts)[:, None],
        "log_text_count": np.log(text_counts)[:, None],
        "log_author_characters": log_author_characters,
        "log_cohort_characters": log_cohort_characters,
        **scores.calibration_features,
        **_compute_comparability_features(comparability),
    }


def _compute_comparability_features(comparability: Comparability) -> CalibrationFeatures:
    """Return the features that say how far the scores can be trusted."""
    log_range_ratios = np.log(comparability.range_ratios + _MIN_RATIO)
    log_isolations = np.log(comparability.author_isolations + _MIN_RATIO)
    agreements = comparability.spelling_agreements / _SPELLING_UNIT
    return {
        "log_range_ratio": log_range_ratios,
        "min_log_range_ratio": log_range_ratios.min(axis=1, keepdims=True),
        "mean_log_range_ratio": log_range_ratios.mean(axis=1, keepdims=True),
        "log_text_isolation": np.log(comparability.text_isolations + _MIN_RATIO)[:, None],
        "log_author_isolation": log_isolations[None],
        "top_log_author_isolation": log_isolations[comparability.top_authors, None],
        "spelling_agreement": np.arcsinh(agreements),
        "mean_spelling_agreement": np.arcsinh(agreements.mean(axis=1, keepdims=True)),
        "top_spelling_advantage": np.arcsinh(comparability.spelling_advantages / _SPELLING_UNIT)[
            :, None
        ],
    }


def _compute_cohort_weights(scores: Scores) -> Floats:
    """Return each author's weight in each text's cohort, which excludes the top-scoring author."""
    shape = scores.values.shape
    weights = (
        np.ones(shape) if scores.cohort_weights is None else scores.cohort_weights.astype(float)
    )
    weights[np.arange(len(weights)), scores.values.argmax(axis=1)] = 0
    return weights


def _compute_cohort_features(
    name: str, scores: Floats, cohort_weights: Floats
) -> CalibrationFeatures:
    """Return the features that compare `scores` with the cohort's, each prefixed with `name`."""
    cohort_sizes = cohort_weights.sum(axis=1, keepdims=True)
    mean, std = compute_weighted_moments(scores, cohort_weights)
    variance = (cohort_sizes * std**2 + _PRIOR_COHORT_SIZE) / (cohort_sizes + _PRIOR_COHORT_SIZE)
    shrunk_std = np.sqrt(variance)
    return {
        f"{name}_z_score": np.arcsinh((scores - mean) / shrunk_std),
        f"{name}_margin": np.arcsinh(_compute_margins(scores) / shrunk_std),
        f"{name}_log_std": np.log(shrunk_std),
    }


def _compute_margins(scores: Floats) -> Floats:
    """Return each of `scores` minus the highest other score in its row."""
    runner_up_scores, top_scores = np.hsplit(np.partition(scores, -2, axis=1)[:, -2:], 2)
    return np.asarray(scores - np.where(scores == top_scores, runner_up_scores, top_scores))
