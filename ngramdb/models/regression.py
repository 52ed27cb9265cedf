"""Kernel ridge regression from window groups to their authors.

Let K be the kernel, m each group's window count, and Y the one-hot authors. F has the nuisance
covariates: 1, a group's centered log window length, and its square. Then

    H = K + diag(0.1 / m) + 10 · FFᵀ
    α = H⁻¹ (Y − mean(Y))
    α += H⁻¹ diag(0.4 / m) α        (one iterated Tikhonov step)

docs/default-method.md gives the reason for each step.

A window's length is in characters. Its size is its number of distinct character n-grams, which
whitespace and repetition do not raise.
"""

from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, Integers, sum_rows_by_label
from ngramdb.models.kernel_inverse import choose_dtype
from ngramdb.models.kernel_system import KernelSystem
from ngramdb.models.window_groups import WindowGroup
from ngramdb.text.sampling import WINDOW_LENGTH, get_window_length

TIKHONOV_STEP = 0.4
NUISANCE_VARIANCE = 10  # The prior variance of the intercept and of the length effects.
_FULL_WINDOW_SIZE = 3500  # The typical size of a full window of prose.
_SIZE_EXPONENT = 0.3  # Kernel similarity grows about as this power of the window size.
# Without this floor, known texts with nothing in common would give every author the same score.
_MIN_SIMILARITY = 0.001
_NEAR_DUPLICATE_SIMILARITY = 0.7  # Such windows are drafts or copies, and count as one.
_MAX_AUTHOR_SIMILARITY = 1.1  # Any excess is noise in an author's self-similarity.
# An author with far more text than any other accounts for most of the store's variety, so their
# unseen works match the others as often as them. Their scores rise by this power of the ratio.
_IMBALANCE_EXPONENT = 0.6
# An author at 0.8 of the nearest author's similarity has half the weight, and at 0.4 almost none.
_COHORT_EXPONENT = 3
# The standard deviation of leave-one-out scores is about this fraction of √(αᵀKα). That is the
# prior for each author, with the weight of this many windows.
_PRIOR_STD_FRACTION = 0.012
_PRIOR_WINDOW_COUNT = 4

type _IndexPairs = tuple[Integers, Integers]


class ScoreCentering(NamedTuple):
    """The statistics of an average window: row a for author a's cohort, and the last for all."""

    mean_similarities: Floats  # (n_authors + 1,): its similarity to the mean training window
    baselines: Array  # (n_authors + 1, n_authors): its scores

    @classmethod
    def from_author_means(
        cls, mean_similarities: Floats, scores: Floats, cohort_weights: Array
    ) -> ScoreCentering:
        """Average the statistics of each author's mean window over each cohort.

        `mean_similarities` has shape (n_authors,), and the others (n_authors, n_authors).
        """
        weights = np.vstack([cohort_weights, np.ones(cohort_weights.shape[1])])
        weights /= weights.sum(axis=1, keepdims=True)
        return cls(mean_similarities=weights @ mean_similarities, baselines=weights @ scores)

    def center(self, relative_scores: Floats, anchors: Integers | int) -> Floats:
        """Return scores centered on the cohorts of `anchors`, of shape (n_texts, n_authors).

        `relative_scores` are raw scores divided by the text's mean kernel similarity, because a
        short text overlaps less with everything. The anchor -1 stands for all authors.
        """
        rescaled = relative_scores * self.mean_similarities[anchors, None]
        return np.asarray(rescaled - self.baselines[anchors])


class LexicalFit(NamedTuple):
    """The regression's coefficients, and the author statistics that calibration uses."""

    # (n_groups, n_authors + 1): the scaled dual coefficients, and then each group's weight in the
    # mean window. A kernel row times this gives the raw scores and the mean kernel similarity.
    projection_weights: Floats
    # The fields of `ScoreCentering`.
    mean_similarities: Floats
    baselines: Floats
    # (n_authors, n_authors): row a has each author's weight in author a's cohort.
    cohort_weights: Array
    # (n_authors, n_authors): two authors' similarity over the geometric mean of their own.
    author_similarities: Array
    # (n_authors,): the mean kernel similarity of an author's windows, adjusted to full size.
    typical_similarities: Floats
    # (n_authors,): the mean leave-one-out score of an author's own windows.
    genuine_scores: Floats
    # (n_authors,): the highest leave-one-out score of another author's window.
    max_impostor_scores: Floats
    # (n_authors,): the mean size of an author's windows.
    window_sizes: Floats


class DualSolution(NamedTuple):
    """The solution of the regression, before its scores are scaled."""

    dual_coef: Floats  # (n_groups, n_authors): α
    loo_scores: Floats  # (n_groups, n_authors): the leave-one-out scores
    coef_norms: Floats  # (n_authors,): √(αᵀKα)


