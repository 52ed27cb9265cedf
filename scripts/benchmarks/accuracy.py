"""Measure accuracy, verdicts and verification through the public API."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

from ngramdb import Attribution, Document, Fitted, Verdict
from ngramdb.evaluation.metrics import compute_calibration_error, compute_cllr
from ngramdb.models import DEFAULT_METHOD
from scripts.benchmarks.baseline import build_pipeline
from scripts.datasets.confounds import CONFOUND_TESTS
from scripts.datasets.corpora import (
    WIDE_SET,
    Problem,
    build_argument_parser,
    load_pan14,
    load_problems,
)
from scripts.datasets.sampling import Split
from scripts.tables import Row, print_table

PROBLEMS_PER_CONFOUND = 30
OTHER_CORPORA = ("c50-uneven", "english-mixed-lengths", "source-code", "federalist")
OTHER_SOURCES = {"c50-uneven": "reuters", "english-mixed-lengths": "novels", "blogs-5000": "blogs"}
MESSAGE_CORPORA = ("tweets", "emails")
GROUP_SIZES = (1, 3, 6, 10)
TRUNCATED_WORD_COUNTS = (4, 8, 16)
SECTIONS = ("wide", "others", "confounds", "together", "short", "masked", "claims", "large")

_MAX_GROUPS_PER_AUTHOR = 4
_VERDICT_HEADER = (
    *("Corpus", "Baseline accuracy", "ngramdb accuracy", "Coverage", "Precision"),
    *("False positive rate", "Coverage, `--closed`", "Precision, `--closed`"),
    *("Shortlist recall", "Calibration error"),
)
_CONFOUND_HEADER = (
    *("Confound", "Accuracy", "Recall", "Misattribution rate", "Misattribution rate, `--closed`"),
    *("`none`", "False positive rate, `verify`", "False rejection rate, `verify`"),
    *("False positive rate", "Outsiders `none`"),
)
_POOLING_HEADER = (
    *("Corpus", "Messages scored together", "Accuracy", "Recall"),
    *("Accuracy, concatenated", "Recall, concatenated"),
)
_CLAIM_HEADER = (
    *("Set", "AUC", "Cllr", "True: `supports`", "True: `against`"),
    *("False: `supports`", "False: `against`"),
)


class Prediction(NamedTuple):
    """The open-set and closed-set results for one text."""

    true_author: str
    is_outsider: bool
    open_set: Attribution
    closed_set: Attribution | None  # None if there is only one candidate

    @property
    def is_correct(self) -> bool:
        return self.open_set.closest == self.true_author

    @property
    def is_attributed(self) -> bool:
        return self.open_set.author is not None

    @property
    def is_attributed_if_closed(self) -> bool:
        return self.closed_set is not None and self.closed_set.author is not None


class Options(NamedTuple):
    corpora: Path
    method: str = DEFAULT_METHOD
    has_baseline: bool = False
    left_out_directory: Path | None = None

    def get_weights_directory(self, source: str) -> Path | None:
        """Return the directory of the networks trained without `source`, if there is one."""
        return self.left_out_directory / source if self.left_out_directory else None


def predict_authors(
    problem: Problem, method: str = DEFAULT_METHOD, weights_directory: Path | None = None
) -> list[Prediction]:
    """Return a prediction for each questioned document of `problem`, and then for each group."""
    with problem.fit_method(method) as fitted:
        if weights_directory:
            fitted.model.weights_directory = weights_directory
        candidates = set(fitted.candidates)
        open_results = _attribute_questioned(fitted, problem, closed=False)
        closed_results: Sequence[Attribution | None] = [None] * len(open_results)
        if len(candidates) > 1:
            closed_results = _attribute_questioned(fitted, problem, closed=True)
    return [
        Prediction(
            true_author=author,
            is_outsider=author not in candidates,
            open_set=open_result,
            closed_set=closed_result,
        )
        for author, open_result, closed_result in zip(
            problem.true_authors, open_results, closed_results, strict=True
        )
    ]


def _attribute_questioned(fitted: Fitted, problem: Problem, closed: bool) -> list[Attribution]:
    results = list(fitted.attribute(problem.questioned, closed=closed, limit=1))
    for group in problem.groups:
        results += fitted.attribute(group, closed=closed, together=True)
    return results


def _compute_mean(values: Iterable[float]) -> float:
    """Return the mean of `values`, or NaN if there are none."""
    array = np.fromiter(values, float)
    return float(array.mean()) if len(array) else np.nan


def _compute_score(problem: Problem, y_pred: Sequence[str]) -> float:
    """Return the accuracy or, for PAN, the macro-F1 over the authors of the questioned texts."""
    y_true = problem.true_authors
    if not problem.name.startswith("pan"):
        return float(accuracy_score(y_true, y_pred))
    labels = sorted(set(y_true))
    return float(f1_score(y_true, y_pred, labels=labels, average="macro", zero_division=0))


def _score_baseline(problem: Problem) -> float:
    pipeline = build_pipeline().fit(
        [document.text for document in problem.known],
        [document.author for document in problem.known],
    )
    y_pred = pipeline.predict([document.text for document in problem.questioned])
    return _compute_score(problem, y_pred.tolist())


def _build_outsider_problem(problem: Problem) -> Problem:
    """Remove every fifth known author from `problem`, and question only the outsiders' texts."""
    authors = set(problem.authors) - set(problem.authors[::5])
    questioned = [document for document in problem.questioned if document.author not in authors]
    return problem.select_authors(authors)._replace(questioned=questioned)


