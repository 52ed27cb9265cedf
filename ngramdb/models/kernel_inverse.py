"""The inverse of a positive definite matrix, from which rows can be dropped without refactoring.

Let L be the inverse of the lower Cholesky factor of A, so that A⁻¹ = LᵀL. For any subset S of the
rows, the inverse of A[S, S] is (Lᵀ (I − QQᵀ) L)[S, S], where Q is an orthonormal basis of the
columns of L outside S. That costs O(n²) for each dropped row, where a factorization costs O(n³).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg import cholesky, lapack

from ngramdb.arrays import Array, Floats, Integers

# Up to this many rows, numpy factors in double precision in less time than scipy takes to import.
_MAX_FLOAT64_ROWS = 500
_BLOCK_SIZE = 512  # Products with L go by blocks of rows or columns, and skip most of its zeros.


class KernelInverse(NamedTuple):
    """The inverse of the submatrix at `rows` of a factored matrix."""

    factor: Array  # (n_factored, n_factored): L
    rows: Integers  # (n_rows,): S, ascending
    dropped_basis: Array  # (n_factored, n_factored - n_rows): Q

    @classmethod
    def from_matrix(cls, matrix: Array) -> KernelInverse:
        """Factor `matrix`, which may be overwritten."""
        return cls.from_factor(_invert_cholesky(matrix), np.arange(len(matrix)))

    @classmethod
    def from_factor(cls, factor: Array, rows: Integers) -> KernelInverse:
        """Return the inverse of the submatrix at `rows` of the matrix that `factor` belongs to."""
        columns = factor[:, np.delete(np.arange(len(factor)), rows)]
        float64_columns = columns.astype(float)
        whitening = _invert_cholesky(float64_columns.T @ float64_columns).astype(factor.dtype)
        return cls(factor=factor, rows=rows, dropped_basis=columns @ whitening.T)

    def solve(self, targets: Array) -> Floats:
        """Return the solution for the right-hand sides `targets`, of shape (n_rows, n)."""
        return self._multiply_transposed(self._whiten(targets))[self.rows].astype(float)

    def compute_diagonal(self) -> Floats:
        """Return the diagonal of the inverse, of shape (n_rows,)."""
        dropped = self._multiply_transposed(self.dropped_basis)
        diagonal = np.einsum("ij,ij->j", self.factor, self.factor)
        diagonal -= np.einsum("ij,ij->i", dropped, dropped)
        return np.asarray(diagonal[self.rows], float)

    def append_rows(self, cross_block: Array, diagonal_block: Array, out: Array) -> KernelInverse:
        """Return the inverse of the submatrix with new last rows, whose factor is `out`.

        The new rows are `cross_block`, of shape (n_new, n_rows), and then `diagonal_block`, of
        shape (n_new, n_new). `out` must be `factor`, padded with n_new rows and columns of zeros.
        """
        start = len(self.factor)
        whitened = self._whiten(cross_block.T)
        trailing_block = _invert_cholesky(diagonal_block - whitened.T @ whitened)
        solved = self._multiply_transposed(whitened)[self.rows]
        out[start:, self.rows] = -trailing_block @ solved.T
        out[start:, start:] = trailing_block
        return KernelInverse(
            factor=out,
            rows=np.append(self.rows, np.arange(start, len(out))),
            dropped_basis=np.pad(self.dropped_basis, [(0, len(out) - start), (0, 0)]),
        )

    def _whiten(self, targets: Array) -> Array:
        """Return (I − QQᵀ) L[:, S] `targets`, of shape (n_factored, n)."""
        padded = np.zeros((len(self.factor), targets.shape[1]), self.factor.dtype)
        padded[self.rows] = targets
        product = np.empty_like(padded)
        for block in self._iter_blocks():
            np.matmul(self.factor[block, : block.stop], padded[: block.stop], out=product[block])
        product -= self.dropped_basis @ (self.dropped_basis.T @ product)
        return product

    def _multiply_transposed(self, matrix: Array) -> Array:
        """Return Lᵀ `matrix`, of shape (n_factored, n)."""
        product = np.empty(matrix.shape, self.factor.dtype)
        for block in self._iter_blocks():
            tail = slice(block.start, None)
            np.matmul(self.factor[tail, block].T, matrix[tail], out=product[block])
        return product

    def _iter_blocks(self) -> Iterator[slice]:
        for start in range(0, len(self.factor), _BLOCK_SIZE):
            yield slice(start, start + _BLOCK_SIZE)


def choose_dtype(row_count: int) -> type[np.floating]:
    """Return the float type for a system of `row_count` rows.

    Single precision is twice as fast, and keeps scores accurate to about four decimals.
    """
    return np.float32 if row_count > _MAX_FLOAT64_ROWS else np.float64


def _invert_cholesky(matrix: Array) -> Array:
    """Return the inverse of the lower Cholesky factor of `matrix`, which may be overwritten."""
    if len(matrix) <= _MAX_FLOAT64_ROWS:
        return np.tril(np.linalg.inv(np.linalg.cholesky(matrix)))
    # The transpose is in Fortran order, so LAPACK works in place.
    upper = cholesky(matrix.T, overwrite_a=True, check_finite=False)
    invert_triangle = lapack.get_lapack_funcs("trtri", (upper,))
    return np.asarray(invert_triangle(upper, overwrite_c=True)[0].T)
