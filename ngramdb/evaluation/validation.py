"""Cross-validation of authorship claims on held-out samples of the store's own documents."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import sample_evenly
from ngramdb.attribution.fitted import Fitted
from ngramdb.attribution.pipeline import ScoredBatch
from ngramdb.calibration.likelihood_ratio import decide_claim
from ngramdb.document import DocumentRecord
from ngramdb.evaluation.splits import Group, make_contiguous_folds, make_folds, resolve_group_key
from ngramdb.index.dataset import TrainingSet
from ngramdb.models.recipe import Recipe
from ngramdb.progress import track_progress
from ngramdb.results import ReasonCode, Verdict

FOLD_COUNT = 5
# These four bound the run time, summed over all folds. At least one fold is always fitted.
_MAX_TRAINING_CHARACTERS = 12_000_000
_MAX_TEST_CHARACTERS = 1_000_000
_MAX_SAMPLES = 400
_MAX_JOINT_SAMPLES = 100
_MAX_SAMPLE_CHARACTERS = 20_000
_MAX_EXCERPTS_PER_SAMPLE = 20
_MAX_SAMPLES_PER_DOCUMENT = 5
_FALSE_CLAIMS_PER_SAMPLE = 10


class ClaimTrial(NamedTuple):
    """A held-out sample by `author`, claimed for `claimed`. After an abstention it has no ratio."""

    author: str
    claimed: str
    log10_lr: float | None

    @property
    def verdict(self) -> Verdict:
        return decide_claim(self.log10_lr or 0)[0]


class ClaimValidation(NamedTuple):
    """A sample is up to `excerpt_count` excerpts of up to `length` characters each."""

    author_trials: list[ClaimTrial]  # Every sample, claimed for the author in question.
    background_trials: list[ClaimTrial]  # Every sample, for its true author and for random others.
    length: int
    excerpt_count: int
    fold_count: int
    tested_fold_count: int
    group_by: str | None


class _Excerpt(NamedTuple):
    document: DocumentRecord
    span: slice


type _Sample = list[_Excerpt]  # All of its excerpts are by one author.


def cross_validate_claims(
    training_set: TrainingSet, recipe: Recipe, author: str, length: int, excerpt_count: int
) -> ClaimValidation:
    """Test claims for `author` on samples of `excerpt_count` excerpts of `length` characters."""
    excerpt_count = min(excerpt_count, _MAX_EXCERPTS_PER_SAMPLE)
    length = min(length, _MAX_SAMPLE_CHARACTERS // excerpt_count)
    is_joint = excerpt_count > 1
    folds, group_key = _make_claim_folds(training_set, author)
    character_count = max(int(training_set.character_counts.sum()), 1)
    tested_folds = folds[: max(_MAX_TRAINING_CHARACTERS // character_count, 1)]
    max_samples = min(
        _MAX_JOINT_SAMPLES if is_joint else _MAX_SAMPLES,
        _MAX_TEST_CHARACTERS // (length * excerpt_count),
    )
    author_trials = []
    background_trials = []
    rng = np.random.default_rng(0)
    for fold in track_progress(tested_folds, "Cross-validating", len(tested_folds)):
        samples = list(_iter_samples(fold, length, excerpt_count))
        samples = _select_samples(samples, author, max_samples // len(tested_folds))
        fitted = Fitted(training_set.exclude_documents(fold), recipe)
        for author_trial, *other_trials in _run_trials(fitted, samples, is_joint, author, rng):
            author_trials.append(author_trial)
            background_trials += other_trials
    return ClaimValidation(
        author_trials=author_trials,
        background_trials=background_trials,
        length=length,
        excerpt_count=excerpt_count,
        fold_count=len(folds),
        tested_fold_count=len(tested_folds),
        group_by=group_key,
    )


def count_verdicts(trials: Sequence[ClaimTrial], is_true: bool) -> Counter[Verdict]:
    """Count the verdicts of the true claims in `trials` if `is_true`, else of the false ones."""
    return Counter(trial.verdict for trial in trials if (trial.author == trial.claimed) == is_true)


def _make_claim_folds(training_set: TrainingSet, author: str) -> tuple[list[Group], str | None]:
    """Return folds of all authors, those with most documents by `author` first, and their key."""
    all_authors = training_set.select_authors(training_set.authors)
    group_key = resolve_group_key(all_authors, None)
    if group_key:
        folds = make_folds(all_authors, FOLD_COUNT)
    else:
        folds = make_contiguous_folds(training_set, FOLD_COUNT, required_author=author)
    folds.sort(key=lambda fold: -sum(document.author == author for document in fold))
    return folds, group_key


def _iter_samples(fold: Group, length: int, excerpt_count: int) -> Iterator[_Sample]:
    """Yield samples of up to `excerpt_count` evenly spaced excerpts of `length` characters."""
    excerpts_by_author: dict[str, list[_Excerpt]] = {}
    for document in fold:
        max_count = _MAX_SAMPLES_PER_DOCUMENT * excerpt_count
        count = min(max(document.characters // length, 1), max_count)
        stride = document.characters // count
        offset = max(stride - length, 0) // 2
        starts = (offset + index * stride for index in range(count))
        excerpts_by_author.setdefault(document.author, []).extend(
            _Excerpt(document=document, span=slice(start, start + length)) for start in starts
        )
    for excerpts in excerpts_by_author.values():
        for first in range(0, max(len(excerpts) - excerpt_count, 0) + 1, excerpt_count):
            yield excerpts[first : first + excerpt_count]


def _select_samples(samples: list[_Sample], author: str, limit: int) -> list[_Sample]:
    """Return up to `limit` evenly spaced `samples`, half of them by `author` if possible."""
    by_author = [sample for sample in samples if sample[0].document.author == author]
    by_others = [sample for sample in samples if sample[0].document.author != author]
    author_indices = sample_evenly(len(by_author), limit // 2).tolist()
    other_indices = sample_evenly(len(by_others), limit - len(author_indices)).tolist()
    return [
        *(by_author[index] for index in author_indices),
        *(by_others[index] for index in other_indices),
    ]


def _run_trials(
    fitted: Fitted,
    samples: Sequence[_Sample],
    is_joint: bool,
    author: str,
    rng: np.random.Generator,
) -> Iterator[list[ClaimTrial]]:
    """Yield each sample's trials: for `author`, for its true author if known, and false claims."""
    column_by_author = {name: column for column, name in enumerate(fitted.authors)}
    draw_count = min(_FALSE_CLAIMS_PER_SAMPLE, len(fitted.authors))
    for true_author, batch, row in _score_samples(fitted, samples, is_joint):
        claims = [author, true_author] if true_author in column_by_author else [author]
        for column in rng.choice(len(fitted.authors), draw_count, replace=False).tolist():
            if fitted.authors[column] != true_author:
                claims.append(fitted.authors[column])
        decisions = batch.decide_claims(row, [column_by_author[name] for name in claims])
        yield [
            ClaimTrial(author=true_author, claimed=claimed, log10_lr=decision.log10_lr)
            for claimed, decision in zip(claims, decisions, strict=True)
        ]


def _score_samples(
    fitted: Fitted, samples: Sequence[_Sample], is_joint: bool
) -> Iterator[tuple[str, ScoredBatch, int]]:
    """Yield each sample's true author, its scored batch and its row in that batch.

    A sample that copies a training document does not test style, and is skipped.
    """
    # A joint sample takes one call. Samples of a single excerpt are all scored in the same call.
    for excerpts in samples if is_joint else [[excerpt for [excerpt] in samples]]:
        texts = (fitted.training_set.get_text(document)[span] for document, span in excerpts)
        true_authors = (document.author for document, _ in excerpts)
        for batch in fitted.pipeline.score_texts(texts, is_joint):
            for row, reason in enumerate(batch.abstention_reasons):
                true_author = next(true_authors)
                if reason != ReasonCode.COPY:
                    yield true_author, batch, row
