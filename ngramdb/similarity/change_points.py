"""Detect changes of author within a text, by recursive binary segmentation.

With a fit, the runs of the known authors add boundaries, and the parts' attributions remove some.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ngramdb.arrays import Integers, mark_run_starts
from ngramdb.document import Document
from ngramdb.errors import OptionError
from ngramdb.index.text_reuse import mask_repeated_passages
from ngramdb.mlp import MLP, load_network
from ngramdb.results import Attribution, ReasonCode
from ngramdb.similarity.quotations import mask_known_quotations
from ngramdb.similarity.segmentation import MIN_TOKENS, find_best_split
from ngramdb.similarity.vectorizer import StyleVectorizer
from ngramdb.text.locations import locate_spans
from ngramdb.text.token_sequences import TokenSequence, encode_texts, find_token_spans
lazy from ngramdb.attribution.fitted import Fitted
lazy from ngramdb.similarity.author_runs import AuthorRun, find_author_runs

# These apply when a segment is matched with the authors of earlier segments.
_MAX_MATCH_CANDIDATES = 3
_MAX_MATCH_TOKENS = 7000
_MAX_MATCH_MARGIN = -1.0  # in log odds; a margin just below 0 is no evidence of one author

# Within three of its windows, a boundary between author runs is the same change as one that
# similarity finds. The latter is kept, as it is the more precise.
_MAX_SNAP_CHARACTERS = 7500

# A boundary moves to the nearest paragraph start, or else sentence start, within this distance.
_MAX_ALIGNMENT_CHARACTERS = 250
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n\s*")
_SENTENCE_BREAK = re.compile(r"[.!?…][\"'”’»]*\s+|[。！？।؟]+[」』]?\s*")


@dataclass(frozen=True)
class Part:
    """The span `text[start:end]`, by one author. `group` numbers the authors from 1, in order.

    The part starts with the words `opening`, on `line`. With a store, `closest`, `verdict`,
    `author` and `reason_code` come from its attribution. `note` is set if the text could not be
    tested.
    """

    start: int
    end: int
    group: int
    line: int
    opening: str
    closest: str | None = None
    verdict: str | None = None
    author: str | None = None
    note: str | None = None
    reason_code: ReasonCode | None = None

    def with_attribution(self, result: Attribution | None) -> Part:
        """Return this part with the fields of the attribution `result`, if there is one."""
        if result is None:
            return self
        return replace(
            self,
            closest=result.closest,
            verdict=result.verdict,
            author=result.author,
            reason_code=result.reason_code,
        )


def segment_text(text: str, fitted: Fitted | None = None, network: MLP | None = None) -> list[Part]:
    """Return the parts of `text`, ignoring repeated passages and quotations of known texts.

    With `fitted`, the known authors take part in the segmentation, and each part is attributed.
    """
    masked_text = text if fitted is None else mask_known_quotations(text, fitted.training_set)
    masked_text = mask_repeated_passages(masked_text)
    parts = _segment_by_similarity(text, masked_text, network or load_network("change_points"))
    if fitted is None:
        return parts
    if not parts[0].note:
        parts = _split_at_author_runs(text, parts, find_author_runs(masked_text, fitted))
    parts = _attribute_parts(text, parts, fitted)
    merged_parts = _build_labeled_parts(text, [part.start for part in parts], _label_authors(parts))
    if len(merged_parts) < len(parts):
        return _attribute_parts(text, merged_parts, fitted)
    return [
        replace(part, group=merged_part.group)
        for part, merged_part in zip(parts, merged_parts, strict=True)
    ]


def _segment_by_similarity(text: str, masked_text: str, network: MLP) -> list[Part]:
    """Return the parts of `text`, by comparing the windows of `masked_text` with each other."""
    [original] = encode_texts([masked_text])
    if len(original.token_ids) < MIN_TOKENS:
        [part] = _build_parts(text, offsets=[], authors=[0])
        note = f"Too short to test: it takes {MIN_TOKENS} words and marks, repeats aside."
        return [replace(part, note=note)]
    segments = sorted(_split_recursively(original, network), key=np.min)
    token_authors = _assign_authors(original, segments, network)
    run_starts = np.flatnonzero(mark_run_starts(token_authors))
    boundaries = run_starts[1:]
    offsets = find_token_spans(masked_text)[0][boundaries].tolist() if len(boundaries) else []
    return _build_parts(text, _align_offsets(text, offsets), token_authors[run_starts].tolist())


def _split_at_author_runs(text: str, parts: list[Part], runs: list[AuthorRun]) -> list[Part]:
    """Return `parts` with the boundaries of `runs` added. A group never spans two states."""
    part_starts = [part.start for part in parts]
    run_boundaries = _align_offsets(text, [run.start for run in runs[1:]])
    run_starts = [0, *_snap_boundaries(run_boundaries, part_starts[1:])]
    starts = sorted({*part_starts, *run_starts})
    labels = [
        (
            parts[bisect_right(part_starts, start) - 1].group,
            runs[bisect_right(run_starts, start) - 1].state,
        )
        for start in starts
    ]
    return _build_labeled_parts(text, starts, labels)


def _snap_boundaries(boundaries: list[int], targets: list[int]) -> list[int]:
    """Replace each of `boundaries` with a nearby one of `targets` if they are mutually nearest."""
    snapped = []
    for boundary in boundaries:
        target = _find_nearest(targets, boundary)
        is_near = abs(target - boundary) <= _MAX_SNAP_CHARACTERS
        is_mutual = _find_nearest(boundaries, target) == boundary
        snapped.append(target if is_near and is_mutual else boundary)
    return snapped


def _attribute_parts(text: str, parts: list[Part], fitted: Fitted) -> list[Part]:
    """Return `parts` with their attributions, or unchanged if `fitted` has no candidate."""
    excerpts = [Document(text[part.start : part.end]) for part in parts]
    try:
        outcomes = list(fitted.attribute_aligned(excerpts))
    except OptionError:  # every author is a reference
        return parts
    return [
        part.with_attribution(outcome.attribution)
        for part, outcome in zip(parts, outcomes, strict=True)
    ]


def _label_authors(parts: list[Part]) -> list[str | int]:
    """Return each part's attributed author, or its group's only such author, or its group."""
    authors_by_group = defaultdict[int, set[str]](set)
    for part in parts:
        if part.author:
            authors_by_group[part.group].add(part.author)
    sole_authors = {
        group: authors.pop() for group, authors in authors_by_group.items() if len(authors) == 1
    }
    return [part.author or sole_authors.get(part.group, part.group) for part in parts]


def _build_labeled_parts(text: str, starts: list[int], labels: Sequence[Hashable]) -> list[Part]:
    """Return a part for each run of equal `labels`, where `starts` has each label's offset."""
    index_by_label = {label: index for index, label in enumerate(dict.fromkeys(labels))}
    authors = np.array([index_by_label[label] for label in labels])
    is_run_start = mark_run_starts(authors)
    offsets = np.array(starts)[is_run_start][1:]
    return _build_parts(text, offsets.tolist(), authors[is_run_start].tolist())


