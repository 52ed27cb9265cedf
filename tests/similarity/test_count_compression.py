import numpy as np

from ngramdb.similarity.count_compression import compress_counts, decompress_counts


def test_compression_is_lossless():
    rows_by_matrix = [[[3000, 0, 255], [0, 1, 2]], [[1, 256], [0, 70_000]], [[0], [5]]]
    compressed = compress_counts([np.array(rows, np.float32) for rows in rows_by_matrix])
    matrices = decompress_counts(compressed)
    assert [matrix.tolist() for matrix in matrices] == rows_by_matrix
    assert all(matrix.dtype == np.float32 for matrix in matrices)
