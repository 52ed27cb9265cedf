"""The notes of `add` on new authors whose spelling sets them apart."""

from collections.abc import Sequence

from ngramdb.errors import StoreError
from ngramdb.index.dataset import TrainingSet
from ngramdb.index.snapshot import Snapshot
from ngramdb.models.comparability.spelling import describe_spelling_differences
from ngramdb.store.connection import Database
from ngramdb.store.documents import list_author_names

# Comparing takes longer than adding a text, and grows with the store. So it is done only when this
# share of the authors is new.
_MIN_NEW_AUTHOR_SHARE = 0.02
_MAX_NOTES = 3


def list_spelling_notes(db: Database, old_authors: Sequence[str]) -> list[str]:
    """Return notes on the unusually spelled authors of `db` who are not in `old_authors`."""
    authors = list_author_names(db)
    new_authors = set(authors).difference(old_authors)
    if len(authors) < 2 or len(new_authors) < _MIN_NEW_AUTHOR_SHARE * len(authors):
        return []
    try:
        sentences = describe_spelling_differences(TrainingSet(Snapshot(db)))
    except StoreError:  # A damaged text must not prevent adding another.
        return []
    new_sentences = [sentence for name, sentence in sentences.items() if name in new_authors]
    return [
        f"{sentence}; an edition can pass for a style, so prefer one spelling for all authors"
        for sentence in new_sentences[:_MAX_NOTES]
    ]
