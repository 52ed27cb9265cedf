"""Colors, markers and legends for all charts. Lengths are in points, which are pixels in a page."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ngramdb.report.labels import estimate_text_width, truncate_label

CHART_WIDTH = 760
FONT_SIZE = 11

TEXT_COLOR = "#1c2330"
GRID_COLOR = "#dde1e7"
DARK_GRAY = "#5b6575"
LIGHT_GRAY = "#aab3c0"
# This is Okabe and Ito's colorblind-safe palette without yellow, which has low contrast on white.
BLUE = "#0072b2"
ORANGE = "#e69f00"
PALETTE = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")

_SHAPES = "os^D"
_FILLED_MARKER_COUNT = len(PALETTE) * len(_SHAPES)
MAX_MARKERS = 2 * _FILLED_MARKER_COUNT  # The second half are unfilled.

RC_PARAMS: dict[str, Any] = {
    "font.size": FONT_SIZE,
    "text.color": TEXT_COLOR,
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # Hinting makes text width depend on the resolution.
    "axes.edgecolor": DARK_GRAY,
    "axes.labelcolor": DARK_GRAY,
    "axes.axisbelow": True,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": GRID_COLOR,
    "xtick.color": DARK_GRAY,
    "ytick.color": DARK_GRAY,
    "ytick.major.size": 0,
    "ytick.major.pad": 8,
    "ytick.alignment": "center",
    "legend.frameon": False,
    "savefig.dpi": 144,
    "svg.fonttype": "none",  # Text is written as text elements, not as paths.
    "svg.hashsalt": "ngramdb",  # Without a salt, ids are random.
    "pdf.fonttype": 42,  # Publishers reject the default, Type 3.
}


class Marker(NamedTuple):
    """The symbol of an author or a group."""

    shape: str
    color: str
    face_color: str

    def to_line_kwargs(self, size: float = 7) -> dict[str, Any]:
        """Return the keyword arguments of a `Line2D` that draws this marker."""
        return {
            "marker": self.shape,
            "color": self.color,
            "markerfacecolor": self.face_color,
            "markersize": size * {"*": 1.9, "D": 0.85}.get(self.shape, 1),
        }

    def to_star(self) -> Marker:
        """Return the marker of a questioned text, which is filled with this marker's color."""
        return Marker(shape="*", color=TEXT_COLOR, face_color=self.color)


DEFAULT_MARKER = Marker(shape="o", color=LIGHT_GRAY, face_color=LIGHT_GRAY)


def assign_markers(groups: Iterable[str | None], order: Sequence[str] = ()) -> dict[str, Marker]:
    """Return a distinct marker for each of the `MAX_MARKERS` most frequent `groups`.

    Markers are assigned to the names in `order` first, and then by first occurrence.
    """
    group_sizes = Counter(group for group in groups if group is not None)
    largest_groups = {group for group, _ in group_sizes.most_common(MAX_MARKERS)}
    ordered_groups = dict.fromkeys([*order, *filter(largest_groups.__contains__, group_sizes)])
    markers = {}
    for index, group in enumerate(ordered_groups):
        if group in largest_groups and index < MAX_MARKERS:
            color = PALETTE[index % len(PALETTE)]
            markers[group] = Marker(
                shape=_SHAPES[index % len(_SHAPES)],
                color=color,
                face_color=color if index < _FILLED_MARKER_COUNT else "white",
            )
    return markers


def get_marker(markers: dict[str, Marker], group: str | None, is_questioned: bool) -> Marker:
    """Return the marker of a text in `group`, as a star if `is_questioned`."""
    marker = DEFAULT_MARKER if group is None else markers.get(group, DEFAULT_MARKER)
    return marker.to_star() if is_questioned else marker


def describe_unmarked_groups(groups: Iterable[str | None], markers: dict[str, Marker]) -> list[str]:
    """Return one note if some of `groups` are not in `markers`, and otherwise none."""
    group_count = len(set(groups) - {None})
    if group_count <= len(markers):
        return []
    return [
        f"Of {group_count:,} groups, the {len(markers)} largest have a mark, and the rest are grey."
    ]


class Legend:
    """The entries and dimensions of a multi-column legend at the top of a chart."""

    def __init__(self, markers: dict[str, Marker]) -> None:
        self.markers = list(markers.values())
        self.labels = [truncate_label(name, FONT_SIZE, max_width=200) for name in markers]
        max_width = max((estimate_text_width(label, FONT_SIZE) for label in self.labels), default=0)
        self.column_count = int((CHART_WIDTH - 10) // (max_width + 32))
        row_count = math.ceil(len(markers) / self.column_count)
        self.height = 16 * row_count + 10 if markers else 0
