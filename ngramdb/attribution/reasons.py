"""The `reason` of a result: what was observed, and what would help."""

from collections.abc import Sequence

import numpy as np

from ngramdb.arrays import Integers
from ngramdb.attribution.checks import has_failed_check
from ngramdb.attribution.decision import ClaimDecision, Decisions
from ngramdb.attribution.diagnostics import MAX_TEXT_ISOLATION, mark_other_spellings
from ngramdb.attribution.pipeline import ScoredBatch
from ngramdb.calibration.likelihood_ratio import format_likelihood_ratio
from ngramdb.document import DocumentRecord
from ngramdb.models.base import Model
from ngramdb.models.comparability.checks import Comparability
from ngramdb.models.comparability.spelling import MIN_SPELLING_DIFFERENCE, format_examples
from ngramdb.results import ReasonCode
from ngramdb.text.orthography import (
    OrthographyProfile,
    find_spelling_difference,
)
from ngramdb.text.sampling import sample_text_evenly
from ngramdb.text.unicode import detect_script
from ngramdb.wording import join_names

# An orthography profile is built from a sample of about this size.
_SAMPLE_DOCUMENT_COUNT = 8
_SAMPLE_CHARACTER_COUNT = 20_000
_SCRIPT_SAMPLE_CHARACTER_COUNT = 400
_MAX_LISTED_AUTHORS = 5  # of a shortlist
_MAX_QUOTED_LENGTH = 100
# Below either similarity, a reason looks for an example of a difference in surface forms.
_MIN_TYPOGRAPHY_SIMILARITY = 0.9
_MIN_AUTHOR_SIMILARITY = 0.6
_MAX_COMPARED_AUTHORS = 3
# With more candidates, comparing the surface forms of every result would slow a batch by 10%.
_MAX_CANDIDATES_ALWAYS_COMPARED = 20

_MORE_TEXT_ADVICE = (
    "More text by the same writer as this one, or more known text of the same kind, would help."
)
_DECISION_TEMPLATES = {
    ReasonCode.MATCH: "The style is clearly closer to {closest} than to any other author, and too"
    " close for an unknown one to be likely.",
    ReasonCode.NO_MATCH: "The style is unlike every candidate's, so the author is probably someone"
    " else.",
    ReasonCode.REFERENCE: "{closest} is the closest candidate, and is neither named nor cleared. "
    + _MORE_TEXT_ADVICE,
    ReasonCode.WEAK: "{closest} is clearly the closest candidate, but an unknown author cannot be"
    " ruled out. Reference authors who write the same kind of text on the same subject would help.",
}
_CLOSED_MATCH_TEMPLATE = (
    "The style is clearly closer to {closest} than to any other candidate, and the author is taken"
    " to be one of them."
)
_ISOLATED_TEXT_MESSAGE = (
    "The text is unlike the other authors' in genre, period or register, so being closest to one"
    " says little. Add reference authors who write the same kind of text as this one, and give the"
    " candidates such texts too."
)
_ISOLATED_AUTHOR_TEMPLATE = (
    "Both the text and the known texts of {closest} are unlike the other authors' in genre, period"
    " or register, so anyone's text of this kind could be as close. Add reference authors who"
    " write the same kind of text as this one."
)
_EDITION_ADVICE = (
    "An edition is not a style. Use texts in one spelling for every author, or add reference"
    " authors in the text's spelling."
)
_ABSTENTION_MESSAGES = {
    ReasonCode.NO_WORDS: "The text has no words.",
    ReasonCode.MIXED: "Part of the text speaks for one known author and part for someone else, so"
    " it may have several. Find the parts with rolling or changes, and judge each alone.",
    ReasonCode.NO_RIVALS: "There are too few other authors in the text's language to compare with."
    " Add reference authors of the same kind of text; ten or more work best.",
    ReasonCode.COPY: "Most of the text is wording that the known texts have too, such as a greeting"
    " or a footer. That is not a style, so more of the writer's own words are needed.",
    ReasonCode.OTHER_LANGUAGE: "The text has so little in common with the known texts that it seems"
    " to be in another language, or not to be prose like theirs. Add known texts like it.",
    ReasonCode.UNCALIBRATED: "This method is not calibrated, so it only ranks the candidates.",
}


def describe_copy(source: DocumentRecord) -> str:
    """Return the reason for a text that copies the known document `source`."""
    return (
        f"The text largely copies '{source.name}' by {source.author}. A quotation is not a style."
    )


