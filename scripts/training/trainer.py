"""Fit an `MLP`: a calibration network with PyTorch, or a binary classifier with scikit-learn.

Either is an ensemble of networks with different seeds, merged into one wider network whose output
is their mean. A single fit varies too much with its initialization.
"""

import warnings
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
lazy import torch

from ngramdb.arrays import Array
from ngramdb.mlp import MLP
from scripts.training.weight_files import SEED
lazy from scripts.training.network import Network

UNKNOWN_AUTHOR = -1
CALIBRATION_HIDDEN_SIZE = 24

_ENSEMBLE_SIZE = 3
_EPOCH_COUNT = 14
_BATCH_SIZE = 256
_LEARNING_RATE = 0.01  # it decays linearly to 0
_WEIGHT_DECAY = 8e-5  # a smooth network generalizes to domains that are not in the training data


class CalibrationExamples(NamedTuple):
    """Texts to attribute, each with a sample of the authors of its store."""

    features: dict[str, Array]  # each (n_texts, n_sampled_authors)
    log_priors: Array  # the same shape: each author's prior log odds against an unknown author
    y_true: Array  # (n_texts,): the true author's column, or `UNKNOWN_AUTHOR`
    sample_weights: Array  # (n_texts,)

    @classmethod
    def from_parts(cls, parts: Sequence[Self]) -> Self:
        return cls(
            features={
                name: np.concatenate([part.features[name] for part in parts])
                for name in parts[0].features
            },
            log_priors=np.concatenate([part.log_priors for part in parts]),
            y_true=np.concatenate([part.y_true for part in parts]),
            sample_weights=np.concatenate([part.sample_weights for part in parts]),
        )


def fit_calibration(examples: CalibrationExamples) -> MLP:
    """Return a network whose output is the log likelihood ratio of an author for a text.

    By Bayes' rule, an author's posterior is proportional to the prior times exp(output), and that
    of an unknown author to the prior alone. The loss is the cross-entropy of this posterior.
    """
    # The first two columns are the top-ranked authors, whose range matters most.
    bounds = {
        name: (
            min(np.percentile(values[:, :2], 0.3), np.percentile(values, 0.3)),
            np.percentile(values[:, :2], 99.7),
        )
        for name, values in examples.features.items()
    }
    seeds = range(SEED, SEED + _ENSEMBLE_SIZE)
    members = [_fit_calibration_member(bounds, examples, seed) for seed in seeds]
    return _merge_ensemble(members)


def fit_classifier(
    features: dict[str, Array], y_true: Array, hidden_size: int, l2_penalty: float
) -> MLP:
    """Return a network without a skip connection, whose output is the log odds of `y_true`.

    The boolean `y_true` and each of `features` have shape (n_samples,).
    """
    lower_bounds, upper_bounds = np.transpose(
        [np.quantile(values, [0.001, 0.999]).round(4) for values in features.values()]
    )
    # The range of a constant feature is widened, to avoid a division by zero.
    upper_bounds = np.where(upper_bounds > lower_bounds, upper_bounds, lower_bounds + 1e-3)
    scaler = _build_scaler(list(features), lower_bounds, upper_bounds)
    inputs = np.ascontiguousarray(scaler.scale_features(features)[:, :-1], np.float32)
    skip_weights = np.zeros(len(features), np.float32)
    members = []
    for seed in range(SEED, SEED + _ENSEMBLE_SIZE):
        classifier = MLPClassifier(
            [hidden_size], "tanh", solver="lbfgs", alpha=l2_penalty, max_iter=300, random_state=seed
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier.fit(inputs, y_true)
        hidden_weights, output_weights = classifier.coefs_
        hidden_biases, output_bias = classifier.intercepts_
        members.append(
            scaler._replace(
                hidden_weights=np.vstack([hidden_weights, hidden_biases]),
                output_weights=np.concatenate([output_weights.ravel(), skip_weights, output_bias]),
            )
        )
    return _merge_ensemble(members)


def _build_scaler(feature_names: list[str], lower_bounds: Array, upper_bounds: Array) -> MLP:
    """Return a network without hidden units, which can only scale features."""
    return MLP(
        feature_names=feature_names,
        lower_bounds=lower_bounds,
        upper_bounds=upper_bounds,
        hidden_weights=np.zeros((len(feature_names) + 1, 0)),
        output_weights=np.zeros(len(feature_names) + 1),
        decision_parameters={},
    )


def _fit_calibration_member(
    bounds: dict[str, tuple[float, float]], examples: CalibrationExamples, seed: int
) -> MLP:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    network = Network(bounds, CALIBRATION_HIDDEN_SIZE, output_count=1)
    inputs = network.scale(examples.features)
    log_priors = torch.tensor(examples.log_priors, dtype=torch.float32)
    # The unknown author is the first column of the logits, which is 0.
    targets = torch.tensor(examples.y_true - UNKNOWN_AUTHOR)
    sample_weights = torch.tensor(examples.sample_weights / examples.sample_weights.mean()).float()
    batch_count = max(len(inputs) // _BATCH_SIZE, 1)
    optimizer = torch.optim.Adam(
        network.parameters(), lr=_LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, _EPOCH_COUNT * batch_count)
    for _ in range(_EPOCH_COUNT):
        for batch in torch.randperm(len(inputs)).tensor_split(batch_count):
            log_ratios = network(inputs[batch] @ network.input_layer.weight.T)[..., 0]
            logits = torch.nn.functional.pad(log_ratios + log_priors[batch], (1, 0))
            losses = torch.nn.functional.cross_entropy(logits, targets[batch], reduction="none")
            optimizer.zero_grad()
            (losses * sample_weights[batch]).mean().backward()
            optimizer.step()
            schedule.step()
    mlp = network.to_mlp()
    return mlp._replace(output_weights=mlp.output_weights[:, 0])


def _merge_ensemble(members: Sequence[MLP]) -> MLP:
    """Return one network whose output is the mean output of `members`."""
    hidden_size = members[0].hidden_weights.shape[1]
    activation_weights = [member.output_weights[:hidden_size] for member in members]
    skip_weights = sum(member.output_weights[hidden_size:] for member in members)
    output_weights = np.concatenate([*activation_weights, skip_weights]) / len(members)
    hidden_weights = np.hstack([member.hidden_weights for member in members])
    return members[0]._replace(
        hidden_weights=hidden_weights.astype(float).round(4),
        output_weights=output_weights.astype(float).round(4),
    )
