"""Social media posts: the tweets in a Twitter or X archive, and Reddit's, which are table rows."""

import re
from collections.abc import Iterable
lazy import html
lazy import json
lazy from email.utils import parsedate

from ngramdb.readers.corpus import UnreadableError
from ngramdb.readers.source import ExtractedText, Source, make_metadata

# A t.co URL replaces each link, image and quoted tweet.
_SHORT_URL = r" ?https?://t\.co/\w+"
_DELETION_MARKERS = ("[deleted]", "[removed]", "[ Removed by Reddit ]")
# A quotation extends to the end of its paragraph. ">!" starts a spoiler, not a quotation.
_QUOTATION = r"(?m)^ {0,3}>(?!!).*(?:\n.*\S.*)*"
_MARKDOWN_LINK = r"\[([^\[\]\n]*)\]\((?:https?:/)?/[^\s()]*\)"


def read_twitter(source: Source) -> list[ExtractedText]:
    """Return one text per tweet in `source`, without retweets."""
    variable_name, _, json_array = source.decode_text().partition("=")
    if not re.search(r"\.tweets?\.part", variable_name):
        raise UnreadableError(
            "a part of a Twitter archive without tweets; they are in data/tweets.js"
        )
    pieces = []
    for entry in json.loads(json_array.strip().removesuffix(";")):
        tweet = entry.get("tweet", entry)
        text = tweet.get("full_text") or tweet.get("text", "")
        if text.startswith("RT @"):
            source.left_out.append("retweet")
            continue
        text = html.unescape(re.sub(_SHORT_URL, "", text))
        created = parsedate(tweet.get("created_at"))
        date = f"{created[0]}-{created[1]:02}-{created[2]:02}" if created else None
        pieces.append(ExtractedText(text=text, meta=make_metadata(date=date)))
    return pieces


def has_reddit_markers(cells: Iterable[object]) -> bool:
    """Return whether the author and text `cells` have Reddit's deletion markers or escapes."""
    texts = (cell for cell in cells if isinstance(cell, str))
    return any(text in _DELETION_MARKERS or re.search(r"(?m)^&gt;|&amp;", text) for text in texts)


def clean_reddit_post(writer: str, body: str, source: Source) -> str:
    """Return `body` without quotations and link targets, or "" if it or `writer` is deleted."""
    # All deleted accounts share one name, so their posts have no usable author.
    if writer in _DELETION_MARKERS or body.strip() in _DELETION_MARKERS:
        source.left_out.append("deleted post")
        return ""
    text = html.unescape(body).replace("&#x200B;", "").replace("\r\n", "\n")
    text, quotation_count = re.subn(_QUOTATION, "", text)
    source.left_out += ["quotation"] * quotation_count
    return re.sub(_MARKDOWN_LINK, r"\1", text).strip()
