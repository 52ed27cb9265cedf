"""Merging a method's n-grams into readable phrases.

Each n-gram is widened to the run of tokens that it overlaps. The strongest run is extended one
token at a time, while the same token is adjacent to every occurrence and adds evidence of the same
sign. The phrase then takes the value of every n-gram inside it, so no n-gram is split or counted
twice.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Floats, Integers, concatenate_ranges
from ngramdb.models.base import Contributions
from ngramdb.text.tokenization import classify_code_points, to_code_points, tokenize

_MAX_PHRASE_LENGTH = 6  # in tokens, unless a single n-gram is longer
_MIN_RELATIVE_GAIN = 0.25  # what another token must add, as a share of the phrase's value
_SEEDS_PER_PHRASE = 4  # most seeds overlap a stronger one


class PhraseSpan(NamedTuple):
    """A phrase's total value, and the character offsets of its first occurrence."""

    value: float
    start: int
    end: int
    occurrence_count: int


class TokenContributions:
    """A text's contributions, mapped to its word and punctuation tokens.

    The private methods take a phrase as `positions`, the index of the first token of each
    occurrence, and `length`, its number of tokens.
    """

    def __init__(self, text: str, contributions: Contributions) -> None:
        self.text = text
        self.contributions = contributions
        self.starts, self.ends, self.is_word = tokenize(classify_code_points(to_code_points(text)))
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        self.tokens = [text[start:end] for start, end in spans]

        # An n-gram of whitespace alone is assigned to an adjacent token.
        token_count = len(self.tokens)
        first_tokens = self.ends.searchsorted(contributions.starts, side="right")
        first_tokens = first_tokens.clip(max=token_count - 1)
        last_tokens = np.maximum(self.starts.searchsorted(contributions.ends) - 1, first_tokens)
        run_keys, runs = np.unique(first_tokens * token_count + last_tokens, return_inverse=True)
        self._first_tokens, self._last_tokens = np.divmod(run_keys, token_count)
        self._run_values = np.bincount(runs, contributions.values, len(run_keys)).astype(float)

    def compute_token_values(self) -> Floats:
        """Return each token's value. An n-gram's is divided evenly among the tokens it overlaps."""
        lengths = self._last_tokens - self._first_tokens + 1
        token_indices = concatenate_ranges(self._first_tokens, lengths)
        shares = np.repeat(self._run_values / lengths, lengths)
        return np.bincount(token_indices, shares, len(self.tokens)).astype(float)

    def find_phrases(self, limit: int) -> list[PhraseSpan]:
        """Return at least `limit` phrases of each sign if there are so many, in arbitrary order."""
        remaining_values = self._run_values.copy()
        is_covered = np.zeros(len(self.tokens), dtype=bool)
        string_ids = self._assign_string_ids()
        phrases: list[PhraseSpan] = []
        for sign in (1, -1):
            max_count = len(phrases) + limit * _SEEDS_PER_PHRASE
            for seed in self._iter_seeds(string_ids, sign):
                if len(phrases) == max_count:
                    break
                if is_covered[_list_token_indices(*seed)].all():
                    continue  # stronger phrases have taken all of its value
                positions, length = self._extend_phrase(*seed, sign * remaining_values)
                runs = self._find_enclosed_runs(positions, length)
                value = float(remaining_values[runs].sum())
                if sign * value > 0:
                    remaining_values[runs] = 0
                    is_covered[_list_token_indices(positions, length)] = True
                    phrase = PhraseSpan(
                        value=value,
                        start=int(self.starts[positions[0]]),
                        end=int(self.ends[positions[0] + length - 1]),
                        occurrence_count=len(positions),
                    )
                    phrases.append(phrase)
        return phrases

    def find_ngram_spans(self, phrase: PhraseSpan) -> list[tuple[int, int]]:
        """Return the spans of the n-grams in `phrase` that have its sign, the strongest first."""
        starts = self.contributions.starts
        ends = self.contributions.ends
        values = self.contributions.values * np.sign(phrase.value)
        indices = np.flatnonzero((starts >= phrase.start) & (ends <= phrase.end) & (values > 0))
        ranking = indices[np.argsort(-values[indices], kind="stable")]
        return list(zip(starts[ranking].tolist(), ends[ranking].tolist(), strict=True))

    def _assign_string_ids(self) -> Integers:
        """Return an id for each run, which is the same for runs with the same text."""
        starts = self.starts[self._first_tokens].tolist()
        ends = self.ends[self._last_tokens].tolist()
        ids: dict[str, int] = {}
        strings = (self.text[start:end] for start, end in zip(starts, ends, strict=True))
        return np.array([ids.setdefault(string, len(ids)) for string in strings], dtype=np.int64)

    def _iter_seeds(self, string_ids: Integers, sign: int) -> Iterator[tuple[Integers, int]]:
        """Yield the positions and length of each string whose total has `sign`, strongest first."""
        totals = sign * np.bincount(string_ids, self._run_values).astype(float)
        for string_id in np.argsort(-totals, kind="stable")[: (totals > 0).sum()]:
            runs = np.flatnonzero(string_ids == string_id)
            length = int(self._last_tokens[runs[0]] - self._first_tokens[runs[0]] + 1)
            yield self._first_tokens[runs], length

    def _extend_phrase(
        self, positions: Integers, length: int, run_values: Floats
    ) -> tuple[Integers, int]:
        """Return the phrase, extended greedily while that raises its sum of `run_values` enough."""
        while length < _MAX_PHRASE_LENGTH:
            extensions = [
                (run_values[self._find_enclosed_runs(shifted, length + 1)].sum(), shifted)
                for shifted in (positions, positions - 1)
                if self._has_identical_occurrences(shifted, length + 1)
            ]
            best_value, best_positions = max(
                extensions, key=lambda extension: extension[0], default=(0, positions)
            )
            current_value = run_values[self._find_enclosed_runs(positions, length)].sum()
            if best_value <= (1 + _MIN_RELATIVE_GAIN) * abs(current_value):
                break
            positions = best_positions
            length += 1
        return positions, length

    def _has_identical_occurrences(self, positions: Integers, length: int) -> bool:
        if positions[0] < 0 or positions[-1] + length > len(self.tokens):
            return False
        spans = zip(self.starts[positions], self.ends[positions + length - 1], strict=True)
        return len({self.text[start:end] for start, end in spans}) == 1

    def _find_enclosed_runs(self, positions: Integers, length: int) -> Integers:
        """Return the indices of the runs that lie entirely within an occurrence of the phrase."""
        first_runs = self._first_tokens.searchsorted(positions)
        run_counts = self._first_tokens.searchsorted(positions + length) - first_runs
        runs = concatenate_ranges(first_runs, run_counts)
        return np.unique(runs[self._last_tokens[runs] < np.repeat(positions + length, run_counts)])


def _list_token_indices(positions: Integers, length: int) -> Integers:
    return concatenate_ranges(positions, np.full(len(positions), length))
