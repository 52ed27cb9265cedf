"""Several methods on the same texts, as in the comparison table of Wang (2011)."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import groupby, product
from typing import Any, NamedTuple

import numpy as np

from ngramdb.arrays import Integers
from ngramdb.attribution.fitted import Fitted
from ngramdb.errors import InputError, OptionError
from ngramdb.evaluation.cross_validation import prepare_shared_fit
from ngramdb.evaluation.metrics import NO_AUTHOR, ConfusionCounts
from ngramdb.evaluation.results import Comparison
from ngramdb.evaluation.splits import Split, encode_true_authors
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.work_cache import Timer
from ngramdb.models.recipe import FEATURES, WORD_CLASSES, Recipe, check_choice
from ngramdb.models.registry import METHODS
from ngramdb.progress import show_elapsed_time, track_progress

WANG_METHODS = ("keselj", "bayes", "svm")  # The three classifiers of Wang (2011).


class _SplitResult(NamedTuple):
    """One recipe's predictions on one split, and the size of its fit."""

    y_pred: list[int]
    document_count: int
    character_count: int
    feature_count: int
    caveat: str
    has_failed: bool


def build_recipes(
    method_names: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    words: Sequence[str] | None = None,
    **settings: object,
) -> list[Recipe]:
    """Return a recipe for each of `method_names` with each kind of `features`.

    Each of `settings` goes to the kinds that have it, and `words` are the word classes of the
    sequences. The default is every method with n-grams, and `WANG_METHODS` with the other kinds.
    """
    settings = {name: value for name, value in settings.items() if value is not None}
    for name in method_names or ():
        check_choice("method", name, list(METHODS))
    fixed_methods = [name for name in method_names or METHODS if METHODS[name].fixed_features]
    recipes = []
    unused_settings = {*settings, "words"} if words else set(settings)
    for kind, fields in _iter_feature_settings(features, words, settings):
        for method in method_names or (METHODS if kind == "ngrams" else WANG_METHODS):
            if method not in fixed_methods:
                recipes.append(Recipe(method, kind, **fields))
                unused_settings -= fields.keys()
    if unused_settings:
        raise OptionError(
            f"none of the methods and features to compare takes `{min(unused_settings)}=`"
        )
    if features and not recipes:
        Recipe(fixed_methods[0], features[0])  # This raises an error that gives the reason.
    if method_names or not features:
        recipes = [*map(Recipe, fixed_methods), *recipes]
    return list(dict.fromkeys(recipes))


def compare_methods(
    training_set: TrainingSet, splits: Sequence[Split], recipes: Sequence[Recipe]
) -> list[Comparison]:
    """Return one row for each of `recipes`, evaluated on the `splits` of `training_set`."""
    y_true = encode_true_authors(splits)
    training_set.get_texts()  # Otherwise the first recipe's time would include loading them.
    timers = {recipe: Timer() for recipe in recipes}
    results: dict[Recipe, list[_SplitResult]] = {recipe: [] for recipe in recipes}
    fit_count = len(timers) * len(splits)
    with show_elapsed_time("Elapsed"), closing(_run_recipes(training_set, splits, timers)) as runs:
        for recipe, result in track_progress(runs, "Comparing", fit_count):
            results[recipe].append(result)
    return [
        _build_row(splits, y_true, recipe, results[recipe], timers[recipe].total_seconds)
        for recipe in recipes
    ]


