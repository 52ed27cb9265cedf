"""Kernel ridge regression on lexical overlap, fused with typography scores."""

from collections.abc import Sequence

import numpy as np

from ngramdb.arrays import (
    Array,
    Floats,
    Integers,
    compute_weighted_moments,
    concatenate_ranges,
)
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.inverted_index import (
    InvertedIndex,
    NgramOccurrences,
    Shard,
    locate_ngrams,
)
from ngramdb.index.query_batch import QueryBatch
from ngramdb.models import score_fusion
from ngramdb.models.base import (
    Contributions,
    Diagnostics,
    Scores,
    SegmentedModel,
    SegmentScores,
)
from ngramdb.models.kernel import count_distinct_ngrams
from ngramdb.models.kernel_inverse import choose_dtype
from ngramdb.models.kernel_system import KernelSystem
from ngramdb.models.projection import compute_ngram_weights, project_windows
from ngramdb.models.records import pack_record, unpack_record
from ngramdb.models.regression import (
    LexicalFit,
    ScoreCentering,
    compute_size_factors,
    fit_regression,
)
from ngramdb.models.typography import TypographyFit, fit_typography
from ngramdb.models.window_groups import WindowGrouping, map_windows_to_groups
from ngramdb.text.features import CHARACTER_NGRAMS, FEATURE_SETS, FeatureSet
from ngramdb.text.sampling import count_windows, get_window_length

# The regression is quadratic in the author count. Above this, the profile scorer is as accurate.
MAX_AUTHORS = 1000
# The calibration features that come from the regression's statistics of the authors.
AUTHOR_FEATURE_NAMES = (
    "log_cohort_similarity",
    "max_impostor_score",
    "similarity_to_top_author",
    "nearest_author_similarity",
    "top_nearest_author_similarity",
    "ratio_to_genuine_score",
    "ratio_to_max_impostor_score",
    "genuine_score",
    "log_window_size",
)


def fit_kernel_ridge(training_set: TrainingSet) -> dict[str, Array]:
    """Return the arrays of a `KernelRidge` on the feature sets of the store's index."""
    system = KernelSystem.from_training_set(training_set, score_fusion.LEXICAL_WEIGHTS)
    return fit_regressions(training_set, system)


def fit_training_set_typography(training_set: TrainingSet, cohort_weights: Array) -> TypographyFit:
    """Fit the typography regression to all windows of `training_set`."""
    documents = training_set.documents
    window_counts = np.array([count_windows(document.characters) for document in documents])
    labels = np.full(training_set.index.indptr[-1], len(training_set.authors))
    windows = concatenate_ranges(training_set.first_windows, window_counts)
    labels[windows] = np.repeat(training_set.labels, window_counts)
    lengths = _compute_window_lengths(training_set)
    return fit_typography(training_set.index, labels, lengths, cohort_weights)


def fit_regressions(training_set: TrainingSet, system: KernelSystem) -> dict[str, Array]:
    """Fit the lexical and typography regressions, and return the arrays of a `KernelRidge`."""
    index = training_set.index
    author_to_label = {author: label for label, author in enumerate(training_set.authors)}
    group_labels = np.array([author_to_label[group[0].document.author] for group in system.groups])
    # `system.grouping` may refer to another index, as it does for the masked method.
    window_to_group = map_windows_to_groups(system.groups, index)
    window_sizes = _compute_mean_window_sizes(index, window_to_group, len(system.groups))
    lexical_fit = fit_regression(system, group_labels, window_sizes)

    window_labels = np.append(group_labels, len(training_set.authors))[window_to_group]
    typography_fit = fit_typography(
        index, window_labels, _compute_window_lengths(training_set), lexical_fit.cohort_weights
    )
    return (
        pack_record("grouping", system.grouping)
        | pack_record("lexical", lexical_fit)
        | pack_record("typography", typography_fit)
    )


