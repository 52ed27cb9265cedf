"""Interpret a table's rows as texts or file paths, with their authors, names and metadata."""

# Paths stay strings, so that messages show them exactly as they were given.
# ruff: noqa: PTH118, PTH120

import os
import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from ngramdb.readers.corpus import Corpus, Meta, MissingOptionError, ReadOptions, UnreadableError
from ngramdb.readers.source import Source
from ngramdb.readers.tables import Row, extract_metadata, normalize_label, read_table
lazy from ngramdb.readers.formats import facebook, social_media

# A "table" has a text in each row. A "manifest" has a path instead, as has the headerless "jgaap".
type TableKind = Literal["table", "manifest", "jgaap"]

_PATH_COLUMNS = ("path", "file", "filename")
_REDDIT_POST_COLUMN = "selftext"
_REDDIT_TEXT_COLUMNS = ("body", _REDDIT_POST_COLUMN)
_FACEBOOK_AUTHOR_COLUMN = "sender_name"
_JGAAP_AUTHOR_COLUMN = "1"
_JGAAP_PATH_COLUMN = "2"
_JGAAP_SAMPLE_ROWS = 20
_NO_COLUMN = "(none)"
_ABSOLUTE_PATH_PREFIX = r"[/\\]|[A-Za-z]:[/\\]"


class TableEntry(NamedTuple):
    """The values of one row, by role."""

    content: str  # the text, or the path of a listed file
    writer: str
    name: str | None
    source: str
    meta: Meta


