"""End-to-end tests of the commands: results, error messages and exit codes."""

import csv
import io
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from helpers import (
    build_command,
    make_documents,
    make_store,
    make_writers,
    run_cli,
    run_cli_json,
    write_author_directories,
)

from ngramdb import Document, Store, __version__


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """Change to a directory with known texts, their store, and a questioned text by B."""
    monkeypatch.chdir(tmp_path)
    authors = make_writers(3)
    documents = make_documents(authors)
    write_author_directories(tmp_path / "known", documents)
    make_store(documents, tmp_path / "s.db").close()
    (tmp_path / "q.txt").write_text(authors["B"]())
    return tmp_path


def test_add_attribute_edit_and_check_work_end_to_end(working_directory):
    process = run_cli("add", "new.db", "known")
    assert (process.stdout, process.returncode) == ("", 0)
    assert "12 texts by 3 authors" in process.stderr
    assert "a folder for each author" in process.stderr
    assert "12 skipped" in run_cli("add", "new.db", "known").stderr
    assert [(row["author"], row["documents"]) for row in run_cli_json("authors", "new.db")] == [
        (author, 4) for author in "ABC"
    ]
    assert run_cli_json("documents", "new.db", "C")[0]["name"] == "C/C0.txt"
    [result] = run_cli_json("attribute", "new.db", "q.txt")
    assert (result["text"], result["closest"], result["copy_of"]) == ("q.txt", "B", None)
    assert {"verdict", "author", "probability", "reason", "reason_code"} <= result.keys()
    assert result["shortlist"][0] == "B"
    fields = [list(candidate) for candidate in result["candidates"]]
    assert fields == [["author", "score", "probability"]] * 3
    assert "candidate" in run_cli("attribute", "new.db", "q.txt").stdout
    assert run_cli("remove", "new.db", "C0.txt", "--author", "C").returncode == 0
    assert run_cli("rename", "new.db", "C", "Doe, Jane").returncode == 0
    [result] = run_cli_json("attribute", "new.db", "q.txt", "--candidates", "Doe, Jane,A")
    assert {candidate["author"] for candidate in result["candidates"]} == {"Doe, Jane", "A"}
    assert run_cli("check", "new.db").returncode == 0


def test_attribute_accepts_together_closed_and_limit(working_directory):
    Path("tiny.txt").write_text("So.")
    options = "--together", "--closed", "--limit", "1", "--method", "masked"
    [result] = run_cli_json("attribute", "s.db", "q.txt", "tiny.txt", *options)
    assert (result["text"], len(result["candidates"])) == ("q.txt and 1 other text", 1)
    assert result["reason_code"] in ("match", "close")
    assert "Shortlist: B" in run_cli("attribute", "s.db", "q.txt").stdout
    header, *rows = run_cli("attribute", "s.db", "q.txt", "tiny.txt", "--csv").stdout.splitlines()
    assert header.endswith("reason_code,shortlist") and len(rows) == 2
    assert (
        "--closed" in run_cli("attribute", "s.db", "q.txt", "--closed", "--candidates", "A").stderr
    )


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("authors missing.db", "no store"),
        ("attribute missing.db q.txt", "no store"),
        ("configure missing.db", "no store"),
        ("configure missing.db --index char:99", "n must be"),
        ("configure s.db --index char", "--index takes UNIT:N"),
        ("configure s.db --drop-index char:x", "got 'char:x'"),
        ("meta s.db --author A --set genre", "--set takes KEY=VALUE, got 'genre'"),
        ("attribute s.db q.txt -n 5-3", "-n takes whole numbers such as 3,5 or 3-5, got '5-3'"),
        ("add missing.db nowhere --author A", "no such file"),
        ("add missing.db q.txt", "--author"),
        ("add missing.db known --author A --name x", "one text"),
        ("add missing.db empty.txt --author A", "empty"),
        ("add nowhere/new.db known", "cannot be opened"),
        ("add q.txt known", "not an ngramdb store"),
        ("add foreign.db known", "not an ngramdb store"),
        ("add known known", "is a directory"),
        ("merge missing.db foreign.db", "not an ngramdb store"),
        ("authors newer.db", "newer version"),
        ("attribute blank.db q.txt", "is empty"),
        ("top blank.db A", "is empty"),
        ("top s.db a", "did you mean 'A'"),
        ("top s.db A -n 0", "n must be"),
        ("top s.db A --unit line", "no unit"),
        ("top s.db A --json --csv", "not both"),
        ("attribute s.db empty.txt", "empty"),
        ("attribute s.db tiny.txt --method d1", "shorter than n"),
        ("attribute s.db q.txt --candidates A,Z", "no author 'Z'"),
        ("attribute s.db q.txt --method d1 --profile-size 99999999999", "--profile-size must"),
        ("remove s.db A9.txt", "no document"),
    ],
)
def test_invalid_input_prints_one_line_and_changes_no_file(
    arguments, expected_message, working_directory
):
    (working_directory / "empty.txt").write_text("\n")
    (working_directory / "tiny.txt").write_text("abc")
    for name in ("blank.db", "newer.db"):
        Store(name, create=True).close()
    for name, statement in [
        ("newer.db", "PRAGMA user_version = 99"),
        ("foreign.db", "CREATE TABLE t (x)"),
    ]:
        with closing(sqlite3.connect(name)) as connection:
            connection.execute(statement)

    def read_files():
        return {path: path.read_bytes() for path in working_directory.iterdir() if path.is_file()}

    contents_before = read_files()
    process = run_cli(*arguments.split())
    assert (process.returncode, process.stdout, process.stderr.count("\n")) == (1, "", 1), (
        process.stderr
    )
    assert expected_message in process.stderr
    assert read_files() == contents_before


