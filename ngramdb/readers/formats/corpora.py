"""Formats of research corpora: Aozora Bunko, the Blog Authorship Corpus, CoNLL-U and OpenITI.

The frequency tables of stylo are detected here too, in order to reject them.
"""

import re
from contextlib import suppress
from datetime import date
lazy import html

from ngramdb.readers.corpus import UnreadableError
from ngramdb.readers.source import (
    ExtractedText,
    Source,
    get_sole_author,
    make_metadata,
    normalize_newlines,
)

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CONLLU_COLUMN_COUNT = 10
_OPENITI_EDITORIAL_SECTION = r"(?m)^### \|(?:EDITOR|PARATEXT)\|.*(?:\n(?!### ).*)*"
# OpenITI is in Arabic script, so a token that starts with a Latin letter is a tag or page number.
_OPENITI_TAG = (
    r"!\[[^\[\]\n]*\]\([^()\n]*\)|(?m:^#\S*(?: [|$]+\w*[|$]?)?)|%~%|[@$]?[A-Za-z][!-~]*|[%|]"
)
# A row of a frequency table is a word or a quoted title, followed by numbers.
_FREQUENCY_ROW = r'(?:"[^"]*"|\S++)(?:[ \t]++\d[\d.,e-]*+){2,}+\s*'


def parse_aozora(text: str, source: Source) -> ExtractedText:
    """Return an Aozora Bunko `text` without its header, colophon, ruby and typesetting notes."""
    body, *colophon = re.split(
        r"(?m)^底本：|［＃本文終わり］", normalize_newlines(text), maxsplit=1
    )
    header_lines, body = _split_aozora_header(body, has_colophon=bool(colophon))
    body, note_count = re.subn(r"※?［＃(?:[^［］\n]|［[^［］\n]*］)*］", "", body)
    body, ruby_count = re.subn(r"《[^《》\n]*》", "", body)
    source.left_out += ["editor's note"] * note_count + ["ruby annotation"] * ruby_count
    title, *credit_lines = header_lines or [""]
    is_translation = any(line.rstrip().endswith("訳") for line in header_lines)
    author = None if is_translation else get_sole_author(credit_lines[-1:])
    return ExtractedText(
        text=body.replace("｜", "").strip(), writer=author, meta=make_metadata(title=title)
    )


def _split_aozora_header(text: str, *, has_colophon: bool) -> tuple[list[str], str]:
    """Return the title and author lines of `text`, and its body."""
    # The header precedes a notation legend, which lies between two horizontal rules.
    header = re.match(r"(?s)(.{0,400}?)\n-{20,} *\n.*?\n-{20,} *\n", text)
    if not header and has_colophon:
        # A work without notation has no legend, only a blank line.
        header = re.match(r"((?:[^\s。、][^\n。]{0,60}\n){2,4})\n(?=\s*\S)", text)
    if not header:
        return [], text
    return header[1].strip().split("\n"), text[header.end() :]


def read_blog(source: Source) -> list[ExtractedText]:
    """Return the posts of a Blog Authorship Corpus file, whose XML is seldom well-formed."""
    pieces = []
    for entry in source.decode_with_lf().split("</post>")[:-1]:
        header, _, post = entry.partition("<post>")
        # The corpus has the placeholder "urlLink" in place of each link.
        text = html.unescape(re.sub(r"\burlLink\b ?", "", post))
        pieces.append(
            ExtractedText(text=text.strip(), meta=make_metadata(date=_parse_blog_date(header)))
        )
    return pieces


def _parse_blog_date(header: str) -> str | None:
    """Return the ISO date in a post's `header`, or None if it is invalid or not in English."""
    if match := re.search(r"<date>(\d+),(\w{3})\w*,(\d{4})<", header):
        with suppress(ValueError):
            month = _MONTHS.index(match[2].lower()) + 1
            return date(year=int(match[3]), month=month, day=int(match[1])).isoformat()
    return None


def read_conllu(source: Source) -> list[ExtractedText]:
    """Return the sentences of a CoNLL-U treebank, one per line, without their annotation."""
    parts = []
    last_word_id = 0
    for line_number, line in enumerate(source.decode_with_lf().split("\n"), start=1):
        fields = line.rstrip().split("\t")
        if not line.strip():
            last_word_id = 0
            parts.append("\n")
        elif line.startswith("#") or "." in fields[0]:  # This is a comment or an empty node.
            continue
        elif len(fields) != _CONLLU_COLUMN_COUNT:
            raise UnreadableError(
                f"CoNLL, but not CoNLL-U: line {line_number} must have"
                f" {_CONLLU_COLUMN_COUNT} columns, got {len(fields)}"
            )
        # A multiword token, such as "du" with ID 1-2, replaces its words, "de" and "le".
        elif int(fields[0].partition("-")[0]) > last_word_id:
            last_word_id = int(fields[0].rpartition("-")[2])
            separator = "" if "SpaceAfter=No" in fields[-1] else " "
            parts.append(fields[1] + separator)
    return [ExtractedText(text="".join(parts).replace(" \n", "\n").strip())]


def read_openiti(source: Source) -> list[ExtractedText]:
    """Return the text of an OpenITI mARkdown file, without metadata, tags or editorial sections."""
    text = source.decode_with_lf().rpartition("#META#Header#End#")[2]
    text = re.sub(_OPENITI_EDITORIAL_SECTION, "", text).replace("\n~~", " ")
    text = re.sub(r"(?m)^#META#.*", "", text)
    lines = re.sub(_OPENITI_TAG, " ", text).split("\n")
    return [ExtractedText(text="\n".join(" ".join(line.split()) for line in lines if line.strip()))]


def reject_frequency_table(source: Source) -> None:
    """Raise UnreadableError if `source` is a table of word frequencies, which contains no text."""
    rows = source.decode_with_lf().strip().split("\n")[1:]
    if rows and all(re.fullmatch(_FREQUENCY_ROW, row) for row in rows):
        raise UnreadableError("a frequency table, such as stylo writes; give the texts themselves")
