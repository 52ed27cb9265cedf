"""The steps behind every verdict: screen the texts, score them, pool them and calibrate."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, Integers
from ngramdb.attribution.decision import (
    ClaimDecision,
    Decisions,
    Evidence,
    decide_attributions,
    decide_claims,
)
from ngramdb.attribution.diagnostics import find_abstention_reasons, has_mixed_authorship
from ngramdb.attribution.pooling import PooledInputs, pool_batches
from ngramdb.attribution.screening import ScreenedBatch, screen_and_score, screen_texts
from ngramdb.calibration.features import CalibrationFeatures, compute_calibration_features
from ngramdb.calibration.likelihood_ratio import apply_disguise_prior
from ngramdb.document import DocumentRecord
from ngramdb.index.query_batch import QueryBatch, iter_query_batches
from ngramdb.mlp import MLP, load_network
from ngramdb.models.base import Model, Scores, SegmentScores
from ngramdb.models.comparability.checks import Comparability
from ngramdb.results import ReasonCode

# Both batch sizes are in cells, that is, texts times authors.
_SCORING_BATCH_SIZE = 2_000_000
_CALIBRATION_BATCH_SIZE = 20_000  # fits in the CPU cache


class ScoreDetails(NamedTuple):
    """What one result was computed from, so that it can be explained without scoring again."""

    texts: Sequence[str]  # the distinct input texts, in order, with shared passages masked
    segment_scores: Sequence[SegmentScores]  # one for each text
    pooling_weights: Floats  # (n_texts,): they sum to 1, and are 0 for an excluded text
    scores: Floats  # (n_authors,): the scores of the result
    lexical_scores: Floats | None  # (n_authors,): the scores before fusion, if the model fuses
    habits: list[str]  # the passages that count toward the scores, but cannot carry a verdict


class Calibrated(NamedTuple):
    """The scores of some texts, and what follows from them if the method has verdicts."""

    scores: Scores
    comparability: Comparability | None = None
    features: CalibrationFeatures | None = None
    log_ratios: Floats | None = None  # (n_texts, n_authors); None without a calibration

    @property
    def evidence(self) -> Evidence:
        values = self.scores.values
        log_ratios = np.zeros(values.shape) if self.log_ratios is None else self.log_ratios
        return Evidence(scores=values, log_ratios=log_ratios)


class ScoredBatch(NamedTuple):
    """The scores of some texts for every author of a fit. A row is one text, or several pooled."""

    texts: Sequence[str]  # as they were scored
    full: Calibrated
    trimmed: Calibrated  # without `habits` and `phrases`
    habits: Sequence[list[str]]
    phrases: Sequence[dict[int, str]]  # each text's strongest phrase for its closest authors
    abstention_reasons: list[ReasonCode | None]
    sources: Sequence[DocumentRecord | None]  # the known document that each text largely copies
    details: Sequence[ScoreDetails | None]  # None for each text, unless `keep_details` was set

    @property
    def scores(self) -> Floats:
        """The scores, of shape (n_texts, n_authors). A text without any has a row of NaN."""
        return self.full.scores.values

    @property
    def log_ratios(self) -> Floats | None:
        """The natural-log ratios against an unknown author, or None without a calibration."""
        return self.full.log_ratios

    def decide(self, candidates: Integers, closed: bool = False) -> Decisions:
        """Return the decision on each text among `candidates`, which are author indices."""
        return decide_attributions(
            self.full.evidence,
            self.trimmed.evidence,
            self.full.comparability,
            self.abstention_reasons,
            candidates,
            closed,
        )

    def decide_claims(self, row: int, claimed_authors: Sequence[int]) -> list[ClaimDecision]:
        """Return the decision on the claim that each of `claimed_authors` wrote text `row`."""
        return decide_claims(
            self.full.evidence,
            self.trimmed.evidence,
            self.full.comparability,
            self.abstention_reasons[row],
            row,
            claimed_authors,
        )


class ScoringPipeline:
    """Scores normalized texts with a fitted model, and calibrates the scores."""

    def __init__(self, model: Model, calibration_name: str | None) -> None:
        self.model = model
        self.has_verdicts = calibration_name is not None
        self._calibration_name = calibration_name
        self.author_count = len(model.training_set.authors)

    @cached_property
    def calibration(self) -> MLP | None:
        """The calibration network. Training sets it to None, so that no weight file is read."""
        if self._calibration_name is None:
            return None
        return load_network(self._calibration_name, self.model.weights_directory)

    def score_texts(
        self, texts: Iterable[str], together: bool = False, *, keep_details: bool = False
    ) -> Iterator[ScoredBatch]:
        """Yield batches whose rows are aligned with `texts` or, with `together`, one pooled row.

        Only one batch of scores is held at a time. The exception is `together` with `keep_details`,
        as the details of the pooled row hold the segment scores of every text.
        """
        texts = list(dict.fromkeys(texts) if together else texts)  # a pooled text counts once
        batches: Iterable[ScreenedBatch] = (
            screen_and_score(self.model, query_batch.texts, self.has_verdicts)
            for query_batch in self._iter_batches(texts)
        )
        pooled_inputs = None
        if together and len(texts) > 1:
            pooled_batch, pooled_inputs = pool_batches(self.model, batches, keep_details)
            batches = [pooled_batch]
        row_count = max(_CALIBRATION_BATCH_SIZE // self.author_count, 1)
        for batch in batches:
            for start in range(0, len(batch.texts), row_count):
                rows = range(len(batch.texts))[start : start + row_count]
                scored = self._calibrate_rows(batch, rows)
                if keep_details:
                    details = _build_details(batch, rows, scored.full.scores, pooled_inputs)
                    scored = scored._replace(details=details)
                yield scored

    def compute_raw_scores(self, texts: Iterable[str]) -> Iterator[Floats]:
        """Yield the uncalibrated scores of `texts`, in batches of shape (n_texts, n_authors)."""
        for query_batch in self._iter_batches(texts):
            if self.has_verdicts:
                screened = screen_texts(self.model.training_set, query_batch.texts, mask=True)
                yield self.model.score(QueryBatch(screened.with_habits)).values
            else:
                yield self.model.score(query_batch).values

    def _iter_batches(self, texts: Iterable[str]) -> Iterator[QueryBatch]:
        max_text_count = max(_SCORING_BATCH_SIZE // self.author_count, 1)
        return iter_query_batches(texts, "Attributing", max_text_count)

    def _calibrate_rows(self, batch: ScreenedBatch, rows: range) -> ScoredBatch:
        """Calibrate `rows` of `batch`, and apply the abstention rules to them."""
        span = slice(rows.start, rows.stop)
        text_counts = batch.text_counts[span]
        segment_scores, word_counts = batch.full.take(rows)
        full = trimmed = self._calibrate(segment_scores.average_by_text(), word_counts, text_counts)
        trimmed_scores, trimmed_word_counts = batch.trimmed.take(rows)
        if any(batch.habits[span]) or any(batch.phrases[span]):
            means = trimmed_scores.average_by_text()
            trimmed = self._calibrate(means, trimmed_word_counts, text_counts)

        is_mixed = np.zeros(len(rows), dtype=bool)
        if full.log_ratios is not None:
            for row in np.flatnonzero(np.diff(trimmed_scores.indptr) > 1).tolist():
                segments = trimmed_scores.take_texts([row])
                is_mixed[row] = self._is_mixed(
                    full.log_ratios[row], segments, trimmed_word_counts[row]
                )
        return ScoredBatch(
            texts=batch.texts[span],
            full=full,
            trimmed=trimmed,
            habits=batch.habits[span],
            phrases=batch.phrases[span],
            abstention_reasons=find_abstention_reasons(
                word_counts=word_counts,
                is_shared=batch.is_shared[span],
                is_mixed=is_mixed,
                diagnostics=full.scores.diagnostics if self.author_count > 1 else None,
                comparability=full.comparability,
                author_count=self.author_count,
                is_calibrated=full.log_ratios is not None,
            ),
            sources=batch.sources[span],
            details=[None] * len(rows),
        )

    def _calibrate(
        self, means: dict[str, Array], word_counts: Array, text_counts: Array
    ) -> Calibrated:
        """Return the calibrated scores of `means`, which are averaged rows of segment scores."""
        if not self.has_verdicts or self.author_count == 1:
            return Calibrated(self.model.finalize_scores(means))
        scores, comparability, features = self._compute_features(means, word_counts, text_counts)
        if self.calibration is None:
            return Calibrated(scores, comparability, features)
        log_ratios = apply_disguise_prior(
            self.calibration.predict(features), comparability.text_isolations
        )
        return Calibrated(scores, comparability, features, log_ratios)

    def _compute_features(
        self, means: dict[str, Array], word_counts: Array, text_counts: Array
    ) -> tuple[Scores, Comparability, CalibrationFeatures]:
        scores = self.model.finalize_scores(means)
        top_authors = scores.values.argmax(axis=1)
        comparability = self.model.comparability_checker.assess(means, word_counts, top_authors)
        author_sizes = self.model.training_set.character_counts
        features = compute_calibration_features(
            scores, comparability, word_counts, text_counts, author_sizes
        )
        return scores, comparability, features | {"lacks_phrase": means["lacks_phrase"]}

    def _is_mixed(self, log_ratios: Floats, segments: SegmentScores, word_count: int) -> bool:
        """Return whether the one text with `log_ratios` and `segments` has several authors."""
        ones = np.ones(segments.indptr[-1])
        _, _, features = self._compute_features(
            segments.arrays, word_count * ones / len(ones), ones
        )
        assert self.calibration is not None
        # A disguise would cover the whole text, so its prior does not apply to a segment.
        return has_mixed_authorship(log_ratios, self.calibration.predict(features))


def _build_details(
    batch: ScreenedBatch, rows: range, scores: Scores, pooled_inputs: PooledInputs | None
) -> list[ScoreDetails]:
    """Return the details of `rows` of `batch`, whose final scores are `scores`.

    The arrays are copies, so that keeping one result does not keep its batch in memory.
    """
    lexical_scores = scores.components.get("lexical")
    details = []
    for offset, row in enumerate(rows):
        inputs = pooled_inputs or PooledInputs(
            texts=[batch.texts[row]],
            segment_scores=[batch.full.segment_scores.take_texts([row])],
            weights=np.ones(1),
        )
        details.append(
            ScoreDetails(
                texts=inputs.texts,
                segment_scores=inputs.segment_scores,
                pooling_weights=inputs.weights,
                scores=scores.values[offset].copy(),
                lexical_scores=None if lexical_scores is None else lexical_scores[offset].copy(),
                habits=list(dict.fromkeys(batch.habits[row])),
            )
        )
    return details