class KernelRidge(SegmentedModel):
    """The scorer for the `arrays` that `fit_regressions` returns."""

    feature_sets: Sequence[FeatureSet] = FEATURE_SETS[: len(score_fusion.LEXICAL_WEIGHTS)]
    feature_set_weights: Sequence[float] = score_fusion.LEXICAL_WEIGHTS
    # The power that brings the in-domain similarity of a text in another language to about 1/3.
    similarity_exponent = 1

    def __init__(self, training_set: TrainingSet, arrays: dict[str, Array]) -> None:
        super().__init__(training_set)
        self.grouping = unpack_record("grouping", WindowGrouping, arrays)
        self.lexical_fit = unpack_record("lexical", LexicalFit, arrays)
        self.typography_fit = unpack_record("typography", TypographyFit, arrays)

    @property
    def index(self) -> InvertedIndex:
        """The inverted index of the training windows in `feature_sets`."""
        return self.training_set.index

    @property
    def feature_count(self) -> int:  # type: ignore[override]
        grouping = self.grouping
        return sum(
            count_distinct_ngrams(
                self.index, set_id, grouping.window_to_group, grouping.group_count
            )
            for set_id in range(len(self.feature_sets))
        )

    def get_lexical_shard(self, query_batch: QueryBatch) -> Shard:
        """Return the inverted index of `query_batch` in `feature_sets`."""
        return query_batch.shard

    def project_windows(self, shard: Shard) -> Floats:
        """Return each window's raw scores and mean similarity: (n_windows, n_authors + 1)."""
        query_grouping = WindowGrouping.from_single_windows(shard, self.feature_set_weights)
        weights: Array = self.lexical_fit.projection_weights
        if self.training_set.is_transient:  # A fold's scores need not be equal in every batch.
            weights = weights.astype(choose_dtype(len(weights)))
        return project_windows(shard, query_grouping, self.index, self.grouping, weights)

    def score_segments(self, query_batch: QueryBatch) -> SegmentScores:
        shard = query_batch.shard
        lexical = self.project_windows(self.get_lexical_shard(query_batch))
        window_sizes = np.maximum(shard.sizes[CHARACTER_NGRAMS, :, None], 1)
        window_arrays = {
            "lexical": score_fusion.compute_relative_scores(lexical),
            "lexical_similarity": lexical[:, -1:] / compute_size_factors(window_sizes),
        }
        arrays, indptr = score_fusion.average_windows(window_arrays, shard)
        return SegmentScores(
            arrays | score_fusion.score_typography(self.typography_fit, shard), indptr
        )

    def finalize_scores(self, means: dict[str, Array]) -> Scores:
        lexical, anchors = self._center_lexical_scores(means)
        cohort_weights = self.lexical_fit.cohort_weights[anchors]
        typography, typography_similarity = score_fusion.center_typography(
            self.typography_fit, means, anchors
        )
        values = lexical + score_fusion.compute_typography_term(
            lexical, typography, cohort_weights, typography_similarity
        )
        features = self._compute_calibration_features(
            values, anchors, cohort_weights, means["lexical_similarity"], typography_similarity
        )
        return Scores(
            values=values.round(9),  # The last digits vary with the batch.
            components={"lexical": lexical, "typography": typography},
            cohort_weights=cohort_weights,
            calibration_features=features,
            diagnostics=Diagnostics(
                log_in_domain_similarity=features["log_in_domain_similarity"][:, 0],
                typography_similarity=typography_similarity[:, 0],
                top_nearest_author_similarity=features["top_nearest_author_similarity"][:, 0],
                similarity_to_top_author=features["similarity_to_top_author"],
            ),
        )

    def explain(
        self, text: str, segment_scores: SegmentScores, author: int, runner_up: int
    ) -> Contributions:
        means = segment_scores.average_by_text()
        lexical_spans = [self.explain_lexical(text, means, author, runner_up)]
        return score_fusion.build_contributions(
            text, self.finalize_scores(means), self.typography_fit, lexical_spans, author, runner_up
        )

    def explain_lexical(
        self, text: str, means: dict[str, Array], author: int, runner_up: int
    ) -> score_fusion.Spans:
        """Divide the lexical margin of `author` over `runner_up` among the n-grams of `text`."""
        [lexical], _ = self._center_lexical_scores(means)
        occurrences = locate_ngrams([text], self.feature_sets)
        terms = self._compute_lexical_terms(text, occurrences, author, runner_up)
        return score_fusion.Spans(
            starts=np.concatenate([located.ngrams.starts for located in occurrences]),
            ends=np.concatenate([located.ngrams.ends for located in occurrences]),
            values=score_fusion.center_terms(terms, lexical[author] - lexical[runner_up]),
        )

    def _center_lexical_scores(self, means: dict[str, Array]) -> tuple[Floats, Integers]:
        """Return the scores centered on the cohort of each text's anchor, and the anchors.

        Beside authors of another language or genre, every author of the text's own scores high.
        So the closest author is the text's anchor, and only their cohort is compared.
        """
        centering = ScoreCentering(self.lexical_fit.mean_similarities, self.lexical_fit.baselines)
        anchors = centering.center(means["lexical"], -1).round(9).argmax(axis=1)
        return centering.center(means["lexical"], anchors), anchors

    def _compute_calibration_features(
        self,
        scores: Floats,
        anchors: Integers,
        cohort_weights: Array,
        lexical_similarity: Floats,
        typography_similarity: Floats,
    ) -> dict[str, Array]:
        """Return the features by their names in the weight files.

        `scores` and `cohort_weights` have shape (n_texts, n_authors), `anchors` (n_texts,), and
        the similarities (n_texts, 1).
        """
        lexical_fit = self.lexical_fit
        typical_similarities = lexical_fit.typical_similarities
        cohort_similarity, _ = compute_weighted_moments(typical_similarities[None], cohort_weights)
        nearest_similarities = lexical_fit.author_similarities.max(axis=1)
        genuine_ratios = scores / np.maximum(lexical_fit.genuine_scores, 1)
        impostor_ratios = scores / np.maximum(lexical_fit.max_impostor_scores, 1)
        return {
            "log_in_domain_similarity": self._compute_log_ratio(
                lexical_similarity, typical_similarities[anchors, None]
            ),
            "log_cohort_similarity": self._compute_log_ratio(lexical_similarity, cohort_similarity),
            "max_impostor_score": np.arcsinh(lexical_fit.max_impostor_scores)[None],
            "typography_similarity": typography_similarity,
            "similarity_to_top_author": self._get_anchor_similarities(scores, anchors),
            "nearest_author_similarity": nearest_similarities[None],
            "top_nearest_author_similarity": nearest_similarities[anchors, None],
            "ratio_to_genuine_score": np.clip(genuine_ratios, -0.5, 2),
            "ratio_to_max_impostor_score": np.clip(impostor_ratios, -1, 4),
            "genuine_score": np.arcsinh(lexical_fit.genuine_scores)[None],
            "log_window_size": np.log(lexical_fit.window_sizes)[None],
        }

    def _compute_log_ratio(self, similarity: Floats, typical_similarity: Floats) -> Floats:
        ratio = np.maximum(similarity / typical_similarity, 0.01)
        return np.asarray(self.similarity_exponent * np.log(ratio))

    def _get_anchor_similarities(self, scores: Floats, anchors: Integers) -> Array:
        """Return each author's similarity to each text's anchor, of shape (n_texts, n_authors).

        The anchor's own entry is its similarity to the runner-up.
        """
        rows = np.arange(len(scores))
        other_scores = scores.copy()
        other_scores[rows, anchors] = -np.inf
        similarities: Array = self.lexical_fit.author_similarities[anchors]
        similarities[rows, anchors] = similarities[rows, other_scores.argmax(axis=1)]
        return similarities

    def _compute_lexical_terms(
        self, text: str, occurrences: Sequence[NgramOccurrences], author: int, runner_up: int
    ) -> Floats:
        """Return each occurrence's part of the margin and of the similarity: (n_occurrences, 2)."""
        shard = Shard.from_texts([text], self.feature_sets)
        window_scales = WindowGrouping.from_single_windows(shard, self.feature_set_weights).scales
        window_count = window_scales.shape[1]
        weights = score_fusion.select_margin_weights(
            self.lexical_fit.projection_weights, author, runner_up
        )
        window_similarities = np.zeros(window_count)
        terms_by_feature_set = []
        for set_id, (ngrams, windows) in enumerate(occurrences):
            postings = shard.get_postings(set_id)
            ngram_weights = compute_ngram_weights(
                postings, self.index, self.grouping, set_id, weights
            )
            # An n-gram counts once in a window, so its occurrences there divide its weight.
            repeat_counts = score_fusion.count_repeats(ngrams.hashes, windows)
            terms = ngram_weights[postings.hashes.searchsorted(ngrams.hashes)]
            terms *= (window_scales[set_id, windows] / repeat_counts)[:, None]
            window_similarities += np.bincount(windows, weights=terms[:, 1], minlength=window_count)
            terms_by_feature_set.append(terms)

        # As in scoring, each window is rescaled to the overall mean similarity and then averaged.
        mean_similarity = self.lexical_fit.mean_similarities[-1]
        window_factors = mean_similarity / np.maximum(window_similarities, 1e-12) / window_count
        for terms, (_, windows) in zip(terms_by_feature_set, occurrences, strict=True):
            terms *= window_factors[windows, None]
        return np.vstack(terms_by_feature_set)


def _compute_mean_window_sizes(
    index: InvertedIndex, window_to_group: Integers, group_count: int
) -> Floats:
    """Return the mean number of distinct character n-grams in each group's windows."""
    totals = np.bincount(window_to_group, weights=index.sizes[CHARACTER_NGRAMS])
    means = totals / np.maximum(np.bincount(window_to_group), 1)
    return np.asarray(np.maximum(means[:group_count], 1))


def _compute_window_lengths(training_set: TrainingSet) -> Floats:
    """Return the length of each window of the index, or 1 for one outside `training_set`."""
    document_lengths = [max(document.characters, 1) for document in training_set.documents]
    window_counts = np.array(list(map(count_windows, document_lengths)))
    windows = concatenate_ranges(training_set.first_windows, window_counts)
    lengths = np.ones(training_set.index.indptr[-1])
    lengths[windows] = np.repeat(list(map(get_window_length, document_lengths)), window_counts)
    return lengths
