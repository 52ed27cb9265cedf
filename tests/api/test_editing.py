"""Adding, removing, renaming and merging documents."""

import random
import unicodedata

import pytest
from helpers import SAMPLES, make_documents, make_store, make_writers

from ngramdb import Document, NgramdbError, Recipe


def read_contents(store):
    rows = store._db.connection.execute("SELECT author, unit, n, hex(gram), count FROM ngrams")
    return sorted(rows), store.texts(), store.authors()


def apply_random_edit(store, texts_by_key, writers, rng, new_name):
    """Apply a random edit to `store`, and return the expected texts by (author, name)."""
    actions = ["add"] * 4 + ["remove", "replace", "rename", "remove_author"]
    action = rng.choice(actions if texts_by_key else ["add"])
    author, name = rng.choice(sorted(texts_by_key)) if texts_by_key else (None, None)
    write = rng.choice(list(writers.values()))
    new_text = f"{write(80)} {rng.choice(list(SAMPLES.values()))}"
    if action == "add":
        author = rng.choice("ABCD")
        name = new_name
    if action in ("add", "replace"):
        store.add(new_text, author, name=name, replace=True)
        return texts_by_key | {(author, name): new_text}
    if action == "remove":
        store.remove(name, author=author)
        return {key: text for key, text in texts_by_key.items() if key != (author, name)}
    if action == "remove_author":
        store.remove(author=author)
        return {key: text for key, text in texts_by_key.items() if key[0] != author}
    new_author = rng.choice("ABCDE")
    store.rename(author, new_author, join=True)
    return {
        (new_author if old_author == author else old_author, name): text
        for (old_author, name), text in texts_by_key.items()
    }


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_equal_a_store_built_from_the_remaining_texts(seed, tmp_path):
    rng = random.Random(seed)
    writers = make_writers(3)
    query = writers["A"](120)
    indexes = [("byte", 6), ("char", 3), ("word", 2)]
    store = make_store([], tmp_path / "edited.db")
    store.configure(index=indexes)
    texts_by_key = {}
    for step in range(30):
        texts_by_key = apply_random_edit(store, texts_by_key, writers, rng, new_name=str(step))
        rebuilt = make_store([Document(text, *key) for key, text in texts_by_key.items()])
        if texts_by_key and rng.random() < 0.6:
            for method in ("ridge", Recipe("keselj", profile_size=200)):
                assert store.attribute(query, method) == rebuilt.attribute(query, method)
    rebuilt.configure(index=indexes)
    assert read_contents(store) == read_contents(rebuilt)
    assert store.check() == []


def test_the_same_text_is_skipped_for_its_author_and_noted_for_another():
    store = make_store([Document("One line.\nAnother.", "A", "first")])
    repeated = store.add("\ufeffOne line.\r\nAnother.\r\n", "A", name="second")
    assert (repeated.documents, len(repeated.skipped)) == (0, 1)
    assert store.add("One\nline. Another.", "A", name="first").documents == 0
    other = store.add("One line.\nAnother.", "B")
    assert other.documents == 1
    assert "'first' by A" in other.notes[0]
    respaced = store.add("One line.   Another.", "A", name="third")
    assert respaced.documents == 1
    assert "white space" in respaced.notes[0]


def test_a_different_text_needs_replace_or_another_name():
    store = make_store([Document("old words", "A", "x")])
    with pytest.raises(NgramdbError, match="replace=True"):
        store.add([Document("fine", "B", "y"), Document("new words", "A", "x")])
    assert store.texts() == [Document("old words", "A", "x")]
    assert store.add("new words", "A", name="x", replace=True).replaced == 1
    assert [row.gram for row in store.top("A")] == ["new", "words"]
    with pytest.raises(NgramdbError, match=r"one name.*name_column=''"):
        store.add([Document("one", "A", "z"), Document("two", "A", "z")], replace=True)


def test_replacing_can_swap_two_texts():
    store = make_store([Document("one", "A", "x"), Document("two", "A", "y")])
    swapped = [Document("two", "A", "x"), Document("one", "A", "y")]
    store.add(swapped, replace=True)
    assert store.texts() == swapped


