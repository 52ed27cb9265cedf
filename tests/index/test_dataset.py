"""Training sets, query batches, and the session's caches."""

import pytest
from helpers import make_documents, make_store, make_writers

from ngramdb import Document
from ngramdb.document import DocumentRecord
from ngramdb.index.inverted_index import MAX_WINDOWS_PER_SHARD
from ngramdb.index.query_batch import iter_query_batches
from ngramdb.index.shards import SHARD_CHARACTERS, get_shard_weight
from ngramdb.limits import MAX_TEXT_CHARACTERS
from ngramdb.text.ngrams import count_ngrams
from ngramdb.text.sampling import count_windows

# The lengths with the most windows per character: a minimal text, and the shortest split one.
DENSEST_LENGTHS = [1, 6251]


@pytest.mark.parametrize("size", [1, 5, 50, 400, 5000])
def test_profile_has_no_counts_of_excluded_document(size):
    # These words fill the top of the stored profile.
    outlier_text = "".join(f"odd{number} " for number in range(60)) * 200
    documents = [*make_documents(make_writers(2)), Document(outlier_text, "A", "outlier")]
    with make_store(documents)._open_training_set() as full_set:
        for excluded in full_set.by_author["A"]:
            training_set = full_set.exclude_documents([excluded])
            actual = training_set.get_ngram_counts("A", "word", 1, size)
            expected = count_ngrams(training_set.get_texts("A"), "word", 1).select_top(size)
            assert (actual.to_dict(), actual.total) == (expected.to_dict(), expected.total)


def test_report_shows_its_own_filter_when_filters_select_same_documents(tmp_path):
    writers = make_writers(3)
    store = make_store(make_documents(writers, each=2))
    text = writers["A"]()
    path = tmp_path / "report.html"
    conditions = ["author!=C", "name!=missing", "author!=Z"]
    for where in ["name!=missing", "author!=Z", None, "author!=C"]:
        store.report(path, text, where=where)
        page = path.read_text("utf-8")
        expected = [where] if where else []
        assert [condition for condition in conditions if condition in page] == expected


def test_repeated_query_reuses_fitted_object():
    store = make_store(make_documents(make_writers(2), each=2))
    with store.fitted(where="author!=Z") as first:
        pass
    with store.fitted(where="author!=Z") as second:
        assert second is first


@pytest.mark.parametrize("length", DENSEST_LENGTHS)
def test_query_batches_fit_in_one_shard(length):
    for batch in iter_query_batches(["a" * length] * (MAX_WINDOWS_PER_SHARD + 1)):
        assert len(batch.texts) * count_windows(length) <= MAX_WINDOWS_PER_SHARD


@pytest.mark.parametrize("length", DENSEST_LENGTHS)
def test_shard_weight_limit_bounds_window_count(length):
    document = DocumentRecord(id=1, author="A", name="a", digest="", characters=length)
    document_count = SHARD_CHARACTERS // get_shard_weight(document)
    assert document_count * count_windows(length) <= MAX_WINDOWS_PER_SHARD


def test_longest_text_fits_in_one_shard():
    max_nfc_expansion = 3
    assert count_windows(max_nfc_expansion * MAX_TEXT_CHARACTERS) <= MAX_WINDOWS_PER_SHARD
