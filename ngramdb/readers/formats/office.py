"""XML-based word processor formats: DOCX and OpenDocument text."""

from ngramdb.readers.archives import Archive
from ngramdb.readers.corpus import UnreadableError
from ngramdb.readers.formats.tree import (
    Element,
    extract_text,
    get_attribute,
    get_local_name,
    parse_xml,
    remove_blank_lines,
)
from ngramdb.readers.source import ExtractedText, Source

_DOCX_SKIPPED_TAGS = {
    *("del", "moveFrom"),  # Tracked changes are read as accepted.
    *("pPr", "rt"),  # These hold tab stops and phonetic guides.
    "Fallback",  # This holds a second copy of each text box.
}
_DOCX_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}

# Each of these tags is skipped and counted under its label.
_ODT_OMISSION_LABELS = {"note": "note", "annotation": "comment", "placeholder": "placeholder"}
_ODT_SKIPPED_TAGS = {
    "tracked-changes",  # This holds the deleted text, so changes are read as accepted.
    *("ruby-text", "number", "hidden-text", "table-of-content", "alphabetical-index"),
    *("title", "desc", "binary-data", "forms"),  # These belong to images and form controls.
}
_ODT_CHARACTERS = {"tab": "\t", "line-break": "\n"}
_ODT_MAX_SPACES = 20  # A run of spaces is stored as a count, which could be of any size.


def read_docx(source: Source) -> list[ExtractedText]:
    """Return the visible body text of a transitional or strict DOCX file.

    The two variants differ only in their namespaces. python-docx is not used because it rejects
    the strict variant and broken links, and omits tracked insertions.
    """
    archive = Archive(source.data)
    body = _parse_docx_body(archive)
    hidden_styles = _find_docx_hidden_styles(archive)

    def should_skip(element: Element) -> bool:
        tag = get_local_name(element)
        if tag == "r" and _is_hidden_run(element, hidden_styles):
            source.left_out.append("hidden passage")
        elif tag == "sdt" and _is_enabled(element.find("{*}sdtPr/{*}showingPlcHdr")):
            source.left_out.append("placeholder")
        elif tag == "sdt" and _is_table_of_contents(element):
            source.left_out.append("editorial element")
        else:
            return tag in _DOCX_SKIPPED_TAGS
        return True

    text = extract_text(
        body, should_skip=should_skip, is_block=lambda tag: tag == "p", get_text=_get_docx_text
    )
    return [ExtractedText(text=remove_blank_lines(text))]


def _parse_docx_body(archive: Archive) -> Element:
    """Return the body element of the main document part in `archive`."""
    targets = [
        relationship.get("Target")
        for relationship in parse_xml(archive.read("_rels/.rels"))
        if relationship.get("Type").endswith("/officeDocument")
    ]
    body = parse_xml(archive.read(targets[0].lstrip("/"))).find("{*}body") if targets else None
    if body is None:
        raise UnreadableError("an Office file that is not a Word document")
    if body.find(".//{*}altChunk") is not None:
        raise UnreadableError(
            "a DOCX file with another document inside; open it in Word and save it"
        )
    return body


def _get_docx_text(element: Element) -> str | None:
    tag = get_local_name(element)
    return element.text if tag == "t" else _DOCX_CHARACTERS.get(tag)


def _is_table_of_contents(control: Element) -> bool:
    gallery = control.find("{*}sdtPr/{*}docPartObj/{*}docPartGallery")
    return gallery is not None and get_attribute(gallery, "val") == "Table of Contents"


def _is_enabled(toggle: Element | None) -> bool:
    """Return whether the DOCX on/off property `toggle` is present and on."""
    return toggle is not None and get_attribute(toggle, "val") not in ("0", "false", "off")


def _is_hidden_run(run: Element, hidden_styles: set[str]) -> bool:
    """Return whether `run` is hidden directly, or by its character or paragraph style."""
    if (vanish := run.find("{*}rPr/{*}vanish")) is not None:
        return _is_enabled(vanish)
    if not hidden_styles:
        return False
    styles = run.findall("{*}rPr/{*}rStyle")
    for paragraph in run.iterancestors("{*}p"):
        styles += paragraph.findall("{*}pPr/{*}pStyle")
    return any(get_attribute(style, "val") in hidden_styles for style in styles)


def _find_docx_hidden_styles(archive: Archive) -> set[str]:
    """Return the IDs of the styles that hide their text, directly or by inheritance."""
    if "word/styles.xml" not in archive.members:
        return set()
    hidden_ids = []
    child_ids: dict[str, list[str]] = {}
    for style in parse_xml(archive.read("word/styles.xml")).iterfind("{*}style"):
        style_id = get_attribute(style, "styleId")
        vanish = style.find("{*}rPr/{*}vanish")
        parent = style.find("{*}basedOn")
        if _is_enabled(vanish):
            hidden_ids.append(style_id)
        elif vanish is None and parent is not None:
            child_ids.setdefault(get_attribute(parent, "val"), []).append(style_id)
    for style_id in hidden_ids:  # The list is the queue of a breadth-first search.
        hidden_ids += child_ids.pop(style_id, [])
    return set(hidden_ids)


def read_odt(source: Source) -> list[ExtractedText]:
    """Return the visible body text of a zipped or flat OpenDocument text file."""
    root = parse_xml(_read_odt_content(source))
    body = root.find("{*}body/{*}text")
    if body is None:
        raise UnreadableError("an OpenDocument file that is not a text")
    hidden_styles = {
        get_attribute(properties.getparent(), "name")
        for properties in root.iterfind(".//{*}style/{*}text-properties")
        if get_attribute(properties, "display") == "none"
    }

    def should_skip(element: Element) -> bool:
        tag = get_local_name(element)
        if tag in _ODT_OMISSION_LABELS:
            source.left_out.append(_ODT_OMISSION_LABELS[tag])
        elif (
            get_attribute(element, "style-name") in hidden_styles
            or get_attribute(element, "display") == "none"
        ):
            source.left_out.append("hidden passage")
        else:
            return tag in _ODT_SKIPPED_TAGS
        return True

    text = extract_text(
        body,
        should_skip=should_skip,
        is_block=lambda tag: tag in ("p", "h"),
        get_text=_get_odt_text,
    )
    return [ExtractedText(text=remove_blank_lines(text))]


def _read_odt_content(source: Source) -> bytes:
    if source.suffix == ".fodt":  # The flat variant is not zipped.
        return source.data
    archive = Archive(source.data)
    manifest_path = "META-INF/manifest.xml"
    if manifest_path in archive.members and b"encryption-data" in archive.read(manifest_path):
        raise UnreadableError("an encrypted ODT file; save a copy without its password")
    return archive.read("content.xml")


def _get_odt_text(element: Element) -> str | None:
    tag = get_local_name(element)
    if tag == "s":
        return " " * min(int(get_attribute(element, "c", default="1")), _ODT_MAX_SPACES)
    return _ODT_CHARACTERS.get(tag) or element.text
