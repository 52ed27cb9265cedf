"""Divide a text among the known authors, by Viterbi decoding of its windows' likelihood ratios.

A state is an author's index in `Fitted.authors` or, one past the last, an unknown author. All
ratios are natural logarithms against an unknown author, whose own ratio is therefore 0.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, Integers, find_run_indptr
from ngramdb.attribution.fitted import Fitted

# In characters. A window is about a scene or a page, and a slice is the resolution of a boundary.
_WINDOW_LENGTH = 2500
_SLICE_LENGTH = 500
# The negative log prior of a change after a window, about 1 in 150. The states share that prior.
_SWITCH_PENALTY = 5.0
# Windows are not independent: in a long text, a drift of topic can outweigh any switch penalty. So
# the mean log ratio between two runs' states must also shift by this much across their boundary.
# That is what results if an average window on each side favors its own state by 12 to 1.
_MIN_CONTRAST = 5.0


class AuthorRun(NamedTuple):
    """The characters from `start` to the next run's start, which are best explained by `state`."""

    start: int
    state: int


def find_author_runs(text: str, fitted: Fitted) -> list[AuthorRun]:
    """Return the runs of `text`, in order. There is at least one, and the first starts at 0."""
    offsets = _split_range(0, len(text), _WINDOW_LENGTH)
    log_ratios, is_informative = _score_spans(text, offsets, fitted)
    if not is_informative.any():
        return [AuthorRun(start=0, state=len(fitted.authors))]
    starts, ends = offsets[:-1][is_informative], offsets[1:][is_informative]
    indptr, states = segment_log_ratios(log_ratios[is_informative])

    runs = [AuthorRun(start=0, state=states[0])]
    midpoints = (starts[indptr[:-1]] + ends[indptr[1:] - 1]) // 2
    for index, window in enumerate(indptr[1:-1].tolist()):
        # The midpoints limit the search, so that two boundaries cannot cross.
        start = max(starts[window - 1], midpoints[index])
        end = min(ends[window], midpoints[index + 1])
        boundary = _refine_boundary(text, fitted, start, end, states[index], states[index + 1])
        runs.append(AuthorRun(start=boundary, state=states[index + 1]))
    return runs


def segment_log_ratios(log_ratios: Floats) -> tuple[Integers, list[int]]:
    """Return the index pointer and the states of the runs of `log_ratios`: (n_windows, n_states).

    The boundaries of the Viterbi path are removed, weakest first, until all have `_MIN_CONTRAST`.
    """
    indptr = find_run_indptr(_decode_states(log_ratios))
    sums = np.add.reduceat(log_ratios, indptr[:-1])
    while True:
        means = sums / np.diff(indptr)[:, None]
        states = means.argmax(axis=1)
        left = np.arange(len(states) - 1)
        right = left + 1
        contrasts = (means[left, states[left]] - means[left, states[right]]) + (
            means[right, states[right]] - means[right, states[left]]
        )
        if (contrasts >= _MIN_CONTRAST).all():
            return indptr, states.tolist()
        weakest = contrasts.argmin()
        sums[weakest] += sums[weakest + 1]
        sums = np.delete(sums, weakest + 1, axis=0)
        indptr = np.delete(indptr, weakest + 1)


def _decode_states(log_ratios: Floats) -> Integers:
    """Return the state of each row of `log_ratios` on the path with the highest penalized sum."""
    window_count, state_count = log_ratios.shape
    penalty = _SWITCH_PENALTY + np.log(state_count)
    # Every switch costs the same, so the best path into any new state is from the best state.
    best_predecessors = np.zeros(window_count, np.int64)
    is_switch = np.zeros(log_ratios.shape, bool)
    totals = np.zeros(state_count)
    for window, row in enumerate(log_ratios):
        best_predecessors[window] = totals.argmax()
        switch_total = totals.max() - penalty
        is_switch[window] = totals < switch_total
        totals = np.maximum(totals, switch_total) + row

    states = np.empty(window_count, np.int64)
    state = totals.argmax()
    for window in reversed(range(window_count)):
        states[window] = state
        if is_switch[window, state]:
            state = best_predecessors[window]
    return states


def _refine_boundary(
    text: str, fitted: Fitted, start: int, end: int, left_state: int, right_state: int
) -> int:
    """Return the offset strictly between `start` and `end` that best separates the two states."""
    offsets = _split_range(start, end, _SLICE_LENGTH, min_count=2)
    log_ratios, _ = _score_spans(text, offsets, fitted)
    totals = (log_ratios[:-1, left_state] - log_ratios[:-1, right_state]).cumsum()
    # Uninformative slices tie, so the median is taken.
    best_offsets = offsets[1:-1][totals == totals.max()]
    return int(best_offsets[len(best_offsets) // 2])


def _split_range(start: int, end: int, length: int, min_count: int = 1) -> Integers:
    """Return the offsets that divide `start` to `end` into equal spans of about `length`."""
    span_count = max(round((end - start) / length), min_count)
    return np.linspace(start, end, span_count + 1).astype(np.int64)


def _score_spans(text: str, offsets: Integers, fitted: Fitted) -> tuple[Floats, Array]:
    """Return the log ratios of the spans between `offsets`, and a mask of the informative spans.

    The ratios have shape (n_spans, n_states), and are 0 for a span with an abstention reason.
    """
    log_ratios = np.zeros((len(offsets) - 1, len(fitted.authors) + 1))
    is_informative = np.zeros(len(log_ratios), bool)
    first_row = 0
    for batch in fitted.score_texts(text[start:end] for start, end in pairwise(offsets.tolist())):
        if batch.log_ratios is not None:
            has_reason = np.array([reason is not None for reason in batch.abstention_reasons])
            rows = np.flatnonzero(~has_reason & np.isfinite(batch.log_ratios).all(axis=1))
            log_ratios[first_row + rows, :-1] = batch.log_ratios[rows]
            is_informative[first_row + rows] = True
        first_row += len(batch.texts)
    return log_ratios, is_informative
