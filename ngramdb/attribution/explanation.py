"""Explaining why a text is closer to one author than to another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import ceil
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Floats
from ngramdb.attribution.concordance import (
    Concordance,
    Context,
    SearchTerm,
    Transform,
    Usage,
    apply_identity,
    extract_context,
    map_span_to_source,
)
from ngramdb.attribution.contributions import ScoredText
from ngramdb.attribution.evidence_kinds import Kind, KindClassifier, find_common_words
from ngramdb.attribution.fitted import Fitted, check_limit
from ngramdb.attribution.phrases import TokenContributions
from ngramdb.attribution.pipeline import ScoreDetails
from ngramdb.document import Document
from ngramdb.errors import InputError, OptionError
from ngramdb.index.dataset import TrainingSet
from ngramdb.models.base import Contributions
from ngramdb.results import Attribution, ReasonCode, Verdict
from ngramdb.text.folding import fold_code_points
from ngramdb.text.normalization import Normalization, clean_author
from ngramdb.text.tokenization import to_code_points
from ngramdb.text.unicode import COMBINING_MARK, SPACE, classify_character
from ngramdb.text.word_shapes import format_shapes, is_plain_shape, replace_words_with_shapes

MAX_EXPLAINED_CHARACTERS = 5_000_000
MIN_MARGIN_SHARE = 0.1  # evidence that is a smaller share of the margin favors neither author
_NEAREST_AUTHOR_COUNT = 20  # the common words are those of this many authors
# Typographic evidence is concentrated in a few patterns, which would displace the words from the
# list. So only one phrase in this many may be a pattern.
_PHRASES_PER_PATTERN = 4
_fold_quotes = Normalization(fold_quotes=True, keep_whitespace=True)


@dataclass(frozen=True)
class Phrase:
    """Some tokens, and their contribution to the margin. A negative one favors the rival.

    `count` is the number of occurrences in the text, and 0 if the evidence is the phrase's absence.
    The two usages are those of `known_as`. That is the phrase or, if the favored author has only
    parts of it, the strongest such part.
    """

    phrase: str
    contribution: float
    favours: str
    kind: Kind
    count: int
    context: Context | None
    known_as: str
    closest_usage: Usage
    rival_usage: Usage


@dataclass(frozen=True)
class Explanation:
    """The margin (`lead`) of the closest candidate's score over a rival's, decomposed in two ways.

    lead = baseline + the phrases' contributions + remainder
         = baseline + wording + grammar + typography + absent

    `lead` is negative if the rival is a reference author with a higher score. `remainder` is the
    evidence that is not listed, and `absent` that of the features which the text lacks. `left_out`
    lists the passages that were not scored, because the known texts contain them too. `habits`
    lists those that recur in one author's texts, and count toward `lead` but not the verdict.
    """

    text: str | None
    closest: str
    rival: str
    verdict: Verdict
    reason: str
    reason_code: ReasonCode
    probability: float | None
    shortlist: list[str]
    lead: float
    baseline: float
    remainder: float
    wording: float
    grammar: float
    typography: float
    absent: float
    left_out: list[str]
    habits: list[str]
    phrases: list[Phrase]


class ExplainedText(NamedTuple):
    """An explanation, with what a report needs to color the text."""

    explanation: Explanation
    scored_text: ScoredText
    token_contributions: TokenContributions


class _PhraseCandidate(NamedTuple):
    """A phrase that may be listed, before its usage is looked up."""

    text: str
    value: float
    kind: Kind
    occurrence_count: int
    context: Context | None
    transform: Transform
    search_terms: dict[SearchTerm, str]  # the phrase and then its parts, with their display forms


def explain_documents(
    fitted: Fitted, documents: Sequence[Document], closed: bool, against: str | None, limit: int
) -> Explanation:
    """Attribute `documents` together, and explain the result with `limit` phrases on each side."""
    check_limit(limit)
    if cause := find_unexplainable_cause(fitted, documents):
        raise InputError(cause)
    training_set = fitted.training_set
    is_missing = against is not None and clean_author(against) not in training_set.by_author
    if is_missing and not (fitted.recipe.traits.uses_references or training_set.is_full_store):
        raise OptionError(
            f"`against=` is '{against}', who is not a candidate, and this method is fitted to"
            " only the candidates"
        )
    [outcome] = fitted.attribute_aligned(documents, closed=closed, together=True, keep_details=True)
    if outcome.error:
        raise outcome.error
    assert outcome.attribution and outcome.details
    return explain_attribution(
        fitted, documents, outcome.attribution, outcome.details, against=against, limit=limit
    ).explanation


def find_unexplainable_cause(fitted: Fitted, documents: Sequence[Document]) -> str:
    """Return why a result on `documents` cannot be explained, or "" if it can."""
    if len(fitted.authors) < 2:
        return "there is only one candidate and no reference, so there is nothing to compare with"
    if is_too_long_to_explain(documents):
        return f"over {MAX_EXPLAINED_CHARACTERS:,} characters are too many to explain"
    is_blank = all(
        classify_character(character) in (SPACE, COMBINING_MARK)
        for document in documents
        for character in fitted.training_set.normalize(document.text)
    )
    return "the text has no words or punctuation under the store's settings" if is_blank else ""


def is_too_long_to_explain(documents: Sequence[Document]) -> bool:
    return sum(len(document.text) for document in documents) > MAX_EXPLAINED_CHARACTERS


def explain_attribution(
    fitted: Fitted,
    documents: Sequence[Document],
    attribution: Attribution,
    details: ScoreDetails,
    *,
    against: str | None = None,
    limit: int,
) -> ExplainedText:
    """Explain the `attribution` of `documents` from its `details`, without scoring them again.

    The rival is `against` or, if that is None, the runner-up.
    """
    training_set = fitted.training_set
    closest = attribution.closest
    nearest_authors = _find_nearest_authors(training_set, details.scores)
    rival = _select_runner_up(training_set, nearest_authors, closest, against)
    closest_index = training_set.authors.index(closest)
    runner_up_index = training_set.authors.index(rival)
    margin = float(details.scores[closest_index] - details.scores[runner_up_index])

    scored_text = ScoredText(fitted.model, documents, details)
    lexical, typographic = scored_text.compute_contributions(closest_index, runner_up_index)
    token_contributions = TokenContributions(scored_text.masked_text, lexical)
    classifier = KindClassifier(
        find_common_words(training_set, nearest_authors), is_folded=bool(len(typographic.values))
    )
    totals = _sum_by_kind(token_contributions, classifier)
    typographic_total = float(typographic.values.sum())
    absent_total = float(sum(lexical.absent_features.values()))

    candidates = _select_phrases(
        list(_iter_lexical_phrases(scored_text, token_contributions, classifier, limit)),
        list(_iter_typographic_patterns(scored_text, typographic, limit)),
        typographic_total=typographic_total,
        margin=margin,
        limit=limit,
    )
    get_concordance = cache(partial(Concordance, training_set))
    phrases = [
        _build_phrase(candidate, closest, rival, get_concordance) for candidate in candidates
    ]
    total = float(lexical.values.sum()) + typographic_total + absent_total
    masked_spans = scored_text.find_masked_spans()
    explanation = Explanation(
        text=attribution.text,
        closest=closest,
        rival=rival,
        verdict=attribution.verdict,
        reason=attribution.reason,
        reason_code=attribution.reason_code,
        probability=attribution.probability,
        shortlist=attribution.shortlist,
        lead=margin,
        baseline=lexical.baseline,
        remainder=total - sum(phrase.contribution for phrase in phrases),
        wording=totals[Kind.WORDING],
        grammar=totals[Kind.GRAMMAR],
        typography=totals[Kind.TYPOGRAPHY] + typographic_total,
        absent=absent_total,
        left_out=[scored_text.normalized_text[start:end] for start, end in masked_spans],
        habits=details.habits,
        phrases=phrases,
    )
    return ExplainedText(
        explanation=explanation, scored_text=scored_text, token_contributions=token_contributions
    )


def _find_nearest_authors(training_set: TrainingSet, scores: Floats) -> list[str]:
    """Return the candidates with the highest `scores`, and references too if there is only one."""
    indices = training_set.candidates
    if len(indices) < 2:
        indices = np.arange(len(training_set.authors))
    ranking = indices[np.argsort(-scores[indices], kind="stable")]
    return [training_set.authors[index] for index in ranking[:_NEAREST_AUTHOR_COUNT]]


def _select_runner_up(
    training_set: TrainingSet, nearest_authors: Sequence[str], closest: str, against: str | None
) -> str:
    if against is None:
        return next(author for author in nearest_authors if author != closest)
    rival = training_set.resolve_author(against)
    if rival == closest:
        raise OptionError(
            f"{closest} is the closest candidate; `against=` must name another author"
        )
    return rival


def _sum_by_kind(
    contributions: TokenContributions, classifier: KindClassifier
) -> dict[Kind, float]:
    tokens = zip(contributions.tokens, contributions.is_word.tolist(), strict=True)
    kinds = np.array([classifier.classify_token(token, is_word) for token, is_word in tokens])
    values = contributions.compute_token_values()
    return {kind: float(values[kinds == kind].sum()) for kind in Kind}


def _iter_lexical_phrases(
    scored_text: ScoredText,
    token_contributions: TokenContributions,
    classifier: KindClassifier,
    limit: int,
) -> Iterator[_PhraseCandidate]:
    """Yield the strongest phrases of the text, and then the strongest absent n-grams."""
    # After folding, the form of a quotation mark has no effect, so a phrase does not show it.
    transform: Transform = fold_code_points if classifier.is_folded else apply_identity
    format_term: Callable[[str], str] = _fold_quotes if classifier.is_folded else str

    def build_candidate(
        terms: list[SearchTerm], value: float, occurrence_count: int, context: Context | None
    ) -> _PhraseCandidate:
        return _PhraseCandidate(
            text=format_term(terms[0].text),
            value=value,
            kind=classifier.classify_phrase(terms[0].text),
            occurrence_count=occurrence_count,
            context=context,
            transform=transform,
            search_terms={term: format_term(term.text) for term in terms},
        )

    text = scored_text.masked_text
    for phrase in token_contributions.find_phrases(limit):
        context = extract_context(scored_text.normalized_text, phrase.start, phrase.end)
        if context.match != text[phrase.start : phrase.end]:
            continue  # it spans a masked passage
        ngram_spans = token_contributions.find_ngram_spans(phrase)
        parts = [SearchTerm.from_span(text, start, end) for start, end in ngram_spans]
        terms = [SearchTerm(context.match), *(part for part in parts if part.text.strip())]
        yield build_candidate(terms, phrase.value, phrase.occurrence_count, context)

    absent = sorted(
        token_contributions.contributions.absent_features.items(), key=lambda item: item[1]
    )
    for ngram, value in dict(absent[:limit] + absent[-limit:]).items():
        terms = [SearchTerm(ngram), SearchTerm(ngram, starts_word=False, ends_word=False)]
        yield build_candidate(terms, float(value), occurrence_count=0, context=None)


def _iter_typographic_patterns(
    scored_text: ScoredText, contributions: Contributions, limit: int
) -> Iterator[_PhraseCandidate]:
    """Yield the strongest patterns, which are sequences of punctuation and word shapes."""
    if not contributions.values.any():
        return
    text = scored_text.masked_text
    shape_code_points, source_offsets = replace_words_with_shapes(to_code_points(text))
    shapes = shape_code_points.tobytes().decode("utf-32-le")
    shape_contributions = contributions._replace(
        starts=source_offsets.searchsorted(contributions.starts),
        ends=source_offsets.searchsorted(contributions.ends),
    )
    for phrase in TokenContributions(shapes, shape_contributions).find_phrases(limit):
        start, end = map_span_to_source(text, source_offsets, phrase.start, phrase.end)
        context = extract_context(scored_text.normalized_text, start, end)
        pattern = shapes[phrase.start : phrase.end]
        if context.match == text[start:end] and not is_plain_shape(pattern):
            display_form = format_shapes(pattern)
            yield _PhraseCandidate(
                text=display_form,
                value=phrase.value,
                kind=Kind.TYPOGRAPHY,
                occurrence_count=phrase.occurrence_count,
                context=context,
                transform=replace_words_with_shapes,
                search_terms={SearchTerm(context.match): display_form},
            )


def _select_phrases(
    lexical_phrases: list[_PhraseCandidate],
    patterns: list[_PhraseCandidate],
    *,
    typographic_total: float,
    margin: float,
    limit: int,
) -> list[_PhraseCandidate]:
    """Return up to `limit` phrases for each author, with each author's patterns last."""
    patterns = _select_strongest(patterns, ceil(limit / _PHRASES_PER_PATTERN))
    # If typography favors an author, the list shows why, however weak each single pattern is.
    required: list[_PhraseCandidate] = []
    if abs(typographic_total) > MIN_MARGIN_SHARE * abs(margin):
        supporting = [pattern for pattern in patterns if pattern.value * typographic_total > 0]
        required = supporting[: limit // _PHRASES_PER_PATTERN]
    selected = _select_strongest([*lexical_phrases, *patterns], limit, required)
    return sorted(selected, key=lambda phrase: (phrase.value < 0, phrase in patterns))


def _select_strongest(
    phrases: list[_PhraseCandidate], limit: int, required: Sequence[_PhraseCandidate] = ()
) -> list[_PhraseCandidate]:
    """Return `limit` `phrases` of each sign: those in `required`, and then the strongest."""
    ranking = sorted(phrases, key=lambda phrase: (phrase not in required, -abs(phrase.value)))
    positive = [phrase for phrase in ranking if phrase.value > 0]
    negative = [phrase for phrase in ranking if phrase.value < 0]
    return positive[:limit] + negative[:limit]


def _build_phrase(
    candidate: _PhraseCandidate,
    closest: str,
    rival: str,
    get_concordance: Callable[[str, Transform], Concordance],
) -> Phrase:
    """Return `candidate` with its usage by `closest` and by `rival`."""

    def compute_usage(author: str, term: SearchTerm) -> Usage:
        return get_concordance(author, candidate.transform).compute_usage(term)

    favored, disfavored = (closest, rival) if candidate.value > 0 else (rival, closest)
    # An absent feature counts against the author who uses it.
    source_author = favored if candidate.occurrence_count else disfavored
    terms = list(candidate.search_terms)
    used_terms = (term for term in terms if compute_usage(source_author, term).documents)
    known_term = next(used_terms, terms[0])
    return Phrase(
        phrase=candidate.text,
        contribution=candidate.value,
        favours=favored,
        kind=candidate.kind,
        count=candidate.occurrence_count,
        context=candidate.context,
        known_as=candidate.search_terms[known_term],
        closest_usage=compute_usage(closest, known_term),
        rival_usage=compute_usage(rival, known_term),
    )
