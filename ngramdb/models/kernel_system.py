"""The regularized linear system of kernel ridge regression, built incrementally.

It consists of the kernel K among window groups, and the inverse of the Cholesky factor of
K + diag(RIDGE_PENALTY / m), where m is each group's window count. The leading rows of both
matrices do not depend on the later ones, so added documents extend the cached matrices.
A subset, such as a fold, uses the cached factor too, and so does a store whose groups have changed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array
from ngramdb.document import DocumentRecord
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.inverted_index import InvertedIndex, Shard
from ngramdb.index.kernel_cache import KernelCache
from ngramdb.index.shards import SHARD_CHARACTERS, get_shard_weight
from ngramdb.models.kernel import compute_cross_kernel, compute_kernel
from ngramdb.models.kernel_inverse import KernelInverse, choose_dtype
from ngramdb.models.window_groups import (
    WindowGroup,
    WindowGrouping,
    format_group_key,
    group_windows,
    list_key_documents,
    map_windows_to_groups,
)

RIDGE_PENALTY = 0.1  # It keeps the fit stable when known texts are nearly identical.
# With a larger fraction of uncached groups, the whole kernel is computed again.
_MAX_NEW_GROUP_FRACTION = 0.25
# With a larger fraction of unused rows in the cached factor, the kernel is factored again. They
# slow each solve and take space in the store. A fold of ten has a fraction of 0.1.
_MAX_DROPPED_ROW_FRACTION = 0.12


class KernelSystem(NamedTuple):
    """A kernel matrix and its factorization, with one row for each of `groups`."""

    groups: list[WindowGroup]
    grouping: WindowGrouping
    kernel: Array  # (n_groups, n_groups)
    inverse: KernelInverse  # of the kernel with `penalties` added to its diagonal

    @classmethod
    def from_index(
        cls, index: InvertedIndex, groups: list[WindowGroup], feature_set_weights: Sequence[float]
    ) -> KernelSystem:
        """Compute the system of `groups`, whose windows are in `index`, without any cache."""
        grouping = _build_grouping(index, groups, feature_set_weights)
        kernel = compute_kernel(index, grouping)
        inverse = KernelInverse.from_matrix(_add_penalty(kernel, grouping))
        return cls(groups=groups, grouping=grouping, kernel=kernel, inverse=inverse)

    @classmethod
    def from_training_set(
        cls, training_set: TrainingSet, feature_set_weights: Sequence[float]
    ) -> KernelSystem:
        """Compute the system of `training_set`, reusing and updating its kernel cache."""
        cache = training_set.kernel_cache
        cached_keys = cache.list_keys()
        keys, groups, cached_count = _sort_groups(
            group_windows(list(training_set.by_author.values())), cached_keys
        )
        grouping = _build_grouping(training_set.index, groups, feature_set_weights)
        kernel = _load_or_compute_kernel(
            training_set,
            grouping,
            cached_keys=keys[:cached_count],
            new_groups=groups[cached_count:],
        )
        inverse = None
        if not _has_removed_document(cached_keys, training_set):
            inverse = _extend_cached_inverse(cache, keys[:cached_count], kernel, grouping)
        if inverse is None:
            reused_count = 0
            inverse = KernelInverse.from_matrix(_add_penalty(kernel, grouping))
        else:
            reused_count = int(inverse.rows[cached_count - 1]) + 1
        if training_set.is_full_store:
            cache.update(keys, kernel, inverse.factor, inverse.rows, reused_count)
        return cls(groups=groups, grouping=grouping, kernel=kernel, inverse=inverse)

    @property
    def penalties(self) -> Array:
        """The ridge penalty of each group, of shape (n_groups,)."""
        return _compute_penalties(self.grouping)


def _sort_groups(
    groups: list[WindowGroup], cached_keys: list[str]
) -> tuple[list[str], list[WindowGroup], int]:
    """Put the cached `groups` first, in the order of `cached_keys`.

    Return the sorted keys, the sorted groups, and how many of them are cached.
    """
    uncached = {format_group_key(group): group for group in groups}
    cached = {key: uncached.pop(key) for key in cached_keys if key in uncached}
    return [*cached, *uncached], [*cached.values(), *uncached.values()], len(cached)


def _build_grouping(
    index: InvertedIndex, groups: list[WindowGroup], feature_set_weights: Sequence[float]
) -> WindowGrouping:
    window_to_group = map_windows_to_groups(groups, index)
    return WindowGrouping.from_assignment(
        index.sizes, feature_set_weights, window_to_group, len(groups)
    )


def _load_or_compute_kernel(
    training_set: TrainingSet,
    grouping: WindowGrouping,
    cached_keys: list[str],
    new_groups: list[WindowGroup],
) -> Array:
    """Return the kernel among the groups with `cached_keys`, followed by `new_groups`."""
    new_documents = sorted({span.document for group in new_groups for span in group})
    if (
        len(new_groups) > _MAX_NEW_GROUP_FRACTION * grouping.group_count
        or sum(map(get_shard_weight, new_documents)) > SHARD_CHARACTERS
    ):
        return compute_kernel(training_set.index, grouping)
    kernel = training_set.kernel_cache.load_kernel(cached_keys, grouping.group_count)
    if new_groups:
        start = len(cached_keys)
        kernel[start:] = _compute_last_rows(training_set, grouping, new_groups, new_documents)
        kernel[:, start:] = kernel[start:].T
    return kernel


def _compute_last_rows(
    training_set: TrainingSet,
    grouping: WindowGrouping,
    new_groups: list[WindowGroup],
    new_documents: list[DocumentRecord],
) -> Array:
    """Return the kernel rows of `new_groups`, the last in `grouping`: (n_new_groups, n_groups)."""
    shard = Shard.from_texts([training_set.get_text(document) for document in new_documents])
    document_ids = np.array([document.id for document in new_documents])
    new_grouping = WindowGrouping(
        window_to_group=map_windows_to_groups(new_groups, InvertedIndex([(document_ids, shard)])),
        scales=grouping.scales[:, -len(new_groups) :],
    )
    return compute_cross_kernel(shard, new_grouping, training_set.index, grouping)


def _has_removed_document(cached_keys: list[str], training_set: TrainingSet) -> bool:
    """Return whether a full store's `cached_keys` name a removed document, whose rows must go."""
    return training_set.is_full_store and not (
        list_key_documents(cached_keys) <= training_set.by_id.keys()
    )


