"""The commands that need no candidate authors: similar, cluster, same and changes."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated
lazy import csv

import numpy as np
from typer import Argument, Option

import ngramdb
from ngramdb import OptionError, ReadOptions, ReasonCode, Store, read_questioned
from ngramdb.attribution.checks import has_failed_check
from ngramdb.cli.inputs import (
    collect_failures,
    list_input_paths,
    require_documents,
    require_single_document,
)
from ngramdb.cli.options import PATHS_HELP, InputPath, PlotPath, SkipUnreadable, StorePath, Where
from ngramdb.cli.output import OutputFormat, format_csv_cell, print_message
from ngramdb.report.files import check_output_path, is_store, write_atomically
lazy from ngramdb.report.clusters import make_cluster_chart
lazy from ngramdb.report.plots import check_plot_path, save_plot
lazy from ngramdb.similarity.neighbors import Similarities

_NEWICK_SUFFIXES = (".nwk", ".newick", ".tre", ".tree")
_MATRIX_SCALE = 10_000  # A similarity matrix is written with four decimals.

type OptionalInputPaths = Annotated[list[str] | None, Argument(metavar="PATH", help=PATHS_HELP)]


def list_similar_documents(
    db: StorePath,
    read_options: ReadOptions,
    output: OutputFormat,
    paths: OptionalInputPaths = None,
    limit: Annotated[int, Option(metavar="K", min=1, help="Documents for each text.")] = 10,
    matrix: Annotated[
        str | None, Option(metavar="FILE.csv", help="Also write every similarity to this file.")
    ] = None,
    where: Where = None,
) -> None:
    """List the stored documents nearest to each text or, with no texts, to each other.

    Example: ngramdb similar novels.db unsigned.txt
    """

    def write_results(similarities: Similarities) -> None:
        if matrix is not None:
            write_atomically(matrix, _iter_matrix_lines(similarities))
        if neighbors := similarities.nearest(limit):
            columns = ["text", "text_author", "document", "author", "similarity", "copy"]
            _print_nonempty_columns(neighbors, columns, output)

    with Store(db) as store:
        corpus = read_questioned(paths, read_options) if paths else None
        if matrix is not None:
            check_output_path(matrix, (".csv",), list_input_paths(db, paths, corpus))
        if corpus is None:
            write_results(store.similarities(where=where))
            return
        with collect_failures(corpus) as failures:
            write_results(
                store.similarities(corpus.documents, where=where, on_error=failures.append)
            )


def cluster_texts(
    read_options: ReadOptions,
    output: OutputFormat,
    paths: OptionalInputPaths = None,
    db: Annotated[
        str | None, Option("--db", metavar="DB", help="Cluster the texts with this store's.")
    ] = None,
    authors: Annotated[
        int | None, Option(metavar="K", min=1, help="The number of authors, if it is known.")
    ] = None,
    plot: PlotPath = None,
    as_map: Annotated[bool, Option("--map", help="Draw a map even of a few texts.")] = False,
    tree: Annotated[
        str | None, Option(metavar="FILE.nwk", help="Write the bootstrap consensus tree as Newick.")
    ] = None,
    skip_unreadable: SkipUnreadable = False,
    where: Where = None,
) -> None:
    """Group texts by author, without being told who or how many they are.

    Example: ngramdb cluster unsigned/ --plot tree.svg
    """
    _check_where_has_store(where, db)
    _check_cluster_inputs(paths, db)
    if as_map and plot is None:
        raise OptionError("--map needs --plot FILE")
    corpus = read_questioned(paths, read_options) if paths else None
    documents = [] if corpus is None else require_documents(corpus, skip_unreadable)
    if tree is not None:
        check_output_path(tree, _NEWICK_SUFFIXES, list_input_paths(db, paths, corpus))
    if plot is not None:
        check_plot_path(plot, list_input_paths(db, paths, corpus))

    if db is None:
        clustering = ngramdb.cluster(documents, authors=authors)
    else:
        with Store(db) as store:
            clustering = store.cluster(documents, authors=authors, where=where)

    if tree is not None:
        write_atomically(tree, clustering.newick().encode())
    if plot is not None:
        save_plot(make_cluster_chart(clustering, as_map or None), plot)
    members = sorted(clustering, key=lambda member: member.group) if output.is_table else clustering
    columns = ["text", "group", "author", "stability", "probability", "distinct", "copy_of"]
    _print_nonempty_columns(members, columns, output)


def verify_pair(
    first_path: Annotated[str, Argument(metavar="A", help="A text.")],
    second_path: Annotated[str, Argument(metavar="B", help="Another text.")],
    db: Annotated[
        str, Option("--db", metavar="DB", help="A store of other authors, to show what is usual.")
    ],
    read_options: ReadOptions,
    output: OutputFormat,
    where: Where = None,
) -> None:
    """Say how strongly two texts' style speaks for or against their having one author.

    Example: ngramdb same letter.txt diary.txt --db novels.db
    """
    with Store(db) as store:
        first = require_single_document(read_questioned([first_path], read_options), first_path)
        second = require_single_document(read_questioned([second_path], read_options), second_path)
        result = store.same(first, second, where=where)
    columns = list(vars(result)) if output.csv else ["log10_lr", "verdict", "population", "reason"]
    output.print_results([result], columns)


def find_change_points(
    path: InputPath,
    read_options: ReadOptions,
    output: OutputFormat,
    db: Annotated[
        str | None,
        Option("--db", metavar="DB", help="Use its authors to find changes and attribute parts."),
    ] = None,
    plot: PlotPath = None,
    where: Where = None,
) -> None:
    """Find where the author changes in one text. One row means no change.

    Example: ngramdb changes joint-novel.txt --plot authors.svg
    """
    _check_where_has_store(where, db)
    corpus = read_questioned([path], read_options)
    if plot is not None:
        check_plot_path(plot, list_input_paths(db, [path], corpus))
    document = require_single_document(corpus, path)
    if db is None:
        segments = ngramdb.changes(document)
    else:
        with Store(db) as store:
            segments = store.changes(document, where=where)
    if plot is not None:
        save_plot(segments, plot)
    columns = ["start", "end", "group", "closest", "verdict", "line", "opening"]
    if output.csv:
        columns.append("reason_code")
    elif any(part.reason_code and has_failed_check(part.reason_code) for part in segments):
        columns.insert(columns.index("line"), "reason_code")
    _print_nonempty_columns(segments, columns, output)
    if segments[0].note:
        print_message(f"Note: {segments[0].note}")
    if any(part.reason_code == ReasonCode.MIXED for part in segments):
        print_message(
            "Note: a part that is mixed may hold a change that was not located; rolling shows its"
            " windows."
        )
    mismatch_codes = ReasonCode.COHORT_MISMATCH, ReasonCode.EDITION_MISMATCH
    if any(part.reason_code in mismatch_codes for part in segments):
        print_message(
            "Note: a check failed, so the known authors may hide a change, and the closest is no"
            " finding; attribute gives the reason."
        )


def _check_where_has_store(where: list[str] | None, db: str | None) -> None:
    if where and db is None:
        raise OptionError("--where filters a store's texts, so it needs --db")


def _check_cluster_inputs(paths: list[str] | None, db: str | None) -> None:
    """Raise if there are no inputs, or if `paths` starts with a store as in other commands."""
    if not paths and db is None:
        raise OptionError("give some texts, or a store with --db")
    if paths and Path(paths[0]).is_file() and is_store(Path(paths[0])):
        raise OptionError(f"{paths[0]} is a store, which this command takes as --db {paths[0]}")


def _print_nonempty_columns(
    results: Sequence[object], columns: list[str], output: OutputFormat
) -> None:
    """Print `results`. A table omits the `columns` whose values are all None or False."""
    if output.is_table:
        columns = [column for column in columns if _has_values(results, column)]
    output.print_results(results, columns)


def _has_values(results: Sequence[object], column: str) -> bool:
    values = (getattr(result, column) for result in results)
    return any(value is not None and value is not False for value in values)


def _iter_matrix_lines(similarities: Similarities) -> Iterator[bytes]:
    """Yield the CSV lines of the matrix of shape (n_texts, n_documents), with its labels."""
    # A lookup table of every value in [-1, 1] is ten times as fast as formatting each number.
    scaled_values = range(-_MATRIX_SCALE, _MATRIX_SCALE + 1)
    cells = np.array([f",{value / _MATRIX_SCALE:z.4f}" for value in scaled_values], dtype=object)
    yield f"{_format_labels(['text', *similarities.documents])}\n".encode()
    for label, row in zip(similarities.texts, similarities.rows(), strict=True):
        indices = np.rint(row.astype(float) * _MATRIX_SCALE).astype(int) + _MATRIX_SCALE
        yield f"{_format_labels([label])}{''.join(cells[indices].tolist())}\n".encode()


def _format_labels(labels: Sequence[object]) -> str:
    """Return `labels` as CSV cells, without a line terminator."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="").writerow(format_csv_cell(str(label)) for label in labels)
    return buffer.getvalue()
