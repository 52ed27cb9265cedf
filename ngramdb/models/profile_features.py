"""The inputs of the profile scorer's networks, from a join of texts with the n-gram table.

No feature depends on a language, or on the other texts of a batch.
"""

from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Integers, find_run_indptr
from ngramdb.index.token_counts import TokenCounts
from ngramdb.text.token_ngrams import NO_TOKEN, TokenNgrams
from ngramdb.text.tokenization import classify_code_points, to_code_points
from ngramdb.text.unicode import DIGIT, PUNCTUATION

type Columns = dict[str, Array]  # float32 features by name

# The chance term groups n-grams by n and by their log rate in the store, rounded to an integer.
_RATE_BIN_COUNT = 18  # the rarest bin has a rate of 1 in 24 million
BIN_COUNT = 2 * _RATE_BIN_COUNT


class AuthorSizes(NamedTuple):
    """Each author's amount of known text, of shape (n_authors,)."""

    token_counts: Integers
    document_counts: Integers


class ProfileFeatures(NamedTuple):
    """The features of the n-grams that some texts and the store have in common.

    A text entry is a pair of a text and one of those n-grams, and an author entry is a pair of an
    author and one. Both refer to an n-gram by its row in `ngram_features`.
    """

    ngram_indices: Integers  # (n_ngrams,): into the texts' `TokenNgrams`
    ngram_features: Columns
    ngram_bins: Integers
    text_entries: Integers  # (n_text_entries,): into the entries of `TokenNgrams`
    entry_texts: Integers  # sorted
    text_entry_ngrams: Integers
    text_features: Columns
    entry_authors: Array  # (n_author_entries,)
    author_entry_ngrams: Integers  # sorted
    author_features: Columns


def compute_profile_features(
    texts: TokenNgrams, table_rows: TokenCounts, sizes: AuthorSizes
) -> ProfileFeatures:
    """Return the features of `texts`, whose n-grams have the `table_rows` in the store."""
    indptr = find_run_indptr(table_rows.ngram_indices)
    ngram_indices = table_rows.ngram_indices[indptr[:-1]]
    author_frequencies = np.diff(indptr)
    author_entry_ngrams = np.repeat(np.arange(len(ngram_indices)), author_frequencies)
    totals = np.bincount(author_entry_ngrams, table_rows.counts)
    document_frequencies = np.bincount(author_entry_ngrams, table_rows.document_counts)
    log_rates = _log(totals / max(int(sizes.token_counts.sum()), 1))
    is_bigram = texts.second_tokens[ngram_indices] != NO_TOKEN
    rate_bins = np.minimum(np.rint(-log_rates).astype(np.int64), _RATE_BIN_COUNT - 1)
    ngram_features = {
        "is_bigram": is_bigram,
        **_compute_form_features(texts, ngram_indices),
        "log_rate": log_rates,
        "log_document_share": _log(document_frequencies / sizes.document_counts.sum()),
        "log_author_share": _log(author_frequencies / len(sizes.token_counts)),
        "inverse_document_frequency": 1 / document_frequencies,
        "inverse_author_frequency": 1 / author_frequencies,
        "log_count_per_document": _log(totals / document_frequencies),
        "log_documents_per_author": _log(document_frequencies / author_frequencies),
    }

    ngram_rows = np.full(len(texts.first_tokens), -1)
    ngram_rows[ngram_indices] = np.arange(len(ngram_indices))
    text_entries = np.flatnonzero(ngram_rows[texts.ngram_indices] >= 0)
    entry_texts = texts.text_indices[text_entries]
    text_entry_ngrams = ngram_rows[texts.ngram_indices[text_entries]]
    log_lengths = _log(np.maximum(texts.token_counts, 1))[entry_texts]
    return ProfileFeatures(
        ngram_indices=ngram_indices,
        ngram_features={name: values.astype(np.float32) for name, values in ngram_features.items()},
        ngram_bins=is_bigram * _RATE_BIN_COUNT + rate_bins,
        text_entries=text_entries,
        entry_texts=entry_texts,
        text_entry_ngrams=text_entry_ngrams,
        text_features={
            "log_count": _log(texts.counts[text_entries]),
            "log_expected_count": log_rates[text_entry_ngrams] + log_lengths,
            "log_length": log_lengths,
        },
        entry_authors=table_rows.author_indices,
        author_entry_ngrams=author_entry_ngrams,
        author_features=_compute_author_features(table_rows, totals[author_entry_ngrams], sizes),
    )


def compute_chance_features(sizes: AuthorSizes) -> Columns:
    """Return the features of each bin of n-grams and each author: (BIN_COUNT, n_authors)."""
    is_bigram, rate_bins = np.divmod(np.arange(BIN_COUNT)[:, None], _RATE_BIN_COUNT)
    log_sizes = _log(np.maximum(sizes.token_counts, 1))
    return {
        "is_bigram": is_bigram.astype(np.float32),
        "log_expected_count": log_sizes - rate_bins.astype(np.float32),
        "log_author_size": log_sizes,
        "log_author_size_ratio": log_sizes - log_sizes.mean(),
    }


def _compute_form_features(texts: TokenNgrams, ngram_indices: Integers) -> Columns:
    """Return each n-gram's length, and the shares of its tokens that are numbers or punctuation."""
    lengths = np.fromiter(map(len, texts.tokens), np.int64, len(texts.tokens))
    initials = to_code_points("".join([token[:1] or " " for token in texts.tokens]))
    classes = classify_code_points(initials)
    first = texts.first_tokens[ngram_indices]
    second = texts.second_tokens[ngram_indices]
    last = np.where(second == NO_TOKEN, first, second)
    is_number = (classes == DIGIT) / 2
    is_punctuation = (classes == PUNCTUATION) / 2
    return {
        "log_token_length": _log((lengths[first] + lengths[last]) / 2),
        "number_share": is_number[first] + is_number[last],
        "punctuation_share": is_punctuation[first] + is_punctuation[last],
    }


def _compute_author_features(table_rows: TokenCounts, totals: Array, sizes: AuthorSizes) -> Columns:
    """Return the features of `table_rows`, whose n-grams have the counts `totals` in the store."""
    authors = table_rows.author_indices
    author_sizes = np.maximum(sizes.token_counts, 1)
    size_ratios = author_sizes / np.maximum(author_sizes.sum() - author_sizes, 1)
    log_sizes = _log(author_sizes)
    log_document_counts = _log(table_rows.document_counts)
    return {
        "log_count": _log(table_rows.counts),
        "log_document_count": log_document_counts,
        "log_own_document_share": log_document_counts - _log(sizes.document_counts)[authors],
        # The count that the other authors' rate predicts. Half an occurrence keeps it positive.
        "log_expected_count": _log(totals - table_rows.counts + 0.5) + _log(size_ratios)[authors],
        "log_author_size": log_sizes[authors],
        "log_author_size_ratio": (log_sizes - log_sizes.mean())[authors],
    }


def _log(values: Array) -> Array:
    logs: Array = np.log(values, dtype=np.float32)
    return logs
