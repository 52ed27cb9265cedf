"""Email and Usenet messages: a single message or an mbox file."""

import re
from contextlib import suppress
from email import message_from_bytes, policy
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import parseaddr, parsedate

from ngramdb.readers.corpus import UnreadableError
from ngramdb.readers.decoding import decode_text
from ngramdb.readers.formats.plain import is_text_suffix
from ngramdb.readers.formats.replies import strip_quotes_and_signatures
from ngramdb.readers.source import ExtractedText, Source, make_metadata, normalize_newlines
lazy from ngramdb.readers.formats.html import extract_html_text, parse_html
lazy from ngramdb.readers.formats.tree import remove_blank_lines

_MAIL_SUFFIXES = (".eml", ".emlx", ".mbox", ".mbx")
# A line of prose can start with "From " too, but has no time and is not followed by a header.
# Usenet archives put only a number after "From ", and some versions of Thunderbird nothing.
_MBOX_SEPARATOR = rb"(?m)^From (?:\S.{0,200}\d:\d\d.{0,40}|-?\d* *)\n(?=[!-9;-~]+:)"
_COMMON_HEADERS = {"to", "date", "subject", "newsgroups", "sent", "content-type"}
_GENERATED_HEADERS = {"message-id", "received", "mime-version", "return-path"}
# Mail clients mark quotations and signatures in HTML with these classes or IDs.
_HTML_QUOTE_MARKERS = {
    "yahoo_quoted",
    "protonmail_quote",
    "moz-forward-container",
    "OLK_SRC_BODY_SECTION",
}
_HTML_SIGNATURE_MARKERS = {"gmail_signature", "moz-signature", "Signature", "AppleMailSignature"}
# Mail clients declare these charsets but write their supersets.
_CHARSET_SUPERSETS = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "ks_c_5601-1987": "cp949"}


def read_mail(source: Source) -> list[ExtractedText] | None:
    """Return the sender's text of each message, or None if `source` is not mail."""
    raw_messages = _split_messages(source)
    if source.suffix not in _MAIL_SUFFIXES and not _is_mail(
        _parse_message(raw_messages[0]), source.suffix
    ):
        return None
    return [_convert_message(_parse_message(data), source) for data in raw_messages]


def _split_messages(source: Source) -> list[bytes]:
    """Return the bytes of each message in `source`."""
    data = source.data
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # An editor saved the file as UTF-16.
        data = source.decode_text().encode()
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if source.suffix == ".emlx":  # Apple Mail writes a length, the message and a property list.
        length, _, content = source.data.partition(b"\n")
        data = content[: int(length)]
    if not re.match(_MBOX_SEPARATOR, data):
        return [data]
    escaped_messages = re.split(_MBOX_SEPARATOR, data)[1:]
    return [re.sub(rb"(?m)^>(>*From )", rb"\1", message) for message in escaped_messages]


def _parse_message(data: bytes) -> Message:
    # The newer policies raise on malformed headers, which are common in old mail.
    return message_from_bytes(data, policy=policy.compat32)


def _is_mail(message: Message, suffix: str) -> bool:
    """Return whether `message` has the headers of real mail.

    A typed memo has From and To but no address, and a configuration file may have both.
    """
    header_names = {name.lower() for name in message}
    if header_names >= {"mime-version", "content-type"}:
        return True
    if "from" not in header_names or not header_names & _COMMON_HEADERS:
        return False
    if is_text_suffix(suffix) and "@" in str(message["from"]):
        return True
    return bool(header_names & _GENERATED_HEADERS)


def _convert_message(message: Message, source: Source) -> ExtractedText:
    """Return the sender's text of `message`, with the sender and the date."""
    if not message.keys():
        raise UnreadableError("not a mail message: it has no headers")
    source.left_out.append("mail header")
    sender, display_name = _parse_sender(message)
    sent = parsedate(str(message.get("date", "")))
    date = f"{sent[0]}-{sent[1]:02}-{sent[2]:02}" if sent else None
    text = strip_quotes_and_signatures(_extract_body(message, source), display_name, source)
    return ExtractedText(
        text=text, writer=sender, meta=make_metadata(date=date), display_name=display_name
    )


