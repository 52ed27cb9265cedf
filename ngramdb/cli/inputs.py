"""Checks of the corpus that a command has read, and reports of its failures."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer

from ngramdb import Document, NgramdbError
from ngramdb.cli.output import print_message, print_messages
from ngramdb.readers import Corpus
from ngramdb.wording import format_count


def require_documents(corpus: Corpus, skip_unreadable: bool = False) -> list[Document]:
    """Return the documents of `corpus`. An unreadable file raises unless `skip_unreadable`."""
    _print_reader_notes(corpus)
    if corpus.empty and not corpus.documents and not corpus.unreadable:
        sources = corpus.empty[0]
        if len(corpus.empty) > 1:
            sources += f" and {format_count(len(corpus.empty) - 1, 'other')}"
        raise NgramdbError(f"{sources}: the text is empty")
    print_messages("Skipped, empty", corpus.empty)
    print_messages("Skipped" if skip_unreadable else "Unreadable", corpus.unreadable)
    if corpus.unreadable and not skip_unreadable:
        count = format_count(len(corpus.unreadable), "text")
        raise NgramdbError(f"{count} could not be read; --skip-unreadable goes on without them")
    if not corpus.documents:
        raise NgramdbError("no texts were found")
    return corpus.documents


def require_readable_documents(corpus: Corpus) -> list[Document]:
    """Return the documents of `corpus`, for a command that has no --skip-unreadable."""
    if corpus.unreadable:
        raise NgramdbError(corpus.unreadable[0])
    return require_documents(corpus)


def require_single_document(corpus: Corpus, path: str) -> Document:
    """Return the only document of `corpus`, which was read from `path`."""
    documents = require_readable_documents(corpus)
    if len(documents) > 1:
        raise NgramdbError(
            f"{path} holds {len(documents)} texts, and this command takes one;"
            " if they are by several writers, --writer picks one"
        )
    return documents[0]


@contextmanager
def collect_failures(corpus: Corpus) -> Iterator[list[object]]:
    """Yield a list of failures, so that one bad text of `corpus` does not stop the others.

    The failures are printed after the block, and any failure makes the exit status 1.
    """
    _print_reader_notes(corpus)
    failures: list[object] = [*corpus.unreadable]
    failures.extend(f"{source}: the text is empty" for source in corpus.empty)
    if not corpus.documents and not failures:
        raise NgramdbError("no texts were found")
    yield failures
    exit_on_failures(failures)


def exit_on_failures(failures: list[object]) -> None:
    """Print `failures` and exit with status 1, if there are any."""
    if failures:
        print_messages("Error", failures)
        raise typer.Exit(1)


def list_input_paths(
    db: str | None, paths: Sequence[str] | None, corpus: Corpus | None
) -> list[str | Path]:
    """Return what an output must not overwrite: `db`, `paths` and the files of `corpus`."""
    input_paths: list[str | Path] = [] if db is None else [db]
    input_paths.extend(paths or [])
    if corpus is not None:
        input_paths.extend(corpus.input_paths)
    return input_paths


def _print_reader_notes(corpus: Corpus) -> None:
    print_messages("Note", corpus.notes)
    counts = [format_count(count, kind) for kind, count in corpus.left_out.most_common()]
    if counts:
        print_message(f"Left out: {', '.join(counts)}.")
