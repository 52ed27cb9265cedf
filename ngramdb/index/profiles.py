"""Authors' n-gram profiles, and their join with the profiles of questioned texts.

A profile is the M most frequent n-grams.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from ngramdb.arrays import (
    Array,
    Floats,
    Integers,
    compute_indptr,
    concatenate_ranges,
)
from ngramdb.errors import OptionError
from ngramdb.index.dataset import TrainingSet
from ngramdb.limits import MAX_PROFILE_ENTRIES
from ngramdb.progress import track_progress
from ngramdb.store import ngram_counts
from ngramdb.text.ngrams import NgramCounts
from ngramdb.text.trie import compute_dense_ranks

# Above this many entries, reading each profile is faster than the SQL join and takes less memory.
_MAX_SQL_JOIN_ENTRIES = 1_000_000


class Profile(NamedTuple):
    """A profile's entries, in the byte order of the n-grams. Each array has shape (n_entries,)."""

    ngram_ids: Array
    frequencies: Floats


class ProfileIndex:
    """An inverted index from n-gram IDs to the entries of the authors' profiles."""

    def __init__(self, entries: Profile, authors: Array, lengths: Integers) -> None:
        """Index `entries`, whose author indices are `authors`.

        `entries` may omit n-grams that no query has, but `lengths`, of shape (n_authors,), are
        those of the complete profiles.
        """
        self.lengths = lengths
        order = np.argsort(entries.ngram_ids)
        self.authors = authors[order]
        self.frequencies = entries.frequencies[order]
        # The last posting list is empty, and stands for every higher ID.
        self._posting_counts = np.append(np.bincount(entries.ngram_ids), 0)
        self._indptr = compute_indptr(self._posting_counts)

    @classmethod
    def from_profiles(cls, profiles: Iterable[Profile]) -> Self:
        """Index the complete `profiles`, one for each author."""
        author_profiles = []
        entry_count = 0
        for profile in profiles:
            entry_count += len(profile.ngram_ids)
            check_profile_entry_count(entry_count)
            author_profiles.append(profile)
        lengths = np.array([len(profile.ngram_ids) for profile in author_profiles])
        entries = Profile(*map(np.concatenate, zip(*author_profiles, strict=True)))
        authors = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        return cls(entries, authors, lengths)

    def match_ngrams(self, query: Profile) -> tuple[Integers, Integers]:
        """Return the indices into `query` and into this index of each pair of equal n-grams."""
        ngram_ids = np.minimum(query.ngram_ids, len(self._posting_counts) - 1)
        posting_counts = self._posting_counts[ngram_ids]
        query_indices = np.repeat(np.arange(len(ngram_ids)), posting_counts)
        return query_indices, concatenate_ranges(self._indptr[ngram_ids], posting_counts)


class AuthorProfiles(Protocol):
    """The profiles of a training set's authors, at one size."""

    lengths: Integers  # (n_authors,)

    def join(self, queries: Iterable[NgramCounts]) -> tuple[ProfileIndex, Iterable[Profile]]:
        """Return the authors' index and the profiles of `queries`, with shared n-gram IDs."""


class StoredProfiles:
    """Profiles that stay in the n-gram table, and are joined in SQL."""

    def __init__(self, training_set: TrainingSet, unit: str, n: int, size: int) -> None:
        self._db = training_set.snapshot.db
        self._authors = training_set.authors
        self._ngram_index = (unit, n)
        self._size = size
        self.lengths = ngram_counts.get_profile_lengths(
            self._db, self._authors, self._ngram_index, size
        )

    def join(self, queries: Iterable[NgramCounts]) -> tuple[ProfileIndex, Iterable[Profile]]:
        ngrams, profiles = _assign_ngram_ids(queries)
        rows = np.array(
            ngram_counts.join_common_ngrams(
                self._db, self._authors, self._ngram_index, self._size, ngrams
            ),
            dtype=[("ngram_id", "i4"), ("author", "i4"), ("frequency", "f8")],
        )
        entries = Profile(rows["ngram_id"], rows["frequency"])
        return ProfileIndex(entries, rows["author"], self.lengths), profiles


class InMemoryProfiles:
    """Profiles that are indexed once, in memory."""

    def __init__(self, author_counts: Iterable[NgramCounts]) -> None:
        self._ngram_ids: dict[bytes, int] = defaultdict(itertools.count().__next__)
        profiles = (
            _make_profile(counts, map(self._ngram_ids.__getitem__, counts.ngrams))
            for counts in author_counts
        )
        self._index = ProfileIndex.from_profiles(profiles)
        self.lengths: Integers = self._index.lengths

    def join(self, queries: Iterable[NgramCounts]) -> tuple[ProfileIndex, Iterable[Profile]]:
        unknown_id = itertools.repeat(len(self._ngram_ids))
        profiles = (
            _make_profile(counts, map(self._ngram_ids.get, counts.ngrams, unknown_id, strict=False))
            for counts in queries
        )
        return self._index, profiles


