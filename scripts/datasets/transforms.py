"""Text transforms that change typography, spelling or register, but not authorship."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from random import Random

from ngramdb import Document

type Transform = Callable[[str], str]

_STRAIGHT_QUOTES = str.maketrans("‘’“”„«»", '\'\'"""""')
_DIALOGUE_PATTERN = re.compile(r'["“]([^"“”]{1,1500})["”]')


def transform_documents(
    documents: list[Document], transform: Transform, author: str | None = None
) -> list[Document]:
    """Return `documents` with `transform` applied to the texts of `author`, or to all if None.

    A text that would become empty is left unchanged.
    """
    return [
        replace(document, text=transform(document.text).strip() or document.text)
        if author in (None, document.author)
        else document
        for document in documents
    ]


def to_straight_quotes(text: str) -> str:
    return text.translate(_STRAIGHT_QUOTES)


def to_curly_quotes(text: str) -> str:
    text = re.sub(r"""(?<!\S)["']""", lambda match: "“" if match[0] == '"' else "‘", text)
    return text.replace('"', "”").replace("'", "’")


def append_footer(text: str) -> str:
    return f"{text}\n\nSent from my iPhone"


def swap_u_and_v(text: str) -> str:
    """Return `text` with v for an initial u, and u for any other v, as in early printing."""
    return re.sub(r"\bu", "v", re.sub(r"(?<=\w)v", "u", text))


def to_early_modern_spelling(text: str) -> str:
    """Return `text` with u and v swapped, and with spellings that no folding reverses."""
    text = re.sub(r"(?<=\w[^aeiou\s])y\b", "ie", swap_u_and_v(text))
    text = re.sub(
        r"(?<=[aeiou]{2}[dklmnpr])\b|(?<=\b[dg]o)\b|(?<=\b[hmwb]e)\b|(?<=ss|lf|nk)\b", "e", text
    )
    return re.sub(r"(?<=\w\w[au])l\b", "ll", text)


def sample_orthography(rng: Random, sample_text: str) -> Transform:
    """Return a synthetic orthography, with one to four rules on the letters of `sample_text`."""
    letters = [letter for letter in sample_text.lower() if letter.isalpha()] or ["e"]
    rules = []
    for _ in range(rng.randint(1, 4)):
        old, new = rng.choices(letters, k=2)
        options = [(old, new), (old + r"\b", old + new), (old + new, new + old), (r"\b" + old, new)]
        rules.append(rng.choice(options))

    def apply_rules(text: str) -> str:
        for pattern, replacement in rules:
            text = re.sub(pattern, replacement, text)
        return text

    return apply_rules


def extract_dialogue(text: str) -> str:
    return " ".join(_DIALOGUE_PATTERN.findall(text))


def extract_narration(text: str) -> str:
    return _DIALOGUE_PATTERN.sub("", text)


# Each of these has a confound test, and is also used in training.
TYPOGRAPHY_TRANSFORMS: dict[str, Transform] = {
    "curly quotes": to_curly_quotes,
    "spaces before punctuation": partial(re.sub, r"([,.;:!?])", r" \1"),
    "lower case": str.lower,
    "long s": partial(re.sub, r"s(?=\w)", "ſ"),
}
TRAINING_ONLY_TRANSFORMS: list[Transform] = [
    str.upper,
    partial(re.sub, r"([,.;:!?]) ", r"\1"),
    partial(re.sub, r"""["'“”‘’]""", ""),
    partial(re.sub, r"[^\w\s]", ""),
    partial(re.sub, r"--|—|–", " - "),
    partial(re.sub, r"\.\s", ". ¶ "),
    partial(re.sub, r'"([^"]*)"', r"— \1"),
]
