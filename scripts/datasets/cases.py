"""Real cases in which a comparison is unfair, or in which a verdict should be easy.

A generator takes the directory `corpora`, and yields seeded problems. No network is trained on the
essays.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from random import Random

from ngramdb import Document
from ngramdb.attribution.rolling import compute_window_spans
from scripts.datasets import confounds
from scripts.datasets.corpora import (
    OUTSIDER,
    Problem,
    load_novels,
    load_plays,
    load_problems,
    load_unlabeled,
)
from scripts.datasets.sampling import (
    Split,
    load_splits,
    sample_excerpt,
    sample_known,
    sample_questioned,
)

_PROBLEM_COUNT = 12
# Senders in `emails`, with the word that closes a half or more of their messages.
_CLOSING_WORDS = {
    "dasovich-j": "Best,",
    "delainey-d": "Regards",
    "fossum-d": "DF",
    "kaminski-v": "Vince",
}


def generate_novels_among_plays(corpora: Path) -> Iterator[Problem]:
    """Yield excerpts of 20 novels, with two playwrights as the candidates."""
    rng = Random("novels among plays")
    novels = rng.sample(list(chain.from_iterable(load_novels(corpora).values())), 20)
    yield _build_drama_problem(
        corpora,
        [
            Document(sample_excerpt(rng, novel.text, length), OUTSIDER)
            for novel in novels
            for length in (5000, 25_000)
        ],
    )


def generate_henry_viii(corpora: Path) -> Iterator[Problem]:
    """Yield the play and its windows. It is in modern spelling, as only one candidate is."""
    [play] = load_unlabeled(corpora, "english-drama/henry-viii.xml")
    spans = [(0, len(play.text)), *compute_window_spans(len(play.text), 5000, None)]
    yield _build_drama_problem(
        corpora, [Document(play.text[start:end], OUTSIDER) for start, end in spans]
    )


def generate_essays_among_blogs(corpora: Path) -> Iterator[Problem]:
    """Yield strangers' essays, with one essayist as the candidate and bloggers as references."""
    [essays] = load_problems(corpora, "essays")
    [blogs] = load_splits(corpora, "blogs")
    texts = Split.from_problem(essays).known
    for rng in _iter_rngs("essays among blogs"):
        writer, *strangers = rng.sample(sorted(texts), len(texts))
        known = [Document(text, writer) for text in rng.sample(texts[writer], 3)]
        bloggers = rng.sample(sorted(blogs.known), 20)
        known += sample_known(rng, blogs.known, bloggers, rng.choice([9000, 30_000, 100_000]))
        questioned = sample_questioned(rng, texts, strangers, 42)
        yield Problem("essays", known, questioned, candidates=[writer], confounded_author=writer)


def generate_closing_words(corpora: Path) -> Iterator[Problem]:
    """Yield other people's messages, each with one sender's closing word appended."""
    [problem] = load_problems(corpora, "emails")
    for sender, word in _CLOSING_WORDS.items():
        questioned = [
            replace(document, text=f"{document.text}\n{word}")
            for document in problem.questioned[::3]
            if document.author != sender
        ]
        yield problem._replace(questioned=questioned, confounded_author=sender)


def generate_essays(corpora: Path, is_disguised: bool) -> Iterator[Problem]:
    """Yield the essays whose writers disguised their style, or the other questioned ones."""
    [problem] = load_problems(corpora, "essays")
    yield problem._replace(
        questioned=[
            document
            for document in problem.questioned
            if (document.meta["condition"] != "control") == is_disguised
        ]
    )


def generate_outsider_plays(corpora: Path) -> Iterator[Problem]:
    """Yield each French playwright's plays, with the other playwrights known."""
    problem = Problem("french-drama", load_plays(corpora, "french-drama"), [])
    for author in problem.authors:
        plays = [play for play in problem.known if play.author == author]
        yield problem.select_authors(set(problem.authors) - {author})._replace(questioned=plays)


def generate_held_out_plays(corpora: Path) -> Iterator[Problem]:
    """Yield a quarter of the French plays at a time, with the other plays known."""
    plays = sorted(load_plays(corpora, "french-drama"), key=lambda play: play.author)
    for fold in range(4):
        known = [play for index, play in enumerate(plays) if index % 4 != fold]
        yield Problem("french-drama", known, plays[fold::4])


def generate_long_excerpts(corpora: Path) -> Iterator[Problem]:
    """Yield long excerpts of held-out novels, by candidates and by outsiders."""
    for rng in _iter_rngs("long excerpts", _PROBLEM_COUNT // 2):
        yield confounds.generate_long_text_problem(rng, corpora)


def generate_interleaved_novels(corpora: Path) -> Iterator[Problem]:
    """Yield texts in which two candidates take turns, with 20,000 and 8,000 characters."""
    for rng in _iter_rngs("interleaved novels", _PROBLEM_COUNT // 2):
        problem = confounds.generate_novel_problem(
            rng,
            corpora,
            author_count=rng.choice([6, 12, 20]),
            length_per_novel=100_000,
            questioned_lengths=(84_000,),
        )
        questioned = [
            Document(
                " ".join(
                    f"{first.text[turn * 20_000 :][:20_000]} {second.text[turn * 8000 :][:8000]}"
                    for turn in range(3)
                ),
                OUTSIDER,
            )
            for first, second in zip(problem.questioned[::2], problem.questioned[1::2], strict=True)
            if first.author != second.author
        ]
        yield problem._replace(questioned=questioned)


def generate_colleagues(corpora: Path) -> Iterator[Problem]:
    """Yield articles by a candidate's colleagues, in stores of 6 to 40 journalists."""
    for index, rng in enumerate(_iter_rngs("colleagues")):
        yield confounds.generate_shared_topic_problem(rng, corpora, (6, 13, 25, 40)[index % 4])


def generate_bloggers(corpora: Path, author_count: int) -> Iterator[Problem]:
    """Yield `author_count` bloggers, and the questioned texts that training does not use."""
    [problem] = load_problems(corpora, "blogs-5000")
    questioned = problem.questioned[500:][:author_count]
    questioned_authors = [document.author for document in questioned]
    authors = list(dict.fromkeys(questioned_authors + problem.authors))[:author_count]
    yield problem.select_authors(authors)._replace(questioned=questioned)


def generate_small_stores(corpora: Path, source: str) -> Iterator[Problem]:
    """Yield 13 authors of `source`, and texts of an article's length by them and by outsiders."""
    [split] = load_splits(corpora, source)
    for rng in _iter_rngs(f"small stores {source}", _PROBLEM_COUNT // 2):
        authors = rng.sample(sorted(split.known), 13)
        questioned = sample_questioned(rng, split.questioned, authors, 60, [4000])
        outsiders = split.list_outsiders(authors)
        questioned += sample_questioned(rng, split.questioned, outsiders, 40, [4000])
        yield Problem(source, sample_known(rng, split.known, authors, 40_000), questioned)


def _build_drama_problem(corpora: Path, questioned: list[Document]) -> Problem:
    return Problem(
        name="english-drama",
        known=load_plays(corpora, "english-drama"),
        questioned=questioned,
        candidates=["Shakespeare", "Fletcher"],
        confounded_author="Shakespeare",
    )


def _iter_rngs(name: str, count: int = _PROBLEM_COUNT) -> Iterator[Random]:
    return (Random(f"{name} {index}") for index in range(count))
