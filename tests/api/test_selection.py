"""`where` and `candidates`, and the caches that are keyed by them."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import make_documents, make_store, make_writers, run_cli, run_cli_json

from ngramdb import Document, NotFoundError, OptionError, Store
from ngramdb.store import fits
from ngramdb.store.filters import Condition, DocumentFilter

WRITERS = make_writers(3)
DOCUMENTS = [
    replace(document, meta={"year": str(998 + index % 4)})
    for index, document in enumerate(make_documents(WRITERS))
]
TEXT = WRITERS["B"]()


def count_fits(store):
    return store._db.fetch_value("SELECT count(*) FROM fits")


@pytest.mark.parametrize(
    ("value", "condition", "expected"),
    [
        ("9", "k<10", True),
        (9, "k = 9.0", True),
        ("-3", "k>=-2.5", False),
        ("9007199254740993", "k=9007199254740992", False),
        ("unknown", "k>1800", False),
        ("unknown", "k!=1800", True),
        ("1850-03-21", "k=1850", True),
        ("1850-03-21", "k<=1850", True),
        ("1850-03-21", "k>1850", False),
        ("1850-02-28", "k<=1850-02", True),
        (1850, "k>=1850-01-01", True),
        (1850, "k<1850-06-01", False),
        (1850, "k>=1850-06-01", False),
        ("2020-03-01 23:30:00", "k<=2020-03-01", True),
        ("2020-03-01T23:30:00-05:00", "k=2020-03-01", True),
        ("2020-03-01T23:30:00-05:00", "k>2020-03-02T01:00Z", True),
        ("2020-13-45", "k>2020", False),
        ("ode", "k==ode", True),
        ("ode", "k=Ode", False),
        ("a=b<c", "k=a=b<c", True),
        ("ode", "k<p", True),
        (None, "k<p", False),
        (None, "k!=ode", True),
        (None, "k=", True),
        (0, "k!=", True),
    ],
)
def test_a_condition_compares_numbers_periods_and_text(value, condition, expected):
    assert Condition.parse(condition).matches(value) == expected


@pytest.mark.parametrize(
    "run_query",
    [
        lambda store, **where: store.attribute(TEXT, **where),
        lambda store, **where: store.attribute(TEXT, "zecevic", candidates=["A", "B"], **where),
        lambda store, **where: store.attribute(TEXT, "delta", **where),
        lambda store, **where: store.verify("B", TEXT, **where),
        lambda store, **where: store.rolling(TEXT, window=1000, **where),
        lambda store, **where: store.evaluate(method="d1", **where),
        lambda store, **where: store.top("A", **where),
        lambda store, **where: store.distinctive("A", **where),
        lambda store, **where: (store.authors(**where), store.documents(**where)),
        lambda store, **where: store.texts("C", **where),
    ],
)
def test_where_equals_a_store_of_only_the_matching_texts(run_query, tmp_path):
    make_store(DOCUMENTS, tmp_path / "s.db").close()
    early = [document for document in DOCUMENTS if int(document.meta["year"]) < 1000]
    late = [document for document in DOCUMENTS if int(document.meta["year"]) >= 1000]
    for _ in range(2):  # The second pass reads the fits that the first one cached.
        with Store(tmp_path / "s.db") as store:
            run_query(store)
            assert run_query(store, where="year<1000") == run_query(make_store(early))
            assert run_query(store, where=["year>=1000", "author!=D"]) == run_query(
                make_store(late)
            )


@pytest.mark.parametrize(
    ("filter_kwargs", "message"),
    [
        ({"where": "yaer=1"}, "keys are: author, name, year"),
        ({"where": {"year": 5}}, "no text has year=5; .* 1000, 1001, 998, 999"),
        ({"where": ["year<999", "year>999"]}, "among those with year<999; .*: 998"),
        ({"where": "author!=A", "candidates": "A"}, "candidate A has no text with author!=A"),
        ({"where": "year"}, "KEY=VALUE"),
        ({"where": "year<01/02/2020"}, "a date such as"),
    ],
)
def test_an_invalid_filter_lists_the_valid_choices(filter_kwargs, message):
    with pytest.raises((NotFoundError, OptionError), match=message):
        make_store(DOCUMENTS).attribute(TEXT, **filter_kwargs)


def test_the_cli_passes_its_filter_options_to_the_api(tmp_path):
    path = tmp_path / "s.db"
    store = make_store(DOCUMENTS, path)
    options = "--where", "year>998", "--where", "year<1001"
    [row] = run_cli_json("attribute", path, "-", "--candidates", "A,B", *options, input=TEXT)
    expected = store.attribute(TEXT, candidates=iter("AB"), where=options[1::2])
    scores = [candidate["score"] for candidate in row["candidates"]]
    assert scores == [candidate.score for candidate in expected.candidates]
    assert len(run_cli_json("documents", path, *options)) == 6
    assert "year=999" in run_cli("documents", path, *options).stdout


def test_equivalent_filters_are_equal_and_hashable():
    from_text = DocumentFilter.from_kwargs(["A"], "year=1")
    from_mapping = DocumentFilter.from_kwargs("A", {"year": 1})
    assert len({from_text, from_mapping}) == 1


def test_references_are_training_data_and_are_candidates_only_if_named():
    store = make_store(DOCUMENTS)
    store.set_reference("B")
    with store._open_training_set() as training_set:
        assert (training_set.authors, training_set.candidates.tolist()) == (["A", "B", "C"], [0, 2])
        assert training_set.select_candidates().authors == ["A", "C"]
        assert training_set.exclude_documents(training_set.by_author["A"]).candidates.tolist() == [
            1
        ]
    with store._open_training_set(candidates="B") as training_set:
        assert training_set.exclude_documents(training_set.documents[:1]).candidates.tolist() == [1]
    assert store.attribute(TEXT).closest != "B"
    assert store.attribute(TEXT, candidates=["A", "B"]).closest == "B"
    assert store.verify("B", TEXT).claimed == "B"
    with pytest.raises(OptionError, match="is a reference"):
        store.attribute(TEXT, where="author=B")


def load_or_cache_value(path, value, key="test", **filter_kwargs):
    """Return the value of the cached fit for `key`, after caching `value` if there is none."""
    with Store(path) as store, store._open_training_set(**filter_kwargs) as training_set:
        return training_set.load_or_fit(key, lambda: {"value": np.full(100, value)})["value"][0]


def test_a_fit_is_cached_for_exactly_its_key_texts_and_candidates(tmp_path):
    path = tmp_path / "s.db"
    store = make_store(DOCUMENTS, path)
    requests = [
        {},
        {"key": "other"},
        {"where": "year=998"},
        {"where": "year=999"},
        {"candidates": "A"},
    ]
    assert [
        load_or_cache_value(path, index, **request) for index, request in enumerate(requests)
    ] == [0, 1, 2, 3, 4]
    assert [load_or_cache_value(path, -1, **request) for request in requests] == [0, 1, 2, 3, 4]
    assert load_or_cache_value(path, -1, where="year<999") == 2
    store.add(Document("more words", "A"))
    assert count_fits(store) == 0


def test_the_cache_is_bounded_and_keeps_the_fit_to_the_whole_store(tmp_path, monkeypatch):
    path = tmp_path / "s.db"
    store = make_store(DOCUMENTS, path)
    load_or_cache_value(path, 1)
    for document in DOCUMENTS:
        load_or_cache_value(path, 2, where=f"name!={document.name}")
    assert (count_fits(store), load_or_cache_value(path, -1)) == (fits.MAX_FITS, 1)
    monkeypatch.setattr(fits, "_MAX_FIT_BYTES", 100)
    assert [load_or_cache_value(path, value, "large") for value in (3, 4)] == [3, 4]


def test_the_fit_to_a_fold_is_not_cached():
    store = make_store(DOCUMENTS)
    with store._open_training_set() as training_set:
        fold = training_set.exclude_documents(training_set.documents[:1]).select_authors("AB")
        fold.load_or_fit("test", lambda: {"x": np.ones(1)})
    assert count_fits(store) == 0


def test_an_author_excluded_by_where_is_not_reported_as_unknown():
    store = make_store(make_documents(make_writers(5), each=2))
    with pytest.raises(NotFoundError, match="A has no text among those selected"):
        store.verify("A", "some words", where="author!=A")


def test_a_list_of_candidates_is_split_into_the_longest_names():
    authors = {"Li", "Li, Wei", "Li, Wei, Jr", "Wei", "Doe,J", *map(str, range(5000))}
    numbers = ",".join(map(str, range(5000)))
    document_filter = DocumentFilter(candidates=(f"Li,  Wei, Jr,Li,Doe,J,,{numbers}, Wei",))
    assert document_filter.resolve_candidates(authors, authors) == authors - {"Li, Wei"}
