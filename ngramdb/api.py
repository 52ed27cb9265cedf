"""The Python API. Lazy imports keep what only some methods need off the start-up path."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Self, Unpack

from ngramdb.attribution.fitted import (
    DEFAULT_CANDIDATE_LIMIT,
    ErrorHandler,
    Fitted,
    filter_valid_documents,
)
from ngramdb.document import Document, Texts, check_text, to_documents
from ngramdb.errors import InputError, raise_error
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.session import Session
from ngramdb.models.recipe import Recipe
from ngramdb.models.registry import DEFAULT_METHOD
from ngramdb.progress import show_elapsed_time
from ngramdb.results import Attribution, Verification
from ngramdb.store import migrations
from ngramdb.store.connection import Database
from ngramdb.store.filters import DocumentFilter, FilterKwargs, Where
from ngramdb.store.settings import NgramIndex, Settings
from ngramdb.text.sampling import WINDOW_LENGTH
lazy from ngramdb.attribution.explanation import Explanation, explain_documents
lazy from ngramdb.attribution.rolling import Window, attribute_windows
lazy from ngramdb.attribution.spelling_notes import list_spelling_notes
lazy from ngramdb.attribution.top_ngrams import (
    Gram,
    KeyGram,
    find_distinctive_ngrams,
    find_top_ngrams,
)
lazy from ngramdb.attribution.verification import resolve_claims, verify_claims
lazy from ngramdb.evaluation import cache_check
lazy from ngramdb.evaluation.comparison import build_recipes, compare_methods
lazy from ngramdb.evaluation.cross_validation import evaluate_method
lazy from ngramdb.evaluation.grid_search import make_grid_axes, run_grid_search
lazy from ngramdb.evaluation.results import Comparison, Evaluation, Grid
lazy from ngramdb.evaluation.splits import Split, make_splits
lazy from ngramdb.report.reports import Report
lazy from ngramdb.similarity import queries
lazy from ngramdb.similarity.change_points import Part
lazy from ngramdb.similarity.clustering import Clustering
lazy from ngramdb.similarity.neighbors import Neighbour, Similarities
lazy from ngramdb.similarity.pair_verification import Pair
lazy from ngramdb.store import editing, ingest, integrity, listings, merging, metadata
lazy from ngramdb.store.documents import list_author_names
lazy from ngramdb.store.editing import Added
lazy from ngramdb.store.listings import AuthorInfo, DocumentInfo


class Store:
    """Authors' texts and n-gram profiles in one SQLite file.

    >>> with Store("novels.db", create=True) as store:
    ...     store.add(read_known(["known"]).documents)
    ...     store.attribute(unsigned_text, where="date<1850").verdict

    `where=` narrows the known texts to those whose metadata meets some conditions, and
    `candidates=` says which authors may be named. Each call is one transaction.
    """

    def __init__(self, path: str | os.PathLike[str] | None, *, create: bool = False) -> None:
        """Open a store. Only `create=True` makes a new file; a path of None keeps it in memory."""
        self._db = migrations.open_store(path, create or path is None)
        self._session = Session(self._db)

    def close(self) -> None:
        self._db.close()
        self._session.clear_cache()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Writes

    def add(
        self,
        texts: Texts,
        author: str | None = None,
        *,
        name: str | None = None,
        replace: bool = False,
        dry_run: bool = False,
        meta: Mapping[str, object] | None = None,
        reference: bool = False,
    ) -> Added:
        """Add one text or many. `author`, `name` and `meta` override a document's own.

        A text that its author already has is skipped, but fills in the stored one's metadata.
        A different text under the same author and name is refused, unless `replace` is set.
        With `reference`, the texts' authors become reference authors.
        """
        documents = editing.apply_labels(to_documents(texts), author, name)
        options = ingest.IngestOptions(
            replace=replace,
            meta=metadata.drop_blank_values(metadata.clean_metadata(meta or {})),
            reference=reference,
        )
        return self._run_addition(
            lambda db: editing.add_documents(db, documents, options, dry_run), dry_run
        )

    def remove(self, names: str | Iterable[str] | None = None, *, author: str | None = None) -> int:
        """Remove documents by name or, given only an author, all of that author's.

        The texts are erased from the file. Returns the number of documents removed.
        """
        with self._open_write_transaction() as db:
            return editing.remove_documents(db, names, author)

    def rename(self, old: str, new: str, *, join: bool = False) -> list[str]:
        """Rename an author. Only with `join` may the new name be another author's.

        Returns a line for each text that both had, of which one copy is kept.
        """
        with self._open_write_transaction() as db:
            return editing.rename_author(db, old, new, join)

    def merge(self, others: Iterable[str | os.PathLike[str]], *, dry_run: bool = False) -> Added:
        """Add the documents of other stores, which must normalize text as this one does.

        A store with no documents and no settings of its own takes their settings.
        The indexes of all are kept.
        """
        sources = merging.read_stores(others)
        return self._run_addition(lambda db: merging.merge_stores(db, sources, dry_run), dry_run)

    def set_meta(
        self,
        values: Mapping[str, object],
        names: str | Iterable[str] | None = None,
        *,
        author: str | None = None,
        where: Where = None,
    ) -> int:
        """Set metadata, where None deletes a key. Returns the number of documents changed."""
        with self._open_write_transaction() as db:
            return editing.set_meta(db, values, names, author, where)

    def set_reference(self, authors: str | Iterable[str], reference: bool = True) -> None:
        """Make authors references or, with False, candidates."""
        with self._open_write_transaction() as db:
            editing.set_reference(db, authors, reference)

    # Settings and integrity

    def settings(self) -> Settings:
        """Return how text is normalized, and which units and n are indexed."""
        with migrations.read_transaction(self._db) as db:
            return Settings.from_database(db)

    def configure(
        self,
        *,
        index: Iterable[NgramIndex] = (),
        drop_index: Iterable[NgramIndex] = (),
        **normalization: bool,
    ) -> Settings:
        """Change settings, such as `lowercase=True` or `index=[("char", 3)]`, and re-index."""
        with self._open_write_transaction() as db:
            return editing.configure(db, set(index), set(drop_index), normalization)

    def check(self) -> list[str]:
        """Recompute all derived data from the stored texts, and return each inconsistency."""
        with migrations.read_transaction(self._db) as db, show_elapsed_time("Checking"):
            inconsistencies = list(integrity.find_inconsistencies(db))
            return inconsistencies or list(cache_check.find_cache_inconsistencies(db))

    def repair(self) -> None:
        """Rebuild all derived data from the stored texts, and rewrite the file."""
        with self._open_write_transaction() as db:
            integrity.repair(db)

    # Listings

    def authors(self, *, where: Where = None) -> list[AuthorInfo]:
        """Return the authors, in name order."""
        with migrations.read_transaction(self._db) as db:
            return listings.list_authors(db, where)

    def documents(self, author: str | None = None, *, where: Where = None) -> list[DocumentInfo]:
        """Return all documents or one author's, without their texts."""
        with migrations.read_transaction(self._db) as db:
            return listings.describe_documents(db, listings.select_documents(db, author, where))

    def texts(self, author: str | None = None, *, where: Where = None) -> list[Document]:
        """Return all documents or one author's, as they were read. `add` accepts them."""
        with migrations.read_transaction(self._db) as db:
            return listings.export_documents(db, listings.select_documents(db, author, where))

    def top(
        self,
        author: str,
        unit: str = "word",
        n: int = 1,
        *,
        limit: int = 20,
        prefix: str = "",
        where: Where = None,
    ) -> list[Gram]:
        """Return an author's most frequent n-grams, with ties in byte order."""
        with self._open_training_set(where=where) as training_set:
            return find_top_ngrams(training_set, author, unit, n, limit, prefix)

    def distinctive(
        self,
        author: str,
        unit: str = "word",
        n: int = 1,
        *,
        limit: int = 20,
        prefix: str = "",
        where: Where = None,
    ) -> list[KeyGram]:
        """Return the n-grams of highest keyness for an author, with ties by frequency."""
        with self._open_training_set(where=where) as training_set:
            return find_distinctive_ngrams(training_set, author, unit, n, limit, prefix)

    # Attribution and verification

    @contextmanager
    def fitted(
        self, method: str | Recipe = DEFAULT_METHOD, **selection: Unpack[FilterKwargs]
    ) -> Iterator[Fitted]:
        """Yield a method fitted to the known texts. Writers wait until the `with` block ends."""
        recipe = _to_recipe(method)
        with self._open_training_set(**selection) as training_set:
            fitted = self._session.get_or_fit(
                training_set, recipe, lambda: Fitted(training_set, recipe)
            )
            if fitted.model.default_index:
                training_set.request_index(fitted.model.default_index)
            yield fitted

    def attribute(
        self,
        text: Texts,
        method: str | Recipe = DEFAULT_METHOD,
        *,
        closed: bool = False,
        limit: int | None = DEFAULT_CANDIDATE_LIMIT,
        **selection: Unpack[FilterKwargs],
    ) -> Attribution:
        """Attribute a text. Several texts are pooled, as the work of one author.

        With `closed`, the author is known to be a candidate. The result lists `limit` of them.
        """
        return self.attribute_all(
            _require_documents(text), method, closed=closed, together=True, limit=limit, **selection
        )[0]

    def attribute_all(
        self,
        texts: Iterable[str | Document],
        method: str | Recipe = DEFAULT_METHOD,
        *,
        closed: bool = False,
        together: bool = False,
        limit: int | None = DEFAULT_CANDIDATE_LIMIT,
        on_error: ErrorHandler = raise_error,
        **selection: Unpack[FilterKwargs],
    ) -> list[Attribution]:
        """Attribute many texts, much faster than one by one and with the same results.

        A text that cannot be scored raises, or goes to `on_error` and is omitted.
        """
        documents = filter_valid_documents(texts, on_error)
        with self.fitted(method, **selection) as fitted:
            results = list(
                fitted.attribute(
                    documents, closed=closed, together=together, limit=limit, on_error=on_error
                )
            )
            if not results:
                self._session.clear_cache()  # bad input leaves the file exactly as it was
        return results

    def caveat(
        self, method: str | Recipe = DEFAULT_METHOD, **selection: Unpack[FilterKwargs]
    ) -> str:
        """Return why the results of `method` are unreliable on this store; usually empty."""
        with self.fitted(method, **selection) as fitted:
            return fitted.caveat

    def verify(
        self,
        author: str,
        text: Texts,
        method: str | Recipe = DEFAULT_METHOD,
        *,
        where: Where = None,
    ) -> Verification:
        """Test whether `author` wrote a text, or several pooled, against the other authors."""
        return self.verify_all(
            _require_documents(text), author, method, together=True, where=where
        )[0]

    def verify_all(
        self,
        texts: Iterable[str | Document],
        author: str | None = None,
        method: str | Recipe = DEFAULT_METHOD,
        *,
        together: bool = False,
        where: Where = None,
        on_error: ErrorHandler = raise_error,
    ) -> list[Verification]:
        """Verify many texts, each claimed for `author` or else for its document's own.

        With `together`, there is one result for each claimed author. An invalid claim raises, or
        goes to `on_error` and is omitted.
        """
        with self._open_training_set(where=where) as training_set:
            claims = resolve_claims(
                training_set, filter_valid_documents(texts, on_error), author, on_error
            )
            if not claims:
                return []
            claimed_authors = {str(claim.author) for claim in claims}
            with self.fitted(method, candidates=claimed_authors, where=where) as fitted:
                return verify_claims(fitted, claims, together)

    # Explanations

    def explain(
        self,
        text: Texts,
        method: str | Recipe = DEFAULT_METHOD,
        *,
        against: str | None = None,
        limit: int = 10,
        closed: bool = False,
        **selection: Unpack[FilterKwargs],
    ) -> Explanation:
        """Explain the closest candidate's margin over the runner-up, or over `against`.

        Up to `limit` phrases are listed for each side. Several texts are pooled.
        """
        documents = _require_documents(text)
        with self.fitted(method, **selection) as fitted:
            return explain_documents(fitted, documents, closed, against, limit)

    def rolling(
        self,
        text: str | Document,
        method: str | Recipe = DEFAULT_METHOD,
        *,
        window: int = WINDOW_LENGTH,
        step: int | None = None,
        closed: bool = False,
        **selection: Unpack[FilterKwargs],
    ) -> list[Window]:
        """Attribute windows of `window` characters, `step` apart; by default, half a window."""
        [document] = _require_documents([text])
        with self.fitted(method, **selection) as fitted:
            return attribute_windows(fitted, document, window, step, closed)

    def report(
        self,
        path: str | os.PathLike[str],
        texts: Texts | None = None,
        method: str | Recipe = DEFAULT_METHOD,
        *,
        claim: str | None = None,
        closed: bool = False,
        together: bool = False,
        command: str | None = None,
        on_error: ErrorHandler = raise_error,
        **selection: Unpack[FilterKwargs],
    ) -> None:
        """Write an HTML page on some texts, on the `claim` of an author to them, or on the store.

        The page quotes `command` as the way to repeat it. A text that cannot be scored raises,
        or goes to `on_error` and is named on the page.
        """
        documents = None if texts is None else to_documents(texts)
        report = Report(path, documents, claim, closed, together)
        with self.fitted(method, **report.validate(self._db.name, selection)) as fitted:
            report.write(fitted, command, on_error)

    # Similarity

    def similar(
        self,
        texts: Texts | None = None,
        *,
        limit: int = 10,
        where: Where = None,
        on_error: ErrorHandler = raise_error,
    ) -> list[Neighbour]:
        """Return the `limit` documents nearest to each text or, with none, to each other."""
        return self.similarities(texts, where=where, on_error=on_error).nearest(limit)

    def similarities(
        self,
        texts: Texts | None = None,
        *,
        where: Where = None,
        on_error: ErrorHandler = raise_error,
    ) -> Similarities:
        """Return the whole matrix behind `similar`."""
        with self._open_training_set(where=where) as training_set:
            collection = self._session.get_or_fit(
                training_set, "similar", lambda: queries.build_collection(training_set)
            )
            return queries.compute_similarities(training_set, collection, texts, on_error)

    def cluster(
        self,
        texts: Texts = (),
        *,
        authors: int | None = None,
        where: Where = None,
    ) -> Clustering:
        """Cluster `texts` and the known texts, without using the known texts' authors."""
        with self._open_training_set(where=where) as training_set:
            return queries.cluster_documents(texts, authors, training_set)

    def same(self, text: str | Document, other: str | Document, *, where: Where = None) -> Pair:
        """Test whether two texts share an author, with the known authors as the population."""
        with self._open_training_set(where=where) as training_set:
            return queries.verify_pair(training_set, to_documents([text, other]))

    def changes(self, text: str | Document, *, where: Where = None) -> list[Part]:
        """Run `ngramdb.changes` with the evidence of the known authors, and attribute each part."""
        with self.fitted(where=where) as fitted:
            return queries.segment_document(text, fitted)

    # Evaluation

    def evaluate(
        self,
        texts: Iterable[Document] | None = None,
        method: str | Recipe = DEFAULT_METHOD,
        *,
        folds: int | None = None,
        group_by: str | None = None,
        keep_copies: bool = False,
        **selection: Unpack[FilterKwargs],
    ) -> Evaluation:
        """Score a method on texts with their true authors or, with none, by cross-validation."""
        with self._open_training_set(**selection) as training_set:
            splits = _make_test_splits(training_set, texts, folds, group_by, keep_copies)
            return evaluate_method(training_set, splits, _to_recipe(method))

    def grid(
        self,
        texts: Iterable[Document] | None = None,
        method: str = "zecevic",
        *,
        unit: str | None = None,
        n: Iterable[int] | None = None,
        profile_sizes: Iterable[int] | None = None,
        folds: int | None = None,
        group_by: str | None = None,
        keep_copies: bool = False,
        **selection: Unpack[FilterKwargs],
    ) -> Grid:
        """Evaluate a profile distance or delta at each n and profile size."""
        axes = make_grid_axes(method, unit, n, profile_sizes)
        with self._open_training_set(**selection) as training_set:
            splits = _make_test_splits(training_set, texts, folds, group_by, keep_copies)
            return run_grid_search(training_set, splits, axes)

    def compare(
        self,
        texts: Iterable[Document] | None = None,
        methods: Iterable[str | Recipe] | None = None,
        *,
        folds: int | None = None,
        group_by: str | None = None,
        keep_copies: bool = False,
        **selection: Unpack[FilterKwargs],
    ) -> list[Comparison]:
        """Evaluate several methods on the same texts or folds; by default, all of them."""
        if isinstance(methods, str | Recipe):
            methods = [methods]
        recipes = build_recipes() if methods is None else list(map(_to_recipe, methods))
        with self._open_training_set(**selection) as training_set:
            splits = _make_test_splits(training_set, texts, folds, group_by, keep_copies)
            return compare_methods(training_set, splits, recipes)

    def _run_addition(self, write: Callable[[Database], Added], dry_run: bool) -> Added:
        """Call `write` in a transaction, and add notes on the new authors' spelling."""
        with self._open_write_transaction(dry_run) as db:
            old_authors = list_author_names(db)
            added = write(db)
            added.notes.extend(list_spelling_notes(db, old_authors))
            return added

    def _open_write_transaction(self, dry_run: bool = False) -> AbstractContextManager[Database]:
        if dry_run:
            return migrations.read_transaction(self._db)
        return migrations.write_transaction(self._db)

    def _open_training_set(
        self, **selection: Unpack[FilterKwargs]
    ) -> AbstractContextManager[TrainingSet]:
        """Open a snapshot of the selected texts. Calls may be nested."""
        return self._session.open_training_set(DocumentFilter.from_kwargs(**selection))


def cluster(texts: Iterable[str | Document], *, authors: int | None = None) -> Clustering:
    """Cluster `texts` by author. `authors` is the number of groups, if it is known."""
    return queries.cluster_documents(texts, authors)


def changes(text: str | Document) -> list[Part]:
    """Split `text` where its author changes. One part means that no change was found."""
    return queries.segment_document(text)


def _to_recipe(method: str | Recipe) -> Recipe:
    return Recipe(method) if isinstance(method, str) else method


def _require_documents(texts: Texts) -> list[Document]:
    if documents := filter_valid_documents(texts, raise_error):
        return documents
    raise InputError("at least one text is required, got none")


def _make_test_splits(
    training_set: TrainingSet,
    texts: Iterable[Document] | None,
    folds: int | None,
    group_by: str | None,
    keep_copies: bool,
) -> list[Split]:
    documents = None if texts is None else to_documents(texts)
    for document in documents or ():
        check_text(document)
    return make_splits(training_set, documents, folds, group_by, keep_copies)
