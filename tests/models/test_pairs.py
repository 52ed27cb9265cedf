"""The invariants of every pair of a method and a kind of features, and `Recipe`'s validation."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import CORPORA, ROOT, make_documents, make_store, make_writers, needs_corpora

from ngramdb import Document, NgramdbError, Recipe, Store, models, read_known, read_labelled
from ngramdb.evaluation.comparison import build_recipes
from ngramdb.index.query_batch import QueryBatch

RECIPES = build_recipes(
    [name for name, method in models.METHODS.items() if not method.fixed_features]
)
parametrize_recipes = pytest.mark.parametrize(
    "recipe", RECIPES, ids=lambda recipe: f"{recipe.method} {recipe.description}"
)
AUTHORS = make_writers(3)
KNOWN = make_documents(AUTHORS, each=5, length=600)
TEXTS = [write(1000) for write in AUTHORS.values()]


@pytest.fixture(scope="module")
def training_set():
    with make_store(KNOWN)._open_training_set() as full_set:
        yield full_set


def compute_scores(training_set, recipe, texts=TEXTS):
    return models.fit_model(training_set, recipe).score(QueryBatch(texts)).values


@parametrize_recipes
def test_predictions_are_correct_and_independent_of_the_batch(training_set, recipe):
    model = models.fit_model(training_set, recipe)
    batch_scores = model.score(QueryBatch([*TEXTS, "?"])).values
    assert batch_scores[:3].argmax(axis=1).tolist() == [0, 1, 2]
    assert np.isnan(batch_scores[3]).all()
    assert (model.score(QueryBatch(TEXTS[1:2])).values == batch_scores[1]).all()


@parametrize_recipes
def test_contributions_sum_to_the_margin(training_set, recipe):
    model = models.fit_model(training_set, recipe)
    text = "Ноћ 😀. " + TEXTS[0]
    [row] = model.score(QueryBatch([text])).values
    segment_scores = model.score_segments(QueryBatch([text]))
    baseline, starts, ends, values, absent, _ = model.explain(text, segment_scores, 0, 2)
    assert baseline + values.sum() + sum(absent.values()) == pytest.approx(row[0] - row[2])
    assert len(values) > 20 and (starts >= 5).all() and (starts < ends).all()
    assert ends.max() <= len(text)


@parametrize_recipes
def test_held_out_documents_do_not_leak_into_the_fit(training_set, recipe):
    with make_store(KNOWN[1:-2])._open_training_set() as reduced_set:
        expected = compute_scores(reduced_set, recipe)
    held_out = [training_set.documents[index] for index in (0, -2, -1)]
    assert compute_scores(training_set.exclude_documents(held_out), recipe) == pytest.approx(
        expected, abs=1e-9
    )


@parametrize_recipes
def test_tiny_store_gives_finite_scores_or_raises(recipe):
    for documents in (KNOWN[:1], [KNOWN[0], KNOWN[1], Document("?", "B")]):
        try:
            result = make_store(documents).attribute(TEXTS[0], recipe)
        except NgramdbError as error:
            assert "no features" in str(error)
        else:
            assert np.isfinite([candidate.score for candidate in result.candidates]).all()


def select_sequences(settings=None, **options):
    store = make_store([])
    store.configure(**(settings or {}))
    store.add(
        [
            Document("The cat didn't go. It sat on the mat, one day.", "A"),
            Document("The cat didn't go. It sat on the rug.", "B"),
        ]
    )
    with store._open_training_set() as training_set:
        model = models.fit_model(training_set, Recipe("bayes", "sequences", **options))
    return [ngram.decode() for ngram in model.vocabulary.ngrams]


def test_sentences_are_split_before_punctuation_is_stripped():
    assert select_sequences() == ["It sat on the", "The cat didn t go"]
    assert select_sequences({"strip_punctuation": True}) == ["It sat on the", "The cat didnt go"]


def test_function_word_list_is_case_insensitive():
    function_words = ["THE", "on", "it", "didn't"]
    assert select_sequences(words="function", function_words=function_words) == [
        "It on the",
        "The didn t",
    ]
    assert select_sequences(words="content", function_words=function_words) == ["cat go", "sat"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "ridge", "features": "localmaxs"}, "ridge has its own features"),
        ({"method": "beyes"}, "did you mean 'bayes'"),
        ({"features": "localmax"}, "did you mean 'localmaxs'"),
        ({"features": "localmaxs", "n": 4}, "`n=` is a setting of"),
        ({"features": "sequences", "unit": "byte"}, "`unit=` is a setting of"),
        ({"min_documents": 3}, "`min_documents=` is a setting of `features=` sequences"),
        ({"features": "sequences", "function_words": ["a"]}, "needs `words="),
        ({"features": "sequences", "words": "nouns"}, "no kind of words"),
        ({"features": "conditional", "n": 2}, "n ≥ 3"),
        ({"features": "conditional", "threshold": float("nan")}, "from 0 to 1"),
        ({"features": "conditional", "min_count": 0}, "at least 1"),
        ({"n": []}, "empty"),
        ({"profile_size": 0}, "from 1 to"),
        ({"profile_size": np.array([5, 6])}, "exactly 1 value, got 2"),
    ],
)
def test_invalid_recipe_raises(settings, message):
    with pytest.raises(NgramdbError, match=message):
        Recipe(**{"method": "svm"} | settings)


def test_equivalent_recipes_are_equal_and_hashable():
    recipes = {
        Recipe("d1", "sequences", words="content", function_words=words)
        for words in (["a", "b"], ("b", "a", "a"), np.array(["b", "a"]))
    }
    assert len(recipes) == 1


@pytest.mark.parametrize(
    ("features", "name", "value", "expected"),
    [
        ("ngrams", "n", np.int64(2), 2),
        ("ngrams", "n", np.array(2), 2),
        ("ngrams", "n", np.array([4, 2], np.uint8), [2, 4]),
        ("ngrams", "n", [np.int32(4), np.int64(2)], [2, 4]),
        ("ngrams", "n", range(2, 4), [2, 3]),
        ("ngrams", "profile_size", np.int16(500), 500),
        ("ngrams", "profile_size", np.float64(500), 500),
        ("ngrams", "profile_size", np.array([500]), 500),
        ("conditional", "threshold", np.float32(0.5), 0.5),
        ("conditional", "threshold", np.array([0.5]), 0.5),
        ("conditional", "min_count", np.array(3), 3),
        ("sequences", "min_documents", np.uint8(3), 3),
        ("sequences", "min_documents", range(3, 4), 3),
    ],
)
def test_numeric_fields_take_numpy_values_and_ranges(features, name, value, expected):
    recipe = Recipe(np.str_("d1"), features, **{name: value})
    expected_recipe = Recipe("d1", features, **{name: expected})
    assert {recipe} == {expected_recipe}
    assert repr(recipe) == repr(expected_recipe)  # The repr is the key of a cached fit.


@pytest.mark.parametrize("value", [2.5, "3", [np.nan], np.ones((2, 2), int)])
def test_non_integer_n_raises_type_error(value):
    with pytest.raises(TypeError, match=r"n must be (a number|an integer), got"):
        Recipe("d1", n=value)


@needs_corpora
def test_each_kind_of_features_beats_five_times_chance_on_serbian():
    store = make_store(read_known([CORPORA / "serbian/known"]).documents)
    texts = read_labelled([CORPORA / "serbian/questioned"]).documents
    assert min(row.accuracy for row in store.compare(texts, build_recipes(["delta"]))) >= 5 / 19


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe("delta"),
        Recipe("bayes", unit="byte"),
        Recipe("svm"),
        Recipe("bayes", "sequences", words="function"),
        Recipe("delta", "sequences", words="content"),
    ],
)
def test_fit_is_cached_in_the_store(tmp_path, monkeypatch, recipe):
    with make_store(KNOWN, tmp_path / "s.db") as store:
        expected = store.attribute(TEXTS[0], recipe)
    with Store(tmp_path / "s.db") as store, monkeypatch.context() as patch:
        patch.delattr("ngramdb.models.linear.extract_features")
        assert store.attribute(TEXTS[0], recipe) == expected
    with Store(tmp_path / "s.db") as store:
        assert store.attribute(TEXTS[0], replace(recipe, profile_size=20)) != expected


def test_scipy_and_sklearn_are_imported_lazily(tmp_path):
    with make_store(KNOWN, tmp_path / "s.db") as store:
        store.attribute(TEXTS[0], "svm")
    program = """
import sys
from ngramdb import Document, Store
store = Store("s.db")
store.attribute("a text of some words", "zecevic"), store.top("A", "char", 3)
Store(None, create=True).add([Document("a text", "A")])
assert "scipy" not in sys.modules
store.attribute(sys.argv[1], "svm")
assert "sklearn" not in sys.modules
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", program, TEXTS[0]]
    assert subprocess.run(command, cwd=tmp_path, env=environment).returncode == 0


@pytest.mark.parametrize(
    ("limit", "method"),
    [
        ("index.profiles.MAX_PROFILE_ENTRIES", "d1"),
        ("models.linear.MAX_WEIGHTS", "bayes"),
        ("models.svm.MAX_SVM_AUTHORS", "svm"),
    ],
)
def test_too_many_candidates_raise_before_any_text_is_read(monkeypatch, limit, method):
    store = make_store(KNOWN)
    monkeypatch.setattr(f"ngramdb.{limit}", 2)
    monkeypatch.delattr("ngramdb.index.snapshot.Snapshot.get_text")
    with pytest.raises(NgramdbError, match="`candidates=`"):
        store.attribute(TEXTS[0], method)
