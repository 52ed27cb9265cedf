"""The reference population of pair verification: other authors' excerpts of the pair's length."""

from collections.abc import Sequence
from itertools import chain, compress, islice

import numpy as np

from ngramdb.arrays import Array, sample_evenly
from ngramdb.index.duplicates import remove_shared_passages
from ngramdb.mlp import Features
from ngramdb.similarity.dispersion import compute_rate_statistics
from ngramdb.similarity.vectorizer import (
    MIN_EIGENVALUE,
    StyleVectorizer,
    normalize_rows,
    scale_similarity,
    shrink_components,
)
from ngramdb.text.token_sequences import TokenSequence

MIN_WORDS = 20
# A larger population adds little accuracy.
MAX_AUTHORS = 100
MAX_CHARACTERS = 4_000_000

_MAX_EXCERPTS = 400
_MAX_DISPERSION_EXCERPTS = 50
_MIN_EXCERPT_TOKENS = 100
_MAX_EXCERPT_TOKENS = 3000
_MAX_TEXT_TOKENS = 25_000  # the network was not trained on longer texts

_FREQUENT_WORD_COUNT = 40
_LANGUAGE_SAMPLE_WORDS = 1000
# In the corpora, coverage is about 0.8 within a language, and 0.2 to 0.45 between related ones.
_MIN_COVERAGE = 0.45
_MIN_MEDIAN_COVERAGE = 0.55

_REGULARIZATION = 0.2  # relative to the median variance; it bounds the shrinkage of a component


def deduplicate_population(texts_by_author: list[list[str]]) -> list[list[str]]:
    """Return each author's texts without copies, and with shared passages masked."""
    deduplicated = iter(remove_shared_passages(list(chain(*texts_by_author))))
    return [
        [text for text, source in islice(deduplicated, len(texts)) if source is None]
        for texts in texts_by_author
    ]


