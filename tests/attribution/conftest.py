from types import SimpleNamespace

import numpy as np
import pytest
from helpers import make_documents, make_store, make_writers

from ngramdb.attribution import pipeline


def predict_stub_log_ratios(features):
    """Return log ratios that depend only on the score and the word count in `features`.

    A synthetic author scores about 10 on their own texts, and about 2 on an outsider's.
    """
    length_factors = np.minimum(np.sqrt(np.expm1(features["log_word_count"]) / 600), 1)
    return np.clip(2 * length_factors * (np.sinh(features["score"]) - 4.5), -6, 12).round(6)


@pytest.fixture
def stub_calibration(monkeypatch):
    """Replace the calibration network with a stub.

    The stub is overconfident, so a test of a guard cannot pass because the network is conservative.
    """
    stub_network = SimpleNamespace(predict=predict_stub_log_ratios)
    monkeypatch.setattr(pipeline, "load_network", lambda name, directory: stub_network)


@pytest.fixture
def authors():
    return make_writers(5)


@pytest.fixture
def large_store(authors):
    """A store with enough authors and text for the shipped calibration to give verdicts."""
    with make_store(make_documents(make_writers(8) | authors, each=10, length=1000)) as store:
        yield store


@pytest.fixture
def store(authors):
    with make_store(make_documents(authors, each=6, length=700)) as store:
        yield store
