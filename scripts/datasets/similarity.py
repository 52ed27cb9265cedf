"""Generate seeded problems for clustering, pair verification and change point detection.

Lengths and offsets are in characters.
"""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import accumulate, batched, pairwise
from operator import add, itemgetter
from pathlib import Path
from random import Random
from string import ascii_lowercase
from typing import NamedTuple, Self

import numpy as np

from scripts.datasets.corpora import FRONT_MATTER_LENGTH
from scripts.datasets.synthetic import generate_synthetic_split

type WorksByAuthor = dict[str, list[str]]

# The excerpt lengths that each source can supply.
EXCERPT_LENGTHS = {
    "english-novels": (1000, 3000, 10_000, 10_000, 30_000, 100_000),
    "serbian": (1000, 3000, 10_000),
    "russian": (1000, 3000, 10_000),
    "japanese": (400, 1200, 3000),
    "latin": (1000, 3000, 10_000),
    "pan18": (1000, 4000),
    "c50": (1000, 3000),
    "cross-topic": (1000, 3000),
    "blog-posts": (400, 1000, 3000),
    "emails": (400, 1000),
    "tweets": (140,),
}
SPLICED_TEXT_LENGTHS = {
    "english-novels": (4000, 10_000, 20_000, 30_000, 60_000, 60_000, 120_000, 300_000),
    "serbian": (4000, 10_000, 20_000, 40_000),
    "russian": (4000, 8000, 12_000),
    "japanese": (1500, 3000),
    "latin": (4000, 8000, 12_000),
    "pan18": (3500,),
    "blog-posts": (4000, 20_000, 40_000),
}
_ENGLISH_SOURCES = ("english-novels", "c50", "cross-topic", "blog-posts", "emails", "tweets")
_MAX_JOINED_EXCERPT_LENGTH = 10_000  # a long article; the book problems have the longer texts
# The numbers of excerpts per text that a problem can have. The wide ranges give unequal lengths.
_JOINED_EXCERPT_COUNTS = ((1,), (2, 3), (3, 4), (5, 6), (8, 12), range(1, 7), range(3, 11))
_PUNCTUATION_RATES = (0.08, 0.06)  # commas and periods per word, as in prose
_AUTHOR_PATTERNS = ((0, 1), (0, 1), (0, 1), (0, 1, 0), (0, 1, 2), (0, 1, 0, 1))


class ClusteringProblem(NamedTuple):
    texts: list[str]
    authors: list[str]  # the true author of each text

    @classmethod
    def from_works(cls, works_by_author: WorksByAuthor) -> Self:
        return cls(
            texts=[work for works in works_by_author.values() for work in works],
            authors=[author for author, works in works_by_author.items() for _ in works],
        )


class PairProblem(NamedTuple):
    """A reference population, and pairs of texts by authors outside it."""

    population: list[list[str]]  # the texts of each reference author
    pairs: list[tuple[str, str]]  # a pair at an even index has one author, and any other has two


class SplicedText(NamedTuple):
    text: str
    change_points: list[int]  # the offset of each segment except the first


class _Section(NamedTuple):
    """A file or a row of a corpus. The sections with equal `work` form one work."""

    author: str
    work: Hashable
    text: str
    population: str = ""


@cache
def load_populations(corpora: Path, source: str) -> list[WorksByAuthor]:
    """Return the works of `source`. PAN has one population per language, and the others one."""
    texts_by_work = defaultdict(list)
    for section in _iter_sections(corpora / source):
        texts_by_work[section.population, section.author, section.work].append(section.text)
    populations: dict[str, WorksByAuthor] = defaultdict(dict)
    for (population, author, _), texts in texts_by_work.items():
        populations[population].setdefault(author, []).append("\n".join(texts))
    return list(populations.values())


def load_pan17(corpora: Path) -> list[ClusteringProblem]:
    """Return the author clustering problems of PAN 2017."""
    problems = []
    for directory in sorted((corpora / "pan17-clustering").glob("problem*")):
        clusters = json.loads(_read_text(directory / "clustering.json"))
        author_by_name = {
            row["document"]: str(index) for index, rows in enumerate(clusters) for row in rows
        }
        names = sorted(author_by_name)
        problems.append(
            ClusteringProblem(
                texts=[_read_text(directory / "texts" / name) for name in names],
                authors=[author_by_name[name] for name in names],
            )
        )
    return problems


