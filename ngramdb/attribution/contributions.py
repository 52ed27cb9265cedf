"""The contributions to one result's margin, located in the concatenation of its texts."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ngramdb.arrays import Array, Floats, compute_indptr, find_run_indptr
from ngramdb.attribution.pipeline import ScoreDetails
from ngramdb.document import Document
from ngramdb.models.base import Contributions, Model
from ngramdb.progress import track_progress
from ngramdb.text.tokenization import classify_code_points, to_code_points
from ngramdb.text.unicode import SPACE


class ScoredText:
    """The distinct texts behind one result, concatenated.

    `raw_text` is as they were read, and `normalized_text` is normalized. `masked_text` has the same
    offsets as `normalized_text`, with spaces in place of whatever did not count toward the scores.
    """

    def __init__(self, model: Model, documents: Sequence[Document], details: ScoreDetails) -> None:
        self._model = model
        self._details = details
        normalize = model.training_set.normalize
        raw_texts = {normalize(document.text): document.text for document in documents}
        self.raw_text = "\n\n".join(raw_texts.values())
        self.normalized_text = " ".join(raw_texts)
        self.masked_text = " ".join(
            text if weight else " " * len(text)
            for text, weight in zip(details.texts, details.pooling_weights, strict=True)
        )

    def find_masked_spans(self) -> list[tuple[int, int]]:
        """Return the spans of `normalized_text` that are blank in `masked_text`."""
        code_points = to_code_points(self.normalized_text)
        visible_offsets = np.flatnonzero(classify_code_points(code_points) != SPACE)
        is_masked = (code_points != to_code_points(self.masked_text))[visible_offsets]
        return [
            (int(visible_offsets[start]), int(visible_offsets[end - 1]) + 1)
            for start, end in pairwise(find_run_indptr(is_masked).tolist())
            if is_masked[start]
        ]

    def compute_contributions(
        self, author: int, runner_up: int
    ) -> tuple[Contributions, Contributions]:
        """Return the lexical contributions, with the baseline, and those of typography.

        Together they sum to the margin of `author` over `runner_up`, which are author indices.
        """
        lexical, typographic = self._pool_contributions(author, runner_up)
        scores = self._details.scores
        lexical_scores = self._details.lexical_scores
        if lexical_scores is None:
            return lexical, typographic
        # The typography term is bounded, so a pooled margin is not exactly the mean of the margins.
        margin = scores[author] - scores[runner_up]
        lexical_margin = lexical_scores[author] - lexical_scores[runner_up]
        lexical_values = _adjust_to_total(lexical.values, lexical_margin)
        typographic_values = _adjust_to_total(typographic.values, margin - lexical_margin)
        baseline = float(margin - lexical_values.sum() - typographic_values.sum())
        return (
            lexical._replace(baseline=baseline, values=lexical_values),
            typographic._replace(values=typographic_values),
        )

    def _pool_contributions(
        self, author: int, runner_up: int
    ) -> tuple[Contributions, Contributions]:
        """Return the texts' lexical and typographic contributions, times their pooling weights."""
        details = self._details
        text_starts = compute_indptr([len(text) + 1 for text in details.texts])
        indices = np.flatnonzero(details.pooling_weights).tolist()
        baseline = 0.0
        absent = Counter[str]()
        lexical_columns: list[list[Array]] = []
        typographic_columns: list[list[Array]] = []
        for index in track_progress(indices, "Explaining", len(indices)):
            weight = details.pooling_weights[index].item()
            contributions = self._model.explain(
                details.texts[index], details.segment_scores[index], author, runner_up
            )
            baseline += weight * contributions.baseline
            absent.update(
                {ngram: weight * value for ngram, value in contributions.absent_features.items()}
            )
            columns = (
                contributions.starts + text_starts[index],
                contributions.ends + text_starts[index],
                contributions.values * weight,
            )
            lexical_count = len(contributions.values) - contributions.typography_count
            lexical_columns.append([column[:lexical_count] for column in columns])
            typographic_columns.append([column[lexical_count:] for column in columns])
        return (
            _concatenate_contributions(lexical_columns, float(baseline), dict(absent)),
            _concatenate_contributions(typographic_columns, 0, {}),
        )


def _concatenate_contributions(
    columns: list[list[Array]], baseline: float, absent: dict[str, float]
) -> Contributions:
    """Return one record from `columns`, which holds the starts, ends and values of each text."""
    starts, ends, values = map(np.concatenate, zip(*columns, strict=True))
    return Contributions(
        baseline=baseline, starts=starts, ends=ends, values=values, absent_features=absent
    )


def _adjust_to_total(values: Floats, total: float) -> Floats:
    """Return `values`, each shifted in proportion to its magnitude so that they sum to `total`."""
    magnitudes = np.abs(values) if values.any() else np.ones(len(values))
    return np.asarray(values + (total - values.sum()) * magnitudes / max(magnitudes.sum(), 1e-300))
