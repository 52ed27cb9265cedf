"""Support for long loops: progress bars, batches, and threads for numpy and SQLite."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
lazy import logging
lazy import threading
lazy from concurrent.futures import Future, ThreadPoolExecutor

lazy from threadpoolctl import ThreadpoolController
lazy from tqdm import tqdm

_REFRESH_SECONDS = 0.5


def track_progress[T](items: Iterable[T], label: str, total: int) -> Iterable[T]:
    """Yield `items`, with a progress bar after half a second if standard error is a terminal."""
    if total < 2 or not (sys.stderr and sys.stderr.isatty()):
        return items
    bar: Iterable[T] = tqdm(items, label, total, leave=False, delay=0.5, unit="")
    return bar


@contextmanager
def show_elapsed_time(label: str) -> Iterator[None]:
    """Display the time in the context after half a second, if standard error is a terminal.

    A thread refreshes the display, so a long call in the context must release the GIL.
    """
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    is_finished = threading.Event()

    def refresh_display() -> None:
        if is_finished.wait(_REFRESH_SECONDS):
            return
        with tqdm(desc=label, bar_format="{desc}: {elapsed}", leave=False) as display:
            while not is_finished.wait(_REFRESH_SECONDS):
                display.refresh()

    thread = threading.Thread(target=refresh_display, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_finished.set()
        thread.join()


def log_warning(message: str) -> None:
    """Log to the `ngramdb` logger, which prints to standard error unless logging is configured."""
    logging.getLogger("ngramdb").warning(message)


def map_in_threads[T, R](
    function: Callable[[T], R], items: Iterable[T], threads: int = 2
) -> Iterator[R]:
    """Like `map`, but compute up to `threads` items ahead. numpy and SQLite release the GIL."""
    if isinstance(items, Sequence) and len(items) < 2:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as executor:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def run_concurrently(first: Callable[[], None], second: Callable[[], None]) -> None:
    list(map_in_threads(lambda task: task(), [first, second]))


@contextmanager
def reserve_cpu_core() -> Iterator[None]:
    """Give BLAS one thread fewer. Its threads busy-wait, and are slow when they share a core."""
    blas = ThreadpoolController().select(user_api="blas")
    thread_count = max((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=max(thread_count - 1, 1)):
        yield


def split_into_batches[T](
    items: Iterable[T], get_size: Callable[[T], int], max_size: int
) -> list[list[T]]:
    """Split `items` into batches of total size at most `max_size`. A larger item is alone."""
    batches: list[list[T]] = []
    capacity = -1
    for item in items:
        size = get_size(item)
        if size > capacity:
            batches.append([])
            capacity = max_size
        batches[-1].append(item)
        capacity -= size
    return batches
