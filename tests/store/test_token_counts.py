"""The join on token n-grams, compared with a `Counter`."""

import random
from collections import Counter
from itertools import pairwise

import pytest
from helpers import SAMPLES, make_documents, make_store, make_writers

from ngramdb import Document
from ngramdb.index import token_counts
from ngramdb.store import ngram_counts
from ngramdb.text.token_ngrams import count_token_ngrams
from ngramdb.text.token_sequences import split_folded_tokens

DOCUMENTS = [
    *make_documents(make_writers(3), each=4, length=60),
    *(Document(text, "D", name) for name, text in SAMPLES.items()),
    Document('a \\ "b" \x01 1 1.0 null \0 c', "E", "escapes"),
    Document("___", "F", "no tokens"),
]
QUERY_NGRAMS = count_token_ngrams([*(item.text for item in DOCUMENTS), "unseen"]).decode_ngrams()


def assert_matches_naive_counts(training_set):
    expected_rows = []
    expected_totals = []
    for author_index, author in enumerate(training_set.authors):
        sequences = [split_folded_tokens(text) for text in training_set.get_texts(author)]
        counters = [Counter([*tokens, *map(" ".join, pairwise(tokens))]) for tokens in sequences]
        expected_totals.append(sum(map(len, sequences)))
        for ngram_index, ngram in enumerate(QUERY_NGRAMS):
            if counts := [counter[ngram] for counter in counters if ngram in counter]:
                expected_rows.append((ngram_index, author_index, sum(counts), len(counts)))
    rows = training_set.join_token_counts(QUERY_NGRAMS)
    assert list(zip(*rows, strict=True)) == sorted(expected_rows)
    assert training_set.token_totals.tolist() == expected_totals


@pytest.mark.parametrize("batch_size", [300, 1_000_000])
def test_a_subset_has_the_counts_of_its_own_documents(batch_size, monkeypatch):
    monkeypatch.setattr(ngram_counts, "_MAX_JOIN_ROWS", batch_size)
    monkeypatch.setattr(token_counts, "_MAX_BATCH_CHARACTERS", batch_size)
    rng = random.Random(0)
    with make_store(DOCUMENTS)._open_training_set() as full_set:
        assert_matches_naive_counts(full_set)
        assert_matches_naive_counts(full_set.select_authors(["B", "D"]))
        for excluded_count in (1, 3, 9, 15):
            excluded = rng.sample(full_set.documents, excluded_count)
            assert_matches_naive_counts(full_set.exclude_documents(excluded))


def test_tokens_are_counted_through_edits_without_any_index():
    store = make_store([])
    assert store.configure(drop_index=store.settings().indexes).indexes == []
    for document in DOCUMENTS:
        store.add(document)
    store.remove(["A1.txt", "greek"])
    store.remove(author="B")
    store.rename("C", "A", join=True)
    with store._open_training_set() as training_set:
        assert_matches_naive_counts(training_set)
    assert store.check() == []


@pytest.mark.parametrize("ngrams", [[], ["unseen"]])
def test_a_join_without_matches_has_empty_integer_arrays(ngrams):
    with make_store(DOCUMENTS)._open_training_set() as training_set:
        for column in training_set.join_token_counts(ngrams):
            assert (column.shape, column.dtype) == ((0,), "int64")
