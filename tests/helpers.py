"""Synthetic authors, and functions that run the command line."""

import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ngramdb import Document, ReasonCode, Store, Verdict
from ngramdb.attribution.fitted import Fitted
from ngramdb.models.comparability.checks import Comparability

ROOT = Path(__file__).parent.parent
CORPORA = ROOT.parent / "shared" / "corpora"
needs_corpora = pytest.mark.skipif(not CORPORA.is_dir(), reason="../shared/corpora is absent")

OPEN_STORES = []  # closed by a fixture in conftest.py

OTHER_LATIN = "aabcdeefghiijklmnooprstuz"
SAMPLES = {
    "ascii": "It was a dark night, and it was a long one; the rain fell, and the rain fell on.",
    "cyrillic": "Ноћ је била тамна и дуга, а киша је падала, и киша је падала на мирни град.",
    "greek": "ἡ νὺξ ἦν μακρά, καὶ ὁ ὄμβρος ἔπιπτεν, καὶ ὁ ὄμβρος ἔπιπτεν ἐπὶ τὴν πόλιν.",
    "chinese": "夜很长，雨一直下，雨一直下在安静的小城里。夜很长，灯一直亮着。",
    "emoji": "rain 🌧️🌧️ again 😀😀😀 and again 👩‍👩‍👧 rain 🌧️🌧️ again 😀😀",
}


def make_vocabulary(alphabet):
    """Return a synthetic vocabulary: 2,000 words, the short ones first."""
    rng = random.Random(alphabet)
    lengths = [2] * 25 + [3] * 75 + [rng.randint(4, 9) for _ in range(1900)]
    return ["".join(rng.choices(alphabet, k=length)) for length in lengths]


def make_writer(seed, alphabet="aabcdeefghiiklmnooprstuuv"):
    """Return a function that generates a text of `length` words in one synthetic style."""
    rng = random.Random(f"writer {seed}")
    words = make_vocabulary(alphabet)
    word_weights = [rng.lognormvariate(0, 0.7) / (rank + 2) for rank in range(len(words))]
    cumulative_weights = list(itertools.accumulate(word_weights))
    comma_rate = rng.uniform(0.03, 0.15)

    def write(length=400):
        sample = rng.choices(words, cum_weights=cumulative_weights, k=length)
        sample = [f"{word}," if rng.random() < comma_rate else word for word in sample]
        sentences = (" ".join(sample[start : start + 14]) for start in range(0, length, 14))
        return " ".join(sentence.rstrip(",").capitalize() + "." for sentence in sentences)

    return write


def make_writers(count=4):
    """Return synthetic authors by name: A, B, C and so on."""
    return {chr(ord("A") + number): make_writer(number) for number in range(count)}


def make_documents(authors, each=4, length=400):
    return [
        Document(write(length), author, f"{author}{number}.txt")
        for author, write in authors.items()
        for number in range(each)
    ]


def make_store(documents, path=None):
    """Return a new store that holds `documents`. It is closed when the test module ends."""
    store = Store(path, create=True)
    OPEN_STORES.append(store)
    store.add(documents)
    return store


def make_comparability(text_count, author_count, **fields):
    """Return the measurements of a fair comparison, except for `fields`."""
    shape = text_count, author_count
    return Comparability(
        top_authors=np.zeros(text_count, int),
        range_ratios=np.ones(shape),
        similarities=np.zeros(shape),
        text_isolations=np.ones(text_count),
        author_isolations=np.ones(author_count),
        spelling_agreements=np.zeros(shape),
        spelling_advantages=np.zeros(text_count),
        variant_rates=np.zeros((text_count, 0)),
    )._replace(**{name: np.array(values) for name, values in fields.items()})


def disable_ridge(monkeypatch):
    """Make the default method score every store as it does one of thousands of authors."""
    monkeypatch.setattr("ngramdb.models.default.FADE_START_AUTHORS", -1)
    monkeypatch.setattr("ngramdb.models.default.MAX_AUTHORS", 0)


def force_attributions(monkeypatch):
    """Attribute every text to its closest candidate, whatever the calibration says."""
    attribute_aligned = Fitted.attribute_aligned

    def attribute_to_closest(*arguments, **options):
        for outcome in attribute_aligned(*arguments, **options):
            attribution = replace(
                outcome.attribution,
                verdict=Verdict.ATTRIBUTED,
                author=outcome.attribution.closest,
                reason_code=ReasonCode.MATCH,
            )
            yield outcome._replace(attribution=attribution)

    monkeypatch.setattr(Fitted, "attribute_aligned", attribute_to_closest)


def write_author_directories(directory, documents):
    """Write `documents` into one directory for each author."""
    for document in documents:
        (directory / document.author).mkdir(parents=True, exist_ok=True)
        (directory / document.author / document.name).write_text(document.text, "utf-8")
    return directory


@contextmanager
def make_read_only_copy(path):
    """Yield a read-only copy of a store in a read-only directory, and assert it is unchanged."""
    user = os.geteuid()
    nobody = 65534
    with tempfile.TemporaryDirectory() as directory:  # one that any user can reach
        copy = Path(shutil.copy(path, directory))
        copy.chmod(0o444)
        copy.parent.chmod(0o555)
        os.seteuid(user or nobody)  # root may write anywhere
        try:
            yield copy
        finally:
            os.seteuid(user)
        assert copy.read_bytes() == path.read_bytes()
        assert list(copy.parent.iterdir()) == [copy]


def build_command(*arguments):
    return [sys.executable, "-m", "ngramdb", *map(str, arguments)]


def run_cli(*arguments, **options):
    """Run ngramdb in a subprocess, and assert that it prints no traceback."""
    process = subprocess.run(
        build_command(*arguments), capture_output=True, encoding="utf-8", **options
    )
    assert "Traceback" not in process.stderr, process.stderr
    return process


def run_cli_json(*arguments, **options):
    process = run_cli(*arguments, "--json", **options)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def get_scores(result):
    return {candidate.author: candidate.score for candidate in result.candidates}
