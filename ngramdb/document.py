"""Documents: as input to add or attribute, with their validation, and as stored records."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ngramdb.errors import InputError
from ngramdb.limits import MAX_TEXT_CHARACTERS


@dataclass(frozen=True)
class Document:
    """A text, with its author and name if it has them.

    `name` identifies it among its author's documents. `source` says where it was read,
    and is what results and messages call it. `meta` is its metadata, such as a date or a genre.
    """

    text: str
    author: str | None = None
    name: str | None = None
    source: str | None = None
    meta: Mapping[str, str | int | float] = field(default_factory=dict, hash=False)


class DocumentRecord(NamedTuple):
    """A stored document, without its text."""

    id: int
    author: str
    name: str
    digest: str
    characters: int


type Texts = str | Document | Iterable[str | Document]


def to_documents(texts: Texts) -> list[Document]:
    items = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]
    if not all(isinstance(text, str | Document) for text in items):
        raise TypeError("a text is a str or a Document; ngramdb.read_questioned reads files")
    return [Document(text) if isinstance(text, str) else text for text in items]


def check_text(document: Document) -> None:
    if not document.text or document.text.isspace():
        raise make_input_error(document, "the text is empty")
    if len(document.text) > MAX_TEXT_CHARACTERS:
        raise make_input_error(
            document, f"the text is longer than {MAX_TEXT_CHARACTERS:,} characters"
        )
    if not is_valid_unicode(document.text):
        raise make_input_error(
            document, "the text contains a lone surrogate, so it was not properly decoded"
        )


def is_valid_unicode(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def make_input_error(document: Document, cause: str) -> InputError:
    """Return the error for `cause`, prefixed with the source or name of `document`."""
    label = document.source or document.name
    return InputError(f"{label}: {cause}" if label else cause)
