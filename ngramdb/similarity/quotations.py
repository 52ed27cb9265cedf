"""Mask the passages that an unnormalized text shares with a store's normalized documents."""

import re
from functools import cache

import numpy as np

from ngramdb.arrays import compute_indptr
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.text_reuse import TextReuseDetector, mask_spans

# Text between whitespace. Normalization deletes a line break that follows a soft hyphen.
_CHUNK = re.compile(r"\S+(?:(?<=\u00ad)(?:\r\n?|\n)\S*)*")


def mask_known_quotations(text: str, training_set: TrainingSet) -> str:
    """Return `text` with spaces in place of its quotations of `training_set`, so offsets hold.

    The inverted index has normalized text, whose offsets differ from those of `text`. Each chunk
    between whitespace is therefore normalized separately, and offsets are mapped by chunk.
    """
    raw_spans = [match.span() for match in _CHUNK.finditer(text)]
    normalize = cache(training_set.normalize.__call__)
    chunks = [normalize(text[start:end]) for start, end in raw_spans]
    detector = TextReuseDetector.from_training_set(training_set, [" ".join(chunks)])
    spans = detector.get_shared_spans(0)
    # A text that mostly matches known texts is not quoting them: it is itself in the store.
    if not spans or detector.is_mostly_shared(0):
        return text
    indptr = compute_indptr([len(chunk) + 1 for chunk in chunks])
    normalized_spans = np.column_stack([indptr[:-1], indptr[1:] - 1])
    offsets = np.interp(spans, normalized_spans.ravel(), np.ravel(raw_spans))
    return mask_spans(text, np.rint(offsets).astype(int).tolist())
