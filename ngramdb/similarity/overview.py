"""Data for plots: a vectorized sample of a store's documents, and 2D projections of vectors."""

import numpy as np
lazy from scipy.linalg import eigh
lazy from sklearn.manifold import TSNE
lazy from threadpoolctl import threadpool_limits

from ngramdb.arrays import Array, Floats, sample_evenly
from ngramdb.document import DocumentRecord
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.duplicates import remove_shared_passages
from ngramdb.similarity.vectorizer import StyleVectorizer
from ngramdb.text.sampling import take_middle
from ngramdb.text.token_sequences import encode_texts

EXCERPT_LENGTH = 100_000  # characters from the middle of a long document
_MAX_AUTHORS = 56
_MAX_DOCUMENTS = 1200

MAX_POINTS = 1200
_MAX_PCA_GROUPS = 8  # two principal components cannot separate more than a few groups
_PERPLEXITY = 20
# On C50 these halve the time of t-SNE, against 500 and 0.5, and preserve as many neighbors.
_TSNE_ITERATIONS = 350
_BARNES_HUT_ANGLE = 0.8
_INITIAL_STD = 1e-4  # of the first coordinate, as in scikit-learn's own PCA initialization


class StoreOverview:
    """A bounded, even sample of the documents of the largest authors, with their style vectors."""

    def __init__(self, training_set: TrainingSet) -> None:
        ranking = np.argsort(-training_set.character_counts, kind="stable")
        self.authors = [training_set.authors[index] for index in np.sort(ranking[:_MAX_AUTHORS])]
        self.documents = _sample_documents(
            [training_set.by_author[author] for author in self.authors]
        )
        excerpts = [
            take_middle(training_set.get_text(document), EXCERPT_LENGTH)
            for document in self.documents
        ]
        sequences = encode_texts(excerpt.text for excerpt in remove_shared_passages(excerpts))
        self.vectors = StyleVectorizer(sequences).transform_collection()

    @property
    def is_plottable(self) -> bool:
        return len(self.documents) > 2 and bool(self.vectors.any())


def _sample_documents(documents_by_author: list[list[DocumentRecord]]) -> list[DocumentRecord]:
    """Sample evenly, with the largest limit per author that keeps to `_MAX_DOCUMENTS` in total."""
    limit_per_author = max(
        limit
        for limit in range(1, _MAX_DOCUMENTS + 1)
        if sum(min(len(documents), limit) for documents in documents_by_author) <= _MAX_DOCUMENTS
    )
    return [
        documents[index]
        for documents in documents_by_author
        for index in sample_evenly(len(documents), limit_per_author)
    ]


def project_to_2d(vectors: Array, group_count: int) -> tuple[Floats, str]:
    """Return points of shape (n_vectors, 2) for two or more `vectors`, and the method's caption.

    The method is t-SNE if there are many vectors and `group_count` is large, and otherwise PCA.
    """
    centered = vectors - vectors.mean(axis=0)
    gram_matrix = (centered @ centered.T).astype(float)
    last_index = len(vectors) - 1
    eigenvalues, eigenvectors = eigh(gram_matrix, subset_by_index=(last_index - 1, last_index))
    pca_scores = (eigenvectors * np.sqrt(eigenvalues.clip(0)))[:, ::-1]
    if group_count > _MAX_PCA_GROUPS and len(vectors) > 3 * _PERPLEXITY:
        return _run_tsne(gram_matrix, pca_scores), "t-SNE"
    variance_ratio = eigenvalues.sum() / max(gram_matrix.trace(), 1e-12)
    return pca_scores, f"two principal components, with {variance_ratio:.0%} of the variance"


def _run_tsne(gram_matrix: Floats, pca_scores: Floats) -> Floats:
    """Return the embedding of the vectors with `gram_matrix`, starting from `pca_scores`."""
    squared_norms = gram_matrix.diagonal()
    distances = np.sqrt((squared_norms[:, None] + squared_norms - 2 * gram_matrix).clip(0))
    tsne = TSNE(
        perplexity=_PERPLEXITY,
        max_iter=_TSNE_ITERATIONS,
        angle=_BARNES_HUT_ANGLE,
        metric="precomputed",
        init=pca_scores * _INITIAL_STD / max(pca_scores[:, 0].std(), 1e-12),
    )
    with threadpool_limits(1):  # on a busy machine, its threads spend minutes waiting
        return np.asarray(tsne.fit_transform(distances), float)
