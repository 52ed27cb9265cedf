"""Upgrading stores of an older format or another Unicode version.

The dumps of released formats in formats/ never change.
"""

import shutil
import signal
import sqlite3
import subprocess
import sys
import unicodedata
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import make_read_only_copy, make_store

from ngramdb import Document, Store, StoreError
from ngramdb.store import indexing
from ngramdb.store.migrations import FORMAT_VERSION, load_migration_scripts

DOCUMENTS = [
    Document("One Night,\r\none night.", "Ann", "a.txt"),
    Document("Ноћ 夜", "Ђура", "b.txt"),
]
FORMAT_VERSIONS = range(1, FORMAT_VERSION + 1)

# These statements leave derived data that is wrong, as another version of Unicode may.
OTHER_UNICODE_STATEMENTS = [
    "UPDATE unicode_version SET version = '14.0.0'",
    "UPDATE profiles SET total = total + 1",
    "UPDATE documents SET characters = 9000",
    (
        "UPDATE documents SET digest = 'outdated'"
        " WHERE id IN (SELECT document_id FROM texts WHERE text LIKE '%\U00031350%')"
    ),
]


def execute_sql(path, *statements):
    """Run `statements` on a separate connection, and return the rows of the last one."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return [connection.execute(statement).fetchall() for statement in statements][-1]


def restore_dump(path, version, *statements):
    """Create a store of format `version` at `path`, and run `statements` on it."""
    dump = (Path(__file__).with_name("formats") / f"{version}.sql").read_text("utf-8")
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(";".join([dump, *statements]))
    return path


def read_versions(path):
    """Return the format version of the store at `path`, and its Unicode version if it has one."""
    [(format_version,)] = execute_sql(path, "PRAGMA user_version")
    if format_version < 3:
        return format_version, None
    [(unicode_version,)] = execute_sql(path, "SELECT version FROM unicode_version")
    return format_version, unicode_version


def is_up_to_date(path):
    return read_versions(path) == (FORMAT_VERSION, unicodedata.unidata_version)


def run_queries(store):
    methods = ["ridge", "masked", "zecevic"]
    results = [store.attribute("one more night, ноћ", method) for method in methods]
    return results, store.documents(where="name!=x"), store.authors(), store.top("Ђура", "char", 2)


@pytest.fixture(params=FORMAT_VERSIONS)
def outdated_path(request, tmp_path):
    """The path of a store of each older format, and of one of another Unicode version."""
    statements = OTHER_UNICODE_STATEMENTS if request.param == FORMAT_VERSION else []
    return restore_dump(tmp_path / "old.db", request.param, *statements)


@pytest.fixture
def rebuilds(monkeypatch):
    """A list that gets an item for each completed rebuild of derived data."""
    store_names = []
    rebuild = indexing.rebuild_derived_data

    def record_rebuild(db, **options):
        rebuild(db, **options)
        store_names.append(db.name)

    monkeypatch.setattr(indexing, "rebuild_derived_data", record_rebuild)
    return store_names


def test_each_migration_is_a_format_version():
    assert [int(name[:3]) for name in load_migration_scripts()] == list(FORMAT_VERSIONS)


@pytest.mark.parametrize("version", FORMAT_VERSIONS)
def test_a_store_of_each_format_keeps_its_content(version, tmp_path):
    with Store(restore_dump(tmp_path / "old.db", version)) as store:
        assert [replace(document, meta={}) for document in store.texts()] == DOCUMENTS
        if version > 1:
            assert [info.meta for info in store.documents()] == [{"year": 1850, "род": "ode"}, {}]
        assert [author.reference for author in store.authors()] == [False, version > 1]
        assert store.settings().normalisation.enabled_options == ["lowercase"]
        assert store.settings().indexes == [("byte", 6), ("char", 2), ("word", 1)]
        assert [(row.gram, row.count) for row in store.top("Ann")] == [("night", 2), ("one", 2)]
        assert store.attribute("one more night").closest == "Ann"
        assert store.add("A new day.", "Ann").documents == 1
        assert store.check() == []


def test_an_upgraded_store_has_the_schema_of_a_new_one(outdated_path, tmp_path):
    Store(outdated_path).close()
    Store(tmp_path / "new.db", create=True).close()
    assert is_up_to_date(outdated_path)
    assert is_up_to_date(tmp_path / "new.db")
    query = "SELECT sql FROM sqlite_master WHERE tbl_name != '_sqlite_migrations' ORDER BY name"
    assert execute_sql(outdated_path, query) == execute_sql(tmp_path / "new.db", query)


def test_an_up_to_date_store_is_not_rebuilt(tmp_path, rebuilds):
    make_store(DOCUMENTS, tmp_path / "s.db").close()
    rebuilds.clear()
    with Store(tmp_path / "s.db") as store:
        store.add("more", "Ann")
        run_queries(store)
    assert rebuilds == []


@pytest.mark.parametrize("setting", ["lowercase", "transliterate", "fold_quotes"])
def test_format_1_gives_correct_results_read_only_and_upgraded(setting, tmp_path):
    """The dump's counts are of lowercased text, so they are wrong under the other settings."""
    with Store(None) as new_store:
        new_store.configure(**{setting: True})
        new_store.add(DOCUMENTS)
        expected = run_queries(new_store)
    statements = [f"UPDATE settings SET name = '{setting}'"]
    if setting != "lowercase":
        statements.append("UPDATE documents SET characters = 9000")
    path = restore_dump(tmp_path / "old.db", 1, *statements)
    with make_read_only_copy(path) as read_only_path, Store(read_only_path) as store:
        assert run_queries(store) == expected
        assert store.check() == []
        with pytest.raises(StoreError, match="read-only"):
            store.add("more", "Ann")
        assert run_queries(store) == expected
    with Store(path) as store:
        assert is_up_to_date(path)
        assert (run_queries(store), store.check()) == (expected, [])