def _iter_feature_settings(
    features: Sequence[str] | None, words: Sequence[str] | None, settings: dict[str, object]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each kind of `features` with its `settings`, and sequences once for each of `words`."""
    for kind in features or FEATURES:
        check_choice("features", kind, list(FEATURES))
        names = (*FEATURES[kind], "profile_size")
        fields = {name: settings[name] for name in names if name in settings}
        if kind != "sequences":
            yield kind, fields
            continue
        for word_class in words or WORD_CLASSES:
            class_fields = {**fields, "words": word_class}
            if word_class == "all":
                class_fields.pop("function_words", None)
            yield kind, class_fields


def _run_recipes(
    training_set: TrainingSet, splits: Sequence[Split], timers: dict[Recipe, Timer]
) -> Generator[tuple[Recipe, _SplitResult]]:
    """Yield the result of each recipe in `timers` on each split, and time the fits and scores.

    Consecutive recipes with the same unit run split by split, and share the work cache.
    """
    work_cache = training_set.snapshot.work_cache
    # The snapshot retains the default method's kernel, so running that last lowers peak memory.
    ordered_recipes = sorted(timers, key=lambda recipe: bool(recipe.traits.fixed_features))
    for _, group in groupby(
        ordered_recipes, lambda recipe: recipe.traits.fixed_features or recipe.resolved_unit
    ):
        recipes = list(group)
        for recipe in recipes:
            recipe.traits.load_factory()  # Otherwise the time would include importing the model.
            with work_cache.measure_time(timers[recipe]):
                prepare_shared_fit(training_set, splits, recipe)
        # A single fit has nothing to share.
        with work_cache.enable() if len(splits) * len(recipes) > 1 else nullcontext():
            for split, recipe in product(splits, recipes):
                with work_cache.measure_time(timers[recipe]):
                    result = _run_split(training_set, split, recipe)
                yield recipe, result


def _build_row(
    splits: Sequence[Split],
    y_true: Integers,
    recipe: Recipe,
    results: list[_SplitResult],
    seconds: float,
) -> Comparison:
    """Return the row of `recipe`, from its `results` on `splits`."""
    y_pred = np.array([label for result in results for label in result.y_pred])
    confusion = ConfusionCounts(y_true, y_pred, len(splits[0].candidates))
    caveat = ""
    for result in results:
        if result.has_failed or not caveat:
            caveat = result.caveat
    return Comparison(
        known_texts=round(sum(result.document_count for result in results) / len(results)),
        known_characters=round(sum(result.character_count for result in results) / len(results)),
        features=recipe.description,
        method=recipe.method,
        feature_count=round(sum(result.feature_count for result in results) / len(results)),
        disputed_texts=len(y_true),
        accuracy=confusion.accuracy,
        macro_f1=confusion.macro_f1,
        seconds=round(seconds, 3),
        copies=sum(split.copy_count for split in splits),
        group_by=splits[0].group_by,
        caveat=caveat,
    )


def _run_split(full_set: TrainingSet, split: Split, recipe: Recipe) -> _SplitResult:
    """Fit `recipe` and predict the texts of `split`. A failed fit predicts `NO_AUTHOR`."""
    # A derived training set bypasses the cache, even if nothing is held out. A cached fit would
    # not be timed, and this many fits would evict the user's own.
    training_set = full_set.exclude_documents(split.held_out)
    try:
        fitted = Fitted(training_set, recipe)
    except (InputError, OptionError) as error:  # The other recipes must still get their rows.
        return _SplitResult(
            y_pred=[NO_AUTHOR] * len(split.texts),
            document_count=len(training_set.documents),
            character_count=int(training_set.character_counts.sum()),
            feature_count=0,
            caveat=str(error),
            has_failed=True,
        )
    return _SplitResult(
        y_pred=list(_predict_candidates(fitted, split.texts)),
        document_count=len(fitted.training_set.documents),
        character_count=int(fitted.training_set.character_counts.sum()),
        feature_count=int(fitted.model.feature_count),
        caveat=fitted.caveat,
        has_failed=False,
    )


def _predict_candidates(fitted: Fitted, texts: list[str]) -> Iterator[int]:
    """Yield the index of each text's closest candidate, or `NO_AUTHOR` if it cannot be scored."""
    for author_scores in fitted.pipeline.compute_raw_scores(texts):
        scores = author_scores[:, fitted.training_set.candidates]
        is_unscored = np.isnan(scores).any(axis=1)
        yield from np.where(is_unscored, NO_AUTHOR, scores.argmax(axis=1)).tolist()
