"""Kernel ridge on masked text, which hides the topic.

Punctuation and the store's most widespread words stay. Every other word becomes a mask with its
last two letters, as in Stamatatos's text distortion. The feature sets are the token 1-, 2- and
3-grams of the result. They depend on the store, so this method caches its own inverted index.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from ngramdb.arrays import Array, Hashes, match_sorted
from ngramdb.document import DocumentRecord
from ngramdb.errors import OptionError
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.inverted_index import MAX_WINDOWS_PER_SHARD, InvertedIndex, Postings, Shard
from ngramdb.index.query_batch import QueryBatch
from ngramdb.index.shards import SHARD_CHARACTERS, get_shard_weight
from ngramdb.models.comparability.checks import ComparabilityChecker, fit_comparability
from ngramdb.models.kernel_ridge import (
    MAX_AUTHORS,
    KernelRidge,
    fit_regressions,
)
from ngramdb.models.kernel_system import KernelSystem
from ngramdb.models.recipe import Recipe
from ngramdb.models.records import pack_record, unpack_record
from ngramdb.models.window_groups import group_windows
from ngramdb.progress import split_into_batches
from ngramdb.text.features import MASK_HASH, FeatureSet
from ngramdb.text.hashing import HashedNgrams, TokenizedBatch
from ngramdb.text.sampling import count_windows

UNMASKED_WORD_COUNT = 300
_NGRAM_SIZES = (1, 2, 3)
_VOCABULARY_SAMPLE_CHARACTERS = 2_000_000  # This is enough to find the common words.
# With so low an exponent, a word's frequency matters less than how many authors use it.
_FREQUENCY_EXPONENT = 0.25


class MaskedRidge(KernelRidge):
    """Kernel ridge on masked n-grams, fitted to `training_set`."""

    feature_set_weights = (1, 3, 2)
    similarity_exponent = 2  # Masks match in any language.

    def __init__(self, training_set: TrainingSet, recipe: Recipe) -> None:
        limited_set = _limit_reference_authors(training_set)
        # The fit depends on the candidates only if reference authors were dropped.
        if limited_set is training_set:
            cache_owner = training_set.select_authors(training_set.authors)
        else:
            cache_owner = training_set
        key = f"{recipe.method} {len(limited_set.authors)}"
        arrays = cache_owner.load_or_fit(key, partial(self._fit_arrays, limited_set))
        super().__init__(limited_set, arrays)
        self.feature_sets = _build_feature_sets(arrays["unmasked_words"])
        self.comparability_checker = ComparabilityChecker(arrays)
        self._index = _unpack_index(arrays)

    @property
    def index(self) -> InvertedIndex:
        return self._index

    def get_lexical_shard(self, query_batch: QueryBatch) -> Shard:
        return Shard.from_texts(query_batch.texts, self.feature_sets)

    def _fit_arrays(self, training_set: TrainingSet) -> dict[str, Array]:
        """Return the arrays of the unmasked words, the masked index and the regressions."""
        unmasked_words = _select_unmasked_words(training_set)
        documents_by_author = _sample_documents(training_set, SHARD_CHARACTERS)
        index = _build_index(
            training_set,
            [document for documents in documents_by_author for document in documents],
            _build_feature_sets(unmasked_words),
        )
        groups = group_windows(documents_by_author)
        system = KernelSystem.from_index(index, groups, self.feature_set_weights)
        return (
            {"unmasked_words": unmasked_words}
            | _pack_index(index)
            | fit_regressions(training_set, system)
            | fit_comparability(training_set)
        )


def _build_feature_sets(unmasked_words: Hashes) -> list[FeatureSet]:
    return [FeatureSet(partial(_extract_masked_ngrams, unmasked_words, n)) for n in _NGRAM_SIZES]


def _extract_masked_ngrams(
    unmasked_words: Hashes, n: int, batch: TokenizedBatch
) -> list[HashedNgrams]:
    """Return the token n-grams of `batch`, masking each word not in the sorted `unmasked_words`."""
    hashes = batch.tokens.hashes
    is_unmasked = ~batch.is_word
    is_unmasked[match_sorted(hashes, unmasked_words)[0]] = True
    has_suffix = ~batch.is_number & (batch.lengths > 2)
    masks = np.where(has_suffix, batch.hash_suffixes(2), np.uint64(0)) + MASK_HASH
    return [batch.tokens._replace(hashes=np.where(is_unmasked, hashes, masks)).to_ngrams(n)]


def _select_unmasked_words(training_set: TrainingSet) -> Hashes:
    """Return the sorted hashes of the UNMASKED_WORD_COUNT words that are most widely used."""
    word_scores: Counter[int] = Counter()
    for documents in _sample_documents(training_set, _VOCABULARY_SAMPLE_CHARACTERS):
        words = TokenizedBatch(_get_sampled_texts(training_set, documents)).words.hashes
        hashes, counts = np.unique(words, return_counts=True)
        author_scores = (counts / len(words)) ** _FREQUENCY_EXPONENT
        word_scores.update(dict(zip(hashes.tolist(), author_scores, strict=True)))
    ranked_words = sorted(word_scores, key=lambda word: (-word_scores[word], word))
    return np.sort(np.array(ranked_words[:UNMASKED_WORD_COUNT], np.uint64))


def _sample_documents(
    training_set: TrainingSet, character_budget: int
) -> list[list[DocumentRecord]]:
    """Return each author's documents, reduced to about `character_budget` in total.

    An author over the quota has documents skipped, or truncated if there are too few to skip. A
    truncated document is a record with a lower `characters`.
    """
    documents_by_author = training_set.by_author.values()
    weights = [sum(map(get_shard_weight, documents)) for documents in documents_by_author]
    quota = _compute_author_quota(weights, character_budget)
    sample = []
    for documents, weight in zip(documents_by_author, weights, strict=True):
        step = -(-weight // quota)
        if len(documents) >= 2 * step:
            sample.append(documents[::step])
        else:
            sample.append(
                [record._replace(characters=-(-record.characters // step)) for record in documents]
            )
    return sample


def _compute_author_quota(weights: list[int], budget: int) -> int:
    """Return the max-min fair share of `budget`: what small authors leave goes to the others."""
    sorted_weights = np.sort(weights)
    remaining_budgets = budget - np.cumsum(sorted_weights) + sorted_weights
    return int((remaining_budgets / np.arange(len(weights), 0, -1)).max())


def _get_sampled_texts(training_set: TrainingSet, documents: Sequence[DocumentRecord]) -> list[str]:
    return [training_set.get_text(document)[: document.characters] for document in documents]


def _build_index(
    training_set: TrainingSet,
    documents: Sequence[DocumentRecord],
    feature_sets: Sequence[FeatureSet],
) -> InvertedIndex:
    """Index the sampled `documents` in as many shards as their windows need.

    The character budget does not bound the window count: any truncated document has a window.
    """
    batches = split_into_batches(
        documents, lambda document: count_windows(document.characters), MAX_WINDOWS_PER_SHARD
    )
    shards = []
    for batch in batches:
        document_ids = np.array([document.id for document in batch])
        shard = Shard.from_texts(_get_sampled_texts(training_set, batch), feature_sets)
        shards.append((document_ids, shard))
    return InvertedIndex(shards)


def _pack_index(index: InvertedIndex) -> dict[str, Array]:
    """Return `index` as named arrays, for the fit cache."""
    arrays: dict[str, Array] = {"shard_count": np.array(len(index.shards))}
    for shard_id, (document_ids, shard) in enumerate(index.shards):
        prefix = f"shard{shard_id}"
        arrays[f"{prefix}.document_ids"] = document_ids
        arrays[f"{prefix}.window_counts"] = shard.window_counts
        arrays[f"{prefix}.sizes"] = shard.sizes
        for set_id in range(len(_NGRAM_SIZES)):
            arrays |= pack_record(f"{prefix}.{set_id}", shard.get_postings(set_id))
    return arrays


def _unpack_index(arrays: Mapping[str, Array]) -> InvertedIndex:
    """Return the index that `_pack_index` stored in `arrays`."""
    shards = []
    for shard_id in range(int(arrays["shard_count"])):
        prefix = f"shard{shard_id}"
        postings = [
            unpack_record(f"{prefix}.{set_id}", Postings, arrays)
            for set_id in range(len(_NGRAM_SIZES))
        ]
        shard = Shard(arrays[f"{prefix}.window_counts"], arrays[f"{prefix}.sizes"], postings)
        shards.append((arrays[f"{prefix}.document_ids"], shard))
    return InvertedIndex(shards)


def _limit_reference_authors(training_set: TrainingSet) -> TrainingSet:
    """Return the candidates, and the references with most text up to MAX_AUTHORS in total."""
    authors = training_set.authors
    if len(authors) <= MAX_AUTHORS:
        return training_set
    candidates = training_set.candidates
    if len(candidates) > MAX_AUTHORS:
        raise OptionError(
            f"this method takes at most {MAX_AUTHORS:,} candidates, got {len(candidates):,};"
            " select fewer with `candidates=`"
        )
    priorities = training_set.character_counts.astype(float)
    priorities[candidates] = np.inf
    dropped_labels = np.argsort(-priorities, kind="stable")[MAX_AUTHORS:]
    return training_set.exclude_documents(
        document for label in dropped_labels for document in training_set.by_author[authors[label]]
    )
