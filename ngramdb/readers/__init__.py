"""Read files, directories and tables into documents, independently of the store.

Each format's parser is imported lazily, so reading plain UTF-8 text imports none of them.
"""

from ngramdb.readers.corpus import Corpus, ReadOptions
from ngramdb.readers.layouts import LAYOUTS
from ngramdb.readers.loading import (
    read_claims,
    read_known,
    read_labelled,
    read_questioned,
    read_word_list,
)

__all__ = [
    "LAYOUTS",
    "Corpus",
    "ReadOptions",
    "read_claims",
    "read_known",
    "read_labelled",
    "read_questioned",
    "read_word_list",
]
