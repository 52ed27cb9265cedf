"""Generate the seeded problems on which the profile scorer and the fusion network are trained.

Every questioned text is by a known author. A generator's `index` determines its seed.
"""

from pathlib import Path
from random import Random

from scripts.datasets.calibration import SOURCE_WEIGHTS, TrainingProblem, sample_bloggers
from scripts.datasets.corpora import Problem
from scripts.datasets.sampling import load_splits, sample_known, sample_questioned

_QUESTIONED_COUNT = 48
_MAX_SOURCE_WEIGHT = 3
_MAX_STORE_DOCUMENTS = 2000


def generate_small_problem(corpora: Path, index: int) -> TrainingProblem:
    """Return a store of any shape, often with uneven amounts of text or with texts cut short."""
    rng = Random(f"small profile {index}")
    max_length = rng.choice([150, 600, 2000, *[None] * 12])
    return _sample_problem(
        rng,
        corpora,
        author_count=rng.choice([4, 6, 8, 12, 20, 30, 50]),
        author_length=rng.choice([2000, 8000, 20_000, 20_000, 40_000, 40_000, 100_000]),
        max_length=max_length,
        questioned_lengths=[max_length] * 3 + [100, 400, 1500, 3000, 5000],
    )


def generate_full_problem(corpora: Path, index: int) -> TrainingProblem:
    """Return a store of many authors with all or much of their text, and whole questioned texts.

    Ridge gains more than the profile scorer from such a store, which the fusion network must see.
    """
    rng = Random(f"full profile {index}")
    return _sample_problem(
        rng,
        corpora,
        author_count=rng.choice([10, 20, 30, 50]),
        author_length=rng.choice([60_000, 100_000, 150_000, 300_000]),
        max_length=None,
        questioned_lengths=[None],
    )


def generate_large_problem(corpora: Path, index: int) -> TrainingProblem:
    """Return a store of hundreds of bloggers."""
    rng = Random(f"large profile {index}")
    author_count = rng.choice([300, 700, 1000])
    split, authors = sample_bloggers(rng, corpora, author_count, use_distant_texts=index % 2 == 1)
    known = sample_known(rng, split.known, authors, rng.choice([2000, 8000, 8000]))
    lengths = [150, 600, None, None]
    questioned = sample_questioned(rng, split.questioned, authors, _QUESTIONED_COUNT, lengths)
    return TrainingProblem({"blogs"}, Problem(name="large", known=known, questioned=questioned))


def _sample_problem(
    rng: Random,
    corpora: Path,
    *,
    author_count: int,
    author_length: int,
    max_length: int | None,
    questioned_lengths: list[int | None],
) -> TrainingProblem:
    weights = [min(weight, _MAX_SOURCE_WEIGHT) for weight in SOURCE_WEIGHTS.values()]
    [source] = rng.choices(list(SOURCE_WEIGHTS), weights)
    split = rng.choice(load_splits(corpora, source))
    authors = rng.sample(sorted(split.known), min(author_count, len(split.known)))
    if max_length:
        author_length = min(author_length, _MAX_STORE_DOCUMENTS * max_length // len(authors))
    imbalance_divisors = rng.choice([[1], [1], [1, 2, 5], [1, 3, 10, 30]])
    known = []
    for author in authors:
        length = max(author_length // rng.choice(imbalance_divisors), 300)
        known += sample_known(rng, split.known, [author], length, max_length)
    questioned = sample_questioned(
        rng, split.questioned, authors, _QUESTIONED_COUNT, questioned_lengths
    )
    return TrainingProblem({source}, Problem(name="profile", known=known, questioned=questioned))
