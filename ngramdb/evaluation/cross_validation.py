"""Evaluating one method on labeled texts or on folds, and the label errors that this reveals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ngramdb import models
from ngramdb.attribution.fitted import Fitted
from ngramdb.document import DocumentRecord
from ngramdb.evaluation.results import Evaluation, Outcome
from ngramdb.evaluation.splits import Split, encode_true_authors, get_duplicate_pairs
from ngramdb.index.dataset import TrainingSet
from ngramdb.models.recipe import Recipe
from ngramdb.progress import track_progress
from ngramdb.results import Attribution, Verdict

_MAX_LISTED_CANDIDATES = 500_000  # Over all texts of an evaluation. They take about 80 MB.
_MIN_CANDIDATES_PER_TEXT = 3


class LabelError(NamedTuple):
    """A held-out document whose closest candidate is not its labeled author."""

    outcome: Outcome
    author_rank: int | None  # It is None if the author is not among the listed candidates.
    # The distance from the author's score to the top score, in standard deviations of the scores.
    standardized_margin: float


def evaluate_method(
    training_set: TrainingSet, splits: Sequence[Split], recipe: Recipe
) -> Evaluation:
    """Fit `recipe` to each of the `splits` of `training_set`, and summarize its attributions."""
    text_count = len(encode_true_authors(splits))
    limit = max(_MAX_LISTED_CANDIDATES // text_count, _MIN_CANDIDATES_PER_TEXT)
    prepare_shared_fit(training_set, splits, recipe)
    attributions: list[Attribution | None] = []
    caveat = ""
    for split in track_progress(splits, "Evaluating", len(splits)):
        fitted = Fitted(split.training_set, recipe)
        attributions += fitted.attribute_normalized(split.texts, split.names, limit=limit)
        caveat = caveat or fitted.caveat
        del fitted  # Otherwise two fits would be in memory at once.
    return Evaluation.from_attributions(recipe.method, splits, attributions, caveat)


def prepare_shared_fit(training_set: TrainingSet, splits: Sequence[Split], recipe: Recipe) -> None:
    """Fit `recipe` to all of `training_set`, if the fit of each split can be derived from that."""
    if len(splits) > 1 and recipe.traits.folds_share_fit:
        models.fit_model(training_set, recipe)


def find_label_errors(evaluation: Evaluation) -> list[LabelError]:
    """Return the misattributed documents of `evaluation`, the most likely mislabeled first."""
    errors = []
    for outcome in evaluation.tested:
        candidates = outcome.attribution.candidates
        authors = [candidate.author for candidate in candidates]
        rank = authors.index(outcome.author) + 1 if outcome.author in authors else None
        if rank == 1:
            continue
        scores = [candidate.score for candidate in candidates]
        author_score = scores[-1] if rank is None else scores[rank - 1]
        margin = abs(scores[0] - author_score) / (float(np.std(scores)) or 1)
        errors.append(LabelError(outcome=outcome, author_rank=rank, standardized_margin=margin))
    return sorted(errors, key=_get_sort_key, reverse=True)


def list_duplicates(training_set: TrainingSet) -> list[tuple[DocumentRecord, DocumentRecord]]:
    """Return the pairs of near copies. Pairs with two authors, which are label errors, go first."""
    pairs = get_duplicate_pairs(training_set)
    return sorted(pairs, key=lambda pair: pair[0].author == pair[1].author)


def _get_sort_key(error: LabelError) -> tuple[bool, float, float]:
    attribution = error.outcome.attribution
    is_attributed = attribution.verdict == Verdict.ATTRIBUTED
    return is_attributed, round(attribution.probability or 0, 2), error.standardized_margin
