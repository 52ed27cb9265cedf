"""Cosine Delta (Smith and Aldridge 2011): 1 − cos(z(text), z(author)).

z gives the z-scores of relative frequencies, with the means and standard deviations of the
training documents. An author's frequencies are those of all their documents together.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from ngramdb.arrays import Array, Floats, Integers
from ngramdb.models.feature_counts import TrainingFeatures
from ngramdb.models.linear import LinearFit, LinearModel
from ngramdb.text.count_matrix import compute_relative_frequencies, sum_rows_by_group

# A standard deviation below this fraction of the mean is the rounding error of a constant feature.
_MIN_RELATIVE_STD = 1e-6


class Standardizer(NamedTuple):
    """The mean and standard deviation of each feature, of shape (n_features,)."""

    means: Floats
    stds: Floats  # It is infinite for a constant feature, whose z-score is then 0.

    @classmethod
    def from_frequencies(cls, frequencies: csr_array) -> Self:
        """Fit to `frequencies`, of shape (n_texts, n_features)."""
        text_count = frequencies.shape[0]
        means = frequencies.sum(axis=0) / text_count
        variances = (frequencies * frequencies).sum(axis=0) / text_count - means**2
        stds = np.sqrt(variances.clip(min=0))
        return cls(means=means, stds=np.where(stds > _MIN_RELATIVE_STD * means, stds, np.inf))

    def transform(self, frequencies: Floats) -> Floats:
        """Return the z-scores of `frequencies`, of shape (..., n_features), with unit L2 norm."""
        z_scores = frequencies - self.means
        z_scores /= self.stds
        norms = np.sqrt(np.einsum("...i,...i", z_scores, z_scores))
        z_scores /= np.maximum(norms, 1e-9)[..., None]
        return z_scores


class CosineDelta(LinearModel):
    """Scores with the negated distance, which is the cosine with an intercept of −1."""

    def fit_weights(self, features: TrainingFeatures) -> LinearFit:
        counts, lengths = features.count_by_document()
        standardizer, author_frequencies = compute_author_frequencies(
            counts, lengths, self.training_set.labels
        )
        return LinearFit(
            weights=standardizer.transform(author_frequencies),
            intercepts=-np.ones(len(author_frequencies)),
            vectorizer_arrays=standardizer._asdict(),
        )

    def vectorize(self, features: Array, counts: Array, length: int) -> tuple[slice, Array]:
        frequencies = np.zeros(self.feature_count)
        frequencies[features] = counts / length
        standardizer = Standardizer(means=self.arrays["means"], stds=self.arrays["stds"])
        return slice(None), standardizer.transform(frequencies)

    def to_reported_scores(self, values: Floats) -> Floats:
        return np.abs(values)


def compute_author_frequencies(
    counts: csr_array, lengths: Integers, labels: Integers
) -> tuple[Standardizer, Floats]:
    """Return the documents' standardizer, and frequencies of shape (n_authors, n_features).

    `counts` has shape (n_documents, n_features). `lengths` and `labels` have shape (n_documents,).
    """
    author_lengths = np.bincount(labels, weights=lengths)
    author_frequencies = compute_relative_frequencies(
        sum_rows_by_group(counts, labels, len(author_lengths)), author_lengths
    )
    standardizer = Standardizer.from_frequencies(compute_relative_frequencies(counts, lengths))
    return standardizer, author_frequencies.toarray(order="F")
