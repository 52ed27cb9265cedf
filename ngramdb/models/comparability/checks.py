"""The measurements of a batch of texts that calibration and the abstention rules read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, Hashes, Integers, match_sorted
from ngramdb.index.dataset import TrainingSet
from ngramdb.models.comparability.sample import KnownSample, load_author_counts
from ngramdb.models.comparability.spelling import SpellingVariants, fit_spelling_variants
from ngramdb.models.comparability.style_range import (
    StyleRange,
    StyleStatistics,
    fit_style_statistics,
    select_frequent_tokens,
)
from ngramdb.models.records import pack_record, unpack_record
from ngramdb.progress import map_in_threads, split_into_batches
from ngramdb.text.hashing import TokenizedBatch

_BATCH_CHARACTERS = 125_000  # fits in the CPU cache
_RUNNER_UP_COUNT = 3  # a comparison is fair if this many other authors share the text's spelling


class Comparability(NamedTuple):
    """The measurements of some texts. An array is (n_texts, n_authors) unless it says otherwise."""

    top_authors: Integers  # (n_texts,): the author with the highest score
    range_ratios: Floats  # see `StyleRange` for these four
    similarities: Floats
    text_isolations: Floats  # (n_texts,)
    author_isolations: Floats  # (n_authors,)
    spelling_agreements: Floats  # see `SpellingVariants`; the highest of a row is 0
    spelling_advantages: Floats  # (n_texts,): the top author's agreement over the runners-up
    variant_rates: Floats  # (n_texts, 2 · n_pairs)


def fit_comparability(training_set: TrainingSet) -> dict[str, Array]:
    """Return the arrays of a `ComparabilityChecker`."""
    sample = KnownSample.from_training_set(training_set)
    token_ids = select_frequent_tokens(sample)
    tokens = [sample.tokens[index] for index in token_ids]
    counts = load_author_counts(training_set, tokens)
    variants = fit_spelling_variants(training_set, sample)
    return (
        {"comparability.hashes": _hash_tokens([*tokens, *variants.tokens.ravel().tolist()])}
        | pack_record("style_range", fit_style_statistics(training_set, sample, token_ids, counts))
        | pack_record("spelling", variants)
    )


class ComparabilityChecker:
    """Measures texts against the `arrays` that `fit_comparability` returns."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self.style_range = StyleRange(unpack_record("style_range", StyleStatistics, arrays))
        self.spelling = unpack_record("spelling", SpellingVariants, arrays)
        self._hashes, self._columns = np.unique(arrays["comparability.hashes"], return_inverse=True)

    def measure_segments(
        self, windows: Sequence[str], window_to_segment: Integers
    ) -> dict[str, Array]:
        """Return the arrays that `assess` reads, with a row for each segment of `windows`."""
        batches = split_into_batches(windows, len, _BATCH_CHARACTERS)
        counts = np.zeros((window_to_segment[-1] + 1, len(self._hashes) + 2))
        start = 0
        for batch_counts in map_in_threads(self._count_tokens, batches):
            segments = window_to_segment[start : start + len(batch_counts)]
            rows, firsts = np.unique(segments, return_index=True)
            counts[rows] += np.add.reduceat(batch_counts, firsts)
            start += len(batch_counts)
        rates = counts / np.maximum(counts[:, -1:], 1)
        return {"token_rates": rates[:, self._columns], "word_share": rates[:, -2:-1]}

    def assess(
        self, means: dict[str, Array], word_counts: Array, top_authors: Integers
    ) -> Comparability:
        """Return the measurements for `means`, which are averaged rows of `measure_segments`."""
        token_counts = word_counts / np.maximum(means["word_share"][:, 0], 0.1)
        rates, variant_rates = np.hsplit(
            means["token_rates"], [len(self.style_range.statistics.mean_rates)]
        )
        agreements = self.spelling.compute_agreements(variant_rates, token_counts)
        agreements -= agreements.max(axis=1, keepdims=True)
        return Comparability(
            top_authors=top_authors,
            range_ratios=self.style_range.compute_range_ratios(rates, token_counts),
            similarities=self.style_range.compute_similarities(rates, token_counts),
            text_isolations=self.style_range.compute_isolations(rates, token_counts, top_authors),
            author_isolations=self.style_range.statistics.author_isolations,
            spelling_agreements=agreements,
            spelling_advantages=_compute_advantages(agreements, top_authors),
            variant_rates=variant_rates,
        )

    def _count_tokens(self, texts: Sequence[str]) -> Floats:
        """Return each text's count of each known hash, of all words, and of all tokens."""
        batch = TokenizedBatch(texts)
        starts = batch.tokens.starts.searchsorted(batch.starts)
        ends = batch.tokens.starts.searchsorted(batch.ends)
        positions, columns = match_sorted(batch.tokens.hashes, self._hashes)
        rows = ends.searchsorted(positions, side="right")
        is_inside = positions >= np.append(starts, len(batch.is_word))[rows]
        width = len(self._hashes) + 2
        cells = (rows * width + columns)[is_inside]
        counts = np.bincount(cells, minlength=len(texts) * width).reshape(-1, width).astype(float)
        word_offsets = np.flatnonzero(batch.is_word)
        counts[:, -2] = word_offsets.searchsorted(ends) - word_offsets.searchsorted(starts)
        counts[:, -1] = ends - starts
        return counts


def _compute_advantages(agreements: Floats, authors: Integers) -> Floats:
    """Return the agreement of each text's entry in `authors`, minus that of the best others."""
    rows = np.arange(len(agreements))
    deficits = agreements[rows, authors, None] - agreements
    deficits[rows, authors] = np.inf
    count = min(_RUNNER_UP_COUNT, deficits.shape[1] - 1)
    return np.asarray(np.partition(deficits, count - 1, axis=1)[:, :count].mean(axis=1))


def _hash_tokens(tokens: Sequence[str]) -> Hashes:
    batch = TokenizedBatch(tokens)
    return batch.tokens.hashes[batch.tokens.starts.searchsorted(batch.starts)]
