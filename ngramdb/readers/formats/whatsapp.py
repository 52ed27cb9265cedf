"""WhatsApp chat exports from Android or iOS, in any locale."""

import re
from collections import Counter
from datetime import date

from ngramdb.readers.formats.chats import ChatMessage, group_messages
from ngramdb.readers.source import ExtractedText, Source

_DATE = r"\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4}"
# Many locales put words around the time: "à 09:10", "klo 9.10", "下午9:10", "9:10 p. m.".
_TIME = r"\d\d?[:.]\d\d(?:[:.]\d\d)?[^\d\n:\]]{0,18}?"
_TIMESTAMP = rf"(?P<date>{_DATE})[^\d\n]{{1,14}}{_TIME}"
_NOT_LOG_TIMESTAMP = r"(?!\d{4}-\d\d-\d\d.\d\d:\d\d:\d\d)"
_ENTRY_PREFIXES = (
    rf"\[{_TIMESTAMP}\][ \xa0]",  # iOS
    rf"{_NOT_LOG_TIMESTAMP}{_TIMESTAMP}[ \xa0][-–][ \xa0]",  # Android
    rf"{_NOT_LOG_TIMESTAMP}{_TIMESTAMP}: ",  # iOS until 2018
    rf"\[{_TIME}, (?P<date>{_DATE})\] ",  # copied from WhatsApp Web
)
_PASTED_MESSAGE = r"(?m)^\[\d[\d./-]{2,9},? \d[^\]\n]{3,16}\] [^:\n]{1,60}: .*"
# In every language, iOS puts a left-to-right mark before text that the app generated.
_SYSTEM_MARKER = "\u200e"
_BIDI_CONTROLS = "[\u200f\u202a-\u202e\u2066-\u2069\ufeff]"
_ATTACHMENT = r"""(?x)
    # <Media omitted>, in any language
    <[^\W\d][^<>\n]{0,60}[ ][^<>\n]{0,60}>$ | <[^\x00-\x7f][^<>\n]{0,60}>$
    | [^\n]{1,200}\.(?i:jpe?g|png|webp|gif|mp[34]|m4a|opus|aac|vcf|pdf|docx?|xlsx?|pptx?|txt|zip)
        [ ](?:\([^\d\n()]{2,30}\)$ | • | \u200e)  # IMG-1.jpg (file attached)
    | <[ ]?\w+[ ]?:[ ][^<>\n]+>$ | \S+[ ]?:[ ]https://maps\.google\.com/\S+$
    # iOS labels whose marker a text editor has removed
    | (?:.*document|Contact[ ]card)[ ]omitted$
    | (?i:image[mn]?|immagine|Bild|afbeelding|v[ií]d[eé]o|[aá]udio|sticker|GIF)
        [ ](?:omitted|omitid[ao]|ocultad[ao]|omess[ao]|absente?|omise?|weggelassen|weggelaten)$"""
# A poll is "POLL:", a question, and lines like "OPTION: yes (2 votes)", in any language.
_POLL = r"\w+ ?:\n.+(?:\n\W?\w+ ?: .*\([^()\n]*\d[^()\n]*\))+$"
_EDITED_LABEL = (
    r"(?i) ?<[^<>\n]{0,40}(?:edit|bearbeit|modifi|bewerkt|измен|edyt|düzenl)[^<>\n]{0,40}>$"
)
# On iOS, the label of an image or an edit follows the message text.
_TRAILING_LABEL = rf"(?m) {_SYSTEM_MARKER}(?:<[^<>\n]{{0,200}}>|[^\W\d][\w ]{{3,30}})$"
# Android does not mark system messages, so they are detected only in the major languages.
_SYSTEM_MESSAGE_TABLE = """
    null|this message was deleted|you deleted this message|waiting for this message
    missed voice call|missed video call|live location shared
    diese nachricht wurde gelöscht|du hast diese nachricht gelöscht
    verpasster sprachanruf|verpasster videoanruf|live-standort wird geteilt
    se eliminó este mensaje|eliminaste este mensaje|este mensaje fue eliminado
    llamada perdida|llamada de voz perdida|videollamada perdida
    ce message a été supprimé|vous avez supprimé ce message|appel vocal manqué|appel vidéo manqué
    questo messaggio è stato eliminato|hai eliminato questo messaggio
    chiamata vocale persa|videochiamata persa
    mensagem apagada|esta mensagem foi apagada|você apagou esta mensagem
    chamada de voz perdida|chamada de vídeo perdida
    dit bericht is verwijderd|je hebt dit bericht verwijderd|u hebt dit bericht verwijderd
    данное сообщение удалено|это сообщение удалено|вы удалили данное сообщение
    пропущенный аудиозвонок|пропущенный видеозвонок
    bu mesaj silindi|bu mesajı sildiniz|pesan ini telah dihapus|anda menghapus pesan ini
    ta wiadomość została usunięta|הודעה זו נמחקה|מחקת הודעה זו|تم حذف هذه الرسالة
"""
_SYSTEM_MESSAGES = set(re.split(r"\||\n *", _SYSTEM_MESSAGE_TABLE)) - {""}
_MAX_NAME_WORDS = 6  # A longer prefix is a system message that contains a colon.
_GREGORIAN_YEARS = range(2009, 2060)  # Any other year belongs to another calendar.


