"""List the files in a directory tree, classify them by name, and read their bytes."""

# Paths are strings here, because a Path object costs as much as reading a small file.
# ruff: noqa: PTH110, PTH116, PTH118, PTH123

import os
import stat
import sys
from collections.abc import Iterator
from typing import NamedTuple

from ngramdb import limits
from ngramdb.readers.corpus import Corpus, UnreadableError

STDIN = "-"
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", *JSON_SUFFIXES)
_MEDIA_SUFFIXES = (  # the attachments of an exported chat
    *(".jpg", ".jpeg", ".png", ".gif", ".webp", ".heic", ".tgs", ".vcf"),
    *(".mp4", ".mov", ".webm", ".3gp", ".opus", ".ogg", ".m4a", ".mp3", ".aac", ".wav"),
)
_IGNORED_NAMES = {"__macosx", "__pycache__", "desktop.ini", "icon\r"}
_IGNORED_PREFIXES = (".", "~$")  # hidden files and Office lock files
_IGNORED_SUFFIXES = tuple(  # Thumbs.db, and a store in the same directory as its texts
    database_suffix + sidecar_suffix
    for database_suffix in (".db", ".sqlite", ".sqlite3", ".ngramdb")
    for sidecar_suffix in ("", "-wal", "-shm", "-journal")
)
_CHUNK_BYTES = 1 << 24


class InputFile(NamedTuple):
    """A file in a directory or an archive."""

    path: str  # It starts with the path argument, exactly as that was given.
    name: str  # the POSIX path relative to that argument


def get_suffix(path: str) -> str:
    """Return the lowercase suffix of `path` with its dot, or "" if it has none."""
    stem, _, extension = path.rpartition(".")
    if not stem or "/" in extension or os.sep in extension:
        return ""
    return f".{extension.lower()}"


def is_table(path: str) -> bool:
    """Return whether `path` has the suffix of a table format."""
    return path.lower().endswith(TABLE_SUFFIXES)


def is_media(path: str) -> bool:
    """Return whether `path` has the suffix of an image, audio, video or contact file."""
    return path.lower().endswith(_MEDIA_SUFFIXES)


def is_ignored_name(name: str) -> bool:
    """Return whether a directory entry called `name` is skipped without a note."""
    name = name.lower()
    return (
        name in _IGNORED_NAMES
        or name.startswith(_IGNORED_PREFIXES)
        or name.endswith(_IGNORED_SUFFIXES)
    )


def list_files(directory: str, corpus: Corpus) -> list[InputFile]:
    """Return the files under `directory`, recursively and sorted, without ignored files.

    Entries that cannot be listed or are not regular files are reported to `corpus`.
    """
    root = os.path.join(os.path.realpath(directory), "")
    visited_targets: set[str] = set()

    def visit_link(link: str) -> bool:
        """Record the target of `link`, and return whether it is new and disjoint from `root`."""
        target = os.path.join(os.path.realpath(link), "")
        is_repeat = target in visited_targets or target.startswith(root) or root.startswith(target)
        visited_targets.add(target)
        return not is_repeat

    def walk_directory(path: str, name_prefix: str) -> Iterator[InputFile]:
        try:
            entries = sorted(os.scandir(path), key=lambda entry: entry.name)
        except OSError as error:
            corpus.record_input(path)
            corpus.record_unreadable(path, error.strerror or error)
            return
        for entry in entries:
            # The subdirectories of a maildir have names such as ".Sent".
            if is_ignored_name(entry.name) and not os.path.exists(os.path.join(entry.path, "cur")):
                continue
            if entry.is_symlink() and not os.path.exists(entry.path):
                corpus.record_input(entry.path)
                corpus.record_unreadable(entry.path, "a broken symbolic link")
            elif entry.is_file():
                yield InputFile(path=entry.path, name=name_prefix + entry.name)
            elif not entry.is_dir():
                corpus.add_note(entry.path, "skipped: not a regular file")
            elif entry.is_symlink() and not visit_link(entry.path):
                corpus.add_note(entry.path, "skipped: a link to a directory that is already read")
            else:
                yield from walk_directory(entry.path, f"{name_prefix}{entry.name}/")

    return list(walk_directory(directory, ""))


def read_bytes(path: str) -> bytes:
    """Return the content of a file, of standard input, or of a pipe such as `<(command)`."""
    try:
        if path == STDIN:
            data = sys.stdin.buffer.read(limits.MAX_FILE_BYTES + 1)
        else:
            data = _read_file_or_pipe(path)
    except OSError as error:
        raise UnreadableError(error.strerror or error) from error
    _check_file_size(len(data))
    return data


def _read_file_or_pipe(path: str) -> bytes:
    status = os.stat(path)
    if stat.S_ISFIFO(status.st_mode):
        with open(path, "rb") as pipe:
            return pipe.read(limits.MAX_FILE_BYTES + 1)
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableError("not a regular file")
    _check_file_size(status.st_size)
    # A file object would make two more system calls to get the size.
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        data = os.read(descriptor, status.st_size + 1)
        while len(data) != status.st_size and (chunk := os.read(descriptor, _CHUNK_BYTES)):
            data += chunk
        return data
    finally:
        os.close(descriptor)


def _check_file_size(size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise UnreadableError(f"larger than {limits.MAX_FILE_BYTES:,} bytes")
