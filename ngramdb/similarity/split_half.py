"""Split-half features: the differences between texts, relative to those between a text's halves.

The halves of a text share an author, so they give a baseline even if no two texts do. A change of
author affects punctuation and frequent words more than a change of topic does, and so each
statistic is computed separately for several classes of tokens.
"""

from collections.abc import Sequence

import numpy as np

from ngramdb.arrays import Array, Floats, sample_evenly
from ngramdb.mlp import Features
from ngramdb.similarity import linkage
from ngramdb.similarity.dispersion import rank_frequent_tokens
from ngramdb.similarity.vectorizer import FEATURE_SETS, StyleTransform, scale_similarity
from ngramdb.text.token_sequences import TokenSequence

_MAX_PUNCTUATION_TOKENS = 12  # the others are too rare to have a stable rate
# The frequency ranks of each class of words. The share of topic words grows with the rank.
_WORD_RANKS = {"frequent": slice(50), "medium": slice(50, 250), "rare": slice(250, 1000)}
# This fraction of a token's mean rate is added to each rate, since the root is steep near 0.
_RATE_SMOOTHING = 0.1
# The expected squared distance is 2 per token. These offsets keep the ratio of distances finite.
_DISTANCE_OFFSET = 2
_DISTANCE_OFFSET_PER_TOKEN = 0.01
_LOG_RATIO_GAIN = 5  # the log ratios of short texts are a few tenths
# These limits bound the cost of the mean similarity of halves, for which a sample suffices.
_MAX_SAMPLE_TEXTS = 200
_MAX_HALF_TOKENS = 4000


def compute_split_half_features(
    tree: Floats, texts: Sequence[TokenSequence], transform: StyleTransform
) -> Features:
    """Return features that are each a scalar or have shape (n_merges,).

    `texts` are the two or more leaves of `tree`, and `transform` is fitted to them.
    """
    halves = [half for text in texts for half in text.split_evenly(2)]
    # Alternate tokens have the same topics, so their rates differ only by sampling noise.
    interleaved_halves = [text.take(slice(start, None, 2)) for text in texts for start in (0, 1)]
    features = dict(_compute_similarity_features(halves, transform))
    for class_name, vocabulary in _select_token_classes(halves).items():
        class_features = _compute_distance_features(tree, halves, interleaved_halves, vocabulary)
        features |= {f"{class_name}_{name}": value for name, value in class_features.items()}
    return features


