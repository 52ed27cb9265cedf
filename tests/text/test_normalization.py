import unicodedata

import pytest

from ngramdb.text.normalization import Normalization

DEFAULT_NORMALIZATION = Normalization()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("one\r\ntwo\rthree\n", "one two three"),
        ("  hard\nwrapped \t text\n\n", "hard wrapped text"),
        (unicodedata.normalize("NFD", "café ἀρχῇ"), "café ἀρχῇ"),
        ("λ\u1f79γος", "λ\u03ccγος"),
        ("no\u00a0break\u202fspace", "no break space"),
        ("hy\u00adphen exam\u00ad\nple", "hyphen example"),
        ("ﬁne oﬃce", "fine office"),
        ("\ufeffmark", "mark"),
        ("夜很\n长，\r\n雨\n“下”\n1997\n年", "夜很长，雨“下”1997年"),
        ("ฝนต\nก", "ฝนตก"),
        ("中文\nEnglish 한국\n말 中 文", "中文 English 한국 말 中 文"),
    ],
)
def test_default_normalizes_whitespace_and_encoding(text, expected):
    assert DEFAULT_NORMALIZATION(text) == expected


def test_default_preserves_case_digits_and_punctuation():
    text = "“Well—it’s 1997,” said É. ² ½"
    assert DEFAULT_NORMALIZATION(text) == text


@pytest.mark.parametrize(
    ("option", "text", "expected"),
    [
        ("mask_digits", "in 1997, ٣ days", "in @@@@, @ days"),
        ("lowercase", "ÉCOLE ΛΟΓΟΣ", "école λογος"),
        ("strip_accents", "café ἀρχῇ हिन्दी が كَتَبَ", "cafe αρχη हिन्दी が كتب"),
        ("strip_punctuation", "War—and, don’t! 夜，雨", "War and dont 夜雨"),
        ("fold_quotes", "„a“ ‘b’ «c» it’s", '"a" \'b\' "c" it\'s'),
        ("keep_whitespace", " if x:\r\n\ty  ", " if x:\n\ty  "),
        ("transliterate", "Љубав, ђак и џеп", "Ljubav, đak i džep"),
        ("transliterate", "ЉУБАВ, КРАЉ и Њ. ЏЕП, КО\u0302Њ", "LJUBAV, KRALJ i Nj. DŽEP, KÔNJ"),
        ("transliterate", "да\u0302 ру\u0301ка сѐло", "dâ rúka sèlo"),
        ("fold_quotes", "δ\u0313 ἀλλ\u1fbd παρ\u0313 δι\u0313 ἐμοῦ", "δ' ἀλλ' παρ' δι' ἐμοῦ"),
        ("fold_quotes", "οὐ εἰ ἐν Πύῤῥος κἀγώ k\u0313a", "οὐ εἰ ἐν Πύῤῥος κἀγώ k\u0313a"),
    ],
)
def test_option_transforms_text(option, text, expected):
    assert Normalization(**{option: True})(text) == expected


def test_strip_punctuation_preserves_digit_masks():
    assert Normalization(mask_digits=True, strip_punctuation=True)("a, 12!") == "a @@"


def test_strip_accents_preserves_folded_elision_mark():
    assert Normalization(fold_quotes=True, strip_accents=True)("ἀλλ\u0313 ἐγώ") == "αλλ' εγω"
