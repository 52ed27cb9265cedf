"""Generate the seeded attribution problems on which the calibration networks are trained.

A public generator takes the directory `corpora` and an `index`, which determines its seed.
"""

from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from random import Random
from typing import NamedTuple

from ngramdb import Document
from scripts.datasets import confounds
from scripts.datasets.confounds import Confound
from scripts.datasets.corpora import WIDE_SET, Problem, load_novels, load_plays, load_problems
from scripts.datasets.sampling import (
    Split,
    TextsByAuthor,
    load_splits,
    sample_excerpt,
    sample_excerpts,
    sample_known,
    sample_questioned,
)
from scripts.datasets.synthetic import generate_synthetic_messages, generate_synthetic_split
from scripts.datasets.transforms import (
    TRAINING_ONLY_TRANSFORMS,
    TYPOGRAPHY_TRANSFORMS,
    sample_orthography,
    to_early_modern_spelling,
)

# A distractor is a known author from another source, who cannot have written a questioned text.
# The value of the prefix determines the order of the authors in a store.
DISTRACTOR_PREFIX = "stranger "
# The sampling weight of each source. A larger source yields more distinct problems.
SOURCE_WEIGHTS = dict.fromkeys(WIDE_SET.values(), 1) | {
    "novels": 5,
    "reuters": 4,
    "cmcc": 3,
    "fan fiction": 3,
    "blogs": 3,
    "serbian": 2,
    "emails": 2,
    "tweets": 2,
}

_ENGLISH_SOURCES = ("blogs", "cmcc", "emails", "novels", "reuters", "tweets")
_SYNTHETIC_PROBABILITY = 0.03
_SOURCE_CONFOUND_PROBABILITY = 0.4
_AUTHOR_COUNTS = (2, 2, 3, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 50)
_LARGE_AUTHOR_COUNTS = (100, 150, 250, 400, 600, 750, 900, 1010, 1500, 3500)
_AUTHOR_LENGTHS = (300, 1000, 3000, 8000, 20_000, 20_000, 40_000, 40_000, 100_000, 100_000, 250_000)
_MAX_DOCUMENT_LENGTHS = (40, 150, 600, 2000, *[None] * 10)
_QUESTIONED_LENGTHS = (15, 40, 100, 250, 600, 1500, 3000, 3000, 5000, 5000, 12_000, 40_000)
_MAX_STORE_CHARACTERS = 5_000_000
_MAX_STORE_DOCUMENTS = 3000


class TrainingProblem(NamedTuple):
    sources: set[str]  # the keys of `SOURCE_WEIGHTS` that it was sampled from
    problem: Problem
    confound: Confound | None = None


def generate_mixed_problem(corpora: Path, index: int) -> TrainingProblem:
    """Return a problem of random source and size, which may have a confound or distractors."""
    rng = Random(f"calibration {index}")
    if rng.random() < _SYNTHETIC_PROBABILITY:
        problem = _sample_problem(rng, generate_synthetic_split(rng))
        return TrainingProblem(sources=set(), problem=problem)
    [source] = rng.choices(list(SOURCE_WEIGHTS), list(SOURCE_WEIGHTS.values()))
    if source in _SOURCE_CONFOUNDS and rng.random() < _SOURCE_CONFOUND_PROBABILITY:
        confound, generate_problem = rng.choice(_SOURCE_CONFOUNDS[source])
        return TrainingProblem({source}, generate_problem(rng, corpora), confound)

    problem = _sample_problem(rng, rng.choice(load_splits(corpora, source)))
    variant = rng.random()
    if variant < 0.1:
        transform = rng.choice([*TYPOGRAPHY_TRANSFORMS.values(), *TRAINING_ONLY_TRANSFORMS])
        return TrainingProblem({source}, confounds.add_spurious_match(rng, problem, transform))
    if variant < 0.19:
        transform = sample_orthography(rng, problem.known[0].text)
        if variant < 0.15 and len(problem.authors) <= 10:
            problem = confounds.add_spurious_mismatch(rng, problem, transform)
        else:
            problem = confounds.add_spurious_match(rng, problem, transform, keep_own_texts=True)
        return TrainingProblem({source}, problem, Confound.EDITION)
    if variant < 0.26:
        other_source = rng.choice([name for name in SOURCE_WEIGHTS if name != source])
        if rng.random() < 0.4:  # the domain alone then separates the true author from the others
            problem = problem.select_authors(rng.sample(problem.authors, rng.randint(1, 2)))
        split = rng.choice(load_splits(corpora, other_source))
        problem = _add_distractors(rng, problem, split, rng.choice([2, 5, 15]))
        return TrainingProblem({source, other_source}, problem, Confound.COHORT)
    return TrainingProblem(sources={source}, problem=problem)


