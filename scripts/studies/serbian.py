"""Replicate Zečević (2011) on Serbian novels, and find the best n for other languages."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np

from ngramdb import Grid, read_labelled
from ngramdb.arrays import Floats
from ngramdb.models import DEFAULT_METHOD
from scripts.datasets.corpora import Problem, build_argument_parser, load_koine, load_problems
from scripts.tables import Row, print_table

SAMPLE_COUNT = 30
_NGRAM_HEADER = [f"n = {n}" for n in range(1, 11)]
_QUESTIONED_PER_AUTHOR = 20
_GREEK_EXCERPT_LENGTH = 3000
# Tables 1 and 2 of the paper, in percent, with a row per profile size and a column per n.
_PUBLISHED_TABLES = {
    "paper_accuracy": """
        70 68 62 64 71 70 62 63 54 58   75 82 68 68 67 71 67 62 58 60
        56 66 71 72 71 75 70 70 64 67   56 84 87 86 85 91 90 88 84 84
        56 55 87 86 86 92 88 88 82 82   56 55 91 93 93 95 91 91 88 91
        56 55 92 92 90 92 90 90 88 91   56 55 91 93 94 93 96 91 91 90
        56 55 81 92 93 92 95 88 88 91   56 55 82 92 94 92 88 92 92 84""",
    "macro_f1": """
        53 54 44 46 57 53 38 42 28 35   61 72 53 53 50 53 50 39 35 37
         0 50 56 59 56 61 51 53 41 48    0 75 81 80 78 86 84 79 78 76
         0  0 81 80 80 88 82 82 70 71    0  0 86 90 90 93 86 86 83 86
         0  0 88 88 85 88 85 84 83 86    0  0 86 90 91 89 94 86 86 85
         0  0 71 88 89 88 93 83 83 86    0  0 73 88 91 88 83 88 88 76""",
}
_LANGUAGES = {"en": "English", "fr": "French", "it": "Italian", "pl": "Polish", "sp": "Spanish"}


def sample_three_author_problems(problem: Problem) -> list[Problem]:
    """Return problems like the paper's, which has three authors with 20 questioned texts each."""
    text_counts = Counter(problem.true_authors)
    eligible_authors = [
        author for author in problem.authors if text_counts[author] == _QUESTIONED_PER_AUTHOR
    ]
    rng = Random(0)
    samples = []
    for _ in range(SAMPLE_COUNT):
        authors = rng.sample(eligible_authors, 3)
        questioned = [document for document in problem.questioned if document.author in authors]
        samples.append(problem.select_authors(authors)._replace(questioned=questioned))
    return samples


def build_greek_problem(corpora: Path) -> Problem:
    """Return each author's longest books as known, and 20 excerpts of the others as questioned."""
    koine = load_koine(corpora)
    known = []
    questioned = []
    for author in koine.authors:
        books = [book for book in koine.known if book.author == author]
        books.sort(key=lambda book: len(book.text), reverse=True)
        known_count = (len(books) + 1) // 2
        known += books[:known_count]
        excerpts = [
            replace(book, text=book.text[start : start + _GREEK_EXCERPT_LENGTH])
            for book in books[known_count:]
            for start in range(0, len(book.text) - _GREEK_EXCERPT_LENGTH, _GREEK_EXCERPT_LENGTH)
        ]
        questioned += excerpts[:_QUESTIONED_PER_AUTHOR]
    return Problem(name="koine", known=known, questioned=questioned)


def run_grids(problems: Sequence[Problem], unit: str = "byte", **settings: bool) -> list[Grid]:
    """Return a grid search on each of `problems`, in a store with `settings`."""
    grids = []
    for problem in problems:
        with problem.create_store(**settings) as store:
            grids.append(store.grid(problem.questioned, unit=unit, keep_copies=True))
    return grids


def average_grids(grids: Sequence[Grid], metric: str) -> Floats:
    """Return the mean of `metric` over `grids`, of shape (n_profile_sizes, n_ngram_sizes)."""
    return np.mean([grid.table(metric) for grid in grids], axis=0)


