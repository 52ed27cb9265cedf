"""An `MLP` as a PyTorch module."""

import numpy as np
import torch

from ngramdb.arrays import Array
from ngramdb.mlp import MLP


class Network(torch.nn.Module):
    """An `MLP` with trainable weights. `bounds` has the range of each feature."""

    def __init__(
        self, bounds: dict[str, tuple[float, float]], hidden_size: int, output_count: int
    ) -> None:
        super().__init__()
        self.names = list(bounds)
        lower_bounds, upper_bounds = np.array(list(bounds.values()), float).T
        self.lower_bounds = lower_bounds.round(3)
        self.upper_bounds = (upper_bounds + 1e-3).round(3)  # A feature may be constant.
        # One layer computes both the hidden units and the skip connection.
        self.input_layer = torch.nn.Linear(len(bounds), hidden_size + output_count)
        self.output_layer = torch.nn.Linear(hidden_size, output_count, bias=False)

    def scale(self, features: dict[str, Array]) -> torch.Tensor:
        """Return a subset of the features as inputs, of shape (..., len(features))."""
        indices = [self.names.index(name) for name in features]
        lower = self.lower_bounds[indices].astype(np.float32)
        upper = self.upper_bounds[indices].astype(np.float32)
        values = np.stack(np.broadcast_arrays(*features.values()), axis=-1, dtype=np.float32)
        scaled = (values.clip(lower, upper) - (lower + upper) / 2) * (4 / (upper - lower))
        return torch.from_numpy(scaled)

    def project(self, features: dict[str, Array]) -> torch.Tensor:
        """Return the first layer's sums, without the bias, for a subset of the features."""
        indices = [self.names.index(name) for name in features]
        return self.scale(features) @ self.input_layer.weight[:, indices].T

    def forward(self, sums: torch.Tensor) -> torch.Tensor:
        """Return the outputs for the `sums` of all features."""
        sums = sums + self.input_layer.bias
        hidden_size = self.output_layer.in_features
        return self.output_layer(torch.tanh(sums[..., :hidden_size])) + sums[..., hidden_size:]

    def to_mlp(self) -> MLP:
        layer = self.input_layer
        inputs = torch.cat([layer.weight.T, layer.bias[None]]).detach().double().numpy()
        hidden_weights, skip_weights = np.hsplit(inputs, [self.output_layer.in_features])
        activation_weights = self.output_layer.weight.T.detach().double().numpy()
        return MLP(
            feature_names=self.names,
            lower_bounds=self.lower_bounds,
            upper_bounds=self.upper_bounds,
            hidden_weights=hidden_weights.round(5),
            output_weights=np.vstack([activation_weights, skip_weights]).round(5),
            decision_parameters={},
        )
