"""The docs match the code: examples run, links resolve and imports follow the architecture."""

import ast
import re
import runpy
import shlex
import sqlite3
from contextlib import closing
from importlib.util import resolve_name
from pathlib import Path

import pytest
from helpers import (
    ROOT,
    make_documents,
    make_writer,
    make_writers,
    run_cli,
    write_author_directories,
)

from ngramdb import Store

PACKAGE_DIRECTORY = ROOT / "ngramdb"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def extract_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def demo_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    authors = {name: make_writer(name) for name in ("Lincoln", "Grant", "Polk", "Wilson", "Truman")}
    write_author_directories(tmp_path / "known", make_documents(authors, each=3, length=900))
    write_author_directories(tmp_path / "held-out", make_documents(authors, each=1))
    (tmp_path / "unsigned.txt").write_text(authors["Lincoln"](2500))


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/api.md"])
def test_examples_run(page, demo_directory):
    run_examples(page)


def test_disputed_text_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    candidates = {name: make_writer(name) for name in ("Anne", "Charlotte", "Emily")}
    write_author_directories(
        tmp_path / "candidates", make_documents(candidates, each=2, length=900)
    )
    write_author_directories(
        tmp_path / "others", make_documents(make_writers(5), each=2, length=900)
    )
    (tmp_path / "disputed.txt").write_text(candidates["Anne"](2500))
    run_examples("docs/how-to/disputed-text.md")
    assert "Anne" in (tmp_path / "disputed.html").read_text("utf-8")


def test_anonymous_messages_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    authors = {name: make_writer(name) for name in ("Kim", "Lee", "Sam")} | make_writers(5)
    rows = [f'{name},email,"{write(60)}"' for name, write in authors.items() for _ in range(10)]
    (tmp_path / "known.csv").write_text("\n".join(["author,genre,text", *rows]))
    (tmp_path / "anonymous").mkdir()
    for number in range(4):
        (tmp_path / "anonymous" / f"{number}.txt").write_text(authors["Kim"](50))
    run_examples("docs/how-to/anonymous-messages.md")
    assert "4 texts, taken to be by one person" in (tmp_path / "kim.html").read_text("utf-8")


def run_examples(page):
    commands = re.findall(
        r"^\$ ngramdb (.*)", "".join(extract_code_blocks(page, "console")), re.MULTILINE
    )
    programs = extract_code_blocks(page, "python")
    assert commands or programs
    for command in commands:
        process = run_cli(*shlex.split(command))
        assert process.returncode == 0, f"{command}: {process.stderr}"
    for program in programs:
        exec(program, {})


def test_sql_examples_return_rows(demo_directory):
    # The generated texts do not contain "upon", which the examples look up.
    Path("known/Lincoln/upon.txt").write_text("Much depends upon the answer to this letter.")
    run_cli("add", "s.db", "known")
    queries = extract_code_blocks("docs/sql.md", "sql")
    with closing(sqlite3.connect("s.db")) as connection:
        row_counts = [len(connection.execute(query).fetchall()) for query in queries]
    assert len(row_counts) >= 5
    assert all(row_counts)


def test_command_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "command_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["reference"]()


def test_api_page_lists_every_store_method():
    signatures = "".join(extract_code_blocks("docs/api.md", "pyi"))
    public_names = [name for name in dir(Store) if not name.startswith("_")]
    assert [name for name in public_names if f"def {name}(" not in signatures] == []


def test_relative_links_resolve():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    ]
    assert [link for link in links if not link.exists()] == []


def iter_imports(source, package):
    """Yield the bound name and the absolute dotted name of each import in `source`.

    Lazy and nested imports are included. Relative imports are resolved against `package`.
    """
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.asname or alias.name, alias.name
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield alias.asname or alias.name, f"{module}.{alias.name}"


def find_dependencies(source, package):
    """Return the packages and top-level modules of ngramdb that `source` imports.

    A name that ngramdb/__init__.py exports counts as the package or module that it comes from.
    """
    exports = dict(iter_imports((PACKAGE_DIRECTORY / "__init__.py").read_text("utf-8"), "ngramdb"))
    names = {
        dotted_name.split(".")[1]
        for _, dotted_name in iter_imports(source, package)
        if dotted_name.startswith("ngramdb.")
    }
    return {exports[name].split(".")[1] if name in exports else name for name in names}


def find_forbidden_imports(package_name, forbidden_names):
    """Return a (path, name) pair for each import of `forbidden_names` in ngramdb/`package_name`."""
    paths = sorted((PACKAGE_DIRECTORY / package_name).rglob("*.py"))
    assert paths, f"ngramdb/{package_name} has no modules"
    violations = []
    for path in paths:
        relative_path = path.relative_to(ROOT)
        package = ".".join(relative_path.parent.parts)
        dependencies = find_dependencies(path.read_text("utf-8"), package)
        violations += [
            (relative_path.as_posix(), name) for name in forbidden_names if name in dependencies
        ]
    return violations


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import ngramdb.store.cache", {"store"}),
        ("lazy import ngramdb.store as storage", {"store"}),
        ("from ngramdb.store.cache import CACHE_VERSION", {"store"}),
        ("lazy from ngramdb.store import cache", {"store"}),
        ("from ngramdb import store, report as pages", {"store", "report"}),
        ("lazy from ngramdb import Settings, Store", {"store", "api"}),
        ("from ..store import cache", {"store"}),
        ("from .. import store", {"store"}),
        ("def load():\n    from ngramdb import store", {"store"}),
        ("import numpy\nfrom other.store import cache", set()),
    ],
)
def test_find_dependencies_detects_every_import_form(source, expected):
    assert find_dependencies(source, "ngramdb.models") == expected


def test_imports_run_one_way():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    layers = re.findall(r"^\| `(\w+)` +\|", page, re.MULTILINE)
    package_names = {
        path.relative_to(PACKAGE_DIRECTORY).parts[0] for path in PACKAGE_DIRECTORY.glob("*/**/*.py")
    }
    assert package_names
    assert sorted(layers) == sorted(package_names), (
        "the table in docs/architecture.md must list each package of ngramdb/ exactly once"
    )
    violations = []
    for index, layer in enumerate(layers):
        violations += find_forbidden_imports(layer, layers[index + 1 :])
    assert violations == []


def test_models_do_not_import_store():
    assert find_forbidden_imports("models", ["store"]) == []
