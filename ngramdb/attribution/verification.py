"""Authorship verification, with the store's other authors as the alternative hypothesis.

As in General Impostors (Koppel and Winter 2014), the evidence is how far the claimed author stands
out among them. Other authors' copies of the claimed author's texts are excluded from the fit, or
the author would compete with their own text. So are their copies of the questioned text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ngramdb.attribution.fitted import (
    AttributionOutcome,
    ErrorHandler,
    Fitted,
    get_label,
    group_documents,
    join_documents,
)
from ngramdb.attribution.pipeline import ScoredBatch
from ngramdb.attribution.reasons import describe_copy
from ngramdb.document import Document, make_input_error
from ngramdb.errors import InputError, NgramdbError, OptionError
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.duplicates import find_borrowed_documents
from ngramdb.index.text_reuse import TextReuseDetector
from ngramdb.models.registry import METHODS
from ngramdb.progress import track_progress
from ngramdb.results import ReasonCode, Verdict, Verification
from ngramdb.wording import join_names


class ClaimEvidence(NamedTuple):
    """The fit that scored a claim, and the attribution that the same scores give."""

    fitted: Fitted
    outcome: AttributionOutcome


class ClaimOutcome(NamedTuple):
    verification: Verification
    evidence: ClaimEvidence | None  # only if it was requested


class _ClaimGroup(NamedTuple):
    """Claims that one fit scores."""

    indices: list[int]  # into the claims
    excluded_documents: tuple[int, ...]  # indices into the training set's documents


def resolve_claims(
    training_set: TrainingSet,
    documents: Sequence[Document],
    author: str | None,
    on_error: ErrorHandler,
) -> list[Document]:
    """Return `documents` with the claimed author's name as the store spells it.

    The claimed author is `author` or, if that is None, each document's own. A document without a
    known claimed author goes to `on_error` and is omitted.
    """
    common_author = None if author is None else training_set.resolve_author(author)
    claims = []
    for document in documents:
        try:
            if not (common_author or document.author):
                raise InputError("no author is claimed")
            claimed_author = common_author or training_set.resolve_author(str(document.author))
            claims.append(replace(document, author=claimed_author))
        except NgramdbError as error:
            on_error(make_input_error(document, str(error)))
    return claims


def verify_claims(
    fitted: Fitted, claims: Sequence[Document], together: bool = False
) -> list[Verification]:
    """Return a result for each of `claims` or, with `together`, for each claimed author."""
    outcomes = verify_claims_with_evidence(fitted, claims, together, evidence_limit=0)
    return [outcome.verification for outcome in outcomes]


def verify_claims_with_evidence(
    fitted: Fitted, claims: Sequence[Document], together: bool, evidence_limit: int
) -> list[ClaimOutcome]:
    """Run `verify_claims`, and keep evidence for the first `evidence_limit` claims."""
    if not fitted.pipeline.has_verdicts:
        methods = [name for name, traits in METHODS.items() if traits.has_verdicts]
        raise OptionError(
            f"only {join_names(methods)} can verify a claim, got `method='{fitted.recipe.method}'`"
        )
    groups = _group_claims(fitted.training_set, claims, together)
    outcomes: dict[int, ClaimOutcome] = {}
    for indices, excluded_documents in track_progress(groups, "Verifying", len(groups)):
        is_pooled = together and len(indices) > 1
        # A single group's fit is likely to be requested again. Many would evict each other.
        group_fitted = _refit_without(fitted, excluded_documents, is_transient=len(groups) > 1)
        group_outcomes = _iter_claim_outcomes(
            group_fitted,
            [claims[index] for index in indices],
            together=is_pooled,
            evidence_count=sum(index < evidence_limit for index in indices),
        )
        for index, outcome in zip(
            indices[:1] if is_pooled else indices, group_outcomes, strict=True
        ):
            result = outcome.verification
            if not is_pooled and (result.copy_of or excluded_documents):
                result = _resolve_copy(fitted, claims[index], result, excluded_documents)
            outcomes[index] = outcome._replace(verification=result)
    return [outcomes[index] for index in sorted(outcomes)]


def _group_claims(
    training_set: TrainingSet, claims: Sequence[Document], together: bool
) -> list[_ClaimGroup]:
    """Group `claims` by the documents that their fit excludes and, with `together`, by author."""
    author_indices = {author: index for index, author in enumerate(training_set.authors)}
    claimed_authors = [author_indices[str(claim.author)] for claim in claims]
    borrowed_documents = {
        author: tuple(indices.tolist())
        for author, indices in find_borrowed_documents(training_set, set(claimed_authors)).items()
    }
    groups: dict[tuple[int | None, tuple[int, ...]], _ClaimGroup] = {}
    for index, author in enumerate(claimed_authors):
        excluded_documents = borrowed_documents[author]
        key = (author if together else None, excluded_documents)
        if key not in groups:
            groups[key] = _ClaimGroup(indices=[], excluded_documents=excluded_documents)
        groups[key].indices.append(index)
    return list(groups.values())


def _refit_without(
    fitted: Fitted, document_indices: Sequence[int], is_transient: bool = True
) -> Fitted:
    """Return the same method fitted without some documents. A transient fit is not cached."""
    if not document_indices:
        return fitted
    training_set = fitted.training_set
    documents = (training_set.documents[index] for index in document_indices)
    return Fitted(training_set.exclude_documents(documents, is_transient), fitted.recipe)


def _resolve_copy(
    fitted: Fitted, claim: Document, result: Verification, excluded_documents: Sequence[int]
) -> Verification:
    """Return `result`, or an inconclusive one if `claim` copies a known document.

    A copy of another author's document gets a ratio from a fit without that document.
    """
    training_set = fitted.training_set
    text = training_set.normalize(claim.text)
    [copy] = TextReuseDetector.from_training_set(training_set, [text]).find_copies()
    if copy is None:
        return result
    source = training_set.documents[copy.source]
    if source.author == claim.author:
        log10_lr = None
    elif result.copy_of:
        copies = [
            index
            for index in copy.duplicates.tolist()
            if training_set.documents[index].author != claim.author
        ]
        refitted = _refit_without(fitted, [*excluded_documents, *copies])
        [outcome] = _iter_claim_outcomes(refitted, [claim], together=False, evidence_count=0)
        log10_lr = outcome.verification.log10_lr
    else:  # the fit behind `result` already excluded the source
        log10_lr = result.log10_lr
    return replace(
        result,
        log10_lr=log10_lr,
        verdict=Verdict.INCONCLUSIVE,
        reason=describe_copy(source),
        copy_of=source.name,
        reason_code=ReasonCode.COPY,
    )


def _iter_claim_outcomes(
    fitted: Fitted, claims: Sequence[Document], *, together: bool, evidence_count: int
) -> Iterator[ClaimOutcome]:
    """Yield an outcome for each of `claims`, or with `together` one for all.

    The first `evidence_count` outcomes have evidence.
    """
    author_indices = {author: index for index, author in enumerate(fitted.authors)}
    remaining_claims = enumerate(map(join_documents, group_documents(claims, together)))
    texts = (claim.text for claim in claims)
    for batch in fitted.score_texts(texts, together, keep_details=evidence_count > 0):
        batch_claims = list(islice(remaining_claims, len(batch.texts)))
        # The iterator is lazy, so only the rows that need evidence are attributed.
        attributions = fitted.iter_attributions(batch, [get_label(c) for _, c in batch_claims])
        for row, (index, claim) in enumerate(batch_claims):
            evidence = None
            if index < evidence_count:
                outcome = AttributionOutcome(next(attributions), details=batch.details[row])
                evidence = ClaimEvidence(fitted=fitted, outcome=outcome)
            author_index = author_indices[str(claim.author)]
            verification = _build_verification(fitted, batch, row, get_label(claim), author_index)
            yield ClaimOutcome(verification=verification, evidence=evidence)


def _build_verification(
    fitted: Fitted, batch: ScoredBatch, row: int, label: str | None, author_index: int
) -> Verification:
    """Return the result of claiming text `row` of `batch` for the author at `author_index`."""
    source = batch.sources[row]
    [decision] = batch.decide_claims(row, [author_index])
    return Verification(
        text=label,
        claimed=fitted.authors[author_index],
        log10_lr=decision.log10_lr,
        verdict=decision.verdict,
        reason=fitted.reason_formatter.describe_claim(batch, row, decision, author_index),
        copy_of=source.name if source else None,
        reason_code=decision.reason_code,
    )