def _measure_verdicts(
    problems: Sequence[Problem], options: Options, weights_directory: Path | None = None
) -> list[float]:
    """Return the metrics of `_VERDICT_HEADER`."""
    scores = []
    predictions = []
    outsider_predictions = []
    for problem in problems:
        batch = predict_authors(problem, options.method, weights_directory)
        scores.append(_compute_score(problem, [item.open_set.closest for item in batch]))
        predictions += batch
        outsider_problem = _build_outsider_problem(problem)
        outsider_predictions += predict_authors(outsider_problem, options.method, weights_directory)
    return [
        _compute_mean(map(_score_baseline, problems)) if options.has_baseline else np.nan,
        _compute_mean(scores),
        _compute_mean(item.is_attributed for item in predictions),
        _compute_mean(item.is_correct for item in predictions if item.is_attributed),
        _compute_mean(item.is_attributed for item in outsider_predictions),
        _compute_mean(item.is_attributed_if_closed for item in predictions),
        _compute_mean(item.is_correct for item in predictions if item.is_attributed_if_closed),
        _compute_mean(item.true_author in item.open_set.shortlist for item in predictions),
        compute_calibration_error(
            [item.open_set.probability for item in predictions],
            [item.is_correct for item in predictions],
        ),
    ]


def iter_wide_set_rows(options: Options) -> Iterator[Row]:
    rows = []
    for name, source in WIDE_SET.items():
        problems = load_problems(options.corpora, name)
        rows.append(_measure_verdicts(problems, options, options.get_weights_directory(source)))
        yield [f"`{name}`", *rows[-1]]
    yield ["mean", *(_compute_mean(column[~np.isnan(column)]) for column in np.transpose(rows))]


def iter_corpus_rows(options: Options, names: Sequence[str]) -> Iterator[Row]:
    for name in names:
        problems = load_problems(options.corpora, name)
        directory = (
            options.get_weights_directory(OTHER_SOURCES[name]) if name in OTHER_SOURCES else None
        )
        yield [f"`{name}`", *_measure_verdicts(problems, options, directory)]


def iter_truncation_rows(options: Options) -> Iterator[Row]:
    for name in MESSAGE_CORPORA:
        [problem] = load_problems(options.corpora, name)
        for word_count in TRUNCATED_WORD_COUNTS:
            truncated = problem._replace(
                known=_truncate_documents(problem.known, word_count),
                questioned=_truncate_documents(problem.questioned, word_count),
            )
            metrics = _measure_verdicts([truncated], options, options.get_weights_directory(name))
            yield [f"`{name}`, {word_count} words", *metrics]


def _truncate_documents(documents: list[Document], word_count: int) -> list[Document]:
    return [
        replace(document, text=" ".join(document.text.split()[:word_count]))
        for document in documents
    ]


def iter_confound_rows(corpora: Path) -> Iterator[Row]:
    for name, generate_problem in CONFOUND_TESTS.items():
        rngs = (Random(f"benchmark {seed}") for seed in range(PROBLEMS_PER_CONFOUND))
        yield [name, *_measure_confound(generate_problem(rng, corpora) for rng in rngs)]


