import pytest

from ngramdb.text.tokenization import decode_code_points, to_code_points
from ngramdb.text.word_shapes import replace_words_with_shapes


@pytest.mark.parametrize(
    ("text", "expected_symbols", "expected_offsets"),
    [
        ("I saw NATO's 12th", "X a W'x 0", [0, 1, 2, 5, 6, 10, 11, 12, 13]),
        ("McKay, iOS", "A, a", [0, 5, 6, 7]),
        ("夜Ａ。", "字字。", [0, 1, 2]),
        ("", "", []),
    ],
)
def test_each_word_becomes_one_shape_symbol(text, expected_symbols, expected_offsets):
    symbols, source_offsets = replace_words_with_shapes(to_code_points(text))
    assert decode_code_points(symbols) == expected_symbols
    assert source_offsets.tolist() == expected_offsets
