"""The profile distances of `distance_formulas` as a model, on any kind of features."""

from collections.abc import Iterable, Sequence

import numpy as np

from ngramdb.arrays import Floats
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.profiles import (
    InMemoryProfiles,
    check_profile_entry_count,
    load_author_profiles,
    merge_top_ngrams,
)
from ngramdb.index.query_batch import QueryBatch
from ngramdb.models.base import Contributions, Model, Scores, SegmentScores
from ngramdb.models.distance_formulas import (
    FORMULAS,
    JoinStatistics,
    compute_join_statistics,
    split_margin,
)
from ngramdb.models.recipe import Recipe
from ngramdb.text.ngrams import NgramCounts, count_ngrams
from ngramdb.text.symbols import Tokenizer

# These import scipy, which scoring plain n-grams does not need.
lazy from ngramdb.models.feature_counts import count_queries
lazy from ngramdb.models.feature_extraction import extract_features
lazy from ngramdb.models.linear import build_contributions
lazy from ngramdb.text.vocabulary import Vocabulary


class ProfileDistance(Model):
    """Compares a text's most frequent features with those of each author."""

    def __init__(self, training_set: TrainingSet, recipe: Recipe) -> None:
        super().__init__(training_set)
        self.recipe = recipe
        self.formula = FORMULAS[recipe.method]
        self.profile_size = recipe.resolved_profile_size
        self.vocabulary: Vocabulary | None = None
        lengths = np.minimum(training_set.character_counts, recipe.estimated_feature_count)
        check_profile_entry_count(int(lengths.sum()))
        if recipe.feature_kind == "ngrams":
            settings = (recipe.resolved_unit, recipe.ngram_sizes, self.profile_size)
            self.profiles = training_set.snapshot.work_cache.get_or_compute(
                "profiles",
                (training_set.scope, settings),
                lambda: load_author_profiles(training_set, *settings),
            )
            defaults = Recipe(recipe.method)
            unit_and_sizes = (recipe.resolved_unit, recipe.ngram_sizes)
            if unit_and_sizes == (defaults.resolved_unit, defaults.ngram_sizes):
                self.default_index = (recipe.resolved_unit, recipe.ngram_sizes[0])
            self.unscorable_message = (
                f"the text is shorter than n = {recipe.ngram_sizes[0]} {recipe.resolved_unit}s"
            )
        else:
            self.profiles = self._fit_selected_features()
        self.feature_count = int(self.profiles.lengths.max())
        self.caveat = self._describe_short_profile()

    def score(self, query_batch: QueryBatch) -> Scores:
        scores = np.full((len(query_batch.texts), len(self.training_set.authors)), np.nan)
        text_statistics = self.training_set.snapshot.work_cache.get_or_compute(
            "join statistics",
            (self.profiles, query_batch.texts),
            lambda: self._join_texts(query_batch.texts),
        )
        for row, statistics in zip(scores, text_statistics, strict=True):
            if statistics:
                row[:] = self.formula(statistics)
        return Scores(scores)

    def to_reported_scores(self, values: Floats) -> Floats:
        return np.abs(values)

    def explain(
        self, text: str, segment_scores: SegmentScores, author: int, runner_up: int
    ) -> Contributions:
        [counts] = self._count_top_features([text])
        index, [query] = self.profiles.join([counts])
        baseline, margins = split_margin(self.formula, index, query, author, runner_up)
        if self.vocabulary:
            tokenizer = self.vocabulary.tokenizer
        else:
            tokenizer = Tokenizer(self.recipe.resolved_unit)
        occurrences = Vocabulary(tokenizer, counts.ngrams).locate_features(text)
        return build_contributions(baseline, margins, counts.ngrams, occurrences)

    def _join_texts(self, texts: Sequence[str]) -> list[JoinStatistics | None]:
        """Return the statistics of each of `texts`, or None for one without features."""
        index, queries = self.profiles.join(self._count_top_features(texts))
        return [
            compute_join_statistics(index, query) if len(query.ngram_ids) else None
            for query in queries
        ]

    def _fit_selected_features(self) -> InMemoryProfiles:
        """Set `vocabulary` and `profile_size`, and return the authors' profiles."""
        features = extract_features(self.training_set, self.recipe, limit=None)
        self.vocabulary = features.vocabulary
        author_counts = self.vocabulary.list_counts(features.count_by_author())
        if self.recipe.profile_size is None:
            # Selected features are few, so the default shrinks until no profile is short.
            self.profile_size = max(min(self.profile_size, *map(len, author_counts)), 1)
        top_counts = (counts.select_top(self.profile_size) for counts in author_counts)
        return InMemoryProfiles(top_counts)

    def _describe_short_profile(self) -> str:
        """Return a caveat if a short profile biases the formula, and otherwise ""."""
        lengths = self.profiles.lengths
        if not self.recipe.traits.favors_short_profiles or lengths.min() >= self.profile_size:
            return ""
        return (
            f"The profile of {self.training_set.authors[lengths.argmin()]} is shorter than the"
            f" profile size ({lengths.min()} of {self.profile_size} n-grams), and"
            f" {self.recipe.method} favours a short profile whatever the text."
            " Lower the profile size, or use the method d1."
        )

    def _count_top_features(self, texts: Sequence[str]) -> Iterable[NgramCounts]:
        """Return the `profile_size` most frequent features of each of `texts`."""
        if self.vocabulary:
            matrix, _ = count_queries(self.training_set, self.vocabulary, texts)
            text_counts = self.vocabulary.list_counts(matrix)
            return (counts.select_top(self.profile_size) for counts in text_counts)
        unit = self.recipe.resolved_unit
        ngram_sizes = self.recipe.ngram_sizes
        return (
            merge_top_ngrams(
                [count_ngrams([text], unit, n) for n in ngram_sizes], self.profile_size
            )
            for text in texts
        )
