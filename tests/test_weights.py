"""The shipped weights belong to the features that the code computes."""

from collections import defaultdict

import numpy as np
import pytest
from helpers import make_documents, make_store, make_writers

import ngramdb
from ngramdb.mlp import FEATURE_VERSIONS, MLP, WEIGHTS_DIRECTORY, load_network

NETWORK_NAMES = sorted(path.stem for path in WEIGHTS_DIRECTORY.glob("*.json"))

# If a fingerprint changes, raise the network's entry in FEATURE_VERSIONS, run scripts/train and
# record the new value with the new version. Never edit a value without its version.
FINGERPRINTS = {
    ("change_points", 1): 232.3902,
    ("clustering", 2): 224.1356,
    ("fusion", 1): 69.61135,
    ("masked", 2): 320.1053,
    ("pair_verification", 1): 152.3225,
    ("profile_author", 1): 97.65476,
    ("profile_chance", 1): 27.83482,
    ("profile_text", 1): 84.90305,
    ("ridge", 2): 359.5507,
}


def compute_fingerprints(monkeypatch):
    """Return a weighted sum of the mean inputs of each network, on fixed texts."""
    fingerprints = defaultdict(float)

    def record_inputs(method):
        def wrapper(network, *arguments):
            [name] = [name for name in NETWORK_NAMES if is_same_network(network, name)]
            for features in arguments[:2]:
                for key, values in features.items():
                    factor = 1 + np.sqrt(network.feature_names.index(key))
                    fingerprints[name] += factor * float(np.mean(np.abs(values)))
            return method(network, *arguments)

        return wrapper

    monkeypatch.setattr(MLP, "predict", record_inputs(MLP.predict))
    monkeypatch.setattr(MLP, "predict_joined", record_inputs(MLP.predict_joined))
    writers = make_writers(6)
    store = make_store(make_documents(writers))
    texts = [f"{write(500)} In 1850!" for write in [*writers.values()] * 2]
    store.attribute_all(texts, "ridge")
    store.attribute_all(texts, "masked")
    ngramdb.cluster(texts)
    store.same(texts[0], texts[1])
    ngramdb.changes(writers["A"](3000) + writers["B"](3000))
    return dict(fingerprints)


def is_same_network(network, name):
    return np.array_equal(network.hidden_weights, load_network(name).hidden_weights)


@pytest.mark.parametrize("name", NETWORK_NAMES)
def test_a_weight_file_records_how_it_was_trained(name):
    provenance = load_network(name).provenance
    assert provenance["feature_version"] == FEATURE_VERSIONS[name]
    assert isinstance(provenance["seed"], int)
    assert len(provenance["corpora"]) > 1


def test_the_features_are_those_of_the_recorded_version(monkeypatch):
    fingerprints = compute_fingerprints(monkeypatch)
    assert sorted(fingerprints) == NETWORK_NAMES
    expected = {name: FINGERPRINTS[name, version] for name, version in FEATURE_VERSIONS.items()}
    assert fingerprints == pytest.approx(expected, rel=1e-5)
