"""Metrics for classification, probabilities, likelihood ratios, clusterings and change points."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from math import log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ngramdb.arrays import Floats, Integers, rank_descending

NO_AUTHOR = -1  # In `y_true` this marks an outsider, and in `y_pred` a missing prediction.
_Z_95 = 1.959964  # The normal quantile of a two-sided 95% interval.


class ConfusionCounts:
    """The counts, by candidate, of true labels, predictions and true positives.

    `y_true` and `y_pred` have shape (n_texts,), and hold candidate indices or `NO_AUTHOR`.
    """

    def __init__(self, y_true: Integers, y_pred: Integers, candidate_count: int) -> None:
        self.y_true = y_true
        self.y_pred = y_pred
        self.candidate_count = candidate_count
        self.support = self._count_labels(y_true)
        self.prediction_counts = self._count_labels(y_pred)
        self.true_positives = self._count_labels(y_true[y_true == y_pred])

    @property
    def error_counts(self) -> Integers:
        """Each candidate's false positives plus false negatives."""
        return self.support + self.prediction_counts - 2 * self.true_positives

    @property
    def accuracy(self) -> float:
        """The fraction of the candidates' texts that were predicted correctly."""
        return float(self.true_positives.sum() / self.support.sum())

    @property
    def f1(self) -> Floats:
        """Each candidate's 2PR / (P + R), which is 2 TP / (2 TP + FP + FN)."""
        f1: Floats = 2 * self.true_positives / np.maximum(self.support + self.prediction_counts, 1)
        return f1

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the candidates with support. An outsider's text is a false positive."""
        return float(self.f1[self.support > 0].mean())

    @property
    def paper_accuracy(self) -> float:
        """The one-versus-rest (TP + TN) / n_texts, averaged over the candidates (Zečević 2011)."""
        return float(1 - self.error_counts.mean() / len(self.y_true))

    def select_most_confused(self, limit: int) -> Integers:
        """Return the ascending indices of the `limit` candidates with the most errors."""
        return np.sort(rank_descending(self.error_counts)[:limit])

    def build_matrix(self, labels: Integers) -> Integers:
        """Return the confusion matrix of the candidate indices `labels`, with true ones as rows."""
        # Any other label, and `NO_AUTHOR` as index -1, goes to an extra last row or column.
        matrix_indices = np.full(self.candidate_count + 1, -1)
        matrix_indices[labels] = np.arange(len(labels))
        matrix = np.zeros((len(labels) + 1, len(labels) + 1), np.int64)
        np.add.at(matrix, (matrix_indices[self.y_true], matrix_indices[self.y_pred]), 1)
        return matrix[:-1, :-1]

    def _count_labels(self, labels: Integers) -> Integers:
        return np.bincount(labels[labels != NO_AUTHOR], minlength=self.candidate_count)


def compute_wilson_interval(successes: int, total: int) -> tuple[float, float]:
    """Return the 95% interval of the proportion k / n, for k `successes` in a `total` of n.

    It is (k + z²/2 ± z √(k (n − k) / n + z²/4)) / (n + z²). Unlike the normal approximation, it
    stays useful near 0 and 1 (Wilson 1927).
    """
    center = successes + _Z_95**2 / 2
    half_width = _Z_95 * sqrt(successes * (total - successes) / total + _Z_95**2 / 4)
    denominator = total + _Z_95**2
    lower = (center - half_width) / denominator
    upper = (center + half_width) / denominator
    return max(lower, 0.0), min(upper, 1.0)


def compute_calibration_error(
    probabilities: ArrayLike, is_correct: ArrayLike, bin_count: int = 10
) -> float:
    """Return the expected calibration error over `bin_count` bins of equal width.

    It is the absolute difference between a bin's mean probability and its accuracy, weighted by
    the bin's size. `probabilities` and `is_correct` have shape (n_predictions,).
    """
    confidences = np.asarray(probabilities, float)
    if not len(confidences):
        raise ValueError("probabilities must have at least 1 value, got 0")
    bins = np.minimum((confidences * bin_count).astype(int), bin_count - 1)
    residuals = confidences - np.asarray(is_correct, float)
    return float(np.abs(np.bincount(bins, weights=residuals)).sum() / len(bins))


def compute_cllr(log10_lrs: ArrayLike, is_target: ArrayLike) -> float:
    """Return the log-likelihood-ratio cost in bits, which is 1 if every ratio is 1.

    `log10_lrs` and `is_target` have shape (n_trials,). A target trial is a true claim.
    """
    targets, non_targets = _split_trials(log10_lrs, is_target)
    target_cost = np.logaddexp(0, -log(10) * targets).mean()
    non_target_cost = np.logaddexp(0, log(10) * non_targets).mean()
    return float((target_cost + non_target_cost) / (2 * log(2)))


class EvidenceRates(NamedTuple):
    """The fractions of target and non-target trials whose ratio reaches a threshold."""

    true_support: float  # target trials that are supported
    false_support: float  # non-target trials that are supported
    false_rejection: float  # target trials that are rejected
    true_rejection: float  # non-target trials that are rejected


def compute_evidence_rates(
    log10_lrs: ArrayLike, is_target: ArrayLike, threshold: float = 1.0
) -> EvidenceRates:
    """Return how often `log10_lrs` are at least `threshold`, or at most `-threshold`.

    `log10_lrs` and `is_target` have shape (n_trials,).
    """
    targets, non_targets = _split_trials(log10_lrs, is_target)
    return EvidenceRates(
        true_support=float((targets >= threshold).mean()),
        false_support=float((non_targets >= threshold).mean()),
        false_rejection=float((targets <= -threshold).mean()),
        true_rejection=float((non_targets <= -threshold).mean()),
    )


def _split_trials(log10_lrs: ArrayLike, is_target: ArrayLike) -> tuple[Floats, Floats]:
    """Return the `log10_lrs` of the target trials, and those of the non-target trials."""
    values = np.asarray(log10_lrs, float)
    mask = np.asarray(is_target, bool)
    if mask.all() or not mask.any():
        raise ValueError(
            f"is_target must have both true and false values, got {mask.sum()} true of {mask.size}"
        )
    return values[mask], values[~mask]


class BCubed(NamedTuple):
    """B-cubed precision and recall, and their harmonic mean, by which PAN scores a clustering."""

    precision: float
    recall: float
    f1: float


def compute_bcubed(labels_true: Iterable[Hashable], labels_pred: Iterable[Hashable]) -> BCubed:
    """Return the B-cubed scores of the clusters `labels_pred` for the classes `labels_true`."""
    pairs = list(zip(labels_true, labels_pred, strict=True))
    if not pairs:
        raise ValueError("labels_true must have at least 1 label, got 0")
    class_sizes = Counter(label for label, _ in pairs)
    cluster_sizes = Counter(cluster for _, cluster in pairs)
    cells = Counter(pairs).items()
    precision = sum(size**2 / cluster_sizes[cluster] for (_, cluster), size in cells) / len(pairs)
    recall = sum(size**2 / class_sizes[label] for (label, _), size in cells) / len(pairs)
    return BCubed(
        precision=precision, recall=recall, f1=2 * precision * recall / (precision + recall)
    )


def match_change_points(
    offsets: Sequence[int], reference_offsets: Sequence[int], tolerance: int
) -> list[bool]:
    """Return, for each of `offsets`, whether one of `reference_offsets` is within `tolerance`.

    The mean is the recall if `offsets` are the true change points, and the precision if they are
    the predicted ones.
    """
    return [
        any(abs(offset - reference) <= tolerance for reference in reference_offsets)
        for offset in offsets
    ]
