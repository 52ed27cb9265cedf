"""sqlite-utils stays inside our transactions, and is not imported by queries or by `add`."""

import os
import sqlite3
from contextlib import closing, contextmanager

import pytest
from helpers import make_documents, make_store, make_writers, run_cli, write_author_directories

from ngramdb import Document
from ngramdb.store import migrations


def is_imported_by(*arguments, text=""):
    """Return whether running ngramdb with `arguments` imports sqlite-utils."""
    process = run_cli(*arguments, input=text, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert process.returncode == 0, process.stderr
    return "sqlite_utils" in process.stderr


def test_queries_and_add_do_not_import_it(tmp_path):
    writers = make_writers(3)
    directory = write_author_directories(tmp_path / "known", make_documents(writers, each=2))
    path = tmp_path / "s.db"
    for arguments in [
        ["add", path, directory, "--meta", "genre=ode"],
        ["add", path, "-", "--author", "A"],
        ["add", path, "-", "--author", "D", "--reference", "--meta", "genre=hymn"],
        ["attribute", path, "-"],
        ["attribute", path, "-", "--where", "genre=ode"],
        ["verify", path, "A", "-", "--where", "genre=ode"],
        ["explain", path, "-", "--where", "genre=ode"],
        ["top", path, "A"],
        ["top", path, "A", "--where", "genre=ode"],
    ]:
        assert not is_imported_by(*arguments, text=writers["A"]()), arguments
    assert is_imported_by("configure", path, "--lowercase")  # This shows that an import is seen.


@pytest.mark.parametrize(
    "write",
    [
        lambda store, _: store.configure(
            lowercase=True, index=[("char", 2)], drop_index=[("byte", 6)]
        ),
        lambda store, _: store.set_meta({"genre": None, "year": 1850}, author="A"),
        lambda store, _: store.set_reference("B", False),
        lambda store, _: store.rename("A", "B", join=True),
        lambda store, source_path: store.merge(source_path),
    ],
    ids=["configure", "set_meta", "set_reference", "join", "merge"],
)
def test_it_does_not_commit_our_transaction(write, tmp_path, monkeypatch):
    def dump_store():
        with closing(sqlite3.connect(tmp_path / "s.db")) as connection:
            return list(connection.iterdump())

    source = make_store([Document("three", "C")], tmp_path / "source.db")
    source.configure(index=[("char", 3)])
    store = make_store([Document("one", "A", meta={"genre": "ode"})], tmp_path / "s.db")
    store.add("two", "B", reference=True)
    dump_before = dump_store()
    write_transaction = migrations.write_transaction

    @contextmanager
    def interrupt_before_commit(db):
        with write_transaction(db):
            yield db
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(migrations, "write_transaction", interrupt_before_commit)
        write(store, tmp_path / "source.db")
    assert dump_store() == dump_before
    write(store, tmp_path / "source.db")
    assert dump_store() != dump_before
