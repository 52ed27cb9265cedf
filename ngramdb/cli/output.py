"""Tables, CSV, JSON and messages. Control characters and spreadsheet formulas are escaped."""

import json
import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any
lazy import csv

from ngramdb.errors import OptionError

# DEL, the C1 controls, line separators and bidirectional controls. JSON escapes only C0 controls.
_UNPRINTABLE = "\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
_UNSAFE_IN_TEXT = re.compile(f"[\x00-\x1f{_UNPRINTABLE}]")
_UNSAFE_IN_JSON = re.compile(f"[{_UNPRINTABLE}]")
_KEYWORD_ARGUMENT = re.compile(r"`([a-z_]+)=([^`]*)`")
_FORMULA_PREFIXES = ("=", "+", "-", "@")
_ZERO_WIDTH_CATEGORIES = ("Mn", "Me", "Cf")


@dataclass(frozen=True)
class OutputFormat:
    """The format in which a command prints its results: JSON, CSV or, by default, a table."""

    json: bool = False
    csv: bool = False

    def __post_init__(self) -> None:
        if self.json and self.csv:
            raise OptionError("choose --json or --csv, not both")

    @property
    def is_table(self) -> bool:
        return not (self.json or self.csv)

    def print_results(self, results: Iterable[Any], columns: Sequence[str]) -> None:
        """Print dataclasses or dictionaries: every field as JSON, otherwise only `columns`."""
        if self.json:
            print_json(results)
            return
        records = map(_get_fields, results)
        rows = ([record[column] for column in columns] for record in records)
        if self.csv:
            print_csv(columns, rows)
        else:
            print_table(columns, list(rows))


def print_line(line: str) -> None:
    """Print `line` to standard output, with control characters escaped."""
    print(escape_controls(line))


def print_message(message: str) -> None:
    """Print `message` to standard error, with each Python argument written as an option."""
    print(escape_controls(_KEYWORD_ARGUMENT.sub(_format_option, message)), file=sys.stderr)


def print_messages(label: str, messages: Iterable[object]) -> None:
    """Print each of `messages` to standard error, prefixed with `label`."""
    for message in messages:
        print_message(f"{label}: {message}")


def print_json(results: Iterable[Any]) -> None:
    """Stream `results` as one JSON array, with one element on each line."""
    print("[", end="")
    separator = ""
    for result in results:
        print(separator, to_json(result), sep="", end="")
        separator = ",\n "
    print("]")


def print_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Stream `header` and `rows` as CSV."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows(map(format_csv_cell, row) for row in chain([header], rows))


def print_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Print `header` and `rows` in aligned columns."""
    columns = [
        _format_column(title, [row[index] for row in rows]) for index, title in enumerate(header)
    ]
    print("\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True)))


def escape_controls(text: str) -> str:
    """Return `text` with backslash escapes for the characters that could control a terminal."""
    return _UNSAFE_IN_TEXT.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def to_json(value: Any) -> str:
    """Return `value` as one line of JSON, with control characters escaped."""
    text = json.dumps(value, default=vars, ensure_ascii=False, allow_nan=False)
    if text.isascii() and "\x7f" not in text:
        return text
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def format_csv_cell(value: Any) -> Any:
    """Return `value` for a CSV writer. A leading apostrophe makes a formula plain text."""
    if isinstance(value, dict):
        return to_json(value)
    if not isinstance(value, str):
        return value
    text = escape_controls(value)
    return f"'{text}" if value.lstrip().startswith(_FORMULA_PREFIXES) else text


def _format_option(match: re.Match[str]) -> str:
    """Return the option that corresponds to a `match` of `_KEYWORD_ARGUMENT`."""
    name, value = match.groups()
    option = "-n" if name == "n" else f"--{name.replace('_', '-')}"
    if value in ("", "True"):
        return option
    unquoted = value.strip("'")
    return f"{option} {unquoted or value}"


def _get_fields(result: Any) -> Mapping[str, Any]:
    return result if isinstance(result, dict) else vars(result)


def _format_column(title: str, values: Sequence[Any]) -> list[str]:
    """Return equally wide cells. Numbers align right, with more decimals if all are small."""
    max_magnitude = max((abs(value) for value in values if isinstance(value, float)), default=0)
    decimals = 5 if 0 < max_magnitude < 0.1 else 3
    cells = [_format_table_cell(value, decimals) for value in [title, *values]]
    widths = [_compute_display_width(cell) for cell in cells]
    column_width = max(widths)
    is_numeric = any(isinstance(value, int | float) for value in values)
    paddings = (" " * (column_width - width) for width in widths)
    return [
        padding + cell if is_numeric else cell + padding
        for cell, padding in zip(cells, paddings, strict=True)
    ]


def _format_table_cell(value: Any, decimals: int) -> str:
    if isinstance(value, float):
        return f"{value:z.{decimals}f}"
    if isinstance(value, dict):
        return escape_controls(", ".join(f"{key}={item}" for key, item in value.items()))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else escape_controls(str(value))


def _compute_display_width(text: str) -> int:
    """Return the number of terminal columns that `text` occupies."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
        for character in text
        if unicodedata.category(character) not in _ZERO_WIDTH_CATEGORIES
    )
