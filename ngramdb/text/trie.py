"""A trie of the n-grams in a symbol sequence, built one level at a time.

Each level assigns ids to its n-grams in byte order, without hash collisions.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import (
    Array,
    Hashes,
    Integers,
    find_run_indptr,
    iter_sorted_batches,
    mark_run_starts,
    sort_with_order,
)
from ngramdb.progress import track_progress
from ngramdb.text.symbols import SEPARATOR_ID, SymbolSequence

# A direct-address table is faster than sorting up to this many slots per key.
_MAX_SLOTS_PER_KEY = 3
_SYMBOL_BATCH_SIZE = 4_000_000
_KEY_BATCH_SIZE = 30_000  # The arrays of this many keys fit in the CPU cache.


class CountedNgrams(NamedTuple):
    """Distinct n-grams of size `n`: the position of one occurrence of each, and its count."""

    n: int
    positions: Array
    counts: Integers

    def filter(self, mask: Array) -> CountedNgrams:
        """Return the n-grams for which `mask` is true."""
        return CountedNgrams(n=self.n, positions=self.positions[mask], counts=self.counts[mask])


class LinkedNgrams(NamedTuple):
    """All n-grams of one size, with the ids of their prefix and suffix (n - 1)-grams."""

    ngrams: CountedNgrams
    prefix_ids: Array
    suffix_ids: Array


@dataclass(frozen=True, eq=False)
class TrieLevel:
    """The occurrences of the n-grams of size `n` in `sequence`.

    The n-gram at position `starts[i]` has the id `ids[i]`, which is less than `id_count`. Ids are
    in byte order. Some may be unused, except in a level that `compact` returns.
    """

    sequence: SymbolSequence
    n: int
    starts: Array
    ids: Array
    id_count: int

    @classmethod
    def from_sequence(cls, sequence: SymbolSequence) -> TrieLevel:
        """Return the unigram level of `sequence`."""
        is_symbol = sequence.symbols != SEPARATOR_ID
        return cls(
            sequence=sequence,
            n=1,
            starts=np.arange(len(is_symbol), dtype=np.uint32)[is_symbol],
            ids=sequence.symbols[is_symbol],
            id_count=len(sequence.alphabet),
        )

    @cached_property
    def ngrams(self) -> CountedNgrams:
        """The distinct n-grams with their counts, in id order."""
        if self.id_count > len(self.ids):  # A table of all ids would be too large.
            return self._count_by_sorting()
        return self._count_in_table()

    def compact(self) -> TrieLevel:
        """Return this level with consecutive ids."""
        ids, id_count = compute_dense_ranks(self.ids, self.id_count)
        return replace(self, ids=ids, id_count=id_count)

    def extend_to(self, n: int) -> TrieLevel:
        """Return the level of size `n`, appending as many symbols per step as fit in an id."""
        level = self
        base = len(self.sequence.alphabet)
        # `sort_with_order` is fast if an id and its index fit in 64 bits together.
        max_id_count = 2 ** (63 - len(self.starts).bit_length())
        while level.n < n:
            if level.id_count * base > max_id_count:
                level = level.compact()
            feasible_counts = [
                symbol_count
                for symbol_count in range(1, n - level.n + 1)
                if max(level.id_count, 1) * base**symbol_count <= max_id_count
            ]
            level = level._append_symbols(max(feasible_counts, default=1))
        return level

    def build_next_level(self) -> TrieLevel:
        """Return the compact level of the (n + 1)-grams whose prefix and suffix are in this one."""
        return self.extend_to(self.n + 1).compact()

    def filter(self, mask: Array) -> TrieLevel:
        """Return the n-grams for which `mask`, of shape (id_count,), is true, with new ids."""
        is_retained = mask[self.ids]
        ids = (np.cumsum(mask) - 1)[self.ids[is_retained]]
        return replace(self, starts=self.starts[is_retained], ids=ids, id_count=int(mask.sum()))

    def link_next_level(self, next_level: TrieLevel) -> LinkedNgrams:
        """Return the n-grams of `next_level`, with their prefix and suffix ids in this level."""
        ids_by_position = np.zeros(len(self.sequence.symbols), np.int32)
        ids_by_position[self.starts] = self.ids
        ngrams = next_level.ngrams
        return LinkedNgrams(
            ngrams=ngrams,
            prefix_ids=ids_by_position[ngrams.positions],
            suffix_ids=ids_by_position[ngrams.positions + 1],
        )

    def _append_symbols(self, symbol_count: int) -> TrieLevel:
        """Return the level of size `n + symbol_count`, which is not compact."""
        suffix_id_count = len(self.sequence.alphabet) ** symbol_count
        id_count = max(self.id_count, 1) * suffix_id_count
        can_extend = self.starts[symbol_count:] - self.starts[:-symbol_count] == symbol_count
        starts = self.starts[:-symbol_count][can_extend]
        suffix_ids = self._encode_following_symbols(symbol_count)
        dtype = np.int32 if id_count < 2**31 else np.int64
        ids: Array = self.ids[:-symbol_count][can_extend].astype(dtype)
        ids *= suffix_id_count
        np.add(ids, suffix_ids[starts], out=ids, dtype=ids.dtype, casting="unsafe")
        return replace(self, n=self.n + symbol_count, starts=starts, ids=ids, id_count=id_count)

    def _encode_following_symbols(self, symbol_count: int) -> Array:
        """Encode the `symbol_count` symbols after the n-gram at each position as one integer.

        All positions are encoded, not only `starts`, because slicing is faster than indexing.
        """
        symbols = self.sequence.symbols
        base = len(self.sequence.alphabet)
        position_count = max(len(symbols) - self.n - symbol_count + 1, 0)
        dtype = np.min_scalar_type(base**symbol_count)
        codes: Array = symbols[self.n :][:position_count].astype(dtype)
        for offset in range(self.n + 1, self.n + symbol_count):
            codes *= base
            np.add(codes, symbols[offset:][:position_count], out=codes, casting="unsafe")
        return codes

    def _count_by_sorting(self) -> CountedNgrams:
        sorted_ids, order = sort_with_order(_to_unsigned(self.ids))
        indptr = find_run_indptr(sorted_ids)
        positions = self.starts[order[indptr[:-1]]].astype(np.int64)
        return CountedNgrams(n=self.n, positions=positions, counts=np.diff(indptr))

    def _count_in_table(self) -> CountedNgrams:
        counts = np.zeros(self.id_count, np.int64)
        # The ids are counted in batches, because `np.bincount` makes a 64-bit copy of its input.
        for start in range(0, len(self.ids), _SYMBOL_BATCH_SIZE):
            batch = self.ids[start : start + _SYMBOL_BATCH_SIZE]
            counts += np.bincount(batch, minlength=self.id_count)
        positions = np.empty(self.id_count, self.starts.dtype)
        positions[self.ids] = self.starts
        ngrams = CountedNgrams(n=self.n, positions=positions.astype(np.int64), counts=counts)
        return ngrams.filter(counts > 0)


def iter_trie_levels(sequence: SymbolSequence, sizes: Iterable[int]) -> Iterator[TrieLevel]:
    """Yield the compact level of `sequence` for each distinct n in `sizes`, in ascending order."""
    level = TrieLevel.from_sequence(sequence)
    for n in sorted(set(sizes)):
        level = level.extend_to(n).compact()
        yield level


def count_distinct_ngrams(sequence: SymbolSequence, sizes: Sequence[int]) -> list[CountedNgrams]:
    """Count the n-grams of `sequence` for each distinct n in `sizes`, in ascending order."""
    return [_count_ngrams_of_size(sequence, n) for n in sorted(set(sizes))]


def build_linked_ngrams(sequence: SymbolSequence, max_n: int) -> dict[int, LinkedNgrams]:
    """Return the n-grams of `sequence` by size, from 1 to `max_n`.

    A level is as large as the sequence, so only two levels are in memory at a time.
    """
    level = TrieLevel.from_sequence(sequence).compact()
    root_ids = np.zeros(level.id_count, np.int32)
    ngrams_by_size = {
        1: LinkedNgrams(ngrams=level.ngrams, prefix_ids=root_ids, suffix_ids=root_ids)
    }
    while level.n < max_n:
        next_level = level.build_next_level()
        ngrams_by_size[next_level.n] = level.link_next_level(next_level)
        level = next_level
    return ngrams_by_size


def subtract_linked_ngrams(
    ngrams_by_size: dict[int, LinkedNgrams], sequence: SymbolSequence, text_indices: Integers
) -> dict[int, LinkedNgrams]:
    """Return the `ngrams_by_size` of `sequence` without the texts at `text_indices`.

    The result is that of `build_linked_ngrams` on the other texts, with positions in `sequence`.
    """
    base = len(sequence.alphabet)
    excluded = sequence.take(text_indices)
    starts = np.arange(len(excluded.symbols))
    ids = np.zeros(len(starts), np.int64)
    new_ids = np.zeros(1, np.int32)  # The new id of each (n - 1)-gram, by its old id.
    remaining = {}
    for n, (ngrams, prefix_ids, suffix_ids) in ngrams_by_size.items():
        last_symbols = excluded.symbols[starts + n - 1]
        is_ngram = last_symbols != SEPARATOR_ID
        starts = starts[is_ngram]
        # Ids are in byte order, so the keys (prefix id, last symbol) are sorted.
        keys = prefix_ids.astype(np.int64) * base + sequence.symbols[ngrams.positions + n - 1]
        excluded_keys, order = sort_with_order(_to_unsigned((ids * base + last_symbols)[is_ngram]))
        starts = starts[order]
        ids = keys.searchsorted(excluded_keys.view(np.int64))
        counts = ngrams.counts - np.bincount(ids, minlength=len(keys))
        is_retained = counts > 0
        remaining[n] = LinkedNgrams(
            ngrams=ngrams._replace(counts=counts).filter(is_retained),
            prefix_ids=new_ids[prefix_ids[is_retained]],
            suffix_ids=new_ids[suffix_ids[is_retained]],
        )
        new_ids = np.cumsum(is_retained, dtype=np.int32) - 1
    return remaining


def compute_dense_ranks(keys: Array, bound: int) -> tuple[Array, int]:
    """Return the 0-based dense rank of each of `keys`, and the number of distinct keys.

    All keys must be less than `bound`.
    """
    if bound <= _MAX_SLOTS_PER_KEY * len(keys):
        is_used = np.zeros(bound, bool)
        is_used[keys] = True
        distinct_keys = np.flatnonzero(is_used)
        rank_table = np.empty(bound, np.int32)
        rank_table[distinct_keys] = np.arange(len(distinct_keys))
        return rank_table[keys], len(distinct_keys)
    ranks = np.empty(len(keys), np.int32)
    distinct_count = 0
    last_key = None
    for sorted_keys, order in iter_sorted_batches(_to_unsigned(keys), _KEY_BATCH_SIZE):
        is_run_start = mark_run_starts(sorted_keys)
        is_run_start[0] = sorted_keys[0] != last_key
        batch_ranks = np.cumsum(is_run_start, dtype=np.int32)
        batch_ranks += distinct_count - 1
        ranks[order] = batch_ranks
        distinct_count = int(batch_ranks[-1]) + 1
        last_key = sorted_keys[-1]
    return ranks, distinct_count


def _count_ngrams_of_size(sequence: SymbolSequence, n: int) -> CountedNgrams:
    """Count the n-grams of `sequence` in batches, because a level takes 40 bytes per symbol."""
    symbols = sequence.symbols
    if len(symbols) <= _SYMBOL_BATCH_SIZE + n:
        return TrieLevel.from_sequence(sequence).extend_to(n).ngrams
    positions = []
    counts = []
    batch_starts = range(0, len(symbols), _SYMBOL_BATCH_SIZE)
    for start in track_progress(batch_starts, "Counting", len(batch_starts)):
        batch = replace(sequence, symbols=symbols[start : start + _SYMBOL_BATCH_SIZE + n - 1])
        ngrams = _count_ngrams_of_size(batch, n)
        positions.append(ngrams.positions + start)
        counts.append(ngrams.counts)
    return _merge_counts(sequence, n, np.concatenate(positions), np.concatenate(counts))


def _merge_counts(
    sequence: SymbolSequence, n: int, positions: Array, counts: Integers
) -> CountedNgrams:
    """Sum the `counts` of equal n-grams, which start at `positions` in `sequence`."""
    base = len(sequence.alphabet)
    ids = np.zeros(len(positions), np.int64)
    id_count = 1
    for offset in range(n):
        ids, id_count = compute_dense_ranks(
            ids.astype(np.int64) * base + sequence.symbols[positions + offset], id_count * base
        )
    distinct_positions = np.empty(id_count, np.int64)
    distinct_positions[ids] = positions
    total_counts = np.bincount(ids, weights=counts, minlength=id_count).astype(np.int64)
    return CountedNgrams(n=n, positions=distinct_positions, counts=total_counts)


def _to_unsigned(keys: Array) -> Hashes:
    return keys.astype(np.int64, copy=False).view(np.uint64)
