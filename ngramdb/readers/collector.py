"""Parse files and add their texts to a corpus, each with its author label."""

# Paths stay strings, so that messages show them exactly as they were given.
# ruff: noqa: PTH113

import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ngramdb.readers.corpus import (
    Corpus,
    Meta,
    MissingOptionError,
    ReadOptions,
    UnreadableError,
    escape_undecodable,
    has_text,
)
from ngramdb.readers.files import STDIN, InputFile, get_suffix, is_table, read_bytes
from ngramdb.readers.formats import PLAIN_TEXT_FORMAT, read_any_format, read_known_format
from ngramdb.readers.layouts import DESCRIPTIONS, TABLE_LAYOUTS
from ngramdb.readers.source import ExtractedText, Source, wrap_parser_errors
lazy from ngramdb.readers.archives import Archive
lazy from ngramdb.readers.rows import TableEntry, TableReader, has_other_writers
lazy from ngramdb.readers.writer_matching import match_writers

NO_AUTHOR_MESSAGE = "no author is given"
_OTHER_WRITER_KIND = "other writer's text"  # a key of `Corpus.left_out`


class _ParsedFile(NamedTuple):
    """The texts of one file, before authors are assigned to them."""

    pieces: list[ExtractedText]
    path: str
    name: str | None
    meta: Meta
    has_messages: bool


