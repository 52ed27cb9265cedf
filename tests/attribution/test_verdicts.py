import random
import re
from dataclasses import replace

import pytest
from helpers import (
    CORPORA,
    OTHER_LATIN,
    get_scores,
    make_documents,
    make_store,
    make_vocabulary,
    make_writer,
    make_writers,
    needs_corpora,
)

from ngramdb import Document, NgramdbError, ReasonCode, read_known, read_questioned

DECISION_REASON_CODES = set(list(ReasonCode)[:6])  # the others are abstention reasons
CYRILLIC_ALPHABET = "аабвгдееиијклмнооппрстуз"
CHINESE_TEXTS = (
    "那年冬天，我们一家人从南方搬到了北边的一个小城。城里只有一条大街，街的两旁是低低的房子。"
    "父亲每天很早就出门，到河对面的学校去教书，天黑了才回来。母亲在家里做饭，也给邻居的孩子们补衣服。"
    "我不认识一个人，常常坐在门口看雪，一看就是半天。后来有一个卖书的老人来了，他的车上什么书都有。"
    "他说，没有钱也不要紧，看完了还给他就是了。我就是从那个时候开始喜欢读书的。",
    "这家公司昨天发表了今年上半年的报告，说是收入比去年多了两成，可是用在新工厂上的钱也不少。"
    "有的人认为，这样的发展不会太久，因为市场上的对手一天比一天多。公司的经理在会上回答了大家的问题。"
    "他说，我们不怕有人来比，只怕自己的东西做得不好。到了下午，他们的股票就开始上涨了。",
)


def assert_abstains(result, *phrases):
    """Assert that `result` is uncertain, and that its reason contains each of `phrases`."""
    assert (result.verdict, result.author) == ("uncertain", None)
    assert 0 < result.probability <= 1
    assert all(phrase in result.reason for phrase in phrases), result.reason


def count_attributed(results):
    return sum(bool(result.author) for result in results)


def test_candidate_text_is_attributed(large_store, authors):
    for author, write in authors.items():
        result = large_store.attribute(write(1000))
        assert (result.verdict, result.author, result.copy_of) == ("attributed", author, None)
        assert result.probability > 0.9
        assert author in result.reason


@pytest.mark.parametrize("candidates", ["AB", "ABC", "ABCDE"])
def test_outsider_texts_are_rarely_attributed(store, candidates):
    texts = [make_writer(seed)(700) for seed in range(100, 130)]
    results = store.attribute_all(texts, candidates=list(candidates))
    assert sum(result.verdict == "attributed" for result in results) <= 3
    assert all(result.author is None for result in results if result.verdict != "attributed")


@pytest.mark.parametrize("method", ["ridge", "masked"])
def test_fitted_calibration_separates_candidates_from_outsiders(store, authors, method):
    true_claims = [Document(write(700), name) for name, write in authors.items() for _ in range(4)]
    false_claims = [
        Document(make_writer(seed)(700), claim.author)
        for seed, claim in enumerate(true_claims, start=100)
    ]
    true_results = store.verify_all(true_claims, method=method)
    false_results = store.verify_all(false_claims, method=method)
    assert sum(result.log10_lr for result in true_results) > 0
    assert sum(result.log10_lr for result in false_results) < 0
    assert "against" not in [result.verdict for result in true_results]
    assert sum(result.verdict == "supports" for result in false_results) <= 1
    assert count_attributed(store.attribute_all(false_claims, method)) <= 2
    closed_results = store.attribute_all(true_claims, method, closed=True)
    for result, claim in zip(closed_results, true_claims, strict=True):
        assert result.author in (claim.author, None)
    assert any(result.author for result in closed_results)


def test_all_candidates_can_be_rejected_given_enough_known_text():
    with make_store(make_documents(make_writers(3), each=25, length=900)) as store:
        results = store.attribute_all([make_writer(seed)(900) for seed in range(100, 120)])
    rejections = [result for result in results if result.verdict == "none"]
    assert rejections
    assert all(result.author is None and "someone else" in result.reason for result in rejections)


@pytest.mark.parametrize("text", ["12 345 6789 " * 50, "?! … —", "🌧️😀 " * 80])
def test_text_without_words_has_uniform_probability(store, text):
    result = store.attribute(text)
    assert_abstains(result, "no words")
    assert result.probability == pytest.approx(1 / 5, abs=1e-5)


