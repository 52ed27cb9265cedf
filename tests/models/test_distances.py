"""The profile distances against naive implementations of the published formulas."""

from collections import Counter
from unittest.mock import Mock

import pytest
from helpers import CORPORA, SAMPLES, make_documents, make_store, make_writers, needs_corpora

from ngramdb import Document, Recipe, read_known, read_labelled
from ngramdb.store import ngram_counts
from ngramdb.text.tokenization import split_words


def build_profile(texts, unit, sizes, size):
    counts = Counter()
    for text in texts:
        symbols = {
            "byte": [bytes([byte]) for byte in text.encode()],
            "char": [character.encode() for character in text],
            "word": [word.encode() for word in split_words(text)],
        }[unit]
        separator = b" " if unit == "word" else b""
        counts.update(
            separator.join(symbols[start : start + n])
            for n in sizes
            for start in range(len(symbols) - n + 1)
        )
    ranked = sorted(counts, key=lambda ngram: (-counts[ngram], ngram))
    return {ngram: counts[ngram] / counts.total() for ngram in ranked[:size]}


def compute_distance(method, author, text):
    if method == "spi":
        return len(author.keys() & text.keys())
    ngrams = {"zecevic": author, "keselj": author | text, "d1": text}[method]
    pairs = [(author.get(ngram, 0), text.get(ngram, 0)) for ngram in ngrams]
    return sum((2 * (p - q) / (p + q)) ** 2 for p, q in pairs)


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
@pytest.mark.parametrize(
    ("unit", "sizes"),  # The first two are indexed.
    [("byte", [6]), ("word", [1]), ("byte", [9]), ("char", [2]), ("char", [3, 5]), ("word", [2])],
)
def test_distances_follow_the_formulas(sample, unit, sizes):
    half = len(sample) // 2
    texts_by_author = {
        "A": [sample[:half].strip(), sample[3:].strip()],
        "B": [sample[half:].strip()],
    }
    store = make_store(
        [Document(text, name) for name, texts in texts_by_author.items() for text in texts]
    )
    store.configure(index=[("byte", 6)])
    for size in (7, 1000):
        text_profile = build_profile([sample], unit, sizes, size)
        for method in ("zecevic", "keselj", "d1", "spi"):
            result = store.attribute(sample, Recipe(method, unit=unit, n=sizes, profile_size=size))
            expected = {
                name: compute_distance(
                    method, build_profile(texts, unit, sizes, size), text_profile
                )
                for name, texts in texts_by_author.items()
            }
            scores = {candidate.author: candidate.score for candidate in result.candidates}
            assert scores == pytest.approx(expected, abs=1e-9, rel=0)
            assert scores[result.closest] == (max if method == "spi" else min)(scores.values())


def test_an_indexed_ngram_is_joined_in_sql(monkeypatch):
    store = make_store(make_documents(make_writers(2)))
    store.configure(index=[("byte", 6)])
    join_spy = Mock(wraps=ngram_counts.join_common_ngrams)
    monkeypatch.setattr(ngram_counts, "join_common_ngrams", join_spy)
    store.attribute(make_writers()["A"](), "zecevic")
    assert join_spy.call_count == 1


def test_short_profile_sets_a_caveat_unless_the_default_size_shrinks():
    store = make_store([*make_documents(make_writers(2)), Document(make_writers()["C"](60), "C")])
    assert "The profile of C is shorter" in store.caveat("zecevic")
    assert store.attribute(make_writers()["A"](), "keselj").verdict != "attributed"
    assert not store.caveat("d1")
    assert not store.caveat(Recipe("zecevic", "localmaxs"))
    assert store.caveat(Recipe("zecevic", "localmaxs", profile_size=1500))


@needs_corpora
def test_zecevic_accuracy_on_the_serbian_corpus():
    store = make_store(read_known([CORPORA / "serbian/known"]).documents)
    texts = read_labelled([CORPORA / "serbian/questioned"]).documents
    [row] = store.compare(texts, "zecevic")
    assert row.accuracy == 235 / 353
