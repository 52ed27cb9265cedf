"""Rolling attribution: a verdict on each sliding window of a long text."""

from dataclasses import dataclass, field, replace

from ngramdb.attribution.fitted import Fitted
from ngramdb.document import Document, make_input_error
from ngramdb.errors import OptionError
from ngramdb.progress import split_into_batches
from ngramdb.results import Attribution, Candidate, ReasonCode, Verdict
from ngramdb.text.locations import locate_spans

MAX_WINDOWS = 50_000
_CHARACTER_BATCH_SIZE = 30_000_000  # overlapping windows can be far longer in total than their text


@dataclass(frozen=True)
class Window:
    """The attribution of `text[start:end]`, with offsets into the text before normalization.

    `closest` is None if the window cannot be scored, for example if it is all whitespace.
    """

    start: int
    end: int
    closest: str | None = None
    verdict: Verdict = Verdict.UNCERTAIN
    author: str | None = None
    probability: float | None = None
    reason: str = "There is nothing here that the method can score."
    copy_of: str | None = None
    candidates: list[Candidate] = field(default_factory=list)
    shortlist: list[str] = field(default_factory=list)
    reason_code: ReasonCode = ReasonCode.NO_WORDS
    line: int = 1
    opening: str = ""

    @classmethod
    def from_attribution(cls, start: int, end: int, attribution: Attribution | None) -> Window:
        if attribution is None:
            return cls(start=start, end=end)
        return cls(
            start=start,
            end=end,
            closest=attribution.closest,
            verdict=attribution.verdict,
            author=attribution.author,
            probability=attribution.probability,
            reason=attribution.reason,
            copy_of=attribution.copy_of,
            candidates=attribution.candidates,
            shortlist=attribution.shortlist,
            reason_code=attribution.reason_code,
        )


def attribute_windows(
    fitted: Fitted, document: Document, window: int, step: int | None, closed: bool
) -> list[Window]:
    """Attribute the windows of `document`, which are `window` characters long and `step` apart."""
    spans = compute_window_spans(len(document.text), window, step)
    attributions: list[Attribution | None] = []
    for batch in split_into_batches(spans, lambda span: span[1] - span[0], _CHARACTER_BATCH_SIZE):
        excerpts = [Document(document.text[start:end]) for start, end in batch]
        outcomes = fitted.attribute_aligned(excerpts, closed=closed)
        attributions += (outcome.attribution for outcome in outcomes)
    if not any(attributions):
        raise make_input_error(
            document, f"no window can be scored; choose a `window=` larger than {window}"
        )
    locations = locate_spans(document.text, spans)
    return [
        replace(Window.from_attribution(*span, attribution), line=line, opening=opening)
        for span, attribution, (line, opening) in zip(spans, attributions, locations, strict=True)
    ]


def compute_window_spans(length: int, window: int, step: int | None) -> list[tuple[int, int]]:
    """Return the start and end of each window in a text of `length` characters.

    `step` defaults to half of `window`. The last window ends at the end of the text.
    """
    if window < 1:
        raise OptionError(f"`window=` must be at least 1, got {window}")
    if step is None:
        step = (window + 1) // 2
    if step < 1:
        raise OptionError(f"`step=` must be at least 1, got {step}")
    last_start = max(length - window, 0)
    if last_start // step >= MAX_WINDOWS:
        raise OptionError(
            f"the text would have over {MAX_WINDOWS:,} windows; choose a `step=` larger than {step}"
        )
    starts = [*range(0, last_start, step), last_start]
    return [(start, min(start + window, length)) for start in starts]
