"""The results of attribution and verification. `--json` writes their fields."""

from dataclasses import dataclass
from enum import StrEnum

MIN_LOG10_LR = 1.0  # the magnitude that a verdict on a claim requires
MAX_LOG10_LR = 2.0  # the calibration has too few errors beyond this to say how rare they are


class Verdict(StrEnum):
    """The first three answer "who wrote this?", and the others a claim about a text."""

    ATTRIBUTED = "attributed"
    UNCERTAIN = "uncertain"
    NONE = "none"
    SUPPORTS = "supports"
    INCONCLUSIVE = "inconclusive"
    AGAINST = "against"


class ReasonCode(StrEnum):
    """Why a result has its verdict. docs/verdicts.md says what each means."""

    MATCH = "match"
    NO_MATCH = "no_match"
    CLOSE = "close"
    WEAK = "weak"
    REFERENCE = "reference"
    SINGLE_FEATURE = "single_feature"
    # The rest are abstention reasons, which prevent a verdict whatever the scores.
    COHORT_MISMATCH = "cohort_mismatch"
    EDITION_MISMATCH = "edition_mismatch"
    MIXED = "mixed"
    COPY = "copy"
    OTHER_LANGUAGE = "other_language"
    NO_WORDS = "no_words"
    NO_RIVALS = "no_rivals"
    UNCALIBRATED = "uncalibrated"


@dataclass
class Candidate:
    author: str
    score: float
    probability: float | None = None


@dataclass
class Attribution:
    """Who wrote a text.

    `closest` is the best-scoring candidate, and `probability` is its posterior, given that the
    author is a candidate. `shortlist` is the fewest candidates whose probabilities sum to 0.95.
    `author` is None unless the verdict is "attributed". `copy_of` names the stored document that
    the text copies.
    """

    text: str | None
    closest: str
    verdict: Verdict
    author: str | None
    probability: float | None
    reason: str
    copy_of: str | None
    candidates: list[Candidate]
    shortlist: list[str]
    reason_code: ReasonCode


@dataclass
class Verification:
    """Whether a claimed author wrote a text.

    `log10_lr` is the log of how many times likelier the evidence is if they did than if someone
    else did, or None where that could not be tested. `copy_of` names a stored text that this one
    largely copies.
    """

    text: str | None
    claimed: str
    log10_lr: float | None
    verdict: Verdict
    reason: str
    copy_of: str | None
    reason_code: ReasonCode
