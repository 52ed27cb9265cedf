"""Counting a vocabulary's features in the training documents and in questioned texts.

With the work cache enabled, a vocabulary takes its columns from the counts of a superset.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ngramdb.arrays import Array, Integers, match_sorted
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.work_cache import WorkCache
from ngramdb.progress import split_into_batches
from ngramdb.text.count_matrix import sum_rows_by_group
from ngramdb.text.symbols import SymbolSequence, Tokenizer
from ngramdb.text.vocabulary import SYMBOL_BATCH_SIZE, Vocabulary

# Shared counts take up to 45 bytes for each symbol, so a longer sequence is counted for each fit.
MAX_SHARED_SYMBOLS = 12_000_000


class TextCounts(NamedTuple):
    """The feature counts of some texts."""

    matrix: csr_array  # (n_texts, n_features)
    lengths: Integers  # (n_texts,): in symbols


class _CachedCounts(NamedTuple):
    ngrams: Array  # (n_features,)
    matrix: csr_array  # (n_texts, n_features)


@dataclass(frozen=True)
class TrainingFeatures:
    """A `vocabulary`, and the documents of `training_set` as its tokenizer encodes them."""

    training_set: TrainingSet
    vocabulary: Vocabulary
    sequence: SymbolSequence

    def count_by_document(self, rows: Integers | None = None) -> TextCounts:
        """Return the counts of the documents at the distinct, ascending `rows`, or of all."""
        if rows is None or len(rows) == len(self.sequence):
            matrix = _count_features(
                self.training_set.snapshot.work_cache,
                slot="document counts",
                key=self.training_set.scope,
                vocabulary=self.vocabulary,
                sequence=self.sequence,
            )
            return TextCounts(matrix=matrix, lengths=self.sequence.lengths)
        if self._shares_counts:
            matrix, lengths = self.count_by_document()
            return TextCounts(matrix=matrix[rows], lengths=lengths[rows])
        sequence = self.sequence.take(rows)
        return TextCounts(matrix=self.vocabulary.transform(sequence), lengths=sequence.lengths)

    def count_by_author(self) -> csr_array:
        """Return the counts of each author's documents, of shape (n_authors, n_features)."""
        author_count = len(self.training_set.authors)
        if self._shares_counts:
            matrix = self.count_by_document().matrix
            return sum_rows_by_group(matrix, self.training_set.labels, author_count)
        # One row for each batch of an author's documents is far smaller than one for each document.
        labels = []
        batch_sizes = []
        for label, documents in enumerate(self.training_set.by_author.values()):
            for batch in split_into_batches(
                documents, lambda document: document.characters, SYMBOL_BATCH_SIZE
            ):
                labels.append(label)
                batch_sizes.append(len(batch))
        matrix = self.vocabulary.transform(self.sequence.merge_texts(batch_sizes))
        return sum_rows_by_group(matrix, np.array(labels), author_count)

    @property
    def _shares_counts(self) -> bool:
        is_enabled = self.training_set.snapshot.work_cache.is_enabled
        return is_enabled and len(self.sequence.symbols) <= MAX_SHARED_SYMBOLS


def count_queries(
    training_set: TrainingSet, vocabulary: Vocabulary, texts: Sequence[str]
) -> TextCounts:
    """Return the counts of `vocabulary` in the normalized `texts`."""
    work_cache = training_set.snapshot.work_cache
    tokenizer = Tokenizer(vocabulary.tokenizer.unit, vocabulary.tokenizer.by_sentence)
    sequence = vocabulary.tokenizer.filter_words(
        work_cache.get_or_compute(
            "query symbols", (tokenizer, texts), lambda: tokenizer.encode(texts)
        )
    )
    matrix = _count_features(work_cache, "query counts", texts, vocabulary, sequence)
    return TextCounts(matrix=matrix, lengths=sequence.lengths)


def _count_features(
    work_cache: WorkCache, slot: str, key: object, vocabulary: Vocabulary, sequence: SymbolSequence
) -> csr_array:
    """Return `vocabulary.transform(sequence)`. `key` identifies the texts of `sequence`."""
    ngrams = vocabulary.ngrams
    counts = work_cache.get_or_compute(
        slot,
        (vocabulary.tokenizer, key),
        lambda: _CachedCounts(ngrams=ngrams, matrix=vocabulary.transform(sequence)),
        is_usable=lambda cached: set(cached.ngrams.tolist()).issuperset(ngrams.tolist()),
    )
    if len(counts.ngrams) == len(ngrams):
        return counts.matrix
    _, columns = match_sorted(ngrams, counts.ngrams)
    return counts.matrix[:, columns]
