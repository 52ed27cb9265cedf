"""Parse CSV, TSV, xlsx, JSON and JSON Lines files into rows with named cells."""

import math
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from io import BytesIO, StringIO
from itertools import islice
from typing import NamedTuple
lazy import csv
lazy import json

lazy from openpyxl import load_workbook
lazy from openpyxl.utils.escape import unescape

from ngramdb import limits
from ngramdb.readers.corpus import Meta, UnreadableError, replace_surrogates
from ngramdb.readers.files import JSON_SUFFIXES, TABLE_SUFFIXES
from ngramdb.readers.source import Source, normalize_newlines, wrap_parser_errors
lazy from ngramdb.readers.archives import Archive

type Grid = Sequence[Sequence[object]]
type NumberedCells = tuple[int, Sequence[object]]

_MAX_ROWS_ABOVE_HEADER = 30
_SPREADSHEET_ERRORS = {
    *("#N/A", "#VALUE!", "#REF!", "#NAME?"),
    *("#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"),
}
_SQLITE_INTEGER_LIMIT = 2**63  # SQLite stores larger integers inexactly.


class Row(NamedTuple):
    """One row of a table. `error` is the reason why it is invalid, if it is."""

    location: str  # the row number, as a spreadsheet or an editor shows it
    cells: dict[str, object]  # by normalized column name
    error: str | None = None


class Table(NamedTuple):
    """The normalized column names and the data rows of a table."""

    columns: list[str]
    rows: list[Row]


def normalize_label(label: object) -> str:
    """Return a column or author name in case-folded form, with whitespace collapsed."""
    return "" if label is None else " ".join(str(label).split()).casefold()


def extract_metadata(row: Row, reserved_columns: Collection[str]) -> Meta:
    """Return the cells of `row` outside `reserved_columns`. An export's "meta" is flattened."""
    meta: Meta = {}
    for column, cell in row.cells.items():
        if column in reserved_columns or not column:
            continue
        if column == "meta" and isinstance(cell, dict):
            entries = cell
        else:
            entries = {column: cell.strip() if isinstance(cell, str) else cell}
        for key, entry in entries.items():
            if (value := _to_metadata_value(entry)) != "":
                meta[replace_surrogates(key)] = value
    return meta


def _to_metadata_value(cell: object) -> str | int | float:
    """Return `cell` as a string or a number, or "" if it is not a valid scalar."""
    match cell:
        case str():
            return "" if cell in _SPREADSHEET_ERRORS else replace_surrogates(cell)
        case None | list() | dict():
            return ""
        case bool():
            return str(cell).lower()
        case int():
            return cell if abs(cell) < _SQLITE_INTEGER_LIMIT else str(cell)
        case float():
            return cell if math.isfinite(cell) else ""
        case _:  # a date or a time from a workbook
            return str(cell).removesuffix(" 00:00:00").replace(" ", "T")


def read_table(source: Source, expected_columns: Collection[str]) -> Table:
    """Parse `source` as a table whose header is the row with the most `expected_columns`.

    If no row has any, there is no header, and the cells are keyed "1", "2" and so on.
    """
    add_note = source.notes.append
    if source.suffix == ".xlsx" and source.data:
        with wrap_parser_errors("xlsx"):
            return _parse_workbook(source.data, expected_columns, add_note)
    text = source.decode_text()
    if source.suffix in JSON_SUFFIXES or (
        source.suffix not in TABLE_SUFFIXES and text.lstrip().startswith(("{", "["))
    ):
        with wrap_parser_errors("JSON"):
            return _parse_json_table(text)
    with wrap_parser_errors("CSV"):
        grid = _parse_delimited(text, source.suffix, expected_columns, add_note)
        return _build_table(grid, expected_columns, is_delimited=True)


