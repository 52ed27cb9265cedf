import numpy as np
import pytest
from helpers import make_documents, make_store, make_writer, make_writers

from ngramdb import Document, InputError, OptionError, Store
from ngramdb.index.dataset import TrainingSet


def test_nearest_documents_are_by_the_query_author():
    writers = make_writers()
    store = make_store(make_documents(writers, length=1000))
    neighbors = store.similar(writers["C"](1000), limit=4)
    assert [(neighbor.author, neighbor.copy) for neighbor in neighbors] == [("C", False)] * 4
    similarities = [neighbor.similarity for neighbor in neighbors]
    assert similarities == sorted(similarities, reverse=True)


def test_neighbors_of_known_documents_exclude_the_document_itself():
    store = make_store(make_documents(make_writers(), length=1000))
    neighbors = store.similar(limit=3)
    assert len(neighbors) == 16 * 3
    for neighbor in neighbors:
        assert neighbor.author == neighbor.text_author
        assert neighbor.text != neighbor.document
    assert len(store.similar(limit=99)) == 16 * 15


def test_matrix_is_symmetric_and_consistent_with_nearest():
    similarities = make_store(make_documents(make_writers())).similarities()
    matrix = np.array(list(similarities.rows()))
    assert matrix == pytest.approx(matrix.T, abs=1e-5)
    expected = (matrix - 2 * np.eye(16)).max(axis=1)
    actual = [neighbor.similarity for neighbor in similarities.nearest(1)]
    assert actual == pytest.approx(expected, abs=1e-4)


def test_result_is_independent_of_the_batch_and_of_unselected_documents():
    writers = make_writers()
    documents = make_documents(writers)
    text = writers["A"]()
    neighbors = make_store(documents).similar([text, writers["B"]()], limit=5, where="author!=D")
    assert neighbors[:5] == make_store(documents[:12]).similar(text, limit=5)


def test_quotations_are_ignored_and_copies_are_flagged():
    writers = make_writers()
    documents = make_documents(writers, length=1000)
    store = make_store([*documents, Document(documents[0].text.upper(), "E", "uppercase")])
    quotation_neighbors = store.similar(f"{writers['C'](1000)} {documents[4].text}", limit=4)
    assert {neighbor.author for neighbor in quotation_neighbors} == {"C"}
    copy_neighbors = store.similar(documents[0].text[:900], limit=3)
    expected = [("A", True), ("E", True), ("A", False)]
    assert [(neighbor.author, neighbor.copy) for neighbor in copy_neighbors] == expected


@pytest.mark.parametrize("where", [None, "author!=D"])
def test_cached_result_equals_fresh_and_reads_no_known_text(tmp_path, monkeypatch, where):
    writers = make_writers()
    documents = make_documents(writers)
    texts = [writers["A"](), documents[5].text]
    store = make_store(documents, tmp_path / "store.db")
    expected = store.similar(texts, where=where), store.similar(where=where)
    assert store.check() == []
    monkeypatch.delattr(TrainingSet, "get_texts")
    with Store(tmp_path / "store.db") as reopened:
        assert (reopened.similar(texts, where=where), reopened.similar(where=where)) == expected


def test_cached_vectors_are_refitted_after_an_add(tmp_path):
    writers = make_writers()
    documents = make_documents(writers)
    text = writers["D"]()
    store = make_store(documents[:12], tmp_path / "store.db")
    store.similar(text)
    store.add(documents[12:])
    assert store.similar(text) == make_store(documents).similar(text)


def test_invalid_input_is_rejected():
    store = make_store(make_documents(make_writers()))
    errors = []
    assert store.similar(["?!", " "], on_error=errors.append) == []
    assert len(errors) == 2
    with pytest.raises(OptionError, match="at least 1, got 0"):
        store.similar(limit=0)
    with pytest.raises(InputError, match="two known texts"):
        make_store([Document(make_writer(0)(), "A")]).similar("a text")
