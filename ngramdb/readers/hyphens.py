"""Dehyphenation: rejoin words that are hyphenated at the end of a line."""

import re
from typing import NamedTuple

HYPHENS = "-\u2010¬⸗"
_SOFT_HYPHENS = "¬⸗"  # OCR output and editions of old prints use these only at line breaks.
_COMBINING_MARKS = "\u0300-\u036f"  # \w does not match these.
_LETTER = rf"(?:[^\W\d_]|[{_COMBINING_MARKS}])"
# Each hyphen is prefixed to this pattern in turn, because searching for one literal character is
# many times faster than for a character class.
_AFTER_HYPHEN = rf"(?<={_LETTER}.)[ \t]*(?:\r\n?|\n)[ \t]*({_LETTER}+)"
# These follow a suspended hyphen, as in "pre- and postwar".
_CONJUNCTIONS = {"and", "or", "nor", "und", "oder", "bzw", "en", "och", "og", "eller", "ja", "és"}
_MIN_CLOSED_COUNT = 3  # Fewer may be words that have both spellings, such as "to-day".


class _WordBreak(NamedTuple):
    """A hyphen and a line break between two runs of letters."""

    start: int  # the offset of the hyphen
    end: int  # the offset of `tail`
    head: str
    tail: str

    def join_parts(self, separator: str) -> str:
        """Return `head` and `tail` joined by `separator`, in lowercase."""
        return f"{self.head}{separator}{self.tail}".lower()


def rejoin_words(text: str) -> str:
    """Rejoin the words that are split across lines.

    A word keeps its hyphen unless the rest of `text` is evidence that it has none.
    """
    breaks = _find_word_breaks(text)
    if not breaks:
        return text
    vocabulary = collect_vocabulary(_remove_split_words(text, breaks))
    closed_count = sum(word_break.join_parts("") in vocabulary for word_break in breaks)
    hyphenated_count = sum(word_break.join_parts("-") in vocabulary for word_break in breaks)
    is_typeset = closed_count >= _MIN_CLOSED_COUNT and closed_count > hyphenated_count

    parts = []
    offset = 0
    for word_break in breaks:
        parts.append(text[offset : word_break.start])
        parts.append(_choose_separator(text, word_break, vocabulary, is_typeset=is_typeset))
        offset = word_break.end
    parts.append(text[offset:])
    return "".join(parts)


def collect_vocabulary(text: str) -> set[str]:
    """Return the lowercase words of `text`, and each pair of words that it joins with a hyphen."""
    # One `split` of a very long text would hold the GIL, and so block the progress display.
    tokens = {token for line in text.split("\n") for token in line.split()}
    distinct_tokens = " ".join(tokens).lower()
    word_character = rf"[\w{_COMBINING_MARKS}]"
    pair_pattern = rf"(?<!{word_character})(?=({word_character}++-{word_character}+))"
    words = re.findall(f"{word_character}+", distinct_tokens)
    return {*words, *re.findall(pair_pattern, distinct_tokens)}


def _find_word_breaks(text: str) -> list[_WordBreak]:
    breaks = []
    for hyphen in HYPHENS:
        if hyphen not in text:
            continue
        for match in re.finditer(hyphen + _AFTER_HYPHEN, text):
            head_start = match.start()
            while head_start and re.match(_LETTER, text[head_start - 1]):
                head_start -= 1
            head = text[head_start : match.start()]
            breaks.append(
                _WordBreak(start=match.start(), end=match.start(1), head=head, tail=match[1])
            )
    return sorted(breaks)


def _remove_split_words(text: str, breaks: list[_WordBreak]) -> str:
    """Return `text` with a space in place of the word around each of `breaks`."""
    starts = [0, *(word_break.end + len(word_break.tail) for word_break in breaks)]
    ends = [*(word_break.start - len(word_break.head) for word_break in breaks), len(text)]
    return " ".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def _choose_separator(
    text: str, word_break: _WordBreak, vocabulary: set[str], *, is_typeset: bool
) -> str:
    """Return the replacement for `word_break`: "", its hyphen, or its original characters.

    `is_typeset` means that `text` is known to split unhyphenated words at line ends.
    """
    hyphen = text[word_break.start]
    head = word_break.head.lower()
    tail = word_break.tail.lower()
    starts_new_word = word_break.tail[0].isupper() and not word_break.head.isupper()
    if not starts_new_word and (hyphen in _SOFT_HYPHENS or word_break.join_parts("") in vocabulary):
        return ""
    if word_break.join_parts("-") in vocabulary:
        return hyphen
    if starts_new_word or tail in _CONJUNCTIONS or tail == tail.upper():
        # This may be a dash, in verse or in a script without case.
        return text[word_break.start : word_break.end]
    is_compound = head in vocabulary and tail in vocabulary
    return "" if is_typeset and not is_compound else hyphen
