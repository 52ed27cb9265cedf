"""The table of commands, and the typer application that is built from it."""

from collections.abc import Callable
from typing import Annotated

import typer
from typer.main import get_command

from ngramdb.cli.options import expand_option_groups
from ngramdb.version import __version__
lazy from ngramdb.cli import (
    add,
    attribute,
    edit,
    evaluate,
    explain,
    listings,
    maintenance,
    similarity,
)

# Each lambda returns a command's function, so that a run imports only that command's module.
COMMANDS: dict[str, Callable[[], Callable[..., None]]] = {
    "add": lambda: add.add_texts,
    "remove": lambda: edit.remove_documents,
    "rename": lambda: edit.rename_author,
    "merge": lambda: add.merge_stores,
    "meta": lambda: edit.set_metadata,
    "reference": lambda: edit.mark_references,
    "authors": lambda: listings.list_authors,
    "documents": lambda: listings.list_documents,
    "top": lambda: listings.list_top_ngrams,
    "attribute": lambda: attribute.attribute_texts,
    "verify": lambda: attribute.verify_claims,
    "explain": lambda: explain.explain_attribution,
    "rolling": lambda: explain.attribute_windows,
    "report": lambda: explain.write_report,
    "similar": lambda: similarity.list_similar_documents,
    "cluster": lambda: similarity.cluster_texts,
    "same": lambda: similarity.verify_pair,
    "changes": lambda: similarity.find_change_points,
    "evaluate": lambda: evaluate.evaluate_method,
    "grid": lambda: evaluate.run_grid_search,
    "compare": lambda: evaluate.compare_methods,
    "configure": lambda: maintenance.configure_store,
    "check": lambda: maintenance.check_store,
}


def build_app(command_name: str | None = None) -> typer.Typer:
    """Return the application with only `command_name`, or with all commands if it names none.

    Building a command takes a few milliseconds, because typer builds a validator for each option.
    """
    names = [command_name] if command_name in COMMANDS else list(COMMANDS)
    app = typer.Typer(
        callback=_parse_global_options,
        no_args_is_help=True,
        add_completion=command_name not in COMMANDS,  # Its options cannot follow a command's name.
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in names:
        app.command(name)(expand_option_groups(COMMANDS[name]()))
    return app


def build_command(command_name: str | None) -> Callable[..., object]:
    """Return `build_app(command_name)` as a callable, with the parser's modules imported."""
    command = get_command(build_app(command_name))
    # typer imports pydantic when it first converts a value, so parse an empty argument list.
    command.make_context("ngramdb", [], resilient_parsing=True).close()
    return command


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"ngramdb {__version__}")
        raise typer.Exit


def _parse_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Who wrote this? Keep authors' n-gram profiles in one file, and attribute unsigned texts."""
