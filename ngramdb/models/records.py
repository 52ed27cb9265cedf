"""Named tuples of arrays, as entries of a cached fit."""

from collections.abc import Mapping
from typing import Any, Protocol

from ngramdb.arrays import Array


class Record(Protocol):
    """A named tuple whose fields are arrays."""

    def _asdict(self) -> dict[str, Any]: ...


def pack_record(prefix: str, record: Record) -> dict[str, Array]:
    """Return the arrays of `record` under the names `prefix.field`."""
    return {f"{prefix}.{field}": array for field, array in record._asdict().items()}


def unpack_record[T: tuple[Any, ...]](
    prefix: str, record_type: type[T], arrays: Mapping[str, Array]
) -> T:
    """Return the record that `pack_record` stored in `arrays` under `prefix`."""
    fields: tuple[str, ...] = record_type._fields  # type: ignore[attr-defined]
    return record_type(*(arrays[f"{prefix}.{field}"] for field in fields))
