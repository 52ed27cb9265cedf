"""Normalization of raw text before n-grams are counted, and of document and author names."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

lazy import cyrtranslit

from ngramdb.text.sampling import split_into_chunks
from ngramdb.text.unicode import LETTER, classify_character, is_accent, is_unspaced

_LIGATURES = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"}
)
_ASCII_QUOTES = str.maketrans(
    dict.fromkeys("‘’‚‛‹›ʼ′\u1fbd\u1fbf", "'") | dict.fromkeys("“”„‟«»″", '"')
)
# Some Greek editions mark elision with a smooth breathing. NFC composes it with the ρ of παρ' and
# the ι of δι', where a true breathing cannot occur.
_ELISION_PATTERN = r"(?i)[βγδζθκλμνξπστφχψ][\u0313\u0315]|(?<=\w)ῤ(?!\w)|(?<=\bδ)ἰ(?!\w)"
_LINE_BREAK = re.compile(r"(?<=\S)[^\S\n]*\n\s*(?=\S)")
# Only these Unicode blocks have scripts without spaces, so most texts skip the line break search.
_UNSPACED_BLOCKS = re.compile("[^\x00-\u0dff\u1800-\u2e7f]")
_LINE_BREAK_CONTEXT_LENGTH = 8


@dataclass(frozen=True)
class Normalization:
    """The optional transformations that a store applies to all known and questioned texts."""

    mask_digits: bool = False
    lowercase: bool = False
    strip_accents: bool = False
    strip_punctuation: bool = False
    fold_quotes: bool = False
    keep_whitespace: bool = False
    transliterate: bool = False

    @property
    def enabled_options(self) -> list[str]:
        return [name for name, is_enabled in vars(self).items() if is_enabled]

    def __call__(self, text: str) -> str:
        """Return the normalized form of `text`."""
        text = _normalize_encoding(text)
        if not self.keep_whitespace:
            text = _join_unspaced_lines(text)
        if self.transliterate:
            text = _transliterate_text(text)
        if self.lowercase:
            text = unicodedata.normalize("NFC", text.lower())
        if self.fold_quotes:  # This comes first because an elision mark can be an accent.
            text = _fold_quotes(text)
        if self.strip_accents:
            text = _strip_accents(text)
        if self.strip_punctuation:
            text = _strip_punctuation(text)
        if self.mask_digits:
            text = re.sub(r"\d", "@", text)
        return text if self.keep_whitespace else _collapse_whitespace(text)


def clean_name(name: str) -> str:
    """Return `name` in NFC, without leading or trailing whitespace."""
    return unicodedata.normalize("NFC", name).strip()


def clean_author(name: str) -> str:
    """Apply `clean_name` to `name`, and collapse its whitespace.

    A no-break or repeated space is invisible, so it must not create a separate author.
    """
    return " ".join(clean_name(name).split())


def _normalize_encoding(text: str) -> str:
    """Normalize the newlines, soft hyphens, BOMs, ligatures and Unicode form of `text`."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii():
        return text
    text = text.replace("\u00ad\n", "").replace("\u00ad", "").replace("\ufeff", "")
    text = re.sub("[ﬀ-ﬆ]", lambda match: match[0].translate(_LIGATURES), text)
    # One call on a very long text would hold the GIL, and so block the progress display.
    return "".join([unicodedata.normalize("NFC", chunk) for chunk in split_into_chunks(text)])


def _join_unspaced_lines(text: str) -> str:
    """Remove the line breaks in `text` that are within a script written without spaces."""

    def replace_line_break(match: re.Match[str]) -> str:
        start, end = match.span()
        if LETTER in (classify_character(text[start - 1]), classify_character(text[end])):
            return " "
        # Digits and quotation marks have no script, so the wider context determines it.
        left_context = text[max(start - _LINE_BREAK_CONTEXT_LENGTH, 0) : start]
        right_context = text[end : end + _LINE_BREAK_CONTEXT_LENGTH]
        return "" if any(map(is_unspaced, left_context + right_context)) else " "

    if text.isascii() or not _UNSPACED_BLOCKS.search(text):
        return text
    return _LINE_BREAK.sub(replace_line_break, text)


def _transliterate_text(text: str) -> str:
    """Transliterate the Serbian Cyrillic in `text` to Latin."""

    def transliterate_digraph(match: re.Match[str]) -> str:
        """Return LJ for Љ in an uppercase word, and otherwise Lj."""
        offset = match.start()
        preceding = text[max(offset - 2, 0) : offset].rpartition(" ")[2]
        following = text[offset + 1 : offset + 2]
        context = following if following.isalpha() else preceding
        digraph = _transliterate_character(match[0])
        return digraph.upper() if context.isupper() else digraph

    latin_text = re.sub("[ЉЊЏ]", transliterate_digraph, text)
    table = {ord(character): _transliterate_character(character) for character in set(latin_text)}
    latin_text = latin_text.translate(table)
    return unicodedata.normalize("NFC", latin_text)  # Latin has more precomposed letters.


@cache
def _transliterate_character(character: str) -> str:
    if character in "ЀѐЍѝӢӣӮӯ":  # These are Serbian vowels with a stress or length accent.
        character = unicodedata.normalize("NFD", character)
    return str(cyrtranslit.to_latin(character, "sr"))


def _fold_quotes(text: str) -> str:
    """Replace the quotation marks and Greek elision marks in `text` with ASCII quotes."""
    text = re.sub(
        _ELISION_PATTERN, lambda match: unicodedata.normalize("NFD", match[0])[0] + "'", text
    )
    return text.translate(_ASCII_QUOTES)


def _strip_accents(text: str) -> str:
    text = unicodedata.normalize("NFD", text)
    text = text.translate({ord(character): "" for character in set(text) if is_accent(character)})
    return unicodedata.normalize("NFC", text)


def _strip_punctuation(text: str) -> str:
    table = {ord(character): _replace_punctuation(character) for character in set(text)}
    return text.translate(table)


def _replace_punctuation(character: str) -> str:
    """Return a space if `character` is punctuation, so that "war—and" remains two words.

    Apostrophes, and the punctuation of scripts written without spaces, are deleted instead.
    """
    if not unicodedata.category(character).startswith("P"):
        return character
    return "" if character in "'’" or is_unspaced(character) else " "


def _collapse_whitespace(text: str) -> str:
    chunks = (" ".join(chunk.split()) for chunk in split_into_chunks(text))
    return " ".join(filter(None, chunks))