def _parse_delimited(
    text: str, suffix: str, expected_columns: Collection[str], add_note: Callable[[str], None]
) -> Grid:
    """Split CSV or TSV `text` into rows of cells."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_FILE_BYTES))
    # Concatenated files keep the byte-order mark of each part.
    lines = [line.removeprefix("\ufeff") for line in StringIO(text, newline="")]
    delimiter = _detect_delimiter(lines, suffix, expected_columns)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    grid = []
    start = 0
    try:
        for cells in reader:
            if delimiter == "\t" and _is_merged_row(lines[start : reader.line_num], len(cells)):
                add_note(f"read as one row a line, though line {start + 1} opens a quotation")
                break
            grid.append(cells)
            start = reader.line_num
        else:
            return grid
    except csv.Error as error:
        if delimiter != "\t":
            raise UnreadableError(
                f"an unmatched quotation mark on or before line {reader.line_num}"
            ) from error
    # Standard TSV has no quoting, so a text may begin with a quotation mark.
    return list(csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def _detect_delimiter(lines: list[str], suffix: str, expected_columns: Collection[str]) -> str:
    """Return the delimiter that yields the most `expected_columns`, or else splits most rows."""

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        sample = list(islice(reader, _MAX_ROWS_ABOVE_HEADER + 1))
        match_count = max((_count_matches(cells, expected_columns) for cells in sample), default=0)
        split_row_count = 0 if match_count else sum(len(cells) > 1 for cells in sample)
        return match_count, split_row_count

    return max("\t,;|" if suffix == ".tsv" else ",;\t|", key=score_delimiter)


def _is_merged_row(lines: list[str], cell_count: int) -> bool:
    """Return whether `lines`, which quoting merged into one TSV row, are each a complete row."""
    return len(lines) > 1 and all(
        "\t" in line.strip() and line.count("\t") >= cell_count - 1
        for line in lines
        if line.strip()
    )


def _count_matches(cells: Iterable[object], expected_columns: Collection[str]) -> int:
    return len({normalize_label(cell) for cell in cells}.intersection(expected_columns))


def _is_blank(cells: Iterable[object]) -> bool:
    return all(cell is None or not str(cell).strip() for cell in cells)


def _build_table(grid: Grid, expected_columns: Collection[str], *, is_delimited: bool) -> Table:
    """Find the header of `grid`, and return the non-blank rows below it."""
    numbered_rows = [
        (number, cells) for number, cells in enumerate(grid, start=1) if not _is_blank(cells)
    ]
    match_counts = [
        _count_matches(cells, expected_columns)
        for _, cells in numbered_rows[: _MAX_ROWS_ABOVE_HEADER + 1]
    ]
    if not any(match_counts):
        return _build_headerless_table(numbered_rows)

    header_index = match_counts.index(max(match_counts))
    _, header = numbered_rows[header_index]
    columns = [normalize_label(cell) for cell in header]
    body = [
        (number, cells)
        for number, cells in numbered_rows[header_index + 1 :]
        if not _is_repeated_header(number, cells, columns)
    ]
    for column in expected_columns:
        if columns.count(column) > 1:
            raise UnreadableError(f"two columns are called '{column}'; rename one")
    rows = _build_rows(body, columns, expected_columns, is_delimited=is_delimited)
    return Table(columns=columns, rows=rows)


def _build_headerless_table(numbered_rows: list[NumberedCells]) -> Table:
    """Return a table with cells keyed by position. `columns` is the first row, for messages."""
    rows = [
        Row(
            location=str(number),
            cells={str(position): cell for position, cell in enumerate(cells, start=1)},
        )
        for number, cells in numbered_rows
    ]
    first_row = numbered_rows[0][1] if numbered_rows else []
    return Table(columns=[normalize_label(cell) for cell in first_row], rows=rows)


def _is_repeated_header(row_number: int, cells: Sequence[object], columns: list[str]) -> bool:
    """Return whether `cells` repeat the header `columns`, as in concatenated tables."""
    if not all(normalize_label(cell) in columns for cell in cells if cell):
        return False
    row_labels = list(filter(None, map(normalize_label, cells)))
    header_labels = list(filter(None, columns))
    if row_labels != header_labels and sorted(row_labels) == sorted(header_labels):
        raise UnreadableError(
            f"row {row_number} repeats the header in another order; split the table there"
        )
    return row_labels == header_labels


def _build_rows(
    body: list[NumberedCells],
    columns: list[str],
    expected_columns: Collection[str],
    *,
    is_delimited: bool,
) -> list[Row]:
    """Key the cells of `body` by `columns`. If `is_delimited`, also validate each row's width."""
    header_width = max(index for index, column in enumerate(columns) if column) + 1
    min_width = max(index for index, column in enumerate(columns) if column in expected_columns) + 1
    # Some programs end every row with a delimiter, except the header.
    max_width = max(len(columns), min((len(cells) for _, cells in body), default=0))

    def find_error(cells: Sequence[object]) -> str | None:
        for column, cell in zip(columns, cells, strict=False):
            if column in expected_columns and cell in _SPREADSHEET_ERRORS:
                return f"'{column}' holds the spreadsheet error {cell}"
        if is_delimited and not (
            min_width <= len(cells) <= max_width and _is_blank(cells[header_width:])
        ):
            return (
                f"{len(cells)} cell{'s' if len(cells) > 1 else ''} under a header of"
                f" {header_width}; a text with a delimiter or a line break needs quotation marks"
            )
        return None

    return [
        Row(
            location=str(number),
            cells=dict(zip(columns, cells, strict=False)),
            error=find_error(cells),
        )
        for number, cells in body
    ]


