"""Directory layouts, manifests, argument validation and `Corpus.input_paths`."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ngramdb.document import Document
from ngramdb.errors import NgramdbError
from ngramdb.readers import (
    ReadOptions,
    read_claims,
    read_known,
    read_labelled,
    read_questioned,
    read_word_list,
)

SKIP_UNREADABLE = ReadOptions(skip_unreadable=True)


def get_authors_and_names(corpus):
    return [(document.author, document.name) for document in corpus.documents]


def test_author_directories_are_detected(write_file):
    write_file("c/Bo/b.TXT", "Second.")
    write_file("c/Ann/a.py", "x = 1\r\n")
    write_file("c/Ann/blank", " \n")
    write_file("c/README.md")
    write_file("c/manifest.csv", "author,path\nAnn,Ann/a.py\n")
    for ignored_name in ("Ann/.DS_Store", "Ann/~$a.docx", "Bo/Thumbs.db", "__MACOSX/x", "s.db-wal"):
        write_file(f"c/{ignored_name}", b"\0\1")
    corpus = read_known([Path("c")])
    assert corpus.documents == [
        Document(text="x = 1\r\n", author="Ann", name="Ann/a.py", source="c/Ann/a.py"),
        Document(text="Second.", author="Bo", name="Bo/b.TXT", source="c/Bo/b.TXT"),
    ]
    assert corpus.layout == "a folder for each author"
    assert (corpus.empty, corpus.unreadable) == (["c/Ann/blank"], [])
    assert [note.split(":")[0] for note in corpus.notes] == ["c/README.md", "c/manifest.csv"]


def test_readme_in_author_directory_is_skipped(write_file):
    for name in ("Marx/Manifest.txt", "Marx/README.md", "Marx/LICENSE"):
        write_file(f"c/{name}")
    corpus = read_known(["c"])
    assert (get_authors_and_names(corpus), len(corpus.notes)) == (
        [("Marx", "Marx/Manifest.txt")],
        2,
    )


def test_author_applies_to_files_directories_and_stdin(write_file, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"Piped.")))
    write_file("c/deep/er/b.txt")
    corpus = read_known([write_file("x/a.txt"), "c/", "-"], "Ann")
    assert get_authors_and_names(corpus) == [
        ("Ann", "a.txt"),
        ("Ann", "deep/er/b.txt"),
        ("Ann", None),
    ]
    assert [document.source for document in corpus.documents] == ["x/a.txt", "c/deep/er/b.txt", "-"]


@pytest.mark.parametrize(
    ("names", "expected_option"),
    [
        (["a.txt"], "`author="),
        (["Ann_One.txt", "Bo_Two.txt"], "layout='stylo'"),
        (["ann_-_one.txt"], "layout='faststylometry'"),
        (["primary_set/Ann_One.txt"], "layout='stylo'"),
        (["texts/Ann_One.txt"], "layout='stylo'"),
        (["novels/Ann_One.txt", "novels/Bo_Two.txt"], "layout='stylo'"),
        (["Ann/novels/a.txt"], "layout='folders'"),
        (["Ann/a.txt", "stray.txt"], "layout='folders'"),
        (["Ann/a.txt", "unknown/b.txt"], "layout='pan'"),
    ],
)
def test_ambiguous_layout_raises_and_suggests_option(write_file, names, expected_option):
    for name in names:
        write_file(f"c/{name}")
    with pytest.raises(NgramdbError, match=expected_option):
        read_known(["c"])


@pytest.mark.parametrize(
    ("layout", "name", "author"),
    [
        ("stylo", "Ann_One_1900.txt", "Ann"),
        ("faststylometry", "ann_lee_-_one.txt", "ann_lee"),
        ("folders", "Ann/novels/one.txt", "Ann"),
    ],
)
def test_explicit_layout_assigns_authors(write_file, layout, name, author):
    write_file(f"c/{name}")
    write_file("c/README")
    corpus = read_known(["c"], options=ReadOptions(layout=layout))
    assert (get_authors_and_names(corpus), corpus.unreadable) == ([(author, name)], [])


@pytest.mark.parametrize("names", [["1811_One", "1813_Two"], ["letter_1", "letter_2"]])
def test_underscores_in_single_author_directory_are_not_prefixes(write_file, names):
    for name in names:
        write_file(f"c/Ann/{name}.txt")
    assert [document.author for document in read_known(["c"]).documents] == ["Ann", "Ann"]


def test_file_name_without_author_is_unreadable(write_file):
    corpus = read_known(
        [write_file("untitled.txt")], options=ReadOptions(layout="stylo", skip_unreadable=True)
    )
    assert corpus.unreadable == ["untitled.txt: no author before '_' in its name"]


def test_pan_problem_splits_into_known_and_unknown_texts(write_file):
    for name in ("candidate00001/k.txt", "unknown/u1.txt", "unknown/u2.txt", "problem-info.json"):
        write_file(f"p/{name}")
    ground_truth = [
        {"unknown-text": "u1.txt", "true-author": "candidate00001"},
        {"unknown-text": "u2.txt", "true-author": "<UNK>"},
    ]
    with pytest.raises(NgramdbError, match="ground-truth"):
        read_labelled(["p"])
    write_file("p/ground-truth.json", json.dumps({"ground_truth": ground_truth}))
    assert get_authors_and_names(read_known(["p"])) == [("candidate00001", "candidate00001/k.txt")]
    assert get_authors_and_names(read_questioned(["p"])) == [
        (None, f"unknown/u{number}.txt") for number in (1, 2)
    ]
    assert [document.author for document in read_labelled(["p"]).documents] == [
        "candidate00001",
        "<UNK>",
    ]


def test_jgaap_manifest_splits_into_known_and_questioned_texts(write_file):
    write_file("c/texts/a.txt")
    write_file("c/texts/q.txt")
    manifest = write_file("c/load.csv", "Ann,texts\\a.txt,One\n,texts/q.txt,Two\n")
    for corpus in (read_known([manifest]), read_known(["c"], options=ReadOptions(layout="jgaap"))):
        assert (get_authors_and_names(corpus), corpus.layout) == (
            [("Ann", "texts/a.txt")],
            "a JGAAP manifest",
        )
    assert get_authors_and_names(read_questioned([manifest])) == [(None, "texts/q.txt")]
    assert len(read_questioned(["c"]).documents) == 2


def test_claim_paths_resolve_against_table_then_working_directory(write_file):
    write_file("c/a.txt", "Beside.")
    write_file("a.txt", "Shadowed.")
    write_file("b.txt", "Here.")
    corpus = read_claims(
        write_file("c/claims.csv", "author,path\nAnn,a.txt\nBo,b.txt\nBo,gone.txt\n"),
        SKIP_UNREADABLE,
    )
    assert [(document.author, document.text, document.source) for document in corpus.documents] == [
        ("Ann", "Beside.", "c/a.txt"),
        ("Bo", "Here.", "b.txt"),
    ]
    assert corpus.unreadable == ["c/claims.csv:4: no file 'gone.txt'"]


def test_word_list_is_split_on_whitespace(write_file):
    assert read_word_list(write_file("w.txt", "\ufeffthe of\r\nκαί\n")) == ["the", "of", "καί"]


@pytest.mark.parametrize(
    ("path", "options", "expected_message"),
    [
        ("gone", ReadOptions(), "gone: no such file"),
        ("a.txt", ReadOptions(layout="stilo"), "did you mean 'stylo'"),
        ("a.txt", ReadOptions(encoding="klingon"), "`encoding=`"),
        ("a.txt", ReadOptions(encoding="base64"), "`encoding=`"),
    ],
)
def test_invalid_arguments_raise(write_file, path, options, expected_message):
    write_file("a.txt")
    with pytest.raises(NgramdbError, match=expected_message):
        read_questioned([path], options)


@pytest.mark.skipif(sys.platform != "linux", reason="needs pipes, links and arbitrary file names")
def test_special_files_links_and_undecodable_names_are_handled(write_file):
    write_file(os.fsdecode(b"c/caf\xe9.txt"))
    write_file("outside/b.txt")
    os.mkfifo("c/pipe")
    for link, target in {"loop": ".", "up": "..", "self": "self", "out": "../outside"}.items():
        Path("c", link).symlink_to(target)
    corpus = read_questioned(["c"], SKIP_UNREADABLE)
    assert [document.name for document in corpus.documents] == ["caf\\xe9.txt", "out/b.txt"]
    assert corpus.unreadable == ["c/self: a broken symbolic link"]
    assert [note.split(":")[0] for note in corpus.notes] == ["c/loop", "c/pipe", "c/up"]


def test_plain_utf8_imports_no_parser(write_file):
    script = (
        "import sys; from ngramdb.readers import read_questioned;"
        f"assert read_questioned([{write_file('a.txt', 'Ћао')!r}]).documents;"
        "assert not {'chardet', 'lxml', 'pypdf', 'docx', 'openpyxl'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_pan_verification_problem_splits_into_known_and_unknown_texts(write_file):
    for name in ("EN1/known01.txt", "EN1/unknown.txt", "EN2/known01.txt", "truth.txt"):
        write_file(f"p/{name}")
    assert get_authors_and_names(read_known(["p/EN1"], "Ann")) == [("Ann", "known01.txt")]
    assert get_authors_and_names(read_known(["p"])) == [
        (f"EN{number}", f"EN{number}/known01.txt") for number in (1, 2)
    ]
    assert get_authors_and_names(read_questioned(["p/EN1"])) == [(None, "unknown.txt")]


def test_foreign_absolute_manifest_paths_are_relocated(write_file):
    write_file("c/Ann/1.txt")
    write_file("c/2.txt")
    rows = "Ann,C:\\old\\Ann\\1.txt,\nBo,/old/Bo/2.txt,\nCy,/old/Cy/2.txt,\nDi,/old/3.txt,\n"
    corpus = read_known([write_file("c/load.csv", rows)], options=SKIP_UNREADABLE)
    assert get_authors_and_names(corpus) == [("Ann", "Ann/1.txt"), ("Bo", "2.txt")]
    assert [line.split(": ")[0] for line in corpus.unreadable] == ["c/load.csv:3", "c/load.csv:4"]


@pytest.mark.parametrize("read_corpus", [read_known, read_questioned, read_labelled])
def test_unreadable_file_raises_unless_skip_unreadable(write_file, read_corpus):
    write_file("c/Ann/a.txt")
    write_file("c/Ann/b.txt", bytes(500))
    with pytest.raises(NgramdbError, match=r"b\.txt: a binary file.*skip_unreadable"):
        read_corpus(["c"])
    assert len(read_corpus(["c"], options=SKIP_UNREADABLE).documents) == 1


def test_input_paths_lists_read_empty_and_unreadable_files(write_file, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"Piped.")))
    paths = [
        write_file("c/a.txt"),
        write_file("c/binary.txt", bytes(500)),
        write_file("c/damaged.zip", b"PK"),
        write_file("c/empty.txt", ""),
        write_file("c/members.zip", {"a.txt": "One", "b.txt": bytes(500)}),
        write_file("c/rows.csv", "name,text\na,One\nb,Two,Three\n"),
        write_file("manifest.csv", "path\nlisted.txt\nmissing.txt\n"),
        write_file("listed.txt"),
    ]
    corpus = read_questioned(["c", "./c/a.txt", "manifest.csv", "-"], SKIP_UNREADABLE)
    assert sorted(corpus.input_paths) == sorted(map(Path, paths))


def test_input_paths_lists_files_that_are_rejected_by_name(write_file):
    paths = [write_file("c/untitled.txt"), write_file("c.zip", {"untitled.txt": "One"})]
    corpus = read_known(["c", "c.zip"], options=ReadOptions(layout="stylo", skip_unreadable=True))
    assert len(corpus.unreadable) == 2
    assert corpus.input_paths == [Path(path) for path in paths]


@pytest.mark.skipif(sys.platform != "linux", reason="needs arbitrary file names")
@pytest.mark.parametrize("name", ["draft: one.html", "caf\udce9.txt"])
def test_input_paths_preserves_unusual_file_names(write_file, name):
    path = write_file(f"c/{name}", bytes(500))
    assert read_questioned(["c"], SKIP_UNREADABLE).input_paths == [Path(path)]
