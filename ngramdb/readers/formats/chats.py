"""Chat exports: the grouping of messages that all chat readers use, and Telegram's JSON."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple
lazy import json

from ngramdb.readers.source import ExtractedText, Source, make_metadata

type JsonObject = dict[str, Any]


class ChatMessage(NamedTuple):
    """One message. `text` is empty if the sender wrote none of its content."""

    sender: str | None
    date: str
    text: str


def group_messages(
    messages: Iterable[ChatMessage], *, include_date: bool = True
) -> list[ExtractedText]:
    """Join `messages` into one text per sender and date, with the date if `include_date`.

    A single message is too short to attribute, and is often a duplicate of another.
    """
    groups: dict[tuple[str | None, str], list[str]] = {}
    for sender, date, text in messages:
        groups.setdefault((sender, date), []).append(text.strip())
    return [
        ExtractedText(
            text="\n".join(filter(None, texts)),
            writer=sender,
            meta=make_metadata(date=date if include_date else None),
        )
        for (sender, date), texts in groups.items()
    ]


def read_telegram(source: Source) -> list[ExtractedText] | None:
    """Return the messages in Telegram Desktop's export of one chat or of a whole account."""
    try:
        export = json.loads(source.decode_text())
    except ValueError:
        return None  # The file may be a table in JSON Lines.
    entries = _list_telegram_entries(export)
    user_entries = [entry for entry in entries if entry.get("type") != "service"]
    if not any("from" in entry for entry in user_entries):
        return None
    source.left_out += ["system line"] * (len(entries) - len(user_entries))
    accounts = {(entry.get("from"), entry.get("from_id")) for entry in user_entries}
    account_counts = Counter(name for name, _ in accounts)
    return group_messages(
        ChatMessage(
            sender=_format_telegram_sender(entry, account_counts),
            date=entry.get("date", "")[:10],
            text=_extract_telegram_text(entry, source),
        )
        for entry in user_entries
    )


def _list_telegram_entries(export: JsonObject) -> list[JsonObject]:
    chats = [export] if "messages" in export else []
    for key in ("chats", "left_chats"):
        chats += export.get(key, {}).get("list", [])
    return [entry for chat in chats for entry in chat.get("messages", [])]


def _format_telegram_sender(entry: JsonObject, account_counts: Counter[str | None]) -> str:
    """Return the sender's name, with the account ID if several accounts have that name."""
    name = entry.get("from")
    account_id = entry.get("from_id")
    if name and account_counts[name] > 1:
        return f"{name} ({account_id})"
    return str(name or account_id or "Deleted Account")


def _extract_telegram_text(entry: JsonObject, source: Source) -> str:
    """Return the text of `entry` without quotations, or "" if it is forwarded or from a bot."""
    if "forwarded_from" in entry or "via_bot" in entry:
        source.left_out.append("forwarded message")
        return ""
    content = entry.get("text", "")
    entities = [content] if isinstance(content, str) else content
    parts = []
    for entity in entities:
        if isinstance(entity, str):
            parts.append(entity)
        elif entity.get("type") == "blockquote":
            source.left_out.append("quotation")
        else:
            parts.append(entity.get("text", ""))
    if not any(parts):
        source.left_out.append("attachment")
    return "".join(parts)
