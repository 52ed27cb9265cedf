"""The probability column of a table of attributions, and its footnotes."""

from collections.abc import Sequence
from typing import Any

from ngramdb.attribution.checks import has_capped_probabilities
from ngramdb.cli.output import print_table

_CAPPED_CELL = "capped"
_CAPPED_FOOTNOTE = f'"{_CAPPED_CELL}" means that a check failed, so the scores give no probability.'
_PROBABILITY_COLUMNS = ("probability", "shortlist")


def print_attribution_table(
    records: Sequence[dict[str, Any]], columns: Sequence[str], candidate_count: int, *, closed: bool
) -> None:
    """Print `columns` of `records`, which hold the fields of attributions or of windows.

    Capped probabilities and their shortlists are not printed. Both columns are omitted if no
    record has a probability, or if `candidate_count` is 1, which makes every probability 1.
    """
    if candidate_count == 1 or all(record["probability"] is None for record in records):
        columns = [column for column in columns if column not in _PROBABILITY_COLUMNS]
    records = [_replace_capped_fields(record) for record in records]
    print_table(columns, [[record[column] for column in columns] for record in records])
    if "probability" not in columns:
        return

    cells = [record["probability"] for record in records]
    footnotes = []
    if not closed and any(isinstance(cell, float) for cell in cells):
        footnotes.append(format_candidate_footnote(has_shortlist="shortlist" in columns))
    if _CAPPED_CELL in cells:
        footnotes.append(_CAPPED_FOOTNOTE)
    if footnotes:
        print("", *footnotes, sep="\n")


def format_candidate_footnote(*, has_shortlist: bool) -> str:
    """Return the footnote that states the condition on which a probability holds."""
    subject = "The probabilities and the shortlist" if has_shortlist else "The probabilities"
    return f"{subject} assume that the author is a candidate."


def _replace_capped_fields(record: dict[str, Any]) -> dict[str, Any]:
    if record["probability"] is not None and has_capped_probabilities(record["reason_code"]):
        return record | {"probability": _CAPPED_CELL, "shortlist": None}
    return record
