"""Screening: what of a questioned text counts toward the ranking, and what toward the verdict.

What a text shares word for word with the known texts counts toward neither. An author's habit and
the text's strongest phrases count toward the ranking, but a verdict must hold without them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Integers
from ngramdb.attribution.strongest_phrase import (
    MAX_TRIMMED_LENGTH,
    MAX_TRIMMED_WORD_COUNT,
    remove_strongest_phrases,
)
from ngramdb.document import DocumentRecord
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.query_batch import QueryBatch
from ngramdb.index.text_reuse import TextReuseDetector, split_around_spans
from ngramdb.models.base import Model, SegmentScores
from ngramdb.models.score_fusion import split_into_segments
from ngramdb.progress import show_elapsed_time


class ScreenedTexts(NamedTuple):
    """Two maskings of each text. A text that `is_shared` is not masked."""

    with_habits: Sequence[str]  # without the other shared passages; it keeps the text's offsets
    without_habits: Sequence[str]
    habits: list[list[str]]  # the passages of each text that are one author's habit
    is_shared: Array  # (n_texts,): whether a text has too few words of its own to be judged
    sources: list[DocumentRecord | None]  # the known document that each text largely copies


class MeasuredTexts(NamedTuple):
    """The scores of some texts before calibration."""

    segment_scores: SegmentScores
    word_counts: Integers  # (n_texts,)

    def take(self, indices: Sequence[int] | Integers) -> MeasuredTexts:
        return MeasuredTexts(self.segment_scores.take_texts(indices), self.word_counts[indices])


class ScreenedBatch(NamedTuple):
    """Texts with their scores before calibration. Each array has shape (n_texts,)."""

    texts: Sequence[str]  # with shared passages masked, except for habits
    full: MeasuredTexts
    trimmed: MeasuredTexts  # without `habits` and `phrases`
    habits: Sequence[list[str]]
    phrases: Sequence[dict[int, str]]  # each text's strongest phrase for its closest authors
    text_counts: Integers  # how many texts were pooled into each row
    is_shared: Array
    sources: Sequence[DocumentRecord | None]


def screen_texts(training_set: TrainingSet, texts: Sequence[str], *, mask: bool) -> ScreenedTexts:
    """Find the copies among `texts` and, if `mask` is set, mask the others' shared passages."""
    detector = TextReuseDetector.from_training_set(training_set, texts)
    sources = [
        training_set.documents[copy.source] if copy else None for copy in detector.find_copies()
    ]
    with_habits = list(texts)
    without_habits = list(texts)
    habits: list[list[str]] = [[] for _ in texts]
    is_shared = np.array([source is not None for source in sources])
    for row, text in enumerate(texts):
        if is_shared[row] or not detector.get_shared_spans(row):
            continue
        if detector.is_mostly_shared(row, keep_habits=True):
            is_shared[row] = True
            continue
        masked_text = detector.mask_shared_passages(row, allow_empty=True)
        if not any(map(str.isalnum, masked_text)):
            is_shared[row] = detector.is_mostly_shared(row)
        elif mask:
            with_habits[row] = without_habits[row] = masked_text
            habits[row] = detector.get_habits(row)
            if habits[row]:
                with_habits[row] = detector.mask_shared_passages(row, keep_habits=True)
                # A habit can fill whole windows, which must not count as blank ones.
                without_habits[row] = " ".join(
                    split_around_spans(text, detector.get_shared_spans(row))
                )
    return ScreenedTexts(with_habits, without_habits, habits, is_shared, sources)


@show_elapsed_time("Scoring")
def screen_and_score(model: Model, texts: Sequence[str], has_verdicts: bool) -> ScreenedBatch:
    """Score `texts`. If the method `has_verdicts`, also score what is left of them when trimmed."""
    screened = screen_texts(model.training_set, texts, mask=has_verdicts)
    if has_verdicts:
        full = _measure_texts(model, screened.with_habits, np.zeros(len(texts)))
        trimmed, phrases = _trim_and_measure(model, screened, full)
    else:  # Only pooling needs the lengths, and characters are a sufficient proxy.
        lengths = np.array([len(text) for text in texts])
        full = trimmed = MeasuredTexts(model.score_segments(QueryBatch(texts)), lengths)
        phrases = [{} for _ in texts]
    return ScreenedBatch(
        texts=screened.with_habits,
        full=full,
        trimmed=trimmed,
        habits=screened.habits,
        phrases=phrases,
        text_counts=np.ones(len(texts), np.int64),
        is_shared=screened.is_shared,
        sources=screened.sources,
    )


def _trim_and_measure(
    model: Model, screened: ScreenedTexts, full: MeasuredTexts
) -> tuple[MeasuredTexts, list[dict[int, str]]]:
    """Return the scores without habits and strongest phrases, and each text's phrases."""
    texts = list(screened.without_habits)
    phrases: list[dict[int, str]] = [{} for _ in texts]
    is_short = np.array([len(text) <= MAX_TRIMMED_LENGTH for text in texts])
    is_short |= full.word_counts <= MAX_TRIMMED_WORD_COUNT
    if short_rows := np.flatnonzero(is_short).tolist():
        scores = model.finalize_scores(full.take(short_rows).segment_scores.average_by_text())
        short_texts = [texts[row] for row in short_rows]
        trimmed_texts = remove_strongest_phrases(model.profile_scorer, short_texts, scores.values)
        for row, trimmed_text in zip(short_rows, trimmed_texts, strict=True):
            phrases[row], texts[row] = trimmed_text
    rows = [row for row, habits in enumerate(screened.habits) if habits or phrases[row]]
    if not rows:
        return full, phrases
    lacks_phrase = np.array([bool(phrases[row]) for row in rows], float)
    changed = _measure_texts(model, [texts[row] for row in rows], lacks_phrase)
    indices = np.arange(len(texts))
    indices[rows] = len(texts) + np.arange(len(rows))
    combined = MeasuredTexts(
        segment_scores=full.segment_scores.concatenate(changed.segment_scores),
        word_counts=np.append(full.word_counts, changed.word_counts),
    )
    return combined.take(indices), phrases


def _measure_texts(model: Model, texts: Sequence[str], lacks_phrase: Array) -> MeasuredTexts:
    """Return the model's scores, with the other arrays that calibration reads."""
    query_batch = QueryBatch(texts)
    arrays, indptr = model.score_segments(query_batch)
    window_to_segment, _ = split_into_segments(query_batch.window_counts)
    arrays |= model.comparability_checker.measure_segments(
        query_batch.list_windows(), window_to_segment
    )
    arrays["lacks_phrase"] = np.repeat(lacks_phrase, np.diff(indptr))[:, None]
    return MeasuredTexts(SegmentScores(arrays, indptr), query_batch.word_counts)
