import numpy as np
import pytest

from ngramdb.mlp import MLP


def test_predict_matches_formula_and_clips_features_to_training_range():
    rng = np.random.default_rng(0)
    hidden_weights = rng.normal(size=(3, 4))
    output_weights = rng.normal(size=7)
    network = MLP(
        feature_names=["a", "b"],
        lower_bounds=np.array([0, -1]),
        upper_bounds=np.array([2, 3]),
        hidden_weights=hidden_weights,
        output_weights=output_weights,
        decision_parameters={},
    )
    outputs = network.predict({"b": np.array([[0.0]]), "a": np.array([[1.5, 99]])})
    scaled_inputs = np.array([[1, -1, 1], [2, -1, 1]])
    expected = np.hstack([np.tanh(scaled_inputs @ hidden_weights), scaled_inputs]) @ output_weights
    assert outputs[0] == pytest.approx(expected)
