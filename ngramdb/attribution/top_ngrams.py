"""An author's most frequent n-grams, and the most distinctive ones by keyness."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ngramdb.arrays import Floats, Integers, compute_indptr, find_run_indptr
from ngramdb.attribution.fitted import check_limit
from ngramdb.document import is_valid_unicode
from ngramdb.errors import OptionError
from ngramdb.index.dataset import TrainingSet
from ngramdb.progress import split_into_batches, track_progress
from ngramdb.text.ngrams import NgramCounts, check_unit_and_n, decode_ngram
from ngramdb.text.normalization import Normalization
from ngramdb.text.symbols import Tokenizer
from ngramdb.text.tokenization import split_words
lazy from ngramdb.text.vocabulary import Vocabulary  # imports scipy, which only keyness needs

_CHARACTER_BATCH_SIZE = 4_000_000
_MAX_SQL_LIMIT = 2**62  # within SQLite's 64-bit integers


@dataclass(frozen=True)
class Gram:
    """An n-gram with its count. The bytes of a split character are escaped, as in \\xd0."""

    gram: str
    count: int
    frequency: float


@dataclass(frozen=True)
class KeyGram(Gram):
    """An n-gram with its keyness, which is a z-score.

    It occurs in `documents` of the author's documents, and in `other_documents` of the others.
    """

    keyness: float
    documents: int
    other_documents: int


def find_top_ngrams(
    training_set: TrainingSet, author: str, unit: str, n: int, limit: int, prefix: str
) -> list[Gram]:
    """Return the `limit` most frequent n-grams of `author` that start with `prefix`."""
    check_unit_and_n(unit, n)
    check_limit(limit)
    encoded_prefix = _encode_prefix(prefix, unit, training_set.normalize)
    counts = training_set.get_ngram_counts(
        training_set.resolve_author(author), unit, n, min(limit, _MAX_SQL_LIMIT), encoded_prefix
    )
    return [
        Gram(gram=decode_ngram(ngram), count=count, frequency=count / counts.total)
        for ngram, count in counts.take(counts.rank()).to_dict().items()
    ]


def find_distinctive_ngrams(
    training_set: TrainingSet, author: str, unit: str, n: int, limit: int, prefix: str
) -> list[KeyGram]:
    """Return up to `limit` n-grams of `author` with `prefix`, by descending positive keyness."""
    check_unit_and_n(unit, n)
    check_limit(limit)
    author = training_set.resolve_author(author)
    if len(training_set.authors) < 2:
        raise OptionError(f"{author} is the only author, so there is none to differ from")
    encoded_prefix = _encode_prefix(prefix, unit, training_set.normalize)
    counts = training_set.get_ngram_counts(author, unit, n, None, encoded_prefix)
    keyness, author_doc_freqs, other_doc_freqs = compute_rank_sum_keyness(
        training_set, author, unit, n, counts
    )
    ranking = np.lexsort((-counts.counts, -keyness))[: min(limit, int((keyness > 0).sum()))]
    return [
        KeyGram(
            gram=decode_ngram(counts.ngrams[index]),
            count=int(counts.counts[index]),
            frequency=float(counts.counts[index] / counts.total),
            keyness=float(keyness[index]),
            documents=int(author_doc_freqs[index]),
            other_documents=int(other_doc_freqs[index]),
        )
        for index in ranking
    ]


def compute_rank_sum_keyness(
    training_set: TrainingSet, author: str, unit: str, n: int, ngrams: NgramCounts
) -> tuple[Floats, Integers, Integers]:
    """Return the keyness of `ngrams`, and their document frequencies for `author` and the others.

    Each array has shape (n_ngrams,). Keyness is z in the Wilcoxon rank-sum test on the documents'
    relative frequencies. With a documents by the author among N, whose ranks sum to R:

        z = (R − a (N + 1) / 2) / √(a (N − a) (N + 1) / 12)

    The variance is not corrected for ties, or any n-gram in just two documents would rank first.
    A document has one rank whatever its length. The test is recommended for this use by Lijffijt
    et al. (2016), "Significance testing of word frequencies in corpora", Digital Scholarship in the
    Humanities 31(2).
    """
    document_count = len(training_set.documents)
    author_doc_count = len(training_set.by_author[author])
    other_doc_count = document_count - author_doc_count
    keys = np.concatenate(list(_iter_sort_keys(training_set, author, Tokenizer(unit), n, ngrams)))
    keys.sort()

    # A tie is a run of documents with the same n-gram at the same frequency.
    tie_indptr = find_run_indptr(keys >> 1)
    tie_ngrams = keys[tie_indptr[:-1]] >> 32
    tie_sizes = np.diff(tie_indptr).astype(float)
    author_tie_sizes = np.diff(compute_indptr(keys & 1)[tie_indptr])
    doc_freqs = np.bincount(tie_ngrams, tie_sizes, len(ngrams)).astype(np.int64)
    author_doc_freqs = np.bincount(tie_ngrams, author_tie_sizes, len(ngrams)).astype(np.int64)

    # Documents without an n-gram have no key. They tie below the others, at frequency 0.
    zero_counts = (document_count - doc_freqs).astype(float)
    rank_offsets = zero_counts - compute_indptr(doc_freqs)[:-1]
    tie_ranks = rank_offsets[tie_ngrams] + tie_indptr[:-1] + (tie_sizes + 1) / 2
    nonzero_rank_sums = np.bincount(tie_ngrams, tie_ranks * author_tie_sizes, len(ngrams))
    rank_sums = nonzero_rank_sums + (author_doc_count - author_doc_freqs) * (zero_counts + 1) / 2
    mean = author_doc_count * (document_count + 1) / 2
    std = np.sqrt(author_doc_count * other_doc_count * (document_count + 1) / 12)
    return (rank_sums - mean) / std, author_doc_freqs, doc_freqs - author_doc_freqs


def _iter_sort_keys(
    training_set: TrainingSet, author: str, tokenizer: Tokenizer, n: int, ngrams: NgramCounts
) -> Iterator[Integers]:
    """Yield, in batches, a key for each pair of a document and one of `ngrams` that it contains.

    From the high bits down, a key packs the n-gram's index, its relative frequency in the document,
    and whether `author` wrote the document.
    """
    vocabulary = Vocabulary(tokenizer, ngrams.ngrams)
    batches = split_into_batches(
        training_set.documents, lambda document: document.characters, _CHARACTER_BATCH_SIZE
    )
    for documents in track_progress(batches, "Counting", len(batches)):
        sequence = tokenizer.encode([training_set.get_text(document) for document in documents])
        counts = vocabulary.transform(sequence).tocoo()
        frequencies = (counts.data / (sequence.lengths - n + 1)[counts.row]).astype(np.float32)
        # The bits of a positive float sort as the float does.
        frequency_bits = frequencies.view(np.int32).astype(np.int64)
        is_by_author = np.array([document.author == author for document in documents])[counts.row]
        yield counts.col.astype(np.int64) << 32 | frequency_bits << 1 | is_by_author


def _encode_prefix(prefix: str, unit: str, normalize: Normalization) -> bytes:
    """Return `prefix` as it appears in stored n-grams. A space at either end is significant."""
    if not is_valid_unicode(prefix):
        raise OptionError(f"`prefix=` is not valid Unicode, got {prefix!a}")
    text = normalize(f"+{prefix}+")[1:-1]  # no setting changes "+", so it protects the spaces
    if unit == "word" and (words := split_words(text)):
        text = " ".join(words) + (" " if text.endswith(" ") else "")
    return text.encode()