class _AuthorStatistics(NamedTuple):
    """What the kernel shows about the authors, independently of the regression."""

    group_similarities: Floats  # (n_groups, n_authors): to each author's mean window
    mean_similarities: Floats  # (n_authors,): to the mean window of all authors
    # (n_authors, n_authors): between mean windows, adjusted to full size, with a zero diagonal.
    pair_similarities: Floats
    self_similarities: Floats  # (n_authors,): adjusted to full size, or NaN if undefined
    window_sizes: Floats  # (n_authors,)


def fit_regression(system: KernelSystem, labels: Integers, window_sizes: Floats) -> LexicalFit:
    """Fit the regression to each group's author and mean window size, both of shape (n_groups,)."""
    kernel = system.kernel
    window_counts = system.grouping.window_counts
    targets = np.eye(labels.max() + 1)[labels]
    window_lengths = _compute_window_lengths(system.groups, window_counts)
    dual_coef, loo_scores, coef_norms = solve_dual(system, targets, window_counts, window_lengths)

    dependent_pairs = _find_dependent_pairs(kernel, system.groups)
    group_weights = _compute_group_weights(kernel, dependent_pairs, labels, window_counts)
    authors = _compute_author_statistics(
        kernel, dependent_pairs, labels, group_weights, window_sizes
    )
    impostor_shares, cohort_weights = _compute_cohorts(authors)

    impostor_weights = impostor_shares.T[labels] * group_weights[:, None]
    impostor_means = np.einsum("ij,ij->j", impostor_weights, loo_scores)
    score_units = _estimate_score_units(coef_norms, loo_scores - impostor_means, impostor_weights)
    score_units /= _compute_imbalance_factors(labels, window_counts * window_sizes)
    dual_coef /= score_units

    centering = ScoreCentering.from_author_means(
        authors.mean_similarities, authors.group_similarities.T @ dual_coef, cohort_weights
    )
    own_scores = loo_scores[np.arange(len(labels)), labels]
    genuine_scores = np.bincount(labels, weights=group_weights * own_scores)
    max_impostor_scores = np.where(targets, impostor_means, loo_scores).max(axis=0)
    return LexicalFit(
        projection_weights=np.column_stack([dual_coef, group_weights / targets.shape[1]]),
        mean_similarities=centering.mean_similarities,
        baselines=centering.baselines,
        cohort_weights=cohort_weights.astype(np.float32),
        author_similarities=_normalize_pair_similarities(authors).astype(np.float32),
        typical_similarities=authors.mean_similarities / compute_size_factors(authors.window_sizes),
        genuine_scores=(genuine_scores - impostor_means) / score_units,
        max_impostor_scores=(max_impostor_scores - impostor_means) / score_units,
        window_sizes=authors.window_sizes,
    )


def compute_size_factors(window_sizes: Array) -> Floats:
    """Return the expected kernel similarity at `window_sizes`, relative to a full window's."""
    return np.asarray((window_sizes / _FULL_WINDOW_SIZE) ** _SIZE_EXPONENT)


def build_nuisance_covariates(
    window_lengths: Floats, sample_weights: Array | None = None
) -> Floats:
    """Return F, of shape (n_samples, 3): 1, the centered log of `window_lengths`, its square."""
    log_lengths = np.log(window_lengths)
    log_lengths -= np.average(log_lengths, weights=sample_weights)
    return np.column_stack([np.ones(len(log_lengths)), log_lengths, log_lengths**2])


