"""TEI: the author's text, without the additions of the editor or the encoder."""

import re

from ngramdb.readers.corpus import Meta
from ngramdb.readers.formats.detokenization import detokenize_text, mark_tokens
from ngramdb.readers.formats.tree import Element, extract_text, get_local_name, remove_blank_lines
from ngramdb.readers.hyphens import HYPHENS, collect_vocabulary, rejoin_words
from ngramdb.readers.source import ExtractedText, Source, get_sole_author, make_metadata

# Each of these tags is skipped and counted under its label.
_OMISSION_LABELS = {
    "speaker": "speaker label",
    "stage": "stage direction",
    "sound": "stage direction",
    "castList": "cast list",
    "epigraph": "epigraph",
    "note": "note",
    "del": "deletion",
}
_SKIPPED_TAGS = {
    *("teiHeader", "facsimile", "standOff", "front", "back", "titlePage", "byline", "docAuthor"),
    *("fw", "figure", "desc", "gap", "metamark", "index", "rt", "set", "castGroup", "castItem"),
    *("listWit", "wit", "witDetail", "listApp", "listPerson", "listBibl", "binaryObject"),
    *("lemma", "ana", "interp", "interpGrp", "fs", "spanGrp", "linkGrp", "certainty"),
}
# Each of these tags is skipped only if its parent has one of the listed tags.
_SKIPPED_UNDER_PARENTS = {"bibl": ("cit",), "expan": ("abbr",), "label": ("sp", "said")}
# EpiDoc puts these editorial divisions next to the division of type "edition".
_EDITORIAL_DIVISION_TYPES = ("translation", "commentary", "apparatus", "bibliography")
_BLOCK_TAGS = {
    *("ab", "body", "cb", "cell", "closer", "dateline", "div", "epigraph", "head", "item", "l"),
    *("label", "lb", "lg", "line", "list", "opener", "p", "pb", "row", "salute", "signed", "sp"),
    *("speaker", "stage", "trailer", "u", *(f"div{depth}" for depth in range(8))),
}
# A line or page break inside a word gets this tag, and then this character, which XML forbids.
_WORD_BREAK_TAG = "wordBreak"
_WORD_BREAK = "\0"
# These paths to a date in the header are ordered by closeness to the date of writing.
_DATE_PATHS = (
    "{*}profileDesc/{*}creation//{*}date",
    "{*}profileDesc//{*}correspAction[@type='sent']/{*}date",
    ".//{*}sourceDesc//{*}bibl[@type='firstEdition']//{*}date",
    ".//{*}sourceDesc//{*}date",
    ".//{*}publicationStmt//{*}date",
)
_READING_PATHS = ("{*}lem", "{*}rdgGrp/{*}lem", "{*}rdg", "{*}rdgGrp/{*}rdg")


def parse_tei(root: Element, source: Source) -> list[ExtractedText]:
    """Return one text per TEI document under `root`. A teiCorpus contains several."""
    documents = [
        element for element in root.iter("{*}TEI", "{*}TEI.2") if element.find("{*}TEI") is None
    ]
    return [
        ExtractedText(
            text=_extract_document_text(document, source),
            writer=_find_author(document),
            meta=_extract_metadata(document),
        )
        for document in documents or [root]
    ]


def _find_author(document: Element) -> str | None:
    """Return the only author in the nearest header with authors. A translation has no author."""
    if _is_translation(document):
        return None
    for element in (document, *document.iterancestors()):
        if authors := element.findall("{*}teiHeader/{*}fileDesc/{*}titleStmt/{*}author"):
            return get_sole_author([_extract_name(author) for author in authors])
    return None


def _is_translation(document: Element) -> bool:
    division_types = {div.get("type") for div in document.iterfind("{*}text/{*}body/{*}div")}
    people = document.iterfind("{*}teiHeader/{*}fileDesc/{*}titleStmt/*[@role]")
    has_translator = any(person.get("role").lower() in ("translator", "trl") for person in people)
    return "edition" not in division_types and (has_translator or "translation" in division_types)


def _extract_name(author: Element) -> str:
    person_name = author.find("{*}persName")  # Later ones give the name in other languages.
    name = extract_text(
        author if person_name is None else person_name,
        should_skip=lambda part: get_local_name(part) in ("idno", "note", "affiliation", "email"),
        is_block=lambda tag: tag in ("forename", "surname", "nameLink"),
    )
    return name.replace("\n,", ",")


