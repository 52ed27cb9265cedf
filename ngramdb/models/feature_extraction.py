"""Building a recipe's vocabulary from the training set alone, and serializing it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array
from ngramdb.errors import InputError
from ngramdb.index.dataset import TrainingSet, encode_training_set
from ngramdb.models.feature_counts import MAX_SHARED_SYMBOLS, TrainingFeatures
from ngramdb.models.recipe import FEATURES, Recipe
from ngramdb.text.feature_selection import (
    LOCALMAXS_SIZES,
    find_most_frequent_words,
    select_conditional_ngrams,
    select_localmaxs_ngrams,
    select_maximal_sequences,
)
from ngramdb.text.symbols import SENTENCE_END, SymbolSequence, Tokenizer
from ngramdb.text.tokenization import split_words
from ngramdb.text.trie import (
    CountedNgrams,
    LinkedNgrams,
    build_linked_ngrams,
    count_distinct_ngrams,
    subtract_linked_ngrams,
)
from ngramdb.text.vocabulary import Vocabulary, select_most_frequent

DEFAULT_THRESHOLD = 0.02
DEFAULT_MIN_COUNT = 5
DEFAULT_FUNCTION_WORD_COUNT = 100
DEFAULT_MIN_DOCUMENTS = 16  # This is σ. A small store uses a fifth of its documents.
# Subtracting the other documents from the store's n-grams is faster from this fraction up.
_MIN_SUBTRACTION_FRACTION = 0.6
_MAX_SUBTRACTION_N = 5  # Subtraction holds the n-grams of every size up to n.
_TERMINATOR = b"\xff"  # UTF-8 never contains this byte.


class _Selection(NamedTuple):
    """The features of one kind, before a limit applies. All methods share them."""

    tokenizer: Tokenizer
    sequence: SymbolSequence  # the training documents
    candidates: list[CountedNgrams]
    source: SymbolSequence  # The positions of `candidates` refer to this sequence.


def extract_features(
    training_set: TrainingSet, recipe: Recipe, limit: int | None
) -> TrainingFeatures:
    """Return the `limit` most frequent features of `recipe` in `training_set`."""
    select = _select_sequences if recipe.feature_kind == "sequences" else _select_ngrams
    settings = [recipe.feature_kind, recipe.resolved_unit, recipe.ngram_sizes]
    settings += (getattr(recipe, name) for name in FEATURES[recipe.feature_kind])
    selection = training_set.snapshot.work_cache.get_or_compute(
        "selection", (training_set.scope, settings), lambda: select(training_set, recipe)
    )
    ngrams = select_most_frequent(selection.source, selection.candidates, limit)
    if not len(ngrams):
        advice = {
            "conditional": ", or lower `threshold=` or `min_count=`",
            "sequences": ", or lower `min_documents=`",
        }.get(recipe.feature_kind, "")
        raise InputError(
            f"the known texts have no features of the kind {recipe.description};"
            f" add more text{advice}"
        )
    return TrainingFeatures(
        training_set=training_set,
        vocabulary=Vocabulary(selection.tokenizer, ngrams),
        sequence=selection.sequence,
    )


def pack_vocabulary(vocabulary: Vocabulary) -> dict[str, Array]:
    """Return `vocabulary` as arrays that the store can cache."""
    function_words = sorted(
        vocabulary.tokenizer.included_words or vocabulary.tokenizer.excluded_words
    )
    return {
        "grams": _pack_strings(vocabulary.ngrams),
        "function_words": _pack_strings(map(str.encode, function_words)),
    }


def unpack_vocabulary(recipe: Recipe, arrays: dict[str, Array]) -> Vocabulary:
    """Restore the vocabulary of `recipe` from the `arrays` of `pack_vocabulary`."""
    function_words = frozenset(map(bytes.decode, _unpack_strings(arrays["function_words"])))
    ngrams = np.array(_unpack_strings(arrays["grams"]), object)
    return Vocabulary(_make_tokenizer(recipe, function_words), ngrams)


def _pack_strings(strings: Iterable[bytes]) -> Array:
    return np.frombuffer(_TERMINATOR.join([*strings, b""]), np.uint8)


def _unpack_strings(packed: Array) -> list[bytes]:
    return packed.tobytes().split(_TERMINATOR)[:-1]


def _select_ngrams(training_set: TrainingSet, recipe: Recipe) -> _Selection:
    tokenizer = _make_tokenizer(recipe)
    sequence = encode_training_set(training_set, tokenizer)
    sizes = LOCALMAXS_SIZES if recipe.feature_kind == "localmaxs" else recipe.ngram_sizes
    source = sequence
    if _can_subtract(training_set, max(sizes)):
        source, ngrams_by_size = _derive_linked_ngrams(training_set, tokenizer, max(sizes))
        candidates = _select_candidates(ngrams_by_size, recipe)
    elif recipe.feature_kind == "ngrams":  # These need no links to their prefixes and suffixes.
        candidates = count_distinct_ngrams(sequence, sizes)
    else:
        candidates = _select_candidates(build_linked_ngrams(sequence, max(sizes)), recipe)
    return _Selection(tokenizer=tokenizer, sequence=sequence, candidates=candidates, source=source)


def _select_candidates(
    ngrams_by_size: dict[int, LinkedNgrams], recipe: Recipe
) -> list[CountedNgrams]:
    """Return the n-grams of `ngrams_by_size` that are features of `recipe`."""
    if recipe.feature_kind == "ngrams":
        return [ngrams_by_size[n].ngrams for n in recipe.ngram_sizes]
    if recipe.feature_kind == "localmaxs":
        return select_localmaxs_ngrams(ngrams_by_size)
    threshold = DEFAULT_THRESHOLD if recipe.threshold is None else recipe.threshold
    min_count = recipe.min_count or DEFAULT_MIN_COUNT
    return select_conditional_ngrams(ngrams_by_size, recipe.ngram_sizes, threshold, min_count)


def _can_subtract(training_set: TrainingSet, max_n: int) -> bool:
    """Return whether to derive the n-grams of `training_set` from those of the whole store."""
    snapshot = training_set.snapshot
    if not snapshot.work_cache.is_enabled or max_n > _MAX_SUBTRACTION_N:
        return False
    store_length = sum(document.characters for document in snapshot.documents)
    fraction = int(training_set.character_counts.sum()) / max(store_length, 1)
    return store_length <= MAX_SHARED_SYMBOLS and fraction >= _MIN_SUBTRACTION_FRACTION


def _derive_linked_ngrams(
    training_set: TrainingSet, tokenizer: Tokenizer, max_n: int
) -> tuple[SymbolSequence, dict[int, LinkedNgrams]]:
    """Return the whole store's sequence, and the n-grams of `training_set` with positions in it."""
    snapshot = training_set.snapshot

    def count_store() -> tuple[SymbolSequence, dict[int, LinkedNgrams]]:
        sequence = encode_training_set(TrainingSet(snapshot), tokenizer)
        return sequence, build_linked_ngrams(sequence, max_n)

    def subtract_excluded() -> tuple[SymbolSequence, dict[int, LinkedNgrams]]:
        sequence, ngrams_by_size = snapshot.work_cache.get_or_compute(
            "store n-grams", (tokenizer, max_n), count_store
        )
        is_excluded = [document.id not in training_set.by_id for document in snapshot.documents]
        return sequence, subtract_linked_ngrams(
            ngrams_by_size, sequence, np.flatnonzero(is_excluded)
        )

    return snapshot.work_cache.get_or_compute(
        "training n-grams", (training_set.scope, tokenizer, max_n), subtract_excluded
    )


