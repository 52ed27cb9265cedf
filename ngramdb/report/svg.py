"""Post-processing of matplotlib's SVG for browsers, and for pages that embed several charts."""

import re
from collections.abc import Mapping, Sequence

from lxml import etree

from ngramdb.report.labels import replace_invalid_characters

_SVG = "{http://www.w3.org/2000/svg}"
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
# These are the page's fonts. None is wider than DejaVu Sans, which the layout was computed with.
_FONT_FAMILIES = (
    "'Noto Sans','Segoe UI','Helvetica Neue',Arial,'Liberation Sans','DejaVu Sans',sans-serif"
)


def to_browser_svg(svg: bytes, title: str, tooltips: Mapping[str, Sequence[str]]) -> bytes:
    """Return `svg` with the page's fonts, an accessible `title` and `tooltips`.

    `tooltips` maps the id of a group element to one tooltip for each of the group's shapes.
    """
    root = etree.fromstring(svg)
    # In a page, the rule in matplotlib's style sheet would apply to every element.
    etree.strip_elements(root, f"{_SVG}style", f"{_SVG}metadata", etree.Comment)
    root.attrib.update(
        {
            "role": "img",
            "aria-label": title,
            "font-family": _FONT_FAMILIES,
            "stroke-linejoin": "round",
        }
    )
    for text in root.iter(f"{_SVG}text"):
        text.set("style", re.sub(r"font-family: [^;]*;? ?", "", text.get("style")))
    for group in root.iter(f"{_SVG}g"):
        if group_tooltips := tooltips.get(group.attrib.pop("id", "")):
            elements = group.iter(f"{_SVG}path", f"{_SVG}use", f"{_SVG}text")
            shapes = [element for element in elements if element.getparent().tag != f"{_SVG}defs"]
            for shape, tooltip in zip(shapes, group_tooltips, strict=True):
                etree.SubElement(shape, f"{_SVG}title").text = replace_invalid_characters(tooltip)
    return bytes(etree.tostring(root, encoding="utf-8"))


def to_inline_svg(svg: bytes, id_prefix: str) -> str:
    """Return `svg` without namespaces, which HTML implies, and with `id_prefix` on every id."""
    root = etree.fromstring(svg, etree.XMLParser(remove_blank_text=True))
    for element in root.iter():
        element.tag = etree.QName(element).localname
        if element_id := element.get("id"):
            element.set("id", id_prefix + element_id)
        if href := element.attrib.pop(_XLINK_HREF, None):
            element.set("href", href.replace("#", f"#{id_prefix}"))
        if clip_path := element.get("clip-path"):
            element.set("clip-path", clip_path.replace("#", f"#{id_prefix}"))
    etree.cleanup_namespaces(root)
    return str(etree.tostring(root, encoding="unicode"))
