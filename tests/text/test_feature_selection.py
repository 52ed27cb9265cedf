"""Feature selection and the resulting vocabularies, compared with naive implementations."""

import re
from collections import Counter, defaultdict

import numpy as np
import pytest
from helpers import SAMPLES, make_writer

from ngramdb.text.feature_selection import (
    find_most_frequent_words,
    select_conditional_ngrams,
    select_localmaxs_ngrams,
    select_maximal_sequences,
)
from ngramdb.text.ngrams import count_ngrams
from ngramdb.text.symbols import Tokenizer
from ngramdb.text.trie import build_linked_ngrams, count_distinct_ngrams, subtract_linked_ngrams
from ngramdb.text.vocabulary import Vocabulary, select_most_frequent

generate_text = make_writer(0)
SYNTHETIC_TEXTS = [generate_text(150) for _ in range(8)]
MULTILINGUAL_TEXTS = [*SAMPLES.values(), "", "ab", *SYNTHETIC_TEXTS[:2]]


def with_linked_ngrams(select_features):
    """Adapt `select_features`, which takes linked n-grams, to take a sequence."""
    return lambda sequence, *arguments: select_features(
        build_linked_ngrams(sequence, 5), *arguments
    )


def count_selected_features(tokenizer, texts, select_features, *arguments, limit=None):
    """Return the total counts in `texts` of the features that `select_features` returns."""
    sequence = tokenizer.encode(texts)
    candidates = select_features(sequence, *arguments)
    vocabulary = Vocabulary(tokenizer, select_most_frequent(sequence, candidates, limit))
    [counts] = vocabulary.list_counts(vocabulary.transform(sequence.merge_texts([len(texts)])))
    assert list(counts.ngrams) == list(vocabulary.ngrams) == sorted(vocabulary.ngrams)
    return counts.to_dict()


def count_substrings(texts, sizes):
    return Counter(
        text[start : start + n]
        for text in texts
        for n in sizes
        for start in range(len(text) - n + 1)
    )


@pytest.mark.parametrize("unit", ["byte", "char", "word"])
@pytest.mark.parametrize("limit", [None, 1, 40])
def test_most_frequent_ngrams_are_selected_with_ties_in_byte_order(unit, limit, monkeypatch):
    monkeypatch.setattr("ngramdb.text.vocabulary.SYMBOL_BATCH_SIZE", 200)
    sizes = (2, 3, 11)
    counts = {}
    for n in sizes:
        counts |= count_ngrams(MULTILINGUAL_TEXTS, unit, n).to_dict()
    expected = dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:limit])
    actual = count_selected_features(
        Tokenizer(unit), MULTILINGUAL_TEXTS, count_distinct_ngrams, sizes, limit=limit
    )
    assert actual == expected


@pytest.mark.parametrize("texts", [SYNTHETIC_TEXTS, MULTILINGUAL_TEXTS, ["abcd"]])
def test_localmaxs_ngrams_match_definition(texts):
    counts = count_substrings(texts, range(1, 6))
    totals = {n: sum(max(len(text) - n + 1, 0) for text in texts) for n in range(1, 6)}

    def compute_probability(ngram):
        return counts[ngram] / totals[len(ngram)]

    def compute_glue(ngram):
        products = [
            compute_probability(ngram[:split]) * compute_probability(ngram[split:])
            for split in range(1, len(ngram))
        ]
        return compute_probability(ngram) ** 2 / (sum(products) / len(products))

    extensions = defaultdict(list)
    for ngram in counts:
        extensions[ngram[1:]].append(ngram)
        extensions[ngram[:-1]].append(ngram)

    def is_local_maximum(ngram):
        glue = compute_glue(ngram)
        if len(ngram) > 3 and glue < max(compute_glue(ngram[1:]), compute_glue(ngram[:-1])):
            return False
        return all(glue > compute_glue(extension) for extension in extensions[ngram])

    expected = {
        ngram.encode(): count
        for ngram, count in counts.items()
        if len(ngram) >= 3 and is_local_maximum(ngram)
    }
    assert expected
    assert (
        count_selected_features(
            Tokenizer("char"), texts, with_linked_ngrams(select_localmaxs_ngrams)
        )
        == expected
    )


@pytest.mark.parametrize("texts", [SYNTHETIC_TEXTS, MULTILINGUAL_TEXTS])
def test_conditional_ngrams_match_definition(texts):
    threshold = 0.25
    min_count = 2
    counts = count_substrings(texts, (1, 3, 5))
    expected = {
        ngram.encode(): count
        for ngram, count in counts.items()
        if len(ngram) > 1 and count >= min_count and count / counts[ngram[:-2]] >= threshold
    }
    actual = count_selected_features(
        Tokenizer("char"),
        texts,
        with_linked_ngrams(select_conditional_ngrams),
        (3, 5),
        threshold,
        min_count,
    )
    assert expected
    assert actual == expected


@pytest.mark.parametrize("word_filter", [None, "included_words", "excluded_words"])
@pytest.mark.parametrize("min_documents", [1, 2, 4])
def test_maximal_sequences_match_definition(word_filter, min_documents):
    frequent_words = find_most_frequent_words(Tokenizer("word").encode(SYNTHETIC_TEXTS), 10)
    assert len(frequent_words) == 10

    def is_retained(word):
        return word_filter is None or (word.lower() in frequent_words) == (
            word_filter == "included_words"
        )

    def iter_word_runs(text):
        for sentence in text.split("."):
            words = list(filter(is_retained, re.findall(r"\w+", sentence)))
            for end in range(len(words) + 1):
                yield from (" ".join(words[start:end]) for start in range(end))

    document_frequencies = Counter(
        run for text in SYNTHETIC_TEXTS for run in set(iter_word_runs(text))
    )
    frequent_runs = [run for run, count in document_frequencies.items() if count >= min_documents]
    subruns = {subrun for run in frequent_runs for subrun in iter_word_runs(run) if subrun != run}
    counts = Counter(run for text in SYNTHETIC_TEXTS for run in iter_word_runs(text))
    expected = {run.encode(): counts[run] for run in frequent_runs if run not in subruns}

    filter_options = {word_filter: frequent_words} if word_filter else {}
    tokenizer = Tokenizer("word", by_sentence=True, **filter_options)
    actual = count_selected_features(
        tokenizer, SYNTHETIC_TEXTS, select_maximal_sequences, min_documents
    )
    assert expected
    assert actual == expected


@pytest.mark.parametrize("unit", ["byte", "char", "word"])
@pytest.mark.parametrize("step", [2, 3, 100])
def test_subtracting_texts_equals_counting_the_other_texts(unit, step):
    sequence = Tokenizer(unit).encode(MULTILINGUAL_TEXTS)
    excluded = np.arange(step - 1, len(sequence), step)
    remaining = sequence.take(np.delete(np.arange(len(sequence)), excluded))
    actual = subtract_linked_ngrams(build_linked_ngrams(sequence, 5), sequence, excluded)
    for n, expected in build_linked_ngrams(remaining, 5).items():
        assert np.array_equal(
            sequence.decode_ngrams(actual[n].ngrams.positions, n),
            remaining.decode_ngrams(expected.ngrams.positions, n),
        )
        assert np.array_equal(actual[n].ngrams.counts, expected.ngrams.counts)
        assert np.array_equal(actual[n].prefix_ids, expected.prefix_ids)
        assert np.array_equal(actual[n].suffix_ids, expected.suffix_ids)
