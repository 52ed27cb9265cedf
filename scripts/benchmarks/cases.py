"""Measure the verdicts on real cases, in most of which the comparison is unfair."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ngramdb import Attribution, Fitted, ReasonCode, Verdict
from ngramdb.attribution.pipeline import ScoredBatch
from ngramdb.models import DEFAULT_METHOD
from scripts.datasets import cases
from scripts.datasets.confounds import Confound
from scripts.datasets.corpora import Problem, build_argument_parser
from scripts.tables import Row, print_table

_HEADER = ("Case", "Share of texts", "As shipped", "With the confound left out of training")


class Outcome(NamedTuple):
    """The results for one questioned text."""

    true_author: str
    is_outsider: bool
    confounded_author: str | None
    attribution: Attribution
    claims: dict[str, Verdict]  # on the claim that each of the first authors wrote the text


# A metric gives a text's value, or None if the text does not count. The table has the mean.
METRICS: dict[str, Callable[[Outcome], float | None]] = {
    "attributed": lambda item: item.attribution.author is not None,
    "known authors attributed": lambda item: (
        None if item.is_outsider else item.attribution.author is not None
    ),
    "outsiders attributed": lambda item: (
        item.attribution.author is not None if item.is_outsider else None
    ),
    "attributions that are right": lambda item: (
        item.attribution.author == item.true_author
        if item.attribution.author and not item.is_outsider
        else None
    ),
    "closest is right": lambda item: (
        None if item.is_outsider else item.attribution.closest == item.true_author
    ),
    "an innocent named": lambda item: item.attribution.author not in (None, item.true_author),
    "the framed author named": lambda item: item.attribution.author == item.confounded_author,
    "the framed author supported": lambda item: (
        item.claims[item.confounded_author] == Verdict.SUPPORTS
    ),
    "`against` the true author": lambda item: item.claims[item.true_author] == Verdict.AGAINST,
    "`against` a false claim": lambda item: np.mean(
        [
            verdict == Verdict.AGAINST
            for author, verdict in item.claims.items()
            if author != item.true_author
        ]
    ),
    "shortlist holds the author": lambda item: item.true_author in item.attribution.shortlist,
    "`mixed`": lambda item: item.attribution.reason_code == ReasonCode.MIXED,
    "`none`": lambda item: item.attribution.verdict == Verdict.NONE,
    "known authors `none`": lambda item: (
        None if item.is_outsider else item.attribution.verdict == Verdict.NONE
    ),
}
_MAX_CLAIMED_AUTHORS = 50


class Case(NamedTuple):
    generate_problems: Callable[[Path], Iterable[Problem]]
    confound: Confound | None  # None if training has no confound of this kind
    metrics: Sequence[str]


_COVERAGE = ("closest is right", "known authors attributed", "attributions that are right")
CASES = {
    "novels among plays": Case(cases.generate_novels_among_plays, Confound.COHORT, ["attributed"]),
    "*Henry VIII* and its windows": Case(
        cases.generate_henry_viii, Confound.EDITION, ["attributed"]
    ),
    "strangers' essays, blogs as references": Case(
        cases.generate_essays_among_blogs, Confound.COHORT, ["attributed"]
    ),
    "a borrowed closing word": Case(
        cases.generate_closing_words,
        None,
        ["the framed author named", "the framed author supported"],
    ),
    "disguised essays": Case(
        partial(cases.generate_essays, is_disguised=True),
        Confound.COHORT,
        ["an innocent named", "`against` the true author", "shortlist holds the author"],
    ),
    "undisguised essays": Case(
        partial(cases.generate_essays, is_disguised=False),
        Confound.COHORT,
        ["`against` a false claim"],
    ),
    "French plays by an outsider": Case(
        cases.generate_outsider_plays, Confound.LENGTH, ["`mixed`", "attributed", "`none`"]
    ),
    "French plays by a known author": Case(
        cases.generate_held_out_plays, Confound.LENGTH, ["`mixed`", "attributed", "`none`"]
    ),
    "long excerpts of novels": Case(
        cases.generate_long_excerpts,
        Confound.LENGTH,
        ["`mixed`", "outsiders attributed", "known authors `none`"],
    ),
    "two novelists interleaved": Case(cases.generate_interleaved_novels, None, ["`mixed`"]),
    "a colleague on the same topic": Case(
        cases.generate_colleagues,
        Confound.TOPIC,
        ["the framed author named", "the framed author supported"],
    ),
    **{
        f"{count:,} bloggers": Case(
            partial(cases.generate_bloggers, author_count=count), None, _COVERAGE
        )
        for count in (300, 1000, 1001)
    },
    **{
        f"13 {noun}": Case(
            partial(cases.generate_small_stores, source=source),
            None,
            [*_COVERAGE, "outsiders attributed"],
        )
        for noun, source in {"journalists": "reuters", "bloggers": "blogs"}.items()
    },
}


def iter_outcomes(
    fitted: Fitted, problem: Problem, batches: Iterable[ScoredBatch]
) -> Iterator[Outcome]:
    """Yield an outcome for each questioned text of `problem`, whose scores are `batches`."""
    authors = fitted.authors[:_MAX_CLAIMED_AUTHORS]
    candidates = set(fitted.candidates)
    true_authors = iter(problem.true_authors)
    for batch in batches:
        labels = list(islice(true_authors, len(batch.texts)))
        for row, attribution in enumerate(fitted.iter_attributions(batch, labels, limit=1)):
            claims = batch.decide_claims(row, range(len(authors)))
            yield Outcome(
                true_author=labels[row],
                is_outsider=labels[row] not in candidates,
                confounded_author=problem.confounded_author,
                attribution=attribution,
                claims={name: claim.verdict for name, claim in zip(authors, claims, strict=True)},
            )


def compute_metric(name: str, outcomes: Sequence[Outcome]) -> float:
    """Return the mean of the metric `name` over the `outcomes` that it counts, or NaN."""
    values = [value for value in map(METRICS[name], outcomes) if value is not None]
    return float(np.mean(values)) if values else np.nan


def iter_case_rows(corpora: Path, left_out_directory: Path | None) -> Iterator[Row]:
    for name, case in CASES.items():
        outcomes = []
        left_out_outcomes = []
        for problem in case.generate_problems(corpora):
            texts = [document.text for document in problem.questioned]
            with problem.fit_method(DEFAULT_METHOD) as fitted:
                outcomes += iter_outcomes(fitted, problem, fitted.score_texts(texts))
                if left_out_directory and case.confound:
                    fitted.model.weights_directory = left_out_directory / case.confound
                    del fitted.pipeline.calibration
                    left_out_outcomes += iter_outcomes(fitted, problem, fitted.score_texts(texts))
        for metric in case.metrics:
            values = [compute_metric(metric, items) for items in (outcomes, left_out_outcomes)]
            yield [f"{name} ({len(outcomes):,})", metric, *values]


def main() -> None:
    parser = build_argument_parser(__doc__)
    parser.add_argument(
        "--left-out",
        type=Path,
        metavar="DIRECTORY",
        help="also use the networks that `scripts/train --left-out` wrote there",
    )
    arguments = parser.parse_args()
    print_table("Real cases", _HEADER, iter_case_rows(arguments.corpora, arguments.left_out))


if __name__ == "__main__":
    main()
