"""Grouped folds, the exclusion of copies, and reference authors."""

from dataclasses import replace

import pytest
from helpers import make_documents, make_store, make_writers

from ngramdb import Document, Recipe
from ngramdb.attribution import pipeline
from ngramdb.errors import InputError, NotFoundError, OptionError
from ngramdb.evaluation import cross_validation, results
from ngramdb.evaluation.splits import make_folds

AUTHORS = make_writers(3)


def make_tagged_documents(key="work", **tags_by_author):
    """Return a document for each character of an author's tags. A dash means no value of `key`."""
    return [
        Document(
            AUTHORS[author](80), author, f"{author}{index}", meta={} if tag == "-" else {key: tag}
        )
        for author, tags in tags_by_author.items()
        for index, tag in enumerate(tags)
    ]


def make_fold_names(documents, fold_count=None, group_by=None):
    with make_store(documents)._open_training_set() as training_set:
        folds = make_folds(training_set, fold_count, group_by)
    return sorted(" ".join(document.name for document in fold) for fold in folds)


def test_folds_are_grouped_by_work_by_default():
    documents = make_tagged_documents(A="ppq-", B="rss")
    assert make_fold_names(documents) == ["A0 A1", "A2", "A3", "B0", "B1 B2"]
    assert len(make_fold_names(documents, group_by="none")) == 7
    store = make_store(documents)
    assert store.evaluate(None, "d1").group_by == store.grid(n=[2]).group_by == "work"
    assert store.compare(None, "d1", group_by="none")[0].group_by is None


def test_topic_is_held_out_for_every_author_who_has_another():
    documents = make_tagged_documents("topic", A="xyy", B="yx", C="xx")
    assert make_fold_names(documents, group_by="topic") == ["A0 B1", "A1 A2 B0"]
    assert make_store(documents).evaluate(None, "d1", group_by="topic").untested == ["C"]


def test_extra_fold_is_added_to_keep_every_author_in_training():
    assert make_fold_names(make_tagged_documents(A="xy", B="yz", C="xz"), 2) == [
        "A0 C0",
        "A1 B0",
        "B1 C1",
    ]


def test_copy_in_another_work_is_not_scored_and_does_not_merge_groups():
    documents = make_tagged_documents(A="ppqq", B="rrss")
    documents[2] = replace(documents[2], text=documents[0].text + " The end.")
    store = make_store(documents)
    result = store.evaluate(None, "d1")
    assert (result.folds, result.texts, result.copies) == (4, 6, 2)
    assert {"A0", "A2"}.isdisjoint(outcome.name for outcome in result.tested)
    assert store.evaluate(None, "d1", keep_copies=True).texts == 8
    for method in ("d1", "delta"):
        [cell] = store.grid(None, method, unit="word", n=[1], profile_sizes=[2000]).cells
        [row] = store.compare(None, Recipe(method, unit="word", profile_size=2000))
        assert (cell.accuracy, cell.macro_f1) == (row.accuracy, row.macro_f1)


def test_fold_of_only_copies_is_skipped():
    documents = make_tagged_documents(A="pqt", B="rs")
    documents[1] = replace(documents[1], text=documents[0].text + " The end.")
    store = make_store(documents)
    assert store.evaluate().texts == store.compare(None, "svm")[0].disputed_texts == 3
    assert store.grid(n=[3]).texts == store.grid(None, "delta").texts == 3


def test_untestable_splits_raise():
    store = make_store(make_tagged_documents(A="pp", B="qq"))
    with pytest.raises(InputError, match=r"two values of 'work'.*group_by='none'"):
        store.evaluate()
    with pytest.raises(NotFoundError, match="'genre'; they have work"):
        store.evaluate(group_by="genre")
    with pytest.raises(OptionError, match="takes no labelled texts"):
        store.evaluate(make_tagged_documents(A="p"), group_by="work")
    with pytest.raises(InputError, match="keep_copies=True"):
        store.evaluate(store.texts())
    with pytest.raises(InputError, match="only candidate"):
        make_store(make_tagged_documents(A="pq")).evaluate()


def test_reference_author_is_neither_tested_nor_predicted():
    documents = make_documents(AUTHORS, each=3, length=80)
    store = make_store(documents[3:])
    store.add(documents[:3], reference=True)
    for method in (Recipe(), "delta"):
        result = store.evaluate(None, method)
        assert (result.authors, result.texts, result.untested) == (["B", "C"], 6, [])
    assert store.grid(n=[3]).texts == store.compare(None, "d1")[0].disputed_texts == 6
    assert store.evaluate(make_documents(AUTHORS, each=1), "d1").outsiders == 1


def test_result_size_is_bounded(monkeypatch):
    monkeypatch.setattr(results, "MAX_CONFUSION_AUTHORS", 2)
    monkeypatch.setattr(cross_validation, "_MAX_LISTED_CANDIDATES", 1)
    monkeypatch.setattr(pipeline, "_SCORING_BATCH_SIZE", 10)
    authors = make_writers(5)
    texts = [*make_documents(authors, each=1), Document(authors["E"](), "C")]
    result = make_store(make_documents(authors)).evaluate(texts, "delta")
    assert (result.authors, result.confusion) == (["C", "E"], [[1, 1], [0, 1]])
    assert len(result.by_author) == 5
    assert {len(outcome.attribution.candidates) for outcome in result.tested} == {3}
