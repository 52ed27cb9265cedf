"""The multilayer perceptron behind every probability and likelihood ratio, and its weight files.

Each file in weights/ holds one network. Those of the attribution methods map the calibration
features of a text and an author to the log of how much likelier they are if that author wrote the
text than if an unknown person did. Four belong to the default method's scorer, and the others give
log odds for clustering, pair verification and change points.
"""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self, TypedDict

import numpy as np

from ngramdb.arrays import Array, Floats

WEIGHTS_DIRECTORY = Path(__file__).with_name("weights")
# Raise a network's version with any change to its inputs, and run scripts/train.
FEATURE_VERSIONS = {
    "change_points": 1,
    "clustering": 2,
    "fusion": 1,
    "masked": 2,
    "pair_verification": 1,
    "profile_author": 1,
    "profile_chance": 1,
    "profile_text": 1,
    "ridge": 2,
}
_ROW_BATCH_SIZE = 2048  # fits in the CPU cache

type Features = Mapping[str, Array | float]  # the values broadcast against each other


class Provenance(TypedDict):
    """How a weight file was trained."""

    seed: int
    corpora: list[str]
    feature_version: int


class MLP(NamedTuple):
    """A network with one tanh layer, and a skip connection from the inputs to the outputs."""

    feature_names: list[str]
    # The range of each feature in training, each of shape (n_features,).
    lower_bounds: Floats
    upper_bounds: Floats
    hidden_weights: Floats  # (n_features + 1, n_hidden); the last row is the biases
    # (n_hidden + n_features + 1,), with a second axis for several outputs; the last row is the bias
    output_weights: Floats
    decision_parameters: Mapping[str, list[float]]  # fitted constants of the rule on the output
    provenance: Provenance | None = None  # set when the network is saved

    @classmethod
    def load(cls, path: Path) -> Self:
        fields = json.loads(path.read_text("utf-8"))
        return cls(
            feature_names=fields["feature_names"],
            lower_bounds=np.array(fields["lower_bounds"]),
            upper_bounds=np.array(fields["upper_bounds"]),
            hidden_weights=np.array(fields["hidden_weights"]),
            output_weights=np.array(fields["output_weights"]),
            decision_parameters=fields["decision_parameters"],
            provenance=fields["provenance"],
        )

    def save(self, path: Path) -> None:
        """Write the network as JSON, with one field a line."""
        lines = (
            f'"{name}": {json.dumps(value, default=np.ndarray.tolist)}'
            for name, value in self._asdict().items()
        )
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")

    def scale_features(self, features: Features) -> Floats:
        """Return the inputs, of shape (..., n_features + 1), with a constant 1 last.

        Each feature is clipped to its training range, which is mapped to [-2, 2]. A missing
        feature raises KeyError.
        """
        shape = np.broadcast_shapes(*map(np.shape, features.values()))
        inputs = np.ones((len(self.feature_names) + 1, *shape))
        for index, name in enumerate(self.feature_names):
            inputs[index] = _scale(
                features[name], self.lower_bounds[index], self.upper_bounds[index]
            )
        return np.moveaxis(inputs, 0, -1)

    def predict(self, features: Features) -> Floats:
        """Return the natural-log output, in the broadcast shape of `features`.

        Several outputs are along an additional last axis.
        """
        inputs = self.scale_features(features)
        rows = inputs.reshape(-1, inputs.shape[-1])
        hidden_count = self.hidden_weights.shape[1]
        outputs = rows @ self.output_weights[hidden_count:]
        for start in range(0, len(rows), _ROW_BATCH_SIZE):
            batch = slice(start, start + _ROW_BATCH_SIZE)
            activations = _compute_tanh(rows[batch] @ self.hidden_weights)
            outputs[batch] += activations @ self.output_weights[:hidden_count]
        # Digits past the ninth depend on the batch size.
        return np.asarray(outputs.reshape(inputs.shape[:-1] + outputs.shape[1:]).round(9))

    def predict_joined(
        self, features: Mapping[str, Array], shared_features: Mapping[str, Array], keys: Array
    ) -> Floats:
        """Return `predict` for rows with their own `features` and the `shared_features` at `keys`.

        The first layer of the shared features is computed once for all the rows of a key. All
        arrays are one-dimensional, and the result has shape (n_rows, n_outputs).
        """
        hidden_count = self.hidden_weights.shape[1]
        activation_weights, skip_weights = np.split(self.output_weights, [hidden_count])
        input_weights = np.hstack([self.hidden_weights, skip_weights])
        shared_sums = self._project(shared_features, input_weights, slice(None)) + input_weights[-1]
        outputs = np.empty((len(keys), skip_weights.shape[1]))
        for start in range(0, len(keys), _ROW_BATCH_SIZE):
            rows = slice(start, start + _ROW_BATCH_SIZE)
            sums = self._project(features, input_weights, rows)
            sums += shared_sums.take(keys[rows], axis=0)
            activations = _compute_tanh(sums)[:, :hidden_count]
            outputs[rows] = activations @ activation_weights + sums[:, hidden_count:]
        return outputs

    def _project(self, features: Mapping[str, Array], input_weights: Floats, rows: slice) -> Floats:
        """Return some `rows` of a subset of the features, scaled, times their `input_weights`."""
        indices = [self.feature_names.index(name) for name in features]
        values = np.array([column[rows] for column in features.values()], float)
        scaled = _scale(values, self.lower_bounds[indices, None], self.upper_bounds[indices, None])
        products: Floats = scaled.T @ input_weights[indices]
        return products


def _compute_tanh(sums: Floats) -> Floats:
    """Return tanh computed in single precision, which is several times as fast.

    The matrix products stay in double precision, or their rounding would depend on the batch.
    """
    activations: Floats = np.tanh(sums, dtype=np.float32).astype(float)
    return activations


def _scale(values: Array | float, lower: Floats, upper: Floats) -> Floats:
    """Clip `values` to the range from `lower` to `upper`, and map that to [-2, 2]."""
    scaled: Floats = (np.clip(values, lower, upper) - (lower + upper) / 2) * (4 / (upper - lower))
    return scaled


@cache
def load_network(name: str, directory: Path = WEIGHTS_DIRECTORY) -> MLP:
    return MLP.load(directory / f"{name}.json")


def to_probability(log_odds: Floats | float) -> Floats:
    """Return the logistic function of `log_odds`, in a form that cannot overflow."""
    probability: Floats = (1 + np.tanh(np.divide(log_odds, 2))) / 2
    return probability
