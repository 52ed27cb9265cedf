"""Read one path argument, which is a file, a directory or an archive, according to its layout."""

# Paths stay strings, so that messages show them exactly as they were given.
# ruff: noqa: PTH112, PTH118, PTH119, PTH120

import os
import re
lazy import json

from ngramdb.errors import OptionError
from ngramdb.readers import layouts
from ngramdb.readers.collector import NO_AUTHOR_MESSAGE, Collector
from ngramdb.readers.corpus import (
    MissingOptionError,
    UnreadableError,
    escape_undecodable,
    make_path_error,
)
from ngramdb.readers.files import STDIN, InputFile, get_suffix, is_media, is_table, list_files
from ngramdb.readers.layouts import (
    DESCRIPTIONS,
    METADATA_FILE_NOTE,
    NAME_SEPARATORS,
    TABLE_LAYOUTS,
    get_top_directory,
    is_metadata_file,
)
from ngramdb.readers.source import wrap_parser_errors

_CHAT_EXPORT_NAME = r"chat.*\.txt|whatsapp.*\.txt|result\.json|message_\d+\.json"


def read_with_author(collector: Collector, path: str, author: str | None) -> str:
    """Add every text in `path` with the label `author`, and return the layout's description."""
    description = "one author's files" if author else "files"
    if not _is_directory_or_archive(path):
        return collector.add_file(path, name=_get_base_name(path), author=author) or description
    files = _list_text_files(collector, path)
    if collector.options.layout == "pan" or layouts.is_pan_problem(files):
        if author:
            message = f"{path}: a PAN problem has many authors; drop `author=`"
            raise OptionError(escape_undecodable(message))
        files = _select_pan_unknown_files(path, files)
        description = DESCRIPTIONS["pan"]
    for file in files:
        collector.add_directory_entry(file, author)
    return description


def read_with_layout(collector: Collector, path: str, *, is_test_set: bool = False) -> str:
    """Add the texts in `path`, labelled by its layout, and return the layout's description.

    With `is_test_set`, a PAN problem yields its unknown texts instead of its candidates' texts.
    """
    layout = collector.options.layout
    ambiguity = None
    if _is_directory_or_archive(path):
        files = _list_text_files(collector, path)
        if not layout:
            layout, ambiguity = layouts.detect_layout(files)
    elif layout is not None and layout in NAME_SEPARATORS and not is_table(path):
        files = [InputFile(path=path, name=os.path.basename(path))]
    else:
        return _read_single_file(collector, path)

    if layout in TABLE_LAYOUTS:
        return _read_tables(collector, path, files)
    if layout == "writers":
        _read_files_with_writers(collector, path, files, ambiguity)
    elif layout == "pan" and is_test_set:
        _read_pan_test_set(collector, path, files)
    elif layout in NAME_SEPARATORS:
        _read_author_prefixed_files(collector, files, layout)
    else:
        _read_author_directories(collector, files, layout)
    return DESCRIPTIONS[layout]


def _is_directory_or_archive(path: str) -> bool:
    return path != STDIN and (os.path.isdir(path) or get_suffix(path) == ".zip")


def _get_base_name(path: str) -> str | None:
    return None if path == STDIN else os.path.basename(path)


def _list_text_files(collector: Collector, path: str) -> list[InputFile]:
    """Return the files to read in the directory or archive `path`, with zip files expanded."""
    if os.path.isdir(path):
        entries = list_files(path, collector.corpus)
    else:
        entries = layouts.strip_root_directory(collector.open_archive(path))
    files = []
    for entry in entries:
        if entry.name.lower().endswith(".zip"):
            files += _expand_archive(collector, entry)
        else:
            files.append(entry)
    files = layouts.exclude_auxiliary_files(files)
    files = _exclude_chat_attachments(collector, files)
    return layouts.select_pan_verification_files(files, collector.corpus, known=collector.labelled)


def _expand_archive(collector: Collector, archive: InputFile) -> list[InputFile]:
    """Return the members of `archive`, named as if they were in the archive's directory."""
    try:
        members = layouts.exclude_auxiliary_files(collector.open_archive(archive.path))
    except UnreadableError as error:
        collector.corpus.record_unreadable(archive.path, error)
        return []
    files = []
    for member in members:
        if is_metadata_file(InputFile(path=member.path, name=f"{archive.name}/{member.name}")):
            collector.corpus.add_note(member.path, METADATA_FILE_NOTE)
        else:
            # Colons replace slashes, so that directories in the archive do not affect the layout.
            flat_name = f"{archive.name}:{member.name.replace('/', ':')}"
            files.append(InputFile(path=member.path, name=flat_name))
    return files


def _exclude_chat_attachments(collector: Collector, files: list[InputFile]) -> list[InputFile]:
    """Remove the media files in a chat export's directory, and the files that the chat names."""
    if not re.search(_CHAT_EXPORT_NAME, "\n".join(file.name for file in files).lower()):
        return files
    chat_contents = {
        file: content
        for file in files
        if re.search(_CHAT_EXPORT_NAME, file.name.lower())
        and (content := collector.read_if_messages(file.path))
    }
    chats = [
        (os.path.join(os.path.dirname(file.path), ""), content)
        for file, content in chat_contents.items()
    ]

    def is_attachment(file: InputFile) -> bool:
        base_name = os.path.basename(file.path).encode(errors="replace")
        return any(
            file.path.startswith(directory)
            and (is_media(file.name) or (b"." in base_name and base_name in content))
            for directory, content in chats
        )

    text_files = [file for file in files if file in chat_contents or not is_attachment(file)]
    collector.corpus.count_left_out("attached file", len(files) - len(text_files))
    return text_files


