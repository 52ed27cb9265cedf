from collections import Counter
from itertools import pairwise

import pytest
from helpers import SAMPLES

from ngramdb.text.token_ngrams import count_token_ngrams
from ngramdb.text.token_sequences import split_folded_tokens


@pytest.mark.parametrize("texts", [[], [""], ["One"], [*SAMPLES.values(), " ", "It was, it was."]])
def test_counts_match_a_naive_count(texts):
    result = count_token_ngrams(texts)
    ngrams = result.decode_ngrams()
    assert len(set(ngrams)) == len(ngrams)
    actual = [{} for _ in texts]
    entries = zip(result.text_indices, result.ngram_indices, result.counts, strict=True)
    for text_index, ngram_index, count in entries:
        actual[text_index][ngrams[ngram_index]] = count
    sequences = list(map(split_folded_tokens, texts))
    assert actual == [Counter([*tokens, *map(" ".join, pairwise(tokens))]) for tokens in sequences]
    assert result.token_counts.tolist() == list(map(len, sequences))
