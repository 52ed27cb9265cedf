"""The template variables of the report on questioned texts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from ngramdb.attribution.batch_summary import BatchSummary
from ngramdb.attribution.fitted import AttributionOutcome, Fitted
from ngramdb.attribution.rolling import attribute_windows
from ngramdb.document import Document
from ngramdb.errors import InputError
from ngramdb.progress import track_progress
from ngramdb.report.bars import Bar, make_bar_chart, make_candidates_chart
from ngramdb.report.chart import Chart
from ngramdb.report.sections import (
    MAX_SECTIONS,
    MAX_TABLE_ROWS,
    QuestionedTexts,
    build_evidence_section,
    fit_masked_check,
)
from ngramdb.report.timelines import make_rolling_chart
from ngramdb.results import Attribution, ReasonCode
from ngramdb.text.sampling import WINDOW_LENGTH

_MAX_BARS = 20
_TARGET_WINDOW_COUNT = 120  # a longer text gets longer windows, to stay near this


class _SectionInput(NamedTuple):
    documents: Sequence[Document]
    outcome: AttributionOutcome


def build_texts_context(
    fitted: Fitted, questioned: QuestionedTexts, closed: bool
) -> dict[str, Any]:
    """Return the variables of texts.html. Only the first results are kept, to bound memory."""
    summary = BatchSummary()
    results: list[Attribution] = []
    section_inputs: list[_SectionInput] = []
    outcomes = fitted.attribute_aligned(
        questioned.documents,
        closed=closed,
        together=questioned.together,
        keep_details=questioned.needs_details,
    )
    for documents, outcome in zip(questioned.groups, outcomes, strict=True):
        if outcome.error:
            questioned.record_failure(outcome.error)
        elif result := outcome.attribution:
            summary.add_result(result)
            if len(results) < MAX_TABLE_ROWS:
                results.append(result)
            if len(section_inputs) < MAX_SECTIONS:
                section_inputs.append(_SectionInput(documents=documents, outcome=outcome))
    if not results:
        raise InputError("there is no text to report on")

    masked_results, skip_cause = _run_masked_check(
        fitted, section_inputs, closed, questioned.together
    )
    rows = zip(section_inputs, results[:MAX_SECTIONS], masked_results, strict=True)
    sections = [
        {
            **build_evidence_section(fitted, documents, outcome),
            "result": result,
            "masked_result": masked_result,
            "candidates_chart": make_candidates_chart(result, len(fitted.training_set.candidates)),
            "rolling_chart": _make_window_chart(fitted, documents, result, closed),
        }
        for (documents, outcome), result, masked_result in track_progress(
            rows, "Explaining", len(section_inputs)
        )
    ]
    has_author_chart = bool(summary.author_counts) and len(results) > MAX_SECTIONS
    return {
        "results": results,
        "result_count": summary.verdict_counts.total(),
        "verdict_counts": summary.verdict_counts,
        "batch_warning": summary.describe_dominant_author(),
        "author_chart": _make_author_chart(summary.author_counts) if has_author_chart else None,
        "failures": questioned.failures,
        "sections": sections,
        "closed": closed,
        "masked_skip_cause": skip_cause,
    }


def _run_masked_check(
    fitted: Fitted, section_inputs: Sequence[_SectionInput], closed: bool, together: bool
) -> tuple[list[Attribution | None], str]:
    """Return the result of `masked`, or None, for each section, and why the check was skipped."""
    masked, skip_cause = fit_masked_check(fitted)
    if masked is None:
        return [None] * len(section_inputs), skip_cause
    documents = [document for section in section_inputs for document in section.documents]
    outcomes = masked.attribute_aligned(documents, closed=closed, together=together)
    return [outcome.attribution for outcome in outcomes], skip_cause


def _make_window_chart(
    fitted: Fitted, documents: Sequence[Document], result: Attribution, closed: bool
) -> Chart | None:
    """Return the chart of a single text's windows, if the text is long or has mixed authorship."""
    if len(documents) > 1:
        return None
    [document] = documents
    length = len(document.text)
    if length < 2 * WINDOW_LENGTH and result.reason_code != ReasonCode.MIXED:
        return None
    scaled_window = 2 * length // _TARGET_WINDOW_COUNT // 1000 * 1000
    window = max(min(WINDOW_LENGTH, length // 2), scaled_window)
    try:
        windows = attribute_windows(fitted, document, window, step=None, closed=closed)
    except InputError:  # the whole text has some of the method's features, but no window does
        return None
    return make_rolling_chart(windows, [candidate.author for candidate in result.candidates[:2]])


def _make_author_chart(author_counts: Counter[str]) -> Chart:
    notes = []
    if len(author_counts) > _MAX_BARS:
        notes.append(f"These are the first {_MAX_BARS} of {len(author_counts):,} authors.")
    top_counts = author_counts.most_common(_MAX_BARS)
    bars = [Bar(label=author, value=count, caption=f"{count:,}") for author, count in top_counts]
    return make_bar_chart("Texts attributed to each author", notes, bars)
