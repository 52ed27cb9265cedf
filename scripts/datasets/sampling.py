"""Sample known and questioned documents from the corpora. Lengths are in characters.

The published figures and the shipped weights depend on the order of the random draws in this
package, so a refactoring must preserve it.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple, Self

from ngramdb import Document
from scripts.datasets.corpora import OUTSIDER, WIDE_SET, Problem, load_novel_problem, load_problems

type TextsByAuthor = dict[str, list[str]]

_CHUNK_LENGTH = 15_000
_NOVEL_FOLD_COUNT = 3
_MAX_SHORT_TEXT_LENGTH = 2000
# `cross-topic` is also in the wide set, so it is sampled twice as often as `cross-genre`.
_EXTRA_CORPORA = {"fan fiction": ["pan19"], "cmcc": ["cross-topic"]}


class Split(NamedTuple):
    """Each author's known and questioned texts, which are from different works if possible."""

    known: TextsByAuthor
    questioned: TextsByAuthor

    @classmethod
    def from_problem(cls, problem: Problem) -> Self:
        questioned = _group_by_author(problem.questioned)
        questioned.pop(OUTSIDER, None)  # this label covers many authors
        return cls(known=_group_by_author(problem.known), questioned=questioned)

    def list_outsiders(self, known_authors: Sequence[str]) -> list[str]:
        """Return the authors of questioned texts who are not in `known_authors`."""
        return [author for author in self.questioned if author not in known_authors]

    def map_texts(self, transform: Callable[[list[str]], list[str]]) -> Self:
        """Return the split with `transform` applied to each author's list of texts."""
        return self._replace(
            known={author: transform(texts) for author, texts in self.known.items()},
            questioned={author: transform(texts) for author, texts in self.questioned.items()},
        )


@cache
def load_splits(corpora: Path, source: str) -> list[Split]:
    """Return the splits of `source`, which is one of the values of `WIDE_SET`."""
    if source == "novels":
        problems = [load_novel_problem(corpora, fold) for fold in range(_NOVEL_FOLD_COUNT)]
        return [Split.from_problem(problem).map_texts(split_into_chunks) for problem in problems]
    names = [name for name in WIDE_SET if WIDE_SET[name] == source]
    names += _EXTRA_CORPORA.get(source, [])
    return [
        Split.from_problem(problem) for name in names for problem in load_problems(corpora, name)
    ]


def split_into_chunks(texts: Iterable[str]) -> list[str]:
    """Return `texts` in chunks of about a chapter's length, without each text's remainder."""
    return [
        text[start : start + _CHUNK_LENGTH]
        for text in texts
        for start in range(0, max(len(text) - _CHUNK_LENGTH, 1), _CHUNK_LENGTH)
    ]


def sample_excerpt(rng: Random, text: str, length: int) -> str:
    """Return up to `length` characters of `text` in whole words. A short text gives its prefix."""
    is_long = len(text) > max(_MAX_SHORT_TEXT_LENGTH, length)
    start = rng.randrange(len(text) - length) if is_long else 0
    excerpt = text[start : start + length]
    if len(excerpt) < len(text):
        excerpt = re.sub(r"\s\S{0,12}$", "", excerpt)
    if start:
        excerpt = re.sub(r"^\S{0,12}\s", "", excerpt)
    return excerpt.strip() or text


def sample_excerpts(
    rng: Random, texts: list[str], total_length: int, max_length: int | None = None
) -> list[str]:
    """Return excerpts of `texts`, of about `total_length` in all and at most `max_length` each."""
    remaining_length = total_length
    excerpts = []
    for text in rng.sample(texts, len(texts)):
        length = min(remaining_length, max_length or remaining_length)
        excerpts.append(sample_excerpt(rng, text, length))
        remaining_length -= len(excerpts[-1])
        if remaining_length < total_length / 10:
            break
    return excerpts


def sample_known(
    rng: Random,
    texts_by_author: TextsByAuthor,
    authors: Sequence[str],
    length_per_author: int,
    max_length: int | None = None,
) -> list[Document]:
    """Return known documents for each of `authors`, of at most `max_length` each."""
    return [
        Document(text, author)
        for author in authors
        for text in sample_excerpts(rng, texts_by_author[author], length_per_author, max_length)
    ]


def sample_questioned(
    rng: Random,
    texts_by_author: TextsByAuthor,
    authors: Sequence[str],
    count: int,
    lengths: Sequence[int | None] = (None,),
) -> list[Document]:
    """Return `count` questioned documents by `authors`, each with a random one of `lengths`.

    Texts are concatenated to reach a length. A length of None selects one unmodified text.
    """
    eligible_authors = [author for author in authors if texts_by_author.get(author)]
    if not eligible_authors:
        return []
    documents = []
    for author in rng.choices(eligible_authors, k=count):
        texts = texts_by_author[author]
        length = rng.choice(lengths)
        parts = sample_excerpts(rng, texts, length) if length else [rng.choice(texts)]
        documents.append(Document("\n\n".join(parts), author))
    return documents


def _group_by_author(documents: Iterable[Document]) -> TextsByAuthor:
    texts_by_author: TextsByAuthor = {}
    for document in documents:
        texts_by_author.setdefault(document.author, []).append(document.text)
    return texts_by_author
