"""Style vectors: how each text deviates from the statistics of a collection.

Their cosine similarity is Cosine Delta, extended from words to five feature sets of the folded
text, with three changes. Counts become Pearson residuals before z-scoring, so that short and long
texts are comparable. Z-scores are compressed with arcsinh, which limits outliers such as a
character's name. The top principal components, mostly period and genre, are partially whitened.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from ngramdb.arrays import (
    Array,
    concatenate_ranges,
    mark_run_starts,
    rank_descending,
    sample_evenly,
)
from ngramdb.progress import split_into_batches, track_progress
from ngramdb.text.hashing import hash_ngrams
from ngramdb.text.token_sequences import Lexicon, TokenSequence


class FeatureSet(NamedTuple):
    max_features: int  # selected by document frequency
    weight: float


FEATURE_SETS = (
    FeatureSet(max_features=2000, weight=1),  # word and punctuation tokens
    FeatureSet(max_features=2000, weight=1),  # token bigrams
    FeatureSet(max_features=3000, weight=1),  # character 3- to 5-grams within a token
    FeatureSet(max_features=1000, weight=0.5),  # token trigrams, with infrequent words masked
    FeatureSet(max_features=60, weight=0.1),  # punctuation bigrams, skipping words
)
_UNMASKED_TOKEN_COUNT = 100

_MAX_WHITENED_COMPONENTS = 32
_WHITENING_EXPONENT = 0.5  # 1 would reduce each component to the variance of the next unwhitened
# In a small collection the top components separate the authors, so each requires several texts.
_MIN_TEXTS_PER_COMPONENT = 8
MIN_EIGENVALUE = 1e-3  # smaller eigenvalues of a Gram matrix count as zero

_BUCKET_BITS = 22  # a feature is a hash bucket; thousands among millions rarely collide
_ROW_BITS = 32 - _BUCKET_BITS
_LOW_32_BITS = 2**32 - 1
# A larger sample hardly changes the selected features.
_MAX_FIT_TEXTS = 2**_ROW_BITS
_MAX_FIT_TOKENS = 1_000_000

_TOKEN_BATCH_SIZE = 200_000
_MIN_TEXT_COST = 4000  # in tokens; this keeps a batch's matrices in the processor's cache
ROW_BATCH_SIZE = 500


class _Occurrences(NamedTuple):
    """The text index and the hash bucket of each feature occurrence in one feature set."""

    rows: Array
    buckets: Array
    weights: Array | None = None  # how many occurrences each entry represents, if not 1


class _FeatureCounter:
    """Counts the selected hash buckets of each feature set.

    The tokens in `unmasked_buckets` are the words that the masked trigrams retain.
    """

    def __init__(self, unmasked_buckets: Array, buckets_by_set: Sequence[Array]) -> None:
        self.unmasked_buckets = unmasked_buckets
        self.buckets_by_set = buckets_by_set
        # One table over all buckets, and a small one for each feature set, take less memory than a
        # table over all buckets for each. Column 0 counts all the features that are not selected.
        all_buckets = np.concatenate(buckets_by_set)
        self._bucket_to_id = np.zeros(2**_BUCKET_BITS, np.int16)
        self._bucket_to_id[all_buckets] = np.arange(1, len(all_buckets) + 1)
        self._id_to_column = np.zeros((len(buckets_by_set), len(all_buckets) + 1), np.int16)
        for id_to_column, buckets in zip(self._id_to_column, buckets_by_set, strict=True):
            id_to_column[self._bucket_to_id[buckets]] = np.arange(1, len(buckets) + 1)
        self._is_unmasked = _mark_buckets(unmasked_buckets)

    @classmethod
    def from_texts(cls, texts: Sequence[TokenSequence]) -> Self:
        """Select the unmasked tokens and the features of each feature set from `texts`."""
        # The first feature set is the tokens, which do not depend on the mask.
        tokens = next(_iter_occurrences(texts, np.zeros(0, bool)))
        unmasked_buckets = _select_buckets(tokens, _UNMASKED_TOKEN_COUNT)
        del tokens
        occurrences_by_set = _iter_occurrences(texts, _mark_buckets(unmasked_buckets))
        buckets_by_set = [
            _select_buckets(occurrences, feature_set.max_features)
            for feature_set, occurrences in zip(FEATURE_SETS, occurrences_by_set, strict=True)
        ]
        return cls(unmasked_buckets, buckets_by_set)

    def iter_counts(self, texts: Sequence[TokenSequence]) -> Iterator[list[Array]]:
        """Yield each batch's count matrices, of shape (batch_size, n_set_features + 1)."""
        batches = split_into_batches(
            texts, lambda text: max(len(text.token_ids), _MIN_TEXT_COST), _TOKEN_BATCH_SIZE
        )
        column_counts = [len(buckets) + 1 for buckets in self.buckets_by_set]
        for batch in track_progress(batches, "Counting", len(batches)):
            occurrences_by_set = _iter_occurrences(batch, self._is_unmasked)
            counts = []
            for (rows, buckets, weights), id_to_column, column_count in zip(
                occurrences_by_set, self._id_to_column, column_counts, strict=True
            ):
                columns = id_to_column.take(self._bucket_to_id.take(buckets))
                flat_counts = np.bincount(
                    rows * column_count + columns, weights, minlength=len(batch) * column_count
                )
                counts.append(flat_counts.reshape(len(batch), -1).astype(np.float32))
            yield counts


