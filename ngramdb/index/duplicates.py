"""Copies within one collection, as `text_reuse` defines them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Integers
from ngramdb.document import DocumentRecord
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.query_batch import iter_query_batches
from ngramdb.index.reference_collection import ShingledTexts, StoredCollection
from ngramdb.index.text_reuse import MIN_COPY_SHARE, Copy, TextReuseDetector

# Only a document with this share of its shingles elsewhere is read and tested. Shared passages
# cannot be half of a text with fewer, as the shortest passage has six shingles in ten words.
_MIN_REPEATED_SHARE = 0.25


class DeduplicatedText(NamedTuple):
    """A text with its shared passages masked. A copy is left whole, and has a `source` index."""

    text: str
    source: int | None


def remove_shared_passages(
    texts: Sequence[str], preferred: Collection[int] = ()
) -> list[DeduplicatedText]:
    """Find the copies among `texts`, and mask the passages that the others share.

    Of texts that copy each other, one stays as the source: one at a `preferred` index if there is
    any, and otherwise the shortest.
    """
    shingled = ShingledTexts.from_texts(texts)
    sources = np.arange(len(texts))
    while True:
        detector = TextReuseDetector.from_collection(shingled)
        copies = {index: copy for index, copy in enumerate(detector.find_copies()) if copy}
        if not copies:
            break
        links = _link_copies(copies, texts, preferred)
        sources[list(links)] = list(links.values())
        shingled = shingled.exclude_texts(sources != np.arange(len(texts)))
    del shingled  # to free its offsets before the masked texts are allocated
    while (sources[sources] != sources).any():  # a copy of a copy names the text that stays
        sources = sources[sources]
    return [
        DeduplicatedText(text=texts[index], source=source)
        if source != index
        else DeduplicatedText(text=detector.mask_shared_passages(index), source=None)
        for index, source in enumerate(sources.tolist())
    ]


def _link_copies(
    copies: dict[int, Copy], texts: Sequence[str], preferred: Collection[int]
) -> dict[int, int]:
    """Return the source of some of `copies`, such that no source is itself among those.

    The others may have been copies only of a text that is removed here, so they are tested again.
    """
    removable = [index for index in copies if index not in preferred] or list(copies)
    links: dict[int, int] = {}
    sources: set[int] = set()
    for index in sorted(removable, key=lambda index: (len(texts[index]), index), reverse=True):
        copy = copies[index]
        ranked_sources = [
            (other not in preferred, other != copy.source, other not in sources, other)
            for other in copy.duplicates.tolist()
            if other not in links
        ]
        if ranked_sources and index not in sources:
            links[index] = min(ranked_sources)[-1]
            sources.add(links[index])
    return links


def find_duplicate_pairs(training_set: TrainingSet) -> list[tuple[DocumentRecord, DocumentRecord]]:
    """Return each pair of documents of which one copies the other, once, in the store's order."""
    collection = StoredCollection(training_set)
    _, posted_documents = collection.find_repeated_shingles()
    indices = _select_repetitive(collection, posted_documents, _MIN_REPEATED_SHARE)
    pairs = {
        (min(index, other), max(index, other))
        for index, copy in _find_stored_copies(training_set, collection, indices).items()
        for other in copy.duplicates.tolist()
    }
    documents = training_set.documents
    first_by_digest: dict[str, int] = {}  # equal texts may be too short to have a shingle
    for index, document in enumerate(documents):
        if (first := first_by_digest.setdefault(document.digest, index)) != index:
            pairs.add((first, index))
    return [(documents[first], documents[second]) for first, second in sorted(pairs)]


def find_possible_copies(
    training_set: TrainingSet, folds: Sequence[Sequence[DocumentRecord]]
) -> set[int]:
    """Return the ids of the documents in `folds` that may copy a document outside their fold."""
    collection = StoredCollection(training_set)
    shingles, posted_documents = collection.find_repeated_shingles()
    fold_by_id = {document.id: index for index, fold in enumerate(folds) for document in fold}
    fold_indices = np.array(
        [fold_by_id.get(document.id, -1) for document in training_set.documents]
    )
    posted_folds = fold_indices[posted_documents]
    any_folds = np.zeros(int(shingles.max(initial=0)) + 1, np.int64)
    any_folds[shingles] = posted_folds
    spans_folds = np.zeros(len(any_folds), bool)
    spans_folds[shingles[posted_folds != any_folds[shingles]]] = True
    sharers = posted_documents[spans_folds[shingles] & (posted_folds >= 0)]
    indices = _select_repetitive(collection, sharers, _MIN_REPEATED_SHARE)
    return set(training_set.document_ids[indices].tolist())


def find_borrowed_documents(training_set: TrainingSet, authors: set[int]) -> dict[int, Integers]:
    """For each of `authors`, return the indices of the others' copies that are half their text."""
    collection = StoredCollection(training_set)
    shingles, posted_documents = collection.find_repeated_shingles()
    posted_labels = training_set.labels[posted_documents]
    indices_by_author = {}
    for author in authors:
        is_by_author = np.zeros(int(shingles.max(initial=0)) + 1, bool)
        is_by_author[shingles[posted_labels == author]] = True
        borrowers = posted_documents[is_by_author[shingles] & (posted_labels != author)]
        indices_by_author[author] = _select_repetitive(collection, borrowers, MIN_COPY_SHARE)
    all_indices = np.unique(np.concatenate(list(indices_by_author.values())))
    copies = _find_stored_copies(training_set, collection, all_indices)
    return {
        author: indices[np.isin(indices, list(copies))]
        for author, indices in indices_by_author.items()
    }


def _select_repetitive(
    collection: StoredCollection, posted_documents: Integers, min_share: float
) -> Integers:
    """Return the documents that `posted_documents` lists for `min_share` of their shingles."""
    sizes = collection.shingle_counts
    counts = np.bincount(posted_documents, minlength=len(sizes))
    return np.flatnonzero(counts >= np.maximum(min_share * sizes, 1))


def _find_stored_copies(
    training_set: TrainingSet, collection: StoredCollection, indices: Integers
) -> dict[int, Copy]:
    """Return what each document at `indices` copies, for those that copy another."""
    texts = (training_set.get_text(training_set.documents[index]) for index in indices.tolist())
    copies: list[Copy | None] = []
    for batch in iter_query_batches(texts):
        self_indices = indices[len(copies) : len(copies) + len(batch.texts)]
        shingled = ShingledTexts.from_texts(batch.texts)
        copies += TextReuseDetector(collection, shingled, self_indices).find_copies()
    return {index: copy for index, copy in zip(indices.tolist(), copies, strict=True) if copy}
