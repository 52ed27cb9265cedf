"""The kernel matrix and the inverse Cholesky factor that a store keeps between fits.

Both matrices have one row for each window group, identified by its key. They are stored as lower
triangles, and a row does not depend on later rows, so adding documents only appends rows.
The row of a group that no longer exists stays until the next factorization, under `_DROPPED_KEY`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Integers
from ngramdb.store import cache
from ngramdb.store.connection import Database

_TRANSPOSE_BLOCK_SIZE = 256
_DROPPED_KEY = ""


class _Matrices(NamedTuple):
    """The cache in memory. The kernel has no dropped rows, and the factor may."""

    keys: list[str]
    kernel: Array  # (len(keys), len(keys))
    inverse_factor: Array
    factor_rows: Integers  # (len(keys),): each key's row in `inverse_factor`


class KernelCache:
    """The kernel of one snapshot's window groups, in memory or in the store.

    Stored rows are ignored unless `use_stored_rows` is true. `defer_write` queues a function that
    writes to the store.
    """

    def __init__(
        self, db: Database, use_stored_rows: bool, defer_write: Callable[[Callable[[], None]], None]
    ) -> None:
        self._db = db
        self._use_stored_rows = use_stored_rows
        self._defer_write = defer_write
        # Updated matrices stay in memory, because the store may not have been written yet.
        self._matrices: _Matrices | None = None
        self._stored_keys: list[str] = []

    def list_keys(self) -> list[str]:
        """Return the keys of the groups that the cached kernel covers, in row order.

        Call this before the other methods, in the same transaction: they use the keys that it read.
        """
        if self._matrices:
            return self._matrices.keys
        if self._use_stored_rows:
            self._stored_keys = cache.load_group_keys(self._db)
        return _list_live_keys(self._stored_keys)

    def load_kernel(self, keys: list[str], size: int) -> Array:
        """Return a new (size, size) matrix whose leading block is the kernel among `keys`.

        All `keys` must be in `list_keys()`. The caller fills in the remaining rows and columns.
        """
        if self._matrices:
            return _take_square(self._matrices.kernel, _find_rows(keys, self._matrices.keys), size)
        return self._load_stored_kernel(keys, size)

    def find_factor_rows(self, keys: list[str]) -> Integers:
        """Return the row of each of `keys`, which must be in `list_keys()`, in the factor."""
        if self._matrices:
            return self._matrices.factor_rows[_find_rows(keys, self._matrices.keys)]
        return _find_rows(keys, self._stored_keys)

    def load_inverse_factor(self, row_count: int, size: int) -> Array:
        """Return the factor's first `row_count` rows, padded with zeros to shape (size, size).

        Without padding, the result may be a view that must not be modified.
        """
        if not self._matrices:
            return cache.load_triangle(self._db, "inverse", row_count, size)
        factor = self._matrices.inverse_factor[:row_count, :row_count]
        factor = factor.astype(np.float32, copy=False)
        return factor if size == row_count else np.pad(factor, (0, size - row_count))

    def update(
        self,
        keys: list[str],
        kernel: Array,
        inverse_factor: Array,
        factor_rows: Integers,
        reused_count: int,
    ) -> None:
        """Cache the matrices of the full store, and queue a write of the rows that changed.

        `factor_rows` has the row of each of `keys` in `inverse_factor`, whose first `reused_count`
        rows are those that `load_inverse_factor` returned.
        """
        matrices = _Matrices(
            keys=keys, kernel=kernel, inverse_factor=inverse_factor, factor_rows=factor_rows
        )
        if not self._matrices and keys != _list_live_keys(self._stored_keys):
            self._defer_write(partial(self._save, matrices, reused_count))
        self._matrices = matrices

    def _save(self, matrices: _Matrices, reused_count: int) -> None:
        rows = matrices.factor_rows
        dropped_rows = np.delete(np.arange(reused_count), rows[rows < reused_count])
        cache.set_group_keys(self._db, dropped_rows.tolist(), _DROPPED_KEY)
        cache.save_kernel(self._db, reused_count, _iter_rows(matrices, reused_count))

    def _load_stored_kernel(self, keys: list[str], size: int) -> Array:
        rows = _find_rows(keys, self._stored_keys)
        row_count = int(rows.max(initial=-1)) + 1
        is_prefix = np.array_equal(rows, np.arange(row_count))
        kernel = cache.load_triangle(
            self._db, "overlaps", row_count, size if is_prefix else row_count
        )
        _fill_upper_triangle(kernel)
        return kernel if is_prefix else _take_square(kernel, rows, size)


def _list_live_keys(keys: list[str]) -> list[str]:
    return [key for key in keys if key != _DROPPED_KEY]


def _find_rows(keys: list[str], all_keys: list[str]) -> Integers:
    key_to_row = {key: row for row, key in enumerate(all_keys)}
    return np.array([key_to_row[key] for key in keys], np.int64)


def _take_square(matrix: Array, rows: Integers, size: int) -> Array:
    """Return a (size, size) matrix whose leading block is `matrix` at `rows`, in both axes."""
    square = np.zeros((size, size), matrix.dtype)
    for index, row in enumerate(rows.tolist()):
        matrix[row].take(rows, out=square[index, : len(rows)], mode="clip")
    return square


def _iter_rows(matrices: _Matrices, start_row: int) -> Iterator[tuple[str, Array, Array]]:
    """Yield the key and both lower triangles' entries for each factor row from `start_row` on."""
    factor_rows = matrices.factor_rows
    for index in np.flatnonzero(factor_rows >= start_row).tolist():
        row = factor_rows[index]
        overlaps = np.zeros(row + 1, np.float32)
        overlaps[factor_rows[: index + 1]] = matrices.kernel[index, : index + 1]
        yield matrices.keys[index], overlaps, matrices.inverse_factor[row, : row + 1]


def _fill_upper_triangle(matrix: Array) -> None:
    """Make a lower triangular `matrix` symmetric in place, in blocks that fit the CPU cache."""
    for start in range(0, len(matrix), _TRANSPOSE_BLOCK_SIZE):
        block = slice(start, start + _TRANSPOSE_BLOCK_SIZE)
        remainder = slice(block.stop, None)
        matrix[block, remainder] = matrix[remainder, block].T
        matrix[block, block] += np.tril(matrix[block, block], k=-1).T
