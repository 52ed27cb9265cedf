"""Training and test splits: labeled texts against the whole store, or folds of the store."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from weakref import WeakKeyDictionary

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from ngramdb.arrays import Integers
from ngramdb.document import Document, DocumentRecord
from ngramdb.errors import InputError, NotFoundError, OptionError
from ngramdb.evaluation.metrics import NO_AUTHOR
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.duplicates import find_duplicate_pairs, find_possible_copies
from ngramdb.index.query_batch import iter_query_batches
from ngramdb.index.text_reuse import TextReuseDetector
from ngramdb.progress import show_elapsed_time, track_progress
from ngramdb.text.normalization import clean_author

DEFAULT_FOLD_COUNT = 10
MAX_LEAVE_ONE_OUT_GROUPS = 40  # Up to this many groups, the default is one fold for each.
# With more groups than this, each fit is slow, and five folds estimate as well as ten.
MAX_TEN_FOLD_GROUPS = 1000
LARGE_STORE_FOLD_COUNT = 5
DEFAULT_GROUP_KEY = "work"
NO_GROUP_KEY = "none"

type Group = list[DocumentRecord]
type DocumentPair = tuple[DocumentRecord, DocumentRecord]

_duplicate_pairs_cache: WeakKeyDictionary[TrainingSet, list[DocumentPair]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Split:
    """Normalized test texts with their names and true authors, and the matching training set."""

    full_set: TrainingSet
    texts: list[str]
    names: list[str | None]
    authors: list[str]
    # For a fold, these are the documents of `texts` in order, and then its untested documents.
    held_out: Sequence[DocumentRecord] = ()
    group_by: str | None = None
    copy_count: int = 0  # The texts, tested or not, that largely copy a training document.

    @property
    def candidates(self) -> list[str]:
        """The candidates, which all folds share. References are neither tested nor predicted."""
        return self.full_set.select_candidates().authors

    @property
    def training_set(self) -> TrainingSet:
        """`full_set` without `held_out`. It is not stored, as each document may have a fold."""
        return self.full_set.exclude_documents(self.held_out) if self.held_out else self.full_set


@show_elapsed_time("Splitting")
def make_splits(
    training_set: TrainingSet,
    documents: Sequence[Document] | None = None,
    folds: int | None = None,
    group_by: str | None = None,
    keep_copies: bool = False,
) -> list[Split]:
    """Return one split for the labeled `documents` or, if they are None, one for each fold."""
    _check_candidate_count(training_set)
    if documents is None:
        return make_fold_splits(training_set, folds, group_by, keep_copies)
    if folds is not None or group_by not in (None, NO_GROUP_KEY):
        option = "folds" if folds is not None else "group_by"
        raise OptionError(f"`{option}=` is for cross-validation, which takes no labelled texts")
    return [_make_labeled_split(training_set, documents, keep_copies)]


def make_fold_splits(
    training_set: TrainingSet,
    fold_count: int | None = None,
    group_by: str | None = None,
    keep_copies: bool = False,
) -> list[Split]:
    """Return a split for each fold of `make_folds`."""
    _check_candidate_count(training_set)
    folds = make_folds(training_set, fold_count, group_by)
    return split_by_folds(training_set, folds, group_by, keep_copies)


def split_by_folds(
    training_set: TrainingSet,
    folds: Sequence[Group],
    group_by: str | None = None,
    keep_copies: bool = False,
) -> list[Split]:
    """Return a split for each of `folds`, which `make_folds` made with the same `group_by`."""
    _check_candidate_count(training_set)
    group_key = resolve_group_key(training_set, group_by)
    possible_copy_ids = find_possible_copies(training_set, folds)
    splits = []
    for fold in track_progress(folds, "Building folds", len(folds)):
        split = Split(
            full_set=training_set,
            texts=[training_set.get_text(document) for document in fold],
            names=[document.name for document in fold],
            authors=[document.author for document in fold],
            held_out=fold,
            group_by=group_key,
        )
        indices = [index for index, document in enumerate(fold) if document.id in possible_copy_ids]
        splits.append(_filter_copies(split, indices, keep_copies))
    return splits


def get_duplicate_pairs(training_set: TrainingSet) -> list[DocumentPair]:
    """Return `find_duplicate_pairs`, which is cached for as long as `training_set` exists."""
    if training_set not in _duplicate_pairs_cache:
        _duplicate_pairs_cache[training_set] = find_duplicate_pairs(training_set)
    return _duplicate_pairs_cache[training_set]


def encode_true_authors(splits: Sequence[Split]) -> Integers:
    """Return the candidate index, or `NO_AUTHOR`, of each text's author, of shape (n_texts,)."""
    index_by_author = {author: index for index, author in enumerate(splits[0].candidates)}
    y_true = np.array(
        [index_by_author.get(author, NO_AUTHOR) for split in splits for author in split.authors]
    )
    if (y_true == NO_AUTHOR).all():
        raise InputError(
            "each of the candidates' texts to test on largely copies a known one, so the score"
            " would say nothing; test on other texts, or count these with `keep_copies=True`"
        )
    return y_true


