"""The default method: the profile scorer fused with kernel ridge, plus a bounded typography term.

    score = weight · ridge + (1 − weight) · profile + typography term

A network sets the weight from properties of the store and the text. The profile scorer and
typography are linear in the number of authors, and kernel ridge is quadratic. So the weight of
ridge fades to 0 as a store grows, and a larger store is scored without it.
"""

from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, compute_weighted_moments, sample_evenly
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.query_batch import QueryBatch
from ngramdb.mlp import load_network, to_probability
from ngramdb.models import score_fusion
from ngramdb.models.base import Contributions, Diagnostics, Scores, SegmentedModel, SegmentScores
from ngramdb.models.comparability.checks import ComparabilityChecker, fit_comparability
from ngramdb.models.kernel_ridge import (
    AUTHOR_FEATURE_NAMES,
    MAX_AUTHORS,
    KernelRidge,
    fit_kernel_ridge,
    fit_training_set_typography,
)
from ngramdb.models.profile_scorer import standardize_scores
from ngramdb.models.recipe import Recipe
from ngramdb.models.records import pack_record, unpack_record
from ngramdb.models.typography import TypographyFit
from ngramdb.text.common_words import compute_coverage, select_common_words
from ngramdb.text.sampling import take_middle

FUSION_NETWORK = "fusion"
# From this many authors up to MAX_AUTHORS, the weight of ridge falls linearly to 0.
FADE_START_AUTHORS = 600
# Less than with ridge alone, because the profile scorer counts punctuation too. At this weight,
# typography moves a score by at most one standard deviation.
TYPOGRAPHY_WEIGHT = 1 / 3
_LANGUAGE_SAMPLE_SIZE = 200  # documents
_LANGUAGE_SAMPLE_LENGTH = 2000  # characters of each
# This power brings the word coverage of a text in another language to about 1/3 of the usual one.
_COVERAGE_EXPONENT = 0.7


class _Fusion(NamedTuple):
    """The scores, and the factors of the raw scores in their lexical part, each (n_texts, 1)."""

    scores: Scores
    ridge_weights: Floats
    profile_weights: Floats


