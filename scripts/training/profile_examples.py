"""Compute the training examples of the profile scorer and the fusion network."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ngramdb.arrays import Array, Floats, Integers, compute_weighted_moments
from ngramdb.attribution.screening import screen_texts
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.query_batch import QueryBatch
from ngramdb.models import DEFAULT_METHOD
from ngramdb.models.default import TYPOGRAPHY_WEIGHT, DefaultModel
from ngramdb.models.profile_features import ProfileFeatures, compute_chance_features
from ngramdb.models.score_fusion import compute_typography_term
from ngramdb.text.sampling import WINDOW_LENGTH, take_middle
from scripts.datasets import profile as datasets
from scripts.datasets.calibration import TrainingProblem
from scripts.datasets.corpora import Problem

PROBLEM_COUNTS = {
    datasets.generate_large_problem: 16,
    datasets.generate_full_problem: 130,
    datasets.generate_small_problem: 330,
}


class RidgeScores(NamedTuple):
    """What the fusion network needs of ridge. The arrays have shape (n_texts, n_authors)."""

    lexical: Floats
    typography_terms: Floats  # in standard deviations of the lexical scores
    cohort_weights: Array
    fusion_features: dict[str, Array]  # each (n_texts, 1)


class ProfileExample(NamedTuple):
    """The questioned texts of one store."""

    sources: set[str]
    y_true: Integers  # (n_texts,)
    token_counts: Integers  # (n_texts,)
    features: ProfileFeatures
    chance_features: dict[str, Array]
    ridge: RidgeScores | None  # None for a store that is too large for ridge


def collect_examples(corpora: Path) -> list[ProfileExample]:
    with ProcessPoolExecutor() as executor:
        futures = [
            executor.submit(_generate_example, corpora, generate_problem, index)
            for generate_problem, count in PROBLEM_COUNTS.items()
            for index in range(count)
        ]
        return [future.result() for future in futures]


def build_example(sources: set[str], problem: Problem) -> ProfileExample:
    """Return the example of `problem`. It does not depend on the weights of the profile scorer."""
    with problem.fit_method(DEFAULT_METHOD) as fitted:
        texts = _screen_texts(fitted.training_set, problem)
        ngrams, features = fitted.model.profile_scorer.join(texts)
        return ProfileExample(
            sources=sources,
            y_true=np.array([fitted.authors.index(text.author) for text in problem.questioned]),
            token_counts=ngrams.token_counts,
            features=features,
            chance_features=compute_chance_features(fitted.model.profile_scorer.sizes),
            ridge=None if problem.name == "large" else _score_with_ridge(fitted.model, texts),
        )


def _generate_example(
    corpora: Path, generate_problem: Callable[[Path, int], TrainingProblem], index: int
) -> ProfileExample:
    with threadpool_limits(1):
        return build_example(*generate_problem(corpora, index))


def _screen_texts(training_set: TrainingSet, problem: Problem) -> list[str]:
    """Return one window of each questioned text, with its shared passages masked."""
    texts = [
        take_middle(training_set.normalize(document.text), WINDOW_LENGTH)
        for document in problem.questioned
    ]
    return list(screen_texts(training_set, texts, mask=True).with_habits)


def _score_with_ridge(model: DefaultModel, texts: list[str]) -> RidgeScores:
    query_batch = QueryBatch(texts)
    scores = model.ridge.score(query_batch)
    lexical = scores.components["lexical"]
    _, lexical_stds = compute_weighted_moments(lexical, scores.cohort_weights)
    typography_terms = compute_typography_term(
        lexical,
        scores.components["typography"],
        scores.cohort_weights,
        scores.calibration_features["typography_similarity"],
        TYPOGRAPHY_WEIGHT,
    )
    return RidgeScores(
        lexical=lexical,
        typography_terms=typography_terms / np.maximum(lexical_stds, 1e-9),
        cohort_weights=scores.cohort_weights,
        fusion_features=model.compute_fusion_features(query_batch.word_counts[:, None], scores),
    )
