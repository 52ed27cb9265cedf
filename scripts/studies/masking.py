"""Measure accuracy by feature count on c50, with digit masking and LocalMaxs (Wang 2011)."""

from collections.abc import Iterator
from dataclasses import replace

from ngramdb import Recipe
from scripts.datasets.corpora import Problem, build_argument_parser, load_problems
from scripts.tables import Row, print_table

FEATURE_COUNTS = (500, 1000, 2000, 4000, 6000, 8000, 10_000)
RECIPES = (Recipe("svm", n=3), Recipe("svm", n=(3, 4, 5)), Recipe("svm", "localmaxs"))


def iter_rows(problem: Problem) -> Iterator[Row]:
    with problem.create_store() as unmasked, problem.create_store(mask_digits=True) as masked:
        for recipe in RECIPES:
            recipes = [replace(recipe, profile_size=count) for count in FEATURE_COUNTS]
            for label, store in ("kept", unmasked), ("masked", masked):
                results = store.compare(problem.questioned, recipes, keep_copies=True)
                yield [recipe.description, label, *(result.accuracy for result in results)]


def main() -> None:
    [problem] = load_problems(build_argument_parser(__doc__).parse_args().corpora, "c50")
    header = ["Features", "Digits", *(f"{count:,}" for count in FEATURE_COUNTS)]
    print_table("The SVM's accuracy by number of features", header, iter_rows(problem))


if __name__ == "__main__":
    main()