def _select_sequences(training_set: TrainingSet, recipe: Recipe) -> _Selection:
    sequence = encode_training_set(training_set, _make_tokenizer(recipe))
    tokenizer = _make_tokenizer(recipe, _resolve_function_words(training_set, recipe, sequence))
    sequence = tokenizer.filter_words(sequence)
    sentences = sequence
    if training_set.normalize.strip_punctuation:
        sentences = tokenizer.encode(_restore_sentence_ends(training_set))
    default_min_documents = max(2, min(DEFAULT_MIN_DOCUMENTS, len(training_set.documents) // 5))
    min_documents = recipe.min_documents or default_min_documents
    candidates = select_maximal_sequences(sentences, min_documents)
    return _Selection(
        tokenizer=tokenizer, sequence=sequence, candidates=candidates, source=sentences
    )


def _make_tokenizer(recipe: Recipe, function_words: frozenset[str] | None = None) -> Tokenizer:
    """Return the tokenizer of `recipe`. Without `function_words`, it keeps every symbol."""
    included_words = function_words if recipe.words == "function" else None
    excluded_words = function_words if recipe.words == "content" else None
    splits_sentences = recipe.feature_kind == "sequences"
    return Tokenizer(
        recipe.resolved_unit, splits_sentences, included_words, excluded_words or frozenset()
    )


def _resolve_function_words(
    training_set: TrainingSet, recipe: Recipe, sequence: SymbolSequence
) -> frozenset[str]:
    """Return the function words of `recipe`, or else the most frequent words of `sequence`."""
    if recipe.function_words is None:
        return find_most_frequent_words(sequence, DEFAULT_FUNCTION_WORD_COUNT)
    normalized = training_set.normalize(" ".join(recipe.function_words))
    return frozenset(word.lower() for word in split_words(normalized))


def _restore_sentence_ends(training_set: TrainingSet) -> list[str]:
    """Return the texts of a store that strips punctuation, with a period between sentences."""
    normalize = training_set.normalize
    normalize_with_punctuation = replace(normalize, strip_punctuation=False)
    texts = (
        normalize_with_punctuation(training_set.get_raw_text(document))
        for document in training_set.documents
    )
    return [". ".join(map(normalize, SENTENCE_END.split(text))) for text in texts]
