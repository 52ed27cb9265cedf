"""Reading CSV, TSV, xlsx, JSON and JSON Lines tables."""

import datetime
import json

import openpyxl
import pytest

from ngramdb.document import Document
from ngramdb.errors import NgramdbError
from ngramdb.readers import ReadOptions, read_known, read_questioned

SKIP_UNREADABLE = ReadOptions(skip_unreadable=True)


def get_authors_and_texts(corpus):
    return [(document.author, document.text) for document in corpus.documents]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", 'author,text\nAnn,"One, two"\n7,Three\n'),
        ("t.CSV", "My corpus\r\n\r\nAuthor; TEXT \r\nAnn ;One, two\r\n;\r\n7;Three\r\n"),
        ("t.csv", ',text,author\r0,"One, two",Ann\r1,Three,7'),
        ("t.csv", 'author,text\nAnn,"One, two",\nauthor,text\n7,Three,\n'),
        ("t.csv", 'author,text\nAnn,"One, two"\n\ufeff"author","text"\nAuthor ,TEXT\n7,Three\n'),
        ("t.tsv", "author\ttext\nAnn\tOne, two\n7\tThree\n".encode("utf-16")),
        ("t.json", '{"data": [{"Author":"Ann","text":"One, two"}, {"author":7,"text":"Three"}]}'),
        ("t.jsonl", '{"author":"Ann","text":"One, two"}\n\n{"author":7,"text":"Three"}\n'),
    ],
)
def test_table_formats_and_dialects_yield_same_documents(write_file, name, content):
    corpus = read_known([write_file(name, content)])
    assert (get_authors_and_texts(corpus), corpus.unreadable) == (
        [("Ann", "One, two"), ("7", "Three")],
        [],
    )


def test_workbook_skips_title_rows_and_unrelated_sheets(write_file):
    workbook = openpyxl.Workbook()
    for row in (["My corpus"], [], ["Author", "Text", "Name"], ["Ann", "One_x000D_\ntwo", 1]):
        workbook.active.append(row)
    workbook.create_sheet("About").append(["Collected in spring"])
    workbook.save("t.xlsx")
    corpus = read_known(["t.xlsx"])
    assert corpus.documents == [
        Document(text="One\r\ntwo", author="Ann", name="1", source="t.xlsx:4")
    ]
    assert corpus.notes == ["t.xlsx: sheet 'About' was skipped: it lacks the columns"]


