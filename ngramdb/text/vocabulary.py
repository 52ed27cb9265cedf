"""A fixed vocabulary of n-gram features, which are counted and located with a trie."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array, vstack

from ngramdb.arrays import Array, Integers, compute_indptr, match_sorted, rank_descending
from ngramdb.progress import split_into_batches
from ngramdb.text.count_matrix import build_count_matrix, get_row
from ngramdb.text.ngrams import NgramCounts
from ngramdb.text.symbols import SEPARATOR_ID, SymbolSequence, Tokenizer
from ngramdb.text.trie import CountedNgrams

SYMBOL_BATCH_SIZE = 1_000_000
# A direct-address table is faster than a binary search up to this many slots per key.
_MAX_SLOTS_PER_KEY = 6
_MIN_MATCHED_FRACTION = 0.4  # Below it, a traversal drops the positions without a match.


class FeatureOccurrences(NamedTuple):
    """The feature index and the character span of each feature occurrence in a text."""

    features: Array
    starts: Integers
    ends: Integers


class _TrieEdges(NamedTuple):
    """The edges at one depth of a trie. Edge i leads to node i + 1, and node 0 is no match."""

    keys: Array  # A key is parent node id * alphabet size + symbol id. The keys are sorted.
    features: Array  # The index of the feature that ends at each child node, or -1.


class Vocabulary:
    """N-gram features of any sizes. `ngrams` has the format and order of `NgramCounts.ngrams`."""

    def __init__(self, tokenizer: Tokenizer, ngrams: Array) -> None:
        self.tokenizer = tokenizer
        self.ngrams = ngrams
        sequence = tokenizer.encode_ngrams(ngrams.tolist())
        self._ngram_sizes = np.diff(sequence.indptr) - 1
        self._symbol_ids = {symbol: index for index, symbol in enumerate(sequence.alphabet)}
        self._trie = _build_trie(sequence)

    def __len__(self) -> int:
        return len(self.ngrams)

    def transform(self, sequence: SymbolSequence) -> csr_array:
        """Return the feature counts of `sequence`, of shape (n_texts, n_features).

        Occurrences may overlap.
        """
        symbols = self._map_symbols(sequence)
        length_batches = split_into_batches(
            np.diff(sequence.indptr).tolist(), int, SYMBOL_BATCH_SIZE
        )
        batch_offsets = sequence.indptr[compute_indptr(list(map(len, length_batches)))]
        blocks = []
        for (start, end), lengths in zip(pairwise(batch_offsets), length_batches, strict=True):
            positions, features = self._find_features(symbols[start:end])
            rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths).take(positions)
            blocks.append(build_count_matrix(rows, features, (len(lengths), len(self))))
        return vstack(blocks, format="csr")

    def list_counts(self, matrix: csr_array) -> list[NgramCounts]:
        """Return the nonzero counts in each row of `matrix`, of shape (n_texts, n_features)."""
        rows = (get_row(matrix, row) for row in range(matrix.shape[0]))
        return [
            NgramCounts(raw_ngrams=self.ngrams[features], counts=counts, total=int(counts.sum()))
            for features, counts in rows
        ]

    def locate_features(self, text: str) -> FeatureOccurrences:
        """Return every occurrence of a feature in `text`."""
        positions, features = self._find_features(self._map_symbols(self.tokenizer.encode([text])))
        starts, ends = self.tokenizer.compute_spans(text)
        last_positions = positions + self._ngram_sizes[features] - 1
        return FeatureOccurrences(
            features=features, starts=starts[positions], ends=ends[last_positions]
        )

    def _map_symbols(self, sequence: SymbolSequence) -> Array:
        """Return `sequence.symbols` in this alphabet. Unknown symbols become separators."""
        id_table = np.array(
            [self._symbol_ids.get(symbol, SEPARATOR_ID) for symbol in sequence.alphabet],
            np.min_scalar_type(len(self._symbol_ids)),
        )
        symbols: Array = id_table[sequence.symbols]
        return symbols

    def _find_features(self, symbols: Array) -> tuple[Array, Array]:
        """Return the start position and the feature index of each occurrence in `symbols`.

        The trie is traversed from all positions in parallel.
        """
        base = len(self._symbol_ids)
        padded_symbols = np.append(symbols, np.zeros(len(self._trie), symbols.dtype))
        starts = np.arange(len(symbols))
        nodes = np.ones(len(symbols), np.int32)
        node_count = 2
        matched_starts = [starts[:0]]
        matched_features = [nodes[:0]]
        for depth, edges in enumerate(self._trie):
            # Dropping the unmatched positions costs more than following them, unless most are.
            if np.count_nonzero(nodes) < _MIN_MATCHED_FRACTION * len(nodes):
                active_indices = np.flatnonzero(nodes > 0)
                starts = starts.take(active_indices)
                nodes = nodes.take(active_indices)
            keys = np.multiply(nodes, base, dtype=np.int64)
            if len(starts) == len(symbols):
                keys += padded_symbols[depth : depth + len(symbols)]
            else:
                keys += padded_symbols[depth:].take(starts)
            nodes = _follow_edges(keys, edges.keys, node_count * base)
            node_count = len(edges.features)
            if edges.features.max() >= 0:
                features = edges.features.take(nodes)
                terminal_indices = np.flatnonzero(features >= 0)
                matched_starts.append(starts.take(terminal_indices))
                matched_features.append(features.take(terminal_indices))
        return np.concatenate(matched_starts), np.concatenate(matched_features)


def select_most_frequent(
    sequence: SymbolSequence, candidates: Sequence[CountedNgrams], limit: int | None = None
) -> Array:
    """Return the `limit` most frequent n-grams in `candidates`, or all if `limit` is None.

    The result is an array of bytes objects in byte order, which also breaks ties.
    """
    all_counts = np.concatenate([ngrams.counts for ngrams in candidates])
    min_count = np.sort(all_counts)[-limit] if limit and limit < len(all_counts) else 0
    ngrams: list[bytes] = []
    retained_counts = []
    for n, positions, counts in candidates:
        # The n-grams of one size are in byte order, so only their top `limit` need to be decoded.
        indices = np.flatnonzero(counts >= min_count)
        indices = np.sort(indices[rank_descending(counts[indices])[:limit]])
        ngrams += sequence.decode_ngrams(positions[indices], n).tolist()
        retained_counts.append(counts[indices])
    unsorted_ngrams = np.array(ngrams, object)
    order = np.argsort(unsorted_ngrams, kind="stable")  # This merges the sorted runs.
    top_indices = rank_descending(np.concatenate(retained_counts)[order])[:limit]
    top_ngrams: Array = unsorted_ngrams[order[np.sort(top_indices)]]
    return top_ngrams


def _build_trie(sequence: SymbolSequence) -> list[_TrieEdges]:
    """Return the edges, by depth, of the trie of the n-grams that are the texts of `sequence`."""
    base = len(sequence.alphabet)
    ngram_sizes = np.diff(sequence.indptr) - 1
    features = np.arange(len(ngram_sizes))
    nodes = np.ones(len(ngram_sizes), np.int64)
    trie: list[_TrieEdges] = []
    while len(features):
        depth = len(trie)
        symbols = sequence.symbols[sequence.indptr[features] + depth]
        edge_keys, nodes = np.unique(nodes * base + symbols, return_inverse=True)
        nodes += 1
        is_terminal = ngram_sizes[features] == depth + 1
        edge_features = np.full(len(edge_keys) + 1, -1, np.int32)
        edge_features[nodes[is_terminal]] = features[is_terminal]
        trie.append(_TrieEdges(keys=edge_keys, features=edge_features))
        features = features[~is_terminal]
        nodes = nodes[~is_terminal]
    return trie


def _follow_edges(keys: Integers, edge_keys: Array, bound: int) -> Array:
    """Return the child node of each of `keys`, or 0 if it is not in the sorted `edge_keys`.

    All keys must be less than `bound`.
    """
    if bound > _MAX_SLOTS_PER_KEY * len(keys):
        key_indices, edge_indices = match_sorted(keys, edge_keys)
        nodes = np.zeros(len(keys), np.int32)
        nodes[key_indices] = edge_indices + 1
        return nodes
    edge_table = np.zeros(bound, np.int32)
    edge_table[edge_keys] = np.arange(1, len(edge_keys) + 1)
    return edge_table.take(keys)
