"""Predicates on a result's reason code, which determine what a table or a page may show."""

from ngramdb.results import ReasonCode

_DECISION_CODES = (
    ReasonCode.MATCH,
    ReasonCode.NO_MATCH,
    ReasonCode.CLOSE,
    ReasonCode.WEAK,
    ReasonCode.REFERENCE,
)
_UNCAPPED_FAILURE_CODES = (ReasonCode.NO_RIVALS, ReasonCode.UNCALIBRATED)


def has_failed_check(reason_code: ReasonCode) -> bool:
    """Return whether `reason_code` means that a check prevented a verdict, whatever the scores."""
    return reason_code not in _DECISION_CODES


def has_capped_probabilities(reason_code: ReasonCode) -> bool:
    """Return whether a result with `reason_code` has probabilities that are not posteriors.

    Its shortlist is derived from the capped probabilities, so it is no finding either.
    """
    return has_failed_check(reason_code) and reason_code not in _UNCAPPED_FAILURE_CODES