def load_author_profiles(
    training_set: TrainingSet, unit: str, ngram_sizes: Sequence[int], profile_size: int
) -> AuthorProfiles:
    """Return the profiles of `training_set`, left in the n-gram table if that is faster."""
    authors = training_set.authors
    if (
        len(ngram_sizes) == 1
        and len(authors) * profile_size <= _MAX_SQL_JOIN_ENTRIES
        and all(training_set.is_indexed(author, unit, ngram_sizes[0]) for author in authors)
    ):
        return StoredProfiles(training_set, unit, ngram_sizes[0], profile_size)
    author_counts = (
        merge_top_ngrams(
            [training_set.get_ngram_counts(author, unit, n, profile_size) for n in ngram_sizes],
            profile_size,
        )
        for author in track_progress(authors, "Counting", len(authors))
    )
    return InMemoryProfiles(author_counts)


def merge_top_ngrams(counts_by_n: Sequence[NgramCounts], size: int) -> NgramCounts:
    """Return the `size` most frequent n-grams in `counts_by_n`, with the total over every n."""
    if len(counts_by_n) == 1:
        return counts_by_n[0].select_top(size)
    merged: dict[bytes, int] = {}
    for counts in counts_by_n:
        merged |= counts.select_top(size).to_dict()
    total = sum(counts.total for counts in counts_by_n)
    return NgramCounts.from_dict(merged, total).select_top(size)


def check_profile_entry_count(entry_count: int) -> None:
    """Raise if `entry_count` n-grams, over all the authors' profiles, do not fit in memory."""
    if entry_count > MAX_PROFILE_ENTRIES:
        raise OptionError(
            f"the candidates' profiles may hold {MAX_PROFILE_ENTRIES:,} n-grams in all, got at"
            f" least {entry_count:,}; lower `profile_size=`, name `candidates=` or use the default"
            " method"
        )


def _make_profile(counts: NgramCounts, ngram_ids: Iterable[int]) -> Profile:
    return Profile(np.fromiter(ngram_ids, np.int32), counts.counts / counts.total)


def _assign_ngram_ids(queries: Iterable[NgramCounts]) -> tuple[Array, Iterable[Profile]]:
    """Return the distinct n-grams of `queries`, and profiles whose IDs are indices into those."""
    remaining = iter(queries)
    first = next(remaining)
    fits_uint64 = first.raw_ngrams.dtype != object and first.raw_ngrams.itemsize <= 8
    assign_ids = _assign_ids_by_sorting if fits_uint64 else _assign_ids_by_lookup
    return assign_ids(itertools.chain([first], remaining))


def _assign_ids_by_lookup(queries: Iterable[NgramCounts]) -> tuple[Array, Iterable[Profile]]:
    ngram_ids: dict[bytes, int] = defaultdict(itertools.count().__next__)
    profiles = [
        _make_profile(counts, map(ngram_ids.__getitem__, counts.ngrams)) for counts in queries
    ]
    return np.array(list(ngram_ids), object), profiles


def _assign_ids_by_sorting(queries: Iterable[NgramCounts]) -> tuple[Array, Iterable[Profile]]:
    """Assign IDs to n-grams of up to 8 bytes, several times faster than by lookup."""
    query_ngrams = []
    frequencies = []
    for counts in queries:
        query_ngrams.append(counts.raw_ngrams)
        frequencies.append(counts.counts / counts.total)
    all_ngrams = np.concatenate(query_ngrams)
    # Big-endian keys sort in byte order, in which the join reads the table's index sequentially.
    keys = all_ngrams.astype("V8").view(">u8") >> np.uint64(64 - 8 * all_ngrams.itemsize)
    ngram_ids, distinct_count = compute_dense_ranks(keys, 256**all_ngrams.itemsize)
    distinct_ngrams = np.empty(distinct_count, all_ngrams.dtype)
    distinct_ngrams[ngram_ids] = all_ngrams
    indptr = compute_indptr([len(ngrams) for ngrams in query_ngrams])
    query_ids = np.split(ngram_ids, indptr[1:-1])
    profiles = map(Profile, query_ids, frequencies, strict=True)
    return distinct_ngrams, profiles
