"""Who wrote this? Authorship attribution from n-gram profiles in one SQLite file."""

from ngramdb.errors import (
    ConflictError,
    DamagedStoreError,
    InputError,
    MissingStoreError,
    NgramdbError,
    NotFoundError,
    OptionError,
    StoreError,
)
from ngramdb.version import __version__
lazy from ngramdb.api import Store, changes, cluster
lazy from ngramdb.attribution.concordance import Context, Usage
lazy from ngramdb.attribution.evidence_kinds import Kind
lazy from ngramdb.attribution.explanation import Explanation, Phrase
lazy from ngramdb.attribution.fitted import Fitted
lazy from ngramdb.attribution.rolling import Window
lazy from ngramdb.attribution.top_ngrams import Gram, KeyGram
lazy from ngramdb.document import Document
lazy from ngramdb.evaluation.results import (
    AuthorResult,
    Cell,
    Comparison,
    Evaluation,
    Grid,
    Outcome,
    VerdictCount,
)
lazy from ngramdb.models.recipe import Recipe
lazy from ngramdb.readers import (
    Corpus,
    ReadOptions,
    read_claims,
    read_known,
    read_labelled,
    read_questioned,
)
lazy from ngramdb.results import Attribution, Candidate, ReasonCode, Verdict, Verification
lazy from ngramdb.similarity.change_points import Part
lazy from ngramdb.similarity.clustering import Clustering, Member
lazy from ngramdb.similarity.neighbors import Label, Neighbour, Similarities
lazy from ngramdb.similarity.pair_verification import Pair
lazy from ngramdb.store.editing import Added
lazy from ngramdb.store.listings import AuthorInfo, DocumentInfo
lazy from ngramdb.store.settings import Settings

__all__ = [
    "Added",
    "Attribution",
    "AuthorInfo",
    "AuthorResult",
    "Candidate",
    "Cell",
    "Clustering",
    "Comparison",
    "ConflictError",
    "Context",
    "Corpus",
    "DamagedStoreError",
    "Document",
    "DocumentInfo",
    "Evaluation",
    "Explanation",
    "Fitted",
    "Gram",
    "Grid",
    "InputError",
    "KeyGram",
    "Kind",
    "Label",
    "Member",
    "MissingStoreError",
    "Neighbour",
    "NgramdbError",
    "NotFoundError",
    "OptionError",
    "Outcome",
    "Pair",
    "Part",
    "Phrase",
    "ReadOptions",
    "ReasonCode",
    "Recipe",
    "Settings",
    "Similarities",
    "Store",
    "StoreError",
    "Usage",
    "Verdict",
    "VerdictCount",
    "Verification",
    "Window",
    "__version__",
    "changes",
    "cluster",
    "read_claims",
    "read_known",
    "read_labelled",
    "read_questioned",
]
