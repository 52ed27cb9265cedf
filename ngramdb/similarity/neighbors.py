"""Nearest-neighbor search among the known documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array
from ngramdb.errors import InputError, OptionError
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.duplicates import remove_shared_passages
from ngramdb.index.text_reuse import TextReuseDetector
from ngramdb.progress import track_progress
from ngramdb.similarity.count_compression import compress_counts, decompress_counts
from ngramdb.similarity.vectorizer import StyleTransform, StyleVectorizer, iter_similarities
from ngramdb.text.token_sequences import encode_texts

# No word of the key may be a method's name, or the cache check would fit that method.
_FIT_KEY = "style_counts"


class Label(NamedTuple):
    """The name of a text in results, with its author if the text is known."""

    text: str
    author: str | None = None

    def __str__(self) -> str:
        if self.author is None:
            return self.text
        return f"{self.author}: {self.text.removeprefix(f'{self.author}/')}"


@dataclass(frozen=True)
class Neighbour:
    """A document near a text. `similarity` is from -1 to 1, and is relative to the store.

    If `copy` is true, one copies the other, and their similarity is no evidence of style.
    `text_author` is the author of a text that is itself known.
    """

    text: str
    document: str
    author: str | None
    similarity: float
    copy: bool
    text_author: str | None


@dataclass(frozen=True, eq=False)
class Similarities:
    """A matrix of `texts` by `documents`. It can be large, so its rows are computed on demand."""

    texts: Sequence[Label]
    documents: Sequence[Label]
    _query_vectors: Array | None  # None if the texts are the documents
    _source_rows: Sequence[int]  # the collection's vector row that each text copies, or -1
    _collection: VectorizedCollection

    def rows(self) -> Iterator[Array]:
        """Yield each text's similarities to the documents, of shape (n_documents,)."""
        vectors = self._collection.vectors
        vector_rows = self._collection.vector_rows
        if self._query_vectors is None:
            rows = iter_similarities(vectors, vectors, vector_rows)
        else:
            rows = iter_similarities(self._query_vectors, vectors)
        return (row.take(vector_rows) for row in rows)

    def nearest(self, limit: int) -> list[Neighbour]:
        """Return `limit` documents for each text: those that it copies, then the most similar."""
        if limit < 1:
            raise OptionError(f"`limit=` must be at least 1, got {limit}")
        excludes_self = self._query_vectors is None
        candidate_count = len(self.documents) - 1 if excludes_self else len(self.documents)
        neighbors: list[Neighbour] = []
        for text_index, similarities in enumerate(self.rows()):
            is_copy = self._collection.vector_rows == self._source_rows[text_index]
            distances = -similarities - 2 * is_copy  # 2 is the range of similarity
            if excludes_self:
                distances[text_index] = np.inf
            neighbors.extend(
                Neighbour(
                    text=self.texts[text_index].text,
                    document=self.documents[index].text,
                    author=self.documents[index].author,
                    similarity=round(float(similarities[index]), 4),
                    copy=bool(is_copy[index]),
                    text_author=self.texts[text_index].author,
                )
                for index in _find_smallest(distances, min(limit, candidate_count))
            )
        return neighbors


class VectorizedCollection:
    """The style vectors of the documents of `training_set`, from their cached feature counts.

    Copies share the vector of their source, so that no text is weighted twice. `vector_rows`, of
    shape (n_documents,), is each document's row in `vectors`.
    """

    def __init__(self, training_set: TrainingSet, labels: Sequence[Label]) -> None:
        self._training_set = training_set
        self._labels = labels
        arrays = training_set.load_or_fit(_FIT_KEY, partial(_fit_arrays, training_set))
        self._style_transform = StyleTransform.from_arrays(arrays)
        self.vector_rows = arrays["vector_rows"]
        batches = [arrays[f"counts_{index}"] for index in range(int(arrays["batch_count"]))]
        self.vectors = self._style_transform.transform_counts(
            map(decompress_counts, track_progress(batches, "Loading", len(batches))),
            text_count=int(self.vector_rows.max()) + 1,
        )

    def compare_documents(self) -> Similarities:
        """Return the similarities of the documents to each other."""
        return Similarities(
            texts=self._labels,
            documents=self._labels,
            _query_vectors=None,
            _source_rows=self.vector_rows.tolist(),
            _collection=self,
        )

    def compare_texts(self, texts: Sequence[str], labels: Sequence[Label]) -> Similarities:
        """Return the similarities of `texts` to the documents, without their shared passages."""
        detector = TextReuseDetector.from_training_set(self._training_set, texts)
        copies = detector.find_copies()
        sequences = encode_texts(
            text if copy else detector.mask_shared_passages(index)
            for index, (text, copy) in enumerate(zip(texts, copies, strict=True))
        )
        return Similarities(
            texts=labels,
            documents=self._labels,
            _query_vectors=self._style_transform.transform(sequences),
            _source_rows=[int(self.vector_rows[copy.source]) if copy else -1 for copy in copies],
            _collection=self,
        )


def _fit_arrays(training_set: TrainingSet) -> dict[str, Array]:
    """Return the fitted transform, the compressed counts and each document's vector row."""
    deduplicated = remove_shared_passages(training_set.get_texts())
    sources = [
        index if text.source is None else text.source for index, text in enumerate(deduplicated)
    ]
    distinct_indices, vector_rows = np.unique(sources, return_inverse=True)
    if len(distinct_indices) < 2:
        raise InputError(
            "similarity is relative, so it requires two known texts that differ,"
            f" got {len(distinct_indices)}"
        )
    sequences = encode_texts(deduplicated[index].text for index in distinct_indices)
    vectorizer = StyleVectorizer(sequences)
    batches = list(map(compress_counts, vectorizer.iter_counts(sequences)))
    return {
        **vectorizer.to_arrays(),
        **{f"counts_{index}": batch for index, batch in enumerate(batches)},
        "batch_count": np.array(len(batches)),
        "vector_rows": vector_rows,
    }


def _find_smallest(values: Array, count: int) -> Array:
    """Return the indices of the `count` smallest `values`, sorted by value and then by index."""
    indices = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return indices[np.argsort(values[indices], kind="stable")[:count]]
