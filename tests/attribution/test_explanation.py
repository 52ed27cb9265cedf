import csv
import io
import re

import numpy as np
import pytest
from helpers import (
    SAMPLES,
    disable_ridge,
    make_documents,
    make_store,
    make_writer,
    make_writers,
    run_cli,
    run_cli_json,
)

from ngramdb import Document, NgramdbError, Recipe
from ngramdb.attribution.phrases import TokenContributions
from ngramdb.models.base import Contributions

METHODS = ["ridge", "zecevic", "keselj", "d1", "spi", "delta", "bayes", "svm"]
RECIPES = [*map(Recipe, METHODS), Recipe("bayes", "sequences"), Recipe("masked")]
MARKER_PHRASE = "by the by"  # among the known texts, only in those of A
CURLY_QUOTES = "“”"
STRAIGHT_QUOTES = '""'


def format_recipe_id(recipe):
    return f"{recipe.method}-{recipe.features}"


def sum_components(explanation):
    """Return the sum of the baseline and the totals by kind, which should equal the margin."""
    return (
        explanation.baseline
        + explanation.wording
        + explanation.grammar
        + explanation.typography
        + explanation.absent
    )


def sum_phrases(explanation):
    """Return the sum of the baseline, phrases and remainder, which should equal the margin."""
    return (
        explanation.baseline
        + sum(phrase.contribution for phrase in explanation.phrases)
        + explanation.remainder
    )


def add_quotes(text, quotes):
    """Return `text` with the last two words of each sentence between the pair `quotes`."""
    return re.sub(r"(\w+ \w+\.)", rf"{quotes[0]}\1{quotes[1]}", text)


def make_quoted_documents(authors):
    """Return documents in which B uses curly quotes, and the other authors straight quotes."""
    documents = []
    for document in make_documents(authors):
        quotes = CURLY_QUOTES if document.author == "B" else STRAIGHT_QUOTES
        documents.append(Document(add_quotes(document.text, quotes), document.author))
    return documents


@pytest.fixture(scope="module")
def authors():
    return make_writers(3)


@pytest.fixture(scope="module")
def store(authors, tmp_path_factory):
    documents = []
    for document in make_documents(authors):
        suffix = f" Then, {MARKER_PHRASE}, it rained." if document.author == "A" else ""
        documents.append(Document(document.text + suffix, document.author, document.name))
    with make_store(documents, tmp_path_factory.mktemp("explain") / "s.db") as store:
        yield store


@pytest.fixture(scope="module")
def text(authors):
    write = authors["A"]
    return f"{write(150)} So {MARKER_PHRASE} we {write(150)} and {MARKER_PHRASE} they left."


@pytest.mark.parametrize("recipe", RECIPES, ids=format_recipe_id)
@pytest.mark.parametrize("word_count", [300, 2500], ids=["one window", "several windows"])
def test_contributions_sum_to_score_margin(store, authors, recipe, word_count):
    text = authors["B"](word_count)
    closest, runner_up = store.attribute(text, recipe).candidates[:2]
    explanation = store.explain(text, recipe, limit=5)
    expected_margin = pytest.approx(abs(closest.score - runner_up.score), rel=1e-4, abs=1e-5)
    assert (explanation.closest, explanation.rival, explanation.lead) == (
        closest.author,
        runner_up.author,
        expected_margin,
    )
    assert sum_phrases(explanation) == expected_margin
    assert sum_components(explanation) == expected_margin
    assert all(
        (phrase.contribution > 0) == (phrase.favours == explanation.closest)
        for phrase in explanation.phrases
    )
    assert 0 < sum(phrase.favours == explanation.closest for phrase in explanation.phrases) <= 5


def test_marker_phrase_is_listed_once_with_usage_and_context(store, text):
    phrase = store.explain(text).phrases[0]
    assert (phrase.phrase, phrase.favours, phrase.count) == (MARKER_PHRASE, "A", 2)
    assert phrase.context.before.endswith("So ")
    assert phrase.context.after.startswith(" we")
    assert (phrase.closest_usage.documents, phrase.closest_usage.of) == (4, 4)
    assert phrase.closest_usage.rate == pytest.approx(4e5 / store.authors()[0].characters)
    assert phrase.closest_usage.example.document == "A0.txt"
    assert phrase.closest_usage.example.after == ", it rained."
    assert (phrase.rival_usage.documents, phrase.rival_usage.example) == (0, None)


