"""Batches of questioned texts, which are what a model scores."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from ngramdb.arrays import Integers
from ngramdb.index.inverted_index import Shard
from ngramdb.progress import split_into_batches, track_progress
from ngramdb.text.features import FEATURE_SETS, SHINGLES
from ngramdb.text.sampling import compute_window_spans, count_windows
from ngramdb.text.tokenization import split_words

_MAX_BATCH_CHARACTERS = 8_400_000
_MAX_BATCH_TEXTS = 4200
_SHINGLE_LENGTH = 5  # in words


class QueryBatch:
    """Normalized texts to score. `iter_query_batches` makes batches that fit in one shard."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts

    @cached_property
    def shard(self) -> Shard:
        """The inverted index of the texts."""
        return Shard.from_texts(self.texts, FEATURE_SETS[: SHINGLES + 1])

    @property
    def window_counts(self) -> Integers:
        return np.array([count_windows(len(text)) for text in self.texts])

    def list_windows(self) -> list[str]:
        return [
            text[start:end] for text in self.texts for start, end in compute_window_spans(len(text))
        ]

    @cached_property
    def word_counts(self) -> Integers:
        """Each text's word count without repeated passages, or 0 if the text has no letters."""
        shingle_counts = self.shard.sizes[SHINGLES, self.shard.first_windows].tolist()
        return np.array(list(map(_count_words, self.texts, shingle_counts, strict=True)))


def _count_words(text: str, distinct_shingle_count: int) -> int:
    if not any(map(str.isalpha, text)):
        return 0
    if distinct_shingle_count:
        return distinct_shingle_count + _SHINGLE_LENGTH - 1
    return len(split_words(text))


def iter_query_batches(
    texts: Iterable[str], label: str = "", max_texts: int = _MAX_BATCH_TEXTS
) -> Iterator[QueryBatch]:
    """Yield normalized `texts` in order, in batches of up to `max_texts` that fit in memory.

    A non-empty `label` shows a progress bar.
    """
    min_weight = _MAX_BATCH_CHARACTERS // min(max_texts, _MAX_BATCH_TEXTS)
    batches = split_into_batches(
        texts, lambda text: max(len(text), min_weight), _MAX_BATCH_CHARACTERS
    )
    return map(QueryBatch, track_progress(batches, label, len(batches)) if label else batches)
