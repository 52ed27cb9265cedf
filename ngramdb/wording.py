"""Formatting of counts and lists in messages, which the command line and the reports share."""

from collections.abc import Sequence


def format_count(count: int, noun: str) -> str:
    """Return `count` with `noun` in the right number, such as "1 copy" or "2,000 copies"."""
    if count == 1:
        return f"1 {noun}"
    if noun.endswith("y") and noun[-2] not in "aeou":
        return f"{count:,} {noun[:-1]}ies"
    return f"{count:,} {noun}s"


def join_names(names: Sequence[str], conjunction: str = "and") -> str:
    """Return `names` as "a, b and c"."""
    return f" {conjunction} ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def format_truncated_list(names: Sequence[str], max_count: int) -> str:
    """Join the first `max_count` names by semicolons, since a name may contain a comma."""
    suffix = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return "; ".join(names[:max_count]) + suffix
