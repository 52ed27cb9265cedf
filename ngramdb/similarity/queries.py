"""Entry points for the API: they validate documents and read the texts of a training set."""

from collections.abc import Callable, Sequence

from ngramdb.arrays import sample_evenly
from ngramdb.document import Document, Texts, check_text, make_input_error, to_documents
from ngramdb.errors import NgramdbError
from ngramdb.similarity.change_points import Part, segment_text
from ngramdb.similarity.clustering import Clustering, cluster_texts
from ngramdb.similarity.neighbors import Label, Similarities, VectorizedCollection
from ngramdb.similarity.pair_verification import Pair, verify_texts
from ngramdb.similarity.population import MAX_AUTHORS, MAX_CHARACTERS
from ngramdb.text.sampling import take_middle
lazy from ngramdb.attribution.fitted import Fitted
lazy from ngramdb.index.dataset import TrainingSet

_MIN_DOCUMENTS_PER_AUTHOR = 4  # in a population, if the author has as many


def build_collection(training_set: TrainingSet) -> VectorizedCollection:
    return VectorizedCollection(training_set, _make_known_labels(training_set))


def compute_similarities(
    training_set: TrainingSet,
    collection: VectorizedCollection,
    texts: Texts | None,
    on_error: Callable[[NgramdbError], None],
) -> Similarities:
    """Compare `texts` with `collection`, or `collection` with itself if `texts` is None.

    An invalid text is skipped, and its error is passed to `on_error`.
    """
    if texts is None:
        return collection.compare_documents()
    documents = to_documents(texts)
    valid_texts = []
    valid_labels = []
    for document, label in zip(documents, _make_labels(documents), strict=True):
        try:
            _check_has_words(document)
            valid_texts.append(training_set.normalize(document.text))
        except NgramdbError as error:
            on_error(error)
        else:
            valid_labels.append(label)
    return collection.compare_texts(valid_texts, valid_labels)


def cluster_documents(
    texts: Texts, author_count: int | None, training_set: TrainingSet | None = None
) -> Clustering:
    """Cluster `texts`, followed by the documents of `training_set` if it is given."""
    documents = to_documents(texts)
    for document in documents:
        check_text(document)
    labels = _make_labels(documents)
    if training_set is None:
        return cluster_texts([document.text for document in documents], labels, author_count)
    normalized_texts = [training_set.normalize(document.text) for document in documents]
    return cluster_texts(
        [*normalized_texts, *training_set.get_texts()],
        labels + _make_known_labels(training_set),
        author_count,
    )


def verify_pair(training_set: TrainingSet, documents: Sequence[Document]) -> Pair:
    """Test whether the two `documents` share an author, with `training_set` as the population."""
    for document in documents:
        check_text(document)
    texts = [training_set.normalize(document.text) for document in documents]
    names = [document.source or document.name for document in documents]
    return verify_texts(texts, names, _sample_population(training_set))


def segment_document(text: str | Document, fitted: Fitted | None = None) -> list[Part]:
    """Split `text` where its author changes, using the known texts of `fitted` if it is given."""
    [document] = to_documents([text])
    _check_has_words(document)
    return segment_text(document.text, fitted)


def _check_has_words(document: Document) -> None:
    check_text(document)
    if not any(map(str.isalnum, document.text)):
        raise make_input_error(document, "the text has no words")


def _make_labels(documents: Sequence[Document]) -> list[Label]:
    return [
        Label(text=document.source or document.name or f"text {number}")
        for number, document in enumerate(documents, 1)
    ]


def _make_known_labels(training_set: TrainingSet) -> list[Label]:
    return [
        Label(text=document.name, author=document.author) for document in training_set.documents
    ]


def _sample_population(training_set: TrainingSet) -> list[list[str]]:
    """Return texts by author for an even sample of the authors of `training_set`."""
    author_indices = sample_evenly(len(training_set.authors), MAX_AUTHORS).tolist()
    character_budget = MAX_CHARACTERS // len(author_indices)
    return [_sample_author_texts(training_set, index, character_budget) for index in author_indices]


def _sample_author_texts(
    training_set: TrainingSet, author_index: int, character_budget: int
) -> list[str]:
    """Return an even sample of an author's texts, truncated to `character_budget` in total."""
    documents = training_set.by_author[training_set.authors[author_index]]
    character_count = max(training_set.character_counts[author_index], 1)
    limit = max(len(documents) * character_budget // character_count, _MIN_DOCUMENTS_PER_AUTHOR)
    sample = [documents[index] for index in sample_evenly(len(documents), limit)]
    # Shorter documents come first, so that their unused budget goes to the longer ones.
    sample.sort(key=lambda document: document.characters)
    texts = []
    remaining_budget = character_budget
    for index, document in enumerate(sample):
        max_length = remaining_budget // (len(sample) - index)
        texts.append(take_middle(training_set.get_text(document), max_length))
        remaining_budget -= len(texts[-1])
    return texts
