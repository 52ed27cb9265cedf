"""The default method, with kernel ridge, while it fades out, and without it."""

import numpy as np
import pytest
from helpers import get_scores, make_documents, make_store, make_writer, make_writers

from ngramdb import NgramdbError
from ngramdb.index import snapshot
from ngramdb.index.query_batch import QueryBatch
from ngramdb.models import default, masked_ridge
from ngramdb.store import fits

WRITERS = {f"W{number:02}": make_writer(number) for number in range(30)}
DOCUMENTS = make_documents(WRITERS, each=3, length=300)
TEXTS = [write(600) for write in WRITERS.values()]


def set_fade_range(monkeypatch, start, end):
    monkeypatch.setattr(default, "FADE_START_AUTHORS", start)
    monkeypatch.setattr(default, "MAX_AUTHORS", end)


def score_texts(texts):
    with make_store(DOCUMENTS).fitted() as fitted:
        return fitted.model.score(QueryBatch(texts))


@pytest.fixture(params=[(40, 50), (20, 40), (5, 10)], ids=["ridge", "fading", "no ridge"])
def fade_range(request, monkeypatch):
    set_fade_range(monkeypatch, *request.param)


def test_authors_are_identified_and_a_batch_equals_single_queries(fade_range):
    with make_store(DOCUMENTS) as store:
        results = store.attribute_all(TEXTS)
        assert results[:4] == [store.attribute(text) for text in TEXTS[:4]]
    labeled_results = list(zip(results, WRITERS, strict=True))
    assert sum(result.closest == author for result, author in labeled_results) >= 20
    assert all(result.author in (author, None) for result, author in labeled_results)


def test_incremental_or_filtered_store_equals_fresh_store(fade_range, monkeypatch, tmp_path):
    expected = get_scores(make_store(DOCUMENTS).attribute(TEXTS[0]))
    monkeypatch.setattr(snapshot, "SHARD_CHARACTERS", 40_000)
    store = make_store(make_documents(make_writers(1)), tmp_path / "store.db")
    for batch in DOCUMENTS[1::2], DOCUMENTS[::2]:
        store.add(batch)
        store.attribute(TEXTS[0])
    filtered_result = store.attribute(TEXTS[0], where="author!=A")
    assert get_scores(filtered_result) == pytest.approx(expected, abs=1e-5)
    assert store.check() == []
    store.remove(author="A")
    assert get_scores(store.attribute(TEXTS[0])) == pytest.approx(expected, abs=1e-5)


def test_a_query_caches_one_fit(fade_range, tmp_path):
    """A second fit could evict the first, which is large in a store of many authors."""
    store = make_store(DOCUMENTS, tmp_path / "store.db")
    store.attribute(TEXTS[0])
    with store._open_write_transaction() as db:
        assert len(fits.list_fits(db)) == 1


def test_contributions_sum_to_the_margin(fade_range):
    text = WRITERS["W03"](2500)  # several windows
    with make_store(DOCUMENTS).fitted() as fitted:
        segment_scores = fitted.model.score_segments(QueryBatch([text]))
        [scores] = fitted.model.finalize_scores(segment_scores.average_by_text()).values
        contributions = fitted.model.explain(text, segment_scores, 3, 7)
    assert contributions.values.sum() == pytest.approx(scores[3] - scores[7], abs=1e-4)


def test_scores_and_features_do_not_jump_where_ridge_ends(monkeypatch):
    set_fade_range(monkeypatch, 20, 30.001)
    before = score_texts(TEXTS)
    set_fade_range(monkeypatch, 20, 30)
    after = score_texts(TEXTS)
    assert after.components["lexical"] == pytest.approx(before.components["lexical"], abs=0.01)
    assert after.values == pytest.approx(before.values, abs=0.2)
    for name, values in before.calibration_features.items():
        assert np.abs(after.calibration_features[name] - values).max() < 0.02, name


def test_ridge_weighs_less_for_short_documents():
    with make_store(make_documents(WRITERS, each=30, length=15)).fitted() as fitted:
        short = fitted.model.score(QueryBatch([write(15) for write in WRITERS.values()]))
    short_weights = short.calibration_features["ridge_weight"]
    assert short_weights.mean() < score_texts(TEXTS).calibration_features["ridge_weight"].mean()


def test_masked_keeps_candidates_and_references_up_to_author_limit(monkeypatch, tmp_path):
    monkeypatch.setattr(masked_ridge, "MAX_AUTHORS", 10)
    with make_store(DOCUMENTS, tmp_path / "store.db") as store:
        with pytest.raises(NgramdbError, match="at most 10 candidates, got 30"):
            store.attribute(TEXTS[0], "masked")
        for candidates in ["W00", "W29"], ["W07", "W08"]:
            with store.fitted("masked", candidates=candidates) as fitted:
                assert (fitted.candidates, len(fitted.authors)) == (candidates, 10)
        assert store.check() == []