class Collector:
    """Builds `corpus`. If `labelled`, every document has an author; otherwise none has."""

    def __init__(self, options: ReadOptions, *, labelled: bool) -> None:
        self.corpus = Corpus()
        self.options = options
        self.labelled = labelled
        self.message_file_count = 0
        self._member_readers: dict[str, Callable[[], bytes]] = {}  # by archive member path
        self._named_row_sources: set[str] = set()
        # Message files are buffered by author. A mail file has one sender, so only all of an
        # author's files together show whether they contain several people.
        self._pending_messages: dict[str | None, list[_ParsedFile]] = {}

    def read_file(self, path: str) -> bytes:
        """Return the content of `path`, which may be a member of an opened archive."""
        if path in self._member_readers:
            return self._member_readers[path]()
        self._record_input(path)
        return read_bytes(path)

    def has_file(self, path: str) -> bool:
        """Return whether `path` is a regular file or a member of an opened archive."""
        return path in self._member_readers or (path != STDIN and os.path.isfile(path))

    def reject_file(self, path: str, cause: str) -> None:
        """Report the file at `path` as unreadable without opening it."""
        self._record_input(path)
        self.corpus.record_unreadable(path, cause)

    def open_archive(self, path: str) -> list[InputFile]:
        """Return the members of the zip archive at `path`, and register them for `read_file`."""
        if path in self._member_readers:
            raise UnreadableError("an archive inside an archive; unpack the outer one")
        with wrap_parser_errors("zip"):
            archive = Archive(self.read_file(path))
        members = [InputFile(path=f"{path}/{name}", name=name) for name in archive.list_files()]
        for member in members:
            self._member_readers[member.path] = partial(archive.read, member.name)
        return members

    def read_if_messages(self, path: str) -> bytes | None:
        """Return the content of `path` if it is in a mail or chat format, else None."""
        with suppress(UnreadableError):  # The error is reported when the file is added.
            source = self._load_source(path)
            if result := read_known_format(source, raw=False):
                file_format, _ = result
                if file_format.has_messages:
                    return source.data
        return None

    def add_directory_entry(self, file: InputFile, author: str | None) -> None:
        """Add a file from a directory. If it needs an option, record it as unreadable."""
        try:
            self.add_file(file.path, name=file.name, author=author, in_directory=True)
        except MissingOptionError as error:
            self.corpus.record_unreadable(file.path, error.cause)

    def add_file(
        self, path: str, *, name: str | None, author: str | None, in_directory: bool = False
    ) -> str | None:
        """Add a file of any format. Return its layout's description if it is a table, else None."""
        is_table_layout = not in_directory and self.options.layout in TABLE_LAYOUTS
        if not (is_table_layout or is_table(path)):
            self.add_text_file(path, name=name, author=author, meta={})
            return None
        try:
            source = self._load_source(path)
            may_be_export = source.suffix == ".json" and not is_table_layout
            if may_be_export and self._try_add_json_text(source, path, name, author):
                return None
            reader = TableReader(source, path, self.options, self.corpus, self.has_file)
        except UnreadableError as error:
            self.corpus.record_unreadable(path, error)
            return DESCRIPTIONS["table"]
        if not reader.table.rows:
            self.corpus.record_empty(path)
        elif reader.is_manifest and in_directory:
            source.notes.append("skipped: a list of files, not a text")
        else:
            self._add_table_rows(reader, author)
        self._record_diagnostics(source, path)
        return DESCRIPTIONS[reader.kind]

    def add_text_file(self, path: str, *, name: str | None, author: str | None, meta: Meta) -> None:
        """Add the texts of the file at `path`, without interpreting it as a table."""
        try:
            source = self._load_source(path)
            file_format, pieces = read_any_format(source, self.options.raw)
            if (
                file_format is PLAIN_TEXT_FORMAT
                and not pieces[0].meta
                and (author or not self.labelled)
            ):
                # This is the fast path, which most files take.
                text = pieces[0].text
                self.corpus.add_document(text, author=author, name=name, source=path, meta=meta)
            else:
                file = _ParsedFile(
                    pieces=pieces,
                    path=path,
                    name=name,
                    meta=meta,
                    has_messages=file_format.has_messages,
                )
                self._add_parsed_file(file, author)
        except UnreadableError as error:
            self.corpus.record_unreadable(path, error)
        else:
            self._record_diagnostics(source, path)

    def flush_messages(self) -> None:
        """Add each author's buffered messages, if exactly one person in them is that author."""
        for author, files in self._pending_messages.items():
            pieces = [piece for file in files for piece in file.pieces]
            try:
                writers = self._match_writers(pieces, self.options.writer or author or "")
            except UnreadableError as error:
                self._reject_messages(files, str(error))
                continue
            if writers and author and writers != {author}:
                listing = ", ".join(sorted(writers))
                self.corpus.add_note(files[0].path, f"{author} is taken to be the writer {listing}")
            for file in files:
                has_writers = any(piece.writer for piece in file.pieces)
                self._add_pieces(file, author, writers if has_writers else None)

    def label_rows_by_name(self) -> None:
        """Set the source of each named table row to its name, with its location if not unique."""
        documents = self.corpus.documents
        name_counts = Counter(document.name for document in documents)
        for index, document in enumerate(documents):
            if document.source in self._named_row_sources:
                is_unique = name_counts[document.name] == 1
                label = document.name if is_unique else f"{document.source} ({document.name})"
                documents[index] = replace(document, source=label)

    def _record_input(self, path: str) -> None:
        if path != STDIN and path not in self._member_readers:
            self.corpus.record_input(path)

    def _load_source(self, path: str) -> Source:
        return Source(self.read_file(path), suffix=get_suffix(path), encoding=self.options.encoding)

    def _record_diagnostics(self, source: Source, path: str) -> None:
        """Copy the distinct notes and the left-out counts of `source` to the corpus."""
        if source.notes:
            for message in dict.fromkeys(source.notes):
                self.corpus.add_note(path, message)
        if source.left_out:
            self.corpus.left_out.update(source.left_out)

    def _try_add_json_text(
        self, source: Source, path: str, name: str | None, author: str | None
    ) -> bool:
        """Add a JSON file if it is a chat export or `raw` is set, and return whether it was."""
        read_source = read_any_format if self.options.raw else read_known_format
        result = read_source(source, self.options.raw)
        if result is None:
            return False
        file_format, pieces = result
        file = _ParsedFile(
            pieces=pieces, path=path, name=name, meta={}, has_messages=file_format.has_messages
        )
        self._add_parsed_file(file, author)
        self._record_diagnostics(source, path)
        return True

    def _add_parsed_file(self, file: _ParsedFile, author: str | None) -> None:
        """Add the pieces of `file`, or buffer them if they are messages to filter by writer."""
        if self.labelled and not author and not any(piece.writer for piece in file.pieces):
            raise MissingOptionError(file.path, NO_AUTHOR_MESSAGE)
        if file.has_messages:
            self.message_file_count += 1
        target_name = self.options.writer or author
        if target_name and file.has_messages:
            self._pending_messages.setdefault(author, []).append(file)
        elif target_name and len(file.pieces) > 1:
            self._add_pieces(file, author, self._match_writers(file.pieces, target_name))
        else:
            # A book's header may spell its author differently, so `author` takes precedence.
            self._add_pieces(file, author, selected_writers=None)

    def _match_writers(self, pieces: list[ExtractedText], name: str) -> set[str]:
        return match_writers(pieces, name, must_match=bool(self.options.writer))

    def _reject_messages(self, files: list[_ParsedFile], cause: str) -> None:
        """Record `files` as one unreadable entry, because their writer is ambiguous."""
        label = files[0].path
        if len(files) > 1:
            label += f" and {len(files) - 1:,} more"
        if self.labelled:
            cause += "; pick one with `writer=`, or give each their own with `layout='writers'`"
        self.corpus.record_unreadable(label, cause)

    def _add_pieces(
        self, file: _ParsedFile, author: str | None, selected_writers: set[str] | None
    ) -> None:
        """Add the pieces of `file` by `selected_writers`, or all of them if none is selected."""
        if not any(has_text(piece.text) for piece in file.pieces):
            self.corpus.record_empty(file.path)
            return
        # Pieces are unnamed, because a later export of a mailbox or a chat would renumber them.
        name = file.name if len(file.pieces) == 1 else None
        for label, piece in self._label_pieces(file).items():
            if not has_text(piece.text):
                continue
            if selected_writers and piece.writer not in selected_writers:
                self.corpus.left_out[_OTHER_WRITER_KIND] += 1
            elif self.labelled and not (author or piece.writer):
                self.corpus.record_unreadable(label, "it names no single author")
            else:
                self.corpus.add_document(
                    piece.text,
                    author=(author or piece.writer) if self.labelled else None,
                    name=name,
                    source=label,
                    meta=(piece.meta or {}) | file.meta,
                )

    def _label_pieces(self, file: _ParsedFile) -> dict[str, ExtractedText]:
        """Return the pieces of `file` by source label. Unlabelled messages are merged by writer."""
        if len(file.pieces) == 1:
            return {file.path: file.pieces[0]}
        if file.has_messages and not self.labelled:
            return {
                f"{file.path} ({piece.writer})" if piece.writer else file.path: piece
                for piece in _merge_by_writer(file.pieces)
            }
        return {f"{file.path}:{number}": piece for number, piece in enumerate(file.pieces, start=1)}

    def _add_table_rows(self, reader: TableReader, author: str | None) -> None:
        """Add the text of each row of a table, or the file that each row of a manifest lists."""
        needs_authors = self.labelled and bool(self.options.author_column or not author)
        reader.check_columns(needs_authors=needs_authors)
        for entry in self._select_table_entries(reader, author):
            row_author = (author or entry.writer) if self.labelled else None
            if row_author == "" and has_text(entry.content):
                cause = f"no author in column '{reader.author_column}'"
                self.corpus.record_unreadable(entry.source, cause)
            elif reader.is_manifest:
                self.add_text_file(
                    entry.content, name=entry.name, author=row_author, meta=entry.meta
                )
            else:
                self.corpus.add_document(
                    entry.content,
                    author=row_author,
                    name=entry.name,
                    source=entry.source,
                    meta=entry.meta,
                )
                if entry.name:
                    self._named_row_sources.add(escape_undecodable(entry.source))

    def _select_table_entries(self, reader: TableReader, author: str | None) -> list[TableEntry]:
        """Return the entries of `reader`, filtered by the `writer` option or a Reddit `author`."""
        entries = list(reader.iter_entries(labelled=self.labelled))
        target_name = self.options.writer or (author if reader.is_reddit else None)
        if not target_name:
            if author and has_other_writers(entries, author):
                raise MissingOptionError(
                    reader.path,
                    f"names authors other than '{author}'; add it by itself, without `author=`,"
                    " or pick one author's rows with `writer=`",
                )
            return entries
        pieces = [ExtractedText(text="", writer=entry.writer) for entry in entries]
        try:
            writers = self._match_writers(pieces, target_name)
        except UnreadableError as error:
            raise MissingOptionError(reader.path, str(error)) from error
        selected_entries = [entry for entry in entries if not writers or entry.writer in writers]
        self.corpus.count_left_out(_OTHER_WRITER_KIND, len(entries) - len(selected_entries))
        return selected_entries


def _merge_by_writer(pieces: list[ExtractedText]) -> list[ExtractedText]:
    """Return one piece for each writer in `pieces`, with that writer's texts concatenated."""
    texts_by_writer: dict[str | None, list[str]] = {}
    for piece in pieces:
        texts_by_writer.setdefault(piece.writer, []).append(piece.text)
    return [
        ExtractedText(text="\n".join(filter(None, texts)), writer=writer)
        for writer, texts in texts_by_writer.items()
    ]
