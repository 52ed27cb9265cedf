"""Bayes' rule and the decision thresholds, on given likelihood ratios and without a network."""

import numpy as np
import pytest
from helpers import make_comparability

from ngramdb import ReasonCode
from ngramdb.attribution import decision
from ngramdb.attribution.decision import (
    Evidence,
    compute_shortlist_lengths,
    decide_attributions,
    decide_claims,
)
from ngramdb.attribution.diagnostics import has_mixed_authorship
from ngramdb.calibration import likelihood_ratio
from ngramdb.calibration.likelihood_ratio import UNKNOWN_AUTHOR_PRIOR

ABSTENTION_REASONS = list(ReasonCode)[6:]


def decide_batch(log_ratios, candidates, closed=False, trimmed_log_ratios=None, scores=None):
    full = Evidence(log_ratios if scores is None else scores, log_ratios)
    trimmed = full if trimmed_log_ratios is None else Evidence(*[trimmed_log_ratios] * 2)
    return decide_attributions(full, trimmed, None, [None] * len(log_ratios), candidates, closed)


def to_evidence(ratios):
    return Evidence(*[np.log([ratios])] * 2)


def decide_from_ratios(candidate_ratios, reference_ratios=(), closed=False, reason=None, **fields):
    """Decide on one text, given each author's likelihood ratio against an unknown author."""
    evidence = to_evidence([*candidate_ratios, *reference_ratios])
    comparability = make_comparability(*evidence.scores.shape, **fields)
    candidates = np.arange(len(candidate_ratios))
    return decide_attributions(evidence, evidence, comparability, [reason], candidates, closed)


def compute_expected_reason_code(ratios, candidates, closed):
    """Return the reason code of one text, whose likelihood ratio for each author is in `ratios`."""
    candidate_ratios = ratios[candidates]
    top_ratio = candidate_ratios.max()
    is_confident = top_ratio / candidate_ratios.sum() >= decision.MIN_TOP_PROBABILITY
    if closed:
        return "match" if is_confident else "close"
    odds = top_ratio / (len(ratios) + likelihood_ratio.EXTRA_UNKNOWN_AUTHORS)
    if odds >= likelihood_ratio.MIN_ATTRIBUTION_ODDS and (
        top_ratio / ratios.sum() >= decision.MIN_TOP_PROBABILITY
    ):
        return "match"
    reference_ratios = np.delete(ratios, candidates)
    alternative = 1
    if len(reference_ratios):
        alternative = UNKNOWN_AUTHOR_PRIOR + (1 - UNKNOWN_AUTHOR_PRIOR) * reference_ratios.mean()
    if max(alternative, 1) / candidate_ratios.mean() >= decision.MIN_REJECTION_ODDS:
        return "no_match"
    if ratios.max() > top_ratio:
        return "reference"
    return "weak" if is_confident else "close"


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize(("candidate_count", "reference_count"), [(1, 4), (2, 0), (3, 2), (40, 0)])
def test_decisions_follow_bayes_rule(candidate_count, reference_count, closed):
    rng = np.random.default_rng(candidate_count)
    author_count = candidate_count + reference_count
    log_ratios = rng.normal(-3, 4, (300, author_count))
    candidates = np.sort(rng.permutation(author_count)[:candidate_count])
    rows = zip(np.exp(log_ratios), *decide_batch(log_ratios, candidates, closed), strict=True)
    for ratios, ranking, probabilities, _, reason_code in rows:
        assert reason_code == compute_expected_reason_code(ratios, candidates, closed)
        assert sorted(ranking) == candidates.tolist()
        assert probabilities == pytest.approx(ratios[ranking] / ratios[candidates].sum(), abs=1e-4)


