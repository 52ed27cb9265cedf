"""The commands that list a store's contents: authors, documents and top."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ngramdb import Document, NgramdbError, Store
from ngramdb.cli.options import StorePath, Where
from ngramdb.cli.output import OutputFormat, print_message, to_json
from ngramdb.wording import format_count
lazy from ngramdb.report.files import write_atomically

_VISIBLE_SPACE = "␣"


def list_authors(db: StorePath, output: OutputFormat, where: Where = None) -> None:
    """List the authors and how much text each has.

    Example: ngramdb authors novels.db
    """
    with Store(db) as store:
        authors = store.authors(where=where)
    if not authors:
        print_message(f"{db} is empty.")
    output.print_results(authors, ["author", "documents", "characters", "reference"])


def list_documents(
    db: StorePath,
    output: OutputFormat,
    author: Annotated[str | None, Argument(metavar="AUTHOR", help="Only this author's.")] = None,
    export: Annotated[
        str | None,
        Option(metavar="FILE.jsonl", help="Write the texts to a new file that add reads back."),
    ] = None,
    where: Where = None,
) -> None:
    """List the documents, or export their texts.

    Example: ngramdb documents novels.db --export backup.jsonl
    """
    with Store(db) as store:
        if export is None:
            columns = ["name", "author", "characters", "meta"]
            output.print_results(store.documents(author, where=where), columns)
            return
        documents = store.texts(author, where=where)
    _export_documents(documents, export)


def list_top_ngrams(
    db: StorePath,
    author: Annotated[str, Argument(metavar="AUTHOR", help="An author in the store.")],
    output: OutputFormat,
    unit: Annotated[str, Option(help="byte, char or word.")] = "word",
    n: Annotated[int, Option("-n", help="The n-gram length.")] = 1,
    limit: Annotated[int, Option(help="How many to show.")] = 20,
    prefix: Annotated[str, Option(help="Only n-grams that start with this.")] = "",
    distinctive: Annotated[
        bool, Option("--distinctive", help="Rank by what sets the author apart from the others.")
    ] = False,
    where: Where = None,
) -> None:
    """Show an author's most frequent or most distinctive n-grams.

    Example: ngramdb top novels.db "Jane Austen" -n 3 --prefix "it is"
    """
    prefix = prefix.replace(_VISIBLE_SPACE, " ")
    with Store(db) as store:
        rank_ngrams = store.distinctive if distinctive else store.top
        ngrams = rank_ngrams(author, unit, n, limit=limit, prefix=prefix, where=where)
    rows = [vars(ngram) for ngram in ngrams]
    if not rows:
        print_message(f"{author} has no such {unit} {n}-grams; -n sets their length.")
    if output.is_table and unit != "word":
        rows = [row | {"gram": row["gram"].replace(" ", _VISIBLE_SPACE)} for row in rows]
    columns = ["gram", "count", "frequency"]
    if distinctive:
        columns += ["keyness", "documents", "other_documents"]
    output.print_results(rows, columns)


def _export_documents(documents: list[Document], path: str) -> None:
    """Write `documents` as JSON Lines to the new file `path`, or to standard output for "-"."""
    lines = map(_format_json_line, documents)
    if path == "-":
        print(*lines, sep="", end="")
        return
    if Path(path).suffix.lower() != ".jsonl":
        raise NgramdbError(f"{path}: an export is JSON Lines; give a name that ends in .jsonl")
    if Path(path).exists():
        raise NgramdbError(f"{path} exists; remove it or choose another name")
    # The write is atomic, because a truncated backup could be mistaken for a complete one.
    write_atomically(path, (line.encode() for line in lines))
    print_message(f"Wrote {format_count(len(documents), 'text')} to {path}.")


def _format_json_line(document: Document) -> str:
    record = {field: getattr(document, field) for field in ("author", "name", "text", "meta")}
    return f"{to_json(record)}\n"