def test_probability_increases_with_length_but_not_repetition(store, authors):
    def compute_mean_probability(texts):
        results = store.attribute_all(texts)
        assert {result.reason_code for result in results} <= DECISION_REASON_CODES
        return sum(result.probability for result in results) / len(results)

    short_texts, medium_texts, long_texts = (
        [authors["A"](word_count) for _ in range(12)] for word_count in (6, 60, 600)
    )
    short_mean = compute_mean_probability(short_texts)
    medium_mean = compute_mean_probability(medium_texts)
    assert 0.2 < short_mean < medium_mean < compute_mean_probability(long_texts)
    assert compute_mean_probability(f"{text} " * 40 for text in short_texts) < medium_mean


def test_copy_is_uncertain_and_reports_source(store, authors):
    result = store.attribute(f"{store.texts('B')[2].text} {authors['A'](100)}")
    assert_abstains(result, "copies", "B2.txt")
    assert result.copy_of == "B2.txt"


def test_short_quotation_is_not_a_copy(large_store, authors):
    result = large_store.attribute(f"{large_store.texts('B')[2].text[:300]} {authors['A'](1000)}")
    assert (result.author, result.copy_of) == ("A", None)


@pytest.mark.parametrize(("document_count", "known_word_count"), [(1, 120), (6, 700)])
@pytest.mark.parametrize("word_count", [70, 700, 5000])
def test_reason_reports_other_language_or_script(
    authors, document_count, known_word_count, word_count
):
    with make_store(make_documents(authors, document_count, known_word_count)) as store:
        result = store.attribute(make_writer(0, OTHER_LATIN)(word_count))
        assert_abstains(result, "another language")
        assert result.probability == pytest.approx(1 / 5, abs=1e-5)
        assert_abstains(
            store.attribute(make_writer(0, CYRILLIC_ALPHABET)(word_count)),
            "Cyrillic",
            "transliterate",
        )
        assert_abstains(store.attribute(CHINESE_TEXTS[0]), "Han script")
        assert "language" not in store.attribute(make_writer(99)(word_count)).reason


def test_unscorable_script_error_suggests_transliteration(store):
    with pytest.raises(NgramdbError, match="transliterate"):
        store.attribute(make_writer(0, CYRILLIC_ALPHABET)(), "delta")


def test_chinese_on_other_topic_is_not_other_language():
    story, news = CHINESE_TEXTS
    with make_store([Document(story[:85], "A"), Document(story[85:], "B")]) as store:
        assert "language" not in store.attribute(news).reason
        assert_abstains(store.attribute(make_writer(0)(300)), "Latin script")


def test_multilingual_store_attributes_within_language(store):
    other_authors = {"X": make_writer(1, CYRILLIC_ALPHABET), "Y": make_writer(2, CYRILLIC_ALPHABET)}
    store.add(make_documents(other_authors, each=6, length=700))
    text = other_authors["Y"](700)
    result = store.attribute(text)
    assert result.closest == "Y"
    assert "script" not in result.reason
    assert store.attribute(text, closed=True, candidates=other_authors).author == "Y"


def test_single_author_store_gives_no_probability(authors):
    with make_store([Document(authors["A"](), "A")]) as store:
        result = store.attribute(authors["A"]())
    assert (result.closest, result.reason_code, result.probability) == ("A", "no_rivals", None)
    assert "reference authors" in result.reason


def test_probability_increases_with_amount_of_known_text(store, authors):
    texts = [authors["A"](700) for _ in range(8)]
    with make_store(make_documents(make_writers(2), each=1, length=25)) as small_store:
        small_store_results = small_store.attribute_all(texts)
    assert all(
        0.5 <= result.probability < 0.95 and not result.author for result in small_store_results
    )
    large_store_results = store.attribute_all(texts, candidates=["A", "B"])
    small_store_total = sum(result.probability for result in small_store_results)
    assert sum(result.probability for result in large_store_results) > small_store_total
    assert {result.closest for result in large_store_results} == {"A"}


