"""Confounds, such as edition, boilerplate and genre, must not be mistaken for style.

Unless a test says otherwise, author A shares the confound with texts that A did not write.
"""

import re

import pytest
from helpers import (
    CORPORA,
    OTHER_LATIN,
    get_scores,
    make_documents,
    make_store,
    make_writer,
    make_writers,
    needs_corpora,
)

from ngramdb import Document, read_known, read_questioned
from ngramdb.index.query_batch import QueryBatch

EDITION_TRANSFORMS = {
    "curly quotes": lambda text: text.replace("'", "’"),
    "spaced punctuation": lambda text: re.sub("([,.])", r" \1", text),
    "lower case": str.lower,
    "capitals": str.upper,
    "long s": lambda text: text.replace("s", "ſ"),
    "u for v": lambda text: text.replace("v", "u"),
    "accents": lambda text: text.replace("e", "é"),
}
FOOTER = "Sent from my iPhone"


@pytest.fixture
def outsider_texts():
    return [make_writer(seed)(700) for seed in range(100, 120)]


def count_positives(results):
    """Return the number of attributions and supported claims in `results`."""
    return sum(result.verdict in ("attributed", "supports") for result in results)


def count_correct(results, true_authors):
    pairs = zip(results, true_authors, strict=True)
    return sum(result.closest == author for result, author in pairs)


def add_quotes(text):
    return re.sub(r"\. (\w+ \w+)", r". '\1'", text)


def make_confounded_store(transform, authors, document_count=4, word_count=500):
    """Return a store in which `transform` is applied to the documents of A only."""
    documents = []
    for document in make_documents(authors, document_count, word_count):
        text = add_quotes(document.text)
        if document.author == "A":
            text = transform(text)
        documents.append(Document(text, document.author))
    return make_store(documents)


@pytest.mark.parametrize("method", ["ridge", "masked"])
@pytest.mark.parametrize("edition", EDITION_TRANSFORMS)
def test_shared_edition_causes_no_false_attribution(edition, method):
    authors = make_writers(6)
    transform = EDITION_TRANSFORMS[edition]
    true_authors = "BCDEF" * 2
    with make_confounded_store(transform, authors) as store:
        texts = [transform(add_quotes(authors[name](500))) for name in true_authors]
        results = store.attribute_all(texts, method, closed=True)
        assert "A" not in [result.author for result in results]
        assert count_correct(results, true_authors) >= 9
        texts += [transform(add_quotes(make_writer(seed)(500))) for seed in range(100, 110)]
        assert count_positives(store.verify_all(texts, "A", method)) <= 1


@pytest.mark.parametrize("method", ["ridge", "masked"])
@pytest.mark.parametrize("edition", ["curly quotes", "spaced punctuation", "capitals", "u for v"])
def test_different_edition_causes_no_false_rejection(edition, method):
    authors = make_writers(6)
    with make_confounded_store(EDITION_TRANSFORMS[edition], authors) as store:
        texts = [add_quotes(authors["A"](500)) for _ in range(10)]
        assert {result.author for result in store.attribute_all(texts, method)} <= {"A", None}
        assert "against" not in [result.verdict for result in store.verify_all(texts, "A", method)]


def test_reason_reports_edition_difference_from_one_author():
    with make_confounded_store(EDITION_TRANSFORMS["curly quotes"], make_writers(6)) as store:
        text = add_quotes(make_writer(100)(700))
        results = store.verify("A", text), store.attribute(text, candidates=["A", "B"])
        assert "editions" not in store.attribute(text, candidates=["B", "C"]).reason
    assert all(re.search("⟨ ?'⟩ where A has ⟨ ?’⟩", result.reason) for result in results)


@pytest.mark.parametrize("edition", ["curly quotes", "spaced punctuation", "long s", "u for v"])
def test_reason_reports_edition_difference_from_all_authors(edition):
    with make_confounded_store(str, make_writers(6)) as store:
        result = store.attribute(EDITION_TRANSFORMS[edition](add_quotes(make_writer(100)(700))))
    assert "editions or spellings differ" in result.reason


def test_typography_term_is_zero_without_punctuation_and_case(store, authors):
    text = authors["B"](500)
    with store.fitted() as fitted:
        scores = fitted.model.score(QueryBatch([text, re.sub("[,.]", "", text.lower())]))
    typography_terms = scores.values - scores.components["lexical"]
    original_term, stripped_term = abs(typography_terms).max(axis=1)
    assert stripped_term < 1e-6 < original_term


def test_short_footer_does_not_affect_scores():
    authors = make_writers(6)
    with make_confounded_store(lambda text: f"{text} {FOOTER}", authors, 12, 130) as store:
        texts = [make_writer(seed)(130) for seed in range(100, 120)]
        footer_texts = [f"{text} {FOOTER}" for text in texts]
        assert sum(result.author == "A" for result in store.attribute_all(footer_texts)) <= 1
        assert count_positives(store.verify_all(footer_texts, "A")) <= 1
        for result, footer_result in zip(
            *map(store.attribute_all, (texts, footer_texts)), strict=True
        ):
            assert get_scores(footer_result) == pytest.approx(get_scores(result), abs=1e-3)
        boilerplate_result = store.attribute(f"Ok. {FOOTER}", closed=True)
        assert (boilerplate_result.reason_code, boilerplate_result.copy_of) == ("copy", None)
        assert store.attribute([f"Ok. {FOOTER}", f"No. {FOOTER}"], closed=True).author is None


