"""The chart of a result, as a matplotlib figure or as an image file."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import cast

from ngramdb.attribution.rolling import Window
from ngramdb.errors import OptionError
from ngramdb.evaluation.results import Evaluation, Grid
from ngramdb.report.chart import Chart, ChartFigure
from ngramdb.report.clusters import make_cluster_chart
from ngramdb.report.files import AnyPath, check_output_path, write_atomically
from ngramdb.report.heatmaps import make_confusion_chart, make_grid_chart
from ngramdb.report.timelines import make_changes_chart, make_rolling_chart
from ngramdb.similarity.change_points import Part
from ngramdb.similarity.clustering import Clustering

type Plottable = Evaluation | Grid | Sequence[Window] | Clustering | Sequence[Part] | Chart


def check_plot_path(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> None:
    """Raise OptionError unless a PDF, SVG or PNG file can be written to `path`."""
    check_output_path(path, (".pdf", ".svg", ".png"), inputs)


def plot(result: Plottable) -> ChartFigure:
    """Return the matplotlib figure of `result`."""
    return _make_chart(result).to_figure()


def save_plot(result: Plottable, path: AnyPath) -> None:
    """Write the figure of `result` to `path`, whose suffix selects SVG, PNG or PDF."""
    check_plot_path(path)
    file_format = Path(path).suffix.lower().removeprefix(".")
    write_atomically(path, plot(result).to_bytes(file_format))


def _make_chart(result: Plottable) -> Chart:
    if isinstance(result, Chart):
        return result
    if isinstance(result, Evaluation):
        return make_confusion_chart(result)
    if isinstance(result, Grid):
        return make_grid_chart(result)
    if isinstance(result, Clustering):
        return make_cluster_chart(result)
    if isinstance(result, Sequence) and all(isinstance(window, Window) for window in result):
        return make_rolling_chart(cast(Sequence[Window], result))
    if isinstance(result, Sequence) and all(isinstance(part, Part) for part in result):
        return make_changes_chart(cast(Sequence[Part], result))
    raise OptionError(
        f"cannot draw a `result` of type {type(result).__name__}; expected the return value of"
        " `evaluate`, `grid`, `rolling`, `cluster` or `changes`"
    )
