"""The abstention rules, which keep a text from getting a verdict whatever its scores."""

import numpy as np

from ngramdb.arrays import Array, Floats, Integers
from ngramdb.calibration.likelihood_ratio import compute_min_attribution_ratio
from ngramdb.models.base import Diagnostics
from ngramdb.models.comparability.checks import Comparability
from ngramdb.models.comparability.spelling import MIN_SPELLING_DIFFERENCE
from ngramdb.models.comparability.style_range import NEIGHBOR_COUNT
from ngramdb.results import ReasonCode

# A text in another language has less than this share of the usual overlap with the known texts.
MIN_IN_DOMAIN_SIMILARITY = 0.55
MIN_RELIABLE_WORD_COUNT = 40  # a shorter text's similarity varies more, so its threshold is lower
MIN_NEAREST_AUTHOR_SIMILARITY = 0.3  # two authors of different languages are less similar
MIN_COHORT_SIZE = 3  # other authors, to represent the alternative hypothesis of a claim
# A text's distance to the nearest authors, over the typical one. One in a hundred texts of the
# store's own kind exceeds this.
MAX_TEXT_ISOLATION = 1.7
# The same, if the closest author is at least as far. One in a hundred attributions that would be
# right exceeds this.
MAX_PAIR_ISOLATION = 1.2
# Each of two authors needs this much evidence, summed over the segments where they are closest.
MIN_MIXED_EVIDENCE = 2.5
_MIXED_EVIDENCE_SEGMENTS = 20  # Accidents add up, so a longer text needs more in proportion.
_MIN_SEGMENT_MARGIN = 3.0  # of log ratios; a smaller one is common in a text by one author
_MIN_CONTRADICTING_MARGIN = 3.5  # someone else, known or not, is then 33 times likelier


def find_abstention_reasons(
    *,
    word_counts: Integers,
    is_shared: Array,
    is_mixed: Array,
    diagnostics: Diagnostics | None,
    comparability: Comparability | None,
    author_count: int,
    is_calibrated: bool,
) -> list[ReasonCode | None]:
    """Return each text's abstention reason, or None. Each array has shape (n_texts,)."""
    text_count = len(word_counts)
    cases = [  # the first true condition applies
        (ReasonCode.NO_WORDS, word_counts == 0),
        (ReasonCode.COPY, is_shared),
        (ReasonCode.OTHER_LANGUAGE, detect_other_language(diagnostics, word_counts)),
        (ReasonCode.NO_RIVALS, _detect_empty_cohort(diagnostics, text_count, author_count)),
        (ReasonCode.UNCALIBRATED, np.full(text_count, not is_calibrated)),
    ]
    if comparability is not None:
        is_text_isolated, is_pair_isolated = _detect_isolation(comparability, diagnostics)
        cases += [
            (ReasonCode.COHORT_MISMATCH, is_text_isolated),
            # Another spelling isolates an author too, and is the more specific cause.
            (
                ReasonCode.EDITION_MISMATCH,
                comparability.spelling_advantages >= MIN_SPELLING_DIFFERENCE,
            ),
            (ReasonCode.COHORT_MISMATCH, is_pair_isolated),
            (ReasonCode.MIXED, is_mixed),
        ]
    reasons, masks = zip(*cases, strict=True)
    codes = np.select(masks, reasons, "").tolist()
    return [ReasonCode(code) if code else None for code in codes]


def detect_other_language(diagnostics: Diagnostics | None, word_counts: Integers) -> Array:
    """Return a mask of the texts that overlap too little with the known texts for their length."""
    if diagnostics is None:
        return np.zeros(len(word_counts), dtype=bool)
    length_factors = np.sqrt(np.minimum(word_counts / MIN_RELIABLE_WORD_COUNT, 1))
    similarities = np.exp(diagnostics.log_in_domain_similarity)
    return np.asarray(similarities < MIN_IN_DOMAIN_SIMILARITY * length_factors)


def mark_other_spellings(comparability: Comparability) -> Array:
    """Return a mask of the authors who are known in another spelling than each text's."""
    return comparability.spelling_agreements <= -MIN_SPELLING_DIFFERENCE


def has_mixed_authorship(log_ratios: Floats, segment_log_ratios: Floats) -> bool:
    """Return whether some segments of a text support one author, and others a second one.

    `log_ratios`, of shape (n_authors,), are the whole text's. `segment_log_ratios` have shape
    (n_segments, n_authors).
    """
    main_log_ratios = segment_log_ratios[:, [segment_log_ratios.mean(axis=0).argmax()]]
    if np.exp(log_ratios.max()) >= compute_min_attribution_ratio(len(log_ratios)):
        # One author is established and is about to be named, so one segment against them suffices.
        margins = segment_log_ratios.clip(min=0) - main_log_ratios
        return bool(margins.max() >= _MIN_CONTRADICTING_MARGIN)
    evidence = np.minimum(
        _sum_evidence(segment_log_ratios, main_log_ratios),
        _sum_evidence(main_log_ratios, segment_log_ratios),
    )
    length_factor = max(len(segment_log_ratios) / _MIXED_EVIDENCE_SEGMENTS, 1)
    return bool(evidence.max() >= MIN_MIXED_EVIDENCE * length_factor)


def _sum_evidence(log_ratios: Floats, other_log_ratios: Floats) -> Floats:
    """Sum by column how far the segments favor an author over another and an unknown one."""
    margins = (log_ratios - other_log_ratios - _MIN_SEGMENT_MARGIN) / 2
    return np.asarray(np.maximum(np.minimum(log_ratios, margins), 0).sum(axis=0))


def _detect_isolation(
    comparability: Comparability, diagnostics: Diagnostics | None
) -> tuple[Array, Array]:
    """Return masks of the texts that are far from the cohort alone, and with their top author."""
    isolations = comparability.text_isolations
    if diagnostics is not None and diagnostics.similarity_to_top_author is not None:
        # The distance means nothing if some of the nearest authors write another language.
        is_same_language = diagnostics.similarity_to_top_author >= MIN_NEAREST_AUTHOR_SIMILARITY
        min_author_count = min(NEIGHBOR_COUNT + 1, is_same_language.shape[1])
        isolations = np.where(is_same_language.sum(axis=1) >= min_author_count, isolations, 0)
    author_isolations = comparability.author_isolations[comparability.top_authors]
    pair_isolations = np.minimum(isolations, author_isolations)
    return isolations >= MAX_TEXT_ISOLATION, pair_isolations >= MAX_PAIR_ISOLATION


def _detect_empty_cohort(
    diagnostics: Diagnostics | None, text_count: int, author_count: int
) -> Array:
    """Return a mask of the texts whose top author is the only one of their language."""
    if diagnostics is None or diagnostics.top_nearest_author_similarity is None:
        return np.full(text_count, author_count == 1)
    is_isolated = diagnostics.top_nearest_author_similarity < MIN_NEAREST_AUTHOR_SIMILARITY
    return np.asarray(is_isolated | (author_count == 1))
