"""Find the best binary split of a text, and the features that predict a change of author there.

The search is circular binary segmentation (Olshen and others 2004) on the similarity of windows.
A split assigns each window to one of two sides, and a side can have several runs of windows.
"""

from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, Integers, compute_indptr, find_run_indptr
from ngramdb.mlp import MLP, Features
from ngramdb.similarity.dispersion import compute_rate_statistics
from ngramdb.similarity.vectorizer import StyleVectorizer, scale_similarity
from ngramdb.text.token_sequences import TokenSequence

_TARGET_WINDOW_COUNT = 48
_MAX_WINDOW_COUNT = 600
_MIN_WINDOW_TOKENS = 60
_MAX_WINDOW_TOKENS = 400  # exceeded if there would be more than _MAX_WINDOW_COUNT windows
_MIN_RUN_WINDOWS = 4
MIN_TOKENS = 2 * _MIN_RUN_WINDOWS * _MIN_WINDOW_TOKENS

# Windows up to this lag share a scene and its names whoever wrote them, so they are not compared.
_EXCLUDED_LAG = 1
_MAX_SHORT_LAG = 5
_BOUNDARY_RADIUS = 10  # windows on either side of a boundary, for the local contrast
_MIN_ALTERNATION_GAIN = 1.1  # the score ratio above which a split may have over two boundaries
_SLICES_PER_WINDOW = 8  # the resolution of a refined boundary
_SIMILARITY_GAIN = 50


class Split(NamedTuple):
    """A candidate split of a text. Offsets and lengths are in tokens."""

    boundaries: list[int]  # where the text changes sides
    tolerance: int  # the maximum error of a boundary
    text_length: int
    features: Features

    def compute_margin(self, network: MLP) -> float:
        """Return the log odds from `network` minus the threshold; positive means a change.

        The threshold depends on the text's length, to keep the false positive rate constant.
        """
        threshold = np.interp(
            np.log(self.text_length),
            network.decision_parameters["log_lengths"],
            network.decision_parameters["thresholds"],
        )
        return float(network.predict(self.features) - threshold)


