"""The training code that needs PyTorch, which scripts/train installs."""

from random import Random

import numpy as np
import pytest

from ngramdb.index.query_batch import QueryBatch
from ngramdb.mlp import MLP, load_network
from scripts.datasets.synthetic import generate_synthetic_messages
from scripts.training import calibration, profile_examples, trainer
from scripts.training.weight_files import save_network
lazy from scripts.training import profile

torch = pytest.importorskip("torch")


def test_calibration_recovers_a_known_likelihood_ratio():
    rng = np.random.default_rng(0)
    y_true = np.where(rng.random(3000) < 0.5, rng.integers(0, 4, 3000), trainer.UNKNOWN_AUTHOR)
    # The feature is N(2, 1) for the true author and N(0, 1) otherwise, so its log ratio is 2x - 2.
    feature_values = rng.normal(size=(3000, 4)) + 2 * (y_true[:, None] == np.arange(4))
    log_priors = np.full(feature_values.shape, np.log(1 / 4))
    examples = trainer.CalibrationExamples({"x": feature_values}, log_priors, y_true, np.ones(3000))
    network = trainer.fit_calibration(examples)
    x = np.array([[0.0, 1, 2]])
    assert network.predict({"x": x}) == pytest.approx(2 * x - 2, abs=0.4)


def test_calibration_matches_the_shipped_format(tmp_path):
    problem = generate_synthetic_messages(Random(1))
    with problem.fit_method("ridge") as fitted:
        examples = calibration.build_examples(fitted, problem, seed=0)
    save_network(trainer.fit_calibration(examples), tmp_path, "ridge", ["synthetic"])
    loaded = MLP.load(tmp_path / "ridge.json")
    assert loaded.feature_names == load_network("ridge").feature_names
    assert loaded.output_weights.shape == load_network("ridge").output_weights.shape


def test_saved_networks_give_the_scores_of_training(tmp_path, monkeypatch):
    monkeypatch.setattr(profile, "_FUSION_STEP_COUNT", 10)
    problem = generate_synthetic_messages(Random(1))
    questioned = [item for item in problem.questioned if item.author in problem.authors]
    problem = problem._replace(questioned=questioned, groups=())
    example = profile_examples.build_example({"synthetic"}, problem)
    scorer = profile.fit_scorer([example] * 2)
    fusion = profile.fit_fusion([example], scorer)
    profile.save_networks(scorer, fusion, tmp_path, example.sources)
    with torch.no_grad():
        outputs = fusion(fusion.project(profile._stack_fusion_features([example])))
        outputs[:, 1] = 0  # the log temperature
        expected = profile._fuse(profile._build_fusion_rows(example, scorer(example)), outputs)

    with problem.fit_method("ridge") as fitted:
        fitted.model.weights_directory = tmp_path
        texts = profile_examples._screen_texts(fitted.training_set, problem)
        assert fitted.model.score(QueryBatch(texts)).values == pytest.approx(
            expected.numpy(), abs=2e-3
        )
