"""Charts over the character offsets of a text: rolling attribution and author changes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ngramdb.attribution.checks import has_capped_probabilities
from ngramdb.attribution.rolling import Window
from ngramdb.errors import OptionError
from ngramdb.report.chart import Chart, ChartFigure
from ngramdb.report.labels import format_tick
from ngramdb.report.style import FONT_SIZE, LIGHT_GRAY, PALETTE, Legend, Marker, assign_markers
from ngramdb.results import ReasonCode
lazy from ngramdb.similarity.change_points import Part

_MIN_LINES = 3
_MAX_LINES = 6
_MAX_WINDOWS_WITH_MARKERS = 60
_BAND_HEIGHT_BY_VERDICT = {"attributed": 1, "uncertain": 0.45, "none": 0.14}
_MAX_ROWS = 14


class _Span(NamedTuple):
    """A rectangle over the characters from `start` to `end`."""

    start: int
    end: int
    bottom: float
    top: float
    color: str
    tooltip: str


def make_rolling_chart(windows: Sequence[Window], pinned_authors: Sequence[str] = ()) -> Chart:
    """Return a line of scores for each top author, above a band of each window's closest author.

    The `pinned_authors` always have a line, and get the first colors.
    """
    scored_windows = [window for window in windows if window.candidates]
    if not scored_windows:
        raise OptionError("there is no window with a score to draw")
    notes = [
        f"Scores in windows of {windows[0].end - windows[0].start:,} characters. Higher is closer.",
        "The band has the closest author's colour, or grey if that author has no line or a check"
        " failed.",
        "It is tall for “attributed”, low for “uncertain”, and a thread for “none”.",
    ]
    authors = list(dict.fromkeys([*pinned_authors, *_select_top_authors(scored_windows)]))
    markers = assign_markers(authors[:_MAX_LINES])
    legend = Legend(markers)
    min_score, max_score = _compute_score_range(scored_windows, markers)
    is_distance = any(
        window.candidates[0].score < window.candidates[-1].score for window in scored_windows
    )

    def draw(figure: ChartFigure) -> None:
        score_axes, band_axes = figure.subplots(2, sharex=True, height_ratios=(9, 1))
        _draw_score_lines(score_axes, scored_windows, markers, min_score, max_score)
        score_axes.set_ylim((max_score, min_score) if is_distance else (min_score, max_score))
        _configure_score_axes(score_axes)
        figure.add_legend(legend)
        _draw_spans(figure, band_axes, list(_iter_band_spans(windows, markers)), windows[-1].end)
        band_axes.set(ylim=(0, 1), yticks=[])

    return Chart(title="Window by window", notes=notes, height=295 + legend.height, draw=draw)


def make_changes_chart(parts: Sequence[Part]) -> Chart:
    """Return a chart with one row for each author of `parts`. Excess authors share the last row."""
    notes = [parts[0].note or "Parts in one row are alike enough to be by one author."]
    if any(part.reason_code == ReasonCode.MIXED for part in parts):
        notes = ["A part is mixed, so a row may have several authors."]
    groups = list(dict.fromkeys(part.group for part in parts))
    row_labels = [f"author {group}" for group in groups]
    if len(groups) > _MAX_ROWS:
        row_labels[_MAX_ROWS - 1 :] = [f"{len(groups) - _MAX_ROWS + 1:,} others"]
        del groups[_MAX_ROWS - 1 :]
    row_count = len(row_labels)
    row_by_group = {group: row for row, group in enumerate(groups)}
    spans = []
    for part in parts:
        row = row_by_group.get(part.group, row_count - 1)
        spans.append(
            _Span(
                start=part.start,
                end=part.end,
                bottom=row - 0.36,
                top=row + 0.36,
                color=PALETTE[row % len(PALETTE)] if part.group in row_by_group else LIGHT_GRAY,
                tooltip=f"{part.start:,} to {part.end:,}: author {part.group}",
            )
        )

    def draw(figure: ChartFigure) -> None:
        axes = figure.subplots()
        _draw_spans(figure, axes, spans, max(part.end for part in parts))
        for row, label in enumerate(row_labels):
            figure.add_row_label(axes, row, label, font_size=FONT_SIZE, max_width=200, pad=8)
        axes.set(ylim=(row_count - 0.5, -0.5), yticks=range(row_count), yticklabels=[])
        axes.grid(axis="y")

    return Chart(title="Changes of author", notes=notes, height=24 * row_count + 48, draw=draw)


def _select_top_authors(windows: Sequence[Window]) -> list[str]:
    """Return the authors who are closest in some window, padded with runners-up to `_MIN_LINES`."""
    closest_counts = Counter(window.candidates[0].author for window in windows)
    top_counts = Counter(
        candidate.author for window in windows for candidate in window.candidates[:_MIN_LINES]
    )
    ranking = sorted(top_counts, key=lambda author: (-closest_counts[author], -top_counts[author]))
    return ranking[: max(len(closest_counts), _MIN_LINES)]


def _compute_score_range(
    windows: Sequence[Window], markers: dict[str, Marker]
) -> tuple[float, float]:
    """Return the padded minimum and maximum of the scores of the authors in `markers`."""
    # A window that copies a known text is an outlier, which would compress all other scores.
    original_windows = [window for window in windows if not window.copy_of] or windows
    scores = [
        candidate.score
        for window in original_windows
        for candidate in window.candidates
        if candidate.author in markers
    ]
    margin = (max(scores) - min(scores)) / 20 or 1
    return min(scores) - margin, max(scores) + margin


def _draw_score_lines(
    axes: Axes,
    windows: Sequence[Window],
    markers: dict[str, Marker],
    min_score: float,
    max_score: float,
) -> None:
    """Draw the clipped scores of each author in `markers`, with the first author on top."""
    points_by_author: dict[str, list[tuple[float, float]]] = {author: [] for author in markers}
    for window in windows:
        midpoint = (window.start + window.end) / 2
        for candidate in window.candidates:
            if candidate.author in markers:
                points_by_author[candidate.author].append((midpoint, candidate.score))
    for author, points in reversed(points_by_author.items()):
        is_short = len(points) <= _MAX_WINDOWS_WITH_MARKERS
        axes.plot(
            [midpoint for midpoint, _ in points],
            [min(max(score, min_score), max_score) for _, score in points],
            linewidth=1.8 if is_short else 1.1,
            markevery=1 if is_short else len(points) // 12,
            clip_on=False,
            **markers[author].to_line_kwargs(5.5),
        )


def _configure_score_axes(axes: Axes) -> None:
    axes.grid(axis="y")
    axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter(format_tick)
    axes.xaxis.set_visible(False)
    axes.spines["bottom"].set_visible(False)


def _iter_band_spans(windows: Sequence[Window], markers: dict[str, Marker]) -> Iterator[_Span]:
    """Yield one span for each run of `windows` with the same result of `_get_band_key`."""
    # The boundary between two overlapping windows is the midpoint of their overlap.
    midpoints = [(left.end + right.start) // 2 for left, right in pairwise(windows)]
    boundaries = [0, *midpoints, windows[-1].end]
    runs = groupby(range(len(windows)), key=lambda index: _get_band_key(windows[index]))
    for (closest, verdict, failed_check), run in runs:
        if closest is None:
            continue
        indices = list(run)
        start = max(boundaries[indices[0]], windows[indices[0]].start)
        end = min(boundaries[indices[-1] + 1], windows[indices[-1]].end)
        has_color = closest in markers and not failed_check
        suffix = f" ({failed_check})" if failed_check else ""
        yield _Span(
            start=start,
            end=end,
            bottom=0,
            top=_BAND_HEIGHT_BY_VERDICT[verdict],
            color=markers[closest].color if has_color else LIGHT_GRAY,
            tooltip=f"{start:,} to {end:,}: {closest}, {verdict}{suffix}",
        )


def _get_band_key(window: Window) -> tuple[str | None, str, str | None]:
    """Return the closest author of `window`, its verdict and the code that caps it, if any."""
    is_capped = has_capped_probabilities(window.reason_code)
    return window.closest, window.verdict, window.reason_code if is_capped else None


def _draw_spans(figure: ChartFigure, axes: Axes, spans: Sequence[_Span], text_length: int) -> None:
    """Draw `spans` over an x axis of character offsets from 0 to `text_length`."""
    vertices = [
        [(start, bottom), (end, bottom), (end, top), (start, top)]
        for start, end, bottom, top, _, _ in spans
    ]
    rectangles = PolyCollection(vertices, facecolors=[span.color for span in spans], linewidths=0)
    figure.add_tooltips(axes.add_collection(rectangles), [span.tooltip for span in spans])
    axes.set(xlim=(0, max(text_length, 1)), xlabel="characters from the start")
    axes.locator_params(axis="x", nbins=7, steps=[1, 2, 5, 10], integer=True)
    axes.xaxis.set_major_formatter(format_tick)