class DefaultModel(SegmentedModel):
    def __init__(self, training_set: TrainingSet, recipe: Recipe) -> None:
        super().__init__(training_set)
        author_count = len(training_set.authors)
        self._fade = float(np.interp(author_count, (FADE_START_AUTHORS, MAX_AUTHORS), (1, 0)))
        # The fit does not depend on the candidates, so it is cached with all authors as candidates.
        cache_owner = training_set.select_authors(training_set.authors)
        self._arrays = cache_owner.load_or_fit(recipe.method, self._fit)
        self._typography = unpack_record("typography", TypographyFit, self._arrays)
        self.comparability_checker = ComparabilityChecker(self._arrays)
        self.ridge = KernelRidge(training_set, self._arrays) if self._fade else None

    @property
    def feature_count(self) -> int:  # type: ignore[override]
        """The distinct n-grams in the ridge regression or, without one, the store's tokens."""
        return self.ridge.feature_count if self.ridge else int(self.training_set.token_totals.sum())

    def score_segments(self, query_batch: QueryBatch) -> SegmentScores:
        window_to_segment, indptr = score_fusion.split_into_segments(query_batch.window_counts)
        # This comes before the batch's shard is built, so that their peak memory does not add up.
        profile = self.profile_scorer.score_segments(query_batch.list_windows(), window_to_segment)
        if self.ridge:
            arrays = self.ridge.score_segments(query_batch).arrays
        else:
            arrays = score_fusion.score_typography(self._typography, query_batch.shard)
        arrays["profile"] = profile
        if self._fade < 1:
            coverages = compute_coverage(query_batch.texts, self._arrays["common_words"])
            ratios = coverages / self._arrays["word_coverage"]
            arrays["coverage"] = np.repeat(ratios, np.diff(indptr))[:, None]
        arrays["word_count"] = np.repeat(query_batch.word_counts, np.diff(indptr))[:, None]
        return SegmentScores(arrays=arrays, indptr=indptr)

    def finalize_scores(self, means: dict[str, Array]) -> Scores:
        return self._fuse(means).scores

    def explain(
        self, text: str, segment_scores: SegmentScores, author: int, runner_up: int
    ) -> Contributions:
        means = segment_scores.average_by_text()
        fusion = self._fuse(means)
        window_to_segment, indptr = score_fusion.split_into_segments(
            QueryBatch([text]).window_counts
        )
        window_weights = 1 / (np.bincount(window_to_segment) * indptr[-1])[window_to_segment]
        starts, ends, values = self.profile_scorer.explain(text, window_weights, author, runner_up)
        lexical_spans = [score_fusion.Spans(starts, ends, values * fusion.profile_weights.item())]
        if self.ridge:
            spans = self.ridge.explain_lexical(text, means, author, runner_up)
            lexical_spans.append(spans._replace(values=spans.values * fusion.ridge_weights.item()))
        return score_fusion.build_contributions(
            text, fusion.scores, self._typography, lexical_spans, author, runner_up
        )

    def compute_fusion_features(self, word_counts: Array, base: Scores) -> dict[str, Array]:
        """Return the inputs of the fusion network, each (n_texts, 1). `base` is from ridge."""
        cohort_weights = np.asarray(base.cohort_weights)
        sizes = self.profile_scorer.sizes
        features = base.calibration_features

        def average(values: Array) -> Floats:
            return compute_weighted_moments(values, cohort_weights)[0]

        log_sizes = np.log(np.maximum(sizes.token_counts, 1))[None]
        log_author_size, imbalance = compute_weighted_moments(log_sizes, cohort_weights)
        return {
            "log_word_count": np.log1p(word_counts),
            "log_author_size": log_author_size,
            "author_size_imbalance": imbalance,
            "log_document_length": log_author_size - average(np.log(sizes.document_counts)[None]),
            "log_window_size": average(features["log_window_size"]),
            "log_cohort_size": np.log(cohort_weights.sum(axis=1, keepdims=True)),
            "log_cohort_similarity": features["log_cohort_similarity"],
            "typography_similarity": features["typography_similarity"],
        }

    def _fuse(self, means: dict[str, Array]) -> _Fusion:
        base = (
            self.ridge.finalize_scores(means) if self.ridge else self._finalize_without_ridge(means)
        )
        cohort_weights = self._fade * np.asarray(base.cohort_weights, float) + (1 - self._fade)
        profile, profile_scales = standardize_scores(means["profile"], cohort_weights)
        ridge_weights = np.zeros((len(profile), 1))
        if self.ridge:
            network = load_network(FUSION_NETWORK, self.weights_directory)
            log_odds = network.predict(self.compute_fusion_features(means["word_count"], base))
            # The network's odds are for scores of equal spread. That of ridge varies threefold.
            log_odds -= _compute_log_spread(base.components["lexical"], cohort_weights)
            log_odds += _compute_log_spread(profile, cohort_weights)
            ridge_weights = self._fade * to_probability(log_odds)
        lexical = ridge_weights * base.components["lexical"] + (1 - ridge_weights) * profile

        typography = base.components["typography"]
        typography_similarity = base.calibration_features["typography_similarity"]
        values = lexical + score_fusion.compute_typography_term(
            lexical, typography, cohort_weights, typography_similarity, TYPOGRAPHY_WEIGHT
        )
        features = self._fade_features(base.calibration_features, means)
        features["ridge_weight"] = ridge_weights
        assert base.diagnostics is not None
        scores = Scores(
            values=values.round(9),  # The last digits vary with the batch.
            components={"lexical": lexical, "typography": typography, "profile": profile},
            cohort_weights=cohort_weights,
            calibration_features=features,
            diagnostics=base.diagnostics._replace(
                log_in_domain_similarity=features["log_in_domain_similarity"][:, 0]
            ),
        )
        return _Fusion(scores, ridge_weights, (1 - ridge_weights) * profile_scales)

    def _finalize_without_ridge(self, means: dict[str, Array]) -> Scores:
        """Return what ridge would, with all authors as the cohort and zeros for its own values."""
        text_count = len(means["profile"])
        anchors = np.full(text_count, -1)
        typography, similarity = score_fusion.center_typography(self._typography, means, anchors)
        zeros = np.zeros((text_count, 1))
        return Scores(
            values=typography,
            components={"lexical": zeros, "typography": typography},
            cohort_weights=np.ones(typography.shape),
            calibration_features=dict.fromkeys(AUTHOR_FEATURE_NAMES, zeros)
            | {"log_in_domain_similarity": zeros, "typography_similarity": similarity},
            diagnostics=Diagnostics(
                log_in_domain_similarity=zeros[:, 0],
                typography_similarity=similarity[:, 0],
                top_nearest_author_similarity=None,
                similarity_to_top_author=None,
            ),
        )

    def _fade_features(
        self, features: dict[str, Array], means: dict[str, Array]
    ) -> dict[str, Array]:
        """Fade out the features that need ridge, and fade in word coverage as the language test."""
        if self._fade == 1:
            return dict(features)
        faded = {name: self._fade * features[name] for name in AUTHOR_FEATURE_NAMES}
        log_coverage = _COVERAGE_EXPONENT * np.log(np.maximum(means["coverage"], 0.01))
        faded["log_in_domain_similarity"] = (
            self._fade * features["log_in_domain_similarity"] + (1 - self._fade) * log_coverage
        )
        return features | faded

    def _fit(self) -> dict[str, Array]:
        if self._fade:
            arrays = fit_kernel_ridge(self.training_set)
        else:
            no_cohorts = np.zeros((0, len(self.training_set.authors)))
            typography = fit_training_set_typography(self.training_set, no_cohorts)
            arrays = pack_record("typography", typography)
        arrays |= fit_comparability(self.training_set)
        return arrays | _fit_language_profile(self.training_set) if self._fade < 1 else arrays


def _fit_language_profile(training_set: TrainingSet) -> dict[str, Array]:
    """Return the store's common words, and their median coverage of a known text."""
    documents = training_set.documents
    texts = [
        take_middle(training_set.get_text(documents[index]), _LANGUAGE_SAMPLE_LENGTH)
        for index in sample_evenly(len(documents), _LANGUAGE_SAMPLE_SIZE)
    ]
    words = select_common_words(texts)
    coverage = max(float(np.median(compute_coverage(texts, words))), 0.01)
    return {"common_words": words, "word_coverage": np.array(coverage)}


def _compute_log_spread(scores: Floats, cohort_weights: Array) -> Floats:
    """Return log √(variance + 1) of each row. Adding 1 steadies the estimate of a small cohort."""
    _, stds = compute_weighted_moments(scores, cohort_weights)
    return np.log1p(stds**2) / 2
