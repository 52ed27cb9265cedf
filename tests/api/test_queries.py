"""Queries through `Store`, and `check` and `repair`."""

import pytest
from helpers import SAMPLES, get_scores, make_documents, make_store, make_writers

from ngramdb import Document, NgramdbError, Recipe, Store

METHODS = ["ridge", "masked", "zecevic", "keselj", "d1", "spi", Recipe("d1", unit="char", n=3)]


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_batching_and_filtering_equal_single_queries_and_a_subset_store(method):
    writers = make_writers(4)
    documents = make_documents(writers)
    texts = [write(300) for write in writers.values()]
    store = make_store(documents)
    subset_store = make_store([document for document in documents if document.author in "BD"])
    assert store.attribute_all(texts, method) == [store.attribute(text, method) for text in texts]
    expected = subset_store.attribute_all(texts, method)
    assert store.attribute_all(texts, method, where=["author!=A", "author!=C"]) == expected

    candidate_results = store.attribute_all(texts, method, candidates=["D", "B"])
    store.set_reference(["A", "C"])
    assert store.attribute_all(texts, method) == candidate_results
    assert all(get_scores(result).keys() == {"B", "D"} for result in candidate_results)
    uses_references = method in ("ridge", "masked")
    assert (candidate_results != expected) == uses_references


def test_an_open_store_sees_what_another_connection_wrote(tmp_path):
    writers = make_writers(3)
    documents = make_documents(writers)
    text = writers["C"]()
    store = make_store(documents[:8], tmp_path / "s.db")
    assert store.attribute(text).closest != "C"
    with Store(tmp_path / "s.db") as other:
        other.add(documents[8:])
    assert store.attribute(text) == make_store(documents).attribute(text)


def test_an_invalid_text_does_not_fail_the_batch():
    writers = make_writers(2)
    store = make_store(make_documents(writers))
    errors = []
    texts = [Document("abc", source="short"), writers["B"](), Document(" ", source="blank")]
    results = store.attribute_all(texts, "d1", on_error=errors.append)
    assert [result.closest for result in results] == ["B"]
    assert sorted(str(error)[:5] for error in errors) == ["blank", "short"]
    with pytest.raises(NgramdbError, match="shorter than n"):
        store.attribute("abc", "zecevic")


@pytest.mark.parametrize(("unit", "n"), [("byte", 3), ("char", 2), ("word", 2)])
def test_top_is_the_same_indexed_or_not(unit, n):
    store = make_store([Document(text, "A") for text in SAMPLES.values()])
    queries = [{"limit": 7}, {"limit": 10**30}, {"prefix": "к"}, {"prefix": "the "}]
    unindexed = [store.top("A", unit, n, **query) for query in queries]
    store.configure(index=[(unit, n)])
    assert [store.top("A", unit, n, **query) for query in queries] == unindexed
    assert sum(row.frequency for row in unindexed[1]) == pytest.approx(1)
    assert unindexed[2]
    assert all(row.gram.startswith("к") for row in unindexed[2])


def test_a_prefix_is_normalized_like_the_texts():
    store = make_store([Document("The cat, the cat. Then there", "A")])
    store.configure(lowercase=True)
    assert [(row.gram, row.count) for row in store.top("A", n=2, prefix="The ")] == [("the cat", 2)]


def test_configuring_later_equals_configuring_first():
    writers = make_writers(2)
    documents = make_documents(writers)
    text = writers["A"]()
    configured_later = make_store(documents)
    configured_first = make_store([])
    configured_later.attribute(text)
    for store in (configured_later, configured_first):
        store.configure(lowercase=True, strip_punctuation=True, drop_index=[("byte", 6)])
    configured_first.add(documents)
    assert configured_later.attribute(text.upper()) == configured_first.attribute(text)
    assert configured_later.top("A") == configured_first.top("A")
    assert configured_later.texts() == documents


def test_the_ngrams_view_returns_text_unless_a_character_is_split():
    store = make_store([Document("aђ夜😀b", "A")])
    store.configure(index=[("byte", n) for n in range(1, 5)])
    ngrams = store._db.fetch_column("SELECT gram FROM ngrams WHERE unit = 'byte'")
    assert {"aђ", "ђ夜", "😀", "夜😀b"} - set(ngrams) == {"ђ夜", "夜😀b"}
    for ngram in ngrams:
        if isinstance(ngram, bytes):
            with pytest.raises(UnicodeDecodeError):
                ngram.decode()


@pytest.mark.parametrize(
    "damage_statement",
    [
        "UPDATE counts SET count = 99 WHERE profile_id = 1",
        "UPDATE counts SET count = 'many' WHERE profile_id = 1",
        "UPDATE counts SET documents = documents + 1",
        "DELETE FROM counts WHERE profile_id = 3",
        "INSERT INTO counts VALUES (999, x'61', 1, NULL)",
        "UPDATE profiles SET total = 1",
        "UPDATE texts SET text = text || ' more' WHERE document_id = 2",
        "DELETE FROM documents WHERE id = 3",
        "UPDATE postings SET windows = zeroblob(length(windows))",
        "DELETE FROM postings WHERE id % 7 = 0",
        "UPDATE kernel SET overlaps = zeroblob(length(overlaps)) WHERE position = 2",
        "UPDATE fit_arrays SET array = x'00'",
        "DELETE FROM fit_arrays WHERE rowid = 1",
        "INSERT INTO metadata VALUES (999, '{}')",
    ],
)
def test_check_detects_damage_and_repair_fixes_it(damage_statement, tmp_path):
    writers = make_writers(2)
    with make_store(make_documents(writers, each=3, length=100), tmp_path / "s.db") as store:
        store.attribute(writers["A"]())
        assert store.check() == []
        store._db.connection.execute("PRAGMA foreign_keys = OFF")
        store._db.connection.execute(damage_statement)
    with Store(tmp_path / "s.db") as store:
        assert store.check()
        store.repair()
        assert store.check() == []
        text = writers["B"]()
        assert store.attribute(text) == make_store(store.texts()).attribute(text)


def test_check_recomputes_the_cached_fits_of_any_method_and_filter():
    store = make_store(make_documents(make_writers(3)))
    text = make_writers(1)["A"]()
    store.attribute(text, candidates=["A", "B"])
    for excluded_name in ("A0.txt", "B0.txt"):
        store.attribute(text, "bayes", where=f"name!={excluded_name}")
    assert store.check() == []
    store._db.connection.executescript(  # The arrays are intact, but belong to another subset.
        "DELETE FROM fit_arrays WHERE fit_id = 3; UPDATE fit_arrays SET fit_id = 3 WHERE fit_id = 2"
    )
    assert store.check() == ["what is cached for bayes differs from the texts"]