def resolve_group_key(training_set: TrainingSet, group_by: str | None) -> str | None:
    """Return the metadata key to group by, or None for no grouping.

    A `group_by` of None selects `DEFAULT_GROUP_KEY` if any candidate's document has that key.
    """
    if group_by in (NO_GROUP_KEY, ""):
        return None
    key = group_by or DEFAULT_GROUP_KEY
    documents = training_set.select_candidates().documents
    if any(key in training_set.get_metadata(document) for document in documents):
        return key
    if group_by is None:
        return None
    keys = sorted({name for document in documents for name in training_set.get_metadata(document)})
    available = ", ".join(keys) if keys else "no metadata"
    raise NotFoundError(f"no document to test has the key '{key}'; they have {available}")


def make_folds(
    training_set: TrainingSet, fold_count: int | None = None, group_by: str | None = None
) -> list[Group]:
    """Return the candidates' documents in deterministic, stratified folds of whole groups.

    No fold holds all of an author's documents, so an author's only group is in no fold.
    """
    if fold_count is not None and fold_count < 2:
        raise OptionError(f"cross-validation needs at least 2 folds, got {fold_count}")
    candidate_set = training_set.select_candidates()
    key = resolve_group_key(training_set, group_by)
    groups = _find_testable_groups(candidate_set, key)
    if not groups and key:
        raise InputError(
            f"no author can be tested: none has documents with two values of '{key}'; add more,"
            f" give labelled texts, or test within one value with `group_by='{NO_GROUP_KEY}'`"
        )
    if not groups:
        raise InputError(
            "no author can be tested: none has two documents that are not near copies;"
            " add more, or give labelled texts"
        )
    if fold_count is None:
        fold_count = _choose_fold_count(len(groups))
    if fold_count >= len(groups):
        return groups
    return _assign_groups(candidate_set, groups, fold_count)