def test_author_specific_phrase_is_wording_and_frequent_words_are_grammar(store, text):
    kinds = {phrase.phrase: phrase.kind for phrase in store.explain(text, limit=100).phrases}
    assert kinds[MARKER_PHRASE] == "wording"
    frequent_words = {ngram.gram for ngram in store.top("B", limit=10)} & kinds.keys()
    assert frequent_words
    assert {kinds[word] for word in frequent_words} == {"grammar"}


def test_overlapping_ngrams_merge_without_double_counting():
    text = "an old grey goose ran far"
    span_values = {
        (3, 8): 2.0,
        (6, 11): 2.0,
        (10, 15): 2.0,
        (12, 17): 1.0,
        (22, 25): -1.0,
        (0, 2): 0.1,
    }
    starts, ends = np.array(list(span_values)).T
    token_contributions = TokenContributions(
        text, Contributions(0, starts, ends, np.array([*span_values.values()]), {})
    )
    phrase_values = {
        text[phrase.start : phrase.end]: phrase.value
        for phrase in token_contributions.find_phrases(5)
    }
    assert phrase_values == {"old grey goose": 7.0, "an": 0.1, "far": -1.0}
    assert token_contributions.compute_token_values().tolist() == [0.1, 1, 4, 2, 0, -1]


@pytest.mark.parametrize("method", ["ridge", "d1"])
@pytest.mark.parametrize("script", SAMPLES)
def test_phrases_are_substrings_of_text_in_any_script(script, method):
    other_text = f"Something else entirely, but for {SAMPLES[script][:12]}"
    with make_store([Document(SAMPLES[script], "A"), Document(other_text, "B")]) as store:
        explanation = store.explain(SAMPLES[script][3:], method)
    lexical_phrases = [
        phrase for phrase in explanation.phrases if phrase.count and phrase.kind != "typography"
    ]
    assert lexical_phrases
    assert all(phrase.phrase in SAMPLES[script] for phrase in lexical_phrases)
    assert sum_components(explanation) == pytest.approx(explanation.lead, abs=1e-4)


def test_against_selects_comparison_author(store, text):
    last_author = store.attribute(text).candidates[-1].author
    assert store.explain(text, against=last_author).rival == last_author


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": "A"}, "A is the closest"),
        ({"against": "Z"}, "no author 'Z'"),
        ({"candidates": ["A"], "method": "delta"}, "only one candidate"),
        ({"candidates": ["A", "B"], "method": "delta", "against": "C"}, "only the candidates"),
        ({"limit": 0}, "at least 1"),
    ],
)
def test_invalid_options_are_rejected(store, text, options, message):
    with pytest.raises(NgramdbError, match=message):
        store.explain(text, **options)


def test_explain_command_output_in_json_csv_and_table(store, text):
    arguments = "explain", store._db.name, "-"
    text = text.replace("So", "=1+1 \x1b[31m")
    [explanation] = run_cli_json(*arguments, input=text)
    phrase_total = sum(phrase["contribution"] for phrase in explanation["phrases"])
    assert explanation["baseline"] + phrase_total + explanation["remainder"] == pytest.approx(
        explanation["lead"], abs=1e-5
    )

    rows = list(csv.DictReader(io.StringIO(run_cli(*arguments, "--csv", input=text).stdout)))
    assert sum(float(row["contribution"]) for row in rows) == pytest.approx(
        explanation["lead"], abs=1e-5
    )

    table = run_cli(*arguments, input=text).stdout
    assert f"[{MARKER_PHRASE}]" in table
    assert "typography" in table
    assert "\x1b" not in table


@pytest.mark.parametrize("recipe", RECIPES, ids=format_recipe_id)
def test_pooled_contributions_sum_to_pooled_margin(store, authors, recipe):
    copied_text = store.texts("C")[0].text
    texts = [authors["B"](length) for length in (30, 200, 1800)] + [authors["A"](60), copied_text]
    texts.append(texts[0])
    closest, runner_up = store.attribute(texts, recipe).candidates[:2]
    explanation = store.explain(texts, recipe)
    expected_margin = pytest.approx(abs(closest.score - runner_up.score), rel=1e-4, abs=1e-5)
    assert (explanation.closest, explanation.rival, explanation.left_out) == (
        closest.author,
        runner_up.author,
        [copied_text],
    )
    assert explanation.lead == expected_margin
    assert sum_components(explanation) == expected_margin
    assert sum_phrases(explanation) == expected_margin