def _compute_similarity_features(
    halves: Sequence[TokenSequence], transform: StyleTransform
) -> Features:
    """Return the mean similarity of a text's halves, and each feature set's deviation from it."""
    indices = sample_evenly(len(halves) // 2, _MAX_SAMPLE_TEXTS)
    first_vectors, second_vectors = (
        transform.transform(
            [halves[2 * index + side].subsample(_MAX_HALF_TOKENS) for index in indices]
        )
        for side in (0, 1)
    )
    similarities = first_vectors @ second_vectors.T
    is_same_text = np.eye(len(indices), dtype=bool)
    within = similarities[is_same_text].mean()
    features = {"half_similarity": scale_similarity(within - similarities[~is_same_text].mean())}
    products_by_set = transform.split_by_feature_set((first_vectors * second_vectors).mean(axis=0))
    total_weight = sum(feature_set.weight for feature_set in FEATURE_SETS)
    for set_id, products in enumerate(products_by_set):
        set_similarity = products.sum() * total_weight / FEATURE_SETS[set_id].weight
        features[f"half_similarity_{set_id}"] = scale_similarity(set_similarity - within)
    return features


def _select_token_classes(halves: Sequence[TokenSequence]) -> dict[str, Array]:
    """Return the token ids of each class. A class is empty if `halves` have too few tokens."""
    # Ranking by whole texts would favor the tokens that differ more within texts than between them.
    tokens = rank_frequent_tokens(halves)
    is_word = halves[0].lexicon.is_word[tokens]
    return {
        "punctuation": tokens[~is_word][:_MAX_PUNCTUATION_TOKENS],
        **{name: tokens[is_word][ranks] for name, ranks in _WORD_RANKS.items()},
    }


def _compute_distance_features(
    tree: Floats,
    halves: Sequence[TokenSequence],
    interleaved_halves: Sequence[TokenSequence],
    vocabulary: Array,
) -> Features:
    """Return the scaled log ratios of squared distances between the rates of `vocabulary`.

    `between_ratio` is for halves on opposite sides of a merge, `within_child_ratio` for halves of
    different texts in its larger child, and `total_ratio` for all texts. Each is relative to the
    halves of one text. `heterogeneity` is for those halves, relative to sampling noise.
    """
    offset = _DISTANCE_OFFSET + _DISTANCE_OFFSET_PER_TOKEN * len(vocabulary)
    vectors = _compute_root_rates(halves, vocabulary)
    vectors -= vectors.mean(axis=0)
    stds = np.sqrt(np.square(vectors).mean(axis=0) + 1e-12)
    vectors /= stds
    text_distances = _compute_half_distances(vectors) + offset
    noise_distances = (
        _compute_half_distances(_compute_root_rates(interleaved_halves, vocabulary) / stds) + offset
    )

    # The means over each node's halves give the mean squared distance between any two nodes.
    sizes = linkage.get_node_sizes(tree)
    squared_norms = np.square(vectors).sum(axis=1, dtype=float).reshape(-1, 2).mean(axis=1)
    mean_squared_norms = linkage.sum_over_subtrees(tree, squared_norms + offset / 2) / sizes
    baselines = linkage.sum_over_subtrees(tree, text_distances) / sizes
    centroids = linkage.sum_over_subtrees(tree, (vectors[::2] + vectors[1::2]) / 2)
    centroids /= sizes[:, None]

    children = tree[:, :2].astype(int)
    left, right = children.T
    between = mean_squared_norms[children].sum(axis=1)
    between -= 2 * np.vecdot(centroids[left], centroids[right])
    between_log_ratios = np.log(between / baselines[children].mean(axis=1))
    total_log_ratio = np.average(between_log_ratios, weights=sizes[children].prod(axis=1))

    # Of a node's ordered pairs of halves, 1 / size are within one text, and half of those are 0.
    all_pairs = 2 * (mean_squared_norms - np.vecdot(centroids, centroids))
    within = (all_pairs * sizes - baselines / 2) / np.maximum(sizes - 1, 1)
    within_log_ratios = np.where(sizes > 1, np.log(np.maximum(within, offset / 2) / baselines), 0)
    larger_child = np.where(sizes[left] >= sizes[right], left, right)
    log_ratios = {
        "between_ratio": between_log_ratios,
        "within_child_ratio": within_log_ratios[larger_child],
        "total_ratio": total_log_ratio,
        "heterogeneity": np.log(text_distances / noise_distances).mean(),
    }
    return {name: np.arcsinh(_LOG_RATIO_GAIN * value) for name, value in log_ratios.items()}


def _compute_root_rates(texts: Sequence[TokenSequence], vocabulary: Array) -> Array:
    """Return the square roots of the smoothed rates of `vocabulary`: (n_texts, n_tokens)."""
    column_map = np.zeros(len(texts[0].lexicon.hashes), np.int16)
    column_map[vocabulary] = np.arange(1, len(vocabulary) + 1)
    rates = np.empty((len(texts), len(vocabulary)), np.float32)
    for row, text in zip(rates, texts, strict=True):
        row[:] = np.bincount(column_map.take(text.token_ids), minlength=len(vocabulary) + 1)[1:]
    lengths = np.array([len(text.token_ids) for text in texts])
    mean_rates = rates.sum(axis=0, dtype=float) / lengths.sum()
    rates /= np.maximum(lengths, 1)[:, None]
    rates += _RATE_SMOOTHING * mean_rates
    root_rates: Array = np.sqrt(rates, out=rates)
    return root_rates


def _compute_half_distances(vectors: Array) -> Floats:
    """Return the squared distance between rows 2 * i and 2 * i + 1 of `vectors`, for each i."""
    distances: Floats = np.square(vectors[::2] - vectors[1::2]).sum(axis=1, dtype=float)
    return distances
