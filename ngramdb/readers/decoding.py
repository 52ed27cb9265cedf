"""Decode bytes to text, and detect the encoding if it is not UTF-8."""

import codecs
import re
from collections.abc import Callable

lazy import chardet

from ngramdb.errors import OptionError
from ngramdb.readers.corpus import UnreadableError

# chardet scores only the first 16 KB of its input, and ASCII does not discriminate between
# encodings. The sample therefore keeps only the two ends of each long ASCII run.
_LONG_ASCII_RUN = rb"(?<![\x01-\x7f])([\x01-\x7f]{64})[\x01-\x7f]+([\x01-\x7f]{64})"
_DECLARATION_BYTES = 1024  # HTML and XML declare their encoding within this prefix.


def check_encoding(encoding: str) -> None:
    """Raise OptionError unless `encoding` is the name of a text encoding."""
    try:
        "a".encode(encoding)
    except LookupError, ValueError:
        raise OptionError(
            f"no encoding '{encoding}'; `encoding=` takes names such as windows-1251 or utf-16"
        ) from None


def decode_text(
    data: bytes, encoding: str | None, note: Callable[[str], None], *, markup: bool = False
) -> str:
    """Return `data` as text, without a byte-order mark.

    `encoding` applies only if `data` is not valid UTF-8 and has no UTF-16 byte-order mark; if it is
    None, it is detected. `note` receives a message if the encoding is not UTF-8 or ASCII.
    `markup` means that `data` may begin with an HTML or XML encoding declaration.
    """
    # UTF-16 and binary data can also be valid UTF-8, but at least 1% of their bytes are zero.
    has_few_zero_bytes = b"\0" not in data or data.count(0) < len(data) / 100
    if has_few_zero_bytes and not _is_seven_bit_encoded(data, encoding):
        try:
            return data.decode().removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            _reject_corrupt_utf8(data, error_offset=error.start)
    if not encoding or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = _detect_encoding(data, prefix_length=_DECLARATION_BYTES if markup else 0)
    display_name = re.sub(r"^cp(?=125)", "windows-", codecs.lookup(encoding).name)
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        raise UnreadableError(
            f"not valid {display_name}; name its encoding with `encoding=`"
        ) from error
    if not display_name.startswith(("utf-8", "ascii")):
        note(f"read as {display_name}")
    return text.removeprefix("\ufeff")


def _is_seven_bit_encoded(data: bytes, encoding: str | None) -> bool:
    """Return whether `data` is ASCII with escape sequences for other characters, as ISO-2022-JP."""
    if encoding and codecs.lookup(encoding).name.startswith(("iso2022", "hz", "utf-7")):
        return data.isascii()
    return b"\x1b" in data and data.isascii() and bool(re.search(rb"\x1b\$[@B()]", data))


def _reject_corrupt_utf8(data: bytes, error_offset: int) -> None:
    """Raise UnreadableError if `data` is UTF-8 with a few invalid bytes from `error_offset`.

    Decoding such data with another encoding would corrupt every non-ASCII character.
    """
    text = data.decode(errors="replace")
    non_ascii_count = len(text) - len(text.encode("ascii", "ignore"))
    if non_ascii_count >= 3 * text.count("\ufffd"):
        line_number = data.count(b"\n", 0, error_offset) + 1
        raise UnreadableError(
            f"UTF-8 with a broken character on line {line_number}; correct it and save the file"
        )


def _detect_encoding(data: bytes, prefix_length: int) -> str:
    """Return the most likely encoding of `data`. The first `prefix_length` bytes are all scored."""
    sample = data[:prefix_length] + re.sub(_LONG_ASCII_RUN, rb"\1 \2", data[prefix_length:])
    result = chardet.detect(sample, max_bytes=len(sample), prefer_superset=True, compat_names=False)
    if result["encoding"] is None:
        raise UnreadableError("a binary file, not text")
    return result["encoding"]
