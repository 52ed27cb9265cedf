"""The public entry points, which read a list of paths into a corpus."""

# Paths stay strings, so that messages show them exactly as they were given.
# ruff: noqa: PTH110

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from ngramdb.errors import InputError, OptionError, make_not_found_error
from ngramdb.readers.collector import Collector
from ngramdb.readers.corpus import (
    Corpus,
    MissingOptionError,
    ReadOptions,
    UnreadableError,
    make_path_error,
)
from ngramdb.readers.decoding import check_encoding, decode_text
from ngramdb.readers.directories import read_with_author, read_with_layout
from ngramdb.readers.files import STDIN, read_bytes
from ngramdb.readers.layouts import LAYOUTS

type AnyPath = str | os.PathLike[str]

_DEFAULT_OPTIONS = ReadOptions()


def read_known(
    paths: Iterable[AnyPath], author: str | None = None, options: ReadOptions = _DEFAULT_OPTIONS
) -> Corpus:
    """Read the known texts in `paths`, labelled with `author` or, if it is None, by the layout."""
    collector = Collector(options, labelled=True)
    if author is None:
        return _read_paths(paths, collector, partial(read_with_layout, collector))
    if not author.strip():
        raise OptionError(f"`author=` needs a name, got {author!r}")
    if options.layout not in (None, "table"):
        raise OptionError(f"`layout='{options.layout}'` names the authors; drop it or `author=`")
    return _read_paths(paths, collector, partial(read_with_author, collector, author=author))


def read_questioned(paths: Iterable[AnyPath], options: ReadOptions = _DEFAULT_OPTIONS) -> Corpus:
    """Read the texts in `paths` without authors. A PAN problem yields only its unknown texts."""
    collector = Collector(options, labelled=False)
    read_path = partial(read_with_author, collector, author=None)
    corpus = _read_paths(paths, collector, read_path, allow_missing=True)
    collector.label_rows_by_name()
    return corpus


def read_labelled(paths: Iterable[AnyPath], options: ReadOptions = _DEFAULT_OPTIONS) -> Corpus:
    """Read test texts with their true authors. A PAN problem yields only its unknown texts."""
    collector = Collector(options, labelled=True)
    corpus = _read_paths(paths, collector, partial(read_with_layout, collector, is_test_set=True))
    collector.label_rows_by_name()
    return corpus


def read_claims(path: AnyPath, options: ReadOptions = _DEFAULT_OPTIONS) -> Corpus:
    """Read the files that the table at `path` lists, each labelled with its claimed author."""
    collector = Collector(replace(options, layout="table"), labelled=True)

    def read_manifest(manifest_path: str) -> str:
        return collector.add_file(manifest_path, name=None, author=None) or ""

    return _read_paths([path], collector, read_manifest)


def read_word_list(path: AnyPath, options: ReadOptions = _DEFAULT_OPTIONS) -> list[str]:
    """Return the whitespace-separated words of the plain text file at `path`, in order."""
    _check_options(options)
    [file_path] = _validate_paths([path])
    try:
        words = decode_text(read_bytes(file_path), options.encoding, lambda message: None).split()
    except UnreadableError as error:
        raise make_path_error(file_path, error) from error
    if not words:
        raise make_path_error(file_path, "the word list is empty")
    return words


def _check_options(options: ReadOptions) -> None:
    if options.layout is not None and options.layout not in LAYOUTS:
        error = make_not_found_error("layout", options.layout, LAYOUTS)
        raise OptionError(f"{error} (`layout=` takes {', '.join(LAYOUTS)})")
    if options.encoding is not None:
        check_encoding(options.encoding)


def _validate_paths(paths: Iterable[AnyPath], *, allow_missing: bool = False) -> list[str]:
    """Return `paths` as strings, or raise InputError if one of them does not exist.

    With `allow_missing`, raise only if none exists; the others are later reported as unreadable.
    """
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    path_strings = [os.fspath(path) for path in paths]
    missing_paths = [path for path in path_strings if path != STDIN and not os.path.exists(path)]
    if missing_paths and not (allow_missing and len(missing_paths) < len(path_strings)):
        raise make_path_error(missing_paths[0], "no such file or directory")
    return path_strings


def _read_paths(
    paths: Iterable[AnyPath],
    collector: Collector,
    read_path: Callable[[str], str],
    *,
    allow_missing: bool = False,
) -> Corpus:
    """Validate the arguments, call `read_path` on each of `paths`, and return the corpus.

    `read_path` adds documents to `collector` and returns the description of the path's layout.
    """
    _check_options(collector.options)
    path_strings = _validate_paths(paths, allow_missing=allow_missing)
    corpus = collector.corpus
    descriptions = []
    for path in path_strings:
        try:
            descriptions.append(read_path(path))
        except MissingOptionError as error:
            if len(path_strings) == 1 or error.path != path:
                raise
            corpus.record_unreadable(path, error.cause)  # The other paths can still be read.
        except UnreadableError as error:
            corpus.record_unreadable(path, error)
    collector.flush_messages()
    corpus.layout = " and ".join(dict.fromkeys(descriptions))
    if corpus.unreadable and not collector.options.skip_unreadable:
        raise _make_unreadable_error(corpus.unreadable)
    return corpus


def _make_unreadable_error(messages: list[str]) -> InputError:
    remainder = f" (and {len(messages) - 1:,} more)" if len(messages) > 1 else ""
    return InputError(
        f"{messages[0]}{remainder}; `skip_unreadable=True` in the options skips what cannot be read"
    )
