import random

import pytest

from ngramdb.text.ngrams import count_ngrams
from ngramdb.text.normalization import Normalization
from ngramdb.text.sampling import sample_text_evenly, take_middle


@pytest.mark.parametrize("chunk_length", [1, 2, 7])
def test_chunk_length_does_not_affect_normalization_or_counts(chunk_length, monkeypatch):
    rng = random.Random(chunk_length)
    texts = ["".join(rng.choices("ab \u0301\n 中,", k=60)) for _ in range(50)]

    def normalize_and_count():
        return [
            (Normalization()(text), count_ngrams([text], "word", 1).to_dict()) for text in texts
        ]

    expected = normalize_and_count()
    monkeypatch.setattr("ngramdb.text.sampling._CHUNK_LENGTH", chunk_length)
    assert normalize_and_count() == expected


@pytest.mark.parametrize(("length", "expected"), [(4, "ab fg"), (10, "abcdefghij")])
def test_sample_text_evenly(length, expected):
    assert sample_text_evenly("abcdefghij", length, segment_count=2) == expected


@pytest.mark.parametrize(("length", "expected"), [(0, ""), (2, "bc"), (3, "bcd"), (9, "abcde")])
def test_take_middle(length, expected):
    assert take_middle("abcde", length) == expected
