"""A passage that recurs in one author's documents counts toward `closest`, but not a verdict."""

from dataclasses import replace

import pytest
from helpers import get_scores, make_documents, make_store, make_writer

from ngramdb import ReasonCode, Verdict

TEMPLATE = make_writer("template")(300)


def make_template_store(authors, names, template=TEMPLATE):
    """Return a store in which the documents `names` contain the template."""
    return make_store(
        replace(item, text=f"{authors[item.author](20)} {template} {item.text}")
        if item.name in names
        else item
        for item in make_documents(authors, each=6, length=700)
    )


@pytest.fixture
def store(authors):
    return make_template_store(authors, {"A0.txt", "A1.txt", "A2.txt"})


def test_a_text_that_is_mostly_a_habit_is_no_copy(store, authors):
    result = store.attribute(f"{TEMPLATE} {authors['A'](200)}")
    assert (result.closest, result.copy_of) == ("A", None)
    assert result.reason_code != ReasonCode.COPY


@pytest.mark.parametrize("closed", [False, True])
def test_a_habit_decides_closest_but_no_verdict(store, authors, closed):
    text = f"{TEMPLATE} {authors['B'](150)}"
    result = store.attribute(text, closed=closed)
    assert (result.closest, result.verdict) == ("A", Verdict.UNCERTAIN)
    assert result.reason_code == ReasonCode.SINGLE_FEATURE
    assert result.probability <= 0.5 + 1e-9
    assert store.verify("A", text).verdict != Verdict.SUPPORTS
    explanation = store.explain(text)
    assert (explanation.closest, explanation.habits) == ("A", [TEMPLATE.rstrip(".")])


def test_a_habit_does_not_raise_a_ratio(store, authors):
    own_words = authors["A"](100)
    expected = store.verify("A", own_words).log10_lr
    assert store.verify("A", f"{TEMPLATE} {own_words}").log10_lr == pytest.approx(expected, abs=0.2)


def test_a_habit_of_several_windows_does_not_weaken_the_verdict(authors):
    template = make_writer("template")(2500)
    store = make_template_store(authors, {"A0.txt", "A1.txt"}, template)
    assert store.attribute(f"{template} {authors['A'](1200)}").author == "A"


def test_the_habit_of_an_author_who_is_no_candidate_changes_no_closed_verdict(store, authors):
    text = f"{TEMPLATE} {authors['B'](400)}"
    assert store.attribute(text, candidates=["B", "C"], closed=True).author == "B"


def test_pooled_texts_get_no_verdict_from_a_habit(store, authors):
    texts = [f"{TEMPLATE} {authors['B'](150)}" for _ in range(3)]
    [result] = store.attribute_all(texts, together=True)
    assert (result.closest, result.reason_code) == ("A", ReasonCode.SINGLE_FEATURE)


def test_a_batch_with_habits_equals_single_queries(store, authors):
    texts = [authors["C"](3000), f"{TEMPLATE} {authors['A'](3000)}", authors["B"](100)]
    for text, result in zip(texts, store.attribute_all(texts), strict=True):
        assert get_scores(result) == pytest.approx(get_scores(store.attribute(text)))


@pytest.mark.parametrize("names", [{"A0.txt"}, {"A0.txt", "A1.txt", "C0.txt"}])
def test_a_quotation_or_a_passage_of_two_authors_is_no_habit(authors, names):
    result = make_template_store(authors, names).attribute(f"{TEMPLATE} {authors['B'](400)}")
    assert result.closest == "B"
    assert result.reason_code != ReasonCode.SINGLE_FEATURE


def test_a_habit_alone_is_a_copy(store):
    assert store.attribute(TEMPLATE).reason_code == ReasonCode.COPY
