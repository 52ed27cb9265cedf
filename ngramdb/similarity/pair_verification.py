"""Test whether two texts share an author, against a reference population of other authors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from ngramdb.calibration.likelihood_ratio import (
    bound_log10_lrs,
    decide_claim,
    format_likelihood_ratio,
)
from ngramdb.index.reference_collection import ShingledTexts
from ngramdb.index.text_reuse import TextReuseDetector
from ngramdb.mlp import MLP, Features, load_network
from ngramdb.results import ReasonCode, Verdict
from ngramdb.similarity.population import (
    MIN_WORDS,
    Population,
    deduplicate_population,
    filter_by_language,
    sample_excerpts,
)
from ngramdb.text.token_sequences import encode_texts

MIN_AUTHORS = 5
_POPULATION_ADVICE = (
    f"It takes {MIN_AUTHORS} to show what is usual, and twenty or more work best:"
    " in the same language, and of the same kind of text."
)


@dataclass(frozen=True)
class Pair:
    """Whether two texts share an author.

    `log10_lr` is the log10 likelihood ratio of one author against two authors like those of the
    reference population, or None if the pair could not be tested. `population` is the number of
    reference authors.
    """

    text: str | None
    other: str | None
    log10_lr: float | None
    verdict: Verdict
    reason_code: ReasonCode
    reason: str
    population: int


def verify_texts(
    texts: Sequence[str], names: Sequence[str | None], texts_by_author: list[list[str]]
) -> Pair:
    """Test the two `texts` against the population `texts_by_author`. The test is symmetric."""
    texts = sorted(texts)
    detector = TextReuseDetector.from_collection(ShingledTexts.from_texts(texts))
    if any(detector.find_copies()) or any(map(detector.is_mostly_shared, (0, 1))):
        reason = "One text largely copies the other. A quotation is not a style."
        return _make_abstention(names, ReasonCode.COPY, reason)
    texts_by_author = deduplicate_population(_mask_quotations(texts_by_author, texts))
    masked_pair = map(detector.mask_shared_passages, (0, 1))
    sequences = iter(encode_texts(chain(masked_pair, *texts_by_author)))
    pair = list(islice(sequences, 2))
    if min(text.word_count for text in pair) < MIN_WORDS:
        reason = f"Each text needs at least {MIN_WORDS} words of its own."
        return _make_abstention(names, ReasonCode.NO_WORDS, reason)

    excerpts_by_author = sample_excerpts(
        [list(islice(sequences, len(group))) for group in texts_by_author], pair
    )
    if len(excerpts_by_author) < MIN_AUTHORS:
        reason = f"There are too few known authors. {_POPULATION_ADVICE}"
        return _make_abstention(names, ReasonCode.NO_RIVALS, reason)
    excerpts_by_author = filter_by_language(excerpts_by_author, pair)
    if len(excerpts_by_author) < MIN_AUTHORS:
        reason = "Too few known authors seem to write in the language of both texts."
        return _make_abstention(names, ReasonCode.OTHER_LANGUAGE, f"{reason} {_POPULATION_ADVICE}")

    features = Population(excerpts_by_author).compute_features(pair)
    # Adding 0.0 converts -0.0 to 0.0.
    log10_lr = round(compute_log10_lr(load_network("pair_verification"), features), 2) + 0.0
    verdict, reason_code = decide_claim(log10_lr)
    return Pair(
        text=names[0],
        other=names[1],
        log10_lr=log10_lr,
        verdict=verdict,
        reason_code=reason_code,
        reason=_describe_ratio(reason_code, log10_lr),
        population=len(excerpts_by_author),
    )


def compute_log10_lr(network: MLP, features: Features) -> float:
    """Return the clipped log10 likelihood ratio for `features`.

    `network` is trained on balanced classes, so its odds are the likelihood ratio.
    """
    return float(bound_log10_lrs(network.predict(features) / np.log(10)))


def _make_abstention(names: Sequence[str | None], reason_code: ReasonCode, reason: str) -> Pair:
    """Return the result for a pair that cannot be tested."""
    return Pair(
        text=names[0],
        other=names[1],
        log10_lr=None,
        verdict=Verdict.INCONCLUSIVE,
        reason_code=reason_code,
        reason=reason,
        population=0,
    )


def _mask_quotations(texts_by_author: list[list[str]], pair: Sequence[str]) -> list[list[str]]:
    """Return `texts_by_author` without the passages that the `pair` contains."""
    texts = list(chain(*texts_by_author))
    detector = TextReuseDetector.from_reference_texts(pair, texts)
    masked_texts = (
        detector.mask_shared_passages(index, allow_empty=True) for index in range(len(texts))
    )
    return [list(islice(masked_texts, len(group))) for group in texts_by_author]


def _describe_ratio(reason_code: ReasonCode, log10_lr: float) -> str:
    ratio = format_likelihood_ratio(log10_lr)
    if reason_code == ReasonCode.MATCH:
        return f"Their similarity is {ratio} with one author than two."
    if reason_code == ReasonCode.NO_MATCH:
        return f"Their difference is {ratio} with two authors than one."
    return "Neither is ten times likelier. Longer texts, or more authors of their kind, help."
