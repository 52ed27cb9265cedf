"""The interface of an attribution model, and the types that it returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, final

import numpy as np

from ngramdb.arrays import Array, Floats, Integers, compute_indptr, concatenate_ranges
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.query_batch import QueryBatch
from ngramdb.mlp import WEIGHTS_DIRECTORY
from ngramdb.models.comparability.checks import ComparabilityChecker
from ngramdb.models.profile_scorer import ProfileScorer


class Diagnostics(NamedTuple):
    """The measurements that the abstention rules read. None means that the model lacks one."""

    # (n_texts,): the log of a text's similarity to the known texts, relative to their typical one.
    log_in_domain_similarity: Floats
    # (n_texts,): the same ratio for typography, without the log.
    typography_similarity: Floats | None
    # (n_texts,): the similarity of the top-scoring author to the author most like them.
    top_nearest_author_similarity: Floats | None
    # (n_texts, n_authors): each author's similarity to the top-scoring author.
    similarity_to_top_author: Floats | None


@dataclass
class Scores:
    """The scores of a batch. All fields but `values` are optional inputs of the calibration."""

    # (n_texts, n_authors): higher is closer. A text that cannot be scored has a row of NaN.
    values: Floats
    # Component scores by name, each of shape (n_texts, n_authors).
    components: dict[str, Floats] = field(default_factory=dict)
    # (n_texts, n_authors): from 0 to 1, how far each author belongs to the text's cohort.
    cohort_weights: Array | None = None
    # Calibration features by name, each of which broadcasts to (n_texts, n_authors).
    calibration_features: dict[str, Array] = field(default_factory=dict)
    # Every calibrated model sets this.
    diagnostics: Diagnostics | None = None


class SegmentScores(NamedTuple):
    """Intermediate scores that can be averaged over the segments of a text, or over texts.

    Each array has one row for each segment. Text i has the rows `indptr[i]:indptr[i + 1]`.
    """

    arrays: dict[str, Array]
    indptr: Integers

    def average_rows(self, rows: Integers, indptr: Integers, weights: Floats) -> dict[str, Array]:
        """Return arrays whose row i is the weighted mean of `rows[indptr[i]:indptr[i + 1]]`.

        `weights` has the same shape as `rows`.
        """
        if len(rows) == len(indptr) - 1:
            return {name: array[rows] for name, array in self.arrays.items()}
        starts = indptr[:-1]
        normalized_weights = weights / np.repeat(np.add.reduceat(weights, starts), np.diff(indptr))
        return {
            name: np.add.reduceat(array[rows] * normalized_weights[:, None], starts)
            for name, array in self.arrays.items()
        }

    def take_texts(self, text_indices: Sequence[int] | Integers) -> SegmentScores:
        """Return a copy of the rows of the texts at `text_indices`."""
        indices = np.asarray(text_indices)
        lengths = self.indptr[indices + 1] - self.indptr[indices]
        rows = concatenate_ranges(self.indptr[indices], lengths)
        arrays = {name: array[rows] for name, array in self.arrays.items()}
        return SegmentScores(arrays=arrays, indptr=compute_indptr(lengths))

    def concatenate(self, other: SegmentScores) -> SegmentScores:
        """Return these texts, followed by those of `other`."""
        arrays = {name: np.vstack([rows, other.arrays[name]]) for name, rows in self.arrays.items()}
        return SegmentScores(arrays, np.append(self.indptr, self.indptr[-1] + other.indptr[1:]))

    def average_by_text(self) -> dict[str, Array]:
        """Return arrays with one row for each text: the mean of its segments."""
        segment_count = self.indptr[-1]
        return self.average_rows(np.arange(segment_count), self.indptr, np.ones(segment_count))


class Contributions(NamedTuple):
    """An additive decomposition of one text's margin between two authors.

    `baseline` and the contributions add up to the margin, which is positive if the first author
    is closer. A feature's contribution is divided evenly among its occurrences: `values[i]` belongs
    to the span `starts[i]:ends[i]` of the normalized text. `absent_features` contribute
    although the text lacks them. The last `typography_count` values are for typography, and
    the others are lexical.
    """

    baseline: float
    starts: Integers
    ends: Integers
    values: Floats
    absent_features: dict[str, float]
    typography_count: int = 0


class Model(ABC):
    """An attribution method fitted to a training set.

    For every model, `score(batch)` equals
    `finalize_scores(score_segments(batch).average_by_text())`. A model that scores a text as a
    whole subclasses `Model` and implements the left side. One that scores segments subclasses
    `SegmentedModel` and implements the right side.
    """

    caveat = ""  # A warning that applies to every result of this fit.
    unscorable_message = "the text has none of the method's features"
    feature_count: int
    weights_directory = WEIGHTS_DIRECTORY  # A script may set another before it scores a text.
    default_index: tuple[str, int] | None = None  # A unit and n to index on first use.
    comparability_checker: ComparabilityChecker  # Every calibrated model sets this.

    def __init__(self, training_set: TrainingSet) -> None:
        self.training_set = training_set

    @cached_property
    def profile_scorer(self) -> ProfileScorer:
        """Part of the default method. For every method with verdicts, it finds strong phrases."""
        return ProfileScorer(self.training_set, self.weights_directory)

    @abstractmethod
    def score(self, query_batch: QueryBatch) -> Scores:
        """Return the scores of `query_batch`. A text's row must not depend on the other texts."""

    def score_segments(self, query_batch: QueryBatch) -> SegmentScores:
        """Return the scores of `query_batch`, with each text as a single segment."""
        values = self.score(query_batch).values
        return SegmentScores(arrays={"scores": values}, indptr=np.arange(len(values) + 1))

    def finalize_scores(self, means: dict[str, Array]) -> Scores:
        """Return the scores for `means`, which are averaged rows of `score_segments`."""
        return Scores(values=means["scores"])

    def to_reported_scores(self, values: Floats) -> Floats:
        """Convert `values` for display. A method defined as a distance reports the distance."""
        return values

    @abstractmethod
    def explain(
        self, text: str, segment_scores: SegmentScores, author: int, runner_up: int
    ) -> Contributions:
        """Decompose the margin of `author` over `runner_up`, indices in `training_set.authors`.

        `segment_scores` are those of `text` alone, so that it is not scored again.
        """


class SegmentedModel(Model):
    """A model that scores segments, and derives a text's scores from their mean."""

    @final
    def score(self, query_batch: QueryBatch) -> Scores:
        return self.finalize_scores(self.score_segments(query_batch).average_by_text())

    @abstractmethod
    def score_segments(self, query_batch: QueryBatch) -> SegmentScores:
        """Return the intermediate scores of each segment of each text in `query_batch`."""

    @abstractmethod
    def finalize_scores(self, means: dict[str, Array]) -> Scores:
        """Return the scores for `means`, which are averaged rows of `score_segments`."""
