"""JSON exports of Facebook and Instagram: messages, and Facebook's posts and comments."""

import re
from datetime import UTC, datetime
lazy import json

from ngramdb.readers.formats.chats import ChatMessage, JsonObject, group_messages
from ngramdb.readers.source import ExtractedText, Source

# The export stores system messages as message content, in the account's language.
_SYSTEM_MESSAGE = r"""(?x)
    Liked[ ]a[ ]message | Reacted[ ]\S+[ ]to[ ]your[ ]message | You[ ]are[ ]now[ ]connected.*
    | The[ ](?:video[ ])?(?:call|chat)[ ]ended | (?:Video|Audio)[ ](?:call|chat)[ ]ended"""
# These system messages follow the sender's name.
_USER_ACTION = r"""(?x)
    sent[ ]an?[ ](?:attachment|photo|video|sticker|link|GIF|voice[ ]message|live[ ]location).*
    | sent[ ]\d+[ ]photos | shared[ ]a[ ](?:story|post|reel) | (?:liked|unsent)[ ]a[ ]message
    | reacted[ ]\S+[ ]to[ ]your[ ]message | (?:left|joined|created|named)[ ]the[ ](?:group|call).*
    | (?:added|removed)[ ].*[ ]the[ ]group | changed[ ]the[ ](?:group|chat|theme).*
    | set[ ](?:the|your|his|her|their)[ ](?:own[ ])?(?:nickname|emoji|quick[ ]reaction).*
    | started[ ]an?[ ](?:video|audio|call).* | missed[ ](?:your|a)[ ](?:video[ ])?(?:call|chat).*
    | pinned[ ]a[ ]message | waved[ ]at[ ].*"""


def read_facebook(source: Source) -> list[ExtractedText] | None:
    """Return the messages, posts or comments in `source`, or None if it is other JSON."""
    try:
        export = json.loads(source.decode_text())
    except ValueError:
        return None  # The file may be a table in JSON Lines.
    entries = _list_entries(export)
    is_chat = isinstance(export, dict) and export.keys() >= {"participants", "messages"}
    if not (is_chat or any("content" in entry or "data" in entry for entry in entries)):
        return None
    messages = []
    for entry in sorted(entries, key=_get_timestamp):  # The export lists the newest first.
        if "sender_name" in entry and "timestamp_ms" in entry:
            messages.append(_parse_message(entry, source))
        elif "timestamp" in entry and isinstance(entry.get("data"), list):
            messages += _parse_posts(entry)
    return group_messages(messages) or None


def repair_mojibake(text: str) -> str:
    """Repair the mojibake in `text`: the export escapes each UTF-8 byte as a character."""
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return text  # The text is already correct.


def _list_entries(export: JsonObject | list[object]) -> list[JsonObject]:
    """Return the objects in the top-level arrays of `export`."""
    values = export.values() if isinstance(export, dict) else [export]
    arrays = (value for value in values if isinstance(value, list))
    entries = [entry for array in arrays for entry in array if isinstance(entry, dict)]
    if "threadName" in export:
        return [_convert_encrypted_chat_entry(entry) for entry in entries]
    return entries


def _convert_encrypted_chat_entry(entry: JsonObject) -> JsonObject:
    """Return `entry`, from an end-to-end encrypted chat, with the keys of an ordinary message."""
    has_text = entry.get("type") != "placeholder" and not entry.get("isUnsent")
    return {
        "sender_name": entry["senderName"],
        "timestamp_ms": entry["timestamp"],
        "content": entry.get("text") if has_text else None,
    }


def _get_timestamp(entry: JsonObject) -> float:
    """Return the Unix time of `entry` in seconds, or 0 if it has none."""
    is_milliseconds = "timestamp_ms" in entry
    timestamp = entry.get("timestamp_ms" if is_milliseconds else "timestamp")
    if not isinstance(timestamp, int | float):
        return 0
    return timestamp / 1000 if is_milliseconds else timestamp


def _format_date(entry: JsonObject) -> str:
    return datetime.fromtimestamp(_get_timestamp(entry), UTC).date().isoformat()


def _parse_posts(entry: JsonObject) -> list[ChatMessage]:
    """Return the posts and comments in `entry` without a sender: all are the account owner's."""
    texts = (part.get("post") or part.get("comment", {}).get("comment") for part in entry["data"])
    return [
        ChatMessage(sender=None, date=_format_date(entry), text=repair_mojibake(text))
        for text in texts
        if text
    ]


def _parse_message(entry: JsonObject, source: Source) -> ChatMessage:
    """Return the message in `entry`. An attachment or a system message has an empty text."""
    sender = repair_mojibake(entry["sender_name"])
    text = repair_mojibake(entry.get("content") or "").strip()
    if not text or text == entry.get("share", {}).get("link"):
        source.left_out.append("attachment")
        text = ""
    elif _is_system_message(entry, text, sender):
        source.left_out.append("system line")
        text = ""
    return ChatMessage(sender=sender, date=_format_date(entry), text=text.removesuffix(" (edited)"))


def _is_system_message(entry: JsonObject, text: str, sender: str) -> bool:
    is_event = entry.get("type") in ("Call", "Subscribe", "Unsubscribe") or "call_duration" in entry
    if is_event or entry.get("is_unsent"):
        return True
    first_name = sender.partition(" ")[0]
    # In every language, the system message for an attachment starts with the sender's name.
    if "share" in entry and text.startswith(f"{first_name} ") and text.endswith("."):
        return True
    sentence = text.rstrip(". ")
    prefixes = (f"{sender} ", f"{first_name} ", "You ")
    actions = (sentence.removeprefix(prefix) for prefix in prefixes if sentence.startswith(prefix))
    return bool(re.fullmatch(_SYSTEM_MESSAGE, sentence)) or any(
        re.fullmatch(_USER_ACTION, action) for action in actions
    )