@pytest.mark.parametrize(
    ("candidate_ratios", "reference_ratios", "open_verdict", "reason_code", "closed_verdict"),
    [
        ([200, 0.1], [], "attributed", "match", "attributed"),
        ([200, 100], [], "uncertain", "close", "uncertain"),
        ([2, 0.01], [], "uncertain", "weak", "attributed"),
        ([0.3, 0.29], [], "uncertain", "close", "uncertain"),
        ([0.01, 1e-5], [], "none", "no_match", "attributed"),
        ([1000, 0.1], [1001] + [0.1] * 99, "uncertain", "reference", "attributed"),
        ([1, 1], [500, 1], "none", "no_match", "uncertain"),
    ],
)
def test_open_and_closed_set_verdicts(
    candidate_ratios, reference_ratios, open_verdict, reason_code, closed_verdict
):
    open_decisions = decide_from_ratios(candidate_ratios, reference_ratios)
    closed_decisions = decide_from_ratios(candidate_ratios, reference_ratios, closed=True)
    assert open_decisions.verdicts == [open_verdict]
    assert open_decisions.reason_codes == [reason_code]
    assert closed_decisions.verdicts == [closed_verdict]


@pytest.mark.parametrize("candidate_count", [1, 2, 7])
def test_attribution_does_not_depend_on_the_other_candidates(candidate_count):
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 3, (3000, 12))
    log_ratios = scores + rng.normal(0, 1, scores.shape)
    trimmed = log_ratios + rng.normal(0, 1, scores.shape)

    def list_rows_of_first_author(count):
        decisions = decide_batch(log_ratios, np.arange(count), False, trimmed, scores)
        is_attributed = np.array(decisions.verdicts) == "attributed"
        return np.flatnonzero(is_attributed & (decisions.ranking[:, 0] == 0)).tolist()

    assert list_rows_of_first_author(candidate_count) == list_rows_of_first_author(12) != []


def test_large_store_needs_a_higher_probability():
    def decide(author_count):
        return decide_from_ratios([91e6, 9e6], [1] * (author_count - 2)).verdicts

    assert (decide(300), decide(1000)) == (["attributed"], ["uncertain"])


def test_probabilities_are_in_score_order_for_any_ratios():
    scores, log_ratios, trimmed = np.random.default_rng(0).normal(0, 3, (3, 50, 6))
    decisions = decide_batch(log_ratios, np.arange(6), False, trimmed, scores)
    assert (decisions.ranking == np.argsort(-scores, axis=1)).all()
    assert (np.diff(decisions.probabilities) < 0).all()


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("reason", ABSTENTION_REASONS)
def test_abstention_is_uncertain_and_caps_top_probability(reason, closed):
    decisions = decide_from_ratios([1e6, 2, 1, 0.5], closed=closed, reason=reason)
    assert decisions.verdicts == ["uncertain"]
    assert decisions.reason_codes == [reason]
    [probabilities] = decisions.probabilities
    expected = {"no_words": 0.25, "other_language": 0.25, "uncalibrated": 0.25, "no_rivals": 1}
    assert probabilities[0] == pytest.approx(expected.get(reason, 0.5), abs=1e-5)
    assert probabilities.sum() == pytest.approx(1, abs=1e-5)
    assert probabilities[0] > probabilities[1]


def test_shortlist_is_shortest_prefix_with_95_percent_probability():
    probabilities = np.array([[0.96, 0.03, 0.01], [0.94, 0.05, 0.01], [0.5, 0.44, 0.06]])
    assert compute_shortlist_lengths(probabilities).tolist() == [1, 2, 3]


