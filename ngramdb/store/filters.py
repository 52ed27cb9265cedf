"""Filters that select a query's known texts and its candidate authors.

Texts are selected by conditions on their metadata, such as `genre=letter` or `date<1850`.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import cache, lru_cache
from typing import Any, NamedTuple, Self, TypedDict
lazy from calendar import monthrange
lazy from decimal import Decimal

from ngramdb.document import DocumentRecord
from ngramdb.errors import NotFoundError, OptionError, make_not_found_error
from ngramdb.store import metadata
from ngramdb.store.metadata import Meta, MetaValue
from ngramdb.text.normalization import clean_author, clean_name

# The patterns are compiled on first use, because most queries have no condition.
_CONDITION_PATTERN = r"(?s)(.+?)(!=|<=|>=|==?|<|>)(.*)"
_NUMBER_PATTERN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?"
_DATE_PATTERN = r"(\d{4})(?:-(\d\d)(?:-(\d\d)([T ].+)?)?)?"

_BUILTIN_KEYS = ("author", "name")  # Every document has these, unless metadata uses the key.
_MAX_LISTED_VALUES = 20

type Interval = tuple[Any, Any]  # the inclusive bounds of what a value may stand for
type Where = str | Iterable[str | Condition] | Mapping[str, object] | None


class Condition(NamedTuple):
    """A comparison of the metadata under `key` with `value`."""

    key: str
    operator: str
    value: str

    @classmethod
    def parse(cls, expression: str) -> Self:
        """Parse an `expression` such as "date<1850"."""
        match = re.fullmatch(_CONDITION_PATTERN, expression.strip())
        if not match:
            raise OptionError(
                "`where=` takes KEY=VALUE, or one of != < <= > >= in place of =,"
                f" got '{expression}'"
            )
        key, operator, value = map(clean_name, match.groups())
        if operator[0] in "<>" and not _is_orderable(value):
            raise OptionError(f"'{expression}' needs a number, or a date such as 1850-03-21")
        return cls(key=key, operator=operator.replace("==", "="), value=value)

    def __str__(self) -> str:
        return "".join(self)

    def matches(self, document_value: MetaValue | None) -> bool:
        """Return whether `document_value` satisfies this. None equals only the empty string."""
        intervals = _to_intervals("" if document_value is None else str(document_value), self.value)
        if intervals is None or (document_value is None and self.value):
            return self.operator == "!="
        (low, high), (start, end) = intervals
        if self.operator in ("=", "!="):
            is_contained = bool(start <= low and high <= end)
            return is_contained if self.operator == "=" else not is_contained
        outcomes = {"<": high < start, "<=": high <= end, ">": low > end, ">=": low >= start}
        return bool(outcomes[self.operator])


def _is_orderable(value: str) -> bool:
    """Return whether `value` may follow < or >. As text, 02/03/2020 would precede 11/01/2019."""
    if not value:
        return False
    return not value[0].isdigit() or bool(_parse_number(value) or _parse_period(value))


def _to_intervals(left: str, right: str) -> tuple[Interval, Interval] | None:
    """Return both values as numbers, as periods or as text, or None if their types differ."""
    left_number = _parse_number(left)
    right_number = _parse_number(right)
    if left_number and right_number:
        return left_number, right_number
    left_period = _parse_period(left)
    right_period = _parse_period(right)
    if left_period and right_period:
        if left_period[0].tzinfo and right_period[0].tzinfo:
            return left_period, right_period
        return _drop_timezone(left_period), _drop_timezone(right_period)
    if left_number or right_number or left_period or right_period:
        return None
    return (left, left), (right, right)


@lru_cache(4)  # A condition's value is parsed for each document value.
def _parse_number(text: str) -> Interval | None:
    if not re.fullmatch(_NUMBER_PATTERN, text):
        return None
    number = Decimal(text)  # A float cannot distinguish long ids.
    return number, number


@lru_cache(4)
def _parse_period(text: str) -> Interval | None:
    """Return the first and the last instant of an ISO year, month, day or time."""
    if not (match := re.fullmatch(_DATE_PATTERN, text)):
        return None
    year, month, day, time_of_day = match.groups()
    try:
        if time_of_day:
            instant = datetime.fromisoformat(text)
            return instant, instant
        start = datetime(int(year), int(month or 1), int(day or 1))
    except ValueError:
        return None
    last_month = int(month or 12)
    last_day = int(day or monthrange(start.year, last_month)[1])
    return start, datetime.combine(start.replace(month=last_month, day=last_day), time.max)


def _drop_timezone(period: Interval) -> Interval:
    start, end = period
    return start.replace(tzinfo=None), end.replace(tzinfo=None)


class FilterKwargs(TypedDict, total=False):
    """The keyword arguments of `DocumentFilter.from_kwargs`."""

    candidates: Iterable[str] | None
    where: Where


@dataclass(frozen=True)
class DocumentFilter:
    """The conditions that a query's known texts must all match, and the authors it may name.

    If `candidates` is None, they are the authors who are not reference authors.
    """

    candidates: tuple[str, ...] | None = None
    where: tuple[Condition, ...] = ()

    @classmethod
    def from_kwargs(cls, candidates: Iterable[str] | None = None, where: Where = None) -> Self:
        if candidates is not None:
            candidates = (candidates,) if isinstance(candidates, str) else tuple(candidates)
        return cls(candidates=candidates, where=tuple(_parse_conditions(where)))

    def filter_documents(
        self, records: list[DocumentRecord], metadata_by_id: Mapping[int, Meta]
    ) -> list[DocumentRecord]:
        """Return the `records` that match. Raise if a key is unknown, or if none matches."""
        keys = {key for meta in metadata_by_id.values() for key in meta}
        for index, condition in enumerate(self.where):
            values = _get_values(condition.key, records, metadata_by_id, keys)
            matches: Callable[[MetaValue | None], bool] = cache(condition.matches)
            records = [
                record for record, value in zip(records, values, strict=True) if matches(value)
            ]
            if not records:
                raise _make_no_match_error(condition, self.where[:index], values)
        return records

    def resolve_candidates(
        self, stored_authors: Collection[str], selected_authors: Collection[str]
    ) -> set[str] | None:
        """Return `candidates` as the store spells them. Each must be in `selected_authors`."""
        if self.candidates is None:
            return None
        prefixes = {prefix for author in stored_authors for prefix in _iter_name_prefixes(author)}
        names = [
            name
            for item in self.candidates
            for name in _split_names(item, stored_authors, prefixes)
        ]
        if not names:
            raise OptionError("the list of candidates is empty")
        for name in names:
            if name not in stored_authors:
                raise make_not_found_error("author", name, stored_authors)
            if name not in selected_authors:
                raise NotFoundError(
                    f"the candidate {name} has no text with {_format_conditions(self.where)}"
                )
        return set(names)


def _parse_conditions(where: Where) -> Iterator[Condition]:
    if isinstance(where, Mapping):
        for key, value in metadata.clean_metadata(where).items():
            yield Condition(key=key, operator="=", value="" if value is None else str(value))
        return
    for item in [where] if isinstance(where, str) else where or ():
        if not isinstance(item, str | Condition):
            raise OptionError(f"`where=` takes text such as 'genre=letter', got {item!r}")
        yield Condition.parse(item) if isinstance(item, str) else item


def _get_values(
    key: str,
    records: Sequence[DocumentRecord],
    metadata_by_id: Mapping[int, Meta],
    metadata_keys: set[str],
) -> list[MetaValue | None]:
    """Return each record's value for `key`, or None where it has none."""
    if key in metadata_keys:
        return [metadata_by_id.get(record.id, {}).get(key) for record in records]
    if key in _BUILTIN_KEYS:
        return [getattr(record, key) for record in records]
    all_keys = _format_values({*metadata_keys, *_BUILTIN_KEYS})
    raise NotFoundError(f"no text has the key '{key}'; the keys are: {all_keys}")


