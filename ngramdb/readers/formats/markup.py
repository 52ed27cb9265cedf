"""Markdown, subtitles and generic XML: markup formats that need little more than a parser."""

import re
from itertools import groupby
lazy import html

lazy import pysubs2
lazy from markdown_it import MarkdownIt
lazy from mdit_py_plugins.footnote import footnote_plugin

from ngramdb.readers.corpus import UnreadableError
from ngramdb.readers.source import ExtractedText, Source
lazy from ngramdb.readers.formats.html import extract_html_text, parse_html, parse_html_book
lazy from ngramdb.readers.formats.tei import parse_tei
lazy from ngramdb.readers.formats.tree import (
    extract_text,
    get_local_name,
    parse_xml,
    remove_blank_lines,
)

# A list takes two levels, and each level takes a few of Python's 1,000 stack frames.
_MAX_MARKDOWN_NESTING = 100
# Footnotes are rendered as HTML that is skipped, for consistency with DOCX and TEI.
_FOOTNOTE_HTML = {
    "footnote_ref": "",
    "footnote_block_open": "<template>",
    "footnote_block_close": "</template>",
}
# The text only mentions a tag that it never closes. As HTML, it would hide the rest of the text.
_UNCLOSED_TAG_START = r"""(?isx)
    <(?=(title|script|style|noscript|template|nav|iframe|svg|select
        |head|textarea|xmp|plaintext|noembed|noframes)
        (\s[^<>]*)?(?<!/)>
        (?!(?:(?!<\1[\s>]).)*?(?<!`)</\1))
"""
# This noncharacter stands for "<" during rendering. "&lt;" would stay escaped in code spans.
_LESS_THAN_PLACEHOLDER = "\ufdd0"
# Prose may also start with a rule and a heading or blank line, so there the key must be lowercase.
_FRONT_MATTER = r"""(?x)
    \A\s*(---|\+\+\+)[ \t]*\n
    (?=[\w-]+[ ]*[:=] | (?:\s|\#.*\n)+[a-z][\w-]*[ ]*(?::\s|=))
    (?s:.*?)\n(\1|\.\.\.)[ \t]*(\n|\Z)
"""

_INLINE_TIMESTAMP = r"<[\d:.]+>"
_WEBVTT_METADATA = r"(?m)^(?:NOTE|STYLE|REGION)\b.*(?:\n.+)*|(?<=\n\n).+\n(?=.*-->)"
_FRAME_RATE = 25  # MicroDVD requires a frame rate. Any value works, as times are discarded.

# The text under these root elements is mostly not one author's prose.
_UNSUPPORTED_XML_ROOTS = {
    "rss": "blog XML (an RSS feed or a WordPress export)",
    "feed": "blog XML (an Atom feed or a Blogger export)",
    "mediawiki": "a MediaWiki export",
    "FictionBook": "a FictionBook",
    "smses": "a backup of text messages",
    "PLAY": "a play in Bosak's XML",
    "tt": "subtitles in TTML",
    "alto": "ALTO XML",
    "PcGts": "PAGE XML",
}


def read_markdown(source: Source) -> list[ExtractedText]:
    """Return the rendered text of `source`, without front matter or footnotes."""
    markdown = re.sub(_FRONT_MATTER, "", source.decode_with_lf())
    page = _render_markdown(re.sub(_UNCLOSED_TAG_START, _LESS_THAN_PLACEHOLDER, markdown))
    text = remove_blank_lines(extract_html_text(parse_html(page), source))
    return [ExtractedText(text=text.replace(_LESS_THAN_PLACEHOLDER, "<"))]


def _render_markdown(markdown: str) -> str:
    """Return `markdown` as HTML."""
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_MARKDOWN_NESTING})
    parser.enable(["table", "strikethrough"]).use(footnote_plugin, inline=False)
    for rule_name, output in _FOOTNOTE_HTML.items():
        parser.add_render_rule(rule_name, lambda *_, output=output: output)
    tokens = parser.parse(markdown)
    # At the nesting limit, the parser silently drops the rest of the file.
    if any(token.nesting > 0 and token.level >= _MAX_MARKDOWN_NESTING - 1 for token in tokens):
        raise UnreadableError(
            f"Markdown with lists or quotations nested {_MAX_MARKDOWN_NESTING} or more levels deep"
        )
    page: str = parser.renderer.render(tokens, parser.options, {})
    return page


def read_subtitles(source: Source) -> list[ExtractedText]:
    """Return the cue text of a SubRip, WebVTT, SubStation Alpha, MicroDVD or SBV file."""
    content = source.decode_with_lf()
    if content.lstrip().startswith("WEBVTT"):
        # pysubs2 would read comments and cue identifiers as speech.
        content = re.sub(_WEBVTT_METADATA, "", content)
    elif source.suffix == ".sbv":
        # YouTube's SBV differs from SubRip only in its timing lines.
        content = re.sub(r"(?m)^([\d:]+\.\d+),(?=[\d:]+\.\d+$)", r"\1 --> ", content)
    # pysubs2 would mistake the inline timestamps of words for the timing line of a cue.
    content, inline_timestamp_count = re.subn(_INLINE_TIMESTAMP, "", content)
    events = pysubs2.SSAFile.from_string(content, fps=_FRAME_RATE)
    text = html.unescape("\n".join(event.plaintext for event in events if event.is_text))
    if inline_timestamp_count:
        # Roll-up captions repeat each line above the next one.
        lines = filter(None, map(str.strip, text.split("\n")))
        text = "\n".join(line for line, _ in groupby(lines))
    return [ExtractedText(text=text)]


def read_xml(source: Source) -> list[ExtractedText]:
    """Read `source` as XHTML or TEI if its root says so, and otherwise return all of its text."""
    xml = source.decode_text(markup=True)
    root = parse_xml(xml)
    root_name = get_local_name(root)
    if root_name == "html":
        return [parse_html_book([xml], source)]
    if description := _UNSUPPORTED_XML_ROOTS.get(root_name):
        raise UnreadableError(f"{description}, which is not read; save its texts as a table")
    if root.find(".//{http://www.w3.org/2001/XInclude}include") is not None:
        raise UnreadableError(
            "XML that includes other files by XInclude; merge them first with xmllint --xinclude"
        )
    if root_name.lower().startswith("tei") or root.find("{*}teiHeader") is not None:
        return parse_tei(root, source)
    text = extract_text(root, should_skip=lambda _: False, is_block=lambda _: True)
    return [ExtractedText(text=remove_blank_lines(text))]
