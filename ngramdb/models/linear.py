"""Linear models, whose score is an intercept plus a weighted sum: the base, and Naive Bayes."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats
from ngramdb.errors import OptionError
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.query_batch import QueryBatch
from ngramdb.limits import MAX_WEIGHTS
from ngramdb.models.base import Contributions, Model, Scores, SegmentScores
from ngramdb.models.feature_counts import TrainingFeatures, count_queries
from ngramdb.models.feature_extraction import extract_features, pack_vocabulary, unpack_vocabulary
from ngramdb.models.recipe import Recipe
from ngramdb.text.count_matrix import get_row
from ngramdb.text.ngrams import decode_ngram
from ngramdb.text.vocabulary import FeatureOccurrences

BAYES_SMOOTHING = 0.5  # This is α, as a fraction of the mean count of a feature.


class LinearFit(NamedTuple):
    """The fitted parameters of a linear model."""

    weights: Floats  # (n_authors, n_features)
    intercepts: Floats  # (n_authors,)
    vectorizer_arrays: dict[str, Array]  # `vectorize` reads these from `LinearModel.arrays`.


class LinearModel(Model):
    """The base of Cosine Delta, Naive Bayes and the SVM. The store caches its `arrays`."""

    def __init__(self, training_set: TrainingSet, recipe: Recipe) -> None:
        super().__init__(training_set)
        check_weight_count(len(training_set.authors), recipe.estimated_feature_count)
        self.arrays = training_set.load_or_fit(repr(recipe), lambda: self._fit_arrays(recipe))
        self.weights = self.arrays["weights"]  # (n_features, n_authors)
        self.intercepts = self.arrays["intercepts"]
        self.vocabulary = unpack_vocabulary(recipe, self.arrays)
        self.feature_count = len(self.vocabulary)

    @abstractmethod
    def fit_weights(self, features: TrainingFeatures) -> LinearFit:
        """Fit to the `features` of the training documents."""

    @abstractmethod
    def vectorize(self, features: Array, counts: Array, length: int) -> tuple[Array | slice, Array]:
        """Return the indices and values of a text's feature vector.

        The text has `length` symbols, and the `counts` of the vocabulary indices `features`.
        """

    def score(self, query_batch: QueryBatch) -> Scores:
        count_matrix, lengths = count_queries(self.training_set, self.vocabulary, query_batch.texts)
        scores = np.full((len(lengths), len(self.intercepts)), np.nan)
        for row, length in enumerate(lengths.tolist()):
            features, counts = get_row(count_matrix, row)
            if len(features):
                indices, values = self.vectorize(features, counts, length)
                scores[row] = self.intercepts + values @ self.weights[indices]
        return Scores(scores)

    def explain(
        self, text: str, segment_scores: SegmentScores, author: int, runner_up: int
    ) -> Contributions:
        occurrences = self.vocabulary.locate_features(text)
        features, counts = np.unique(occurrences.features, return_counts=True)
        [length] = self.vocabulary.tokenizer.encode([text]).lengths
        indices, values = self.vectorize(features, counts, length)
        weight_differences = self.weights[indices, author] - self.weights[indices, runner_up]
        margins = np.zeros(len(self.vocabulary))
        margins[indices] = values * weight_differences
        baseline = float(self.intercepts[author] - self.intercepts[runner_up])
        return build_contributions(baseline, margins, self.vocabulary.ngrams, occurrences)

    def _fit_arrays(self, recipe: Recipe) -> dict[str, Array]:
        features = extract_features(self.training_set, recipe, recipe.resolved_profile_size)
        check_weight_count(len(self.training_set.authors), len(features.vocabulary))
        fit = self.fit_weights(features)
        return {
            # Scoring a text reads the rows of a few features, so the rows are contiguous.
            "weights": np.ascontiguousarray(fit.weights.T),
            "intercepts": fit.intercepts,
            **pack_vocabulary(features.vocabulary),
            **fit.vectorizer_arrays,
        }


class NaiveBayes(LinearModel):
    """Multinomial Naive Bayes with equal priors. A text's score is its log-likelihood,

        Σ count(x) log θ(x),   θ(x) = (c(x) + α) / (Σ c + α · n_features),

    as in scikit-learn's MultinomialNB. c is the author's counts, scaled so that all authors have
    the same total. Otherwise α would have more effect on an author with little text.
    """

    def fit_weights(self, features: TrainingFeatures) -> LinearFit:
        # The matrix can be large, so it is updated in place, in the memory order of the cache.
        weights = features.count_by_author().astype(float).toarray(order="F")
        weights *= len(features.vocabulary) / np.maximum(weights.sum(axis=1, keepdims=True), 1)
        weights += BAYES_SMOOTHING
        weights /= weights.sum(axis=1, keepdims=True)
        np.log(weights, out=weights)
        return LinearFit(weights=weights, intercepts=np.zeros(len(weights)), vectorizer_arrays={})

    def vectorize(self, features: Array, counts: Array, length: int) -> tuple[Array, Array]:
        return features, counts.astype(float)


def check_weight_count(author_count: int, feature_count: int) -> None:
    """Raise if a matrix of `author_count` by `feature_count` weights does not fit in memory."""
    if author_count * feature_count > MAX_WEIGHTS:
        raise OptionError(
            f"{author_count:,} candidates times {feature_count:,} features is over this method's"
            f" limit of {MAX_WEIGHTS:,}; lower `profile_size=`, name `candidates=` or use the"
            " default method"
        )


def build_contributions(
    baseline: float, margins: Floats, ngrams: Array, occurrences: FeatureOccurrences
) -> Contributions:
    """Divide each feature's part of a margin evenly among its `occurrences` in the text.

    `margins` and `ngrams` have shape (n_features,).
    """
    occurrence_counts = np.bincount(occurrences.features, minlength=len(margins))
    absent = np.flatnonzero((occurrence_counts == 0) & (margins != 0))
    nonzero = np.flatnonzero(margins[occurrences.features])
    features = occurrences.features[nonzero]
    return Contributions(
        baseline=baseline,
        starts=occurrences.starts[nonzero],
        ends=occurrences.ends[nonzero],
        values=margins[features] / occurrence_counts[features],
        absent_features=dict(
            zip(map(decode_ngram, ngrams[absent]), margins[absent].tolist(), strict=True)
        ),
    )
