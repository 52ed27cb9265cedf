"""The inputs and the evidence section that the reports on texts and on a claim share."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ngramdb.attribution.evidence_kinds import COMMON_WORD_COUNT
from ngramdb.attribution.explanation import (
    MIN_MARGIN_SHARE,
    Explanation,
    explain_attribution,
    find_unexplainable_cause,
    is_too_long_to_explain,
)
from ngramdb.attribution.fitted import (
    AttributionOutcome,
    ErrorHandler,
    Fitted,
    filter_valid_documents,
    get_label,
    group_documents,
)
from ngramdb.document import Document
from ngramdb.errors import NgramdbError, OptionError
from ngramdb.models.recipe import Recipe
from ngramdb.models.registry import DEFAULT_METHOD
from ngramdb.report.bars import Bar, make_bar_chart
from ngramdb.report.chart import Chart
from ngramdb.report.coloring import build_passages
from ngramdb.report.labels import format_number
from ngramdb.report.style import BLUE, LIGHT_GRAY, ORANGE, TEXT_COLOR

MAX_SECTIONS = 20  # results that are shown with their evidence
MAX_TABLE_ROWS = 5000
_MASKED_RECIPE = Recipe("masked")
_PHRASE_LIMIT = 6  # for each author


class QuestionedTexts:
    """A report's valid questioned texts, and the error messages of the others.

    `groups` holds the documents behind each result, in the order of the results.
    """

    def __init__(
        self, documents: Sequence[Document], together: bool, on_error: ErrorHandler
    ) -> None:
        self.together = together
        self._on_error = on_error
        self.failures: list[str] = []
        self.documents = filter_valid_documents(_assign_labels(documents), self.record_failure)
        self.groups = group_documents(self.documents, together)

    @property
    def needs_details(self) -> bool:
        """Whether to keep score details. A group that is too long to explain needs none."""
        return not (self.together and is_too_long_to_explain(self.documents))

    def record_failure(self, error: NgramdbError) -> None:
        self.failures.append(str(error))
        self._on_error(error)


def fit_masked_check(fitted: Fitted) -> tuple[Fitted | None, str]:
    """Return the `masked` fit that cross-checks the default method, or None and why it is skipped.

    The cause is empty if the check does not apply to `fitted`.
    """
    if fitted.recipe.method != DEFAULT_METHOD or len(fitted.authors) == 1:
        return None, ""
    try:
        return Fitted(fitted.training_set, _MASKED_RECIPE), ""
    except OptionError:
        return None, "there are too many candidates for it"


def build_evidence_section(
    fitted: Fitted, documents: Sequence[Document], outcome: AttributionOutcome | None
) -> dict[str, Any]:
    """Return the variables of the template macros `render_summary` and `render_evidence`.

    `outcome` is that of `documents` under `fitted`. It may be None if they are too long to explain.
    """
    if outcome and not outcome.attribution:
        cause = fitted.model.unscorable_message
    else:
        cause = find_unexplainable_cause(fitted, documents)
    section: dict[str, Any] = {
        "character_count": sum(len(document.text) for document in documents),
        "text_digests": [(document.source, _hash_text(document.text)) for document in documents],
        "skip_cause": cause,
    }
    if cause:
        return section
    assert outcome and outcome.attribution and outcome.details
    explanation, scored_text, token_contributions = explain_attribution(
        fitted, documents, outcome.attribution, outcome.details, limit=_PHRASE_LIMIT
    )
    return {
        **section,
        **_summarize_kinds(explanation, is_topic_blind=fitted.recipe == _MASKED_RECIPE),
        "explanation": explanation,
        "common_word_count": COMMON_WORD_COUNT,
        "kinds_chart": _make_kinds_chart(explanation),
        "passages": build_passages(token_contributions, scored_text, fitted.training_set.normalize),
    }


def _assign_labels(documents: Sequence[Document]) -> list[Document]:
    """Return `documents` with unique labels, so that a reader can tell their sections apart."""
    labeled_documents: dict[str, Document] = {}
    for position, document in enumerate(documents, start=1):
        label = get_label(document) or f"Text {position}"
        while label in labeled_documents:
            label += f" ({position})"
        labeled_documents[label] = replace(document, source=label)
    return list(labeled_documents.values())


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _summarize_kinds(explanation: Explanation, is_topic_blind: bool) -> dict[str, int | bool]:
    """Return which kinds of evidence support the author with the higher score."""
    sign = 1 if explanation.lead >= 0 else -1
    wording = sign * explanation.wording
    grammar = sign * explanation.grammar
    threshold = MIN_MARGIN_SHARE * abs(explanation.lead)
    grammar_sign = 1 if grammar > 0 else -1
    return {
        "grammar_sign": grammar_sign if abs(grammar) > threshold else 0,
        "may_be_topic": wording > threshold and not is_topic_blind,
        "is_typography_dominant": sign * explanation.typography > max(wording + grammar, 0),
    }


def _make_kinds_chart(explanation: Explanation) -> Chart:
    terms = {
        "Wording": explanation.wording,
        "Grammar": explanation.grammar,
        "Typography": explanation.typography,
    }
    if explanation.absent:
        terms["Features that the text lacks"] = explanation.absent
    rows = [(label, value, BLUE if value > 0 else ORANGE) for label, value in terms.items()]
    if round(explanation.baseline, 4):
        rows.append(("Baseline", explanation.baseline, LIGHT_GRAY))
    bars = [
        Bar(label=label, value=value, caption=format_number(value, signed=True), color=color)
        for label, value, color in rows
    ]
    margin = explanation.lead
    bars.append(
        Bar(label="Lead, their sum", value=margin, caption=format_number(margin), color=TEXT_COLOR)
    )
    return make_bar_chart("What the lead is made of", [], bars)
