"""The results of `evaluate`, `grid` and `compare`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ngramdb.arrays import Array, Integers
from ngramdb.evaluation.metrics import NO_AUTHOR, ConfusionCounts, compute_wilson_interval
from ngramdb.evaluation.splits import Split, encode_true_authors
from ngramdb.results import Attribution

MAX_CONFUSION_AUTHORS = 1000  # The confusion matrix is quadratic in the number of authors.


class Outcome(NamedTuple):
    """A test text's name, its true author, and the method's attribution."""

    name: str | None
    author: str
    attribution: Attribution


@dataclass(frozen=True)
class AuthorResult:
    """The metrics of one author's test texts. A metric whose denominator is 0 is None."""

    author: str
    texts: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class VerdictCount:
    """How many texts got a verdict, for how many it was correct, and how many were outsiders'.

    "none" is correct for an outsider's text. Another verdict is correct if `closest` is the author.
    """

    verdict: str
    given: int
    right: int
    outsiders: int


@dataclass(frozen=True)
class Evaluation:
    """The metrics of one method. The prediction for a text is `closest`, whatever the verdict.

    `accuracy` and its 95% `interval` cover the candidates' texts. The texts of `outsiders` count
    against an author's precision. `open_macro_f1` treats the verdict "none" as no prediction.
    `confusion[i][j]` counts the texts by `authors[i]` that were closest to `authors[j]`.
    `authors` are the candidates or, if there are more than 1,000, the 1,000 with the most errors.
    A text that the method could not score is an error, and is in `unscored` instead of `tested`.
    `untested` are the candidates with no test text, and `folds` is None for labeled texts.
    `group_by` is the metadata key whose groups were held out whole, if there was one.
    `copies` counts the texts that largely copy a known one. They are tested with `keep_copies`.
    """

    method: str
    texts: int
    accuracy: float
    interval: tuple[float, float]
    macro_f1: float
    open_macro_f1: float
    paper_accuracy: float
    folds: int | None
    group_by: str | None
    outsiders: int
    copies: int
    untested: list[str]
    unscored: list[str | None]
    caveat: str
    verdicts: list[VerdictCount]
    by_author: list[AuthorResult]
    authors: list[str]
    confusion: list[list[int]]
    tested: list[Outcome]

    @classmethod
    def from_attributions(
        cls,
        method: str,
        splits: Sequence[Split],
        attributions: Sequence[Attribution | None],
        caveat: str,
    ) -> Self:
        """Summarize `attributions`, one for each text of `splits` and None for an unscored one."""
        candidates = splits[0].candidates
        index_by_author = {author: index for index, author in enumerate(candidates)}
        names = [name for split in splits for name in split.names]
        true_authors = [author for split in splits for author in split.authors]
        rows = list(zip(names, true_authors, attributions, strict=True))
        y_true = encode_true_authors(splits)
        y_pred = np.array(
            [index_by_author[result.closest] if result else NO_AUTHOR for result in attributions]
        )
        verdicts = np.array([result.verdict if result else "" for result in attributions])
        closed_set = ConfusionCounts(y_true, y_pred, len(candidates))
        open_set = ConfusionCounts(
            y_true, np.where(verdicts == "none", NO_AUTHOR, y_pred), len(candidates)
        )
        matrix_labels = closed_set.select_most_confused(MAX_CONFUSION_AUTHORS)
        return cls(
            method=method,
            texts=len(attributions),
            accuracy=closed_set.accuracy,
            interval=compute_wilson_interval(
                int(closed_set.true_positives.sum()), int(closed_set.support.sum())
            ),
            macro_f1=closed_set.macro_f1,
            open_macro_f1=open_set.macro_f1,
            paper_accuracy=closed_set.paper_accuracy,
            folds=len(splits) if splits[0].held_out else None,
            group_by=splits[0].group_by,
            outsiders=int((y_true == NO_AUTHOR).sum()),
            copies=sum(split.copy_count for split in splits),
            untested=[
                author for author, index in index_by_author.items() if not closed_set.support[index]
            ],
            unscored=[name for name, _, result in rows if not result],
            caveat=caveat,
            verdicts=[
                _count_verdict(verdict, verdicts, y_true, y_pred)
                for verdict in ("attributed", "uncertain", "none")
            ],
            by_author=_build_author_results(candidates, closed_set),
            authors=[candidates[index] for index in matrix_labels.tolist()],
            confusion=closed_set.build_matrix(matrix_labels).tolist(),
            tested=[
                Outcome(name=name, author=author, attribution=result)
                for name, author, result in rows
                if result
            ],
        )


def _count_verdict(
    verdict: str, verdicts: Array, y_true: Integers, y_pred: Integers
) -> VerdictCount:
    """Count `verdict` in `verdicts`. All three arrays have shape (n_texts,)."""
    has_verdict = verdicts == verdict
    is_outsider = y_true == NO_AUTHOR
    is_correct = is_outsider if verdict == "none" else y_true == y_pred
    return VerdictCount(
        verdict=verdict,
        given=int(has_verdict.sum()),
        right=int((has_verdict & is_correct).sum()),
        outsiders=int((has_verdict & is_outsider).sum()),
    )


def _build_author_results(authors: list[str], confusion: ConfusionCounts) -> list[AuthorResult]:
    rows = zip(
        authors,
        confusion.support.tolist(),
        confusion.prediction_counts.tolist(),
        confusion.true_positives.tolist(),
        confusion.f1.tolist(),
        strict=True,
    )
    return [
        AuthorResult(
            author=author,
            texts=support,
            precision=true_positives / prediction_count if prediction_count else None,
            recall=true_positives / support if support else None,
            f1=f1 if support else None,
        )
        for author, support, prediction_count, true_positives, f1 in rows
    ]


@dataclass(frozen=True)
class Cell:
    """The metrics at one n and size. `short_profile` is true if an author has fewer n-grams."""

    n: int
    profile_size: int
    accuracy: float
    macro_f1: float
    paper_accuracy: float
    short_profile: bool


@dataclass(frozen=True)
class Grid:
    """A method at each of the `sizes` of n and `profile_sizes`, with n as the outer loop."""

    method: str
    unit: str
    texts: int
    folds: int | None
    sizes: list[int]
    profile_sizes: list[int]
    cells: list[Cell]
    copies: int  # See `Evaluation`.
    group_by: str | None

    @property
    def best(self) -> Cell:
        """The most accurate cell. A tie goes to the best macro-F1, and then to the first cell."""
        return max(self.cells, key=lambda cell: (cell.accuracy, cell.macro_f1))

    def table(self, measure: str = "accuracy") -> list[list[float]]:
        """Return the field `measure`, with a row for each profile size and a column for each n."""
        values = [getattr(cell, measure) for cell in self.cells]
        row_count = len(self.profile_sizes)
        return [values[row::row_count] for row in range(row_count)]


@dataclass(frozen=True)
class Comparison:
    """One method's row in the table of Wang (2011). With folds, a count is their mean."""

    known_texts: int
    known_characters: int
    features: str
    method: str
    feature_count: int
    disputed_texts: int
    accuracy: float
    macro_f1: float
    seconds: float
    copies: int  # See `Evaluation`.
    group_by: str | None
    caveat: str