class _Statistics(NamedTuple):
    """One feature set's rates in the collection, and the moments of its residuals."""

    rates: Array  # (n_set_features + 1,)
    means: Array  # (n_set_features,)
    stds: Array  # (n_set_features,)

    @classmethod
    def from_counts(cls, counts: Array) -> Self:
        rates = counts.sum(axis=0) / max(counts.sum(), 1)
        residuals = _compute_residuals(counts, rates)
        stds = residuals.std(axis=0)
        return cls(
            rates=rates, means=residuals.mean(axis=0), stds=np.where(stds > 1e-6, stds, np.inf)
        )


class StyleTransform:
    """Maps texts to unit vectors with the parameters that a `StyleVectorizer` has fitted.

    The dot product of two vectors is their similarity. A text that has none of the selected
    features, or does not deviate from the collection, maps to the zero vector.
    """

    def __init__(
        self,
        counter: _FeatureCounter,
        statistics: Sequence[_Statistics],
        components: Array,
        shrinkage: Array,
    ) -> None:
        self._counter = counter
        self._statistics = statistics
        self._components = components
        self._shrinkage = shrinkage

    @staticmethod
    def from_arrays(arrays: Mapping[str, Array]) -> StyleTransform:
        """Return the transform whose `to_arrays` result is in `arrays`."""
        set_ids = range(len(FEATURE_SETS))
        buckets_by_set = [arrays[f"buckets_{set_id}"] for set_id in set_ids]
        return StyleTransform(
            counter=_FeatureCounter(arrays["unmasked_buckets"], buckets_by_set),
            statistics=[
                _Statistics(**{name: arrays[f"{name}_{set_id}"] for name in _Statistics._fields})
                for set_id in set_ids
            ],
            components=arrays["components"],
            shrinkage=arrays["shrinkage"],
        )

    def to_arrays(self) -> dict[str, Array]:
        """Return the fitted parameters by name."""
        arrays = {
            "unmasked_buckets": self._counter.unmasked_buckets,
            "components": self._components,
            "shrinkage": self._shrinkage,
        }
        for set_id, statistics in enumerate(self._statistics):
            arrays[f"buckets_{set_id}"] = self._counter.buckets_by_set[set_id]
            arrays |= {f"{name}_{set_id}": array for name, array in statistics._asdict().items()}
        return arrays

    def transform(self, texts: Sequence[TokenSequence]) -> Array:
        """Return the vectors of `texts`, of shape (n_texts, n_features)."""
        return self.transform_counts(self.iter_counts(texts), len(texts))

    def iter_counts(self, texts: Sequence[TokenSequence]) -> Iterator[list[Array]]:
        """Yield each batch's count matrices, of shape (batch_size, n_set_features + 1)."""
        return self._counter.iter_counts(texts)

    def split_by_feature_set(self, vector: Array) -> list[Array]:
        """Return the entries of `vector`, of shape (n_features,), for each of `FEATURE_SETS`."""
        set_sizes = [len(buckets) for buckets in self._counter.buckets_by_set]
        return np.split(vector, np.cumsum(set_sizes[:-1]))

    def transform_counts(self, batches: Iterable[Sequence[Array]], text_count: int) -> Array:
        """Return the vectors of the `text_count` texts whose `iter_counts` result is `batches`."""
        vectors = np.empty((text_count, self._components.shape[1]), np.float32)
        start = 0
        for counts in batches:
            end = start + len(counts[0])
            vectors[start:end] = shrink_components(
                _standardize_counts(counts, self._statistics), self._components, self._shrinkage
            )
            start = end
        return vectors


