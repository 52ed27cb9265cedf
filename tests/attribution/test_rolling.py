import pytest
from helpers import make_documents, make_store, make_writers, run_cli, run_cli_json

from ngramdb import NgramdbError
from ngramdb.attribution.rolling import compute_window_spans


@pytest.fixture
def authors():
    return make_writers(3)


@pytest.fixture
def store(authors, tmp_path):
    with make_store(make_documents(authors), tmp_path / "s.db") as store:
        yield store


def test_windows_cover_whole_text():
    assert compute_window_spans(25, 10, None) == [(0, 10), (5, 15), (10, 20), (15, 25)]
    assert compute_window_spans(23, 10, 10) == [(0, 10), (10, 20), (13, 23)]
    assert compute_window_spans(7, 10, None) == [(0, 7)]


@pytest.mark.parametrize(("window", "step"), [(0, None), (10, 0), (10, 1)])
def test_invalid_window_or_step_is_rejected(window, step):
    with pytest.raises(NgramdbError):
        compute_window_spans(1_000_000, window, step)


def test_insertion_is_located_by_raw_text_offsets(store, authors):
    # Normalization would halve the length of `prefix`.
    prefix = authors["A"](1200).replace(" ", " \r\n   ")
    insertion = authors["B"](1200)
    text = prefix + insertion + authors["A"](1200)
    start = len(prefix)
    end = start + len(insertion)
    windows = store.rolling(text, window=3000)
    inner_windows = [window for window in windows if start <= window.start and window.end <= end]
    outer_windows = [window for window in windows if window.end <= start or window.start >= end]
    assert {window.closest for window in inner_windows} == {"B"}
    assert {window.closest for window in outer_windows} == {"A"}
    assert windows[-1].end == len(text)
    window = windows[3]
    expected = store.attribute(text[window.start : window.end])
    assert (window.candidates, window.shortlist) == (expected.candidates, expected.shortlist)
    assert window.reason_code == expected.reason_code
    with pytest.raises(NgramdbError, match="closed list of one"):
        store.rolling(text, closed=True, candidates=["A"])


def test_blank_window_has_no_closest_author(store, authors):
    windows = store.rolling(" " * 2000 + authors["C"](600), window=2000, step=2000)
    assert [window.closest for window in windows[:2]] == [None, "C"]
    with pytest.raises(NgramdbError, match="no window"):
        store.rolling("some words", "d1", window=2)


def test_rolling_command_lists_and_plots_windows(store, authors, tmp_path):
    text = authors["A"](1000) + " " * 9000 + authors["C"](1000)
    rows = run_cli_json("rolling", tmp_path / "s.db", "-", "--plot", tmp_path / "r.svg", input=text)
    assert (rows[0]["start"], rows[0]["closest"], rows[-1]["closest"]) == (0, "A", "C")
    assert {"end", "verdict"} < rows[0].keys()
    assert "Window by window" in (tmp_path / "r.svg").read_text("utf-8")
    process = run_cli("rolling", tmp_path / "s.db", "-", "--plot", tmp_path / "r.gif", input=text)
    assert process.returncode == 1
    assert ".svg or .png" in process.stderr
