"""Removal of quoted text and signatures from the body of a mail message.

Quoting is detected mostly by structure, which is the same in every language: a prefix on each
line, an attribution line with a date and an address, or a block of headers. Inline replies between
quotations are kept.
"""

import re

from ngramdb.readers.source import Source

# Emacs puts a name before the ">".
_QUOTE_PREFIX = re.compile(r"\s{0,4}(?:\|?>|[^\W\d_]{1,15}>(?: |$))")
_ADDRESS = re.compile(r"\w@[\w-]+\.\w")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d[./-]\d\d?[./-]\d\d")
_TIME = re.compile(r"\d[:.h]\d\d(?![\d./])")
_WROTE = re.compile(
    r"(?i)\b(?:wrote|writes|schrieb|écrit|escribi[óo]|scritto|escreveu|schreef|geschreven|skrev"
    r"|kirjoitti|nap[ií]sa[lło]a?|pisze|írta|scris|yazdı|menulis|viết|έγραψε|пишет|написа[лв]?а?)\b"
    r"|כתב|كتب|写道|寫道|작성|のメール|書きました"
)
_FORWARDED = re.compile(
    r"(?i)forwarded|original (?:message|mail)|reply message|weitergeleitet|ursprüngliche|reenviad"
    r"|original-?nachricht|mensa(?:je|gem) original|réexpédié|transféré|d'origine|inoltrat"
    r"|messaggio originale|doorgestuurd|oorspronkelijk|encaminhad|videresend|vidarebefordr"
    r"|oprindelig|opprinnelig|ursprungligt|välitetty|alkuperäinen|przekaz|oryginalna|přeposíl"
    r"|původní|továbbított|переадресов|пересыла|исходное сообщ|転送|元のメッセージ|转发|轉寄"
    r"|原始邮件|원본 메[시일]"
)
_HEADER = re.compile(r"\s*\*?([^\W\d_][\w .-]{0,20}?)\s?\*?[:：]")
_FROM_LABEL = re.compile(
    "from|von|de|da|van|fra|från|od|от|от кого|від|lähettäjä|feladó|kimden|gönderen|de la|από"
    "|šalje|saatja|nuo|dari|từ|מאת|من|差出人|送信者|发件人|寄件者|보낸 사람|보낸사람"
)
_SUBJECT_LABEL = re.compile(
    "subject|betreff|objet|sujet|asunto|assunto|oggetto|onderwerp|emne|ämne|aihe|temat|předmět"
    "|predmet|tárgy|konu|subiect|тема|θέμα|נושא|الموضوع|件名|主题|主旨|제목"
)
_SENT_FROM = re.compile(
    r"(?i)\(?(?:sent (?:from|via|with|using)|von meinem|gesendet (?:von|mit)|envoyé d"
    r"|(?:\w+ ){0,2}outlook \w+ (?:ios|android)(?: \w+)?$|diese nachricht wurde von meinem|從我的"
    r"|enviado d|inviato da|verstuurd vanaf|verzonden (?:vanaf|met)|sendt fra|skickat från"
    r"|wysłane z|odesláno z|lähetetty|отправлено (?:с|из)|发自我的|从我的|\w+から送信)"
)
_PRODUCT_NAME = re.compile(
    r"(?i)iphone|ipad|android|ios\b|blackberry|samsung|galaxy|huawei|outlook|mail|phone|mobil"
    r"|ipod|tablet"
)
_DISCLAIMER = re.compile(
    r"(?is)(?=.*(?:confidential|privileged|vertraulich|confidentiel|confidencial|riservat))"
    r".*(?:intended (?:only|solely|recipient)|addressee|in error|irrtümlich|par erreur|por error)"
)
_CONTACT_DETAILS = re.compile(
    r"\d{3}\)?[ .-]?\d{3}[ .-]?\d{3}|\+\d[\d ()-]{7}|\w@\w|www\.|https?://"
)
# Software inserts this text for links, attachments and cryptographic signatures.
_GENERATED_TEXT = re.compile(
    r"""(?mx)
    <(?:mailto|tel):[^<>]*> | (?<=\S)<https?://[^<>]*> | \[(?:cid|image):[^\[\]]*\]
    | <<[ ]?(?:File:[ ])?[^<>\n]{1,100}\.\w{2,4}[ ]?>> | \(See[ ]attached[ ]file:[^()]{1,200}\)
    | \[\[alternative[ ]\w+[ ]version[ ]deleted\]\] | ^\[Non-text[ ]portions[ ].*\]
    | ^-{5,}[ ]next[ ]part[ ]-{5,}$(?s:.*)  # Mailman's archives
    | ^begin[ ][0-7]{3}[ ].+(?:\n[ -`]+)+(?:\nend$)?  # uuencode
    | ^-----BEGIN[ ]PGP[ ](?:SIGNED[ ]MESSAGE.*(?:\n.+)*|(?s:.*))"""
)
_HORIZONTAL_RULE = re.compile(r"\*?[-_=]{2}(?:[-_=]|.*[-_=]{2}$)")
_LOTUS_NOTES_TIMESTAMP = re.compile(r"\d\d/\d\d/\d{2,4} \d\d:\d\d(?::\d\d)?(?: [AP]M)?$")
_SIGNATURE_DELIMITERS = ("-- ", "--\xa0")
_MAX_GENERATED_LINE_LENGTH = 300  # The lines that clients put around a quotation are shorter.
_MAX_HEADER_LINE_LENGTH = 3000
_MIN_WRAP_WIDTH = 70  # Clients wrap lines at 72 to 78 characters.
_MAX_BLOCK_LINES = 10  # This limits a header block or a signature.
_MAX_RECIPIENT_LINES = 200  # A recipient list may extend a header block by this many lines.


