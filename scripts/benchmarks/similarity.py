"""Measure `cluster`, `same` and `changes`, and the effect of confounds on `cluster`."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from random import Random
from statistics import fmean

import ngramdb
from ngramdb.evaluation.metrics import compute_bcubed, match_change_points
from ngramdb.mlp import load_network
from scripts.datasets import similarity as datasets
from scripts.datasets.corpora import build_argument_parser
from scripts.datasets.transforms import TYPOGRAPHY_TRANSFORMS, Transform, append_footer
from scripts.tables import print_metrics
from scripts.training.similarity import Metrics, build_pair_examples, evaluate_pair_verification

SEED = "benchmark"  # training uses other seeds
CLUSTERING_PROBLEM_COUNT = 20
WHOLE_WORK_PROBLEM_COUNT = 5
CONFOUND_PROBLEM_COUNT = 30
# Each is a source, the excerpt length, the numbers of excerpts per text and the number of problems.
# The clustering network is not trained on `essays`, nor on the plays.
JOINED_SETTINGS = (
    ("c50", 4000, range(3, 11), 20),
    ("blog-posts", 3000, range(3, 11), 20),
    ("essays", 4000, range(3, 6), 20),
)
WHOLE_WORK_SOURCES = ("english-novels", "english-drama", "french-drama")
_MAX_WHOLE_WORK_AUTHORS = 16  # all the playwrights, and half of the novelists
# The maximum number of texts by each author of a joined problem.
_TEXT_COUNTS = {"13 authors": [1] * 13, "10 authors": [3, 2] + [1] * 8, "one author": [13]}
# Each is a source, the source of the population, the text length and the number of problems.
PAIR_SETTINGS = (
    ("english-novels", "english-novels", 10_000, 8),
    ("english-novels", "c50", 10_000, 3),
    ("serbian", "serbian", 10_000, 3),
    ("blog-posts", "blog-posts", 1000, 3),
)
# Each is a source, the text length and the number of texts.
CHANGE_POINT_SETTINGS = (
    ("english-novels", 60_000, 300),
    ("english-novels", 15_000, 100),
    ("serbian", 30_000, 60),
)
_CHANGE_POINT_TOLERANCE = 2500  # characters
_MIN_CONFIDENCE = 0.8


def benchmark_clustering(corpora: Path) -> None:
    for title, problems in iter_clustering_problems(corpora):
        print_metrics(f"cluster: {title}", _measure_clustering(problems))


def iter_clustering_problems(
    corpora: Path,
) -> Iterator[tuple[str, list[datasets.ClusteringProblem]]]:
    """Yield the title and the problems of each row of the clustering benchmark."""
    [novels] = datasets.load_populations(corpora, "english-novels")
    yield "english-novels", [datasets.ClusteringProblem.from_works(novels)]
    yield "pan17-clustering", datasets.load_pan17(corpora)
    rng = Random(SEED)
    sizes = {"one author": (1, 18), "all different": (18, 1), "6 authors": (6, 6)}
    for source, length in ("english-novels", 10_000), ("serbian", 5000), ("blog-posts", 1000):
        [works] = datasets.load_populations(corpora, source)
        for title, (max_authors, max_texts) in sizes.items():
            problems = [
                datasets.sample_clustering_problem(rng, works, length, max_authors, max_texts)
                for _ in range(CLUSTERING_PROBLEM_COUNT)
            ]
            yield f"{source}, {title}", problems
    for source, length, excerpt_counts, problem_count in JOINED_SETTINGS:
        [works] = datasets.load_populations(corpora, source)
        for title, text_counts in _TEXT_COUNTS.items():
            problems = [
                datasets.sample_joined_clustering_problem(
                    rng, works, length, text_counts, excerpt_counts
                )
                for _ in range(problem_count)
            ]
            yield f"{source}, joined, {title}", problems
    for source in WHOLE_WORK_SOURCES:
        [works] = datasets.load_populations(corpora, source)
        problems = [
            datasets.ClusteringProblem.from_works(
                {author: [rng.choice(works[author])] for author in rng.sample(sorted(works), 13)}
            )
            for _ in range(WHOLE_WORK_PROBLEM_COUNT)
        ]
        yield f"{source}, whole, 13 authors", problems
        problems = [
            datasets.ClusteringProblem.from_works({author: works[author]})
            for author in sorted(works)[:_MAX_WHOLE_WORK_AUTHORS]
            if len(works[author]) > 1
        ]
        yield f"{source}, whole, one author", problems


def _measure_clustering(problems: Sequence[datasets.ClusteringProblem]) -> Metrics:
    scores = []
    group_counts = []
    members = []
    for texts, authors in problems:
        clustering = ngramdb.cluster(texts)
        groups = [member.group for member in clustering]
        scores.append(compute_bcubed(authors, groups).f1)
        group_counts.append(max(groups))
        members += clustering
    return {
        "B-cubed F": fmean(scores),
        "mean groups": fmean(group_counts),
        "min groups": min(group_counts),
        "in confident groups": fmean(map(_is_confident, members)),
    }


def _is_confident(member: ngramdb.Member) -> bool:
    """Return whether the group of `member` is reported as stable, single-author and distinct."""
    confidences = (member.stability, member.probability, member.distinct)
    return all((confidence or 0) >= _MIN_CONFIDENCE for confidence in confidences)


def benchmark_pair_verification(corpora: Path) -> None:
    rng = Random(SEED)
    for source, reference_source, length, problem_count in PAIR_SETTINGS:
        [works] = datasets.load_populations(corpora, source)
        [reference_works] = datasets.load_populations(corpora, reference_source)
        examples = []
        for _ in range(problem_count):
            problem = datasets.sample_pair_problem(
                rng,
                works,
                reference_works,
                lengths=(length, length),
                pair_count=120,
                population_size=22,
                length_per_author=150_000,
            )
            examples += build_pair_examples(problem)
        metrics = evaluate_pair_verification(load_network("pair_verification"), examples)
        print_metrics(f"same: {source} among {reference_source}", metrics)


def benchmark_change_points(corpora: Path) -> None:
    rng = Random(SEED)
    for source, length, text_count in CHANGE_POINT_SETTINGS:
        [all_works] = datasets.load_populations(corpora, source)
        works = datasets.select_long_works(all_works, length)
        for pattern in (0,), (0, 1), (0, 1, 0), (0, 1, 2), (0, 1, 0, 1):
            count = text_count if len(pattern) < 3 else text_count // 3
            texts = [
                datasets.sample_spliced_text(rng, works, length, pattern) for _ in range(count)
            ]
            label = "".join("ABC"[author] for author in pattern)
            metrics = _measure_change_points(texts, pattern)
            print_metrics(f"changes: {source}, {length:,}, {label}", metrics)


def _measure_change_points(
    texts: Sequence[datasets.SplicedText], author_pattern: tuple[int, ...]
) -> Metrics:
    is_detected = []
    has_false_positive = []
    is_pattern_correct = []
    for text, true_offsets in texts:
        parts = ngramdb.changes(text)
        predicted_offsets = [part.start for part in parts[1:]]
        is_detected += match_change_points(true_offsets, predicted_offsets, _CHANGE_POINT_TOLERANCE)
        is_true = match_change_points(predicted_offsets, true_offsets, _CHANGE_POINT_TOLERANCE)
        has_false_positive.append(not all(is_true))
        is_pattern_correct.append(tuple(part.group - 1 for part in parts) == author_pattern)
    metrics = {
        "with a false positive": fmean(has_false_positive),
        "correct author pattern": fmean(is_pattern_correct),
    }
    if is_detected:
        metrics["recall"] = fmean(is_detected)
    return metrics


def benchmark_confounds(corpora: Path) -> None:
    """Print how often texts by different novelists are clustered together, given a confound."""
    [works] = datasets.load_populations(corpora, "english-novels")
    [articles] = datasets.load_populations(corpora, "c50")
    quotation = articles["AaronPressman"][0][:2000]
    transforms: dict[str, Transform] = {
        "control": str,
        "curly quotes": lambda text: text.replace('"', "”").replace("'", "’"),
        "spaces before punctuation": lambda text: re.sub(r"([,;:!?])", r" \1", text),
        "lower case": str.lower,
        "long s": TYPOGRAPHY_TRANSFORMS["long s"],
        "footer": append_footer,
        "quotation": lambda text: f"{text[:1500]} {quotation} {text[1500:]}",
    }
    for name, transform in transforms.items():
        rng = Random(SEED)
        is_merged = []
        for _ in range(CONFOUND_PROBLEM_COUNT):
            texts, authors = datasets.sample_clustering_problem(
                rng, works, length=5000, max_authors=6, max_texts_per_author=3
            )
            indices = [authors.index(author) for author in list(dict.fromkeys(authors))[:3]]
            for index in indices:
                texts[index] = transform(texts[index])
            clustering = ngramdb.cluster(texts)
            groups = [clustering[index].group for index in indices]
            is_merged += [first == second for first, second in combinations(groups, 2)]
        print_metrics(f"confound: {name}", {"false merge rate": fmean(is_merged)})


def main() -> None:
    benchmarks = {
        "cluster": benchmark_clustering,
        "same": benchmark_pair_verification,
        "changes": benchmark_change_points,
        "confounds": benchmark_confounds,
    }
    parser = build_argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", action="extend", choices=benchmarks)
    arguments = parser.parse_args()
    for name in arguments.only or benchmarks:
        benchmarks[name](arguments.corpora)


if __name__ == "__main__":
    main()
