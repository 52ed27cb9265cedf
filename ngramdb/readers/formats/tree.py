"""XML parsing and text extraction, shared by the formats that are element trees."""

import re
from collections.abc import Callable
from typing import Any
lazy from html.entities import html5

from lxml import etree

type Element = Any  # lxml has no type stubs.


class _EmptyDTDResolver(etree.Resolver):  # type: ignore[misc]
    """Resolves every DTD to an empty one. With `collect_ids=False`, libxml2 tries to load it."""

    def resolve(self, url: str, public_id: str, context: object) -> object:
        return self.resolve_string(" ", context)


def parse_xml(xml: str | bytes) -> Element:
    """Return the root element of `xml`. The encoding declaration of a str is ignored."""
    parser = etree.XMLParser(
        encoding="utf-8" if isinstance(xml, str) else None,
        resolve_entities="internal",  # An entity never loads a file or a URL.
        remove_comments=True,
        remove_pis=True,
        huge_tree=True,
        collect_ids=False,  # Duplicate IDs are allowed.
    )
    parser.resolvers.add(_EmptyDTDResolver())
    if isinstance(xml, str):
        xml = _replace_html_entities(xml).lstrip().encode()
    return etree.fromstring(xml, parser)


def _replace_html_entities(xml: str) -> str:
    """Replace undeclared entities in `xml`, such as &eacute;, by HTML's character references.

    Old TEI files take these entities from a DTD, which is never loaded.
    """
    declared_names = {"amp", "lt", "gt", "quot", "apos", *re.findall(r"<!ENTITY\s+([\w.-]+)", xml)}
    for dtd_name in set(re.findall(r"<!ENTITY\s+%\s+([\w.-]+)\s+(?:PUBLIC|SYSTEM)\b", xml)):
        xml = xml.replace(f"%{dtd_name};", "")
    header_offsets = range(xml.find("<teiHeader"), xml.find("</teiHeader>"))

    def replace_entity(match: re.Match[str]) -> str:
        if match[1] in declared_names:
            return match[0]
        # Unknown entities in the header, where they name funders, can be dropped.
        fallback = " " if match.start() in header_offsets else ""
        characters = html5.get(f"{match[1]};", fallback)
        return "".join(f"&#{ord(character)};" for character in characters) or match[0]

    return re.sub(r"&([\w.-]+);", replace_entity, xml)


def extract_text(
    root: Element,
    *,
    should_skip: Callable[[Element], bool],
    is_block: Callable[[str], bool],
    get_text: Callable[[Element], str | None] = lambda element: element.text,
) -> str:
    """Return the text under `root` in document order.

    `should_skip(element)` excludes a subtree, `is_block(local_name)` puts line breaks around an
    element, and `get_text(element)` gives the text that precedes the element's children.
    """
    parts = []
    walker = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        if is_block(get_local_name(element)):
            parts.append("\n")
        if event == "end":
            parts.append("" if element is root else element.tail or "")
        elif should_skip(element):
            walker.skip_subtree()
        else:
            parts.append(get_text(element) or "")
    return "".join(parts)


def remove_blank_lines(text: str) -> str:
    """Return `text` without its empty and whitespace-only lines."""
    return "\n".join(line for line in text.split("\n") if line.strip())


def get_local_name(element: Element) -> str:
    """Return the tag of `element` without its namespace, or "" for a comment or an entity."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def get_attribute(element: Element, name: str, default: str = "") -> str:
    """Return the attribute of `element` with the local name `name`, in any namespace."""
    values = (value for key, value in element.items() if key.rpartition("}")[2] == name)
    return next(values, default)