def strip_quotes_and_signatures(body: str, sender_name: str, source: Source) -> str:
    """Return the text that the sender wrote in `body`, and record the omissions in `source`.

    `sender_name` is the display name, which helps to detect a signature without a delimiter.
    """
    lines = _normalize_quote_prefixes(_GENERATED_TEXT.sub("", body)).split("\n")
    text = "\n".join(_select_sender_lines(lines, source))
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    stripped_text = _strip_footer(text, sender_name)
    if stripped_text != text:
        source.left_out.append("signature")
    return stripped_text


def _select_sender_lines(lines: list[str], source: Source) -> list[str]:
    """Return the `lines` that are neither quoted nor in a delimited signature."""
    sender_lines: list[str] = []
    index = 0
    has_quote = False
    is_in_signature = False
    while index < len(lines):
        if _is_embedded_message_start(lines, index):
            has_quote = True
            _remove_embedded_message_preamble(sender_lines)
            break
        attribution_length = _count_attribution_lines(lines, index)
        if attribution_length or _is_quoted(lines, index):
            index += attribution_length or 1
            has_quote = True
            is_in_signature = False
            if _QUOTE_PREFIX.match(lines[index - 1]) or _is_quote_next(lines, index):
                continue
            break  # The remaining lines are quoted without a prefix.
        if not is_in_signature and lines[index] in _SIGNATURE_DELIMITERS:
            source.left_out.append("signature")
            is_in_signature = True
        if not is_in_signature:
            sender_lines.append(lines[index].rstrip())
        index += 1
    if has_quote:
        source.left_out.append("quoted reply")
    return sender_lines


def _normalize_quote_prefixes(body: str) -> str:
    """Replace the quote prefix "|" or ":" in `body` by ">" if it follows an attribution line."""
    for match in re.finditer(r"(?m)^(.{1,200}):\n{1,2} ?([|:]) ", body):
        if _WROTE.search(match[1]):
            return re.sub(rf"(?m)^ ?[{match[2]}](?=[ |:>]|$)", ">", body)
    return body


def _is_quoted(lines: list[str], index: int) -> bool:
    """Return whether `lines[index]` has a quote prefix, or is the wrapped end of a quoted line."""
    line = lines[index]
    if _QUOTE_PREFIX.match(line):
        return True
    if not (0 < index < len(lines) - 1 and 0 < len(line.split()) <= 3):
        return False
    previous_line = lines[index - 1].rstrip()
    return bool(
        len(previous_line) + len(line) >= _MIN_WRAP_WIDTH
        and not previous_line.endswith((".", "?", "!", ":"))
        and _QUOTE_PREFIX.match(previous_line)
        and _QUOTE_PREFIX.match(lines[index + 1])
    )


