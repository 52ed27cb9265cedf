"""Validation of output paths, and atomic writes that never overwrite a store or an input."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ngramdb.errors import InputError, OptionError
from ngramdb.wording import join_names

type AnyPath = str | os.PathLike[str]

_SQLITE_HEADER = b"SQLite format 3\0"


def is_store(path: Path) -> bool:
    """Return whether the file at `path` starts with the SQLite header."""
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def check_output_path(path: AnyPath, suffixes: Sequence[str], inputs: Iterable[AnyPath]) -> None:
    """Raise OptionError unless `path` is a valid output path that ends in one of `suffixes`.

    Its directory must exist, and it must be neither a store nor one of `inputs`.
    """
    target = Path(path)
    if target.is_file():
        if is_store(target):
            raise OptionError(f"{path} is a store; choose another name for the output")
        # An input can be any text's label, and os.path.exists accepts one too long for a file name.
        if any(os.path.exists(source) and target.samefile(source) for source in inputs):  # noqa: PTH110
            raise OptionError(f"{path} is one of the inputs; choose another name for the output")
    elif target.exists():
        raise OptionError(f"{path} is not a file; choose another name for the output")
    if target.suffix.lower() not in suffixes:
        raise OptionError(f"{path}: give a name that ends in {join_names(suffixes, 'or')}")
    if not target.parent.is_dir():
        raise OptionError(f"{path}: there is no directory {target.parent}")


def check_report_path(path: AnyPath, inputs: Iterable[AnyPath]) -> None:
    """Raise OptionError unless an HTML report can be written to `path`."""
    check_output_path(path, (".html", ".htm"), inputs)


def write_atomically(path: AnyPath, content: bytes | Iterable[bytes]) -> None:
    """Write `content` to a temporary file, and then rename that file to `path`."""
    target = Path(os.path.realpath(path))
    temporary_path = target.with_name(f".ngramdb-{os.urandom(6).hex()}.tmp")
    try:
        with temporary_path.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
        if target.exists():  # A report quotes texts, so restrictive permissions must be preserved.
            temporary_path.chmod(target.stat().st_mode)
        temporary_path.replace(target)
    except OSError as error:
        raise InputError(f"{path} could not be written: {error.strerror}") from error
    finally:
        temporary_path.unlink(missing_ok=True)
