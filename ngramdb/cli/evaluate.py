"""The commands that measure the accuracy of methods: evaluate, grid and compare."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ngramdb import NgramdbError, OptionError, ReadOptions, Recipe, Store, read_known, read_labelled
from ngramdb.cli.inputs import list_input_paths, require_documents
from ngramdb.cli.options import (
    FunctionWordsPath,
    MinCount,
    MinDocuments,
    NgramSizes,
    PlotPath,
    ProfileSize,
    SkipUnreadable,
    StorePath,
    Threshold,
    Unit,
    WordClass,
    parse_integers,
)
from ngramdb.cli.output import OutputFormat, print_line, print_message, print_table
from ngramdb.models.registry import METHODS
from ngramdb.readers import Corpus, read_word_list
from ngramdb.store.filters import FilterKwargs
from ngramdb.wording import format_count
lazy from ngramdb.evaluation.comparison import build_recipes
lazy from ngramdb.evaluation.results import Comparison, Evaluation, Grid
lazy from ngramdb.report.plots import check_plot_path, save_plot

_MAX_CONFUSION_MATRIX_SIZE = 50
_SAME_COMMAND_HINT = "To ask whether two texts share an author, use 'ngramdb same A B --db DB'"
_JSON_ONLY_COMPARISON_FIELDS = ("copies", "group_by", "caveat")
_EVALUATION_COLUMNS = [
    "method",
    "texts",
    "accuracy",
    "low",
    "high",
    "macro_f1",
    "paper_accuracy",
    "folds",
    "outsiders",
    "copies",
    "group_by",
]
_GRID_TITLES = {
    "accuracy": "Accuracy",
    "paper_accuracy": "Paper accuracy, each author against the rest (Zečević's Table 1)",
    "macro_f1": "Macro-F1 (Zečević's Table 2)",
}

type LabeledPaths = Annotated[
    list[str] | None,
    Argument(metavar="PATH", help="Texts with their authors. With none, cross-validate."),
]
type TrueAuthor = Annotated[str | None, Option(help="The true author of all these texts.")]
type Folds = Annotated[int | None, Option(help="How many folds to cross-validate with.")]
type GroupBy = Annotated[
    str | None,
    Option(metavar="KEY", help="Leave whole values of this key out: work by default, or none."),
]
type KeepCopies = Annotated[
    bool, Option("--keep-copies", help="Also score the texts that largely copy a known one.")
]


def evaluate_method(
    db: StorePath,
    recipe: Recipe,
    read_options: ReadOptions,
    output: OutputFormat,
    filters: FilterKwargs,
    paths: LabeledPaths = None,
    author: TrueAuthor = None,
    folds: Folds = None,
    group_by: GroupBy = None,
    keep_copies: KeepCopies = False,
    plot: PlotPath = None,
    skip_unreadable: SkipUnreadable = False,
) -> None:
    """Measure a method on labelled texts, or by leaving documents out of the store.

    Example: ngramdb evaluate novels.db questioned/ --method delta
    """
    _check_plot(plot, db, paths, corpus=None)
    with Store(db) as store:
        corpus = _read_test_corpus(paths, author, read_options)
        _check_plot(plot, db, paths, corpus)
        documents = None if corpus is None else require_documents(corpus, skip_unreadable)
        result = store.evaluate(
            documents, recipe, folds=folds, group_by=group_by, keep_copies=keep_copies, **filters
        )
    _print_protocol_notes(result, is_cross_validated=not paths, keep_copies=keep_copies)
    if result.caveat:
        print_message(f"Warning: {result.caveat}")
    if result.unscored:
        count = format_count(len(result.unscored), "text")
        print_message(
            f"Warning: {count} could not be scored, which counts as wrong: {result.unscored[0]}"
        )
    if output.is_table:
        _print_metrics(result)
        _print_verdict_counts(result)
        _print_author_metrics(result)
        _print_confusion_matrix(result)
    else:
        output.print_results([_build_evaluation_record(result)], _EVALUATION_COLUMNS)
    if plot is not None:
        save_plot(result, plot)


def run_grid_search(
    db: StorePath,
    read_options: ReadOptions,
    output: OutputFormat,
    filters: FilterKwargs,
    paths: LabeledPaths = None,
    author: TrueAuthor = None,
    method: Annotated[str, Option(help="zecevic, keselj, d1, spi or delta.")] = "zecevic",
    unit: Unit = None,
    n: NgramSizes = None,
    profile_size: Annotated[str | None, Option(help="The profile sizes, such as 500,1500.")] = None,
    folds: Folds = None,
    group_by: GroupBy = None,
    keep_copies: KeepCopies = False,
    plot: PlotPath = None,
    skip_unreadable: SkipUnreadable = False,
) -> None:
    """Measure a profile distance or delta at each n and profile size, and name the best.

    Example: ngramdb grid novels.db questioned/ -n 3-7 --profile-size 500,1500
    """
    _check_plot(plot, db, paths, corpus=None)
    with Store(db) as store:
        corpus = _read_test_corpus(paths, author, read_options)
        _check_plot(plot, db, paths, corpus)
        documents = None if corpus is None else require_documents(corpus, skip_unreadable)
        grid = store.grid(
            documents,
            method,
            unit=unit,
            n=parse_integers("-n", n),
            profile_sizes=parse_integers("--profile-size", profile_size),
            folds=folds,
            group_by=group_by,
            keep_copies=keep_copies,
            **filters,
        )
    if output.is_table:
        _print_grid_tables(grid)
        print(_format_best_cell(grid))
    else:
        output.print_results(grid.cells, list(vars(grid.best)))
        print_message(_format_best_cell(grid))
    _print_protocol_notes(grid, is_cross_validated=not paths, keep_copies=keep_copies)
    short_profile_count = sum(cell.short_profile for cell in grid.cells)
    if short_profile_count and METHODS[method].favors_short_profiles:
        print_message(
            f"Warning: in {format_count(short_profile_count, 'cell')} an author's profile is"
            f" shorter than the profile size, and {method} favours a short profile whatever"
            " the text."
        )
    if plot is not None:
        save_plot(grid, plot)


def compare_methods(
    db: StorePath,
    read_options: ReadOptions,
    output: OutputFormat,
    filters: FilterKwargs,
    paths: LabeledPaths = None,
    author: TrueAuthor = None,
    method: Annotated[list[str] | None, Option(metavar="A,B", help="The methods.")] = None,
    features: Annotated[list[str] | None, Option(metavar="A,B", help="Their features.")] = None,
    unit: Unit = None,
    n: NgramSizes = None,
    profile_size: ProfileSize = None,
    threshold: Threshold = None,
    min_count: MinCount = None,
    words: WordClass = None,
    function_words: FunctionWordsPath = None,
    min_documents: MinDocuments = None,
    folds: Folds = None,
    group_by: GroupBy = None,
    keep_copies: KeepCopies = False,
    skip_unreadable: SkipUnreadable = False,
) -> None:
    """Measure several methods and kinds of features on the same texts.

    Example: ngramdb compare novels.db questioned/ --method bayes,svm --features ngrams,localmaxs
    """
    recipes = build_recipes(
        ",".join(method).split(",") if method else None,
        ",".join(features).split(",") if features else None,
        words.split(",") if words else None,
        unit=unit,
        n=parse_integers("-n", n),
        profile_size=profile_size,
        threshold=threshold,
        min_count=min_count,
        function_words=None if function_words is None else read_word_list(function_words),
        min_documents=min_documents,
    )
    with ExitStack() as stack:
        try:
            store = stack.enter_context(Store(db))
            corpus = _read_test_corpus(paths, author, read_options)
            documents = None if corpus is None else require_documents(corpus, skip_unreadable)
        except NgramdbError as error:
            if _is_pairwise_request(db, paths or []):
                raise NgramdbError(f"{error}. {_SAME_COMMAND_HINT}") from error
            raise
        results = store.compare(
            documents, recipes, folds=folds, group_by=group_by, keep_copies=keep_copies, **filters
        )
    columns = [field for field in vars(results[0]) if field not in _JSON_ONLY_COMPARISON_FIELDS]
    output.print_results(results, columns)
    _print_protocol_notes(results[0], is_cross_validated=not paths, keep_copies=keep_copies)
    for result in results:
        if result.caveat:
            print_message(f"Warning: {result.method} on {result.features}: {result.caveat}")


def _read_test_corpus(
    paths: list[str] | None, author: str | None, read_options: ReadOptions
) -> Corpus | None:
    """Return the labeled texts at `paths`, or None to cross-validate on the store."""
    if not paths:
        if author is not None:
            raise OptionError("--author labels texts, and no path was given")
        return None
    if author is None:
        return read_labelled(paths, read_options)
    return read_known(paths, author, read_options)


def _check_plot(plot: str | None, db: str, paths: list[str] | None, corpus: Corpus | None) -> None:
    """Raise if `plot` is invalid or an input. Only `corpus` lists the files inside directories."""
    if plot is not None:
        check_plot_path(plot, list_input_paths(db, paths, corpus))


def _is_pairwise_request(db: str, paths: list[str]) -> bool:
    """Return whether `db` and `paths` suggest that the user meant to compare two files."""
    return len(paths) in (1, 2) and all(Path(path).is_file() for path in [db, *paths])


def _build_evaluation_record(result: Evaluation) -> dict[str, Any]:
    """Return the fields of `result` for JSON and CSV, with a summary of each attribution."""
    tested = [
        {
            "text": name,
            "author": author,
            "closest": attribution.closest,
            "verdict": attribution.verdict,
            "probability": attribution.probability,
        }
        for name, author, attribution in result.tested
    ]
    low, high = result.interval
    return vars(result) | {"low": low, "high": high, "tested": tested}


def _print_protocol_notes(
    result: Evaluation | Grid | Comparison, *, is_cross_validated: bool, keep_copies: bool
) -> None:
    """Print how the folds of `result` were grouped, and whether copies were scored."""
    if result.group_by:
        print_message(f"Grouped by {result.group_by}: the documents with one value left together.")
    elif is_cross_validated:
        print_message(
            "Not grouped: a text was tested while others of its work or topic may have been known,"
            " which flatters a method. --group-by KEY leaves those out together."
        )
    if not result.copies:
        return
    copies = f"the store already holds most of the wording of {format_count(result.copies, 'text')}"
    if keep_copies:
        print_message(f"Warning: {copies}, which flatters the result.")
    else:
        print_message(f"Left out of the score: {copies}. --keep-copies counts them.")


def _format_test_set(result: Evaluation | Grid) -> str:
    texts = format_count(result.texts, "text")
    return f"{texts} left out in {format_count(result.folds, 'fold')}" if result.folds else texts


def _print_metrics(result: Evaluation) -> None:
    low, high = result.interval
    candidates = format_count(len(result.by_author), "candidate")
    print(f"{result.method} on {_format_test_set(result)}, {candidates}\n")
    print(f"accuracy        {result.accuracy:.3f}  (95% interval {low:.3f} to {high:.3f})")
    print(f"macro-F1        {result.macro_f1:.3f}")
    print(f"paper accuracy  {result.paper_accuracy:.3f}  (each author against the rest)")
    if result.outsiders:
        print(f"open macro-F1   {result.open_macro_f1:.3f}  (the verdict none names nobody)")
        print(f"outsiders       {format_count(result.outsiders, 'text')}, not part of the accuracy")
    if result.untested:
        print_line(f"untested        {', '.join(result.untested)}")


def _print_verdict_counts(result: Evaluation) -> None:
    columns = ["verdict", "given", "right"]
    if result.outsiders:
        columns.append("outsiders")
    print()
    OutputFormat().print_results(result.verdicts, columns)


def _print_author_metrics(result: Evaluation) -> None:
    rows = [
        [number, *vars(metrics).values()]
        for number, metrics in enumerate(result.by_author, start=1)
    ]
    print()
    print_table(["", "author", "texts", "precision", "recall", "f1"], rows)


def _print_confusion_matrix(result: Evaluation) -> None:
    if len(result.by_author) > _MAX_CONFUSION_MATRIX_SIZE:
        print("\nThe confusion matrix is too wide to print; --json and --plot have it.")
        return
    numbers = range(1, len(result.by_author) + 1)
    rows = [
        [number, metrics.author, *counts]
        for number, metrics, counts in zip(numbers, result.by_author, result.confusion, strict=True)
    ]
    print("\nTexts by true author (rows) and closest author (columns):")
    print_table(["", "author", *map(str, numbers)], rows)


def _print_grid_tables(grid: Grid) -> None:
    header = ["profile size", *(f"n={n}" for n in grid.sizes)]
    for metric, title in _GRID_TITLES.items():
        rows = [
            [profile_size, *(f"{value:.3f}" for value in values)]
            for profile_size, values in zip(grid.profile_sizes, grid.table(metric), strict=True)
        ]
        print(f"{title}: {grid.method}, {grid.unit} n-grams")
        print_table(header, rows)
        print()


def _format_best_cell(grid: Grid) -> str:
    best = grid.best
    return (
        f"Best: n = {best.n}, profile size {best.profile_size}, with accuracy {best.accuracy:.3f}"
        f" and macro-F1 {best.macro_f1:.3f} on {_format_test_set(grid)}."
    )
