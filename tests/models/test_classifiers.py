"""Delta, Naive Bayes and the SVM against scikit-learn."""

import numpy as np
import pytest
from helpers import get_scores, make_documents, make_store, make_writers
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics.pairwise import cosine_distances
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import LinearSVC

from ngramdb import Recipe
from ngramdb.models import linear, svm
from ngramdb.text.tokenization import split_words

KNOWN = make_documents(make_writers(3))[2:]  # The authors have unequal amounts of text.
TEXTS = [document.text for document in KNOWN]
LABELS = np.array([document.author for document in KNOWN])
QUESTIONED = [make_writers(5)[name](200) for name in "DE"]


def compute_scores(recipe, authors="ABC"):
    results = make_store(KNOWN).attribute_all(QUESTIONED, recipe, candidates=list(authors))
    return np.array([[get_scores(result)[author] for author in authors] for result in results])


def count_top_features(limit, training_texts=TEXTS, **options):
    """Return the training and test counts of the `limit` most frequent features."""
    vectorizer = CountVectorizer(lowercase=False, **options)
    counts = vectorizer.fit_transform(training_texts).toarray()
    columns = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:limit])
    return counts[:, columns], vectorizer.transform(QUESTIONED).toarray()[:, columns]


def test_delta_matches_scikit_learn():
    x_train, x_test = count_top_features(150, analyzer=split_words)
    lengths = np.array([[len(split_words(text))] for text in TEXTS])
    scaler = StandardScaler().fit(x_train / lengths)
    profiles = [
        x_train[name == LABELS].sum(axis=0) / lengths[name == LABELS].sum() for name in "ABC"
    ]
    expected = cosine_distances(scaler.transform(x_test / 200), scaler.transform(profiles))
    assert compute_scores(Recipe("delta", profile_size=150)) == pytest.approx(expected, abs=1e-9)


def test_bayes_matches_scikit_learn():
    x_train, x_test = count_top_features(900, analyzer="char", ngram_range=(3, 4))
    sample_weights = [900 / x_train[name == LABELS].sum() for name in LABELS]
    model = MultinomialNB(alpha=linear.BAYES_SMOOTHING, fit_prior=False)
    model.fit(x_train, LABELS, sample_weights)
    expected = model.predict_joint_log_proba(x_test) - model.class_log_prior_
    actual = compute_scores(Recipe("bayes", n=[3, 4], profile_size=900))
    assert actual == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("authors", ["AB", "ABC"])
def test_svm_matches_scikit_learn(authors):
    labels = LABELS[np.isin(LABELS, list(authors))]
    train_counts, test_counts = count_top_features(
        900, TEXTS[: len(labels)], analyzer="char", ngram_range=(3, 4)
    )
    tfidf = TfidfTransformer(sublinear_tf=True).fit(train_counts)
    x_train = tfidf.transform(train_counts).toarray()
    x_test = tfidf.transform(test_counts).toarray()
    weights = normalize(LinearSVC(**svm.SVC_PARAMETERS).fit(x_train, labels).coef_)
    mean_centroid = np.mean([x_train[labels == name].mean(axis=0) for name in authors], axis=0)
    expected = (x_test - mean_centroid) @ weights.T
    actual = compute_scores(Recipe("svm", n=[3, 4], profile_size=900), authors)
    assert actual[:, -len(weights) :] == pytest.approx(expected, abs=1e-9)
    assert len(authors) > 2 or actual[:, 0] == pytest.approx(-actual[:, 1])


def test_svm_scores_a_long_text_by_its_relative_frequencies():
    store = make_store(KNOWN)
    text = QUESTIONED[0] + " "
    expected = store.attribute(text * 100, "svm").candidates[0].score
    assert store.attribute(text * 10, "svm").candidates[0].score == pytest.approx(
        expected, abs=1e-3
    )


def test_svm_samples_span_all_of_an_authors_texts(monkeypatch):
    monkeypatch.setattr(svm, "MAX_SAMPLES_PER_AUTHOR", 3)
    windows = svm._sample_windows(["a" * 20_000] * 3 + ["b"], np.array([0, 0, 0, 1]))
    assert [window.row for window in windows] == [0, 1, 2, 3]
