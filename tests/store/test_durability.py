"""Atomicity, secure erasure and recovery, tested with real processes."""

import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from helpers import (
    build_command,
    make_documents,
    make_read_only_copy,
    make_store,
    make_writer,
    make_writers,
    run_cli,
    run_cli_json,
    write_author_directories,
)

from ngramdb import Document, NgramdbError, Store
from ngramdb.index.query_batch import QueryBatch
from ngramdb.store.connection import Database


@pytest.fixture
def store_path(tmp_path):
    """The path of a small store, alone in its directory."""
    path = tmp_path / "home" / "s.db"
    path.parent.mkdir()
    make_store(make_documents(make_writers(2), each=2), path).close()
    return path


@pytest.fixture(scope="module")
def corpus_directory(tmp_path_factory):
    """A corpus that takes long enough to add for the write to be interrupted."""
    writers = {f"N{seed}": make_writer(seed) for seed in range(12)}
    documents = make_documents(writers, each=3, length=4000)
    return write_author_directories(tmp_path_factory.mktemp("corpus"), documents)


def read_checked_state(path):
    """Assert that the store at `path` is consistent, and return its documents and settings."""
    with Store(path) as store:
        assert store.check() == []
        return store.texts(), store.settings()


def start_cli(*arguments):
    return subprocess.Popen(
        build_command(*arguments),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would otherwise pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
@pytest.mark.parametrize("command", ["add", "remove", "configure"])
def test_an_interrupted_write_is_atomic(
    command, signal_number, store_path, corpus_directory, tmp_path
):
    arguments = {
        "add": [corpus_directory],
        "remove": ["--author", "N3"],
        "configure": ["--lowercase"],
    }[command]
    if command != "add":
        run_cli("add", store_path, corpus_directory)
    backup_path = shutil.copy(store_path, tmp_path / "backup.db")
    state_before = read_checked_state(store_path)
    assert run_cli(command, store_path, *arguments).returncode == 0
    state_after = read_checked_state(store_path)
    exit_codes = []
    for delay in (0, 0.03, 0.12):
        shutil.copy(backup_path, store_path)
        process = start_cli(command, store_path, *arguments)
        while process.poll() is None and not store_path.with_name("s.db-journal").exists():
            time.sleep(0.001)
        time.sleep(delay)
        process.send_signal(signal_number)
        assert "Traceback" not in process.communicate()[1]
        exit_codes.append(process.returncode)
        assert read_checked_state(store_path) in (state_before, state_after)
    assert any(exit_codes)


def test_a_full_disk_changes_nothing(store_path, corpus_directory):
    def limit_file_size():
        max_size = store_path.stat().st_size + 100_000
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_size, max_size))

    state_before = read_checked_state(store_path)
    process = run_cli("add", store_path, corpus_directory, preexec_fn=limit_file_size)
    assert process.returncode == 1
    assert "disk" in process.stderr
    assert read_checked_state(store_path) == state_before
    rows = run_cli_json(
        "attribute", store_path, corpus_directory / "N1", preexec_fn=limit_file_size
    )
    assert len(rows) == 3


def test_concurrent_writers_are_serialized_and_readers_see_whole_commands(
    tmp_path, corpus_directory
):
    path = tmp_path / "new.db"
    authors = [f"N{number}" for number in range(8)]
    writers = [
        start_cli("add", path, corpus_directory / name, "--author", name) for name in authors
    ]
    has_answered = False
    while not has_answered or any(writer.poll() is None for writer in writers):
        reader = run_cli("attribute", path, corpus_directory / "N0" / "N00.txt")
        assert reader.returncode == 0 or "no store" in reader.stderr or "empty" in reader.stderr
        if reader.returncode == 0:
            assert {row["documents"] for row in run_cli_json("authors", path)} == {3}
            has_answered = True
        assert has_answered or all(writer.poll() in (None, 0) for writer in writers)
    errors = [writer.communicate()[1] for writer in writers]
    assert [writer.returncode for writer in writers] == [0] * 8, errors
    documents, _ = read_checked_state(path)
    assert len(documents) == 24
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("begin_statement", ["BEGIN IMMEDIATE", "BEGIN"])
def test_a_query_answers_but_saves_nothing_while_the_store_is_in_use(
    begin_statement, store_path, corpus_directory
):
    content = store_path.read_bytes()
    with closing(sqlite3.connect(store_path, isolation_level=None)) as other:
        other.execute(begin_statement)
        other.execute("SELECT * FROM authors").fetchall()
        rows_while_locked = run_cli_json("attribute", store_path, corpus_directory / "N1")
    assert store_path.read_bytes() == content
    assert run_cli_json("attribute", store_path, corpus_directory / "N1") == rows_while_locked
    assert store_path.read_bytes() != content


