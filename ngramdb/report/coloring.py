"""A questioned text as paragraphs of token runs, each shaded by its evidence."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Floats, Integers, find_run_indptr
from ngramdb.attribution.contributions import ScoredText
from ngramdb.attribution.phrases import TokenContributions
from ngramdb.text.tokenization import classify_code_points, to_code_points, tokenize

_MAX_WHOLE_TEXT_CHARACTERS = 40_000
_PASSAGE_TOKEN_COUNT = 600
# Most tokens are unshaded, so that the strong ones stand out.
_SHADE_QUANTILES = (0.65, 0.87, 0.97)
_MASKED_SHADE = 4  # a sentinel for a token that was not scored
_PARAGRAPH_SEARCH_SLACK = 100  # characters by which a paragraph may miss its expected offset


class Run(NamedTuple):
    """Consecutive tokens with the same shade."""

    text: str
    shade: int  # from -3, strongly for the runner-up, to 3, strongly for the closest candidate
    is_masked: bool = False


class Passage(NamedTuple):
    """Part of a text. `kind` is "whole" or, in a long text, "opening", "for" or "against"."""

    kind: str
    position: float  # its start, as a fraction of the text's length
    paragraphs: list[list[Run]]


def build_passages(
    contributions: TokenContributions, scored_text: ScoredText, normalize: Callable[[str], str]
) -> list[Passage]:
    """Return the whole text or, if it is long, its opening and each side's strongest passage."""
    text = scored_text.normalized_text
    starts, ends, _ = tokenize(classify_code_points(to_code_points(text)))
    token_count = len(starts)
    scored_tokens = starts.searchsorted(contributions.starts, side="right") - 1
    scored_values = contributions.compute_token_values()
    values = np.zeros(token_count)
    values[scored_tokens] = scored_values
    shades = np.full(token_count, _MASKED_SHADE)
    shades[scored_tokens] = _compute_shades(scored_values)
    breaks = starts.searchsorted(
        list(_iter_paragraph_starts(text, scored_text.raw_text, normalize))
    )

    def build_passage(kind: str, first_token: int, end_token: int) -> Passage:
        inner_breaks = breaks[(breaks > first_token) & (breaks < end_token)].tolist()
        indptr = sorted({first_token, *inner_breaks, end_token})
        paragraphs = [
            list(_iter_runs(text, starts[first:end], ends[first:end], shades[first:end]))
            for first, end in pairwise(indptr)
        ]
        return Passage(kind=kind, position=starts[first_token] / len(text), paragraphs=paragraphs)

    if len(text) <= _MAX_WHOLE_TEXT_CHARACTERS or token_count <= 3 * _PASSAGE_TOKEN_COUNT:
        return [build_passage("whole", 0, token_count)]
    first_tokens = range(0, token_count, _PASSAGE_TOKEN_COUNT)
    totals = np.add.reduceat(values, np.array(first_tokens))
    kinds = {
        0: "opening",
        first_tokens[totals.argmax()]: "for",
        first_tokens[totals.argmin()]: "against",
    }
    return [
        build_passage(kind, first_token, min(first_token + _PASSAGE_TOKEN_COUNT, token_count))
        for first_token, kind in sorted(kinds.items())
    ]


def _compute_shades(values: Floats) -> Integers:
    """Return the shade of each of `values`: its sign, times the quantiles its magnitude reaches."""
    magnitudes = np.abs(values)
    intensities = np.quantile(magnitudes, _SHADE_QUANTILES).searchsorted(magnitudes, side="right")
    shades: Integers = intensities * np.sign(values).astype(np.int64)
    return shades


def _iter_paragraph_starts(
    normalized_text: str, raw_text: str, normalize: Callable[[str], str]
) -> Iterator[int]:
    """Yield the offsets in `normalized_text` of the paragraphs of `raw_text`.

    Normalization removes paragraph breaks, so each paragraph is searched for.
    """
    paragraphs = re.split(r"\n\s*\n", raw_text.strip())
    if len(paragraphs) == 1:
        paragraphs = raw_text.splitlines()
    offset = 0
    for paragraph in map(normalize, paragraphs):
        search_end = offset + len(paragraph) + _PARAGRAPH_SEARCH_SLACK
        start = normalized_text.find(paragraph, offset, search_end)
        if start >= 0:
            yield start
        offset = max(offset, start) + len(paragraph)


def _iter_runs(text: str, starts: Integers, ends: Integers, shades: Integers) -> Iterator[Run]:
    """Yield the runs of the tokens at `starts` to `ends`, and the unshaded gaps between them."""
    previous_end = starts[0]
    for first_token, end_token in pairwise(find_run_indptr(shades).tolist()):
        start = starts[first_token]
        end = ends[end_token - 1]
        if start > previous_end:
            yield Run(text=text[previous_end:start], shade=0)
        shade = int(shades[first_token])
        is_masked = shade == _MASKED_SHADE
        yield Run(text=text[start:end], shade=0 if is_masked else shade, is_masked=is_masked)
        previous_end = end