def _parse_sender(message: Message) -> tuple[str | None, str]:
    """Return the sender's identifier, normally the address, and the display name."""
    header = next((value for name, value in message.raw_items() if name.lower() == "from"), "")
    header = " ".join(header.encode(errors="surrogateescape").decode(errors="replace").split())
    # Mailing list archives obfuscate an address as "user at host".
    header = re.sub(r"^(\S+) at (\S+)(?= \(|$)", r"\1@\2", header)
    if match := re.fullmatch(r"(.*)<([^<>]+)>", header):  # parseaddr fails on an unquoted comma.
        display_name = match[1].strip(' "')
        address = match[2].strip()
    elif "@" in header:
        display_name, address = parseaddr(header)
    else:
        display_name = header
        address = ""
    display_name = _decode_encoded_words(display_name)
    if " via " in display_name:  # A mailing list has replaced the member's address with its own.
        return display_name, display_name
    return address.lower() or display_name or header or None, display_name


def _decode_encoded_words(header: str) -> str:
    """Decode the RFC 2047 encoded words in `header`, or return it unchanged if they are invalid."""
    try:
        return "".join(
            part if isinstance(part, str) else part.decode(charset or "raw-unicode-escape")
            for part, charset in decode_header(header)
        )
    except LookupError, UnicodeError, HeaderParseError:
        return header


def _extract_body(part: Message, source: Source) -> str:
    """Return the plain text of the MIME `part`, without attachments."""
    content_type = part.get_content_type()
    if content_type == "multipart/encrypted" or content_type.endswith("pkcs7-mime"):
        source.left_out.append("encrypted message")
        return ""
    if content_type.startswith("multipart/"):
        return _extract_multipart_body(part, source)
    is_attachment = part.get_content_disposition() == "attachment" or part.get_filename()
    if is_attachment or content_type not in ("text/plain", "text/html"):
        source.left_out.append("attachment")
        return ""
    text = normalize_newlines(_decode_payload(part, source))
    if content_type == "text/html":
        return _convert_html_body(text, source)
    if str(part.get_param("format")).lower() == "flowed":  # See RFC 3676.
        text = re.sub(r"(?m)^ (?!>)", "", text)
        if str(part.get_param("delsp")).lower() == "yes":
            text = re.sub(r"(?m)^(?!>|-- $)(.*) \n(?!>)", r"\1", text)
    return text


def _extract_multipart_body(part: Message, source: Source) -> str:
    """Return the text of all children of `part`, or of one alternative, preferably plain text."""
    payload = part.get_payload()
    if not isinstance(payload, list):  # The boundary is missing.
        source.left_out.append("damaged message")
        return ""
    children = [child for child in payload if isinstance(child, Message)]
    if part.get_content_type() != "multipart/alternative":
        return "\n".join(filter(None, (_extract_body(child, source) for child in children)))
    children.sort(key=lambda child: child.get_content_type() != "text/plain")
    texts = (_extract_body(child, source) for child in children)
    return next((text for text in texts if text.strip()), "")


def _decode_payload(part: Message, source: Source) -> str:
    """Decode the payload of `part` with its declared charset, or else with a detected one."""
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    charset = part.get_content_charset() or "ascii"
    if not data.isascii() and not charset.startswith("utf-16"):
        with suppress(UnicodeError):  # An editor saves UTF-8 regardless of the declared charset.
            return data.decode()
    try:
        return data.decode(_CHARSET_SUPERSETS.get(charset, charset))
    except LookupError, UnicodeError:
        if charset == "utf-8":
            return data.decode(errors="replace")
        return decode_text(data, source.encoding, source.notes.append)


def _convert_html_body(page: str, source: Source) -> str:
    """Return the text of `page`, with quotations and signatures marked as in plain text mail."""
    root = parse_html(page)
    for element in list(root.iter()):
        markers = {*element.get("class", "").split(), element.get("id")}
        if element.tag == "blockquote" or markers & _HTML_QUOTE_MARKERS:
            element.text = ">"
        elif markers & _HTML_SIGNATURE_MARKERS:
            element.text = "-- "
        else:
            continue
        element.tag = "div"
        element[:] = []
    return remove_blank_lines(extract_html_text(root, source))
