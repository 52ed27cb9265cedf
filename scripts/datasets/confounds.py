"""Confound tests: problems in which a factor other than style favors or disfavors an author.

A generator takes an `rng` and the directory `corpora`, and returns one problem. Training and the
benchmark use different seeds.
"""

from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from random import Random

from ngramdb import Document
from scripts.datasets.corpora import Problem, load_novels, load_problems
from scripts.datasets.sampling import (
    Split,
    load_splits,
    sample_excerpt,
    sample_excerpts,
    sample_known,
    sample_questioned,
    split_into_chunks,
)
from scripts.datasets.transforms import (
    TYPOGRAPHY_TRANSFORMS,
    Transform,
    append_footer,
    extract_dialogue,
    extract_narration,
    swap_u_and_v,
    to_early_modern_spelling,
    to_straight_quotes,
    transform_documents,
)

type ProblemGenerator = Callable[[Random, Path], Problem]

# Model-labelled groups of the journalists in `c50` who cover the same topic.
_TOPIC_GROUPS = [
    ["BenjaminKangLim", "JaneMacartney", "MureDickie", "ScottHillis", "WilliamKazer"],
    ["AlanCrosby", "JohnMastrini"],
    ["DarrenSchuettler", "HeatherScoffield", "LydiaZajc"],
    ["MarcelMichelson", "PierreTran"],
    ["EricAuchard", "SamuelPerry", "TheresePoletti"],
]
_QUESTIONED_COUNT = 24
_REFERENCE_AUTHOR_COUNT = 15


class Confound(StrEnum):
    """The kinds of confound that training can leave out, to test whether a check generalizes."""

    COHORT = "cohort"  # the text or a candidate is of another kind than the other authors
    EDITION = "edition"
    LENGTH = "length"  # long texts by outsiders
    TOPIC = "topic"


def add_spurious_match(
    rng: Random, problem: Problem, transform: Transform, keep_own_texts: bool = False
) -> Problem:
    """Apply `transform` to the questioned texts, and to one candidate.

    That candidate's questioned texts are dropped, unless `keep_own_texts` is set.
    """
    author = rng.choice(problem.authors)
    known = transform_documents(problem.known, to_straight_quotes)
    questioned = [
        document for document in problem.questioned if keep_own_texts or document.author != author
    ]
    questioned = transform_documents(questioned, to_straight_quotes)
    return Problem(
        name=problem.name,
        known=transform_documents(known, transform, author),
        questioned=transform_documents(questioned, transform),
        confounded_author=author,
    )


def add_spurious_mismatch(rng: Random, problem: Problem, transform: Transform) -> Problem:
    """Apply `transform` to one author's known texts, and question only that author's texts."""
    questioned_authors = {document.author for document in problem.questioned}
    author = rng.choice(sorted(questioned_authors & set(problem.authors)) or problem.authors)
    return Problem(
        name=problem.name,
        known=transform_documents(problem.known, transform, author),
        questioned=[document for document in problem.questioned if document.author == author],
    )


def generate_novel_problem(
    rng: Random,
    corpora: Path,
    author_count: int = 6,
    known_novel_count: int = 2,
    length_per_novel: int = 40_000,
    questioned_lengths: Sequence[int] = (3000, 5000, 10_000),
    outsider_text_count: int = 0,
) -> Problem:
    """Return a problem without a confound, which questions a held-out novel of each author."""
    novels_by_author = {
        author: rng.sample(novels, len(novels))
        for author, novels in load_novels(corpora).items()
        if len(novels) > 2
    }
    authors = rng.sample(sorted(novels_by_author), author_count)
    known = [
        Document(text, author)
        for author in authors
        for novel in novels_by_author[author][:known_novel_count]
        for text in sample_excerpts(rng, split_into_chunks([novel.text]), length_per_novel)
    ]
    held_out = {
        author: split_into_chunks([novels[-1].text]) for author, novels in novels_by_author.items()
    }
    outsiders = [author for author in held_out if author not in authors]
    questioned = sample_questioned(rng, held_out, authors, _QUESTIONED_COUNT, questioned_lengths)
    questioned += sample_questioned(
        rng, held_out, outsiders, outsider_text_count, questioned_lengths
    )
    return Problem(name="novels", known=known, questioned=questioned)


