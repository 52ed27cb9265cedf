"""Restoration of normal spacing in TEI where each word and punctuation token is an element.

`mark_tokens` inserts markers in the tree, and `detokenize_text` resolves them after extraction.
"""

import re
import unicodedata
from itertools import pairwise

from ngramdb.readers.formats.tree import Element, get_local_name

# The markers are Unicode noncharacters, which are reserved for internal use.
_TOKEN_START = "\ufdd1"
_TOKEN_END = "\ufdd2"
_JOIN = "\ufdd3"  # The token's `join` attribute attaches it on this side.
_EXPLICIT_SPACE = "\ufdd4"  # The encoder wrote a space as an element.

_TOKEN_TAGS = ("{*}w", "{*}pc", "{*}c", "{*}tok")
_CLOSING_PUNCTUATION = ",.;:!?)]}…%’”·\u037e،؛؟।॥"
_OPENING_PUNCTUATION = "([{¿¡"
_CLOSING_QUOTES_BY_OPENING = {
    '"': '"',
    "'": "'",
    "“": "”",
    "‘": "’",
    "„": "“”",
    "‚": "‘’",
    "«": "»",
    "»": "«",
}
_ENCLITIC = r"(?i)n['’]t|['’](?:s|d|m|re|ve|ll)|-\w*"
_PROCLITIC = r"(?i)(?:[cdjlmnst]|\w*qu|d[ae]ll|nell|sull|quell|un)['’]|-"
_MAX_QUOTATION_TOKENS = 1000

# Whether a token attaches, without a space, to the previous token and to the next one.
type Attachment = tuple[bool, bool]
_ATTACH_LEFT = (True, False)
_ATTACH_RIGHT = (False, True)
_ATTACH_BOTH = (True, True)


def mark_tokens(body: Element) -> bool:
    """Insert markers around each token in `body`, and return whether it has any tokens."""
    tokens = [
        token
        for token in body.iter(*_TOKEN_TAGS)
        if next(token.iterancestors(*_TOKEN_TAGS), None) is None
    ]
    tokens += [
        sentence
        for sentence in body.iter("{*}s")
        if next(sentence.iter(*_TOKEN_TAGS), None) is None
    ]
    if not tokens:
        return False
    # Newlines become tabs, so that only blocks end lines and indentation differs from a space.
    for element in body.iter():
        element.text = element.text and element.text.replace("\n", "\t")
        element.tail = element.tail and element.tail.replace("\n", "\t")
    for token in tokens:
        _mark_token(token)
    return True


def _mark_token(token: Element) -> None:
    text = token.text or ""
    if get_local_name(token) == "c" and len(token) == 0 and not text.strip():
        token.text = _EXPLICIT_SPACE
        return
    join = token.get("join")
    left_marker = _JOIN if join in ("left", "both") else ""
    right_marker = _JOIN if join in ("right", "both") else ""
    token.text = _TOKEN_START + left_marker + text
    token.tail = right_marker + _TOKEN_END + (token.tail or "")


def detokenize_text(text: str) -> str:
    """Return `text`, which has the markers of `mark_tokens`, with normal spacing."""
    parts = re.split(f"{_TOKEN_START}([^{_TOKEN_START}{_TOKEN_END}]*){_TOKEN_END}", text)
    gaps = parts[::2]  # gaps[i] precedes tokens[i], and the last gap ends the text.
    marked_tokens = parts[1::2]
    tokens = [token.replace(_JOIN, "").strip() for token in marked_tokens]
    has_natural_spacing, has_explicit_spaces = _detect_spacing(tokens, gaps[1:-1])
    attachments = _infer_attachments(tokens, gaps)
    for index, gap in enumerate(gaps[1:-1], start=1):
        if gap.strip(" \t"):
            continue  # The gap has untagged text, an explicit space or the end of a block.
        is_joined = marked_tokens[index - 1].endswith(_JOIN) or marked_tokens[index].startswith(
            _JOIN
        )
        if has_explicit_spaces or is_joined:
            gaps[index] = ""
        elif not has_natural_spacing or "\t" in gap:
            _, previous_attaches_right = attachments[index - 1]
            attaches_left, _ = attachments[index]
            gaps[index] = "" if previous_attaches_right or attaches_left else " "
    text = "".join(gap + token for gap, token in zip(gaps, [*tokens, ""], strict=True))
    text = re.sub(f"[{_TOKEN_START}{_TOKEN_END}{_JOIN}]", "", text)
    text = re.sub(f"[ \t{_EXPLICIT_SPACE}]+", " ", text)
    return "\n".join(line.strip() for line in text.split("\n"))


