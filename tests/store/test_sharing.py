"""Concurrent access to a store by other processes and programs, and unusable paths."""

import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from helpers import build_command, make_store, run_cli, run_cli_json

from ngramdb import Document, MissingStoreError, Store, StoreError
from ngramdb.store.connection import to_sqlite_uri

SECRET = "qzxwyj"
TIMEOUT_SECONDS = 120


@pytest.fixture
def store_path(tmp_path):
    documents = [Document("plain words", "A", "plain"), Document(f"{SECRET} words", "B", "secret")]
    make_store(documents, tmp_path / "s.db").close()
    return tmp_path / "s.db"


def open_connection(path, *statements):
    """Return a context manager for a separate connection that has run `statements`."""
    connection = sqlite3.connect(path, isolation_level=None)
    for statement in statements:
        connection.execute(statement).fetchall()
    return closing(connection)


def start_cli(*arguments):
    return subprocess.Popen(
        build_command(*arguments), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def find_files_with_secret(store_path):
    """Search in a subprocess, because closing a file would release this process's locks on it."""
    process = subprocess.run(
        ["grep", "-rl", SECRET, store_path.parent], capture_output=True, text=True
    )
    return process.stdout.split()


def test_a_waiting_writer_warns_and_does_not_block_readers(store_path):
    with open_connection(store_path, "BEGIN", "SELECT * FROM authors"):
        writer = start_cli("rename", store_path, "A", "C")
        assert "Waiting for another process" in writer.stderr.readline()
        for _ in range(3):
            process = run_cli("authors", store_path, timeout=TIMEOUT_SECONDS)
            assert (process.returncode, process.stderr) == (0, "")
        assert writer.poll() is None
    writer.communicate(timeout=TIMEOUT_SECONDS)
    assert [row["author"] for row in run_cli_json("authors", store_path)] == ["B", "C"]
    assert list(store_path.parent.iterdir()) == [store_path]


def test_a_writer_periodically_blocks_new_readers_to_avoid_starvation(store_path):
    with open_connection(store_path, "BEGIN", "SELECT * FROM authors") as reader:
        writer = start_cli("rename", store_path, "A", "C")
        assert "Waiting for another process" in writer.stderr.readline()
        # Connections of one process share a lock, so the next query must be another process.
        script = (
            "import sqlite3, sys\n"
            "sqlite3.connect(sys.argv[1], timeout=0).execute('SELECT * FROM authors')"
        )
        attempts = (
            subprocess.run([sys.executable, "-c", script, store_path], capture_output=True)
            for _ in range(2000)
        )
        assert any(b"locked" in process.stderr for process in attempts)
        reader.rollback()
    writer.communicate(timeout=TIMEOUT_SECONDS)
    assert writer.returncode == 0


def test_a_reader_warns_while_it_waits_for_a_writer(store_path):
    with open_connection(store_path, "BEGIN EXCLUSIVE"):
        reader = start_cli("authors", store_path)
        assert "Waiting for another process" in reader.stderr.readline()
    assert "documents" in reader.communicate(timeout=TIMEOUT_SECONDS)[0]


def test_remove_erases_while_another_tool_keeps_the_file_in_wal(store_path):
    with open_connection(store_path, "PRAGMA journal_mode = WAL", "SELECT * FROM authors"):
        run_cli("add", store_path, "-", "--author", "B", input=f"more {SECRET}")
        assert len(find_files_with_secret(store_path)) == 2
        assert run_cli("remove", store_path, "--author", "B").returncode == 0
        assert find_files_with_secret(store_path) == []


def test_remove_fails_if_a_reader_in_wal_prevents_erasing(store_path):
    with open_connection(
        store_path, "PRAGMA journal_mode = WAL", "BEGIN", "SELECT * FROM authors"
    ) as other:
        process = run_cli("remove", store_path, "secret")
        assert process.returncode == 1
        assert "not yet erased" in process.stderr
        other.rollback()
        assert run_cli("rename", store_path, "A", "C").returncode == 0
        assert find_files_with_secret(store_path) == []


@pytest.mark.parametrize("replace_file", [shutil.move, shutil.copy2])
def test_an_open_store_follows_a_file_that_is_replaced(replace_file, store_path, tmp_path):
    # The same history gives the same header, so SQLite cannot tell the files apart.
    documents = [Document("plain words", "X", "plain"), Document(f"{SECRET} words", "Y", "secret")]
    make_store(documents, tmp_path / "other.db").close()
    with Store(store_path) as store:
        assert store.top("A")
        replace_file(tmp_path / "other.db", store_path)
        assert store.top("X")
        store.rename("X", "Z")
        assert [row["author"] for row in run_cli_json("authors", store_path)] == ["Y", "Z"]
        store_path.write_text("Not a store any more.")
        with pytest.raises(StoreError, match="not an ngramdb store"):
            store.authors()
        store_path.unlink()
        with pytest.raises(MissingStoreError):
            store.add("words", "A")
    assert not store_path.exists()


@pytest.mark.parametrize("path", ["x" * 5000, "a\0b", "s.db/inside.db", "missing/s.db", "."])
@pytest.mark.parametrize("create", [False, True])
def test_an_unusable_path_raises_store_error(path, create, store_path):
    with pytest.raises(StoreError):
        Store(f"{store_path.parent}/{path}", create=create)


def test_a_directory_is_not_a_store(tmp_path):
    with pytest.raises(StoreError, match="is a directory"):
        Store(tmp_path)


@pytest.mark.parametrize(
    "call", [Store.authors, Store.repair, lambda store: store.attribute("words")]
)
def test_use_after_close_or_from_another_thread_raises_store_error(call, store_path):
    with Store(store_path) as store, ThreadPoolExecutor(1) as executor:
        with pytest.raises(StoreError, match="thread"):
            executor.submit(call, store).result()
        call(store)
    with pytest.raises(StoreError, match="closed"):
        call(store)


def test_an_old_sqlite_version_is_rejected(store_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    with pytest.raises(StoreError, match=r"needs SQLite 3\.\d+"):
        Store(store_path)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (PureWindowsPath(r"\\server\share\a b.db"), "file:////server/share/a%20b.db"),
        (PureWindowsPath(r"C:\texts\s.db"), "file:///C:/texts/s.db"),
        (PurePosixPath("/texts/who?#%.db"), "file:///texts/who%3F%23%25.db"),
    ],
)
def test_a_uri_has_no_host(path, expected):
    assert to_sqlite_uri(path) == expected


def test_a_path_may_contain_uri_delimiters(tmp_path):
    path = tmp_path / "who?#% .db"
    Store(path, create=True).close()
    assert list(tmp_path.iterdir()) == [path]