def print_grid(title: str, grids: Sequence[Grid], metric: str, published_table: str = "") -> None:
    """Print the mean of `metric`, with the values of `published_table` in parentheses."""
    cells = np.strings.mod("%.2f", average_grids(grids, metric))
    if published_table:
        published = np.array(published_table.split(), float).reshape(cells.shape) / 100
        cells = np.strings.add(cells, np.strings.mod(" (%.2f)", published))
    rows = ([size, *row] for size, row in zip(grids[0].profile_sizes, cells, strict=True))
    print_table(title, ["M", *_NGRAM_HEADER], rows)


def build_best_score_row(name: str, grids: Sequence[Grid], metric: str = "accuracy") -> Row:
    """Return a row with the score of each n at its best profile size."""
    scores = average_grids(grids, metric).max(axis=0)
    cells = [f"**{score:.2f}**" if score == scores.max() else f"{score:.2f}" for score in scores]
    return [name, grids[0].unit, *cells]


def iter_other_language_rows(corpora: Path) -> Iterator[Row]:
    for name in ("c50", "english-mixed-lengths"):
        yield build_best_score_row(f"English, `{name}`", run_grids(load_problems(corpora, name)))
    greek = build_greek_problem(corpora)
    for unit in ("byte", "char"):
        grids = run_grids([greek], unit, lowercase=True, strip_punctuation=True)
        yield build_best_score_row(f"Greek, `koine`, {grids[0].texts} excerpts", grids)
    metadata = json.loads((corpora / "pan18/collection-info.json").read_text("utf-8"))
    for code, language in _LANGUAGES.items():
        problems = [
            problem
            for entry, problem in zip(metadata, load_problems(corpora, "pan18"), strict=True)
            if entry["language"] == code
        ]
        title = f"{language}, `pan18` (macro-F1)"
        yield build_best_score_row(title, run_grids(problems), "macro_f1")


def iter_cross_script_rows(corpora: Path, problem: Problem) -> Iterator[Row]:
    latin_documents = read_labelled([corpora / "serbian/questioned-latin"]).documents
    for store_label, transliterate in ("Cyrillic", False), ("transliterated", True):
        with problem.create_store(transliterate=transliterate) as store:
            for script, documents in ("Cyrillic", problem.questioned), ("Latin", latin_documents):
                results = store.compare(documents, ["zecevic", DEFAULT_METHOD], keep_copies=True)
                accuracies = [result.accuracy for result in results]
                yield [store_label, script, len(documents), *accuracies]


def main() -> None:
    corpora = build_argument_parser(__doc__).parse_args().corpora
    [problem] = load_problems(corpora, "serbian")
    samples = sample_three_author_problems(problem)
    latin_sample_grids = run_grids(samples, transliterate=True)
    cyrillic_grids = run_grids([problem])
    for metric, published_table in _PUBLISHED_TABLES.items():
        title = f"Three authors, Latin: {metric} (the paper's)"
        print_grid(title, latin_sample_grids, metric, published_table)
    print_grid("19 authors, Cyrillic: accuracy", cyrillic_grids, "accuracy")

    named_grids = [
        ("three authors, Latin", latin_sample_grids),
        ("three authors, Cyrillic", run_grids(samples)),
        ("19 authors, Latin", run_grids([problem], transliterate=True)),
        ("19 authors, Cyrillic", cyrillic_grids),
        ("19 authors, Cyrillic", run_grids([problem], "char")),
    ]
    rows = [build_best_score_row(f"Serbian, {name}", grids) for name, grids in named_grids]
    rows += iter_other_language_rows(corpora)
    print_table("Accuracy at each n's best profile size", ["Corpus", "Unit", *_NGRAM_HEADER], rows)
    header = ["Store", "Questioned", "Texts", "`zecevic`", "`ridge`"]
    print_table("Accuracy across scripts", header, iter_cross_script_rows(corpora, problem))


if __name__ == "__main__":
    main()