def test_json_export_round_trips_exactly(write_file):
    text = "\ufeff  a\u2028b\x85c\r\nd\0 😀\x1c "
    rows = [{"author": "Zoë", "name": f" {number}", "text": text, "path": "x"} for number in (1, 2)]
    write_file("t.jsonl", "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    write_file("t.json", json.dumps(rows, indent=2))
    for name in ("t.jsonl", "t.json"):
        expected = [
            Document(
                text=text,
                author="Zoë",
                name=f" {number}",
                source=f"{name}:{number}",
                meta={"path": "x"},
            )
            for number in (1, 2)
        ]
        assert read_known([name]).documents == expected


def test_lone_surrogate_is_replaced_and_noted(write_file):
    corpus = read_questioned([write_file("t.jsonl", '{"text": "cut \\ud83d"}')])
    assert (get_authors_and_texts(corpus), len(corpus.notes)) == ([(None, "cut \ufffd")], 1)


def test_megabyte_cell_with_line_breaks_is_read(write_file):
    text = "one line\r\n" * 110_000
    assert get_authors_and_texts(read_questioned([write_file("t.csv", f'text\n"{text}"\n')])) == [
        (None, text)
    ]


def test_unbalanced_tsv_quotes_do_not_merge_rows(write_file):
    corpus = read_known([write_file("t.tsv", 'author\ttext\nAnn\t"One\nBo\tTwo\n\nCy\tThree"\n')])
    assert get_authors_and_texts(corpus) == [("Ann", '"One'), ("Bo", "Two"), ("Cy", 'Three"')]
    assert corpus.notes == ["t.tsv: read as one row a line, though line 2 opens a quotation"]


@pytest.mark.parametrize("text", ["One\ntwo", "One\n\ttwo\n\tthree"])
@pytest.mark.parametrize(
    "template", ['author\ttext\nAnn\t"{}"\n', 'author\ttext\tx\nAnn\t"{}"\t1\n']
)
def test_quoted_tsv_cell_may_contain_line_breaks(write_file, template, text):
    assert get_authors_and_texts(read_known([write_file("t.tsv", template.format(text))])) == [
        ("Ann", text)
    ]


def test_unquoted_tsv_keeps_quotation_marks(write_file):
    corpus = read_known([write_file("t.tsv", 'author\ttext\nAnn\t"Go," she said\n')])
    assert get_authors_and_texts(corpus) == [("Ann", '"Go," she said')]


@pytest.mark.parametrize(
    ("content", "expected_prefix"),
    [
        ("author,text\nAnn,Fine\nBo,One, two\n", "t.csv:3: 3 cells under a header of 2"),
        ("author,text,x\nAnn,Fine,\nBo,One, two,\n", "t.csv:3: 4 cells under a header of 3"),
        ("author,text\nAnn,One\ntwo\n", "t.csv:3: 1 cell under a header of 2"),
        ('author,text\nAnn,"One\nBo,Two\n', "t.csv: an unmatched quotation mark"),
        ("author,text\nAnn,One\ntext,author\nTwo,Bo\n", "t.csv: row 3 repeats the header"),
        ("author,text\n,Orphan\n", "t.csv:2: no author"),
        ("author,text,Text\nAnn,One,Two\n", "t.csv: two columns are called 'text'"),
    ],
)
def test_malformed_rows_are_reported(write_file, content, expected_prefix):
    [message] = read_known([write_file("t.csv", content)], options=SKIP_UNREADABLE).unreadable
    assert message.startswith(expected_prefix)


def test_column_options_select_custom_columns(write_file):
    write_file("t.csv", "Name,Body,Id\nAnn,One,a1\n")
    with pytest.raises(NgramdbError, match=r"name, body, id.*`text_column=`"):
        read_known(["t.csv"])
    with pytest.raises(NgramdbError, match="`author_column=`"):
        read_known(["t.csv"], options=ReadOptions(text_column="body"))
    options = ReadOptions(author_column="Name", text_column="body", name_column="ID")
    assert read_known(["t.csv"], options=options).documents == [
        Document(text="One", author="Ann", name="a1", source="t.csv:2")
    ]


def test_author_argument_must_agree_with_author_column(write_file):
    assert get_authors_and_texts(read_known([write_file("t.csv", "text\nOne\n")], "Ann")) == [
        ("Ann", "One")
    ]
    with pytest.raises(NgramdbError, match="without `author=`"):
        read_known([write_file("t.csv", "author,text\nBo,One\n")], "Ann")


def test_table_in_author_directory_takes_that_author(write_file):
    write_file("c/Ann/posts.csv", "text\nOne\n")
    write_file("c/Ann/sizes.csv", "width,height\n1,2\n")
    corpus = read_known(["c"], options=SKIP_UNREADABLE)
    assert get_authors_and_texts(corpus) == [("Ann", "One")]
    assert [line.split(" (")[0] for line in corpus.unreadable] == [
        "c/Ann/sizes.csv: no column 'text'"
    ]


def test_table_without_text_column_does_not_abort_other_paths(write_file):
    corpus = read_questioned(
        [write_file("meta.json", '{"year": 1}'), write_file("a.txt", "One")], SKIP_UNREADABLE
    )
    assert get_authors_and_texts(corpus) == [(None, "One")]
    assert corpus.unreadable == ["meta.json: no column 'text' (it has: year); use `text_column=`"]


@pytest.mark.parametrize("header", ["name,x", "name,name"])
def test_empty_name_column_option_disables_names(write_file, header):
    write_file("t.csv", f"author,text,{header}\nAnn,One,a,b\n")
    corpus = read_known(["t.csv"], options=ReadOptions(name_column=""))
    assert [(document.text, document.name, document.source) for document in corpus.documents] == [
        ("One", None, "t.csv:2")
    ]


def test_author_whitespace_is_normalized(write_file):
    corpus = read_known([write_file("t.csv", "author,text\nAnn\xa0Lee,One\nAnn  Lee,Two\n")])
    assert get_authors_and_texts(corpus) == [("Ann Lee", "One"), ("Ann Lee", "Two")]


def test_remaining_columns_become_metadata(write_file):
    write_file("a.txt")
    write_file("t.csv", ",author,text,Genre ,year\n0,Ann,One, letter ,\n")
    write_file("m.csv", "author,path,work\nAnn,a.txt,Emma\n")
    row = {"author": "Ann", "text": "One", "year": 1811, "tags": [], "meta": {"Text": "x"}}
    write_file("t.jsonl", json.dumps(row))
    workbook = openpyxl.Workbook()
    workbook.active.append(["author", "text", "date"])
    workbook.active.append(["Ann", "One", datetime.date(2001, 4, 3)])
    workbook.save("t.xlsx")
    assert [
        document.meta for document in read_known(["t.csv", "m.csv", "t.jsonl", "t.xlsx"]).documents
    ] == [
        {"genre": "letter"},
        {"work": "Emma"},
        {"year": 1811, "Text": "x"},
        {"date": "2001-04-03"},
    ]


def test_questioned_rows_are_labelled_by_name(write_file):
    corpus = read_questioned([write_file("t.csv", "name,text\na,One\nb,Two\nb,Three\n,Four\n")])
    assert [document.source for document in corpus.documents] == [
        "a",
        "t.csv:3 (b)",
        "t.csv:4 (b)",
        "t.csv:5",
    ]


def test_spreadsheet_error_values_are_rejected(write_file):
    workbook = openpyxl.Workbook()
    for row in (["author", "text", "year"], ["Ann", "#N/A", 1], ["Ann", "One", "#REF!"]):
        workbook.active.append(row)
    workbook.save("t.xlsx")
    corpus = read_known(["t.xlsx"], options=SKIP_UNREADABLE)
    assert corpus.documents == [Document(text="One", author="Ann", name=None, source="t.xlsx:3")]
    assert corpus.unreadable == ["t.xlsx:2: 'text' holds the spreadsheet error #N/A"]
