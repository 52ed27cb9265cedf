"""The commands that show the evidence for an attribution: explain, rolling and report."""

import sys
from typing import Annotated
lazy import shlex

from typer import Argument, Option

from ngramdb import (
    Document,
    NgramdbError,
    OptionError,
    ReadOptions,
    ReasonCode,
    Recipe,
    Store,
    read_questioned,
)
from ngramdb.attribution.checks import has_failed_check
from ngramdb.cli.inputs import (
    collect_failures,
    list_input_paths,
    require_readable_documents,
    require_single_document,
)
from ngramdb.cli.options import Closed, InputPath, InputPaths, PlotPath, StorePath, Together
from ngramdb.cli.output import (
    OutputFormat,
    print_csv,
    print_json,
    print_line,
    print_message,
    print_table,
)
from ngramdb.cli.probabilities import print_attribution_table
from ngramdb.store.filters import FilterKwargs
from ngramdb.text.sampling import WINDOW_LENGTH
from ngramdb.wording import format_count, format_truncated_list
lazy from ngramdb.attribution.concordance import Context
lazy from ngramdb.attribution.explanation import Explanation, Phrase
lazy from ngramdb.attribution.rolling import Window
lazy from ngramdb.report.files import check_report_path
lazy from ngramdb.report.plots import check_plot_path, save_plot

_MAX_QUOTED_PASSAGES = 5
_MAX_QUOTE_LENGTH = 100
_SHORTLIST_LIMIT = 10
_WINDOW_COLUMNS = ["start", "end", "closest", "verdict", "probability"]
_PHRASE_COLUMNS = [
    "phrase",
    "contribution",
    "kind",
    "favours",
    "count",
    "context",
    "known_as",
    "closest_documents",
    "rival_documents",
]


def explain_attribution(
    db: StorePath,
    paths: InputPaths,
    recipe: Recipe,
    filters: FilterKwargs,
    read_options: ReadOptions,
    output: OutputFormat,
    against: Annotated[
        str | None,
        Option(metavar="AUTHOR", help="Compare with this author or reference, not the runner-up."),
    ] = None,
    limit: Annotated[int, Option(help="How many phrases to show on each side.")] = 10,
    closed: Closed = False,
    together: Together = False,
) -> None:
    """Show the phrases that favour a text's closest author, and those against.

    Example: ngramdb explain novels.db unsigned.txt --against "Anne Bronte"
    """
    documents = require_readable_documents(read_questioned(paths, read_options))
    if len(documents) > 1 and not together:
        raise OptionError(
            f"there are {len(documents):,} texts, and this command takes one; --together judges"
            " them as one person's, and --writer picks one of several writers"
        )
    with Store(db) as store:
        explanation = store.explain(
            documents, recipe, against=against, limit=limit, closed=closed, **filters
        )
    if output.json:
        print_json([explanation])
    elif output.csv:
        _print_explanation_csv(explanation)
    else:
        _print_verdict(explanation)
        _print_shared_passages(explanation)
        _print_phrases(explanation)
        _print_contribution_tables(explanation)


def attribute_windows(
    db: StorePath,
    path: InputPath,
    recipe: Recipe,
    filters: FilterKwargs,
    read_options: ReadOptions,
    output: OutputFormat,
    window: Annotated[int, Option(help="A window's length in characters.")] = WINDOW_LENGTH,
    step: Annotated[
        int | None, Option(help="Characters from one window to the next.  [default: half a window]")
    ] = None,
    plot: PlotPath = None,
    closed: Closed = False,
) -> None:
    """Attribute a long text window by window, to find collaboration and insertions.

    Example: ngramdb rolling novels.db joint-novel.txt --plot rolling.svg
    """
    corpus = read_questioned([path], read_options)
    if plot is not None:
        check_plot_path(plot, list_input_paths(db, [path], corpus))
    document = require_single_document(corpus, path)
    with Store(db) as store:
        results = store.rolling(
            document, recipe, window=window, step=step, closed=closed, **filters
        )
    if plot is not None:
        save_plot(results, plot)
    if output.json:
        print_json(results)
    elif output.csv:
        rows = (
            vars(result) | {"shortlist": format_truncated_list(result.shortlist, _SHORTLIST_LIMIT)}
            for result in results
        )
        columns = ["author", "copy_of", "reason", "reason_code", "shortlist"]
        output.print_results(rows, [*_WINDOW_COLUMNS, *columns, "line", "opening"])
    else:
        _print_window_table(results, closed=closed)


def write_report(
    db: StorePath,
    recipe: Recipe,
    filters: FilterKwargs,
    read_options: ReadOptions,
    output_path: Annotated[
        str, Option("--output", "-o", metavar="FILE.html", help="The page to write.")
    ],
    paths: Annotated[
        list[str] | None,
        Argument(metavar="PATH", help="Questioned texts. With none, describe the store."),
    ] = None,
    claim: Annotated[
        str | None,
        Option(metavar="AUTHOR", help="Report on whether this author wrote the texts, as verify."),
    ] = None,
    closed: Closed = False,
    together: Together = False,
) -> None:
    """Write one self-contained HTML page on some texts, on a claim, or on the store itself.

    Example: ngramdb report novels.db unsigned.txt -o report.html
    """

    def write_page(documents: list[Document] | None, failures: list[object]) -> None:
        with Store(db) as store:
            store.report(
                output_path,
                documents,
                recipe,
                claim=claim,
                closed=closed,
                together=together,
                command=shlex.join(["ngramdb", *sys.argv[1:]]),
                on_error=failures.append,
                **filters,
            )
        print_message(f"Wrote {output_path}.")

    corpus = read_questioned(paths, read_options) if paths else None
    check_report_path(output_path, list_input_paths(db, paths, corpus))
    if corpus is None:
        write_page(documents=None, failures=[])
        return
    with collect_failures(corpus) as failures:
        try:
            if corpus.documents:
                write_page(corpus.documents, failures)
        except NgramdbError as error:  # Propagating it would hide the failures of single texts.
            failures.append(error)


