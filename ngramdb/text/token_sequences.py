"""Texts as sequences of token ids in a shared lexicon.

The tokens are folded words and punctuation tokens, so they do not depend on the edition.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import (
    Array,
    Hashes,
    Integers,
    compute_indptr,
    concatenate_ranges,
    sample_evenly,
)
from ngramdb.text.folding import fold_code_points
from ngramdb.text.hashing import hash_ngrams
from ngramdb.text.tokenization import (
    TokenEncoder,
    classify_code_points,
    split_tokens,
    to_code_points,
    tokenize,
)
from ngramdb.text.unicode import PUNCTUATION

_CHARACTER_NGRAM_SIZES = (3, 4, 5)  # A token is first padded with a space at each end.


class Lexicon:
    """The properties of distinct tokens, indexed by token id.

    Attributes:
        hashes, is_word: The hash and the type of each token, of shape (n_tokens,).
        ngram_hashes: The hashes of the character n-grams of all tokens, concatenated.
        ngram_starts, ngram_counts: Each token's range in `ngram_hashes`, of shape (n_tokens,).
    """

    def __init__(self, tokens: list[str]) -> None:
        padded_tokens = [f" {token} " for token in tokens]
        code_points = to_code_points("".join(padded_tokens))
        indptr = compute_indptr(list(map(len, padded_tokens)))
        hashes_by_size = [hash_ngrams(code_points, n) for n in _CHARACTER_NGRAM_SIZES]
        # `counts` and `starts` have shape (n_tokens, n_sizes).
        counts = np.maximum(np.diff(indptr)[:, None] - _CHARACTER_NGRAM_SIZES + 1, 0)
        starts = indptr[:-1, None] + compute_indptr(list(map(len, hashes_by_size)))[:-1]
        ngram_indices = concatenate_ranges(starts.ravel(), counts.ravel())
        self.ngram_hashes: Hashes = np.concatenate(hashes_by_size)[ngram_indices]
        self.ngram_counts: Integers = counts.sum(axis=1)
        self.ngram_starts = compute_indptr(self.ngram_counts)[:-1]
        self.hashes: Hashes = np.add.reduceat(self.ngram_hashes, self.ngram_starts)
        self.is_word: Array = classify_code_points(code_points[indptr[:-1] + 1]) != PUNCTUATION


class TokenSequence(NamedTuple):
    """A text as an array of token ids in `lexicon`."""

    token_ids: Array
    lexicon: Lexicon

    @property
    def is_word(self) -> Array:
        return self.lexicon.is_word.take(self.token_ids)

    @property
    def word_count(self) -> int:
        return int(np.count_nonzero(self.is_word))

    def take(self, indices: Array | slice) -> TokenSequence:
        """Return the tokens that `indices` selects: an index array, a mask or a slice."""
        return TokenSequence(token_ids=self.token_ids[indices], lexicon=self.lexicon)

    def subsample(self, length: int, segment_count: int = 8) -> TokenSequence:
        """Return at most `length` tokens, from `segment_count` evenly spaced segments."""
        if len(self.token_ids) <= length:
            return self
        starts = sample_evenly(len(self.token_ids), segment_count)
        lengths = np.full(segment_count, length // segment_count)
        return self.take(concatenate_ranges(starts, lengths))

    def split_evenly(self, count: int) -> list[TokenSequence]:
        """Split the sequence into `count` segments whose lengths differ by at most 1."""
        segments = np.array_split(self.token_ids, count)
        return [TokenSequence(token_ids=segment, lexicon=self.lexicon) for segment in segments]


def encode_texts(texts: Iterable[str]) -> list[TokenSequence]:
    """Encode `texts` in one lexicon. Token ids depend on the lexicon, but token hashes do not."""
    encoder = TokenEncoder()
    encoded_texts = [encoder.encode(split_folded_tokens(text)) for text in texts]
    lexicon = Lexicon(encoder.vocabulary)
    return [TokenSequence(token_ids=token_ids, lexicon=lexicon) for token_ids in encoded_texts]


def find_token_spans(text: str) -> tuple[Integers, Integers]:
    """Return the start and end in `text` of each token that `encode_texts` produces for it."""
    folded, source_offsets = fold_code_points(to_code_points(text))
    starts, ends, _ = tokenize(classify_code_points(folded))
    return source_offsets[starts], source_offsets[ends - 1] + 1


def split_folded_tokens(text: str) -> list[str]:
    folded = fold_code_points(to_code_points(text))[0]
    return split_tokens(folded, include_punctuation=True)
