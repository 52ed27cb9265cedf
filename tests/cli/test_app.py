"""Tests of argument parsing, help texts and start-up imports."""

import os
import subprocess
import sys

import pytest
from helpers import run_cli
from typer.testing import CliRunner

from ngramdb.cli.app import COMMANDS, build_app


def invoke_command(*arguments):
    return CliRunner().invoke(
        build_app(arguments[0]), arguments, catch_exceptions=False, prog_name="ngramdb"
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_a_clean_usage_line_and_an_example(name):
    result = invoke_command(name, "-h")
    assert result.exit_code == 0
    usage = result.stdout.splitlines()[0]
    assert usage.startswith(f"Usage: ngramdb {name} [OPTIONS]")
    assert "[[" not in usage and "...}" not in usage
    assert f"Example: ngramdb {name} " in result.stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_unknown_option_exits_with_status_2(name):
    result = invoke_command(name, "--unknown")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "No such option" in result.stderr


def test_options_declared_in_type_aliases_are_honored():
    help_text = invoke_command("attribute", "--help").stdout
    assert "--sigma" in help_text
    assert "--no-closed" not in help_text


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("atribute", "Did you mean 'attribute'"),
        ("attribute s.db q.txt --limt 1", "--limit"),
        ("attribute s.db", "Missing argument 'PATH'"),
        ("report s.db", "Missing option '--output'"),
        ("top s.db A -n x", "Invalid value for '-n'"),
        ("similar s.db --limit 0", "Invalid value for '--limit'"),
    ],
)
def test_usage_error_exits_with_status_2(tmp_path, arguments, expected_message):
    environment = os.environ | {"PYTHONWARNINGS": "error"}
    process = run_cli(*arguments.split(), cwd=tmp_path, env=environment)
    assert (process.returncode, process.stdout) == (2, "")
    assert expected_message in process.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="file names there are not byte strings")
def test_file_name_that_is_not_utf8_reaches_the_command(tmp_path):
    process = run_cli("authors", os.fsdecode(b"caf\xe9.db"), cwd=tmp_path)
    assert process.returncode == 1
    assert "no store" in process.stderr


def test_start_up_defers_unused_imports_and_restores_the_import_mode():
    code = """
import sys
from ngramdb.cli import main
try:
    main()
except SystemExit:
    print(sys.get_lazy_imports(), sys.get_lazy_imports_filter(), *sys.modules, file=sys.stderr)
"""
    command = [sys.executable, "-c", code, "attribute", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    mode, import_filter, *modules = process.stderr.split()
    assert (mode, import_filter) == ("normal", "None")
    assert "ngramdb.cli.attribute" in modules
    unused_modules = {"subprocess", "difflib", "secrets", "ngramdb.cli.evaluate", "ngramdb.report"}
    assert not unused_modules & set(modules)
