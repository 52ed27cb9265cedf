"""The commands for a store's settings and integrity: configure and check."""

from typing import Annotated, Any

import typer
from typer import Option

from ngramdb import OptionError, Store
from ngramdb.cli.options import StorePath
from ngramdb.cli.output import OutputFormat, print_message
from ngramdb.store.connection import is_nonempty_file
from ngramdb.store.settings import Settings
from ngramdb.wording import format_count


def configure_store(
    db: StorePath,
    output: OutputFormat,
    index: Annotated[
        list[str] | None, Option(metavar="UNIT:N", help="Index char:3 or word:2,3.")
    ] = None,
    drop_index: Annotated[
        list[str] | None, Option(metavar="UNIT:N", help="Stop indexing these.")
    ] = None,
    mask_digits: Annotated[bool | None, Option(help="Write each digit as @.")] = None,
    lowercase: Annotated[bool | None, Option(help="Ignore letter case.")] = None,
    strip_accents: Annotated[bool | None, Option(help="Drop accents and breathings.")] = None,
    strip_punctuation: Annotated[bool | None, Option(help="Drop punctuation.")] = None,
    fold_quotes: Annotated[bool | None, Option(help="Make typographic quotes plain.")] = None,
    keep_whitespace: Annotated[bool | None, Option(help="Keep white space as it is.")] = None,
    transliterate: Annotated[bool | None, Option(help="Write Serbian Cyrillic in Latin.")] = None,
) -> None:
    """Show or set what is indexed and how text is normalised.

    Example: ngramdb configure novels.db --lowercase --index char:3
    """
    options = {
        "index": _parse_indexes("--index", index),
        "drop_index": _parse_indexes("--drop-index", drop_index),
        "mask_digits": mask_digits,
        "lowercase": lowercase,
        "strip_accents": strip_accents,
        "strip_punctuation": strip_punctuation,
        "fold_quotes": fold_quotes,
        "keep_whitespace": keep_whitespace,
        "transliterate": transliterate,
    }
    changes: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if changes and not is_nonempty_file(db):
        # Validate on an in-memory store first, so that an error leaves no new file behind.
        with Store(None) as memory_store:
            memory_store.configure(**changes)
    with Store(db, create=bool(changes)) as store:
        settings = store.configure(**changes) if changes else store.settings()
    _print_settings(settings, output)


def check_store(
    db: StorePath,
    output: OutputFormat,
    repair: Annotated[bool, Option("--repair", help="Rebuild all derived data.")] = False,
) -> None:
    """Recount from the stored texts and report any difference.

    Example: ngramdb check novels.db --repair
    """
    with Store(db) as store:
        if repair:
            store.repair()
            print_message("Rebuilt all derived data from the stored texts.")
        problems = store.check()
    if problems or not output.is_table:
        output.print_results([{"problem": problem} for problem in problems], ["problem"])
    if problems:
        count = format_count(len(problems), "problem")
        print_message(f"Found {count}; 'ngramdb check --repair' rebuilds.")
        raise typer.Exit(1)
    print_message("OK: everything agrees with the stored texts.")


def _parse_indexes(option: str, values: list[str] | None) -> list[tuple[str, int]] | None:
    """Return the (unit, n) pairs in `values` such as "word:2,3", which were given to `option`."""
    if values is None:
        return None
    indexes: list[tuple[str, int]] = []
    for value in values:
        try:
            unit, sizes = value.split(":")
            indexes.extend((unit, int(n)) for n in sizes.split(","))
        except ValueError:
            raise OptionError(
                f"{option} takes UNIT:N, such as char:3 or word:2,3, got '{value}'"
            ) from None
    return indexes


def _print_settings(settings: Settings, output: OutputFormat) -> None:
    indexes = " ".join(f"{unit}:{n}" for unit, n in settings.indexes)
    rows = [{"setting": "index", "value": indexes}]
    for name, is_enabled in vars(settings.normalisation).items():
        label = "on" if is_enabled else "off"
        value = is_enabled if output.json else label
        rows.append({"setting": name.replace("_", "-"), "value": value})
    output.print_results(rows, ["setting", "value"])