class StyleVectorizer(StyleTransform):
    """The transform that is fitted to the collection `texts`.

    `whiten` enables the partial whitening of the top principal components.
    """

    def __init__(self, texts: Sequence[TokenSequence], *, whiten: bool = True) -> None:
        self._texts = texts
        sample = [texts[index] for index in sample_evenly(len(texts), _MAX_FIT_TEXTS)]
        counter = _FeatureCounter.from_texts(
            [text.subsample(_MAX_FIT_TOKENS // len(sample)) for text in sample]
        )
        counts = [np.vstack(batches) for batches in zip(*counter.iter_counts(sample), strict=True)]
        statistics = list(map(_Statistics.from_counts, counts))
        standardized = _standardize_counts(counts, statistics)
        del counts
        components, shrinkage = _fit_whitening(
            standardized, _MAX_WHITENED_COMPONENTS if whiten else 0
        )
        super().__init__(counter, statistics, components, shrinkage)
        self._cached_vectors = (
            shrink_components(standardized, components, shrinkage)
            if len(sample) == len(texts)
            else None
        )

    def transform_collection(self) -> Array:
        """Return the vectors of the fitted collection, of shape (n_texts, n_features)."""
        return self.transform(self._texts) if self._cached_vectors is None else self._cached_vectors


def iter_similarities(queries: Array, targets: Array, rows: Array | None = None) -> Iterator[Array]:
    """Yield the similarities to all `targets` for each of `queries[rows]`, by default for all."""
    rows = np.arange(len(queries)) if rows is None else rows
    starts = range(0, len(rows), ROW_BATCH_SIZE)
    for start in track_progress(starts, "Comparing", len(starts)):
        yield from np.clip(queries[rows[start : start + ROW_BATCH_SIZE]] @ targets.T, -1, 1)


def scale_similarity(similarity: Array | np.floating, gain: float = 30) -> Array:
    """Return arcsinh(`gain` * `similarity`), since most similarities are a few hundredths."""
    scaled: Array = np.arcsinh(gain * similarity)
    return scaled


def normalize_rows(vectors: Array) -> Array:
    """Return `vectors` with each row scaled to unit L2 norm. Zero rows stay zero."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    normalized: Array = vectors / np.maximum(norms, 1e-9)[:, None]
    return normalized


def shrink_components(vectors: Array, components: Array, shrinkage: Array) -> Array:
    """Remove the fraction `shrinkage` of each of `components` from `vectors`, and renormalize.

    `components` has shape (n_components, n_features) and `shrinkage` shape (n_components,).
    """
    return normalize_rows(vectors - (vectors @ components.T * shrinkage) @ components)


def _iter_occurrences(
    texts: Sequence[TokenSequence], is_unmasked_bucket: Array
) -> Iterator[_Occurrences]:
    """Yield the feature occurrences in `texts`, in the order of `FEATURE_SETS`."""
    lexicon = texts[0].lexicon
    tokens = np.concatenate([text.token_ids for text in texts])
    lengths = [len(text.token_ids) for text in texts]
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), lengths)
    hashes = lexicon.hashes.take(tokens)
    yield _Occurrences(rows=rows, buckets=_to_buckets(hashes))
    yield _extract_ngrams(rows, hashes, 2)
    yield _extract_character_ngrams(rows, tokens, lexicon)

    is_punctuation = ~lexicon.is_word.take(tokens)
    is_unmasked = is_punctuation | is_unmasked_bucket.take(_to_buckets(hashes))
    yield _extract_ngrams(rows, np.where(is_unmasked, hashes, np.uint64(1)), 3)
    yield _extract_ngrams(rows[is_punctuation], hashes[is_punctuation], 2)


def _standardize_counts(counts: Sequence[Array], statistics: Sequence[_Statistics]) -> Array:
    """Return the unwhitened unit vectors for each feature set's `counts`."""
    blocks = []
    for feature_set, matrix, (rates, means, stds) in zip(
        FEATURE_SETS, counts, statistics, strict=True
    ):
        z_scores = _compute_residuals(matrix, rates)
        z_scores -= means
        z_scores /= stds
        block = normalize_rows(_compute_arcsinh(z_scores))
        block[~matrix[:, 1:].any(axis=1)] = 0
        block *= feature_set.weight**0.5
        blocks.append(block)
    return normalize_rows(np.hstack(blocks))


def _compute_arcsinh(values: Array) -> Array:
    """Return `np.arcsinh(values)` to about 1e-7, which numpy vectorizes only with AVX-512."""
    result: Array = np.square(values)
    result += 1
    np.sqrt(result, out=result)
    result += np.abs(values)
    np.log(result, out=result)
    np.copysign(result, values, out=result)
    return result


def _mark_buckets(buckets: Array) -> Array:
    """Return a mask over all hash buckets that is true at `buckets`."""
    mask = np.zeros(2**_BUCKET_BITS, bool)
    mask[buckets] = True
    return mask


def _to_buckets(hashes: Array) -> Array:
    buckets: Array = (hashes >> np.uint64(64 - _BUCKET_BITS)).view(np.int64)
    return buckets


def _extract_ngrams(rows: Array, hashes: Array, n: int) -> _Occurrences:
    """Return the `n`-grams of `hashes` that do not cross a text boundary in `rows`."""
    ngram_hashes = hash_ngrams(hashes, n)
    start_rows = rows[: len(ngram_hashes)]
    is_within_text = start_rows == rows[n - 1 :]
    return _Occurrences(
        rows=start_rows[is_within_text], buckets=_to_buckets(ngram_hashes[is_within_text])
    )


def _extract_character_ngrams(rows: Array, tokens: Array, lexicon: Lexicon) -> _Occurrences:
    """Return the character n-grams of each text's distinct `tokens`, weighted by their counts."""
    keys, token_counts = np.unique(rows.astype(np.int64) << 32 | tokens, return_counts=True)
    distinct_tokens = keys & _LOW_32_BITS
    ngram_counts = lexicon.ngram_counts.take(distinct_tokens)
    ngram_starts = lexicon.ngram_starts.take(distinct_tokens)
    buckets = _to_buckets(lexicon.ngram_hashes.take(concatenate_ranges(ngram_starts, ngram_counts)))
    return _Occurrences(
        rows=(keys >> 32).astype(np.int32).repeat(ngram_counts),
        buckets=buckets,
        weights=token_counts.astype(np.uint32).repeat(ngram_counts),
    )


def _select_buckets(occurrences: _Occurrences, limit: int) -> Array:
    """Return the top `limit` buckets by document frequency, with ties broken by total count."""
    rows, buckets, weights = occurrences
    # From its high bits to its low bits, a key has a bucket, a row and 32 bits of weight.
    keys = buckets.astype(np.uint64)
    keys <<= _ROW_BITS
    keys |= rows.view(np.uint32)
    keys <<= 32
    keys |= 1 if weights is None else weights
    keys.sort()
    sorted_weights = keys.astype(np.uint32)
    keys >>= 32
    is_new_row = mark_run_starts(keys)
    keys >>= _ROW_BITS
    starts = np.flatnonzero(mark_run_starts(keys))
    document_frequencies = np.add.reduceat(is_new_row, starts, dtype=np.uint32)
    total_counts = np.add.reduceat(sorted_weights, starts, dtype=np.uint32)
    scores = document_frequencies.astype(np.int64) << 32 | total_counts
    top_buckets: Array = keys[starts[rank_descending(scores)[:limit]]].astype(np.uint32)
    return top_buckets


def _compute_residuals(counts: Array, rates: Array) -> Array:
    """Return the row-normalized Pearson residuals of `counts` under `rates`, without column 0."""
    residuals = counts.sum(axis=1, keepdims=True) * -rates[1:]
    residuals += counts[:, 1:]
    residuals /= np.sqrt(rates[1:])
    return normalize_rows(residuals)


def _fit_whitening(vectors: Array, max_components: int) -> tuple[Array, Array]:
    """Return up to `max_components` principal components of `vectors`, and their shrinkage."""
    eigenvalues, eigenvectors = np.linalg.eigh(vectors @ vectors.T)
    rank = int(np.count_nonzero(eigenvalues > MIN_EIGENVALUE))
    component_count = min(max_components, rank // _MIN_TEXTS_PER_COMPONENT)
    top = slice(len(eigenvalues) - component_count, None)
    variance_ratios = eigenvalues[-component_count - 1] / eigenvalues[top]
    shrinkage = 1 - variance_ratios ** (_WHITENING_EXPONENT / 2)
    return normalize_rows(eigenvectors[:, top].T @ vectors), shrinkage
