"""Byte 6-grams are indexed by the first query on the whole store that needs them."""

import sqlite3
from contextlib import closing

import pytest
from helpers import make_documents, make_read_only_copy, make_store, make_writers

from ngramdb import Document, Recipe, Store

WRITERS = make_writers(2)
DOCUMENTS = make_documents(WRITERS, each=3, length=100)
TEXT = WRITERS["A"](100)
DEFAULT_INDEXES = [("word", 1)]


@pytest.mark.parametrize("has_reference", [False, True])
def test_the_first_query_adds_the_index_without_changing_results(has_reference):
    store = make_store(DOCUMENTS)
    store.set_reference("B", has_reference)
    top_ngrams = store.top("A", "byte", 6)
    assert store.settings().indexes == DEFAULT_INDEXES
    result = store.attribute(TEXT, "zecevic")
    assert store.settings().indexes == [("byte", 6), *DEFAULT_INDEXES]
    assert store.attribute(TEXT, "zecevic") == result
    assert store.top("A", "byte", 6) == top_ngrams
    assert store.check() == []
    for _ in range(2):
        assert store.configure(drop_index=[("byte", 6)]).indexes == DEFAULT_INDEXES
    assert store.check() == []


def test_subsets_evaluations_and_other_features_add_no_index():
    store = make_store(DOCUMENTS)
    test_documents = [Document(TEXT, "A")]
    store.attribute(TEXT)
    store.attribute(TEXT, "zecevic", where="name!=A0.txt")
    store.attribute(TEXT, Recipe("zecevic", n=5))
    store.compare(test_documents, "zecevic")
    store.grid(test_documents, n=[6], profile_sizes=[100])
    store.evaluate(method="zecevic", folds=2)
    assert store.settings().indexes == DEFAULT_INDEXES


def test_a_read_only_or_busy_store_answers_without_the_index(tmp_path):
    path = tmp_path / "s.db"
    make_store(DOCUMENTS, path).close()
    expected = make_store(DOCUMENTS).attribute(TEXT, "zecevic")
    with make_read_only_copy(path) as read_only_path, Store(read_only_path) as store:
        assert store.attribute(TEXT, "zecevic") == expected
    with closing(sqlite3.connect(path, isolation_level=None)) as other, Store(path) as store:
        other.execute("BEGIN IMMEDIATE")
        assert store.attribute(TEXT, "zecevic") == expected
        assert store.settings().indexes == DEFAULT_INDEXES