class TableReader:
    """Maps the columns of the table in `source` to roles, and reports invalid rows to `corpus`.

    `has_file` tests whether a path that the table lists exists.
    """

    def __init__(
        self,
        source: Source,
        path: str,
        options: ReadOptions,
        corpus: Corpus,
        has_file: Callable[[str], bool],
    ) -> None:
        self.path = path
        self._source = source
        self._options = options
        self._corpus = corpus
        self._has_file = has_file
        self._listed_paths: dict[str, str] = {}  # by the path that each was relocated to

        self.author_column = normalize_label(options.author_column or "author")
        self._text_column = normalize_label(options.text_column or "text")
        self._name_column = self._choose_name_column()
        expected_columns = {
            self.author_column,
            self._text_column,
            self._name_column,
            *_PATH_COLUMNS,
            "subreddit",  # Reddit's export of a user's own data has none of the other columns.
        }
        self.table = read_table(source, expected_columns)
        columns = self.table.columns
        # Without this, the senders in rows from Facebook would be merged into one author.
        if _FACEBOOK_AUTHOR_COLUMN in columns and not (
            options.author_column or "author" in columns
        ):
            self.author_column = _FACEBOOK_AUTHOR_COLUMN
        self.kind, self._content_column = self._detect_kind()
        self.is_manifest = self.kind != "table"
        self.is_reddit = not options.raw and self._is_reddit_export()

    def check_columns(self, *, needs_authors: bool) -> None:
        """Raise MissingOptionError if a required author or name column is absent."""
        if self.kind == "jgaap":
            return
        if needs_authors and self.author_column not in self.table.columns:
            raise self._make_column_error(self.author_column, "`author_column=` or `author=`")
        if self._options.name_column and self._name_column not in self.table.columns:
            raise self._make_column_error(self._name_column, "`name_column=`")

    def iter_entries(self, *, labelled: bool) -> Iterator[TableEntry]:
        """Yield an entry for each valid row. `labelled` means that the caller needs authors."""
        rows = self._select_jgaap_rows(labelled) if self.kind == "jgaap" else self.table.rows
        reserved_columns = {self._content_column, self.author_column, self._name_column, "name"}
        if self.is_reddit:
            reserved_columns.update(_REDDIT_TEXT_COLUMNS)
        has_meta = self.kind != "jgaap" and not reserved_columns.issuperset(self.table.columns)
        is_facebook = _FACEBOOK_AUTHOR_COLUMN in self.table.columns and not self._options.raw
        needs_writers = labelled or self._options.writer or self.is_reddit
        for row in rows:
            label = f"{self.path}:{row.location}"
            try:
                if row.error:
                    raise UnreadableError(row.error)
                entry = TableEntry(
                    content=_get_cell_text(row, self._get_content_column(row)),
                    writer=_get_cell_text(row, self.author_column).strip() if needs_writers else "",
                    name=_get_cell_text(row, self._name_column) or None,
                    source=label,
                    meta=extract_metadata(row, reserved_columns) if has_meta else {},
                )
                if self.is_manifest:
                    yield self._resolve_listed_file(entry)
                elif not (self.is_reddit or is_facebook):
                    yield entry
                elif (post := self._clean_post(entry)).content:
                    yield post
            except UnreadableError as error:
                self._corpus.record_unreadable(label, error)

    def _choose_name_column(self) -> str:
        """Return the name column, unless it is disabled or the default has another role."""
        option = self._options.name_column
        if option is not None:
            return normalize_label(option) if option else _NO_COLUMN
        return _NO_COLUMN if "name" in (self.author_column, self._text_column) else "name"

    def _detect_kind(self) -> tuple[TableKind, str]:
        """Return the kind of the table, and the column that holds each text or its path."""
        columns = self.table.columns
        if not self.table.rows:
            return "table", ""
        if self._text_column in columns:
            return "table", self._text_column
        if not self._options.text_column:
            for column in _PATH_COLUMNS:
                if column in columns:
                    return "manifest", column
            for column in _REDDIT_TEXT_COLUMNS:
                if column in columns and "subreddit" in columns:
                    return "table", column
            sample_rows = self.table.rows[:_JGAAP_SAMPLE_ROWS]
            path_cells = (str(row.cells.get(_JGAAP_PATH_COLUMN, "")) for row in sample_rows)
            if self._options.layout == "jgaap" or any(map(self._is_path, path_cells)):
                return "jgaap", _JGAAP_PATH_COLUMN
        raise self._make_column_error(self._text_column, "`text_column=`")

    def _is_path(self, cell: str) -> bool:
        is_absolute = re.fullmatch(rf"\s*(?:{_ABSOLUTE_PATH_PREFIX}).*\.\w+\s*", cell)
        return bool(is_absolute or self._locate_file(cell))

    def _is_reddit_export(self) -> bool:
        if self.is_manifest:
            return False
        if "subreddit" in self.table.columns:
            return True
        if self._content_column not in _REDDIT_TEXT_COLUMNS:
            return False
        columns = (self.author_column, self._content_column)
        cells = (row.cells.get(column) for row in self.table.rows for column in columns)
        return social_media.has_reddit_markers(cells)

    def _get_content_column(self, row: Row) -> str:
        """Return the column with the content of `row`. A Reddit table mixes comments and posts."""
        is_post = self.is_reddit and self._content_column not in row.cells
        return _REDDIT_POST_COLUMN if is_post else self._content_column

    def _clean_post(self, entry: TableEntry) -> TableEntry:
        """Remove quotations from a Reddit `entry`, or repair the encoding of a Facebook one."""
        if self.is_reddit:
            text = social_media.clean_reddit_post(entry.writer, entry.content, self._source)
            return entry._replace(content=text)
        return entry._replace(
            content=facebook.repair_mojibake(entry.content),
            writer=facebook.repair_mojibake(entry.writer),
        )

    def _select_jgaap_rows(self, labelled: bool) -> list[Row]:
        """Return the rows with an author if `labelled`, else those without one, if there are any.

        JGAAP's columns are author, file and title. A row without an author is a questioned text.
        """
        known_rows: list[Row] = []
        questioned_rows: list[Row] = []
        for row in self.table.rows:
            author = row.cells.get(_JGAAP_AUTHOR_COLUMN)
            path = row.cells.get(_JGAAP_PATH_COLUMN)
            cells = {self.author_column: author, _JGAAP_PATH_COLUMN: path}
            rows = known_rows if normalize_label(author) else questioned_rows
            rows.append(Row(location=row.location, cells=cells))
        if not labelled:
            return questioned_rows or known_rows
        for row in questioned_rows:
            self._corpus.add_note(f"{self.path}:{row.location}", "skipped: it has no author")
        return known_rows

    def _resolve_listed_file(self, entry: TableEntry) -> TableEntry:
        """Return `entry` with the path of an existing file as its content, and a default name."""
        listed_path = entry.content.strip().replace("\\", "/")
        if path := self._locate_file(entry.content):
            return entry._replace(content=path, name=entry.name or listed_path)
        # A manifest from another machine has that machine's directories before the copied part.
        parts = listed_path.split("/") if re.match(_ABSOLUTE_PATH_PREFIX, listed_path) else []
        for start in range(1, len(parts)):
            relative_path = "/".join(parts[start:])
            path = os.path.join(os.path.dirname(self.path), relative_path)
            if self._has_file(path):
                self._record_relocation(listed_path, path)
                return entry._replace(content=path, name=entry.name or relative_path)
        raise UnreadableError(
            f"no file '{entry.content}'" if listed_path else "the row names no file"
        )

    def _record_relocation(self, listed_path: str, path: str) -> None:
        """Record that `listed_path` is read from `path`, unless another listed path already is."""
        if self._listed_paths.setdefault(path, listed_path) != listed_path:
            raise UnreadableError(
                f"no file '{listed_path}', and {path} already matches another row"
            )
        if len(self._listed_paths) == 1:
            self._source.notes.append(f"its paths do not exist: {listed_path} is read as {path}")

    def _locate_file(self, listed_path: str) -> str | None:
        """Resolve `listed_path` against the table's directory, then the working directory."""
        listed_path = listed_path.strip()
        for variant in (listed_path, listed_path.replace("\\", "/")):
            for path in (os.path.join(os.path.dirname(self.path), variant), variant):
                if self._has_file(path):
                    return path
        return None

    def _make_column_error(self, column: str, option: str) -> MissingOptionError:
        """Return the error for a missing `column`, which recommends `option`."""
        listing = ", ".join(name[:30] for name in self.table.columns[:12] if name) or "none"
        return MissingOptionError(
            self.path, f"no column '{column}' (it has: {listing}); use {option}"
        )


def has_other_writers(entries: list[TableEntry], author: str) -> bool:
    """Return whether one of `entries` names a writer other than `author`, ignoring case."""
    writers = {normalize_label(entry.writer) for entry in entries}
    return not writers <= {"", normalize_label(author)}


def _get_cell_text(row: Row, column: str) -> str:
    value = row.cells.get(column)
    if isinstance(value, list | dict):
        raise UnreadableError(f"'{column}' holds several values, not one")
    return "" if value is None else str(value)