def test_a_read_only_store_is_upgraded_in_memory_once(outdated_path, tmp_path, rebuilds):
    with Store(shutil.copy(outdated_path, tmp_path / "writable.db")) as store:
        expected = run_queries(store)
    rebuilds.clear()
    with make_read_only_copy(outdated_path) as read_only_path, Store(read_only_path) as store:
        assert run_queries(store) == expected
        assert store.add("more", "Ann", dry_run=True).documents == 1
        with pytest.raises(StoreError, match="read-only"):
            store.add("more", "Ann")
        with store.fitted(), pytest.raises(StoreError, match="inside another call"):
            store.add("more", "Ann")
        assert (run_queries(store), store.check()) == (expected, [])
    assert len(rebuilds) == 1


@pytest.mark.parametrize(
    "pragma", ["journal_mode = DELETE", "journal_mode = WAL", "page_size = 512"]
)
def test_the_memory_copy_follows_changes_to_the_file(pragma, outdated_path, rebuilds):
    execute_sql(outdated_path, f"PRAGMA {pragma}", "VACUUM")
    with closing(sqlite3.connect(outdated_path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with Store(outdated_path) as store:
            assert store.top("Ann") == store.top("Ann")
            other.execute("UPDATE authors SET name = 'Anna' WHERE name = 'Ann'")
            other.execute("COMMIT")
            other.execute("BEGIN IMMEDIATE")
            assert store.top("Anna") == store.top("Anna")
            assert store.check() == []
    assert len(rebuilds) == 2
    assert not is_up_to_date(outdated_path)


def test_a_store_in_use_is_read_unchanged_and_upgraded_by_a_write(tmp_path):
    path = restore_dump(tmp_path / "old.db", 1)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with Store(path) as reader, Store(path) as writer:
            assert reader.texts() == writer.texts() == DOCUMENTS
            other.execute("ROLLBACK")
            assert make_store([]).merge(path).documents == 2
            assert read_versions(path) == (1, None)
            writer.set_meta({"genre": "ode"}, "a.txt")
            assert is_up_to_date(path)
            assert [info.name for info in reader.documents(where="genre=ode")] == ["a.txt"]
            assert writer.documents() == reader.documents()


@pytest.mark.parametrize("first_call", ["query", "write"])
def test_an_open_store_rebuilds_after_another_unicode_version_wrote(first_call, tmp_path):
    path = tmp_path / "s.db"
    store = make_store([*DOCUMENTS, Document("night \U00031350\U00031350", "Ann", "c.txt")], path)
    results_before = run_queries(store)
    execute_sql(path, *OTHER_UNICODE_STATEMENTS, "UPDATE fit_arrays SET array = x'00'")
    if first_call == "query":
        assert run_queries(store) == results_before
        assert is_up_to_date(path)
    store.remove("c.txt")
    assert is_up_to_date(path)
    assert store.check() == []
    assert store.top("Ann") == make_store(DOCUMENTS).top("Ann")


@pytest.mark.parametrize("version", FORMAT_VERSIONS)
@pytest.mark.parametrize("has_other_document", [False, True])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("DELETE FROM texts", "is lost"),
        ("UPDATE texts SET text = CAST(x'41ff' AS TEXT)", "is lost"),
        ("UPDATE texts SET text = 'garbled'", "is not the one that was added"),
    ],
)
def test_a_damaged_text_is_reported_and_can_be_removed(
    version, has_other_document, damage, message, tmp_path
):
    path = restore_dump(tmp_path / "old.db", version, f"{damage} WHERE document_id = 1")
    with Store(path) as store:
        if has_other_document:
            store.add("One more day.", "Ann")
        assert f"the text of 'a.txt' {message}" in store.check()[0]
        assert store.remove("a.txt") == 1
        assert store.check() == []
        assert len(store.texts()) == 1 + has_other_document


