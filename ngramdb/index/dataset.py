"""The known documents that a model is fitted to."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import groupby
from operator import attrgetter

import numpy as np

from ngramdb.arrays import Array, Integers
from ngramdb.document import DocumentRecord
from ngramdb.errors import NotFoundError, OptionError, make_not_found_error
from ngramdb.index.inverted_index import InvertedIndex
from ngramdb.index.kernel_cache import KernelCache
from ngramdb.index.snapshot import Snapshot
from ngramdb.index.token_counts import TokenCounts, TokenTable
from ngramdb.store import ngram_counts
from ngramdb.store.documents import load_text
from ngramdb.store.filters import Condition, DocumentFilter
from ngramdb.store.fits import FitScope
from ngramdb.store.settings import NgramIndex
from ngramdb.text.ngrams import NgramCounts, count_ngrams
from ngramdb.text.normalization import clean_author
from ngramdb.text.symbols import SymbolSequence, Tokenizer

# A training set with a smaller fraction of the store's documents is tokenized separately.
_MIN_SHARED_ENCODING_FRACTION = 0.4


class TrainingSet:
    """A subset of a store's documents, which behaves like a store that holds only those.

    `documents` must be in the snapshot's order, and defaults to all. `candidate_names` defaults to
    the authors who are not references. `where` has the conditions that selected the documents.
    Fits are not cached if `is_transient` is true, as it is for a cross-validation fold.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        documents: Iterable[DocumentRecord] | None = None,
        candidate_names: Collection[str] | None = None,
        where: Sequence[Condition] = (),
        is_transient: bool = False,
    ) -> None:
        self.snapshot = snapshot
        self.where = where
        self.store_name = snapshot.db.name
        self.normalize = snapshot.normalize
        self._candidate_names = candidate_names
        self.is_transient = is_transient
        self.documents = snapshot.documents if documents is None else list(documents)
        if not self.documents:
            raise NotFoundError(f"{self.store_name} is empty; add some texts first")
        self.by_author: dict[str, list[DocumentRecord]] = {
            author: list(group) for author, group in groupby(self.documents, attrgetter("author"))
        }
        self.authors = list(self.by_author)

    @classmethod
    def from_filter(cls, snapshot: Snapshot, document_filter: DocumentFilter) -> TrainingSet:
        """Return the documents and candidates of `snapshot` that `document_filter` selects."""
        full_set = cls(snapshot)
        training_set = full_set
        if document_filter.where:
            documents = document_filter.filter_documents(full_set.documents, snapshot.meta)
            training_set = cls(snapshot, documents, where=document_filter.where)
        training_set._candidate_names = document_filter.resolve_candidates(
            full_set.by_author, training_set.by_author
        )
        return training_set

    @classmethod
    def from_scope(cls, snapshot: Snapshot, scope: FitScope, is_transient: bool) -> TrainingSet:
        """Return the training set of a cached fit. This is the inverse of the `scope` property."""
        document_ids, candidates = (np.frombuffer(blob, "<i8").tolist() for blob in scope)
        by_id = {document.id: document for document in snapshot.documents}
        documents = [by_id[document_id] for document_id in document_ids]
        training_set = cls(snapshot, documents or None, is_transient=is_transient)
        training_set._candidate_names = {training_set.authors[index] for index in candidates}
        return training_set

    @cached_property
    def scope(self) -> FitScope:
        """The identifier of these documents and candidates within the snapshot."""
        document_ids = b"" if self.is_full_store else self.document_ids.astype("<i8").tobytes()
        return FitScope(document_ids, np.array(self._candidate_indices, "<i8").tobytes())

    @cached_property
    def candidates(self) -> Integers:
        """The indices in `authors` of those to whom a text may be attributed."""
        if not self._candidate_indices:
            subject = "every author that `where=` selects" if self.where else "every author"
            raise OptionError(
                f"{subject} is a reference, so there is no candidate;"
                " add texts of a candidate, or select authors with `candidates=`"
            )
        return np.array(self._candidate_indices, np.int64)

    @cached_property
    def _candidate_indices(self) -> list[int]:
        names = self._candidate_names
        if names is None:
            names = self.by_author.keys() - self.snapshot.references
        return [index for index, author in enumerate(self.authors) if author in names]

    @property
    def is_full_store(self) -> bool:
        return len(self.documents) == len(self.snapshot.documents)

    @cached_property
    def by_id(self) -> dict[int, DocumentRecord]:
        return {document.id: document for document in self.documents}

    @cached_property
    def document_ids(self) -> Integers:
        return np.fromiter(map(attrgetter("id"), self.documents), np.int64, len(self.documents))

    @cached_property
    def labels(self) -> Integers:
        """Each document's author as an index in `authors`, of shape (n_documents,)."""
        document_counts = [len(documents) for documents in self.by_author.values()]
        return np.repeat(np.arange(len(self.authors)), document_counts)

    @cached_property
    def character_counts(self) -> Integers:
        """The total length of each author's documents, of shape (n_authors,)."""
        get_length = attrgetter("characters")
        return np.array([sum(map(get_length, documents)) for documents in self.by_author.values()])

    @property
    def index(self) -> InvertedIndex:
        """The store's inverted index, which may cover other documents too."""
        return self.snapshot.index

    @property
    def kernel_cache(self) -> KernelCache:
        """The store's cached kernel, which may cover other documents too."""
        return self.snapshot.kernel_cache

    @cached_property
    def first_windows(self) -> Integers:
        """Each document's first window in `index`, of shape (n_documents,)."""
        return self.index.get_first_windows(self.document_ids)

    def resolve_author(self, name: str) -> str:
        """Return the stored spelling of the author `name`, or raise NotFoundError."""
        author = clean_author(name)
        if author in self.by_author:
            return author
        if any(document.author == author for document in self.snapshot.documents):
            raise NotFoundError(f"{author} has no text among those selected")
        raise make_not_found_error("author", name, self.authors)

    def select_authors(self, authors: Iterable[str]) -> TrainingSet:
        """Return the subset by `authors`, all of whom become candidates."""
        names = {name if name in self.by_author else self.resolve_author(name) for name in authors}
        if not names:
            raise OptionError("at least one candidate is required, got an empty list")
        return TrainingSet(
            self.snapshot,
            documents=(document for document in self.documents if document.author in names),
            candidate_names=names,
            where=self.where,
            is_transient=self.is_transient,
        )

    def select_candidates(self) -> TrainingSet:
        """Return the subset by the candidates."""
        return self if len(self.candidates) == len(self.authors) else self._candidate_subset

    @cached_property
    def _candidate_subset(self) -> TrainingSet:
        return self.select_authors(self.authors[index] for index in self.candidates)

    def exclude_documents(
        self, documents: Iterable[DocumentRecord], is_transient: bool = True
    ) -> TrainingSet:
        """Return the subset without `documents`, with the same candidates.

        Fits to the subset are not cached if `is_transient` is true.
        """
        excluded_ids = {document.id for document in documents}
        return TrainingSet(
            self.snapshot,
            documents=(document for document in self.documents if document.id not in excluded_ids),
            candidate_names=self._candidate_names,
            where=self.where,
            is_transient=is_transient or self.is_transient,
        )

    def get_text(self, document: DocumentRecord) -> str:
        """Return the normalized text of `document`."""
        return self.snapshot.get_text(document)

    def get_raw_text(self, document: DocumentRecord) -> str:
        """Return the text of `document` as it was added."""
        return load_text(self.snapshot.db, document)

    def get_metadata(self, document: DocumentRecord) -> Mapping[str, str | int | float]:
        return self.snapshot.meta.get(document.id, {})

    def get_texts(self, author: str | None = None) -> list[str]:
        """Return the normalized texts of `author`, or of all authors if it is None."""
        documents = self.documents if author is None else self.by_author[author]
        return [self.snapshot.get_text(document) for document in documents]

    def is_indexed(self, author: str, unit: str, n: int) -> bool:
        """Return whether the n-gram table has exactly the counts of `author` in this subset."""
        return (unit, n) in self.snapshot.indexes and author not in self._excluded_by_author

    def get_ngram_counts(
        self, author: str, unit: str, n: int, size: int | None = None, prefix: bytes = b""
    ) -> NgramCounts:
        """Return the `size` most frequent n-grams of `author` that start with `prefix`.

        All of them are returned if `size` is None.
        """
        if self.is_indexed(author, unit, n):
            return ngram_counts.load_top_ngrams(self.snapshot.db, author, (unit, n), size, prefix)
        # Only word n-grams are slower to count again than to read from the table.
        can_subtract = unit == "word" and (unit, n) in self.snapshot.indexes and not prefix
        if can_subtract and size and (profile := self._subtract_excluded(author, (unit, n), size)):
            return profile
        counts = count_ngrams(self.get_texts(author), unit, n)
        if prefix:
            has_prefix = np.array([ngram.startswith(prefix) for ngram in counts.ngrams], bool)
            counts = counts.take(has_prefix)
        return counts if size is None else counts.select_top(size)

    def request_index(self, ngram_index: NgramIndex) -> None:
        """Have `ngram_index` added to the store after the query, if this is the whole store."""
        if self.is_full_store and not self.is_transient:
            self.snapshot.request_index(ngram_index)

    @property
    def token_totals(self) -> Integers:
        """Each author's number of tokens, of shape (n_authors,)."""
        return self._token_table.totals

    def join_token_counts(self, ngrams: list[str]) -> TokenCounts:
        """Return the authors' counts of `ngrams`, which are from `TokenNgrams.decode_ngrams`."""
        return self._token_table.join(ngrams)

    @cached_property
    def _token_table(self) -> TokenTable:
        return TokenTable(self.snapshot, self.by_author, self._excluded_by_author)

    def load_or_fit(self, key: str, fit: Callable[[], dict[str, Array]]) -> dict[str, Array]:
        """Return the arrays cached under `key` for these documents and candidates, or `fit()`.

        `key` must contain everything else that the arrays depend on, and the method's name as a
        separate word.
        """
        return fit() if self.is_transient else self.snapshot.load_or_fit(key, self.scope, fit)

    @cached_property
    def _excluded_by_author(self) -> dict[str, list[DocumentRecord]]:
        """The store's documents that are not in this subset."""
        excluded: dict[str, list[DocumentRecord]] = {}
        if not self.is_full_store:
            for document in self.snapshot.documents:
                if document.id not in self.by_id:
                    excluded.setdefault(document.author, []).append(document)
        return excluded

    def _subtract_excluded(
        self, author: str, ngram_index: NgramIndex, size: int
    ) -> NgramCounts | None:
        """Return the top `size` n-grams of the stored profile minus the excluded documents.

        Return None if counting again is faster, or if the result might be inexact.
        """
        excluded = self._excluded_by_author[author]
        if len(excluded) >= len(self.by_author[author]):
            return None
        stored = ngram_counts.load_top_ngrams(self.snapshot.db, author, ngram_index, 2 * size)
        excluded_counts = count_ngrams(list(map(self.get_text, excluded)), *ngram_index)
        profile = stored.subtract(excluded_counts).select_top(size)
        is_fully_loaded = len(stored) < 2 * size
        # No n-gram that was not loaded is more frequent than the rarest loaded one.
        is_above_cutoff = len(profile) == size and profile.counts.min() > stored.counts.min()
        return profile if is_fully_loaded or is_above_cutoff else None


def encode_training_set(training_set: TrainingSet, tokenizer: Tokenizer) -> SymbolSequence:
    """Return the documents of `training_set` as one sequence. Its alphabet may have extra symbols.

    Word tokenization is slow, so large subsets such as folds slice the snapshot's sequence.
    """
    snapshot = training_set.snapshot
    min_document_count = _MIN_SHARED_ENCODING_FRACTION * len(snapshot.documents)
    if tokenizer.unit != "word" or len(training_set.documents) < min_document_count:
        return tokenizer.encode(training_set.get_texts())
    is_selected = [document.id in training_set.by_id for document in snapshot.documents]
    # The snapshot caches the sequence. The work cache adds its time to each fit that reads it.
    sequence = snapshot.work_cache.get_or_compute(
        "store symbols", tokenizer, partial(snapshot.get_symbol_sequence, tokenizer)
    )
    return sequence.take(np.flatnonzero(is_selected))
