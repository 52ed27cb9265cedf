"""Work that `compare` shares between methods and folds: the same scores, and complete times."""

import numpy as np
import pytest
from helpers import make_documents, make_store, make_writer

from ngramdb import Document, Recipe
from ngramdb.evaluation import comparison
from ngramdb.index import work_cache
from ngramdb.index.work_cache import Timer, WorkCache

AUTHORS = {name: make_writer(name) for name in "ABC"}
# The long documents have several SVM windows each.
KNOWN = [
    *make_documents(AUTHORS, each=4, length=80),
    *(Document(write(1500), name, f"{name}1-long.txt") for name, write in AUTHORS.items()),
]
QUESTIONED = make_documents(AUTHORS, each=2, length=60)
RECIPES = [
    *comparison.build_recipes(["keselj", "d1", "bayes", "svm"]),
    *comparison.build_recipes(["delta", "bayes", "svm"], profile_size=50),
    Recipe("bayes", "conditional", threshold=0.5),
    Recipe("bayes", "conditional", min_count=20),
]


@pytest.mark.parametrize("texts", [QUESTIONED, None], ids=["labeled", "folds"])
def test_shared_work_gives_the_scores_of_separate_fits(texts, monkeypatch):
    scores = []

    def record_scores(fitted, test_texts):
        scores.append(np.concatenate(list(fitted.pipeline.compute_raw_scores(test_texts))))
        return [0] * len(test_texts)

    monkeypatch.setattr(comparison, "_predict_candidates", record_scores)
    store = make_store(KNOWN)
    folds = None if texts else 3
    store.compare(texts, RECIPES, folds=folds)
    shared_scores = scores.copy()
    scores.clear()
    monkeypatch.setattr(WorkCache, "enable", comparison.nullcontext)
    store.compare(texts, RECIPES, folds=folds)
    assert len(scores) >= len(RECIPES)
    for actual, expected in zip(shared_scores, scores, strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_a_repeated_recipe_has_a_row_for_each_occurrence():
    first, _, last = make_store(KNOWN).compare(QUESTIONED, ["d1", "delta", "d1"])
    assert first == last


def test_each_timer_includes_each_shared_result_once(monkeypatch):
    durations = []
    monkeypatch.setattr(work_cache, "perf_counter", lambda: sum(durations))
    cache = WorkCache()

    def compute_fold():
        cache.get_or_compute("store", None, lambda: durations.append(100))
        durations.append(10)

    timers = [Timer(), Timer()]
    with cache.enable():
        for fold in range(3):
            for timer in timers:
                with cache.measure_time(timer):
                    cache.get_or_compute("fold", fold, compute_fold)
                    durations.append(1)
    assert sum(durations) == 136
    assert [timer.total_seconds for timer in timers] == [133, 133]


def test_the_cache_retains_nothing_while_disabled():
    cache = WorkCache()
    with cache.enable():
        assert cache.get_or_compute("slot", None, lambda: 1) == 1
        assert cache.get_or_compute("slot", None, lambda: 2) == 1
    assert cache.get_or_compute("slot", None, lambda: 3) == 3
    with cache.enable():
        assert cache.get_or_compute("slot", None, lambda: 4) == 4
