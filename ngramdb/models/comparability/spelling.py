"""Spelling variants that divide a store's authors, such as "do" and "doe", in any language.

Two words that differ by one letter are variants if one author never writes the second, another
mostly does, and the same edit separates the same two authors in several other pairs of words.
The last condition excludes accidents, such as "bank" and "back".
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, permutations
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, Integers, rank_descending
from ngramdb.index.dataset import TrainingSet
from ngramdb.models.comparability.sample import KnownSample, load_author_counts
from ngramdb.text.token_sequences import find_token_spans
from ngramdb.wording import join_names

# Two agreements that differ by this much mean two editions: about one token in 200 is spelled in a
# way that only one of the authors uses.
MIN_SPELLING_DIFFERENCE = 12
_MAX_WORD_COUNT = 2000
_MIN_WORD_COUNT = 150
_MAX_TABLE_CELLS = 100_000  # words times authors; it bounds the time of the join
_MAX_WORD_LENGTH = 20
_MAX_EXAMPLES = 3
_MIN_PAIR_COUNT = 5  # the occurrences of a pair that show an author's preference
_MAX_STRAY_SHARE = 0.02  # an author may quote a spelling that they never use
# One edit must separate two authors in this many pairs, and in this share of those that both use.
_MIN_EDIT_PAIRS = 4
_MIN_EDIT_SHARE = 0.25
_PRIOR_COUNT = 2  # the weight of the average author in an author's preference
_PRIOR_TOKEN_COUNT = 300  # added to a text's length, so that a few words show no orthography

type _Edit = tuple[str, str, bool, bool]  # old letter, new letter, at the start, at the end


class SpellingVariants(NamedTuple):
    """Pairs of variants. Most stores have none."""

    tokens: Array  # (n_pairs, 2): folded
    forms: Array  # (n_pairs, 2): as the known texts have them, in lower case
    log_shares: Array  # (n_authors, n_pairs, 2): how often each author chooses each variant
    author_rates: Array  # (n_authors, n_pairs, 2)

    def compute_agreements(self, rates: Floats, token_counts: Floats) -> Floats:
        """Return the log likelihood of each text's spellings by each author, per 1,000 tokens.

        `rates` has shape (n_texts, 2 · n_pairs), and the result (n_texts, n_authors).
        """
        scales = 1000 * token_counts / (token_counts + _PRIOR_TOKEN_COUNT)
        log_shares = self.log_shares.reshape(len(self.log_shares), self.tokens.size)
        return np.asarray(scales[:, None] * (rates @ log_shares.T.astype(float)))

    def list_examples(self, rates: Array, author: int, others: Integers) -> list[tuple[str, str]]:
        """Return a text's spellings that favor `author` over `others`, each with its variant.

        `rates` are the text's, of size 2 · n_pairs. The strongest example is first.
        """
        margins = self.log_shares[author] - self.log_shares[others].mean(axis=0)
        strengths = rates.ravel() * margins.ravel()
        pairs, sides = np.divmod(np.argsort(-strengths)[: (strengths > 0).sum()], 2)
        examples: list[tuple[str, str]] = []
        for pair, side in zip(pairs, sides, strict=True):
            form, variant = self.forms[pair, [side, 1 - side]].tolist()
            # A word's second pair is often an accident, such as "yee" and "yes" after "ye".
            if {form, variant}.isdisjoint(chain.from_iterable(examples)):
                examples.append((form, variant))
        return examples


def format_examples(examples: Sequence[tuple[str, str]]) -> str:
    """Return the first few of `examples` in words, such as "⟨do⟩ for ⟨doe⟩"."""
    return join_names([f"⟨{form}⟩ for ⟨{variant}⟩" for form, variant in examples[:_MAX_EXAMPLES]])


def describe_spelling_differences(training_set: TrainingSet) -> dict[str, str]:
    """Return a sentence on each author who is spelled unlike most others, the most unlike first."""
    variants = fit_spelling_variants(training_set, KnownSample.from_training_set(training_set))
    margins = variants.log_shares - np.median(variants.log_shares, axis=0)
    differences = 1000 * (variants.author_rates * margins).sum(axis=(1, 2))
    authors = np.arange(len(differences))
    sentences = {}
    for author in np.argsort(-differences)[: (differences >= MIN_SPELLING_DIFFERENCE).sum()]:
        name = training_set.authors[author]
        examples = variants.list_examples(
            variants.author_rates[author], author, authors[authors != author]
        )
        sentences[name] = (
            f"{name} is spelled unlike most other authors, with {format_examples(examples)}"
        )
    return sentences


def fit_spelling_variants(training_set: TrainingSet, sample: KnownSample) -> SpellingVariants:
    """Find the variants among the frequent words of `sample`, from the counts of all authors."""
    token_ids = _select_words(sample, len(training_set.authors))
    pairs_by_edit = _group_pairs_by_edit([sample.tokens[index] for index in token_ids])
    words = np.unique([word for pairs in pairs_by_edit for word in pairs.ravel()]).astype(np.int64)
    counts = np.zeros((len(training_set.authors), len(token_ids)))
    counts[:, words] = load_author_counts(
        training_set, [sample.tokens[index] for index in token_ids[words]]
    )
    variants = [pairs[_mark_variants(counts[:, pairs])] for pairs in pairs_by_edit]
    pairs = np.unique(np.sort(np.vstack([np.zeros((0, 2), np.int64), *variants])), axis=0)

    pair_counts = counts[:, pairs]
    totals = pair_counts.sum(axis=2, keepdims=True)
    mean_shares = ((pair_counts + 0.5) / (totals + 1)).mean(axis=0)
    shares = (pair_counts + _PRIOR_COUNT * mean_shares) / (totals + _PRIOR_COUNT)
    rates = pair_counts / np.maximum(training_set.token_totals, 1)[:, None, None]
    variant_ids = token_ids[pairs].ravel()
    return SpellingVariants(
        tokens=np.array([sample.tokens[index] for index in variant_ids], str).reshape(-1, 2),
        forms=np.array(list(_iter_forms(sample, variant_ids)), str).reshape(-1, 2),
        log_shares=np.log(shares.clip(_MAX_STRAY_SHARE, 1 - _MAX_STRAY_SHARE), dtype=np.float32),
        author_rates=rates.astype(np.float32),
    )


def _select_words(sample: KnownSample, author_count: int) -> Integers:
    """Return the ids of the most frequent words of two letters or more."""
    max_count = np.clip(_MAX_TABLE_CELLS // author_count, _MIN_WORD_COUNT, _MAX_WORD_COUNT)
    counts = np.bincount(sample.token_ids, minlength=1)
    ranking = rank_descending(counts)[: min(max_count, (counts > 1).sum())]
    words = (sample.tokens[index] for index in ranking)
    return ranking[[1 < len(word) <= _MAX_WORD_LENGTH and not word.isdigit() for word in words]]


def _group_pairs_by_edit(words: Sequence[str]) -> list[Integers]:
    """Return, for each edit that enough pairs of `words` differ by, those pairs' indices."""
    words_by_context = defaultdict(list)
    for index, word in enumerate(words):
        for offset in range(len(word)):
            words_by_context[word[:offset], word[offset + 1 :]].append((word[offset], index))
    word_indices = {word: index for index, word in enumerate(words)}
    pairs_by_edit: dict[_Edit, list[tuple[int, int]]] = defaultdict(list)
    for (prefix, suffix), entries in words_by_context.items():
        if prefix + suffix in word_indices:
            entries.append(("", word_indices[prefix + suffix]))
        for (old, first), (new, second) in permutations(entries, 2):
            pairs_by_edit[old, new, not prefix, not suffix].append((first, second))
    return [np.array(pairs) for pairs in pairs_by_edit.values() if len(pairs) >= _MIN_EDIT_PAIRS]