def _extract_metadata(document: Element) -> Meta:
    """Return the title and the date in the header of `document`."""
    header = document.find("{*}teiHeader")
    if header is None:
        return {}
    title = header.find(".//{*}titleStmt/{*}title")
    date_elements = (element for path in _DATE_PATHS for element in header.iterfind(path))
    dates = (date.get("when") or "".join(date.itertext()).strip() for date in date_elements)
    return make_metadata(
        title=None if title is None else "".join(title.itertext()),
        date=next(filter(None, dates), None),
    )


def _extract_document_text(document: Element, source: Source) -> str:
    """Return the author's text in `document`, whose tree is modified in the process."""
    body = _find_body(document)
    _remove_editorial_divisions(body, source)
    _select_readings(body, source)
    for element in [*body.iterfind(".//*[@break='no']"), *body.iterfind(".//{*}w/{*}lb")]:
        element.tag = _WORD_BREAK_TAG
    is_tokenized = mark_tokens(body)
    text = extract_text(
        body,
        should_skip=lambda element: _should_skip(element, source),
        is_block=_BLOCK_TAGS.__contains__,
        get_text=lambda element: _WORD_BREAK if element.tag == _WORD_BREAK_TAG else element.text,
    )
    text = _join_word_breaks(text)
    if is_tokenized:
        text = detokenize_text(text)
    return rejoin_words(remove_blank_lines(text))


def _find_body(document: Element) -> Element:
    # A sourceDoc repeats the same words page by page, so it is only a fallback.
    candidates = (document.find("{*}text"), document.find("{*}sourceDoc"), document)
    return next(element for element in candidates if element is not None)


def _remove_editorial_divisions(body: Element, source: Source) -> None:
    for parent in body.findall("{*}body/{*}div[@type='edition']/.."):
        divisions = [div for div in parent if div.get("type") not in _EDITORIAL_DIVISION_TYPES]
        source.left_out += ["editorial element"] * (len(parent) - len(divisions))
        parent[:] = divisions


def _should_skip(element: Element, source: Source) -> bool:
    """Return whether `element` is not the author's text, and record a labelled omission."""
    tag = get_local_name(element)
    if tag in _OMISSION_LABELS:
        source.left_out.append(_OMISSION_LABELS[tag])
        return True
    if (
        tag in _SKIPPED_UNDER_PARENTS
        and get_local_name(element.getparent()) in _SKIPPED_UNDER_PARENTS[tag]
    ):
        return True
    return tag in _SKIPPED_TAGS or _is_editorial_reference(element, tag)


def _is_editorial_reference(element: Element, tag: str) -> bool:
    """Return whether `element` is a note reference, or a citation or gazetteer entry of Perseus."""
    if tag == "ref":
        return "note" in element.get("type", "").lower()
    if tag == "reg":
        parent = element.getparent()
        is_in_name = get_local_name(parent) in ("name", "placeName", "persName")
        surrounding_text = f"{parent.text or ''}{element.tail or ''}".strip()
        return is_in_name and (len(parent) > 1 or bool(surrounding_text))
    return tag == "bibl" and "n" in element.attrib


def _select_readings(body: Element, source: Source) -> None:
    """Keep one of each set of alternatives in `body`, which would otherwise be concatenated."""
    for choice in list(body.iter("{*}choice")):
        _replace_content(choice, choice[:1])
    for entry in list(body.iter("{*}app")):
        readings = [reading for path in _READING_PATHS for reading in entry.findall(path)]
        # An entry with a "from" pointer annotates a passage that is already in the text.
        selected_readings = [] if entry.get("from") else readings[:1]
        source.left_out += ["variant reading"] * (len(readings) - len(selected_readings))
        _replace_content(entry, selected_readings)
    for substitution in body.iter("{*}subst"):
        _replace_content(substitution, substitution[:])


def _replace_content(parent: Element, children: list[Element]) -> None:
    """Make `children` the only content of `parent`, with no text between them."""
    parent.text = None
    parent[:] = children
    for child in children:
        child.tail = None


def _join_word_breaks(text: str) -> str:
    """Join the words of `text` that contain a break.

    A hyphen before the break is kept if the compound occurs elsewhere or continues in title case.
    """
    if _WORD_BREAK not in text:
        return text
    text = _WORD_BREAK.join(filter(None, (part.strip() for part in text.split(_WORD_BREAK))))
    vocabulary = collect_vocabulary(text)

    def resolve_hyphen(match: re.Match[str]) -> str:
        is_compound = f"{match[1]}-{match[2]}".lower() in vocabulary or match[2].istitle()
        return f"{match[1]}-" if is_compound else match[1]

    text = re.sub(rf"\b(\w++)[{HYPHENS}]{_WORD_BREAK}(?=(\w+))", resolve_hyphen, text)
    return text.replace(_WORD_BREAK, "")
