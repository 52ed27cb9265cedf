"""Array types, and the numpy operations on sorted and ragged arrays that all packages share.

As in scipy's CSR matrices, an `indptr` delimits consecutive runs: run i is
`values[indptr[i] : indptr[i + 1]]`.
"""

import io
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Integers = NDArray[np.int64]
type Floats = NDArray[np.float64]
type Hashes = NDArray[np.uint64]

_MIN_SLICE_LENGTH = 64  # taking one slice costs as much as indexing this many elements


def compute_indptr(lengths: Array | list[int]) -> Integers:
    """Return the `indptr` of consecutive runs with these `lengths`."""
    indptr = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=indptr[1:])
    return indptr


def concatenate_ranges(starts: Array, lengths: Array) -> Integers:
    """Return the concatenation of `range(start, start + length)` for each pair."""
    indptr = compute_indptr(lengths)
    indices: Integers = np.repeat(starts - indptr[:-1], lengths)
    indices += np.arange(indptr[-1])
    return indices


def gather_slices(values: Array, starts: Array, lengths: Array) -> Array:
    """Return the concatenation of `values[start : start + length]` for each pair."""
    if lengths.sum() <= _MIN_SLICE_LENGTH * len(lengths):
        return values.take(concatenate_ranges(starts, lengths))
    buffer = values.data
    spans = zip(starts.tolist(), (starts + lengths).tolist(), strict=True)
    return np.frombuffer(b"".join([buffer[start:end] for start, end in spans]), values.dtype)


def compute_weighted_moments(values: Floats, weights: Array) -> tuple[Floats, Floats]:
    """Return each row's weighted mean and standard deviation, each of shape (n_rows, 1)."""
    totals = np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    means = (values * weights).sum(axis=1, keepdims=True) / totals
    variances = ((values - means) ** 2 * weights).sum(axis=1, keepdims=True) / totals
    return means, np.sqrt(variances)


def sum_rows_by_label(matrix: Array, labels: Integers, weights: Array) -> Array:
    """Return the weighted sum of each label's rows, of shape (n_labels, n_columns).

    `labels` and `weights` have shape (n_rows,). Unlike a one-hot product, it reads each row once.
    """
    rows_by_label = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    weights = weights.astype(matrix.dtype)
    return np.array([weights[rows] @ matrix[rows] for rows in rows_by_label])


def mark_run_starts(values: Array) -> NDArray[np.bool_]:
    """Return a mask of the first element of each run of equal `values`."""
    is_start = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return is_start


def find_run_indptr(values: Array) -> Integers:
    """Return the `indptr` of the runs of equal `values`."""
    return np.append(np.flatnonzero(mark_run_starts(values)), len(values))


def match_sorted(queries: Array, sorted_values: Array) -> tuple[Integers, Integers]:
    """Return the indices, into each array, of the `queries` that `sorted_values` contains."""
    value_indices = np.searchsorted(sorted_values, queries)
    matches = np.flatnonzero(value_indices < len(sorted_values))
    matches = matches[sorted_values[value_indices[matches]] == queries[matches]]
    return matches, value_indices[matches]


def rank_descending(counts: Array) -> Integers:
    """Return the indices that sort `counts` from the highest down. Ties keep their order."""
    max_count = counts.max(initial=0)
    if max_count < 2**16:  # numpy uses a radix sort for keys of up to 16 bits.
        keys = (max_count - counts).astype(np.uint8 if max_count < 2**8 else np.uint16)
        return np.argsort(keys, kind="stable")
    _, order = sort_with_order((max_count - counts).astype(np.uint64))
    return order


def sort_with_order(keys: Hashes) -> tuple[Hashes, Integers]:
    """Return the sorted `keys`, and the indices that sort them."""
    return next(iter_sorted_batches(keys, max(len(keys), 1)), (keys, np.zeros(0, np.int64)))


def iter_sorted_batches(keys: Hashes, batch_size: int) -> Iterator[tuple[Hashes, Integers]]:
    """Yield the result of `sort_with_order` in slices of `batch_size`, which takes less memory."""
    starts = range(0, len(keys), batch_size)
    index_bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + index_bits > 64:
        for order in np.split(np.argsort(keys), starts[1:]):
            yield keys[order], order
        return
    # numpy sorts several times faster than it argsorts, so the index is packed into the low bits.
    packed = keys << np.uint64(index_bits)
    batches = [packed[start : start + batch_size] for start in starts]
    for start, batch in zip(starts, batches, strict=True):
        batch |= np.arange(start, start + len(batch), dtype=np.uint64)
    packed.sort()
    for batch in batches:
        order = (batch & np.uint64((1 << index_bits) - 1)).view(np.int64)
        batch >>= np.uint64(index_bits)
        yield batch, order


def sample_evenly(size: int, max_count: int) -> Integers:
    """Return at most `max_count` evenly spaced indices below `size`."""
    count = min(size, max_count)
    return np.arange(count) * size // max(count, 1)


def serialize_arrays(arrays: Iterable[Array]) -> memoryview:
    """Return `arrays` as consecutive .npy files."""
    buffer = io.BytesIO()
    for array in arrays:
        np.save(buffer, array, allow_pickle=False)
    return buffer.getbuffer()


def deserialize_arrays(data: bytes) -> list[Array]:
    """Return the arrays in `data`, which is a result of `serialize_arrays`."""
    buffer = io.BytesIO(data)
    arrays = []
    while buffer.tell() < len(data):
        arrays.append(np.lib.format.read_array(buffer, allow_pickle=False))
    return arrays
