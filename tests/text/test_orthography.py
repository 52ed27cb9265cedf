import pytest

from ngramdb.text.orthography import OrthographyProfile, find_spelling_difference


def compare_spelling(text, other_text):
    return find_spelling_difference(OrthographyProfile(text), OrthographyProfile(other_text))


@pytest.mark.parametrize(
    ("text", "other_text", "expected"),
    [
        ("we haue it. ", "we have it. ", ("haue", "have")),
        ("it’s so. ", "it's so. ", ("’", "'")),
        ("so ; yes ", "so; yes ", (" ;", ";")),
        ("the sonne ", "the son ", ("sonne", "son")),
        ("the cat. ", "the dog! ", None),
    ],
)
def test_spelling_difference_requires_repeated_variants(text, other_text, expected):
    assert compare_spelling(text * 5, other_text * 5) == expected
    assert compare_spelling(text, other_text) is None


def test_apostrophe_is_not_a_variant_of_quotation_mark():
    assert compare_spelling("it’s a " * 9, 'he "a " b ' * 9) is None


def test_from_text_samples_the_entire_text():
    profile = OrthographyProfile.from_text("a " * 400 + "b " * 400, sample_length=80)
    assert profile.form_counts == {"a": 20, "b": 20}
