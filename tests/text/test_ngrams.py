import random
from collections import Counter

import pytest
from helpers import SAMPLES

from ngramdb.errors import OptionError
from ngramdb.text.count_matrix import count_by_text
from ngramdb.text.ngrams import check_unit_and_n, count_ngrams, decode_ngram
from ngramdb.text.symbols import Tokenizer
from ngramdb.text.tokenization import split_words
from ngramdb.text.trie import iter_trie_levels


def count_ngrams_naively(texts, unit, n):
    counts = Counter()
    for text in texts:
        symbols = {"byte": text.encode(), "char": text, "word": split_words(text)}[unit]
        for start in range(len(symbols) - n + 1):
            ngram = symbols[start : start + n]
            if unit == "word":
                ngram = " ".join(ngram)
            counts[ngram if unit == "byte" else ngram.encode()] += 1
    return counts


@pytest.mark.parametrize("unit", ["byte", "char", "word"])
@pytest.mark.parametrize("script", [*SAMPLES, "all"])
def test_counts_match_naive_counts(unit, script):
    texts = (
        list(SAMPLES.values()) if script == "all" else [SAMPLES[script], "", SAMPLES[script][3:]]
    )
    for n in [*range(1, 13), 32]:
        actual = count_ngrams(texts, unit, n)
        expected = count_ngrams_naively(texts, unit, n)
        assert list(actual.to_dict().items()) == sorted(expected.items())
        assert actual.total == expected.total()


def test_counts_match_naive_counts_with_large_alphabet_and_nul():
    rng = random.Random(1)
    alphabet = ["\0", "a", " ", *map(chr, range(0x4E00, 0x5E00))]
    for _ in range(10):
        text = "".join(rng.choices(alphabet, weights=[800, 800, 800] + [1] * 4096, k=1500))
        texts = [text + text[:700], text[300:]]
        unit = rng.choice(["byte", "char"])
        n = rng.randint(1, 14)
        assert count_ngrams(texts, unit, n).to_dict() == count_ngrams_naively(texts, unit, n)


@pytest.mark.parametrize("unit", ["byte", "char", "word"])
def test_batched_counts_match_naive_counts(monkeypatch, unit):
    monkeypatch.setattr("ngramdb.text.trie._SYMBOL_BATCH_SIZE", 7)
    monkeypatch.setattr("ngramdb.text.trie._KEY_BATCH_SIZE", 7)
    texts = ["", *SAMPLES.values(), "a", ""]
    for n in (1, 2, 9):
        expected = count_ngrams_naively(texts, unit, n)
        assert list(count_ngrams(texts, unit, n).to_dict().items()) == sorted(expected.items())

        [level] = iter_trie_levels(Tokenizer(unit).encode(texts), [n])
        ngrams = sorted(expected)
        counts_by_text = [count_ngrams_naively([text], unit, n) for text in texts]
        expected_matrix = [[counts[ngram] for ngram in ngrams] for counts in counts_by_text]
        assert count_by_text(level).toarray().tolist() == expected_matrix


def test_select_top_breaks_ties_in_byte_order_and_preserves_total():
    profile = count_ngrams(["é b z a b"], "word", 1).select_top(3)
    assert profile.to_dict() == {b"a": 1, b"b": 2, b"z": 1}
    assert profile.total == 5


def test_decode_ngram_escapes_incomplete_character():
    assert decode_ngram("ђа".encode()[1:]) == "\\x92а"


@pytest.mark.parametrize("n", [0, 33])
def test_out_of_range_n_is_reported_with_its_value(n):
    with pytest.raises(OptionError, match=f"n must be from 1 to 32, got {n}"):
        check_unit_and_n("char", n)