def _is_quote_next(lines: list[str], index: int) -> bool:
    """Return whether the first non-blank line of the four from `index` has a quote prefix."""
    next_line = next((line for line in lines[index : index + 4] if line.strip()), "")
    return bool(_QUOTE_PREFIX.match(next_line))


def _count_attribution_lines(lines: list[str], index: int) -> int:
    """Return the line count of the attribution ("On DATE, NAME wrote:") at `index`, or 0."""
    first_line = lines[index].strip()
    if (
        not first_line
        or len(first_line) > _MAX_GENERATED_LINE_LENGTH
        or _QUOTE_PREFIX.match(lines[index])
    ):
        return 0
    max_line_count = 3 if _can_start_wrapped_attribution(first_line) else 1
    for line_count, line in enumerate(lines[index : index + max_line_count], start=1):
        if not line.strip() or len(line) > _MAX_GENERATED_LINE_LENGTH:
            break
        if line_count > 1 and _has_timestamp(line):
            break
        # The ">" may close a wrapped address, as in "<a@b\n> wrote:".
        if _QUOTE_PREFIX.match(line) and not re.match(r"> ?[\w ]{0,25}:\s*$", line):
            break
        end = index + line_count
        text = " ".join(map(str.strip, lines[index:end]))
        if _is_attribution(text, precedes_quote=_is_quote_next(lines, end)):
            return line_count
    return 0


def _can_start_wrapped_attribution(line: str) -> bool:
    return not line.endswith((".", "!", "?")) and bool(
        _has_timestamp(line)
        or (_ADDRESS.search(line) and "<" in line)
        or (line.startswith("On ") and _YEAR.search(line))
    )


def _is_attribution(text: str, *, precedes_quote: bool) -> bool:
    """Return whether `text` is an attribution. Less evidence is needed if it `precedes_quote`."""
    has_delimiter = text.rstrip("- \u200f\u202c").endswith((":", "：")) or text.startswith("--")
    has_verb = bool(_WROTE.search(text))
    has_address = bool(_ADDRESS.search(text))
    has_timestamp = _has_timestamp(text)
    if has_delimiter and sum((has_verb, has_address, has_timestamp)) >= 2:
        return True
    if not precedes_quote:
        return False
    is_short_introduction = len(text.split()) <= 12 and (has_verb or _FORWARDED.search(text))
    return bool(
        (has_delimiter and (has_address or has_timestamp or is_short_introduction))
        or (has_address and _YEAR.search(text) and text.endswith(">"))
        or (has_address and " news:" in text)
        or (has_timestamp and text.startswith("Quoting "))
    )


def _has_timestamp(line: str) -> bool:
    return bool(_YEAR.search(line) and _TIME.search(line))


def _is_embedded_message_start(lines: list[str], index: int) -> bool:
    """Return whether another message starts at `index`, with a titled rule or its own headers."""
    line = lines[index].strip()
    if len(line) > _MAX_HEADER_LINE_LENGTH:
        return False
    if (
        len(line) < _MAX_GENERATED_LINE_LENGTH
        and _HORIZONTAL_RULE.match(line)
        and _FORWARDED.search(line)
    ):
        return True
    if line.startswith(">>> ") and line.endswith(" >>>") and _YEAR.search(line):  # GroupWise
        return True
    if not (match := _HEADER.match(line)):
        return False
    headers = _parse_header_block(lines[index : index + _MAX_BLOCK_LINES + _MAX_RECIPIENT_LINES])
    return _is_message_header(line, match[1].lower(), headers)


def _is_message_header(first_line: str, first_label: str, headers: dict[str, str]) -> bool:
    """Return whether the block `headers`, which starts with `first_line`, heads a message."""
    has_address = bool(_ADDRESS.search(first_line))
    has_timestamp = any(map(_has_timestamp, headers.values()))
    if _FROM_LABEL.fullmatch(first_label):
        has_subject = any(map(_SUBJECT_LABEL.fullmatch, headers))
        return (
            has_subject
            or (has_address and len(headers) > 1)
            or (has_timestamp and len(headers) > 2)
        )
    # Lotus Notes omits From, and some clients put it later.
    if first_label in ("to", "date", "sent", "subject"):
        return "subject" in headers and len(headers.keys() & {"to", "cc", "from", "date"}) > 1
    return has_address and has_timestamp and len(headers) > 3 and first_line.endswith((">", "]"))


