"""The exceptions that ngramdb raises on purpose.

A message names an argument as a Python caller would pass it, in backticks: `replace=True`, `name=`
or `method='d1'`. The command line shows these as its own options.
"""

from collections.abc import Iterable
lazy from difflib import get_close_matches


class NgramdbError(Exception):
    """Bad input or an unusable store. The message names the cause and is fit to show a user."""


class InputError(NgramdbError):
    """A text or a file cannot be used."""


class OptionError(NgramdbError):
    """An argument's value is wrong, or does not go with the others."""


class NotFoundError(NgramdbError):
    """There is no author, document, key or other thing of that name."""


class ConflictError(NgramdbError):
    """A write would overwrite or confuse something that is stored."""


class StoreError(NgramdbError):
    """The store's file is missing, damaged, locked or cannot be written."""


class MissingStoreError(StoreError):
    """There is no store at a path."""

    def __str__(self) -> str:
        return f"no store at {self.args[0]}"


class DamagedStoreError(StoreError):
    """SQLite finds the file corrupt, so rebuilding the derived data inside it is not safe."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} is damaged;"
            " restore a backup, or try to rescue its texts by merging it into a new store"
        )


def raise_error(error: NgramdbError) -> None:
    """Raise `error`. This is the default `on_error` of the methods that take many texts."""
    raise error


def make_not_found_error(kind: str, name: str, valid_names: Iterable[str]) -> NotFoundError:
    """Return the error for an unknown `name`, which suggests the nearest of `valid_names`."""
    spellings = {valid_name.casefold(): valid_name for valid_name in valid_names}
    query = name.casefold()
    matches = (
        [key for key in spellings if key.endswith(f"/{query}")]
        or get_close_matches(query, spellings, n=1)
        or [key for key in spellings if query in key]
    )
    hint = f"; did you mean '{spellings[matches[0]]}'?" if matches else ""
    return NotFoundError(f"no {kind} '{name}'{hint}")
