"""The template variables of the report on a claim of authorship."""

from collections import Counter
from collections.abc import Sequence
from statistics import mean, median_low
from typing import Any

from ngramdb.attribution.checks import has_failed_check
from ngramdb.attribution.diagnostics import MIN_COHORT_SIZE
from ngramdb.attribution.fitted import Fitted
from ngramdb.attribution.verification import (
    resolve_claims,
    verify_claims,
    verify_claims_with_evidence,
)
from ngramdb.document import Document
from ngramdb.errors import InputError
from ngramdb.evaluation.validation import (
    ClaimTrial,
    ClaimValidation,
    count_verdicts,
    cross_validate_claims,
)
from ngramdb.progress import track_progress
from ngramdb.report.chart import Chart
from ngramdb.report.samples import make_samples_chart
from ngramdb.report.sections import (
    MAX_SECTIONS,
    MAX_TABLE_ROWS,
    QuestionedTexts,
    build_evidence_section,
    fit_masked_check,
)
from ngramdb.results import MAX_LOG10_LR, MIN_LOG10_LR, Verdict, Verification


def build_claim_context(fitted: Fitted, questioned: QuestionedTexts, claim: str) -> dict[str, Any]:
    """Return the variables of claim.html. The author `claim` is the only candidate of `fitted`."""
    together = questioned.together
    author = fitted.training_set.resolve_author(claim)
    claims = resolve_claims(
        fitted.training_set, questioned.documents, author, questioned.record_failure
    )
    if not claims:
        raise InputError("there is no text to report on")

    # Each step releases its fits before the next one builds its own.
    results, sections = _verify_and_explain(fitted, questioned, claims)
    section_results = results[:MAX_SECTIONS]
    section_claims = claims if together else claims[:MAX_SECTIONS]
    masked_results = _run_masked_check(fitted, section_claims, section_results, together)
    validation, skip_cause = _cross_validate(fitted, author, section_claims, together)
    for section, result, masked in zip(sections, section_results, masked_results, strict=True):
        section.update(
            _compare_with_trials(result, validation), result=result, masked_result=masked
        )
    return {
        "author": author,
        "results": results[:MAX_TABLE_ROWS],
        "result_count": len(results),
        "failures": questioned.failures,
        "sections": sections,
        "validation": validation,
        "trial_counts": _count_trial_verdicts(validation, author) if validation else None,
        "validation_skip_cause": skip_cause,
        "min_ratio": round(10**MIN_LOG10_LR),
        "max_ratio": round(10**MAX_LOG10_LR),
    }


def _verify_and_explain(
    fitted: Fitted, questioned: QuestionedTexts, claims: Sequence[Document]
) -> tuple[list[Verification], list[dict[str, Any]]]:
    """Return the results of `claims`, and evidence sections from the scores of the first ones."""
    evidence_limit = MAX_SECTIONS if questioned.needs_details else 0
    outcomes = verify_claims_with_evidence(fitted, claims, questioned.together, evidence_limit)
    rows = list(zip(questioned.groups, outcomes, strict=True))[:MAX_SECTIONS]
    sections = [
        build_evidence_section(evidence.fitted, documents, evidence.outcome)
        if evidence
        else build_evidence_section(fitted, documents, outcome=None)
        for documents, (_, evidence) in track_progress(rows, "Explaining", len(rows))
    ]
    return [outcome.verification for outcome in outcomes], sections


def _run_masked_check(
    fitted: Fitted, claims: Sequence[Document], results: Sequence[Verification], together: bool
) -> Sequence[Verification | None]:
    """Return the result of `masked`, or None, for each of `results`."""
    # If no claim could be tested, there is no finding to cross-check.
    if not all(has_failed_check(result.reason_code) for result in results):
        masked, _ = fit_masked_check(fitted)
        if masked:
            return verify_claims(masked, claims, together)
    return [None] * len(results)


def _cross_validate(
    fitted: Fitted, author: str, claims: Sequence[Document], together: bool
) -> tuple[ClaimValidation | None, str]:
    """Return trials on samples of the same size as `claims`, or None and why there are none."""
    if len(fitted.authors) <= MIN_COHORT_SIZE:
        return None, "the store has too few other authors to test a claim"
    lengths = [len(claim.text) for claim in claims]
    length = round(mean(lengths)) if together else median_low(lengths)
    text_count = len(claims) if together else 1
    try:
        validation = cross_validate_claims(
            fitted.training_set, fitted.recipe, author, length, text_count
        )
    except InputError:
        return None, "no author has documents of two works"
    return validation, ""


def _count_trial_verdicts(
    validation: ClaimValidation, author: str
) -> list[tuple[str, bool, Counter[Verdict]]]:
    """Return each kind of claim: its label, whether it is true, and its count of each verdict."""
    rows = [
        (f"Texts by {author}, claimed for {author}", True, validation.author_trials),
        (f"Other people's texts, claimed for {author}", False, validation.author_trials),
        ("Anyone's texts, claimed for their own author", True, validation.background_trials),
        ("Anyone's texts, claimed for someone else", False, validation.background_trials),
    ]
    return [(label, is_true, count_verdicts(trials, is_true)) for label, is_true, trials in rows]


def _compare_with_trials(
    result: Verification, validation: ClaimValidation | None
) -> dict[str, Any]:
    """Return how the ratio of `result` ranks among those of the true and the false trials."""
    log10_lr = result.log10_lr
    if validation is None or log10_lr is None:
        return {"trials_chart": None}
    true_lrs = _select_log10_lrs(validation.author_trials, is_true=True)
    false_lrs = _select_log10_lrs(validation.author_trials, is_true=False)
    return {
        "trials_chart": _make_trials_chart(result.claimed, true_lrs, false_lrs, log10_lr),
        "true_trial_count": len(true_lrs),
        "true_trials_at_or_below": sum(ratio <= log10_lr for ratio in true_lrs),
        "false_trial_count": len(false_lrs),
        "false_trials_at_or_above": sum(ratio >= log10_lr for ratio in false_lrs),
    }


def _select_log10_lrs(trials: Sequence[ClaimTrial], is_true: bool) -> list[float]:
    """Return the ratios of the tested `trials` whose claim is true or, unless `is_true`, false."""
    return [
        trial.log10_lr
        for trial in trials
        if (trial.author == trial.claimed) == is_true and trial.log10_lr is not None
    ]


def _make_trials_chart(
    author: str, true_lrs: list[float], false_lrs: list[float], log10_lr: float
) -> Chart | None:
    all_series = ((author, true_lrs), ("Other people", false_lrs))
    series = [(label, ratios) for label, ratios in all_series if ratios]
    if not series:
        return None
    notes = [f"Known texts were left out of the store and claimed for {author}, as this one is."]
    axis_label = "log₁₀ of the likelihood ratio"
    return make_samples_chart(
        "Where the text falls", notes, series, log10_lr, axis_label=axis_label
    )
