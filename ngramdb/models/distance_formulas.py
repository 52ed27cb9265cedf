"""The published profile distances.

For an n-gram's relative frequencies p and q in two profiles, δ(p, q) = (2 (p − q) / (p + q))².
An n-gram in only one of the profiles adds δ = 4, so each distance follows from the common n-grams
and the profiles' lengths.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, Integers
from ngramdb.index.profiles import Profile, ProfileIndex


class JoinStatistics(NamedTuple):
    """The aggregates of one text's join, which broadcast together. Every formula is linear."""

    delta_sum: Array | int  # Σ δ over the common n-grams.
    common_count: Array | int
    author_length: Array | int
    text_length: Array | int


def score_zecevic(statistics: JoinStatistics) -> Array:
    """Return −Σ δ over the author's profile (Zečević 2011)."""
    unmatched_count = statistics.author_length - statistics.common_count
    return -np.add(statistics.delta_sum, 4 * unmatched_count)


def score_keselj(statistics: JoinStatistics) -> Array:
    """Return −Σ δ over both profiles (Kešelj and others 2003)."""
    total_length = statistics.author_length + statistics.text_length
    return -np.add(statistics.delta_sum, 4 * (total_length - 2 * statistics.common_count))


def score_d1(statistics: JoinStatistics) -> Array:
    """Return −Σ δ over the text's profile (Stamatatos 2007)."""
    unmatched_count = statistics.text_length - statistics.common_count
    return -np.add(statistics.delta_sum, 4 * unmatched_count)


def score_spi(statistics: JoinStatistics) -> Array:
    """Return the number of common n-grams (Frantzeskou and others 2006)."""
    return np.asarray(statistics.common_count, float)


type Formula = Callable[[JoinStatistics], Array]

# A higher score is closer, so the three distances are negated.
FORMULAS: dict[str, Formula] = {
    "zecevic": score_zecevic,
    "keselj": score_keselj,
    "d1": score_d1,
    "spi": score_spi,
}


def compute_deltas(p: Floats, q: Floats) -> Floats:
    """Return δ of each pair of the relative frequencies `p` and `q`."""
    deltas = p - q  # The remaining steps are in place, which is faster.
    deltas /= p + q
    deltas *= deltas
    deltas *= 4
    return deltas


def score_matches(formula: Formula, deltas: Floats) -> Floats:
    """Return what each common n-gram adds to the score of profiles without common n-grams."""
    per_match = JoinStatistics(delta_sum=deltas, common_count=1, author_length=0, text_length=0)
    increments = formula(per_match)
    return increments if increments.ndim else np.full(len(deltas), increments)


def compute_join_statistics(index: ProfileIndex, query: Profile) -> JoinStatistics:
    """Return the statistics of `query` in `index`, which broadcast to (n_authors,)."""
    _, entry_indices, deltas = _match_profiles(index, query)
    authors = index.authors[entry_indices]
    return JoinStatistics(
        delta_sum=np.bincount(authors, weights=deltas, minlength=len(index.lengths)),
        common_count=np.bincount(authors, minlength=len(index.lengths)),
        author_length=index.lengths,
        text_length=len(query.ngram_ids),
    )


def split_margin(
    formula: Formula, index: ProfileIndex, query: Profile, author: int, runner_up: int
) -> tuple[float, Floats]:
    """Split the margin of `author` over `runner_up` into a baseline and contributions.

    The baseline is the margin if no n-gram were common. The contributions are those of the
    n-grams of `query`, of shape (n_entries,).
    """
    signs = np.zeros(len(index.lengths))
    signs[author] += 1
    signs[runner_up] -= 1
    text_length = len(query.ngram_ids)
    no_matches = JoinStatistics(
        delta_sum=0,
        common_count=np.zeros(len(signs), np.int64),
        author_length=index.lengths,
        text_length=text_length,
    )
    query_indices, entry_indices, deltas = _match_profiles(index, query)
    increments = score_matches(formula, deltas) * signs[index.authors[entry_indices]]
    contributions = np.bincount(query_indices, weights=increments, minlength=text_length)
    return float(formula(no_matches) @ signs), contributions.astype(float)


def _match_profiles(index: ProfileIndex, query: Profile) -> tuple[Integers, Integers, Floats]:
    """Return each common n-gram's index into `query`, its index into `index`, and its δ."""
    query_indices, entry_indices = index.match_ngrams(query)
    deltas = compute_deltas(query.frequencies[query_indices], index.frequencies[entry_indices])
    return query_indices, entry_indices, deltas
