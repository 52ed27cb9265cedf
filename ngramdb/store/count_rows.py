"""A profile's rows of the n-gram table: counting them, and passing them to SQL in bulk."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from ngramdb.arrays import Array, Integers, compute_indptr, concatenate_ranges
from ngramdb.store.settings import NgramIndex
from ngramdb.text.ngrams import count_ngrams
from ngramdb.text.token_ngrams import NO_TOKEN, count_token_ngrams

TOKEN_INDEXES: tuple[NgramIndex, ...] = (("token", 1), ("token", 2))  # Every store counts these.

# A subquery that unpacks one batch of `CountRows.iter_parameters`. Each JSON item is a mixed-radix
# number whose digits are a row's offset and length in :ngrams, its count and its document count.
# Unlike binding each row, this does not hold the GIL, so another thread can count meanwhile.
UNPACKED_ROWS_SQL = """(
    SELECT key + :first_row AS row_index,
        substr(:ngrams, value % :offset_radix + 1, value / :offset_radix % :length_radix) AS gram,
        value / :count_unit % :count_radix AS count,
        value / :document_unit AS documents
    FROM json_each(:rows)
)"""
_ROW_BATCH_SIZE = 50_000  # This bounds the memory of a statement's parameters.


class CountRows(NamedTuple):
    """Distinct n-grams with their counts. Each array has shape (n_rows,)."""

    ngrams: bytes  # concatenated, as UTF-8
    lengths: Integers  # in bytes
    counts: Integers
    document_counts: Integers | None = None

    @classmethod
    def from_ngrams(cls, ngrams: Array, counts: Integers) -> Self:
        """Pack `ngrams`, which have a dtype of `NgramCounts.raw_ngrams`."""
        if ngrams.dtype != object:
            lengths = np.full(len(ngrams), ngrams.itemsize)
            return cls(ngrams=ngrams.tobytes(), lengths=lengths, counts=counts)
        lengths = np.fromiter(map(len, ngrams), np.int64, len(ngrams))
        return cls(ngrams=b"".join(ngrams.tolist()), lengths=lengths, counts=counts)

    def iter_parameters(self) -> Iterator[dict[str, object]]:
        """Yield the parameters of `UNPACKED_ROWS_SQL` for each batch of rows."""
        indptr = compute_indptr(self.lengths)
        start = 0
        batch_size = _ROW_BATCH_SIZE
        while start < len(self.counts):
            end = min(start + batch_size, len(self.counts))
            offsets = indptr[start:end] - indptr[start]
            digits = [self.counts[start:end], self.lengths[start:end], offsets]
            if self.document_counts is not None:
                digits.insert(0, self.document_counts[start:end])
            radixes = [int(column.max()) + 1 for column in digits]
            if math.prod(radixes) >= 2**63 and batch_size > 1:
                batch_size //= 2
                continue
            count_radix, length_radix, offset_radix = radixes[-3:]
            yield {
                "first_row": start,
                "ngrams": self.ngrams[indptr[start] : indptr[end]],
                "rows": json.dumps(np.ravel_multi_index(digits, radixes).tolist()),
                "offset_radix": offset_radix,
                "length_radix": length_radix,
                "count_radix": count_radix,
                "count_unit": offset_radix * length_radix,
                # Division by NULL gives NULL.
                "document_unit": None if self.document_counts is None else math.prod(radixes[1:]),
            }
            start = end
            batch_size = _ROW_BATCH_SIZE


def count_profiles(
    texts: Sequence[str], indexes: Sequence[NgramIndex]
) -> Iterator[tuple[NgramIndex, CountRows]]:
    """Yield the rows of one author's normalized `texts` for each of `indexes`.

    `indexes` must contain both of `TOKEN_INDEXES` or neither.
    """
    for index in indexes:
        if index == TOKEN_INDEXES[0]:
            yield from zip(TOKEN_INDEXES, _count_token_rows(texts), strict=True)
        elif index not in TOKEN_INDEXES:
            counts = count_ngrams(texts, *index)
            yield index, CountRows.from_ngrams(counts.raw_ngrams, counts.counts)


def _count_token_rows(texts: Sequence[str]) -> Iterator[CountRows]:
    """Yield the rows of the token 1-grams and of the 2-grams, sorted for fast insertion."""
    ngrams = count_token_ngrams(texts)
    counts = np.bincount(ngrams.ngram_indices, weights=ngrams.counts).astype(np.int64)
    document_counts = np.bincount(ngrams.ngram_indices)
    is_unigram = ngrams.second_tokens == NO_TOKEN

    # Each token follows a space, which a 2-gram includes before its second token.
    buffer = np.frombuffer(" ".join(["", *ngrams.tokens, ""]).encode(), np.uint8)
    space_offsets = np.flatnonzero(buffer == ord(" "))
    token_lengths = np.diff(space_offsets) - 1
    for n, indices in enumerate(map(np.flatnonzero, [is_unigram, ~is_unigram]), start=1):
        tokens = np.column_stack([ngrams.first_tokens[indices], ngrams.second_tokens[indices]][:n])
        has_space = np.arange(n)
        starts = space_offsets[tokens] + 1 - has_space
        lengths = token_lengths[tokens] + has_space
        yield CountRows(
            ngrams=buffer.take(concatenate_ranges(starts.ravel(), lengths.ravel())).tobytes(),
            lengths=lengths.sum(axis=1),
            counts=counts[indices],
            document_counts=document_counts[indices],
        )