def _detect_spacing(tokens: list[str], inner_gaps: list[str]) -> tuple[bool, bool]:
    """Return whether `inner_gaps` keep the original spacing, and whether spaces are elements."""
    word_gaps = [
        gap
        for gap, pair in zip(inner_gaps, pairwise(tokens), strict=True)
        if "".join(pair).isalpha()
    ]
    has_natural_spacing = "" in inner_gaps and word_gaps.count(" ") > word_gaps.count("")
    has_explicit_spaces = 2 * sum(_EXPLICIT_SPACE in gap for gap in word_gaps) > len(word_gaps)
    return has_natural_spacing, has_explicit_spaces


def _infer_attachments(tokens: list[str], gaps: list[str]) -> list[Attachment]:
    """Return the attachment of each of `tokens` according to typographic convention."""
    attachments = []
    quote_stack: list[str] = []  # Each item has the characters that can close an open quotation.
    for index, (token, gap) in enumerate(zip(tokens, gaps, strict=False)):
        if "\n" in gap and quote_stack[-1:] in (['"'], ["'"]):
            quote_stack.clear()  # A quotation of several paragraphs reopens in each one.
        if token in ("'", "’") and _is_word_internal_apostrophe(tokens, index):
            attachments.append(_ATTACH_BOTH)
        elif not token:
            attachments.append(_ATTACH_LEFT)
        elif token == "'" and "'" not in tokens[index + 1 : index + _MAX_QUOTATION_TOKENS]:
            # No closing quote follows, so this token cannot open a quotation.
            if quote_stack[-1:] == ["'"]:
                quote_stack.pop()
            attachments.append(_ATTACH_LEFT)
        elif quote_stack and token in quote_stack[-1]:
            quote_stack.pop()
            attachments.append(_ATTACH_LEFT)
        elif token in _CLOSING_QUOTES_BY_OPENING:
            quote_stack.append(_CLOSING_QUOTES_BY_OPENING[token])
            attachments.append(_ATTACH_RIGHT)
        else:
            attachments.append(_infer_non_quote_attachment(token))
    return attachments


def _infer_non_quote_attachment(token: str) -> Attachment:
    attaches_left = (
        not token.strip(_CLOSING_PUNCTUATION)
        or re.fullmatch(_ENCLITIC, token)
        or _is_unspaced_script(token[0])
    )
    attaches_right = (
        token in _OPENING_PUNCTUATION
        or re.fullmatch(_PROCLITIC, token)
        or _is_unspaced_script(token[-1])
    )
    return bool(attaches_left), bool(attaches_right)


def _is_word_internal_apostrophe(tokens: list[str], index: int) -> bool:
    """Return whether the apostrophe `tokens[index]` is part of an elision or a contraction."""
    apostrophe = tokens[index]
    previous_token = tokens[index - 1] if index > 0 else ""
    next_token = tokens[index + 1] if index + 1 < len(tokens) else ""
    is_elision = re.fullmatch(_PROCLITIC, previous_token + apostrophe) and next_token[:1].isalpha()
    return bool(is_elision or next_token == "t" or re.fullmatch(_ENCLITIC, apostrophe + next_token))


def _is_unspaced_script(character: str) -> bool:
    """Return whether `character` is Chinese or Japanese. Korean is wide too, but uses spaces."""
    return unicodedata.east_asian_width(character) in "WF" and not "가" <= character <= "힣"
