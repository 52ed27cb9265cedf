import numpy as np
import pytest
from lxml import etree
from scipy.cluster.hierarchy import dendrogram, linkage

from ngramdb import Candidate, ReasonCode, Window
from ngramdb.report.bars import Bar, make_bar_chart
from ngramdb.report.dendrogram import MAX_ROWS, make_dendrogram
from ngramdb.report.samples import make_samples_chart
from ngramdb.report.scatter import make_scatter_chart
from ngramdb.report.style import MAX_MARKERS, assign_markers
from ngramdb.report.timelines import make_changes_chart, make_rolling_chart
from ngramdb.similarity.change_points import Part

LONG_LABEL = "A Very Long Name\nWith $ and $ " * 40
LONG_LABELS = [f"{LONG_LABEL}{index}" for index in range(400)]


def make_points(count):
    return np.random.default_rng(count).normal(size=(count, 2))


def make_labels(count):
    return [f"text {index}" for index in range(count)]


def make_parts(spans):
    return [
        Part(start=start, end=end, group=group, line=1, opening="") for start, end, group in spans
    ]


def extract_svg_texts(chart, tag="text"):
    return [element.text for element in etree.fromstring(chart.to_html("c")).iter(tag)]


def test_rolling_band_names_a_failed_check():
    candidates = [Candidate("A", 2.0, 0.5), Candidate("B", 1.0, 0.5)]
    windows = [
        Window(start, start + 10, closest="A", candidates=candidates, reason_code=code)
        for start, code in ((0, ReasonCode.CLOSE), (10, ReasonCode.COPY))
    ]
    tooltips = extract_svg_texts(make_rolling_chart(windows), "title")
    assert {"0 to 10: A, uncertain", "10 to 20: A, uncertain (copy)"} <= set(tooltips)


def test_dendrogram_matches_scipy():
    merges = linkage(make_points(25), "average")
    expected = dendrogram(merges, no_plot=True, labels=make_labels(25))
    axes = make_dendrogram("Tree", [], merges, make_labels(25)).to_figure().axes[0]
    assert [text.get_text() for text in axes.texts] == expected["ivl"]
    expected_rows = (np.array(expected["icoord"]) - 5) / 10
    expected_links = np.stack([expected["dcoord"], expected_rows], axis=2)
    links = sorted(axes.collections[0].get_segments(), key=lambda link: link[1, 0])
    assert np.allclose(links, expected_links[expected_links[:, 1, 0].argsort()])


def test_dendrogram_draws_support_at_its_merge_and_a_star_at_a_questioned_leaf():
    merges = [[0, 2, 1, 2], [1, 3, 2, 2], [4, 5, 3, 4]]
    chart = make_dendrogram(
        "Tree", [], merges, "abcd", questioned_indices=[2], support=[0.5, np.nan, 1]
    )
    axes = chart.to_figure().axes[0]
    support_positions = {text.get_text(): text.xy for text in axes.texts if "%" in text.get_text()}
    assert support_positions == {"50%": (1, 0.5)}
    assert [line.get_marker() for line in axes.lines] == ["o", "*", "o", "o"]


def test_deep_dendrogram_is_collapsed_and_labels_the_questioned_leaves():
    leaf_count = 3000
    labels = make_labels(leaf_count)
    chained_merges = [
        [leaf_count + index - 1 if index else 0, index + 1, index + 1, index + 2]
        for index in range(leaf_count - 1)
    ]
    chart = make_dendrogram("Tree", [], chained_merges, labels, labels, questioned_indices=[7, 9])
    row_labels = [text for text in extract_svg_texts(chart) if text.startswith("text")]
    assert len(row_labels) == MAX_ROWS
    assert row_labels[0] == f"text 7, text 9 and {leaf_count - MAX_ROWS - 1:,} more"