def _print_window_table(windows: list[Window], *, closed: bool) -> None:
    """Print `windows`, with their reason codes if a check failed in any of them."""
    columns = list(_WINDOW_COLUMNS)
    if any(has_failed_check(window.reason_code) for window in windows):
        columns.append("reason_code")
    candidate_count = max(len(window.candidates) for window in windows)
    records = [vars(window) for window in windows]
    print_attribution_table(records, [*columns, "line", "opening"], candidate_count, closed=closed)


def _print_verdict(explanation: Explanation) -> None:
    is_check_failed = has_failed_check(explanation.reason_code)
    if explanation.reason_code == ReasonCode.MIXED:
        finding = "no single author, as its parts disagree"
    elif is_check_failed:
        finding = (
            f"no author can be named ({explanation.reason_code}); the evidence only compares"
            f" {explanation.closest} with {explanation.rival}"
        )
    elif explanation.lead < 0:
        finding = f"closer to the reference {explanation.rival} than to {explanation.closest}"
    else:
        finding = f"closest to {explanation.closest}, ahead of {explanation.rival}"
    print_line(f"{explanation.text}: {finding}")
    print_line(f"Verdict: {explanation.verdict}. {explanation.reason}")
    if len(explanation.shortlist) > 1 and not is_check_failed:
        print_line(f"Shortlist: {format_truncated_list(explanation.shortlist, _SHORTLIST_LIMIT)}")


def _print_shared_passages(explanation: Explanation) -> None:
    _print_passages("Not scored, because the known texts have them too", explanation.left_out)
    _print_passages(
        "Recurring in one author's texts, so the verdict must hold without it", explanation.habits
    )


def _print_passages(heading: str, passages: list[str]) -> None:
    if passages:
        print(f"{heading}: {format_count(len(passages), 'passage')}")
    for passage in passages[:_MAX_QUOTED_PASSAGES]:
        ellipsis = "…" if len(passage) > _MAX_QUOTE_LENGTH else ""
        print_line(f'  "{passage[:_MAX_QUOTE_LENGTH]}{ellipsis}"')


def _print_phrases(explanation: Explanation) -> None:
    print("Counts are of an author's documents, and a rate is per 100,000 characters of them.")
    print("A contribution comes from the model, so it can favour the author with the lower rate.")
    for author in (explanation.closest, explanation.rival):
        phrases = _select_phrases(explanation, author)
        print()
        print_line(f"For {author}" if phrases else f"Nothing favours {author}.")
        for phrase in phrases:
            _print_phrase(explanation, phrase)


def _print_phrase(explanation: Explanation, phrase: Phrase) -> None:
    """Print the contribution and context of `phrase`, and its usage by both authors."""
    frequency = f"{phrase.count}× in the text" if phrase.count else "absent from the text"
    print_line(f'  {phrase.contribution:+.4f}  "{phrase.phrase}"  ({phrase.kind}, {frequency})')
    if phrase.context:
        print_line(f"      here: {_format_context(phrase.context)}")
    known_form = "it" if phrase.known_as == phrase.phrase else f'"{phrase.known_as}"'
    for author, usage in (
        (explanation.closest, phrase.closest_usage),
        (explanation.rival, phrase.rival_usage),
    ):
        line = f"      {author} has {known_form} in {usage.documents} of {usage.of}"
        if usage.example:
            line += f", rate {usage.rate:.1f}: {_format_context(usage.example)}"
        print_line(line)


def _print_contribution_tables(explanation: Explanation) -> None:
    """Print two decompositions of the margin: by phrase and by kind of feature."""
    phrase_rows = []
    for author in (explanation.closest, explanation.rival):
        total = sum(phrase.contribution for phrase in _select_phrases(explanation, author))
        phrase_rows.append((f"phrases for {author}", float(total)))
    phrase_rows.append(("remainder: all that is not listed", explanation.remainder))

    kind_rows = [
        ("wording: the less common words, which may be topic", explanation.wording),
        ("grammar: common words and punctuation", explanation.grammar),
        ("typography: forms of marks, spacing and capitals", explanation.typography),
    ]
    if explanation.absent:
        kind_rows.append(("features that the text lacks", explanation.absent))

    footer_rows = [("baseline", explanation.baseline)] if round(explanation.baseline, 4) else []
    footer_rows.append(("lead", explanation.lead))
    print()
    print_table(["by phrase", "adds"], [*phrase_rows, *footer_rows])
    print()
    print_table(["by kind", "adds"], [*kind_rows, *footer_rows])


def _print_explanation_csv(explanation: Explanation) -> None:
    """Print a row for each phrase, then two rows that make the contributions sum to the margin."""
    records = [
        vars(phrase)
        | {
            "context": _format_context(phrase.context) if phrase.context else None,
            "closest_documents": phrase.closest_usage.documents,
            "rival_documents": phrase.rival_usage.documents,
        }
        for phrase in explanation.phrases
    ]
    records.append({"kind": "remainder", "contribution": explanation.remainder})
    records.append({"kind": "baseline", "contribution": explanation.baseline})
    rows = ([record.get(column) for column in _PHRASE_COLUMNS] for record in records)
    print_csv(_PHRASE_COLUMNS, rows)


def _select_phrases(explanation: Explanation, author: str) -> list[Phrase]:
    return [phrase for phrase in explanation.phrases if phrase.favours == author]


def _format_context(context: Context) -> str:
    return f"{context.before}[{context.match}]{context.after}"
