"""The feature sets of the inverted index. Each extracts one type of hashed n-gram.

No feature set depends on the language or on other texts. All except typography are extracted from
the folded text.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Integers, mark_run_starts
from ngramdb.text.hashing import HashedNgrams, TokenizedBatch
from ngramdb.text.tokenization import classify_code_points, tokenize
from ngramdb.text.unicode import SPACE
from ngramdb.text.word_shapes import UNSPACED_SCRIPT, classify_word_shapes

MASK_HASH = np.uint64(1 << 40)  # The hash of a masked word. It exceeds every code point.
BUCKET_BITS = 10  # Twice as many buckets gained 0.3 points, but made fitting four times as slow.
BUCKET_COUNT = 2**BUCKET_BITS

_MAX_UNMASKED_LENGTH = 4  # In most languages, words this short are mostly function words.
# The sizes of boundary n-grams, in words. Any text may start with one or two common words, and
# shingles detect longer passages.
_MIN_LEADING_WORDS = 3
_MIN_TRAILING_WORDS = 2
_MAX_BOUNDARY_WORDS = 9


class FeatureSet(NamedTuple):
    """A type of n-gram, and how it is indexed.

    Attributes:
        extract: The function that returns the n-grams of a batch.
        is_counted: Whether a window's n-grams are counted in `BUCKET_COUNT` hash buckets.
            Otherwise the features are binary.
        is_document_level: Whether all n-grams of a text are assigned to its first window.
    """

    extract: Callable[[TokenizedBatch], list[HashedNgrams]]
    is_counted: bool = False
    is_document_level: bool = False


def _extract_character_ngrams(batch: TokenizedBatch) -> list[HashedNgrams]:
    return [batch.hash_character_ngrams(5)]


def _extract_token_bigrams(batch: TokenizedBatch) -> list[HashedNgrams]:
    return [batch.tokens.to_ngrams(2)]


def _extract_token_prefixes(batch: TokenizedBatch) -> list[HashedNgrams]:
    return [batch.tokens._replace(hashes=batch.hash_prefixes(5)).to_ngrams(1)]


def _extract_masked_trigrams(batch: TokenizedBatch) -> list[HashedNgrams]:
    """Return word trigrams, with one mask for numbers and another for long words."""
    words = batch.words
    is_number = batch.is_number[batch.is_word]
    is_masked = is_number | (batch.lengths[batch.is_word] > _MAX_UNMASKED_LENGTH)
    mask_hashes = MASK_HASH << is_number.astype(np.uint64)
    return [words._replace(hashes=np.where(is_masked, mask_hashes, words.hashes)).to_ngrams(3)]


def _extract_typography(batch: TokenizedBatch) -> list[HashedNgrams]:
    """Return bigrams of word shapes and unfolded punctuation, and trigrams without repeats."""
    classes = classify_code_points(batch.code_points)
    starts, ends, is_word = tokenize(classes)
    shapes = classify_word_shapes(batch.code_points, classes, starts, ends) & ~UNSPACED_SCRIPT
    hashes = np.where(
        is_word, (shapes + 1).astype(np.uint64) * MASK_HASH, batch.code_points[starts]
    )
    # The lowest bit records whether whitespace follows the token.
    hashes *= np.uint64(2)
    hashes += classes[ends] == SPACE
    tokens = HashedNgrams(hashes=hashes, starts=starts, ends=ends)
    return [tokens.to_ngrams(2), tokens.take(mark_run_starts(hashes)).to_ngrams(3)]


def _extract_shingles(batch: TokenizedBatch) -> list[HashedNgrams]:
    return [batch.words.to_ngrams(5)]


def _extract_boundary_ngrams(batch: TokenizedBatch) -> list[HashedNgrams]:
    """Return the leading and trailing word n-grams of each text, such as greetings and footers."""
    words = batch.words
    start_indices = words.starts.searchsorted(batch.starts)
    end_indices = words.starts.searchsorted(batch.ends)
    ngrams = []
    for n in range(_MIN_TRAILING_WORDS, _MAX_BOUNDARY_WORDS + 1):
        has_ngram = end_indices - start_indices >= n
        ngrams.append(_hash_selected_ngrams(words, end_indices[has_ngram] - n, n, salt=0))
        if n >= _MIN_LEADING_WORDS:
            ngrams.append(_hash_selected_ngrams(words, start_indices[has_ngram], n, salt=1))
    return ngrams


def _hash_selected_ngrams(
    words: HashedNgrams, start_indices: Integers, n: int, salt: int
) -> HashedNgrams:
    """Return the n-grams of `words` at `start_indices`. Their hashes also depend on `salt`."""
    selected_words = words.take((start_indices[:, None] + np.arange(n)).ravel())
    selected_words.hashes[::n] += np.uint64(salt)
    return selected_words.to_ngrams(n).take(np.arange(len(start_indices)) * n)


FEATURE_SETS = (
    FeatureSet(extract=_extract_character_ngrams),
    FeatureSet(extract=_extract_token_bigrams),
    FeatureSet(extract=_extract_token_prefixes),
    FeatureSet(extract=_extract_masked_trigrams),
    FeatureSet(extract=_extract_typography, is_counted=True),
    FeatureSet(extract=_extract_shingles, is_document_level=True),
    FeatureSet(extract=_extract_boundary_ngrams, is_document_level=True),
)
FEATURE_SET_IDS = range(len(FEATURE_SETS))
(
    CHARACTER_NGRAMS,
    TOKEN_BIGRAMS,
    TOKEN_PREFIXES,
    MASKED_TRIGRAMS,
    TYPOGRAPHY,
    SHINGLES,
    BOUNDARY_NGRAMS,
) = FEATURE_SET_IDS