def sample_clustering_problem(
    rng: Random,
    works_by_author: WorksByAuthor,
    length: int,
    max_authors: int,
    max_texts_per_author: int,
) -> ClusteringProblem:
    """Return excerpts of `length` by up to `max_authors` authors."""
    eligible_works = _filter_by_length(works_by_author, length)
    excerpts_by_author = {}
    for author in rng.sample(sorted(eligible_works), min(max_authors, len(eligible_works))):
        count = rng.randint((max_texts_per_author + 2) // 3, max_texts_per_author)
        excerpts_by_author[author] = _sample_disjoint_excerpts(
            rng, eligible_works[author], count, length
        )
    return ClusteringProblem.from_works(excerpts_by_author)


def generate_clustering_problems(corpora: Path, source: str, count: int) -> list[ClusteringProblem]:
    """Return `count` problems of varied size: 1/4 have one author, and 1/8 one text per author.

    In some, each author's texts are from one work, and in some the lengths vary.
    """
    rng = Random(source)
    problems: list[ClusteringProblem] = []
    while len(problems) < count:
        works_by_author = rng.choice(load_populations(corpora, source))
        length = rng.choice(EXCERPT_LENGTHS[source])
        max_authors, max_texts = _sample_problem_size(rng, len(problems), length)
        if length > 30_000:  # more excerpts would come from one work, and be too easy
            max_texts = min(max_texts, 3)
        elif rng.random() < 0.3 and (long_works := _filter_by_length(works_by_author, 6 * length)):
            works_by_author = {author: [rng.choice(works)] for author, works in long_works.items()}
        problem = sample_clustering_problem(rng, works_by_author, length, max_authors, max_texts)
        if rng.random() < 0.25:
            texts = [
                _sample_substring(rng, text, max(int(length / 10 ** rng.random()), 140))
                for text in problem.texts
            ]
            problem = problem._replace(texts=texts)
        if len(problem.texts) > 1:
            problems.append(problem)
    return problems


def sample_joined_clustering_problem(
    rng: Random,
    works_by_author: WorksByAuthor,
    length: int,
    text_counts: Sequence[int],
    excerpt_counts: Sequence[int],
) -> ClusteringProblem:
    """Return texts that each join excerpts of `length`, as many as one of `excerpt_counts`.

    Each of `text_counts` is the maximum for one author. No two texts draw on the same work, and a
    text's works are adjacent in `works_by_author`, so they tend to share a period or a topic.
    """
    eligible_works = _filter_by_length(works_by_author, length)
    authors = rng.sample(sorted(eligible_works), min(len(text_counts), len(eligible_works)))
    texts_by_author = {}
    for author, max_texts in zip(authors, text_counts, strict=False):
        works = eligible_works[author]
        text_count = min(max_texts, max(len(works) // min(excerpt_counts), 2), len(works))
        boundaries = [index * len(works) // text_count for index in range(text_count + 1)]
        texts_by_author[author] = [
            _sample_joined_text(rng, works[start:end], rng.choice(excerpt_counts), length)
            for start, end in pairwise(boundaries)
        ]
    return ClusteringProblem.from_works(texts_by_author)


def generate_joined_clustering_problems(
    corpora: Path, source: str, count: int
) -> list[ClusteringProblem]:
    """Return `count` problems whose texts join excerpts, and whose authors often have one text.

    In half of them, an author's works are shuffled, so that all texts have a mixture of topics.
    """
    rng = Random(f"{source} joined")
    lengths = [length for length in EXCERPT_LENGTHS[source] if length <= _MAX_JOINED_EXCERPT_LENGTH]
    problems: list[ClusteringProblem] = []
    while len(problems) < count:
        works_by_author = rng.choice(load_populations(corpora, source))
        if rng.random() < 0.5:
            works_by_author = {
                author: rng.sample(works, len(works)) for author, works in works_by_author.items()
            }
        problem = sample_joined_clustering_problem(
            rng,
            works_by_author,
            length=rng.choice(lengths),
            text_counts=_sample_text_counts(rng, len(problems)),
            excerpt_counts=rng.choice(_JOINED_EXCERPT_COUNTS),
        )
        if len(problem.texts) > 1:
            problems.append(problem)
    return problems


def generate_book_clustering_problems(corpora: Path, count: int) -> list[ClusteringProblem]:
    """Return `count` problems of whole or truncated novels, with up to three per author."""
    rng = Random("books")
    [works_by_author] = load_populations(corpora, "english-novels")
    problems: list[ClusteringProblem] = []
    while len(problems) < count:
        length = rng.choice([100_000, 200_000, 600_000])
        min_works, max_works = rng.choice([(1, 1), (1, 3), (2, 3), (3, 3)])
        author_count = rng.choice([1, 1, 1, 2, 3, 5, 8, 12, 18, 25])
        excerpts_by_author = {}
        for author in rng.sample(sorted(works_by_author), author_count):
            works = works_by_author[author]
            work_count = min(rng.randint(min_works, max_works), len(works))
            excerpts_by_author[author] = [
                _sample_substring(rng, work, length) for work in rng.sample(works, work_count)
            ]
        problem = ClusteringProblem.from_works(excerpts_by_author)
        if len(problem.texts) > 1:
            problems.append(problem)
    return problems


def generate_synthetic_clustering_problems(count: int) -> list[ClusteringProblem]:
    """Return `count` problems by synthetic authors.

    In the corpora, authors also differ in topic and punctuation. These problems teach the network
    that different rates of frequent words suffice.
    """
    rng = Random("synthetic")
    problems: list[ClusteringProblem] = []
    while len(problems) < count:
        works_by_author = _sample_synthetic_works(rng)
        for index in range(8):  # the cycle of `_sample_problem_size`
            length = rng.choice([1000, 3000, 6000, 15_000, 15_000])
            max_authors, max_texts = _sample_problem_size(rng, index, length)
            if index == 2:  # a second problem with one text per author, in place of a large one
                max_texts = 1
            problem = sample_clustering_problem(
                rng, works_by_author, length, max_authors, max_texts
            )
            if len(problem.texts) > 1:
                problems.append(problem)
    return problems[:count]


def generate_large_clustering_problems(corpora: Path) -> list[ClusteringProblem]:
    """Return problems with 100 to 2,500 bloggers, who have a few texts each."""
    rng = Random("crowds")
    [works_by_author] = load_populations(corpora, "blogs-5000")
    sizes = (100, 1), (100, 4), (200, 3), (300, 1), (400, 4), (800, 2), (1200, 4), (2500, 3)
    return [
        sample_clustering_problem(
            rng, works_by_author, rng.choice([600, 2000]), max_authors, max_texts
        )
        for max_authors, max_texts in sizes
    ]


def sample_pair_problem(
    rng: Random,
    works_by_author: WorksByAuthor,
    reference_works: WorksByAuthor,
    *,
    lengths: tuple[int, int],
    pair_count: int,
    population_size: int,
    length_per_author: int,
) -> PairProblem:
    """Return pairs of excerpts from different works, and a population from `reference_works`."""
    eligible_works = _filter_by_length(works_by_author, max(lengths), min_work_count=2)
    test_authors = rng.sample(sorted(eligible_works), max(min(len(eligible_works) // 3, 12), 2))
    reference_authors = sorted(set(reference_works) - set(test_authors))
    population = [
        _sample_reference_texts(rng, reference_works[author], length_per_author)
        for author in rng.sample(reference_authors, min(population_size, len(reference_authors)))
    ]
    pairs = []
    for index in range(pair_count):
        author, other_author = rng.sample(test_authors, 2)
        first_work, second_work = rng.sample(eligible_works[author], 2)
        if index % 2:
            second_work = rng.choice(eligible_works[other_author])
        first_text = _sample_substring(rng, first_work, lengths[0])
        second_text = _sample_substring(rng, second_work, lengths[1])
        pairs.append((first_text, second_text))
    return PairProblem(population=population, pairs=pairs)


def generate_pair_problems(corpora: Path, source: str, count: int) -> Iterator[PairProblem]:
    """Yield `count` problems of varied size. In English, 1/3 have a random source's population."""
    rng = Random(f"{source} 0")
    for _ in range(count):
        works_by_author = rng.choice(load_populations(corpora, source))
        reference_works = works_by_author
        if source in _ENGLISH_SOURCES and rng.random() < 1 / 3:
            [reference_works] = load_populations(corpora, rng.choice(_ENGLISH_SOURCES))
        length = rng.choice(EXCERPT_LENGTHS[source])
        second_length = rng.choice(EXCERPT_LENGTHS[source]) if rng.random() < 1 / 3 else length
        population_size = rng.choice([5, 8, 12, 20, 30, 50])
        length_per_author = max(length, 1000) * rng.choice([1, 3, 10, 20])
        yield sample_pair_problem(
            rng,
            works_by_author,
            reference_works,
            lengths=(length, second_length),
            pair_count=30,
            population_size=population_size,
            length_per_author=min(length_per_author, 2_000_000 // population_size),
        )


def select_long_works(works_by_author: WorksByAuthor, length: int) -> WorksByAuthor:
    """Return the works over `length`. If under four authors have one, concatenate each's first."""
    long_works = _filter_by_length(works_by_author, 2 * length)
    if len(long_works) >= 4:
        return long_works
    concatenated = {author: ["\n".join(works)] for author, works in works_by_author.items()}
    return _filter_by_length(concatenated, 2 * length)


def sample_spliced_text(
    rng: Random, works_by_author: WorksByAuthor, length: int, author_pattern: Sequence[int]
) -> SplicedText:
    """Return a text of `length` with one segment for each author index in `author_pattern`.

    A repeated author's segment continues from the end of that author's previous segment.
    """
    weights = np.array([rng.uniform(1, 3) for _ in author_pattern])
    segment_lengths = (length * weights / weights.sum()).astype(int).tolist()
    remaining_texts = [
        _sample_substring(rng, rng.choice(works_by_author[author]), length)
        for author in rng.sample(sorted(works_by_author), max(author_pattern) + 1)
    ]
    segments = []
    for author_index, segment_length in zip(author_pattern, segment_lengths, strict=True):
        segments.append(remaining_texts[author_index][:segment_length])
        remaining_texts[author_index] = remaining_texts[author_index][segment_length:]
    change_points = list(accumulate(map(len, segments[:-1])))
    return SplicedText(text="".join(segments), change_points=change_points)


def generate_spliced_texts(corpora: Path, source: str, count: int) -> Iterator[SplicedText]:
    """Yield `count` texts, of which half have a single author."""
    rng = Random(f"{source} 0")
    for index in range(count):
        length = rng.choice(SPLICED_TEXT_LENGTHS[source])
        works_by_author = select_long_works(rng.choice(load_populations(corpora, source)), length)
        pattern = rng.choice(_AUTHOR_PATTERNS)
        yield sample_spliced_text(rng, works_by_author, length, pattern if index % 2 else (0,))


def _read_text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")


def _iter_sections(directory: Path) -> Iterator[_Section]:
    if directory.name == "english-novels":
        for path in sorted(directory.glob("*.txt")):
            text = _read_text(path)[FRONT_MATTER_LENGTH:]
            yield _Section(author=path.name.split("_")[0], work=path, text=text)
    elif directory.name == "pan18":
        for path in sorted(directory.glob("problem0000[13579]/candidate*/*.txt")):
            yield _Section(
                author=path.parent.name, work=path, text=_read_text(path), population=path.parts[-3]
            )
    elif (directory / "known").is_dir():
        for path in sorted(directory.glob("*/*/*.txt")):
            work = path.parts[-3] if directory.name == "serbian" else path
            yield _Section(author=path.parent.name, work=work, text=_read_text(path))
    else:
        is_drama = (directory / "plays.jsonl").exists()
        for file_name in ["plays.jsonl"] if is_drama else ["known.jsonl", "questioned.jsonl"]:
            for row in map(json.loads, _read_text(directory / file_name).strip().split("\n")):
                work_key = (file_name, row.get("work", row["name"]))
                yield _Section(author=row["author"], work=work_key, text=row["text"])


def _filter_by_length(
    works_by_author: WorksByAuthor, length: int, min_work_count: int = 1
) -> WorksByAuthor:
    """Return the works over half of `length`, for the authors with `min_work_count` of them."""
    long_works = {
        author: [work for work in works if len(work) > length / 2]
        for author, works in works_by_author.items()
    }
    return {author: works for author, works in long_works.items() if len(works) >= min_work_count}


def _sample_problem_size(rng: Random, index: int, length: int) -> tuple[int, int]:
    """Return the maximum number of authors, and of texts per author, for the problem `index`."""
    max_authors = rng.choice([2, 3, 4, 6, 8, 12, 20, 50])
    max_texts = rng.choice([2, 3, 4, 6, 12])
    if index % 4 == 0:
        return 1, rng.choice([4, 8, 16, 40])
    if index % 8 == 1:
        return max_authors, 1
    if index % 8 == 2 and length <= 3000:
        return max_authors, rng.choice([20, 40])
    return max_authors, max_texts


def _sample_text_counts(rng: Random, index: int) -> list[int]:
    """Return the maximum number of texts of each author, for the joined problem `index`."""
    size = rng.choice([2, 3, 5, 8, 12, 16, 24])
    match index % 6:
        case 0 | 1:  # one text per author
            return [1] * size
        case 2:  # one text for most authors
            return [rng.choice([1, 1, 1, 1, 2, 3]) for _ in range(size)]
        case 3:  # several texts per author
            return [rng.randint(2, 5) for _ in range(max(size // 3, 2))]
        case _:  # one author
            return [size]


def _sample_joined_text(rng: Random, works: list[str], excerpt_count: int, length: int) -> str:
    """Return up to `excerpt_count` non-overlapping excerpts of `length`, as one text."""
    return "\n\n".join(_sample_disjoint_excerpts(rng, works, excerpt_count, length))


def _sample_synthetic_works(rng: Random) -> WorksByAuthor:
    """Return one work per synthetic author. The differences in punctuation and topic can be 0."""
    split = generate_synthetic_split(rng)
    punctuation_sigma = rng.choice([0, 0.15, 0.4])
    topic_rate = rng.choice([0, 0.05, 0.1])
    works_by_author = {}
    for author, texts in split.known.items():
        words = " ".join(texts + split.questioned[author]).lower().replace(".", "").split()
        words = _insert_topic_words(rng, words, topic_rate)
        weights = [rate * rng.lognormvariate(0, punctuation_sigma) for rate in _PUNCTUATION_RATES]
        suffixes = rng.choices([",", ".", ""], [*weights, 1 - sum(weights)], k=len(words))
        works_by_author[author] = [" ".join(map(add, words, suffixes, strict=True))]
    return works_by_author


def _insert_topic_words(rng: Random, words: list[str], rate: float) -> list[str]:
    """Replace the fraction `rate` of `words` with random words that change with each article."""
    result = []
    for article in batched(words, rng.randint(300, 900), strict=False):
        topic_words = ["".join(rng.choices(ascii_lowercase, k=7)) for _ in range(15)]
        result += [rng.choice(topic_words) if rng.random() < rate else word for word in article]
    return result


def _sample_substring(rng: Random, work: str, length: int) -> str:
    start = rng.randrange(max(len(work) - length, 0) + 1)
    return work[start : start + length]


def _sample_disjoint_excerpts(rng: Random, works: list[str], count: int, length: int) -> list[str]:
    """Return up to `count` non-overlapping excerpts of `length`, round-robin over `works`."""
    ranked_excerpts = []
    for work in rng.sample(works, min(len(works), count)):
        starts = range(0, max(len(work) - length, 0) + 1, length)
        sampled_starts = rng.sample(starts, min(len(starts), count))
        ranked_excerpts += enumerate(work[start : start + length] for start in sampled_starts)
    return [text for _, text in sorted(ranked_excerpts, key=itemgetter(0))[:count]]


def _sample_reference_texts(rng: Random, works: list[str], total_length: int) -> list[str]:
    """Return excerpts of about `total_length` in all, from three or more `works` if possible."""
    texts = []
    remaining_length = total_length
    for work in rng.sample(works, len(works)):
        if remaining_length <= 0:
            break
        texts.append(_sample_substring(rng, work, total_length // min(len(works), 3)))
        remaining_length -= len(texts[-1])
    return texts