def _measure_confound(problems: Iterable[Problem]) -> list[float]:
    """Return the metrics of `_CONFOUND_HEADER`."""
    predictions = []
    true_claims = []
    false_claims = []
    for problem in problems:
        predictions += predict_authors(problem)
        authors = problem.authors
        with problem.create_store() as store:
            true_claims += store.verify_all(
                [document for document in problem.questioned if document.author in authors]
            )
            if problem.confounded_author:
                false_claims += store.verify_all(problem.questioned, problem.confounded_author)
    in_set = [item for item in predictions if not item.is_outsider]
    outsiders = [item for item in predictions if item.is_outsider]
    return [
        _compute_mean(item.is_correct for item in in_set),
        _compute_mean(item.is_attributed and item.is_correct for item in in_set),
        _compute_mean(item.is_attributed and not item.is_correct for item in in_set),
        _compute_mean(
            item.closed_set.author not in (None, item.true_author)
            for item in in_set
            if item.closed_set
        ),
        _compute_mean(item.open_set.verdict == Verdict.NONE for item in in_set),
        _compute_mean(claim.verdict == Verdict.SUPPORTS for claim in false_claims),
        _compute_mean(claim.verdict == Verdict.AGAINST for claim in true_claims),
        _compute_mean(item.is_attributed for item in outsiders),
        _compute_mean(item.open_set.verdict == Verdict.NONE for item in outsiders),
    ]


def iter_pooling_rows(options: Options) -> Iterator[Row]:
    """Yield the metrics of groups of messages, pooled with `together` and concatenated."""
    for name in MESSAGE_CORPORA:
        [problem] = load_problems(options.corpora, name)
        for size in GROUP_SIZES:
            groups = _split_into_groups(problem, size)
            concatenated = [
                Document("\n\n".join(document.text for document in group), group[0].author)
                for group in groups
            ]
            predictions = predict_authors(
                problem._replace(questioned=concatenated, groups=groups),
                weights_directory=options.get_weights_directory(name),
            )
            metrics = [
                (
                    _compute_mean(item.is_correct for item in subset),
                    _compute_mean(item.is_attributed and item.is_correct for item in subset),
                )
                for subset in (predictions[len(groups) :], predictions[: len(groups)])
            ]
            yield [f"`{name}`", size, *chain(*metrics)]


def _split_into_groups(problem: Problem, size: int) -> list[list[Document]]:
    """Return groups of `size` questioned documents by one author."""
    return [
        [Document(text, author) for text in texts[index * size : (index + 1) * size]]
        for author, texts in Split.from_problem(problem).questioned.items()
        for index in range(min(len(texts) // size, _MAX_GROUPS_PER_AUTHOR))
    ]


def iter_claim_rows(options: Options) -> Iterator[Row]:
    rows = []
    for problem, labels in load_pan14(options.corpora):
        with problem.create_store() as store:
            results = store.verify_all(problem.questioned, method=options.method)
        y_true = np.array(labels)
        log10_lrs = [result.log10_lr or 0 for result in results]
        verdicts = np.array([result.verdict for result in results])
        rates = [
            _compute_mean(verdicts[mask] == verdict)
            for mask in (y_true, ~y_true)
            for verdict in (Verdict.SUPPORTS, Verdict.AGAINST)
        ]
        rows.append([roc_auc_score(y_true, log10_lrs), compute_cllr(log10_lrs, y_true), *rates])
        yield [problem.name, *rows[-1]]
    yield ["mean", *np.mean(rows, axis=0)]


def main() -> None:
    parser = build_argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--no-baseline", action="store_true", help="skip the slow scikit-learn")
    parser.add_argument(
        "--left-out",
        type=Path,
        metavar="DIRECTORY",
        help="use the networks that `scripts/train --left-out` wrote there",
    )
    arguments = parser.parse_args()
    options = Options(
        corpora=arguments.corpora,
        has_baseline=not arguments.no_baseline,
        left_out_directory=arguments.left_out,
    )
    no_baseline = options._replace(has_baseline=False)
    masked = no_baseline._replace(method="masked")
    # The rows are generators, so only the selected tables are computed.
    tables = [
        ("wide", "The wide set", _VERDICT_HEADER, iter_wide_set_rows(options)),
        ("others", "Other corpora", _VERDICT_HEADER, iter_corpus_rows(options, OTHER_CORPORA)),
        ("confounds", "Confound tests", _CONFOUND_HEADER, iter_confound_rows(options.corpora)),
        ("together", "Several texts", _POOLING_HEADER, iter_pooling_rows(options)),
        ("short", "Truncated messages", _VERDICT_HEADER, iter_truncation_rows(options)),
        ("masked", "The wide set, masked", _VERDICT_HEADER, iter_wide_set_rows(masked)),
        ("claims", "Verification", _CLAIM_HEADER, iter_claim_rows(options)),
        ("masked", "Verification, masked", _CLAIM_HEADER, iter_claim_rows(masked)),
        ("large", "5,000 authors", _VERDICT_HEADER, iter_corpus_rows(no_baseline, ["blogs-5000"])),
    ]
    for section, title, header, rows in tables:
        if section in arguments.only:
            print_table(title, header, rows)


if __name__ == "__main__":
    main()
