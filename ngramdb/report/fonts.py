"""Font fallback: selection of installed fonts for labels in any script."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from ngramdb.errors import NotFoundError

_DEFAULT_FAMILY = "DejaVu Sans"  # bundled with matplotlib, so a chart is the same on every system
_REGULAR_WEIGHT = 400
_MAX_EXAMPLES = 5


def assign_fonts(figure: Figure) -> list[str]:
    """Set the font families of each text in `figure`, and return the characters with no glyph."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    required = set(filter(_needs_glyph, "".join(text.get_text() for text in texts)))
    default_font = font_manager.get_font(font_manager.findfont(_DEFAULT_FAMILY))
    missing = required - _find_supported_characters(default_font, required)
    fallbacks = _find_fallbacks(missing) if missing else {}
    for text in texts:
        families = [
            family
            for family, characters in fallbacks.items()
            if not characters.isdisjoint(text.get_text())
        ]
        text.set_fontfamily([_DEFAULT_FAMILY, *families])
    return sorted(missing.difference(*fallbacks.values()))


def make_missing_font_error(characters: list[str]) -> NotFoundError:
    """Return an error that names one of `characters` for each script."""
    # A character's name starts with its script: "DEVANAGARI LETTER KA", "CJK UNIFIED IDEOGRAPH".
    examples_by_script: dict[str, str] = {}
    for character in characters:
        name = unicodedata.name(character, "unnamed").title().replace("Cjk", "CJK")
        examples_by_script.setdefault(name.split()[0], f"U+{ord(character):04X} {name}")
    examples = ", ".join(list(examples_by_script.values())[:_MAX_EXAMPLES])
    return NotFoundError(
        f"no installed font has {examples}; install a font for that script, such as its Noto Sans,"
        " or save the chart as .svg, which leaves the fonts to the viewer"
    )


def _needs_glyph(character: str) -> bool:
    """Return False for control characters, joiners, direction marks and variation selectors."""
    is_selector = "VARIATION SELECTOR" in unicodedata.name(character, "")
    return unicodedata.category(character) not in ("Cc", "Cf") and not is_selector


def _find_supported_characters(font: FT2Font, characters: set[str]) -> set[str]:
    return {character for character in characters if font.get_char_index(ord(character))}


def _find_fallbacks(characters: set[str]) -> dict[str, set[str]]:
    """Group `characters` by the first installed font family that has their glyph."""
    fallbacks = {}
    remaining = set(characters)
    for family, font in _iter_installed_fonts():
        if supported := _find_supported_characters(font, remaining):
            fallbacks[family] = supported
            remaining -= supported
        if not remaining:
            break
    return fallbacks


def _iter_installed_fonts() -> Iterator[tuple[str, FT2Font]]:
    """Yield each family's name and regular face, with the sans-serif families first."""
    manager = font_manager.fontManager
    # matplotlib never refreshes its font cache, so it would miss a font installed after an error.
    cached_paths = {face.fname for face in manager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - cached_paths):
        with suppress(OSError, RuntimeError, ValueError):  # The font is corrupt or bitmap-only.
            manager.addfont(path)
    faces = sorted(
        (face for face in manager.ttflist if face.style == "normal"),
        key=lambda face: (
            face.weight != _REGULAR_WEIGHT,
            "Sans" not in face.name,
            face.name,
            face.fname,
        ),
    )
    seen_families = set()
    for face in faces:
        # "Last Resort" has a placeholder glyph for every character.
        if face.name not in seen_families and "LastResort" not in face.name.replace(" ", ""):
            seen_families.add(face.name)
            with suppress(OSError, RuntimeError):  # The file was removed after it was cached.
                yield face.name, FT2Font(face.fname, face_index=face.index)
