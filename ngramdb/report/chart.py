"""A chart, and its conversion to a matplotlib figure, an image file or inline SVG."""

import io
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from ngramdb.report.fonts import assign_fonts, make_missing_font_error
from ngramdb.report.labels import replace_invalid_characters, truncate_label
from ngramdb.report.style import CHART_WIDTH, DARK_GRAY, RC_PARAMS, Legend
from ngramdb.report.svg import to_browser_svg, to_inline_svg

_POINTS_PER_INCH = 72
_MARGIN = 20
_NOTE_LINE_HEIGHT = 17
_NOTE_LINE_LENGTH = 112  # characters
# Without a timestamp, the same chart always gives the same bytes.
_METADATA_BY_FORMAT = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_RC_LOCK = threading.RLock()  # matplotlib's rcParams are shared by all threads.


class ChartFigure(Figure):
    """A figure that has tooltips in SVG, and that a notebook displays without pyplot."""

    def __init__(
        self, title: str, height: float, margin: float = 0, header_height: float = 0
    ) -> None:
        """Create a figure with a plot area of `height` below the header. Lengths are in points."""
        total_width = CHART_WIDTH + 2 * margin
        total_height = height + header_height + margin
        self.plot_area = (
            margin / total_width,
            margin / total_height,
            CHART_WIDTH / total_width,
            height / total_height,
        )
        super().__init__(
            figsize=(total_width / _POINTS_PER_INCH, total_height / _POINTS_PER_INCH),
            layout=ConstrainedLayoutEngine(rect=self.plot_area),
        )
        self.title = replace_invalid_characters(title)
        self.tooltips: dict[str, Sequence[str]] = {}
        self.missing_characters: list[str] = []  # No installed font has a glyph for these.

    def add_tooltips(self, artist: Artist, tooltips: Sequence[str]) -> None:
        """Attach one of `tooltips` to each of the shapes of `artist`."""
        group_id = f"tooltip-{len(self.tooltips)}"
        artist.set_gid(group_id)
        self.tooltips[group_id] = tooltips

    def add_row_label(
        self, axes: Axes, row: int, label: str, *, font_size: float, max_width: float, pad: float
    ) -> None:
        """Draw `label` to the left of `axes` as an annotation, which is much faster than a tick."""
        truncated = truncate_label(label, font_size, max_width)
        annotation = axes.annotate(
            truncated,
            xy=(0, row),
            xytext=(-pad, -0.35 * font_size),
            xycoords=axes.get_yaxis_transform(),
            textcoords="offset points",
            horizontalalignment="right",
            size=font_size,
        )
        if truncated != label:
            self.add_tooltips(annotation, [label])

    def add_legend(self, legend: Legend) -> None:
        """Draw `legend` at the top of the plot area, and shrink the axes to fit below it."""
        if not legend.labels:
            return
        left, bottom, width, height = self.plot_area
        axes_height = height - legend.height / _POINTS_PER_INCH / self.get_figheight()
        self.set_layout_engine(ConstrainedLayoutEngine(rect=(left, bottom, width, axes_height)))
        self.legend(
            [Line2D([], [], linestyle="", **marker.to_line_kwargs()) for marker in legend.markers],
            legend.labels,
            ncols=legend.column_count,
            loc="upper left",
            bbox_to_anchor=self.plot_area,
            borderaxespad=0,
            handlelength=1,
            handletextpad=0.4,
            columnspacing=1.4,
            labelspacing=0.4,
        )

    def freeze_svg_layout(self) -> None:
        """Compute the layout for SVG now. Otherwise `savefig` draws everything twice to get it."""
        FigureCanvasSVG(self)
        self.set_dpi(_POINTS_PER_INCH)
        if layout_engine := self.get_layout_engine():
            with self._ignore_missing_glyphs():
                layout_engine.execute(self)
        self.set_layout_engine(None)

    def savefig(self, fname: Any, **kwargs: Any) -> None:
        """Save as matplotlib does, but keep text as text, and raise if a glyph is missing.

        SVG needs no glyphs, because the viewer supplies the fonts.
        """
        file_format = kwargs.get("format") or str(fname).rpartition(".")[2]
        if self.missing_characters and file_format.lower() != "svg":
            raise make_missing_font_error(self.missing_characters)
        with _apply_rc_params(), self._ignore_missing_glyphs():
            super().savefig(fname, **kwargs)

    def to_bytes(self, file_format: str) -> bytes:
        """Return the content of a file whose `file_format` is "svg", "png" or "pdf"."""
        buffer = io.BytesIO()
        self.savefig(buffer, format=file_format, metadata=_METADATA_BY_FORMAT[file_format])
        if file_format == "svg":
            return to_browser_svg(buffer.getvalue(), self.title, self.tooltips)
        return buffer.getvalue()

    @contextmanager
    def _ignore_missing_glyphs(self) -> Iterator[None]:
        with warnings.catch_warnings():
            if self.missing_characters:
                warnings.filterwarnings("ignore", r"(?s)Glyph \d+ .* missing from font")
            yield

    def _repr_svg_(self) -> str:
        return self.to_bytes("svg").decode()


@dataclass(frozen=True)
class Chart:
    """A function that draws a chart, with the `title` and the `notes` that explain it."""

    title: str
    notes: Sequence[str]
    height: float  # in points
    draw: Callable[[ChartFigure], None]

    def to_figure(self) -> ChartFigure:
        """Return a standalone figure, with the title and the notes in its header."""
        lines = textwrap.wrap(replace_invalid_characters(" ".join(self.notes)), _NOTE_LINE_LENGTH)
        header_height = 46 + _NOTE_LINE_HEIGHT * len(lines)
        with _apply_rc_params():
            figure = ChartFigure(self.title, self.height, _MARGIN, header_height)
            self.draw(figure)
            width, height = figure.get_size_inches() * _POINTS_PER_INCH
            left = _MARGIN / width
            figure.text(left, 1 - 30 / height, figure.title, size=16, weight="bold")
            for index, line in enumerate(lines):
                baseline = 1 - (51 + _NOTE_LINE_HEIGHT * index) / height
                figure.text(left, baseline, line, size=12, color=DARK_GRAY)
            figure.missing_characters = assign_fonts(figure)
        return figure

    def to_html(self, id_prefix: str) -> str:
        """Return an `<svg>` element without a header. `id_prefix` must be unique in the page."""
        with _apply_rc_params():
            figure = ChartFigure(self.title, self.height)
            self.draw(figure)
            figure.missing_characters = assign_fonts(figure)
            figure.freeze_svg_layout()
        return to_inline_svg(figure.to_bytes("svg"), id_prefix)


@contextmanager
def _apply_rc_params() -> Iterator[None]:
    """Replace the user's rcParams with `RC_PARAMS` inside the context."""
    with _RC_LOCK, matplotlib.style.context(RC_PARAMS, after_reset=True):
        yield
