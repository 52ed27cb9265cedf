from collections import Counter

import pytest
from helpers import make_documents, make_store, make_writers

from ngramdb import Document, NgramdbError
from ngramdb.evaluation.splits import make_contiguous_folds, make_folds
from ngramdb.index.duplicates import find_possible_copies


def make_fold_names(documents, fold_count=None):
    with make_store(documents)._open_training_set() as training_set:
        return [
            {document.name for document in fold} for fold in make_folds(training_set, fold_count)
        ]


def test_small_store_uses_leave_one_out():
    assert sorted(map(len, make_fold_names(make_documents(make_writers(2), length=40)))) == [1] * 8


def test_folds_are_stratified_and_independent_of_insertion_order():
    documents = make_documents(make_writers(3), each=20, length=40)
    folds = make_fold_names(documents)
    assert [Counter(name[0] for name in fold) for fold in folds] == [Counter("AABBCC")] * 10
    assert folds == make_fold_names(documents[::-1])


@pytest.mark.parametrize("fold_count", [None, 2, 3, 99])
def test_connected_near_copies_share_a_fold_and_every_author_stays_in_training(fold_count):
    authors = make_writers(3)
    a, b, c, d = (authors["A"](100) for _ in range(4))
    documents = [
        *make_documents({name: authors[name] for name in "AB"}, each=1, length=100),
        Document(f"{a} {b} {b[:50]}", "A", "A-first"),
        Document(f"{a} {b} {c} {d}", "B", "B-both"),
        Document(f"{c} {d}", "A", "A-last"),
        Document(a[::-1], "C", "C-only"),
        Document(a[::-1] + " And more.", "C", "C-copy"),
    ]
    folds = make_fold_names(documents, fold_count)
    assert {"A-first", "B-both", "A-last"} in folds
    assert set().union(*folds) == {document.name for document in documents[:5]}


@pytest.mark.parametrize(("document_count", "fold_count"), [(40, 40), (1000, 10), (1002, 5)])
def test_default_fold_count_depends_on_the_number_of_groups(document_count, fold_count):
    documents = make_documents(make_writers(2), each=document_count // 2, length=12)
    with make_store(documents).fitted("spi") as fitted:
        assert len(make_folds(fitted.training_set)) == fold_count


def test_untestable_store_and_single_fold_raise():
    with pytest.raises(NgramdbError, match="no author can be tested"):
        make_fold_names(make_documents(make_writers(), each=1))
    with pytest.raises(NgramdbError, match="at least 2 folds"):
        make_fold_names(make_documents(make_writers(2)), 1)


def test_contiguous_folds_hold_out_an_only_document_except_the_required_authors():
    authors = make_writers(3)
    documents = make_documents({"A": authors.pop("A")}, each=4, length=40)
    documents += make_documents(authors, each=1, length=40)
    with make_store(documents)._open_training_set() as training_set:
        folds = make_contiguous_folds(training_set, 2, required_author="C")
    names = [[document.name for document in fold] for fold in folds]
    assert names == [["A0.txt", "A1.txt"], ["A2.txt", "A3.txt", "B0.txt"]]


def test_only_documents_that_share_text_across_folds_are_possible_copies():
    documents = make_documents(make_writers(2), each=3)
    for index in (0, 3):
        original = documents[index]
        documents.append(Document(f"{original.text} End.", original.author, f"copy{index}"))
    with make_store(documents)._open_training_set() as training_set:
        by_name = {document.name: document for document in training_set.documents}
        names = [document.name for document in documents]
        fold_names = [[names[0], "copy0", names[3]], [names[1], names[4]]]
        folds = [[by_name[name] for name in fold] for fold in fold_names]
        assert find_possible_copies(training_set, folds) == {by_name[names[3]].id}
