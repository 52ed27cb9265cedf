"""Horizontal bar charts."""

from collections.abc import Sequence
from typing import NamedTuple

from ngramdb.attribution.checks import has_capped_probabilities
from ngramdb.report.chart import Chart, ChartFigure
from ngramdb.report.labels import format_number, format_probability
from ngramdb.report.style import BLUE, DARK_GRAY, LIGHT_GRAY, ORANGE
from ngramdb.results import Attribution

_MAX_CANDIDATES = 10


class Bar(NamedTuple):
    """One bar, with `label` to its left and `caption` to its right."""

    label: str
    value: float
    caption: str
    color: str = BLUE


def make_bar_chart(title: str, notes: Sequence[str], bars: Sequence[Bar]) -> Chart:
    """Return a chart with one row for each of `bars`, from top to bottom."""
    row_height, font_size = (22, 12) if len(bars) <= 20 else (15, 11)
    values = [bar.value for bar in bars]

    def draw(figure: ChartFigure) -> None:
        axes = figure.subplots()
        axes.barh(range(len(bars)), values, height=0.68, color=[bar.color for bar in bars])
        axes.axvline(0, color=DARK_GRAY, linewidth=1, clip_on=False)
        x_min = min(0, *values)
        x_max = max(0, *values)
        axes.set(xlim=(x_min, x_max if x_max > x_min else 1), ylim=(len(bars) - 0.5, -0.5))
        axes.set_axis_off()
        for row, bar in enumerate(bars):
            figure.add_row_label(axes, row, bar.label, font_size=font_size, max_width=280, pad=10)
            axes.annotate(
                bar.caption,
                xy=(max(bar.value, 0), row),
                xytext=(6, -0.35 * font_size),
                textcoords="offset points",
                size=font_size,
                color=DARK_GRAY,
                annotation_clip=False,
            )

    return Chart(title=title, notes=notes, height=len(bars) * row_height + 6, draw=draw)


def make_candidates_chart(result: Attribution, candidate_count: int) -> Chart:
    """Return a chart of the scores of the top candidates of `result`, of `candidate_count`.

    The closest candidate and the runner-up have the colors that highlight their evidence.
    """
    candidates = result.candidates
    is_distance = candidates[0].score < candidates[-1].score
    notes = ["A shorter bar is closer." if is_distance else "A higher score is closer."]
    has_probabilities = candidate_count > 1 and candidates[0].probability is not None
    if has_probabilities and has_capped_probabilities(result.reason_code):
        has_probabilities = False
        notes.append("A check failed, so the scores give no probability.")
    elif has_probabilities:
        notes.append("Beside it is the probability, if the author is a candidate.")
    if candidate_count > _MAX_CANDIDATES:
        notes.append(f"These are the closest {_MAX_CANDIDATES} of {candidate_count:,}.")
    colors = [BLUE, ORANGE, *[LIGHT_GRAY] * (_MAX_CANDIDATES - 2)]
    bars = []
    for candidate, color in zip(candidates, colors, strict=False):
        caption = format_number(candidate.score)
        if has_probabilities:
            caption += f" · {format_probability(candidate.probability or 0)}"
        bars.append(
            Bar(label=candidate.author, value=candidate.score, caption=caption, color=color)
        )
    return make_bar_chart("The candidates", notes, bars)
