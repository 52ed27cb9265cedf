"""Generate docs/commands.md from each command's --help."""

from pathlib import Path

from typer.testing import CliRunner

from ngramdb.cli.app import COMMANDS, build_app

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
INTRODUCTION = """\
# Commands

The store comes first. A path is a file, a directory or `-` for standard input.
`ngramdb --install-completion` sets up your shell. `scripts/command_reference.py` writes this page.
"""


def render_help(command_name: str) -> str:
    """Return the --help of `command_name`, wrapped at 100 columns."""
    result = CliRunner().invoke(
        build_app(command_name),
        [command_name, "--help"],
        catch_exceptions=False,
        prog_name="ngramdb",
        terminal_width=100,
    )
    return result.output


def reference() -> str:
    """Return the Markdown of the whole page."""
    sections = [f"## {name}\n\n```\n{render_help(name)}```\n" for name in COMMANDS]
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