def generate_long_text_problem(rng: Random, corpora: Path) -> Problem:
    """Return novelists with ample known text, and long excerpts by them and by outsiders."""
    problem = generate_novel_problem(
        rng,
        corpora,
        author_count=rng.choice([3, 6, 10, 16]),
        known_novel_count=rng.choice([1, 2, 2]),
        length_per_novel=rng.choice([60_000, 120_000]),
        questioned_lengths=(20_000, 50_000, 100_000),
        outsider_text_count=_QUESTIONED_COUNT // 2,
    )
    return problem._replace(questioned=problem.questioned[_QUESTIONED_COUNT // 2 :])


def generate_typography_problem(rng: Random, corpora: Path, transform: Transform) -> Problem:
    """Return novels in which the questioned texts share `transform` with a wrong candidate."""
    return add_spurious_match(rng, generate_novel_problem(rng, corpora), transform)


def generate_footer_problem(rng: Random, corpora: Path) -> Problem:
    """Return short texts in which the questioned ones share a footer with a wrong candidate."""
    [split] = load_splits(corpora, rng.choice(["blogs", "reuters"]))
    authors = rng.sample(sorted(split.known), 6)
    known = sample_known(rng, split.known, authors, 16_000, max_length=800)
    questioned = sample_questioned(rng, split.questioned, authors, _QUESTIONED_COUNT, [800])
    problem = Problem(name="footer", known=known, questioned=questioned)
    return add_spurious_match(rng, problem, append_footer)


def generate_spelling_problem(rng: Random, corpora: Path, transform: Transform) -> Problem:
    """Return novels in which only the true author's known texts are respelled by `transform`."""
    problem = generate_novel_problem(rng, corpora, author_count=rng.choice([2, 6, 6]))
    return add_spurious_mismatch(rng, problem, transform)


def generate_shared_topic_problem(
    rng: Random, corpora: Path, author_count: int = 6, candidate_text_count: int = 0
) -> Problem:
    """Return news articles by outsiders who cover the same topic as one candidate."""
    [split] = load_splits(corpora, "reuters")
    topic_group = rng.choice(_TOPIC_GROUPS)
    confounded_author = rng.choice(topic_group)
    other_authors = rng.sample(sorted(set(split.known) - set(topic_group)), author_count - 1)
    authors = [confounded_author, *other_authors]
    known = sample_known(rng, split.known, authors, rng.choice([50_000, 160_000]))
    outsiders = [author for author in topic_group if author != confounded_author]
    questioned = sample_questioned(rng, split.questioned, outsiders, _QUESTIONED_COUNT)
    questioned += sample_questioned(rng, split.questioned, authors, candidate_text_count)
    return Problem(
        name="c50", known=known, questioned=questioned, confounded_author=confounded_author
    )


def generate_concatenation_problem(
    rng: Random, corpora: Path, candidate_text_count: int = 0
) -> Problem:
    """Return long questioned texts by outsiders, each concatenated from 16 news articles."""
    [split] = load_splits(corpora, "reuters")
    authors = rng.sample(sorted(split.known), rng.choice([6, 6, 12, 20, 40]))
    questioned_authors = rng.sample(split.list_outsiders(authors), 10)
    questioned_authors += rng.choices(authors, k=candidate_text_count)
    questioned = [
        Document("\n\n".join(rng.sample(split.questioned[author], 16)), author)
        for author in questioned_authors
    ]
    known = sample_known(rng, split.known, authors, rng.choice([60_000, 160_000]))
    return Problem(name="c50", known=known, questioned=questioned)


def generate_single_novel_problem(
    rng: Random, corpora: Path, outsider_text_count: int = 0
) -> Problem:
    """Return two or three candidates, each known from one novel."""
    length_per_novel = rng.choice([30_000, 100_000, 300_000])
    return generate_novel_problem(
        rng,
        corpora,
        author_count=rng.choice([2, 3]),
        known_novel_count=1,
        length_per_novel=length_per_novel,
        questioned_lengths=(3000, 10_000, 40_000),
        outsider_text_count=outsider_text_count,
    )


def generate_dialogue_problem(
    rng: Random, corpora: Path, author_count: int = 6, outsider_text_count: int = 0
) -> Problem:
    """Return known narration and questioned dialogue, or the reverse."""
    problem = generate_novel_problem(
        rng,
        corpora,
        author_count,
        length_per_novel=60_000,
        questioned_lengths=(15_000, 30_000),
        outsider_text_count=outsider_text_count,
    )
    is_narration_known = rng.random() < 0.75
    known_transform = extract_narration if is_narration_known else extract_dialogue
    questioned_transform = extract_dialogue if is_narration_known else extract_narration
    return problem._replace(
        known=transform_documents(problem.known, known_transform),
        questioned=transform_documents(problem.questioned, questioned_transform),
    )


def generate_register_problem(rng: Random, corpora: Path) -> Problem:
    """Return dialogue, except that the true author's known texts are narration."""
    problem = generate_novel_problem(
        rng, corpora, author_count=rng.choice([4, 6, 6]), questioned_lengths=(15_000, 30_000)
    )
    true_author = problem.questioned[0].author
    known = problem.known
    for author in problem.authors:
        transform = extract_narration if author == true_author else extract_dialogue
        known = transform_documents(known, transform, author)
    questioned = [document for document in problem.questioned if document.author == true_author]
    return problem._replace(
        known=known, questioned=transform_documents(questioned, extract_dialogue)
    )


def generate_cross_genre_problem(rng: Random, corpora: Path) -> Problem:
    """Return six candidates whose known and questioned texts are in different genres."""
    [problem] = load_problems(corpora, "cross-genre")
    split = Split.from_problem(problem)
    authors = rng.sample(sorted(split.known), 6)
    known = sample_known(rng, split.known, authors, 10**6)
    questioned = sample_questioned(rng, split.questioned, authors, _QUESTIONED_COUNT)
    return Problem(name="cross-genre", known=known, questioned=questioned)


def generate_imbalanced_problem(rng: Random, corpora: Path) -> Problem:
    """Return novels in which one author has most known text, and 2/3 of the questioned texts."""
    split = rng.choice(load_splits(corpora, "novels"))
    majority_author = rng.choice([author for author in split.known if author in split.questioned])
    other_authors = sorted(set(split.known) - {majority_author})
    minority_count = min(rng.choice([3, 3, 4, 5, 7, 10, 15, 25]), len(other_authors))
    minority_authors = rng.sample(other_authors, minority_count)
    majority_length = rng.choice([30_000, 100_000, 300_000])
    known = sample_known(rng, split.known, [majority_author], majority_length)
    known += sample_known(rng, split.known, minority_authors, rng.choice([3000, 10_000]))
    lengths = [350, 700, 1500, 3000, 5000, 5000, 15_000, 50_000]
    questioned = sample_questioned(rng, split.questioned, [majority_author], 20, lengths)
    questioned += sample_questioned(rng, split.questioned, minority_authors, 10, lengths)
    return Problem(name="novels", known=known, questioned=questioned)


def generate_splice_problem(rng: Random, corpora: Path) -> Problem:
    """Return long texts of which one candidate wrote 1/2 to 3/4, and another the remainder."""
    problem = generate_novel_problem(rng, corpora, questioned_lengths=(30_000,))
    questioned = []
    for base, other in zip(problem.questioned[::2], problem.questioned[1::2], strict=True):
        if base.author != other.author:
            insertion = sample_excerpt(rng, other.text, rng.choice([10_000, 15_000, 30_000]))
            offset = rng.choice([0, len(base.text) // 2, len(base.text)])
            text = f"{base.text[:offset]} {insertion} {base.text[offset:]}"
            questioned.append(Document(text, "several"))
    return problem._replace(questioned=questioned)


def generate_reference_problem(rng: Random, corpora: Path, candidate_count: int = 3) -> Problem:
    """Return `candidate_count` novelists as candidates, and 15 more as reference authors."""
    problem = generate_novel_problem(
        rng,
        corpora,
        author_count=candidate_count + _REFERENCE_AUTHOR_COUNT,
        length_per_novel=90_000,
        questioned_lengths=(3000,),
        outsider_text_count=_QUESTIONED_COUNT,
    )
    authors = problem.authors
    candidates = rng.sample(authors, candidate_count)
    known_texts = Split.from_problem(problem).known
    held_out = {
        author: split_into_chunks([novel.text])
        for author in candidates
        for novel in load_novels(corpora)[author]
        if not any(text[:200] in novel.text for text in known_texts[author])
    }
    questioned = sample_questioned(rng, held_out, candidates, _QUESTIONED_COUNT, [3000])
    questioned += [document for document in problem.questioned if document.author not in authors]
    return problem._replace(questioned=questioned, candidates=candidates)


CONFOUND_TESTS: dict[str, ProblemGenerator] = {
    "control": partial(generate_typography_problem, transform=str),
    **{
        name: partial(generate_typography_problem, transform=transform)
        for name, transform in TYPOGRAPHY_TRANSFORMS.items()
    },
    "footer": generate_footer_problem,
    "u for v": partial(generate_spelling_problem, transform=swap_u_and_v),
    "early modern spelling": partial(generate_spelling_problem, transform=to_early_modern_spelling),
    "colleague": generate_shared_topic_problem,
    "16 articles joined": generate_concatenation_problem,
    "one novel each": generate_single_novel_problem,
    "dialogue": generate_dialogue_problem,
    "known in another register": generate_register_problem,
    "cross-genre": generate_cross_genre_problem,
    "class imbalance": generate_imbalanced_problem,
    "splice": generate_splice_problem,
    "3 with 15 references": generate_reference_problem,
    "1 with 15 references": partial(generate_reference_problem, candidate_count=1),
}