@pytest.mark.parametrize("text_count", [1, 3])
@pytest.mark.parametrize("has_ridge", [True, False])
def test_default_method_has_zero_baseline(text_count, has_ridge, monkeypatch):
    if not has_ridge:
        disable_ridge(monkeypatch)
    authors = make_writers(12)
    with make_store(make_documents(authors)) as store:
        texts = [authors["B"](300) for _ in range(text_count)]
        closest, runner_up = store.attribute(texts).candidates[:2]
        explanation = store.explain(texts)
    assert explanation.baseline == pytest.approx(0, abs=1e-6)
    assert sum_components(explanation) == pytest.approx(closest.score - runner_up.score, abs=1e-4)


@pytest.mark.parametrize("method", ["ridge", "masked", "bayes", "zecevic"])
def test_curly_quotes_are_classified_as_typography(method):
    authors = make_writers(4)
    documents = make_quoted_documents(authors)
    with make_store(documents) as store:
        text = authors["A"](500)
        curly_explanation, straight_explanation = (
            store.explain(add_quotes(text, quotes), method, limit=40, candidates=["A", "B"])
            for quotes in (CURLY_QUOTES, STRAIGHT_QUOTES)
        )
    curly_support_for_b, straight_support_for_b = (
        explanation.typography if explanation.closest == "B" else -explanation.typography
        for explanation in (curly_explanation, straight_explanation)
    )
    assert curly_support_for_b > max(straight_support_for_b, 0)
    quote_phrases = [
        phrase for phrase in curly_explanation.phrases if {"“", "”"} & set(phrase.phrase)
    ]
    assert quote_phrases
    assert "grammar" not in {phrase.kind for phrase in quote_phrases}
    if method in ("ridge", "masked"):
        assert {phrase.kind for phrase in quote_phrases} == {"typography"}
        # Typography is an input of the fusion weight, which mixes two scores that are blind to it.
        tolerance = 0.1 if method == "ridge" else 1e-3
        assert curly_explanation.grammar == pytest.approx(
            straight_explanation.grammar, rel=tolerance
        )
        assert quote_phrases[0].closest_usage.documents == 0
        assert quote_phrases[0].rival_usage.documents == 4


def test_shared_passage_is_excluded_from_evidence(store, authors):
    passage = " ".join(re.findall(r"\S+", store.texts("C")[1].text)[14:42]).rstrip(".")
    text = f"{authors['A'](200)} {passage} {authors['A'](200)}"
    explanation = store.explain(text, limit=100)
    start = text.index(passage)
    assert explanation.left_out == [passage]
    without_passage = store.explain(text[:start] + "x" + text[start + len(passage) :])
    assert explanation.lead == pytest.approx(without_passage.lead, rel=0.1)
    assert all("  " not in phrase.phrase for phrase in explanation.phrases)


def test_usage_search_folds_case_and_accents(store, text):
    explanation = store.explain(text.replace(MARKER_PHRASE, "BY THÉ BY"))
    [phrase] = [phrase for phrase in explanation.phrases if phrase.phrase == "BY THÉ BY"]
    assert (phrase.closest_usage.documents, phrase.closest_usage.example.match) == (
        4,
        MARKER_PHRASE,
    )


def test_comparison_with_reference_author_can_have_negative_margin(store, text):
    explanation = store.explain(text, candidates=["B", "C"], against="A")
    assert explanation.lead < 0
    assert sum_components(explanation) == pytest.approx(explanation.lead)
    assert store.explain(text, candidates=["B"]).rival == "A"


def test_explain_command_requires_together_for_several_texts(store, authors, tmp_path):
    for name in "xy":
        (tmp_path / f"{name}.txt").write_text(authors["C"](200))
    arguments = store._db.name, tmp_path, "--together", "--closed"
    [explanation] = run_cli_json("explain", *arguments)
    [attribution] = run_cli_json("attribute", *arguments)
    assert all(
        explanation[key] == attribution[key] for key in ("text", "verdict", "reason", "shortlist")
    )
    process = run_cli("explain", store._db.name, tmp_path)
    assert process.returncode == 1
    assert "--together" in process.stderr


def test_significant_typography_is_listed_despite_stronger_phrases():
    authors = make_writers(4)
    documents = make_quoted_documents(authors)
    with make_store(documents) as store:
        for seed in range(100, 110):
            text = add_quotes(make_writer(seed)(500), CURLY_QUOTES)
            explanation = store.explain(text, limit=4, candidates=["A", "B"])
            typographic_contributions = [
                phrase.contribution for phrase in explanation.phrases if phrase.kind == "typography"
            ]
            is_listed = any(
                value * explanation.typography > 0 for value in typographic_contributions
            )
            assert is_listed or abs(explanation.typography) <= 0.1 * abs(explanation.lead)
