"""Window groups, which are the rows of the kernel matrix.

The kernel is quadratic in its row count, so that count is bounded. Up to the bound, each window is
its own group. Beyond it, consecutive windows of the authors with the most text are averaged.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Integers, concatenate_ranges
from ngramdb.document import DocumentRecord
from ngramdb.index.inverted_index import InvertedIndex, Shard
from ngramdb.text.sampling import count_windows

MAX_GROUPS = 3000


class WindowRange(NamedTuple):
    """The windows `start:end` of a document."""

    document: DocumentRecord
    start: int
    end: int


type WindowGroup = list[WindowRange]


class WindowGrouping(NamedTuple):
    """An assignment of windows to groups, with each group's normalization in the kernel."""

    # (n_windows,): each window's group, or n_groups for a window that is in none.
    window_to_group: Integers
    # (n_feature_sets, n_groups), float32: the factor that scales a group's overlap counts.
    scales: Array

    @classmethod
    def from_assignment(
        cls,
        window_sizes: Array,
        feature_set_weights: Sequence[float],
        window_to_group: Integers,
        group_count: int,
    ) -> WindowGrouping:
        """Return the grouping `window_to_group` with its scales.

        `window_sizes` has the distinct n-gram counts, of shape (n_feature_sets, n_windows). Only
        the leading feature sets, which have `feature_set_weights`, are used.
        """
        window_norms = np.sqrt(np.maximum(window_sizes[: len(feature_set_weights)], 1))
        group_norms = np.array(
            [np.bincount(window_to_group, weights=norms)[:group_count] for norms in window_norms]
        )
        normalized_weights = np.array(feature_set_weights) / sum(feature_set_weights)
        scales = np.sqrt(normalized_weights)[:, None] / group_norms
        return cls(window_to_group=window_to_group, scales=scales.astype(np.float32))

    @classmethod
    def from_single_windows(
        cls, shard: Shard, feature_set_weights: Sequence[float]
    ) -> WindowGrouping:
        """Return the grouping in which each window of `shard` is its own group."""
        window_count = shard.sizes.shape[1]
        return cls.from_assignment(
            shard.sizes, feature_set_weights, np.arange(window_count), window_count
        )

    @property
    def group_count(self) -> int:
        return int(self.scales.shape[1])

    @property
    def window_counts(self) -> Integers:
        """The number of windows in each group, of shape (n_groups,)."""
        return np.bincount(self.window_to_group)[: self.group_count]


def group_windows(documents_by_author: Sequence[Sequence[DocumentRecord]]) -> list[WindowGroup]:
    """Partition each author's windows into groups, about MAX_GROUPS at most in total."""
    window_counts = np.array(
        [
            sum(count_windows(document.characters) for document in documents)
            for documents in documents_by_author
        ]
    )
    group_sizes = np.ceil(window_counts / _find_max_groups_per_author(window_counts)).astype(int)
    return [
        group
        for documents, group_size in zip(documents_by_author, group_sizes.tolist(), strict=True)
        for group in _iter_groups(documents, group_size)
    ]


def map_windows_to_groups(groups: Sequence[WindowGroup], index: InvertedIndex) -> Integers:
    """Return the group of each window of `index`, or `len(groups)` for a window in none."""
    group_ids, document_ids, starts, ends = np.array(
        [
            (group_id, document.id, start, end)
            for group_id, group in enumerate(groups)
            for document, start, end in group
        ]
    ).T
    lengths = ends - starts
    windows = concatenate_ranges(index.get_first_windows(document_ids) + starts, lengths)
    window_to_group = np.full(index.indptr[-1], len(groups))
    window_to_group[windows] = np.repeat(group_ids, lengths)
    return window_to_group


def format_group_key(group: WindowGroup) -> str:
    """Return the key that identifies `group` in the kernel cache."""
    return ",".join([f"{document.id}:{start}-{end}" for document, start, end in group])


def list_key_documents(keys: Sequence[str]) -> set[int]:
    """Return the ids of the documents in the groups with `keys`."""
    return set(map(int, re.findall(r"\b(\d+):", ",".join(keys))))


def _find_max_groups_per_author(window_counts: Integers) -> int:
    """Return the largest cap on `window_counts` that keeps their sum within MAX_GROUPS, or 1."""
    low = 1
    high = int(window_counts.max())
    while low < high:
        middle = (low + high + 1) // 2
        if np.minimum(window_counts, middle).sum() <= MAX_GROUPS:
            low = middle
        else:
            high = middle - 1
    return low


def _iter_groups(documents: Sequence[DocumentRecord], group_size: int) -> Iterator[WindowGroup]:
    """Yield groups of about `group_size` windows.

    A long document is split independently, so that adding others does not change its groups.
    """
    pending_group: WindowGroup = []
    pending_window_count = 0
    for document in documents:
        window_count = count_windows(document.characters)
        if split_count := window_count // group_size:
            for split in range(split_count):
                start = window_count * split // split_count
                end = window_count * (split + 1) // split_count
                yield [WindowRange(document=document, start=start, end=end)]
            continue
        pending_group.append(WindowRange(document=document, start=0, end=window_count))
        pending_window_count += window_count
        if pending_window_count >= group_size:
            yield pending_group
            pending_group = []
            pending_window_count = 0
    if pending_group:
        yield pending_group
