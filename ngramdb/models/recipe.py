"""A method and its feature settings, with their defaults and validation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ngramdb.errors import OptionError, make_not_found_error
from ngramdb.limits import MAX_PROFILE_SIZE
from ngramdb.models.registry import DEFAULT_METHOD, METHODS, Method
from ngramdb.text.ngrams import check_unit_and_n

# The fields of `Recipe` that apply to each kind of features.
FEATURES = {
    "ngrams": ("unit", "n"),
    "localmaxs": (),
    "conditional": ("unit", "n", "threshold", "min_count"),
    "sequences": ("words", "function_words", "min_documents"),
}
WORD_CLASSES = ("all", "function", "content")
_SCALAR_FIELDS = ("profile_size", "threshold", "min_count", "min_documents")


@dataclass(frozen=True)
class Recipe:
    """A method and its features. A field that is None takes its default.

    `threshold` and `min_count` apply to conditional features. `words`, `function_words` and
    `min_documents` (σ) apply to sequences. Numeric fields also take numpy scalars, arrays and
    ranges, but only `n` takes more than one value.
    """

    method: str = DEFAULT_METHOD
    features: str | None = None
    unit: str | None = None
    n: int | Sequence[int] | None = None
    profile_size: int | None = None
    threshold: float | None = None
    min_count: int | None = None
    words: str | None = None
    function_words: Sequence[str] | None = None
    min_documents: int | None = None

    def __post_init__(self) -> None:
        # A recipe is a dictionary key, and its repr is the key of a cached fit.
        for name, value in self._get_specified_fields().items():
            object.__setattr__(self, name, _normalize_field(name, value))
        check_choice("method", self.method, list(METHODS))
        check_choice("features", self.feature_kind, list(FEATURES))
        self._check_compatibility()
        self._check_ngram_sizes()
        self._check_ranges()
        if self.words is not None:
            check_choice("kind of words", self.words, WORD_CLASSES)

    @property
    def traits(self) -> Method:
        """The method's entry in `METHODS`."""
        return METHODS[self.method]

    @property
    def feature_kind(self) -> str:
        """`features`, or its default."""
        return "ngrams" if self.features is None else self.features

    @property
    def resolved_unit(self) -> str:
        """`unit`, or its default."""
        if self.unit is not None:
            return self.unit
        return {"ngrams": self.traits.unit, "sequences": "word"}.get(self.feature_kind, "char")

    @property
    def ngram_sizes(self) -> tuple[int, ...]:
        """The values of `n` in ascending order, or their default."""
        if self.n is not None:
            return tuple(self.n) if isinstance(self.n, Sequence) else (self.n,)
        if self.feature_kind == "conditional":
            return (3, 5)
        if self.resolved_unit == "word":
            return (1,)
        return (4,) if self.traits.unit == "word" else self.traits.ngram_sizes

    @property
    def resolved_profile_size(self) -> int:
        """`profile_size`, or its default."""
        return self.profile_size or self.traits.profile_size

    @property
    def estimated_feature_count(self) -> int:
        """An estimate from before counting. A huge `profile_size` only means "all features"."""
        return min(self.resolved_profile_size, self.traits.profile_size)

    @property
    def description(self) -> str:
        """A short label for the features, such as "ngrams (byte 6)"."""
        if self.traits.fixed_features:
            return self.traits.fixed_features
        if self.feature_kind == "localmaxs":
            detail = "char 3-5"
        elif self.feature_kind == "sequences":
            detail = self.words or "all"
        else:
            detail = f"{self.resolved_unit} {','.join(map(str, self.ngram_sizes))}"
        return f"{self.feature_kind} ({detail})"

    def _get_specified_fields(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def _check_compatibility(self) -> None:
        """Raise if a field is set that the method or the kind of features does not have."""
        names = list(self._get_specified_fields())
        if self.traits.fixed_features and names != ["method"]:
            raise OptionError(
                f"{self.method} has its own features; choose another `method=` to set them"
            )
        if (self.feature_kind, self.unit) in (("localmaxs", "char"), ("sequences", "word")):
            names.remove("unit")
        for name in names:
            kinds = [kind for kind, settings in FEATURES.items() if name in settings]
            if kinds and self.feature_kind not in kinds:
                raise OptionError(
                    f"`{name}=` is a setting of `features=` {' and '.join(kinds)},"
                    f" not of {self.feature_kind}"
                )
        if self.function_words is not None and self.words in (None, "all"):
            raise OptionError("`function_words=` needs `words='function'` or `words='content'`")

    def _check_ngram_sizes(self) -> None:
        if not self.ngram_sizes:
            raise OptionError("`n=` must have at least 1 value, got an empty list")
        for n in self.ngram_sizes:
            check_unit_and_n(self.resolved_unit, n)
        if self.feature_kind == "conditional" and min(self.ngram_sizes) < 3:
            raise OptionError(
                f"conditional features need n ≥ 3, got {min(self.ngram_sizes)}:"
                " the prefix is two symbols shorter"
            )

    def _check_ranges(self) -> None:
        if self.profile_size is not None and not 1 <= self.profile_size <= MAX_PROFILE_SIZE:
            raise OptionError(
                f"`profile_size=` must be from 1 to {MAX_PROFILE_SIZE:,}, got {self.profile_size}"
            )
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise OptionError(f"`threshold=` must be from 0 to 1, got {self.threshold}")
        for name in ("min_count", "min_documents"):
            value = getattr(self, name)
            if value is not None and value < 1:
                raise OptionError(f"`{name}=` must be at least 1, got {value}")


def check_choice(label: str, value: str, choices: Sequence[str]) -> None:
    """Raise if `value` is not in `choices`. `label` names the setting in the message."""
    if value not in choices:
        raise OptionError(f"{make_not_found_error(label, value, choices)} ({', '.join(choices)})")


def _normalize_field(name: str, value: object) -> object:
    """Return `value` of the field `name` as a built-in scalar or a sorted tuple of them."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if name == "function_words":
        if isinstance(value, str) or not isinstance(value, Iterable):
            raise TypeError(
                f"function_words must be a list of words, got {value!r};"
                " ngramdb.readers reads a file"
            )
        return tuple(sorted(set(map(str, value))))
    if name != "n" and name not in _SCALAR_FIELDS:
        return value
    if isinstance(value, str) or not isinstance(value, Iterable):
        return _to_number(name, value)
    numbers = [_to_number(name, item) for item in value]
    if name == "n":
        return tuple(sorted(set(numbers)))
    if len(numbers) != 1:
        raise OptionError(f"`{name}=` must have exactly 1 value, got {len(numbers)}")
    return numbers[0]


def _to_number(name: str, value: object) -> float:
    """Return `value` as a float for `threshold`, and as an int for any other field `name`."""
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    if name == "threshold":
        return float(value)
    if value % 1 != 0:
        raise TypeError(f"{name} must be an integer, got {value}")
    return int(float(value))
