"""Format detection, and the table that maps each file format to its reader.

To add a format, write `read_x(source)`, import it lazily here, and add a row to `FORMATS`.
A reader returns the file's texts, or None if the file turns out not to have its format.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ngramdb.readers.corpus import UnreadableError
from ngramdb.readers.formats.plain import TEXT_SUFFIXES, is_text_suffix, read_plain_text
from ngramdb.readers.source import ExtractedText, Source, wrap_parser_errors
lazy from ngramdb.readers.formats.chats import read_telegram
lazy from ngramdb.readers.formats.corpora import (
    read_blog,
    read_conllu,
    read_openiti,
    reject_frequency_table,
)
lazy from ngramdb.readers.formats.epub import read_epub
lazy from ngramdb.readers.formats.facebook import read_facebook
lazy from ngramdb.readers.formats.html import read_html
lazy from ngramdb.readers.formats.latex import read_latex
lazy from ngramdb.readers.formats.mail import read_mail
lazy from ngramdb.readers.formats.markup import read_markdown, read_subtitles, read_xml
lazy from ngramdb.readers.formats.office import read_docx, read_odt
lazy from ngramdb.readers.formats.pdf import read_pdf
lazy from ngramdb.readers.formats.rtf import read_rtf
lazy from ngramdb.readers.formats.social_media import read_twitter
lazy from ngramdb.readers.formats.whatsapp import read_whatsapp

_ANY_SUFFIX = ("*",)
_SIGNATURE_BYTES = 4096
_ZIP_SIGNATURE = r"PK\x03\x04(?s:.*?)"
_WORD_AND_OUTLOOK_SIGNATURES = (b"\xd0\xcf\x11\xe0", b"!BDN")


class Format(NamedTuple):
    """A file format: how to detect it and how to read it."""

    name: str
    read: Callable[[Source], list[ExtractedText] | None]
    suffixes: tuple[str, ...] = ()  # These suffixes always select the format.
    signature: str = "(?!)"  # A regex for the start of a file. The default never matches.
    # The signature is tested only for these suffixes, so that source code is never matched.
    signature_suffixes: tuple[str, ...] = TEXT_SUFFIXES
    is_binary: bool = False  # A binary format is parsed even in raw mode.
    has_messages: bool = False  # A program recorded the senders, so they are reliable.


# Signatures are tested in this order. Each lambda defers its reader's import to the first call.
FORMATS = (
    Format(
        name="PDF",
        read=lambda source: read_pdf(source),
        suffixes=(".pdf",),
        signature="%PDF-",
        signature_suffixes=_ANY_SUFFIX,
        is_binary=True,
    ),
    Format(
        name="RTF",
        read=lambda source: read_rtf(source),
        suffixes=(".rtf",),
        signature=r"\{\\rtf",
        signature_suffixes=_ANY_SUFFIX,
        is_binary=True,
    ),
    Format(
        name="DOCX",
        read=lambda source: read_docx(source),
        suffixes=(".docx", ".docm"),
        signature=rf"{_ZIP_SIGNATURE}word/",
        is_binary=True,
    ),
    Format(
        name="ODT",
        read=lambda source: read_odt(source),
        suffixes=(".odt", ".fodt"),
        signature=rf"{_ZIP_SIGNATURE}opendocument\.text",
        is_binary=True,
    ),
    Format(
        name="EPUB",
        read=lambda source: read_epub(source),
        suffixes=(".epub",),
        signature=rf"{_ZIP_SIGNATURE}epub\+zip",
        is_binary=True,
    ),
    Format(
        name="mail",
        read=lambda source: read_mail(source),
        suffixes=(".eml", ".emlx", ".mbox", ".mbx"),
        signature=r"(?:From .*+\n)?[\w-]++:.*+\n(?:[\w-]++:|[ \t])",
        signature_suffixes=_ANY_SUFFIX,
        has_messages=True,
    ),
    Format(
        name="WhatsApp",
        read=lambda source: read_whatsapp(source),
        signature=r"(?:.{0,200}+\n){0,3}?\W{0,3}\d{1,4}\W{1,3}\d\d?\W.{0,30}\d[:./]\d\d",
        has_messages=True,
    ),
    Format(
        name="Telegram",
        read=lambda source: read_telegram(source),
        signature=r'\{(?s:.*?)(?:"type":\s*"(?:message|service)"|"about":\s*"[^"]*Telegram)',
        signature_suffixes=(".json", *TEXT_SUFFIXES),
        has_messages=True,
    ),
    Format(
        name="Facebook or Instagram",
        read=lambda source: read_facebook(source),
        signature=r'[\[{](?s:.*?)"(?:participants|timestamp_ms|comments_v2|post)":',
        signature_suffixes=(".json", *TEXT_SUFFIXES),
        has_messages=True,
    ),
    Format(
        name="Twitter",
        read=lambda source: read_twitter(source),
        signature=r"window\.YTD\.",
        signature_suffixes=(".js", *TEXT_SUFFIXES),
        has_messages=True,
    ),
    Format(
        name="blog XML",
        read=lambda source: read_blog(source),
        signature=r"(?:<\?xml.*?>\s*)?<Blog>",
        signature_suffixes=(".xml", *TEXT_SUFFIXES),
        has_messages=True,
    ),
    Format(
        name="HTML",
        read=lambda source: read_html(source),
        suffixes=(".html", ".htm", ".xhtml"),
        signature=r"(?i:<!doctype html|<html[\s>])",
    ),
    Format(
        name="XML",
        read=lambda source: read_xml(source),
        suffixes=(".xml", ".tei", ".fb2", ".ttml", ".dfxp"),
        signature=r"(?:<[?!][^>]*+>\s*)*+<(?:TEI|teiCorpus)[\s>.]",
    ),
    Format(
        name="Markdown", read=lambda source: read_markdown(source), suffixes=(".md", ".markdown")
    ),
    Format(
        name="LaTeX",
        read=lambda source: read_latex(source),
        suffixes=(".tex", ".ltx"),
        signature=r"(?:%.*+\s++)*+\\documentclass",
    ),
    Format(
        name="subtitle",
        read=lambda source: read_subtitles(source),
        suffixes=(".srt", ".vtt", ".ass", ".ssa", ".sbv"),
        signature=r"WEBVTT|\[Script Info\]|\d++\s++[\d:,.]++ --> ",
    ),
    Format(
        name="subtitle",
        read=lambda source: read_subtitles(source),
        signature=r"\{\d++\}\{\d++\}",  # MicroDVD
        signature_suffixes=(".sub", *TEXT_SUFFIXES),
    ),
    Format(
        name="CoNLL-U",
        read=lambda source: read_conllu(source),
        suffixes=(".conllu", ".conll"),
        signature=r"(?:#.*+\n)*+1(?:-\d)?(?:\t[^\t\n]++){9}\r?\n",
    ),
    Format(
        name="OpenITI",
        read=lambda source: read_openiti(source),
        signature="######OpenITI#",
        signature_suffixes=_ANY_SUFFIX,
    ),
    Format(
        name="frequency table",
        read=lambda source: reject_frequency_table(source),
        signature=r'.*+\n\S++(?:[ \t]++\d[\d.,e-]*+){2}|(?:"[^"\s]++"[ \t]){50}',
    ),
)
PLAIN_TEXT_FORMAT = Format(name="text", read=read_plain_text)
_FORMAT_BY_SUFFIX = {
    suffix: file_format for file_format in FORMATS for suffix in file_format.suffixes
}


def read_known_format(source: Source, raw: bool) -> tuple[Format, list[ExtractedText]] | None:
    """Return the format and texts of `source`, or None if no format in `FORMATS` applies.

    If `raw` is true, only binary formats are tried.
    """
    for file_format in _detect_formats(source):
        if raw and not file_format.is_binary:
            continue
        with wrap_parser_errors(file_format.name):
            pieces = file_format.read(source)
        if pieces is not None:
            return file_format, pieces
        source.notes.clear()
    return None


def read_any_format(source: Source, raw: bool) -> tuple[Format, list[ExtractedText]]:
    """Return the format and texts of `source` like `read_format`, with plain text as fallback."""
    if result := read_known_format(source, raw):
        return result
    if source.data.startswith(_WORD_AND_OUTLOOK_SIGNATURES):
        raise UnreadableError("a binary file of Word or Outlook; save it as DOCX, EML or mbox")
    pieces = [ExtractedText(text=source.decode_text())] if raw else read_plain_text(source)
    return PLAIN_TEXT_FORMAT, pieces


def _detect_formats(source: Source) -> list[Format]:
    """Return the candidate formats of `source`: signature matches, then the suffix's format."""
    head = _decode_head(source.data)
    if not head:
        return []
    suffix = "" if is_text_suffix(source.suffix) else source.suffix
    combined_signature, formats = _compile_signatures(suffix)
    candidates = []
    if combined_signature.match(head):
        candidates = [candidate for candidate in formats if re.match(candidate.signature, head)]
    if source.suffix in _FORMAT_BY_SUFFIX:
        candidates.append(_FORMAT_BY_SUFFIX[source.suffix])
    return candidates


def _decode_head(data: bytes) -> str:
    """Return the start of `data` as text, without a byte-order mark or leading whitespace."""
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8"
    head = data[:_SIGNATURE_BYTES].decode(encoding, "ignore").lstrip("\ufeff \t\r\n")
    return head if "\n" in head else head.replace("\r", "\n")


@cache
def _compile_signatures(suffix: str) -> tuple[re.Pattern[str], list[Format]]:
    """Return one regex for all signatures tested for `suffix`, as a prefilter, and the formats."""
    formats = [
        file_format
        for file_format in FORMATS
        if suffix in file_format.signature_suffixes or file_format.signature_suffixes == _ANY_SUFFIX
    ]
    return re.compile("|".join(file_format.signature for file_format in formats)), formats
