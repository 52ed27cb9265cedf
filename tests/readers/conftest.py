"""Fixtures that write input files and read them back."""

import io
import zipfile

import pytest

from ngramdb import ReadOptions, read_known, read_questioned


def encode_content(content):
    """Return `content` as bytes. A dict becomes a zip archive with those members."""
    if isinstance(content, str):
        return content.encode()
    if not isinstance(content, dict):
        return content
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member_content in content.items():
            archive.writestr(name, encode_content(member_content))
    return buffer.getvalue()


@pytest.fixture
def write_file(tmp_path, monkeypatch):
    """Return a function that writes a file in a new working directory and returns its path."""
    monkeypatch.chdir(tmp_path)

    def write(name, content="Some words."):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_content(content))
        return name

    return write


@pytest.fixture
def read_single_text(write_file):
    """Return a function that writes a file and returns the text of its only document."""

    def read(name, content, **options):
        [document] = read_questioned([write_file(name, content)], ReadOptions(**options)).documents
        return document.text

    return read


@pytest.fixture
def read_author_texts(write_file):
    """Return a function that writes a file and returns its (author, text) pairs."""

    def read(name, content, author=None, **options):
        corpus = read_known([write_file(name, content)], author, ReadOptions(**options))
        return [(document.author, document.text) for document in corpus.documents]

    return read
