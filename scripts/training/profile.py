"""Train the profile scorer's three networks, and then the fusion network, with PyTorch.

Both maximize the true author's share of a softmax over a store's authors. The code here repeats
the formulas of `profile_scorer.py` and `default.py` in differentiable form. A test compares them.
"""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import cross_entropy, pad

from ngramdb.arrays import Array
from ngramdb.mlp import MLP
from ngramdb.models import profile_scorer
from ngramdb.models.default import FUSION_NETWORK
from ngramdb.models.profile_features import BIN_COUNT
from scripts.training.network import Network
from scripts.training.profile_examples import ProfileExample, collect_examples
from scripts.training.weight_files import SEED, list_folds, save_network

_SCORER_HIDDEN_SIZE = 16
_SCORER_EPOCH_COUNT = 10
# The scorer should add what ridge lacks, but it also ranks the largest stores alone.
_FUSED_LOSS_SHARE = 0.6
# Fusion should seldom undo a ranking that ridge has right, so such a text weighs more.
_RIDGE_CORRECT_WEIGHT = 1.3
_FUSION_HIDDEN_SIZE = 4
_FUSION_STEP_COUNT = 1500
_FUSION_BATCH_SIZE = 512
_FUSION_L2_PENALTY = 3e-4
_BOUND_SAMPLE_STEP = 37  # the range of a feature is estimated from every 37th value


class Scorer(torch.nn.Module):
    """The networks u, w and z of the profile scorer."""

    def __init__(self, examples: Sequence[ProfileExample]) -> None:
        super().__init__()
        features = [example.features for example in examples]
        ngram_samples = _sample_features([part.ngram_features for part in features])
        text_samples = _sample_features([part.text_features for part in features])
        author_samples = _sample_features([part.author_features for part in features])
        chance_samples = _sample_features([example.chance_features for example in examples])
        sizes = _SCORER_HIDDEN_SIZE, profile_scorer.CHANNEL_COUNT
        self.text = Network(_estimate_bounds(ngram_samples | text_samples), *sizes)
        self.author = Network(_estimate_bounds(ngram_samples | author_samples), *sizes)
        self.chance = Network(_estimate_bounds(chance_samples), *sizes)

    def forward(self, example: ProfileExample) -> torch.Tensor:
        """Return the raw scores, of shape (n_texts, n_authors)."""
        features = example.features
        texts = torch.from_numpy(features.entry_texts)
        text_ngrams = torch.from_numpy(features.text_entry_ngrams)
        author_ngrams = torch.from_numpy(features.author_entry_ngrams)
        text_values = self.text(
            self.text.project(features.text_features)
            + self.text.project(features.ngram_features).index_select(0, text_ngrams)
        )
        author_values = self.author(
            self.author.project(features.author_features)
            + self.author.project(features.ngram_features).index_select(0, author_ngrams)
        )
        chance_values = self.chance(self.chance.project(example.chance_features))

        text_count = len(example.y_true)
        author_count = chance_values.shape[1]
        ngram_count = len(features.ngram_bins)
        authors = torch.from_numpy(features.entry_authors)
        bins = torch.from_numpy(features.ngram_bins)[text_ngrams]
        left = _scatter(text_values, texts, text_ngrams, text_count, ngram_count)
        right = _scatter(author_values, authors, author_ngrams, author_count, ngram_count)
        histogram = _scatter(text_values, texts, bins, text_count, BIN_COUNT)
        sums = left @ right.T + histogram @ chance_values.transpose(0, 1).flatten(1).T
        return sums / torch.from_numpy(example.token_counts).clamp(min=1).sqrt()[:, None]

    def to_mlps(self) -> dict[str, MLP]:
        return {
            profile_scorer.TEXT_NETWORK: self.text.to_mlp(),
            profile_scorer.AUTHOR_NETWORK: self.author.to_mlp(),
            profile_scorer.CHANCE_NETWORK: self.chance.to_mlp(),
        }


class _FusionRows(NamedTuple):
    """Texts of all stores. Each tensor has shape (n_texts, n_authors), padded with zeros."""

    ridge: torch.Tensor
    profile: torch.Tensor
    typography_terms: torch.Tensor
    cohort_shares: torch.Tensor
    is_author: torch.Tensor


