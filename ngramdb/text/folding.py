"""Character folding, which removes differences between editions, keyboards and typesetters.

Folding removes letter case, accents, variant letters, the form of quotation marks and dashes, and
the whitespace around punctuation. Lexical features are extracted from the folded text.
"""

import unicodedata
from functools import cache

import numpy as np

from ngramdb.arrays import Array, Integers, concatenate_ranges
from ngramdb.text.tokenization import (
    CODE_POINT_COUNT,
    classify_code_points,
    decode_code_points,
    to_code_points,
)
from ngramdb.text.unicode import PUNCTUATION, SPACE, is_accent

# Characters that printers have used interchangeably, and that Unicode normalization does not merge.
_VARIANTS = str.maketrans(
    {"v": "u", "j": "i", "ı": "i", "æ": "ae", "œ": "oe", "_": " ", "。": ".", "、": ","}
    | {"ѣ": "е", "і": "и", "ѳ": "ф", "ѵ": "и", "ي": "ی", "ى": "ی", "ك": "ک", "ـ": "", "−": "-"}
)
_QUOTES = '"`´ʼʻ′″‚„「」『』〝〞᾽᾿'
_MAX_EXPANSION_LENGTH = 4  # One character folds to at most this many.
# The folded value of each code point. An entry is 0 until it is first looked up, and
# _VARIABLE_LENGTH if the character folds to no character or to several.
_FOLDING_TABLE = np.zeros(CODE_POINT_COUNT, np.uint32)
_VARIABLE_LENGTH = np.uint32(CODE_POINT_COUNT)


def fold_text(text: str) -> str:
    """Return the folded form of `text`."""
    return decode_code_points(fold_code_points(to_code_points(text))[0])


def fold_code_points(code_points: Array) -> tuple[Array, Integers]:
    """Return the folded code points, and the offset in `code_points` of the source of each."""
    folded, source_offsets = _fold_characters(code_points)
    retained_indices = np.flatnonzero(_mark_retained_characters(folded))
    folded = folded[retained_indices]
    repeat_indices = _find_doubled_punctuation(folded)
    offsets = retained_indices if source_offsets is None else source_offsets[retained_indices]
    return np.delete(folded, repeat_indices), np.delete(offsets, repeat_indices)


@cache
def fold_character(character: str) -> str:
    """Return the context-independent folded form of `character`, which may be empty."""
    category = unicodedata.category(character)
    if character.isspace() or character == "\0":
        return " "
    if character in _QUOTES or category in ("Pi", "Pf"):
        return "'"
    if category == "Pd":
        return "-"
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f":
        return ""  # Format characters and variation selectors are invisible.
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    unaccented = "".join(component for component in decomposed if not is_accent(component))
    folded = unicodedata.normalize("NFC", unaccented).translate(_VARIANTS).replace('"', "'")
    return folded[:_MAX_EXPANSION_LENGTH]


def _fold_characters(code_points: Array) -> tuple[Array, Integers | None]:
    """Apply `fold_character` to `code_points`, and return the result with its source offsets.

    The offsets are None if every character folds to exactly one character.
    """
    folded = _look_up_folded(code_points)
    variable_indices = np.flatnonzero(folded == _VARIABLE_LENGTH)
    if not len(variable_indices):
        return folded, None
    expansions = list(map(fold_character, map(chr, code_points[variable_indices].tolist())))
    lengths = np.ones(len(code_points), np.int64)
    lengths[variable_indices] = list(map(len, expansions))
    source_offsets = np.repeat(np.arange(len(code_points)), lengths)
    folded = folded[source_offsets]
    expansion_starts = source_offsets.searchsorted(variable_indices)
    expansion_indices = concatenate_ranges(expansion_starts, lengths[variable_indices])
    folded[expansion_indices] = to_code_points("".join(expansions))
    return folded, source_offsets


def _look_up_folded(code_points: Array) -> Array:
    """Return the `_FOLDING_TABLE` entries of `code_points`, computing any that are missing."""
    folded = _FOLDING_TABLE.take(code_points)
    if not folded.all():
        for code_point in set(code_points[folded == 0].tolist()):
            expansion = fold_character(chr(code_point))
            _FOLDING_TABLE[code_point] = ord(expansion) if len(expansion) == 1 else _VARIABLE_LENGTH
        folded = _FOLDING_TABLE.take(code_points)
    return folded


def _mark_retained_characters(code_points: Array) -> Array:
    """Return a mask of the non-space characters and the first space between each two words."""
    classes = classify_code_points(code_points)
    is_punctuation = classes == PUNCTUATION
    is_retained = classes != SPACE
    non_space_indices = np.flatnonzero(is_retained)
    gaps = np.flatnonzero(np.diff(non_space_indices) > 1)
    left_indices = non_space_indices[gaps]
    right_indices = non_space_indices[gaps + 1]
    is_between_words = ~(is_punctuation[left_indices] | is_punctuation[right_indices])
    is_retained[left_indices[is_between_words] + 1] = True
    return is_retained


def _find_doubled_punctuation(code_points: Array) -> Integers:
    """Return the indices of the hyphens and apostrophes that repeat the previous character.

    Typewritten text has two hyphens for a dash, and two apostrophes for a quotation mark.
    """
    repeat_indices = np.flatnonzero(code_points[1:] == code_points[:-1]) + 1
    repeated = code_points[repeat_indices]
    doubled_indices: Integers = repeat_indices[(repeated == ord("-")) | (repeated == ord("'"))]
    return doubled_indices
