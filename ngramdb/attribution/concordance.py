"""Searching an author's texts for a phrase, and quoting it in context."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ngramdb.arrays import Array, Integers, compute_indptr
from ngramdb.index.dataset import TrainingSet
from ngramdb.text.tokenization import classify_code_points, to_code_points
from ngramdb.text.unicode import COMBINING_MARK, DIGIT, LETTER, classify_character

_CONTEXT_LENGTH = 30  # characters on each side of a match
_WORD_CLASSES = (LETTER, DIGIT, COMBINING_MARK)

# Maps code points to those that a method sees, and gives the source offset of each.
type Transform = Callable[[Array], tuple[Array, Integers]]


@dataclass(frozen=True)
class Context:
    """An occurrence of a phrase, in context. `document` is None in a questioned text."""

    document: str | None
    before: str
    match: str
    after: str


@dataclass(frozen=True)
class Usage:
    """How an author uses a phrase: it occurs in `documents` out of `of` documents.

    `rate` is the number of occurrences per 100,000 characters, and `example` is the first one.
    """

    documents: int
    of: int
    rate: float
    example: Context | None


class SearchTerm(NamedTuple):
    """A string to search for, and whether a match must start and end at word boundaries."""

    text: str
    starts_word: bool = True
    ends_word: bool = True

    @classmethod
    def from_span(cls, text: str, start: int, end: int) -> Self:
        """Return a term for `text[start:end]`, with the word boundaries that it has in `text`."""
        return cls(
            text=text[start:end],
            starts_word=not _is_inside_word(text, start),
            ends_word=not _is_inside_word(text, end),
        )


class Concordance:
    """An author's texts, searchable after `transform` has been applied to them."""

    def __init__(self, training_set: TrainingSet, author: str, transform: Transform) -> None:
        self._training_set = training_set
        self._documents = training_set.by_author[author]
        self._transform = transform
        texts = [
            _transform_text(training_set.get_text(document), transform)
            for document in self._documents
        ]
        self._text = "\0".join(texts)
        self._document_starts = compute_indptr([len(text) + 1 for text in texts])
        word_masks = [
            np.isin(classify_code_points(to_code_points(f"{text} ")), _WORD_CLASSES)
            for text in texts
        ]
        is_word_character = np.concatenate([[False], *word_masks])
        self._is_inside_word = is_word_character[:-1] & is_word_character[1:]

    def compute_usage(self, term: SearchTerm) -> Usage:
        """Return how the author uses `term`."""
        pattern = _transform_text(term.text, self._transform)
        matches = re.finditer(re.escape(pattern), self._text) if pattern else ()
        offsets = np.fromiter((match.start() for match in matches), dtype=np.int64)
        if term.starts_word:
            offsets = offsets[~self._is_inside_word[offsets]]
        if term.ends_word:
            offsets = offsets[~self._is_inside_word[offsets + len(pattern)]]
        if not len(offsets):
            return Usage(documents=0, of=len(self._documents), rate=0.0, example=None)
        document_indices = self._document_starts.searchsorted(offsets, side="right") - 1
        character_count = sum(document.characters for document in self._documents)
        return Usage(
            documents=len(np.unique(document_indices)),
            of=len(self._documents),
            rate=100_000 * len(offsets) / max(character_count, 1),
            example=self._extract_example(int(document_indices[0]), int(offsets[0]), len(pattern)),
        )

    def _extract_example(self, document_index: int, offset: int, length: int) -> Context:
        """Return the context of the match at `offset` in the concatenated, transformed texts."""
        document = self._documents[document_index]
        text = self._training_set.get_text(document)
        _, source_offsets = self._transform(to_code_points(text))
        start = offset - self._document_starts[document_index]
        span = map_span_to_source(text, source_offsets, start, start + length)
        return extract_context(text, *span, document.name)


def apply_identity(code_points: Array) -> tuple[Array, Integers]:
    """Return `code_points` unchanged, as a `Transform`."""
    return code_points, np.arange(len(code_points))


def map_span_to_source(
    text: str, source_offsets: Integers, start: int, end: int
) -> tuple[int, int]:
    """Return the span of `text` that became `start` to `end` under a `Transform`."""
    source_start = int(source_offsets[start])
    next_start = int(source_offsets[end]) if end < len(source_offsets) else len(text)
    stripped_end = source_start + len(text[source_start:next_start].rstrip())
    return source_start, max(stripped_end, int(source_offsets[end - 1]) + 1)


def extract_context(text: str, start: int, end: int, document: str | None = None) -> Context:
    """Return `text[start:end]` with a few whole words on each side."""
    context_start = max(start - _CONTEXT_LENGTH, 0)
    context_end = end + _CONTEXT_LENGTH
    before = text[context_start:start]
    after = text[end:context_end]
    if context_start > 0:
        before = "…" + before[before.find(" ") + 1 :]
    if context_end < len(text):
        after = (after.rpartition(" ")[0] or after) + "…"
    return Context(document=document, before=before, match=text[start:end], after=after)


def _transform_text(text: str, transform: Transform) -> str:
    code_points, _ = transform(to_code_points(text))
    return code_points.tobytes().decode("utf-32-le")


def _is_inside_word(text: str, offset: int) -> bool:
    return 0 < offset < len(text) and all(
        classify_character(character) in _WORD_CLASSES
        for character in text[offset - 1 : offset + 1]
    )