def solve_dual(
    system: KernelSystem, targets: Floats, window_counts: Integers, window_lengths: Floats
) -> DualSolution:
    """Solve the regression on `targets`, of shape (n_groups, n_authors).

    `system` solves for A = K + diag(0.1 / m). The Woodbury identity adds the nuisance term:
    H⁻¹ = A⁻¹ − G (A⁻¹F)ᵀ, where G = A⁻¹F (I / 10 + FᵀA⁻¹F)⁻¹ is `gain`.
    """
    centered_targets = targets - np.average(targets, axis=0, weights=window_counts)
    covariates = build_nuisance_covariates(window_lengths, window_counts)
    covariate_count = covariates.shape[1]
    solved_covariates, solved_targets = np.hsplit(
        system.inverse.solve(np.hstack([covariates, centered_targets])), [covariate_count]
    )
    gain = solved_covariates @ np.linalg.inv(
        np.eye(covariate_count) / NUISANCE_VARIANCE + covariates.T @ solved_covariates
    )
    dual_coef = solved_targets - gain @ (solved_covariates.T @ centered_targets)

    inverse_diagonal = system.inverse.compute_diagonal() - (gain * solved_covariates).sum(axis=1)
    # A score is the kernel term alone. The nuisance term can be huge for a window of odd length.
    nuisance_terms = covariates @ (gain.T @ centered_targets)
    residual_factors = (1 - (covariates * gain).sum(axis=1)) / inverse_diagonal
    loo_scores = centered_targets - nuisance_terms - dual_coef * residual_factors[:, None]

    step = dual_coef * _compute_tikhonov_steps(window_counts, window_lengths)[:, None]
    dual_coef += system.inverse.solve(step) - gain @ (solved_covariates.T @ step)

    # Hα is the sum of the two right-hand sides, which gives Kα without a product with K.
    predictions = centered_targets + step
    predictions -= covariates @ (gain.T @ predictions) + system.penalties[:, None] * dual_coef
    coef_norms = np.sqrt(np.maximum(np.einsum("ij,ij->j", dual_coef, predictions), 1e-12))
    return DualSolution(dual_coef=dual_coef, loo_scores=loo_scores, coef_norms=coef_norms)


def _compute_tikhonov_steps(window_counts: Integers, window_lengths: Floats) -> Floats:
    """Return each group's step size. A full step costs accuracy on messages of a few words."""
    length_factors = np.minimum(2 * window_lengths / WINDOW_LENGTH, 1) ** 0.25
    return np.asarray(TIKHONOV_STEP * length_factors / window_counts)


def _compute_window_lengths(groups: list[WindowGroup], window_counts: Integers) -> Floats:
    """Return the mean length of each group's windows, of shape (n_groups,)."""
    character_counts = np.array(
        [
            sum(
                (end - start) * get_window_length(record.characters) for record, start, end in group
            )
            for group in groups
        ]
    )
    return np.asarray(np.maximum(character_counts / window_counts, 1))


def _find_dependent_pairs(kernel: Array, groups: list[WindowGroup]) -> _IndexPairs:
    """Return the rows and columns of the pairs of groups that share passages.

    These are each group with itself, near duplicates, and adjacent groups of one document.
    """
    is_dependent = kernel >= _NEAR_DUPLICATE_SIMILARITY
    np.fill_diagonal(is_dependent, True)
    row_by_end = {(group[-1].document.id, group[-1].end): row for row, group in enumerate(groups)}
    for row, group in enumerate(groups):
        previous_row = row_by_end.get((group[0].document.id, group[0].start))
        if previous_row is not None:
            is_dependent[row, previous_row] = True
            is_dependent[previous_row, row] = True
    return np.divmod(np.flatnonzero(is_dependent), len(kernel))


def _compute_group_weights(
    kernel: Array, dependent_pairs: _IndexPairs, labels: Integers, window_counts: Integers
) -> Floats:
    """Return each group's weight in its author's mean window, of shape (n_groups,).

    An author's weights sum to 1. Otherwise an author with most of the text would be the baseline.
    """
    rows, _ = dependent_pairs
    is_near_duplicate = kernel[dependent_pairs] >= _NEAR_DUPLICATE_SIMILARITY
    duplicate_counts = np.bincount(rows, weights=is_near_duplicate)
    weights = window_counts / np.maximum(duplicate_counts, 1)
    return np.asarray(weights / np.bincount(labels, weights=weights)[labels])


def _compute_author_statistics(
    kernel: Array,
    dependent_pairs: _IndexPairs,
    labels: Integers,
    group_weights: Floats,
    window_sizes: Floats,
) -> _AuthorStatistics:
    group_similarities, self_similarities = _average_kernel_by_author(
        kernel, dependent_pairs, labels, group_weights
    )
    author_window_sizes = np.asarray(np.bincount(labels, weights=window_sizes * group_weights))
    size_factors = compute_size_factors(author_window_sizes)
    pair_similarities = sum_rows_by_label(group_similarities, labels, group_weights)
    mean_similarities = pair_similarities.mean(axis=0)
    pair_similarities /= np.outer(size_factors, size_factors)
    np.fill_diagonal(pair_similarities, 0)
    return _AuthorStatistics(
        group_similarities=group_similarities,
        mean_similarities=np.maximum(mean_similarities, _MIN_SIMILARITY),
        pair_similarities=pair_similarities,
        self_similarities=self_similarities / size_factors**2,
        window_sizes=author_window_sizes,
    )


