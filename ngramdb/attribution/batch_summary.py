"""The verdict counts of a batch, and a warning if one author dominates its attributions."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ngramdb.results import Attribution

# An author dominates a batch only if all three conditions hold.
_MIN_TEXT_COUNT = 10  # fewer texts by one person are an ordinary query
_MIN_BATCH_SHARE = 0.25  # far above the few percent of outsiders' texts that are misattributed
_MIN_RUNNER_UP_RATIO = 3  # among two or three candidates, a large share is expected


class BatchSummary:
    """Counts the results of one batch. Rolling windows are one text, and not a batch."""

    def __init__(self) -> None:
        self.verdict_counts = Counter[str]()
        self.author_counts = Counter[str]()

    def add_result(self, result: Attribution) -> None:
        self.verdict_counts[result.verdict] += 1
        if result.author:
            self.author_counts[result.author] += 1

    def track_results(self, results: Iterable[Attribution]) -> Iterator[Attribution]:
        """Yield `results` unchanged, and add each to the counts."""
        for result in results:
            self.add_result(result)
            yield result

    def describe_dominant_author(self) -> str | None:
        """Return a warning if one author dominates the attributions, or else None."""
        if not self.author_counts:
            return None
        (author, count), *runner_up = self.author_counts.most_common(2)
        runner_up_count = runner_up[0][1] if runner_up else 0
        text_count = self.verdict_counts.total()
        min_count = max(
            _MIN_TEXT_COUNT, _MIN_BATCH_SHARE * text_count, _MIN_RUNNER_UP_RATIO * runner_up_count
        )
        if count < min_count:
            return None
        return (
            f"{count:,} of the {text_count:,} texts are attributed to {author}. That can mean a"
            " shared edition, genre or template, and not a shared author. If the texts are known"
            " to be by one person, --together judges them as one."
        )