def test_a_recount_does_not_hide_a_changed_text(tmp_path):
    store = make_store(DOCUMENTS, tmp_path / "s.db")
    execute_sql(tmp_path / "s.db", "UPDATE texts SET text = text || '😀' WHERE document_id = 1")
    store.configure(lowercase=True)
    assert store.check() == ["Ann: the text of 'a.txt' is not the one that was added"]
    store.repair()
    assert store.check() == []


def test_merge_does_not_change_an_outdated_source(outdated_path):
    content = outdated_path.read_bytes()
    store = make_store([])
    added = store.merge(outdated_path)
    assert outdated_path.read_bytes() == content
    assert added.documents == 2
    with Store(outdated_path) as source:
        assert (store.texts(), store.settings()) == (source.texts(), source.settings())


@pytest.mark.parametrize(("version", "table"), [(1, "counts"), (2, "count_blocks"), (2, "kernel")])
def test_merge_reads_an_older_source_with_damaged_derived_data(version, table, tmp_path):
    statement = "UPDATE texts SET text = 'garbled' WHERE document_id = 2"
    path = restore_dump(tmp_path / "old.db", version, statement)
    [(page,)] = execute_sql(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    [(page_size,)] = execute_sql(path, "PRAGMA page_size")
    with path.open("r+b") as file:
        file.seek((page - 1) * page_size)
        file.write(bytes(page_size))
    store = make_store([])
    [note] = store.merge(path).notes
    assert "b.txt: kept, though Ђура's text has changed" in note
    assert [document.text for document in store.texts()] == [DOCUMENTS[0].text, "garbled"]


# Opens the store at argv[1], and is killed at the first SQL statement that contains argv[2].
KILL_AT_STATEMENT_SCRIPT = """
import os, signal, sqlite3, sys, ngramdb

def kill_on_match(statement):
    if sys.argv[2] in statement:
        os.kill(os.getpid(), signal.SIGKILL)

def connect_with_trace(*args, connect=sqlite3.connect, **kwargs):
    connection = connect(*args, **kwargs)
    connection.set_trace_callback(kill_on_match)
    return connection

sqlite3.connect = connect_with_trace
ngramdb.Store(sys.argv[1], create=True)
"""


def kill_at_statement(path, statement):
    process = subprocess.run([sys.executable, "-c", KILL_AT_STATEMENT_SCRIPT, path, statement])
    assert process.returncode == -signal.SIGKILL


@pytest.mark.parametrize(
    "statement",
    ["DROP TABLE fit", "CREATE TABLE fit_arrays", "INTO counts", "INTO unicode_version"],
)
def test_a_killed_migration_loses_nothing(statement, tmp_path):
    path = restore_dump(tmp_path / "old.db", 1, "INSERT INTO settings VALUES ('transliterate')")
    kill_at_statement(path, statement)
    assert read_versions(path) == (1, None)
    with Store(path) as store:
        assert (store.texts(), store.check()) == (DOCUMENTS, [])
    assert is_up_to_date(path)


def test_a_killed_creation_leaves_no_partial_schema(tmp_path):
    kill_at_statement(tmp_path / "new.db", "CREATE TABLE unicode_version")
    assert execute_sql(tmp_path / "new.db", "SELECT * FROM sqlite_master") == []
