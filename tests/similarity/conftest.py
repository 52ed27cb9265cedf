import re

import pytest

ORTHOGRAPHY_TRANSFORMS = {
    "uppercase": str.upper,
    "spaced_punctuation": lambda text: re.sub(r"([,.])", r" \1 ", text),
    "long_s": lambda text: text.replace("s", "ſ"),
    "u_for_v": lambda text: text.replace("v", "u"),
    "accents": lambda text: text.replace("e", "é"),
    "line_breaks": lambda text: re.sub(r"(.{60}) ", "\\1\r\n", text),
    "curly_quotes": lambda text: text.replace('"', "”"),
}


@pytest.fixture(params=ORTHOGRAPHY_TRANSFORMS.values(), ids=ORTHOGRAPHY_TRANSFORMS)
def transform_orthography(request):
    """Return a function that changes a text's spelling or typography, but not its words."""
    return request.param
