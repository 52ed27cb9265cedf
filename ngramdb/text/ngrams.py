"""Exact counts of byte, character and word n-grams. No n-gram spans two texts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from ngramdb.arrays import Array, Integers, match_sorted, rank_descending
from ngramdb.errors import OptionError
from ngramdb.limits import MAX_N
from ngramdb.progress import track_progress
from ngramdb.text.sampling import split_into_chunks
from ngramdb.text.symbols import Tokenizer
from ngramdb.text.tokenization import split_words
from ngramdb.text.trie import count_distinct_ngrams

UNITS = ("byte", "char", "word")


@dataclass(frozen=True, eq=False)
class NgramCounts:
    """Distinct n-grams in byte order, with their counts.

    Attributes:
        raw_ngrams: The n-grams as UTF-8, with words separated by a space. The dtype is object
            (bytes) or a fixed-width void, which is faster to create.
        counts: The count of each n-gram.
        total: The number of n-gram occurrences in the texts, including n-grams that are not listed.
    """

    raw_ngrams: Array
    counts: Integers
    total: int

    @classmethod
    def from_dict(cls, counts: Mapping[bytes, int], total: int | None = None) -> NgramCounts:
        """Return the n-grams in the mapping `counts`. `total` defaults to the sum of its values."""
        ngrams = sorted(counts)
        ngram_counts = np.fromiter(map(counts.__getitem__, ngrams), np.int64, len(ngrams))
        return cls(
            raw_ngrams=np.array(ngrams, object),
            counts=ngram_counts,
            total=int(ngram_counts.sum()) if total is None else total,
        )

    @cached_property
    def ngrams(self) -> Array:
        """The n-grams as bytes objects."""
        return self.raw_ngrams.astype(object, copy=False)

    def __len__(self) -> int:
        return len(self.counts)

    def to_dict(self) -> dict[bytes, int]:
        return dict(zip(self.ngrams.tolist(), self.counts.tolist(), strict=True))

    def take(self, indices: Array) -> NgramCounts:
        """Return the n-grams that `indices` (sorted, or a mask) selects, with the same total."""
        return NgramCounts(
            raw_ngrams=self.raw_ngrams[indices], counts=self.counts[indices], total=self.total
        )

    def subtract(self, other: NgramCounts) -> NgramCounts:
        """Subtract `other`, the counts of a subset of the texts, and drop zero counts."""
        indices, other_indices = match_sorted(self.ngrams, other.ngrams)
        counts = self.counts.copy()
        counts[indices] -= other.counts[other_indices]
        difference = NgramCounts(
            raw_ngrams=self.raw_ngrams, counts=counts, total=self.total - other.total
        )
        return difference.take(counts > 0)

    def rank(self) -> Integers:
        """Return the indices of the n-grams by descending count, with ties in byte order."""
        return rank_descending(self.counts)

    def select_top(self, size: int) -> NgramCounts:
        """Return the profile of the `size` most frequent n-grams."""
        return self if len(self) <= size else self.take(np.sort(self.rank()[:size]))


def check_unit_and_n(unit: str, n: int) -> None:
    """Raise OptionError unless `unit` is in `UNITS` and `n` is from 1 to `MAX_N`."""
    if unit not in UNITS:
        raise OptionError(f"no unit '{unit}'; choose byte, char or word")
    if not 1 <= n <= MAX_N:
        raise OptionError(f"n must be from 1 to {MAX_N}, got {n}")


def count_ngrams(texts: Sequence[str], unit: str, n: int) -> NgramCounts:
    """Return the combined counts of the n-grams of `n` units in the normalized `texts`."""
    if (unit, n) == ("word", 1):
        return _count_words(texts)
    sequence = Tokenizer(unit).encode(texts)
    [(_, positions, counts)] = count_distinct_ngrams(sequence, [n])
    return NgramCounts(
        raw_ngrams=sequence.decode_ngrams(positions, n), counts=counts, total=int(counts.sum())
    )


def decode_ngram(ngram: bytes) -> str:
    """Decode the UTF-8 `ngram`, escaping each byte of an incomplete character, as in \\xd0."""
    return ngram.decode(errors="backslashreplace")


def _count_words(texts: Sequence[str]) -> NgramCounts:
    """Count the word unigrams in `texts`, which every `add` requires.

    Unigrams need no positions, and encoding them as a symbol sequence takes a third longer.
    """
    chunks = split_into_chunks(" ".join(texts))
    words_by_chunk = map(split_words, track_progress(chunks, "Counting", len(chunks)))
    word_counts = Counter(chain.from_iterable(words_by_chunk))
    return NgramCounts.from_dict({word.encode(): count for word, count in word_counts.items()})
