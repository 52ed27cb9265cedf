"""Load the benchmark corpora as attribution problems.

CORPORA, a script's first argument, is the directory that contains `c50`, `serbian`, `pan18` and the
other corpora.
"""

import argparse
import csv
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from ngramdb import Document, Fitted, ReadOptions, Store, read_known, read_labelled, read_questioned

# The source of each corpus in the wide set. Corpora with the same source share authors.
WIDE_SET = {
    "c50": "reuters",
    "serbian": "serbian",
    "english-uneven": "novels",
    "pan18": "fan fiction",
    "cross-topic": "cmcc",
    "cross-genre": "cmcc",
    "blog-posts": "blogs",
    "emails": "emails",
    "tweets": "tweets",
    "russian": "russian",
    "japanese": "japanese",
    "latin": "latin",
}
OUTSIDER = "<UNK>"
FRONT_MATTER_LENGTH = 2000  # characters; most novels name their author there


class Problem(NamedTuple):
    """Known and questioned documents. A questioned document is labeled with its true author."""

    name: str
    known: list[Document]
    questioned: list[Document]
    groups: Sequence[list[Document]] = ()  # more questioned documents; each list is pooled
    candidates: list[str] | None = None  # if set, the other authors are reference authors
    confounded_author: str | None = None  # shares a confound with texts by other authors

    @property
    def authors(self) -> list[str]:
        return _list_authors(self.known)

    @property
    def true_authors(self) -> list[str]:
        """The author of each questioned document, and then of each group."""
        documents = [*self.questioned, *(group[0] for group in self.groups)]
        return [document.author for document in documents]

    def create_store(self, **settings: bool) -> Store:
        """Return an in-memory store of the known documents, configured with `settings`."""
        store = Store(None)
        store.configure(**settings)
        store.add(self.known)
        return store

    @contextmanager
    def fit_method(self, method: str) -> Iterator[Fitted]:
        """Yield `method`, fitted to the known documents."""
        with Store(None) as store:
            # Only the profile methods read the n-gram indexes.
            store.configure(drop_index=store.settings().indexes)
            store.add(self.known)
            with store.fitted(method, candidates=self.candidates) as fitted:
                yield fitted

    def select_authors(self, authors: Iterable[str]) -> Self:
        """Return the problem with only `authors` known, so that the others become outsiders."""
        selected_authors = set(authors)
        return self._replace(
            known=[document for document in self.known if document.author in selected_authors]
        )


def build_argument_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser that has the positional argument CORPORA."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpora", type=Path, metavar="CORPORA", help="the directory of corpora")
    return parser


@cache
def load_problems(corpora: Path, name: str) -> list[Problem]:
    """Return the problems of the corpus `name`. Only the PAN corpora have more than one."""
    directory = corpora / name
    if name in ("pan18", "pan19"):
        return [_load_pan_problem(path) for path in sorted(directory.glob("problem*"))]
    if (directory / "known.jsonl").exists():
        known = read_known([directory / "known.jsonl"])
        questioned = read_known([directory / "questioned.jsonl"])
    elif name == "federalist":
        known = read_known([directory / "known"])
        questioned = read_known([directory / "disputed"], "Madison")
    else:
        known = read_known([directory / "known"])
        questioned_corpus = "c50" if name == "c50-uneven" else name
        questioned = read_labelled([corpora / questioned_corpus / "questioned"])
    return [Problem(name=name, known=known.documents, questioned=questioned.documents)]


def load_pan14(corpora: Path) -> list[tuple[Problem, list[bool]]]:
    """Return each verification set, and whether each of its claims is true.

    A questioned document is labeled with its claimed author.
    """
    verification_sets = []
    for truth_path in sorted((corpora / "pan14").glob("*/truth.txt")):
        lines = truth_path.read_text("utf-8-sig").splitlines()
        labels = dict(line.split() for line in lines if line)
        known = []
        claims = []
        for author in labels:
            directory = truth_path.parent / author
            known += read_known(sorted(directory.glob("known*.txt")), author).documents
            claims += read_known([directory / "unknown.txt"], author).documents
        problem = Problem(name=f"pan14/{truth_path.parent.name}", known=known, questioned=claims)
        verification_sets.append((problem, [label == "Y" for label in labels.values()]))
    return verification_sets


@cache
def load_novels(corpora: Path) -> dict[str, list[Document]]:
    """Return each author's whole novels, without their front matter."""
    novels_by_author: dict[str, list[Document]] = {}
    for novel in read_known([corpora / "english-novels"], None, ReadOptions("stylo")).documents:
        body = replace(novel, text=novel.text[FRONT_MATTER_LENGTH:])
        novels_by_author.setdefault(novel.author, []).append(body)
    return novels_by_author


@cache
def load_plays(corpora: Path, name: str) -> list[Document]:
    """Return the whole plays of the corpus `name`."""
    return read_known([corpora / name / "plays.jsonl"]).documents


def load_novel_problem(corpora: Path, fold: int = 0) -> Problem:
    """Return the whole novels, with the one at index `fold` held out if an author has several."""
    known = []
    questioned = []
    for novels in map(list, load_novels(corpora).values()):
        if len(novels) > 1:
            questioned.append(novels.pop(fold % len(novels)))
        known += novels
    return Problem(name="english-novels", known=known, questioned=questioned)


def load_koine(corpora: Path) -> Problem:
    """Return the books by traditional author. Disputed and anonymous books are questioned.

    The letters of Peter and Barnabas are disputed too, but these authors have no other books.
    """
    known = []
    questioned = []
    with (corpora / "koine/manifest.csv").open(encoding="utf-8") as manifest:
        for row in csv.DictReader(manifest):
            author = row["traditional_author"]
            text = (corpora / "koine" / row["file"]).read_text("utf-8")
            name = row["file"].removesuffix(".txt")
            book = Document(unicodedata.normalize("NFC", text), author, name)
            if row["status"] in ("traditional", "undisputed") or author in ("Peter", "Barnabas"):
                known.append(book)
            else:
                questioned.append(book)
    return Problem(name="koine", known=known, questioned=questioned)


def load_unlabeled(corpora: Path, relative_path: str) -> list[Document]:
    """Return the documents at `relative_path` in `corpora`, such as `federalist/joint`."""
    return read_questioned([corpora / relative_path]).documents


def _load_pan_problem(directory: Path) -> Problem:
    """Return a PAN problem. An author without known texts is an outsider, whatever the label."""
    known = read_known([directory]).documents
    candidates = _list_authors(known)
    questioned = [
        document if document.author in candidates else replace(document, author=OUTSIDER)
        for document in read_labelled([directory]).documents
    ]
    name = f"{directory.parent.name}/{directory.name}"
    return Problem(name=name, known=known, questioned=questioned)


def _list_authors(documents: Iterable[Document]) -> list[str]:
    return sorted({document.author for document in documents})