def find_best_split(text: TokenSequence) -> Split | None:
    """Return the best split of `text`, or None if it has fewer than `MIN_TOKENS` tokens."""
    length = len(text.token_ids)
    if length < MIN_TOKENS:
        return None
    window_length = np.clip(length // _TARGET_WINDOW_COUNT, _MIN_WINDOW_TOKENS, _MAX_WINDOW_TOKENS)
    window_count = min(length // int(window_length), _MAX_WINDOW_COUNT)
    windows = text.split_evenly(window_count)
    # Whitening would shrink the top principal component, which here is the signal.
    vectorizer = StyleVectorizer(windows, whiten=False)
    vectors = vectorizer.transform_collection()
    similarity = (vectors @ vectors.T).astype(float)
    lags = np.abs(np.arange(window_count)[:, None] - np.arange(window_count))
    is_compared = lags > _EXCLUDED_LAG
    is_inside = _find_best_run(similarity, is_compared)
    is_inside = _extend_to_alternating_runs(similarity, is_compared, is_inside)

    indptr = compute_indptr([len(window.token_ids) for window in windows])
    boundaries = [
        _refine_boundary(
            text,
            vectorizer,
            direction=_compute_boundary_direction(vectors, is_inside, window),
            start=int(indptr[window - 2]),
            end=int(indptr[window + 2]),
        )
        for window in find_run_indptr(is_inside)[1:-1].tolist()
    ]
    return Split(
        boundaries=boundaries,
        tolerance=int(indptr[2]),
        text_length=length,
        features={
            **_compute_similarity_features(similarity, lags, is_inside),
            **_compute_dispersion_features(windows, is_inside),
            "boundary_count": len(boundaries),
            "log_min_side_size": np.log(min(is_inside.sum(), (~is_inside).sum())),
            "log_window_count": np.log(window_count),
            "log_window_length": np.log(len(windows[0].token_ids)),
        },
    )


def _find_best_run(similarity: Floats, is_compared: Array) -> Array:
    """Return the mask of the run of windows with the largest size-weighted distance to the rest.

    `similarity` and the mask `is_compared` have shape (n_windows, n_windows).
    """
    window_count = len(similarity)
    starts, ends = np.triu_indices(window_count + 1, _MIN_RUN_WINDOWS)
    # A prefix is the complement of a suffix, so only the suffix is tested.
    is_valid_end = (ends == window_count) | (ends <= window_count - _MIN_RUN_WINDOWS)
    is_valid = (starts >= _MIN_RUN_WINDOWS) & is_valid_end
    starts = starts[is_valid]
    ends = ends[is_valid]

    def sum_blocks(matrix: Array) -> Floats:
        """Return the sums of `matrix` inside, outside and across each run: (3, n_runs)."""
        sums = np.pad(matrix.cumsum(axis=0).cumsum(axis=1), (1, 0))
        inside = sums[ends, ends] - 2 * sums[starts, ends] + sums[starts, starts]
        across = sums[ends, -1] - sums[starts, -1] - inside
        return np.array([inside, sums[-1, -1] - inside - 2 * across, across])

    inside, outside, across = sum_blocks(similarity * is_compared) / sum_blocks(is_compared)
    sizes = ends - starts
    best_index = ((inside + outside - 2 * across) * sizes * (window_count - sizes)).argmax()
    is_inside = np.zeros(window_count, bool)
    is_inside[starts[best_index] : ends[best_index]] = True
    return is_inside


def _extend_to_alternating_runs(similarity: Floats, is_compared: Array, is_inside: Array) -> Array:
    """Return `is_inside` with all similar runs added, as in ABAB, if that scores much higher."""

    def compute_affinities(mask: Array) -> Floats:
        """Return each window's mean similarity to `mask`, minus that to its complement."""
        sides = np.column_stack([mask, ~mask]).astype(float)
        means = (similarity * is_compared) @ sides / np.maximum(is_compared @ sides, 1)
        affinities: Floats = means[:, 0] - means[:, 1]
        return affinities

    def score_split(mask: Array) -> float:
        affinities = compute_affinities(mask)
        distance = affinities[mask].mean() - affinities[~mask].mean()
        return float(distance * mask.sum() * (~mask).sum())

    candidate = is_inside
    kernel_radius = len(is_inside) // 24
    for _ in range(3):
        padded = np.pad(compute_affinities(candidate), kernel_radius, "reflect")
        candidate = np.convolve(padded, np.ones(2 * kernel_radius + 1), "valid") > 0
        run_lengths = np.diff(find_run_indptr(candidate))
        if len(run_lengths) < 2:
            return is_inside
    is_alternating = len(run_lengths) > 3 and run_lengths.min() >= _MIN_RUN_WINDOWS
    if is_alternating and score_split(candidate) > _MIN_ALTERNATION_GAIN * score_split(is_inside):
        return candidate
    return is_inside


def _compute_boundary_direction(vectors: Array, is_inside: Array, window: int) -> Array:
    """Return the mean vector of the side that ends before `window`, minus that of the other side.

    The two windows on either side of the boundary are excluded.
    """
    is_distant = np.abs(np.arange(len(vectors)) - window + 0.5) > 2
    is_preceding_side = is_inside == is_inside[window - 1]
    preceding_mean = vectors[is_distant & is_preceding_side].mean(axis=0)
    following_mean = vectors[is_distant & ~is_preceding_side].mean(axis=0)
    direction: Array = preceding_mean - following_mean
    return direction


def _refine_boundary(
    text: TokenSequence, vectorizer: StyleVectorizer, direction: Array, start: int, end: int
) -> int:
    """Return the token offset at the CUSUM maximum of the projection of `text` on `direction`.

    The search range, from `start` to `end`, is the four windows around a boundary.
    """
    slices = text.take(slice(start, end)).split_evenly(4 * _SLICES_PER_WINDOW)
    projections = vectorizer.transform(slices) @ direction
    slice_count = int((projections - projections.mean()).cumsum()[:-1].argmax()) + 1
    return start + sum(len(sequence.token_ids) for sequence in slices[:slice_count])


def _compute_similarity_features(similarity: Floats, lags: Integers, is_inside: Array) -> Features:
    window_count = len(similarity)
    is_compared = lags > _EXCLUDED_LAG
    is_across = is_inside[:, None] != is_inside

    def compute_contrast(pair_mask: Array) -> float:
        """Return the mean similarity within sides minus that across sides, over `pair_mask`."""
        within_mean = similarity[pair_mask & ~is_across].mean()
        across_mean = similarity[pair_mask & is_across].mean()
        return float(scale_similarity(within_mean - across_mean, _SIMILARITY_GAIN))

    inside = similarity[np.outer(is_inside, is_inside) & is_compared]
    outside = similarity[np.outer(~is_inside, ~is_inside) & is_compared]
    across = similarity[is_across & is_compared]
    distance = inside.mean() + outside.mean() - 2 * across.mean()
    residuals = np.concatenate([block - block.mean() for block in (inside, outside, across)])
    effect_size = distance / (residuals.std() + 0.001)
    min_side_size = min(is_inside.sum(), (~is_inside).sum())
    boundaries = np.flatnonzero(is_inside[1:] != is_inside[:-1]) + 0.5
    neighborhoods = np.abs(np.arange(window_count) - boundaries[:, None]) < _BOUNDARY_RADIUS
    return {
        "distance": scale_similarity(distance, _SIMILARITY_GAIN),
        "standardized_distance": np.arcsinh(effect_size * np.sqrt(min_side_size)),
        "contrast": compute_contrast(is_compared),
        "long_lag_contrast": compute_contrast(lags > min(_MAX_SHORT_LAG, window_count // 2 - 2)),
        "short_lag_contrast": compute_contrast((lags > 0) & (lags <= _MAX_SHORT_LAG)),
        "min_boundary_contrast": min(
            compute_contrast(np.outer(mask, mask) & is_compared) for mask in neighborhoods
        ),
        "adjacent_similarity": scale_similarity(similarity[lags == 1].mean(), _SIMILARITY_GAIN),
    }


def _compute_dispersion_features(windows: list[TokenSequence], is_inside: Array) -> Features:
    rates, _ = compute_rate_statistics(windows)
    inside = rates.select(is_inside).merge()
    outside = rates.select(~is_inside).merge()
    within = (inside.compute_dispersion_within() + outside.compute_dispersion_within()) / 2
    between = inside.compute_dispersion_between(outside)
    return {
        "excess_between_dispersion": np.arcsinh(20 * (between - within)),
        "within_side_dispersion": within,
    }
