"""What an open store keeps in memory between queries."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from ngramdb.index.dataset import TrainingSet
from ngramdb.index.snapshot import Snapshot
from ngramdb.store import migrations
from ngramdb.store.connection import Database
from ngramdb.store.filters import DocumentFilter

_SESSION_CACHE_SIZE = 4


class Session:
    """An open store's latest snapshot, with LRU caches of its training sets and fitted objects."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.clear_cache()

    def clear_cache(self) -> None:
        """Drop the snapshot and everything derived from it, whether saved or not."""
        self._snapshot: Snapshot | None = None
        self._training_sets: dict[Hashable, TrainingSet] = {}
        self._fitted_objects: dict[Hashable, Any] = {}

    @contextmanager
    def open_training_set(self, document_filter: DocumentFilter) -> Iterator[TrainingSet]:
        """Yield the documents that `document_filter` selects, in a read transaction.

        Calls may be nested. The outermost one saves the derived state when it exits.
        """
        is_outermost = not self._db.in_transaction
        with migrations.read_transaction(self._db):
            if self._snapshot is None or self._snapshot.revision != self._db.get_revision():
                self.clear_cache()
                self._snapshot = Snapshot(self._db)
            create = partial(TrainingSet.from_filter, self._snapshot, document_filter)
            yield _get_or_create(self._training_sets, document_filter, create)
            if is_outermost and self._snapshot:
                try:
                    self._snapshot.save()
                except BaseException:  # After Ctrl-C it is unknown whether the commit happened.
                    self.clear_cache()
                    raise

    def get_or_fit[T](self, training_set: TrainingSet, key: Hashable, fit: Callable[[], T]) -> T:
        """Return the object cached under `key` for `training_set`, or `fit()`.

        Training sets are compared by identity and not by `scope`: a fitted object refers to its
        training set, and two with the same scope can differ in other attributes, such as `where`.
        They still share the arrays of `TrainingSet.load_or_fit`.
        """
        fitted: T = _get_or_create(self._fitted_objects, (key, training_set), fit)
        return fitted


def _get_or_create[T](lru_cache: dict[Hashable, T], key: Hashable, create: Callable[[], T]) -> T:
    """Return `lru_cache[key]`. On a miss, evict the least recently used entry and call `create`."""
    if key not in lru_cache and len(lru_cache) == _SESSION_CACHE_SIZE:
        del lru_cache[next(iter(lru_cache))]
    lru_cache[key] = lru_cache.pop(key) if key in lru_cache else create()
    return lru_cache[key]