def _average_kernel_by_author(
    kernel: Array, dependent_pairs: _IndexPairs, labels: Integers, group_weights: Floats
) -> tuple[Floats, Floats]:
    """Return the similarity of each group, and of each author, to an author's mean window.

    The shapes are (n_groups, n_authors) and (n_authors,). A questioned text shares no passages
    with the known ones, so `dependent_pairs` are imputed with the mean of the other pairs.
    """
    rows, columns = dependent_pairs
    shape = (len(labels), labels.max() + 1)
    cells = rows * shape[1] + labels[columns]
    pair_weights = group_weights[columns]

    def sum_by_cell(values: Floats) -> Floats:
        sums = np.bincount(cells, weights=values, minlength=shape[0] * shape[1])
        return np.asarray(sums.reshape(shape), float)

    dependent_weights = sum_by_cell(pair_weights)
    kernel = kernel.astype(choose_dtype(len(kernel)), copy=False)
    similarities = -sum_by_cell(pair_weights * kernel[dependent_pairs])
    similarities += sum_rows_by_label(kernel, labels, group_weights).T

    independent_sums = sum_rows_by_label(similarities, labels, group_weights)
    independent_weights = 1 - sum_rows_by_label(dependent_weights, labels, group_weights)
    total_weight = independent_weights.sum()
    mean_similarity = independent_sums.sum() / total_weight if total_weight > 1e-9 else 0
    self_weights = np.diag(independent_weights)
    return (
        similarities + dependent_weights * max(mean_similarity, _MIN_SIMILARITY),
        np.diag(independent_sums) / np.where(self_weights > 1e-6, self_weights, np.nan),
    )


def _normalize_pair_similarities(authors: _AuthorStatistics) -> Floats:
    """Return each pair's similarity over the geometric mean of the two self-similarities."""
    is_undefined = np.isnan(authors.self_similarities)
    nearest_similarities = authors.pair_similarities.max(axis=1)
    fallback = np.median(np.where(is_undefined, nearest_similarities, authors.self_similarities))
    self_similarities = np.where(is_undefined, fallback, authors.self_similarities)
    norms = np.sqrt(np.maximum(self_similarities, _MIN_SIMILARITY))
    normalized = authors.pair_similarities / np.outer(norms, norms)
    return np.asarray(np.minimum(normalized, _MAX_AUTHOR_SIMILARITY))


def _compute_cohorts(authors: _AuthorStatistics) -> tuple[Floats, Floats]:
    """Return the impostor shares and the cohort weights, both (n_authors, n_authors).

    Row a weights the authors by how far they write author a's kind of text. The impostor shares
    exclude author a and sum to 1. The cohort weights include author a and are at most 1.
    """
    # Short windows share little but their topic, so they separate kinds of text less well.
    size_ratios = np.minimum(2 * authors.window_sizes / _FULL_WINDOW_SIZE, 1)
    similarities = authors.pair_similarities
    relative_similarities = (similarities + 1e-9) / (similarities.max(axis=1, keepdims=True) + 1e-9)
    cohort_weights = relative_similarities ** (_COHORT_EXPONENT * size_ratios[:, None])
    np.fill_diagonal(cohort_weights, 0)
    totals = np.maximum(cohort_weights.sum(axis=1), 1e-12)
    impostor_shares = cohort_weights / totals[:, None]
    np.fill_diagonal(cohort_weights, ((cohort_weights**2).sum(axis=1) + 1e-12) / totals)
    return impostor_shares, cohort_weights


def _estimate_score_units(
    coef_norms: Floats, centered_loo_scores: Floats, impostor_weights: Floats
) -> Floats:
    """Return each author's noise level on impostor texts, of shape (n_authors,).

    In these units, scores do not depend on an author's amount of text. `coef_norms` has shape
    (n_authors,), and the other parameters (n_groups, n_authors).
    """
    has_impostors = (impostor_weights > 0).any(axis=0)
    effective_counts = has_impostors / np.maximum((impostor_weights**2).sum(axis=0), 1e-12)
    variances = (impostor_weights * centered_loo_scores**2).sum(axis=0)
    prior_sums = _PRIOR_WINDOW_COUNT * (_PRIOR_STD_FRACTION * coef_norms) ** 2
    stds = np.sqrt(
        (effective_counts * variances + prior_sums) / (effective_counts + _PRIOR_WINDOW_COUNT)
    )
    norm_ratios = coef_norms / stds
    return np.asarray(stds * np.sqrt(norm_ratios / np.median(norm_ratios)))


def _compute_imbalance_factors(labels: Integers, group_sizes: Floats) -> Floats:
    """Return each author's score multiplier, which exceeds 1 only for the one with most text."""
    author_sizes = np.bincount(labels, weights=group_sizes)
    second_largest = np.sort(author_sizes)[-2:][0]
    return np.asarray(np.maximum(author_sizes / second_largest, 1) ** _IMBALANCE_EXPONENT)
