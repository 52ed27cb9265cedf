import random

import pytest

from ngramdb.text.tokenization import (
    TokenEncoder,
    classify_code_points,
    find_word_spans,
    split_tokens,
    split_words,
    to_code_points,
    tokenize,
)


def generate_random_texts():
    rng = random.Random(2)
    for _ in range(300):
        yield "".join(rng.choices("ab1 ,\u0301\u200c夜น้😀\n", k=rng.randrange(12)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It's 3 o'clock, x_1!", ["It", "s", "3", "o", "clock", "x_1"]),
        ("हिन्दी भाषा है।", ["हिन्दी", "भाषा", "है"]),
        ("كَتَبَ الولدُ، می\u200cروم", ["كَتَبَ", "الولدُ", "می\u200cروم"]),
        ("夜很long的12。", ["夜", "很", "long", "的", "12"]),
        ("ἐν ἀρχῇ· ᾖ", ["ἐν", "ἀρχῇ", "ᾖ"]),
        ("น้ำดี", ["น้", "ำ", "ดี"]),
        ("\u0301a 🌧️ b", ["a", "b"]),
        ("", []),
    ],
)
def test_split_words(text, expected):
    assert split_words(text) == expected


def test_split_words_matches_word_spans():
    for text in generate_random_texts():
        assert split_words(text) == [text[start:end] for start, end in find_word_spans(text)]


def test_split_tokens_with_punctuation_matches_token_spans():
    for text in generate_random_texts():
        code_points = to_code_points(text)
        starts, ends, _ = tokenize(classify_code_points(code_points))
        expected = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        assert split_tokens(code_points, include_punctuation=True) == expected


def test_token_encoder_assigns_ids_in_order_of_first_occurrence():
    encoder = TokenEncoder()
    assert encoder.encode(["b", "a", "b"]).tolist() == [0, 1, 0]
    assert encoder.encode(["c", "a"]).tolist() == [2, 1]
    assert encoder.vocabulary == ["b", "a", "c"]
