"""Rich Text Format. The input is preprocessed so that striprtf returns only the visible text."""

import re

lazy from striprtf.striprtf import rtf_to_text

from ngramdb.readers.corpus import UnreadableError
from ngramdb.readers.source import ExtractedText, Source

# This matches a control word for visibility or table cells, an escaped character, or a brace.
_CONTROL_TOKEN = r"\\(v|deleted|plain|cell|nestcell)(?![a-z])(\d*) ?|\\[\\{}]|[{}]"


def read_rtf(source: Source) -> list[ExtractedText]:
    """Return the text of `source`, without hidden text, link targets or list numbers."""
    rtf = _decode_rtf(source.data)
    if not rtf.lstrip().startswith("{\\rtf"):
        raise UnreadableError("not an RTF file: it does not start with '{\\rtf'")
    rtf = rtf.replace("HYPERLINK", "")  # striprtf would append each link's URL to its text.
    rtf = re.sub(r"\{(?=\\(?:listtext|pntext)\b)", r"{\\*", rtf)  # This skips list numbers.
    text = rtf_to_text(_rewrite_hidden_text_and_cells(rtf, source))
    # The round trip through UTF-16 combines surrogate pairs.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return [ExtractedText(text=text.strip())]


def _decode_rtf(data: bytes) -> str:
    """Decode `data`, whose unescaped characters are in UTF-8 or in the document's code page."""
    try:
        return data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError:
        return re.sub(rb"[\x80-\xff]", lambda match: b"\\'%02x" % ord(match[0]), data).decode()


def _rewrite_hidden_text_and_cells(rtf: str, source: Source) -> str:
    """Wrap hidden and deleted text in `rtf` in ignorable groups, and end each cell with a tab."""
    hidden_stack = [False]  # There is one item per open group.

    def rewrite_token(match: re.Match[str]) -> str:
        token, control_word, parameter = match.group(0, 1, 2)
        was_hidden = hidden_stack[-1]
        is_parent_hidden = len(hidden_stack) > 1 and hidden_stack[-2]
        if token == "{":
            hidden_stack.append(was_hidden)
        elif token == "}" and len(hidden_stack) > 1:
            hidden_stack.pop()
            return "}}" if was_hidden and not is_parent_hidden else "}"
        elif control_word in ("cell", "nestcell"):
            return "\\tab "
        elif control_word and not is_parent_hidden:
            is_hidden = control_word != "plain" and parameter != "0"
            hidden_stack[-1] = is_hidden
            if is_hidden and not was_hidden:
                source.left_out.append("hidden passage")
                return "{\\*\\hidden "
            if was_hidden and not is_hidden:
                return "}" + token
        return token

    return re.sub(_CONTROL_TOKEN, rewrite_token, rtf)