def train_networks(corpora: Path, output_directory: Path, left_out_directory: Path | None) -> None:
    """Write the four networks. `left_out_directory` gets a subdirectory for each source."""
    examples = collect_examples(corpora)
    with ProcessPoolExecutor(max_workers=2) as executor:  # each holds a copy of the examples
        futures = [
            executor.submit(
                fit_and_save, [item for item in examples if not item.sources & left_out], paths
            )
            for left_out, paths in list_folds(output_directory, left_out_directory)
        ]
        for future in futures:
            future.result()


def fit_and_save(examples: Sequence[ProfileExample], directories: Sequence[Path]) -> None:
    torch.set_num_threads(1)
    scorer = fit_scorer(examples)
    fusion = fit_fusion(examples, scorer)
    sources = set().union(*(example.sources for example in examples))
    for directory in directories:
        save_networks(scorer, fusion, directory, sources)


def save_networks(scorer: Scorer, fusion: Network, directory: Path, sources: set[str]) -> None:
    mlp = fusion.to_mlp()
    without_temperature = mlp._replace(output_weights=mlp.output_weights[:, 0])
    for name, network in (scorer.to_mlps() | {FUSION_NETWORK: without_temperature}).items():
        save_network(network, directory, name, sources)


def fit_scorer(examples: Sequence[ProfileExample]) -> Scorer:
    """Fit the scorer to rank well both alone and fused with ridge, with one step for each store."""
    torch.manual_seed(SEED)
    scorer = Scorer(examples)
    fusion = _build_fusion_network(_stack_fusion_features(examples))
    log_temperature = torch.zeros((), requires_grad=True)
    parameters = [*scorer.parameters(), *fusion.parameters(), log_temperature]
    optimizer = torch.optim.AdamW(parameters, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, max_lr=0.015, total_steps=_SCORER_EPOCH_COUNT * len(examples), pct_start=0.1
    )
    for _ in range(_SCORER_EPOCH_COUNT):
        for index in torch.randperm(len(examples)).tolist():
            example = examples[index]
            scores = scorer(example)
            y_true = torch.from_numpy(example.y_true)
            uniform_shares = torch.full(scores.shape, 1 / scores.shape[1])
            logits = _standardize(scores, uniform_shares) * log_temperature.exp()
            loss = cross_entropy(logits, y_true)
            if example.ridge:
                outputs = fusion(fusion.project(_stack_fusion_features([example])))
                fused_logits = _fuse(_build_fusion_rows(example, scores), outputs)
                loss = torch.lerp(loss, cross_entropy(fused_logits, y_true), _FUSED_LOSS_SHARE)
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1)
            optimizer.step()
            schedule.step()
    return scorer


def fit_fusion(examples: Sequence[ProfileExample], scorer: Scorer) -> Network:
    """Return a fusion network for the finished `scorer`, from batches that mix the stores."""
    examples = [example for example in examples if example.ridge]
    features = _stack_fusion_features(examples)
    with torch.no_grad():
        parts = [_build_fusion_rows(example, scorer(example)) for example in examples]
    rows = _FusionRows._make(map(_stack_padded, zip(*parts, strict=True)))
    y_true = torch.from_numpy(np.concatenate([example.y_true for example in examples]))
    ridge_logits = _fuse(rows, torch.tensor([[torch.inf, 0]]))
    sample_weights = torch.where(ridge_logits.argmax(dim=1) == y_true, _RIDGE_CORRECT_WEIGHT, 1)

    torch.manual_seed(SEED)
    network = _build_fusion_network(features)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.03)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, _FUSION_STEP_COUNT)
    for _ in range(_FUSION_STEP_COUNT):
        batch = torch.randint(len(y_true), (_FUSION_BATCH_SIZE,))
        batch_features = {name: values[batch.numpy()] for name, values in features.items()}
        outputs = network(network.project(batch_features))
        logits = _fuse(_FusionRows._make(tensor[batch] for tensor in rows), outputs)
        # 2 − 2√p is bounded, so the texts that no weight ranks rightly do not dominate.
        losses = 2 - 2 * (-cross_entropy(logits, y_true[batch], reduction="none") / 2).exp()
        weights = network.input_layer.weight, network.output_layer.weight
        penalty = _FUSION_L2_PENALTY * sum(weight.square().sum() for weight in weights)
        optimizer.zero_grad()
        ((losses * sample_weights[batch]).mean() + penalty).backward()
        optimizer.step()
        schedule.step()
    return network


