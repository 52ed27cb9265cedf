"""The feature selection methods of Wang (2011): conditional n-grams, LocalMaxs and sequences."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ngramdb.arrays import Array, Floats
from ngramdb.text.count_matrix import count_by_text
from ngramdb.text.symbols import SymbolSequence
from ngramdb.text.trie import CountedNgrams, LinkedNgrams, TrieLevel

LOCALMAXS_SIZES = (3, 4, 5)


def select_conditional_ngrams(
    ngrams_by_size: dict[int, LinkedNgrams], sizes: Sequence[int], threshold: float, min_count: int
) -> list[CountedNgrams]:
    """Return, for each n in `sizes`, the n-grams with a probability of at least `threshold`.

    Wang's "effected probability" is interpreted as

        count(n-gram) / count(its first n - 2 symbols).

    An n-gram that occurs once can reach 1 by chance, so it must also occur `min_count` times.
    """
    selected = []
    for n in sizes:
        ngrams, prefix_ids, _ = ngrams_by_size[n]
        context_ids = ngrams_by_size[n - 1].prefix_ids[prefix_ids]
        probabilities = ngrams.counts / ngrams_by_size[n - 2].ngrams.counts[context_ids]
        selected.append(ngrams.filter((probabilities >= threshold) & (ngrams.counts >= min_count)))
    return selected


def select_localmaxs_ngrams(ngrams_by_size: dict[int, LinkedNgrams]) -> list[CountedNgrams]:
    """Return the 3-, 4- and 5-grams of `ngrams_by_size` whose glue is a local maximum.

    An n-gram is selected if its glue is at least that of its two (n - 1)-grams, and greater than
    that of every (n + 1)-gram that contains it. 3-grams are compared only with longer n-grams, and
    5-grams only with shorter ones (Houvardas and Stamatatos, as Wang 2011 states the rule).
    """
    glue = {n: _compute_glue(ngrams_by_size, n) for n in LOCALMAXS_SIZES}
    is_maximum = {n: np.ones(len(glue[n]), bool) for n in LOCALMAXS_SIZES}
    for n in LOCALMAXS_SIZES[1:]:
        for shorter_ids in (ngrams_by_size[n].prefix_ids, ngrams_by_size[n].suffix_ids):
            is_dominant = glue[n] >= glue[n - 1][shorter_ids]
            is_maximum[n] &= is_dominant
            is_maximum[n - 1][shorter_ids[is_dominant]] = False
    return [ngrams_by_size[n].ngrams.filter(is_maximum[n]) for n in LOCALMAXS_SIZES]


def select_maximal_sequences(sequence: SymbolSequence, min_documents: int) -> list[CountedNgrams]:
    """Return the maximal frequent word sequences in `sequence`, grouped by length from 1.

    A run of words in a sentence is frequent if its document frequency is at least `min_documents`
    (Wang's σ). It is maximal if no longer frequent run contains it.
    """
    # Every part of a frequent run is frequent, so only frequent runs need to be extended.
    level = _filter_frequent_ngrams(TrieLevel.from_sequence(sequence).compact(), min_documents)
    selected = []
    while True:
        next_level = _filter_frequent_ngrams(level.build_next_level(), min_documents)
        _, prefix_ids, suffix_ids = level.link_next_level(next_level)
        is_maximal = np.ones(level.id_count, bool)
        is_maximal[prefix_ids] = False
        is_maximal[suffix_ids] = False
        selected.append(level.ngrams.filter(is_maximal))
        if not next_level.id_count:
            return selected
        level = next_level


def find_most_frequent_words(sequence: SymbolSequence, limit: int) -> frozenset[str]:
    """Return the `limit` most frequent lowercased words, as a proxy for function words."""
    word_counts: Counter[str] = Counter()
    symbol_counts = np.bincount(sequence.symbols).tolist()
    for word, count in zip(sequence.alphabet[1:], symbol_counts[1:], strict=False):
        if count:
            word_counts[word.decode().lower()] += count
    return frozenset(sorted(word_counts, key=lambda word: (-word_counts[word], word))[:limit])


def _compute_glue(ngrams_by_size: dict[int, LinkedNgrams], n: int) -> Floats:
    """Return the glue of each n-gram of size `n`, of shape (n_ngrams,).

    With p(C) the relative frequency of C among the n-grams of its size,

        glue(C) = p(C)² / the mean of p(prefix) p(suffix) over the split points of C.
    """

    def compute_probabilities(size: int, ids: Array) -> Floats:
        counts = ngrams_by_size[size].ngrams.counts
        probabilities: Floats = counts[ids] / counts.sum()
        return probabilities

    # These map a size to the id of each n-gram's prefix or suffix of that size.
    ngram_ids = np.arange(len(ngrams_by_size[n].prefix_ids))
    prefix_ids = {n: ngram_ids}
    suffix_ids = {n: ngram_ids}
    for size in range(n, 1, -1):
        prefix_ids[size - 1] = ngrams_by_size[size].prefix_ids[prefix_ids[size]]
        suffix_ids[size - 1] = ngrams_by_size[size].suffix_ids[suffix_ids[size]]
    product_sums = sum(
        compute_probabilities(size, prefix_ids[size])
        * compute_probabilities(n - size, suffix_ids[n - size])
        for size in range(1, n)
    )
    return compute_probabilities(n, ngram_ids) ** 2 / (product_sums / (n - 1))


def _filter_frequent_ngrams(level: TrieLevel, min_documents: int) -> TrieLevel:
    """Return the n-grams of `level` whose document frequency is at least `min_documents`."""
    document_frequencies = np.bincount(count_by_text(level).indices, minlength=level.id_count)
    return level.filter(document_frequencies >= min_documents)