def generate_foreign_cohort_problem(corpora: Path, index: int) -> TrainingProblem:
    """Return a few authors of one kind of English text, beside many of another kind.

    The questioned texts are of the first kind, and half of them are by outsiders.
    """
    rng = Random(f"foreign cohort {index}")
    source, other_source = rng.sample(_ENGLISH_SOURCES, 2)
    split = _sample_english_split(rng, corpora, source)
    authors = rng.sample(sorted(split.questioned), rng.choice([1, 1, 1, 2, 3]))
    known = sample_known(rng, split.known, authors, rng.choice(_AUTHOR_LENGTHS[2:-2]))
    lengths = [None, None, 300, 1000, 3000, 3000, 8000]
    questioned = sample_questioned(rng, split.questioned, authors, 20, lengths)
    questioned += sample_questioned(
        rng, split.questioned, split.list_outsiders(authors), 30, lengths
    )
    problem = Problem(name="foreign cohort", known=known, questioned=questioned)
    other_split = _sample_english_split(rng, corpora, other_source)
    problem = _add_distractors(rng, problem, other_split, rng.choice([4, 10, 20, 30]))
    return TrainingProblem({source, other_source}, problem, Confound.COHORT)


def generate_whole_work_problem(corpora: Path, index: int) -> TrainingProblem:
    """Return long texts, with each known document from a different play or novel."""
    rng = Random(f"whole works {index}")
    source = "novels" if index % 3 == 0 else "drama"
    if source == "novels":
        works = list(chain.from_iterable(load_novels(corpora).values()))
    elif index % 3 == 1:
        works = load_plays(corpora, "french-drama")
    else:  # Shakespeare's edition would identify him.
        works = [
            play for play in load_plays(corpora, "english-drama") if play.author != "Shakespeare"
        ]
    texts = Split.from_problem(Problem(source, rng.sample(works, len(works)), [])).known
    held_out = {author: texts[author][:1] for author in sorted(texts) if len(texts[author]) > 2}
    authors = rng.sample(sorted(held_out), rng.choice([3, 6, 9, 10]))
    work_length = rng.choice([30_000, 80_000])
    known = [
        Document(sample_excerpt(rng, text, work_length), author)
        for author in authors
        for text in texts[author][1:5]
    ]
    outsiders = [author for author in texts if author not in authors]
    lengths = [5000, 10_000, 20_000, 40_000, 80_000, 80_000]
    questioned = sample_questioned(rng, held_out, authors, 16, lengths)
    questioned += sample_questioned(rng, texts, outsiders, 14, lengths)
    problem = Problem(name="whole works", known=known, questioned=questioned)
    return TrainingProblem({source}, problem, Confound.LENGTH)


def generate_prefix_problem(corpora: Path, index: int) -> TrainingProblem:
    """Return the first few words of many messages, where a common phrase can match by accident."""
    rng = Random(f"openings {index}")
    source = rng.choice(["emails", "emails", "blogs", "reuters", "tweets"])
    word_count = rng.choice([3, 5, 8, 14])
    [full_split] = load_splits(corpora, source)
    split = full_split.map_texts(
        lambda texts: [" ".join(text.split()[:word_count]) for text in texts]
    )
    authors = rng.sample(sorted(split.known), rng.choice([4, 8, 16, 30, 40]))
    known = sample_known(rng, split.known, authors, 6 * word_count * rng.choice([15, 50]))
    questioned = sample_questioned(rng, split.questioned, authors, 160)
    questioned += sample_questioned(rng, split.questioned, split.list_outsiders(authors), 80)
    problem = Problem(name="openings", known=known, questioned=questioned)
    return TrainingProblem(sources={source}, problem=problem)


