"""Each directory in cases/ has a small synthetic input that reproduces a feature of real files.

`args` holds the options of `add`. `expected.txt` holds the expected text, or `expected.json` that
of each author. The comparison ignores whitespace and Latin ligatures.
"""

import json
import shlex
import unicodedata
from itertools import batched
from pathlib import Path

import pytest

from ngramdb import ReadOptions, read_known
from ngramdb.errors import InputError

CASES_DIRECTORY = Path(__file__).parent / "cases"
CASE_NAMES = sorted(path.name for path in CASES_DIRECTORY.iterdir() if path.is_dir())
EXPECTED_ERRORS = {
    "pdf-arabic": "a PDF in Arabic script",
    "pdf-hindi": "a PDF in Devanagari script",
    "stylo-table": "a frequency table",
    "tei-include": "XInclude",
}


def read_case(directory):
    """Read the input files in `directory` with the options in its `args` file."""
    arguments = shlex.split((directory / "args").read_text("utf-8"))
    options = {
        flag.removeprefix("--").replace("-", "_"): value
        for flag, value in batched(arguments, 2, strict=True)
    }
    author = options.pop("author", None)
    return read_known(list(directory.glob("input*")), author, ReadOptions(**options))


def load_expected_texts(directory):
    """Return the expected (author, text) pairs of the case in `directory`."""
    [path] = directory.glob("expected.*")
    content = path.read_text("utf-8")
    if path.suffix == ".json":
        return [(record["author"], record["text"]) for record in json.loads(content)]
    return [("A", content)]


def group_words_by_author(author_texts):
    words_by_author = {}
    for author, text in author_texts:
        words_by_author.setdefault(author, []).extend(unicodedata.normalize("NFKC", text).split())
    return words_by_author


@pytest.mark.parametrize("name", CASE_NAMES)
def test_case_yields_expected_text_or_error(name):
    directory = CASES_DIRECTORY / name
    if name in EXPECTED_ERRORS:
        with pytest.raises(InputError, match=EXPECTED_ERRORS[name]):
            read_case(directory)
        return
    actual = [(document.author, document.text) for document in read_case(directory).documents]
    expected = load_expected_texts(directory)
    assert group_words_by_author(actual) == group_words_by_author(expected)
