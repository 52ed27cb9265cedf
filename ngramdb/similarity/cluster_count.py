"""Estimate the number of authors in a tree from a network's log odds for each merge."""

from collections.abc import Sequence

import numpy as np

from ngramdb.arrays import Floats, Integers
from ngramdb.mlp import MLP, Features, to_probability
from ngramdb.similarity import linkage
from ngramdb.similarity.dispersion import RateStatistics, compute_rate_statistics
from ngramdb.similarity.split_half import compute_split_half_features
from ngramdb.similarity.vectorizer import StyleTransform, scale_similarity
from ngramdb.text.token_sequences import TokenSequence

# The network's errors are correlated: it tends to misjudge all the merges of a collection in the
# same direction. This is the standard deviation of that shared error, in log odds. Of the values
# from 0 to 3, it gives the highest B-cubed F on the training problems.
_SHARED_ERROR_STD = 2
# The midpoints of seven equally probable intervals of a normal distribution, with variance 1.
_NORMAL_QUANTILES = np.array([-1.608, -0.868, -0.402, 0, 0.402, 0.868, 1.608])


def compute_merge_features(
    tree: Floats, texts: Sequence[TokenSequence], transform: StyleTransform
) -> Features:
    """Return the features that predict whether the two children of a merge share an author.

    `texts` are the leaves of `tree`, and `transform` is fitted to them. Each feature is a scalar or
    has shape (n_merges,).
    """
    return {
        **_compute_similarity_features(tree),
        **_compute_size_features(tree, texts),
        **_compute_dispersion_features(tree, texts),
        **compute_split_half_features(tree, texts, transform),
    }


def _compute_similarity_features(tree: Floats) -> Features:
    children = tree[:, :2].astype(int)
    child_sizes = linkage.get_node_sizes(tree)[children]
    # Centering biases the similarity of unrelated texts by -1 / (n_texts - 1).
    similarity = 1 - tree[:, 2] + 1 / len(tree)
    parent_similarity = linkage.get_parent_values(tree, similarity)[len(tree) + 1 :]
    child_similarity = np.where(
        child_sizes > 1,
        linkage.average_over_leaf_pairs(tree, similarity)[children],
        similarity[:, None],
    )
    similarity_rms = np.sqrt(np.average(similarity**2, weights=child_sizes.prod(axis=1))) + 0.001
    return {
        "similarity": scale_similarity(similarity),
        "standardized_similarity": np.arcsinh(similarity / similarity_rms),
        "margin_over_parent": scale_similarity(similarity - parent_similarity),
        "min_child_similarity": scale_similarity(child_similarity.min(axis=1)),
        "max_child_similarity": scale_similarity(child_similarity.max(axis=1)),
        "median_similarity": scale_similarity(np.median(similarity)),
        "log_similarity_rms": np.log(similarity_rms),
    }


def _compute_size_features(tree: Floats, texts: Sequence[TokenSequence]) -> Features:
    text_count = len(texts)
    children = tree[:, :2].astype(int)
    sizes = linkage.get_node_sizes(tree)
    log_lengths = np.log1p([len(text.token_ids) for text in texts])
    mean_log_lengths = linkage.sum_over_subtrees(tree, log_lengths) / sizes
    return {
        "log_min_child_size": np.log(sizes[children].min(axis=1)),
        "log_max_child_size": np.log(sizes[children].max(axis=1)),
        "log_text_count": np.log(text_count),
        "log_clusters_per_text": np.log(np.arange(text_count - 1, 0, -1) / text_count),
        "min_log_length": mean_log_lengths[children].min(axis=1),
        "max_log_length": mean_log_lengths[children].max(axis=1),
    }


