from math import log2
from statistics import mean

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from ngramdb.evaluation.metrics import (
    NO_AUTHOR,
    ConfusionCounts,
    compute_bcubed,
    compute_calibration_error,
    compute_cllr,
    compute_evidence_rates,
    compute_wilson_interval,
    match_change_points,
)


def test_classification_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    y_true = rng.integers(NO_AUTHOR, 4, 300)  # Candidate 4 has no support.
    y_pred = rng.integers(NO_AUTHOR, 5, 300)
    confusion = ConfusionCounts(y_true, y_pred, 5)
    is_candidate = y_true != NO_AUTHOR
    assert confusion.accuracy == metrics.accuracy_score(y_true[is_candidate], y_pred[is_candidate])
    expected_f1 = metrics.f1_score(y_true, y_pred, labels=range(4), average="macro")
    assert confusion.macro_f1 == pytest.approx(expected_f1)
    accuracies = [metrics.accuracy_score(y_true == label, y_pred == label) for label in range(5)]
    assert confusion.paper_accuracy == pytest.approx(np.mean(accuracies))
    for limit in (9, 2):
        labels = confusion.select_most_confused(limit)
        expected_matrix = metrics.confusion_matrix(y_true, y_pred, labels=labels)
        assert (confusion.build_matrix(labels) == expected_matrix).all()
    assert set(labels) == set(np.argsort(accuracies)[:2])


def test_constant_prediction_has_a_paper_accuracy_of_056():
    confusion = ConfusionCounts(np.repeat([0, 1, 2], 20), np.zeros(60, int), 3)
    assert (round(confusion.paper_accuracy, 2), confusion.macro_f1) == (0.56, pytest.approx(1 / 6))


@pytest.mark.parametrize(("successes", "total"), [(0, 5), (12, 12), (235, 353)])
def test_wilson_interval_matches_scipy(successes, total):
    expected = binomtest(successes, total).proportion_ci(method="wilson")
    assert compute_wilson_interval(successes, total) == pytest.approx(expected, abs=1e-6)


def test_cllr_matches_the_naive_formula():
    rng = np.random.default_rng(0)
    is_target = rng.random(200) < 0.3
    log10_lrs = rng.normal(np.where(is_target, 1, -1), 1.5)
    target_cost = mean(log2(1 + 1 / 10**value) for value in log10_lrs[is_target])
    non_target_cost = mean(log2(1 + 10**value) for value in log10_lrs[~is_target])
    assert compute_cllr(log10_lrs, is_target) == pytest.approx((target_cost + non_target_cost) / 2)


def test_cllr_is_1_for_neutral_ratios_and_does_not_overflow():
    assert compute_cllr([0, 0, 0], [True, False, False]) == pytest.approx(1)
    assert compute_cllr([np.inf, -np.inf], [True, False]) == 0
    assert compute_cllr([-400, 400], [True, False]) == pytest.approx(400 * log2(10))


def test_evidence_rates_include_the_threshold():
    log10_lrs = [2, 1, 0.9, -1, 1, 0, -1, -2, -3]
    is_target = [True] * 4 + [False] * 5
    assert compute_evidence_rates(log10_lrs, is_target) == (2 / 4, 1 / 5, 1 / 4, 3 / 5)
    assert compute_evidence_rates(log10_lrs, is_target, threshold=2) == (1 / 4, 0, 0, 2 / 5)


def test_bcubed_matches_the_per_item_definition():
    rng = np.random.default_rng(0)
    authors = rng.choice(list("ABCD"), 60)
    clusters = rng.integers(0, 7, 60)
    precision = mean((authors[clusters == clusters[i]] == authors[i]).mean() for i in range(60))
    recall = mean((clusters[authors == authors[i]] == clusters[i]).mean() for i in range(60))
    expected = (precision, recall, 2 / (1 / precision + 1 / recall))
    assert compute_bcubed(authors, clusters) == pytest.approx(expected)
    assert compute_bcubed("AAB", [7, 7, None]) == (1, 1, 1)


@pytest.mark.parametrize("bin_count", [1, 10])
def test_calibration_error_matches_a_loop_over_bins(bin_count):
    rng = np.random.default_rng(0)
    probabilities = np.append(rng.random(300), [0, 1])
    is_correct = rng.random(302) < 0.5
    edges = [*np.arange(bin_count) / bin_count, np.inf]
    expected = 0
    for index in range(bin_count):
        mask = (edges[index] <= probabilities) & (probabilities < edges[index + 1])
        expected += mask.mean() * abs(probabilities[mask].mean() - is_correct[mask].mean())
    actual = compute_calibration_error(probabilities, is_correct, bin_count)
    assert actual == pytest.approx(expected)


def test_change_points_match_within_the_tolerance():
    assert match_change_points([100, 500, 900], [110, 511], 10) == [True, False, False]
    assert match_change_points([100], [], 10) == [False]


@pytest.mark.parametrize(
    ("metric", "arguments", "message"),
    [
        (compute_cllr, ([1, 2], [True, True]), "got 2 true of 2"),
        (compute_evidence_rates, ([1], [False]), "got 0 true of 1"),
        (compute_bcubed, ([], []), "at least 1 label"),
        (compute_calibration_error, ([], []), "at least 1 value"),
    ],
)
def test_undefined_metrics_raise(metric, arguments, message):
    with pytest.raises(ValueError, match=message):
        metric(*arguments)
