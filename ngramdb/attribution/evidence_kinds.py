"""Classifying the evidence of a token or a phrase as wording, grammar or typography."""

from collections.abc import Sequence
from enum import StrEnum
from heapq import nlargest

from ngramdb.index.dataset import TrainingSet
from ngramdb.text.folding import fold_text
from ngramdb.text.tokenization import classify_code_points, to_code_points, tokenize

COMMON_WORD_COUNT = 100


class Kind(StrEnum):
    WORDING = "wording"
    GRAMMAR = "grammar"
    TYPOGRAPHY = "typography"


class KindClassifier:
    """Classifies evidence. Punctuation and `common_words` are grammar, other words are wording.

    `is_folded` says whether the method folds punctuation variants. If it does, it sees only that a
    quotation opens. Otherwise it sees which quotation mark was typed, which is typography.
    """

    def __init__(self, common_words: set[str], is_folded: bool) -> None:
        self._common_words = common_words
        self.is_folded = is_folded
        self._punctuation_kinds: dict[str, Kind] = {}

    def classify_token(self, token: str, is_word: bool) -> Kind:
        if is_word:
            return Kind.GRAMMAR if token.casefold() in self._common_words else Kind.WORDING
        if token not in self._punctuation_kinds:
            has_variants = not self.is_folded and (token == "'" or fold_text(token) != token)
            self._punctuation_kinds[token] = Kind.TYPOGRAPHY if has_variants else Kind.GRAMMAR
        return self._punctuation_kinds[token]

    def classify_phrase(self, phrase: str) -> Kind:
        """Return the kind of `phrase`, which is grammar only if all of its tokens are."""
        tokens = zip(*tokenize(classify_code_points(to_code_points(phrase))), strict=True)
        kinds = {self.classify_token(phrase[start:end], is_word) for start, end, is_word in tokens}
        if Kind.WORDING in kinds:
            return Kind.WORDING
        return Kind.TYPOGRAPHY if Kind.TYPOGRAPHY in kinds else Kind.GRAMMAR


def find_common_words(training_set: TrainingSet, authors: Sequence[str]) -> set[str]:
    """Return the case-folded words with the highest lower quartile of frequency over `authors`.

    The quartile keeps out the topic words of a few authors.
    """
    frequencies: dict[str, list[float]] = {}
    for index, author in enumerate(authors):
        top_words = training_set.get_ngram_counts(author, "word", 1, 3 * COMMON_WORD_COUNT)
        for word, count in top_words.to_dict().items():
            word_frequencies = frequencies.setdefault(word.decode().casefold(), [0] * len(authors))
            word_frequencies[index] += count / top_words.total
    # The median breaks ties, which matters if a quarter of the authors write another language.
    last_index = len(authors) - 1
    sort_keys = []
    for folded_word, word_frequencies in frequencies.items():
        word_frequencies.sort()
        lower_quartile = word_frequencies[last_index // 4]
        sort_keys.append((lower_quartile, word_frequencies[last_index // 2], folded_word))
    return {word for _, median, word in nlargest(COMMON_WORD_COUNT, sort_keys) if median}
