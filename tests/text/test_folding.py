import random

import pytest

from ngramdb.text.folding import fold_code_points, fold_text
from ngramdb.text.tokenization import to_code_points


@pytest.mark.parametrize(
    ("text", "variant"),
    [
        ("“Yes,” she said—“it’s so…”", "'Yes,' she said -- ``it's so...''"),
        ("« Quoi ? » dit-il ; puis", '"Quoi?" dit-il; puis'),
        ("I haue no ioy in the houſe", "i have no joy in the house"),
        ("Straße, Cæsar, élan", "STRASSE, Caesar, elan"),
        ("ещё вѣра", "еще вера"),
        ("Ὁ λόγος", "ο λογοσ"),
        ("「はい」、ＡＢ。", '"はい", ab.'),
        ("a _very_  wide\u200b\ngap", "a very wide gap"),
        ("كتاب ٣", "کتاب 3"),
    ],
)
def test_edition_variants_fold_to_same_text(text, variant):
    assert fold_text(text) == fold_text(variant)


def test_folding_preserves_words_and_punctuation():
    assert fold_text("Well, then; がか कि 한글!") == "well,then;がか कि 한글!"
    assert fold_text("") == fold_text(" \n") == ""


def test_source_offsets_index_original_characters():
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices("aB ß…—-\u200b\né“'", k=rng.randint(1, 20)))
        folded, source_offsets = fold_code_points(to_code_points(text))
        assert list(source_offsets) == sorted(source_offsets)
        for code_point, offset in zip(folded.tolist(), source_offsets.tolist(), strict=True):
            assert chr(code_point) in (fold_text(text[offset]) or " ")
        assert fold_text(fold_text(text)) == fold_text(text)