def _parse_workbook(
    data: bytes, expected_columns: Collection[str], add_note: Callable[[str], None]
) -> Table:
    """Concatenate the sheets that have all the `expected_columns` of the best-matching sheet."""
    sheets = _read_sheets(data, expected_columns)
    best_sheet = max(
        sheets.values(), key=lambda table: _count_matches(table.columns, expected_columns)
    )
    required_columns = set(best_sheet.columns).intersection(expected_columns)
    selected_titles = []
    for title, table in sheets.items():
        if required_columns <= set(table.columns):
            selected_titles.append(title)
        elif table.rows:
            add_note(f"sheet '{title}' was skipped: it lacks the columns")
    rows = [
        row._replace(location=f"{title}:{row.location}") if len(selected_titles) > 1 else row
        for title in selected_titles
        for row in sheets[title].rows
    ]
    return Table(columns=best_sheet.columns, rows=rows)


def _read_sheets(data: bytes, expected_columns: Collection[str]) -> dict[str, Table]:
    """Return the table in each sheet of the xlsx file `data`, by sheet title."""
    # Enforce the size limit first: openpyxl would inflate a member whose declared size is false.
    archive = Archive(data)
    for name in archive.members:
        archive.read(name)
    sheets = {}
    # openpyxl warns about the styles and extensions that it drops.
    with warnings.catch_warnings(action="ignore"):
        for sheet in load_workbook(BytesIO(data), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # The declared dimensions can be too small.
            grid = [
                # Excel writes a carriage return as _x000D_.
                [unescape(cell) if isinstance(cell, str) else cell for cell in cells]
                for cells in sheet.values
            ]
            sheets[sheet.title] = _build_table(grid, expected_columns, is_delimited=False)
    return sheets


def _parse_json_table(text: str) -> Table:
    rows = []
    for number, record in _parse_json_records(text):
        if isinstance(record, dict):
            cells = {normalize_label(key): cell for key, cell in record.items()}
            rows.append(Row(location=str(number), cells=cells))
        else:
            rows.append(Row(location=str(number), cells={}, error="not a valid JSON object"))
    columns = list(dict.fromkeys(column for row in rows for column in row.cells))
    return Table(columns=columns, rows=rows)


def _parse_json_records(text: str) -> Iterable[tuple[int, object]]:
    """Return the numbered items of an array, bare or as in {"data": [...]}, or of JSON Lines."""
    try:
        root = json.loads(text)
    except ValueError:
        lines = normalize_newlines(text).split("\n")  # str.splitlines would also split at U+2028.
        records = [
            (number, _try_parse_json(line))
            for number, line in enumerate(lines, start=1)
            if line.strip()
        ]
        has_objects = any(isinstance(record, dict) for _, record in records)
        if records and (re.match(r"\s*\[", text) or not has_objects):
            raise
        return records
    if isinstance(root, dict) and "text" not in map(normalize_label, root):
        arrays = [value for value in root.values() if isinstance(value, list)]
        root = arrays[0] if len(arrays) == 1 else root.get("messages", root)
    return enumerate(root if isinstance(root, list) else [root], start=1)


def _try_parse_json(line: str) -> object:
    try:
        return json.loads(line)
    except ValueError:
        return None