def _describe_attribution(
    code: ReasonCode, shortlist: Sequence[str], top_author: str, closed: bool
) -> str:
    """Return the reason for the decision `code`.

    `top_author` has the highest score of all authors.
    """
    closest = shortlist[0]
    if code == ReasonCode.CLOSE:
        if len(shortlist) > _MAX_LISTED_AUTHORS:
            finding = f"{closest} is the closest, but {len(shortlist):,} remain possible."
        else:
            finding = f"If a candidate wrote it, it is probably {join_names(shortlist, 'or')}."
        return f"{finding} {_MORE_TEXT_ADVICE}"
    if closed and code == ReasonCode.MATCH:
        return _CLOSED_MATCH_TEMPLATE.format(closest=closest)
    reason = _DECISION_TEMPLATES[code].format(closest=closest)
    if top_author != closest and not closed:
        return f"The reference author {top_author} is closer than any candidate. {reason}"
    return reason


def _describe_claim(code: ReasonCode, author: str, log10_lr: float) -> str:
    """Return the reason for the decision `code` on the claim that `author` wrote a text."""
    if code == ReasonCode.WEAK:
        return (
            f"The style says too little for or against {author}. More text on either side would"
            " help, and so would reference authors of the same kind of text and subject."
        )
    finding = f"A style like this is {format_likelihood_ratio(log10_lr, qualifier='about')}"
    if code == ReasonCode.MATCH:
        return f"{finding} if {author} wrote the text than if someone else did."
    return f"{finding} if someone else wrote the text than if {author} did."


