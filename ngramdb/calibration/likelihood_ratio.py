"""The priors on who else may have written a text, and the likelihood ratio of a claim."""

import numpy as np

from ngramdb.arrays import Floats, Integers
from ngramdb.results import MAX_LOG10_LR, MIN_LOG10_LR, ReasonCode, Verdict

# An attribution needs these odds against an unknown author, who is beforehand as likely as all the
# store's authors and this many more together. Both were tuned on the tables of scripts/benchmarks/,
# so that 97% of outsiders' texts stay unattributed.
MIN_ATTRIBUTION_ODDS = 1.65
EXTRA_UNKNOWN_AUTHORS = 10
# The prior of an unknown author under the alternative hypothesis. The store's other authors share
# the remainder.
UNKNOWN_AUTHOR_PRIOR = 0.8
# A claim names someone who already seems likely, so the alternative is often a colleague with the
# same subject. Such a writer has this prior, and half of the claimed author's log ratio. It was
# tuned so that under a fifth of the journalists' colleagues are supported.
COLLEAGUE_PRIOR = 0.5
# A writer who disguises their style leaves no trace of it, and the training data has no such texts.
# Most of them are at least as far from the cohort as a typical stranger is. There they get this
# probability, which is enough to keep a ratio above the tenth that `against` needs.
DISGUISE_PROBABILITY = 0.12
_DISGUISE_ISOLATION_RANGE = (0.92, 1.0)


def apply_disguise_prior(log_ratios: Floats, text_isolations: Floats) -> Floats:
    """Mix `log_ratios`, of shape (n_texts, n_authors), with those of a text that shows nothing."""
    isolations = text_isolations[:, None]
    weights = np.interp(isolations, _DISGUISE_ISOLATION_RANGE, (0, DISGUISE_PROBABILITY))
    # Digits past the ninth depend on the batch size.
    return np.asarray(np.log((1 - weights) * np.exp(log_ratios) + weights).round(9))


def compute_min_attribution_ratio(author_count: int) -> float:
    """Return the ratio against an unknown author that an attribution needs."""
    return MIN_ATTRIBUTION_ODDS * (author_count + EXTRA_UNKNOWN_AUTHORS)


def compute_alternative_likelihoods(other_log_ratios: Floats) -> Floats:
    """Return each text's likelihood if an unknown person or one of the other authors wrote it.

    `other_log_ratios`, of shape (n_texts, n_others), holds natural-log ratios against an unknown
    author. The result, of shape (n_texts,), is also relative to an unknown author.
    """
    if not other_log_ratios.size:
        return np.ones(len(other_log_ratios))
    mean_ratios = np.exp(other_log_ratios).mean(axis=1)
    likelihoods: Floats = UNKNOWN_AUTHOR_PRIOR + (1 - UNKNOWN_AUTHOR_PRIOR) * mean_ratios
    return likelihoods


def compute_claim_log10_lrs(log_ratios: Floats, claimed_authors: Integers) -> Floats:
    """Return each text's raw log₁₀ likelihood ratio of its claimed author against anyone else.

    `log_ratios` has shape (n_texts, n_authors), and `claimed_authors` holds a column for each row.
    """
    is_claimed = np.arange(log_ratios.shape[1]) == claimed_authors[:, None]
    other_log_ratios = log_ratios[~is_claimed].reshape(len(claimed_authors), -1)
    alternative_likelihoods = compute_alternative_likelihoods(other_log_ratios)
    ratios = np.exp(log_ratios[is_claimed])
    colleague_likelihoods = np.maximum(np.sqrt(ratios), alternative_likelihoods)
    alternative_likelihoods += COLLEAGUE_PRIOR * (colleague_likelihoods - alternative_likelihoods)
    log10_lrs: Floats = np.log10(ratios / alternative_likelihoods)
    return log10_lrs


def bound_log10_lrs(log10_lrs: Floats) -> Floats:
    """Return `log10_lrs` clipped to ±MAX_LOG10_LR, the range that the calibration data supports."""
    bounded_log10_lrs: Floats = np.clip(log10_lrs, -MAX_LOG10_LR, MAX_LOG10_LR)
    return bounded_log10_lrs


def decide_claim(log10_lr: float) -> tuple[Verdict, ReasonCode]:
    """Return the verdict and the reason code of a claim whose reported ratio is `log10_lr`."""
    if abs(log10_lr) < MIN_LOG10_LR:
        return Verdict.INCONCLUSIVE, ReasonCode.WEAK
    if log10_lr > 0:
        return Verdict.SUPPORTS, ReasonCode.MATCH
    return Verdict.AGAINST, ReasonCode.NO_MATCH


def format_likelihood_ratio(log10_lr: float, *, qualifier: str = "") -> str:
    """Return the magnitude of `log10_lr` in words, such as "32 times likelier".

    A ratio at the bound is preceded by "at least", and any other by `qualifier`, such as "about".
    """
    prefix = "at least" if abs(log10_lr) == MAX_LOG10_LR else qualifier
    return f"{prefix} {10 ** abs(log10_lr):.0f} times likelier".lstrip()