def make_contiguous_folds(
    training_set: TrainingSet, fold_count: int, required_author: str
) -> list[Group]:
    """Return up to `fold_count` folds, each with a contiguous run of every author's documents.

    Unlike in `make_folds`, an author's only document is held out, and so tests an outsider, unless
    it is by `required_author`. The slow search for near copies is skipped too, so the caller must
    drop test texts that copy a training document.
    """
    folds = _group_documents(
        ((author_index + index * fold_count // len(documents)) % fold_count, document)
        for author_index, (author, documents) in enumerate(training_set.by_author.items())
        if len(documents) > 1 or author != required_author
        for index, document in enumerate(documents)
    )
    return [folds[fold_index] for fold_index in sorted(folds)]


def _choose_fold_count(group_count: int) -> int:
    if group_count <= MAX_LEAVE_ONE_OUT_GROUPS:
        return group_count
    return DEFAULT_FOLD_COUNT if group_count <= MAX_TEN_FOLD_GROUPS else LARGE_STORE_FOLD_COUNT


def _check_candidate_count(training_set: TrainingSet) -> None:
    candidates = training_set.select_candidates().authors
    if len(candidates) == 1:
        raise InputError(f"{candidates[0]} is the only candidate, so there is nothing to test")


def _make_labeled_split(
    training_set: TrainingSet, documents: Sequence[Document], keep_copies: bool
) -> Split:
    if not documents:
        raise InputError("there are no texts to test on")
    authors = [clean_author(document.author or "") for document in documents]
    if not all(authors):
        raise InputError("a text to test on needs its true author")
    if set(authors).isdisjoint(training_set.select_candidates().authors):
        raise InputError(
            f"no author can be tested: none of the texts' authors, such as '{authors[0]}',"
            " is a candidate"
        )
    split = Split(
        full_set=training_set,
        texts=[training_set.normalize(document.text) for document in documents],
        names=[document.source or document.name for document in documents],
        authors=authors,
    )
    return _filter_copies(split, list(range(len(documents))), keep_copies)


def _filter_copies(split: Split, indices: list[int], keep_copies: bool) -> Split:
    """Count the texts that largely copy a training document, and drop them unless `keep_copies`.

    Every method attributes such texts correctly, so they inflate the metrics. Only the texts at
    `indices` are searched.
    """
    training_set = split.training_set
    is_copy = np.zeros(len(split.texts), bool)
    is_copy[indices] = [
        copy is not None
        for batch in iter_query_batches(split.texts[index] for index in indices)
        for copy in TextReuseDetector.from_training_set(training_set, batch.texts).find_copies()
    ]
    is_tested = ~is_copy | keep_copies
    order = np.argsort(~is_tested, kind="stable").tolist() if split.held_out else []
    return replace(
        split,
        texts=list(compress(split.texts, is_tested)),
        names=list(compress(split.names, is_tested)),
        authors=list(compress(split.authors, is_tested)),
        held_out=[split.held_out[index] for index in order],
        copy_count=int(is_copy.sum()),
    )


def _find_testable_groups(training_set: TrainingSet, key: str | None) -> list[Group]:
    """Group documents by their value of `key` and, if they have none, by near copies.

    A group spans authors: a topic must be held out for all of them at once, or only the wrong
    candidates would be trained on it. Unrelated works that share a value, such as each author's
    "1", lose nothing by being held out together.
    """
    with_value = []
    without_value = []
    for document in training_set.documents:
        value = training_set.get_metadata(document).get(key) if key else None
        if value is None:
            without_value.append(document)
        else:
            with_value.append((str(value), document))
    groups = []
    for group in _group_documents(with_value).values():
        # An author with only this value stays in the training set, and the others are held out.
        contained_authors = _find_contained_authors(training_set, group)
        if testable := [document for document in group if document.author not in contained_authors]:
            groups.append(testable)
    for group in _group_near_copies(training_set, without_value):
        # Near copies must stay together, so this kind of group is held out whole or not at all.
        if not _find_contained_authors(training_set, group):
            groups.append(group)
    return groups


def _find_contained_authors(training_set: TrainingSet, group: Group) -> set[str]:
    """Return the authors who have no document outside `group`."""
    counts = Counter(document.author for document in group)
    return {
        author for author, count in counts.items() if count == len(training_set.by_author[author])
    }


def _group_near_copies(training_set: TrainingSet, documents: Group) -> list[Group]:
    """Return the connected components of `documents`, where an edge joins two near copies."""
    if not documents:
        return []
    index_by_id = {document.id: index for index, document in enumerate(documents)}
    edges = [
        (index_by_id[first.id], index_by_id[second.id])
        for first, second in get_duplicate_pairs(training_set)
        if first.id in index_by_id and second.id in index_by_id
    ]
    rows, columns = np.array(edges, np.int32).reshape(-1, 2).T
    shape = (len(documents), len(documents))
    adjacency = coo_array((np.ones(len(edges)), (rows, columns)), shape=shape)
    _, components = connected_components(adjacency, directed=False)
    return list(_group_documents(zip(components.tolist(), documents, strict=True)).values())


def _group_documents[K: Hashable](pairs: Iterable[tuple[K, DocumentRecord]]) -> dict[K, Group]:
    """Return the documents of the (key, document) `pairs` by key, in order of appearance."""
    groups: dict[K, Group] = {}
    for key, document in pairs:
        groups.setdefault(key, []).append(document)
    return groups


def _assign_groups(training_set: TrainingSet, groups: list[Group], fold_count: int) -> list[Group]:
    """Assign each of `groups`, largest first, to the fold with the fewest documents by its authors.

    A tie goes to the smallest fold. scikit-learn's StratifiedGroupKFold is not used, because it
    can put all of an author's documents in one fold.
    """
    document_count = len(training_set.documents)
    infeasible_cost = 2 * document_count**2  # This exceeds every feasible cost.
    folds: list[Group] = [[] for _ in range(fold_count)]
    fold_sizes = np.zeros(fold_count, np.int64)
    held_out_counts = {author: np.zeros(fold_count, np.int64) for author in training_set.authors}
    for group in sorted(groups, key=len, reverse=True):
        author_counts = Counter(document.author for document in group)
        costs = fold_sizes.copy()
        for author, count in author_counts.items():
            costs += held_out_counts[author] * document_count
            takes_all = held_out_counts[author] + count == len(training_set.by_author[author])
            costs[takes_all] = infeasible_cost
        best_fold = int(costs.argmin())
        if costs[best_fold] >= infeasible_cost:  # This happens only if groups span authors.
            folds.append(group)
            continue
        folds[best_fold] += group
        fold_sizes[best_fold] += len(group)
        for author, count in author_counts.items():
            held_out_counts[author][best_fold] += count
    return [fold for fold in folds if fold]
