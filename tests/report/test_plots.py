import dataclasses
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from fontTools.ttLib import TTFont
from helpers import make_documents, make_store, make_writer
from lxml import etree
from matplotlib import font_manager
from matplotlib.figure import Figure
from pypdf import PdfReader

from ngramdb import NgramdbError
from ngramdb.report.bars import Bar, make_bar_chart
from ngramdb.report.plots import check_plot_path, plot, save_plot

AUTHORS = ["$x^$ & <b>", "Ђура\x07", "_עוז"]
RESULT_KINDS = ["evaluate", "grid", "rolling", "one window"]


@pytest.fixture(scope="module")
def results():
    writers = {author: make_writer(author) for author in AUTHORS}
    with make_store(make_documents(writers)) as store:
        return {
            "evaluate": store.evaluate(),
            "grid": store.grid(),
            "rolling": store.rolling(writers["_עוז"](2000)),
            "one window": store.rolling(writers["_עוז"](200), candidates=["_עוז"]),
        }


@pytest.fixture
def system_font_paths(monkeypatch):
    """Hide all fonts but matplotlib's, and return the mutable list of system font paths."""
    manager = font_manager.fontManager
    data_directory = matplotlib.get_data_path()
    bundled = [face for face in manager.ttflist if Path(face.fname).is_relative_to(data_directory)]
    paths = []
    monkeypatch.setattr(manager, "ttflist", bundled)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    return paths


def read_svg_texts(path):
    return [element.text for element in etree.parse(path).iter("{*}text")]


