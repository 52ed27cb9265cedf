import random
from collections import Counter

import numpy as np
import pytest
from helpers import SAMPLES, make_writers

from ngramdb.similarity import vectorizer
from ngramdb.similarity.vectorizer import FeatureSet, StyleTransform, StyleVectorizer
from ngramdb.text.token_sequences import encode_texts, find_token_spans


def compute_similarity_matrix(texts):
    vectors = StyleVectorizer(encode_texts(texts)).transform_collection()
    return vectors @ vectors.T


def test_token_feature_set_matches_the_reference_formula(monkeypatch):
    token_set = FeatureSet(max_features=2000, weight=1)
    disabled_set = FeatureSet(max_features=1, weight=0)
    monkeypatch.setattr(vectorizer, "FEATURE_SETS", [token_set, *[disabled_set] * 4])
    rng = random.Random(0)
    texts = [rng.choices("abcdefgh", range(1, 9), k=rng.randint(30, 300)) for _ in range(6)]
    counts = np.array([[Counter(text)[word] for word in "abcdefgh"] for text in texts])
    expected_counts = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    residuals = (counts - expected_counts) / np.sqrt(expected_counts)
    residuals /= np.linalg.norm(residuals, axis=1, keepdims=True)
    z_scores = np.arcsinh((residuals - residuals.mean(axis=0)) / residuals.std(axis=0))
    z_scores /= np.linalg.norm(z_scores, axis=1, keepdims=True)
    expected = z_scores @ z_scores.T
    assert compute_similarity_matrix(map(" ".join, texts)) == pytest.approx(expected, abs=1e-4)


def test_similarity_is_invariant_to_text_order():
    texts = [write() for write in make_writers().values() for _ in range(5)]
    expected = compute_similarity_matrix(texts)
    assert compute_similarity_matrix(texts[::-1])[::-1, ::-1] == pytest.approx(expected, abs=1e-4)


def test_similarity_is_invariant_to_orthography(transform_orthography):
    texts = [f'"{write()}" {write(50)}' for write in make_writers().values() for _ in range(2)]
    expected = compute_similarity_matrix(texts)
    texts[::3] = map(transform_orthography, texts[::3])
    assert compute_similarity_matrix(texts) == pytest.approx(expected, abs=1e-5)


def test_short_text_is_nearer_to_its_author_than_to_other_short_texts():
    texts = [write(length) for write in make_writers(6).values() for length in (400, 4000)]
    nearest_indices = (compute_similarity_matrix(texts) - 2 * np.eye(12)).argmax(axis=1)
    assert nearest_indices[::2].tolist() == list(range(1, 12, 2))


def test_vectors_are_independent_of_the_lexicon():
    texts = [write() for write in make_writers().values()]
    fitted = StyleVectorizer(encode_texts(texts))
    expected = fitted.transform_collection()[2:]
    assert fitted.transform(encode_texts(texts[2:])) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "text", [*SAMPLES.values(), "", " ", "a", "\u0301", "ﬁn\0…", "a\x1cb \u0301c"]
)
def test_any_text_has_token_offsets_and_finite_similarities(text):
    [sequence] = encode_texts([text])
    assert len(find_token_spans(text)[0]) == len(sequence.token_ids)
    assert np.isfinite(compute_similarity_matrix([text, text + " x", "y"])).all()


def test_transform_is_restored_from_its_arrays():
    sequences = encode_texts(write() for write in make_writers().values() for _ in range(5))
    fitted = StyleVectorizer(sequences)
    restored = StyleTransform.from_arrays(fitted.to_arrays())
    assert np.array_equal(restored.transform(sequences), fitted.transform(sequences))
