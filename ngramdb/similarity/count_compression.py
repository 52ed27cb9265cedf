"""Lossless compression of count matrices, which take a twentieth of the space of their vectors."""

from collections.abc import Sequence
from compression import zstd
from itertools import batched

import numpy as np

from ngramdb.arrays import Array, deserialize_arrays, serialize_arrays


def compress_counts(matrices: Sequence[Array]) -> Array:
    """Return `matrices`, whose values are non-negative integers, as one array of bytes."""
    # Column 0 counts all other features. The rest usually fit in a narrower type.
    parts = (
        part.astype(np.min_scalar_type(int(part.max(initial=0))))
        for matrix in matrices
        for part in np.hsplit(matrix, [1])
    )
    return np.frombuffer(zstd.compress(serialize_arrays(parts)), np.uint8)


def decompress_counts(compressed: Array) -> list[Array]:
    """Return the matrices that `compress_counts` took, as float32."""
    parts = deserialize_arrays(zstd.decompress(compressed.tobytes()))
    return [np.hstack(pair, dtype=np.float32) for pair in batched(parts, 2, strict=True)]
