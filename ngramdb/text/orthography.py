"""Differences in spelling and typography between two texts."""

import re
from collections import Counter
from functools import cached_property, lru_cache

from ngramdb.text.folding import fold_character
from ngramdb.text.sampling import sample_text_evenly
from ngramdb.text.unicode import detect_script

# A surface form is a word, or a punctuation token with the space that precedes it, if any.
_SURFACE_FORM = re.compile(r"\w+| ?[^\w\s]")
# The minimum for both the observed count in one sample and the expected count in the other.
# The absence of a rarer form may be random.
_MIN_FORM_COUNT = 3
_MAX_COMPARED_FORMS = 100


class OrthographyProfile:
    """The script and the surface forms of a text sample."""

    def __init__(self, sample: str) -> None:
        self.sample = sample

    @classmethod
    def from_text(cls, text: str, sample_length: int) -> OrthographyProfile:
        """Return the profile of about `sample_length` characters sampled evenly from `text`."""
        return cls(sample_text_evenly(text, sample_length))

    @cached_property
    def script(self) -> str:
        return detect_script(self.sample)

    @cached_property
    def form_counts(self) -> Counter[str]:
        return Counter(_SURFACE_FORM.findall(self.sample))

    @cached_property
    def _most_frequent_forms(self) -> list[tuple[str, int]]:
        return self.form_counts.most_common(_MAX_COMPARED_FORMS)

    def find_exclusive_forms(self, other: OrthographyProfile) -> list[tuple[str, str]]:
        """Return (spelling key, form) for frequent forms that are expected but not in `other`."""
        length_ratio = len(self.sample) / max(len(other.sample), 1)
        min_count = _MIN_FORM_COUNT * max(length_ratio, 1)
        return [
            (_compute_spelling_key(form), form)
            for form, count in self._most_frequent_forms
            if count >= min_count and form not in other.form_counts
        ]


def find_spelling_difference(
    profile: OrthographyProfile, other_profile: OrthographyProfile
) -> tuple[str, str] | None:
    """Return the forms of one token in `profile` and in `other_profile`, or None if none differ.

    Each form is frequent in its profile and absent from the other.
    """
    forms = profile.find_exclusive_forms(other_profile)
    if not forms:
        return None
    other_forms = other_profile.find_exclusive_forms(profile)
    pairs = [
        (form, other_form)
        for key, form in forms
        for other_key, other_form in other_forms
        if key == other_key and _can_be_variants(form, other_form)
    ]
    return max(pairs, key=lambda pair: profile.form_counts[pair[0]], default=None)


def _can_be_variants(form: str, other_form: str) -> bool:
    """Return whether `form` and `other_form` have the same characters or the same spacing.

    Forms that differ in both, such as an apostrophe and an opening quote, are different tokens.
    """
    return form.strip() == other_form.strip() or form.startswith(" ") == other_form.startswith(" ")


@lru_cache(10_000)
def _compute_spelling_key(form: str) -> str:
    """Fold `form`, and remove historical variation: y for i, doubled letters, a final vowel."""
    folded = "".join(map(fold_character, form)).strip().replace("y", "i")
    undoubled = re.sub(r"(.)\1", r"\1", folded)
    return re.sub("(?<=..)[eъ]$", "", undoubled)
