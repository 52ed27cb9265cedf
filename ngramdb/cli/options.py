"""Arguments, options and option groups that several commands share.

A command's parameter of type `OutputFormat`, `ReadOptions`, `Recipe` or `FilterKwargs` stands for
that group's options; see `expand_option_groups`.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, TypeAliasType

from typer import Argument, Option

from ngramdb.cli.output import OutputFormat
from ngramdb.errors import OptionError
from ngramdb.models.recipe import FEATURES, WORD_CLASSES, Recipe
from ngramdb.models.registry import DEFAULT_METHOD, METHODS
from ngramdb.readers import LAYOUTS, ReadOptions, read_word_list
from ngramdb.store.filters import FilterKwargs

PATHS_HELP = "Files, directories or - for stdin."
_MAX_RANGE_LENGTH = 1000
_MAX_DIGITS = 19

type StorePath = Annotated[str, Argument(metavar="DB", help="The store.")]
type InputPath = Annotated[str, Argument(metavar="PATH", help="A file, or - for stdin.")]
type InputPaths = Annotated[list[str], Argument(metavar="PATH", help=PATHS_HELP)]
type PlotPath = Annotated[
    str | None, Option(metavar="FILE", help="Draw a chart: .svg, .png or .pdf.")
]
type SkipUnreadable = Annotated[
    bool, Option("--skip-unreadable", help="Continue without the files that cannot be read.")
]
type Together = Annotated[bool, Option("--together", help="Judge all the texts as one person's.")]
type Closed = Annotated[bool, Option("--closed", help="The author is known to be a candidate.")]
type Candidates = Annotated[
    list[str] | None, Option(metavar="A,B", help="The only authors who may be named.")
]
type Where = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUE", help="Only the known texts with this metadata; also != < <= > >=."),
]

type Unit = Annotated[str | None, Option(help="byte, char or word.")]
type NgramSizes = Annotated[
    str | None, Option("-n", help="The n-gram length, or several: 3,5 or 3-5.")
]
type ProfileSize = Annotated[int | None, Option(help="How many features to keep.")]
type Threshold = Annotated[float | None, Option(help="conditional: the minimum probability.")]
type MinCount = Annotated[int | None, Option(help="conditional: the minimum count.")]
type WordClass = Annotated[
    str | None, Option(help=f"sequences: over {', '.join(WORD_CLASSES)} words.")
]
type FunctionWordsPath = Annotated[
    str | None, Option(metavar="FILE", help="sequences: a list of function words.")
]
type MinDocuments = Annotated[
    int | None,
    Option("--min-documents", "--sigma", help="sequences: the minimum document frequency."),
]


def parse_integers(option: str, value: str | None) -> list[int] | None:
    """Return the integers in a `value` such as "1,3-5", or None if `option` was not given."""
    if value is None:
        return None
    integers: list[int] = []
    for item in value.split(","):
        bounds = [bound.strip() for bound in item.split("-", 1)]
        is_numeric = all(bound.isdecimal() and len(bound) <= _MAX_DIGITS for bound in bounds)
        if not (is_numeric and 0 <= int(bounds[-1]) - int(bounds[0]) < _MAX_RANGE_LENGTH):
            raise OptionError(f"{option} takes whole numbers such as 3,5 or 3-5, got '{value}'")
        integers.extend(range(int(bounds[0]), int(bounds[-1]) + 1))
    return integers


def parse_key_values(option: str, pairs: list[str] | None) -> dict[str, str]:
    """Return the KEY=VALUE `pairs` that were given to `option` as a dictionary."""
    values = {}
    for pair in pairs or []:
        key, separator, value = pair.partition("=")
        if not separator:
            raise OptionError(f"{option} takes KEY=VALUE, got '{pair}'")
        values[key] = value
    return values


def _build_output_format(
    json: Annotated[bool, Option("--json", help="Print one JSON array.")] = False,
    csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
) -> OutputFormat:
    return OutputFormat(json=json, csv=csv)


def _build_read_options(
    layout: Annotated[str | None, Option(help=f"One of {', '.join(LAYOUTS)}.")] = None,
    encoding: Annotated[str | None, Option(help="The encoding, if not UTF-8.")] = None,
    author_column: Annotated[str | None, Option(help="A table's column of authors.")] = None,
    text_column: Annotated[str | None, Option(help="A table's column of texts.")] = None,
    name_column: Annotated[
        str | None, Option(help="A table's column of names; '' for none.")
    ] = None,
    raw: Annotated[
        bool, Option("--raw", help="Take each file as it is, with its headers and markup.")
    ] = False,
    writer: Annotated[
        str | None, Option(help="Only this writer's texts, of a mailbox, chat or table.")
    ] = None,
    author: Annotated[str | None, Option(help="The same as --writer.")] = None,
) -> ReadOptions:
    return ReadOptions(
        layout=layout,
        encoding=encoding,
        author_column=author_column,
        text_column=text_column,
        name_column=name_column,
        raw=raw,
        writer=writer or author,
        skip_unreadable=True,  # Each command reports unreadable files and decides whether to stop.
    )


def _build_recipe(
    method: Annotated[str, Option(help=f"One of {', '.join(METHODS)}.")] = DEFAULT_METHOD,
    features: Annotated[str | None, Option(help=f"One of {', '.join(FEATURES)}.")] = None,
    unit: Unit = None,
    n: NgramSizes = None,
    profile_size: ProfileSize = None,
    threshold: Threshold = None,
    min_count: MinCount = None,
    words: WordClass = None,
    function_words: FunctionWordsPath = None,
    min_documents: MinDocuments = None,
) -> Recipe:
    return Recipe(
        method=method,
        features=features,
        unit=unit,
        n=parse_integers("-n", n),
        profile_size=profile_size,
        threshold=threshold,
        min_count=min_count,
        words=words,
        function_words=None if function_words is None else read_word_list(function_words),
        min_documents=min_documents,
    )


def _build_filters(candidates: Candidates = None, where: Where = None) -> FilterKwargs:
    return FilterKwargs(candidates=candidates, where=where)


_GROUP_BUILDERS: dict[type, Callable[..., object]] = {
    OutputFormat: _build_output_format,
    ReadOptions: _build_read_options,
    Recipe: _build_recipe,
    FilterKwargs: _build_filters,
}


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Return a wrapper of `command` for typer, with each group replaced by its options.

    A parameter of `command`, such as `author`, overrides a group's option of the same name.
    """
    parameters = {}
    builders = {}
    for name, parameter in _get_parameters(command).items():
        if isinstance(parameter.annotation, type) and parameter.annotation in _GROUP_BUILDERS:
            builders[name] = _GROUP_BUILDERS[parameter.annotation]
        else:
            parameters[name] = parameter

    option_names = {}
    for group, builder in builders.items():
        options = _get_parameters(builder)
        option_names[group] = [name for name in options if name not in parameters]
        parameters.update({name: options[name] for name in option_names[group]})

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        for group, builder in builders.items():
            values = {name: arguments.pop(name) for name in option_names[group]}
            arguments[group] = builder(**values)
        command(**arguments)

    signature = inspect.Signature(list(parameters.values()))
    run_command.__signature__ = signature  # type: ignore[attr-defined]
    run_command.__annotations__ = {name: value.annotation for name, value in parameters.items()}
    return run_command


def _get_parameters(function: Callable[..., object]) -> dict[str, inspect.Parameter]:
    """Return the parameters of `function` as keyword-only, with `type` aliases resolved.

    typer silently ignores an `Option` or `Argument` inside an unresolved alias.
    """
    parameters = {}
    for name, parameter in inspect.signature(function).parameters.items():
        annotation = parameter.annotation
        if isinstance(annotation, TypeAliasType):
            annotation = annotation.__value__
        parameters[name] = parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=annotation)
    return parameters
