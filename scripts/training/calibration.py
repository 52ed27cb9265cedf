"""Train the calibration networks of the attribution methods that have verdicts."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, islice
from pathlib import Path
from shutil import copytree
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ngramdb import Fitted, ReasonCode
from ngramdb.arrays import Array
from ngramdb.attribution.pipeline import Calibrated, ScoredBatch
from ngramdb.models import DEFAULT_METHOD
from scripts.datasets import calibration as datasets
from scripts.datasets.confounds import Confound
from scripts.datasets.corpora import Problem
from scripts.training.trainer import UNKNOWN_AUTHOR, CalibrationExamples, fit_calibration
from scripts.training.weight_files import list_folds, save_network

MIXED_PROBLEM_COUNT = 1500  # for the default method; any other gets a third as many
LARGE_PROBLEM_COUNT = 60  # for the default method only

# An example has the top-ranked authors, the true author, and a stratified sample of the others.
_TOP_AUTHOR_COUNT = 5
_SAMPLED_AUTHOR_COUNT = 10
_EMPTY_STRATUM_SIZE = 1e-20  # it has a finite logarithm
_NEAR_VERDICT_Z_SCORE = np.arcsinh(3)  # three standard deviations above the cohort
# A problem's fraction of outsiders is smoothed toward 1/3 with this many pseudo-counts.
_OUTSIDER_PSEUDOCOUNT = 12
# Long texts and colleagues are commoner in real cases than among the problems.
_WEIGHTS = {Confound.LENGTH: 6, Confound.TOPIC: 1.5}


class _ScoredProblem(NamedTuple):
    sources: set[str]
    confound: Confound | None
    examples: CalibrationExamples


class _AuthorSample(NamedTuple):
    """The authors in one text's example. The arrays have shape (n_sampled_authors,)."""

    authors: Array
    log_stratum_sizes: Array  # the log of the number of authors that each represents
    true_column: int  # the index of the true author in `authors`, or `UNKNOWN_AUTHOR`


def train_networks(
    corpora: Path, method: str, output_directory: Path, left_out_directory: Path | None
) -> None:
    """Write the calibration of `method` to `output_directory`, whose other networks it uses.

    `left_out_directory` gets a subdirectory for each source and for each kind of confound, with a
    network trained without it.
    """
    problems = _score_problems(corpora, method, output_directory)
    print(f"{method}: {len(problems):,} problems", flush=True)
    folds = list_folds(output_directory, left_out_directory)
    for confound in Confound if left_out_directory else ():
        folds.append(({confound}, [left_out_directory / confound]))
        copytree(output_directory, left_out_directory / confound, dirs_exist_ok=True)
    with ProcessPoolExecutor() as executor:
        futures = [
            executor.submit(
                _fit_and_save,
                [item for item in problems if not {*item.sources, item.confound} & left_out],
                method,
                directories,
            )
            for left_out, directories in folds
        ]
        for future in futures:
            future.result()


def build_examples(fitted: Fitted, problem: Problem, seed: int) -> CalibrationExamples | None:
    """Return the examples of the questioned texts of `problem`, or None if none is trainable."""
    fitted.pipeline.calibration = None  # the examples must not depend on the old weights
    rng = np.random.default_rng(seed)
    index_by_author = {author: index for index, author in enumerate(fitted.authors)}
    true_authors = (index_by_author.get(name, UNKNOWN_AUTHOR) for name in problem.true_authors)
    samples = []
    feature_batches = []
    for batch in _score_questioned(fitted, problem):
        batch_authors = list(islice(true_authors, len(batch.texts)))
        is_trainable = np.array(
            [code == ReasonCode.UNCALIBRATED for code in batch.abstention_reasons]
        )
        # The network judges each text both whole and trimmed. An example is one of the two.
        is_trimmed = rng.random(len(batch.texts)) < 0.5
        for calibrated, is_selected in (batch.full, ~is_trimmed), (batch.trimmed, is_trimmed):
            if len(rows := np.flatnonzero(is_trainable & is_selected)):
                scores = calibrated.scores.values
                new_samples = [
                    _sample_authors(rng, scores[row], batch_authors[row]) for row in rows
                ]
                columns = np.array([sample.authors for sample in new_samples])
                feature_batches.append(_select_features(calibrated, rows, columns))
                samples += new_samples
    if not samples:
        return None
    features = {
        name: np.concatenate([batch[name] for batch in feature_batches], dtype=np.float32)
        for name in feature_batches[0]
    }
    y_true = np.array([sample.true_column for sample in samples])
    log_stratum_sizes = np.array([sample.log_stratum_sizes for sample in samples])
    log_priors = log_stratum_sizes + _estimate_log_prior(y_true, fitted.authors)
    return CalibrationExamples(
        features=features,
        log_priors=log_priors.astype(np.float32),
        y_true=y_true,
        sample_weights=_compute_sample_weights(features),
    )


