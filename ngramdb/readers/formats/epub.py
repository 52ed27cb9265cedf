"""EPUB 2 and 3."""

import posixpath
from urllib.parse import unquote

from ngramdb.readers.archives import Archive
from ngramdb.readers.corpus import UnreadableError
from ngramdb.readers.decoding import decode_text
from ngramdb.readers.formats.html import EDITORIAL_ROLES, parse_html_book
from ngramdb.readers.formats.tree import Element, get_attribute, parse_xml
from ngramdb.readers.source import ExtractedText, Source, get_sole_author, make_metadata

# EPUB 2 gives the types of whole pages in its guide element.
_EDITORIAL_GUIDE_TYPES = EDITORIAL_ROLES | {"title-page", "notes"}
# pandoc and Calibre identify a title page only by its file name.
_TITLE_PAGE_NAMES = ("title_page.xhtml", "titlepage.xhtml")
_ENCRYPTION_PATH = "META-INF/encryption.xml"


def read_epub(source: Source) -> list[ExtractedText]:
    """Return the book in `source` as one text in reading order, with its author and metadata."""
    archive = Archive(source.data)
    container = parse_xml(archive.read("META-INF/container.xml"))
    package_path = container.find(".//{*}rootfile").get("full-path")
    package = parse_xml(archive.read(package_path))
    page_paths = _list_page_paths(package, posixpath.dirname(package_path))
    if _has_encrypted_page(archive, page_paths):
        raise UnreadableError("an EPUB that is locked by DRM")
    pages = [
        decode_text(archive.read(path), None, source.notes.append, markup=True)
        for path in page_paths
    ]
    meta = make_metadata(
        title=package.findtext("{*}metadata//{*}title"),
        date=package.findtext("{*}metadata//{*}date"),
    )
    return [
        ExtractedText(
            text=parse_html_book(pages, source).text, writer=_find_author(package), meta=meta
        )
    ]


def _list_page_paths(package: Element, base_directory: str) -> list[str]:
    """Return the archive paths of the content pages in the spine of `package`."""
    items_by_id = {item.get("id"): item for item in package.iterfind("{*}manifest/{*}item")}
    editorial_hrefs = {
        reference.get("href")
        for reference in package.iterfind("{*}guide/{*}reference")
        if reference.get("type") in _EDITORIAL_GUIDE_TYPES
    }
    spine_items = (
        items_by_id[reference.get("idref")]
        for reference in package.iterfind("{*}spine/{*}itemref")
        if reference.get("linear") != "no"
    )
    return [
        posixpath.normpath(posixpath.join(base_directory, unquote(item.get("href"))))
        for item in spine_items
        if "html" in item.get("media-type", "html")
        and item.get("href") not in editorial_hrefs
        and "nav" not in item.get("properties", "").split()
        and posixpath.basename(item.get("href")) not in _TITLE_PAGE_NAMES
    ]


def _has_encrypted_page(archive: Archive, page_paths: list[str]) -> bool:
    """Return whether any of `page_paths` is encrypted. A book may encrypt only its fonts."""
    if _ENCRYPTION_PATH not in archive.members:
        return False
    references = parse_xml(archive.read(_ENCRYPTION_PATH)).iter("{*}CipherReference")
    return any(unquote(reference.get("URI")) in page_paths for reference in references)


def _find_author(package: Element) -> str | None:
    """Return the only author in `package`, or None. A translation has no author."""
    refinements = package.iterfind("{*}metadata/{*}meta[@property='role']")
    roles = {refinement.get("refines"): refinement.text for refinement in refinements}

    def get_role(person: Element) -> str:
        return get_attribute(person, "role") or roles.get(f"#{person.get('id')}") or "aut"

    creators = package.findall("{*}metadata//{*}creator")
    contributors = package.findall("{*}metadata//{*}contributor")
    if any(get_role(person) == "trl" for person in creators + contributors):
        return None
    return get_sole_author([person.text or "" for person in creators if get_role(person) == "aut"])
