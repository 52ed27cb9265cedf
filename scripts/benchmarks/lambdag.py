"""Measure LambdaG (Nini and others) on the English sets of `pan14`, as a baseline for `masked`.

It requires `pip install lambdag`. Its authors mask a text by part of speech. Here it gets the input
of `masked`: punctuation, the 300 words that most authors use, and any other word's last 2 letters.
"""

import re
from collections import Counter

import numpy as np
from sklearn.metrics import roc_auc_score
lazy from lambdag import LambdaGMethod

from ngramdb.arrays import Floats
from ngramdb.models.masked_ridge import UNMASKED_WORD_COUNT
from scripts.datasets.corpora import Problem, build_argument_parser, load_pan14
from scripts.tables import print_table

_TOKEN_PATTERN = re.compile(r"\w+|[^\w\s]")
_NGRAM_ORDER = 10
_REFERENCE_COUNT = 5


def score_claims(problem: Problem) -> Floats:
    """Return the score of each claim of `problem`, with the square-root correction for length."""
    tokens_by_author: dict[str, list[str]] = {author: [] for author in problem.authors}
    for document in problem.known:
        tokens_by_author[document.author] += _tokenize_text(document.text)
    author_frequencies = Counter(
        token
        for tokens in tokens_by_author.values()
        for token in dict.fromkeys(tokens)
        if token.isalnum()
    )
    vocabulary = {word for word, _ in author_frequencies.most_common(UNMASKED_WORD_COUNT)}
    known_texts = {
        author: _mask_tokens(tokens, vocabulary) for author, tokens in tokens_by_author.items()
    }
    questioned_tokens = [_tokenize_text(document.text) for document in problem.questioned]
    claims = [
        (known_texts[document.author], document.author, _mask_tokens(tokens, vocabulary), "unknown")
        for document, tokens in zip(problem.questioned, questioned_tokens, strict=True)
    ]
    method = LambdaGMethod(
        "tokens", _NGRAM_ORDER, "kneser_ney", False, True, _REFERENCE_COUNT, random_seed=0
    )
    scores = method.lambdag(claims, {author: [text] for author, text in known_texts.items()})
    return scores / np.sqrt(list(map(len, questioned_tokens)))


def _tokenize_text(text: str) -> list[str]:
    return _TOKEN_PATTERN.findall(text.lower())


def _mask_tokens(tokens: list[str], vocabulary: set[str]) -> str:
    return " ".join(
        token if token in vocabulary or not token.isalnum() else f"*{token[-2:]}"
        for token in tokens
    )


def main() -> None:
    corpora = build_argument_parser(__doc__).parse_args().corpora
    rows = (
        [problem.name, roc_auc_score(y_true, score_claims(problem))]
        for problem, y_true in load_pan14(corpora)
        if "/en_" in problem.name
    )
    print_table("LambdaG", ["Set", "AUC"], rows)


if __name__ == "__main__":
    main()
