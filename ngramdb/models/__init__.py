"""The attribution methods. A model is fitted to a training set and scores a query batch."""

from ngramdb.index.dataset import TrainingSet
from ngramdb.models.base import Model
from ngramdb.models.recipe import Recipe
from ngramdb.models.registry import DEFAULT_METHOD, METHODS

__all__ = ["DEFAULT_METHOD", "METHODS", "fit_model"]


def fit_model(training_set: TrainingSet, recipe: Recipe) -> Model:
    """Fit `recipe` to `training_set`, without its reference authors if the method ignores them."""
    if not recipe.traits.uses_references:
        training_set = training_set.select_candidates()
    factory = recipe.traits.load_factory()
    return factory(training_set, recipe)
