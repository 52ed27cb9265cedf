"""The stored n-gram counts, compared with a `Counter`."""

import random
from collections import Counter

import numpy as np
import pytest
from helpers import make_store

from ngramdb.store import count_rows, ngram_counts


def count_ngrams_naively(texts, unit, n):
    """Return the counts of the n-grams in `texts`, keyed by their UTF-8 bytes."""
    sequences = [text.encode() if unit == "byte" else text for text in texts]
    ngrams = [
        sequence[start : start + n]
        for sequence in sequences
        for start in range(len(sequence) - n + 1)
    ]
    return Counter(ngram if unit == "byte" else ngram.encode() for ngram in ngrams)


@pytest.mark.parametrize("batch_size", [1, 40, 500])
@pytest.mark.parametrize(("unit", "n"), [("byte", 3), ("char", 3)])
def test_counts_match_the_remaining_texts_after_random_edits(unit, n, batch_size, monkeypatch):
    monkeypatch.setattr(count_rows, "_ROW_BATCH_SIZE", batch_size)
    rng = random.Random(batch_size)
    store = make_store([])
    store.configure(index=[(unit, n)])
    texts_by_name = {}
    for step in range(40):
        if len(texts_by_name) > 1 and rng.random() < 0.4:
            name = rng.choice(sorted(texts_by_name))
            store.remove(name)
            del texts_by_name[name]
        else:
            text = "".join(rng.choices("ab\0\x01zђ夜", k=rng.choice([1, 5, 200])))
            if store.add(text, "A", name=str(step)).documents:
                texts_by_name[str(step)] = text
        expected = count_ngrams_naively(texts_by_name.values(), unit, n)
        rows = store._db.connection.execute(
            "SELECT gram, count FROM counts JOIN profiles ON id = profile_id"
            " WHERE unit = ? AND n = ?",
            (unit, n),
        )
        assert sorted(rows) == sorted(expected.items())
        ranked = sorted(expected.items(), key=lambda item: (-item[1], item[0]))
        for prefix in (b"", b"a", b"a\0", b"ab\0", "ђ".encode(), b"abzz"):
            expected_top = [item for item in ranked if item[0].startswith(prefix)][:7]
            top = ngram_counts.load_top_ngrams(store._db, "A", (unit, n), 7, prefix)
            assert top.to_dict() == dict(expected_top)
    assert store.check() == []


def test_rows_whose_digits_overflow_one_batch_are_unpacked_exactly():
    rows = count_rows.CountRows(
        ngrams=b"abbccc",
        lengths=np.array([1, 2, 3]),
        counts=np.array([2**40, 1, 5]),
        document_counts=np.array([1, 2**30, 2]),
    )
    connection = make_store([])._db.connection
    query = f"SELECT * FROM {count_rows.UNPACKED_ROWS_SQL}"
    actual = [row for batch in rows.iter_parameters() for row in connection.execute(query, batch)]
    assert actual == [(0, b"a", 2**40, 1), (1, b"bb", 1, 2**30), (2, b"ccc", 5, 2)]
