"""Measure how well `rolling` detects one author's text inserted into another's.

For each ordered pair of `serbian` authors, 30,000 characters of the second's questioned texts are
inserted between two such segments by the first. The metric is the accuracy on the windows that lie
within one segment, averaged over the pairs.
"""

from itertools import permutations
from statistics import fmean

from scripts.datasets.corpora import build_argument_parser, load_problems
from scripts.datasets.sampling import Split

SEGMENT_LENGTH = 30_000


def main() -> None:
    parser = build_argument_parser(__doc__)
    parser.add_argument("--window", type=int, default=5000)
    arguments = parser.parse_args()
    [problem] = load_problems(arguments.corpora, "serbian")
    questioned = Split.from_problem(problem).questioned
    texts = {author: "".join(questioned.get(author, [])) for author in problem.authors}
    pairs = [
        (outer, inner)
        for outer, inner in permutations(texts, 2)
        if len(texts[outer]) >= 2 * SEGMENT_LENGTH and len(texts[inner]) >= SEGMENT_LENGTH
    ]
    accuracies = []
    is_attribution_correct = []
    window_count = 0
    with problem.create_store() as store:
        for outer, inner in pairs:
            prefix = texts[outer][:SEGMENT_LENGTH]
            suffix = texts[outer][SEGMENT_LENGTH : 2 * SEGMENT_LENGTH]
            text = prefix + texts[inner][:SEGMENT_LENGTH] + suffix
            labeled_windows = [
                (window, (outer, inner, outer)[window.start // SEGMENT_LENGTH])
                for window in store.rolling(text, window=arguments.window)
                if window.start // SEGMENT_LENGTH == (window.end - 1) // SEGMENT_LENGTH
            ]
            window_count += len(labeled_windows)
            accuracies.append(fmean(window.closest == author for window, author in labeled_windows))
            is_attribution_correct += [
                window.author == author for window, author in labeled_windows if window.author
            ]
    print(f"{len(pairs)} pairs, windows of {arguments.window:,} characters")
    print(f"accuracy {fmean(accuracies):.1%} (worst pair {min(accuracies):.1%})")
    if is_attribution_correct:
        coverage = len(is_attribution_correct) / window_count
        print(f"coverage {coverage:.1%}, precision {fmean(is_attribution_correct):.1%}")


if __name__ == "__main__":
    main()
