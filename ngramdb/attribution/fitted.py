"""A method fitted to known texts: the entry point for scores, probabilities and verdicts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ngramdb import models
from ngramdb.attribution.decision import compute_shortlist_lengths
from ngramdb.attribution.pipeline import ScoredBatch, ScoreDetails, ScoringPipeline
from ngramdb.attribution.reasons import ReasonFormatter
from ngramdb.document import Document, Texts, check_text, make_input_error, to_documents
from ngramdb.errors import InputError, NgramdbError, OptionError, raise_error
from ngramdb.index.dataset import TrainingSet
from ngramdb.models.recipe import Recipe
from ngramdb.progress import show_elapsed_time
from ngramdb.results import Attribution, Candidate, Verdict
from ngramdb.wording import format_count

DEFAULT_CANDIDATE_LIMIT = 100  # how many candidates a result lists

type ErrorHandler = Callable[[NgramdbError], None]


class AttributionOutcome(NamedTuple):
    """The outcome for one input: either `attribution` or the `error` that prevented it."""

    attribution: Attribution | None = None
    details: ScoreDetails | None = None  # only if `keep_details` was set
    error: InputError | None = None


class Fitted:
    """A method fitted to a training set, as `Store.fitted` returns it.

    `authors` lists every author in the training set, reference authors included.
    """

    def __init__(self, training_set: TrainingSet, recipe: Recipe) -> None:
        self.recipe = recipe
        with show_elapsed_time("Fitting"):
            self.model = models.fit_model(training_set, recipe)
        self.training_set = self.model.training_set
        self.caveat = self.model.caveat
        self.authors = self.training_set.authors
        calibration_name = recipe.method if recipe.traits.has_verdicts else None
        self.pipeline = ScoringPipeline(self.model, calibration_name)
        self.reason_formatter = ReasonFormatter(self.model, recipe.traits.uses_references)

    @property
    def candidates(self) -> list[str]:
        """The authors to whom a text may be attributed."""
        return [self.authors[index] for index in self.training_set.candidates]

    def score_texts(
        self, texts: Iterable[str], together: bool = False, *, keep_details: bool = False
    ) -> Iterator[ScoredBatch]:
        """Normalize `texts`, and yield the batches of `ScoringPipeline.score_texts`."""
        normalized_texts = map(self.training_set.normalize, texts)
        return self.pipeline.score_texts(normalized_texts, together, keep_details=keep_details)

    def attribute(
        self,
        texts: Texts,
        *,
        closed: bool = False,
        together: bool = False,
        limit: int | None = DEFAULT_CANDIDATE_LIMIT,
        on_error: ErrorHandler = raise_error,
    ) -> Iterator[Attribution]:
        """Yield the results that `Store.attribute_all` lists, each as soon as it is ready."""
        documents = filter_valid_documents(texts, on_error)
        outcomes = self.attribute_aligned(documents, closed=closed, together=together, limit=limit)
        for outcome in outcomes:
            if outcome.attribution:
                yield outcome.attribution
            elif outcome.error:
                on_error(outcome.error)

    def attribute_aligned(
        self,
        documents: Sequence[Document],
        *,
        closed: bool = False,
        together: bool = False,
        limit: int | None = DEFAULT_CANDIDATE_LIMIT,
        keep_details: bool = False,
    ) -> Iterator[AttributionOutcome]:
        """Yield one outcome for each of `documents`, in order, or with `together` one for all.

        The outcome of an invalid or unscorable text holds its error. With `keep_details`, every
        other outcome holds the scores that an explanation needs.
        """
        groups = group_documents(documents, together)
        errors = [next(filter(None, map(_find_input_error, group)), None) for group in groups]
        valid_groups = [group for group, error in zip(groups, errors, strict=True) if not error]
        outcomes = self._attribute_groups(valid_groups, closed, together, limit, keep_details)
        for error in errors:
            yield AttributionOutcome(error=error) if error else next(outcomes)

    def attribute_normalized(
        self,
        texts: Iterable[str],
        labels: Iterable[str | None],
        limit: int | None = DEFAULT_CANDIDATE_LIMIT,
    ) -> Iterator[Attribution | None]:
        """Yield a result for each of the normalized `texts`, or None if it cannot be scored."""
        remaining_labels = iter(labels)
        for batch in self.pipeline.score_texts(texts):
            batch_labels = list(islice(remaining_labels, len(batch.texts)))
            yield from self.iter_attributions(batch, batch_labels, limit=limit)

    def iter_attributions(
        self,
        batch: ScoredBatch,
        labels: Sequence[str | None],
        *,
        closed: bool = False,
        limit: int | None = DEFAULT_CANDIDATE_LIMIT,
    ) -> Iterator[Attribution | None]:
        """Yield the result for each row of `batch`, or None for a row without scores."""
        decisions = batch.decide(self.training_set.candidates, closed)
        top_ranking = decisions.ranking[:, :limit]
        reported_scores = self.model.to_reported_scores(batch.scores)
        top_scores = np.take_along_axis(reported_scores, top_ranking, axis=1)
        if batch.log_ratios is None:
            top_probabilities = np.full(top_ranking.shape, None)
            shortlist_lengths = np.zeros(len(top_ranking), dtype=np.int64)
        else:
            top_probabilities = decisions.probabilities[:, :limit]
            shortlist_lengths = compute_shortlist_lengths(decisions.probabilities)
        names = np.array(self.authors, dtype=object)

        for row, is_unscored in enumerate(np.isnan(batch.scores[:, 0]).tolist()):
            if is_unscored:
                yield None
                continue
            columns = names[top_ranking[row]], top_scores[row], top_probabilities[row]
            candidates = list(map(Candidate, *(column.tolist() for column in columns), strict=True))
            ranking = decisions.ranking[row]
            shortlist = names[ranking[: shortlist_lengths[row]]].tolist()
            verdict = decisions.verdicts[row]
            source = batch.sources[row]
            reason = self.reason_formatter.describe_attribution(
                batch, row, decisions, shortlist, closed
            )
            yield Attribution(
                text=labels[row],
                closest=candidates[0].author,
                verdict=verdict,
                author=candidates[0].author if verdict == Verdict.ATTRIBUTED else None,
                probability=candidates[0].probability,
                reason=reason,
                copy_of=source.name if source else None,
                candidates=candidates,
                shortlist=shortlist,
                reason_code=decisions.reason_codes[row],
            )

    def _attribute_groups(
        self,
        groups: Sequence[Sequence[Document]],
        closed: bool,
        together: bool,
        limit: int | None,
        keep_details: bool,
    ) -> Iterator[AttributionOutcome]:
        """Yield an outcome for each of `groups`, whose documents are valid."""
        if limit is not None:
            check_limit(limit)
        if closed and len(self.training_set.candidates) == 1:
            raise OptionError(
                "a closed list of one candidate leaves nothing to decide; drop `closed=True`"
            )
        texts = (document.text for group in groups for document in group)
        remaining_documents = map(join_documents, groups)
        for batch in self.score_texts(texts, together, keep_details=keep_details):
            documents = list(islice(remaining_documents, len(batch.texts)))
            labels = [get_label(document) for document in documents]
            attributions = self.iter_attributions(batch, labels, closed=closed, limit=limit)
            for document, attribution, details in zip(
                documents, attributions, batch.details, strict=True
            ):
                if attribution:
                    yield AttributionOutcome(attribution=attribution, details=details)
                else:
                    yield AttributionOutcome(error=self._make_unscorable_error(document))

    def _make_unscorable_error(self, document: Document) -> InputError:
        text = self.training_set.normalize(document.text)
        script_note = self.reason_formatter.describe_script_mismatch(text, self.authors[0])
        cause = ". ".join(filter(None, (self.model.unscorable_message, script_note)))
        return make_input_error(document, cause)


def check_limit(limit: int) -> None:
    """Raise OptionError unless `limit` is positive."""
    if limit < 1:
        raise OptionError(f"`limit=` must be at least 1, got {limit}")


def filter_valid_documents(texts: Texts, on_error: ErrorHandler) -> list[Document]:
    """Return the valid `texts` as documents, and pass the error of each other to `on_error`."""
    documents = []
    for document in to_documents(texts):
        if error := _find_input_error(document):
            on_error(error)
        else:
            documents.append(document)
    return documents


def get_label(document: Document) -> str | None:
    """Return the name of `document` in a result. A label need not be unique."""
    return document.source or document.name


def group_documents(documents: Sequence[Document], together: bool) -> list[Sequence[Document]]:
    """Return the documents behind each result: one each or, with `together`, all of them."""
    if together and documents:
        return [documents]
    return [[document] for document in documents]


def join_documents(documents: Sequence[Document]) -> Document:
    """Return `documents` as one, for the label and the messages of a result on all of them."""
    if len(documents) == 1:
        return documents[0]
    if first_label := get_label(documents[0]):
        label = f"{first_label} and {format_count(len(documents) - 1, 'other text')}"
    else:
        label = f"{len(documents):,} texts"
    text = "\n\n".join(document.text for document in documents)
    return Document(text, author=documents[0].author, source=label)


def _find_input_error(document: Document) -> InputError | None:
    try:
        check_text(document)
    except InputError as error:
        return error.with_traceback(None)  # a stored traceback would keep its frames alive
    return None
