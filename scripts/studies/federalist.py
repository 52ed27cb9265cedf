"""Attribute the disputed Federalist Papers with every method."""

from collections.abc import Sequence
from itertools import batched

from ngramdb import Document, Recipe, Store
from ngramdb.evaluation.comparison import build_recipes
from ngramdb.models import METHODS
from scripts.datasets.corpora import build_argument_parser, load_problems, load_unlabeled
from scripts.tables import print_table


def summarize_recipe(store: Store, disputed: Sequence[Document], recipe: Recipe) -> str:
    """Return how many `disputed` papers are closest to Madison, and the cross-validated F1."""
    [test_result] = store.compare(disputed, [recipe])
    [cross_validation] = store.compare(None, [recipe])
    madison_count = round(test_result.accuracy * test_result.disputed_texts)
    return f"{madison_count} ({cross_validation.macro_f1:.2f})"


def print_method_table(store: Store, disputed: Sequence[Document]) -> None:
    methods = [name for name, method in METHODS.items() if not method.fixed_features]
    rows = (
        [
            f"{recipes[0].feature_kind} {recipes[0].words or ''}".strip(),
            *(summarize_recipe(store, disputed, recipe) for recipe in recipes),
        ]
        for recipes in batched(build_recipes(methods), len(methods), strict=True)
    )
    print_table(
        "Disputed papers given to Madison (macro-F1 on known papers that were left out)",
        ["Features", *(f"`{name}`" for name in methods)],
        rows,
    )
    print(f"\nridge: {summarize_recipe(store, disputed, Recipe('ridge'))}")


def print_paper_table(store: Store, papers: Sequence[Document]) -> None:
    rows = (
        [paper.name, result.closest, result.probability, result.verdict]
        for paper, result in zip(papers, store.attribute_all(papers), strict=True)
    )
    header = ["Paper", "Closest", "Probability", "Verdict"]
    print_table("ridge on the disputed and the joint papers", header, rows)


def main() -> None:
    corpora = build_argument_parser(__doc__).parse_args().corpora
    [problem] = load_problems(corpora, "federalist")
    with problem.create_store() as store:
        print_method_table(store, problem.questioned)
        print_paper_table(store, problem.questioned + load_unlabeled(corpora, "federalist/joint"))


if __name__ == "__main__":
    main()
