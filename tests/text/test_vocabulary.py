import pytest
from helpers import SAMPLES

from ngramdb.text.symbols import Tokenizer
from ngramdb.text.tokenization import split_words
from ngramdb.text.trie import count_distinct_ngrams
from ngramdb.text.vocabulary import Vocabulary, select_most_frequent


@pytest.mark.parametrize("text", SAMPLES.values(), ids=SAMPLES)
@pytest.mark.parametrize(
    "tokenizer", [Tokenizer("byte"), Tokenizer("char"), Tokenizer("word", by_sentence=True)]
)
def test_located_spans_contain_their_features(text, tokenizer):
    sequence = tokenizer.encode([text])
    ngrams = select_most_frequent(sequence, count_distinct_ngrams(sequence, (1, 3)))
    vocabulary = Vocabulary(tokenizer, ngrams)
    occurrences = vocabulary.locate_features(text)
    assert len(occurrences.features) == vocabulary.transform(sequence).sum()
    for feature, start, end in zip(*occurrences, strict=True):
        ngram = vocabulary.ngrams[feature]
        substring = text[start:end]
        if tokenizer.unit == "byte":
            assert ngram in substring.encode()
        elif tokenizer.unit == "char":
            assert ngram == substring.encode()
        else:
            assert ngram == " ".join(split_words(substring)).encode()