def test_scatter_chart_has_a_tooltip_for_each_point():
    points = np.column_stack([np.arange(300), np.arange(300) % 7])
    groups = [f"group {index % 90}" if index % 5 else None for index in range(300)]
    chart = make_scatter_chart("Map", [], points, make_labels(300), groups, questioned_indices=[11])
    svg = etree.fromstring(chart.to_html("c"))
    markers = sorted(svg.xpath("//use[title]"), key=lambda marker: float(marker.get("x")))
    assert [marker.findtext("title") for marker in markers] == make_labels(300)
    assert "text 11" in extract_svg_texts(chart)
    assert f"72 groups, the {MAX_MARKERS} largest" in chart.notes[0]


def test_markers_are_distinct_and_follow_the_order():
    assert len(set(assign_markers(make_labels(500)).values())) == MAX_MARKERS
    assert assign_markers("ca", order="abc")["c"] == assign_markers("abc")["c"]


def test_changes_chart_draws_a_recurring_author_in_one_row():
    chart = make_changes_chart(make_parts([(0, 10, 1), (10, 2500, 2), (2500, 3000, 1)]))
    (axes,) = chart.to_figure().axes
    boxes = [path.get_extents() for path in axes.collections[0].get_paths()]
    spans = [(box.x0, box.x1, round(box.y0 + box.y1) // 2) for box in boxes]
    assert spans == [(0, 10, 0), (10, 2500, 1), (2500, 3000, 0)]
    assert extract_svg_texts(chart, "title")[1] == "10 to 2,500: author 2"


def test_samples_chart_shows_a_value_outside_both_samples():
    samples = [("author", [1, 2, np.nan]), ("others", make_points(5000)[:, 0])]
    chart = make_samples_chart("Samples", [], samples, 40)
    axes = chart.to_figure().axes[0]
    assert [list(line.get_xdata()) for line in axes.lines] == [[1, 2], [40, 40]]
    assert axes.get_xlim()[1] > 40
    assert {"author (2)", "others (5,000)", "this text"} < set(extract_svg_texts(chart))


EDGE_CASES = {
    "zero-length bar": lambda: make_bar_chart("t", [], [Bar(LONG_LABEL, 0, "0")]),
    "negative bars": lambda: make_bar_chart(
        "t", [], [Bar("a", -1, "−1"), Bar("b", -1e-4, "−0.0001")]
    ),
    "one leaf": lambda: make_dendrogram("t", [], [], ["a"]),
    "equal leaves": lambda: make_dendrogram("t", [], linkage(np.zeros((3, 2))), "abc"),
    "many leaves": lambda: make_dendrogram(
        "t", [LONG_LABEL], linkage(make_points(400)), make_labels(400), LONG_LABELS
    ),
    "one point": lambda: make_scatter_chart(
        "t", [], [[1, 1]], [LONG_LABEL], questioned_indices=[0]
    ),
    "many points": lambda: make_scatter_chart(
        "t", [], make_points(400), LONG_LABELS, LONG_LABELS, questioned_indices=range(200)
    ),
    "one part": lambda: make_changes_chart(make_parts([(0, 1, 1)])),
    "many parts": lambda: make_changes_chart(
        make_parts((index, index + 1, index + 1) for index in range(400))
    ),
    "empty sample": lambda: make_samples_chart(
        "t", [], [(LONG_LABEL, []), ("b", [3])], 3, LONG_LABEL
    ),
}


@pytest.mark.parametrize("case", EDGE_CASES)
def test_figure_has_a_bounded_height_and_contains_its_labels(case):
    figure = EDGE_CASES[case]().to_figure()
    figure.draw_without_rendering()
    assert figure.get_figheight() < 32
    for container in [figure, *figure.axes, *figure.legends]:
        for text in container.texts:
            corners = text.get_window_extent().corners()
            assert all(figure.bbox.contains(*corner) for corner in corners), text
    for legend in figure.legends:
        assert not legend.get_window_extent().overlaps(figure.axes[0].get_tightbbox())
