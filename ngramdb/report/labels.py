"""Formatting of names and numbers for pages and charts."""

import re
import unicodedata

_INVALID_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_WIDE_LETTERS = "MWmwЖШЩМЮжшщю"
_MAX_AFFIX_LENGTH = 60  # characters on each side of a truncated label's ellipsis


def replace_invalid_characters(text: str) -> str:
    """Return `text` with U+FFFD for each character that XML forbids or that has no glyph."""
    return _INVALID_CHARACTERS.sub("\ufffd", text)


def estimate_text_width(text: str, font_size: float) -> float:
    """Return a high estimate of the width of `text` in points, as the viewer's font is unknown."""
    return font_size * sum(map(_estimate_em_width, text))


def _estimate_em_width(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in _WIDE_LETTERS:
        return 1
    if character.isupper() or character == "%":
        return 0.72
    return 0.6 if character.isascii() else 0.64


def truncate_label(label: str, font_size: float, max_width: float) -> str:
    """Return `label` on one line of at most `max_width` points.

    The middle is removed, because names often differ only in their suffix.
    """
    line = " ".join(replace_invalid_characters(label).split())
    truncated = line
    affix_length = min(len(line) // 2, _MAX_AFFIX_LENGTH)
    while affix_length > 1 and estimate_text_width(truncated, font_size) > max_width:
        affix_length -= 1
        truncated = f"{line[:affix_length]}…{line[-affix_length:]}"
    return truncated


def format_number(value: float, signed: bool = False) -> str:
    """Return `value` with about three significant digits and no exponent."""
    magnitude = abs(value)
    if magnitude >= 100 or magnitude == int(magnitude):
        decimals = 0
    elif magnitude >= 10:
        decimals = 1
    elif magnitude >= 0.01:
        decimals = 3
    else:
        decimals = 4
    sign = "+" if signed else ""
    return f"{value:{sign},.{decimals}f}".replace("-", "−")


def format_probability(probability: float) -> str:
    """Return `probability` as a percentage that is never rounded to 0% or 100%."""
    if 0.01 <= probability <= 0.99:
        return f"{probability:.0%}"
    return "over 99%" if probability > 0.99 else "under 1%"


def format_tick(value: float, _position: float = 0) -> str:
    """Return the label of an axis tick. The signature is that of a matplotlib formatter."""
    # Adding 0 turns -0.0 into 0.0.
    return f"{round(value, 12) + 0:,.10g}".replace("-", "−")
