"""Verification of a store's cached index and fits against ones derived from its texts."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ngramdb import models
from ngramdb.arrays import Floats, sample_evenly
from ngramdb.errors import NgramdbError
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.inverted_index import Shard
from ngramdb.index.query_batch import QueryBatch
from ngramdb.index.shards import load_stored_shards
from ngramdb.index.snapshot import Snapshot
from ngramdb.models.recipe import Recipe
from ngramdb.store import fits
from ngramdb.store.connection import Database
from ngramdb.text.features import FEATURE_SET_IDS

_MAX_PROBE_TEXTS = 50
_MAX_PROBE_CHARACTERS = 5_000
# Relative to the largest score. A large fit is in single precision, and an incrementally extended
# one has different rounding errors.
_RELATIVE_TOLERANCE = 1e-3


def find_cache_inconsistencies(db: Database) -> Iterator[str]:
    """Yield a message for each difference between the cache of `db` and its texts."""
    uncached = Snapshot(db, use_cache=False)
    cached = Snapshot(db)
    if not cached.has_cache:
        return
    try:
        if message := _check_index(db, uncached):
            yield message
        elif cached.has_fits and not fits.verify_checksums(db):
            yield "a cached fit is damaged"
        elif cached.has_fits:
            yield from _check_fits(db, uncached, cached)
    except ValueError, LookupError, TypeError, EOFError:  # The arrays cannot be deserialized.
        yield "the cache is damaged"


def _check_index(db: Database, uncached: Snapshot) -> str | None:
    """Return what is wrong with the stored inverted index, or None."""
    by_id = {document.id: document for document in uncached.documents}
    indexed_ids: list[int] = []
    for shard in load_stored_shards(db):
        indexed_ids += shard.document_ids.tolist()
        texts = [uncached.get_text(by_id[document_id]) for document_id in shard.document_ids]
        if not _is_same_shard(shard, Shard.from_texts(texts)):
            return "the inverted index differs from the texts"
    if len(indexed_ids) > len(set(indexed_ids)):
        return "the inverted index holds a document twice"
    return None


def _is_same_shard(actual: Shard, expected: Shard) -> bool:
    array_pairs = [(actual.sizes, expected.sizes)]
    for set_id in FEATURE_SET_IDS:
        array_pairs += zip(actual.get_postings(set_id), expected.get_postings(set_id), strict=True)
    return all(np.array_equal(*pair) for pair in array_pairs)


def _check_fits(db: Database, uncached: Snapshot, cached: Snapshot) -> Iterator[str]:
    """Yield a message for each method in a fit's key that scores differently without the cache.

    A method runs with its default options, so a fit with other options is covered only by its
    checksum. Scores are compared because the arrays depend on the order of indexing.
    """
    without_fits = Snapshot(db, use_fits=False)
    for scope, methods in _list_methods_by_scope(db).items():
        # A refit is only compared, and caching it would double the memory use.
        reference_set, *cached_sets = (
            TrainingSet.from_scope(snapshot, scope, is_transient=not snapshot.has_fits)
            for snapshot in (uncached, without_fits, cached)
        )
        for method in sorted(methods):
            if not _has_same_scores(Recipe(method), reference_set, cached_sets):
                yield f"what is cached for {method} differs from the texts"


def _list_methods_by_scope(db: Database) -> dict[fits.FitScope, set[str]]:
    methods: dict[fits.FitScope, set[str]] = {}
    for key, scope in fits.list_fits(db):
        methods.setdefault(scope, set()).update(models.METHODS.keys() & re.findall(r"\w+", key))
    return methods


def _has_same_scores(
    recipe: Recipe, reference_set: TrainingSet, cached_sets: Sequence[TrainingSet]
) -> bool:
    try:
        expected = _score_probe_texts(reference_set, recipe)
    except NgramdbError:  # The method fits these texts only with other options.
        return True
    tolerance = _RELATIVE_TOLERANCE * np.nan_to_num(np.abs(expected)).max() + 1e-6
    return all(
        np.allclose(
            _score_probe_texts(training_set, recipe), expected, atol=tolerance, equal_nan=True
        )
        for training_set in cached_sets
    )


def _score_probe_texts(training_set: TrainingSet, recipe: Recipe) -> Floats:
    """Fit `recipe`, and return its scores on the openings of a sample of the training documents."""
    documents = training_set.documents
    texts = [
        training_set.get_text(documents[index])[:_MAX_PROBE_CHARACTERS]
        for index in sample_evenly(len(documents), _MAX_PROBE_TEXTS)
    ]
    return models.fit_model(training_set, recipe).score(QueryBatch(texts)).values
