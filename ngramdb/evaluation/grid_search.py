"""A method at many n and profile sizes: Tables 1 and 2 of Zečević (2011), or a sweep of Delta.

Each n is counted once for all profile sizes and folds. A fold's counts are derived from those of
the documents.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ngramdb.arrays import Floats, Integers, find_run_indptr, rank_descending
from ngramdb.errors import OptionError
from ngramdb.evaluation.metrics import NO_AUTHOR, ConfusionCounts
from ngramdb.evaluation.profile_sweep import RankedProfile, find_closest_profiles
from ngramdb.evaluation.results import Cell, Grid
from ngramdb.evaluation.splits import Split, encode_true_authors
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.profiles import check_profile_entry_count
from ngramdb.models.delta import Standardizer, compute_author_frequencies
from ngramdb.models.distance_formulas import FORMULAS
from ngramdb.models.linear import check_weight_count
from ngramdb.models.recipe import Recipe
from ngramdb.progress import show_elapsed_time, split_into_batches, track_progress
from ngramdb.text.count_matrix import (
    compute_relative_frequencies,
    count_by_text,
    get_row,
)
from ngramdb.text.symbols import Tokenizer
from ngramdb.text.trie import TrieLevel, iter_trie_levels

DISTANCE_PROFILE_SIZES = (20, 50, 100, 500, 1000, 1500, 2000, 3000, 4000, 5000)  # Zečević's.
DELTA_PROFILE_SIZES = (50, 100, 200, 300, 500, 750, 1000, 1500, 2000, 3000, 5000)
_ELEMENT_BATCH_SIZE = 4_000_000  # The size of a dense matrix of test frequencies or scores.
_ENTRY_BATCH_SIZE = 1_000_000  # The entries of the test profiles that are indexed together.


class GridAxes(NamedTuple):
    """The parameters of a grid search. Both lists are in ascending order."""

    method: str
    unit: str
    ngram_sizes: list[int]
    profile_sizes: list[int]


class _SplitRows(NamedTuple):
    """A split as text indices of the sequence, which has the documents and then labeled texts."""

    held_out: Integers
    test: Integers


class _Predictions(NamedTuple):
    """The predictions for one split."""

    y_pred: Integers  # (n_texts, n_profile_sizes)
    min_profile_length: int


def make_grid_axes(
    method: str = "zecevic",
    unit: str | None = None,
    n: Iterable[int] | None = None,
    profile_sizes: Iterable[int] | None = None,
) -> GridAxes:
    """Validate the parameters of a grid search. Any that is None takes the default of `method`."""
    if method not in (*FORMULAS, "delta"):
        raise OptionError(
            f"a grid is for the profile distances ({', '.join(FORMULAS)}) and delta,"
            f" not '{method}'; compare takes any method"
        )
    if profile_sizes is None:
        profile_sizes = DISTANCE_PROFILE_SIZES if method in FORMULAS else DELTA_PROFILE_SIZES
    if n is None and method in FORMULAS:
        n = range(1, 11)
    recipe = Recipe(method, unit=unit, n=None if n is None else list(n))
    valid_sizes = {
        Recipe(method, profile_size=size).resolved_profile_size for size in profile_sizes
    }
    if not valid_sizes:
        raise OptionError("the list of profile sizes is empty")
    return GridAxes(
        method=method,
        unit=recipe.resolved_unit,
        ngram_sizes=list(recipe.ngram_sizes),
        profile_sizes=sorted(valid_sizes),
    )


@show_elapsed_time("Elapsed")
def run_grid_search(training_set: TrainingSet, splits: Sequence[Split], axes: GridAxes) -> Grid:
    """Evaluate each combination of `axes` on the `splits` of `training_set`."""
    training_set = training_set.select_candidates()
    y_true = encode_true_authors(splits)
    _check_memory_limit(training_set, axes)
    is_cross_validation = bool(splits[0].held_out)
    texts = training_set.get_texts()
    sequence = Tokenizer(axes.unit).encode(
        texts if is_cross_validation else texts + splits[0].texts
    )
    split_rows = [_locate_rows(training_set, split) for split in splits]
    predict = _predict_with_distance if axes.method in FORMULAS else _predict_with_delta
    levels = iter_trie_levels(sequence, axes.ngram_sizes)
    cells: list[Cell] = []
    for level in track_progress(levels, "Grid", len(axes.ngram_sizes)):
        predictions = list(predict(axes, level, training_set.labels, split_rows))
        cells += _build_cells(
            level.n, axes.profile_sizes, y_true, predictions, len(training_set.authors)
        )
    return Grid(
        method=axes.method,
        unit=axes.unit,
        texts=len(y_true),
        folds=len(splits) if is_cross_validation else None,
        sizes=axes.ngram_sizes,
        profile_sizes=axes.profile_sizes,
        cells=cells,
        copies=sum(split.copy_count for split in splits),
        group_by=splits[0].group_by,
    )


def _check_memory_limit(training_set: TrainingSet, axes: GridAxes) -> None:
    """Raise before any counting if the largest fit is estimated to exceed its limit."""
    feature_count = min(axes.profile_sizes[-1], DISTANCE_PROFILE_SIZES[-1])
    if axes.method in FORMULAS:
        lengths = np.minimum(training_set.character_counts, feature_count)
        check_profile_entry_count(int(lengths.sum()))
    else:
        check_weight_count(len(training_set.authors), feature_count)


def _locate_rows(training_set: TrainingSet, split: Split) -> _SplitRows:
    if not split.held_out:
        test_rows = len(training_set.documents) + np.arange(len(split.texts))
        return _SplitRows(held_out=np.arange(0), test=test_rows)
    row_by_id = {document.id: row for row, document in enumerate(training_set.documents)}
    held_out = np.array([row_by_id[document.id] for document in split.held_out])
    return _SplitRows(held_out=held_out, test=held_out[: len(split.texts)])


def _build_cells(
    n: int,
    profile_sizes: list[int],
    y_true: Integers,
    predictions: list[_Predictions],
    author_count: int,
) -> Iterator[Cell]:
    """Yield a cell for each of `profile_sizes`, from the `predictions` for all splits."""
    y_pred = np.concatenate([split.y_pred for split in predictions])
    min_profile_length = min(split.min_profile_length for split in predictions)
    for profile_size, column in zip(profile_sizes, y_pred.T, strict=True):
        confusion = ConfusionCounts(y_true, column, author_count)
        yield Cell(
            n=n,
            profile_size=profile_size,
            accuracy=confusion.accuracy,
            macro_f1=confusion.macro_f1,
            paper_accuracy=confusion.paper_accuracy,
            short_profile=min_profile_length < profile_size,
        )


def _predict_with_distance(
    axes: GridAxes, level: TrieLevel, labels: Integers, splits: list[_SplitRows]
) -> Iterator[_Predictions]:
    """Yield the predictions of a profile distance for each of `splits`."""
    max_size = axes.profile_sizes[-1]
    author_counts = count_by_text(level, find_run_indptr(labels))
    first_row = 0 if len(splits[0].held_out) else len(labels)
    text_counts = count_by_text(level, np.arange(first_row, len(level.sequence) + 1))
    for held_out, test_rows in splits:
        authors = list(
            _iter_author_profiles(author_counts, text_counts, labels, held_out, max_size)
        )
        y_pred = [np.zeros((0, len(axes.profile_sizes)), np.int64)]
        text_lengths = np.minimum(np.diff(text_counts.indptr), max_size)
        for rows in split_into_batches(
            (test_rows - first_row).tolist(), text_lengths.item, _ENTRY_BATCH_SIZE
        ):
            texts = [
                RankedProfile.from_counts(*get_row(text_counts, row), max_size) for row in rows
            ]
            y_pred.append(
                find_closest_profiles(FORMULAS[axes.method], authors, texts, axes.profile_sizes)
            )
        yield _Predictions(
            y_pred=np.concatenate(y_pred),
            min_profile_length=min(len(author.ngram_ids) for author in authors),
        )


def _iter_author_profiles(
    author_counts: csr_array,
    text_counts: csr_array,
    labels: Integers,
    held_out: Integers,
    size: int,
) -> Iterator[RankedProfile]:
    """Yield a profile for each row of `author_counts`, minus the `held_out` `text_counts`."""
    entry_count = 0
    for author in range(author_counts.shape[0]):
        ngram_ids, total_counts = get_row(author_counts, author)
        counts = total_counts.copy()
        for row in held_out[labels[held_out] == author].tolist():
            held_out_ids, held_out_counts = get_row(text_counts, row)
            counts[ngram_ids.searchsorted(held_out_ids)] -= held_out_counts
        profile = RankedProfile.from_counts(ngram_ids, counts, size)
        entry_count += len(profile.ngram_ids)
        check_profile_entry_count(entry_count)
        yield profile


def _predict_with_delta(
    axes: GridAxes, level: TrieLevel, labels: Integers, splits: list[_SplitRows]
) -> Iterator[_Predictions]:
    """Yield the predictions of Cosine Delta for each of `splits`.

    A feature's z-scores do not depend on the other features, so only the largest size is fitted.
    """
    matrix = count_by_text(level)
    lengths = level.sequence.lengths
    sizes = axes.profile_sizes
    for held_out, test_rows in splits:
        train_rows = np.delete(np.arange(len(labels)), held_out)
        totals = matrix[train_rows].sum(axis=0)
        features = rank_descending(totals)[: min(sizes[-1], np.count_nonzero(totals))]
        check_weight_count(int(labels.max()) + 1, len(features))
        counts = matrix[:, features]
        standardizer, author_frequencies = compute_author_frequencies(
            counts[train_rows], lengths[train_rows], labels[train_rows]
        )
        test_frequencies = compute_relative_frequencies(counts[test_rows], lengths[test_rows])
        columns = [
            _find_closest_authors(standardizer, author_frequencies, test_frequencies, size)
            for size in sizes
        ]
        yield _Predictions(y_pred=np.column_stack(columns), min_profile_length=len(features))


def _find_closest_authors(
    standardizer: Standardizer, author_frequencies: Floats, test_frequencies: csr_array, size: int
) -> Integers:
    """Return each test text's closest author by the first `size` features, of shape (n_texts,)."""
    truncated = Standardizer(means=standardizer.means[:size], stds=standardizer.stds[:size])
    author_vectors = truncated.transform(author_frequencies[:, :size])
    y_pred = np.full(test_frequencies.shape[0], NO_AUTHOR)
    batch_size = max(_ELEMENT_BATCH_SIZE // max(author_frequencies.shape), 1)
    for start in range(0, len(y_pred), batch_size):
        batch = test_frequencies[start : start + batch_size, :size].toarray()
        closest = (truncated.transform(batch) @ author_vectors.T).argmax(axis=1)
        y_pred[start : start + batch_size] = np.where(batch.any(axis=1), closest, NO_AUTHOR)
    return y_pred
