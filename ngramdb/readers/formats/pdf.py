"""The text layer of a PDF."""

import logging
import re
from collections import Counter
from io import BytesIO
from itertools import takewhile

lazy from pypdf import PdfReader
lazy from pypdf.errors import FileNotDecryptedError

from ngramdb.readers.corpus import UnreadableError
from ngramdb.readers.formats.plain import clean_typeset_text
from ngramdb.readers.source import ExtractedText, Source
from ngramdb.wording import format_count

# Without a handler, pypdf logs every defect that it repairs to standard error.
logging.getLogger("pypdf").addHandler(logging.NullHandler())

# A page's header and footer may both precede its body in the file, or both follow it.
_MARGIN_LINE_COUNT = 3
_MIN_HEADER_REPEATS = 3
# Headers may alternate between left and right pages and change with each chapter, so repeats
# are counted within this many pages on either side.
_HEADER_WINDOW_RADIUS = 4
# Scanners and libraries add a watermark of a line or two of text to a page image.
_MAX_WATERMARK_LENGTH = 200
# A PDF stores glyphs in drawing order. These scripts reorder glyphs or join them in ligatures.
_REORDERED_SCRIPTS = {
    "Arabic script": "[\u0600-\u06ff\u0750-\u077f\ufb50-\ufdff\ufe70-\ufefc]",
    "Hebrew script": "[\u0590-\u05ff\ufb1d-\ufb4f]",
    "Syriac or Thaana script": "[\u0700-\u074f\u0780-\u07bf]",
    "Devanagari script (Hindi and others)": "[\u0900-\u097f]",
    "an Indic script": "[\u0980-\u0dff\u0f00-\u109f\u1780-\u17ff]",
}
_UNMAPPED_GLYPH = r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]|/(?:g|cid|uni)[0-9A-F]{2,}"
# This allows a few quoted words, or bullets from a symbol font.
_MAX_UNRELIABLE_FRACTION = 0.05


def read_pdf(source: Source) -> list[ExtractedText]:
    """Return the text of `source`, without running headers, footers and page numbers."""
    page_texts = _extract_page_texts(source.data)
    _check_glyphs("".join(page_texts), source)
    if empty_count := page_texts.count(""):
        source.notes.append(
            f"no text on {empty_count} of its {len(page_texts)} pages (scanned or blank)"
        )
    pages = [[line for line in text.split("\n") if line.strip()] for text in page_texts]
    body_lines = _strip_headers_and_footers(pages)
    if removed_count := sum(map(len, pages)) - len(body_lines):
        source.notes.append(
            f"left out {format_count(removed_count, 'line')} of running heads and page numbers"
        )
    text = re.sub(r"\xad *\n", "", "\n".join(body_lines)).replace("\0", "")
    return [clean_typeset_text(text, source)]


def _extract_page_texts(data: bytes) -> list[str]:
    """Return the text of each page. Raise UnreadableError if the PDF is encrypted or scanned."""
    try:
        pages = PdfReader(BytesIO(data)).pages
        texts = [page.extract_text().strip() for page in pages]
    except FileNotDecryptedError as error:
        raise UnreadableError("an encrypted PDF; save a copy without its password") from error
    has_little_text = all(len(text) < _MAX_WATERMARK_LENGTH for text in texts)
    if has_little_text and all(
        not text or page.images for text, page in zip(texts, pages, strict=True)
    ):
        raise UnreadableError("a scanned PDF, or one without text; run OCR on it first")
    return texts


def _check_glyphs(text: str, source: Source) -> None:
    """Raise UnreadableError if too many characters of `text` may be out of order or unmapped."""
    max_count = _MAX_UNRELIABLE_FRACTION * len(text)
    for script, pattern in _REORDERED_SCRIPTS.items():
        if len(re.findall(pattern, text)) > max_count:
            raise UnreadableError(
                f"a PDF in {script}, whose letters cannot be put back in order reliably;"
                " use the document that it was made from, or run OCR on it"
            )
    unmapped_count = len(re.findall(_UNMAPPED_GLYPH, text))
    if unmapped_count > max_count:
        raise UnreadableError(
            "a PDF whose fonts have no Unicode mapping for"
            f" {format_count(unmapped_count, 'glyph')}; run OCR on it"
        )
    if unmapped_count:
        source.notes.append(f"its fonts give no letter for {format_count(unmapped_count, 'glyph')}")


def _strip_headers_and_footers(pages: list[list[str]]) -> list[str]:
    """Return the lines of `pages`, except those that recur at the top or bottom of a page.

    Such lines often name the author or the work.
    """
    normalized_pages = [
        [re.sub(r"\d+", "0", " ".join(line.split())) for line in page] for page in pages
    ]
    margins = [_find_margin_lines(page) for page in normalized_pages]
    min_repeats = 2 if len(pages) == 2 else _MIN_HEADER_REPEATS
    body_lines = []
    for index, (page, normalized_page) in enumerate(zip(pages, normalized_pages, strict=True)):
        window = margins[max(index - _HEADER_WINDOW_RADIUS, 0) : index + _HEADER_WINDOW_RADIUS + 1]
        line_counts = Counter(line for margin in window for line in margin)
        recurring = {line for line in margins[index] if line_counts[line] >= min_repeats}
        header = list(takewhile(recurring.__contains__, normalized_page))
        footer = list(takewhile(recurring.__contains__, reversed(normalized_page)))
        body_lines += page[len(header) : len(page) - len(footer)] or page
    return body_lines


def _find_margin_lines(page: list[str]) -> set[str]:
    """Return the first and last lines of `page` that occur in it only once."""
    lines = page[:_MARGIN_LINE_COUNT] + page[-_MARGIN_LINE_COUNT:]
    return {line for line in lines if page.count(line) == 1}