def _extend_cached_inverse(
    cache: KernelCache, cached_keys: list[str], kernel: Array, grouping: WindowGrouping
) -> KernelInverse | None:
    """Return the inverse by a block update of the cached one, or None if factoring is better.

    `cached_keys` are those of the leading groups of `kernel`.
    """
    start = len(cached_keys)
    if choose_dtype(start) is np.float64:  # The cached factor is in single precision.
        return None
    rows = cache.find_factor_rows(cached_keys)
    row_count = int(rows[-1]) + 1
    if row_count - start > _MAX_DROPPED_ROW_FRACTION * row_count:
        return None
    factor = cache.load_inverse_factor(row_count, row_count + len(kernel) - start)
    inverse = KernelInverse.from_factor(factor[:row_count, :row_count], rows)
    if start == len(kernel):
        return inverse
    diagonal_block = _add_penalty(kernel, grouping, start)
    return inverse.append_rows(kernel[start:, :start], diagonal_block, out=factor)


def _add_penalty(kernel: Array, grouping: WindowGrouping, start: int = 0) -> Array:
    """Return a copy of `kernel[start:, start:]` with the ridge penalty added to its diagonal."""
    matrix = kernel[start:, start:].astype(choose_dtype(len(kernel)))
    matrix[np.diag_indices(len(matrix))] += _compute_penalties(grouping)[start:]
    return matrix


def _compute_penalties(grouping: WindowGrouping) -> Array:
    return RIDGE_PENALTY / grouping.window_counts
