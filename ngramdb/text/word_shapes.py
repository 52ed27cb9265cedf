"""Word shapes: the capitalization and character type of a word, without its spelling."""

import numpy as np

from ngramdb.arrays import Array, Integers, concatenate_ranges
from ngramdb.text.tokenization import classify_code_points, tokenize
from ngramdb.text.unicode import DIGIT, LETTER, UNSPACED

# A shape is a combination of these flags, and 0 is a lowercase word. The hashes of the typography
# features depend on the values.
CAPITALIZED = np.uint8(1)  # The first character is uppercase.
ALL_CAPS = np.uint8(2)  # There are several characters, and the first and last are uppercase.
NUMERIC = np.uint8(4)  # The first character is a digit.
SINGLE_LETTER = np.uint8(8)  # The word is one letter of a script that is written with spaces.
UNSPACED_SCRIPT = np.uint8(16)

# A word is represented by the first symbol whose flags are all set in its shape, or else by "a".
_FLAGS_BY_SYMBOL = {
    "0": NUMERIC,
    "字": UNSPACED_SCRIPT,
    "X": SINGLE_LETTER | CAPITALIZED,
    "x": SINGLE_LETTER,
    "W": ALL_CAPS,
    "A": CAPITALIZED,
}
_DISPLAY_NAMES = str.maketrans({"a": "word", "A": "Word", "W": "WORD"})


def classify_word_shapes(
    code_points: Array, classes: Array, starts: Integers, ends: Integers
) -> Array:
    """Return the uint8 shape flags of the words with the spans `starts` and `ends`.

    `classes` holds the character class of each of `code_points`.
    """
    first_classes = classes[starts]
    is_single = ends - starts == 1
    is_capitalized = _is_uppercase(code_points[starts])
    is_all_caps = is_capitalized & ~is_single
    is_all_caps[is_all_caps] = _is_uppercase(code_points[ends[is_all_caps] - 1])
    shapes: Array = (
        CAPITALIZED * is_capitalized
        | ALL_CAPS * is_all_caps
        | NUMERIC * (first_classes == DIGIT)
        | SINGLE_LETTER * (is_single & (first_classes == LETTER))
        | UNSPACED_SCRIPT * (first_classes == UNSPACED)
    )
    return shapes


def replace_words_with_shapes(code_points: Array) -> tuple[Array, Integers]:
    """Replace each word in `code_points` with one symbol for its shape.

    Return the resulting code points, and the offset in `code_points` of the source of each.
    """
    classes = classify_code_points(code_points)
    starts, ends, is_word = tokenize(classes)
    starts = starts[is_word]
    ends = ends[is_word]
    shapes = classify_word_shapes(code_points, classes, starts, ends)
    conditions = [shapes & flags == flags for flags in _FLAGS_BY_SYMBOL.values()]
    symbols = code_points.copy()
    symbols[starts] = np.select(conditions, list(map(ord, _FLAGS_BY_SYMBOL)), default=ord("a"))
    removed_offsets = concatenate_ranges(starts + 1, ends - starts - 1)
    source_offsets = np.delete(np.arange(len(code_points)), removed_offsets)
    return symbols[source_offsets], source_offsets


def format_shapes(shapes: str) -> str:
    """Return the shape symbols in `shapes` as they are displayed: "A, a" becomes "Word, word"."""
    return shapes.translate(_DISPLAY_NAMES)


def is_plain_shape(shapes: str) -> bool:
    """Return whether `shapes` has only lowercase or caseless words, and so shows no typography."""
    return not shapes.strip("ax字 ")


def _is_uppercase(code_points: Array) -> Array:
    return np.strings.isupper(code_points.view("<U1"))
