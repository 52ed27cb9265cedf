"""A verdict needs a cohort that fits, editions that match, and more than one phrase."""

import random
import re
from dataclasses import replace

import numpy as np
import pytest
from helpers import make_documents, make_store, make_vocabulary, make_writer, make_writers

from ngramdb import Document
from ngramdb.attribution.strongest_phrase import find_strongest_run

METHODS = ["ridge", "masked"]
VOCABULARY = make_vocabulary("aabcdeefghiiklmnooprstuuv")


def replace_words(text, replacements):
    return re.sub(r"\w+", lambda match: replacements.get(match[0].lower(), match[0]), text)


def to_old_spelling(text):
    """Append a letter to some of the frequent words."""
    return replace_words(text, {word: f"{word}y" for word in VOCABULARY[3:40:4]})


def to_other_genre(text):
    """Permute the frequent words, so that the language is the same but their rates are not."""
    words = VOCABULARY[:60]
    return replace_words(text, dict(zip(words, random.Random(0).sample(words, 60), strict=True)))


def make_edition_documents(authors):
    """Return documents in the old spelling, except for those by A."""
    return [
        item if item.author == "A" else replace(item, text=to_old_spelling(item.text))
        for item in make_documents(authors, each=4, length=900)
    ]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("closed", [False, True])
def test_spelling_of_one_author_alone_is_an_edition_mismatch(method, closed):
    authors = make_writers(6)
    store = make_store(make_edition_documents(authors))
    result = store.attribute(authors["A"](900), method, closed=closed)
    assert (result.closest, result.author, result.reason_code) == ("A", None, "edition_mismatch")
    assert result.probability <= 0.5 + 1e-9
    assert re.search(r"texts of A alone: it has ⟨(\w+)⟩ for ⟨\1y⟩", result.reason)
    claim = store.verify("B", authors["B"](900), method)
    assert (claim.log10_lr, claim.reason_code) == (None, "edition_mismatch")


def test_spelling_of_most_authors_is_no_mismatch_except_for_the_other_author():
    authors = make_writers(6)
    store = make_store(make_edition_documents(authors))
    text = to_old_spelling(authors["B"](900))
    assert store.attribute(text, closed=True).author == "B"
    claim = store.verify("A", text)
    assert claim.reason_code == "edition_mismatch"
    assert re.search(
        r"not spelled like the known texts of A: it has ⟨(\w+)y⟩ for ⟨\1⟩", claim.reason
    )


def test_add_and_the_report_say_who_is_spelled_differently(tmp_path):
    authors = make_writers(6)
    documents = make_edition_documents(authors)
    store = make_store([])
    assert store.add(documents[4:]).notes == []
    [note] = store.add(documents[:4]).notes
    assert re.match(r"A is spelled unlike most other authors, with ⟨(\w+)⟩ for ⟨\1y⟩", note)
    assert store.add(Document(authors["A"](), "A")).notes == []
    store.report(tmp_path / "store.html")
    assert "A is spelled unlike" in (tmp_path / "store.html").read_text("utf-8")


@pytest.mark.parametrize("method", METHODS)
def test_text_of_another_genre_is_a_cohort_mismatch(store, authors, method):
    text = to_other_genre(authors["A"](2000))
    result = store.attribute(text, method, closed=True)
    assert (result.author, result.reason_code) == (None, "cohort_mismatch")
    assert "reference authors who write the same kind" in result.reason
    claim = store.verify("A", text, method)
    assert (claim.verdict, claim.reason_code) == ("inconclusive", "cohort_mismatch")


def test_only_author_of_a_genre_is_not_named_for_a_stranger():
    store = make_store(make_documents(make_writers(12), each=4, length=700))
    write = make_writer("essayist")
    store.add(Document(to_other_genre(write(700)), "Essayist") for _ in range(3))
    texts = [to_other_genre(make_writer(seed)(700)) for seed in range(100, 120)]
    results = store.attribute_all(texts, candidates=["Essayist"])
    assert [result.author for result in results] == [None] * 20
    assert "cohort_mismatch" in [result.reason_code for result in results]


def make_catchphrase_store(authors, phrase):
    """Return a store of messages in which A puts `phrase` in the middle of each."""
    return make_store(
        Document(f"{write(20)} {phrase if name == 'A' else ''} {write(20)}", name)
        for name, write in authors.items()
        for _ in range(30)
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("phrase", ["Zyx,", "Zyx qwz xq!"])
def test_borrowed_phrase_frames_nobody(method, phrase):
    authors = make_writers(12)
    store = make_catchphrase_store(authors, phrase)
    texts = [f"{authors[name](25)} {phrase}" for name in "BCDEFGHIJK" * 3]
    results = store.attribute_all(texts, method, closed=True)
    claims = store.verify_all(texts, "A", method)
    assert sum(result.closest == "A" for result in results) > 10
    assert sum(result.author == "A" for result in results) <= 1
    assert sum(claim.verdict == "supports" for claim in claims) <= 1
    flagged = [
        result
        for result in results
        if (result.closest, result.reason_code) == ("A", "single_feature")
    ]
    assert flagged
    assert all(re.search("⟨[^⟩]*(Zyx|qwz)", result.reason) for result in flagged)


def test_own_phrase_does_not_prevent_a_verdict():
    authors = make_writers(12)
    store = make_catchphrase_store(authors, "Zyx,")
    assert store.attribute(f"{authors['A'](250)} Zyx,", closed=True).author == "A"


@pytest.mark.parametrize("token_count", [1, 2, 5, 30])
def test_strongest_run_equals_exhaustive_search(token_count):
    rng = np.random.default_rng(token_count)
    for _ in range(20):
        unigrams = rng.normal(size=token_count)
        bigrams = rng.normal(size=token_count - 1)
        strength, *run = max(
            (
                (unigrams[first:end].sum() + bigrams[max(first - 1, 0) : end].sum())
                / np.sqrt(end - first),
                first,
                end - first,
            )
            for first in range(token_count)
            for end in range(first + 1, min(first + 6, token_count) + 1)
        )
        assert list(find_strongest_run(unigrams, bigrams)) == (run if strength > 0 else [0, 0])
