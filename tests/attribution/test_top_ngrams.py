import subprocess
import sys

import numpy as np
import pytest
from helpers import make_documents, make_store, make_writers, run_cli_json
from scipy.stats import ranksums

from ngramdb import Document, NgramdbError
from ngramdb.text.ngrams import count_ngrams


@pytest.mark.parametrize(("unit", "n"), [("word", 1), ("char", 2)])
def test_keyness_equals_rank_sum_z_statistic(unit, n):
    documents = make_documents(make_writers(3), each=5, length=70)
    with make_store(documents) as store:
        ngrams = store.distinctive("B", unit, n, limit=60)
    document_counts = [count_ngrams([document.text], unit, n) for document in documents]
    is_target = np.array([document.author == "B" for document in documents])
    assert len(ngrams) == 60
    for ngram in ngrams:
        key = ngram.gram.encode()
        rates = np.array(
            [counts.to_dict().get(key, 0) / counts.total for counts in document_counts]
        )
        expected_keyness = ranksums(rates[is_target], rates[~is_target]).statistic
        assert ngram.keyness == pytest.approx(expected_keyness)
        assert ngram.documents == (rates[is_target] > 0).sum()
        assert ngram.other_documents == (rates[~is_target] > 0).sum()
    keyness_values = [ngram.keyness for ngram in ngrams]
    assert keyness_values == sorted(keyness_values, reverse=True)


def test_long_document_does_not_dominate_keyness(tmp_path):
    documents = [
        Document(
            f"{document.text} whilst" if document.author == "A" else document.text, document.author
        )
        for document in make_documents(make_writers(3), each=6)
    ]
    documents.append(Document("whale whilst " + "whale " * 5000, "A"))
    store_path = tmp_path / "s.db"
    make_store(documents, store_path).close()
    assert run_cli_json("top", store_path, "A")[0]["gram"] == "whale"
    rows = run_cli_json("top", store_path, "A", "--distinctive")
    assert (rows[0]["gram"], rows[0]["count"], rows[0]["documents"]) == ("whilst", 7, 7)
    assert {"frequency", "keyness"} < rows[0].keys()
    assert "whale" not in [row["gram"] for row in rows]


def test_distinctive_with_prefix_and_minimal_store():
    with make_store([Document("a cat, a cow and a cow", "A")]) as store:
        with pytest.raises(NgramdbError, match="only author"):
            store.distinctive("A")
        store.add("a dog and a cat and a cat", "B")
        assert [ngram.gram for ngram in store.distinctive("A", prefix="c")] == ["cow"]
        assert store.distinctive("A", prefix="z") == store.distinctive("A", n=30) == []


def test_top_does_not_import_scipy():
    script = (
        "import sys, ngramdb\n"
        "with ngramdb.Store(None) as store:\n"
        "    store.add('one two two', 'A')\n"
        "    assert store.top('A')[0].gram == 'two'\n"
        "assert 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