def _mark_variants(counts: Floats) -> Array:
    """Return a mask of the variants among the pairs of one edit: (n_authors, n_pairs, 2)."""
    totals = counts.sum(axis=2)
    is_used = totals >= _MIN_PAIR_COUNT
    is_avoided = is_used & (counts[..., 1] <= _MAX_STRAY_SHARE * totals)
    is_preferred = is_used & (counts[..., 1] >= counts[..., 0])
    left = np.flatnonzero(is_avoided.sum(axis=1) >= _MIN_EDIT_PAIRS)
    right = np.flatnonzero(is_preferred.sum(axis=1) >= _MIN_EDIT_PAIRS)
    separating_counts = is_avoided[left].astype(np.float32) @ is_preferred[right].T
    common_counts = is_used[left].astype(np.float32) @ is_used[right].T
    is_separated = separating_counts >= np.maximum(_MIN_EDIT_PAIRS, _MIN_EDIT_SHARE * common_counts)
    return np.asarray((is_avoided[left] & (is_separated @ is_preferred[right])).any(axis=0))


def _iter_forms(sample: KnownSample, token_ids: Integers) -> Iterator[str]:
    """Yield each of `token_ids` as it first occurs in `sample`, in lower case."""
    ends = np.cumsum(sample.token_counts)
    spans: dict[int, tuple[Integers, Integers]] = {}
    for token_id in token_ids.tolist():
        position = int((sample.token_ids == token_id).argmax())
        excerpt = int(ends.searchsorted(position, side="right"))
        if excerpt not in spans:
            spans[excerpt] = find_token_spans(sample.texts[excerpt])
        start, end = (offsets[position - ends[excerpt]] for offsets in spans[excerpt])
        yield sample.texts[excerpt][start:end].lower()
