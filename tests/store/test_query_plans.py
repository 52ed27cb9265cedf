"""The indexes that SQL on the n-gram table uses."""

import re
import sqlite3
from contextlib import closing

import pytest
from helpers import make_documents, make_store, make_writers

from ngramdb import Store
from ngramdb.store import ngram_counts

BY_GRAM = "USING COVERING INDEX counts_by_gram (<expr>=?"
BY_PROFILE = "USING PRIMARY KEY (profile_id=?"
JOIN = "SELECT * FROM counts JOIN profiles ON id = profile_id"


@pytest.fixture(scope="module", params=["added", "repaired"])
def connection(request, tmp_path_factory):
    """A plain connection to a store, as another program would have."""
    path = tmp_path_factory.mktemp("plans") / "s.db"
    make_store(make_documents(make_writers(3), each=2, length=50), path).close()
    if request.param == "repaired":
        with Store(path) as store:
            store.repair()
    with closing(sqlite3.connect(path)) as connection:
        yield connection


def get_count_steps(connection, query, *parameters):
    """Return the steps of the plan of `query` that read `counts`."""
    rows = connection.execute(f"EXPLAIN QUERY PLAN {query}", parameters)
    return [row[-1] for row in rows if re.search(r"\bcounts\b", row[-1])]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT * FROM ngrams WHERE gram = 'upon'", BY_GRAM),
        ("SELECT * FROM ngrams WHERE gram = 'upon' AND unit = 'word' AND n = 1", BY_GRAM),
        ("SELECT * FROM ngrams WHERE gram IN ('upon', x'd0')", BY_GRAM),
        ("SELECT * FROM ngrams WHERE author = 'A'", BY_PROFILE),
        ("SELECT * FROM ngrams WHERE author = 'A' AND unit = 'word' AND n = 1", BY_PROFILE),
        ("SELECT * FROM ngrams WHERE unit = 'word' AND n = 1", BY_PROFILE),
        ("SELECT * FROM counts WHERE gram = CAST('upon' AS BLOB)", "gram=?)"),
        (f"{JOIN} WHERE gram = CAST('upon' AS BLOB) AND unit = 'word'", "gram=?)"),
        (f"{JOIN} WHERE author_id = 1", BY_PROFILE),
        (f"{JOIN} WHERE unit = 'word' AND n = 1", BY_PROFILE),
    ],
)
def test_a_lookup_uses_an_index(query, expected, connection):
    [step] = get_count_steps(connection, query)
    assert step.startswith("SEARCH")
    assert expected in step


def test_the_token_join_reads_only_token_rows(connection):
    [step] = get_count_steps(connection, ngram_counts._TOKEN_JOIN_QUERY, "[]")
    assert f"{BY_GRAM} AND documents>?)" in step


def test_the_table_has_one_secondary_index(connection):
    query = "SELECT name FROM sqlite_master WHERE type = 'index' AND tbl_name = 'counts'"
    assert connection.execute(query).fetchall() == [("counts_by_gram",)]
