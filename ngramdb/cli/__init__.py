"""The command line's entry point: process setup, and the conversion of errors to exit codes."""

import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
lazy import shlex

from ngramdb.cli.output import print_message
from ngramdb.errors import DamagedStoreError, MissingStoreError, NgramdbError
lazy from ngramdb.cli.app import build_command

_GC_THRESHOLD = 100_000
_PARSER_PACKAGES = frozenset({"typer", "pydantic", "pydantic_core"})


def main() -> None:
    """Run the command in `sys.argv`. An expected error prints one line and exits with status 1."""
    gc.freeze()  # Modules live until exit, so the garbage collector need not visit them.
    gc.set_threshold(_GC_THRESHOLD)
    _configure_streams()
    with _defer_parser_imports():
        command = build_command(sys.argv[1] if len(sys.argv) > 1 else None)
    gc.freeze()
    try:
        try:
            command(prog_name="ngramdb")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (NgramdbError, OSError) as error:
        print_message(f"Error: {error}{_format_hint(error)}")
        sys.exit(1)
    except MemoryError:
        print_message("Error: there is not enough memory for this")
        sys.exit(1)


def _configure_streams() -> None:
    """Write UTF-8 to a file or pipe whatever the locale, and escape unencodable characters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


@contextmanager
def _defer_parser_imports() -> Iterator[None]:
    """Make typer's and pydantic's imports of the standard library lazy inside the block.

    They import modules such as subprocess, difflib and secrets for features that most runs never
    use. The previous mode is restored before a command runs, so no other library is affected.
    """
    previous_mode = sys.get_lazy_imports()
    previous_filter = sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(_is_deferrable)
    sys.set_lazy_imports("all")
    try:
        yield
    finally:
        sys.set_lazy_imports(previous_mode)
        sys.set_lazy_imports_filter(previous_filter)


def _is_deferrable(importer: str | None, imported: str, from_list: Sequence[str] | None) -> bool:
    """Return whether the module `importer` may import the module `imported` lazily."""
    package = (importer or "").partition(".")[0]
    if package in _PARSER_PACKAGES:
        return imported.partition(".")[0] in sys.stdlib_module_names
    return package == "ngramdb"  # False would also turn an explicit `lazy import` eager.


def _format_hint(error: Exception) -> str:
    """Return a suffix for the message of `error` that names the command that resolves it."""
    if isinstance(error, DamagedStoreError):
        return f": ngramdb merge NEW.db {shlex.quote(error.args[0])}"
    if isinstance(error, MissingStoreError):
        return "; 'ngramdb add' creates one"
    return ""
