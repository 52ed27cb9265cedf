"""Windows, samples and chunks of a text. All lengths are in characters.

The n-gram overlap of two texts depends on their length as much as on their author, so texts are
compared in windows of equal length.
"""

WINDOW_LENGTH = 5000
_CHUNK_LENGTH = 500_000


def count_windows(length: int) -> int:
    """Return the number of windows in a text of `length` characters."""
    return 1 if length <= WINDOW_LENGTH * 1.25 else max(2, round(length / WINDOW_LENGTH))


def get_window_length(length: int) -> int:
    """Return the length of each window in a text of `length` characters."""
    return length if count_windows(length) == 1 else WINDOW_LENGTH


def compute_window_spans(length: int) -> list[tuple[int, int]]:
    """Return the (start, end) offsets of evenly spaced windows over `length` characters.

    A short text is a single window.
    """
    window_count = count_windows(length)
    window_length = get_window_length(length)
    last_start = length - window_length
    starts = (index * last_start // max(window_count - 1, 1) for index in range(window_count))
    return [(start, start + window_length) for start in starts]


def sample_text_evenly(text: str, length: int, segment_count: int = 8) -> str:
    """Return about `length` characters of `text`, from `segment_count` evenly spaced segments."""
    if len(text) <= length:
        return text
    segment_length = length // segment_count
    starts = (len(text) * index // segment_count for index in range(segment_count))
    return " ".join(text[start : start + segment_length] for start in starts)


def take_middle(text: str, length: int) -> str:
    """Return at most `length` characters from the middle of `text`, which avoids front matter."""
    start = max(len(text) - length, 0) // 2
    return text[start : start + length]


def split_into_chunks(text: str) -> list[str]:
    """Split `text` into chunks of about `_CHUNK_LENGTH` characters, each ending before a space.

    Chunks limit memory use: a list of all the words in a text is 12 times the size of the text.
    """
    chunks = []
    start = 0
    while (end := text.find(" ", start + _CHUNK_LENGTH)) > 0:
        chunks.append(text[start:end])
        start = end
    return [*chunks, text[start:]]
