"""The commands that add documents to a store: add and merge."""

import math
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from typing import Annotated

from typer import Argument, Option

from ngramdb import Document, ReadOptions, Store, read_known
from ngramdb.cli.inputs import require_documents
from ngramdb.cli.options import InputPaths, StorePath, parse_key_values
from ngramdb.cli.output import print_message, print_messages
from ngramdb.progress import show_elapsed_time
from ngramdb.store.connection import is_nonempty_file
from ngramdb.store.editing import Added
from ngramdb.wording import format_count

_MAX_SAMPLES = 5
_EXCERPT_LENGTH = 150
_MAX_SKIPPED_LISTED = 10


def add_texts(
    db: StorePath,
    paths: InputPaths,
    read_options: ReadOptions,
    author: Annotated[
        str | None, Option(help="The author of these texts; it picks one of several writers.")
    ] = None,
    name: Annotated[str | None, Option(help="A name for a single text.")] = None,
    meta: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Metadata for all these texts.")
    ] = None,
    reference: Annotated[
        bool, Option("--reference", help="Their authors are references, who are never named.")
    ] = False,
    replace: Annotated[bool, Option("--replace", help="Overwrite texts of the same name.")] = False,
    skip_unreadable: Annotated[
        bool, Option("--skip-unreadable", help="Add the rest if some files cannot be read.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would be added.")] = False,
) -> None:
    """Add texts to a store, creating it if necessary.

    Example: ngramdb add novels.db emma.txt --author "Jane Austen"
    """
    metadata = parse_key_values("--meta", meta)
    is_typed = "-" in paths and sys.stdin and sys.stdin.isatty()
    with nullcontext() if is_typed else show_elapsed_time("Reading"):
        corpus = read_known(paths, author, read_options)
    documents = require_documents(corpus, skip_unreadable)

    def add_documents(store: Store, *, dry_run: bool) -> Added:
        return store.add(
            documents,
            name=name,
            replace=replace,
            dry_run=dry_run,
            meta=metadata,
            reference=reference,
        )

    added = _write_to_store(db, add_documents, dry_run=dry_run)
    counts = Counter(document.author for document in documents)
    print_message(f"Found {_format_totals(len(documents), len(counts))}; layout: {corpus.layout}.")
    if dry_run:
        authors = ", ".join(f"{author_name} ({count})" for author_name, count in counts.items())
        print_message(f"Authors: {authors}")
        _print_samples(documents)
    _print_summary(added, "Would add" if dry_run else "Added")


def merge_stores(
    db: StorePath,
    others: Annotated[list[str], Argument(metavar="OTHER", help="The stores to copy from.")],
) -> None:
    """Add the documents of other stores, creating this one if necessary.

    Example: ngramdb merge all.db poets.db novelists.db
    """
    added = _write_to_store(
        db, lambda store, dry_run: store.merge(others, dry_run=dry_run), dry_run=False
    )
    _print_summary(added, "Added")


def _write_to_store(db: str, write: Callable[..., Added], *, dry_run: bool) -> Added:
    """Return `write(store, dry_run=dry_run)` for the store at `db`, which is created if absent."""
    if not is_nonempty_file(db):
        # Validate on an in-memory store first, so that an error leaves no new file behind.
        with Store(None) as memory_store, show_elapsed_time("Validating"):
            added = write(memory_store, dry_run=True)
        if dry_run:
            return added
    with Store(db, create=True) as store:
        return write(store, dry_run=dry_run)


def _print_samples(documents: list[Document]) -> None:
    """Print both ends of a few `documents`, where text by someone else is most likely."""
    step = math.ceil(len(documents) / _MAX_SAMPLES)
    for document in documents[::step]:
        excerpt = document.text
        if len(excerpt) > 2 * _EXCERPT_LENGTH:
            excerpt = f"{excerpt[:_EXCERPT_LENGTH]} […] {excerpt[-_EXCERPT_LENGTH:]}"
        excerpt = " ".join(excerpt.split())
        print_message(f"Sample, {document.source} by {document.author}: {excerpt}")


def _print_summary(added: Added, verb: str) -> None:
    """Print the skipped documents and notes of `added`, then its totals after `verb`."""
    print_messages("Skipped, already there", added.skipped[:_MAX_SKIPPED_LISTED])
    unlisted_count = len(added.skipped) - _MAX_SKIPPED_LISTED
    if unlisted_count > 0:
        print_message(f"Skipped, already there: {unlisted_count:,} more")
    print_messages("Note", added.notes)
    summary = f"{verb} {_format_totals(added.documents, added.authors)}"
    if added.replaced:
        summary += f", replacing {added.replaced}"
    if added.skipped:
        summary += f"; {len(added.skipped)} skipped"
    if added.updated:
        summary += f"; the metadata of {added.updated:,} filled in"
    print_message(f"{summary}.")


def _format_totals(text_count: int, author_count: int) -> str:
    return f"{format_count(text_count, 'text')} by {format_count(author_count, 'author')}"
