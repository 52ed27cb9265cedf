"""Counts of the 1-grams and 2-grams of folded tokens, which are words and punctuation marks."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Integers, compute_indptr, find_run_indptr
from ngramdb.progress import split_into_batches
from ngramdb.text.folding import fold_code_points
from ngramdb.text.sampling import split_into_chunks
from ngramdb.text.token_sequences import find_token_spans, split_folded_tokens
from ngramdb.text.tokenization import TokenEncoder, split_tokens, to_code_points
from ngramdb.text.trie import compute_dense_ranks

NO_TOKEN = 0  # the second token of a 1-gram
# Short texts are folded together, which saves numpy calls. A batch of this size fits the CPU cache.
_MAX_BATCH_CHARACTERS = 50_000
_SEPARATOR = "_"  # Folding turns this into a space, so no folded text contains it.


class TokenNgrams(NamedTuple):
    """The distinct n-grams of some texts, and a sparse matrix of their counts in each text."""

    tokens: list[str]  # sorted; the one at NO_TOKEN is empty
    first_tokens: Array  # (n_ngrams,)
    second_tokens: Array  # (n_ngrams,)
    token_counts: Integers  # (n_texts,): the length of each text
    # The entries of the matrix, sorted by text and then by n-gram.
    text_indices: Integers
    ngram_indices: Integers
    counts: Integers

    def decode_ngrams(self) -> list[str]:
        """Return each n-gram as its tokens joined by a space."""
        tokens = np.array(self.tokens, object)
        suffixes = " " + tokens
        suffixes[NO_TOKEN] = ""
        return list((tokens[self.first_tokens] + suffixes[self.second_tokens]).tolist())


def count_token_ngrams(texts: Iterable[str]) -> TokenNgrams:
    """Count the token n-grams of each of the normalized `texts`. No n-gram spans two texts."""
    tokens, token_ids, token_counts = encode_tokens(texts)
    text_indices = np.repeat(np.arange(len(token_counts), dtype=np.int32), token_counts)
    has_successor = text_indices[:-1] == text_indices[1:]

    keys = np.concatenate([token_ids, token_ids[:-1][has_successor]], dtype=np.int64)
    keys *= len(tokens)
    keys[len(token_ids) :] += token_ids[1:][has_successor]
    ngram_indices, ngram_count = compute_dense_ranks(keys, len(tokens) ** 2)
    distinct_keys = np.empty(ngram_count, np.int64)
    distinct_keys[ngram_indices] = keys
    del keys

    entries = np.concatenate([text_indices, text_indices[1:][has_successor]], dtype=np.int64)
    entries <<= 32
    entries |= ngram_indices
    entries.sort()
    indptr = find_run_indptr(entries)
    entries = entries[indptr[:-1]]
    return TokenNgrams(
        tokens=tokens,
        first_tokens=distinct_keys // len(tokens),
        second_tokens=distinct_keys % len(tokens),
        token_counts=token_counts,
        text_indices=entries >> 32,
        ngram_indices=entries & 0xFFFFFFFF,
        counts=np.diff(indptr),
    )


def encode_tokens(texts: Iterable[str]) -> tuple[list[str], Array, Integers]:
    """Return the sorted distinct tokens, the ids of all the tokens, and each text's token count."""
    encoder = TokenEncoder()
    id_arrays = [encoder.encode([_SEPARATOR])]  # Its id is NO_TOKEN.
    chunks_by_text = list(map(split_into_chunks, texts))
    chunks = chain.from_iterable(chunks_by_text)
    for batch in split_into_batches(chunks, len, _MAX_BATCH_CHARACTERS):
        # A placeholder word ends each chunk, and becomes the separator after folding.
        folded, source_offsets = fold_code_points(to_code_points(" a ".join([*batch, ""])))
        placeholder_offsets = np.cumsum([len(chunk) + 3 for chunk in batch]) - 2
        folded[source_offsets.searchsorted(placeholder_offsets)] = ord(_SEPARATOR)
        id_arrays.append(encoder.encode(split_tokens(folded, include_punctuation=True)))
    token_ids = np.concatenate(id_arrays)
    separator_offsets = np.flatnonzero(token_ids == NO_TOKEN)
    chunk_indptr = separator_offsets - np.arange(len(separator_offsets))
    text_indptr = chunk_indptr[compute_indptr(list(map(len, chunks_by_text)))]
    # Sorted n-grams are faster to insert into the n-gram table, and to look up in it.
    tokens = sorted(encoder.vocabulary[1:])
    sorted_ids = np.argsort(encoder.encode([_SEPARATOR, *tokens])).astype(np.int32)
    return ["", *tokens], sorted_ids[token_ids[token_ids != NO_TOKEN]], np.diff(text_indptr)


def locate_token_ngrams(
    texts: Sequence[str], ngrams: TokenNgrams
) -> tuple[Integers, Integers, Integers]:
    """Return the entry in `ngrams`, the start and the end of each n-gram occurrence in `texts`.

    `ngrams` must be the result of `count_token_ngrams(texts)`.
    """
    token_ids = {token: index for index, token in enumerate(ngrams.tokens)}
    ngram_keys = ngrams.first_tokens * len(token_ids) + ngrams.second_tokens
    entry_keys = ngrams.text_indices << 32 | ngrams.ngram_indices
    parts = []
    for text_index, text in enumerate(texts):
        tokens = np.array([token_ids[token] for token in split_folded_tokens(text)], np.int64)
        keys = tokens * len(token_ids)
        ngram_indices = ngram_keys.searchsorted(np.append(keys, keys[:-1] + tokens[1:]))
        starts, ends = find_token_spans(text)
        entries = entry_keys.searchsorted(text_index << 32 | ngram_indices)
        parts.append([entries, np.append(starts, starts[:-1]), np.append(ends, ends[1:])])
    entries, starts, ends = np.hstack(parts)
    return entries, starts, ends
