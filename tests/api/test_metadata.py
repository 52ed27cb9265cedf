"""Metadata and reference authors under each kind of write."""

import datetime

import numpy as np
import pytest
from helpers import make_documents, make_store, make_writers, run_cli, run_cli_json

from ngramdb import Document, InputError, OptionError, Store

DOCUMENTS = [
    Document("first words", "A", "a1", meta={"genre": "ode", "year": 1850}),
    Document("second words", "A", "a2"),
    Document("third words", "B", "b1", meta={"место": "Ниш", "weight": 0.5}),
]


def get_metadata_by_name(store):
    return {document.name: document.meta for document in store.documents()}


def list_references(store):
    return [author.author for author in store.authors() if author.reference]


@pytest.fixture
def store_path(tmp_path):
    with make_store(DOCUMENTS, tmp_path / "s.db") as store:
        store.set_reference("B")
    return tmp_path / "s.db"


@pytest.mark.parametrize("operation", ["export", "merge", "texts"])
def test_metadata_and_references_survive_a_move_to_another_store(operation, store_path, tmp_path):
    new_path = tmp_path / "new.db"
    if operation == "export":
        run_cli("documents", store_path, "--export", tmp_path / "all.jsonl")
        run_cli("add", new_path, tmp_path / "all.jsonl")
    elif operation == "merge":
        run_cli("merge", new_path, store_path)
    else:
        with Store(store_path) as store:
            make_store(store.texts(), new_path).close()
    assert [row["meta"] for row in run_cli_json("documents", new_path)] == [
        document.meta for document in DOCUMENTS
    ]
    assert [row["reference"] for row in run_cli_json("authors", new_path)] == [False, True]


def test_metadata_and_references_survive_renaming_and_replacing(store_path):
    with Store(store_path) as store:
        metadata_before = get_metadata_by_name(store)
        store.rename("B", "C")
        store.add("third words, corrected", "C", name="b1", replace=True)
        assert (get_metadata_by_name(store), list_references(store)) == (metadata_before, ["C"])
        store.rename("C", "A", join=True)
        assert (get_metadata_by_name(store), list_references(store)) == (metadata_before, [])


def test_only_the_reference_option_makes_a_stored_candidate_a_reference(store_path):
    store = make_store([Document("other words", "B")])
    store.merge(store_path)
    assert list_references(store) == []
    added = store.add("other words", "B", reference=True)
    assert list_references(store) == ["B"]
    assert "was a candidate" in added.notes[0]
    store.remove(author="B")
    store.add("new words", "C")
    assert list_references(store) == []


def test_adding_again_adds_keys_and_overwrites_only_with_replace_or_meta():
    store = make_store(DOCUMENTS)
    repeated = Document("first words", "A", "a1", meta={"year": 1900, "work": "Odes"})
    assert store.add(repeated, dry_run=True).updated == 1
    assert get_metadata_by_name(store)["a1"] == DOCUMENTS[0].meta
    added = store.add(repeated)
    assert (added.documents, added.updated) == (0, 1)
    assert added.notes == ["a1: year stays '1850', not '1900'"]
    assert get_metadata_by_name(store)["a1"] == {"genre": "ode", "year": 1850, "work": "Odes"}
    store.add(repeated, replace=True, meta={"genre": "hymn"})
    assert get_metadata_by_name(store)["a1"] == {"genre": "hymn", "year": 1900, "work": "Odes"}


def test_a_repeated_row_does_not_change_the_first():
    rows = [Document("ok", "A", str(n), meta={"day": n}) for n in (1, 2)]
    store = make_store(rows)
    assert store.add(rows, replace=True).updated == 0
    assert get_metadata_by_name(store) == {"1": {"day": 1}}


def test_set_meta_keeps_the_cached_fit_and_changes_what_where_selects(tmp_path):
    writers = make_writers(2)
    store = make_store(make_documents(writers), tmp_path / "s.db")
    text = writers["A"]()
    assert store.set_meta({"set": "x"}, author="A") == 4
    store.attribute(text)
    assert run_cli("meta", tmp_path / "s.db", "B0.txt", "--set", "set=x").returncode == 0
    assert store._db.fetch_value("SELECT count(*) FROM fits")
    assert len(store.attribute(text, where="set=x").candidates) == 2
    run_cli("meta", tmp_path / "s.db", "--where", "set=x", "--unset", "set")
    assert not any(get_metadata_by_name(store).values())
    with pytest.raises(OptionError, match="name the documents"):
        store.set_meta({"set": "y"})


@pytest.mark.parametrize("arguments", [["remove", "b1"], ["meta", "b1", "--unset", "место"]])
def test_erased_metadata_leaves_no_trace(arguments, store_path):
    assert "Ниш".encode() in store_path.read_bytes()
    command, *options = arguments
    assert run_cli(command, store_path, *options).returncode == 0
    assert "Ниш".encode() not in store_path.read_bytes()


def test_the_reference_command_sets_and_clears_references(store_path):
    run_cli("reference", store_path, "A")
    run_cli("reference", store_path, "B", "--off")
    assert run_cli("reference", store_path, "B", "Nobody").returncode == 1
    with Store(store_path) as store:
        assert list_references(store) == ["A"]


def test_data_frame_values_are_converted():
    meta = {"n": np.int64(3), "day": datetime.date(1850, 3, 1), "gap": np.nan, "blank": " "}
    assert get_metadata_by_name(make_store([Document("x", "A", "x", meta=meta)])) == {
        "x": {"n": 3, "day": "1850-03-01"}
    }


@pytest.mark.parametrize("meta", [{"": 1}, {3: 1}, {"k": [1]}, {"k": np.inf}, {"k": "\ud800"}])
def test_invalid_metadata_is_rejected(meta):
    with pytest.raises(InputError, match=r"x: .*metadata"):
        make_store([Document("words", "A", "x", meta=meta)])
