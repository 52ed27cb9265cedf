"""The decision rules, which turn log ratios into probabilities and verdicts by Bayes' rule.

Each rule is applied to a text with and without its habits and strongest phrases. What does not hold
both ways is not reported.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, Integers
from ngramdb.attribution.diagnostics import (
    MIN_COHORT_SIZE,
    mark_other_spellings,
)
from ngramdb.calibration.likelihood_ratio import (
    bound_log10_lrs,
    compute_alternative_likelihoods,
    compute_claim_log10_lrs,
    compute_min_attribution_ratio,
    decide_claim,
)
from ngramdb.models.comparability.checks import Comparability
from ngramdb.results import MIN_LOG10_LR, ReasonCode, Verdict

# These were tuned on the tables of scripts/benchmarks/, for a precision of 96%, and for `none` on
# at most 3% of the candidates' own texts.
MIN_REJECTION_ODDS = 7.0  # that no candidate wrote it, from even prior odds
MIN_TOP_PROBABILITY = 0.89  # of the closest candidate; the only condition in a closed set
# The calibration has seen few large stores, and 95% precision needs more there.
LARGE_STORE_PROBABILITY = 0.94
_LARGE_STORE_RANGE = (300, 1000)  # authors
# The probability for the trimmed text, which need not prove everything again.
MIN_TRIMMED_PROBABILITY = 2 / 3
SHORTLIST_PROBABILITY = 0.95
CAPPED_PROBABILITY = 0.5  # a failed check leaves no candidate likelier than all others together
MAX_UNCONFIRMED_PROBABILITY = 0.75  # if the trimmed text has the same closest author, but weakly

# The closest candidate's maximum probability after a failed check.
_MAX_PROBABILITIES = {
    ReasonCode.SINGLE_FEATURE: MAX_UNCONFIRMED_PROBABILITY,
    ReasonCode.MIXED: CAPPED_PROBABILITY,
    ReasonCode.COPY: CAPPED_PROBABILITY,
    ReasonCode.COHORT_MISMATCH: CAPPED_PROBABILITY,
    ReasonCode.EDITION_MISMATCH: CAPPED_PROBABILITY,
    ReasonCode.OTHER_LANGUAGE: 0,
    ReasonCode.NO_WORDS: 0,
    ReasonCode.UNCALIBRATED: 0,
}
_VERDICTS = {ReasonCode.MATCH: Verdict.ATTRIBUTED, ReasonCode.NO_MATCH: Verdict.NONE}
_TIE_BREAK = 1e-6  # keeps the probabilities in the order of the scores


class Evidence(NamedTuple):
    """Both arrays have shape (n_texts, n_authors)."""

    scores: Floats
    log_ratios: Floats


class _Posterior(NamedTuple):
    ranking: Integers
    probabilities: Floats
    codes: Array  # (n_texts,): the values of the reason codes, unless the text `is_rejected`
    is_rejected: Array  # (n_texts,): whether no candidate is likely to have written it


class Decisions(NamedTuple):
    """The decision on each text of a batch."""

    ranking: Integers  # (n_texts, n_candidates): author indices, the closest first
    probabilities: Floats  # in the order of `ranking`
    verdicts: list[Verdict]
    reason_codes: list[ReasonCode]


class ClaimDecision(NamedTuple):
    log10_lr: float | None  # None if the claim cannot be tested
    verdict: Verdict
    reason_code: ReasonCode


def decide_attributions(
    full: Evidence,
    trimmed: Evidence,
    comparability: Comparability | None,
    abstention_reasons: list[ReasonCode | None],
    candidates: Integers,
    closed: bool,
) -> Decisions:
    """Decide on each text. Authors whose indices are not in `candidates` are reference authors."""
    author_count = full.scores.shape[1]
    min_ratio = compute_min_attribution_ratio(author_count)
    min_probability = float(
        np.interp(author_count, _LARGE_STORE_RANGE, (MIN_TOP_PROBABILITY, LARGE_STORE_PROBABILITY))
    )
    posterior = _apply_bayes_rule(full, candidates, closed, min_probability, min_ratio)
    ranking, probabilities, codes, is_rejected = posterior
    rows = np.flatnonzero(abs(trimmed.scores - full.scores).max(axis=1) > _TIE_BREAK)
    if len(rows):
        evidence = Evidence(trimmed.scores[rows], trimmed.log_ratios[rows])
        trimmed_posterior = _apply_bayes_rule(
            evidence, candidates, closed, MIN_TRIMMED_PROBABILITY, np.sqrt(min_ratio)
        )
        probabilities[rows], codes[rows] = _check_against_trimmed(
            _Posterior._make(array[rows] for array in posterior), trimmed_posterior
        )
        is_rejected[rows] &= trimmed_posterior.is_rejected
    codes[is_rejected] = ReasonCode.NO_MATCH
    if comparability is not None:
        # No verdict is given for or against an author who is known in another spelling.
        has_other_spelling = np.take_along_axis(
            mark_other_spellings(comparability), ranking, axis=1
        )
        is_unfair = (codes == ReasonCode.NO_MATCH) & has_other_spelling.any(axis=1)
        is_unfair |= (codes == ReasonCode.MATCH) & has_other_spelling[:, 0]
        codes[is_unfair] = ReasonCode.EDITION_MISMATCH

    reason_codes = [
        reason or ReasonCode(code) for reason, code in zip(abstention_reasons, codes, strict=True)
    ]
    for row, code in enumerate(reason_codes):
        if code in _MAX_PROBABILITIES:
            uniform = np.full(len(candidates), 1 / len(candidates))
            probabilities[row] = _cap_top_probability(
                probabilities[row], uniform, _MAX_PROBABILITIES[code]
            )
    return Decisions(
        ranking=ranking,
        probabilities=probabilities,
        verdicts=[_VERDICTS.get(code, Verdict.UNCERTAIN) for code in reason_codes],
        reason_codes=reason_codes,
    )


def decide_claims(
    full: Evidence,
    trimmed: Evidence,
    comparability: Comparability | None,
    abstention_reason: ReasonCode | None,
    row: int,
    claimed_authors: Sequence[int],
) -> list[ClaimDecision]:
    """Decide on the claim that each of `claimed_authors` wrote text `row`."""
    if abstention_reason or comparability is None or full.scores.shape[1] <= MIN_COHORT_SIZE:
        code = abstention_reason or ReasonCode.NO_RIVALS
        return [ClaimDecision(None, Verdict.INCONCLUSIVE, code)] * len(claimed_authors)
    authors = np.array(claimed_authors)
    full_log10_lrs, trimmed_log10_lrs = (
        bound_log10_lrs(compute_claim_log10_lrs(evidence.log_ratios[[row] * len(authors)], authors))
        for evidence in (full, trimmed)
    )
    has_other_spelling = mark_other_spellings(comparability)[row, authors]
    decisions = []
    for index, full_log10_lr in enumerate(full_log10_lrs.tolist()):
        # The median is the ratio that is nearer to 1, or 1 if the two disagree.
        log10_lr = sorted([full_log10_lr, float(trimmed_log10_lrs[index]), 0.0])[1]
        decision = ClaimDecision(log10_lr, *decide_claim(log10_lr))
        if has_other_spelling[index]:
            decision = ClaimDecision(None, Verdict.INCONCLUSIVE, ReasonCode.EDITION_MISMATCH)
        elif log10_lr < MIN_LOG10_LR <= full_log10_lr:
            decision = decision._replace(reason_code=ReasonCode.SINGLE_FEATURE)
        decisions.append(decision)
    return decisions


def compute_shortlist_lengths(probabilities: Floats) -> Integers:
    """Return how many leading `probabilities` of each row reach SHORTLIST_PROBABILITY."""
    return np.asarray((probabilities.cumsum(axis=1) < SHORTLIST_PROBABILITY).sum(axis=1) + 1)


def _apply_bayes_rule(
    evidence: Evidence, candidates: Integers, closed: bool, min_probability: float, min_ratio: float
) -> _Posterior:
    """Apply Bayes' rule to one version of the texts."""
    scores, log_ratios = evidence
    ranking = candidates[np.argsort(-scores[:, candidates], axis=1, kind="stable")]
    ranked_log_ratios = np.minimum.accumulate(
        np.take_along_axis(log_ratios, ranking, axis=1), axis=1
    )
    probabilities = _normalize_log_ratios(ranked_log_ratios)
    is_confident = probabilities[:, 0] >= min_probability
    if closed:
        codes = np.where(is_confident, ReasonCode.MATCH, ReasonCode.CLOSE)
        return _Posterior(ranking, probabilities, codes.astype(object), np.zeros(len(codes), bool))

    # An attribution weighs all the store's authors alike, so that no list of candidates eases it.
    top_ratios = np.exp(ranked_log_ratios[:, 0])
    total_ratios = np.minimum(np.exp(log_ratios), top_ratios[:, None]).sum(axis=1)
    is_attributed = (top_ratios >= min_probability * total_ratios) & (top_ratios >= min_ratio)
    alternatives = compute_alternative_likelihoods(np.delete(log_ratios, candidates, axis=1))
    # Reference authors who are unlike the text must not make it harder to reject the candidates.
    in_set_odds = np.exp(ranked_log_ratios).mean(axis=1) / np.maximum(alternatives, 1)
    is_reference_closer = scores.max(axis=1) > scores[:, candidates].max(axis=1)
    conditions = {  # the first true condition applies
        ReasonCode.MATCH: is_attributed & ~is_reference_closer,
        ReasonCode.REFERENCE: is_reference_closer,
        ReasonCode.CLOSE: ~is_confident,
    }
    codes = np.select(list(conditions.values()), list(conditions), ReasonCode.WEAK)
    is_rejected = (in_set_odds <= 1 / MIN_REJECTION_ODDS) & (codes != ReasonCode.MATCH)
    return _Posterior(ranking, probabilities, codes.astype(object), is_rejected)