def write_font(path, family, characters):
    """Write a copy of DejaVu Serif that is named `family` and has glyphs for `characters`."""
    with TTFont(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSerif.ttf")) as font:
        for table in font["cmap"].tables:
            if table.isUnicode():
                table.cmap |= dict.fromkeys(map(ord, characters), "A")
        for record in font["name"].names:
            record.string = record.toUnicode().replace("DejaVu", family)
        font.save(path)


@pytest.mark.parametrize("kind", ["evaluate", "rolling"])
def test_svg_has_author_names_as_literal_text(results, kind, tmp_path):
    save_plot(results[kind], tmp_path / "plot.svg")
    assert {"$x^$ & <b>", "Ђура\ufffd", "_עוז"} < set(read_svg_texts(tmp_path / "plot.svg"))


def test_grid_chart_labels_every_cell(results, tmp_path):
    save_plot(results["grid"], tmp_path / "plot.svg")
    texts = [text.rstrip("*") for text in read_svg_texts(tmp_path / "plot.svg")]
    cell_labels = [text for text in texts if text.endswith("%")]
    assert sorted(cell_labels) == sorted(f"{cell.accuracy:.1%}" for cell in results["grid"].cells)


def test_grid_with_one_n_is_drawn_as_a_curve(results):
    cells = [cell for cell in results["grid"].cells if cell.n == 1]
    figure = plot(dataclasses.replace(results["grid"], unit="word", sizes=[1], cells=cells))
    points = figure.axes[0].lines[0].get_xydata().tolist()
    assert points == [[cell.profile_size, cell.accuracy] for cell in cells]
    assert figure.axes[0].get_xlabel() == "most frequent words"


@pytest.mark.parametrize("kind", RESULT_KINDS)
@pytest.mark.parametrize(
    ("suffix", "signature"), [("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<svg")]
)
def test_saved_file_does_not_depend_on_rc_params(results, kind, suffix, signature, tmp_path):
    default_path = tmp_path / f"default.{suffix}"
    custom_path = tmp_path / f"custom.{suffix}"
    save_plot(results[kind], default_path)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        expected_params = matplotlib.rcParams.copy()
        save_plot(results[kind], custom_path)
        # Comparing with == would make matplotlib select a backend.
        assert dict.__eq__(matplotlib.rcParams, expected_params)
    assert default_path.read_bytes().startswith(signature)
    assert default_path.read_bytes() == custom_path.read_bytes()


def test_pdf_has_extractable_text(results, tmp_path):
    save_plot(results["evaluate"], tmp_path / "plot.pdf")
    assert "$x^$ & <b>" in PdfReader(tmp_path / "plot.pdf").pages[0].extract_text()


def test_figure_can_be_displayed_and_saved_in_a_notebook(results, tmp_path):
    figure = plot(results["rolling"])
    assert isinstance(figure, Figure)
    assert "Window by window" in figure._repr_svg_()
    figure.draw_without_rendering()  # "$x^$" must not be parsed as mathtext under the defaults.
    figure.savefig(tmp_path / "figure.svg")
    assert AUTHORS[0] in read_svg_texts(tmp_path / "figure.svg")


@pytest.mark.parametrize("author_count", [1, 3, 12, 26, 1000])
def test_confusion_matrix_with_long_names_fits_the_figure(results, author_count):
    indices = range(author_count)
    authors = [f"{'A Long Name ' * 9}{index}" for index in indices]
    confusion = [[int(row == column) for column in indices] for row in indices]
    figure = plot(dataclasses.replace(results["evaluate"], authors=authors, confusion=confusion))
    figure.draw_without_rendering()
    bbox = figure.axes[0].get_tightbbox()
    assert bbox.x0 > 0
    assert bbox.y0 > 0
    assert bbox.x1 < figure.bbox.x1
    assert bbox.y1 < figure.texts[-1].get_window_extent().y0
    assert figure.get_figheight() < 13


def test_drawing_does_not_import_pyplot():
    code = (
        "import sys; from ngramdb.report.bars import Bar, make_bar_chart;"
        "make_bar_chart('t', [], [Bar('a', 1, '1')]).to_figure().to_bytes('png');"
        "print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "matplotlib.figure" in output.split()
    assert "matplotlib.pyplot" not in output


@pytest.mark.parametrize(
    ("result", "message"),
    [([], "no window with a score to draw"), ("text", "draw .* str"), (None, "draw .* NoneType")],
)
def test_plot_rejects_an_unsupported_result(result, message):
    with pytest.raises(NgramdbError, match=message):
        plot(result)


def test_missing_font_is_reported_and_used_once_installed(system_font_paths, tmp_path):
    chart = make_bar_chart("Names", [], [Bar("क\u200d\ufe0f", 1, "1"), Bar("鲁", 2, "2")])
    for suffix in ("png", "pdf"):
        with pytest.raises(NgramdbError, match=r"U\+0915 Devanagari Letter Ka, U\+9C81 CJK"):
            save_plot(chart, tmp_path / f"plot.{suffix}")
        with pytest.raises(NgramdbError, match="no installed font"):
            plot(chart).savefig(tmp_path / f"plot.{suffix}")
    assert not list(tmp_path.iterdir())
    save_plot(chart, tmp_path / "plot.svg")
    assert "鲁" in read_svg_texts(tmp_path / "plot.svg")

    write_font(tmp_path / "fallback.ttf", family="TestFallback", characters="क鲁")
    (tmp_path / "corrupt.ttf").write_text("not a font")
    system_font_paths += [str(tmp_path / "corrupt.ttf"), str(tmp_path / "fallback.ttf")]
    save_plot(chart, tmp_path / "plot.pdf")
    content = (tmp_path / "plot.pdf").read_bytes()
    assert b"TestFallback" in content
    assert b"LastResort" not in content


def test_invalid_output_paths_are_rejected(tmp_path):
    make_store(make_documents({"A": make_writer(0)}), tmp_path / "store.svg").close()
    (tmp_path / "directory.svg").mkdir()
    expected_messages = {
        "store.svg": "is a store",
        "directory.svg": "not a file",
        "missing/plot.svg": "no directory",
        "plot.gif": ".pdf, .svg or .png",
    }
    for name, message in expected_messages.items():
        with pytest.raises(NgramdbError, match=message):
            check_plot_path(tmp_path / name)