def _iter_name_prefixes(author: str) -> Iterator[str]:
    """Yield the part of the name `author` before each of its commas."""
    offset = -1
    while (offset := author.find(",", offset + 1)) >= 0:
        yield clean_author(author[:offset])


def _split_names(text: str, authors: Collection[str], prefixes: set[str]) -> Iterator[str]:
    """Split `text` at each comma that is not part of a name in `authors`. The longest name wins.

    `prefixes` has the `_iter_name_prefixes` of `authors`. No other text can begin a longer name.
    """
    parts = text.split(",")
    start = 0
    while start < len(parts):
        name_end = start + 1
        for end in range(start + 1, len(parts) + 1):
            name = clean_author(",".join(parts[start:end]))
            if name in authors:
                name_end = end
            if name not in prefixes:
                break
        if name := clean_author(",".join(parts[start:name_end])):
            yield name
        start = name_end


def _make_no_match_error(
    condition: Condition, earlier: Sequence[Condition], values: Iterable[MetaValue | None]
) -> NotFoundError:
    scope = f" among those with {_format_conditions(earlier)}" if earlier else ""
    available = _format_values({str(value) for value in values if value is not None})
    return NotFoundError(
        f"no text has {condition}{scope}; the values of '{condition.key}' are: {available}"
    )


def _format_conditions(conditions: Iterable[Condition]) -> str:
    return " and ".join(map(str, conditions))


def _format_values(values: set[str]) -> str:
    """Return `values` as a sorted list, abbreviated before its last item if it is long."""
    items = [value[:60] for value in sorted(values)]
    if len(items) > _MAX_LISTED_VALUES:
        items[_MAX_LISTED_VALUES - 1 : -1] = [f"{len(items) - _MAX_LISTED_VALUES:,} more"]
    return ", ".join(items) or "none"