def test_author_names_are_normalized_and_may_not_differ_only_in_case():
    store = make_store([Document("one", "Brontë")])
    store.add("two", f" {unicodedata.normalize('NFD', 'Brontë')} ")
    assert [(info.author, info.documents) for info in store.authors()] == [("Brontë", 2)]
    with pytest.raises(NgramdbError, match="letter case"):
        store.add("three", "BRONTË")
    with pytest.raises(NgramdbError, match="did you mean 'Brontë'"):
        store.top("Bronte")
    store.rename("Brontë", "BRONTË")
    assert store.authors()[0].author == "BRONTË"


def test_whitespace_does_not_distinguish_authors():
    store = make_store([Document("one", "Ann Lee"), Document("two", "Ann\xa0Lee")])
    store.add("three", "B")
    store.rename("B", "Ann  Lee", join=True)
    assert [(info.author, info.documents) for info in store.authors()] == [("Ann Lee", 3)]


def test_ambiguous_removals_and_renames_are_rejected():
    store = make_store([Document("one", "A", "x"), Document("two", "B", "x")])
    contents_before = read_contents(store)
    for invalid_call, message in [
        (lambda: store.remove("x"), "author="),
        (lambda: store.remove(["x", "missing"], author="A"), "no document"),
        (lambda: store.remove(), "name the documents"),
        (lambda: store.rename("A", "B"), "join=True"),
        (lambda: store.rename("A", "B", join=True), "different text"),
    ]:
        with pytest.raises(NgramdbError, match=message):
            invalid_call()
    assert store.remove([], author="A") == 0
    assert read_contents(store) == contents_before
    assert store.remove("x", author="B") == 1
    assert [info.author for info in store.authors()] == ["A"]


@pytest.mark.parametrize("text", ["", " \n", "\ufeff\u00ad", "half \ud83d"])
def test_invalid_texts_are_rejected(text):
    with pytest.raises(NgramdbError):
        make_store([]).add(text, "A")


def test_merging_equals_adding_all_documents(tmp_path):
    writers = make_writers(3)
    documents = make_documents(writers)
    query = writers["B"]()
    parts = [
        make_store(documents[index::3] + documents[:1], tmp_path / f"{index}.db")
        for index in range(3)
    ]
    expected = make_store(documents)
    for store in [*parts, expected]:
        store.configure(lowercase=True)
    for store in (parts[1], expected):
        store.configure(index=[("char", 2)])
    empty_store = make_store([])
    empty_store.merge(tmp_path / f"{index}.db" for index in range(3))
    parts[0].merge([tmp_path / "1.db", tmp_path / "2.db"])
    for merged in (empty_store, parts[0]):
        assert (read_contents(merged), merged.settings()) == (
            read_contents(expected),
            expected.settings(),
        )
        assert merged.attribute(query) == expected.attribute(query)


def test_merging_rejects_conflicts(tmp_path):
    store = make_store([Document("one", "A", "x")])
    other = make_store([Document("two", "A", "x")], tmp_path / "other.db")
    with pytest.raises(NgramdbError, match="different text"):
        store.merge(tmp_path / "other.db")
    other.configure(mask_digits=True)
    with pytest.raises(NgramdbError, match="settings differ"):
        store.merge(tmp_path / "other.db")
    assert store.texts() == [Document("one", "A", "x")]


def test_whitespace_distinguishes_texts_with_keep_whitespace():
    store = make_store([])
    store.configure(keep_whitespace=True)
    indented = "if a:\n  b\n  c"
    dedented = "if a:\n  b\nc"
    assert store.add([indented, dedented, indented.replace("\n", "\r\n")], "A").documents == 2
    store.add(indented, "B", name="x.py")
    with pytest.raises(NgramdbError, match="different text"):
        store.add(dedented, "B", name="x.py")


def test_joining_authors_reports_the_duplicates_it_drops():
    store = make_store([Document("same", "A", "x"), Document("same", "B", "y")])
    assert store.rename("A", "B", join=True) == ["x: B has it as 'y'"]


def test_replace_detects_a_name_prefixed_with_the_author_directory():
    store = make_store([Document("old", "A", "A/x.txt")])
    with pytest.raises(NgramdbError, match=r"'A/x\.txt'; give that as `name=`"):
        store.add("new", "A", name="x.txt", replace=True)
    assert "nothing was replaced" in store.add("more", "A", replace=True).notes[0]
    added = store.add("new", "A", name="x.txt")
    assert added.documents == 1
    assert "beside 'A/x.txt'" in added.notes[0]
