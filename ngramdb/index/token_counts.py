"""The token n-gram counts of a subset of a store's documents, read from the n-gram table."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import (
    Integers,
    compute_indptr,
    concatenate_ranges,
    find_run_indptr,
    sort_with_order,
)
from ngramdb.document import DocumentRecord
from ngramdb.errors import StoreError
from ngramdb.index.snapshot import Snapshot
from ngramdb.progress import split_into_batches, track_progress
from ngramdb.store import ngram_counts
from ngramdb.text.token_ngrams import count_token_ngrams
from ngramdb.text.tokenization import TokenEncoder

_MAX_BATCH_CHARACTERS = 3_000_000  # Counting takes about 25 bytes for each character.
_NO_AUTHOR = -1

type DocumentsByAuthor = Mapping[str, Sequence[DocumentRecord]]


class TokenCounts(NamedTuple):
    """A row for each n-gram and author who has it, sorted by n-gram and then by author.

    Each array has shape (n_rows,).
    """

    ngram_indices: Integers
    author_indices: Integers
    counts: Integers
    document_counts: Integers  # how many of the author's documents contain the n-gram


class _Adjustment(NamedTuple):
    """A document whose counts are added to the table's (`sign` 1) or subtracted (`sign` -1)."""

    document: DocumentRecord
    author_index: int
    sign: int


class TokenTable:
    """The n-gram table as it would be with only the `included` documents.

    Where an author has `excluded` documents too, the shorter of the two groups is counted in
    memory: it is either subtracted from the author's stored rows, or replaces them.

    Attributes:
        totals: Each author's number of tokens, of shape (n_authors,).
    """

    def __init__(
        self, snapshot: Snapshot, included: DocumentsByAuthor, excluded: DocumentsByAuthor
    ) -> None:
        self._db = snapshot.db
        self._author_count = len(included)
        adjustments = []
        stored_authors = {author: index for index, author in enumerate(included)}
        for author in filter(excluded.__contains__, included):
            index = stored_authors[author]
            if _sum_lengths(excluded[author]) < _sum_lengths(included[author]):
                adjustments += [_Adjustment(document, index, -1) for document in excluded[author]]
            else:
                adjustments += [_Adjustment(document, index, 1) for document in included[author]]
                del stored_authors[author]
        self.totals: Integers = np.zeros(len(included), np.int64)
        self._load_profiles(stored_authors)
        self._count_adjustments(snapshot, adjustments)

    def join(self, ngrams: list[str]) -> TokenCounts:
        """Return the rows that match `ngrams`, as `TokenNgrams.decode_ngrams` spells them."""
        batches = []
        for rows in ngram_counts.join_token_ngrams(self._db, ngrams, self._stored_author_count):
            batch = TokenCounts(
                ngram_indices=rows.ngram_indices,
                author_indices=self._author_by_profile.take(rows.profile_ids, mode="clip"),
                counts=rows.counts,
                document_counts=rows.document_counts,
            )
            batch = _take_rows(batch, np.flatnonzero(batch.author_indices != _NO_AUTHOR))
            if self._ngram_ids:
                batch = _concatenate([batch, self._join_adjustments(ngrams, rows.ngram_range)])
            batches.append(self._sum_duplicates(batch))
        return _concatenate(batches)

    def _load_profiles(self, author_indices: Mapping[str, int]) -> None:
        """Map the token profiles of `author_indices` to those authors, and set their totals."""
        profiles = ngram_counts.load_token_profiles(self._db)
        indices = np.fromiter(
            map(author_indices.get, profiles.authors, repeat(_NO_AUTHOR)), np.int64
        )
        self._stored_author_count = len(indices)
        is_used = indices != _NO_AUTHOR
        if is_used.sum() != len(author_indices):
            raise StoreError(f"the counts in {self._db.name} are damaged; repair it")
        self.totals[indices[is_used]] = profiles.totals[is_used]
        # The last entry stands for every higher id.
        self._author_by_profile = np.full(profiles.ids.max(initial=0) + 2, _NO_AUTHOR)
        self._author_by_profile[profiles.ids] = indices[:, None]

    def _count_adjustments(self, snapshot: Snapshot, adjustments: list[_Adjustment]) -> None:
        """Index the signed counts of `adjustments` by n-gram, and add them to `totals`."""
        encoder = TokenEncoder()
        parts = []
        batches = split_into_batches(
            adjustments, attrgetter("document.characters"), _MAX_BATCH_CHARACTERS
        )
        for batch in track_progress(batches, "Counting", len(batches)):
            ngrams = count_token_ngrams(snapshot.get_text(item.document) for item in batch)
            authors = np.array([item.author_index for item in batch])
            signs = np.array([item.sign for item in batch])
            np.add.at(self.totals, authors, signs * ngrams.token_counts)
            ngram_ids = encoder.encode(ngrams.decode_ngrams()).astype(np.int64)
            rows = TokenCounts(
                ngram_indices=ngram_ids[ngrams.ngram_indices],
                author_indices=authors[ngrams.text_indices],
                counts=signs[ngrams.text_indices] * ngrams.counts,
                document_counts=signs[ngrams.text_indices],
            )
            parts.append(self._sum_duplicates(rows))
        self._ngram_ids = {ngram: index for index, ngram in enumerate(encoder.vocabulary)}
        self._adjustments = self._sum_duplicates(_concatenate(parts))
        # The last posting list is empty, and stands for every other n-gram.
        self._posting_counts = np.append(np.bincount(self._adjustments.ngram_indices), 0)
        self._indptr = compute_indptr(self._posting_counts)

    def _join_adjustments(self, ngrams: list[str], ngram_range: range) -> TokenCounts:
        """Return the signed counts of the `ngrams` whose indices are in `ngram_range`."""
        batch = ngrams[ngram_range.start : ngram_range.stop]
        ids = np.fromiter(map(self._ngram_ids.get, batch, repeat(len(self._ngram_ids))), np.int64)
        posting_counts = self._posting_counts[ids]
        rows = _take_rows(self._adjustments, concatenate_ranges(self._indptr[ids], posting_counts))
        ngram_indices = np.arange(len(batch)) + ngram_range.start
        return rows._replace(ngram_indices=np.repeat(ngram_indices, posting_counts))

    def _sum_duplicates(self, rows: TokenCounts) -> TokenCounts:
        """Sort `rows`, sum those of one n-gram and author, and drop the sums of zero."""
        keys = rows.ngram_indices * self._author_count + rows.author_indices
        sorted_keys, order = sort_with_order(keys.view(np.uint64))
        starts = find_run_indptr(sorted_keys)[:-1]
        if len(starts) == len(order):
            return _take_rows(rows, order)
        sums = TokenCounts(
            ngram_indices=rows.ngram_indices[order[starts]],
            author_indices=rows.author_indices[order[starts]],
            counts=np.add.reduceat(rows.counts[order], starts),
            document_counts=np.add.reduceat(rows.document_counts[order], starts),
        )
        return _take_rows(sums, np.flatnonzero(sums.counts))


def _sum_lengths(documents: Iterable[DocumentRecord]) -> int:
    return sum(document.characters for document in documents)


def _take_rows(rows: TokenCounts, indices: Integers) -> TokenCounts:
    return TokenCounts._make(column.take(indices) for column in rows)


def _concatenate(parts: Sequence[TokenCounts]) -> TokenCounts:
    if not parts:
        return TokenCounts._make(np.zeros(0, np.int64) for _ in TokenCounts._fields)
    return TokenCounts._make(map(np.concatenate, zip(*parts, strict=True)))