def _read_single_file(collector: Collector, path: str) -> str:
    """Add a file whose content names its authors, and return the layout's description."""
    try:
        description = collector.add_file(path, name=_get_base_name(path), author=None)
    except MissingOptionError as error:
        if error.cause != NO_AUTHOR_MESSAGE:
            raise
        advice = layouts.suggest_author_options([InputFile(path=path, name=os.path.basename(path))])
        raise MissingOptionError(path, f"{NO_AUTHOR_MESSAGE}; {advice}") from None
    return description or DESCRIPTIONS["writers"]


def _read_files_with_writers(
    collector: Collector, directory: str, files: list[InputFile], ambiguity: str | None
) -> None:
    """Add `files`, whose contents name their writers.

    If the layout was only detected, raise `ambiguity` unless the first text file confirms it.
    """
    corpus = collector.corpus
    initial_document_count = len(corpus.documents)
    initial_message_file_count = collector.message_file_count
    # A book's header must not override directories or file names that may be meant as authors.
    is_flat = not any("/" in file.name for file in files)
    accepts_books = is_flat and not layouts.has_several_author_prefixes(
        [file for file in files if get_suffix(file.name) == ".txt"]
    )

    def is_layout_confirmed() -> bool:
        has_books = accepts_books and len(corpus.documents) > initial_document_count
        has_messages = collector.message_file_count > initial_message_file_count
        return has_books or has_messages

    for file in files:
        if is_metadata_file(file) and get_suffix(file.name) != ".json":
            corpus.add_note(file.path, METADATA_FILE_NOTE)
            continue
        collector.add_directory_entry(file, author=None)
        if ambiguity and not is_table(file.name) and not is_layout_confirmed():
            break
    if ambiguity and not is_layout_confirmed():
        raise make_path_error(directory, ambiguity)


def _read_tables(collector: Collector, directory: str, files: list[InputFile]) -> str:
    """Add the tables among `files`, and return the description of their layouts."""
    tables = [file for file in files if is_table(file.name)]
    if not tables and not collector.corpus.unreadable:
        expected_content = "tables" if collector.options.layout else "texts"
        raise make_path_error(directory, f"no {expected_content} in this directory")
    descriptions = dict.fromkeys(
        collector.add_file(table.path, name=table.name, author=None) or DESCRIPTIONS["writers"]
        for table in tables
    )
    # If there is a manifest, the other files are the ones that it lists and need no note.
    if list(descriptions) == [DESCRIPTIONS["table"]]:
        for file in files:
            if not is_table(file.name):
                collector.corpus.add_note(file.path, "skipped: not a table")
    return " and ".join(descriptions)


def _read_author_directories(collector: Collector, files: list[InputFile], layout: str) -> None:
    """Add `files`, each labelled with its top-level directory."""
    for file in files:
        author = get_top_directory(file)
        if layout == "pan" and author in (None, "unknown"):
            continue
        if author is None:
            collector.corpus.add_note(file.path, "skipped: in no author's directory")
        elif is_metadata_file(file):
            collector.corpus.add_note(file.path, METADATA_FILE_NOTE)
        else:
            collector.add_directory_entry(file, author)


def _read_author_prefixed_files(collector: Collector, files: list[InputFile], layout: str) -> None:
    """Add `files`, each labelled with the part of its name before the separator of `layout`."""
    separator = NAME_SEPARATORS[layout]
    for file in files:
        if is_metadata_file(file):
            collector.corpus.add_note(file.path, METADATA_FILE_NOTE)
        elif author := layouts.parse_author(file, layout):
            collector.add_directory_entry(file, author)
        else:
            collector.reject_file(file.path, f"no author before '{separator}' in its name")


def _select_pan_unknown_files(directory: str, files: list[InputFile]) -> list[InputFile]:
    unknown_files = [file for file in files if get_top_directory(file) == "unknown"]
    if not unknown_files:
        raise make_path_error(directory, "this PAN problem has no texts in unknown/")
    return unknown_files


def _read_pan_test_set(collector: Collector, directory: str, files: list[InputFile]) -> None:
    """Add the unknown texts of the PAN problem in `directory`, labelled by its ground truth."""
    truth_path = os.path.join(directory, "ground-truth.json")
    try:
        with wrap_parser_errors("ground truth"):
            records = json.loads(collector.read_file(truth_path))["ground_truth"]
            true_authors = {
                f"unknown/{record['unknown-text']}": record["true-author"] for record in records
            }
    except UnreadableError as error:
        raise make_path_error(truth_path, error) from error
    for file in _select_pan_unknown_files(directory, files):
        if author := true_authors.get(file.name):
            collector.add_text_file(file.path, name=file.name, author=str(author), meta={})
        else:
            collector.reject_file(file.path, "not in ground-truth.json")