@pytest.mark.parametrize("known_texts", [["a", "b"], ["...", "!!!"], ["same text", "same text"]])
def test_degenerate_store_gives_valid_probabilities(known_texts):
    documents = [Document(text, name) for text, name in zip(known_texts, "AB", strict=True)]
    with make_store(documents) as store:
        store.configure(strip_punctuation=True)
        for result in store.attribute_all([make_writer(0)(), "a", "?"]):
            assert result.verdict == "uncertain"
            assert 0.5 <= result.probability <= 1


def test_uncalibrated_method_only_ranks(store, authors):
    result = store.attribute(authors["C"](700), "d1", closed=True)
    assert result.closest == "C"
    assert (result.verdict, result.reason_code) == ("uncertain", "uncalibrated")
    assert (result.probability, result.candidates[1].probability) == (None, None)
    assert result.shortlist == []


@pytest.mark.parametrize("method", ["ridge", "masked"])
def test_result_is_independent_of_batch(store, authors, method):
    texts = [write(length) for write in authors.values() for length in (20, 200, 2500)]
    texts += ["123", CHINESE_TEXTS[0], make_writer(0, OTHER_LATIN)()]
    random.Random(0).shuffle(texts)
    assert store.attribute_all(texts, method) == [store.attribute(text, method) for text in texts]


@pytest.mark.usefixtures("stub_calibration")
def test_probabilities_sum_to_one_and_shortlist_covers_95_percent(store, authors):
    texts = [authors["B"](length) for length in (5, 20, 60, 700)]
    results = store.attribute_all(texts)
    limited_results = store.attribute_all(texts, limit=2)
    for result, limited_result in zip(results, limited_results, strict=True):
        probabilities = [candidate.probability for candidate in result.candidates]
        length = len(result.shortlist)
        assert (probabilities[0], sum(probabilities)) == pytest.approx((result.probability, 1))
        assert sum(probabilities[: length - 1]) < 0.95 <= sum(probabilities[:length])
        assert result.shortlist == [candidate.author for candidate in result.candidates[:length]]
        assert limited_result.candidates == result.candidates[:2]
        assert limited_result.shortlist == result.shortlist
    assert len(results[0].shortlist) > len(results[-1].shortlist) == 1
    with pytest.raises(NgramdbError, match="at least 1"):
        store.attribute(texts[0], limit=0)


def test_closed_set_has_higher_coverage_and_no_rejections(store, authors):
    texts = [write(100) for write in [*authors.values(), make_writer(99)] for _ in range(5)]
    open_results = store.attribute_all(texts)
    closed_results = store.attribute_all(texts, closed=True)
    for open_result, closed_result in zip(open_results, closed_results, strict=True):
        assert open_result.candidates == closed_result.candidates
        assert open_result.author in (None, closed_result.author)
        assert closed_result.verdict != "none"
    assert count_attributed(closed_results) > count_attributed(open_results)
    with pytest.raises(NgramdbError, match="one candidate"):
        store.attribute(texts[0], closed=True, candidates=["A"])


@pytest.mark.parametrize("method", ["ridge", "masked"])
def test_pooling_attributes_short_texts_and_ignores_duplicates(store, authors, method):
    for name, write in authors.items():
        texts = [write(40) for _ in range(16)]
        [result] = store.attribute_all(texts, method, together=True, closed=True)
        assert (result.text, result.author) == ("16 texts", name)
        assert store.attribute(texts[:1] * 16, method).candidates == (
            store.attribute(texts[0], method).candidates
        )


def test_pooling_excludes_copies_and_unscorable_texts(store, authors):
    texts = [authors["A"](300), authors["A"](200)]
    copied_text = store.texts("B")[0].text
    expected = store.attribute(texts)
    assert store.attribute([*texts, make_writer(1, OTHER_LATIN)(3000)]).author in ("A", None)
    for excluded_text in copied_text, "?!":
        result = store.attribute([*texts, excluded_text])
        assert result.probability == pytest.approx(expected.probability, abs=1e-4)
        assert get_scores(result) == pytest.approx(get_scores(expected), abs=1e-4)
    copy_result = store.attribute([document.text for document in store.texts("B")])
    assert (copy_result.reason_code, copy_result.copy_of) == ("copy", "B0.txt")
    other_language_texts = [make_writer(seed, OTHER_LATIN)() for seed in (1, 2)]
    assert store.attribute(other_language_texts).reason_code == "other_language"
    assert store.attribute([texts[0], "夜"], "delta").closest == "A"
    with pytest.raises(NgramdbError, match="none of"):
        store.attribute(["雨", "夜"], "delta")


