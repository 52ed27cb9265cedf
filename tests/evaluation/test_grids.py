import numpy as np
import pytest
from helpers import make_documents, make_store, make_writer

from ngramdb import Document, NgramdbError, Recipe

AUTHORS = {name: make_writer(name, "абвгдеabc") for name in "ABCD"}
KNOWN = make_documents({name: AUTHORS[name] for name in "ABC"}, each=9, length=25)[:-8]
QUESTIONED = [*make_documents(AUTHORS, each=6, length=25), Document("Да", "A")]


@pytest.mark.parametrize("texts", [QUESTIONED, None], ids=["labeled", "folds"])
@pytest.mark.parametrize(
    ("method", "unit"),
    [
        ("zecevic", "byte"),
        ("keselj", "char"),
        ("d1", "word"),
        ("spi", "byte"),
        ("delta", "word"),
        ("delta", "char"),
    ],
)
def test_each_cell_matches_a_separate_fit(texts, method, unit):
    store = make_store(KNOWN)
    folds = None if texts else 3
    grid = store.grid(
        texts, method, unit=unit, n=[9, 1, 3], profile_sizes=[9, 60, 300], folds=folds
    )
    recipes = [
        Recipe(method, unit=unit, n=cell.n, profile_size=cell.profile_size) for cell in grid.cells
    ]
    for cell, row in zip(grid.cells, store.compare(texts, recipes, folds=folds), strict=True):
        assert (cell.accuracy, cell.macro_f1) == (row.accuracy, row.macro_f1)
        assert method in ("d1", "spi", "delta") or cell.short_profile == bool(row.caveat)
    assert grid.table("n") == [[1, 3, 9]] * 3
    assert grid.best.accuracy == max(map(max, grid.table()))


def test_cells_do_not_depend_on_the_batch_size(monkeypatch):
    store = make_store(KNOWN)
    expected = store.grid(QUESTIONED, n=[2, 9], profile_sizes=[9, 300])
    monkeypatch.setattr("ngramdb.evaluation.grid_search._ENTRY_BATCH_SIZE", 1)
    assert store.grid(QUESTIONED, n=[2, 9], profile_sizes=[9, 300]) == expected


def test_texts_shorter_than_every_n_have_zero_accuracy():
    store = make_store([Document("a b", "A"), Document("c", "B")])
    assert store.grid([Document("a", "A")], unit="word", n=[4]).best.accuracy == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "svm"}, "for the profile distances"),
        ({"n": [0]}, "n must be"),
        ({"n": []}, "empty"),
        ({"profile_sizes": []}, "empty"),
        ({"unit": "line"}, "no unit"),
    ],
)
def test_invalid_axes_raise(options, message):
    with pytest.raises(NgramdbError, match=message):
        make_store(KNOWN).grid(**options)


def test_numpy_axes_become_built_in_integers():
    grid = make_store(KNOWN).grid(QUESTIONED, n=np.arange(2, 4), profile_sizes=np.array([60, 9]))
    assert repr((grid.sizes, grid.profile_sizes)) == "([2, 3], [9, 60])"