def _parse_header_block(lines: list[str]) -> dict[str, str]:
    """Map each lowercase label in the header block at the start of `lines` to its line."""
    headers = {}
    line_count = 0
    for line in lines:
        if match := _HEADER.match(line):
            headers[match[1].lower()] = line[:_MAX_GENERATED_LINE_LENGTH]
        elif "@" in line or ";" in line:
            continue  # The lines of a recipient list do not count towards the limit.
        line_count += 1
        if line_count == _MAX_BLOCK_LINES:
            break
    return headers


def _remove_embedded_message_preamble(lines: list[str]) -> None:
    """Remove the rule, title or sender that precedes an embedded message from `lines`, in place."""
    while lines and not lines[-1].strip(" \t_-=*"):
        lines.pop()
    last_line = lines[-1].strip() if lines else ""
    is_title = (
        last_line.endswith((":", "："))
        and len(last_line.split()) <= 6
        and _FORWARDED.search(last_line)
    )
    if is_title or re.fullmatch(r"--.*--", last_line):
        lines.pop()
    else:
        _remove_lotus_notes_sender(lines)


def _remove_lotus_notes_sender(lines: list[str]) -> None:
    """Remove the name and timestamp that Lotus Notes writes from the end of `lines`, in place."""
    for distance in range(1, min(len(lines), 3) + 1):
        line = lines[-distance]
        if timestamp := _LOTUS_NOTES_TIMESTAMP.search(line):
            del lines[-distance:]
            if lines and lines[-1].lstrip().startswith("Sent by:"):
                lines.pop()
            is_name_above = not line[: timestamp.start()].strip()
            if is_name_above and lines and len(lines[-1].split()) <= 5:
                lines.pop()
            return


def _strip_footer(text: str, sender_name: str) -> str:
    """Remove disclaimers and signatures that lack the "-- " delimiter. A name alone is kept."""
    paragraphs = text.split("\n\n")
    while len(paragraphs) > 1 and len(paragraphs[-1]) > 150 and _DISCLAIMER.match(paragraphs[-1]):
        paragraphs.pop()
    lines = "\n\n".join(paragraphs).split("\n")
    del lines[_find_signature_start(lines, sender_name) :]
    lines = [line for line in lines if not _is_device_signature(line.strip())]
    return "\n".join(lines).strip().rstrip("_").rstrip()


def _find_signature_start(lines: list[str], sender_name: str) -> int:
    """Return the index at which a signature starts in `lines`, or `len(lines)` if none does."""
    name_words = set(re.findall(r"\w\w+", sender_name.lower()))
    for index in range(max(len(lines) - _MAX_BLOCK_LINES, 1), len(lines)):
        line = lines[index].strip()
        following_lines = list(filter(str.strip, lines[index + 1 :]))
        has_short_lines = max(map(len, following_lines), default=0) < 80
        if line == "--" and (has_short_lines or len(following_lines) > 1):
            return index
        is_name = len(name_words) > 1 and set(re.findall(r"\w\w+", line.lower())) == name_words
        is_rule = re.fullmatch(r"[_*=-]{10,}|---", line)
        if (
            (is_name or is_rule)
            and has_short_lines
            and any(map(_CONTACT_DETAILS.search, following_lines))
        ):
            return index
    return len(lines)


def _is_device_signature(line: str) -> bool:
    """Return whether `line` is a default signature such as "Sent from my iPhone"."""
    first_clause, _, remainder = line.partition(",")
    is_short = len(line) <= 80 and len(line.split()) <= 11 and not re.search("[;?]", line)
    is_sentence = remainder and "excuse" not in remainder and not remainder.endswith("phone")
    return bool(
        is_short
        and not is_sentence
        and _SENT_FROM.match(first_clause)
        and _PRODUCT_NAME.search(line)
    )
