"""Pooling: one row of scores for several texts by one person."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, Integers
from ngramdb.attribution.diagnostics import detect_other_language
from ngramdb.attribution.screening import MeasuredTexts, ScreenedBatch
from ngramdb.document import DocumentRecord
from ngramdb.models.base import Model, Scores, SegmentScores

# The weight of a text that cannot be judged. Such texts still give a ranking and an abstention
# reason if there is no other.
_FALLBACK_WEIGHT = 1e-9


class PooledInputs(NamedTuple):
    """The texts behind one row."""

    texts: Sequence[str]
    segment_scores: Sequence[SegmentScores]  # one for each text, if they are kept
    weights: Floats  # (n_texts,): they sum to 1, and are 0 for an excluded text


def pool_batches(
    model: Model, batches: Iterable[ScreenedBatch], keep_scores: bool
) -> tuple[ScreenedBatch, PooledInputs]:
    """Return one row with the weighted mean scores of the texts in `batches`, and its inputs."""
    full_sums: dict[str, Array] = {}
    trimmed_sums: dict[str, Array] = {}
    habits: list[str] = []
    phrases: dict[int, str] = {}
    texts: list[str] = []
    sources: list[DocumentRecord | None] = []
    segment_scores: list[SegmentScores] = []
    columns: list[tuple[Floats, Integers, Integers, Array]] = []
    for batch in batches:
        means = batch.full.segment_scores.average_by_text()
        weights = _compute_weights(batch, model.finalize_scores(means))
        _add_weighted_rows(full_sums, means, weights)
        _add_weighted_rows(trimmed_sums, batch.trimmed.segment_scores.average_by_text(), weights)
        habits += chain.from_iterable(batch.habits)
        phrases = dict(chain.from_iterable(map(dict.items, batch.phrases))) | phrases
        texts += batch.texts
        sources += batch.sources
        columns.append(
            (weights, batch.full.word_counts, batch.trimmed.word_counts, batch.is_shared)
        )
        if keep_scores:
            segment_scores += (
                batch.full.segment_scores.take_texts([row]) for row in range(len(weights))
            )
    weights, *word_counts, is_shared = map(np.concatenate, zip(*columns, strict=True))

    is_usable = weights > _FALLBACK_WEIGHT
    usable_count = int(is_usable.sum())
    is_counted = is_usable if usable_count else ~is_usable
    total_weight = weights.sum() or np.nan
    full, trimmed = (
        MeasuredTexts(
            SegmentScores(
                {name: row[None] / total_weight for name, row in sums.items()}, np.r_[:2]
            ),
            word_counts=np.array([counts[is_counted].sum()]),
        )
        for sums, counts in zip((full_sums, trimmed_sums), word_counts, strict=True)
    )
    pooled_batch = ScreenedBatch(
        texts=[" ".join(texts)],
        full=full,
        trimmed=trimmed,
        habits=[habits],
        phrases=[phrases],
        text_counts=np.array([max(usable_count, 1)]),
        is_shared=np.array([not usable_count and is_shared.any()]),
        sources=[None if usable_count else next(filter(None, sources), None)],
    )
    weights = np.where(is_counted, weights, 0)
    return pooled_batch, PooledInputs(texts, segment_scores, weights / (weights.sum() or 1))


def _add_weighted_rows(sums: dict[str, Array], arrays: dict[str, Array], weights: Floats) -> None:
    """Add the weighted sum of the rows of each of `arrays` to `sums`."""
    is_scored = weights > 0  # the other rows may be NaN
    for name, rows in arrays.items():
        sums[name] = sums.get(name, 0) + weights[is_scored] @ rows[is_scored]


def _compute_weights(batch: ScreenedBatch, scores: Scores) -> Floats:
    """Return each text's unnormalized weight, which is 0 if it has no score.

    The weight is √length, because the noise of a text's scores falls with that.
    """
    word_counts = batch.full.word_counts
    is_usable = (
        (word_counts > 0)
        & ~batch.is_shared
        & ~detect_other_language(scores.diagnostics, word_counts)
    )
    weights: Floats = np.where(is_usable, np.sqrt(word_counts), _FALLBACK_WEIGHT)
    weights[np.isnan(scores.values[:, 0])] = 0
    return weights
