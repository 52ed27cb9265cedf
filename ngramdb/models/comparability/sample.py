"""A bounded sample of the known texts, which supplies the vocabulary of the checks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from ngramdb.arrays import Array, Floats, Integers, sample_evenly
from ngramdb.document import DocumentRecord
from ngramdb.index.dataset import TrainingSet
from ngramdb.text.sampling import sample_text_evenly
from ngramdb.text.token_ngrams import encode_tokens

# Every added document causes a refit, so the sample's size does not grow with the store.
_SAMPLE_CHARACTERS = 300_000
_MAX_SAMPLED_AUTHORS = 100
_MIN_EXCERPTS_PER_AUTHOR = 3  # if the author has that many documents


class KnownSample(NamedTuple):
    """Excerpts of the longest documents of evenly spaced authors."""

    texts: list[str]
    labels: Integers  # (n_excerpts,): the index of the author
    document_shares: Floats  # (n_excerpts,): the whole document's share of its author's text
    tokens: list[str]  # distinct and folded
    token_ids: Array  # (n_tokens,): of all the excerpts, concatenated
    token_counts: Integers  # (n_excerpts,)

    @classmethod
    def from_training_set(cls, training_set: TrainingSet) -> Self:
        authors = sample_evenly(len(training_set.authors), _MAX_SAMPLED_AUTHORS)
        quota = _SAMPLE_CHARACTERS // len(authors)
        texts = []
        labels = []
        lengths = []
        for label in authors.tolist():
            documents = training_set.by_author[training_set.authors[label]]
            for document, length in _iter_excerpt_lengths(documents, quota):
                excerpt = sample_text_evenly(training_set.get_raw_text(document), length)
                texts.append(training_set.normalize(excerpt))
                labels.append(label)
                lengths.append(document.characters)
        tokens, token_ids, token_counts = encode_tokens(texts)
        return cls(
            texts=texts,
            labels=np.array(labels),
            document_shares=lengths / np.maximum(training_set.character_counts[labels], 1),
            tokens=tokens,
            token_ids=token_ids,
            token_counts=token_counts,
        )


def load_author_counts(training_set: TrainingSet, tokens: list[str]) -> Floats:
    """Return the counts of folded `tokens` in the n-gram table: (n_authors, n_tokens)."""
    rows = training_set.join_token_counts(tokens)
    counts = np.zeros((len(training_set.authors), len(tokens)))
    counts[rows.author_indices, rows.ngram_indices] = rows.counts
    return counts


def _iter_excerpt_lengths(
    documents: Sequence[DocumentRecord], quota: int
) -> Iterator[tuple[DocumentRecord, int]]:
    """Yield the longest of `documents`, each with its part of `quota` characters."""
    max_length = quota // min(len(documents), _MIN_EXCERPTS_PER_AUTHOR)
    for document in sorted(documents, key=lambda record: (-record.characters, record.digest)):
        yield document, max_length
        quota -= min(document.characters, max_length)
        if quota < max_length / 2:
            return
