"""Attribute the Letter to the Hebrews with every method, after validation on the known books."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ngramdb import Attribution, Document, Evaluation, Recipe, Store
from ngramdb.evaluation.comparison import build_recipes
from ngramdb.text.normalization import Normalization
from ngramdb.text.tokenization import find_word_spans
from scripts.datasets.corpora import Problem, build_argument_parser, load_koine
from scripts.tables import Row, print_table

# The corpus combines two editions, which differ in capitalization and punctuation.
_STORE_SETTINGS = {"lowercase": True, "strip_punctuation": True}
_SHINGLE_SIZE = 4  # words; a shingle that occurs in two books is masked in both
_SIGNIFICANCE_LEVEL = 0.1
_VERDICTS = ("attributed", "uncertain", "none")


class Shingle(NamedTuple):
    words: tuple[str, ...]
    start: int
    end: int


class Study(NamedTuple):
    """The corpus with its shared passages masked, the unmasked corpus, and their stores."""

    problem: Problem
    store: Store
    unmasked_problem: Problem
    unmasked_store: Store
    # An author who is only excluded from the candidates stays in the cohort, so each control needs
    # a store without that author.
    store_by_excluded_author: dict[str, Store]

    def attribute_as_outsiders(self, recipe: Recipe) -> list[Attribution]:
        """Return the result for each known book, from the store without its author."""
        results = []
        for author, store in self.store_by_excluded_author.items():
            books = [book for book in self.problem.known if book.author == author]
            results += store.attribute_all(books, recipe)
        return results


def find_shingles(text: str) -> list[Shingle]:
    normalize = Normalization(lowercase=True, strip_accents=True)
    spans = find_word_spans(text)
    words = [normalize(text[start:end]) for start, end in spans]
    return [
        Shingle(
            words=tuple(words[index : index + _SHINGLE_SIZE]),
            start=spans[index][0],
            end=spans[index + _SHINGLE_SIZE - 1][1],
        )
        for index in range(len(words) - _SHINGLE_SIZE + 1)
    ]


def mask_shared_passages(problem: Problem) -> Problem:
    """Return `problem` with the quotations and parallel passages of every book masked.

    This includes those between two books by one author, which would give a held-out book an
    advantage that Hebrews does not have.
    """
    shingles_by_name = {
        book.name: find_shingles(book.text) for book in problem.known + problem.questioned
    }
    document_frequencies = Counter(
        words
        for shingles in shingles_by_name.values()
        for words in {shingle.words for shingle in shingles}
    )

    def mask_book(book: Document) -> Document:
        characters = list(book.text)
        for words, start, end in shingles_by_name[book.name]:
            if document_frequencies[words] > 1:
                characters[start:end] = " " * (end - start)
        return replace(book, text="".join(characters))

    return problem._replace(
        known=list(map(mask_book, problem.known)),
        questioned=list(map(mask_book, problem.questioned)),
    )


def get_hebrews(problem: Problem) -> Document:
    return next(book for book in problem.questioned if book.name == "hebrews")


def compute_top_z_score(result: Attribution) -> float:
    """Return the absolute z-score of the closest candidate among all the candidates."""
    scores = np.array([candidate.score for candidate in result.candidates])
    return float(abs(scores[0] - scores.mean()) / (scores.std() or 1))


def select_attributions(evaluation: Evaluation, *, is_correct: bool) -> list[Attribution]:
    """Return the held-out books' results that are correct, or those that are incorrect."""
    return [
        outcome.attribution
        for outcome in evaluation.tested
        if (outcome.attribution.closest == outcome.author) == is_correct
    ]


def build_hebrews_row(study: Study, recipe: Recipe, evaluation: Evaluation) -> Row:
    """Return the result of `recipe`. Most methods lack verdicts, so controls rank its z-score."""
    unmasked_result = study.unmasked_store.attribute(get_hebrews(study.unmasked_problem), recipe)
    result = study.store.attribute(get_hebrews(study.problem), recipe)
    z_score = compute_top_z_score(result)
    positives = select_attributions(evaluation, is_correct=True)
    negatives = study.attribute_as_outsiders(recipe)
    weaker_count = sum(compute_top_z_score(control) <= z_score for control in positives)
    stronger_count = sum(compute_top_z_score(control) >= z_score for control in negatives)
    if stronger_count <= _SIGNIFICANCE_LEVEL * len(negatives):
        conclusion = result.closest
    elif weaker_count <= _SIGNIFICANCE_LEVEL * len(positives):
        conclusion = "none of them"
    else:
        conclusion = "uncertain"
    return [
        f"`{recipe.method}`",
        recipe.description,
        unmasked_result.closest,
        result.closest,
        f"{weaker_count} of {len(positives)}",
        f"{stronger_count} of {len(negatives)}",
        conclusion,
    ]


