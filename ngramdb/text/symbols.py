"""A batch of texts as one array of symbol ids. A symbol is a byte, a character or a word."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ngramdb.arrays import Array, Integers, compute_indptr, gather_slices
from ngramdb.progress import split_into_batches
from ngramdb.text.tokenization import (
    TokenEncoder,
    decode_code_points,
    locate_words,
    split_words,
    to_code_points,
)

SEPARATOR_ID = 0  # The id of the empty symbol that ends a text or sentence. No n-gram contains it.
_CHARACTER_BATCH_SIZE = 1_000_000
_SEPARATOR_BYTE = b"\xff"  # This byte never occurs in UTF-8.
_OTHER_BYTES = bytes(range(0xFF))

# The period in "3.5" does not end a sentence. A semicolon after a Greek letter is a question mark.
SENTENCE_END = re.compile(
    r"[.!?…;。！？।॥؟۔։።](?<![^\u0370-\u03ff\u1f00-\u1fff];)(?<!\.(?=\w))",
)


@dataclass(frozen=True, eq=False)
class SymbolSequence:
    """The concatenated symbol ids of several texts.

    Attributes:
        symbols: Indices into `alphabet`. Text i is `symbols[indptr[i] : indptr[i + 1]]`, and ends
            with `SEPARATOR_ID`.
        indptr: The text offsets, of shape (n_texts + 1,).
        alphabet: The distinct symbols as UTF-8, in byte order.
        unit: "byte", "char" or "word".
    """

    symbols: Array
    indptr: Integers
    alphabet: list[bytes]
    unit: str

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @property
    def lengths(self) -> Integers:
        """The number of symbols in each text, excluding separators."""
        separator_counts = self.count_per_text(np.flatnonzero(self.symbols == SEPARATOR_ID))
        return np.diff(self.indptr) - separator_counts

    def count_per_text(self, positions: Array) -> Integers:
        """Return how many of the sorted `positions` are in each text, of shape (n_texts,)."""
        counts: Integers = np.diff(positions.searchsorted(self.indptr.astype(positions.dtype)))
        return counts

    def take(self, text_indices: Integers) -> SymbolSequence:
        """Return the texts at `text_indices`, with the same alphabet."""
        lengths = np.diff(self.indptr)[text_indices]
        symbols = gather_slices(self.symbols, self.indptr[text_indices], lengths)
        return replace(self, symbols=symbols, indptr=compute_indptr(lengths))

    def merge_texts(self, group_sizes: list[int]) -> SymbolSequence:
        """Merge consecutive groups of `group_sizes` texts into one text each. Separators remain."""
        return replace(self, indptr=self.indptr[compute_indptr(group_sizes)])

    def decode_ngrams(self, starts: Array, n: int) -> Array:
        """Return the UTF-8 n-grams of size `n` at the positions `starts`.

        The dtype is a fixed-width void for the unit "byte", and otherwise object (bytes).
        """
        if not len(starts):
            return np.empty(0, f"V{n}" if self.unit == "byte" else object)
        if self.unit == "byte":
            return self._decode_byte_ngrams(starts, n)
        symbol_ids = sliding_window_view(self.symbols, n)[starts]
        if n == 1:
            unigrams: Array = np.array(self.alphabet, object).take(symbol_ids[:, 0])
            return unigrams
        if self.unit == "char":
            return self._decode_character_ngrams(symbol_ids)
        words = np.array(self.alphabet, object)[symbol_ids]
        return np.array(list(map(b" ".join, words.tolist())), object)

    def _decode_byte_ngrams(self, starts: Array, n: int) -> Array:
        # UTF-8 leaves 13 byte values unused, so the separator and the alphabet fit in the table.
        table = b"".join([b" ", *self.alphabet]).ljust(256)
        ngrams = np.ndarray(len(self.symbols) - n + 1, f"V{n}", self.symbols, strides=(1,))
        decoded: Array = np.frombuffer(ngrams[starts].tobytes().translate(table), ngrams.dtype)
        return decoded

    def _decode_character_ngrams(self, symbol_ids: Array) -> Array:
        """Return each row of `symbol_ids`, of shape (n_ngrams, n), as a bytes object."""
        n = symbol_ids.shape[1]
        code_points = to_code_points(b"".join([b" ", *self.alphabet]).decode())
        characters = decode_code_points(code_points.take(symbol_ids))
        starts = range(0, len(characters), n)
        return np.array([characters[start : start + n].encode() for start in starts], object)


@dataclass(frozen=True)
class Tokenizer:
    """An encoder of texts as symbol sequences.

    The attributes after `unit` apply to words only. When a word is removed, the words before and
    after it become adjacent.

    Attributes:
        unit: "byte", "char" or "word".
        by_sentence: Whether a separator ends each sentence.
        included_words: The lowercase words to retain, or None to retain all.
        excluded_words: The lowercase words to remove.
    """

    unit: str
    by_sentence: bool = False
    included_words: frozenset[str] | None = None
    excluded_words: frozenset[str] = frozenset()

    def encode(self, texts: Sequence[str]) -> SymbolSequence:
        """Return `texts` as one sequence, whose alphabet is the symbols that occur in them."""
        if self.unit == "word":
            return self.filter_words(self._encode_words(texts))
        if self.unit == "byte":
            return _encode_bytes([text.encode() for text in texts])
        return _encode_characters(texts)

    def encode_ngrams(self, ngrams: list[bytes]) -> SymbolSequence:
        """Return the UTF-8 `ngrams` as one sequence, in which each is a text."""
        if self.unit == "byte":
            return _encode_bytes(ngrams)
        if self.unit == "char":
            return _encode_characters([ngram.decode() for ngram in ngrams])
        return _build_word_sequence([*ngram.decode().split(" "), ""] for ngram in ngrams)

    def filter_words(self, sequence: SymbolSequence) -> SymbolSequence:
        """Return the word sequence `sequence` filtered by `included_words` and `excluded_words`."""
        if self.included_words is None and not self.excluded_words:
            return sequence
        positions = self._find_retained_positions(sequence)
        indptr = compute_indptr(sequence.count_per_text(positions))
        return replace(sequence, symbols=sequence.symbols[positions], indptr=indptr)

    def compute_spans(self, text: str) -> tuple[Integers, Integers]:
        """Return the start and end offsets in `text` of each symbol of `encode([text])`.

        The final separator is excluded. A sentence separator has an empty span.
        """
        if self.unit == "word":
            return self._compute_word_spans(text)
        if self.unit == "byte":
            is_leading_byte = np.frombuffer(text.encode(), np.uint8) & 0xC0 != 0x80
            starts = np.cumsum(is_leading_byte) - 1
        else:
            starts = np.arange(len(text))
        return starts, starts + 1

    def _compute_word_spans(self, text: str) -> tuple[Integers, Integers]:
        starts, ends = locate_words(text)
        if self.by_sentence:
            offsets = _find_sentence_ends(text)
            word_indices = starts.searchsorted(offsets)
            starts = np.insert(starts, word_indices, offsets)
            ends = np.insert(ends, word_indices, offsets)
        positions = self._find_retained_positions(self._encode_words([text]))[:-1]
        return starts[positions], ends[positions]

    def _find_retained_positions(self, sequence: SymbolSequence) -> Integers:
        """Return the positions in `sequence` of separators and of words that pass the filters."""
        words = (word.decode().lower() for word in sequence.alphabet[1:])
        is_retained = [
            word not in self.excluded_words
            and (self.included_words is None or word in self.included_words)
            for word in words
        ]
        return np.flatnonzero(np.array([True, *is_retained])[sequence.symbols])

    def _encode_words(self, texts: Sequence[str]) -> SymbolSequence:
        """Return all the words of `texts` as one sequence, without filtering them."""
        return _build_word_sequence(map(self._split_text, texts))

    def _split_text(self, text: str) -> list[str]:
        """Return the words of `text`, with an empty string for each separator."""
        words = split_words(text)
        if not self.by_sentence:
            return [*words, ""]
        starts, _ = locate_words(text)
        boundaries = [0, *starts.searchsorted(_find_sentence_ends(text)).tolist(), len(words)]
        separated_words: list[str] = []
        for start, end in pairwise(boundaries):
            separated_words += words[start:end]
            separated_words.append("")
        return separated_words


def _build_word_sequence(texts: Iterable[list[str]]) -> SymbolSequence:
    """Encode `texts`, each of which is a list of words with empty strings as separators."""
    encoder = TokenEncoder()
    encoder.encode([""])  # This assigns SEPARATOR_ID to the empty symbol.
    encoded_texts = list(map(encoder.encode, texts))
    alphabet = sorted(encoder.vocabulary)
    sorted_ids = np.empty(len(alphabet), np.int32)
    sorted_ids[encoder.encode(alphabet)] = np.arange(len(alphabet))
    return SymbolSequence(
        symbols=sorted_ids.take(np.concatenate([np.zeros(0, np.int32), *encoded_texts])),
        indptr=compute_indptr(list(map(len, encoded_texts))),
        alphabet=list(map(str.encode, alphabet)),
        unit="word",
    )


def _find_sentence_ends(text: str) -> list[int]:
    """Return the offset of each punctuation token that ends a sentence in `text`."""
    return [match.start() for match in SENTENCE_END.finditer(text)]


def _encode_bytes(utf8_texts: list[bytes]) -> SymbolSequence:
    concatenated = _SEPARATOR_BYTE.join([*utf8_texts, b""])
    unused_bytes = _OTHER_BYTES.translate(None, delete=concatenated)
    used_bytes = _OTHER_BYTES.translate(None, delete=unused_bytes)
    table = bytes.maketrans(_SEPARATOR_BYTE + used_bytes, _OTHER_BYTES[: len(used_bytes) + 1])
    return SymbolSequence(
        symbols=np.frombuffer(concatenated.translate(table), np.uint8),
        indptr=compute_indptr([len(text) + 1 for text in utf8_texts]),
        alphabet=[b"", *(used_bytes[index : index + 1] for index in range(len(used_bytes)))],
        unit="byte",
    )


def _encode_characters(texts: Sequence[str]) -> SymbolSequence:
    """Encode `texts` in two batched passes, because all code points would take too much memory."""
    batches = split_into_batches(texts, len, _CHARACTER_BATCH_SIZE)
    used_code_points = np.zeros(0, np.int64)
    for batch in batches:
        batch_code_points = np.flatnonzero(np.bincount(to_code_points("".join(batch))))
        used_code_points = np.union1d(used_code_points, batch_code_points)
    alphabet = [b"", *(chr(code_point).encode() for code_point in used_code_points.tolist())]
    id_table = np.zeros(used_code_points.max(initial=0) + 1, np.min_scalar_type(len(alphabet)))
    id_table[used_code_points] = np.arange(1, len(alphabet))
    encoded_batches = [_encode_character_batch(batch, id_table) for batch in batches]
    return SymbolSequence(
        symbols=np.concatenate([id_table[:0], *encoded_batches]),
        indptr=compute_indptr([len(text) + 1 for text in texts]),
        alphabet=alphabet,
        unit="char",
    )


def _encode_character_batch(texts: list[str], id_table: Array) -> Array:
    """Return the symbol ids of `texts`, with separators. `id_table` is indexed by code point."""
    text_ends = np.cumsum(list(map(len, texts)))
    return np.insert(id_table[to_code_points("".join(texts))], text_ends, SEPARATOR_ID)