class ReasonFormatter:
    """Writes the reasons that depend on a fit, and caches its authors' orthography profiles."""

    def __init__(self, model: Model, uses_references: bool) -> None:
        self._model = model
        self._training_set = model.training_set
        self._uses_references = uses_references
        self._profiles: dict[str, OrthographyProfile] = {}

    def describe_attribution(
        self, batch: ScoredBatch, row: int, decisions: Decisions, shortlist: list[str], closed: bool
    ) -> str:
        """Return the reason for the decision on text `row` of `batch`."""
        code = decisions.reason_codes[row]
        ranking = decisions.ranking[row]
        if has_failed_check(code):
            return self._describe_failed_check(code, batch, row, ranking)
        top_author = self._training_set.authors[batch.scores[row].argmax()]
        reason = _describe_attribution(code, shortlist, top_author, closed)
        if code != ReasonCode.MATCH:
            reason += self._describe_surface_forms(
                batch, row, _select_compared(batch, row, ranking)
            )
        return reason

    def describe_claim(
        self, batch: ScoredBatch, row: int, decision: ClaimDecision, author: int
    ) -> str:
        """Return the reason for the `decision` on the claim that `author` wrote text `row`."""
        log10_lr, _, code = decision
        if has_failed_check(code):
            return self._describe_failed_check(code, batch, row, np.array([author]))
        assert log10_lr is not None
        reason = _describe_claim(code, self._training_set.authors[author], log10_lr)
        if code != ReasonCode.MATCH:
            reason += self._describe_surface_forms(batch, row, [author])
        return reason

    def _describe_failed_check(
        self, code: ReasonCode, batch: ScoredBatch, row: int, ranking: Integers
    ) -> str:
        """Return what the check `code` saw in text `row`."""
        names = self._training_set.authors
        top_author = int(batch.scores[row].argmax())
        comparability = batch.full.comparability
        match code:
            case ReasonCode.COPY if source := batch.sources[row]:
                return describe_copy(source)
            case ReasonCode.SINGLE_FEATURE:
                return _describe_single_feature(batch, row, int(ranking[0]))
            case ReasonCode.COHORT_MISMATCH if comparability is not None:
                if comparability.text_isolations[row] >= MAX_TEXT_ISOLATION:
                    return _ISOLATED_TEXT_MESSAGE
                return _ISOLATED_AUTHOR_TEMPLATE.format(closest=names[top_author])
            case ReasonCode.EDITION_MISMATCH if comparability is not None:
                is_abstention = batch.abstention_reasons[row] is not None
                return self._describe_edition(
                    comparability, row, None if is_abstention else ranking
                )
            case ReasonCode.UNCALIBRATED:
                script_note = self.describe_script_mismatch(batch.texts[row], names[top_author])
                return f"{self._model.caveat or _ABSTENTION_MESSAGES[code]} {script_note}".strip()
            case ReasonCode.OTHER_LANGUAGE:
                script_note = self.describe_script_mismatch(batch.texts[row], names[top_author])
                return script_note or _ABSTENTION_MESSAGES[code]
            case ReasonCode.NO_RIVALS if not self._uses_references:
                return "This method ranks the candidates and ignores references, so it needs two."
        return _ABSTENTION_MESSAGES[code]

    def _describe_edition(
        self, comparability: Comparability, row: int, authors: Integers | None
    ) -> str:
        """Return who is not spelled as text `row` is: one of `authors`, or else nearly all."""
        names = self._training_set.authors
        agreements = comparability.spelling_agreements[row]
        if authors is None:
            matching = int(comparability.top_authors[row])
            is_matching = agreements > agreements[matching] - MIN_SPELLING_DIFFERENCE
            others = np.flatnonzero(~is_matching)
            listed = join_names([names[index] for index in np.flatnonzero(is_matching)])
            finding = f"The text is spelled like the known texts of {listed} alone"
        else:
            matching = int(agreements.argmax())
            others = authors[mark_other_spellings(comparability)[row, authors]][:1]
            finding = f"The text is not spelled like the known texts of {names[others[0]]}"
        spelling = self._model.comparability_checker.spelling
        examples = spelling.list_examples(comparability.variant_rates[row], matching, others)
        return f"{finding}: it has {format_examples(examples)}. {_EDITION_ADVICE}"

    def _describe_surface_forms(self, batch: ScoredBatch, row: int, authors: list[int]) -> str:
        """Return a note on the first of `authors` who is typed or spelled unlike text `row`.

        The note starts with a space, to be appended to a reason. It is empty if none differs.
        """
        if not authors:
            return ""
        text_profile = OrthographyProfile.from_text(batch.texts[row], _SAMPLE_CHARACTER_COUNT)
        for author in dict.fromkeys(self._training_set.authors[index] for index in authors):
            if difference := find_spelling_difference(text_profile, self._get_profile(author)):
                text_form, author_form = difference
                return (
                    f" The editions or spellings differ: the text has ⟨{text_form}⟩ where {author}"
                    f" has ⟨{author_form}⟩. Texts that are typed and spelled alike compare better."
                )
        return ""

    def describe_script_mismatch(self, text: str, author: str) -> str:
        """Return a note if `text` is in another script than the texts of `author`, or else ""."""
        text_script = detect_script(sample_text_evenly(text, _SCRIPT_SAMPLE_CHARACTER_COUNT))
        author_script = self._get_profile(author).script
        if not text_script or not author_script or text_script == author_script:
            return ""
        note = f"The text is in {text_script} script and the known texts are in {author_script}."
        if {text_script, author_script} == {"Latin", "Cyrillic"}:
            note += " If both are Serbian, configure the store to transliterate."
        return note

    def _get_profile(self, author: str) -> OrthographyProfile:
        if author not in self._profiles:
            self._profiles[author] = OrthographyProfile(self._sample_author_text(author))
        return self._profiles[author]

    def _sample_author_text(self, author: str) -> str:
        """Return excerpts of evenly spaced documents by `author`, joined by spaces."""
        documents = self._training_set.by_author[author]
        mean_length = max(sum(document.characters for document in documents) / len(documents), 1)
        target_count = max(_SAMPLE_DOCUMENT_COUNT, int(_SAMPLE_CHARACTER_COUNT / mean_length))
        sample = documents[:: max(len(documents) // target_count, 1)]
        excerpt_length = _SAMPLE_CHARACTER_COUNT // min(len(sample), _SAMPLE_DOCUMENT_COUNT)
        return " ".join(
            sample_text_evenly(self._training_set.get_text(document), excerpt_length)
            for document in sample
        )


def _describe_single_feature(batch: ScoredBatch, row: int, author: int) -> str:
    """Return which passage the result on `author`, the closest or the claimed one, rests on."""
    phrases = batch.phrases[row]
    passages = [*batch.habits[row], *([phrases[author]] if author in phrases else phrases.values())]
    passage = " ".join(max(passages, key=len).split())
    if len(passage) > _MAX_QUOTED_LENGTH:
        passage = f"{passage[:_MAX_QUOTED_LENGTH]}…"
    return (
        f"The evidence rests on ⟨{passage}⟩, which anyone can copy. The rest of the text does not"
        " settle it, so more of the writer's own words would help."
    )


def _select_compared(batch: ScoredBatch, row: int, ranking: Integers) -> list[int]:
    """Return the candidates in `ranking` whose surface forms are compared with text `row`'s.

    Among many candidates, there are any only if the diagnostics suggest a difference.
    """
    closest: list[int] = ranking[:_MAX_COMPARED_AUTHORS].tolist()
    authors = closest if len(ranking) <= _MAX_CANDIDATES_ALWAYS_COMPARED else []
    if diagnostics := batch.full.scores.diagnostics:
        similarities = diagnostics.typography_similarity
        if similarities is not None and similarities[row] < _MIN_TYPOGRAPHY_SIMILARITY:
            authors = closest
        if diagnostics.similarity_to_top_author is not None:
            is_dissimilar = (
                diagnostics.similarity_to_top_author[row, ranking] < _MIN_AUTHOR_SIMILARITY
            )
            return [*authors, *ranking[is_dissimilar][:_MAX_COMPARED_AUTHORS].tolist()]
    return authors
