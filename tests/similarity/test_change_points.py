import pytest
from helpers import make_documents, make_store, make_writer, make_writers

import ngramdb
from ngramdb import InputError
from ngramdb.text.locations import locate_spans


def make_spliced_text(authors, part_length=5000):
    """Return a text of 70-word paragraphs, with a part by each of `authors`, and their offsets."""
    writers = make_writers(3)
    text = ""
    offsets = []
    for author in authors:
        offsets.append(len(text))
        text += "".join(writers[author](70) + "\n\n" for _ in range(part_length // 70))
    return text, offsets


@pytest.mark.parametrize("authors", ["A", "AB", "ABA", "ABC", "ABAB", "ABCA"])
def test_detects_each_change_and_matches_recurring_authors(authors):
    text, expected_offsets = make_spliced_text(authors)
    parts = ngramdb.changes(text)
    assert [part.group for part in parts] == ["ABC".index(author) + 1 for author in authors]
    assert [part.start for part in parts] == pytest.approx(expected_offsets, abs=1200)
    assert "".join(text[part.start : part.end] for part in parts) == text
    for part in parts:
        assert text.split("\n")[part.line - 1].startswith(part.opening)


def test_orthography_change_is_not_a_change_point(transform_orthography):
    text, _ = make_spliced_text("A", 9000)
    midpoint = text.index("\n", len(text) // 2)
    assert len(ngramdb.changes(text[:midpoint] + transform_orthography(text[midpoint:]))) == 1


def test_footer_on_half_of_the_pages_is_not_a_change_point():
    write = make_writer(0)
    footer = make_writer("footer")(42)
    pages = [f"{write(112)} {footer}" if index > 40 else write(112) for index in range(80)]
    assert len(ngramdb.changes("\n".join(pages))) == 1


def test_store_skips_quotations_and_attributes_parts():
    writers = make_writers(4)
    documents = make_documents(writers, each=2, length=4000)
    store = make_store(documents)
    text = f"{writers['A'](4000)} {documents[-1].text} {writers['A'](4000)} {writers['B'](5000)}"
    assert len(ngramdb.changes(text)) == 4
    assert [part.group for part in store.changes(text)] == [1, 2]
    assert store.changes(text)[1].closest == "B"
    store.set_reference(list(writers))
    assert [part.closest for part in store.changes(text)] == [None, None]


def test_short_text_is_reported_as_untested():
    [part] = ngramdb.changes(make_writer(0)(100))
    assert "Too short" in part.note


def test_text_without_words_is_rejected():
    with pytest.raises(InputError, match="no words"):
        ngramdb.changes("... " * 1000)


def test_rolling_windows_have_opening_and_line():
    text, _ = make_spliced_text("AB", 1500)
    windows = make_store(make_documents(make_writers(3))).rolling(text)
    assert windows[-1].line > windows[0].line == 1
    for window in windows:
        assert text[window.start :].split()[:8] == window.opening.split()
        assert window.opening.split()[0] in text.split("\n")[window.line - 1]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_span_location_is_the_line_of_its_first_word(newline):
    text = newline.join(["one two", "", "three  four", "5 6 7 8 9 10 11 12"])
    assert list(locate_spans(text, [(0, 3), (7, len(text))])) == [
        (1, "one"),
        (3, "three four 5 6 7 8 9 10"),
    ]