def _build_parts(text: str, offsets: list[int], authors: list[int]) -> list[Part]:
    """Split `text` at the character `offsets` into parts by the zero-based `authors`."""
    spans = list(pairwise([0, *offsets, len(text)]))
    return [
        Part(start=start, end=end, group=author + 1, line=line, opening=opening)
        for (start, end), author, (line, opening) in zip(
            spans, authors, locate_spans(text, spans), strict=True
        )
    ]


def _split_recursively(text: TokenSequence, network: MLP) -> Iterator[Integers]:
    """Yield the token indices of each segment of `text` that contains no change.

    One side of a split is one segment, even if it consists of several runs.
    """
    stack = [np.arange(len(text.token_ids))]
    while stack:
        indices = stack.pop()
        split = find_best_split(text.take(indices))
        if split and split.compute_margin(network) > 0:
            # A boundary near a gap in the indices moves to the gap, to avoid a very short run.
            gaps = np.flatnonzero(np.diff(indices) > 1) + 1
            boundaries = [
                _find_nearest(gaps[abs(gaps - boundary) < split.tolerance].tolist(), boundary)
                for boundary in split.boundaries
            ]
            runs = np.split(indices, boundaries)
            stack += [np.concatenate(runs[::2]), np.concatenate(runs[1::2])]
        else:
            yield indices


def _assign_authors(text: TokenSequence, segments: list[Integers], network: MLP) -> Integers:
    """Return the zero-based author of each token of `text`.

    A segment gets the author of an earlier one if their concatenation clearly has no change.
    """
    sequences = [text.take(indices) for indices in segments]
    authors = list(range(len(segments)))
    if len(segments) > 2:  # with two segments, their split has already been tested
        vectors = StyleVectorizer(sequences).transform_collection()
        for index in range(1, len(segments)):
            candidates = np.argsort(-vectors[:index] @ vectors[index])[:_MAX_MATCH_CANDIDATES]
            margin, best_candidate = min(
                (_compute_pair_margin(sequences[index], sequences[candidate], network), candidate)
                for candidate in candidates.tolist()
            )
            is_match = margin <= _MAX_MATCH_MARGIN
            authors[index] = authors[best_candidate] if is_match else max(authors[:index]) + 1
    token_authors = np.empty(len(text.token_ids), np.int64)
    for indices, author in zip(segments, authors, strict=True):
        token_authors[indices] = author
    return token_authors


def _compute_pair_margin(first: TokenSequence, second: TokenSequence, network: MLP) -> float:
    """Return the margin of a change in the concatenation of `first` and `second`.

    The longer sequence is subsampled, or the shorter one would be undetectable.
    """
    max_length = min(3 * len(first.token_ids), 3 * len(second.token_ids), _MAX_MATCH_TOKENS)
    tokens = np.concatenate([text.subsample(max_length).token_ids for text in (first, second)])
    split = find_best_split(TokenSequence(tokens, first.lexicon))
    return split.compute_margin(network) if split else np.inf


def _align_offsets(text: str, offsets: list[int]) -> list[int]:
    """Move each of the character `offsets` to a nearby paragraph or sentence start in `text`."""
    padded = [0, *offsets, len(text)]
    aligned = []
    for previous, offset, following in zip(padded, offsets, padded[2:], strict=False):
        start = max(offset - _MAX_ALIGNMENT_CHARACTERS, (previous + offset) // 2 + 1)
        end = min(offset + _MAX_ALIGNMENT_CHARACTERS, (offset + following) // 2)
        breaks = list(_PARAGRAPH_BREAK.finditer(text, start, end))
        if not breaks:
            breaks = list(_SENTENCE_BREAK.finditer(text, start, end))
        aligned.append(_find_nearest([match.end() for match in breaks], offset))
    return aligned


def _find_nearest(candidates: list[int], target: int) -> int:
    """Return the value in `candidates` that is nearest to `target`, or `target` if it is empty."""
    return min(candidates, key=lambda candidate: abs(candidate - target), default=target)
