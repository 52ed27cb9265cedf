"""The input and output types of a format reader, and functions that the readers share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ngramdb.readers.corpus import Meta, UnreadableError
from ngramdb.readers.decoding import decode_text

_ANONYMOUS_PREFIXES = ("anon", "unknown", "unbekannt", "inconnu", "various", "unattributed")


class Source:
    """The bytes of one file, and the diagnostics that its format reader records."""

    def __init__(self, data: bytes, suffix: str, encoding: str | None) -> None:
        self.data = data
        self.suffix = suffix
        self.encoding = encoding
        self.notes: list[str] = []
        self.left_out: list[str] = []  # the kind of each removed item, such as "quoted reply"

    def decode_text(self, *, markup: bool = False) -> str:
        """Return the decoded text. With `markup`, honor an HTML or XML encoding declaration."""
        return decode_text(self.data, self.encoding, self.notes.append, markup=markup)

    def decode_with_lf(self) -> str:
        """Return the decoded text with LF line endings."""
        return normalize_newlines(self.decode_text())


class ExtractedText(NamedTuple):
    """One text in a file. `text` is empty if the writer sent only quoted or attached content."""

    text: str
    writer: str | None = None
    meta: Meta | None = None
    display_name: str = ""  # the display name of a mail address


def normalize_newlines(text: str) -> str:
    """Return `text` with CRLF and CR line endings converted to LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def make_metadata(**meta: str | None) -> Meta:
    """Return the entries of `meta` that are not blank, with whitespace collapsed."""
    return {key: " ".join(value.split()) for key, value in meta.items() if value and value.strip()}


def get_sole_author(names: list[str]) -> str | None:
    """Return the only distinct name in `names`, or None if it is not unique or is anonymous."""
    distinct_names = {" ".join(name.split()) for name in names if name.strip()}
    if len(distinct_names) != 1:
        return None
    [author] = distinct_names
    return None if author.lower().strip("[(").startswith(_ANONYMOUS_PREFIXES) else author


@contextmanager
def wrap_parser_errors(format_name: str) -> Iterator[None]:
    """Raise UnreadableError for any error, since a parser may raise any type on a corrupt file."""
    try:
        yield
    except UnreadableError, MemoryError, ImportError:
        raise
    except Exception as error:
        raise UnreadableError(f"not a readable {format_name} file ({error})") from error
