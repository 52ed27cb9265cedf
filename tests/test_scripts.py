"""Check that the scripts follow the package's API. These tests read no corpora."""

import importlib
import pkgutil
from random import Random

import numpy as np
import pytest

import scripts
from ngramdb.mlp import MLP, load_network
from scripts.datasets import similarity as datasets
from scripts.datasets.synthetic import generate_synthetic_split
from scripts.training import similarity, trainer
from scripts.training.weight_files import save_network

MODULE_NAMES = [module.name for module in pkgutil.walk_packages(scripts.__path__, "scripts.")]


@pytest.fixture(scope="module")
def works_by_author():
    return generate_synthetic_split(Random(0)).known


def assert_matches_shipped_format(network, name, directory):
    save_network(network, directory, name, ["synthetic"])
    loaded = MLP.load(directory / f"{name}.json")
    shipped = load_network(name)
    assert loaded.feature_names == shipped.feature_names
    assert loaded.hidden_weights.shape == shipped.hidden_weights.shape
    assert loaded.output_weights.shape == shipped.output_weights.shape
    assert loaded.decision_parameters.keys() == shipped.decision_parameters.keys()
    assert np.isfinite(loaded.output_weights).all()


@pytest.mark.parametrize("module_name", MODULE_NAMES)
def test_script_module_imports(module_name):
    if module_name in ("scripts.training.network", "scripts.training.profile"):
        pytest.importorskip("torch")
    importlib.import_module(module_name)


def test_classifier_recovers_known_log_odds_despite_a_constant_feature():
    rng = np.random.default_rng(0)
    y_true = rng.random(2000) < 0.5
    features = {"x": rng.normal(size=2000) + 2 * y_true, "constant": np.ones(2000)}
    network = trainer.fit_classifier(features, y_true, hidden_size=2, l2_penalty=1)
    x = np.array([0.0, 1, 2])
    assert network.predict({"x": x, "constant": 1.0}) == pytest.approx(2 * x - 2, abs=0.4)


def test_clustering_training_matches_the_shipped_format(works_by_author, tmp_path, monkeypatch):
    monkeypatch.setattr(similarity, "MERGE_SAMPLE_SIZE", 100)
    problem = datasets.sample_clustering_problem(
        Random(0), works_by_author, length=1000, max_authors=4, max_texts_per_author=4
    )
    network = similarity.fit_clustering([similarity.build_clustering_example(problem)])
    assert_matches_shipped_format(network, "clustering", tmp_path)


def test_pair_training_matches_the_shipped_format(works_by_author, tmp_path):
    problem = datasets.sample_pair_problem(
        Random(0),
        works_by_author,
        works_by_author,
        lengths=(1000, 1000),
        pair_count=6,
        population_size=5,
        length_per_author=3000,
    )
    examples = similarity.build_pair_examples(problem)
    network = similarity.fit_pair_verification(examples)
    assert_matches_shipped_format(network, "pair_verification", tmp_path)
    assert np.isfinite(similarity.evaluate_pair_verification(network, examples)["Cllr"])


def test_change_point_training_matches_the_shipped_format(works_by_author, tmp_path):
    rng = Random(0)
    long_works = datasets.select_long_works(works_by_author, 6000)
    texts = [
        datasets.sample_spliced_text(rng, long_works, 6000, pattern)
        for pattern in [(0,), (0, 1), (0,), (0, 1)]
    ]
    examples = list(map(similarity.build_change_point_example, texts))
    network = similarity.fit_change_points(examples)
    assert_matches_shipped_format(network, "change_points", tmp_path)
    assert np.isfinite(similarity.evaluate_change_points(network, examples)["AUC"])