@pytest.mark.parametrize("closed", [False, True])
def test_verdict_and_high_probability_hold_for_the_trimmed_text_too(closed):
    rng = np.random.default_rng(0)
    log_ratios = rng.normal(-1, 4, (2000, 5))
    trimmed_log_ratios = log_ratios + rng.normal(0, 2, log_ratios.shape)
    both = decide_batch(log_ratios, np.arange(4), closed, trimmed_log_ratios)
    full = decide_batch(log_ratios, np.arange(4), closed)
    trimmed = decide_batch(trimmed_log_ratios, np.arange(4), closed)
    is_confirmed = (trimmed.ranking[:, 0] == full.ranking[:, 0]) & (
        trimmed.probabilities[:, 0] >= decision.MIN_TRIMMED_PROBABILITY
    )
    verdicts, full_verdicts = np.array([both.verdicts, full.verdicts])
    is_changed = verdicts != full_verdicts
    assert np.array_equal(both.ranking, full.ranking)
    assert set(verdicts[is_changed]) == {"uncertain"}
    codes = np.array(both.reason_codes)
    assert set(codes[is_changed & (full_verdicts == "attributed")]) == {"single_feature"}
    assert both.probabilities[codes == "single_feature", 0].max() == pytest.approx(0.75)
    assert is_confirmed[verdicts == "attributed"].all()
    assert set(np.array(trimmed.verdicts)[verdicts == "none"]) <= {"none"}
    assert is_confirmed[both.probabilities[:, 0] >= decision.MIN_TOP_PROBABILITY].all()
    assert not (is_changed & is_confirmed & (np.array(trimmed.verdicts) == full_verdicts)).any()


def test_author_in_another_spelling_gets_no_verdict():
    agreements = [[-50, 0, 0, 0, 0]]
    ratios = [0.001] * 5
    attribution = decide_from_ratios([1e6, *ratios[1:]], spelling_agreements=agreements)
    assert attribution.reason_codes == ["edition_mismatch"]
    assert decide_from_ratios(ratios, spelling_agreements=agreements).reason_codes == [
        "edition_mismatch"
    ]
    comparability = make_comparability(1, 5, spelling_agreements=agreements)
    evidence = to_evidence(ratios)
    assert decide_claims(evidence, evidence, comparability, None, 0, [0, 1]) == [
        (None, "inconclusive", "edition_mismatch"),
        (-2, "against", "no_match"),
    ]


@pytest.mark.parametrize(
    ("ratio", "trimmed_ratio", "expected_ratio", "reason_code"),
    [
        (900, 100, 100, "match"),
        (100, 900, 100, "match"),
        (900, 2, 2, "single_feature"),
        (900, 0.01, 1, "single_feature"),
        (0.01, 0.5, 0.5, "weak"),
        (0.02, 0.01, 0.02, "no_match"),
    ],
)
def test_claim_has_the_weaker_of_its_two_ratios(ratio, trimmed_ratio, expected_ratio, reason_code):
    def decide_first_claim(*ratios):
        full, trimmed = (to_evidence([value, 1, 1, 1]) for value in ratios)
        return decide_claims(full, trimmed, make_comparability(1, 4), None, 0, [0])[0]

    claim = decide_first_claim(ratio, trimmed_ratio)
    assert claim.log10_lr == pytest.approx(decide_first_claim(*[expected_ratio] * 2).log10_lr)
    assert claim.reason_code == reason_code


@pytest.mark.parametrize(
    ("log_ratios", "segment_log_ratios", "expected"),
    [
        ([1, 0, -5], [[8, -5, -5], [8, -5, -5], [-5, 8, -5]], True),
        ([1, -5, -5], [[8, -5, -5], [8, -5, -5], [-9, -9, -9]], False),  # no second author
        ([6, -5, -5], [[8, -5, -5], [8, -5, -5], [-9, -9, -9]], True),  # an unknown second author
        ([6, 1, -5], [[8, -5, -5], [8, 8.1, -5]], False),  # the first is not contradicted
        ([0, 0, -9], [[3, -2, -9], [-2, 3, -9], *[[-1, -1, -9]] * 8] * 6, False),  # accidents
    ],
)
def test_mixed_needs_evidence_for_two_authors(log_ratios, segment_log_ratios, expected):
    assert has_mixed_authorship(np.array(log_ratios), np.array(segment_log_ratios)) == expected
