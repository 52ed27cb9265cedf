"""scikit-learn's linear support vector machine, one versus the rest.

A text is the vector x of (1 + log count) · idf with unit L2 norm, where
idf = 1 + log((1 + n_samples) / (1 + document frequency)), as in TfidfTransformer.
The samples are windows of the training documents. An author with the weights w scores

    w · (x − m) / |w|,   where m is the mean of the authors' centroids.

The SVM's own intercepts and scales would assign most texts to the author with the most text.
"""

import warnings
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
lazy from sklearn.svm import LinearSVC  # A cached fit does not need it.

from ngramdb.arrays import Array, Floats, Integers, find_run_indptr
from ngramdb.errors import OptionError
from ngramdb.index.dataset import TrainingSet
from ngramdb.limits import MAX_SVM_AUTHORS
from ngramdb.models.feature_counts import TextCounts, TrainingFeatures
from ngramdb.models.linear import LinearFit, LinearModel
from ngramdb.models.recipe import Recipe
from ngramdb.progress import show_elapsed_time
from ngramdb.text.count_matrix import get_row
from ngramdb.text.sampling import compute_window_spans

SVC_PARAMETERS = {"C": 1.0, "class_weight": "balanced", "dual": True, "tol": 0.1, "random_state": 0}
MAX_SAMPLES_PER_AUTHOR = 200  # This bounds time and memory.
# A solver iteration costs nonzero entries times authors. A small problem converges within this
# budget. A large one stops early: on C50, 6 iterations change accuracy by at most 0.002.
_SOLVER_BUDGET = 500_000_000
_MIN_ITERATIONS = 6
_MAX_ITERATIONS = 1000  # scikit-learn's default


class _Window(NamedTuple):
    """A sample: the span `start:end` of the training document at index `row`."""

    row: int
    start: int
    end: int


class LinearSvm(LinearModel):
    """A linear SVM on TF-IDF vectors."""

    def __init__(self, training_set: TrainingSet, recipe: Recipe) -> None:
        author_count = len(training_set.authors)
        if author_count > MAX_SVM_AUTHORS:
            raise OptionError(
                f"svm takes at most {MAX_SVM_AUTHORS:,} candidates, got {author_count:,};"
                " name `candidates=` or use the default method"
            )
        with show_elapsed_time("Fitting"):
            super().__init__(training_set, recipe)

    def fit_weights(self, features: TrainingFeatures) -> LinearFit:
        authors = self.training_set.authors
        texts = self.training_set.get_texts()
        windows = _sample_windows(texts, self.training_set.labels)
        labels = self.training_set.labels[[window.row for window in windows]]
        count_matrix, lengths = _count_windows(features, texts, windows)
        doc_freqs = np.bincount(count_matrix.indices, minlength=len(features.vocabulary))
        idf = 1 + np.log((1 + len(labels)) / (1 + doc_freqs))
        vectors = _transform_rows(count_matrix, idf)
        del count_matrix  # This lowers peak memory: the solver makes its own copy of `vectors`.
        if len(authors) == 1:
            weights = np.zeros((1, len(idf)))
            intercepts = np.zeros(1)
        else:
            weights, intercepts = _fit_hyperplanes(vectors, labels)
        max_length = np.array([max(lengths.max(), 1)])
        return LinearFit(
            weights=weights,
            intercepts=intercepts,
            vectorizer_arrays={"idf": idf, "longest": max_length},
        )

    def vectorize(self, features: Array, counts: Array, length: int) -> tuple[Array, Array]:
        # A text that is longer than every sample is scaled down, so a count can be below 1.
        [max_length] = self.arrays["longest"]
        scaled_counts = counts * (max_length / max(length, max_length))
        return features, _compute_tfidf(scaled_counts, self.arrays["idf"][features])


def _fit_hyperplanes(vectors: csr_array, labels: Integers) -> tuple[Floats, Floats]:
    """Return unit weights of shape (n_authors, n_features), and intercepts of shape (n_authors,).

    `vectors` has shape (n_samples, n_features), and `labels` holds their author indices.
    """
    iteration_cost = max(vectors.nnz, 1) * (int(labels.max()) + 1)
    max_iterations = min(max(_SOLVER_BUDGET // iteration_cost, _MIN_ITERATIONS), _MAX_ITERATIONS)
    classifier = LinearSVC(**SVC_PARAMETERS, max_iter=max_iterations)
    # scikit-learn warns about valid input, such as many authors with one sample each.
    with warnings.catch_warnings(action="ignore"):
        weights = classifier.fit(vectors, labels).coef_
    if len(weights) == 1:  # Two authors share one hyperplane.
        weights = np.vstack([-weights, weights])
    weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-12)
    mean_centroid = vectors.T @ (1 / np.bincount(labels)[labels]) / len(weights)
    return weights, -weights @ mean_centroid


def _transform_rows(count_matrix: csr_array, idf: Floats) -> csr_array:
    """Return the TF-IDF vector of each row of `count_matrix`."""
    vectors = count_matrix.astype(float)
    for row in range(vectors.shape[0]):
        features, values = get_row(vectors, row)
        values[:] = _compute_tfidf(values, idf[features])
    return vectors


def _compute_tfidf(counts: Floats, idf: Floats) -> Floats:
    values = np.where(counts < 1, counts, 1 + np.log(counts)) * idf
    return values / np.linalg.norm(values)


def _sample_windows(texts: list[str], labels: Integers) -> list[_Window]:
    """Return evenly spaced windows of each author's `texts`, whose `labels` are ascending.

    A whole novel would be unlike any short text.
    """
    samples: list[_Window] = []
    for first_row, end_row in pairwise(find_run_indptr(labels).tolist()):
        windows = [
            _Window(row=row, start=start, end=end)
            for row in range(first_row, end_row)
            for start, end in compute_window_spans(len(texts[row]))
        ]
        sample_count = min(len(windows), MAX_SAMPLES_PER_AUTHOR)
        indices = np.linspace(0, len(windows) - 1, sample_count).round().astype(int)
        samples += (windows[index] for index in indices)
    return samples


def _count_windows(
    features: TrainingFeatures, texts: list[str], windows: list[_Window]
) -> TextCounts:
    """Return the counts of `windows`. One that is a whole document is not encoded again."""
    is_partial = np.array([end - start < len(texts[row]) for row, start, end in windows])
    blocks = []
    if not is_partial.all():
        rows = np.array([window.row for window in windows])
        blocks.append(features.count_by_document(rows[~is_partial]))
    if is_partial.any():
        vocabulary = features.vocabulary
        sequence = vocabulary.tokenizer.encode(
            [texts[row][start:end] for row, start, end in compress(windows, is_partial)]
        )
        blocks.append(TextCounts(matrix=vocabulary.transform(sequence), lengths=sequence.lengths))
    if len(blocks) == 1:
        return blocks[0]
    order = np.argsort(np.argsort(is_partial, kind="stable"))
    return TextCounts(
        matrix=vstack([block.matrix for block in blocks], format="csr")[order],
        lengths=np.concatenate([block.lengths for block in blocks])[order],
    )