def test_a_store_can_be_queried_in_a_read_only_directory(store_path):
    text = make_writers(1)["A"]()
    documents, _ = read_checked_state(store_path)
    expected = make_store(documents).attribute(text)
    with make_read_only_copy(store_path) as read_only_path, Store(read_only_path) as store:
        assert store.attribute(text) == expected


@pytest.mark.parametrize("removal", ["document", "author", "replace"])
def test_removed_text_leaves_no_trace(removal, store_path, corpus_directory):
    secret_text = " ".join(f"qzx{number:03}wyj" for number in range(400))
    with Store(store_path) as store:
        store.add([Document(secret_text, "N1", "classified"), Document("public", "N1")])
    run_cli("add", store_path, corpus_directory)
    run_cli("attribute", store_path, corpus_directory / "N2")
    hashes = QueryBatch([secret_text]).shard.get_postings(5).hashes.tolist()
    text_traces = [b"qzx", b"wyj q"]
    hash_traces = [value.to_bytes(8, "little")[2:] for value in hashes[:20]]
    content = store_path.read_bytes()
    assert all(trace in content for trace in text_traces)
    assert any(trace in content for trace in hash_traces)
    arguments = {
        "document": ["remove", store_path, "classified"],
        "author": ["remove", store_path, "--author", "N1"],
        "replace": ["add", store_path, "-", "--author", "N1", "--name", "classified", "--replace"],
    }[removal]
    assert run_cli(*arguments, input="redacted").returncode == 0
    content = store_path.read_bytes()
    assert list(store_path.parent.iterdir()) == [store_path]
    assert [trace for trace in text_traces + hash_traces if trace in content] == []


def test_the_next_write_finishes_an_interrupted_vacuum(store_path, monkeypatch):
    execute_with_retry = Database._execute_with_retry

    def interrupt_vacuum(self, statement):
        if statement == "VACUUM":
            raise KeyboardInterrupt
        return execute_with_retry(self, statement)

    with Store(store_path) as store:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Database, "_execute_with_retry", interrupt_vacuum)
            store.remove(author="A")
        assert store._db.fetch_value("PRAGMA freelist_count") > 0
        store.rename("B", "C")
        assert store._db.fetch_value("PRAGMA freelist_count") == 0


def test_a_cache_write_interrupted_after_its_commit_is_not_repeated(store_path, monkeypatch):
    try_commit = Database.try_commit

    def commit_then_interrupt(self, write):
        try_commit(self, write)
        raise KeyboardInterrupt

    text = make_writer(0)()
    with Store(store_path) as store:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Database, "try_commit", commit_then_interrupt)
            store.attribute(text)
        assert store.attribute(text).closest == "A"
        assert store.check() == []


def test_a_damaged_store_says_how_to_recover_its_texts(store_path, tmp_path):
    state_before = read_checked_state(store_path)
    corrupt_root_page(store_path, "counts")
    for options in ([], ["--repair"]):
        process = run_cli("check", store_path, *options)
        assert process.returncode == 1
        assert "ngramdb merge NEW.db" in process.stderr
    assert run_cli("merge", tmp_path / "new.db", store_path).returncode == 0
    assert read_checked_state(tmp_path / "new.db") == state_before


def test_merge_reports_damaged_texts(store_path):
    with closing(sqlite3.connect(store_path, isolation_level=None)) as connection:
        connection.execute("UPDATE texts SET text = 'garbled' WHERE document_id = 1")
    [note] = make_store([]).merge(store_path).notes
    assert "has changed" in note
    corrupt_root_page(store_path, "texts")
    with pytest.raises(NgramdbError, match="too damaged"):
        make_store([]).merge(store_path)


def corrupt_root_page(path, table):
    with closing(sqlite3.connect(path)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        [page] = connection.execute(query, [table]).fetchone()
        [page_size] = connection.execute("PRAGMA page_size").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * page_size)
        file.write(bytes(page_size))
