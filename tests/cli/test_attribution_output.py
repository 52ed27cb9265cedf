"""What the commands print for a failed check, a lone candidate and a dominated batch."""

import csv
import io
import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import force_attributions, make_documents, make_store, make_writers, run_cli

from ngramdb import ReadOptions, ReasonCode, Recipe
from ngramdb.attribution.batch_summary import BatchSummary
from ngramdb.attribution.checks import has_capped_probabilities, has_failed_check
from ngramdb.cli.attribute import attribute_texts
from ngramdb.cli.output import OutputFormat

FOOTNOTE = "assume that the author is a candidate."


@pytest.fixture
def writers(tmp_path, monkeypatch):
    """Change to a directory with a store, a text by A and a copy of a known text by B."""
    monkeypatch.chdir(tmp_path)
    writers = make_writers(4)
    documents = make_documents(writers, length=900)
    make_store(documents, tmp_path / "s.db").close()
    Path("original.txt").write_text(writers["A"](1200))
    Path("copy.txt").write_text(documents[4].text)
    return writers


def split_table(output):
    """Return the rows of the table that `output` starts with, as dictionaries."""
    header, *rows = (
        re.split(" {2,}", line.strip()) for line in output.split("\n\n")[0].splitlines()
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize(
    ("codes", "expected_failed", "expected_capped"),
    [
        ("match no_match close weak reference", False, False),
        ("no_rivals uncalibrated", True, False),
        ("single_feature mixed copy other_language no_words", True, True),
    ],
)
def test_reason_codes_are_classified(codes, expected_failed, expected_capped):
    for code in map(ReasonCode, codes.split()):
        assert has_failed_check(code) == expected_failed
        assert has_capped_probabilities(code) == expected_capped


def test_single_capped_result_has_no_probability_or_shortlist(writers):
    output = run_cli("attribute", "s.db", "copy.txt").stdout
    assert re.search(r"^candidate +score$", output, re.MULTILINE)
    assert "A check failed (copy)" in output
    assert "Shortlist" not in output


def test_table_marks_capped_probabilities_and_csv_keeps_them(writers):
    arguments = "attribute", "s.db", "original.txt", "copy.txt"
    output = run_cli(*arguments).stdout
    original, copy = split_table(output)
    assert 0 < float(original["probability"]) <= 1
    assert (copy["probability"], copy["shortlist"]) == ("capped", "-")
    assert FOOTNOTE in output
    assert '"capped" means' in output
    assert FOOTNOTE not in run_cli(*arguments, "--closed").stdout
    _, copy = csv.DictReader(io.StringIO(run_cli(*arguments, "--csv").stdout))
    assert float(copy["probability"]) == pytest.approx(0.5)


@pytest.mark.parametrize(
    "command", ["attribute s.db original.txt copy.txt", "rolling s.db copy.txt"]
)
def test_lone_candidate_has_no_probability_column(writers, command):
    process = run_cli(*command.split(), "--candidates", "A")
    assert process.returncode == 0
    assert "probability" not in split_table(process.stdout)[0]


def test_limit_of_one_keeps_the_probability_column(writers):
    output = run_cli("attribute", "s.db", "original.txt", "copy.txt", "--limit", "1").stdout
    assert "probability" in split_table(output)[0]


@pytest.mark.parametrize("command", ["rolling s.db copy.txt", "changes copy.txt --db s.db"])
def test_table_of_spans_names_the_failed_check(writers, command):
    row = split_table(run_cli(*command.split()).stdout)[0]
    assert row["reason_code"] == "copy"
    assert row.get("probability", "capped") == "capped"


def test_explain_headline_names_the_failed_check(writers):
    output = run_cli("explain", "s.db", "copy.txt").stdout
    assert output.startswith("copy.txt: no author can be named (copy)")
    assert "Shortlist" not in output


def test_dominated_batch_is_reported_on_standard_error(writers, monkeypatch, capsys):
    force_attributions(monkeypatch)
    Path("batch").mkdir()
    for index in range(12):
        Path(f"batch/{index}.txt").write_text(writers["A"](900))
    arguments = "s.db", ["batch"], Recipe(), {}, ReadOptions(), OutputFormat(json=True)
    attribute_texts(*arguments)
    output, messages = capsys.readouterr()
    assert len(json.loads(output)) == 12
    assert "12 of the 12 texts are attributed to A" in messages
    assert "--together" in messages

    attribute_texts(*arguments, together=True)
    assert "attributed to" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("counts", "expected_warning"),
    [
        ({"A": 10}, True),
        ({"A": 9}, False),
        ({"A": 30, "B": 10, None: 60}, True),
        ({"A": 30, "B": 11}, False),
        ({"A": 20, None: 80}, False),
        ({None: 50}, False),
    ],
)
def test_dominance_requires_a_count_a_share_and_a_lead(counts, expected_warning):
    summary = BatchSummary()
    for author, count in counts.items():
        verdict = "attributed" if author else "uncertain"
        for _ in range(count):
            summary.add_result(SimpleNamespace(author=author, verdict=verdict))
    assert bool(summary.describe_dominant_author()) == expected_warning
