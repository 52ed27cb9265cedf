"""The commands that give a verdict on each text: attribute and verify."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Annotated

from typer import Argument, Option

from ngramdb import (
    Attribution,
    OptionError,
    ReadOptions,
    Recipe,
    Store,
    read_claims,
    read_questioned,
)
from ngramdb.attribution.batch_summary import BatchSummary
from ngramdb.attribution.checks import has_capped_probabilities, has_failed_check
from ngramdb.attribution.fitted import DEFAULT_CANDIDATE_LIMIT, filter_valid_documents
from ngramdb.cli.inputs import collect_failures, exit_on_failures
from ngramdb.cli.options import PATHS_HELP, Closed, InputPaths, StorePath, Together, Where
from ngramdb.cli.output import OutputFormat, print_json, print_line, print_message, print_table
from ngramdb.cli.probabilities import format_candidate_footnote, print_attribution_table
from ngramdb.models.registry import DEFAULT_METHOD, METHODS
from ngramdb.store.filters import FilterKwargs
from ngramdb.wording import format_truncated_list, join_names

_DEFAULT_TABLE_LIMIT = 10
_TABLE_SHORTLIST_LIMIT = 3
_TABLE_COLUMNS = ["text", "verdict", "closest", "probability", "shortlist", "reason"]
_CSV_COLUMNS = [
    "text",
    "verdict",
    "author",
    "closest",
    "probability",
    "copy_of",
    "reason",
    "reason_code",
    "shortlist",
]
_VERIFICATION_METHODS = [name for name, method in METHODS.items() if method.has_verdicts]


def attribute_texts(
    db: StorePath,
    paths: InputPaths,
    recipe: Recipe,
    filters: FilterKwargs,
    read_options: ReadOptions,
    output: OutputFormat,
    closed: Closed = False,
    together: Together = False,
    limit: Annotated[
        int | None,
        Option(
            metavar="K",
            help="How many candidates to list."
            f"  [default: {_DEFAULT_TABLE_LIMIT}; {DEFAULT_CANDIDATE_LIMIT} in JSON]",
        ),
    ] = None,
) -> None:
    """Say who wrote each text, and how sure that is.

    Example: ngramdb attribute novels.db unsigned.txt
    """
    corpus = read_questioned(paths, read_options)
    if limit is None:
        limit = DEFAULT_CANDIDATE_LIMIT if output.json else _DEFAULT_TABLE_LIMIT
    with Store(db) as store, collect_failures(corpus) as failures:
        documents = filter_valid_documents(corpus.documents, failures.append)
        if not documents:
            return
        with store.fitted(recipe, **filters) as fitted:
            results = fitted.attribute(
                documents, closed=closed, together=together, limit=limit, on_error=failures.append
            )
            first_results = list(islice(results, 2))
            if not first_results:
                # Exit before the fit is saved, so that bad input leaves the store unchanged.
                exit_on_failures(failures)
            if fitted.caveat:
                print_message(f"Warning: {fitted.caveat}")
            candidate_count = len(fitted.candidates)
            if output.is_table and len(first_results) == 1:
                _print_attribution(first_results[0], candidate_count, closed=closed)
                return
            summary = BatchSummary()
            results = summary.track_results(chain(first_results, results))
            _print_attributions(results, output, limit, candidate_count, closed=closed)
            if warning := summary.describe_dominant_author():
                print_message(f"Warning: {warning}")


def verify_claims(
    db: StorePath,
    read_options: ReadOptions,
    output: OutputFormat,
    author: Annotated[str | None, Argument(metavar="AUTHOR", help="The claimed author.")] = None,
    paths: Annotated[list[str] | None, Argument(metavar="PATH", help=PATHS_HELP)] = None,
    claims: Annotated[
        str | None, Option(metavar="FILE.csv", help="A table with the columns author and path.")
    ] = None,
    method: Annotated[
        str, Option(help=f"{join_names(_VERIFICATION_METHODS, 'or')}.")
    ] = DEFAULT_METHOD,
    together: Together = False,
    where: Where = None,
) -> None:
    """Say how strongly each text's style speaks for or against a claimed author.

    Example: ngramdb verify novels.db Austen unsigned.txt
    """
    if claims is not None and author is None:
        corpus = read_claims(claims, read_options)
    elif claims is None and paths:
        corpus = read_questioned(paths, read_options)
    else:
        raise OptionError("give either an author and one or more texts, or --claims FILE.csv")
    columns = ["text", "claimed", "log10_lr", "verdict"]
    columns += ["copy_of", "reason", "reason_code"] if output.csv else ["reason"]
    with Store(db) as store, collect_failures(corpus) as failures:
        results = store.verify_all(
            corpus.documents,
            author,
            method,
            together=together,
            where=where,
            on_error=failures.append,
        )
        if output.is_table and any(has_failed_check(result.reason_code) for result in results):
            columns.insert(-1, "reason_code")
        if results:
            output.print_results(results, columns)


def _print_attributions(
    results: Iterable[Attribution],
    output: OutputFormat,
    limit: int,
    candidate_count: int,
    *,
    closed: bool,
) -> None:
    """Print one row for each of `results`. A `limit` above the default lengthens CSV shortlists."""
    if output.json:
        print_json(results)
        return
    shortlist_limit = max(limit, _DEFAULT_TABLE_LIMIT) if output.csv else _TABLE_SHORTLIST_LIMIT
    rows = (
        vars(result) | {"shortlist": format_truncated_list(result.shortlist, shortlist_limit)}
        for result in results
    )
    if output.csv:
        output.print_results(rows, _CSV_COLUMNS)
    else:
        print_attribution_table(list(rows), _TABLE_COLUMNS, candidate_count, closed=closed)


def _print_attribution(result: Attribution, candidate_count: int, *, closed: bool) -> None:
    """Print a single `result` in detail, with a table of the top of `candidate_count` authors."""
    finding = f"attributed to {result.author}" if result.author else result.verdict
    print_line(f"{result.text}: {finding}")
    print_line(result.reason)
    print()

    has_probabilities = result.probability is not None and candidate_count > 1
    is_capped = result.probability is not None and has_capped_probabilities(result.reason_code)
    header = ["candidate", "score"]
    if has_probabilities and not is_capped:
        header.append("probability")
    rows = [
        [candidate.author, candidate.score, candidate.probability][: len(header)]
        for candidate in result.candidates
    ]
    print_table(header, rows)
    if unlisted_count := candidate_count - len(result.candidates):
        print(f"and {unlisted_count:,} more; --limit lists them")

    if is_capped:
        print()
        print(f"A check failed ({result.reason_code}), so the scores give no probability.")
    elif has_probabilities:
        shortlist_limit = max(len(result.candidates), _DEFAULT_TABLE_LIMIT)
        print()
        print_line(f"Shortlist: {format_truncated_list(result.shortlist, shortlist_limit)}")
        if not closed:
            print(format_candidate_footnote(has_shortlist=True))
