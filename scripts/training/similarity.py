"""Train the networks of clustering, pair verification and change point detection."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from ngramdb.arrays import Array, Floats, Integers
from ngramdb.evaluation.metrics import compute_bcubed, compute_cllr, compute_evidence_rates
from ngramdb.index.duplicates import remove_shared_passages
from ngramdb.mlp import MLP, Features
from ngramdb.similarity import linkage
from ngramdb.similarity.cluster_count import choose_cluster_count, compute_merge_features
from ngramdb.similarity.pair_verification import compute_log10_lr
from ngramdb.similarity.population import (
    MIN_WORDS,
    Population,
    deduplicate_population,
    sample_excerpts,
)
from ngramdb.similarity.segmentation import Split, find_best_split
from ngramdb.similarity.vectorizer import StyleVectorizer
from ngramdb.text.token_sequences import encode_texts
from scripts.datasets import similarity as datasets
from scripts.tables import print_metrics
from scripts.training.trainer import fit_classifier
from scripts.training.weight_files import save_network

# The numbers of problems per source.
CLUSTERING_PROBLEM_COUNT = 130
JOINED_PROBLEM_COUNT = 120
SYNTHETIC_PROBLEM_COUNT = 200
PAIR_PROBLEM_COUNT = 40
SPLICED_TEXT_COUNT = 500
BOOK_PROBLEM_COUNT = 120
_NOVEL_OVERSAMPLING = 4  # the novels are the only source of long texts

MERGE_SAMPLE_SIZE = 100_000
_RECALL_WEIGHTS = (1, 1.5, 2)
_FALSE_POSITIVE_RATE = 0.05  # of change points in single-author texts, at every length
_LENGTH_BIN_COUNT = 6

type Metrics = dict[str, float]


class ClusteringExample(NamedTuple):
    features: Features  # each a scalar, or of shape (n_merges,)
    tree: Floats
    labels: Integers  # the author of each leaf of `tree`


class PairExample(NamedTuple):
    features: Features
    is_same_author: bool


class ChangePointExample(NamedTuple):
    split: Split
    has_change: bool


class Task[Example](NamedTuple):
    """The steps that train one network. `iter_examples` yields each example with its source."""

    iter_examples: Callable[[Path], Iterator[tuple[str, Example]]]
    fit: Callable[[list[Example]], MLP]
    evaluate: Callable[[MLP, list[Example]], Metrics]


def train_network(
    corpora: Path,
    name: str,
    output_directory: Path,
    left_out_directory: Path | None,
    cache_directory: Path | None,
) -> None:
    """Write the network `name` to `output_directory`, and print its metrics on each source.

    With `left_out_directory`, a source's metrics are those of a network trained without it, which
    is written to a subdirectory.
    """
    task = TASKS[name]
    examples = _load_examples(corpora, name, cache_directory)
    network = task.fit([example for _, example in examples])
    sources = {source for source, _ in examples}
    save_network(network, output_directory, name, sources)
    print(f"{name}: {len(examples):,} examples, decision parameters {network.decision_parameters}")
    for test_source in dict.fromkeys(source for source, _ in examples):
        if left_out_directory:
            network = task.fit([example for source, example in examples if source != test_source])
            save_network(network, left_out_directory / test_source, name, sources - {test_source})
        test_examples = [example for source, example in examples if source == test_source]
        print_metrics(f"  {test_source}", task.evaluate(network, test_examples))


def build_clustering_example(problem: datasets.ClusteringProblem) -> ClusteringExample | None:
    """Return the example of `problem`, or None if it has fewer than two distinct texts."""
    deduplicated = remove_shared_passages(problem.texts)
    leaf_indices = [index for index, text in enumerate(deduplicated) if text.source is None]
    if len(leaf_indices) < 2:
        return None
    all_sequences = encode_texts(text.text for text in deduplicated)
    sequences = [all_sequences[index] for index in leaf_indices]
    vectorizer = StyleVectorizer(sequences)
    tree = linkage.compute_average_linkage(vectorizer.transform_collection())
    _, labels = np.unique(problem.authors, return_inverse=True)
    features = compute_merge_features(tree, sequences, vectorizer)
    return ClusteringExample(features=features, tree=tree, labels=labels[leaf_indices])


def fit_clustering(examples: list[ClusteringExample]) -> MLP:
    """Return a network that predicts whether a random pair across a merge shares an author."""
    same_author_rates, weights = np.hstack([_compute_merge_targets(item) for item in examples])
    rng = np.random.default_rng(0)
    indices = rng.choice(len(weights), MERGE_SAMPLE_SIZE, p=weights / weights.sum())
    y_true = rng.random(len(indices)) < same_author_rates[indices]
    all_features = _stack_features([example.features for example in examples])
    features = {name: values[indices] for name, values in all_features.items()}
    network = fit_classifier(features, y_true, hidden_size=20, l2_penalty=15)
    candidates = [
        network._replace(decision_parameters={"recall_weight": [weight]})
        for weight in _RECALL_WEIGHTS
    ]
    return max(
        candidates, key=lambda candidate: evaluate_clustering(candidate, examples)["B-cubed F"]
    )


def evaluate_clustering(network: MLP, examples: list[ClusteringExample]) -> Metrics:
    scores = []
    for features, tree, labels in examples:
        cluster_count = choose_cluster_count(tree, network, network.predict(features))
        scores.append(compute_bcubed(labels, linkage.cut_tree(tree, cluster_count)).f1)
    return {"B-cubed F": float(np.mean(scores))}


def build_pair_examples(problem: datasets.PairProblem) -> list[PairExample]:
    """Return an example for each testable pair of `problem`. All share one fitted population."""
    texts_by_author = deduplicate_population(problem.population)
    deduplicated_pairs = [remove_shared_passages(pair) for pair in problem.pairs]
    pair_texts = (text.text for pair in deduplicated_pairs for text in pair)
    # Sequences are comparable only if they share a lexicon, so all are encoded in one call.
    sequences = iter(encode_texts(chain(*texts_by_author, pair_texts)))
    sequences_by_author = [list(islice(sequences, len(texts))) for texts in texts_by_author]
    pairs = [list(islice(sequences, 2)) for _ in problem.pairs]
    population = Population(sample_excerpts(sequences_by_author, pairs[0]))
    return [
        PairExample(features=population.compute_features(pair), is_same_author=index % 2 == 0)
        for index, pair in enumerate(pairs)
        if all(text.source is None for text in deduplicated_pairs[index])
        and min(sequence.word_count for sequence in pair) >= MIN_WORDS
    ]


def fit_pair_verification(examples: list[PairExample]) -> MLP:
    features = _stack_features([example.features for example in examples])
    y_true = np.array([example.is_same_author for example in examples])
    return fit_classifier(features, y_true, hidden_size=4, l2_penalty=12)


def evaluate_pair_verification(network: MLP, examples: list[PairExample]) -> Metrics:
    log10_lrs = [compute_log10_lr(network, example.features) for example in examples]
    y_true = [example.is_same_author for example in examples]
    rates = compute_evidence_rates(log10_lrs, y_true)
    return {
        "AUC": roc_auc_score(y_true, log10_lrs),
        "Cllr": compute_cllr(log10_lrs, y_true),
        "true support": rates.true_support,
        "false support": rates.false_support,
        "false rejection": rates.false_rejection,
    }


def build_change_point_example(spliced: datasets.SplicedText) -> ChangePointExample | None:
    """Return the example of `spliced`, or None if the text is too short to split."""
    [sequence] = encode_texts([spliced.text])
    split = find_best_split(sequence)
    if split is None:
        return None
    return ChangePointExample(split=split, has_change=bool(spliced.change_points))


def fit_change_points(examples: list[ChangePointExample]) -> MLP:
    """Return a network with thresholds for a constant false positive rate at every text length."""
    features = _stack_features([example.split.features for example in examples])
    y_true = np.array([example.has_change for example in examples])
    network = fit_classifier(features, y_true, hidden_size=4, l2_penalty=3)
    negative_log_odds = network.predict(features)[~y_true]
    log_lengths = np.log([example.split.text_length for example in examples])[~y_true]
    bin_edges = np.linspace(log_lengths.min(), log_lengths.max() + 1e-9, _LENGTH_BIN_COUNT + 1)
    bins = np.digitize(log_lengths, bin_edges)
    masks = [bins == index for index in np.unique(bins)]
    thresholds = [np.quantile(negative_log_odds[mask], 1 - _FALSE_POSITIVE_RATE) for mask in masks]
    return network._replace(
        decision_parameters={
            "log_lengths": [round(float(log_lengths[mask].mean()), 3) for mask in masks],
            "thresholds": [round(float(threshold), 3) for threshold in thresholds],
        }
    )


def evaluate_change_points(network: MLP, examples: list[ChangePointExample]) -> Metrics:
    margins = np.array([example.split.compute_margin(network) for example in examples])
    y_true = np.array([example.has_change for example in examples])
    return {
        "AUC": roc_auc_score(y_true, margins),
        "recall": (margins[y_true] > 0).mean(),
        "false positive rate": (margins[~y_true] > 0).mean(),
    }


def _load_examples(corpora: Path, name: str, cache_directory: Path | None) -> list[tuple[str, Any]]:
    """Return the examples of the task `name`, from `cache_directory` if they are there."""
    if cache_directory is None:
        return list(TASKS[name].iter_examples(corpora))
    path = cache_directory / f"{name}.pickle"
    if not path.exists():
        cache_directory.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(list(TASKS[name].iter_examples(corpora))))
    return list(pickle.loads(path.read_bytes()))


def _scale_count(source: str, count: int) -> int:
    return count * _NOVEL_OVERSAMPLING if source == "english-novels" else count


def _iter_clustering_examples(corpora: Path) -> Iterator[tuple[str, ClusteringExample]]:
    problems_by_source = {
        source: datasets.generate_clustering_problems(
            corpora, source, _scale_count(source, CLUSTERING_PROBLEM_COUNT)
        )
        + datasets.generate_joined_clustering_problems(corpora, source, JOINED_PROBLEM_COUNT)
        for source in datasets.EXCERPT_LENGTHS
    }
    book_problems = datasets.generate_book_clustering_problems(corpora, BOOK_PROBLEM_COUNT)
    problems_by_source["english-novels"] += book_problems
    problems_by_source["blogs-5000"] = datasets.generate_large_clustering_problems(corpora)
    # PAN's few problems are in three languages, so they get the weight of three sources.
    problems_by_source["pan17-clustering"] = datasets.load_pan17(corpora) * 3
    problems_by_source["synthetic"] = datasets.generate_synthetic_clustering_problems(
        SYNTHETIC_PROBLEM_COUNT
    )
    for source, problems in problems_by_source.items():
        for example in filter(None, map(build_clustering_example, problems)):
            yield source, example


def _iter_pair_examples(corpora: Path) -> Iterator[tuple[str, PairExample]]:
    for source in datasets.EXCERPT_LENGTHS:
        count = _scale_count(source, PAIR_PROBLEM_COUNT)
        for problem in datasets.generate_pair_problems(corpora, source, count):
            for example in build_pair_examples(problem):
                yield source, example


def _iter_change_point_examples(corpora: Path) -> Iterator[tuple[str, ChangePointExample]]:
    for source in datasets.SPLICED_TEXT_LENGTHS:
        count = _scale_count(source, SPLICED_TEXT_COUNT)
        texts = datasets.generate_spliced_texts(corpora, source, count)
        for example in filter(None, map(build_change_point_example, texts)):
            yield source, example


def _compute_merge_targets(example: ClusteringExample) -> Floats:
    """Return each merge's fraction of same-author pairs, and its weight: (2, n_merges)."""
    _, tree, labels = example
    one_hot_labels = np.eye(labels.max() + 1)[labels]
    children = tree[:, :2].astype(int)
    counts = linkage.sum_over_subtrees(tree, one_hot_labels)[children]  # (n_merges, 2, n_authors)
    pair_counts = counts.sum(axis=2).prod(axis=1)
    same_author_rates = counts.prod(axis=1).sum(axis=1) / pair_counts
    # A merge is weighted by its effect on B-cubed, and a large problem weighs slightly more.
    weights = pair_counts / tree[:, 3] / len(labels) ** 0.7
    return np.array([same_author_rates, weights])


def _stack_features(feature_sets: Sequence[Features]) -> dict[str, Array]:
    """Return each feature concatenated over `feature_sets`, with scalars broadcast."""
    blocks = [
        np.broadcast_arrays(*map(np.atleast_1d, features.values())) for features in feature_sets
    ]
    return dict(zip(feature_sets[0], np.hstack(blocks), strict=True))


# The keys are the names of the weight files.
TASKS: dict[str, Task[Any]] = {
    "clustering": Task(
        iter_examples=_iter_clustering_examples, fit=fit_clustering, evaluate=evaluate_clustering
    ),
    "pair_verification": Task(
        iter_examples=_iter_pair_examples,
        fit=fit_pair_verification,
        evaluate=evaluate_pair_verification,
    ),
    "change_points": Task(
        iter_examples=_iter_change_point_examples,
        fit=fit_change_points,
        evaluate=evaluate_change_points,
    ),
}
