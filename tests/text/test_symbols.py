import pytest

from ngramdb.text.symbols import SENTENCE_END, Tokenizer


@pytest.mark.parametrize(
    ("text", "sentence_count"),
    [
        ("It fell 3.5 points; then rose! Did it? Yes", 3),
        ("τίς εἶ; ἐγώ εἰμι", 2),
        ("夜很长。雨一直下", 2),
        ("रात लंबी थी। बारिश हुई", 2),
    ],
)
def test_sentence_end_splits_sentences(text, sentence_count):
    assert len(SENTENCE_END.split(text)) == sentence_count


def test_separator_follows_each_sentence_and_text():
    sequence = Tokenizer("word", by_sentence=True).encode(["b a. c!", "", "a"])
    assert sequence.alphabet == [b"", b"a", b"b", b"c"]
    assert sequence.symbols.tolist() == [2, 1, 0, 3, 0, 0, 0, 1, 0]
    assert sequence.indptr.tolist() == [0, 6, 7, 9]
