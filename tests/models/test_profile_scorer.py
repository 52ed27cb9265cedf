"""The profile scorer against a naive reference."""

from collections import Counter
from itertools import pairwise
from math import log, sqrt

import numpy as np
import pytest
from helpers import make_documents, make_store, make_writers

from ngramdb import Document
from ngramdb.mlp import load_network
from ngramdb.text.token_sequences import split_folded_tokens

WRITERS = make_writers(5)
DOCUMENTS = [
    *make_documents(WRITERS, each=3, length=60),
    Document(WRITERS["A"](200) + " In 1850, or 1851!", "A", "long.txt"),
]
TEXTS = [f"{write(30)} In 1850!" for write in [*WRITERS.values()] * 2]


def count_ngrams(text):
    tokens = split_folded_tokens(text)
    return Counter([*zip(tokens), *pairwise(tokens)])


def count_tokens(counts):
    return sum(count for ngram, count in counts.items() if len(ngram) == 1)


def predict(name, features):
    return load_network(name).predict({key: np.array([value]) for key, value in features.items()})[
        0
    ]


def compute_naive_score(text, author):
    documents = {
        name: [count_ngrams(item.text) for item in DOCUMENTS if item.author == name]
        for name in WRITERS
    }
    profiles = {name: sum(counts, Counter()) for name, counts in documents.items()}
    sizes = {name: count_tokens(profile) for name, profile in profiles.items()}
    store_size = sum(sizes.values())
    size_features = {
        "log_author_size": log(sizes[author]),
        "log_author_size_ratio": log(sizes[author]) - np.log(list(sizes.values())).mean(),
    }
    text_counts = count_ngrams(text)
    length = count_tokens(text_counts)
    score = 0
    for ngram, text_count in text_counts.items():
        if not (total := sum(profile[ngram] for profile in profiles.values())):
            continue
        document_counts = {name: sum(ngram in item for item in documents[name]) for name in WRITERS}
        document_frequency = sum(document_counts.values())
        author_frequency = sum(ngram in profile for profile in profiles.values())
        log_rate = log(total / store_size)
        ngram_features = {
            "is_bigram": len(ngram) - 1,
            "log_token_length": log(np.mean([len(token) for token in ngram])),
            "number_share": np.mean([token[0].isdigit() for token in ngram]),
            "punctuation_share": np.mean([not token[0].isalnum() for token in ngram]),
            "log_rate": log_rate,
            "log_document_share": log(document_frequency / len(DOCUMENTS)),
            "log_author_share": log(author_frequency / len(WRITERS)),
            "inverse_document_frequency": 1 / document_frequency,
            "inverse_author_frequency": 1 / author_frequency,
            "log_count_per_document": log(total / document_frequency),
            "log_documents_per_author": log(document_frequency / author_frequency),
        }
        text_features = {
            "log_count": log(text_count),
            "log_expected_count": log_rate + log(length),
            "log_length": log(length),
        }
        chance_features = {
            "is_bigram": len(ngram) - 1,
            "log_expected_count": log(sizes[author]) + round(log_rate),
        }
        author_values = predict("profile_chance", chance_features | size_features)
        if count := profiles[author][ngram]:
            other_rate = (total - count + 0.5) / (store_size - sizes[author])
            author_features = {
                "log_count": log(count),
                "log_document_count": log(document_counts[author]),
                "log_own_document_share": log(document_counts[author] / len(documents[author])),
                "log_expected_count": log(other_rate * sizes[author]),
            }
            features = ngram_features | author_features | size_features
            author_values += predict("profile_author", features)
        score += predict("profile_text", ngram_features | text_features) @ author_values
    return score / sqrt(length)


@pytest.fixture(scope="module")
def scorer():
    with make_store(DOCUMENTS).fitted() as fitted:
        yield fitted.model.profile_scorer


@pytest.mark.parametrize("text_count", [1, len(TEXTS)])
def test_scores_equal_the_naive_formula(scorer, text_count):
    scores = scorer.score_segments(TEXTS[:text_count], np.arange(text_count))
    expected = [compute_naive_score(TEXTS[text_count - 1], author) for author in WRITERS]
    assert scores[-1] == pytest.approx(expected, abs=1e-4)


def test_scores_do_not_depend_on_the_batch_size(scorer, monkeypatch):
    window_to_segment = np.arange(len(TEXTS)) // 4
    expected = scorer.score_segments(TEXTS, window_to_segment)
    monkeypatch.setattr("ngramdb.models.profile_scorer._MAX_BATCH_CHARACTERS", 500)
    assert scorer.score_segments(TEXTS, window_to_segment) == pytest.approx(expected)


def test_contributions_sum_to_the_naive_margin_and_cover_tokens(scorer):
    text = TEXTS[0]
    starts, ends, values = scorer.explain(text, np.ones(1), 0, 1)
    margin = compute_naive_score(text, "A") - compute_naive_score(text, "B")
    assert values.sum() == pytest.approx(margin, abs=1e-4)
    assert {"1850", "In 1850", "1850!"} <= {
        text[start:end] for start, end in zip(starts, ends, strict=True)
    }


def test_a_text_without_common_ngrams_scores_zero(scorer):
    assert not scorer.score_segments(["夜很长"], np.arange(1)).any()
