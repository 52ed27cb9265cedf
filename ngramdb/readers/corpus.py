"""The options, the result and the exceptions of the readers."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ngramdb import limits
from ngramdb.document import Document
from ngramdb.errors import InputError

type Meta = dict[str, str | int | float]


class UnreadableError(Exception):
    """One file or row cannot be read. The message is the cause, without the path."""


class MissingOptionError(InputError):
    """The file at `path` is valid, but reading it requires an option that was not given."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(escape_undecodable(f"{path}: {cause}"))
        self.path = path
        self.cause = cause


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading files. An option that is None is detected from the files.

    `raw` disables the removal of markup and quoted text. `writer` selects one of the writers that
    the files name. `skip_unreadable` lists failures in `Corpus.unreadable` instead of raising.
    """

    layout: str | None = None
    encoding: str | None = None
    author_column: str | None = None
    text_column: str | None = None
    name_column: str | None = None
    raw: bool = False
    writer: str | None = None
    skip_unreadable: bool = False


@dataclass
class Corpus:
    """The documents that were read, a description of their layout, and what was skipped.

    `empty` holds source labels, and `unreadable` and `notes` hold messages of the form
    "SOURCE: message". All three are for display; `input_paths` has the paths of the files.
    `left_out` counts the removed content that is not the author's, by kind, such as "quoted reply".
    """

    documents: list[Document] = field(default_factory=list)
    layout: str = ""
    empty: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    # An ordered set of strings, because a Path costs as much as reading a small file.
    _input_paths: dict[str, None] = field(default_factory=dict, init=False, repr=False)

    @property
    def input_paths(self) -> list[Path]:
        """The path on disk of every file that was read, empty or unreadable, without repeats.

        A table row is represented by its table, and an archive member by its archive. Standard
        input is not listed. Paths are as the caller gave them, so they may be relative.
        """
        return list(dict.fromkeys(map(Path, self._input_paths)))

    def record_input(self, path: str) -> None:
        """Add `path` to `input_paths`."""
        self._input_paths[path] = None

    def add_document(
        self, text: str, *, author: str | None, name: str | None, source: str, meta: Meta
    ) -> None:
        """Add a document, or record `source` as empty or unreadable if `text` is unusable."""
        if not has_text(text):
            self.record_empty(source)
            return
        if len(text) > limits.MAX_TEXT_CHARACTERS:
            self.record_unreadable(source, f"longer than {limits.MAX_TEXT_CHARACTERS:,} characters")
            return
        valid_text = replace_surrogates(text)
        if valid_text != text:
            self.add_note(source, "invalid characters were replaced by U+FFFD")
        if author:
            author = " ".join(escape_undecodable(author).split())  # as the store normalizes it
        self.documents.append(
            Document(
                text=valid_text,
                author=author,
                name=name and escape_undecodable(name),
                source=escape_undecodable(source),
                meta=meta,
            )
        )

    def record_empty(self, source: str) -> None:
        """Record that `source` has no text."""
        self.empty.append(escape_undecodable(source))

    def record_unreadable(self, source: str, cause: str | Exception) -> None:
        """Record that `source` cannot be read, with `cause` collapsed to one line."""
        message = " ".join(str(cause).split())
        self.unreadable.append(escape_undecodable(f"{source}: {message}"))

    def add_note(self, source: str, message: str) -> None:
        """Add an informational `message` about `source`."""
        self.notes.append(escape_undecodable(f"{source}: {message}"))

    def count_left_out(self, kind: str, count: int) -> None:
        """Add `count` to `left_out[kind]`, without creating an entry of zero."""
        if count:
            self.left_out[kind] += count


def has_text(text: str) -> bool:
    """Return whether `text` has a character other than whitespace."""
    return bool(text) and not text.isspace()


def make_path_error(path: str, cause: str | Exception) -> InputError:
    """Return an error whose message is "`path`: `cause`"."""
    return InputError(escape_undecodable(f"{path}: {cause}"))


def replace_surrogates(text: str) -> str:
    """Replace lone surrogates with U+FFFD. JSON and PDF can hold them, but SQLite cannot."""
    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def escape_undecodable(text: str) -> str:
    r"""Escape a file name's undecodable bytes as \xe9, so that `text` can be stored and printed."""
    if text.isascii():
        return text
    try:
        return os.fsencode(text).decode("utf-8", "backslashreplace")
    except UnicodeEncodeError:  # The surrogates do not come from a file name.
        return replace_surrogates(text)
