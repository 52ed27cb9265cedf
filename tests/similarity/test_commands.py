import csv
import re
import shlex

import pytest
from helpers import (
    ROOT,
    make_documents,
    make_store,
    make_writer,
    make_writers,
    run_cli,
    run_cli_json,
    write_author_directories,
)

from ngramdb import Document


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """Create the files that the docs' examples use, and change to their directory."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "unsigned").mkdir()
    writers = make_writers(8)
    for number, author in enumerate("AAABBBCCC", 1):
        (tmp_path / "unsigned" / f"{number:02}.txt").write_text(writers[author](1000))
    (tmp_path / "unsigned" / "10.txt").write_text(writers["A"](5000) + "\n\n" + writers["B"](5000))
    write_author_directories(tmp_path / "known", make_documents(writers, each=2, length=1000))
    return tmp_path


def test_documented_commands_and_python_example_run(working_directory):
    how_to = (ROOT / "docs" / "how-to" / "unsigned-collection.md").read_text("utf-8")
    reference = (ROOT / "docs" / "discovery.md").read_text("utf-8")
    commands = re.findall(r"^\$ ngramdb (.*)", how_to, re.MULTILINE)
    assert len(commands) >= 5
    for command in commands:
        process = run_cli(*shlex.split(command))
        assert process.returncode == 0, f"{command}: {process.stderr}"
    for name in ("tree.svg", "tree.nwk", "changes.svg"):
        assert (working_directory / name).stat().st_size
    [program] = re.findall(r"```python\n(.*?)```", reference, re.DOTALL)
    exec(program, {})


def test_json_fields_of_each_command(working_directory):
    run_cli("add", "s.db", "known")
    rows = run_cli_json("cluster", "unsigned", "--authors", 3, "--plot", "map.png", "--map")
    assert [(row["text"], row["group"]) for row in rows[2:4]] == [
        ("unsigned/03.txt", 1),
        ("unsigned/04.txt", 2),
    ]
    [row] = run_cli_json("similar", "s.db", "unsigned/04.txt", "--limit", 1)
    assert (row["text"], row["author"], row["document"][:3]) == ("unsigned/04.txt", "B", "B/B")
    assert row["similarity"] > 0
    [row] = run_cli_json(
        "same", "unsigned/01.txt", "unsigned/02.txt", "--db", "s.db", "--where", "author<C"
    )
    assert (row["log10_lr"], row["verdict"]) == (None, "inconclusive")
    first, second = run_cli_json("changes", "unsigned/10.txt")
    assert (first["start"], first["end"], second["group"]) == (0, second["start"], 2)
    assert second["opening"]


def test_csv_matrix_escapes_formulas_and_quotes(working_directory):
    names = ["=1+1", 'a,"b"\n']
    make_store(
        [
            Document(make_writer(name)(), f"@{index}", name.strip())
            for index, name in enumerate(names)
        ],
        "s.db",
    ).close()
    run_cli_json("similar", "s.db", "--matrix", "m.csv")
    with (working_directory / "m.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["text", "'@0: =1+1", '\'@1: a,"b"']
    assert [row[0] for row in rows] == header[1:]
    assert float(rows[0][1]) == 1 > float(rows[0][2]) == float(rows[1][1])


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("cluster", "give some texts"),
        ("cluster unsigned/01.txt", "from 2 to"),
        ("cluster unsigned --authors 11", "--authors must be"),
        ("cluster unsigned --where a=b", "needs --db"),
        ("cluster unsigned --tree unsigned/01.txt", "one of the inputs"),
        ("changes unsigned", "takes one"),
        ("same unsigned/01.txt unsigned/02.txt --db none.db", "none.db"),
    ],
)
def test_invalid_arguments_report_the_cause(working_directory, arguments, expected_message):
    process = run_cli(*arguments.split())
    assert process.returncode == 1
    assert expected_message in process.stderr
