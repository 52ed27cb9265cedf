"""64-bit hashes of tokens and n-grams, with their spans in the source text.

Stored indexes and the shipped weights depend on these hash values, so they must not change.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Hashes, Integers, compute_indptr
from ngramdb.text.folding import fold_code_points
from ngramdb.text.tokenization import classify_code_points, to_code_points, tokenize
from ngramdb.text.unicode import DIGIT

# An n-gram hash occupies the high bits of a 64-bit key. These low bits hold a window id.
WINDOW_ID_MASK = np.uint64(0xFFFF)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# The separator is a punctuation token, so that a text does not affect how the next one is folded.
_TEXT_SEPARATOR = " \x01 "


def hash_ngrams(values: Array, n: int) -> Hashes:
    """Return a hash of each `n` consecutive unsigned `values`, of shape (len(values) - n + 1,)."""
    ngram_count = max(len(values) - n + 1, 0)
    hashes = values[:ngram_count].astype(np.uint64)
    _mix_in_place(hashes)
    for offset in range(1, n):
        hashes += values[offset : offset + ngram_count]
        _mix_in_place(hashes)
    return hashes


class HashedNgrams(NamedTuple):
    """The hashes of n-grams or tokens, with their start and end offsets in characters."""

    hashes: Hashes
    starts: Integers
    ends: Integers

    def take(self, indices: Array | slice) -> HashedNgrams:
        """Return the elements that `indices` selects: an index array, a mask or a slice."""
        return HashedNgrams(
            hashes=self.hashes[indices], starts=self.starts[indices], ends=self.ends[indices]
        )

    def to_ngrams(self, n: int) -> HashedNgrams:
        """Combine each `n` consecutive elements into an n-gram, with the window id bits cleared."""
        hashes = hash_ngrams(self.hashes, n)
        hashes *= _MULTIPLIER
        hashes &= ~WINDOW_ID_MASK
        return HashedNgrams(
            hashes=hashes, starts=self.starts[: len(hashes)], ends=self.ends[n - 1 :]
        )


class TokenizedBatch:
    """A batch of texts that are concatenated, folded and tokenized.

    All public offsets index `code_points`, the concatenation before folding. The hash of an n-gram
    within one text does not depend on the other texts.

    Attributes:
        starts, ends: The span of each text, of shape (n_texts,).
        is_word, is_number, lengths: The type and folded length of each token, of shape (n_tokens,).
    """

    def __init__(self, texts: Sequence[str]) -> None:
        text_lengths = np.array([len(text) for text in texts], np.int64)
        separator_length = len(_TEXT_SEPARATOR)
        self.starts = compute_indptr(text_lengths + separator_length)[:-1] + separator_length
        self.ends = self.starts + text_lengths
        self.code_points = to_code_points(_TEXT_SEPARATOR.join(["", *texts, ""]))

        folded, self._source_offsets = fold_code_points(self.code_points)
        classes = classify_code_points(folded)
        self._folded_starts, self._folded_ends, self.is_word = tokenize(classes)
        self.is_number = classes[self._folded_starts] == DIGIT
        self.lengths = self._folded_ends - self._folded_starts

        # With prefix sums, the polynomial hash of any substring takes constant time.
        powers, self._inverse_powers = _compute_powers(len(folded).bit_length())
        self._prefix_sums = np.zeros(len(folded) + 1, np.uint64)
        np.cumsum((folded + np.uint32(1)) * powers[: len(folded)], out=self._prefix_sums[1:])

    @cached_property
    def tokens(self) -> HashedNgrams:
        """The words and punctuation tokens."""
        return HashedNgrams(
            hashes=self._hash_substrings(self._folded_starts, self._folded_ends),
            starts=self._source_offsets[self._folded_starts],
            ends=self._source_offsets[self._folded_ends - 1] + 1,
        )

    @cached_property
    def words(self) -> HashedNgrams:
        """The tokens that are words."""
        return self.tokens.take(np.flatnonzero(self.is_word))

    def hash_prefixes(self, length: int) -> Hashes:
        """Return the hash of the first `length` characters of each token."""
        prefix_ends = np.minimum(self._folded_ends, self._folded_starts + length)
        return self._hash_substrings(self._folded_starts, prefix_ends)

    def hash_suffixes(self, length: int) -> Hashes:
        """Return the hash of the last `length` characters of each token."""
        suffix_starts = np.maximum(self._folded_starts, self._folded_ends - length)
        return self._hash_substrings(suffix_starts, self._folded_ends)

    def hash_character_ngrams(self, n: int) -> HashedNgrams:
        """Return the character n-grams of the folded text, with the window id bits cleared."""
        hashes = self._prefix_sums[n:] - self._prefix_sums[:-n]
        hashes *= self._inverse_powers[: len(hashes)]
        hashes &= ~WINDOW_ID_MASK
        return HashedNgrams(
            hashes=hashes,
            starts=self._source_offsets[: len(hashes)],
            ends=self._source_offsets[n - 1 :] + 1,
        )

    def _hash_substrings(self, starts: Integers, ends: Integers) -> Hashes:
        """Return the polynomial hash of the folded text from each of `starts` to each of `ends`."""
        hashes: Hashes = self._prefix_sums[ends] - self._prefix_sums[starts]
        hashes *= self._inverse_powers[starts]
        return hashes


def _mix_in_place(hashes: Hashes) -> None:
    """Mix the bits of `hashes` nonlinearly, so that n-grams of the same letters do not collide."""
    hashes *= _MULTIPLIER
    hashes ^= hashes >> np.uint64(29)


@cache
def _compute_powers(bit_count: int) -> tuple[Array, Array]:
    """Return M**(i + 1) and M**-i modulo 2**64, for i < 2**`bit_count` and the multiplier M."""
    inverse = np.uint64(pow(int(_MULTIPLIER), -1, 2**64))
    powers = np.cumprod(np.full(2**bit_count, _MULTIPLIER))
    inverse_powers = np.cumprod(np.full(2**bit_count, inverse))
    inverse_powers *= _MULTIPLIER
    return powers, inverse_powers