def print_validation_table(evaluations: dict[Recipe, Evaluation]) -> None:
    ridge = evaluations[Recipe()]
    book_counts = {row.author: row.texts for row in ridge.by_author if row.texts}
    print(f"Too few books to test: {', '.join(ridge.untested)}.")
    rows = []
    for recipe, evaluation in evaluations.items():
        correct_results = select_attributions(evaluation, is_correct=True)
        correct_counts = Counter(result.closest for result in correct_results)
        cells = [correct_counts[author] for author in book_counts]
        rows.append([f"`{recipe.method}`", recipe.description, *cells, len(correct_results)])
    author_header = [f"{author} ({count})" for author, count in book_counts.items()]
    header = ["Method", "Features", *author_header, f"All ({ridge.texts})"]
    print_table("Left-out books given to their author", header, rows)


def print_ridge_table(study: Study) -> None:
    problem = study.problem
    hebrews = get_hebrews(problem)
    disputed_letters = [book for book in problem.questioned if book.author == "Paul"]
    extended_problem = problem._replace(known=problem.known + disputed_letters)
    store_without_clement = study.store_by_excluded_author["Clement"]
    with extended_problem.create_store(**_STORE_SETTINGS) as extended_store:
        results = {
            "uncut": study.unmasked_store.attribute(get_hebrews(study.unmasked_problem)),
            "shared wording cut": study.store.attribute(hebrews),
            "and Clement not a candidate": store_without_clement.attribute(hebrews),
            "or all 13 letters as Paul's": extended_store.attribute(hebrews),
        }
    rows = []
    for label, result in results.items():
        top_candidates = ", ".join(
            f"{candidate.author} {candidate.score:.2f}" for candidate in result.candidates[:3]
        )
        paul_rank = [candidate.author for candidate in result.candidates].index("Paul") + 1
        rows.append([label, top_candidates, paul_rank, result.probability, result.verdict])
    header = ["Texts", "Closest", "Paul's rank", "Probability", "Verdict"]
    print_table("ridge on Hebrews", header, rows)


def print_control_table(study: Study, evaluation: Evaluation) -> None:
    controls = {
        "left out, given to its author": select_attributions(evaluation, is_correct=True),
        "left out, given to another": select_attributions(evaluation, is_correct=False),
        "author not a candidate": study.attribute_as_outsiders(Recipe()),
    }
    rows = []
    for label, results in controls.items():
        scores = [result.candidates[0].score for result in results] or [np.nan]
        quantiles = ", ".join(f"{score:.2f}" for score in np.percentile(scores, [0, 50, 100]))
        verdict_counts = Counter(result.verdict for result in results)
        rows.append([label, quantiles, *(verdict_counts[verdict] for verdict in _VERDICTS)])
    header = ["Books", "Best score: minimum, median, maximum", *_VERDICTS]
    print_table("ridge on the control books", header, rows)


def build_study(unmasked_problem: Problem, stack: ExitStack) -> Study:
    """Return the study of `unmasked_problem`, whose stores are closed by `stack`."""

    def open_store(problem: Problem) -> Store:
        return stack.enter_context(problem.create_store(**_STORE_SETTINGS))

    problem = mask_shared_passages(unmasked_problem)
    return Study(
        problem=problem,
        store=open_store(problem),
        unmasked_problem=unmasked_problem,
        unmasked_store=open_store(unmasked_problem),
        store_by_excluded_author={
            author: open_store(problem.select_authors(set(problem.authors) - {author}))
            for author in problem.authors
        },
    )


def main() -> None:
    corpora = build_argument_parser(__doc__).parse_args().corpora
    with ExitStack() as stack:
        study = build_study(load_koine(corpora), stack)
        word_count = len(find_word_spans(get_hebrews(study.problem).text))
        unmasked_word_count = len(find_word_spans(get_hebrews(study.unmasked_problem).text))
        print(f"Hebrews keeps {word_count:,} of its {unmasked_word_count:,} words.")

        evaluations = {recipe: study.store.evaluate(None, recipe) for recipe in build_recipes()}
        print_validation_table(evaluations)
        print_table(
            "Hebrews",
            ["Method", "Features", "Closest, uncut", "Closest", "Weaker", "Stronger", "Answer"],
            (build_hebrews_row(study, recipe, result) for recipe, result in evaluations.items()),
        )
        print_ridge_table(study)
        print_control_table(study, evaluations[Recipe()])


if __name__ == "__main__":
    main()