def test_add_lists_every_unreadable_file_and_aborts(working_directory):
    for name in ("one.txt", "two.txt"):
        (working_directory / "known" / "A" / name).write_bytes(bytes(range(256)) * 9)
    (working_directory / "known" / "B" / "blank.txt").touch()
    process = run_cli("add", "new.db", "known")
    assert process.returncode == 1
    assert all(name in process.stderr for name in ("one.txt", "two.txt", "blank.txt"))
    assert (
        "Would add 12" in run_cli("add", "new.db", "known", "--skip-unreadable", "--dry-run").stderr
    )
    assert not (working_directory / "new.db").exists()
    assert "Added 12" in run_cli("add", "new.db", "known", "--skip-unreadable").stderr
    process = run_cli("attribute", "s.db", "known/A", "--csv")
    assert (process.returncode, len(process.stdout.splitlines())) == (1, 5)


def test_export_round_trips(working_directory):
    with Store("s.db") as store:
        store.add("=1+1\r\n\u2028\x85 \0 “ђ”  ", "Ђура", name="odd/name")
        expected = store.texts()
    assert run_cli("documents", "s.db", "--export", "all.jsonl").returncode == 0
    assert run_cli("documents", "s.db", "--export", "all.jsonl").returncode == 1
    assert run_cli("add", "copy.db", "all.jsonl").returncode == 0
    with Store("copy.db") as copy:
        assert copy.texts() == expected


def test_configure_creates_a_store_and_applies_settings(working_directory):
    assert run_cli("configure", "new.db", "--mask-digits", "--index", "char:2,3").returncode == 0
    settings = {row["setting"]: row["value"] for row in run_cli_json("configure", "new.db")}
    assert (settings["index"], settings["mask-digits"]) == ("char:2 char:3 word:1", True)
    run_cli("add", "new.db", "-", "--author", "A", input="ђ 1 ђ 2")
    assert "␣@" in run_cli("top", "new.db", "A", "--unit", "char", "-n", "2").stdout
    assert "\\xd1" in run_cli("top", "new.db", "A", "--unit", "byte").stdout
    assert run_cli_json("top", "new.db", "A") == [{"gram": "ђ", "count": 2, "frequency": 1}]


