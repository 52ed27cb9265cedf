import pytest
from helpers import make_documents, make_store, make_writers

from ngramdb import Document, NgramdbError, Recipe
from ngramdb.evaluation.comparison import build_recipes

AUTHORS = make_writers(4)
KNOWN = make_documents({name: AUTHORS[name] for name in "ABC"}, each=3)[:-2]  # C has one.
QUESTIONED = make_documents({name: AUTHORS[name] for name in "ABD"}, each=2)  # D is an outsider.


@pytest.mark.parametrize("method", ["ridge", "masked", "zecevic", "delta"])
def test_held_out_document_scores_as_in_a_store_without_it(method):
    result = make_store(KNOWN).evaluate(None, method)
    assert (result.texts, result.folds, result.untested) == (6, 6, ["C"])
    name, author, actual = result.tested[0]
    assert (name, author) == (KNOWN[0].name, KNOWN[0].author)
    expected = make_store(KNOWN[1:]).attribute(KNOWN[0], method)
    assert (actual.closest, actual.verdict) == (expected.closest, expected.verdict)
    assert actual.copy_of is None
    assert actual.probability == pytest.approx(expected.probability, abs=1e-4)
    actual_scores = [candidate.score for candidate in actual.candidates]
    expected_scores = [candidate.score for candidate in expected.candidates]
    assert actual_scores == pytest.approx(expected_scores, abs=1e-5)


def test_outsiders_count_against_precision_but_not_accuracy():
    result = make_store(KNOWN).evaluate(QUESTIONED, "delta", candidates=["A", "B"])
    assert (result.texts, result.outsiders, result.accuracy, result.folds) == (6, 2, 1, None)
    assert result.confusion == [[2, 0], [0, 2]]
    assert result.macro_f1 < 1 and min(author.precision for author in result.by_author) < 1
    assert sum(count.given for count in result.verdicts) == 6
    assert sum(count.outsiders for count in result.verdicts) == 2


def test_unscorable_text_counts_as_an_error():
    result = make_store(KNOWN).evaluate([QUESTIONED[0], Document("Hm", "A", "hm")], "d1")
    assert (result.accuracy, result.unscored, len(result.tested)) == (0.5, ["hm"], 1)


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([], {}, "no texts"),
        (["Unsigned."], {}, "needs its true author"),
        (QUESTIONED[-1:], {}, "no author can be tested"),
        (QUESTIONED, {"folds": 3}, "takes no labelled texts"),
    ],
)
def test_invalid_test_texts_raise(texts, options, message):
    with pytest.raises(NgramdbError, match=message):
        make_store(KNOWN).evaluate(texts, **options)


@pytest.mark.parametrize("texts", [None, make_documents(AUTHORS, each=8, length=12)])
def test_compare_agrees_with_evaluate(texts):
    store = make_store(KNOWN)
    recipes = [Recipe(), Recipe("spi"), Recipe("delta", profile_size=9)]
    for recipe, row in zip(recipes, store.compare(texts, recipes), strict=True):
        result = store.evaluate(texts, recipe)
        assert (row.accuracy, row.macro_f1) == (result.accuracy, result.macro_f1)
    assert (row.feature_count, row.known_texts) == (9, 7 if texts else 6)


def test_failed_recipe_does_not_affect_other_rows():
    recipes = [Recipe("bayes", "sequences", min_documents=99), "bayes"]
    failed_row, valid_row = make_store(KNOWN).compare(QUESTIONED, recipes)
    assert (failed_row.accuracy, valid_row.accuracy) == (0, 1)
    assert "`min_documents=`" in failed_row.caveat


def test_setting_applies_only_to_the_feature_kinds_that_have_it():
    assert build_recipes(["ridge", "svm"], ["ngrams", "localmaxs"], n=[4]) == [
        Recipe(),
        Recipe("svm", "ngrams", n=[4]),
        Recipe("svm", "localmaxs"),
    ]
    with pytest.raises(NgramdbError, match="takes `threshold=`"):
        build_recipes(["svm"], ["ngrams"], threshold=0.5)