def sample_excerpts(
    texts_by_author: list[list[TokenSequence]], pair: Sequence[TokenSequence]
) -> list[list[TokenSequence]]:
    """Return each author's excerpts, of about the geometric mean length of `pair`.

    Authors with fewer than `MIN_WORDS` words are omitted.
    """
    mean_length = np.sqrt(len(pair[0].token_ids) * len(pair[1].token_ids))
    excerpt_length = int(np.clip(mean_length, _MIN_EXCERPT_TOKENS, _MAX_EXCERPT_TOKENS))
    excerpts_by_author = []
    for texts in texts_by_author:
        token_arrays = [text.token_ids for text in texts]
        concatenated = TokenSequence(
            np.concatenate([pair[0].token_ids[:0], *token_arrays]), pair[0].lexicon
        )
        if concatenated.word_count >= MIN_WORDS:
            excerpts = concatenated.split_evenly(
                max(len(concatenated.token_ids) // excerpt_length, 1)
            )
            indices = sample_evenly(len(excerpts), _MAX_EXCERPTS // len(texts_by_author))
            excerpts_by_author.append([excerpts[index] for index in indices])
    return excerpts_by_author


def filter_by_language(
    excerpts_by_author: list[list[TokenSequence]], pair: Sequence[TokenSequence]
) -> list[list[TokenSequence]]:
    """Return the authors whose frequent words occur in both texts of `pair` about as expected."""
    coverages = np.array(
        [
            min(_compute_word_coverage(excerpts, text) for text in pair)
            for excerpts in excerpts_by_author
        ]
    )
    is_selected = coverages >= _MIN_COVERAGE
    # Of many authors in a related language, a few exceed the threshold narrowly by sampling error.
    if not is_selected.any() or np.median(coverages[is_selected]) < _MIN_MEDIAN_COVERAGE:
        return []
    return list(compress(excerpts_by_author, is_selected))


def _compute_word_coverage(excerpts: list[TokenSequence], text: TokenSequence) -> float:
    """Return how many frequent words of `excerpts` occur in `text`, over the expected number."""
    words = np.concatenate([excerpt.token_ids[excerpt.is_word] for excerpt in excerpts])
    vocabulary, counts = np.unique(words, return_counts=True)
    top_indices = np.argsort(-counts, kind="stable")[:_FREQUENT_WORD_COUNT]
    sample = text.take(text.is_word).subsample(_LANGUAGE_SAMPLE_WORDS).token_ids
    # Each count is reduced by 1 for the bias of selecting the most frequent words.
    expected = -np.expm1(-(counts[top_indices] - 1) / len(words) * len(sample)).sum()
    return float(np.isin(vocabulary[top_indices], sample).sum() / max(expected, 1))


class Population:
    """A vector space fitted to `excerpts_by_author`, with within-author variation downweighted."""

    def __init__(self, excerpts_by_author: list[list[TokenSequence]]) -> None:
        self._excerpts = [excerpt for excerpts in excerpts_by_author for excerpt in excerpts]
        # With author labels, within-class normalization works better than unsupervised whitening.
        self._vectorizer = StyleVectorizer(self._excerpts, whiten=False)
        self._mean_vector = self._vectorizer.transform_collection().mean(axis=0)
        vectors = normalize_rows(self._vectorizer.transform_collection() - self._mean_vector)
        self._excerpt_vectors = vectors

        counts = np.array(list(map(len, excerpts_by_author)))
        authors = np.repeat(np.arange(len(counts)), counts)
        self._centroids = np.add.reduceat(vectors, counts.cumsum() - counts) / counts[:, None]
        self._components, self._shrinkage = _fit_within_class_normalization(
            (vectors - self._centroids[authors]).astype(np.float32)
        )
        self._between_author_std = (vectors @ vectors.T)[authors[:, None] != authors].std()

    def compute_features(self, pair: Sequence[TokenSequence]) -> Features:
        """Return the scalar features that predict whether the texts of `pair` share an author."""
        pair = [text.subsample(_MAX_TEXT_TOKENS) for text in pair]
        log_lengths = np.log([len(text.token_ids) for text in pair])
        log_excerpt_lengths = np.log([len(excerpt.token_ids) for excerpt in self._excerpts])
        return {
            **self._compute_similarity_features(pair),
            **self._compute_dispersion_features(pair),
            "min_log_length": log_lengths.min(),
            "max_log_length": log_lengths.max(),
            "mean_log_excerpt_length": log_excerpt_lengths.mean(),
            "log_author_count": np.log(len(self._centroids)),
            "log_excerpt_count": np.log(len(self._excerpts)),
        }

    def _compute_similarity_features(self, pair: Sequence[TokenSequence]) -> Features:
        raw_vectors = normalize_rows(self._vectorizer.transform(pair) - self._mean_vector)
        vectors = shrink_components(raw_vectors, self._components, self._shrinkage)
        similarity = vectors[0] @ vectors[1]
        excerpt_similarities = raw_vectors @ self._excerpt_vectors.T  # (2, n_excerpts)
        author_similarities = vectors @ normalize_rows(self._centroids).T  # (2, n_authors)
        nearest_author_similarity = author_similarities.max(axis=1).mean()
        return {
            "similarity": scale_similarity(similarity),
            "raw_similarity": scale_similarity(raw_vectors[0] @ raw_vectors[1]),
            "margin_over_nearest_author": scale_similarity(similarity - nearest_author_similarity),
            "second_order_similarity": np.prod(normalize_rows(author_similarities), axis=0).sum(),
            "log_between_author_std": np.log(self._between_author_std + 0.001),
            "log_pair_to_population_std": np.log(excerpt_similarities.std(axis=1).mean() + 0.001),
        }

    def _compute_dispersion_features(self, pair: Sequence[TokenSequence]) -> Features:
        step = len(self._excerpts) // _MAX_DISPERSION_EXCERPTS + 1
        rates, within_text_dispersion = compute_rate_statistics([*pair, *self._excerpts[::step]])
        first_rates = rates.select([0]).merge()
        second_rates = rates.select([1]).merge()
        population_rates = rates.select(slice(2, None)).merge()
        to_population = rates.select([0, 1]).compute_dispersion_between(population_rates)
        return {
            "between_dispersion": first_rates.compute_dispersion_between(second_rates),
            "min_dispersion_to_population": to_population.min(),
            "max_dispersion_to_population": to_population.max(),
            "within_population_dispersion": population_rates.compute_dispersion_within(),
            "within_text_dispersion": within_text_dispersion,
        }


def _fit_within_class_normalization(residuals: Array) -> tuple[Array, Array]:
    """Return the principal components of the within-author `residuals`, and their shrinkage.

    This is within-class covariance normalization (Hatch and others 2006).
    """
    eigenvalues, eigenvectors = np.linalg.eigh(residuals @ residuals.T)
    is_nonzero = eigenvalues > MIN_EIGENVALUE
    variances = eigenvalues[is_nonzero]
    median_variance = np.median(variances) if len(variances) else 1
    shrinkage = 1 - (1 + variances / (_REGULARIZATION * median_variance)) ** -0.5
    return normalize_rows(eigenvectors[:, is_nonzero].T @ residuals), shrinkage
