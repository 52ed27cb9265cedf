"""Removal of the header, credits, notes and licence from a Project Gutenberg book."""

import re

from ngramdb.readers.source import (
    ExtractedText,
    Source,
    get_sole_author,
    make_metadata,
    normalize_newlines,
)

# A long title continues the start marker on a second line.
_START_MARKER = (
    r"(?im)^[ \t]*\*{3} ?START OF\b.{0,30}GUTENBERG(?:.*\*[ \t]*$|.*\n.*\*{3}[ \t]*$|.*)"
)
_SMALL_PRINT_END = r"""(?imx)^[ \t]*(?:
    \*?END\W{0,2}THE[ ]SMALL[ ]PRINT.* | .{0,20}SMALL[ ]PRINT.*\*END\*[ \t]*$ )"""
_END_MARKER = r"""(?imx)^[ \t*]*(?:
    (?:The[ ])?(?:End[ ]of|Ende[ ]d\w+|Fin[ ]d\w+)[ ](?:th(?:e|is)[ ])?(?:copyrighted[ ])?
        ["“]?(?:Proje[ck]t[ ]Gutenberg|E-?(?:text|book)\b.*Project[ ]Gutenberg)
    | START:[ ]FULL[ ]LICENSE | THE[ ]FULL[ ]PROJECT[ ]GUTENBERG\S*[ ]LICENSE[ \t]*$ )"""
_LICENCE_START = r"(?im)^[ \t*]*(?:Information about Project Gutenberg|START\W*THE SMALL PRINT)"
_CREDIT = r"""(?isx)\W*(?:
    (?:(?:this|the)\s+)?(?:(?:e-?text|e-?book|file|text)\s+(?:was\s+)?)?
        (?:produced|prepared|scanned|transcribed|typed|digiti[sz]ed|proofread|proofed)
        (?:\s+and\s+\w+)?\s+(?:by|from)\s
    | Credits: | Transcriber.?s?.?\s+notes?\W+\w )"""
_PROJECT_MENTION = (
    r"(?i)Project\s+Gutenberg|Distributed\s+Proofread|pgdp\.net|gutenberg\.org|archive\.org"
)
_INLINE_NOTE = r"""(?ix)
    \[(?:Illustration|Transcriber.?s?.?[ ]note|Footnote|Sidenote|Pg[ ]\w)
        (?:[^\[\]]|\[[^\[\]]{0,200}\]){0,5000}+\]
    | <<THIS[ ]ELECTRONIC[ ]VERSION[^<>]{0,2000}>>"""
_CLOSING_NOTE = r"(?im)^[ \t|*_]*Transcriber.?s?.?[ ]notes?\b"
_HEADER_FIELD = r"(?m)^[ \t]*(\w+): +(.*(?:\n {4,}\w[^:\n]*$)*)"
_MAX_TITLE_PAGE_LENGTH = 3000
_MAX_CREDIT_LENGTH = 1000  # A paragraph with more characters is part of the book.
# A note that starts further from the end may be followed by more of the book.
_MAX_CLOSING_NOTE_FRACTION = 0.1
_MAX_CLOSING_NOTE_LENGTH = 3000


def strip_gutenberg_boilerplate(raw_text: str, source: Source) -> ExtractedText:
    """Return the book in `raw_text`. A text that only mentions the project is unchanged."""
    text = normalize_newlines(raw_text)
    header, *books = re.split(_START_MARKER, text)  # Concatenated files give several books.
    if not books:
        header, *books = _split_at_small_print(text)
    if not books:
        if end_marker := re.search(_END_MARKER, text):
            source.left_out.append("Project Gutenberg licence")
            return ExtractedText(text=text[: end_marker.start()])
        return ExtractedText(text=raw_text)

    source.left_out += ["Project Gutenberg licence"] * len(books)
    body = "\n\n".join(_strip_credits(_truncate_at(_END_MARKER, book)) for book in books)
    body = _strip_notes(body, source)
    fields = dict(re.findall(_HEADER_FIELD, header)) if len(books) == 1 else {}
    return ExtractedText(
        text=body.strip() + "\n",
        writer=_find_author(fields),
        meta=make_metadata(title=fields.get("Title")),
    )


def _truncate_at(pattern: str, text: str) -> str:
    """Return the part of `text` before the first match of `pattern`."""
    return re.split(pattern, text, maxsplit=1)[0]


def _split_at_small_print(text: str) -> list[str]:
    """Split `text` into a header and a book at the "small print", or return `[text]`.

    The small print is the licence used until 2003. It precedes the book, or rarely follows it.
    """
    *leading_parts, last_part = re.split(_SMALL_PRINT_END, text)
    if not leading_parts:
        return [text]
    first_part = leading_parts[0]
    if _truncate_at(_END_MARKER, last_part).strip() and not re.search(_END_MARKER, first_part):
        return [first_part, last_part]
    return ["", _truncate_at(_LICENCE_START, first_part)]


def _strip_credits(book: str) -> str:
    """Remove the leading credits of `book`, and title page paragraphs that name the project."""
    prefix = ""
    offset = 0
    for match in re.finditer(r"\S.*(?:\n[ \t]*\S.*)*", book):
        paragraph = match[0]
        if len(paragraph) > _MAX_CREDIT_LENGTH or match.start() > _MAX_TITLE_PAGE_LENGTH:
            break
        prefix += book[offset : match.start()]
        is_credit = re.search(_PROJECT_MENTION, paragraph) or (
            not prefix.strip() and re.match(_CREDIT, paragraph)
        )
        offset = match.end() if is_credit else match.start()
    body = prefix + book[offset:]
    # If nothing remains, no blank line followed the credit, so only its first line is removed.
    return body if body.strip() else book.strip().partition("\n")[2]


def _strip_notes(body: str, source: Source) -> str:
    """Remove footnotes, their references and the transcriber's notes from `body`."""
    footnote_labels = set(re.findall(r"\[Footnote (\w{1,4}):", body))
    body = re.sub(
        r"\[(\w{1,4})\]", lambda match: "" if match[1] in footnote_labels else match[0], body
    )
    body, note_count = re.subn(_INLINE_NOTE, "", body)
    tail_length = min(int(_MAX_CLOSING_NOTE_FRACTION * len(body)), _MAX_CLOSING_NOTE_LENGTH)
    if closing_note := re.compile(_CLOSING_NOTE).search(body, pos=len(body) - tail_length):
        body = body[: closing_note.start()]
        note_count += 1
    source.left_out += ["transcriber's note"] * note_count
    return body


def _find_author(fields: dict[str, str]) -> str | None:
    """Return the only author in the header `fields`, or None. A translation has no author."""
    if any(name.startswith("Translat") for name in fields):
        return None
    return get_sole_author(re.split(r"\n| and ", fields.get("Author", "")))
