"""Human-readable locations of text spans: the line number and the opening words."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Integers
from ngramdb.text.tokenization import to_code_points

_MAX_OPENING_WORDS = 8
_MAX_OPENING_LENGTH = 60
_NON_WHITESPACE = re.compile(r"\S")


class TextLocation(NamedTuple):
    """The 1-based line number of a span's first word, and its first words on a single line."""

    line: int
    opening: str


def locate_spans(text: str, spans: Sequence[tuple[int, int]]) -> Iterator[TextLocation]:
    """Yield the location in `text` of each (start, end) pair in `spans`."""
    line_ends = _find_line_ends(text)
    for start, end in spans:
        match = _NON_WHITESPACE.search(text, start, end)
        offset = match.start() if match else start
        words = text[offset : min(end, offset + 4 * _MAX_OPENING_LENGTH)].split()
        opening = " ".join(words[:_MAX_OPENING_WORDS])[:_MAX_OPENING_LENGTH].rstrip()
        yield TextLocation(line=int(line_ends.searchsorted(offset)) + 1, opening=opening)


def _find_line_ends(text: str) -> Integers:
    """Return the offset in `text` of each LF, and of each CR that no LF follows."""
    code_points = to_code_points(text + " ")
    is_line_feed = code_points == ord("\n")
    is_bare_carriage_return = (code_points[:-1] == ord("\r")) & ~is_line_feed[1:]
    return np.flatnonzero(is_line_feed[:-1] | is_bare_carriage_return)