def read_whatsapp(source: Source) -> list[ExtractedText] | None:
    """Return one text per sender and date, or None if `source` is not a chat."""
    text = re.sub(_BIDI_CONTROLS, "", source.decode_with_lf()).strip()
    text = re.sub(rf"(?m)^{_SYSTEM_MARKER}+|(?<=\d){_SYSTEM_MARKER}(?=\W)", "", text)
    entry_prefix = _detect_entry_prefix(text)
    if entry_prefix is None:
        return None
    preamble, *parts = entry_prefix.split(text)
    raw_dates = parts[::2]
    entries = [_split_sender(entry) for entry in parts[1::2]]
    senders = [sender for sender, _ in entries]
    if not _is_chat(text, senders, has_preamble=bool(preamble)):
        return None

    iso_dates = _parse_dates(list(dict.fromkeys(raw_dates)))
    if not iso_dates:
        source.notes.append("its dates could be read in several ways or none, and are not kept")
    source.left_out += ["system line"] * senders.count("")
    messages = (
        ChatMessage(
            sender=sender,
            date=iso_dates.get(raw_date, raw_date),
            text=_clean_message(content, source),
        )
        for raw_date, (sender, content) in zip(raw_dates, entries, strict=True)
        if sender
    )
    return group_messages(messages, include_date=bool(iso_dates))


def _detect_entry_prefix(text: str) -> re.Pattern[str] | None:
    """Return the timestamp regex that matches earliest in `text`, or None if none matches."""
    matches = [match for prefix in _ENTRY_PREFIXES if (match := re.search(f"(?m)^{prefix}", text))]
    return min(matches, key=lambda match: match.start()).re if matches else None


def _is_chat(text: str, senders: list[str], *, has_preamble: bool) -> bool:
    """Return whether `text` is a chat, and not a diary or an essay that quotes a chat.

    `senders` has one item per timestamped entry, which is "" if the entry has no sender.
    """
    message_counts = Counter(filter(None, senders))
    message_count = message_counts.total()
    is_diary = 3 * message_count < len(senders) and max(message_counts.values(), default=0) < 3
    is_essay = has_preamble and 2 * message_count <= len(re.findall(r"(?m)^.", text))
    return not (is_diary or is_essay)


def _split_sender(entry: str) -> tuple[str, str]:
    """Return the sender and content of `entry`. The sender of a system message is ""."""
    match = re.match(r"([^:\n]{1,80})(?::\s|:$|：)", entry)
    if not match:
        return "", entry
    name = match[1].replace(_SYSTEM_MARKER, "").strip().lstrip("~ \u202f\xa0")
    is_colon_quoted = len(re.findall('["“”„«»]', name)) % 2 == 1
    is_too_long = len(name.split()) > _MAX_NAME_WORDS and not name.startswith("+")
    if is_colon_quoted or is_too_long:
        return "", entry
    return " ".join(name.split()), entry[match.end() :].strip()


def _clean_message(text: str, source: Source) -> str:
    """Return `text` without generated labels and without messages pasted from another chat."""
    first_line, _, caption = text.partition("\n")
    if not text or re.match(_ATTACHMENT, first_line.lstrip(_SYSTEM_MARKER)):
        source.left_out.append("attachment")
        # The default caption of a document is its file name.
        text = "" if caption.strip() and first_line.startswith(caption.strip()) else caption
    elif _is_system_message(text):
        source.left_out.append("system line")
        return ""
    text, pasted_count = re.subn(_PASTED_MESSAGE, "", text)
    source.left_out += ["quotation"] * pasted_count
    text = re.sub(_TRAILING_LABEL, "", text)
    return re.sub(_EDITED_LABEL, "", text).replace(_SYSTEM_MARKER, "")


def _is_system_message(text: str) -> bool:
    is_poll = text.partition("\n")[0].isupper() and bool(re.match(_POLL, text))
    has_marker = text.startswith((_SYSTEM_MARKER, "POLL:\n"))
    return is_poll or has_marker or text.lower().rstrip(".") in _SYSTEM_MESSAGES


def _parse_dates(raw_dates: list[str]) -> dict[str, str]:
    """Map each of `raw_dates` to its ISO form. Return {} unless one field order fits them all."""
    date_fields = [[int(field) for field in re.findall(r"\d+", raw_date)] for raw_date in raw_dates]
    # An order gives the indices of the year, the month and the day.
    orders = [(0, 1, 2)] if date_fields[0][0] > 31 else [(2, 1, 0), (2, 0, 1)]
    candidates = set()
    for order in orders:
        try:
            dates = tuple(_make_date(*(fields[index] for index in order)) for fields in date_fields)
        except ValueError:
            continue
        if dates[0].year in _GREGORIAN_YEARS:
            candidates.add(dates)
    if len(candidates) > 1:
        candidates = {dates for dates in candidates if list(dates) == sorted(dates)}
    if len(candidates) != 1:
        return {}
    return dict(zip(raw_dates, map(date.isoformat, candidates.pop()), strict=True))


def _make_date(year: int, month: int, day: int) -> date:
    return date(year + 2000 if year < 100 else year, month, day)
