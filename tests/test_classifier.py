import copy
import gc
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import ROOT, get_scores, make_documents, make_store, make_writers
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

from ngramdb import NgramdbError, Store
from ngramdb.sklearn import NgramClassifier

AUTHORS = make_writers(3)
KNOWN = make_documents(AUTHORS, each=6)
X = [document.text for document in KNOWN]
Y = [document.author for document in KNOWN]
X_TEST = [write() for write in AUTHORS.values()]


def test_scores_and_probabilities_match_the_store():
    classifier = NgramClassifier().fit(X, Y)
    with make_store(KNOWN) as store:
        results = store.attribute_all(X_TEST)
    scores = [[get_scores(result)[author] for author in "ABC"] for result in results]
    probabilities = classifier.predict_proba(X_TEST)
    assert classifier.predict(X_TEST).tolist() == ["A", "B", "C"]
    assert classifier.decision_function(X_TEST) == pytest.approx(np.array(scores), abs=1e-5)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.argmax(axis=1).tolist() == [0, 1, 2]
    expected = [result.probability for result in results]
    assert probabilities.max(axis=1) == pytest.approx(expected, abs=2e-3)
    assert not hasattr(NgramClassifier("d1", n=2), "predict_proba")


@pytest.mark.parametrize("method", ["ridge", "masked"])
def test_probabilities_match_predictions_and_follow_the_abstention_rules(method):
    texts = [
        "?",
        "12",
        X[0],
        "夜很长，雨一直下。",
        *(AUTHORS["B"](length) for length in range(1, 30)),
    ]
    classifier = NgramClassifier(method).fit(X, Y)
    probabilities = classifier.predict_proba(texts)
    assert (classifier.classes_[probabilities.argmax(axis=1)] == classifier.predict(texts)).all()
    assert probabilities[:4].max() < 0.51
    expected = [result.probability for result in make_store(KNOWN).attribute_all(texts, method)]
    assert probabilities.max(axis=1) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "labels", [[10, 2, -1], ["a", "A", "a "], [2.0, 0.0, 1.0], ["", "é", "e\u0301"]]
)
def test_labels_round_trip(labels):
    classifier = NgramClassifier().fit(np.array(X), np.repeat(labels, 6))
    assert classifier.predict(X_TEST).tolist() == labels
    assert classifier.classes_[classifier.predict_proba(X_TEST).argmax(axis=1)].tolist() == labels


def test_duplicate_texts_are_accepted():
    classifier = NgramClassifier().fit([*X, X[0], X[0]], [*Y, "A", "B"])
    assert classifier.predict(X_TEST).tolist() == ["A", "B", "C"]


def test_partial_fit_equals_fit_and_fit_resets():
    batch = NgramClassifier().fit(X, Y)
    incremental = NgramClassifier().partial_fit(X[8:], Y[8:], classes=["A", "B", "C"])
    assert not incremental.predict_proba(X_TEST)[:, 0].any()
    incremental.partial_fit(X[:8], Y[:8])
    assert incremental.predict_proba(X_TEST) == pytest.approx(batch.predict_proba(X_TEST), abs=1e-5)
    binary = incremental.fit(X[:12], Y[:12])
    assert binary.classes_.tolist() == ["A", "B"]
    assert np.sign(binary.decision_function(X_TEST[:2])).tolist() == [-1, 1]


def test_partial_fit_of_a_shallow_copy_does_not_change_the_original():
    original = NgramClassifier("d1").fit(X[:12], Y[:12])
    scores = original.decision_function(X_TEST)
    extended = copy.copy(original).partial_fit(X[12:], Y[12:])
    assert extended.predict(X_TEST).tolist() == ["A", "B", "C"]
    assert original.decision_function(X_TEST) == pytest.approx(scores)


def test_classifier_supports_clone_pickle_and_threads():
    classifier = NgramClassifier("d1", n=[4], settings={"lowercase": True}).fit(X, Y)
    scores = classifier.decision_function(X_TEST)
    assert classifier.decision_function([text.upper() for text in X_TEST]) == pytest.approx(scores)
    assert pickle.loads(pickle.dumps(classifier)).decision_function(X_TEST) == pytest.approx(scores)
    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(classifier.decision_function, X_TEST).result() == pytest.approx(
            scores
        )
    assert clone(classifier).get_params() == classifier.get_params()
    with pytest.raises(NotFittedError):
        clone(classifier).predict(X_TEST)