def test_control_characters_and_formulas_are_escaped(working_directory):
    names = ["=cmd()", "+1", "-1", "@x", "\x1b[31mred\x9b\u202e\x07"]
    make_store([Document(f"\x1b]0;{name}", name, name) for name in names], "odd.db").close()
    for arguments in (
        "authors odd.db",
        "documents odd.db",
        "attribute odd.db q.txt",
        "top odd.db @x --unit char",
    ):
        for format_options in ([], ["--csv"], ["--json"]):
            process = run_cli(*arguments.split(), *format_options)
            assert process.returncode == 0
            assert not set(process.stdout + process.stderr) & set("\x1b\x9b\u202e\x07")
    rows = csv.reader(io.StringIO(run_cli("documents", "odd.db", "--csv").stdout))
    cells = [cell for row in rows for cell in row]
    assert "'=cmd()" in cells
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    assert sorted(row["author"] for row in run_cli_json("authors", "odd.db")) == sorted(names)


def test_broken_pipe_prints_no_error(working_directory):
    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    for limit in (2, 100_000):
        arguments = build_command("top", "s.db", "A", "-n", 3, "--limit", limit)
        assert subprocess.run(arguments, stdout=write_fd, stderr=subprocess.PIPE).stderr == b""
    os.close(write_fd)


def test_version_help_and_completion():
    assert run_cli("--version").stdout == f"ngramdb {__version__}\n"
    assert "\x1b" not in run_cli("--help").stdout
    variables = {
        "_NGRAMDB_COMPLETE": "complete_bash",
        "COMP_WORDS": "ngramdb att",
        "COMP_CWORD": "1",
    }
    assert run_cli(env=os.environ | variables).stdout.split() == ["attribute"]


def test_low_limit_does_not_truncate_the_shortlist(working_directory):
    Path("digits.txt").write_text("12, 34.")
    stdout = run_cli("attribute", "s.db", "digits.txt", "--limit", "1", "--csv").stdout
    assert stdout.count("; ") == 2


def test_rolling_csv_has_extra_columns_after_the_table_columns(working_directory):
    header = run_cli("rolling", "s.db", "q.txt", "--csv").stdout.splitlines()[0]
    assert header.startswith("start,end,closest,verdict,probability,author,copy_of,reason,")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cluster", "s.db", "q.txt"], "takes as --db s.db"),
        (["documents", "s.db", "--export", "no/a.jsonl"], "no/a.jsonl could not be written"),
    ],
)
def test_common_mistake_gets_a_specific_message(working_directory, arguments, message):
    process = run_cli(*arguments)
    assert process.returncode == 1 and message in process.stderr


def test_reason_says_when_the_method_ignores_references(working_directory):
    [result] = run_cli_json("attribute", "s.db", "q.txt", "--method", "delta", "--candidates", "A")
    assert "ignores references" in result["reason"]


@pytest.mark.parametrize("text", [Path("q.txt"), None, float("nan")])
def test_non_text_raises_type_error_that_names_the_reader(working_directory, text):
    with Store("s.db") as store, pytest.raises(TypeError, match="read_questioned"):
        store.attribute(text)


@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 9], ids=["empty", "unreadable"])
def test_report_does_not_overwrite_an_input_with_a_colon_in_its_name(working_directory, content):
    input_path = Path("known/A/Re: draft.html")
    input_path.write_bytes(content)
    process = run_cli("report", "s.db", "known/A", "-o", input_path)
    assert process.returncode == 1
    assert "is one of the inputs" in process.stderr
    assert input_path.read_bytes() == content


@pytest.mark.parametrize(
    ("arguments", "file_name"),
    [
        ("similar s.db known --matrix", "Re: draft.csv"),
        ("cluster known --skip-unreadable --plot", "Re: draft.pdf"),
        ("evaluate s.db known --skip-unreadable --plot", "Re: draft.pdf"),
        ("grid s.db known --skip-unreadable --plot", "Re: draft.pdf"),
        ("rolling s.db known --plot", "Re: draft.pdf"),
        ("changes known --plot", "Re: draft.pdf"),
    ],
)
def test_output_does_not_overwrite_a_file_in_an_input_directory(
    working_directory, arguments, file_name
):
    input_path = Path("known/A", file_name)
    content = bytes(range(256))
    input_path.write_bytes(content)
    process = run_cli(*arguments.split(), input_path)
    assert process.returncode == 1
    assert "is one of the inputs" in process.stderr
    assert input_path.read_bytes() == content