def _build_fusion_network(features: dict[str, Array]) -> Network:
    """Return a network whose outputs are the log odds of ridge's weight, and a log temperature.

    The temperature is used only in training. Without it, the weight would be chosen to scale the
    scores, and not to rank them.
    """
    return Network(_estimate_bounds(features), _FUSION_HIDDEN_SIZE, output_count=2)


def _stack_fusion_features(examples: Sequence[ProfileExample]) -> dict[str, Array]:
    parts = [example.ridge.fusion_features for example in examples if example.ridge]
    return {name: np.concatenate([part[name][:, 0] for part in parts]) for name in parts[0]}


def _build_fusion_rows(example: ProfileExample, raw_scores: torch.Tensor) -> _FusionRows:
    ridge, typography_terms, cohort_weights = (
        torch.tensor(array, dtype=torch.float32) for array in example.ridge[:3]
    )
    cohort_shares = cohort_weights / cohort_weights.sum(dim=1, keepdim=True)
    return _FusionRows(
        ridge=ridge,
        profile=_standardize(raw_scores, cohort_shares),
        typography_terms=typography_terms,
        cohort_shares=cohort_shares,
        is_author=torch.ones(ridge.shape),
    )


def _stack_padded(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    width = max(tensor.shape[1] for tensor in tensors)
    return torch.cat([pad(tensor, (0, width - tensor.shape[1])) for tensor in tensors])


def _compute_moments(scores: torch.Tensor, shares: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Return the weighted mean and variance of each row of `scores`."""
    means = (scores * shares).sum(dim=1, keepdim=True)
    return means, ((scores - means) ** 2 * shares).sum(dim=1, keepdim=True)


def _standardize(scores: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    means, variances = _compute_moments(scores, shares)
    return (scores - means) * (variances + 1) ** -profile_scorer.VARIANCE_EXPONENT


def _fuse(rows: _FusionRows, outputs: torch.Tensor) -> torch.Tensor:
    """Return the logits of the authors for the fusion network's `outputs`."""
    _, ridge_variances = _compute_moments(rows.ridge, rows.cohort_shares)
    _, profile_variances = _compute_moments(rows.profile, rows.cohort_shares)
    log_spread_ratios = (ridge_variances.log1p() - profile_variances.log1p()) / 2
    weights = torch.sigmoid(outputs[:, :1] - log_spread_ratios)
    lexical = weights * rows.ridge + (1 - weights) * rows.profile
    _, variances = _compute_moments(lexical, rows.cohort_shares)
    scores = lexical + (variances + 1e-9).sqrt() * rows.typography_terms
    return (scores * outputs[:, 1:].exp()).masked_fill(rows.is_author == 0, -1e4)


def _estimate_bounds(samples: dict[str, Array]) -> dict[str, tuple[float, float]]:
    return {name: tuple(np.percentile(values, [0.02, 99.98])) for name, values in samples.items()}


def _sample_features(parts: Sequence[dict[str, Array]]) -> dict[str, Array]:
    return {
        name: np.concatenate([part[name].ravel()[::_BOUND_SAMPLE_STEP] for part in parts])
        if parts[0][name].ndim == 1
        else np.concatenate([part[name].ravel() for part in parts])
        for name in parts[0]
    }


def _scatter(
    values: torch.Tensor, rows: torch.Tensor, columns: torch.Tensor, row_count: int, width: int
) -> torch.Tensor:
    """Sum `values` into a matrix of shape (row_count, width × channels)."""
    cells = torch.zeros(row_count * width, values.shape[1])
    return cells.index_add(0, rows * width + columns, values).view(row_count, -1)
