import numpy as np
import pytest

from ngramdb.calibration.likelihood_ratio import (
    COLLEAGUE_PRIOR,
    DISGUISE_PROBABILITY,
    apply_disguise_prior,
    bound_log10_lrs,
    compute_claim_log10_lrs,
    decide_claim,
    format_likelihood_ratio,
)


def test_claim_ratio_is_bounded_and_relative_to_colleagues_and_other_and_unknown_authors():
    # In the first two rows, the likelihood under another or an unknown author is 1.8.
    ratios = [[36, 1, 9], [9, 0.18, 1], [1e9, 1, 1], [1e-9, 1, 1]]
    log10_lrs = bound_log10_lrs(compute_claim_log10_lrs(np.log(ratios), np.array([0, 1, 0, 0])))
    first_ratio = 36 / (COLLEAGUE_PRIOR * 6 + (1 - COLLEAGUE_PRIOR) * 1.8)
    assert log10_lrs == pytest.approx([np.log10(first_ratio), -1, 2, -2])


def test_possible_disguise_bounds_the_ratios_of_an_isolated_text_from_below():
    log_ratios = np.array([[5.0, 0, -20]] * 2)
    typical, isolated = np.exp(apply_disguise_prior(log_ratios, np.array([0.8, 1.4])))
    assert typical == pytest.approx(np.exp(log_ratios[0]))
    assert isolated[1:] == pytest.approx([1, DISGUISE_PROBABILITY])
    assert 1 < isolated[0] < typical[0]


def test_claim_verdict_thresholds():
    verdicts = [decide_claim(log10_lr)[0] for log10_lr in (-1, -0.99, 0.99, 1)]
    assert verdicts == ["against", "inconclusive", "inconclusive", "supports"]


@pytest.mark.parametrize(
    ("log10_lr", "qualifier", "expected"),
    [
        (1.5, "", "32 times likelier"),
        (-1.5, "about", "about 32 times likelier"),
        (-2.0, "about", "at least 100 times likelier"),
    ],
)
def test_format_likelihood_ratio(log10_lr, qualifier, expected):
    assert format_likelihood_ratio(log10_lr, qualifier=qualifier) == expected
