"""The most frequent words of some texts, and how much of another text they cover.

Coverage is a test of language that needs no index of the known texts.
"""

from collections.abc import Sequence

import numpy as np

from ngramdb.arrays import Floats, Hashes, rank_descending
from ngramdb.text.hashing import TokenizedBatch
from ngramdb.text.sampling import sample_text_evenly

_WORD_COUNT = 200  # they cover about half of a text in most languages
_MAX_SAMPLE_LENGTH = 5000  # characters of each text


def select_common_words(texts: Sequence[str]) -> Hashes:
    """Return the hashes of the most frequent folded words in `texts`."""
    hashes, counts = np.unique(TokenizedBatch(texts).words.hashes, return_counts=True)
    return hashes[rank_descending(counts)[:_WORD_COUNT]]


def compute_coverage(texts: Sequence[str], common_words: Hashes) -> Floats:
    """Return the share of each text's words that are among `common_words`."""
    batch = TokenizedBatch([sample_text_evenly(text, _MAX_SAMPLE_LENGTH) for text in texts])
    text_indices = batch.starts.searchsorted(batch.words.starts, "right") - 1
    common_counts = np.bincount(text_indices, np.isin(batch.words.hashes, common_words), len(texts))
    word_counts = np.bincount(text_indices, minlength=len(texts))
    return np.asarray(common_counts / np.maximum(word_counts, 1))
