"""Tokenization into words and punctuation tokens, in any script.

A word is a run of letters and digits with their combining marks. In a script that is written
without spaces, each character is a word.
"""

from collections import defaultdict
from itertools import count
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Integers
from ngramdb.text.unicode import (
    COMBINING_MARK,
    DIGIT,
    LETTER,
    PUNCTUATION,
    SPACE,
    classify_character,
)

CODE_POINT_COUNT = 0x110000
# The character class of each code point. An entry is 0 until it is first looked up.
_CLASS_TABLE = np.zeros(CODE_POINT_COUNT, np.uint8)


class TokenSpans(NamedTuple):
    """The start and end offsets of tokens. A token that is not a word is a punctuation token."""

    starts: Integers
    ends: Integers
    is_word: Array


class TokenEncoder:
    """Assigns consecutive ids, from 0, to token strings in order of first occurrence."""

    def __init__(self) -> None:
        self._token_ids: dict[str, int] = defaultdict(count().__next__)

    @property
    def vocabulary(self) -> list[str]:
        """The distinct tokens encoded so far, indexed by id."""
        return list(self._token_ids)

    def encode(self, tokens: list[str]) -> Array:
        """Return the int32 id of each of `tokens`, adding new tokens to the vocabulary."""
        return np.fromiter(map(self._token_ids.__getitem__, tokens), np.int32, len(tokens))


def to_code_points(text: str) -> Array:
    """Return the code points of `text` as a read-only uint32 array."""
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


def decode_code_points(code_points: Array) -> str:
    """Return the string that the uint32 array `code_points` encodes."""
    return code_points.tobytes().decode("utf-32-le")


def classify_code_points(code_points: Array) -> Array:
    """Return the character class (see `classify_character`) of each of `code_points`."""
    classes = _CLASS_TABLE.take(code_points)
    if not classes.all():
        uncached = list(set(code_points[classes == 0].tolist()))
        _CLASS_TABLE[uncached] = [classify_character(chr(code_point)) for code_point in uncached]
        classes = _CLASS_TABLE.take(code_points)
    return classes


def tokenize(classes: Array) -> TokenSpans:
    """Return the token spans of a text whose characters have the given `classes`."""
    padded_classes, is_boundary = _find_boundaries(classes)
    is_in_token = padded_classes != SPACE
    starts = np.flatnonzero(is_boundary & is_in_token[1:])
    ends = np.flatnonzero(is_boundary & is_in_token[:-1])
    return TokenSpans(starts=starts, ends=ends, is_word=padded_classes[starts + 1] != PUNCTUATION)


def locate_words(text: str) -> tuple[Integers, Integers]:
    """Return the start offsets and the end offsets of the words in `text`."""
    starts, ends, is_word = tokenize(classify_code_points(to_code_points(text)))
    return starts[is_word], ends[is_word]


def find_word_spans(text: str) -> list[tuple[int, int]]:
    """Return the (start, end) offsets of each word in `text`."""
    starts, ends = locate_words(text)
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def split_tokens(code_points: Array, *, include_punctuation: bool) -> list[str]:
    """Return the words in `code_points`, and the punctuation tokens if `include_punctuation`."""
    # `str.split` is faster than slicing, so spaces replace all other characters and are inserted
    # between adjacent tokens.
    padded_classes, is_boundary = _find_boundaries(classify_code_points(code_points))
    is_in_token = padded_classes != SPACE
    if not include_punctuation:
        is_in_token &= padded_classes != PUNCTUATION
    delimited = np.where(is_in_token[1:-1], code_points, ord(" "))
    undelimited_offsets = np.flatnonzero(is_boundary & is_in_token[:-1] & is_in_token[1:])
    if len(undelimited_offsets):
        delimited = np.insert(delimited, undelimited_offsets, ord(" "))
    return decode_code_points(delimited).split()


def split_words(text: str) -> list[str]:
    """Return the words in `text`."""
    return split_tokens(to_code_points(text), include_punctuation=False)


def _find_boundaries(classes: Array) -> tuple[Array, Array]:
    """Return `classes` padded with a SPACE at each end, and whether a token may end at each offset.

    For n characters the shapes are (n + 2,) and (n + 1,). In the first array, a digit has the
    class LETTER, and a combining mark has the class of its base character.
    """
    padded = np.concatenate(([SPACE], classes, [SPACE]), dtype=np.uint8, casting="unsafe")
    padded[padded == DIGIT] = LETTER
    is_combining = padded == COMBINING_MARK
    if is_combining.any():
        padded = padded[np.maximum.accumulate(np.where(is_combining, 0, np.arange(len(padded))))]
    is_letter = padded == LETTER
    return padded, ~((is_letter[:-1] & is_letter[1:]) | is_combining[1:])