def generate_message_problem(corpora: Path, index: int) -> TrainingProblem:
    """Return short messages by synthetic authors. `corpora` is not read."""
    problem = generate_synthetic_messages(Random(f"messages {index}"))
    return TrainingProblem(sources=set(), problem=problem)


def generate_large_problem(corpora: Path, index: int) -> TrainingProblem:
    """Return hundreds or thousands of bloggers, and often a few authors of other sources."""
    rng = Random(f"large {index}")
    author_count = _LARGE_AUTHOR_COUNTS[index // 2 % len(_LARGE_AUTHOR_COUNTS)]
    split, authors = sample_bloggers(rng, corpora, author_count, use_distant_texts=index % 2 == 1)
    author_length, max_length = rng.choice([(300, 100), (2000, None), (8000, None), (8000, None)])
    known = sample_known(rng, split.known, authors, author_length, max_length)
    lengths = [40, 150, 600, None, None, None]
    outsiders = split.list_outsiders(authors)
    questioned = sample_questioned(rng, split.questioned, authors, 200, lengths)
    questioned += sample_questioned(rng, split.questioned, outsiders, 100, lengths)
    groups = []
    other_sources = rng.sample(sorted(set(SOURCE_WEIGHTS) - {"blogs"}), rng.choice([0, 2, 3]))
    for source in other_sources:
        subproblem = _sample_problem(rng, rng.choice(load_splits(corpora, source)))
        author_count = rng.choice([1, len(subproblem.authors)])
        subproblem = subproblem.select_authors(rng.sample(subproblem.authors, author_count))
        known += subproblem.known
        questioned += subproblem.questioned
        groups += subproblem.groups
    problem = Problem(name="large", known=known, questioned=questioned, groups=groups)
    return TrainingProblem(sources={"blogs", *other_sources}, problem=problem)


def sample_bloggers(
    rng: Random, corpora: Path, author_count: int, use_distant_texts: bool
) -> tuple[Split, list[str]]:
    """Return a split of `blogs-5000`, and `author_count` authors to be known.

    With `use_distant_texts`, the questioned texts are the first half of the corpus's, which are
    from the opposite end of each blog. Otherwise they are the last of each blog's known texts.
    """
    [problem] = load_problems(corpora, "blogs-5000")
    split = Split.from_problem(problem._replace(questioned=problem.questioned[:500]))
    if use_distant_texts:
        authors = rng.sample(sorted(split.questioned), min(author_count, 300))
        other_authors = sorted(set(split.known) - set(split.questioned))
        return split, authors + rng.sample(other_authors, author_count - len(authors))
    adjacent_split = Split(
        known={author: texts[:2] for author, texts in split.known.items()},
        questioned={author: texts[3:] for author, texts in split.known.items()},
    )
    return adjacent_split, rng.sample(sorted(split.known), author_count)


def _sample_problem(rng: Random, split: Split) -> Problem:
    """Return a problem with outsiders, and a random author count, size and document length."""
    if rng.random() < 0.06:  # an easy case, with known and questioned texts from the same works
        split = Split(
            known={author: texts[0::2] or texts for author, texts in split.known.items()},
            questioned={author: texts[1::2] or texts for author, texts in split.known.items()},
        )
    author_length = rng.choice(_AUTHOR_LENGTHS)
    max_length = rng.choice(_MAX_DOCUMENT_LENGTHS)
    max_author_count = min(len(split.known) * 9 // 10, _MAX_STORE_CHARACTERS // author_length)
    author_count = min(rng.choice(_AUTHOR_COUNTS), max_author_count)
    max_store_length = _MAX_STORE_DOCUMENTS * (max_length or author_length)
    author_length = min(author_length, max_store_length // author_count)
    authors = rng.sample(sorted(split.known), author_count)

    imbalance_divisors = rng.choice([[1], [1], [1], [1, 2, 5], [1, 3, 10, 30]])
    known = []
    for author in authors:
        length = max(author_length // rng.choice(imbalance_divisors), 200)
        known += sample_known(rng, split.known, [author], length, max_length)

    # Half of the questioned texts have the length of the known documents.
    lengths = [max_length] * len(_QUESTIONED_LENGTHS) + list(_QUESTIONED_LENGTHS)
    outsiders = split.list_outsiders(authors)
    candidate_text_count = min(60, 15 * author_count)
    questioned = sample_questioned(rng, split.questioned, authors, candidate_text_count, lengths)
    questioned += sample_questioned(rng, split.questioned, outsiders, 30, lengths)
    groups = _sample_groups(rng, split.questioned, authors, outsiders, max_length or 3000)
    return Problem(name="varied", known=known, questioned=questioned, groups=groups)


def _sample_groups(
    rng: Random,
    texts_by_author: TextsByAuthor,
    authors: list[str],
    outsiders: list[str],
    max_length: int,
) -> list[list[Document]]:
    """Return groups of documents to pool, by up to four of `authors` and two of `outsiders`."""
    group_authors = [author for author in rng.choices(authors, k=4) if author in texts_by_author]
    group_authors += rng.sample(outsiders, min(2, len(outsiders)))
    groups = []
    for author in group_authors:
        texts = sample_excerpts(rng, texts_by_author[author], 20_000, max_length)
        group_size = rng.choice([2, 3, 6, 10, 20])
        groups.append([Document(text, author) for text in texts[:group_size]])
    return groups


def _sample_english_split(rng: Random, corpora: Path, source: str) -> Split:
    """Return a split of `source` that has one kind of text."""
    if source != "cmcc":
        return rng.choice(load_splits(corpora, source))
    [problem] = load_problems(corpora, "cross-topic")
    genre = rng.choice(problem.known).meta["genre"]
    known, questioned = (
        [document for document in documents if document.meta["genre"] == genre]
        for documents in (problem.known, problem.questioned)
    )
    return Split.from_problem(problem._replace(known=known, questioned=questioned))


def _add_distractors(rng: Random, problem: Problem, split: Split, author_count: int) -> Problem:
    """Return `problem` with up to `author_count` more known authors, from `split`."""
    author_count = min(author_count, len(split.known))
    authors = rng.sample(sorted(split.known), author_count)
    distractors = [
        replace(document, author=DISTRACTOR_PREFIX + document.author)
        for document in sample_known(rng, split.known, authors, rng.choice(_AUTHOR_LENGTHS[3:-1]))
    ]
    return problem._replace(known=problem.known + distractors)


def _generate_topic_problem(rng: Random, corpora: Path) -> Problem:
    """Return authors who are each known on a different topic, and questioned on the others."""
    [problem] = load_problems(corpora, "cross-topic")
    documents = problem.known + problem.questioned
    topics = sorted({document.meta["topic"] for document in documents})
    authors = rng.sample(problem.authors, rng.randint(3, 6))
    topic_by_author = dict(zip(authors, rng.sample(topics, 6), strict=False))
    known = [
        document
        for document in documents
        if topic_by_author.get(document.author) == document.meta["topic"]
    ]
    candidate_documents = [
        document for document in documents if document.author in authors and document not in known
    ]
    outsider_documents = [document for document in documents if document.author not in authors]
    questioned = rng.sample(candidate_documents, 30) + rng.sample(outsider_documents, 20)
    return Problem(name="topics", known=known, questioned=questioned)


def _generate_genre_problem(rng: Random, corpora: Path) -> Problem:
    """Return questioned texts in one genre, in which most authors but not all are known."""
    [problem] = load_problems(corpora, "cross-genre")
    documents = problem.known + problem.questioned
    genres = sorted({document.meta["genre"] for document in documents})
    main_genre = rng.choice(genres)
    authors = rng.sample(problem.authors, rng.choice([2, 4, 6, 12]))
    genre_by_author = {
        author: rng.choice([main_genre, main_genre, rng.choice(genres)]) for author in authors
    }
    known_topics = rng.sample(sorted({document.meta["topic"] for document in documents}), 4)
    known = [
        document
        for document in documents
        if genre_by_author.get(document.author) == document.meta["genre"]
        and document.meta["topic"] in known_topics
    ]
    questioned = [
        document
        for document in documents
        if document.meta["genre"] == main_genre and document.meta["topic"] not in known_topics
    ]
    return Problem(name="genres", known=known, questioned=questioned)


def _generate_new_genre_problem(rng: Random, corpora: Path) -> Problem:
    """Return questioned texts in genres in which nobody is known."""
    [problem] = load_problems(corpora, "cross-genre")
    documents = problem.known + problem.questioned
    genres = sorted({document.meta["genre"] for document in documents})
    known_genres = rng.sample(genres, rng.choice([1, 1, 2, 3]))
    known = [document for document in documents if document.meta["genre"] in known_genres]
    others = [document for document in documents if document.meta["genre"] not in known_genres]
    split = Split.from_problem(problem._replace(known=known, questioned=others))
    authors = rng.sample(sorted(split.known), rng.choice([3, 6, 12, 17, 17]))
    questioned = sample_questioned(rng, split.questioned, authors, 50)
    questioned += sample_questioned(rng, split.questioned, split.list_outsiders(authors), 25)
    return Problem(name="genres", known=known, questioned=questioned).select_authors(authors)


def _generate_register_problem(rng: Random, corpora: Path) -> Problem:
    """Return known narration and excerpts of dialogue, or the reverse."""
    problem = confounds.generate_dialogue_problem(rng, corpora, rng.choice([4, 10, 22]), 12)
    questioned = [
        replace(document, text=sample_excerpt(rng, document.text, length))
        for document in problem.questioned
        for length in (3000, rng.choice([1000, 30_000]))
    ]
    return problem._replace(questioned=questioned)


def _generate_colleague_problem(rng: Random, corpora: Path) -> Problem:
    return confounds.generate_shared_topic_problem(
        rng, corpora, author_count=rng.choice([3, 6, 6, 12, 25]), candidate_text_count=36
    )


_SOURCE_CONFOUNDS: dict[str, list[tuple[Confound | None, confounds.ProblemGenerator]]] = {
    "novels": [
        (None, partial(confounds.generate_single_novel_problem, outsider_text_count=12)),
        (
            None,
            lambda rng, corpora: confounds.generate_novel_problem(
                rng, corpora, author_count=rng.choice([4, 10, 20]), outsider_text_count=12
            ),
        ),
        (None, confounds.generate_imbalanced_problem),
        (Confound.LENGTH, confounds.generate_long_text_problem),
        (Confound.LENGTH, confounds.generate_long_text_problem),
        (
            Confound.EDITION,
            partial(confounds.generate_spelling_problem, transform=to_early_modern_spelling),
        ),
        (Confound.COHORT, _generate_register_problem),
        (Confound.COHORT, confounds.generate_register_problem),
    ],
    "reuters": [
        (Confound.TOPIC, _generate_colleague_problem),
        (Confound.TOPIC, _generate_colleague_problem),
        (
            Confound.LENGTH,
            partial(confounds.generate_concatenation_problem, candidate_text_count=8),
        ),
    ],
    "cmcc": [
        (Confound.TOPIC, _generate_topic_problem),
        (Confound.COHORT, _generate_genre_problem),
        (Confound.COHORT, _generate_new_genre_problem),
        (Confound.COHORT, _generate_new_genre_problem),
    ],
}