def _check_against_trimmed(full: _Posterior, trimmed: _Posterior) -> tuple[Floats, Array]:
    """Return the probabilities and the codes of `full` that hold for the `trimmed` texts."""
    ranking, probabilities, codes, _ = full
    trimmed_ranking, trimmed_probabilities, trimmed_codes, _ = trimmed
    is_same_author = trimmed_ranking[:, 0] == ranking[:, 0]
    is_probable = is_same_author & (trimmed_probabilities[:, 0] >= MIN_TRIMMED_PROBABILITY)
    is_high = probabilities[:, 0] >= np.where(
        is_same_author, MIN_TOP_PROBABILITY, CAPPED_PROBABILITY
    )
    is_inflated = is_high & ~is_probable
    # A candidate who is ranked above a likelier one gets that one's probability.
    weights = np.empty((len(ranking), ranking.max() + 1))
    np.put_along_axis(weights, trimmed_ranking, trimmed_probabilities, axis=1)
    ascending = np.maximum.accumulate(np.take_along_axis(weights, ranking[:, ::-1], axis=1), axis=1)
    targets = _normalize_log_ratios(np.log(ascending[:, ::-1] + 1e-300))
    for row in np.flatnonzero(is_inflated):
        cap = MAX_UNCONFIRMED_PROBABILITY if is_same_author[row] else CAPPED_PROBABILITY
        probabilities[row] = _cap_top_probability(probabilities[row], targets[row], cap)

    is_unconfirmed = is_inflated & (codes != ReasonCode.REFERENCE)
    is_unconfirmed |= (codes == ReasonCode.MATCH) & (trimmed_codes != codes)
    return probabilities, np.where(is_unconfirmed, ReasonCode.SINGLE_FEATURE, codes)


def _normalize_log_ratios(ranked_log_ratios: Floats) -> Floats:
    """Return the strictly descending probabilities of descending log ratios."""
    weights = np.exp(ranked_log_ratios - _TIE_BREAK * np.arange(ranked_log_ratios.shape[1]))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _cap_top_probability(probabilities: Floats, target: Floats, max_probability: float) -> Floats:
    """Move `probabilities` toward `target`, but only until the first is `max_probability`."""
    excess = max(probabilities[0] - target[0], 1e-12)
    weight = np.clip((max_probability - target[0]) / excess, _TIE_BREAK, 1)
    return np.asarray(target + weight * (probabilities - target))