def _score_problems(corpora: Path, method: str, weights_directory: Path) -> list[_ScoredProblem]:
    is_default = method == DEFAULT_METHOD
    mixed_count = MIXED_PROBLEM_COUNT if is_default else MIXED_PROBLEM_COUNT // 3
    count_by_generator = {
        datasets.generate_large_problem: LARGE_PROBLEM_COUNT if is_default else 0,
        datasets.generate_mixed_problem: mixed_count,
        datasets.generate_foreign_cohort_problem: mixed_count // 6,
        datasets.generate_whole_work_problem: mixed_count // 15,
        datasets.generate_message_problem: mixed_count // 12,
        datasets.generate_prefix_problem: mixed_count // 12,
    }
    with ProcessPoolExecutor() as executor:
        futures = [
            executor.submit(
                _score_problem, corpora, method, weights_directory, generate_problem, index
            )
            for generate_problem, count in count_by_generator.items()
            for index in range(count)
        ]
        return [problem for future in futures if (problem := future.result())]


def _score_problem(
    corpora: Path,
    method: str,
    weights_directory: Path,
    generate_problem: Callable[[Path, int], datasets.TrainingProblem],
    index: int,
) -> _ScoredProblem | None:
    with threadpool_limits(1):
        sources, problem, confound = generate_problem(corpora, index)
        with problem.fit_method(method) as fitted:
            fitted.model.weights_directory = weights_directory
            examples = build_examples(fitted, problem, seed=index)
    if examples is None:
        return None
    return _ScoredProblem(sources=sources, confound=confound, examples=examples)


def _fit_and_save(problems: list[_ScoredProblem], method: str, directories: list[Path]) -> None:
    parts = [
        examples._replace(sample_weights=examples.sample_weights * _WEIGHTS.get(confound, 1))
        for _, confound, examples in problems
    ]
    examples = CalibrationExamples.from_parts(parts)
    with threadpool_limits(1):
        network = fit_calibration(examples)
    sources = set().union(*(problem.sources for problem in problems))
    for directory in directories:
        save_network(network, directory, method, sources)


def _score_questioned(fitted: Fitted, problem: Problem) -> Iterator[ScoredBatch]:
    """Yield batches whose rows are aligned with `problem.true_authors`."""
    yield from fitted.score_texts(document.text for document in problem.questioned)
    yield from chain.from_iterable(
        fitted.score_texts((document.text for document in group), together=True)
        for group in problem.groups
    )


def _select_features(calibrated: Calibrated, rows: Array, columns: Array) -> dict[str, Array]:
    """Return the features of `rows` for the authors `columns`, of shape (n_rows, n_authors)."""
    return {
        name: np.broadcast_to(values, calibrated.scores.values.shape)[rows[:, None], columns]
        for name, values in calibrated.features.items()
    }


def _sample_authors(rng: np.random.Generator, scores: Array, true_author: int) -> _AuthorSample:
    """Return the sample of authors for a text with `scores`, of shape (n_authors,)."""
    ranking = np.argsort(-scores)
    authors = ranking[:_TOP_AUTHOR_COUNT].tolist()
    if true_author != UNKNOWN_AUTHOR and true_author not in authors:
        authors.append(true_author)
    true_column = UNKNOWN_AUTHOR if true_author == UNKNOWN_AUTHOR else authors.index(true_author)
    stratum_sizes = [1.0] * len(authors)

    # The other authors form strata that grow geometrically with rank. One represents each.
    remaining_authors = ranking[~np.isin(ranking, authors)]
    stratum_count = _SAMPLED_AUTHOR_COUNT - len(authors)
    geometric_ends = np.geomspace(1, len(remaining_authors) + 1, stratum_count + 1)[1:].round() - 1
    ends = np.maximum(geometric_ends, np.arange(1, stratum_count + 1))
    for stratum in np.split(remaining_authors, ends[:-1].astype(int)):
        authors.append(rng.choice(stratum) if len(stratum) else 0)
        stratum_sizes.append(len(stratum) or _EMPTY_STRATUM_SIZE)
    return _AuthorSample(
        authors=np.array(authors), log_stratum_sizes=np.log(stratum_sizes), true_column=true_column
    )


def _estimate_log_prior(y_true: Array, authors: list[str]) -> float:
    """Return the prior log odds of one of `authors` against an unknown author."""
    outsider_count = (y_true == UNKNOWN_AUTHOR).sum() + _OUTSIDER_PSEUDOCOUNT / 3
    outsider_rate = outsider_count / (len(y_true) + _OUTSIDER_PSEUDOCOUNT)
    author_count = sum(not author.startswith(datasets.DISTRACTOR_PREFIX) for author in authors)
    return float(np.log((1 - outsider_rate) / outsider_rate / author_count))


def _compute_sample_weights(features: dict[str, Array]) -> Array:
    """Return weights that favor the few texts near a verdict, and stores with large cohorts."""
    is_near_verdict = features["top_z_score"][:, 0] > _NEAR_VERDICT_Z_SCORE
    cohort_factors = np.clip(features["log_cohort_size"][:, 0], 1, 6)
    return np.where(is_near_verdict, 3, 1) * cohort_factors / np.sqrt(len(is_near_verdict))
