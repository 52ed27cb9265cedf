"""The phrase of a text that counts most for one author, which a verdict must not depend on.

Anyone can borrow a closing word or a catchphrase. So a short text is scored again without it.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ngramdb.arrays import Floats, Integers, compute_indptr
from ngramdb.index.text_reuse import split_around_spans
from ngramdb.models.profile_scorer import ProfileScorer

# In a longer text one phrase has too little weight to matter: see docs/default-method.md.
MAX_TRIMMED_LENGTH = 2000  # characters
MAX_TRIMMED_WORD_COUNT = 250  # for a text that masked passages or rules make longer
_MAX_PHRASE_LENGTH = 6  # tokens


class TrimmedText(NamedTuple):
    phrases: dict[int, str]  # by author, as they first occur
    remainder: str  # the text without any occurrence of them


def remove_strongest_phrases(
    scorer: ProfileScorer, texts: Sequence[str], scores: Floats
) -> list[TrimmedText]:
    """Remove from each of `texts` the phrase that counts most for each of its closest authors.

    `scores` has shape (n_texts, n_authors).
    """
    # A ratio can support the runner-up too, as when a message has two people's signatures.
    authors = np.argsort(-scores, axis=1, kind="stable")[:, :2]
    evidence = scorer.locate_evidence(texts, authors)
    indptr = compute_indptr(np.maximum(2 * evidence.token_counts - 1, 0))
    trimmed_texts = []
    for row, (start, end) in enumerate(pairwise(indptr.tolist())):
        unigrams = slice(start, start + evidence.token_counts[row])
        starts = evidence.starts[unigrams]
        ends = evidence.ends[unigrams]
        is_removed = np.zeros(len(starts), bool)
        phrases = {}
        for author, values in zip(authors[row].tolist(), evidence.values[start:end].T, strict=True):
            first, length = _find_phrase(texts[row], starts, ends, values)
            if length:
                phrases[author] = texts[row][starts[first] : ends[first + length - 1]]
                runs = sliding_window_view(evidence.entries[unigrams], length)
                firsts = np.flatnonzero((runs == runs[first]).all(axis=1))
                is_removed[firsts[:, None] + np.arange(length)] = True
        spans = list(zip(starts[is_removed].tolist(), ends[is_removed].tolist(), strict=True))
        parts = filter(None, map(str.strip, split_around_spans(texts[row], spans)))
        trimmed_texts.append(TrimmedText(phrases=phrases, remainder=" ".join(parts)))
    return trimmed_texts


def find_strongest_run(unigram_values: Floats, bigram_values: Floats) -> tuple[int, int]:
    """Return the first token and the length of the run with the highest value over √length.

    A run's value is that of the n-grams that overlap it. The length is 0 if none is positive.
    """
    token_count = len(unigram_values)
    if not token_count:
        return 0, 0
    leading_values = np.append(0, bigram_values)
    sums = np.append(0, np.cumsum(unigram_values + np.append(bigram_values, 0)))
    lengths = np.arange(1, _MAX_PHRASE_LENGTH + 1)[:, None]
    ends = np.minimum(np.arange(token_count) + lengths, token_count)
    strengths = (sums[ends] - sums[:-1] + leading_values) / np.sqrt(lengths)
    # The last digits vary with the batch, and must not break a tie.
    row, first = divmod(int(strengths.round(7).argmax()), token_count)
    return (first, row + 1) if strengths[row, first] > 0 else (0, 0)


def _find_phrase(text: str, starts: Integers, ends: Integers, values: Floats) -> tuple[int, int]:
    """Return the strongest run of the tokens at `starts:ends`, with its closing mark.

    `values` are those of the 1-grams, and then of the 2-grams.
    """
    first, length = find_strongest_run(values[: len(starts)], values[len(starts) :])
    end = first + length
    if not length or end == len(starts):
        return first, length
    is_closing_mark = starts[end] == ends[end - 1] and not text[starts[end]].isalnum()
    # The mark belongs to the phrase if it counts half as much as the other tokens.
    is_strong = values[end] > abs(values[first:end].mean()) / 2
    return first, length + 1 if is_closing_mark and is_strong else length
