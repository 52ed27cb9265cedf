"""Match a person's name to the writers that messages, books or table rows record."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from ngramdb.readers.corpus import UnreadableError
from ngramdb.readers.source import ExtractedText

_MAX_LISTED_WRITERS = 10


def match_writers(pieces: Iterable[ExtractedText], name: str, *, must_match: bool) -> set[str]:
    """Return the writers of `pieces` that are the person called `name`.

    The result is one writer, or several addresses that share a display name, or empty if no piece
    has a writer. Unless `must_match`, a `name` that matches no writer selects the only person in
    `pieces`. Raises UnreadableError if `name` does not identify exactly one person.
    """
    aliases: dict[str, set[str]] = {}
    piece_counts = Counter[str]()
    for piece in pieces:
        if piece.writer:
            piece_counts[piece.writer] += 1
            writer_aliases = aliases.setdefault(piece.writer, set())
            if alias := _normalize_name(piece.display_name):
                writer_aliases.add(alias)
    if not aliases:
        return set()

    matches = _find_best_matches(name, aliases)
    if not matches and not must_match:
        matches = set(aliases)
    if matches and _is_one_person(matches, aliases):
        return matches
    listing = ", ".join(writer for writer, _ in piece_counts.most_common(_MAX_LISTED_WRITERS))
    if len(piece_counts) > _MAX_LISTED_WRITERS:
        listing += f" and {len(piece_counts) - _MAX_LISTED_WRITERS:,} more"
    raise UnreadableError(f"'{name}' does not single out one of its writers: {listing}")


def _find_best_matches(name: str, aliases: dict[str, set[str]]) -> set[str]:
    """Return the keys of `aliases` that match `name` under the strictest rule that has a match."""
    normalized_name = _normalize_name(name)
    name_words = _split_words(normalized_name) or {normalized_name}

    def has_name_words(writer: str) -> bool:
        """Return whether `name` is part of `writer`, as "Ash" is of "Ash Lee" or ash.lee@a.org."""
        variants = {_normalize_name(writer), *aliases[writer]}
        return any(name_words <= _split_words(variant.partition("@")[0]) for variant in variants)

    return (
        {writer for writer in aliases if writer == name}
        or {writer for writer in aliases if _normalize_name(writer) == normalized_name}
        or {writer for writer in aliases if normalized_name in aliases[writer]}
        or set(filter(has_name_words, aliases))
    )


def _is_one_person(writers: set[str], aliases: dict[str, set[str]]) -> bool:
    return len(writers) == 1 or bool(set.intersection(*(aliases[writer] for writer in writers)))


def _normalize_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def _split_words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text))