def test_classifier_works_in_model_selection():
    losses = -cross_val_score(NgramClassifier(), X, Y, cv=3, scoring="neg_log_loss")
    assert losses.max() < np.log(3)
    grid = {"n": np.array([3, 4]), "profile_size": [1, 500]}
    search = GridSearchCV(NgramClassifier("d1"), grid, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(X, Y).best_params_["profile_size"] == 500
    assert search.predict(X_TEST).tolist() == ["A", "B", "C"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one string", "X must be"),
        (np.array([["a column", "another"]]), "X must be"),
        (["some words", None], r"X\[1\] is NoneType"),
        (["some words", " "], r"X\[1\]: the text is empty"),
        (["some words", "hi"], r"X\[1\]: the text"),
    ],
)
def test_invalid_text_error_gives_its_index(texts, message):
    with pytest.raises(NgramdbError, match=message):
        NgramClassifier("d1").fit(X, Y).predict(texts)


def test_set_params_takes_effect_at_the_next_fit():
    classifier = NgramClassifier("d1").fit(X, Y)
    scores = classifier.decision_function(X_TEST)
    classifier.set_params(method="ridge")
    assert not hasattr(classifier, "predict_proba")
    assert (classifier.decision_function(X_TEST) == scores).all()
    probabilities = classifier.fit(X, Y).predict_proba(X_TEST)
    assert probabilities.argmax(axis=1).tolist() == [0, 1, 2]
    classifier.set_params(method="d1")
    assert (classifier.predict_proba(X_TEST) == probabilities).all()
    assert not hasattr(clone(classifier), "predict_proba")


@pytest.fixture
def open_stores(monkeypatch):
    """The stores that classifiers have opened during the test, and have not closed."""
    stores = []

    class TrackedStore(Store):
        def __init__(self, path):
            super().__init__(path)
            stores.append(self)

        def close(self):
            super().close()
            stores.remove(self)

    monkeypatch.setattr("ngramdb.sklearn.Store", TrackedStore)
    return stores


def test_store_is_closed_on_refit_and_on_garbage_collection(open_stores):
    classifier = NgramClassifier("d1").fit(X, Y)
    [first_store] = open_stores
    classifier.fit(X, Y)
    [second_store] = open_stores
    assert second_store is not first_store
    classifier.reference_cycle = classifier
    del classifier
    gc.collect()
    assert not open_stores


def test_store_is_closed_after_a_failed_fit(open_stores):
    with pytest.raises((NgramdbError, TypeError)):
        NgramClassifier(settings={"unknown": True}).fit(X, Y)
    assert not open_stores


def test_pickled_and_cloned_classifiers_close_only_their_own_stores(open_stores):
    classifier = NgramClassifier("d1").fit(X, Y)
    copies = [pickle.loads(pickle.dumps(classifier)), clone(classifier).fit(X, Y)]
    assert [other.predict(X_TEST).tolist() for other in copies] == [["A", "B", "C"]] * 2
    assert len(open_stores) == 3
    copies.clear()
    assert len(open_stores) == 1
    assert classifier.predict(X_TEST).tolist() == ["A", "B", "C"]


def test_store_is_closed_when_its_thread_ends(open_stores):
    classifier = NgramClassifier("d1")
    with ThreadPoolExecutor(1) as executor:
        executor.submit(classifier.fit, X, Y).result()
        assert len(open_stores) == 1
    assert not open_stores
    assert classifier.predict(X_TEST).tolist() == ["A", "B", "C"]


def test_store_released_in_another_thread_is_closed_at_the_owners_next_call(open_stores):
    classifiers = [NgramClassifier("d1").fit(X, Y) for _ in range(2)]
    thread = threading.Thread(target=classifiers.pop)
    thread.start()
    thread.join()
    classifiers[0].predict(X_TEST)
    assert len(open_stores) == 1


def test_refit_replaces_the_stores_of_other_threads(open_stores):
    classifier = NgramClassifier("d1").fit(X, Y)
    with ThreadPoolExecutor(1) as executor:
        executor.submit(classifier.predict, X_TEST).result()
        classifier.fit(X[:12], Y[:12])
        assert executor.submit(classifier.decision_function, X_TEST).result().shape == (3,)
        assert len(open_stores) == 2
    assert len(open_stores) == 1


def test_interpreter_exits_without_resource_warnings():
    program = """
from concurrent.futures import ThreadPoolExecutor
from ngramdb.sklearn import NgramClassifier
classifier = NgramClassifier("d1").fit(["the first text", "the second text"], ["A", "B"])
executor = ThreadPoolExecutor(1)
executor.submit(classifier.predict, ["the third text"]).result()
"""
    command = [sys.executable, "-W", "error::ResourceWarning", "-c", program]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
