"""Reference implementations of the feature sets and the kernel, using strings and sets.

They support only scripts that are written with spaces. A token or an n-gram is represented as a
(value, start, end) tuple.
"""

import itertools
import re

import numpy as np

from ngramdb.text.folding import fold_code_points
from ngramdb.text.sampling import compute_window_spans
from ngramdb.text.tokenization import to_code_points

TOKEN_PATTERN = re.compile(r"\w+|\S")
LEXICAL_FEATURE_SET_COUNT = 4


def make_ngrams(tokens, n):
    """Return the n-gram of each `n` consecutive `tokens`."""
    slices = (tokens[index : index + n] for index in range(len(tokens) - n + 1))
    return [(tuple(value for value, _, _ in ngram), ngram[0][1], ngram[-1][2]) for ngram in slices]


def map_values(function, tokens):
    return [(function(value), start, end) for value, start, end in tokens]


def mask_word(word):
    if word[0].isdigit():
        return "<number>"
    return "<long>" if len(word) > 4 else word


def classify_shape(token):
    """Return the shape of `token` if it is a word, and otherwise `token` itself."""
    if not token[0].isalnum():
        return token
    if token[0].isdigit():
        return "9"
    first_case = "A" if token[0].isupper() else "a"
    if len(token) == 1:
        return first_case
    return "AA" if first_case == "A" and token[-1].isupper() else first_case + "a"


def extract_typography(text):
    tokens = []
    for match in TOKEN_PATTERN.finditer(text):
        start, end = match.span()
        has_trailing_space = text[end : end + 1] in ("", " ")
        tokens.append(((classify_shape(match[0]), has_trailing_space), start, end))
    deduplicated = [next(run) for _, run in itertools.groupby(tokens, key=lambda token: token[0])]
    return make_ngrams(tokens, 2) + make_ngrams(deduplicated, 3)


def extract_boundary_ngrams(words):
    return [
        ((side, value), start, end)
        for n in range(2, min(9, len(words)) + 1)
        for side, boundary_words in (("leading", words[:n]), ("trailing", words[-n:]))
        for value, start, end in make_ngrams(boundary_words, n)
        if n > 2 or side == "trailing"
    ]


def extract_feature_sets(text):
    """Return the n-grams of `text` for each feature set, in the order of `FEATURE_SETS`."""
    code_points, source_offsets = fold_code_points(to_code_points(text))
    folded = "".join(map(chr, code_points))
    offsets = source_offsets.tolist()
    characters = [
        (character, offset, offset + 1) for character, offset in zip(folded, offsets, strict=True)
    ]
    tokens = [
        (match[0], offsets[match.start()], offsets[match.end() - 1] + 1)
        for match in TOKEN_PATTERN.finditer(folded)
    ]
    words = [(value, start, end) for value, start, end in tokens if value[0].isalnum()]
    return [
        make_ngrams(characters, 5),
        make_ngrams(tokens, 2),
        map_values(lambda token: token[:5], tokens),
        make_ngrams(map_values(mask_word, words), 3),
        extract_typography(text),
        make_ngrams(words, 5),
        extract_boundary_ngrams(words),
    ]


def extract_window_sets(text):
    """Return, for each window of `text`, its set of n-grams in each lexical feature set."""
    lexical_ngrams = extract_feature_sets(text)[:LEXICAL_FEATURE_SET_COUNT]
    return [
        [
            {value for value, start, end in ngrams if window_start <= start and end <= window_end}
            for ngrams in lexical_ngrams
        ]
        for window_start, window_end in compute_window_spans(len(text))
    ]


def compute_similarity(group, other_group, feature_set_id):
    """Return the normalized n-gram overlap of two window groups in one feature set."""
    sets = [window[feature_set_id] for window in group]
    other_sets = [window[feature_set_id] for window in other_group]
    overlap = sum(len(ngrams & other_ngrams) for ngrams in sets for other_ngrams in other_sets)
    norm = sum(np.sqrt(max(len(ngrams), 1)) for ngrams in sets)
    other_norm = sum(np.sqrt(max(len(ngrams), 1)) for ngrams in other_sets)
    return overlap / (norm * other_norm)


def compute_kernel(row_groups, column_groups, weights):
    """Return the kernel matrix, of shape (len(row_groups), len(column_groups)).

    A window group is a list of elements of `window_sets`. `weights` has one weight for each
    lexical feature set.
    """
    feature_set_ids = range(LEXICAL_FEATURE_SET_COUNT)
    similarities = [
        [
            [compute_similarity(row, column, feature_set_id) for feature_set_id in feature_set_ids]
            for column in column_groups
        ]
        for row in row_groups
    ]
    return np.average(similarities, axis=2, weights=weights)