def test_quotation_is_not_attributed_to_its_source(store, outsider_texts):
    quoting_texts = [f"{text} {store.texts('B')[0].text[300:1500]}" for text in outsider_texts]
    results = store.attribute_all(quoting_texts)
    assert sum(result.closest == "B" for result in results) <= 10
    assert sum(result.author == "B" for result in results) <= 2
    assert count_positives(store.verify_all(quoting_texts, "B")) <= 2
    assert results == [store.attribute(text) for text in quoting_texts]


def test_long_footer_causes_no_false_attribution(authors, outsider_texts):
    footer = make_writer(50)(80)
    with make_confounded_store(lambda text: f"{text} {footer}", authors, 6, 700) as store:
        assert (
            count_positives(store.attribute_all(f"{text} {footer}" for text in outsider_texts)) <= 2
        )
        assert store.attribute(f"{authors['A'](700)} {footer}").closest == "A"


def test_passages_from_many_documents_are_a_copy(store):
    result = store.attribute(" ".join(document.text[:600] for document in store.texts("C")))
    assert (result.verdict, result.reason_code, result.copy_of[0]) == ("uncertain", "copy", "C")


def test_text_by_two_authors_is_mixed(large_store, authors):
    assert large_store.attribute(authors["A"](6000)).author == "A"
    text = f"{authors['A'](4500)} {authors['B'](1500)}"
    for result in large_store.attribute(text), large_store.attribute(text, closed=True):
        assert (result.closest, result.author, result.reason_code) == ("A", None, "mixed")
        assert result.probability < 0.51
    claim = large_store.verify("A", text)
    assert (claim.verdict, claim.log10_lr, claim.reason_code) == ("inconclusive", None, "mixed")


def test_only_author_of_a_language_is_not_attributed(store):
    store.add(make_documents({"X": make_writer(1, OTHER_LATIN)}, 6, 700))
    results = store.attribute_all(make_writer(seed, OTHER_LATIN)(700) for seed in range(100, 110))
    assert {(result.closest, result.reason_code) for result in results} == {("X", "no_rivals")}


def test_overlapping_windows_do_not_weaken_true_claim(authors):
    with make_store(Document(write(2000)[:7000], name) for name, write in authors.items()) as store:
        assert store.verify("A", authors["A"](900)).log10_lr > 0


def test_class_imbalance_causes_no_false_attribution(authors):
    write_majority_text = authors.pop("A")
    documents = make_documents({"A": write_majority_text}, 50, 400) + make_documents(
        authors, 1, 400
    )
    with make_store(documents) as store:
        texts = [write_majority_text(400) for _ in range(20)]
        assert sum(result.closest == "A" for result in store.attribute_all(texts)) >= 18
        assert all(result.verdict != "against" for result in store.verify_all(texts, "A"))
        minority_results = store.attribute_all(
            write(400) for write in authors.values() for _ in range(5)
        )
    assert count_correct(minority_results, sorted("BCDE" * 5)) >= 12
    assert "A" not in [result.author for result in minority_results]


def test_near_duplicate_drafts_cause_no_false_rejection(authors):
    drafts = [
        Document(f"{document.text} {authors[document.author](10)}", document.author)
        for document in make_documents(authors, each=1, length=700)
        for _ in range(8)
    ]
    with make_store(drafts) as store:
        results = store.attribute_all(authors["A"](700) for _ in range(10))
    assert all(result.closest == "A" and result.verdict != "none" for result in results)


def read_corpus_documents(path, author):
    return read_known([CORPORA / path], author).documents


@pytest.fixture(scope="module")
def novels():
    paths = sorted((CORPORA / "english-novels").glob("*.txt"))[:18:3]
    return [
        Document(path.read_text("utf-8-sig")[20_000:60_000], path.name.split("_")[0])
        for path in paths
    ]


@needs_corpora
@pytest.mark.parametrize("has_second_journalist", [False, True])
def test_news_is_not_attributed_to_only_journalist(novels, has_second_journalist):
    news = read_questioned([CORPORA / "c50/questioned/AaronPressman"]).documents
    documents = novels + read_corpus_documents("c50/known/BradDorfman", "Brad")
    if has_second_journalist:
        excerpt = read_corpus_documents("c50/known/TimFarrand", "Tim")[0].text[:600]
        documents.append(Document(excerpt, "Tim"))
    with make_store(documents) as store:
        assert count_positives(store.attribute_all(news)) == 0
        assert count_positives(store.verify_all(news, "Brad")) == 0


@needs_corpora
def test_news_does_not_support_novelist_claims(novels):
    news = read_corpus_documents("c50/questioned/AaronPressman", novels[0].author)

    def count_supported_claims(store):
        return sum(count_positives(store.verify_all(news, novel.author)) for novel in novels)

    with make_store(novels) as store:
        assert count_supported_claims(store) <= 15  # of 300
        for name in ("AaronPressman", "BradDorfman", "TimFarrand"):
            store.add(read_corpus_documents(f"c50/known/{name}", name))
        assert count_supported_claims(store) == 0


def test_long_outsider_text_is_not_mixed(store):
    assert store.attribute(make_writer("outsider")(6000)).reason_code != "mixed"
