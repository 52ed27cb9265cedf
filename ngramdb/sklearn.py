"""ngramdb as a scikit-learn classifier. `import ngramdb` does not load this module."""

import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from ngramdb.api import Store
from ngramdb.arrays import Array, Floats, Integers
from ngramdb.attribution.pipeline import ScoredBatch
from ngramdb.document import Document, check_text
from ngramdb.errors import InputError
from ngramdb.models.recipe import Recipe
from ngramdb.models.registry import DEFAULT_METHOD


@dataclass(eq=False)
class _FittedState:
    """What a classifier was fitted with. It holds no connection, so it can be pickled."""

    recipe: Recipe
    settings: dict[str, Any]
    author_by_label: dict[object, str] = field(default_factory=dict)
    documents: list[Document] = field(default_factory=list)


@dataclass
class _OpenStore:
    """An in-memory store that holds the first `document_count` documents of a fitted state."""

    store: Store
    document_count: int = 0


type _StoreTable = dict[weakref.ref[_FittedState], _OpenStore]


class _ThreadStores:
    """The stores of one thread, by fitted state.

    Only the thread that opened an SQLite connection may use or close it, so the thread owns the
    stores and the classifier does not. A store is closed when its state is garbage collected. If
    that happens in another thread, it is closed at the owner's next call or when the owner ends.
    """

    def __init__(self) -> None:
        self._stores: _StoreTable = {}
        # This runs when the thread ends or, for the main thread, at interpreter exit.
        weakref.finalize(self, _close_all_stores, self._stores, threading.get_ident())

    def open_store(self, state: _FittedState) -> _OpenStore:
        """Return the store of `state`, which is created and brought up to date as needed."""
        self.close_unused_stores()
        entry = self._stores.get(weakref.ref(state))
        if entry is None:
            entry = _OpenStore(_create_store(state.settings))
            self._stores[weakref.ref(state, _handle_collected_state)] = entry
        if entry.document_count < len(state.documents):
            entry.store.add(state.documents[entry.document_count :])
            entry.document_count = len(state.documents)
        return entry

    def close_unused_stores(self) -> None:
        """Close the stores whose state was garbage collected. The collector may re-enter this."""
        for reference in list(self._stores):
            if reference() is None and (entry := self._stores.pop(reference, None)):
                entry.store.close()


class _ThreadLocal(threading.local):
    stores: _ThreadStores | None = None


_thread_local = _ThreadLocal()


def _open_store(state: _FittedState) -> _OpenStore:
    """Return the current thread's store for `state`."""
    if _thread_local.stores is None:
        _thread_local.stores = _ThreadStores()
    return _thread_local.stores.open_store(state)


def _create_store(settings: Mapping[str, Any]) -> Store:
    store = Store(None)
    try:
        store.configure(**settings)
    except BaseException:
        store.close()
        raise
    return store


def _handle_collected_state(_: weakref.ref[_FittedState]) -> None:
    if _thread_local.stores is not None:
        _thread_local.stores.close_unused_stores()


def _close_all_stores(stores: _StoreTable, owner_thread_id: int) -> None:
    # The IDs differ for a daemon thread at interpreter exit, and in the child of a fork.
    if threading.get_ident() == owner_thread_id:
        while stores:
            _, entry = stores.popitem()
            entry.store.close()


def _has_probabilities(classifier: NgramClassifier) -> bool:
    """Return whether the fitted method or, before a fit, the `method` parameter is calibrated."""
    if classifier.__sklearn_is_fitted__():
        return classifier._state.recipe.traits.has_verdicts
    return classifier._build_recipe().traits.has_verdicts


class NgramClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Attributes texts with an in-memory store. X is a sequence of strings, and y any class labels.

    The parameters are the fields of `ngramdb.Recipe`, and `settings` is a store's normalization,
    such as {"lowercase": True}. A change of parameters takes effect at the next `fit`.
    `predict` returns the closest class, whatever the verdict would be.
    """

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        features: str | None = None,
        unit: str | None = None,
        n: int | Sequence[int] | None = None,
        profile_size: int | None = None,
        threshold: float | None = None,
        min_count: int | None = None,
        words: str | None = None,
        function_words: Sequence[str] | None = None,
        min_documents: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.method = method
        self.features = features
        self.unit = unit
        self.n = n
        self.profile_size = profile_size
        self.threshold = threshold
        self.min_count = min_count
        self.words = words
        self.function_words = function_words
        self.min_documents = min_documents
        self.settings = settings

    def fit(self, X: Iterable[str], y: Any) -> Self:
        """Discard any earlier fit, and fit to the texts `X` with the labels `y`."""
        if self.__sklearn_is_fitted__():
            del self.classes_
            del self._state  # This closes its store.
        return self.partial_fit(X, y)

    def partial_fit(self, X: Iterable[str], y: Any, classes: Any = None) -> Self:
        """Add the texts `X` with the labels `y`, with the same result as one `fit` to all texts.

        Any call may bring new classes, and `classes` may name some that have no text yet.
        """
        unlabeled_documents = _validate_texts(X)
        labels = column_or_1d(y, warn=True)
        check_consistent_length(unlabeled_documents, labels)
        check_classification_targets(labels)
        label_sets = [labels] if classes is None else [labels, classes]
        if self.__sklearn_is_fitted__():
            state = self._state
            label_sets.append(self.classes_)
        else:
            state = _FittedState(recipe=self._build_recipe(), settings=dict(self.settings or {}))
        all_classes = unique_labels(*label_sets)
        for label in all_classes.tolist():
            # Without the encoding, the store would treat "A", "a" and "a " as one author.
            state.author_by_label.setdefault(label, f"class:{str(label).encode().hex()}")
        documents = [
            Document(document.text, state.author_by_label[label], source=document.source)
            for document, label in zip(unlabeled_documents, labels.tolist(), strict=True)
        ]
        entry = _open_store(state)
        entry.store.add(documents)
        state.documents += documents
        entry.document_count = len(state.documents)
        self._state: _FittedState = state
        self.classes_: Array = all_classes
        return self

    def predict(self, X: Iterable[str]) -> Array:
        """Return the closest class of each text, of shape (n_texts,)."""
        class_indices: Array = self._score_classes(X, as_probabilities=False).argmax(axis=1)
        return self.classes_[class_indices]

    def decision_function(self, X: Iterable[str]) -> Floats:
        """Return the scores, with distances negated, of shape (n_texts, n_classes).

        For two classes, return the second's score minus the first's, of shape (n_texts,).
        """
        scores = self._score_classes(X, as_probabilities=False)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Iterable[str]) -> Floats:
        """Return the closed-set probabilities of `attribute`, of shape (n_texts, n_classes)."""
        return self._score_classes(X, as_probabilities=True)

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes to copy or pickle. A copy gets its own list of documents."""
        attributes = dict(super().__getstate__())
        if self.__sklearn_is_fitted__():
            attributes["_state"] = replace(
                self._state,
                author_by_label=dict(self._state.author_by_label),
                documents=list(self._state.documents),
            )
        return attributes

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def _build_recipe(self) -> Recipe:
        return Recipe(**{option.name: getattr(self, option.name) for option in fields(Recipe)})

    def _score_classes(self, X: Iterable[str], *, as_probabilities: bool) -> Floats:
        """Return scores or probabilities, of shape (n_texts, n_classes)."""
        check_is_fitted(self)
        texts = [document.text for document in _validate_texts(X)]
        column_by_author = {
            self._state.author_by_label[label]: column
            for column, label in enumerate(self.classes_.tolist())
        }
        to_matrix = _to_probability_matrix if as_probabilities else _to_score_matrix
        with _open_store(self._state).store.fitted(self._state.recipe) as fitted:
            columns = np.array([column_by_author[author] for author in fitted.authors])
            matrix = np.vstack(
                [
                    to_matrix(batch, columns, len(self.classes_))
                    for batch in fitted.score_texts(texts)
                ]
            )
        unscored_rows = np.flatnonzero(np.isnan(matrix).any(axis=1))
        if len(unscored_rows):
            raise InputError(f"X[{unscored_rows[0]}]: {fitted.model.unscorable_message}")
        return matrix


def _to_score_matrix(batch: ScoredBatch, columns: Integers, class_count: int) -> Floats:
    """Return the authors' scores in their `columns`, and −inf for a class without texts."""
    matrix = np.full((len(batch.texts), class_count), -np.inf)
    matrix[:, columns] = batch.scores
    return matrix


def _to_probability_matrix(batch: ScoredBatch, columns: Integers, class_count: int) -> Floats:
    """Return the authors' probabilities in their `columns`, and 0 for a class without texts."""
    matrix = np.zeros((len(batch.texts), class_count))
    # The authors are passed in class order, so that a tie breaks as it does in `predict`.
    ranking, probabilities, *_ = batch.decide(np.argsort(columns))
    np.put_along_axis(matrix, columns[ranking], probabilities, axis=1)
    return matrix


def _validate_texts(X: Iterable[str]) -> list[Document]:
    """Return `X` as documents whose sources are their indices, or raise `InputError`."""
    texts = [] if isinstance(X, str) or getattr(X, "ndim", 1) != 1 else list(X)
    if not texts:
        raise InputError("X must be a list, or a single column, of one or more texts")
    documents = []
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"X[{index}] is {type(text).__name__}, not a text")
        document = Document(str(text), source=f"X[{index}]")
        check_text(document)
        documents.append(document)
    return documents