def _compute_dispersion_features(tree: Floats, texts: Sequence[TokenSequence]) -> Features:
    children: Integers = tree[:, :2].astype(int)
    left, right = children.T
    sizes = linkage.get_node_sizes(tree)
    larger_child = children[np.arange(len(children)), sizes[children].argmax(axis=1)]
    leaf_rates, within_text_dispersion = compute_rate_statistics(texts)
    node_rates = RateStatistics(linkage.sum_over_subtrees(tree, leaf_rates.sums))
    between = node_rates.select(left).compute_dispersion_between(node_rates.select(right))
    within = node_rates.select(larger_child).compute_dispersion_within()
    return {
        "between_dispersion": between,
        "within_child_dispersion": np.where(
            sizes[larger_child] > 1, within, within_text_dispersion
        ),
        "within_text_dispersion": within_text_dispersion,
        "total_dispersion": leaf_rates.merge().compute_dispersion_within(),
    }


def choose_cluster_count(tree: Floats, network: MLP, log_odds: Floats) -> int:
    """Return the cluster count that maximizes the expected B-cubed F-score.

    `log_odds`, of shape (n_merges,), is the output of `network` for each merge of `tree`.

    The score is averaged over scenarios that each shift all of `log_odds` by one shared error.
    Without that, a probability of 0.2 for every merge would mean that each text shares its author
    with 20% of the others, and favor large clusters, although most likely no two texts do.
    """
    # This factor keeps each merge's mean probability, by the probit approximation (MacKay 1992).
    scale = np.sqrt(1 + np.pi * _SHARED_ERROR_STD**2 / 8)
    probabilities = to_probability(
        scale * log_odds[:, None] + _SHARED_ERROR_STD * _NORMAL_QUANTILES
    )
    precision = _compute_expected_precision(tree, probabilities)
    recall = _compute_expected_recall(tree, probabilities)
    [recall_weight] = network.decision_parameters["recall_weight"]
    scores = 1 / (1 / precision + recall_weight / recall)
    merge_count = int(scores.mean(axis=1).argmax())
    return len(tree) + 1 - merge_count


def _compute_expected_precision(tree: Floats, probabilities: Floats) -> Floats:
    """Return the B-cubed precision, summed over texts, after 0 to n_merges merges.

    `probabilities` has shape (n_merges, n_scenarios), and the result (n_merges + 1, n_scenarios).
    """
    leaf_count = len(tree) + 1
    sizes = linkage.get_node_sizes(tree)
    # The expected number of ordered same-author pairs under each node, with each leaf and itself.
    pair_counts = np.ones((len(sizes), probabilities.shape[1]))
    for (node, left, right), probability in zip(
        linkage.iter_merges(tree), probabilities, strict=True
    ):
        pairs_between = 2 * sizes[left] * sizes[right] * probability
        pair_counts[node] = pair_counts[left] + pair_counts[right] + pairs_between
    node_sums = pair_counts / sizes[:, None]  # the precision summed over each node's leaves
    gains = node_sums[leaf_count:] - node_sums[tree[:, :2].astype(int)].sum(axis=1)
    return np.vstack([node_sums[:leaf_count].sum(axis=0), gains]).cumsum(axis=0)


def _compute_expected_recall(tree: Floats, probabilities: Floats) -> Floats:
    """Return the B-cubed recall, summed over texts, after 0 to n_merges merges.

    `probabilities` has shape (n_merges, n_scenarios), and the result (n_merges + 1, n_scenarios).
    """
    leaf_count = len(tree) + 1
    sizes = linkage.get_node_sizes(tree)
    merges = list(zip(linkage.iter_merges(tree), probabilities, strict=True))
    # The expected number of texts by a leaf's author: itself, and those outside each node.
    class_sizes = np.ones((len(sizes), probabilities.shape[1]))
    for (node, left, right), probability in reversed(merges):
        class_sizes[left] = class_sizes[node] + probability * sizes[right]
        class_sizes[right] = class_sizes[node] + probability * sizes[left]
    weights = linkage.sum_over_subtrees(tree, 1 / class_sizes[:leaf_count])
    children = tree[:, :2].astype(int)
    gains = probabilities * (weights[children] * sizes[children[:, ::-1], None]).sum(axis=1)
    return np.vstack([weights[:leaf_count].sum(axis=0), gains]).cumsum(axis=0)
