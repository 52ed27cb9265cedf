"""The methods by name. Other code reads a method's traits, and never branches on its name."""

from collections.abc import Callable
from typing import NamedTuple

from ngramdb.index.dataset import TrainingSet
from ngramdb.models.base import Model
lazy from ngramdb.models.default import DefaultModel

# Some of the models import scipy, and all of them import `Recipe`, which imports this module.
lazy from ngramdb.models.delta import CosineDelta
lazy from ngramdb.models.linear import NaiveBayes
lazy from ngramdb.models.masked_ridge import MaskedRidge
lazy from ngramdb.models.profile_distance import ProfileDistance
lazy from ngramdb.models.recipe import Recipe
lazy from ngramdb.models.svm import LinearSvm

type ModelFactory = Callable[[TrainingSet, Recipe], Model]


class Method(NamedTuple):
    """The traits of a method, which can be read without importing its model."""

    load_factory: Callable[[], ModelFactory]  # Calling it resolves the lazy import.
    # These three are the defaults of a method whose features can be configured.
    unit: str = "byte"
    ngram_sizes: tuple[int, ...] = (6,)
    profile_size: int = 1500
    fixed_features: str = ""  # The name of the method's features, if they are fixed.
    uses_references: bool = False  # If false, it is fitted to the candidates only.
    has_verdicts: bool = False  # If false, it only ranks the candidates.
    folds_share_fit: bool = False  # A fit to all documents speeds up the fits to subsets.
    favors_short_profiles: bool = False


DEFAULT_METHOD = "ridge"
METHODS = {
    DEFAULT_METHOD: Method(
        lambda: DefaultModel,
        fixed_features="overlap",
        uses_references=True,
        has_verdicts=True,
        folds_share_fit=True,
    ),
    "masked": Method(
        lambda: MaskedRidge,
        fixed_features="masked overlap",
        uses_references=True,
        has_verdicts=True,
    ),
    "zecevic": Method(lambda: ProfileDistance, favors_short_profiles=True),
    "keselj": Method(lambda: ProfileDistance, favors_short_profiles=True),
    "d1": Method(lambda: ProfileDistance),
    "spi": Method(lambda: ProfileDistance),
    "delta": Method(lambda: CosineDelta, unit="word", ngram_sizes=(1,), profile_size=2000),
    "bayes": Method(lambda: NaiveBayes, unit="char", ngram_sizes=(3, 5), profile_size=20_000),
    "svm": Method(lambda: LinearSvm, unit="char", ngram_sizes=(3, 5), profile_size=10_000),
}