@pytest.mark.parametrize("method", ["ridge", "masked"])
def test_reference_authors_appear_only_in_reasons(method):
    authors = make_writers(10)
    with make_store(make_documents({"A": authors.pop("A")}, 6, 700)) as store:
        references = {f"Ref {name}": write for name, write in authors.items()}
        store.add(make_documents(references, 6, 700), reference=True)
        results = store.attribute_all([write(700) for write in references.values()], method)
        mixed_result = store.attribute(f"{authors['B'](4500)} {authors['C'](1500)}", method)
        explicit_candidate_result = store.attribute(
            authors["B"](700), method, candidates=["A", "Ref B"]
        )
    assert explicit_candidate_result.closest == "Ref B"
    assert {result.reason_code for result in results} <= {"no_match", "reference"}
    assert sum(result.verdict == "none" for result in results) >= 3
    for name, result in zip(references, results, strict=True):
        assert f"reference author {name} is closer" in result.reason
    assert "Ref " not in repr([replace(result, reason="") for result in [*results, mixed_result]])


def test_single_candidate_with_references_gets_verdict(large_store, authors):
    assert large_store.attribute(authors["A"](1000), candidates=["A"]).author == "A"
    assert large_store.attribute(authors["B"](1000), candidates=["A"]).author is None


def test_references_in_other_language_do_not_affect_verdicts(store, authors):
    other_authors = {name: make_writer(name, OTHER_LATIN) for name in "UVWXYZ"}
    store.add(make_documents(other_authors, 6, 700), reference=True)
    assert [store.attribute(write(700)).author for write in authors.values()] == list(authors)
    outsider_results = store.attribute_all(make_writer(seed)(700) for seed in range(100, 120))
    assert count_attributed(outsider_results) <= 2


def test_masked_is_insensitive_to_rare_words(store, authors):
    text = authors["A"](700)
    rare_words = set(make_vocabulary("aabcdeefghiiklmnooprstuuv")[700:])
    replacements_by_suffix = {
        word[-2:]: word
        for document in store.texts("B")
        for word in document.text.split()
        if word in rare_words
    }

    def replace_rare_word(match):
        word = match[0]
        return replacements_by_suffix.get(word[-2:], word) if word in rare_words else word

    modified_text = re.sub(r"\w+", replace_rare_word, text)

    def compute_relative_shift(method):
        """Return the change in B's score, as a fraction of A's original margin over B."""
        scores = get_scores(store.attribute(text, method))
        modified_scores = get_scores(store.attribute(modified_text, method))
        return abs(modified_scores["B"] - scores["B"]) / (scores["A"] - scores["B"])

    assert compute_relative_shift("masked") < 0.1 < compute_relative_shift("ridge")


@needs_corpora
def test_federalist_store_attributes_only_federalist_papers():
    def attribute_corpus(path, closed=False):
        return store.attribute_all(read_questioned([CORPORA / path]).documents, closed=closed)

    with make_store(read_known([CORPORA / "federalist/known"]).documents) as store:
        # Three authors cannot always rule out a fourth, so open-set coverage is partial.
        assert {result.author for result in attribute_corpus("federalist/disputed")} == {
            "Madison",
            None,
        }
        assert [
            result.author for result in attribute_corpus("federalist/disputed", closed=True)
        ] == ["Madison"] * 12
        assert not any(result.author for result in attribute_corpus("c50/questioned/AaronPressman"))
        assert all(
            "Greek script" in result.reason for result in attribute_corpus("koine/hebrews.txt")
        )


@needs_corpora
def test_latin_script_serbian_requires_transliteration():
    latin_documents = read_questioned([CORPORA / "serbian/questioned-latin"]).documents
    with make_store(read_known([CORPORA / "serbian/known"]).documents) as store:
        for result in store.attribute_all(latin_documents):
            assert_abstains(result, "transliterate")
        store.configure(transliterate=True)
        results = store.attribute_all(latin_documents, closed=True)
        assert any(result.author for result in results)
        assert all(result.closest in result.text for result in results)
