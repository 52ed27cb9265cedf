"""HTML and XHTML."""

import re

lazy from lxml import etree

from ngramdb.readers.corpus import UnreadableError
from ngramdb.readers.formats.plain import clean_typeset_text
from ngramdb.readers.formats.tree import Element, extract_text, remove_blank_lines
from ngramdb.readers.source import ExtractedText, Source

# "head" is not skipped: without a <body> tag, libxml2 leaves elements like <article> in the head.
_SKIPPED_TAGS = {
    *("title", "script", "style", "noscript", "template"),
    *("nav", "iframe", "svg", "select", "rt", "rp", "annotation"),
}
_BLOCK_TAGS = {
    *("address", "article", "aside", "blockquote", "br", "button", "caption", "center", "dd"),
    *("details", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "legend", "li", "main", "ol", "p"),
    *("pre", "section", "summary", "table", "td", "th", "tr", "ul"),
}
# These values of `epub:type` and of the DPUB-ARIA `role` mark a book's editorial content.
EDITORIAL_ROLES = {
    *("noteref", "footnote", "footnotes", "endnote", "endnotes", "rearnote", "rearnotes"),
    *("pagebreak", "toc", "landmarks", "loi", "index", "bibliography", "cover", "titlepage"),
    *("halftitlepage", "copyright-page", "imprint", "colophon", "epigraph"),
}
# Project Gutenberg, Aozora Bunko, word processors and MediaWiki mark it with these classes.
_EDITORIAL_CLASSES = {
    *("pagenum", "pageno", "fnanchor", "footnote", "footnotes", "transnote", "tnote"),
    *("trnote", "linenum", "toc", "bibliographical_information", "notation_notes"),
    *("footnote-ref", "sdfootnote", "sdfootnoteanc", "MsoFootnoteReference", "MsoFootnoteText"),
    *("mw-editsection", "mw-references-wrap", "ws-noexport"),
}
_CHAT_EXPORT_PATTERNS = {
    "Telegram": r'<div class="from_name">',
    "Facebook or Instagram": r'<div class="[^"]{0,80}\b(?:_a6-g|_2lej) [^"]{0,40}uiBoxWhite',
}
# XHTML allows any element to be self-closing, but an HTML parser would leave it open.
_SELF_CLOSING_TAG = r"<(?!br\b|hr\b)([a-z][\w:]*+)([^<>]*+)(?<=/)>"


def read_html(source: Source) -> list[ExtractedText]:
    """Return the visible text of `source`. A chat export is rejected."""
    page = source.decode_text(markup=True)
    for application, pattern in _CHAT_EXPORT_PATTERNS.items():
        if re.search(pattern, page):
            raise UnreadableError(f"a {application} chat exported as HTML; export it as JSON")
    return [parse_html_book([page], source)]


def parse_html_book(pages: list[str], source: Source) -> ExtractedText:
    """Return the HTML `pages` as one text, without boilerplate or line-end hyphenation."""
    text = "\n\n".join(extract_html_text(parse_html(page), source) for page in pages)
    piece = clean_typeset_text(text, source)
    return piece._replace(text=remove_blank_lines(piece.text))


def parse_html(page: str) -> Element:
    """Return the root element of `page`."""
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    page = re.sub(_SELF_CLOSING_TAG, lambda tag: f"<{tag[1]}{tag[2][:-1]}></{tag[1]}>", page)
    # The parser drops the content after these end tags, whereas browsers show it.
    page = re.sub(r"(?i)</(body|html)\s*>|\A\s*<\?xml[^>]*>", "", page)
    root = etree.fromstring(page.encode(errors="replace") or b" ", parser)
    # After a fatal error, the parser returns a truncated tree without raising.
    if fatal_errors := parser.error_log.filter_from_fatals():
        raise UnreadableError(f"not readable HTML ({fatal_errors[0].message})")
    return etree.Element("html") if root is None else root


def extract_html_text(root: Element, source: Source) -> str:
    """Return the visible text under `root`, and record editorial elements in `source`."""

    def should_skip(element: Element) -> bool:
        if element.attrib and _is_editorial(element):
            source.left_out.append("editorial element")
            return True
        return element.tag in _SKIPPED_TAGS or "hidden" in element.attrib

    return extract_text(root, should_skip=should_skip, is_block=_BLOCK_TAGS.__contains__)


def _is_editorial(element: Element) -> bool:
    roles = f"{element.get('epub:type', '')} {element.get('role', '')}".replace("doc-", "").split()
    classes = element.get("class", "").split()
    return not (EDITORIAL_ROLES.isdisjoint(roles) and _EDITORIAL_CLASSES.isdisjoint(classes))
