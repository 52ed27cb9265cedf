"""Plain text and source code, including books from Project Gutenberg and Aozora Bunko."""

from ngramdb.readers.hyphens import rejoin_words
from ngramdb.readers.source import ExtractedText, Source
lazy from ngramdb.readers.formats.corpora import parse_aozora
lazy from ngramdb.readers.formats.gutenberg import strip_gutenberg_boilerplate

TEXT_SUFFIXES = ("", ".txt", ".text", ".utf8")
_AOZORA_MARKERS = ("［＃", "\n底本：", "【テキスト中に現れる記号について】")
# A digital library's markers occur within this many characters of a book's start or end.
_MARKER_SEARCH_LENGTH = 4000


def is_text_suffix(suffix: str) -> bool:
    """Return whether `suffix` names no specific format, as in "emma.txt", "emma" or "emma.1815"."""
    return suffix in TEXT_SUFFIXES or not (suffix[1:2].isalpha() and suffix[1:].isalnum())


def read_plain_text(source: Source) -> list[ExtractedText]:
    """Return the text of `source`. A file that may be source code is returned unchanged."""
    text = source.decode_text()
    if not is_text_suffix(source.suffix) or text.startswith("#!"):
        return [ExtractedText(text=text)]
    if _is_aozora(text):
        return [parse_aozora(text, source)]
    return [clean_typeset_text(text, source)]


def clean_typeset_text(text: str, source: Source) -> ExtractedText:
    """Remove line-end hyphenation and Project Gutenberg's boilerplate from `text`."""
    head_and_tail = _get_head_and_tail(text)
    if "Gutenberg" in head_and_tail or "GUTENBERG" in head_and_tail:
        piece = strip_gutenberg_boilerplate(text, source)
        return piece._replace(text=rejoin_words(piece.text))
    return ExtractedText(text=rejoin_words(text))


def _is_aozora(text: str) -> bool:
    if text.isascii():
        return False
    head_and_tail = _get_head_and_tail(text)
    return any(marker in head_and_tail for marker in _AOZORA_MARKERS)


def _get_head_and_tail(text: str) -> str:
    if len(text) <= 2 * _MARKER_SEARCH_LENGTH:
        return text
    return text[:_MARKER_SEARCH_LENGTH] + text[-_MARKER_SEARCH_LENGTH:]
