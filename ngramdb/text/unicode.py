"""Character properties for tokenization and normalization."""

import unicodedata
from functools import cache

# The character classes. UNSPACED is a letter of a script that is written without spaces.
SPACE, PUNCTUATION, LETTER, DIGIT, COMBINING_MARK, UNSPACED = range(1, 7)

# The prefixes of Unicode character names in the scripts that are written without spaces.
_UNSPACED_NAME_PREFIXES = (
    "BOPOMOFO",
    "CJK",
    "FULLWIDTH",
    "HALFWIDTH KATAKANA",
    "HIRAGANA",
    "IDEOGRAPHIC",
    "KATAKANA",
    "KHMER",
    "LAO ",
    "MYANMAR",
    "THAI",
    "TIBETAN",
    "YI ",
)
_ZERO_WIDTH_JOINERS = "\u200c\u200d"


@cache
def is_unspaced(character: str) -> bool:
    """Return whether `character` belongs to a script that is written without spaces."""
    is_cjk_punctuation = "\u3001" <= character <= "\u303f"
    return is_cjk_punctuation or unicodedata.name(character, "").startswith(_UNSPACED_NAME_PREFIXES)


@cache
def classify_character(character: str) -> int:
    """Return the class of `character`. Symbols and emoji are classified as PUNCTUATION."""
    category = unicodedata.category(character)
    if character.isspace():
        return SPACE
    if category[0] == "M" or character in _ZERO_WIDTH_JOINERS:
        return COMBINING_MARK
    if category == "Nd":
        return DIGIT
    if character.isalnum() or character == "_":
        return UNSPACED if is_unspaced(character) else LETTER
    return PUNCTUATION


def detect_script(text: str) -> str:
    """Return the most frequent script of the letters in `text`, such as "Latin", or else ""."""
    letter_counts: dict[str, int] = {}
    for character in filter(str.isalpha, set(text)):
        script = unicodedata.name(character, "unknown").split()[0].title()
        letter_counts[script] = letter_counts.get(script, 0) + text.count(character)
    dominant_script = max(sorted(letter_counts), key=letter_counts.__getitem__, default="")
    return dominant_script.replace("Cjk", "Han")


def is_accent(character: str) -> bool:
    """Return whether `character` is a combining accent or a Hebrew or Arabic vowel point.

    The combining marks of Indic scripts, Thai and kana are part of the spelling, and are excluded.
    """
    combining_class = unicodedata.combining(character)
    return combining_class >= 200 or 10 <= combining_class <= 35
