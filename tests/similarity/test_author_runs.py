"""Change points with a store: the path over the known authors, and its use by `changes`."""

import numpy as np
import pytest
from helpers import force_attributions, make_documents, make_store, make_writer, make_writers

import ngramdb
from ngramdb.similarity import change_points
from ngramdb.similarity.author_runs import AuthorRun, find_author_runs, segment_log_ratios

KNOWN_AUTHOR_COUNT = 10


@pytest.fixture(scope="module")
def store():
    return make_store(make_documents(make_writers(KNOWN_AUTHOR_COUNT), each=4, length=1000))


@pytest.fixture
def writers():
    """Return the known authors, advanced past their stored texts, and the outsiders X and Y."""
    known_writers = make_writers(KNOWN_AUTHOR_COUNT)
    make_documents(known_writers, each=4, length=1000)
    return known_writers | {name: make_writer(name) for name in "XY"}


def splice_texts(writers, authors, word_counts):
    """Return a text with a part by each of `authors`, and the offset of each part."""
    texts = [f"{writers[name](count)} " for name, count in zip(authors, word_counts, strict=True)]
    return "".join(texts), np.cumsum([0, *map(len, texts[:-1])]).tolist()


def stub_similarity_parts(monkeypatch, offsets):
    """Make the segmentation without a store return a new group at each of `offsets`."""
    groups = list(range(len(offsets) + 1))
    monkeypatch.setattr(
        change_points,
        "_segment_by_similarity",
        lambda text, *_: change_points._build_parts(text, offsets, groups),
    )


@pytest.mark.parametrize(
    ("rows", "lengths", "expected_indptr", "expected_states"),
    [
        pytest.param([(3, -2), (-2, 3)], [6, 4], [0, 6, 10], [0, 1], id="two authors"),
        pytest.param([(4, -3), (-3, -3)], [6, 6], [0, 6, 12], [0, 2], id="unknown author"),
        pytest.param([(3, -2), (-2, 3), (3, -2)], [6, 1, 6], [0, 13], [0], id="one outlier"),
        pytest.param([(1, 0), (0, 1.1)], [200, 200], [0, 400], [1], id="long weak drift"),
        pytest.param([(3, -2)], [1], [0, 1], [0], id="one window"),
    ],
)
def test_boundary_requires_total_evidence_and_contrast(
    rows, lengths, expected_indptr, expected_states
):
    log_ratios = np.repeat([(*row, 0.0) for row in rows], lengths, axis=0)
    indptr, states = segment_log_ratios(log_ratios)
    assert (indptr.tolist(), states) == (expected_indptr, expected_states)


@pytest.mark.parametrize("authors", ["AB", "ABA", "CDEC"])
def test_known_authors_alone_locate_each_change(store, writers, monkeypatch, authors):
    stub_similarity_parts(monkeypatch, offsets=[])
    text, expected_offsets = splice_texts(writers, authors, [2500] * len(authors))
    parts = store.changes(text)
    assert [part.closest for part in parts] == list(authors)
    assert [part.group for part in parts] == [authors.index(author) + 1 for author in authors]
    assert [part.start for part in parts] == pytest.approx(expected_offsets, abs=1000)
    assert "".join(text[part.start : part.end] for part in parts) == text


@pytest.mark.parametrize("author", "ABCXY")
def test_single_author_text_is_not_split(store, writers, author):
    assert len(store.changes(writers[author](8000))) == 1


@pytest.mark.parametrize("authors", ["XY", "AX", "AB"])
def test_store_keeps_the_boundary_that_similarity_finds(store, writers, authors):
    text, _ = splice_texts(writers, authors, [5000, 5000])
    expected_offsets = [part.start for part in ngramdb.changes(text)]
    assert len(expected_offsets) == 2
    assert [part.start for part in store.changes(text)] == expected_offsets


def test_adjacent_parts_attributed_to_one_author_are_merged(store, writers, monkeypatch):
    stub_similarity_parts(monkeypatch, offsets=[15_000])
    force_attributions(monkeypatch)
    text = writers["A"](6000)
    [part] = store.changes(text)
    assert (part.end, part.author, part.reason_code) == (len(text), "A", "match")


def test_target_replaces_only_its_nearest_boundary():
    boundaries = [10_000, 15_000, 50_000]
    expected = [10_400, 15_000, 50_000]
    assert change_points._snap_boundaries(boundaries, [10_400, 70_000]) == expected


def test_uninformative_windows_start_no_run(store, writers):
    copied_text = store.texts("B")[0].text
    gap = f"{' ' * 9000}{copied_text}{' ' * 9000}"
    with store.fitted() as fitted:
        text = f"{writers['A'](2000)}{gap}{writers['A'](2000)}"
        assert find_author_runs(text, fitted) == [AuthorRun(start=0, state=0)]
        assert find_author_runs(gap, fitted) == [AuthorRun(start=0, state=KNOWN_AUTHOR_COUNT)]


def test_store_with_one_author_falls_back_to_similarity(store, writers):
    text, _ = splice_texts(writers, "AB", [5000, 5000])
    assert [part.group for part in store.changes(text, where="author=A")] == [1, 2]


def test_short_text_keeps_its_note_and_is_attributed(store, writers):
    [part] = store.changes(writers["A"](300))
    assert "Too short" in part.note
    assert part.closest == "A"
